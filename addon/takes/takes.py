"""A character's named takes.

`rig.lmaik`, the armature, its shape keys and its empties show the active take. Choosing another puts all of that away
in the take's item of `rig.lmaik.takes`, clears it from the scene, and brings out the other's.
"""

from functools import cache, partial
from itertools import count, product
from typing import Any

from bpy.types import Action, Context, Object, Scene

from ...lmaik_core.errors import LmaikError
from ...lmaik_core.shot import EFFECTORS, TARGETS
from ..blender.actions import playing_tracks
from ..blender.groups import copy_group, fields, pointers, put, put_all, quietly
from ..blender.nla import copy_track
from ..blender.objects import is_present, require_editable
from ..rigs.settings import settings_of, stored_map
from .empties import add_empty, make_editable, map_rig, own_copy, start_afresh
from .layers import take_strip
from .ownership import FIRST_TAKE, action_name, keep, owned, set_aside, switch_action
from .parts import (
    body_parts,
    clear_body,
    forget_empty,
    has_lost_action,
    is_own_empty,
    load_body,
    load_empty,
    state_of,
    stop,
    store_body,
    store_empty,
    strip_names,
    update_state,
)
from .settings import JOINS, active_take, empties_of, holders_of, take_settings
from .targets import directing
from .visits import end_visit, store_settings

# What describes the set or the output, and not the performance, carries over to a new take.
_INHERITED = {"use_floor", "floor", "ground", "use_reduce", "tolerance", "model_path", "library_path", *TARGETS}


def is_untouched(scene: Scene, rig: Object) -> bool:
    """Whether the active take has no bake, and nothing to make one from."""
    return not (settings_of(rig).action or has_direction(scene, rig))


def has_direction(scene: Scene, rig: Object) -> bool:
    settings = settings_of(rig)
    is_begun = settings.base or settings.poses or settings.route or settings.moves or settings.carries
    return bool(is_begun or directing(rig, empties_of(rig, scene)))


def put_away(rig: Object) -> None:
    """Bring the active take's item up to date. No visitor may be playing. A deleted empty's keys stay in it."""
    settings, take = settings_of(rig), active_take(rig)
    store_settings(rig)
    put(take, "joined_as", take.name)
    put(take, "action", settings.action)
    put(take, "is_in_strip", take_strip(rig) is not None)
    for pointer in pointers(take.stored):
        if isinstance(clip := getattr(*pointer), Action):
            keep(clip)
    for part, block in body_parts(rig, take):
        store_body(part, block)
    for target in TARGETS:
        part, empty = getattr(take.targets, target), getattr(settings, target)
        if empty and not has_lost_action(part, empty):
            store_empty(part, empty)
        elif not part.is_baked:
            forget_empty(part)


def choose_take(context: Context, rig: Object, index: int) -> None:
    settings = settings_of(rig)
    index = min(index, len(settings.takes) - 1)
    try:
        if settings.takes and index != settings.loaded_take:
            require_editable(rig)
            end_visit(rig)
            put_away(rig)
            _bring_out(context, rig, index)
    finally:
        put(settings, "take_index", settings.loaded_take)


def new_take(context: Context, rig: Object, name: str, *, carry_on: bool = False) -> None:
    """Add a take with no keys and default sliders, and make it active.

    To `carry_on` from an untouched take, it gets all of that one but its draft.
    """
    source, take = _add(context, rig, name.strip() or FIRST_TAKE)
    if carry_on:
        copy_group(source, take, fields(take))
        take.armature.action = None
    else:
        copy_group(source.stored, take.stored, [prop for prop in take_settings(rig) if prop.identifier in _INHERITED])
        for target in TARGETS:
            if not is_own_empty(rig, getattr(take.stored, target)):
                put(take.stored, target, None)
        for old in (source.armature, *source.shapes):
            part = take.shapes.add() if old.tag else take.armature
            part.tag, part.held = old.tag, old.held
            update_state(part, on=[name for name in state_of(old).get("on", ()) if name.startswith("constraint ")])
    _bring_out(context, rig, len(settings_of(rig).takes) - 1)


def duplicate_take(context: Context, rig: Object, name: str) -> None:
    """Add a copy of the active take that shares nothing which it owns, and make it active."""
    source, take = _add(context, rig, name.strip() or active_take(rig).name)
    copy_group(source, take, fields(take))
    copy_of = cache(partial(own_copy, context.scene, rig))
    for pointer in owned(take):
        put(*pointer, copy_of(getattr(*pointer)))
    for part, block in body_parts(rig, take):
        on = [name for name in state_of(part)["on"] if not name.startswith("strip ")]
        tracks = [copy_track(block, track, copy_of) for track in playing_tracks(block)]
        update_state(part, on=on + [name for track in tracks for name in strip_names(track)])
    _name_action(rig, take)
    _bring_out(context, rig, len(settings_of(rig).takes) - 1)


def remove_take(context: Context, rig: Object) -> Action | None:
    """Remove the active take. Its action, which is returned, and its keys stay in the file as ordinary actions."""
    require_editable(rig)
    index = settings_of(rig).loaded_take
    if is_from_library(rig, index):
        raise LmaikError(f"'{active_take(rig).name}' comes from the linked file; remove it there")
    if len(settings_of(rig).takes) == 1:
        new_take(context, rig, "")
    else:
        choose_take(context, rig, index - 1 if index else 1)
    take = settings_of(rig).takes[index]
    action = take.action
    for made in (action, take.stored.poses):
        set_aside(made)
    drop_take(rig, index)
    return action


def is_from_library(rig: Object, index: int) -> bool:
    reference: Any = rig.override_library and rig.override_library.reference
    return bool(reference) and index < len(settings_of(reference).takes)


def drop_take(rig: Object, index: int) -> None:
    """Take the item of a take that is not active off the list."""
    settings = settings_of(rig)
    with quietly():
        settings.takes.remove(index)
        settings.take_index = settings.loaded_take = settings.loaded_take - (index < settings.loaded_take)


def _add(context: Context, rig: Object, name: str) -> tuple[Any, Any]:
    """The active take's item, put away, and a new one."""
    map_rig(context, rig, stored_map(rig))  # a rig that cannot be read is refused before anything changes
    end_visit(rig)
    put_away(rig)
    take = settings_of(rig).takes.add()
    put(take, "name", _unique(rig, take, name))
    return active_take(rig), take


def _bring_out(context: Context, rig: Object, index: int) -> None:
    settings, scene = settings_of(rig), context.scene
    take = settings.takes[index]
    put(take, "joined_as", take.name)  # a copy has come with its source's
    empties = {target: _empty_for(scene, rig, take, target) for target in TARGETS}
    for empty in (getattr(settings, target) for target in TARGETS):
        if is_own_empty(rig, empty) and not empty.library:
            stop(empty)
    for part, block in body_parts(rig, active_take(rig)):
        clear_body(part, block)

    copy_group(take.stored, settings, take_settings(rig))
    put_all(settings, {"take_index": index, "loaded_take": index, "action": take.action, **empties})
    for part, block in body_parts(rig, take):
        load_body(part, block, take.action if block == rig and take.action and not take.is_in_strip else part.action)
    if take.is_in_strip and not take_strip(rig):  # it has been deleted since
        switch_action(rig, take.action)

    fresh = []
    for target, empty in empties.items():
        part, is_own = getattr(take.targets, target), is_own_empty(rig, empty)
        if part.state and is_own:
            load_empty(part, empty)
        elif not part.is_baked and (is_own or (not empty and target in EFFECTORS)):
            fresh.append(target)
    character = map_rig(context, rig, stored_map(rig)) if fresh else None
    for target in fresh:
        if empty := empties[target]:
            stop(empty)
            start_afresh(rig, character, target, empty)
        else:
            add_empty(scene, rig, character, target)


def _empty_for(scene: Scene, rig: Object, take: Any, target: str) -> Object | None:
    """The take's own choice. If that is gone, the character's present empty takes its keys."""
    chosen, present = getattr(take.stored, target), getattr(settings_of(rig), target)
    if (not is_present(chosen) or chosen.library) and is_present(present) and is_own_empty(rig, present):
        chosen = present
    if not is_present(chosen):
        return chosen if getattr(take.targets, target).is_baked else None
    return make_editable(scene, rig, chosen) if is_own_empty(rig, chosen) else chosen


def _name_action(rig: Object, take: Any) -> None:
    if take.action and not take.action.library:
        take.action.name = action_name(rig, take.name)


def _unique(rig: Object, take: Any, name: str) -> str:
    """Takes are exported under their names, also as files where case does not count."""
    taken = {other.name.casefold() for other in settings_of(rig).takes if other != take}
    return next(new for n in count(1) if (new := name if n == 1 else f"{name} {n}").casefold() not in taken)


def rename_take(rig: Object, take: Any, name: str) -> None:
    earlier = take.joined_as or take.name
    put(take, "name", _unique(rig, take, name.strip() or FIRST_TAKE))
    put(take, "joined_as", take.name)
    for holder, join in product(holders_of(rig), JOINS):
        if getattr(holder, join) == earlier:
            put(holder, join, take.name)
    _name_action(rig, take)
