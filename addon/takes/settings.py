"""Finding the rig that the user means, its active take and its empties."""

from itertools import product
from typing import Any

from bpy.types import Action, Context, Object, Scene

from ...lmaik_core.errors import LmaikError
from ...lmaik_core.shot import SLIDERS, TARGETS
from ..blender.groups import fields
from ..blender.objects import ancestors, armatures, in_scene
from ..blender.session import session
from ..rigs.settings import settings_of

CLIPS = ("base", "poses")
"""The settings that hold the actions which a take is made over."""
JOINS = ("starts_on", "ends_on")
"""The settings that name the takes whose cycles a take starts and ends on."""
MANNER_SETTINGS = ("manner_data", "manner_source", "manner", "manner_strength")
"""All that makes a take's manner what it is."""

STYLE_SETTINGS = ("preset", "strength", *SLIDERS, *MANNER_SETTINGS, "manner_is_presets")

NO_RIG = "Select a character's armature, or press Add Mannequin"


def active_take(rig: Object) -> Any:
    """The `properties.Take` whose settings the rig has now, or None before Set Up."""
    settings = settings_of(rig)
    return settings.takes[min(settings.loaded_take, len(settings.takes) - 1)] if settings.takes else None


def take_settings(rig: Object) -> list[Any]:
    """The RNA definition of each setting that belongs to a take."""
    stored = settings_of(rig).bl_rna.properties["takes"].fixed_type.properties["stored"].fixed_type
    return session.cached(take_settings, None, lambda: fields(stored))


def style_of(settings: Any) -> dict[str, Any]:
    return {name: getattr(settings, name) for name in STYLE_SETTINGS}


def is_set_up(rig: Object) -> bool:
    settings = settings_of(rig)
    return bool(settings.takes or settings.action or any(getattr(settings, target) for target in TARGETS))


def holders_of(rig: Object) -> list[Any]:
    """Everything that has a take's settings."""
    return [settings_of(rig), *(take.stored for take in settings_of(rig).takes)]


def clip_pointers(rig: Object) -> list[tuple[Any, str]]:
    """Each holder and name under which some take has a base, pose keys or the clip of a move."""
    moves = ((move, "clip") for take in settings_of(rig).takes for move in take.moves)
    return [pointer for pointer in (*product(holders_of(rig), CLIPS), *moves) if getattr(*pointer)]


def clips_of(rig: Object) -> list[Action]:
    """Those of the active take."""
    settings = settings_of(rig)
    return [*filter(None, (*(getattr(settings, name) for name in CLIPS), *(move.clip for move in settings.moves)))]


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


def require_rig(context: Context) -> Object:
    if (rig := active_rig(context)) is None:
        raise LmaikError(NO_RIG)
    return rig


def empties_of(rig: Object, scene: Scene) -> dict[str, Object]:
    """By target, without those that have been deleted."""
    settings = settings_of(rig)
    empties = {target: empty for target in TARGETS if (empty := getattr(settings, target))}
    return {target: empty for target, empty in empties.items() if in_scene(empty, scene) or empty.users_scene}
