"""Starting from existing animation: keys on the empties, or slider values, from an action."""

import numpy as np
from bpy.types import Action, Context, Object

from ...lmaik_core.errors import LmaikError
from ...lmaik_core.maths.rotations import Array
from ...lmaik_core.motion import Motion
from ...lmaik_core.shot import ROTATED, Style, Track
from ..blender.actions import active_action, curve_bag, new_action, playing_strips
from ..blender.curves import BEZIER, as_curves, write_curves
from ..blender.frames import action_frames, frame_rate
from ..blender.groups import put_all
from ..blender.objects import require_editable
from ..blender.offsets import in_mode
from ..blender.transforms import TO_CORE, Timeline, is_plain, turn_of
from ..blender.values import REST, rotation_property
from ..blender.work import Work
from ..rigs.character import Character, character_of
from ..rigs.poses import read_action
from ..rigs.settings import settings_of
from ..takes.empties import add_empty, hang
from ..takes.layers import is_playing_take
from ..takes.ownership import keep, switch_action
from ..takes.settings import empties_of, style_of
from ..takes.takes import new_take
from ..takes.upkeep import set_up
from . import engine
from .shots import STEERED
from .solves import model_path


def playing_clip(rig: Object) -> Action | None:
    strips = playing_strips(rig)
    return (
        settings_of(rig).action
        if is_playing_take(rig)
        else active_action(rig) or (strips[-1].action if strips else None)
    )


def clip_of(rig: Object) -> Action:
    """The chosen clip, or else the one that is playing. A take that was keyed from a clip stands for that clip."""
    settings, playing = settings_of(rig), playing_clip(rig)
    if (clip := settings.clip or (is_playing_take(rig) and settings.last_clip) or playing) is None:
        raise LmaikError("No clip is playing; choose the action to read as the Clip, under From Animation")
    return clip


def style_of_clip(context: Context, rig: Object) -> Work[Style]:
    restyle, frames = engine.core("restyle"), action_frames(rig, clip_of(rig))
    frames = frames[restyle.matched_part(len(frames), frame_rate(context.scene))]
    character, motion = yield from _read_clip(context, rig, frames)
    model = engine.core("model").load_model(model_path(rig))
    return restyle.match_style(character.body, motion, model)


def key_empties_from_clip(context: Context, rig: Object) -> Work[None]:
    """The empties get new actions, and the ones that they had are kept. A take that was baked stays in the list."""
    settings, scene, clip = settings_of(rig), context.scene, clip_of(rig)
    for target, empty in empties_of(rig, scene).items():
        if target in STEERED and not is_plain(empty) and not settings.action:
            raise LmaikError(f"'{empty.name}' is moved by a constraint, a driver or a bone; free it before keying it")
    character, motion = yield from _read_clip(context, rig, action_frames(rig, clip))
    tracks = engine.core("restyle").keys_from_motion(character.body, motion)

    set_up(context, rig)
    if settings.action:
        style = style_of(settings)
        new_take(context, rig, f"{clip.name} Keyed")
        put_all(settings, style)
    settings.last_clip = clip
    keep(clip)
    empties = empties_of(rig, scene)
    for target, track in tracks.items():
        empty = empties.get(target) or add_empty(scene, rig, character, target)
        if empty.parent == rig:
            hang(empty, rig)
        _key_empty(empty, track, Timeline(scene, track.frames, [empty]).carrier(empty))
        if target in ROTATED:
            setattr(settings, f"{target}_path", track.path.upper())
            setattr(settings, f"{target}_use_rotation", track.rotations is not None)
    settings.frame_start, settings.frame_end = motion.frame_start, motion.frame_start + len(motion.heads) - 1


def _read_clip(context: Context, rig: Object, frames: Array) -> Work[tuple[Character, Motion]]:
    require_editable(rig)
    if len(frames) == 1:
        raise LmaikError(f"'{clip_of(rig).name}' does not move the bones of '{rig.name}'; choose a longer clip")
    character = character_of(rig)
    return character, (yield from read_action(context.scene, rig, character, clip_of(rig), frames))


def _key_empty(empty: Object, track: Track, carrier: Array) -> None:
    turned = np.zeros(len(track.frames), bool) if track.rotations is None else ~np.isnan(track.rotations[:, 0, 0])
    placed = np.tile(np.eye(4), (len(track.frames), 1, 1))
    placed[:, :3, 3] = track.positions
    if track.rotations is not None:
        placed[turned, :3, :3] = track.rotations[turned]
    local = np.linalg.inv(carrier) @ TO_CORE.T @ placed @ TO_CORE

    switch_action(empty, new_action(f"{empty.name} From Clip", empty))
    series = {"location": (track.frames, local[:, :3, 3] - empty.delta_location)}
    if turned.any():
        path = rotation_property(empty)
        series[path] = track.frames[turned], in_mode(empty.rotation_mode, turn_of(local[turned]), near=REST[path])
    curves = {
        channel: curve._replace(modes=np.full_like(curve.modes, BEZIER))
        for path, (frames, values) in series.items()
        for channel, curve in as_curves(path, "Object Transforms", frames, values).items()
    }
    write_curves(curve_bag(empty), {}, curves)
