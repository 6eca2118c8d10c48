"""Solving a take: for Live only the part of a long one that an edit reaches, and its measures only when asked."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import bpy
import numpy as np
from bpy.types import Action, Object

from ...lmaik_core.edit.excerpts import Solved, Solver
from ...lmaik_core.edit.splice import solve_edit
from ...lmaik_core.motion import Motion
from ...lmaik_core.rig.body import Body
from ...lmaik_core.shot import Shot
from ..blender.session import session
from ..rigs.settings import settings_of
from ..takes.record import Record
from . import engine

_LONG_SECONDS = 8


@dataclass
class _LastSolve:
    """A shot with its own motion, so it is never wrong, whatever has been chosen since."""

    solved: Solved | None = None
    model: object = None


@dataclass
class _Baked:
    digest: str = ""  # of the curves that came of it
    shot: tuple[Body, Shot] | None = None
    measure: Callable[[], Any] | None = None


def model_path(rig: Object) -> str:
    return bpy.path.abspath(settings_of(rig).model_path)


def solver_of(rig: Object) -> Solver:
    path = model_path(rig)
    return lambda body, shot: engine.solve(body, shot, path)


def solve_take(rig: Object, body: Body, shot: Shot, *, live: bool) -> Motion:
    last, model = session.state(_LastSolve, rig), engine.core("model").load_model(model_path(rig))
    is_known = live and last.solved and last.solved.body is body and last.model is model
    motion = solve_edit(last.solved, shot, solver_of(rig)) if is_known else None
    last.solved = None  # a whole solve needs the memory
    motion = motion or solver_of(rig)(body, shot)
    if len(motion.heads) > _LONG_SECONDS * shot.fps:
        last.solved, last.model = Solved(body, shot, motion), model
    return motion


def offer_measures(rig: Object, body: Body, shot: Shot) -> None:
    action, solve = settings_of(rig).action, solver_of(rig)

    def measure() -> Any:
        typical, take = replace(shot, style=replace(shot.style, regularity=0.0)), solve(body, shot)
        reference = solve(body, typical) if np.any(shot.style.regularity) else take
        return engine.core("descriptors").measure(body, take, reference)

    baked = session.state(_Baked, action)
    baked.digest, baked.shot, baked.measure = Record(action).digest, (body, shot), cache(measure)


def baked_shot(action: Action) -> tuple[Body, Shot] | None:
    """None if the take was baked before the last undo or file load."""
    baked = session.state(_Baked, action)
    return baked.shot if baked.digest == Record(action).digest else None


def measured(action: Action | None) -> Any:
    """The core's `Descriptors`, or None if the baked shot is not known."""
    return session.state(_Baked, action).measure() if baked_shot(action) else None
