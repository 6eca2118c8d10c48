"""Performing in a manner: how its clip differs from this model's plain walk is added to whatever the keys ask for."""

from dataclasses import replace

import numpy as np

from ..manners.cycle import Cycle, harmonics, stride_phase, travel
from ..manners.manner import ANKLES, DRIFTS, PARTS, ROOT, TURNS, Manner, posture_difference
from ..maths.layout import copy, zeros
from ..maths.rotations import (
    LEVEL,
    MIRROR,
    Array,
    Y,
    compose,
    from_rotvec,
    inverse,
    norm,
    rotate,
    to_rotvec,
    to_yaw,
)
from ..maths.signals import fade, shortened, smooth, soft_limit, wrap
from ..plan.gait import RUNNING
from ..plan.plan import Plan
from ..plan.timeline import Timeline
from ..rig.figure import (
    ARMS,
    AT_EASE,
    CHEST,
    ELBOWS,
    FEET,
    HANDS,
    KNEES,
    LEGS,
    ON_FLOOR,
    SHOULDERS,
    THIGHS,
    forward_kinematics,
)
from ..rig.pose import Pose
from .features import RATE, Viewpoint
from .model import Model
from .paths import Paths
from .plain_walk import plain_walks
from .style import changed, lean, phases, room, trunk_of
from .ticks import Ticks

_OTHER_GAIT, _OTHER_CROUCH = 0.3, 0.6  # of a walk's swing and of its height, that a run takes; and the reverse
_WIDEST_SWING = 1.25  # of the clip's own
_STEPPING = 0.03, 0.25  # m/s
_DRIFT_AT_REST = 0.45
_HELD_ARM = 0.1, 0.3  # m from hanging: a clip that stands so keeps its arms there while it walks
_BUSY_ARM, _LEFT_TO_BUSY_ARM = (0.5, 0.2), 0.15  # m from where the plain walk has a hand, and the share that it takes
_LEFT_TO_KEYED_ARM, _KEY_SECONDS = 0.15, 0.8  # the share that an arm takes on a key, and how far from one it takes all
_GESTURE = 0.32, 0.18  # m from hanging at ease
_WIDEST_WRIST = np.radians(70), np.radians(30)
_BUSY_SECONDS = 0.35
_CROUCHED = 0.45, 0.72  # m: hips that are this low already go no lower
_HIGHEST, _LOWEST = (0.025, 0.02), (0.3, 0.1)  # m that the root is moved, each with its margin
_TOED = np.radians(-10), np.radians(30)  # more in, and more out
_LIFT_SECONDS, _FULL_STEP = 0.17, 0.5  # from a footfall, and m: a swing takes all of the manner's path
_LOWEST_SWING = 0.45  # of its plain height
_KNOCK_KNEES = np.radians(3)
_LEG_PARTS = np.array([range(part.start, part.stop) for part in (THIGHS, KNEES)])
_ARM_PARTS = np.array([range(part.start, part.stop) for part in (SHOULDERS, ELBOWS, HANDS)])


def in_manner(
    model: Model, plan: Plan, ticks: Ticks, view: Viewpoint, paths: Paths, plain: Pose
) -> tuple[Paths, Pose, Pose]:
    """The paths with the manner's steps, the plain pose with its feet turned to suit, and the pose in the manner."""
    if not plan.timeline.manner:
        return paths, plain, plain
    arms = _idle_arms(plan, ticks, view, paths)
    pose, toed, lifts = mannered(model, plan.timeline, ticks, view, paths.points[:, LEGS], plain, arms)
    return _with_steps(plan, paths, lifts), changed(plain, toed), pose


def mannered(
    model: Model, timeline: Timeline, ticks: Ticks, view: Viewpoint, ankles: Array, plain: Pose, arms: Array | float = 1
) -> tuple[Pose, Array, Array]:
    """Any pose in the timeline's manner, the change that turns its feet, and the shifts of its swinging `ankles`.

    `arms` (ticks, 2) is how much of the manner each arm may take.
    """
    manner = timeline.manner
    assert manner
    own = Cycle(*(part[0] for part in plain_walks(model, manner, np.array([manner.speed]))))
    way = travel(view)
    speeds, stepping = norm(way * LEVEL), fade(abs(way[:, 2]), *_STEPPING)
    strength = smooth(ticks.sample(timeline.manner_strength), 1) * room(plain)
    # How far the body does what the clip does: walk, run or stand.
    alike = 1 - abs(fade(speeds, *RUNNING) - fade(np.array(manner.speed), *RUNNING))
    shares = strength[:, None] * _free_parts(plain, own, arms, alike if manner.speed else 1 - stepping)

    # The plain swing is taken out as it is at this speed, so that stiff arms stay stiff.
    waves = harmonics(stride_phase(ticks.sample(ankles), view)) * (stepping * _between(_OTHER_GAIT, alike))[:, None]
    usual = np.einsum("tw,twpc->tpc", waves, plain_walks(model, manner, speeds).swing) * _replaced(manner, own)[:, None]
    moving = _swing(manner, own, waves, speeds) + _drift(manner, ticks, stepping)
    layers = [ticks.closed(copy(layer * shares[..., None])) for layer in (-usual, _posture(manner, own), moving)]

    rotations, shifts = plain.rotations, layers[0] + layers[1] + layers[2]
    for layer in layers:
        rotations = compose(from_rotvec(layer[:, TURNS]), rotations)
    # Turned on its own, a hand that takes part of a manner could go round the other way from its forearm.
    bends = from_rotvec(ticks.closed(shares[:, HANDS, None] * _wrist_bends(manner, own)))
    rotations[:, HANDS] = compose(compose(rotations[:, ELBOWS], bends), _wrists(plain.rotations))
    shifts[:, ROOT, 1] = -soft_limit(-soft_limit(shifts[:, ROOT, 1], *_HIGHEST), *_LOWEST)
    toed = zeros(len(speeds), ROOT + 1, 3)
    toed[:, FEET, 1] = ticks.closed(strength[:, None] * _toed(manner, own))
    lifts = rotate(view.axes[:, None], shifts[:, ANKLES] * ticks.closed(stepping)[:, None, None])
    return Pose(rotations, plain.root + shifts[:, ROOT]), toed, ticks.curve(lifts)


def own_lean(manner: Manner | None) -> float:
    return float(lean(trunk_of(from_rotvec(manner.posture[None, TURNS])))[0]) if manner else 0.0


def _between(least: float, shares: Array) -> Array:
    return least + (1 - least) * shares


def _posture(manner: Manner, plain: Cycle) -> Array:
    """Where the feet come down is for the plan to say, and the knees must not meet."""
    posture = posture_difference(manner.posture, plain.posture)
    posture[ANKLES] *= Y
    posture[_LEG_PARTS, 1] = np.maximum(posture[_LEG_PARTS, 1] * MIRROR, -_KNOCK_KNEES) * MIRROR
    return posture


def _swing(manner: Manner, plain: Cycle, waves: Array, speeds: Array) -> Array:
    """The root and the ankles go with the length of the step, so they take only what sets the clip apart."""
    swing = np.concatenate([manner.swing[:, TURNS], manner.swing[:, ROOT:] - plain.swing[:, ROOT:]], axis=1)
    sizes = np.minimum(np.sqrt(speeds / max(manner.speed, _STEPPING[1])), _WIDEST_SWING)
    return np.tensordot(waves * sizes[:, None], swing * (manner.speed > 0), 1)


def _drift(manner: Manner, ticks: Ticks, stepping: Array) -> Array:
    waves = ticks.seeded(lambda seed: ticks.waves(manner.drift_hertz, phases(seed, 3, DRIFTS)))
    return np.tensordot(waves * _between(_DRIFT_AT_REST if manner.speed else 1, stepping)[:, None], manner.drifts, 1)


def _wrists(rotations: Array) -> Array:
    return compose(inverse(rotations[..., ELBOWS, :, :]), rotations[..., HANDS, :, :])


def _wrist_bends(manner: Manner, plain: Cycle) -> Array:
    own, usual = _wrists(from_rotvec(np.stack([manner.posture[TURNS], plain.posture[TURNS]])))
    return shortened(to_rotvec(own @ inverse(usual)), *_WIDEST_WRIST)


def _idle_arms(plan: Plan, ticks: Ticks, view: Viewpoint, paths: Paths) -> Array:
    """(ticks, 2): 1 for a free arm, and for a keyed one that only hangs, far from its keys. A gesture is left be."""
    near, far = fade(plan.gaps.away[:, :, ARMS], 0, _KEY_SECONDS * plan.timeline.fps)
    hands = smooth(view.to_local(ticks.sample(paths.points[:, ARMS])), _BUSY_SECONDS * RATE)
    idle = ticks.sample(near * far * plan.gaps.freedom[:, ARMS]) * fade(norm(hands - AT_EASE[ARMS]), *_GESTURE)
    return _between(_LEFT_TO_KEYED_ARM, 1 - smooth(ticks.sample(plan.weights[:, ARMS]) * (1 - idle), 1))


def _hands(rotations: Array) -> Array:
    """(time, 2, 3): each wrist from its shoulder, as the chest sees it."""
    joints = forward_kinematics(rotations)
    return (joints[:, HANDS] - joints[:, SHOULDERS]) @ rotations[:, CHEST]


def _replaced(manner: Manner, plain: Cycle) -> Array:
    """(PARTS,): how much of the plain swing gives way. A clip that stands has none, and only stills arms it holds."""
    shares = np.zeros(PARTS)
    shares[TURNS] = manner.speed > 0
    if not manner.speed:
        held, hanging = _hands(from_rotvec(np.stack([manner.posture[TURNS], plain.posture[TURNS]])))
        shares[_ARM_PARTS] = fade(norm(held - hanging), *_HELD_ARM)
    return shares


def _free_parts(pose: Pose, plain: Cycle, arms: Array | float, legs: Array) -> Array:
    """(ticks, PARTS): an arm that is busy with a gesture, and hips that crouch, take less of a manner."""
    shares = np.ones((len(pose.root), PARTS))
    away = norm(smooth(_hands(pose.rotations), _BUSY_SECONDS * RATE) - _hands(from_rotvec(plain.posture[None, TURNS])))
    shares[:, _ARM_PARTS] = (arms * _between(_LEFT_TO_BUSY_ARM, fade(away, *_BUSY_ARM)))[:, None]
    shares[:, _LEG_PARTS.ravel()] = shares[:, ANKLES] = legs[:, None]
    shares[:, ROOT] = fade(smooth(pose.root[:, 1], _BUSY_SECONDS * RATE), *_CROUCHED) * _between(_OTHER_CROUCH, legs)
    return shares


def _toed(manner: Manner, plain: Cycle) -> Array:
    """(2,): the yaw to add to each foot."""
    own, usual = (to_yaw(from_rotvec(posture[FEET])[..., 0]) for posture in (manner.posture, plain.posture))
    return (wrap(own - usual) * (1, -1)).clip(*_TOED) * (1, -1)


def _with_steps(plan: Plan, paths: Paths, shifts: Array) -> Paths:
    """Each planned swing, moved by `shifts` (frames, 2, 3). A shuffle is lower than a plain step, but still clears."""
    gaps, ankles = plan.gaps, paths.points[:, LEGS]
    start, end = gaps.at_ends(plan.keys.positions, LEGS)
    near, far = fade(gaps.away[:, :, LEGS], 0, _LIFT_SECONDS * plan.timeline.fps)
    level = fade(abs(end - start)[..., 1], 2 * ON_FLOOR, ON_FLOOR / 2)  # a step up or down must clear its edge
    shifts = shifts * (near * far * plan.planned * level * fade(norm(end - start), 0, _FULL_STEP))[..., None]
    spare = (1 - _LOWEST_SWING) * np.maximum(ankles[..., 1] - np.maximum(start, end)[..., 1], 0) + 1e-9
    shifts[..., 1] = -soft_limit(-shifts[..., 1], spare, spare)
    points = copy(paths.points)
    points[:, LEGS] += shifts
    return replace(paths, points=points)
