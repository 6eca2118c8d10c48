"""Running the Synthesizer: from paths to a whole body."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..guide.guide import Guide
from ..maths.rotations import IDENTITY, Array, compose, from_unit_axes, inverse, norm, reject, rotate
from ..maths.signals import fade, mix
from ..plan.plan import Plan, stillness
from ..rig.figure import (
    AT_EASE,
    ELBOWS,
    FEET,
    HANDS,
    HIPS_PATH,
    LEGS,
    OFFSETS,
    PATHS,
    SEGMENTS,
    SHOULDERS,
    THIGHS,
    TOES,
    TRUNK_PATHS,
)
from ..rig.pose import Pose
from . import arrays
from .arrays import Tensor
from .features import Viewpoint, path_features
from .networks import Synthesizer
from .paths import Paths, style_units
from .ticks import Ticks

_STYLE = np.array([[0.0, 0.5, 1.5], [0.5, 0.5, 1.0]])  # as for the paths
_WEIGHT_SHIFT = 0.025  # m: an ankle that is less far off the ground would be read as a heel that bears no weight
_TOE_LOGITS = -1.85, 1.0
_TOE_SLIP = 2.5  # times as fast as a planned foot, a captured toe may move and still rest
_LEAST_LENGTH = np.full((SEGMENTS, 1), 1e-12)
_LEAST_LENGTH[SHOULDERS] = _LEAST_LENGTH[ELBOWS] = _LEAST_LENGTH[HANDS] = 0.85


@dataclass(frozen=True, eq=False)
class Sketch:
    """The figure's pose at each tick, before it is put on a rig."""

    ticks: Ticks
    plain: Pose  # what goes with the paths
    styled: Pose  # the same with the manner and the sliders, which hands follow only where no key holds them
    toes_rest: Array  # (frames, 2)
    detail: Array | float = 0  # what a move adds to the rotations of every frame, being too quick for the ticks


class Synthesis(NamedTuple):
    pose: Pose  # at each tick, as the viewpoint sees it
    toes_rest: Array  # (frames, 2)
    view: Viewpoint
    hidden: Tensor  # what the network has read, for its style head


def synthesize(
    network: Synthesizer, plan: Plan, paths: Paths, ticks: Ticks, sliders: Array, guide: Guide | None = None
) -> Synthesis:
    points, level = ticks.sample(paths.points), ticks.sample(plan.level)
    heights = points[:, LEGS, 1] - level[:, None]
    points[:, LEGS, 1] -= heights * fade(abs(heights), _WEIGHT_SHIFT, 0)
    points[..., 1] -= (climb := ticks.sample(plan.climb))[:, None]
    trunk = ticks.sample((np.maximum(plan.weights, guide.point_weights) if guide else plan.weights)[:, TRUNK_PATHS])
    features, view = path_features(points, trunk, level - climb, ticks.sample(plan.yaws))
    view.origins[:, 1] = level
    with arrays.inference():
        hidden = network.read(arrays.from_numpy(features))
        outputs = network.decode(hidden, arrays.from_numpy(style_units(sliders, _STYLE)))
    axes, root, logits = (ticks.closed(arrays.to_numpy(output)) for output in outputs)
    pose, toes_rest = as_pose(axes, root), fade(ticks.curve(logits), *_TOE_LOGITS)
    if guide and plan.played.any():  # a move's own toes say when they rest
        toes = plan.lines[:, LEGS] + rotate(guide.rotations[:, FEET], OFFSETS[TOES])
        toes_rest = mix(toes_rest, stillness(toes / _TOE_SLIP, plan.timeline.fps), plan.played > 0)
    return Synthesis(_guided(pose, guide, ticks, view) if guide else pose, toes_rest, view, hidden)


def as_pose(axes: Array, root: Array) -> Pose:
    """From the network's outputs."""
    axes = axes + IDENTITY[:2]
    return Pose(square_axes(axes[..., 0, :], axes[..., 1, :]), root + AT_EASE[HIPS_PATH])


def read_pose(network: Synthesizer, joints: Array, view: Viewpoint, trunk: float = 0.0) -> Tensor:
    """What the network makes of a whole body that it did not pose. `joints` (ticks, JOINTS, 3) are in the world.

    `trunk` is the weight of the trunk's paths.
    """
    features = path_features(joints[:, PATHS], np.full((len(joints), 3), trunk), view.origins[:, 1], view.yaws)[0]
    with arrays.inference():
        return network.read(arrays.from_numpy(features))


def _guided(pose: Pose, guide: Guide, ticks: Ticks, view: Viewpoint) -> Pose:
    """Paths say where the joints are, and not how the segments twist."""
    seen = compose(inverse(view.axes)[:, None], ticks.sample(guide.rotations))
    mixed = ticks.closed(mix(pose.rotations, seen, ticks.sample(guide.rotation_weights)))
    # A guide that poses the legs also says where they carry the hips.
    root = view.to_local(ticks.sample(guide.points))[:, HIPS_PATH]
    root = ticks.closed(mix(pose.root, root, ticks.sample(guide.rotation_weights[:, THIGHS.start])))
    return Pose(square_axes(mixed[..., 0], mixed[..., 1]), root)


def between_ticks(guide: Guide, ticks: Ticks) -> Array:
    return (guide.rotations - ticks.curve(ticks.sample(guide.rotations))) * guide.rotation_weights[..., None, None] ** 4


def in_world(pose: Pose, view: Viewpoint) -> Pose:
    return Pose(compose(view.axes[:, None], pose.rotations), rotate(view.axes, pose.root) + view.origins)


def square_axes(x: Array, y: Array) -> Array:
    """The segments' rotations from their first two columns (time, SEGMENTS, 3), like `from_axes`.

    The Synthesizer shortens an arm's axis where it cannot tell which way that points, and at full length it would flip.
    So such an axis stays short, and counts for little in the IK.
    """
    x = x / np.maximum(norm(x)[..., None], _LEAST_LENGTH)
    y = reject(y, x)
    return from_unit_axes(x, y / np.maximum(norm(y)[..., None], _LEAST_LENGTH))
