"""A take that the animator has pushed down into the NLA, under layers of their own."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from bpy.types import Object

from ..scene.actions import assign, bound_curves, by_channel, layered_strip, layers_over, playing_strips
from ..scene.quiet import put
from ..scene.rigs import settings_of
from ..scene.snapshots import remember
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
