"""Starting a take over existing animation: a clip to restyle, two clips to join, or an action of blocked poses."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import bpy
import numpy as np
from bpy.types import Action, Context, Object

from ...lmaik_core.errors import LmaikError
from ...lmaik_core.formats.bvh import read_bvh
from ...lmaik_core.motion import Motion
from ..blender.actions import action_bag, active_action, clip_range, copy_clip, has_other_slots, new_action, new_curve
from ..blender.bones import bone_path, rest_checksum
from ..blender.curves import write_curves
from ..blender.frames import action_frames, frame_rate, whole_range
from ..blender.groups import put, put_all
from ..blender.objects import armatures
from ..blender.snapshots import remember
from ..blender.transforms import Timeline
from ..blender.values import pack_values, posed_values, put_at_rest
from ..blender.work import Work
from ..rigs.channels import channel_values, dense_curves
from ..rigs.character import character_of
from ..rigs.constraints import switching_curves
from ..rigs.keying import keyed_pose, layout_of
from ..rigs.performers import performer_of
from ..rigs.poses import playing_alone, read_action
from ..rigs.settings import settings_of
from ..takes.ownership import is_leftover, make_base, owned, set_aside
from ..takes.record import Record
from ..takes.settings import active_take
from ..takes.takes import choose_take, drop_take, is_from_library, is_untouched, new_take
from ..takes.upkeep import make_ready
from . import engine
from .base import check_clip, moves_any, unkeyed_pose
from .joining import join_clips

_JOIN_SECONDS = 0.5


@contextmanager
def adding_takes(context: Context, rig: Object) -> Iterator[None]:
    """If the work inside fails or is stopped, all that it has added goes. If not, an untouched first take does."""
    make_ready(context, rig)
    settings, restore = settings_of(rig), remember(rig)
    count, index = len(settings.takes), settings.loaded_take
    is_spare = count == 1 and is_untouched(context.scene, rig) and not is_from_library(rig, 0)
    objects, protected = set(bpy.data.objects), {action: action.use_fake_user for action in bpy.data.actions}
    try:
        yield
    except BaseException:
        choose_take(context, rig, index)
        while len(settings.takes) > count:
            drop_take(rig, count)
        restore()
        bpy.data.batch_remove([*(set(bpy.data.objects) - objects), *(set(bpy.data.actions) - protected.keys())])
        for action in protected.keys() & set(bpy.data.actions):
            put(action, "use_fake_user", protected[action])
        raise
    if is_spare and len(settings.takes) > 1:
        drop_take(rig, 0)


def start_over(context: Context, rig: Object, clip: Action | Path, mood: str, **style: Any) -> Work[None]:
    """Make a take whose base is the clip. That of a BVH file or another armature is first brought onto this one."""
    name = clip.stem if isinstance(clip, Path) else clip.name
    still = unkeyed_pose(rig, clip) if clip == active_action(rig) else {}
    base = yield from own_clip(context, rig, clip)
    _start_take(context, rig, f"{name} {mood}", base=base, base_pose=pack_values(still) if still else "", **style)


def start_joined(context: Context, rig: Object, first: Action, second: Action) -> Work[None]:
    """Make a take over one clip and then another, with a fill between them."""
    name, gap = f"{first.name} to {second.name}", max(round(_JOIN_SECONDS * frame_rate(context.scene)), 1)
    clips = [(yield from own_clip(context, rig, first)), (yield from own_clip(context, rig, second))]
    joined, start = make_base(new_action(name, rig), f"{name} Base"), whole_range(rig, clips[0])[1] + 1
    yield from join_clips(context.scene, rig, clips, gap, joined)
    bpy.data.batch_remove(set(clips) - {first, second})
    _start_take(context, rig, name, base=joined, use_fill=True, fill_start=start, fill_end=start + gap - 1)


def start_from_poses(context: Context, rig: Object, clip: Action) -> None:
    """Make a take with a pose key on each frame that the clip has a key on."""
    check_clip(rig, clip, layout_of(rig, character_of(rig)).keyed)
    if Record(clip):
        raise LmaikError(f"'{clip.name}' is a baked take; choose an action of blocked poses as the Clip")
    poses = copy_clip(rig, clip)
    for channel, value in unkeyed_pose(rig, clip).items() if clip == active_action(rig) else ():
        new_curve(action_bag(rig, poses), channel, "").keyframe_points.insert(clip_range(rig, clip)[0], value)
    _start_take(context, rig, f"{clip.name} Performed", poses=poses)
    poses.name = f"{active_take(rig).name} Poses"
    set_aside(poses)


def library(rig: Object, text: str) -> list[Action]:
    """The animator's clips with some text in their names, for this rig or another. A take's own actions are none."""
    keyed = layout_of(rig, character_of(rig)).keyed
    baked = (take for other in armatures() for take in settings_of(other).takes if take.action)
    of_takes = {getattr(*pointer) for take in baked for pointer in owned(take)}
    clips = []
    for clip in bpy.data.actions:
        if text.casefold() in clip.name.casefold() and not (is_leftover(clip) or clip in of_takes):
            with suppress(LmaikError):  # it moves no bones
                clips += [clip] * (_performer(rig, clip) != rig or moves_any(rig, clip, keyed))
    return clips


def _performer(rig: Object, clip: Action) -> Object:
    """A copy of the character has the same bones, so its clips need no retargeting, and lose nothing."""
    performer = performer_of(rig, clip)
    is_twin = performer.data.bones.keys() == rig.data.bones.keys() and rest_checksum(performer) == rest_checksum(rig)
    return rig if is_twin else performer


def own_clip(context: Context, rig: Object, clip: Action | Path) -> Work[Action]:
    """The clip as an action of this rig alone, which no bake will write to."""
    if isinstance(clip, Path):
        return _as_action(context, rig, _read_file(context, rig, clip), clip.stem)
    if (performer := _performer(rig, clip)) != rig:
        return _as_action(context, rig, (yield from _read_foreign(context, rig, performer, clip)), clip.name)
    check_clip(rig, clip, layout_of(rig, character_of(rig)).keyed)
    return make_base(copy_clip(rig, clip), f"{clip.name} Base") if Record(clip) or has_other_slots(clip) else clip


def _read_foreign(context: Context, rig: Object, performer: Object, clip: Action) -> Work[Motion]:
    """A clip of another armature, as a motion of this one."""
    theirs, frames = character_of(performer), action_frames(performer, clip)
    motion = yield from read_action(context.scene, performer, theirs, clip, frames, fingers=True)
    return engine.core("edit.retarget").retarget(theirs.body, motion, character_of(rig).body)


def _read_file(context: Context, rig: Object, path: Path) -> Motion:
    """The clip in a BVH file, as a motion of this rig at the scene's frame rate."""
    clip, retargeting = read_bvh(path), engine.core("edit.retarget")
    motion = retargeting.at_rate(clip.motion(), frame_rate(context.scene))
    return retargeting.retarget(clip.body, motion, character_of(rig).body)


def _as_action(context: Context, rig: Object, motion: Motion, name: str) -> Action:
    """A new base that plays a motion on the rig, with its roots at rest."""
    character, frames = character_of(rig), np.arange(len(motion.heads)) + motion.frame_start
    roots = tuple(map(bone_path, layout_of(rig, character).roots))
    action = make_base(new_action(name, rig), f"{name} Base")
    with playing_alone(rig, action):
        put_at_rest(
            rig, [one for one in posed_values(rig) if one[0].startswith(roots) and not one[0].endswith("scale")]
        )
        pose = keyed_pose(rig, character, motion, Timeline(context.scene, frames, [rig]))
    curves = dense_curves(pose.names, channel_values(rig, character, pose), frames)
    write_curves(action_bag(rig, action), {}, curves | switching_curves(character, frames))
    return action


def _start_take(context: Context, rig: Object, name: str, **chosen: Any) -> None:
    settings = settings_of(rig)
    new_take(context, rig, name, carry_on=len(settings.takes) == 1 and is_untouched(context.scene, rig))
    put_all(settings, chosen)
