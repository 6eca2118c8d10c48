"""Starting a take over existing animation: a clip to restyle, two clips to join, or an action of blocked poses."""

from contextlib import suppress
from pathlib import Path

import bpy
import numpy as np
from bpy.types import Action, Context, Object

from ...lmaik_core.errors import LmaikError
from ...lmaik_core.motion import Motion
from ..blender.actions import action_bag, active_action, assign, by_channel, clip_curves, new_action, new_curve
from ..blender.bones import bone_path
from ..blender.curves import sample, write_curves
from ..blender.frames import frame_range, frame_rate
from ..blender.objects import require_editable
from ..blender.offsets import as_curves, by_path, filled_out
from ..blender.quiet import put
from ..blender.snapshots import REST, remember
from ..blender.transforms import Timeline
from ..blender.work import finish
from ..rigs.channels import channel_values, dense_curves
from ..rigs.character import Character, character_of
from ..rigs.performers import imported_bvh, performer_of
from ..rigs.poses import read_action
from ..rigs.settings import settings_of
from ..takes.ownership import keep, put_at_rest, set_aside
from ..takes.ranges import clip_range
from ..takes.record import baked_digest
from ..takes.settings import active_take
from ..takes.takes import is_untouched, new_take, rename_take
from ..takes.upkeep import is_set_up, set_up, tidy
from . import engine
from .baking import controls_of
from .base import MADE, check_clip, moves_any, still_values, unkeyed_pose
from .fingerprint import rest_checksum

_JOIN_SECONDS = 0.5


def start_over(context: Context, rig: Object, clip: Action | Path, mood: str) -> None:
    """Make a take whose base is the clip. That of a BVH file or another armature is first brought onto this one."""
    character, still = _character(rig), ""
    if isinstance(clip, Path):
        with imported_bvh(context, clip) as (performer, action):
            motion = _read_foreign(context, rig, performer, action)
        name, clip = clip.stem, _as_action(context, rig, motion, f"{clip.stem} Base")
    else:
        still = unkeyed_pose(rig, clip) if clip == active_action(rig) else ""
        name, clip = clip.name, _own_clip(context, rig, character, clip)
    _start_take(context, rig, f"{name} {mood}")
    put(settings_of(rig), "base", clip)
    put(settings_of(rig), "base_pose", still)


def start_joined(context: Context, rig: Object, first: Action, second: Action) -> None:
    """Make a take over one clip and then another, with a fill between them."""
    scene, character, name = context.scene, _character(rig), f"{first.name} to {second.name}"
    clips = [_own_clip(context, rig, character, clip) for clip in (first, second)]
    frames = [frame_range(*clip_range(clip)) for clip in clips]
    motions = [finish(read_action(scene, rig, character, *pair)) for pair in zip(clips, frames, strict=True)]
    gap = max(round(_JOIN_SECONDS * frame_rate(scene)), 1)
    both = engine.core("edit.retarget").join(character.body, *motions, gap)
    joined = _as_action(context, rig, both, f"{name} Base")

    # Fingers and props go on as each clip has them.
    layout, bag = controls_of(character).layout(rig, character), action_bag(rig, joined)
    body = {"", *map(bone_path, (*layout.keyed, *layout.quiet, *layout.roots))}
    fcurves = [by_channel(clip_curves(rig, clip)) for clip in clips]
    times = np.concatenate([frames[0], frames[1] - frames[1][0] + frames[0][-1] + gap + 1])
    for path, indices in by_path(fcurves[0] | fcurves[1]).items():
        if path.startswith("pose.") and path.rpartition(".")[0] + "." not in body and path.endswith(tuple(REST)):
            parts = [
                filled_out(path, {i: sample(own[path, i], span) for i in indices if (path, i) in own}, len(span))
                for own, span in zip(fcurves, frames, strict=True)
            ]
            write_curves(bag, {}, as_curves(path, "", times, np.concatenate(parts)))

    _start_take(context, rig, name)
    start = int(frames[0][-1]) + 1
    for setting, value in {"base": joined, "use_fill": True, "fill_start": start, "fill_end": start + gap - 1}.items():
        put(settings_of(rig), setting, value)


def start_from_poses(context: Context, rig: Object, clip: Action) -> None:
    """Make a take with a pose key on each frame that the clip has a key on."""
    character = _character(rig)
    check_clip(rig, clip, controls_of(character).layout(rig, character).keyed)
    if baked_digest(clip):
        raise LmaikError(f"'{clip.name}' is a baked take; choose an action of blocked poses as the Clip")
    still = still_values(unkeyed_pose(rig, clip)) if clip == active_action(rig) else {}
    _start_take(context, rig, f"{clip.name} Performed")
    poses = clip.copy()
    poses.name, poses.use_fake_user = f"{active_take(rig).name} Poses", False
    for channel, value in still.items():
        new_curve(action_bag(rig, poses), channel, "").keyframe_points.insert(clip_range(clip)[0], value)
    put(settings_of(rig), "poses", poses)


def library(rig: Object, text: str) -> list[Action]:
    """The clips with some text in their names: the rig's own, or if it has none, those of other armatures.

    What the add-on made for a take is no clip.
    """
    character = _character(rig)
    keyed = controls_of(character).layout(rig, character).keyed
    poses = {settings_of(rig).poses, *(take.stored.poses for take in settings_of(rig).takes)}
    own, others = [], []
    for clip in bpy.data.actions:
        if text.casefold() in clip.name.casefold() and not (baked_digest(clip) or clip in poses or clip.get(MADE)):
            with suppress(LmaikError):  # it moves no bones
                if _performer(rig, clip) != rig:
                    others.append(clip)
                elif moves_any(rig, clip, keyed):
                    own.append(clip)
    return own or others


def _performer(rig: Object, clip: Action) -> Object:
    """A copy of the character has the same bones, so its clips need no retargeting, and lose nothing."""
    performer = performer_of(rig, clip)
    is_twin = performer.data.bones.keys() == rig.data.bones.keys() and rest_checksum(performer) == rest_checksum(rig)
    return rig if is_twin else performer


def _read_foreign(context: Context, rig: Object, performer: Object, clip: Action) -> Motion:
    """A clip of another armature, as a motion of this one."""
    theirs, frames = _read(performer), frame_range(*clip_range(clip))
    frames = frames.repeat(1 + (len(frames) == 1))
    motion = finish(read_action(context.scene, performer, theirs, clip, frames, fingers=True))
    return engine.core("edit.retarget").retarget(theirs.body, motion, _character(rig).body)


def _as_action(context: Context, rig: Object, motion: Motion, name: str) -> Action:
    """A new action that plays a motion on the rig, with its roots at rest."""
    character = _character(rig)
    frames, controls = np.arange(len(motion.heads)) + motion.frame_start, controls_of(character)
    action, restore = new_action(name, rig), remember(rig)
    try:
        assign(rig, action)
        rig.animation_data.use_nla = False
        roots = controls.layout(rig, character).roots
        for channel in ((bone_path(root) + path, i) for root in roots for path in REST for i in range(len(REST[path]))):
            if not channel[0].endswith("scale"):
                put_at_rest(rig, channel)
        pose = controls.local_pose(rig, character, motion, Timeline(context.scene, frames, [rig]))
    except LmaikError:
        restore()
        bpy.data.actions.remove(action)
        raise
    restore()
    action[MADE] = True
    write_curves(action_bag(rig, action), {}, dense_curves(pose.names, channel_values(rig, character, pose), frames))
    return action


def _own_clip(context: Context, rig: Object, character: Character, clip: Action) -> Action:
    """The clip as an action of this rig, which no bake will write to."""
    if (performer := _performer(rig, clip)) != rig:
        return _as_action(context, rig, _read_foreign(context, rig, performer, clip), f"{clip.name} Base")
    check_clip(rig, clip, controls_of(character).layout(rig, character).keyed)
    if not baked_digest(clip):
        return clip
    frozen = clip.copy()
    frozen.name, frozen[MADE] = f"{clip.name} Base", True
    set_aside(frozen)
    return frozen


def _read(rig: Object) -> Character:
    return character_of(rig)


def _character(rig: Object) -> Character:
    require_editable(rig)
    return _read(rig)


def _start_take(context: Context, rig: Object, name: str) -> None:
    """The first take is used if nothing was made of it yet."""
    if not is_set_up(rig):
        set_up(context, rig)
    tidy(rig, context.scene)
    if not is_untouched(context.scene, rig) or len(settings_of(rig).takes) > 1:
        new_take(context, rig, name, copy=False)
        return
    rename_take(rig, active_take(rig), name)
    keep(playing := active_action(rig))
    for channel in by_channel(clip_curves(rig, playing)) if playing else ():
        put_at_rest(rig, channel)
    assign(rig, None)
