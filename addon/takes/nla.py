"""A take that the animator has pushed down into the NLA, under layers of their own."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from typing import Any

import numpy as np
from bpy.types import Object, Scene
from mathutils import Quaternion

from ..blender.actions import assign, bound_curves, by_channel, layered_strip, layers_over, playing_strips
from ..blender.playback import play
from ..blender.quiet import put
from ..blender.snapshots import REST, remember
from ..blender.transforms import rotation_property
from ..rigs.settings import settings_of
from .ownership import put_at_rest


@contextmanager
def lifted(rig: Object) -> Iterator[bool]:
    """While it lasts, a take that is under layers plays alone. Gives whether it is under any."""
    if not (strip := layered_strip(rig)):
        yield False
        return
    data: Any = rig.animation_data
    was_tweaking, data.use_tweak_mode = data.use_tweak_mode, False
    restore, span = remember(rig), strip.action.frame_range[:]
    for layer in layers_over(rig, strip):
        for channel in by_channel(bound_curves(layer)):
            put_at_rest(rig, channel)
    data.use_nla = False
    assign(rig, strip.action)
    try:
        yield True
    finally:
        restore()
        if strip.action != (take := settings_of(rig).action):
            strip.action = take
        start, end = take.frame_range
        if (strip.action_frame_start, strip.action_frame_end) == span != (start, end):  # it played the whole take
            place = strip.frame_start + (start - span[0]) * strip.scale
            strip.action_frame_end, strip.action_frame_start, strip.action_frame_end = max(end, span[1]), start, end
            strip.frame_start_ui = place
        data.use_tweak_mode = was_tweaking


def pose_under_layers(rig: Object, scene: Scene) -> dict[tuple[str, str], list[float]]:
    """By bone and property: what the take must have on this frame for the rig, with its layers, to be as it is now."""
    names = [(bone.name, name) for bone in rig.pose.bones for name in ("location", rotation_property(bone), "scale")]

    def read(obj: Object) -> list[float]:
        return [value for bone, name in names for value in getattr(obj.pose.bones[bone], name)]

    def played() -> list[float]:
        return play(scene, np.array([scene.frame_current]), [rig], read)[0][0].tolist()

    poses = [read(rig)]
    if layered_strip(rig):
        restore = remember(rig)
        poses.append(played())
        with lifted(rig):
            poses.append(played())
        restore()
    rows, found = zip(*poses, strict=True), {}
    for bone, name in names:
        shown, *others = zip(*islice(rows, len(REST[name])), strict=True)
        found[bone, name] = _without_layers(name, shown, *others) if others else list(shown)
    return found


def _without_layers(name: str, shown: Any, layered: Any, alone: Any) -> list[float]:
    """The animator's change to what was playing, made to the take alone."""
    if name == "rotation_quaternion":
        return list((Quaternion(shown) @ Quaternion(layered).normalized().conjugated() @ Quaternion(alone))[:])
    if name == "scale" and all(layered):
        return (np.divide(shown, layered) * alone).tolist()
    return (np.subtract(shown, layered) + alone).tolist()


def stop_tweaking(rig: Object) -> None:
    """In Tweak Mode, Blender lets no other action be assigned."""
    if rig.animation_data and rig.animation_data.use_tweak_mode:
        rig.animation_data.use_tweak_mode = False


def note_layer(rig: Object, take: Any) -> None:
    """A layer that is the rig's active action is put away with its take."""
    data = rig.animation_data
    if layered_strip(rig) and not data.use_tweak_mode:
        put(take, "draft", data.action)
        put(take, "draft_blend", data.action_blend_type)
        put(take, "draft_influence", data.action_influence)


def put_under_layers(rig: Object, take: Any) -> None:
    """A take that was put away under layers plays under them again. It must be the active one."""
    if take.action and any(strip.action == take.action for strip in playing_strips(rig)):
        assign(rig, take.draft)
        rig.animation_data.action_blend_type = take.draft_blend
        rig.animation_data.action_influence = take.draft_influence
        if not layered_strip(rig):
            assign(rig, take.action)
