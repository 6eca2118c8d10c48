"""Keyed rotations, and the look-at target."""

import numpy as np

from ..maths.rotations import (
    Array,
    Y,
    continuous,
    cross,
    from_axes,
    from_quaternion,
    from_rotvec,
    from_yaw,
    inverse,
    rotate,
    to_quaternion,
    to_rotvec,
    unit,
)
from ..maths.signals import lerp, smoothstep
from ..rig.body import Body
from ..rig.figure import CHEST, CLAVICLES, FEET, HANDS, HEAD, HIPS, JOINTS, NECK, SEGMENTS
from .plan import Plan
from .pose import Pose
from .timeline import Timeline

# The head turns at most this far from the chest, and gives up on a target that is behind it.
_YAWS = np.radians([[-180, -130, -85, 85, 130, 180], [0, -85, -85, 85, 85, 0]])
_PITCH = np.radians(70)


def _eased(frames: Array, values: Array, clock: Array) -> Array:
    """Values on every frame, easing from key to key as `clock` (frames,) advances."""
    if len(frames) == 1:
        return values.repeat(len(clock), axis=0)
    times = np.interp(clock, clock[frames], np.arange(len(frames)))
    whole = times.astype(int)
    return lerp(values, whole + smoothstep(times - whole))


def target_path(timeline: Timeline, name: str) -> Array | None:
    """The path of a target that is no joint."""
    track = timeline.tracks.get(name)
    return _eased(track.frames, track.positions, np.arange(timeline.frames)) if track else None


def _keyed_rotations(body: Body, timeline: Timeline, joint: int) -> tuple[Array, Array] | None:
    track = timeline.tracks.get(JOINTS[joint])
    if not (track and (keyed := track.rotation_keys())):
        return None
    frames, turns = keyed
    return frames, body.figure_rotation(joint, turns)


def _turning(frames: Array, rotations: Array, clock: Array) -> Array:
    return from_quaternion(_eased(frames, continuous(to_quaternion(rotations)), clock))


def turn_hips_and_feet(body: Body, timeline: Timeline, pose: Pose) -> None:
    """Correct the generated rotations to meet the keyed ones, so that sway and heel roll survive between keys."""
    if keyed := _keyed_rotations(body, timeline, HIPS):
        frames, wanted = keyed
        turn = _turning(frames, wanted @ inverse(pose.rotations[frames, HIPS]), np.arange(timeline.frames))
        # Tilting the pelvis curves the spine; only the turn about the vertical carries the chest with it.
        spin = from_rotvec(to_rotvec(turn) * Y)
        pose.rotations[:, HIPS] = turn @ pose.rotations[:, HIPS]
        pose.rotations[:, HIPS + 1 : FEET.start] = spin[:, None] @ pose.rotations[:, HIPS + 1 : FEET.start]
    for side, joint in enumerate(range(FEET.start, SEGMENTS)):
        if keyed := _keyed_rotations(body, timeline, joint):
            frames, wanted = keyed
            # A foot turns while it is in the air, unless it is to turn on the spot.
            clock = (1.0001 - pose.planted[:, side]).cumsum()
            turn = _turning(frames, wanted @ inverse(pose.rotations[frames, joint]), clock)
            pose.rotations[:, joint] = turn @ pose.rotations[:, joint]


def turn_hands(body: Body, plan: Plan, pose: Pose) -> None:
    timeline = plan.timeline
    for side, joint in enumerate(range(HANDS.start, HANDS.stop)):
        if keyed := _keyed_rotations(body, timeline, joint):
            frames, wanted = keyed
            # Between its keys a hand turns with the body, unless it is held.
            turning = np.diff(timeline.at_frames(plan.yaws), prepend=plan.yaws[0])
            body_turn = from_yaw((turning * plan.pin.freedom[:, side, 0]).cumsum())
            relative = _turning(frames, inverse(body_turn[frames]) @ wanted, np.arange(timeline.frames))
            pose.rotations[:, joint] = body_turn @ relative


def look(body: Body, timeline: Timeline, pose: Pose, shares: dict[int, float]) -> None:
    """Turn each segment in `shares` by that part of what would point the face at the target."""
    if (target := target_path(timeline, "look_at")) is None:
        return
    chest = pose.rotations[:, CHEST]
    x, y, z = rotate(inverse(chest), unit(target - pose.joints(body)[:, HEAD])).T
    yaw, pitch = np.interp(np.arctan2(x, z), *_YAWS), np.arcsin(y.clip(-1, 1)).clip(-_PITCH, _PITCH)
    gaze = rotate(chest, np.stack([np.sin(yaw) * np.cos(pitch), np.sin(pitch), np.cos(yaw) * np.cos(pitch)], axis=1))
    left = cross(chest[..., 1], gaze)
    turn = to_rotvec(from_axes(left, cross(gaze, left)) @ inverse(pose.rotations[:, HEAD]))
    for segment, share in shares.items():
        pose.rotations[:, segment] = from_rotvec(share * turn) @ pose.rotations[:, segment]


LOOK_WITH_BODY = {NECK: 0.55} | dict.fromkeys((CHEST, *range(CLAVICLES.start, CLAVICLES.stop)), 0.15)
LOOK_WITH_HEAD = {HEAD: 1.0}
