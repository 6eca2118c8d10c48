"""Characters and actions that earlier releases saved. Their motion stays as it is."""

import json
import re
from contextlib import suppress
from typing import Any

import bpy
from bpy.types import Action, Object, Scene

from ...lmaik_core.errors import LmaikError
from ...lmaik_core.shot import TARGETS
from ..blender.actions import Channel, action_bag, active_action, bound_curves, by_channel, playing_tracks
from ..blender.bones import bone_path
from ..blender.curves import Curve, digest, read_curve
from ..blender.groups import pointers, put
from ..blender.objects import is_linked
from ..blender.offsets import kind_of
from ..rigs.character import character_of
from ..rigs.digits import find_digits
from ..rigs.settings import settings_of
from .empties import hang
from .layers import take_strip
from .ownership import FIRST_TAKE, has_own_name, keep, set_aside
from .parts import body_parts, is_own_empty, state_of, store_body, store_empty, strip_names, update_state
from .ranges import followed_range
from .record import Record
from .settings import active_take
from .targets import is_free
from .visits import store_settings

_HELD = "Held Still"  # up to 0.3.0: the group of single keys that shut out NLA tracks and other clips
_GRIPS, _EXTRAS = "lmaik_fingers", "lmaik_extras"  # in 0.3.0: records apart from the body's
_LEFTOVER = re.compile(r".* (Earlier|Poses|LMA-IK)(\.\d+)?")


def upgrade(rig: Object, scene: Scene) -> None:
    if not settings_of(rig).takes:
        _add_first_take(rig, scene)
    if not active_take(rig).armature.state:
        _give_takes_their_state(rig)


def _add_first_take(rig: Object, scene: Scene) -> None:
    """A character from 0.2.0 or earlier has all that it needs in its settings."""
    settings = settings_of(rig)
    empties = {target: empty for target in TARGETS if (empty := getattr(settings, target))}
    for empty in empties.values():
        if empty.parent is None and not (empty.constraints or is_linked(empty)) and is_own_empty(rig, empty):
            hang(empty, rig)
    for end in ("start", "end"):
        put(settings, f"{end}_follows", not settings.is_property_set(f"frame_{end}"))
    if settings.action and followed_range(rig, scene) != (settings.frame_start, settings.frame_end):
        put(settings, "start_follows", False)
        put(settings, "end_follows", False)
    # Keys From Action used to fill in the Clip itself.
    if any("From Clip" in keys.name for keys in map(active_action, empties.values()) if keys):
        settings.last_clip, settings.clip = settings.clip, None

    named = settings.action and has_own_name(settings.action, FIRST_TAKE)
    take = settings.takes.add()
    put(take, "name", settings.action.name if named else FIRST_TAKE)
    take.action = settings.action
    store_settings(rig)
    for target, empty in empties.items():
        store_empty(getattr(take.targets, target), empty)
    for target, empty in empties.items() if settings.action else ():
        getattr(take.targets, target).is_baked = not is_free(rig, target, empty)


def _give_takes_their_state(rig: Object) -> None:
    """Up to 0.3.0, all takes shared the pose, the drivers, the NLA tracks, the shape keys, and a duplicate's poses."""
    settings, active, seen = settings_of(rig), active_take(rig), {settings_of(rig).poses} - {None}
    tracks, actions = playing_tracks(rig), {take.action for take in settings.takes}
    for take in sorted((take for take in settings.takes if not take.armature.state), key=lambda take: take == active):
        held = upgrade_action(rig, take.action)
        for part, block in body_parts(rig, take):
            store_body(part, block)
        hidden = [
            track for track in tracks if any(_was_hidden(one, held, actions - {take.action}) for one in track.strips)
        ]
        off = {name for track in hidden for name in strip_names(track)}
        update_state(take.armature, on=[name for name in state_of(take.armature)["on"] if name not in off])
        if take == active:
            for track in hidden:
                track.mute = True
            take.is_in_strip = take_strip(rig) is not None
        else:
            take.is_in_strip = _was_layered(take, tracks)
            mixing = {"action_blend_type": take.draft_blend, "action_influence": take.draft_influence}
            update_state(take.armature, slot="", mixing=mixing if take.is_in_strip else {})
            take.armature.action = take.draft
            if take.stored.poses in seen:
                put(take.stored, "poses", take.stored.poses.copy())
            seen |= {take.stored.poses} - {None}
        for target in TARGETS:
            _name_strips(getattr(take.targets, target), getattr(take.stored, target))
        keep(take.draft)
        take.draft = None
    for block in (getattr(*pointer) for pointer in pointers(settings)):
        if isinstance(block, Action):
            keep(block)
    for action in bpy.data.actions if any(Record(one) for one in actions) else ():
        if action.use_fake_user and _LEFTOVER.fullmatch(action.name) and not Record(action):
            set_aside(action)


def _was_layered(take: Any, tracks: list[Any]) -> bool:
    rows = [row for row, track in enumerate(tracks) if any(one.action == take.action for one in track.strips)]
    return bool(take.action and rows and (take.draft or rows[-1] < len(tracks) - 1))


def _was_hidden(strip: Any, held: set[Channel], other_takes: set[Action]) -> bool:
    return strip.action in other_takes - {None} or not held.isdisjoint(by_channel(bound_curves(strip)))


def _name_strips(part: Any, empty: Object | None) -> None:
    """An empty's tracks went by their own names."""
    if part.state and empty and empty.animation_data:
        on, tracks = state_of(part)["on"], empty.animation_data.nla_tracks
        update_state(part, on=on + [name for one in tracks if f"track {one.name}" in on for name in strip_names(one)])


def upgrade_action(rig: Object, action: Action | None) -> set[Channel]:
    """Remove its keys that held things still, and return their channels. Its record takes in the grips and poses."""
    if not action or action.library or not (record := Record(action)):
        return set()
    bag = action_bag(rig, action)
    group = bag.groups.get(_HELD)
    held = by_channel(one for one in (group.channels if group else ()) if len(one.keyframe_points) == 1)
    for fcurve in held.values():
        bag.fcurves.remove(fcurve)
    gripped, extras = action.pop(_GRIPS, "").split(), json.loads(action.pop(_EXTRAS, "{}")).get("curves", ())
    if (gripped or extras) and (written := record.curves):
        curves = {channel: read_curve(fcurve) for channel, fcurve in sorted(by_channel(bag.fcurves).items())}
        posed = [(path, index) for path, index, keys in extras if _is_as_posed(curves.get((path, index)), keys)]
        ours = list(posed)
        with suppress(LmaikError):  # a rig that cannot be read has no fingers to tell
            for digit in find_digits(rig, character_of(rig)):
                own = [one for name in digit.controls for one in curves if one[0].startswith(bone_path(name) + "rot")]
                if digest(curves[one] for one in own) in gripped:
                    ours += own
                elif any(one in posed for one in own):
                    ours += [one for one in own if len(curves[one].keys) == 1]
        record.write_curves(written | {channel: curves[channel] for channel in ours})
        record.update(posed=sorted({kind_of(path) for path, _ in posed}))
    return set(held)


def _is_as_posed(curve: Curve | None, keys: list[Any]) -> bool:
    """Whether it has the keys that poses gave it, and at most a grip's besides."""
    present = dict(curve.keys.tolist()) if curve else {}
    return 0 < len(present) <= len(keys) + 1 and all(present.get(time) == value for time, _, value in keys)
