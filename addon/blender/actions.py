"""One way to reach F-curves, in the legacy actions of Blender 4.2 and 4.3 and the slotted ones of later versions."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import bpy
from bpy.types import Action, FCurve, Object

SLOTTED = bpy.app.version >= (4, 4)

Channel = tuple[str, int]
"""A data path and an array index."""

Curves = dict[Channel, FCurve]


_looked_up: dict[tuple[int, bool], Curves] | None = None  # by each object's address, while `reading`


@contextmanager
def reading() -> Iterator[None]:
    """For work that adds, removes and mutes no curve. Each object's `playing_curves` are then looked up only once."""
    global _looked_up
    before, _looked_up = _looked_up, _looked_up or {}
    try:
        yield
    finally:
        _looked_up = before


def by_channel(fcurves: Iterable[FCurve]) -> Curves:
    return {(fcurve.data_path, fcurve.array_index): fcurve for fcurve in fcurves}


def bound_curves(user: Any) -> Iterable[FCurve]:
    """The curves that animation data, or an NLA strip, plays from its action."""
    if user is None or user.action is None:
        return ()
    if not SLOTTED:
        return user.action.fcurves
    if user.action_slot is None or not user.action.layers or not user.action.layers[0].strips:
        return ()
    bag = user.action.layers[0].strips[0].channelbag(user.action_slot)
    return bag.fcurves if bag else ()


def all_curves(action: Any) -> list[FCurve]:
    """Those of every slot, whether or not anything plays them."""
    if not SLOTTED:
        return list(action.fcurves)
    bags = (bag for layer in action.layers for strip in layer.strips for bag in strip.channelbags)
    return [fcurve for bag in bags for fcurve in bag.fcurves]


def playing_curves(obj: Object, *, bones: bool = False) -> Curves:
    """The curves of the object's active action that have an effect. Those of its bones come only if asked for."""
    known, key = {} if _looked_up is None else _looked_up, (obj.as_pointer(), bones)
    if key not in known:
        known[key] = _playing_curves(obj, bones)
    return known[key]


def _playing_curves(obj: Object, bones: bool) -> Curves:
    players = [obj.animation_data]
    if strip := layered_strip(obj):
        players = [*layers_over(obj, strip), strip]
    wanted = [one for player in players for one in bound_curves(player) if bones or one.data_path[:5] != "pose."]
    return by_channel(fcurve for fcurve in wanted if not (fcurve.mute or fcurve.is_empty))


def clip_curves(obj: Object, action: Any) -> list[FCurve]:
    """The curves that the object would play from an action."""
    if not SLOTTED or len(action.slots) < 2:
        return all_curves(action)
    slot = _slot_for(obj, action)
    bags = (strip.channelbag(slot) for layer in action.layers for strip in layer.strips)
    return [fcurve for bag in bags if bag for fcurve in bag.fcurves]


def _slot_for(obj: Object, action: Any) -> Any:
    slots = [slot for slot in action.slots if slot.target_id_type in {"OBJECT", "UNSPECIFIED"}] or action.slots
    return max(slots, key=lambda slot: (slot.name_display == obj.name, _curve_count(action, slot)))


def layered_strip(obj: Object) -> Any:
    """The NLA strip of the object's take, if that plays under layers of the animator's, or is being tweaked."""
    data, take = obj.animation_data, obj.lmaik.action  # type: ignore[attr-defined]
    if not (take and data) or (data.action == take and not data.use_tweak_mode):
        return None
    if not (strip := next((strip for strip in reversed(playing_strips(obj)) if strip.action == take), None)):
        return None
    layers, own = layers_over(obj, strip), len(all_curves(take))

    def is_clip(layer: Any) -> bool:
        blend = layer.action_blend_type if layer == data else layer.blend_type
        return (
            blend == "REPLACE"
            and 2 * len(by_channel(bound_curves(layer)).keys() & by_channel(bound_curves(strip))) > own
        )

    return strip if (layers or data.use_tweak_mode) and not any(map(is_clip, layers)) else None


def layers_over(obj: Object, strip: Any) -> list[Any]:
    """The strips on higher tracks, and the animation data if it plays an action on top."""
    data = obj.animation_data
    tracks = [track for track in data.nla_tracks if not track.mute]
    higher = tracks[next(row for row, track in enumerate(tracks) if strip in track.strips[:]) + 1 :]
    strips = [other for track in higher for other in track.strips if not other.mute]
    return [*strips, data] if data.action and not data.use_tweak_mode else strips


def playing_strips(obj: Object) -> list[Any]:
    """The NLA strips that play under the object's active action."""
    data = obj.animation_data
    tracks = data.nla_tracks if data and data.use_nla else ()
    return [strip for track in tracks if not track.mute for strip in track.strips if not strip.mute]


def driven_paths(obj: Object) -> set[str]:
    drivers = obj.animation_data.drivers if obj.animation_data else ()
    return {driver.data_path for driver in drivers if not driver.mute}


def curve_bag(obj: Object) -> Any:
    """What holds the `fcurves` and `groups` of the object's active action."""
    data: Any = obj.animation_data
    return _bag(data.action, data.action_slot) if SLOTTED else data.action


def action_bag(obj: Object, action: Any) -> Any:
    """The same of an action that is not playing."""
    return (
        _bag(action, _slot_for(obj, action) if action.slots else action.slots.new("OBJECT", obj.name))
        if SLOTTED
        else action
    )


def _bag(action: Any, slot: Any) -> Any:
    layers = action.layers
    layer = layers[0] if layers else layers.new("Layer")
    strip = layer.strips[0] if layer.strips else layer.strips.new(type="KEYFRAME")
    return strip.channelbag(slot, ensure=True)


def new_curve(bag: Any, channel: Channel, group: str) -> FCurve:
    fcurve = bag.fcurves.new(channel[0], index=channel[1])
    if group:
        fcurve.group = bag.groups.get(group) or bag.groups.new(group)
    return fcurve


def new_action(name: str, obj: Object) -> Action:
    action: Any = bpy.data.actions.new(name)
    if SLOTTED:
        action.slots.new("OBJECT", obj.name)
    return action


def assign(obj: Object, action: Action | None) -> None:
    """Play an action at full strength. Blender binds a slot by itself only when the names match."""
    data: Any = obj.animation_data or obj.animation_data_create()
    if data.action != action:
        data.action = action
    if SLOTTED and action and data.action_slot is None:
        slots = list(data.action_suitable_slots) or [data.action.slots.new("OBJECT", obj.name)]
        data.action_slot = max(slots, key=lambda slot: _curve_count(data.action, slot))
    if (data.action_influence, data.action_blend_type) != (1, "REPLACE"):
        data.action_influence, data.action_blend_type = 1, "REPLACE"


def _curve_count(action: Any, slot: Any) -> int:
    bags = (strip.channelbag(slot) for layer in action.layers for strip in layer.strips)
    return sum(len(bag.fcurves) for bag in bags if bag)


def active_action(obj: Object) -> Action | None:
    return obj.animation_data.action if obj.animation_data else None


def show_changes(action: Action) -> None:
    """Have Blender play the current frame again. A plain tag copies the curves, and leaves the pose as it was."""
    action.update_tag(refresh={"TIME"})
