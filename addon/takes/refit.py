"""Keeping every take's motion through `BoneChanges`. The animator's own clips are copied, and never changed."""

from functools import cache, partial
from typing import Any

import bpy
from bpy.types import Action, Object
from mathutils import Matrix

from ..blender.actions import (
    action_bag,
    all_curves,
    by_channel,
    clip_curves,
    clip_range,
    copy_clip,
    new_action,
    show_changes,
)
from ..blender.bones import bone_path
from ..blender.curves import read_curve, write_curves
from ..blender.groups import put
from ..blender.values import pack_values, unpack_values
from ..rigs.conversion import BoneChanges, convert_curves, converted_values, every_frame
from ..rigs.settings import settings_of
from .ownership import MADE_BASE, is_foreign, keep, make_base
from .pose_keys import pose_times
from .record import Record
from .settings import clip_pointers, holders_of


def own_clips(rig: Object, pointers: list[tuple[Any, str]]) -> None:
    """Give them a copy of each clip that another character has too, or that is linked."""
    own = cache(lambda clip: clip.copy() if is_foreign(rig, clip) else clip)
    for pointer in pointers:
        put(*pointer, own(getattr(*pointer)))


def refit_takes(rig: Object, changes: BoneChanges) -> None:
    _refit_clips(rig, changes)
    _refit_poses(rig, changes)
    for take in settings_of(rig).takes:
        put(take.armature, "held", pack_values(converted_values(changes, unpack_values(take.armature.held))))
        if take.action:
            _refit_take(rig, take.action, changes)
    _refit_present_pose(rig, changes)


def _refit_clips(rig: Object, changes: BoneChanges) -> None:
    """The bases, and the clips of moves."""
    alike: dict[tuple[Action, str], list[Any]] = {}
    for holder, name in (pointer for pointer in clip_pointers(rig) if pointer[1] != "poses"):
        alike.setdefault((getattr(holder, name), getattr(holder, "base_pose", "")), []).append((holder, name))
    for (clip, pose), pointers in alike.items():
        still, holders = unpack_values(pose), [holder for holder, _ in pointers]
        if (converted := converted_values(changes, still)) != still:
            for holder in holders:
                put(holder, "base_pose", pack_values(converted))
        if conversions := changes.conversions(clip_curves(rig, clip), from_any_mode=True):
            span = min(one.frame_start for one in holders), max(one.frame_end for one in holders)
            copy = copy_clip(rig, clip)
            convert_curves(action_bag(rig, copy), conversions, still, partial(every_frame, span))
            for holder, name in pointers:
                put(holder, name, copy)
            _stand_in(rig, copy, clip)


def _stand_in(rig: Object, copy: Action, clip: Action) -> None:
    if copy.frame_range[:] != (span := clip_range(rig, clip)):
        copy.use_frame_range, copy.frame_range = True, span
    name = clip.name if clip.get(MADE_BASE) else f"{clip.name} Base"
    if clip.get(MADE_BASE) and clip.users == clip.use_fake_user:
        bpy.data.actions.remove(clip)
    else:
        keep(clip)
    make_base(copy, name)


def _refit_poses(rig: Object, changes: BoneChanges) -> None:
    def conversions(poses: Action) -> Any:
        return changes.conversions(clip_curves(rig, poses), from_any_mode=True)

    stale = [(holder, "poses") for holder in holders_of(rig) if holder.poses and conversions(holder.poses)]
    own_clips(rig, stale)
    for poses in {holder.poses for holder, _ in stale}:
        times = pose_times(rig, poses)
        convert_curves(action_bag(rig, poses), conversions(poses), {}, lambda _: times)  # noqa: B023


def _refit_take(rig: Object, take: Action, changes: BoneChanges) -> None:
    """Its record is converted just as its curves are, so that the animator's edits are still told apart."""
    record, conversions = Record(take), changes.conversions(clip_curves(rig, take))
    # One from before 0.3.0 is just baked again, and so is a copy of one that is not this character's alone.
    if not (conversions and (written := record.curves) and (span := record.span)) or is_foreign(rig, take):
        return
    unkeyed = {(path, i): value for path in conversions for i, value in enumerate(rig.path_resolve(path))}  # type: ignore[arg-type]
    as_baked = new_action("LMA-IK", rig)
    try:
        write_curves(action_bag(rig, as_baked), {}, written)
        for action in (take, as_baked):
            convert_curves(action_bag(rig, action), conversions, unkeyed, partial(every_frame, span))
        record.write_curves({channel: read_curve(one) for channel, one in by_channel(all_curves(as_baked)).items()})
    finally:
        bpy.data.actions.remove(as_baked)
    record.write_polish(
        {
            name: {kind: (start, changes.converted_offsets(kind, values)) for kind, (start, values) in polish.items()}
            for name, polish in record.polish.items()
        }
    )
    show_changes(take)


def _refit_present_pose(rig: Object, changes: BoneChanges) -> None:
    """Blender converts it to a new rotation mode, but not to an applied transform."""
    for bone in rig.pose.bones:
        path, location = bone_path(bone.name), bone.location[:]
        if path in changes.axes:
            axes = Matrix(changes.axes[path].tolist()).to_4x4()
            bone.matrix_basis = axes @ bone.matrix_basis @ axes.transposed()
        if path in changes.locations:
            bone.location = (changes.locations[path] @ location).tolist()
