"""NLA strips: what lies over one, its time, and copies of tracks."""

from collections.abc import Callable
from math import ceil
from typing import Any

from bpy.types import Action, Object

from .actions import playing_tracks, slot_name
from .curves import copy_curve

_STRIP_SETTINGS = (
    *("action_frame_end", "action_frame_start", "action_frame_end", "scale", "repeat", "frame_start_ui"),
    *("blend_type", "extrapolation", "blend_in", "blend_out", "use_reverse", "use_sync_length", "mute"),
    *("use_animated_influence", "use_animated_time", "use_animated_time_cyclic", "influence"),
)


def layers_over(obj: Object, strip: Any) -> list[Any]:
    """The strips on higher tracks, and the animation data if it plays an action on top."""
    data, tracks = obj.animation_data, playing_tracks(obj)
    higher = tracks[next(row for row, track in enumerate(tracks) if strip in track.strips[:]) + 1 :]
    strips = [other for track in higher for other in track.strips if not other.mute]
    return [*strips, data] if data.action and not data.use_tweak_mode else strips


def action_frame(strip: Any, frame: float) -> float:
    """The frame of its action that a strip shows on a frame of the scene."""
    length, since = strip.action_frame_end - strip.action_frame_start, (frame - strip.frame_start) / strip.scale
    since = since % length if 0 < length < since < length * strip.repeat else since
    return strip.action_frame_end - since if strip.use_reverse else strip.action_frame_start + since


def scene_frame(strip: Any, frame: float) -> float:
    """Where a strip that plays forwards first shows a frame of its action. Without a strip, that frame."""
    return strip.frame_start + (frame - strip.action_frame_start) * strip.scale if strip else frame


def copy_track(obj: Object, track: Any, copy_of: Callable[[Action], Action]) -> Any:
    """To the top of the stack. Blender lets a script make no transitions, so those are left out."""
    copy = obj.animation_data.nla_tracks.new()
    copy.name = track.name
    for old in (strip for strip in track.strips if strip.action):
        new: Any = copy.strips.new(old.name, ceil(old.frame_start), copy_of(old.action))
        if slot := slot_name(old):
            new.action_slot = new.action.slots[slot]
        for name in _STRIP_SETTINGS:
            setattr(new, name, getattr(old, name))
        for fcurve in new.fcurves:
            copy_curve(old.fcurves.find(fcurve.data_path), fcurve)
    return copy
