"""Finding the rig that the user means, and its empties."""

from typing import Any

import bpy
from bpy.types import Context, Object, Scene

from ...lmaik_core.errors import LmaikError
from ...lmaik_core.shot import TARGETS

CLIPS = ("base", "poses")
"""The settings that hold the actions which a take is made over."""
NO_RIG = "Select a character's armature, or press Add Mannequin"
_BUILT_IN = {"rna_type", "name"}

# The names and libraries of the armatures, and how many objects there were when they were found.
_known: tuple[list[Any], int] = ([], -1)


def settings_of(rig: Object) -> Any:
    """The rig's `properties.Settings`."""
    return rig.lmaik  # type: ignore[attr-defined]


def active_take(rig: Object) -> Any:
    """The `properties.Take` whose settings the rig has now, or None before Set Up."""
    settings = settings_of(rig)
    return settings.takes[min(settings.loaded_take, len(settings.takes) - 1)] if settings.takes else None


def take_settings(rig: Object) -> list[Any]:
    """The RNA definition of each setting that belongs to a take."""
    take = settings_of(rig).bl_rna.properties["takes"].fixed_type
    return [prop for prop in take.properties["stored"].fixed_type.properties if prop.identifier not in _BUILT_IN]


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


def empties_of(rig: Object, scene: Scene) -> dict[str, Object]:
    """By target, without those that have been deleted."""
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
