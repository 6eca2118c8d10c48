"""Finding the rig that the user means, and its empties."""

from typing import Any

import bpy
from bpy.types import Context, Object, Scene

from ...lmaik_core.errors import LmaikError
from ...lmaik_core.shot import TARGETS

NO_RIG = "Select a character's armature, or press Add Mannequin"

# The names of the armatures, and how many objects there were when they were found.
_known: tuple[list[str], int] = ([], -1)


def settings_of(rig: Object) -> Any:
    """The rig's `properties.Settings`."""
    return rig.lmaik  # type: ignore[attr-defined]


def armatures() -> list[Object]:
    """Those of every scene. This is asked on each redraw, so a heavy file is searched only when its objects change."""
    global _known
    objects = bpy.data.objects
    rigs: list[Any] = [objects.get(name) for name in _known[0]]
    if len(objects) != _known[1] or not all(rig and rig.type == "ARMATURE" for rig in rigs):
        rigs = [obj for obj in objects if obj.type == "ARMATURE"]
        _known = ([rig.name for rig in rigs], len(objects))
    return rigs


def forget_armatures() -> None:
    global _known
    _known = ([], -1)


def active_rig(context: Context) -> Object | None:
    """The active armature, or the armature of the active empty or mesh."""
    active = context.view_layer.objects.active
    if active is None or active.type == "ARMATURE":
        return active
    rigs = armatures()
    for rig in rigs:
        settings = settings_of(rig)
        if any(getattr(settings, target) == active for target in TARGETS) and in_scene(rig, context.scene):
            return rig
    if deformer := active.find_armature():
        return deformer
    if active.parent and active.parent.type == "ARMATURE":
        return active.parent
    # Importers often put the armature under an empty, and leave that one active.
    below = [rig for rig in rigs if active in ancestors(rig)]
    return below[0] if len(below) == 1 else None


def ancestors(obj: Object) -> list[Object]:
    return [obj.parent, *ancestors(obj.parent)] if obj.parent else []


def require_rig(context: Context) -> Object:
    if (rig := active_rig(context)) is None:
        raise LmaikError(NO_RIG)
    return rig


def require_editable(rig: Object) -> None:
    if rig.library or (rig.override_library and rig.override_library.is_system_override):
        raise LmaikError(f"'{rig.name}' is linked; use Object > Library Override > Make on it first")
    if rig.mode == "EDIT":
        raise LmaikError(f"'{rig.name}' is in Edit Mode; leave it first")
    if rig.animation_data and rig.animation_data.use_tweak_mode:
        raise LmaikError(f"'{rig.name}' is editing an NLA strip; press Tab in the NLA editor first")


def in_scene(obj: Object | None, scene: Scene) -> bool:
    return obj is not None and scene.objects.get(obj.name) == obj


def empties_of(rig: Object, scene: Scene) -> dict[str, Object]:
    """By target. A deleted empty lives on for as long as the rig points at it, so those are left out."""
    settings = settings_of(rig)
    empties = {target: empty for target in TARGETS if (empty := getattr(settings, target))}
    return {target: empty for target, empty in empties.items() if in_scene(empty, scene) or empty.users_scene}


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
