"""Finding objects, and whether they can be changed."""

from collections.abc import Iterable
from typing import Any

import bpy
from bpy.types import Context, FCurve, Object, Scene

from ...lmaik_core.errors import LmaikError
from .session import session


def armatures() -> list[Object]:
    """Those of every scene. This is asked on each redraw, so a heavy file is searched only when its objects change."""
    objects = bpy.data.objects

    def search() -> list[Any]:  # a name alone does not tell a linked object from its override
        return [(obj.name, obj.library and obj.library.filepath) for obj in objects if obj.type == "ARMATURE"]

    rigs: list[Any] = [objects.get(name) for name in session.cached(armatures, len(objects), search)]
    if all(rig and rig.type == "ARMATURE" for rig in rigs):
        return rigs
    session.forget(armatures)
    return [obj for obj in objects if obj.type == "ARMATURE"]


def ancestors(obj: Object) -> list[Object]:
    return [obj.parent, *ancestors(obj.parent)] if obj.parent else []


def is_linked(obj: Object) -> bool:
    """Whether changes to it would be lost when the file is saved."""
    return bool(obj.library or (obj.override_library and obj.override_library.is_system_override))


def is_editable(rig: Object) -> bool:
    return not (is_linked(rig) or rig.mode == "EDIT" or (rig.animation_data and rig.animation_data.use_tweak_mode))


def require_editable(rig: Object) -> None:
    if is_linked(rig):
        raise LmaikError(f"'{rig.name}' is linked; use Object > Library Override > Make on it first")
    if rig.mode == "EDIT":
        raise LmaikError(f"'{rig.name}' is in Edit Mode; leave it first")
    if rig.animation_data and rig.animation_data.use_tweak_mode:
        raise LmaikError(f"'{rig.name}' is editing an NLA strip; press Tab in the NLA editor first")


def in_scene(obj: Object | None, scene: Scene) -> bool:
    return obj is not None and (
        scene.objects.get(obj.name) == obj or (bool(obj.library or obj.override_library) and scene in obj.users_scene)
    )


def is_present(obj: Object | None) -> bool:
    """A deleted object lives on, in no scene, for as long as a rig points at it."""
    return obj is not None and (in_scene(obj, bpy.context.scene) or bool(obj.users_scene))


def select_only(context: Context, obj: Object) -> None:
    if context.view_layer.objects.get(obj.name) != obj:
        raise LmaikError(f"'{obj.name}' is in an excluded collection; tick that collection in the Outliner")
    if context.mode != "OBJECT":
        bpy.ops.object.mode_set(mode="OBJECT")
    for other in context.selected_objects:
        other.select_set(False)
    obj.hide_set(False)
    obj.select_set(True)
    context.view_layer.objects.active = obj


def link_beside(scene: Scene, rig: Object, empty: Object) -> None:
    """In the character's own collection, so that it is linked, appended and hidden along with it."""
    homes = [
        home for home in rig.users_collection if not (home.library or home.override_library or home.is_embedded_data)
    ]
    next(iter(homes), scene.collection).objects.link(empty)


def movers_of(objects: Iterable[Object], short_of: Object | None = None) -> set[Object]:
    """Every object that places these, however indirectly."""
    found, waiting = set(), list(objects)
    while waiting:
        for mover in direct_movers(waiting.pop()):
            if mover != short_of and mover not in found:
                found.add(mover)
                waiting.append(mover)
    return found


def direct_movers(obj: Object) -> list[Object]:
    """Its parent, and what its constraints and drivers read."""
    variables = (variable for fcurve in placing_drivers(obj) for variable in fcurve.driver.variables)
    read = [target.id for variable in variables for target in variable.targets]
    return [mover for mover in (obj.parent, *constraint_targets(obj), *read) if isinstance(mover, Object)]


def constraint_targets(holder: Any) -> list[Object]:
    users = (user for constraint in active_constraints(holder) for user in getattr(constraint, "targets", [constraint]))
    return [target for user in users if (target := getattr(user, "target", None))]


def placing_drivers(obj: Object) -> list[FCurve]:
    drivers = obj.animation_data.drivers if obj.animation_data and obj.type != "ARMATURE" else ()
    return [fcurve for fcurve in drivers if not fcurve.mute]


def active_constraints(holder: Any) -> list[Any]:
    return [constraint for constraint in holder.constraints if constraint.enabled and constraint.is_valid]
