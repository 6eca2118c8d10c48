"""A duplicated character starts out pointing at the original's empties and actions. It gets its own."""

from typing import Any
from uuid import uuid4

import numpy as np
from bpy.types import Object, Scene

from ...lmaik_core.shot import EFFECTORS, TARGETS
from ..blender.actions import active_action, play_instead, players, playing_strips
from ..blender.groups import pointers, put
from ..blender.objects import armatures, is_present
from ..blender.transforms import still_world
from ..rigs.settings import settings_of
from .empties import own_copy
from .ownership import owned
from .parts import is_own_empty, shape_keys_of, state_of, update_state
from .record import Record


def separate_if_copied(rig: Object, scene: Scene) -> None:
    """Blender copies a rig's `identity` with it. Copies from before it had one are known by their shared feet."""
    settings = settings_of(rig)
    feet = {getattr(settings, foot) for foot in EFFECTORS[2:]} - {None}

    def is_twin(other: Object) -> bool:
        theirs = settings_of(other)
        if settings.identity:
            return theirs.identity == settings.identity
        return any(getattr(theirs, foot) in feet for foot in EFFECTORS[2:])

    twins = [other for other in armatures() if other != rig and not other.library and is_twin(other)]
    original = min([rig, *twins], key=_seniority)
    if original != rig:
        _separate(rig, original, scene)
    if original != rig or not settings.identity:
        settings.identity = uuid4().hex


def _seniority(rig: Object) -> tuple[bool, int]:
    """The original is the older one, which a reopened file tells only by whom the feet hang from."""
    feet = (getattr(settings_of(rig), foot) for foot in EFFECTORS[2:])
    return any(foot and foot.parent not in {None, rig} for foot in feet), rig.session_uid


def _separate(rig: Object, original: Object, scene: Scene) -> None:
    settings, copies = settings_of(rig), dict[Any, Any]()
    theirs = {getattr(*pointer) for pointer in pointers(settings_of(original))}
    theirs |= {player.action for player in _players(original)}
    for old, new in zip(_players(original), _players(rig), strict=False):
        if new.action not in theirs and Record(new.action).digest == Record(old.action).digest != "":
            copies[old.action] = new.action  # Blender has made this copy itself

    def is_needed(holder: Any, name: str) -> bool:
        """A route that the character does not carry is part of the set, and a prop is no empty."""
        block = getattr(holder, name)
        if name in TARGETS:
            return block == getattr(settings, name) and block.type == "EMPTY" and is_present(block)
        return block.parent == original if name == "route" else not block.library

    for carry in (carry for take in settings.takes for carry in take.carries if carry.prop in theirs):
        put(carry, "prop", None)  # two characters cannot move one prop alike
    empties = [(settings, target) for target in TARGETS if getattr(settings, target)]
    for pointer in (*empties, *owned(settings)):
        if (block := getattr(*pointer)) in theirs and block not in copies and is_needed(*pointer):
            copies[block] = copy = own_copy(scene, rig, block)
            if isinstance(block, Object):
                copies |= {keys: active_action(copy)} if (keys := active_action(block)) else {}
                _hand_over(copy, original, rig)
    for pointer in (*owned(settings), *(one for one in pointers(settings) if one[1] in {*TARGETS, "parent"})):
        put(*pointer, copies.get(block := getattr(*pointer), block))
    for player in _players(rig):
        is_borrowed = player == rig.animation_data or (player.id_data == rig and _is_stashed(rig, player))
        if player.action in copies or (player.action in theirs and not (is_borrowed or player.action.library)):
            play_instead(player, copies.get(player.action) or player.action.copy())
    world = still_world(original) if copies else None  # a character that was appended twice shares nothing
    for part in (getattr(take.targets, target) for take in settings.takes for target in TARGETS):
        if world and part.state and not (part.parent or part.is_carried):
            part.is_carried = True
            update_state(part, inverse=np.array(world.inverted_safe()).tolist())


def _players(rig: Object) -> list[Any]:
    """The animation data and NLA strips that have an action, of the rig, its own empties and its shape keys."""
    empties = (empty for target in TARGETS if is_own_empty(rig, empty := getattr(settings_of(rig), target)))
    return [player for block in (rig, *empties, *shape_keys_of(rig)) for player in players(block)]


def _is_stashed(rig: Object, strip: Any) -> bool:
    """Whether no take plays it, as with the clips of an import."""
    stored = (name for take in settings_of(rig).takes for name in state_of(take.armature).get("on", ()))
    return strip not in playing_strips(rig) and f"strip {strip.name}" not in stored


def _hand_over(empty: Object, original: Object, rig: Object) -> None:
    """The copy's keys lie as far from the original's as the copy itself does. One on a prop stays on it."""
    inverse = empty.matrix_parent_inverse.copy()
    if empty.parent is None and (world := still_world(original)) is not None:
        inverse = world.inverted_safe()
    elif empty.parent != original:
        return
    kind = empty.parent_type
    empty.parent, empty.parent_type, empty.matrix_parent_inverse = rig, kind, inverse
