"""Keeping a character's takes in step with what Blender did to it. Nothing here changes a baked motion."""

from bpy.types import Context, Object, Scene

from ...lmaik_core.shot import EFFECTORS, TARGETS
from ..blender.actions import active_action
from ..blender.objects import forget_armatures, is_editable, is_linked
from ..blender.quiet import put
from ..rigs.character import Character
from ..rigs.settings import settings_of, stored_map
from ..rigs.skin import fit_shape
from . import losses, stored_keys
from .copies import separate_if_copied
from .empties import add_empty, hang, map_rig
from .ownership import FIRST_TAKE, has_own_name
from .ranges import follow_keys, followed_range
from .rig_edits import follow_rig_edits
from .settings import active_take, empties_of
from .takes import add_first_take
from .targets import is_free


def is_set_up(rig: Object) -> bool:
    settings = settings_of(rig)
    return bool(settings.takes or settings.action or any(getattr(settings, target) for target in TARGETS))


def set_up(context: Context, rig: Object) -> Character:
    """Keeps the mapping and the empties that the rig already has, and brings back those that it has lost."""
    scene, known = context.scene, is_set_up(rig)
    forget_armatures()
    tidy(rig, scene)
    # Before the first Set Up, a blank role is one that the animator has left for it to find.
    character = map_rig(context, rig, {role: name for role, name in stored_map(rig).items() if name or known})
    fit_shape(scene, rig, character)
    restore_empties(context, rig, character)
    return character


def restore_empties(context: Context, rig: Object, character: Character) -> None:
    scene = context.scene
    losses.restore(context, rig, character)
    for target in EFFECTORS:
        if target not in empties_of(rig, scene):
            add_empty(scene, rig, character, target)
    tidy(rig, scene)


def tidy(rig: Object, scene: Scene) -> None:
    if not (is_set_up(rig) and is_editable(rig)):
        return
    separate_if_copied(rig, scene)
    if not settings_of(rig).takes:
        _upgrade(rig, scene)
    follow_rig_edits(rig)
    losses.follow_renamed_props(rig, scene)
    if not (losses.lost_targets(rig, scene) or losses.lost_actions(rig, scene) or losses.lost_clips(rig)):
        follow_keys(rig, scene)


def _upgrade(rig: Object, scene: Scene) -> None:
    """Give a character its first take. One from 0.2.0 or earlier has all that it needs in its settings."""
    settings = settings_of(rig)
    empties = {target: empty for target in TARGETS if (empty := getattr(settings, target))}
    for empty in empties.values():
        if empty.parent is None and not (empty.constraints or is_linked(empty)) and stored_keys.is_own(rig, empty):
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
    add_first_take(rig, settings.action.name if named else FIRST_TAKE)
    for target, empty in empties.items() if settings.action else ():
        getattr(active_take(rig).targets, target).is_baked = not is_free(rig, target, empty)
