"""Keeping Live quick on a long take: each one's last solve is kept, so that an edit is solved only where it is felt.

What is kept is a shot with its own motion, so it is never wrong, whatever has been undone or chosen since.
"""

from dataclasses import dataclass
from functools import partial

from bpy.types import Object

from ...lmaik_core.edit.excerpts import Solved, Solver
from ...lmaik_core.edit.splice import solve_edit
from ...lmaik_core.motion import Motion
from ...lmaik_core.rig.body import Body
from ...lmaik_core.shot import Shot
from ..rigs.character import Character
from ..rigs.settings import settings_of
from ..takes.record import baked_digest
from . import engine

_LONG_SECONDS = 8
_MOST_KEPT = 4  # characters


@dataclass(eq=False)
class LongTake:
    solved: Solved
    character: Character
    model: object
    solver: Solver
    digest: str = ""  # of the curves that were made from it


_kept: dict[int, LongTake] = {}  # by each rig's session_uid, the latest last


def solve(rig: Object, character: Character, shot: Shot, model_path: str, *, live: bool) -> Motion:
    body, model = character.body, engine.core("model").load_model(model_path)
    solver, motion = partial(_solve_with, model_path), None
    before = _kept.pop(rig.session_uid, None)
    if live and before and before.solved.body is body and before.model is model:
        motion = solve_edit(before.solved, shot, solver)
    del before  # a whole solve needs the memory
    motion = motion or solver(body, shot)
    if len(motion.heads) > _LONG_SECONDS * shot.fps:
        _kept[rig.session_uid] = LongTake(Solved(body, shot, motion), character, model, solver)
        if len(_kept) > _MOST_KEPT:
            del _kept[next(iter(_kept))]
    return motion


def _solve_with(model_path: str, body: Body, shot: Shot) -> Motion:
    return engine.solve(body, shot, model_path)


def note_baked(rig: Object) -> None:
    if take := _kept.get(rig.session_uid):
        take.digest = baked_digest(settings_of(rig).action)


def current(rig: Object) -> LongTake | None:
    """The solve that the rig's take was baked from, if it is long and was the last."""
    take = _kept.get(rig.session_uid)
    return take if take and take.digest == baked_digest(settings_of(rig).action) else None


def forget() -> None:
    _kept.clear()
