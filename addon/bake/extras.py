"""The extras: fingers, props, tails and all other bones that are no part of the body.

A bake gives them the grips and the pose keys. One that the animator has keyed, or posed by hand, is theirs.
"""

from collections.abc import Container, Iterable
from contextlib import nullcontext
from math import ceil
from typing import NamedTuple

import numpy as np
from bpy.types import Object

from ...lmaik_core.edit.spread import REACH_SECONDS, spread
from ...lmaik_core.maths.rotations import IDENTITY, Array, continuous, inverse, unit
from ...lmaik_core.rig.skeleton import SIDES
from ...lmaik_core.shot import GRIPPING, RELAXED_GRIP, Shot
from ..blender import offsets
from ..blender.actions import Channel, bound_curves, by_channel, clip_curves, curve_bag, driven_paths, playing_strips
from ..blender.bones import bone_path, owner_path, read_matrices
from ..blender.curves import Curve, as_bezier, as_curve, sample, sampling
from ..blender.frames import by_frame
from ..blender.values import Values, neutral_value, posed_values, rotation_property
from ..rigs.character import Character
from ..rigs.digits import AS_IMPORTED, Digit, find_digits, is_bent, other_controls
from ..rigs.local_pose import Layout
from ..rigs.settings import settings_of
from ..takes.pose_keys import pose_times
from ..takes.record import Record

_SAME = 1e-4  # of a channel


class Poses(NamedTuple):
    frames: Array
    values: dict[Channel, Array]  # of the extras, on each of those frames


class Hands(NamedTuple):
    """Who has which digits. Those that constraints or drivers move are nobody's."""

    gripped: list[Digit]
    posed: list[Digit]  # by the pose keys, which have them as no grip would
    keyed: list[Digit]  # by the animator, whose curves they are from now on
    bent: list[Digit]  # by the animator, with no keys or in an NLA track


def extra_poses(rig: Object, layout: Layout) -> Poses:
    action = settings_of(rig).poses
    if not (times := by_frame(pose_times(rig, action).tolist())):
        return Poses(np.zeros(0), {})
    extras = {*map(bone_path, {*rig.pose.bones.keys()} - {*layout.keyed, *layout.quiet})}
    fcurves, driven, at = by_channel(clip_curves(rig, action)), driven_paths(rig), np.array([*times.values()])
    wanted = (one for one in fcurves if owner_path(one[0]) in extras and one[0] not in driven)
    return Poses(np.array([*times]), {one: sample(fcurves[one], at) for one in wanted if not fcurves[one].is_empty})


def rotation_paths_of(rig: Object, digits: Iterable[Digit]) -> set[str]:
    bones = (rig.pose.bones[name] for digit in digits for name in digit.controls)
    return {bone_path(bone.name) + rotation_property(bone) for bone in bones}


def share_hands(rig: Object, character: Character, poses: Poses, ours: Container[Channel]) -> Hands:
    """The rig must be playing its take, in which the curves of `ours` are a bake's."""
    hands, was_posed = Hands([], [], [], []), Record(settings_of(rig).action).get("posed", ())
    if not (digits := find_digits(rig, character)):
        return hands
    theirs = {owner_path(channel[0]) for channel in by_channel(bound_curves(rig.animation_data)) if channel not in ours}
    layered = {owner_path(one.data_path) for strip in playing_strips(rig) for one in bound_curves(strip)}
    bases = dict(zip(rig.pose.bones.keys(), read_matrices(rig.pose.bones, "matrix_basis")[:, :3, :3], strict=True))
    for digit in digits:
        others = other_controls(character, digit)
        is_shown = any(bone_path(name) + "rotation" in was_posed for name in digit.controls)
        turns = inverse(unit(inverse(np.array([[bases[name] for name in digit.controls]]))))
        if not theirs.isdisjoint(paths := [*map(bone_path, (*digit.controls, *others))]):
            hands.keyed.append(digit)
        elif not layered.isdisjoint(paths) or any(abs(bases[name] - IDENTITY).max() > _SAME for name in others):
            hands.bent.append(digit)
        elif poses.values and is_bent(character, digit, _posed_turns(rig, digit, poses)):
            hands.posed.append(digit)
        else:
            is_theirs = not is_shown and is_bent(character, digit, turns, AS_IMPORTED)
            (hands.bent if is_theirs else hands.gripped).append(digit)
    return hands


def grip_notes(hands: Hands, shot: Shot) -> list[str]:
    """For each hand whose grip is set, though it has none of its fingers."""
    sides = {digit.side for digit in (*hands.posed, *hands.keyed, *hands.bent)} - {
        digit.side for digit in hands.gripped
    }
    return [
        f"The grip of the {SIDES[side]} hand does nothing, as its fingers are keyed or posed; clear them to use it"
        for side, hand in enumerate(GRIPPING)
        if side in sides and np.any(shot.grip[hand] != RELAXED_GRIP)
    ]


def posed_curves(
    rig: Object, poses: Poses, frames: Array, grips: dict[Channel, Curve], skipped: Container[str]
) -> dict[Channel, Curve]:
    """A key on each pose, but for the `skipped` data paths. A bone that is alike in all poses just stays posed.

    A finger starts from its curve in `grips`.
    """
    curves, now = dict[Channel, Curve](), posed_values(rig) if poses.values else {}
    was_posed = Record(settings_of(rig).action).get("posed", ())
    for path, indices in offsets.by_path(one for one in poses.values if one[0] not in skipped).items():
        times, values = poses.frames, np.column_stack([poses.values[path, index] for index in indices])
        present = [now.get((path, index), neutral_value((path, index))) for index in indices]
        if None in present or not (
            (path, indices[0]) in grips or offsets.kind_of(path) in was_posed or abs(values - present).max() > _SAME
        ):
            continue
        if (path, indices[0]) in grips and frames[0] < times[0] and not (settings_of(rig).loop and frames[-1] in times):
            times, values = np.r_[frames[0], times], np.vstack([[grips[path, i].keys[0, 1] for i in indices], values])
        if settings_of(rig).loop:
            times, values = _closed(times, values, frames[0], frames[-1])
        values = continuous(values) if path.endswith("quaternion") and len(indices) == 4 else values
        group = rig.path_resolve(owner_path(path)[:-1]).name
        curves |= {
            (path, index): _through(group, times, one, frames) for index, one in zip(indices, values.T, strict=True)
        }
    return curves


def bent_to_poses(
    rig: Object, poses: Poses, curves: dict[Channel, Curve], frames: Array, fps: float
) -> dict[Channel, Curve]:
    """Those of a base's curves that the poses have otherwise, eased through them."""
    bent, is_cycle = {}, settings_of(rig).loop and len(frames) > 1
    with sampling() if poses.values else nullcontext() as evaluate:
        for path, indices in offsets.by_path(one for one in poses.values if one in curves).items():
            old = np.array([evaluate(curves[path, index], poses.frames) for index in indices])
            new = np.array([poses.values[path, index] for index in indices])
            if path.endswith("quaternion") and len(indices) == 4:  # the short way round
                new *= np.copysign(1, (new * old).sum(axis=0))
            for index, change in zip(indices, new - old, strict=True) if abs(new - old).max() > _SAME else ():
                changes, times = _round_loop(change, poses.frames, frames) if is_cycle else (change, poses.frames)
                values = evaluate(curves[path, index], frames) + _eased(changes, times, frames, fps)
                bent[path, index] = as_curve(curves[path, index].group, frames, values)
    return bent


def key_own_curves(rig: Object, layout: Layout, pose: Values, frame: int, ours: Container[Channel]) -> None:
    """Where the animator has keyed an extra themselves, a pose is one more key of theirs."""
    body = {*map(bone_path, (*layout.keyed, *layout.quiet))}
    fcurves = by_channel(
        one for one in curve_bag(rig).fcurves if not one.lock and owner_path(one.data_path) not in body
    )
    theirs = [channel for channel in fcurves if channel in pose and channel not in ours]
    changed = {channel[0] for channel in theirs if abs(fcurves[channel].evaluate(frame) - pose[channel]) > _SAME}
    for channel in (channel for channel in theirs if channel[0] in changed):
        fcurves[channel].keyframe_points.insert(frame, pose[channel])


def _posed_turns(rig: Object, digit: Digit, poses: Poses) -> Array:
    turns = []
    for bone in (rig.pose.bones[name] for name in digit.controls):
        path = bone_path(bone.name) + rotation_property(bone)
        columns = {index: poses.values[path, index] for index in range(4) if (path, index) in poses.values}
        turns.append(offsets.to_rotations(bone.rotation_mode, offsets.filled_out(path, columns, len(poses.frames))))
    return np.stack(turns, axis=1)


def _closed(times: Array, values: Array, first: int, last: int) -> tuple[Array, Array]:
    """A loop ends as it begins, and a pose on one end stands for the other."""
    row = int(abs(times - (last if last in times and first not in times else first)).argmin())
    times, rows = np.unique(np.r_[times, first, last], return_index=True)
    return times, np.vstack([values, values[row], values[row]])[rows]


def _through(group: str, times: Array, values: Array, frames: Array) -> Curve:
    """A curve that does not overshoot its keys, and has none outside the frames."""
    steps = np.r_[0, np.diff(values) / np.diff(times), 0]
    slopes = np.where(
        steps[1:] * steps[:-1] > 0, np.copysign(np.minimum(abs(steps[1:]), abs(steps[:-1])), steps[1:]), 0
    )
    curve = as_bezier(group, times, values, slopes)
    if frames[0] <= times[0] and times[-1] <= frames[-1]:
        return curve
    with sampling() as evaluate:
        return as_curve(group, frames, evaluate(curve, frames))


def _round_loop(changes: Array, posed: Array, frames: Array) -> tuple[Array, Array]:
    """With the changes inside a loop's frames on the turns before and after it too."""
    inside, period = np.isin(posed, frames), len(frames) - 1
    times = np.concatenate([posed[inside] + turn * period for turn in (0, -1, 1)])
    times, picks = np.unique(times, return_index=True)
    return (np.tile(changes[inside], 3)[picks], times) if inside.any() else (changes, posed)


def _eased(changes: Array, posed: Array, times: Array, fps: float) -> Array:
    """Changes on the posed frames, as they show at other times."""
    reach = ceil(REACH_SECONDS * fps)
    around = np.arange(posed[0] - reach, posed[-1] + reach + 1)
    is_posed, values = np.isin(around, posed), np.zeros(len(around))
    values[is_posed] = changes
    return np.interp(times, around, spread(values, is_posed, fps), left=0, right=0)
