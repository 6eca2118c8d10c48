"""A take that the animator has pushed down into the NLA, under layers of their own."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from typing import Any

import numpy as np
from bpy.types import Object, Scene
from mathutils import Quaternion

from ..blender.actions import active_action, assign, bound_curves, by_channel, play_instead, playing_strips
from ..blender.nla import action_frame, layers_over
from ..blender.playback import play
from ..blender.snapshots import remember
from ..blender.values import REST, put_at_rest, rotation_property
from ..rigs.settings import settings_of


def take_strip(rig: Object) -> Any:
    """The NLA strip that plays the take, if the rig does not play it as its active action."""
    data, take = rig.animation_data, settings_of(rig).action
    if not (take and data) or (data.action == take and not data.use_tweak_mode):
        return None
    return next((strip for strip in reversed(playing_strips(rig)) if strip.action == take), None)


def layered_strip(rig: Object) -> Any:
    """That strip, if it plays under layers that do not replace it, or is being tweaked."""
    if not (strip := take_strip(rig)):
        return None
    data, layers, own = rig.animation_data, layers_over(rig, strip), bound_curves(strip)

    def is_clip(layer: Any) -> bool:
        blend = layer.action_blend_type if layer == data else layer.blend_type
        return blend == "REPLACE" and 2 * len(by_channel(bound_curves(layer)).keys() & by_channel(own)) > len([*own])

    return strip if (layers or data.use_tweak_mode) and not any(map(is_clip, layers)) else None


def is_playing_take(rig: Object) -> bool:
    take = settings_of(rig).action
    return take is not None and (take == active_action(rig) or layered_strip(rig) is not None)


def take_frame(rig: Object, scene: Scene) -> int:
    """The frame of the take that is on screen."""
    return in_take(rig, scene.frame_current)


def in_take(rig: Object, frame: int) -> int:
    """A frame of the scene is the take's too, unless the take's strip was moved or scaled."""
    return round(action_frame(strip, frame)) if (strip := layered_strip(rig)) else frame


def previewed_span(rig: Object, scene: Scene) -> tuple[int, int] | None:
    """The take's frames in the preview range, if there is one."""
    first, last = sorted(in_take(rig, frame) for frame in (scene.frame_preview_start, scene.frame_preview_end))
    return (first, last) if scene.use_preview_range else None


@contextmanager
def lifted(rig: Object) -> Iterator[Any]:
    """While it lasts, a take that is under layers plays alone. Gives its strip, or None if it is under none."""
    if not (strip := layered_strip(rig)):
        yield None
        return
    restore, span = remember(rig), strip.action.frame_range[:]
    for layer in layers_over(rig, strip):
        put_at_rest(rig, by_channel(bound_curves(layer)))
    rig.animation_data.use_nla = False
    assign(rig, strip.action)
    try:
        yield strip
    finally:
        restore()
        if strip.action != (take := settings_of(rig).action):
            play_instead(strip, take)
        start, end = take.frame_range
        if (strip.action_frame_start, strip.action_frame_end) == span != (start, end):  # it played the whole take
            place = strip.frame_start + (start - span[0]) * strip.scale
            strip.action_frame_end, strip.action_frame_start, strip.action_frame_end = max(end, span[1]), start, end
            strip.frame_start_ui = place


def pose_under_layers(rig: Object, scene: Scene) -> dict[tuple[str, str], list[float]]:
    """By bone and property: what the take must have on this frame for the rig, with its layers, to be as it is now."""
    names = [(bone.name, name) for bone in rig.pose.bones for name in ("location", rotation_property(bone), "scale")]

    def read(obj: Object) -> list[float]:
        return [value for bone, name in names for value in getattr(obj.pose.bones[bone], name)]

    def played(frame: int) -> list[float]:
        return play(scene, np.array([frame]), [rig], read)[0][0].tolist()

    poses = [read(rig)]
    if layered_strip(rig):
        frame = take_frame(rig, scene)
        poses.append(played(scene.frame_current))
        with lifted(rig):
            poses.append(played(frame))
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
