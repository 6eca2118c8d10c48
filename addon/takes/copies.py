"""A duplicated character starts out pointing at the original's empties and actions. It gets its own."""

from typing import Any
from uuid import uuid4

from bpy.types import Action, Object, Scene

from ...lmaik_core.shot import EFFECTORS, TARGETS
from ..blender.actions import active_action
from ..blender.objects import armatures, is_present
from ..blender.quiet import put
from ..blender.transforms import still_world
from ..rigs.settings import settings_of
from . import stored_keys
from .empties import own_copy, play_instead
from .record import baked_digest


def separate_if_copied(rig: Object, scene: Scene) -> None:
    """Blender copies a rig's `identity` with it. Copies from before it had one are known by their shared feet."""
    settings = settings_of(rig)
    feet = {getattr(settings, foot) for foot in EFFECTORS[2:]} - {None}

    def is_twin(other: Object) -> bool:
        theirs = settings_of(other)
        if settings.identity:
            return theirs.identity == settings.identity
        return any(getattr(theirs, foot) in feet for foot in EFFECTORS[2:])

    twins = [other for other in armatures() if other != rig and not other.library and is_twin(other)]
    original = min([rig, *twins], key=_seniority)
    if original != rig:
        _separate(rig, original, scene)
    if original != rig or not settings.identity:
        settings.identity = uuid4().hex


def _seniority(rig: Object) -> tuple[bool, int]:
    """The original is the older one, which a reopened file tells only by whom the feet hang from."""
    feet = (getattr(settings_of(rig), foot) for foot in EFFECTORS[2:])
    return any(foot and foot.parent not in {None, rig} for foot in feet), rig.session_uid


def _separate(rig: Object, original: Object, scene: Scene) -> None:
    settings = settings_of(rig)
    theirs = {getattr(holder, name) for holder, name in _pointers(original)} - {None}
    theirs |= {active_action(obj) for obj in theirs if isinstance(obj, Object) and obj != original} - {None}
    copies: dict[Any, Any] = {}
    playing = active_action(rig)
    if settings.action and playing not in theirs and baked_digest(playing) == baked_digest(settings.action) != "":
        copies[settings.action] = playing  # Blender has made this copy itself

    for target in TARGETS:
        empty = getattr(settings, target)
        if empty in theirs and is_present(empty) and empty.type == "EMPTY" and empty not in copies:
            copies[empty] = copy = own_copy(scene, rig, empty)
            if keys := active_action(empty):
                copies[keys] = active_action(copy)
            _hand_over(copy, original, rig)
    for route in {holder.route for holder in (settings, *(take.stored for take in settings.takes))} - {None}:
        if route.parent == original and is_present(route):  # a cycle's, which the character carries
            copies[route] = copy = own_copy(scene, rig, route)
            copy.data = route.data.copy()
            _hand_over(copy, original, rig)
    for holder, name in _pointers(rig):
        value = getattr(holder, name)
        if isinstance(value, Action) and value in theirs and value not in copies and not value.library:
            copies[value] = value.copy()
        if value in copies:
            put(holder, name, copies[value])
    for obj in filter(None, (rig, *(getattr(settings, target) for target in TARGETS))):
        keys = active_action(obj)
        if obj not in theirs and keys and keys in theirs and not keys.library and (obj != rig or keys in copies):
            play_instead(obj, copies[keys] if keys in copies else keys.copy())
    world = still_world(original) if copies else None  # a character that was appended twice shares nothing
    for keys in (getattr(take.targets, target) for take in settings.takes for target in TARGETS):
        if world and keys.state and not (keys.parent or keys.is_carried):
            stored_keys.carry(keys, world.inverted_safe())


def _hand_over(empty: Object, original: Object, rig: Object) -> None:
    """The copy's keys lie as far from the original's as the copy itself does. One on a prop stays on it."""
    inverse = empty.matrix_parent_inverse.copy()
    if empty.parent is None and (world := still_world(original)) is not None:
        inverse = world.inverted_safe()
    elif empty.parent != original:
        return
    kind = empty.parent_type
    empty.parent, empty.parent_type, empty.matrix_parent_inverse = rig, kind, inverse


def _pointers(rig: Object) -> list[tuple[Any, str]]:
    """Every place where the rig's settings point at an empty, its parent, a route or an action of its own."""
    settings = settings_of(rig)
    found = [(settings, name) for name in ("action", "route", *TARGETS)]
    for take in settings.takes:
        found += [(take, "action"), (take, "draft"), *((take.stored, name) for name in ("route", *TARGETS))]
        found += [(getattr(take.targets, target), name) for target in TARGETS for name in ("action", "parent")]
    return found
