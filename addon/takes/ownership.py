"""Which action a bake writes to, and how everything else that the animator made is kept.

Functions that change Blender's data put what reverses the change on `undo`, which runs if the bake fails.
"""

import re
from contextlib import ExitStack
from typing import Any

import bpy
from bpy.types import Action, FCurve, Object

from ..bake.polish import Edits
from ..blender.actions import (
    Channel,
    Curves,
    active_action,
    assign,
    bound_curves,
    by_channel,
    curve_bag,
    layered_strip,
    new_action,
    new_curve,
    playing_curves,
    playing_strips,
    show_changes,
)
from ..blender.bones import bone_path
from ..blender.curves import Curve, copy_curve, is_constant, read_curve, read_keys, write_curves
from ..blender.objects import armatures
from ..blender.quiet import put
from ..blender.snapshots import REST
from ..rigs.local_pose import Layout
from ..rigs.settings import settings_of
from .record import baked_digest, erase_record
from .settings import active_take, take_settings

FIRST_TAKE = "Take"
_HELD = "Held Still"
_OURS = "LMA-IK"


def is_playing_take(rig: Object) -> bool:
    take = settings_of(rig).action
    return take is not None and (take == active_action(rig) or layered_strip(rig) is not None)


def can_edit_take(rig: Object) -> bool:
    """Whether the rig plays its take, and a change to that action's curves would change nothing else."""
    is_layered = layered_strip(rig) is not None
    return is_playing_take(rig) and not _is_shared(rig, settings_of(rig).action, is_layered=is_layered)


def set_action(rig: Object, action: Action | None) -> None:
    put(settings_of(rig), "action", action)
    put(active_take(rig), "action", action)


def action_name(rig: Object, take_name: str) -> str:
    return f"{rig.name} {_OURS}" if take_name == FIRST_TAKE else take_name


def has_own_name(action: Action, take_name: str) -> bool:
    """Whether the animator has given the action a name that neither the add-on nor Blender would."""
    return not re.fullmatch(rf"(.* {_OURS}|{re.escape(take_name)})(\.\d+)?", action.name)


def adopt_take(rig: Object, layout: Layout, undo: ExitStack, *, must_keep: bool, is_layered: bool) -> Action | None:
    """Make the rig play an action that nothing else uses, with no other animation showing through.

    An action that the animator has set aside, or that is to be kept anyway, is returned and a copy takes its place.
    """
    settings, take = settings_of(rig), active_take(rig)
    undo.callback(set_action, rig, settings.action)
    set_action(rig, settings.action)
    if take.draft:
        undo.callback(put, take, "draft", take.draft)
        put(take, "draft", None)
    replaced = None if is_playing_take(rig) else active_action(rig)
    earlier = by_channel(bound_curves(rig.animation_data)) if replaced else {}

    if replaced and baked_digest(replaced):  # the keyed sliders of another take are its own
        earlier = {channel: fcurve for channel, fcurve in earlier.items() if not channel[0].startswith("lmaik.")}

    kept = settings.action if settings.action and (must_keep or _is_set_aside(rig)) else None
    if settings.action is None:
        _switch_to(rig, new_action(action_name(rig, take.name), rig), undo)
    elif kept or _is_shared(rig, settings.action, is_layered=is_layered):
        _switch_to(rig, settings.action.copy(), undo)
    assign(rig, settings.action)
    keep(replaced)

    layers = [by_channel(bound_curves(strip)) for strip in playing_strips(rig)]
    if earlier or layers:
        _shut_out(rig, layout, earlier, layers, undo)
    return kept


def store_curves(
    rig: Object, curves: dict[Channel, Curve], edits: Edits, undo: ExitStack, *, is_spare: bool
) -> Action | None:
    """Replace the curves of the last bake. If that would lose any work, a copy is written and the take returned.

    The action `is_spare` if it is already such a copy.
    """
    take, before = settings_of(rig).action, dict(edits.present)
    existing = by_channel(curve_bag(rig).fcurves)
    foreign, unneeded = (existing.keys() & curves.keys()) - before.keys(), before.keys() - curves.keys()
    for channel in foreign | unneeded:
        before[channel] = read_curve(existing[channel])._replace(group=_group_of(existing[channel]))
    kept = None
    if not is_spare and not (edits.is_whole and all(is_hold(before[channel]) for channel in foreign)):
        kept = take
        _switch_to(rig, take.copy(), undo)
        existing = by_channel(curve_bag(rig).fcurves)
    else:
        undo.callback(replace_curves, rig, before, [*curves])

    for channel in foreign | unneeded:
        curve_bag(rig).fcurves.remove(existing.pop(channel))
        put_at_rest(rig, channel)
    write_curves(curve_bag(rig), existing, curves)
    return kept


def keep_earlier(rig: Object, earlier: Action) -> None:
    """The take goes on under its name, and the earlier action gets a suffix, unless the animator named it."""
    name, take_name = earlier.name, active_take(rig).name
    if has_own_name(earlier, take_name):
        name = action_name(rig, take_name)
    elif not earlier.library and not earlier.use_fake_user:
        earlier.name = f"{name} Earlier"
    settings_of(rig).action.name = name
    set_aside(earlier)


def keep(action: Action | None) -> None:
    """Let an action that the add-on has pointed at, or stopped from playing, outlive a save whoever lets go of it.

    A take holds its own action until `set_aside`, so a fake user on that is always the animator's doing.
    """
    if action and not (action.library or action.use_fake_user or (baked_digest(action) and _is_of_a_take(action))):
        action.use_fake_user = True


def _is_of_a_take(action: Action) -> bool:
    return any(take.action == action for rig in armatures() for take in settings_of(rig).takes)


def set_aside(action: Action | None) -> None:
    """Make it an ordinary action, which no bake will touch."""
    if action and not action.library:
        erase_record(action)
        keep(action)


def follow_held_object(rig: Object) -> None:
    """The keys that hold the object still against other clips must not take back a move by the animator."""
    take = settings_of(rig).action
    if not is_playing_take(rig) or take.library or _is_shared(rig, take):
        return
    for channel, fcurve in playing_curves(rig).items():
        is_held = _owner(channel) == "" and _group_of(fcurve) == _HELD and len(fcurve.keyframe_points) == 1
        if is_held and fcurve.keyframe_points[0].co.y != _value(rig, channel):
            fcurve.keyframe_points[0].co.y = _value(rig, channel)
            fcurve.update()


def _is_set_aside(rig: Object) -> bool:
    """Taken off the rig, after the animator named or protected it."""
    take = settings_of(rig).action
    return not is_playing_take(rig) and (take.use_fake_user or has_own_name(take, active_take(rig).name))


def _is_shared(rig: Object, take: Action, *, is_layered: bool = False) -> bool:
    """Also used by a copy of the rig or by an NLA strip that no layers are over, or not this file's to change."""
    if take.library or take.override_library:
        return True
    settings, own = settings_of(rig), active_take(rig)
    if take.users <= 1 + (own.action == take) + take.use_fake_user + (active_action(rig) == take):
        return False
    # The count alone is no proof: Blender leaves it too high on duplicating a rig, or opening an older file.
    tracks = rig.animation_data.nla_tracks if rig.animation_data and not is_layered else ()
    pointers = [prop.identifier for prop in take_settings(rig) if prop.type == "POINTER"]
    holders = [settings, *(other.stored for other in settings.takes if other != own)]
    used = [
        settings.clip,
        *(strip.action for track in tracks for strip in track.strips),
        *(other.action for other in settings.takes if other != own),
        *(getattr(holder, name) for holder in holders for name in pointers),
    ]
    return take in used or bool(bpy.data.user_map(subset=[take])[take] - {rig})


def _switch_to(rig: Object, action: Action, undo: ExitStack) -> None:
    undo.callback(bpy.data.actions.remove, action)
    set_action(rig, action)
    assign(rig, action)


def replace_curves(rig: Object, curves: dict[Channel, Curve], unwanted: list[Channel]) -> None:
    bag = curve_bag(rig)
    existing = by_channel(bag.fcurves)
    for channel in (existing.keys() & unwanted) - curves.keys():
        bag.fcurves.remove(existing[channel])
    write_curves(bag, existing, curves)
    show_changes(active_action(rig))


def _shut_out(rig: Object, layout: Layout, earlier: Curves, layers: list[Curves], undo: ExitStack) -> None:
    """Keep what the animator keyed for this shot in the replaced action, and nothing of whole clips.

    A clip leaves its last pose on the bones that the take does not key, and an NLA track goes on moving them.
    """
    present = by_channel(curve_bag(rig).fcurves)
    keyed = {bone_path(name) for name in layout.keyed}
    body = {*keyed, *map(bone_path, layout.quiet)}
    roots = {"", *map(bone_path, layout.roots)}

    def add(channel: Channel, group: str) -> FCurve:
        undo.callback(replace_curves, rig, {}, [channel])
        present[channel] = new_curve(curve_bag(rig), channel, group)
        return present[channel]

    def hold(channel: Channel) -> None:
        value = _value(rig, channel)
        add(channel, _HELD).keyframe_points.insert(settings_of(rig).frame_start, value)

    earlier_is_clip = any(_owner(channel) in keyed for channel in earlier)
    # An importer may key a still object on every frame, and with those keys the character could not be moved.
    placing = {channel: fcurve for channel, fcurve in earlier.items() if _owner(channel) == ""}
    is_pinned = all(len(fcurve.keyframe_points) > 1 and is_constant(fcurve) for fcurve in placing.values())
    for channel, fcurve in earlier.items():
        is_wanted = not earlier_is_clip and not (is_pinned and channel in placing)
        if channel not in present and (is_wanted or channel[0].startswith("lmaik.")):
            copy_curve(fcurve, add(channel, _group_of(fcurve)))
    for channel in [channel for channel in earlier if channel not in present]:
        # A hold lets the animator look at the clip again, and come back to a take that still meets its keys.
        matters = put_at_rest(rig, channel) and _owner(channel) in roots | body
        if matters and abs(read_keys(earlier[channel])[:, 1] - _value(rig, channel)).max(initial=0) > 1e-4:
            hold(channel)
    for layer in layers:
        fresh = [channel for channel in layer if channel not in present]
        is_clip = fresh and any(_owner(channel) in keyed for channel in layer)
        for channel in fresh:
            if (is_clip or _owner(channel) in roots) and put_at_rest(rig, channel):
                hold(channel)


def _owner(channel: Channel) -> str | None:
    """For a transform channel: its bone's path, or "" for the object. None for any other channel."""
    owner, dot, name = channel[0].rpartition(".")
    return owner + dot if name in REST and (not owner or owner.startswith("pose.bones[")) else None


def put_at_rest(rig: Object, channel: Channel) -> bool:
    """Whether the channel is a transform of this rig. The object itself stays where it is, so that nothing jumps."""
    if not (owner := _owner(channel)):
        return owner is not None
    try:
        values: Any = rig.path_resolve(channel[0])
    except ValueError:  # a clip made for a rig with more bones
        return False
    values[channel[1]] = REST[channel[0].removeprefix(owner)][channel[1]]
    return True


def _value(rig: Any, channel: Channel) -> float:
    return rig.path_resolve(channel[0])[channel[1]]


def is_hold(curve: Curve) -> bool:
    return curve.group == _HELD and len(curve.keys) == 1


def _group_of(fcurve: FCurve) -> str:
    return fcurve.group.name if fcurve.group else ""
