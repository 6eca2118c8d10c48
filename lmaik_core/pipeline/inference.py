"""Running the two networks on a plan."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch
from torch import Tensor

from ..maths.rotations import Array, inverse, rotate
from ..maths.signals import soft_limit
from ..rig import figure
from ..rig.body import Body
from ..rig.figure import ARMS, AT_EASE, HIPS_PATH, LEGS, SHOULDERS
from .features import key_features, path_features
from .feet import plant_ankles
from .keys import Keys
from .networks import LATENT, Interpolator, Synthesizer, latent_at_ticks, latent_knots
from .plan import Plan
from .pose import Paths, Sketch, square_axes
from .style import shape_paths

# How many units of learned V, H and P the low and the high end of a slider ask each network for.
_PATH_STYLE = np.array([[0.7, 1.5, 1.0], [1.5, 1.0, 2.0]])
_POSE_STYLE = np.array([[0.5, 0.6, 0.0], [1.0, 0.4, 0.5]])

_FIGURE_JOINTS = figure.LEVERS.sum(axis=0).T
_FIGURE_SHOULDER = _FIGURE_JOINTS[SHOULDERS.start] - (0, _FIGURE_JOINTS[figure.FEET.start, 1], 0)
_FIGURE_ARM = _FIGURE_JOINTS[figure.HANDS.start, 0] - _FIGURE_SHOULDER[0]
_FIGURE_LEVELS = np.array([-9, 0, *(_FIGURE_SHOULDER[1] + _FIGURE_ARM * np.array([-1, 0, 9]))])


@contextmanager
def light_torch() -> Iterator[None]:
    """Threads and oneDNN only slow networks this small. Other add-ons share torch, so both settings are put back."""
    threads, one_dnn = torch.get_num_threads(), torch.backends.mkldnn.enabled
    torch.set_num_threads(1)
    torch.backends.mkldnn.enabled = False  # type: ignore[assignment]
    try:
        with torch.inference_mode():
            yield
    finally:
        torch.set_num_threads(threads)
        torch.backends.mkldnn.enabled = one_dnn


def interpolate(network: Interpolator, body: Body, plan: Plan) -> Paths:
    timeline = plan.timeline
    keys = _on_figure(body, plan)
    features, guide, view = key_features(keys, timeline.ticks, plan.ground, plan.yaws)
    style, latent = _style(timeline.sliders, _PATH_STYLE), _latent(timeline.seed, len(guide))
    offsets, logits = map(_array, network.decode(network.read(_tensor(features)), style, latent))

    points = plan.pin.through(timeline.curve(view.to_world(guide + offsets)), keys.positions)
    points[:, LEGS], planted = plant_ankles(plan, points[:, LEGS], timeline.curve(logits))
    return Paths(shape_paths(plan, points), planted)


def synthesize(network: Synthesizer, plan: Plan, paths: Paths) -> Sketch:
    timeline = plan.timeline
    points = _level_feet(timeline.at_ticks(paths.points), plan.ground)
    features, view = path_features(points, plan.ground, plan.keys.keyed[HIPS_PATH])
    style = _style(timeline.sliders, _POSE_STYLE)
    axes, root, logits = map(_array, network.decode(network.read(_tensor(features)), style))
    axes = (axes.reshape(len(axes), -1, 3) @ inverse(view.axes)).reshape(axes.shape)
    root = rotate(view.axes, root + AT_EASE[HIPS_PATH]) + view.origins
    return Sketch(square_axes(axes[..., 0, :], axes[..., 1, :]), root, logits)


def _on_figure(body: Body, plan: Plan) -> Keys:
    """The keys, with the hands moved to where the figure's would be: it has its own torso height and arm length."""
    keys = plan.keys
    arm = sum(body.limb_lengths[ARMS].tolist()) / 2 / body.scale
    height = (sum(body.rest[SHOULDERS, 1].tolist()) / 2 - body.root[1]) / body.scale + figure.LEG_LENGTH
    half_span = body.half_width / body.scale + arm
    levels = (-9, 0, max(height - arm, 0.2 * height), height, height + 9 * arm)

    under = (keys.lines[:, LEGS.start, None] + keys.lines[:, LEGS.start + 1, None]) / 2
    under[:, 0, 1] = plan.frame_ground
    hands = keys.positions[:, ARMS] - under
    heights = np.interp(hands[..., 1], levels, _FIGURE_LEVELS)
    # The networks have never seen a hand far out of reach.
    away = np.hypot(hands[..., :1], hands[..., 2:]) + 1e-9
    hands *= soft_limit(away * ((_FIGURE_SHOULDER[0] + _FIGURE_ARM) / half_span), 0.98, 0.2) / away
    hands[..., 1] = np.minimum(np.maximum(heights, -0.1), 2.6)
    positions = np.concatenate([hands + under, keys.positions[:, LEGS.start :]], axis=1)
    return Keys(_level_feet(positions, plan.frame_ground), keys.mask | plan.hints)


def _level_feet(points: Array, ground: Array) -> Array:
    """Hide the millimetres by which a planted ankle is off the ground, which the networks take for shifted weight."""
    heights = points[:, LEGS, 1] - ground[:, None]
    points[:, LEGS, 1] -= heights * np.exp(-((heights / 0.015) ** 2))
    return points


def _style(sliders: Array, units: Array) -> Tensor:
    asked = sliders[:, :3]
    return _tensor(asked * np.where(asked < 0, units[0], units[1]))


def _latent(seed: int, ticks: int) -> Tensor:
    if not seed:
        return _tensor(np.zeros((ticks, LATENT)))
    knots = np.random.default_rng(seed).normal(size=(latent_knots(ticks), LATENT)).T
    return latent_at_ticks(_tensor(knots[None]), ticks)[0]


def _tensor(values: Array) -> Tensor:
    return torch.from_numpy(values.astype(np.float32))


def _array(values: Tensor) -> Array:
    return values.numpy().astype(float)
