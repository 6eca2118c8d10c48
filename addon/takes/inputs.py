"""What a take depends on outside its settings. If any of that is deleted, the take keeps its motion."""

from typing import Any

import bpy
from bpy.types import Collection, Object, Scene

from ...lmaik_core.shot import TARGETS
from ..blender.actions import active_action
from ..blender.ground import solid_objects
from ..blender.groups import put
from ..blender.meshes import carrying_rigs
from ..blender.objects import ancestors, armatures, is_present, link_beside, movers_of
from ..rigs.character import Character
from ..rigs.settings import settings_of, stored_map
from .empties import add_empty, make_editable
from .ownership import keep
from .parts import has_lost_action, load_empty
from .record import Record
from .settings import active_take, clips_of, empties_of, take_settings
from .takes import put_away
from .targets import directing, label

_KINDS = ("objects", "collections", "actions")


def scenery(rig: Object) -> list[Any]:
    """The objects and collections that the take points at, other than its empties."""
    names = (prop.identifier for prop in take_settings(rig) if prop.type == "POINTER")
    values = (getattr(settings_of(rig), name) for name in names if name not in TARGETS)
    props = (carry.prop for carry in settings_of(rig).carries)
    return [value for value in (*values, *props) if isinstance(value, Object | Collection)]


def ground_objects(collection: Collection) -> list[Object]:
    """Characters, and whatever they wear or hold, are no ground."""
    held = {carry.prop for rig in armatures() for carry in settings_of(rig).carries}
    loose = (obj for obj in solid_objects(collection) if not held or held.isdisjoint((obj, *ancestors(obj))))
    return [obj for obj in loose if not any(map(stored_map, carrying_rigs(obj)))]


def _followed(rig: Object, scene: Scene) -> set[Object]:
    """The other objects that a bake depends on, such as the prop that a hand is on."""
    empties = empties_of(rig, scene)
    props = {obj for one in scenery(rig) for obj in (ground_objects(one) if isinstance(one, Collection) else [one])}
    return (props | movers_of([*props, *directing(rig, empties).values()], short_of=rig)) - {*empties.values()}


def input_names(rig: Object, scene: Scene) -> list[list[str]]:
    """Of the objects, collections and actions that the take is made from now."""
    objects = filter(is_present, _followed(rig, scene))
    collections = (one for one in scenery(rig) if isinstance(one, Collection))
    return [sorted(block.name for block in blocks) for blocks in (objects, collections, set(clips_of(rig)))]


def _baked_names(rig: Object) -> list[list[str]]:
    record = Record(settings_of(rig).action)
    in_0_3 = record.get("props", []), [record.get("ground", "")], record.get("clips", [])
    return record.get("needs", [[*filter(None, names)] for names in in_0_3])


def follow_renamed_inputs(rig: Object, scene: Scene) -> None:
    if any(baked := _baked_names(rig)) and not (take := settings_of(rig).action).library:
        pairs = zip(input_names(rig, scene), baked, strict=True)
        if (names := [new if len(new) == len(old) else old for new, old in pairs]) != baked:
            Record(take).update(needs=names)


def lost_targets(rig: Object, scene: Scene) -> list[str]:
    take, present = active_take(rig), empties_of(rig, scene)
    return [target for target in TARGETS if take and getattr(take.targets, target).is_baked and target not in present]


def describe_missing(rig: Object, scene: Scene) -> str:
    """The start of a sentence, or nothing if nothing is missing."""
    take, names = active_take(rig), [*map(label, lost_targets(rig, scene))]
    if any(baked := _baked_names(rig)):
        # One that was renamed leaves as many as there were, and one that was only let go of is still in the file.
        for kind, old, new in zip(_KINDS, baked, input_names(rig, scene), strict=True):
            exists: Any = is_present if kind == "objects" else bool
            names += [
                f"'{name}'" for name in old if len(new) < len(old) and not exists(getattr(bpy.data, kind).get(name))
            ]
    for target, empty in empties_of(rig, scene).items() if take else ():
        names += [f"{label(target)}'s action"] * has_lost_action(getattr(take.targets, target), empty)
    if len(names) < 2:
        return "".join(f"{name} is missing" for name in names)
    return f"{', '.join(names[:-1])} and {names[-1]} are missing"


def restore_inputs(scene: Scene, rig: Object, character: Character) -> None:
    """Bring back each lost empty with its keys, and each prop that Blender still has."""
    settings = settings_of(rig)
    for target in lost_targets(rig, scene):
        if (empty := getattr(settings, target)) is None:
            load_empty(getattr(active_take(rig).targets, target), add_empty(scene, rig, character, target))
        else:
            put(settings, target, empty := make_editable(scene, rig, empty))
            if not is_present(empty):
                link_beside(scene, rig, empty)
    for prop in _followed(rig, scene):
        if prop.name in _baked_names(rig)[0] and not is_present(prop):
            link_beside(scene, rig, prop)


def note_inputs(rig: Object, scene: Scene) -> None:
    """After a bake: what it read is what the take now depends on."""
    settings, empties, targets = settings_of(rig), empties_of(rig, scene), active_take(rig).targets
    Record(settings.action).update(needs=input_names(rig, scene))
    for target in TARGETS:
        if target not in empties and (deleted := getattr(settings, target)):
            keep(active_action(deleted))
            put(settings, target, None)
        put(getattr(targets, target), "is_baked", False)
    put_away(rig)
    for target in directing(rig, empties):
        getattr(targets, target).is_baked = True
