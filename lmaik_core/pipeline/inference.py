"""Running the two networks on a plan."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch
from torch import Tensor

from ..rig import figure
from ..rig.body import Body
from ..rig.figure import ARMS, AT_EASE, HIPS_PATH, LEGS, SHOULDERS
from ..rotations import Array, from_axes, inverse, norm
from .features import key_features, path_features
from .feet import plant_ankles
from .keys import Keys
from .networks import LATENT, Interpolator, Synthesizer, latent_knots
from .plan import Plan
from .pose import Paths, Sketch
from .signals import lerp, soft_limit, spline
from .style import shape_paths

# How many units of learned V, H and P the low and the high end of a slider ask each network for.
_PATH_STYLE = np.array([[0.7, 1.5, 1.0], [1.5, 1.0, 2.0]])
_POSE_STYLE = np.array([[0.5, 0.6, 0.0], [1.0, 0.4, 0.5]])

_FIGURE_JOINTS = figure.LEVERS.sum(axis=0).T
_FIGURE_SHOULDER = _FIGURE_JOINTS[SHOULDERS.start] - (0, _FIGURE_JOINTS[figure.FEET.start, 1], 0)
_FIGURE_ARM = _FIGURE_JOINTS[figure.HANDS.start, 0] - _FIGURE_SHOULDER[0]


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
    latent = np.zeros((LATENT, latent_knots(len(guide))))
    if timeline.seed:
        latent = np.random.default_rng(timeline.seed).normal(size=latent.shape[::-1]).T
    style = _style(timeline.sliders, _PATH_STYLE)
    offsets, logits = map(_array, network.decode(network.read(_tensor(features)), style, _tensor(latent)))

    points = plan.pin.through(spline(view.to_world(guide + offsets), timeline.frame_ticks), keys.positions)
    points[:, LEGS], planted = plant_ankles(plan, points[:, LEGS], spline(logits, timeline.frame_ticks))
    return Paths(shape_paths(plan, points), planted)


def synthesize(network: Synthesizer, plan: Plan, paths: Paths) -> Sketch:
    timeline = plan.timeline
    points = _level_feet(lerp(paths.points, timeline.ticks), plan.ground)
    features, view = path_features(points, plan.ground, plan.keys.keyed[HIPS_PATH])
    style = _style(timeline.sliders, _POSE_STYLE)
    axes, root, logits = map(_array, network.decode(network.read(_tensor(features)), style))
    axes = axes @ inverse(view.axes)[:, None]
    root = view.to_world((root + AT_EASE[HIPS_PATH])[:, None])[:, 0]
    return Sketch(from_axes(axes[..., 0, :], axes[..., 1, :]), root, logits)


def _on_figure(body: Body, plan: Plan) -> Keys:
    """The keys, with the hands moved to where the figure's would be: it has its own torso height and arm length."""
    keys, timeline = plan.keys, plan.timeline
    arm = body.limb_lengths[ARMS].mean() / body.scale
    height = (body.rest[SHOULDERS, 1].mean() - body.root[1]) / body.scale + figure.LEG_LENGTH
    half_span = body.half_width / body.scale + arm
    levels = (-9, 0, max(height - arm, 0.2 * height), height, height + 9 * arm)
    figure_levels = (-9, 0, *(_FIGURE_SHOULDER[1] + _FIGURE_ARM * np.array([-1, 0, 9])))

    under = keys.lines[:, LEGS].mean(axis=1, keepdims=True)
    under[:, 0, 1] = lerp(plan.ground, timeline.frame_ticks)
    hands = keys.positions[:, ARMS] - under
    hands[..., ::2] *= (_FIGURE_SHOULDER[0] + _FIGURE_ARM) / half_span
    hands[..., 1] = np.interp(hands[..., 1], levels, figure_levels)
    # The networks have never seen a hand far out of reach.
    away = norm(hands[..., ::2])[..., None]
    hands[..., ::2] *= soft_limit(away, 0.98, 0.2) / (away + 1e-9)
    hands[..., 1] = hands[..., 1].clip(-0.1, 2.6)
    positions = np.concatenate([hands + under, keys.positions[:, LEGS.start :]], axis=1)
    return Keys(_level_feet(positions, under[:, 0, 1]), keys.mask | plan.hints)


def _level_feet(points: Array, ground: Array) -> Array:
    """Hide the millimetres by which a planted ankle is off the ground, which the networks take for shifted weight."""
    heights = points[:, LEGS, 1] - ground[:, None]
    points[:, LEGS, 1] -= heights * np.exp(-((heights / 0.015) ** 2))
    return points


def _style(sliders: Array, units: Array) -> Tensor:
    return _tensor(sliders[:, :3] * np.where(sliders[:, :3] < 0, *units))


def _tensor(values: Array) -> Tensor:
    return torch.from_numpy(values.astype(np.float32)[None])


def _array(values: Tensor) -> Array:
    return values.numpy()[0].astype(float)
