"""Keeping a character's takes in step with what Blender did to it. Nothing here changes a baked motion."""

from bpy.types import Context, Object, Scene

from ...lmaik_core.shot import EFFECTORS
from ..blender.objects import armatures, is_editable, require_editable
from ..blender.session import session
from ..rigs.character import Character
from ..rigs.settings import stored_map
from ..rigs.skin import fit_shape
from .copies import separate_if_copied
from .empties import add_empty, map_rig
from .holding import show_carries
from .inputs import describe_missing, follow_renamed_inputs, restore_inputs
from .parts import store_body
from .ranges import follow_keys
from .retime import follow_scaled_keys
from .rig_edits import follow_rig_edits
from .seeds import step_seed
from .settings import active_take, empties_of, is_set_up
from .upgrade import upgrade
from .visits import clear_visits, visitor


def set_up(context: Context, rig: Object) -> Character:
    """Keeps the mapping and the empties that the rig already has, and brings back those that it has lost."""
    scene, known = context.scene, is_set_up(rig)
    session.forget(armatures)
    tidy(rig, scene)
    # Before the first Set Up, a blank role is one that the animator has left for it to find.
    character = map_rig(context, rig, {role: name for role, name in stored_map(rig).items() if name or known})
    fit_shape(scene, rig, character)
    restore_empties(context, rig, character)
    return character


def make_ready(context: Context, rig: Object) -> None:
    """Set up and tidy, with a take to add to."""
    require_editable(rig)
    if not is_set_up(rig):
        set_up(context, rig)
    tidy(rig, context.scene)


def restore_empties(context: Context, rig: Object, character: Character) -> None:
    scene = context.scene
    restore_inputs(scene, rig, character)
    for target in EFFECTORS:
        if target not in empties_of(rig, scene):
            add_empty(scene, rig, character, target)
    tidy(rig, scene)


def tidy(rig: Object, scene: Scene) -> None:
    if not (is_set_up(rig) and is_editable(rig)):
        return
    separate_if_copied(rig, scene)
    upgrade(rig, scene)
    clear_visits(rig)
    if follow_rig_edits(rig) and not visitor(rig):
        store_body(active_take(rig).armature, rig)  # its new place, to come back to
    follow_renamed_inputs(rig, scene)
    step_seed(rig)
    show_carries()
    if not describe_missing(rig, scene):
        follow_scaled_keys(rig, scene)
        follow_keys(rig, scene)
