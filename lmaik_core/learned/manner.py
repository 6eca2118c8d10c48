"""Performing in a manner: how its clip differs from this model's plain walk is added to whatever the keys ask for."""

from dataclasses import replace
from functools import cache, lru_cache

import numpy as np

from ..manners.cycle import Cycle, fit_cycle, harmonics, stride_phase, travel
from ..manners.manner import ANKLES, DRIFTS, PARTS, ROOT, TURNS, Manner, posture_difference
from ..maths.rotations import LEVEL, MIRROR, Array, Y, Z, cross, from_rotvec, norm, rotate, to_yaw, unit
from ..maths.signals import fade, mix, smooth, soft_limit, wrap
from ..plan.plan import Plan, make_plan
from ..plan.timeline import FOOT_NAMES, Timeline, lay_out
from ..rig.body import Body
from ..rig.figure import CHEST, ELBOWS, FEET, HANDS, KNEES, LEGS, NECK, SHOULDERS, THIGHS, forward_kinematics
from ..rig.mannequin import mannequin_skeleton
from ..rig.mapping import map_bones
from ..rig.pose import Pose
from ..shot import Shot, Track
from .features import RATE, Viewpoint
from .model import Model
from .paths import Paths, interpolate
from .sketch import synthesize
from .style import changed, room
from .ticks import Ticks

_PLAIN_SPEEDS = np.array([0, 0.5, 0.9, 1.3, 1.8, 2.8, 4.5])  # m/s: the plain walk is measured at these
_PLAIN_SECONDS, _STEADY_SECONDS = 8, 2  # its length, and how long after its start and before its end it is steady
_RUNNING = 1.9, 2.6  # m/s
_OTHER_GAIT = 0.3  # the share of a walk's swing that a run takes, and the other way round
_WIDEST_SWING = 1.25  # of the clip's own
_STEPPING = 0.03, 0.25  # m/s
_DRIFT_AT_REST = 0.45
_HELD_ARM = 0.1, 0.3  # m from hanging: a clip that stands so keeps its arms there while it walks
_BUSY_ARM, _LEFT_TO_BUSY_ARM = (0.5, 0.2), 0.15  # m from where the plain walk has a hand, and the share that it takes
_ARM_SECONDS = 0.35
_CROUCHED = 0.45, 0.72  # m: hips that are this low already go no lower
_HIGHEST, _LOWEST = (0.025, 0.02), (0.3, 0.1)  # m that the root is moved, each with its margin
_TOED = np.radians(-10), np.radians(30)  # more in, and more out
_LIFT_SECONDS, _FULL_STEP = 0.17, 0.5  # from a footfall, and m: a swing takes all of the manner's path
_LOWEST_SWING = 0.45  # of its plain height
_KNOCK_KNEES = np.radians(3)
_STEEPEST_LEAN, _LEAN_MARGIN = np.radians(44), np.radians(12)
_LEG_PARTS = np.array([range(part.start, part.stop) for part in (THIGHS, KNEES)])
_ARM_PARTS = np.array([range(part.start, part.stop) for part in (SHOULDERS, ELBOWS, HANDS)])


def in_manner(
    model: Model, plan: Plan, ticks: Ticks, view: Viewpoint, paths: Paths, plain: Pose
) -> tuple[Paths, Pose, Pose]:
    """The paths with the manner's steps, the plain pose with its feet turned to suit, and the pose in the manner."""
    if not plan.timeline.manner:
        return paths, plain, plain
    pose, toed, lifts = mannered(model, plan.timeline, ticks, view, paths.points[:, LEGS], plain)
    return _with_steps(plan, paths, lifts), changed(plain, toed), pose


def mannered(
    model: Model, timeline: Timeline, ticks: Ticks, view: Viewpoint, ankles: Array, plain: Pose
) -> tuple[Pose, Array, Array]:
    """Any pose in the timeline's manner, the change that turns its feet, and the shifts of its swinging `ankles`."""
    manner = timeline.manner
    assert manner
    strength = smooth(ticks.sample(timeline.manner_strength), 1) * room(plain)
    way = travel(view)
    speeds = norm(way * LEVEL)
    stepping = fade(abs(way[:, 2]), *_STEPPING)
    waves = harmonics(stride_phase(ticks.sample(ankles), view))

    own = _plain_at(model, manner, np.array([manner.speed]))
    own = Cycle(own.posture[0], own.swing[0])
    posture = posture_difference(manner.posture, own.posture)
    posture[_LEG_PARTS, 1] = np.maximum(posture[_LEG_PARTS, 1] * MIRROR, -_KNOCK_KNEES) * MIRROR
    kin = 1 - (1 - _OTHER_GAIT) * abs(fade(speeds, *_RUNNING) - fade(np.array(manner.speed), *_RUNNING))
    size = np.minimum(np.sqrt(speeds / max(manner.speed, _STEPPING[1])), _WIDEST_SWING)

    # The plain swing is taken out as it is at this speed, so that stiff arms stay stiff. The root's bob is the step's.
    out = np.einsum("tw,twpc->tpc", waves * (stepping * kin)[:, None], _plain_at(model, manner, speeds).swing)
    out *= _replaced(manner, own)[:, None]
    swing = manner.swing.copy()
    swing[:, ROOT:] -= own.swing[:, ROOT:]
    out[:, ROOT:] = 0
    added = np.tensordot(waves * (stepping * kin * size)[:, None], swing, 1)
    phases = np.random.default_rng([timeline.seed, 3]).uniform(0, 2 * np.pi, DRIFTS)
    drifting = ticks.waves(manner.drift_hertz, phases) * (1 if not manner.speed else _at_rest(stepping))
    added += np.tensordot(drifting, manner.drifts, 1)

    shares = strength[:, None] * _free_parts(plain, own)
    layers = [ticks.closed(layer * shares[..., None]) for layer in (-out, posture[None], added)]
    root = np.sum(layers, axis=0)[:, ROOT]
    root[:, 1] = -soft_limit(-soft_limit(root[:, 1], *_HIGHEST), *_LOWEST)
    rotations = plain.rotations
    for layer in layers:
        rotations = from_rotvec(layer[:, TURNS]) @ rotations

    toed = np.zeros((len(speeds), ROOT + 1, 3))
    toed[:, FEET, 1] = ticks.closed(strength[:, None] * _toed(manner, own))
    lifts = (layers[1][:, ANKLES] * Y + layers[2][:, ANKLES]) * ticks.closed(stepping)[:, None, None]
    return Pose(rotations, plain.root + root), toed, ticks.curve(rotate(view.axes[:, None], lifts))


def not_toppling(manner: Manner | None, pose: Pose, plain: Pose) -> Pose:
    """A manner's stoop, a slider's and a runner's lean add up. Together they go no further than suits any one."""
    if not manner:
        return pose
    trunks = [unit(forward_kinematics(turns)[:, NECK]) for turns in (pose.rotations, plain.rotations)]
    lean, asked = (np.arccos(trunk[:, 1].clip(-1, 1)) for trunk in trunks)
    own = np.arccos(unit(forward_kinematics(from_rotvec(manner.posture[None, TURNS]))[0, NECK])[1])
    limit = np.maximum(asked + _LEAN_MARGIN, max(own + _LEAN_MARGIN / 4, _STEEPEST_LEAN))
    back = np.zeros((len(lean), ROOT + 1, 3))
    back[:, TURNS] = ((lean - soft_limit(lean, limit, _LEAN_MARGIN))[:, None] * unit(cross(trunks[0], Y)))[:, None]
    back[:, _LEG_PARTS] = back[:, FEET] = 0
    return changed(pose, back)


def _at_rest(stepping: Array) -> Array:
    return (_DRIFT_AT_REST + (1 - _DRIFT_AT_REST) * stepping)[:, None]


def _hands(rotations: Array) -> Array:
    """(time, 2, 3): each wrist from its shoulder, as the chest sees it."""
    joints = forward_kinematics(rotations)
    return (joints[:, HANDS] - joints[:, SHOULDERS]) @ rotations[:, CHEST]


def _replaced(manner: Manner, plain: Cycle) -> Array:
    """(PARTS,): how much of the plain swing gives way. A clip that stands has none, and only stills arms it holds."""
    shares = np.full(PARTS, float(manner.speed > 0))
    if not manner.speed:
        held, hanging = _hands(from_rotvec(np.stack([manner.posture[TURNS], plain.posture[TURNS]])))
        shares[_ARM_PARTS] = fade(norm(held - hanging), *_HELD_ARM)
    return shares


def _free_parts(pose: Pose, plain: Cycle) -> Array:
    """(ticks, PARTS): an arm that is busy with a gesture, and hips that crouch, take less of a manner."""
    shares = np.ones((len(pose.root), PARTS))
    away = norm(smooth(_hands(pose.rotations), _ARM_SECONDS * RATE) - _hands(from_rotvec(plain.posture[None, TURNS])))
    shares[:, _ARM_PARTS] = mix(np.full(1, _LEFT_TO_BUSY_ARM), np.ones_like(away), fade(away, *_BUSY_ARM))[:, None]
    shares[:, ROOT] = fade(smooth(pose.root[:, 1], _ARM_SECONDS * RATE), *_CROUCHED)
    return shares


def _toed(manner: Manner, plain: Cycle) -> Array:
    """(2,): the yaw to add to each foot."""
    own, usual = (to_yaw(from_rotvec(posture[FEET])[..., 0]) for posture in (manner.posture, plain.posture))
    return (wrap(own - usual) * (1, -1)).clip(*_TOED) * (1, -1)


def _with_steps(plan: Plan, paths: Paths, shifts: Array) -> Paths:
    """Each planned swing, moved by `shifts` (frames, 2, 3). A shuffle is lower than a plain step, but still clears."""
    gaps, ankles = plan.gaps, paths.points[:, LEGS]
    start, end = plan.keys.positions[gaps.ends[:, :, LEGS]]
    near, far = fade(gaps.away[:, :, LEGS], 0, _LIFT_SECONDS * plan.timeline.fps)
    shifts = shifts * (near * far * plan.planned * fade(norm(end - start), 0, _FULL_STEP))[..., None]
    spare = (1 - _LOWEST_SWING) * np.maximum(ankles[..., 1] - np.maximum(start, end)[..., 1], 0) + 1e-9
    shifts[..., 1] = -soft_limit(-shifts[..., 1], spare, spare)
    points = paths.points.copy()
    points[:, LEGS] += shifts
    return replace(paths, points=points)


def _plain_at(model: Model, manner: Manner, speeds: Array) -> Cycle:
    """The plain walk with the manner's footsteps, with a first axis for the speeds."""
    shares = np.stack([np.interp(speeds, _PLAIN_SPEEDS, one) for one in np.eye(len(_PLAIN_SPEEDS))], axis=1)
    used = shares.any(axis=0)
    cycles = [_plain_walk(model, manner, speed) for speed in _PLAIN_SPEEDS[used].tolist()]
    return Cycle(*(np.tensordot(shares[:, used], np.array(parts), 1) for parts in zip(*cycles, strict=True)))


@lru_cache(maxsize=8 * len(_PLAIN_SPEEDS))
def _plain_walk(model: Model, manner: Manner, speed: float) -> Cycle:
    body, frames = _mannequin(), np.array([0, _PLAIN_SECONDS * 2 * RATE])
    ways = np.array([[0], [speed * _PLAIN_SECONDS * body.scale]]) * Z
    tracks = {name: Track(frames, body.rest_position(name) + ways) for name in FOOT_NAMES}
    timeline = lay_out(body, Shot(tracks, 0, int(frames[1]), 2 * RATE, manner=manner))
    plan, ticks = make_plan(body, timeline, model.gaits(timeline.sliders)), Ticks.over(timeline)
    sliders = ticks.sample(timeline.sliders)
    paths = interpolate(model.interpolator, body, plan, ticks, sliders)
    pose, _, view = synthesize(model.synthesizer, plan, paths, ticks, sliders)
    ankles = ticks.sample(paths.points[:, LEGS])
    steady = abs(ticks.times / timeline.fps - _PLAIN_SECONDS / 2) < _PLAIN_SECONDS / 2 - _STEADY_SECONDS
    return fit_cycle(pose.rotations, view.to_local(ankles), stride_phase(ankles, view), steady * 1.0)[0]


@cache
def _mannequin() -> Body:
    skeleton = mannequin_skeleton()
    return Body(skeleton, map_bones(skeleton))
