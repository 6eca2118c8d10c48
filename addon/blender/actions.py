"""One way to reach F-curves, in the legacy actions of Blender 4.2 and 4.3 and the slotted ones of later versions."""

from collections.abc import Iterable
from functools import partial
from typing import Any

import bpy
from bpy.types import Action, FCurve, Object

from .session import session

SLOTTED = bpy.app.version >= (4, 4)

Channel = tuple[str, int]
"""A data path and an array index."""

Curves = dict[Channel, FCurve]


reading = partial(session.during, "reading curves")
"""For work that adds, removes and mutes no curve. Each object's `playing_curves` are then looked up only once."""


def by_channel(fcurves: Iterable[FCurve]) -> Curves:
    return {(fcurve.data_path, fcurve.array_index): fcurve for fcurve in fcurves}


def bound_curves(user: Any) -> Iterable[FCurve]:
    """The curves that animation data, or an NLA strip, plays from its action."""
    if user is None or user.action is None:
        return ()
    return _slot_curves(user.action, user.action_slot) if SLOTTED else user.action.fcurves


def _slot_curves(action: Any, slot: Any) -> Any:
    bag = slot and action.layers and action.layers[0].strips and action.layers[0].strips[0].channelbag(slot)
    return bag.fcurves if bag else ()


def all_curves(action: Any) -> list[FCurve]:
    """Those of every slot, whether or not anything plays them."""
    return [one for slot in action.slots for one in _slot_curves(action, slot)] if SLOTTED else list(action.fcurves)


def playing_curves(obj: Any, *, bones: bool = False) -> Curves:
    """Those that have an effect, of the active action and the strips under it. Bones' come only if asked for."""
    known, key = session.scratch("reading curves"), (obj.as_pointer(), bones)
    if key not in known:
        fcurves = (one for player in (*playing_strips(obj), obj.animation_data) for one in bound_curves(player))
        wanted = (one for one in fcurves if bones or one.data_path[:5] != "pose.")
        known[key] = by_channel(one for one in wanted if not (one.mute or one.is_empty))
    return known[key]


def clip_curves(obj: Object, action: Any) -> list[FCurve]:
    """The curves that the object would play from an action."""
    return list(_slot_curves(action, _slot_for(obj, action))) if has_other_slots(action) else all_curves(action)


def has_other_slots(action: Any) -> bool:
    return SLOTTED and len(action.slots) > 1


def _slot_for(block: Any, action: Any) -> Any:
    """The slot that it plays; or else of those that nothing else plays, the one with its name or the most curves."""

    def fit(slot: Any) -> tuple[int, ...]:
        users, count = slot.users(), len(_slot_curves(action, slot))
        return slot.target_id_type == block.id_type, block in users, not users, slot.name_display == block.name, count

    return max(action.slots, key=fit) if action.slots else action.slots.new(block.id_type, block.name)


def copy_clip(obj: Object, action: Any) -> Action:
    """A copy with only what the object would play from it."""
    copy = action.copy()
    if has_other_slots(action):
        kept = _slot_for(obj, action).identifier
        for name in [slot.identifier for slot in copy.slots if slot.identifier != kept]:
            copy.slots.remove(copy.slots[name])
    return copy


def clip_range(obj: Object, clip: Action) -> tuple[float, float]:
    """The first and the last frame of what the object would play from it."""
    spans = [one.range() for one in clip_curves(obj, clip) if not one.is_empty] if has_other_slots(clip) else []
    if clip.use_frame_range or not spans:
        return clip.frame_range[0], clip.frame_range[1]
    return min(span[0] for span in spans), max(span[1] for span in spans)


def playing_strips(obj: Any) -> list[Any]:
    """The NLA strips that play under the object's active action."""
    return [strip for track in playing_tracks(obj) for strip in track.strips if not strip.mute]


def playing_tracks(obj: Object) -> list[Any]:
    data = obj.animation_data
    return [track for track in data.nla_tracks if not track.mute] if data and data.use_nla else []


def all_tracks(obj: Any) -> list[Any]:
    return list(obj.animation_data.nla_tracks) if obj.animation_data else []


def players(obj: Any) -> list[Any]:
    """Its NLA strips, muted or not, and its animation data: those of them that have an action."""
    strips = (strip for track in all_tracks(obj) for strip in track.strips)
    return [player for player in (*strips, obj.animation_data) if player and player.action]


def driven_paths(obj: Object) -> set[str]:
    drivers = obj.animation_data.drivers if obj.animation_data else ()
    return {driver.data_path for driver in drivers if not driver.mute}


def curve_bag(obj: Object) -> Any:
    """What holds the `fcurves` and `groups` of the object's active action."""
    return action_bag(obj, active_action(obj))


def action_bag(obj: Any, action: Any) -> Any:
    """The same of any action."""
    if not SLOTTED:
        return action
    layer = action.layers[0] if action.layers else action.layers.new("Layer")
    strip = layer.strips[0] if layer.strips else layer.strips.new(type="KEYFRAME")
    return strip.channelbag(action.slots[0] if len(action.slots) == 1 else _slot_for(obj, action), ensure=True)


def new_curve(bag: Any, channel: Channel, group: str) -> FCurve:
    fcurve = bag.fcurves.new(channel[0], index=channel[1])
    if group:
        fcurve.group = bag.groups.get(group) or bag.groups.new(group)
    return fcurve


def new_action(name: str, obj: Any) -> Action:
    action: Any = bpy.data.actions.new(name)
    if SLOTTED:
        action.slots.new(obj.id_type, obj.name)
    return action


def assign(block: Any, action: Any, slot: str = "") -> None:
    """Play an action at full strength. Blender binds a slot by itself only when the names match."""
    data = block.animation_data or block.animation_data_create()
    if data.action != action or (SLOTTED and action and data.action_slot is None):
        chosen = SLOTTED and action and (action.slots.get(slot) or _slot_for(block, action))
        data.action = action
        if chosen:
            data.action_slot = chosen
    if (data.action_influence, data.action_blend_type) != (1, "REPLACE"):
        data.action_influence, data.action_blend_type = 1, "REPLACE"


def slot_name(player: Any) -> str:
    """Of animation data or an NLA strip."""
    return player.action_slot.identifier if SLOTTED and player and player.action_slot else ""


def play_instead(player: Any, copy: Action) -> None:
    """Swap the action of animation data or an NLA strip for a copy of it."""
    slot, player.action = slot_name(player), copy
    if slot:
        player.action_slot = player.action.slots[slot]


def active_action(obj: Any) -> Action | None:
    return obj.animation_data.action if obj.animation_data else None


def show_changes(action: Action) -> None:
    """Have Blender play the current frame again. A plain tag copies the curves, and leaves the pose as it was."""
    action.update_tag(refresh={"TIME"})
