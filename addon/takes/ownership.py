"""Whose an action is, and keeping every action that a take lets go of."""

import re
from typing import Any

import bpy
from bpy.types import Action, Object

from ..blender.actions import active_action, assign, players
from ..blender.groups import pointers, put
from ..blender.objects import armatures, is_present
from ..rigs.settings import settings_of
from .record import Record
from .settings import active_take

FIRST_TAKE = "Take"
MADE_BASE = "lmaik_base"
_OURS = "LMA-IK"
_OWNED = {"action", "poses", "route"}
_MADE = "lmaik_made"  # in an action that the add-on made and no take holds: the name that it had then
_LONGEST_STEM = 55  # bytes that are left of a name when Blender has cut it short and numbered it


def keep(action: Action | None) -> None:
    """Let an action that the add-on has pointed at, or stopped from playing, outlive a save whoever lets go of it.

    A take holds its own action until `set_aside`, so a fake user on that is always the animator's doing.
    """
    if action and not (action.library or action.use_fake_user or (Record(action) and _is_of_a_take(action))):
        action.use_fake_user = True


def _is_of_a_take(action: Action) -> bool:
    return any(take.action == action for rig in armatures() for take in settings_of(rig).takes)


def set_action(rig: Object, action: Action | None) -> None:
    put(settings_of(rig), "action", action)
    put(active_take(rig), "action", action)


def action_name(rig: Object, take_name: str) -> str:
    return f"{rig.name} {_OURS}" if take_name == FIRST_TAKE else take_name


def switch_action(block: Any, action: Action | None, slot: str = "") -> None:
    """Play another action, and keep the one that stops."""
    if (earlier := active_action(block)) or action:
        assign(block, action, slot)
        keep(earlier)


def set_aside(action: Action | None) -> None:
    """Make it an ordinary action, which no bake will touch."""
    if action and not action.library:
        Record(action).erase()
        action[_MADE] = action.name
        keep(action)


def make_base(action: Action, name: str) -> Action:
    """Mark an action that was made only to be a take's base."""
    action.name, action[MADE_BASE] = name, True
    set_aside(action)
    return action


def is_leftover(action: Action) -> bool:
    """Whether the add-on made it, and the animator has not made it theirs by renaming it."""
    made_as = action.get(_MADE)
    return bool(Record(action) or action.get(MADE_BASE) or (made_as and _is_named(action, made_as)))


def has_own_name(action: Action, take_name: str) -> bool:
    """Whether the animator has given the action a name that neither the add-on nor Blender would."""
    return not (_is_named(action, take_name) or _stem(action.name).endswith(f" {_OURS}"))


def _is_named(action: Action, name: str) -> bool:
    stem = _stem(action.name)
    return stem == _stem(name) or (name.startswith(stem) and len(stem.encode()) >= _LONGEST_STEM)


def _stem(name: str) -> str:
    return re.sub(r"\.\d+$", "", name)


def is_foreign(rig: Object, action: Action) -> bool:
    """Whether it is another file's, or anything but this character uses it."""
    return bool(action.library or action.override_library or bpy.data.user_map(subset=[action])[action] - {rig})


def is_shared(rig: Object, action: Action, own_strip: Any = None) -> bool:
    """Whether a change to the active take's action or poses would change anything else."""
    settings, take = settings_of(rig), active_take(rig)
    own = [(settings, "action"), (take, "action"), (settings, "poses"), (take.stored, "poses")]
    uses = [*(getattr(*pointer) for pointer in own), active_action(rig), own_strip and own_strip.action].count(action)
    if action.users <= uses + action.use_fake_user and not (action.library or action.override_library):
        return False
    # The count alone is no proof: Blender leaves it too high on duplicating a rig, or opening an older file.
    others = [player.action for player in players(rig) if player not in (own_strip, rig.animation_data)]
    others += [getattr(*pointer) for pointer in pointers(settings) if pointer not in own]
    return action in others or is_foreign(rig, action)


def owned(group: Any) -> list[tuple[Any, str]]:
    """Where a take's item, or a rig's settings, point at what belongs to a take. All else is only borrowed."""
    found = [(holder, name) for holder, name in pointers(group) if name in _OWNED]
    return [pointer for pointer in found if not isinstance(block := getattr(*pointer), Object) or is_present(block)]
