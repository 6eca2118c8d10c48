"""Keyed rotations and the gaze."""

from dataclasses import dataclass

import numpy as np

from ..maths.layout import copy
from ..maths.rotations import (
    Array,
    Y,
    compose,
    continuous,
    cross,
    from_axes,
    from_quaternion,
    from_rotvec,
    from_yaw,
    inverse,
    raised,
    rotate,
    to_quaternion,
    to_rotvec,
    unit,
)
from ..maths.signals import eased, shortened, smooth, wrap
from ..plan.plan import Aim, Plan, Turn
from ..rig.body import Body
from ..rig.figure import ARMS, CHEST, CLAVICLES, ELBOWS, HANDS, HEAD, HIPS, KNEES, SEGMENTS, SHOULDERS, THIGHS
from ..rig.pose import Pose
from .time_scales import GENTLE

# The head turns at most this far from the heading, and gives up on a target that is behind it.
_YAWS = np.radians([[-180, -130, -85, 85, 130, 180], [0, -85, -85, 85, 85, 0]])
_STEEPEST_GAZE = np.radians(70)
_GAZE_LAG = np.radians(3)
_STOOP_KEPT = 0.65  # in a manner, the neck and the chest leave this much more of looking up or down to the head
_SPINE_BEND = np.radians(30), np.radians(15)  # the most that a pelvis tilts before the chest goes along, and a margin


@dataclass(frozen=True, eq=False)
class Aims:
    """Keyed rotations, the gaze and the poles, for a body that is generated or one from a clip."""

    turns: dict[int, Turn]  # by segment
    points: dict[str, Aim]  # by target
    fps: float
    yaws: Array  # (frames,) of the legs
    held: Array  # (frames, 2): 1 where a hand is held still
    mannered: Array  # (frames,) the strength of any manner
    facing: Array | None = None  # (frames,) the trunk's yaw

    @staticmethod
    def of(plan: Plan) -> "Aims":
        timeline = plan.timeline
        mannered = timeline.manner_strength * bool(timeline.manner)
        return Aims(plan.turns, plan.aims, timeline.fps, plan.yaws, plan.held[:, ARMS], mannered, timeline.facing)


def _shares(**shares: float) -> Array:
    """How much of a turn each segment takes. The arms go with the chest."""
    chest, result = shares.get("chest", 0), np.zeros(SEGMENTS)
    result[CLAVICLES] = result[SHOULDERS] = result[ELBOWS] = result[HANDS] = chest
    result[THIGHS] = result[KNEES] = shares.get("hips", 0)
    result[: HEAD + 1] = [shares.get(name, 0) for name in ("hips", "spine", "chest", "neck", "head")]
    return result[:, None]


_WHOLE_BODY = _shares(hips=1, spine=1, chest=1, neck=1, head=1)
_PELVIS_ALONE = _shares(spine=0.5, chest=1, neck=1, head=1)  # what is taken back above a pelvis that tilts
_WITH_CHEST = _shares(spine=0.6, chest=1, neck=0.9, head=0.8)
_WITH_FACING = _shares(hips=0.25, spine=0.55, chest=0.85, neck=0.95, head=1)  # over legs that go another way
_WITH_HEAD = _shares(chest=0.15, neck=0.55, head=1)


def turning(frames: Array, rotations: Array, clock: Array) -> Array:
    return from_quaternion(eased(frames, continuous(to_quaternion(rotations)), clock))


def aim_path(aim: Aim) -> Array:
    return eased(aim.keys.times.astype(int), aim.keys.positions, np.arange(len(aim.weights)))


def _correction(rotations: Array, turn: Turn, clock: Array | None = None) -> Array:
    """Rotation vectors that take generated rotations to the keyed ones, so that sway and roll survive between keys."""
    clock = np.arange(len(rotations)) if clock is None else clock
    needed = turning(turn.frames, turn.rotations @ inverse(rotations[turn.frames]), clock)
    return to_rotvec(needed) * turn.weights[:, None]


def turned(rotations: Array, turn: Turn, clock: Array | None = None) -> Array:
    return compose(from_rotvec(_correction(rotations, turn, clock)), rotations)


def turn_trunk(aims: Aims, pose: Pose) -> Pose:
    """The pose with the facing, and the keyed rotations of its hips, chest and head."""
    rotations = pose.rotations
    if (facing := aims.facing) is not None:
        twist = np.interp(wrap(facing - aims.yaws), *_YAWS)
        rotations = compose(from_yaw(twist[:, None] * _WITH_FACING[:, 0]), rotations)
    if turn := aims.turns.get(HIPS):
        correction = _correction(rotations[:, HIPS], turn)[:, None]
        # A small tilt of the pelvis curves the spine, and a large one lays the whole trunk over.
        curve = shortened(correction * (1 - Y), *_SPINE_BEND)
        rotations = compose(from_rotvec(correction * _WHOLE_BODY - curve * _PELVIS_ALONE), rotations)
    for segment, shares in ((CHEST, _WITH_CHEST), (HEAD, _WITH_HEAD - _WITH_HEAD[CHEST] * _shares(chest=1))):
        if turn := aims.turns.get(segment):
            rotations = compose(from_rotvec(_correction(rotations[:, segment], turn)[:, None] * shares), rotations)
    return Pose(rotations, pose.root)


def _gaze(body: Body, aims: Aims, pose: Pose, aim: Aim) -> Array:
    """The rotation vectors (frames, 3) that point the face at its target, where no rotation of the head is keyed."""
    chest, heading = pose.rotations[:, CHEST], from_yaw(aims.yaws)
    x, y, z = rotate(inverse(heading), unit(aim_path(aim) - pose.joints(body)[:, HEAD])).T
    angles = np.stack([np.interp(np.arctan2(x, z), *_YAWS), np.arcsin(y.clip(-1, 1))], axis=1)
    # Only what is too quick for a head is blurred, so that a steady gaze is exact.
    blurred = smooth(angles, GENTLE * aims.fps)
    yaw, pitch = (blurred + shortened(angles - blurred, _GAZE_LAG, _GAZE_LAG / 2)).T
    gaze = rotate(heading, np.stack([np.sin(yaw) * np.cos(pitch), np.sin(pitch), np.cos(yaw) * np.cos(pitch)], axis=1))
    seen = rotate(inverse(chest), gaze)
    rise = seen[:, 1].clip(-np.sin(_STEEPEST_GAZE), np.sin(_STEEPEST_GAZE))
    gaze = rotate(chest, raised(seen, rise))
    left = cross(chest[..., 1], gaze)
    weights = aim.weights * (1 - aims.turns[HEAD].weights if HEAD in aims.turns else 1)
    return to_rotvec(from_axes(left, cross(gaze, left)) @ inverse(pose.rotations[:, HEAD])) * weights[:, None]


def look_with_body(body: Body, aims: Aims, pose: Pose) -> Pose:
    """The chest and the neck take their part of the gaze before the limbs are solved."""
    if not (aim := aims.points.get("look_at")):
        return pose
    shares = _WITH_HEAD - _shares(head=1) - (CHEST in aims.turns) * _shares(chest=_WITH_HEAD[CHEST, 0])
    gaze = _gaze(body, aims, pose, aim)
    gaze *= 1 - _STOOP_KEPT * aims.mannered[:, None] * (1 - Y)
    return Pose(compose(from_rotvec(gaze[:, None] * shares), pose.rotations), pose.root)


def aim_ends(body: Body, aims: Aims, pose: Pose) -> Pose:
    """The head and the hands carry nothing else, so they are turned last, and exactly."""
    if not (aims.turns or aims.points):
        return pose
    rotations = copy(pose.rotations)
    if turn := aims.turns.get(HEAD):
        rotations[:, HEAD] = turned(rotations[:, HEAD], turn)
    if aim := aims.points.get("look_at"):
        rotations[:, HEAD] = from_rotvec(_gaze(body, aims, pose, aim)) @ rotations[:, HEAD]
    for side, segment in enumerate(range(HANDS.start, HANDS.stop)):
        if turn := aims.turns.get(segment):
            # Between its keys a hand turns with the body, unless it is held.
            with_body = from_yaw((np.diff(aims.yaws, prepend=aims.yaws[0]) * (1 - aims.held[:, side])).cumsum())
            keyed = with_body @ turning(
                turn.frames, inverse(with_body[turn.frames]) @ turn.rotations, np.arange(len(with_body))
            )
            correction = to_rotvec(keyed @ inverse(rotations[:, segment])) * turn.weights[:, None]
            rotations[:, segment] = from_rotvec(correction) @ rotations[:, segment]
    return Pose(rotations, pose.root)
