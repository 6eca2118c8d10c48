"""Rebaking whenever the animator has edited what a bake reads.

A setting rebakes inside its own update, so the curves undo and redo with it in one step. Keys have no such callback:
they are noticed after the scene updates, when Blender has already stored its undo step. So after an undo or redo the
scene is read again, and as a bake is repeatable, that gives back the same curves.

A take that is out of date when it is first seen, as in a file that was just opened, linked or appended, is left alone.
"""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any
from uuid import uuid4

from bpy.types import Context, Object, Scene

from ...lmaik_core.errors import LmaikError
from ..bake.baking import Revise, bake, baking
from ..blender.groups import put
from ..blender.objects import in_scene, is_linked
from ..blender.session import session
from ..blender.work import Work
from ..rigs.settings import settings_of
from ..takes.inputs import describe_missing
from ..takes.layers import is_playing_take
from ..takes.reading import read_scene
from ..takes.record import Reading, Record
from ..takes.settings import active_take, empties_of
from ..takes.takes import choose_take
from ..takes.upkeep import tidy
from ..takes.visits import store_settings
from .dragging import end_drag, follow_settings
from .riding import note_edit

_RUN = uuid4().hex  # a session_uid means nothing in another run of Blender

suspended = partial(session.during, "suspended")
"""Change several settings, or bake, without each change starting a bake."""


@dataclass
class Problem:
    message: str = ""  # why Live has not updated the rig
    reading: Reading | None = None  # that could not be baked, so that it is not tried for ever


def problem(rig: Object) -> str:
    return session.state(Problem, rig).message


def set_problem(rig: Object, message: str = "", reading: Reading | None = None) -> None:
    state = session.state(Problem, rig)
    state.message, state.reading = message, reading


def is_live(rig: Object) -> bool:
    return settings_of(rig).live and is_playing_take(rig) and not rig.library and rig.mode != "EDIT"


def scene_of(rig: Object, context: Context) -> Scene | None:
    return context.scene if in_scene(rig, context.scene) else next(iter(rig.users_scene), None)


def on_change(settings: Any, context: Context) -> None:
    """The update callback of every setting that a bake reads."""
    if not session.is_during("suspended"):
        answer_edit(settings, context)
    elif active_take(settings.id_data):
        store_settings(settings.id_data)


@suspended()
def answer_edit(settings: Any, context: Context) -> None:
    rig, scene = settings.id_data, scene_of(settings.id_data, context)
    if scene and is_live(rig) and not problem(rig) and follow_settings(scene, rig):
        return
    if active_take(rig):
        store_settings(rig)
    if scene:
        tidy(rig, scene)
        if is_live(rig) and (now := read_scene(rig, scene)) != Record(settings.action).reading:
            _rebake(scene, rig, now)
        else:
            set_problem(rig)


def baking_by_hand(scene: Scene, rig: Object, revise: Revise | None = None) -> Work[list[str]]:
    """Live must be suspended."""
    warnings = yield from baking(scene, rig, revise=revise)
    _note_baked(scene, rig)
    return warnings


@contextmanager
def changing_take(context: Context, rig: Object) -> Iterator[None]:
    """Choosing a take is no edit. It is baked again only if the rig was edited while the take was put away."""
    scene = scene_of(rig, context) or context.scene
    with suspended():
        end_drag(rig)
        tidy(rig, scene)
        yield
        tidy(rig, scene)
        now = read_scene(rig, scene)
        _note_seen(scene, rig, now, is_found=not now.has_other_rig(Record(settings_of(rig).action).reading))
        set_problem(rig)
        _answer(scene, rig, now)


def show_take(context: Context, rig: Object, index: int) -> None:
    with changing_take(context, rig):
        choose_take(context, rig, index)


def on_restore(scene: Scene, rig: Object) -> None:
    """Live catches up with the edits made meanwhile. A take from before 0.3.0 cannot tell of any, and stays."""
    if not Record(settings_of(rig).action).reading.character:
        _note_seen(scene, rig, read_scene(rig, scene), is_found=True)


@suspended()
def refresh(scene: Scene, rig: Object) -> None:
    """Answer what has changed since the rig was last seen in this scene."""
    end_drag(rig)
    tidy(rig, scene)
    is_new = str(scene.session_uid) not in _seen(rig)["rates"]
    if not is_linked(rig) and rig.mode != "EDIT" and (is_new or is_live(rig)):
        now = read_scene(rig, scene)
        if is_new:
            _note_seen(scene, rig, now, is_found=True)
        _answer(scene, rig, now)


def _answer(scene: Scene, rig: Object, now: Reading) -> None:
    baked, seen = Record(settings_of(rig).action).reading, _seen(rig)
    # A scene that shows a take at another frame rate does not ask for it at that rate, until the rate is changed.
    is_same_rate = now.rate in {baked.rate, seen["rates"][str(scene.session_uid)]}
    if is_same_rate and now._replace(rate=baked.rate) == baked:
        set_problem(rig)
        _note_seen(scene, rig, now, is_found=False)
    elif is_same_rate and list(now[:-1]) == seen["found"]:
        set_problem(rig, "The take is older than its keys or settings; press Bake" if baked.character else "")
    elif is_live(rig) and all(in_scene(empty, scene) for empty in empties_of(rig, scene).values()):
        _rebake(scene, rig, now)


def _rebake(scene: Scene, rig: Object, now: Reading) -> None:
    if not describe_missing(rig, scene) and now != session.state(Problem, rig).reading:
        set_problem(rig, "", now)
        try:
            bake(scene, rig, live=True)
        except LmaikError as error:
            set_problem(rig, str(error), now)
        else:
            _note_baked(scene, rig)


def _note_baked(scene: Scene, rig: Object) -> None:
    """From here on, every difference from the take is an edit."""
    set_problem(rig)
    end_drag(rig)
    note_edit()
    _note_seen(scene, rig, Record(settings_of(rig).action).reading, is_found=False)


def _seen(rig: Object) -> dict[str, Any]:
    """Each scene's frame rate when Live last saw the rig there, and the reading that it found and takes for no edit.

    This is stored with the rig, so that an undo takes it back too. A rig that was loaded or copied has not been seen.
    """
    seen, watcher = json.loads(settings_of(rig).watched or "{}"), f"{_RUN} {rig.session_uid}"
    return seen if seen.get("by") == watcher else {"by": watcher, "rates": {}, "found": None}


def _note_seen(scene: Scene, rig: Object, now: Reading, *, is_found: bool) -> None:
    seen = _seen(rig)
    seen["rates"][str(scene.session_uid)] = now.rate
    put(settings_of(rig), "watched", json.dumps(seen | {"found": now[:-1] if is_found else None}))
