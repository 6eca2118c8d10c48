"""Props that the active take carries. Constraints move them, so their own place and keys are never changed."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import bpy
from bpy.types import Object
from mathutils import Matrix

from ..blender.groups import put
from ..blender.objects import is_linked, is_present
from ..blender.session import session
from ..rigs.settings import settings_of
from .layers import take_strip

_NAME = "LMA-IK Carry"


def carries_of(rig: Object) -> list[Any]:
    """In order, without those whose prop has been deleted."""
    carries = (carry for carry in settings_of(rig).carries if is_present(carry.prop))
    return sorted(carries, key=lambda carry: carry.frame_start)


def show_carries(rig: Object, *, anew: bool = False) -> None:
    """Give each prop the `holds` of its last bake, and take away those of any other take."""
    holds: dict[int, list[Any]] = {}
    for carry in settings_of(rig).carries:
        for role, first, last, inverse in json.loads(carry.holds or "[]") if carry.prop else ():
            when = f"{_on_screen(rig, first):g} <= frame" + (
                f" < {_on_screen(rig, last):g}" if last is not None else ""
            )
            bone = role and getattr(settings_of(rig).bones, role)
            holds.setdefault(carry.prop.session_uid, []).append((bone, when, inverse))

    def show() -> None:
        for obj in bpy.data.objects:
            if (obj.constraints or obj.session_uid in holds) and not is_linked(obj):
                _constrain(rig, obj, holds.get(obj.session_uid, []))

    if anew and holds:
        session.forget((show_carries, rig.session_uid))
    session.cached((show_carries, rig.session_uid), holds, show)


@contextmanager
def let_go(rig: Object, prop: Object) -> Iterator[None]:
    """While it lasts, the prop is where it would be without this character."""
    held = _own_constraints(rig, prop)
    try:
        for constraint in held:
            constraint.enabled = False
        yield
    finally:
        for constraint in held:
            constraint.enabled = True


def _on_screen(rig: Object, frame: int) -> float:
    strip = take_strip(rig)
    return strip.frame_start + (frame - strip.action_frame_start) * strip.scale if strip else frame


def _own_constraints(rig: Object, prop: Object) -> list[Any]:
    return [one for one in prop.constraints if one.name.startswith(_NAME) and getattr(one, "target", None) == rig]


def _constrain(rig: Object, prop: Object, holds: list[Any]) -> None:
    """Those that it has are used again, as their order counts if another character takes the prop too."""
    constraints = _own_constraints(rig, prop)
    for constraint in constraints[len(holds) :]:
        constraint.driver_remove("influence")
        prop.constraints.remove(constraint)
    for index, (bone, when, inverse) in enumerate(holds):
        constraint = constraints[index] if index < len(constraints) else prop.constraints.new("CHILD_OF")
        if index >= len(constraints):
            constraint.name, constraint.target, constraint.set_inverse_pending = _NAME, rig, False
        put(constraint, "subtarget", bone)
        put(constraint, "inverse_matrix", Matrix(inverse))
        # So simple an expression runs without Python, and so in a file that is not trusted.
        put(constraint.driver_add("influence").driver, "expression", when)
