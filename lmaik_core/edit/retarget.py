"""Bringing clips together: onto another rig, and one after another."""

from dataclasses import replace

import numpy as np

from ..limits import check_length
from ..maths.rotations import IDENTITY, LEVEL, Array, Y, between, from_axes, from_yaw, inverse, rotate, to_yaw, unit
from ..maths.signals import lerp
from ..motion import Motion
from ..rig.body import Body
from ..rig.figure import CHEST, ENDS, FEET, HIPS, LEGS, THIGHS, TOES
from ..rig.hands import THUMB, Finger, Hand, find_hands
from .clips import placed, rows_of, tree_of, with_bones
from .reach import reach

_SPEED_SECONDS = 0.3  # over which a clip's speed at one end is measured
_ON_TIPTOE, _ANOTHER_FLOOR = 0.04, 0.3  # leg lengths over the ankles at rest


def retarget(source: Body, clip: Motion, body: Body) -> Motion:
    """A clip of `source` on another body, fingers included. Its feet keep their contacts, at that body's size."""
    turn, size = body.facing @ source.facing.T, body.scale / source.scale
    turns, joints = source.joint_poses(clip)
    toes = np.stack([source.figure_rotation(toe, turns[:, toe]) for toe in range(TOES.start, TOES.stop)], axis=1)
    rotations = turn @ np.concatenate([source.figure_pose(clip), toes], axis=1)
    origin = _under_the_hips(source, _standing_height(source, joints))
    joints = _under_the_hips(body, body.stance[1]) + size * (joints - origin) @ turn.T
    posed = body.pose_bones(rotations, joints[:, THIGHS].mean(axis=1))
    moved = Motion(body.skeleton, body.bones, *posed, clip.fps, clip.frame_start)

    # Wider hips stand wider, by as much on every frame, so that a planted foot stays planted.
    ends = body.joints(moved)[:, ENDS]
    lift = (joints[:, FEET] - ends[:, LEGS]).mean(axis=1)
    moved = replace(moved, heads=moved.heads + lift[:, None])
    widening = (ends[:, LEGS] + lift[:, None] - joints[:, FEET]).mean(axis=0) * LEVEL
    ends[:, LEGS] = joints[:, FEET] + widening
    firmness = np.broadcast_to([0.0, 0, 1, 1], ends.shape[:2])
    return _with_fingers(source, clip, body, reach(body, moved, ends, firmness, np.ones(len(ends))))


def at_rate(clip: Motion, fps: float) -> Motion:
    """The same movement in seconds, at another frame rate."""
    if len(clip.heads) == 1 or abs(fps / clip.fps - 1) < 1e-4:
        return replace(clip, fps=fps)
    check_length(count := round((len(clip.heads) - 1) * fps / clip.fps) + 1, fps)
    times = np.linspace(0, len(clip.heads) - 1, count)  # with both ends, so that a loop still closes
    turns = lerp(clip.turns, times)
    return replace(clip, turns=from_axes(turns[..., 0], turns[..., 1]), heads=lerp(clip.heads, times), fps=fps)


def _under_the_hips(body: Body, height: float) -> Array:
    return body.rest[THIGHS].mean(axis=0) * LEVEL + Y * height


def _standing_height(body: Body, joints: Array) -> float:
    """Of the ankles: as low as the clip has them, unless it is on tiptoe or in the air over the rest pose's floor.

    A BVH file may rest with its hips at zero and move with its feet there.
    """
    lowest, resting = float(np.percentile(joints[:, FEET, 1].min(axis=1), 10)), float(body.stance[1])
    is_raised = _ON_TIPTOE < (lowest - resting) / body.leg_length < _ANOTHER_FLOOR
    return resting if is_raised and abs(resting) < _ANOTHER_FLOOR * body.leg_length else lowest


def _with_fingers(source: Body, clip: Motion, body: Body, moved: Motion) -> Motion:
    pairs = [
        (theirs, ours) for theirs, ours in zip(find_hands(source), find_hands(body), strict=True) if theirs.fingers
    ]
    moved = with_bones(moved, *(finger.bones for _, ours in pairs for finger in ours.fingers))
    tree = tree_of(body, moved.bones)
    turns, offsets = tree.local(moved)
    for theirs, ours in pairs:
        for finger in ours.fingers:
            carried = IDENTITY[None]
            for bone, rest, wanted in zip(
                finger.bones, finger.directions, _pointing(clip, theirs, finger), strict=True
            ):
                bend = between(rest, rotate(inverse(carried), wanted @ ours.axes.T))
                turns[:, moved.bones.index(bone)], carried = bend, carried @ bend
    return tree.world(moved, turns, offsets)


def _pointing(clip: Motion, hand: Hand, wanted: Finger) -> Array:
    """For each bone of a finger, the way (bones, frames, 3) that the likest one of this hand points, in its axes."""
    own = min(
        hand.fingers,
        key=lambda finger: abs(finger.digit - wanted.digit) + 9 * ((finger.digit == THUMB) != (wanted.digit == THUMB)),
    )
    bones = [clip.skeleton.parents[own.bones[0]], *own.bones]
    turns = clip.carry(bones, clip.skeleton.heads[bones])[0]
    directions = rotate(inverse(turns[:, :1]) @ turns[:, 1:], own.directions) @ hand.axes
    picks = ((np.arange(len(wanted.bones)) + 0.5) * len(own.bones) / len(wanted.bones)).astype(int)
    return unit(directions[:, picks]).swapaxes(0, 1)


def join(body: Body, first: Motion, second: Motion, gap: int) -> Motion:
    """`first`, then `gap` frames for a fill, and then `second`, turned and moved to carry on from there."""
    first, second = with_bones(first, body.bones, second.bones), with_bones(second, body.bones, first.bones)
    span = max(round(_SPEED_SECONDS * first.fps), 1)
    ending, opening = rows_of(first, slice(-span - 1, None)), rows_of(second, slice(span + 1))
    (end, start) = (body.joints(part)[:, HIPS] * LEVEL for part in (ending, opening))
    yaws = [to_yaw(body.figure_pose(part)[:, [HIPS, CHEST], :, 0].sum(axis=(0, 1))) for part in (ending, opening)]
    velocity = ((end[-1] - end[0]) + from_yaw(yaws[0] - yaws[1]) @ (start[-1] - start[0])) / (2 * span)
    second = placed(second, yaws[0] - yaws[1], start[0], end[-1] + velocity * (gap + 1))
    held = rows_of(first, np.arange(len(first.heads) + gap).clip(max=len(first.heads) - 1))
    turns, heads = np.concatenate([held.turns, second.turns]), np.concatenate([held.heads, second.heads])
    return replace(held, turns=turns, heads=heads)
