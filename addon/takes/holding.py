"""Props that the active takes carry. Constraints move them, so their own place and keys are never changed."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import pairwise
from math import inf
from typing import Any, NamedTuple

import bpy
import numpy as np
from bpy.types import Object
from mathutils import Matrix

from ...lmaik_core.errors import LmaikError
from ...lmaik_core.maths.rotations import Array
from ..blender.groups import put, put_all
from ..blender.nla import scene_frame
from ..blender.objects import armatures, is_present
from ..blender.session import session
from ..rigs.settings import settings_of
from .layers import take_strip
from .visits import visitor

_NAME = "LMA-IK Carry"


class Hold(NamedTuple):
    """From one frame of the scene until another, a prop goes with a character's bone, or rests where it was put."""

    rig: Object
    bone: str  # none once it is put down
    first: float
    last: float
    inverse: list[list[float]]  # of a Child Of constraint

    @property
    def shift(self) -> Array:
        """(4, 4): from the prop's own place to where it rests."""
        return np.array(self.rig.matrix_world) @ self.inverse


def carries_of(rig: Object) -> list[Any]:
    """In order, without those whose prop has been deleted."""
    carries = (carry for carry in settings_of(rig).carries if is_present(carry.prop))
    return sorted(carries, key=lambda carry: carry.frame_start)


def show_carries(*, anew: bool = False) -> None:
    """Give each prop the `holds` of the takes that are playing, and take away those of any other."""
    holds = _holds([rig for rig in _carriers() if not visitor(rig)])

    def show() -> None:
        for obj in bpy.data.objects:
            if (obj.constraints or obj.session_uid in holds) and not obj.library:
                _constrain(obj, holds.get(obj.session_uid, []))

    if anew and holds:
        session.forget(show_carries)
    shown = {prop: [(hold.rig.session_uid, *hold[1:]) for hold in own] for prop, own in holds.items()}
    session.cached(show_carries, (shown, bool(holds) and len(bpy.data.objects)), show)  # a duplicate has them too


def earlier_hold(rig: Object, carry: Any) -> Hold | None:
    """That of another character, if it is the last to have the prop before this carry."""
    # A duplicate has the same carries until it is separated.
    others = [one for one in _carriers() if settings_of(one).identity != settings_of(rig).identity]
    holds, first = _holds(others).get(carry.prop.session_uid, []), scene_frame(take_strip(rig), carry.frame_start)
    own = (one.frame_start for one in carries_of(rig) if one.prop == carry.prop and one.frame_start < carry.frame_start)
    since = max((scene_frame(take_strip(rig), frame) for frame in own), default=-inf)
    return next((hold for hold in reversed(holds) if since < hold.first <= first), None)


def handed_shift(rig: Object, carry: Any) -> Array | None:
    """(4, 4): how far from its own place another character has left the prop, if one has."""
    if not (hold := earlier_hold(rig, carry)):
        return None
    if hold.bone:
        raise LmaikError(
            f"'{hold.rig.name}' still holds '{carry.prop.name}' on frame {carry.frame_start}; put it down before that"
        )
    return hold.shift


@contextmanager
def let_go(prop: Object) -> Iterator[None]:
    """While it lasts, the prop is where it would be if nobody carried it."""
    held = _our_constraints(prop)
    try:
        for constraint in held:
            constraint.enabled = False
        yield
    finally:
        for constraint in held:
            constraint.enabled = True


def _carriers() -> list[Object]:
    return [rig for rig in armatures() if settings_of(rig).carries and is_present(rig)]


def _holds(rigs: list[Object]) -> dict[int, list[Hold]]:
    """By each prop's `session_uid`, in order. Each lasts until the next, so that one alone places the prop."""
    found: dict[int, list[Hold]] = {}
    for rig in rigs:
        for carry in carries_of(rig):
            for role, frame, inverse in json.loads(carry.holds or "[]"):
                bone, first = role and getattr(settings_of(rig).bones, role), scene_frame(take_strip(rig), frame)
                found.setdefault(carry.prop.session_uid, []).append(Hold(rig, bone, first, inf, inverse))
    for holds in found.values():
        holds.sort(key=lambda hold: (hold.first, bool(hold.bone)))
        holds[:-1] = [hold._replace(last=following.first) for hold, following in pairwise(holds)]
    return found


def _our_constraints(prop: Object) -> list[Any]:
    return [one for one in prop.constraints if one.name.startswith(_NAME) and one.type == "CHILD_OF"]


def _constrain(prop: Object, holds: list[Hold]) -> None:
    """Those that it has are used again, so that they keep their place among the animator's own."""
    constraints = _our_constraints(prop)
    for constraint in constraints[len(holds) :]:
        if prop.override_library and constraint.is_override_data:  # the linked file's, which cannot be removed
            put(constraint.driver_add("influence").driver, "expression", "0")
        else:
            constraint.driver_remove("influence")
            prop.constraints.remove(constraint)
    for index, hold in enumerate(holds):
        constraint = constraints[index] if index < len(constraints) else prop.constraints.new("CHILD_OF")
        if index >= len(constraints):
            constraint.name, constraint.set_inverse_pending = _NAME, False
        put_all(constraint, {"target": hold.rig, "subtarget": hold.bone, "inverse_matrix": Matrix(hold.inverse)})
        # So simple an expression runs without Python, and so in a file that is not trusted.
        when = f"{hold.first:.8g} <= frame" + f" < {hold.last:.8g}" * (hold.last < inf)
        put(constraint.driver_add("influence").driver, "expression", when)
