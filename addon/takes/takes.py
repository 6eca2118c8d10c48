"""A character's named takes.

`rig.lmaik` holds the settings of the active take, and the empties hold its keys. Choosing another puts both away in
the take's item of `rig.lmaik.takes`, and brings out those of the other.
"""

from itertools import count
from typing import Any

from bpy.types import Action, Context, Object, Scene

from ...lmaik_core.errors import LmaikError
from ...lmaik_core.shot import EFFECTORS, TARGETS
from ..blender.actions import active_action, assign, bound_curves, by_channel
from ..blender.objects import is_present, require_editable
from ..blender.quiet import put, quietly
from ..blender.transforms import still_world
from ..rigs.settings import settings_of, stored_map
from . import nla, stored_keys
from .empties import add_empty, make_editable, map_rig, start_afresh
from .ownership import FIRST_TAKE, action_name, follow_held_object, is_playing_take, keep, put_at_rest, set_aside
from .settings import active_take, empties_of, take_settings
from .targets import directing

# What describes the set or the output, and not the performance, carries over to a new take.
_INHERITED = {"use_floor", "floor", "ground", "use_reduce", "tolerance", "model_path", *TARGETS}


def is_untouched(scene: Scene, rig: Object) -> bool:
    """Whether the active take has no bake, and nothing to make one from."""
    settings = settings_of(rig)
    is_begun = settings.action or settings.base or settings.poses or settings.route
    return not (is_begun or directing(rig, empties_of(rig, scene)))


def add_first_take(rig: Object, name: str = FIRST_TAKE) -> None:
    settings = settings_of(rig)
    with quietly():
        take = settings.takes.add()
        take.name, take.action, settings.take_index, settings.loaded_take = name, settings.action, 0, 0
    put_away(rig)


def new_take(context: Context, rig: Object, name: str, *, copy: bool) -> None:
    """Add a take and make it active: a copy of the active one, or one with no keys and default sliders."""
    settings = settings_of(rig)
    map_rig(context, rig, stored_map(rig))  # a rig that cannot be read is refused before anything changes
    nla.stop_tweaking(rig)
    put_away(rig)
    with quietly():
        take = settings.takes.add()
        source = settings.takes[settings.loaded_take]  # adding an item moves the others
        take.name = _unique(rig, take, name.strip() or (source.name if copy else FIRST_TAKE))
        for prop in take_settings(rig):
            if copy or prop.identifier in _INHERITED:
                setattr(take.stored, prop.identifier, getattr(source.stored, prop.identifier))
        for target in TARGETS if copy else ():
            old, new = getattr(source.targets, target), getattr(take.targets, target)
            new.action, new.parent = _copied(old.action), old.parent
            new.state, new.is_baked, new.is_carried = old.state, old.is_baked, old.is_carried
        if copy:
            take.action, take.draft = _copied(source.action), None if source.action else _copied(source.draft)
            _name_action(rig, take)
        for target in () if copy else TARGETS:
            if not stored_keys.is_own(rig, getattr(take.stored, target)):
                setattr(take.stored, target, None)
    _bring_out(context, rig, len(settings.takes) - 1)


def choose_take(context: Context, rig: Object, index: int) -> None:
    settings = settings_of(rig)
    index = min(index, len(settings.takes) - 1)
    try:
        if settings.takes and index != settings.loaded_take:
            require_editable(rig)
            nla.stop_tweaking(rig)
            put_away(rig)
            _bring_out(context, rig, index)
    finally:
        put(settings, "take_index", settings.loaded_take)


def rename_take(rig: Object, take: Any, name: str) -> None:
    put(take, "name", _unique(rig, take, name.strip() or FIRST_TAKE))
    _name_action(rig, take)


def remove_take(context: Context, rig: Object) -> Action | None:
    """Remove the active take. Its action, which is returned, and its keys stay in the file as ordinary actions."""
    require_editable(rig)
    settings = settings_of(rig)
    index = settings.loaded_take
    reference: Any = rig.override_library and rig.override_library.reference
    if reference and index < len(settings_of(reference).takes):
        raise LmaikError(f"'{active_take(rig).name}' comes from the linked file; remove it there")
    if len(settings.takes) == 1:
        new_take(context, rig, "", copy=False)
    else:
        choose_take(context, rig, index - 1 if index else 1)
    take = settings.takes[index]
    action = take.action
    set_aside(action)
    for kept in (
        take.draft,
        take.stored.base,
        take.stored.poses,
        take.stored.last_clip,
        take.stored.manner_clip,
        *(getattr(take.targets, target).action for target in TARGETS),
    ):
        keep(kept)
    with quietly():
        settings.takes.remove(index)
        settings.take_index = settings.loaded_take = max(index - 1, 0)
    return action


def put_away(rig: Object) -> None:
    """Bring the active take's item up to date. A deleted empty's keys stay in it, as the way back."""
    settings, take = settings_of(rig), active_take(rig)
    for prop in take_settings(rig):
        put(take.stored, prop.identifier, getattr(settings, prop.identifier))
    put(take, "action", settings.action)
    put(take, "draft", None if settings.action else active_action(rig))
    nla.note_layer(rig, take)
    for target in TARGETS:
        keys = getattr(take.targets, target)
        if empty := getattr(settings, target):
            if not stored_keys.has_lost_action(keys, empty):
                stored_keys.store(keys, empty)
        elif not keys.is_baked:
            stored_keys.forget(keys)


def _bring_out(context: Context, rig: Object, index: int) -> None:
    settings, scene = settings_of(rig), context.scene
    take = settings.takes[index]
    empties = {target: _empty_for(scene, rig, take, target) for target in TARGETS}
    for target in TARGETS:
        if stored_keys.is_own(rig, empty := getattr(settings, target)) and not empty.library:
            stored_keys.strip(empty)
    stays_put = is_playing_take(rig) and still_world(rig) is not None
    _play(rig, take.action or take.draft)
    with quietly():
        settings.take_index = settings.loaded_take = index
        settings.action = take.action
        for prop in take_settings(rig):
            setattr(settings, prop.identifier, empties.get(prop.identifier, getattr(take.stored, prop.identifier)))
    nla.put_under_layers(rig, take)
    if stays_put:
        follow_held_object(rig)

    fresh = []
    for target, empty in empties.items():
        keys = getattr(take.targets, target)
        if keys.state and stored_keys.is_own(rig, empty):
            stored_keys.load(keys, empty)
        elif not keys.is_baked and (stored_keys.is_own(rig, empty) or (not empty and target in EFFECTORS)):
            fresh.append(target)
    character = map_rig(context, rig, stored_map(rig)) if fresh else None
    for target in fresh:
        if empty := empties[target]:
            stored_keys.strip(empty)
            start_afresh(rig, character, target, empty)
        else:
            add_empty(scene, rig, character, target)


def _empty_for(scene: Scene, rig: Object, take: Any, target: str) -> Object | None:
    """The take's own choice. If that is gone, the character's present empty takes its keys."""
    chosen, present = getattr(take.stored, target), getattr(settings_of(rig), target)
    if (not is_present(chosen) or chosen.library) and is_present(present) and stored_keys.is_own(rig, present):
        chosen = present
    if not is_present(chosen):
        return chosen if getattr(take.targets, target).is_baked else None
    return make_editable(scene, rig, chosen) if stored_keys.is_own(rig, chosen) else chosen


def _play(rig: Object, action: Action | None) -> None:
    """With nothing left of the pose that the last action gave it."""
    earlier = active_action(rig)
    for channel in by_channel(bound_curves(rig.animation_data)):
        put_at_rest(rig, channel)
    if earlier or action:
        assign(rig, action)
    keep(earlier)


def _copied(action: Action | None) -> Action | None:
    return action and action.copy()


def _name_action(rig: Object, take: Any) -> None:
    if take.action and not take.action.library:
        take.action.name = action_name(rig, take.name)


def _unique(rig: Object, take: Any, name: str) -> str:
    """Takes are exported under their names, also as files where case does not count."""
    taken = {other.name.casefold() for other in settings_of(rig).takes if other != take}
    return next(new for n in count(1) if (new := name if n == 1 else f"{name} {n}").casefold() not in taken)
