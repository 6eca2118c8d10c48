"""Taking a manner from an example clip. Nothing is trained: it is all measured."""

from math import ceil

import numpy as np

from ..errors import LmaikError
from ..learned.features import RATE, Viewpoint
from ..limits import MAX_LEGS_AWAY
from ..maths.rotations import LEVEL, Array, from_axes, inverse, norm, on_ground, unit
from ..maths.signals import fade, lerp, slope, smooth, trend, unwrap, widen
from ..motion import Motion
from ..plan.gait import SLOWEST_BEAT, Gait
from ..rig.body import Body
from ..rig.figure import CHEST, FEET, HIPS, LEG_LENGTH, THIGHS, forward_kinematics
from ..treadmill import SLOWEST_WALK, belt_velocity
from .cycle import Cycle, fit_cycle, harmonics, stride_phase, travel
from .manner import ANKLES, DRIFTS, PARTS, Manner

LONGEST_SECONDS = 120  # of a longer clip, the middle is read

_CYCLE_SECONDS, _REPEATED_SECONDS = 3, 8  # a shorter clip that ends as it began is repeated
_SAME_POSE = 0.02  # m, on average over the joints
_HEADING_SECONDS, _LEVEL_SECONDS = 0.5, 0.4
_ON_ITS_FEET = 0.3 * LEG_LENGTH  # the hips over the ankles
_UPRIGHT = 0.1  # the cosine of the chest's tilt
_TRAVELLING, _AT_REST = (0.3, 0.8), 0.03  # m/s, and how much slower ticks count
_FEWEST_STEPS = 1.5
_PACE_SHARES = 0.4, 0.65  # of the clip's top speed: slower stretches are its starts and stops
_ASKEW = np.radians(85), np.radians(55)  # between the heading and the way
_TURNING = np.radians(90), np.radians(35)  # a second
_WIDEST_DRIFT = 0.8  # radians or m, of any one part
_DRIFT_SECONDS, _DRIFT_HERTZ = 0.15, (0.15, 0.35)
_DRIFTS_APART = 0.09  # Hz
_MOST_RESTORED = 1.5
_LEAST_GAIT = Gait(habit=0.45, breadth=0.85, patience=1, left_swing=0.75, left_step=0.6)
_MOST_GAIT = Gait(habit=1.6, breadth=3.5, patience=2, left_swing=1.33, left_step=1.4)
_LEISURE = 1.1  # a walk may be this much slower than its clip before it stands and waits instead
# How much a radian of each part shows: the trunk carries everything, and the hands, legs and feet count for little.
_VISIBILITY = np.array([0.3] * 5 + [0.1] * 2 + [0.3] * 2 + [0.02] * 2 + [0.25] * 2 + [0.02] * 6 + [2, 0.4, 0.4])


def measured_part(frames: int, fps: float) -> slice:
    """Which frames of a motion `manner_from_motion` looks at."""
    count = round(LONGEST_SECONDS * fps)
    start = max(frames - count, 0) // 2
    return slice(start, start + count)


def manner_from_motion(body: Body, motion: Motion) -> Manner:
    """How a clip walks or runs, or if it does neither, how it stands. A cycle may be in place."""
    part = measured_part(len(motion.heads), motion.fps)
    motion = Motion(motion.skeleton, motion.bones, motion.turns[part], motion.heads[part], motion.fps)
    joints = body.joints(motion) / body.scale
    if not np.ptp(joints, axis=0).max() < MAX_LEGS_AWAY:
        raise LmaikError("The clip's bones fly apart or have no place, so it has no manner to take")
    rotations, joints = _on_ticks(body.figure_pose(motion), joints, motion.fps)
    ankles, hips = joints[:, FEET], joints[:, THIGHS].mean(axis=1)
    standing = (hips[:, 1] - ankles[..., 1].min(axis=1) > _ON_ITS_FEET) & (rotations[:, CHEST, 1, 1] > _UPRIGHT)
    if standing.sum() < min(RATE, len(standing) / 2):
        raise LmaikError("The figure in the clip is not on its feet; choose one in which it stands, walks or runs")

    level = smooth(-widen(-ankles[..., 1].min(axis=1), 2 * _LEVEL_SECONDS * RATE), _LEVEL_SECONDS * RATE)
    view = Viewpoint.follow(ankles, level, _facing(rotations))
    weights = standing * _walking(view)
    phase = stride_phase(ankles, view)
    beats = abs(np.angle(phase[1:] * phase[:-1].conj())) / np.pi * np.minimum(weights[1:], weights[:-1])
    if beats.sum() < _FEWEST_STEPS:
        # A clip that goes sideways or hops has no stride to take, but its manner is still in how it travels.
        weights = standing * (_AT_REST + fade(norm(travel(view) * LEVEL), *_TRAVELLING))
        cycle, left = _fit(rotations, ankles, view, 0 * phase, weights)
        return Manner(0, Gait(), *cycle, *_drifts(left, weights / weights.max()))

    # A body may face a little aside of the way that it goes, and that is part of its manner.
    way = on_ground(travel(view))
    aside = np.angle(smooth(way * np.sign(way.real) * (weights + 1e-3), _HEADING_SECONDS * RATE))
    view = Viewpoint.follow(ankles, level, view.yaws + aside)
    cycle, left = _fit(rotations, ankles, view, phase, weights)
    speed = float(np.average(abs(way), weights=weights))
    beat = float(np.minimum(weights[1:], weights[:-1]).sum() / beats.sum() / RATE)
    swings = weights @ fade(norm(slope(ankles)) * RATE, 0.3 * speed, speed)
    swing = _restored(cycle.swing, left, weights)
    return Manner(speed, _gait(cycle, speed, beat, swings), cycle.posture, swing, *_drifts(left, weights))


def _fit(rotations: Array, ankles: Array, view: Viewpoint, phase: Array, weights: Array) -> tuple[Cycle, Array]:
    return fit_cycle(inverse(view.axes)[:, None] @ rotations, view.to_local(ankles), phase, weights)


def _on_ticks(rotations: Array, joints: Array, fps: float) -> tuple[Array, Array]:
    """At `RATE`, with a short cycle repeated, and a walk in place carried forwards."""
    if len(joints) < 3:
        return rotations[:1].repeat(RATE, axis=0), joints[:1].repeat(RATE, axis=0)
    joints = joints - np.arange(len(joints))[:, None, None] / fps * belt_velocity(joints, fps)
    posed = forward_kinematics(rotations)
    gap, usual = norm(posed[-1] - posed[0]).mean(), norm(np.diff(posed, axis=0)).mean()
    if len(joints) < _CYCLE_SECONDS * fps and gap < _SAME_POSE + 1.5 * usual:
        # The last frame is either the first again, or the one before it.
        period = len(joints) - int(gap < usual / 2)
        moved = (joints[-1] - joints[0]).mean(axis=0) * period / (len(joints) - 1)
        turns, frames = np.divmod(np.arange(period * ceil(_REPEATED_SECONDS * fps / period)), period)
        rotations, joints = rotations[frames], joints[frames] + turns[:, None, None] * moved * LEVEL
    times = np.arange(max(int((len(joints) - 1) / fps * RATE) + 1, 3)) * fps / RATE
    columns = lerp(rotations, times.clip(0, len(joints) - 1))
    return from_axes(columns[..., 0], columns[..., 1]), lerp(joints, times.clip(0, len(joints) - 1))


def _facing(rotations: Array) -> Array:
    left = on_ground(rotations[:, HIPS, :, 0] + rotations[:, CHEST, :, 0] / 2)
    return trend(unwrap(np.angle(left / 1j)), _HEADING_SECONDS * RATE)


def _walking(view: Viewpoint) -> Array:
    """(ticks,): 1 where the body keeps up its pace along its heading. Forwards, unless it mostly goes backwards."""
    way = on_ground(travel(view))
    way *= np.copysign(1, way.real.sum())
    top = max(float(np.percentile(abs(way), 90)), SLOWEST_WALK / _PACE_SHARES[0])
    # A clip that goes round and round still counts.
    straight = 0.6 + 0.4 * fade(abs(slope(view.yaws)) * RATE, *_TURNING)
    weights = fade(abs(way) / top, *_PACE_SHARES) * fade(abs(np.angle(way)), *_ASKEW)
    return weights * straight / straight.max()


def _gait(cycle: Cycle, speed: float, beat: float, swings: Array) -> Gait:
    """`beat` is the seconds from step to step, and `swings` (2,) are in proportion to how long each foot moves."""
    # Each foot bears the weight while the other swings past.
    passing = cycle.posture[ANKLES] + np.tensordot(harmonics(np.array([-1.0, 1.0])), cycle.swing[:, ANKLES], 1)
    lead = cycle.posture[ANKLES, 2] @ (1, -1)
    gait = Gait(
        habit=speed * beat / float(Gait().step_length(np.array(speed))),
        breadth=(passing[0, 0, 0] - passing[1, 1, 0]) / 2 / float(Gait().half_width(np.array(speed))),
        patience=_LEISURE * beat / SLOWEST_BEAT,
        left_swing=np.sqrt((swings[0] + 1e-6) / (swings[1] + 1e-6)),
        left_step=float(1 + lead / (speed * beat)),
    )
    return Gait(*np.clip(gait, _LEAST_GAIT, _MOST_GAIT).tolist())


def _restored(swing: Array, left: Array, weights: Array) -> Array:
    """Averaging strides that differ in timing shrinks their swing. It is given back what is too quick to be drift."""
    quick = np.average((left - smooth(left, _DRIFT_SECONDS * RATE)) ** 2, axis=0, weights=weights)
    return swing * np.minimum(np.sqrt(1 + 2 * quick / ((swing**2).sum(axis=0) + 1e-9)), _MOST_RESTORED)


def _drifts(left: Array, weights: Array) -> tuple[Array, Array]:
    """The principal components of what the stride does not explain, each as the height and the rate of a sine."""
    shares = weights / weights.sum()
    shown = (left * _VISIBILITY[:, None]).reshape(len(left), -1)
    ways = np.linalg.eigh(shown.T * shares @ shown)[1][:, ::-1][:, :DRIFTS]
    ways *= np.sign(ways[abs(ways).argmax(axis=0), range(DRIFTS)])
    amounts = unit((shown @ ways).T * np.sqrt(shares))
    drifts = np.sqrt(2) * (amounts * np.sqrt(shares) @ left.reshape(len(left), -1)).reshape(DRIFTS, PARTS, 3)
    drifts *= np.minimum(_WIDEST_DRIFT / (norm(drifts).max(axis=1) + 1e-9), 1)[:, None, None]
    hertz = np.sqrt(shares @ slope(shown @ ways) ** 2 / (shares @ (shown @ ways) ** 2 + 1e-12)) * RATE / (2 * np.pi)
    # Sines of nearly one rate would add up or cancel for seconds on end.
    order, steps = hertz.argsort(), _DRIFTS_APART * np.arange(DRIFTS)
    return drifts[order], np.maximum.accumulate(hertz[order].clip(*_DRIFT_HERTZ) - steps) + steps
