"""Keeping every take's motion through `BoneChanges`. The animator's own clips are copied, and never changed."""

import json
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from itertools import product
from typing import Any

import bpy
import numpy as np
from bpy.types import Action, Object
from mathutils import Matrix

from ...lmaik_core.errors import LmaikError
from ..bake import extras, fingers
from ..bake.base import MADE, still_values
from ..blender.actions import action_bag, by_channel, clip_curves, new_action, show_changes
from ..blender.bones import bone_path
from ..blender.curves import digest, read_curve, write_curves
from ..blender.quiet import put
from ..rigs.character import character_of
from ..rigs.conversion import BoneChanges, convert_curves, converted_values, every_frame
from ..rigs.settings import settings_of
from .ownership import keep
from .ranges import posed_frames
from .record import baked_curves, baked_span, rewrite_curves, stored_polish


def holders_of(rig: Object) -> list[Any]:
    """Everything that has a take's settings."""
    return [settings_of(rig), *(take.stored for take in settings_of(rig).takes)]


def own_clips(rig: Object, names: tuple[str, ...], clips: set[Action]) -> None:
    """Give those settings a copy of each clip that another character has too, or that is linked."""
    for clip in _shared(rig, clips):
        copy = clip.copy()
        for holder, name in product(holders_of(rig), names):
            if getattr(holder, name) == clip:
                put(holder, name, copy)


def refit_takes(rig: Object, changes: BoneChanges) -> None:
    _refit_bases(rig, changes)
    checksums = _refit_poses(rig, changes)
    takes = {take.action for take in settings_of(rig).takes if take.action}
    for take in takes - _shared(rig, takes):  # a bake writes to a copy of the others
        _refit_take(rig, take, changes, checksums)
    _refit_present_pose(rig, changes)


def _shared(rig: Object, actions: set[Action]) -> set[Action]:
    users: Any = bpy.data.user_map(subset=actions) if actions else {}
    return {action for action in actions if action.library or action.override_library or users[action] - {rig}}


def _refit_bases(rig: Object, changes: BoneChanges) -> None:
    alike: dict[tuple[Action, str], list[Any]] = {}
    for holder in (holder for holder in holders_of(rig) if holder.base):
        alike.setdefault((holder.base, holder.base_pose), []).append(holder)
    for (clip, pose), holders in alike.items():
        still = still_values(pose)
        if (converted := converted_values(changes, still)) != still:
            for holder in holders:
                put(holder, "base_pose", json.dumps([(*channel, value) for channel, value in converted.items()]))
        if conversions := changes.conversions(clip_curves(rig, clip), from_any_mode=True):
            copy, span = clip.copy(), (min(one.frame_start for one in holders), max(one.frame_end for one in holders))
            convert_curves(action_bag(rig, copy), conversions, still, partial(every_frame, span))
            for holder in holders:
                put(holder, "base", copy)
            _stand_in(copy, clip)


def _stand_in(copy: Action, clip: Action) -> None:
    if copy.frame_range != clip.frame_range:
        copy.use_frame_range, copy.frame_range = True, clip.frame_range
    name = clip.name if clip.get(MADE) else f"{clip.name} Base"
    if clip.get(MADE) and clip.users == clip.use_fake_user:
        bpy.data.actions.remove(clip)
    else:
        keep(clip)
    copy.name, copy.use_fake_user, copy[MADE] = name, False, True


def _refit_poses(rig: Object, changes: BoneChanges) -> dict[str, str]:
    """Returns the new checksum of each pose by its old one."""

    def conversions(poses: Action) -> Any:
        return changes.conversions(clip_curves(rig, poses), from_any_mode=True)

    def stale() -> set[Action]:
        return {holder.poses for holder in holders_of(rig) if holder.poses and conversions(holder.poses)}

    own_clips(rig, ("poses",), stale())
    checksums: dict[str, str] = {}
    for poses in stale():
        frames, before = np.array(posed_frames(rig, poses)), extras.pose_checksums(rig, poses)
        convert_curves(action_bag(rig, poses), conversions(poses), {}, lambda _: frames)  # noqa: B023
        checksums |= zip(before, extras.pose_checksums(rig, poses), strict=True)
    return checksums


def _refit_take(rig: Object, take: Action, changes: BoneChanges, checksums: dict[str, str]) -> None:
    """What it remembers is converted just as its curves are, so that edits, grips and poses are still told apart."""
    written, span, posed = baked_curves(take), baked_span(take), extras.posed_paths(take)
    conversions = changes.conversions(clip_curves(rig, take))
    if not (written and span and (conversions or checksums)):  # one from before 0.3.0 is just baked again
        return

    unkeyed = {(path, i): value for path in conversions for i, value in enumerate(rig.path_resolve(path))}  # type: ignore[arg-type]
    with ExitStack() as scratch:
        as_baked, unposed = new_action("LMA-IK", rig), take.copy()
        scratch.callback(bpy.data.batch_remove, [as_baked, unposed])
        write_curves(action_bag(rig, as_baked), {}, written)
        extras.take_back_keys(rig, unposed)
        with _following_grips(rig, [take, unposed]) as grips:
            for action in (take, as_baked, unposed):
                convert_curves(action_bag(rig, action), conversions, unkeyed, partial(every_frame, span))
        curves = {channel: read_curve(fcurve) for channel, fcurve in by_channel(clip_curves(rig, as_baked)).items()}
        polish = stored_polish(take).items()
        rewrite_curves(take, curves, {kind: (at, changes.converted_offsets(kind, one)) for kind, (at, one) in polish})
        paths = {conversions[path].path if path in conversions else path for path in posed}
        extras.rewrite_extras(rig, take, unposed, paths, checksums | grips)
    show_changes(take)


@contextmanager
def _following_grips(rig: Object, actions: list[Action]) -> Iterator[dict[str, str]]:
    """Afterwards it has the new checksum of each digit's curves by its old one."""
    digits = []
    with suppress(LmaikError):
        digits = fingers.find_digits(rig, character_of(rig))

    def checksums() -> Iterator[str]:
        for action in actions:
            fcurves = sorted(by_channel(clip_curves(rig, action)).items())
            for digit in digits:
                starts = [bone_path(name) + "rotation_" for name in digit.controls]
                yield digest(
                    read_curve(one) for start in starts for (path, _), one in fcurves if path.startswith(start)
                )

    before, followed = list(checksums()), dict[str, str]()
    yield followed
    followed |= zip(before, checksums(), strict=True)


def _refit_present_pose(rig: Object, changes: BoneChanges) -> None:
    """Blender converts it to a new rotation mode, but not to an applied transform."""
    for bone in rig.pose.bones:
        path, location = bone_path(bone.name), bone.location[:]
        if path in changes.axes:
            axes = Matrix(changes.axes[path].tolist()).to_4x4()
            bone.matrix_basis = axes @ bone.matrix_basis @ axes.transposed()
        if path in changes.locations:
            bone.location = (changes.locations[path] @ location).tolist()
