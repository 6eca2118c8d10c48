"""Inputs that a take was baked from and that have since been deleted. Losing one is not an edit."""

import bpy
from bpy.types import Context, Object, Scene

from ...lmaik_core.shot import TARGETS
from ..bake.fingerprint import followed
from ..blender.actions import active_action
from ..blender.objects import is_present, link_beside
from ..blender.quiet import put
from ..rigs.character import Character
from ..rigs.settings import settings_of
from . import stored_keys
from .empties import add_empty, make_editable
from .ownership import keep
from .record import baked_clips, baked_ground, baked_props, rename_props
from .settings import CLIPS, active_take, empties_of
from .takes import put_away
from .targets import directing, label


def lost_targets(rig: Object, scene: Scene) -> list[str]:
    take, present = active_take(rig), empties_of(rig, scene)
    return [target for target in TARGETS if take and getattr(take.targets, target).is_baked and target not in present]


def lost_actions(rig: Object, scene: Scene) -> list[str]:
    """The targets whose empties are there, and whose keys are not."""
    take = active_take(rig)
    empties = empties_of(rig, scene).items() if take else ()
    return [target for target, empty in empties if stored_keys.has_lost_action(getattr(take.targets, target), empty)]


def lost_props(rig: Object, scene: Scene) -> list[str]:
    """By name. One that was renamed leaves as many props as there were, and one that was let go is still there."""
    if not (names := baked_props(settings_of(rig).action)) or len(present_props(rig, scene)) >= len(names):
        return []
    return [name for name in names if not is_present(bpy.data.objects.get(name))]


def lost_clips(rig: Object) -> list[str]:
    """The base or the pose keys, by name. One that the animator only took off the take is still in the file."""
    settings = settings_of(rig)
    names = zip(CLIPS, baked_clips(settings.action), strict=False)
    return [name for clip, name in names if name and not getattr(settings, clip) and name not in bpy.data.actions]


def lost_ground(rig: Object) -> list[str]:
    """The collection, by name. Its meshes may outlive it."""
    name = baked_ground(settings_of(rig).action)
    return [name] if name and not settings_of(rig).ground and name not in bpy.data.collections else []


def follow_renamed_props(rig: Object, scene: Scene) -> None:
    take = settings_of(rig).action
    if (names := baked_props(take)) and not take.library:
        present = present_props(rig, scene)
        if present != names and len(present) == len(names):
            rename_props(take, present)


def present_props(rig: Object, scene: Scene) -> list[str]:
    return sorted(obj.name for obj in followed(rig, scene) if is_present(obj))


def describe_losses(rig: Object, scene: Scene) -> str:
    """The start of a sentence, or nothing if nothing is lost."""
    names = [
        *map(label, lost_targets(rig, scene)),
        *(f"'{name}'" for name in (*lost_props(rig, scene), *lost_ground(rig), *lost_clips(rig))),
    ]
    names += [f"{label(target)}'s action" for target in lost_actions(rig, scene)]
    if len(names) < 2:
        return "".join(f"{name} is missing" for name in names)
    return f"{', '.join(names[:-1])} and {names[-1]} are missing"


def restore(context: Context, rig: Object, character: Character) -> None:
    """Bring back each lost empty with its keys, and each prop that Blender still has."""
    settings, scene = settings_of(rig), context.scene
    for target in lost_targets(rig, scene):
        if (empty := getattr(settings, target)) is None:
            stored_keys.load(getattr(active_take(rig).targets, target), add_empty(scene, rig, character, target))
        else:
            put(settings, target, empty := make_editable(scene, rig, empty))
            if not is_present(empty):
                link_beside(scene, rig, empty)
    for prop in followed(rig, scene):
        if prop.name in baked_props(settings.action) and not is_present(prop):
            link_beside(scene, rig, prop)


def note_inputs(rig: Object, scene: Scene) -> None:
    """After a bake: what it read is what the take now depends on. The keys of an empty that is gone are kept."""
    settings, empties = settings_of(rig), empties_of(rig, scene)
    for target in TARGETS:
        keys = getattr(active_take(rig).targets, target)
        if target not in empties:
            deleted = getattr(settings, target)
            keep(active_action(deleted) if deleted else keys.action)
            put(settings, target, None)
        put(keys, "is_baked", False)
    put_away(rig)
    for target in directing(rig, empties):
        getattr(active_take(rig).targets, target).is_baked = True
