"""Live: rebaking whenever what a bake reads has changed.

A slider rebakes inside its own update, so the curves undo and redo with it in one step. Keys have no such callback:
they are noticed after the scene updates, when Blender has already stored its undo step. So after an undo or redo the
take's fingerprint is checked again, and as a bake is repeatable, that gives back the same curves.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import bpy
from bpy.app.handlers import persistent
from bpy.types import Context, Object, Scene

from ..lmaik_core.errors import LmaikError
from .baking import bake
from .scene.fingerprint import fingerprint
from .scene.playback import inside_update
from .scene.rigs import armatures, empties_of, forget_armatures, in_scene, settings_of
from .take.ownership import is_playing_take
from .take.record import baked_inputs

_is_suspended = False
# By each rig's session_uid: the fingerprint that could not be baked, so that it is not tried for ever, and why.
_problems: dict[int, tuple[str, str]] = {}


@contextmanager
def suspended() -> Iterator[None]:
    """Change several settings, or bake, without each change starting a bake."""
    global _is_suspended
    before, _is_suspended = _is_suspended, True
    try:
        yield
    finally:
        _is_suspended = before


def problem(rig: Object) -> str:
    """Why Live has not updated the rig, if it has not."""
    return _problems.get(rig.session_uid, ("", ""))[1]


def forget_problem(rig: Object) -> None:
    _problems.pop(rig.session_uid, None)


def on_change(settings: Any, context: Context) -> None:
    """The update callback of every setting that a bake reads."""
    rig = settings.id_data
    if not _is_suspended and _is_live(rig):
        scenes = [context.scene] if in_scene(rig, context.scene) else rig.users_scene
        if scenes:
            _refresh(scenes[0], rig)


def _is_live(rig: Object) -> bool:
    return settings_of(rig).live and is_playing_take(rig) and not rig.library and rig.mode != "EDIT"


def _stale_fingerprint(scene: Scene, rig: Object) -> str | None:
    inputs = fingerprint(rig, scene)
    if inputs == baked_inputs(settings_of(rig).action):
        forget_problem(rig)
        return None
    return None if inputs == _problems.get(rig.session_uid, ("", ""))[0] else inputs


def _refresh(scene: Scene, rig: Object) -> None:
    if inputs := _stale_fingerprint(scene, rig):
        _problems[rig.session_uid] = (inputs, "")
        try:
            with suspended():
                bake(scene, rig, live=True)
        except LmaikError as error:
            _problems[rig.session_uid] = (inputs, str(error))
        else:
            forget_problem(rig)


def _live_rigs(scene: Scene) -> list[Object]:
    """A scene that only shows a rig, without its empties, may have another frame rate and must not rebake it."""
    rigs = [rig for rig in armatures() if _is_live(rig)]
    return [rig for rig in rigs if all(in_scene(obj, scene) for obj in (rig, *empties_of(rig, scene).values()))]


def _refresh_all(scene: Scene) -> None:
    for rig in _live_rigs(scene):
        _refresh(scene, rig)


def _update_and_refresh() -> None:
    if bpy.context.scene and not _is_suspended:
        with suspended():
            bpy.context.view_layer.update()  # after an undo, pose bones point at freed memory until this has run
        _refresh_all(bpy.context.scene)


def _refresh_when_idle() -> float | None:
    """Wait for a drag or a render to end: a bake would throw back an empty that is being moved."""
    modal = [op.bl_idname for window in bpy.context.window_manager.windows for op in window.modal_operators]
    if bpy.app.is_job_running("RENDER") or any(name.startswith("TRANSFORM_OT") for name in modal):
        return 0.05
    _update_and_refresh()
    return None


def _refresh_soon() -> None:
    """A timer never runs inside an operator, such as an exporter that is trying out actions. Scripts have none."""
    if not bpy.app.timers.is_registered(_refresh_when_idle):
        bpy.app.timers.register(_refresh_when_idle)


@persistent
def _after_update(scene: Scene, depsgraph: Any) -> None:
    if _is_suspended or depsgraph.mode != "VIEWPORT":
        return
    if bpy.app.background:
        with inside_update():
            _refresh_all(scene)
    elif _live_rigs(scene):
        _refresh_soon()


@persistent
def _after_undo(*_: Any) -> None:
    _forget()
    if bpy.app.background:
        _update_and_refresh()
    else:
        _refresh_soon()


@persistent
def _forget(*_: Any) -> None:
    forget_armatures()
    _problems.clear()


def _hooks() -> list[tuple[Any, Any]]:
    handlers = bpy.app.handlers
    return [
        (handlers.depsgraph_update_post, _after_update),
        (handlers.undo_post, _after_undo),
        (handlers.redo_post, _after_undo),
        (handlers.load_post, _forget),
    ]


def start() -> None:
    for handlers, function in _hooks():
        handlers.append(function)


def stop() -> None:
    for handlers, function in _hooks():
        handlers.remove(function)
    if bpy.app.timers.is_registered(_refresh_when_idle):
        bpy.app.timers.unregister(_refresh_when_idle)
    _forget()
