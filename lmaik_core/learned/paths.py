"""Running the Interpolator: from a plan to the paths of the wrists, ankles and trunk."""

from dataclasses import dataclass, replace

import numpy as np

from ..guide.guide import Guide
from ..maths.layout import copy, outer, zeros
from ..maths.rotations import LEVEL, Array, Y, from_yaw, middle, norm, on_ground, rotate
from ..maths.signals import (
    fade,
    integrate,
    lerp,
    mix,
    saturate,
    shortened,
    slope,
    smooth,
    smoothstep,
    soft_limit,
    widen,
)
from ..plan.keys import Keys, pin
from ..plan.plan import Plan, stillness
from ..rig import figure
from ..rig.body import Body
from ..rig.figure import (
    ARMS,
    AT_EASE,
    CHEST_PATH,
    HANDS,
    HEAD_PATH,
    HIPS,
    HIPS_PATH,
    LEG_LENGTH,
    LEGS,
    PATH_NAMES,
    PATHS,
    SHOULDERS,
    TRUNK_PATHS,
)
from ..shot import SLIDERS
from . import arrays
from .features import key_features
from .networks import LATENT, STYLES, Interpolator
from .strokes import Strokes
from .style import slider_ends
from .ticks import Ticks

# How many units of V, H and log P the low and the high end of a slider ask for.
_STYLE = np.array([[0.7, 1.5, 3.9], [1.5, 1.5, 3.1]])
_LIVELIER = np.array([0, 0, 0.45])  # the likeliest path moves less than any performer does
_LATENT_HERTZ, _LATENT_SIZE = (0.15, 0.5), 0.8

_STANDING = figure.LEVERS.sum(axis=0).T + LEG_LENGTH * Y  # the figure's joints in a T-pose
_FIGURE_SHOULDER, _FIGURE_SPAN = _STANDING[SHOULDERS.start, 1], _STANDING[HANDS.start, 0]
_FIGURE_ARM = _FIGURE_SPAN - _STANDING[SHOULDERS.start, 0]
_FARTHEST_HAND, _HAND_HEIGHTS = (1.05, 0.2), (-0.1, 2.6)  # m: the networks have never seen a hand far out of reach

_SQUAT, _HALF_PELVIS = (0.05, 0.1), 0.05  # m under standing, and m
_STAYING, _CROUCH_SECONDS = (0.6, 0.3), 0.35  # m/s

_RESTING_LOGITS = -1.8, 0.2
_CREEP = 0.35, 0.125  # m: a short step looks like a rest to the network, so its middle always counts as swing
_LEAST_SWING = 0.05  # m/s: even a foot that is drawn still can make up some of the way
_LEAST_LIFT, _FULL_STEP = 0.035, 0.15  # m: a step of that length clears the ground by that much
_PEAK_GAIN = 1.15  # the likeliest path flattens a step: clean walks lift 17 cm, and it 15
_STEP_LENGTHS, _STEP_HEIGHTS = (0, 1.5, 2.2, 4), (0.03, 0.26, 0.45, 0.75)  # m: the most that a step is lifted


@dataclass(frozen=True, eq=False)
class Paths:
    points: Array  # (frames, PATHS, 3), on the figure's proportions
    planted: Array  # (frames, 2): 1 where an ankle rests
    followed: Array  # (frames, 2): how far a guide says where a hand goes, and not how its arm is posed


class Interpolation:
    """The Interpolator, once it has read a plan's keys."""

    def __init__(self, network: Interpolator, body: Body, plan: Plan, ticks: Ticks) -> None:
        self.network, self.plan, self.ticks, self.keys = network, plan, ticks, _on_figure(body, plan)
        level, yaws = ticks.sample(plan.level - plan.climb), ticks.sample(plan.yaws)
        seen = replace(self.keys, positions=self.keys.positions - outer(lerp(plan.climb, self.keys.times), Y))
        features, self.lines, self.view = key_features(seen, ticks.sample(plan.weights), ticks.inside, level, yaws)
        self.view.origins[:, 1] = ticks.sample(plan.level)
        with arrays.inference():
            self.hidden = network.read(arrays.from_numpy(features))
        self.likeliest = self._drawn(np.zeros((len(level), len(SLIDERS))), _latent(0, ticks))

    def paths(self, sliders: Array, guide: Guide | None = None) -> Paths:
        """`sliders` (ticks, 4) are as the timeline has them. What they and the seed change is added to the guide."""
        latent = self.ticks.seeded(lambda seed: _latent(seed, self.ticks))
        paths = self._drawn(sliders, latent) if latent.any() or sliders.any() else self.likeliest
        points, followed = paths.points, paths.followed
        if guide:
            followed = guide.point_weights[:, ARMS] * (1 - guide.rotation_weights[:, HANDS])
            points = self._repinned(points + (guide.points - self.likeliest.points) * guide.point_weights[..., None])
        if sliders[:, :STYLES].any():
            points = self._repinned(self._shaped(points, sliders))
        return Paths(points, paths.planted, followed)

    def _shaped(self, points: Array, sliders: Array) -> Array:
        """The paths, with what the style head does to each keyed hand between its keys."""
        ticks, points = self.ticks, copy(points)
        hands, keyed = self.view.to_local(ticks.sample(points[:, ARMS])), ticks.sample(self.plan.weights[:, ARMS])
        if (strokes := Strokes.of(self.keys, ticks.inside, hands, keyed)).weights.any():
            told = strokes.features(), slider_ends(sliders)[:, : 2 * STYLES]
            with arrays.inference():
                shapes = arrays.to_numpy(self.network.restyle(self.hidden, *map(arrays.from_numpy, told)))
            points[:, ARMS] += ticks.curve(rotate(self.view.axes[:, None], ticks.closed(strokes.offsets(shapes))))
        return points

    def _repinned(self, moved: Array) -> Array:
        """The ankles keep their steps."""
        points = self._pinned(moved)
        points[:, LEGS] = moved[:, LEGS]
        return points

    def _drawn(self, sliders: Array, latent: Array) -> Paths:
        plan, ticks = self.plan, self.ticks
        told = style_units(sliders, _STYLE) + _LIVELIER, latent
        with arrays.inference():
            outputs = self.network.decode(self.hidden, *map(arrays.from_numpy, told))
        offsets, logits = (ticks.closed(arrays.to_numpy(output)) for output in outputs)

        points = self._pinned(ticks.curve(self.view.to_world(self.lines + offsets)))
        ankles = _lifted(plan, _rested(plan, points[:, LEGS], ticks.curve(logits)))
        points[:, LEGS] = ankles
        points[:, ARMS] = _standing_hands(plan, points)
        return Paths(points, stillness(ankles, plan.timeline.fps), zeros(len(points), 2))

    def _pinned(self, points: Array) -> Array:
        return mix(points, pin(points, self.keys, self.plan.gaps, self.plan.timeline.fps), self.plan.weights)


def style_units(sliders: Array, units: Array) -> Array:
    asked = sliders[:, :3]
    return asked * np.where(asked < 0, units[0], units[1])


def _latent(seed: int, ticks: Ticks) -> Array:
    """Slow waves, as a performer's habits change slowly. Seed 0 is the likeliest performance."""
    if not seed:
        return np.zeros((len(ticks.times), LATENT))
    random = np.random.default_rng(seed)
    return _LATENT_SIZE * ticks.waves(random.uniform(*_LATENT_HERTZ, LATENT), random.uniform(0, 2 * np.pi, LATENT))


def _on_figure(body: Body, plan: Plan) -> Keys:
    """The keys, moved to where the figure's joints would be: it has its own trunk and its own arms."""
    keys = plan.keys
    rest = (body.rest - body.root) / body.scale + LEG_LENGTH * Y
    under = middle(plan.lines[:, LEGS]) * LEVEL + outer(plan.level, Y)
    hips = mix(under + rest[HIPS, 1] * Y, plan.lines[:, HIPS_PATH], plan.weights[:, HIPS_PATH])
    under, hips = lerp(under, keys.times), lerp(hips, keys.times)
    pelvis = (rest[HIPS, 1] - LEG_LENGTH) * Y

    positions = keys.positions.copy()
    positions[keys.paths == HIPS_PATH] -= pelvis
    for path in (path for path in (CHEST_PATH, HEAD_PATH) if PATH_NAMES[path] in plan.timeline.tracks):
        own, joint = keys.paths == path, PATHS[path]
        stretch = (_STANDING[joint, 1] - LEG_LENGTH) / max(rest[joint, 1] - rest[HIPS, 1], 0.1)
        positions[own] = hips[own] - pelvis + stretch * (positions[own] - hips[own])

    own = keys.paths < ARMS.stop
    arm, shoulder = body.arm_length / body.scale, (body.shoulder_height - body.root[1]) / body.scale + LEG_LENGTH
    hands = positions[own] - under[own]
    # The ground, a hanging hand and the shoulder on the rig, and on the figure; past those, heights go on in step.
    ours = (-9, 0, max(shoulder - arm, 0.2 * shoulder), shoulder, shoulder + 9 * arm)
    theirs = (-9, 0, _FIGURE_SHOULDER - _FIGURE_ARM, _FIGURE_SHOULDER, _FIGURE_SHOULDER + 9 * _FIGURE_ARM)
    heights = np.interp(hands[:, 1], ours, theirs).clip(*_HAND_HEIGHTS)
    aside = hands * LEVEL * _FIGURE_SPAN / (body.half_width / body.scale + arm)
    # A trunk that is keyed away from the feet, as when lying down, takes the hands' reach along.
    farthest = _FARTHEST_HAND[0] + 2 * norm((hips[own] - under[own]) * LEVEL)
    positions[own] = under[own] + shortened(aside, farthest, _FARTHEST_HAND[1]) + heights[:, None] * Y
    return replace(keys, positions=positions)


def _rested(plan: Plan, ankles: Array, logits: Array) -> Array:
    """In gaps that the plan left open, stop each ankle where the network says that it rests, and make up the way."""
    gaps, fps = plan.gaps, plan.timeline.fps
    open_ = ~plan.planned & (gaps.nearest[:, LEGS] * gaps.freedom[:, LEGS] > 0)
    if not open_.any():
        return ankles
    start, end = gaps.at_ends(plan.keys.positions, LEGS)
    # Whichever foot is the likelier to bear the weight gets the benefit of the doubt.
    resting = fade(logits + np.tanh(logits - logits[:, ::-1]), *_RESTING_LOGITS)
    middle = np.minimum(2 * np.sin(np.pi * gaps.share[:, LEGS]) ** 2, 1.0)
    swinging = 1 - resting * (1 - middle * fade(norm(end - start), *_CREEP))
    moving = np.maximum(swinging[1:], swinging[:-1])[..., None]
    steps = (ankles[1:] - ankles[:-1]) * moving
    give = moving * (norm(steps)[..., None] * fps + _LEAST_SWING) + 1e-4
    return np.where(open_[..., None], integrate(steps, 1 / give, ankles, ~open_[..., None] * 1e10), ankles)


def _standing_hands(plan: Plan, points: Array) -> Array:
    """The hands' paths, with free ones at the sides of an upright body where it would squat unasked.

    In capture, those who hold their feet far apart are mostly squatting or kneeling. An animator would key that.
    """
    blur, ankles = _CROUCH_SECONDS * plan.timeline.fps, points[:, LEGS]
    centre = smooth(middle(ankles), blur / 2) * LEVEL
    spans = norm(ankles * LEVEL - centre[:, None]) - _HALF_PELVIS
    tallest = (ankles[..., 1] + np.sqrt(np.maximum(LEG_LENGTH**2 - np.maximum(spans, 0) ** 2, 0))).min(axis=1)
    staying = fade(norm(slope(centre)) * plan.timeline.fps, *_STAYING)
    # A crouch that is over in a moment belongs to a jump.
    squatting = -widen(-staying * fade(tallest - points[:, HIPS_PATH, 1], *_SQUAT), blur)
    if not squatting.any():
        return points[:, ARMS]
    under = centre + outer(smooth(tallest, blur / 2) - LEG_LENGTH, Y)
    hanging = under[:, None] + rotate(from_yaw(plan.yaws)[:, None], AT_EASE[ARMS])
    low_keys = plan.weights[:, ARMS] * fade((hanging - points[:, ARMS])[..., 1], *_SQUAT)
    asked = np.maximum(smooth(widen(low_keys.max(axis=1), blur), blur / 2), plan.weights[:, TRUNK_PATHS].max(axis=1))
    unasked = (1 - asked) * smooth(widen(squatting, 2 * blur), blur / 2)
    return mix(points[:, ARMS], hanging, unasked[:, None] * (1 - plan.weights[:, ARMS]))


def _lifted(plan: Plan, ankles: Array) -> Array:
    """A step clears the ground, and is no higher than its length calls for, however much time it has."""
    start, end = plan.gaps.at_ends(plan.keys.positions, LEGS)
    way, rise = on_ground(end - start), end[..., 1] - start[..., 1]
    length, highest = abs(way), np.maximum(start[..., 1], end[..., 1])
    progress = saturate((on_ground(ankles - start) * way.conj()).real / (length**2 + 1e-9))
    lift = 4 * _LEAST_LIFT * smoothstep(length / _FULL_STEP) * progress * (1 - progress)
    lowest = np.minimum(highest - abs(rise), plan.level[:, None]) + lift * saturate(3 * plan.slack[:, LEGS])
    allowance = np.interp(length, _STEP_LENGTHS, _STEP_HEIGHTS) + abs(rise) / 2
    over = np.maximum(ankles[..., 1], lowest) - highest
    heights = highest + soft_limit(np.maximum(over, _PEAK_GAIN * over), allowance, allowance / 2)
    return ankles * LEVEL + outer(heights, Y)
