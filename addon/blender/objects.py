"""Finding objects, and whether they can be changed."""

from typing import Any

import bpy
from bpy.types import Context, Object, Scene

from ...lmaik_core.errors import LmaikError

# The names and libraries of the armatures, and how many objects there were when they were found.
_known: tuple[list[Any], int] = ([], -1)


def _key(obj: Object) -> Any:
    """A name alone does not tell a linked object from its override."""
    return obj.name, obj.library.filepath if obj.library else None


def armatures() -> list[Object]:
    """Those of every scene. This is asked on each redraw, so a heavy file is searched only when its objects change."""
    global _known
    objects = bpy.data.objects
    rigs: list[Any] = [objects.get(name) for name in _known[0]]
    if len(objects) != _known[1] or not all(rig and rig.type == "ARMATURE" for rig in rigs):
        rigs = [obj for obj in objects if obj.type == "ARMATURE"]
        _known = ([_key(rig) for rig in rigs], len(objects))
    return rigs


def forget_armatures() -> None:
    global _known
    _known = ([], -1)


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
    homes = [home for home in rig.users_collection if not (home.library or home.override_library)]
    next(iter(homes), scene.collection).objects.link(empty)
