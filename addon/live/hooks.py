"""Where Blender calls Live: after an update, a new frame, an undo or a load, and from a timer."""

from contextlib import ExitStack
from typing import Any

import bpy
from bpy.app.handlers import persistent
from bpy.types import Object, Scene

from ..blender.objects import armatures, in_scene
from ..blender.playback import inside_update
from ..blender.session import session
from ..takes.settings import is_set_up
from ..takes.visits import note_visitor
from .dragging import continue_drag, follow_dropped, follow_empties, is_dragged, show_new_frame
from .riding import note_edit, ride
from .stirs import note_update, settle, stir_all, stirred
from .watch import is_live, problem, refresh, suspended

_POLL_SECONDS = 0.02


def install_hooks(registered: ExitStack) -> None:
    handlers = bpy.app.handlers
    for hooks, function in (
        (handlers.depsgraph_update_post, _after_update),
        (handlers.frame_change_post, _after_frame_change),
        (handlers.undo_post, _after_undo),
        (handlers.redo_post, _after_undo),
        (handlers.load_post, _after_load),
    ):
        hooks.append(function)
        registered.callback(hooks.remove, function)
    registered.callback(session.discard)
    registered.callback(bpy.app.timers.unregister, _when_idle)
    registered.callback(_soon)  # Blender refuses to remove a timer that is not there


def _rigs(scene: Scene) -> list[Object]:
    return [rig for rig in armatures() if not rig.library and is_set_up(rig) and in_scene(rig, scene)]


def _refresh_all(scene: Scene) -> None:
    for rig in stirred(scene, _rigs(scene)):
        if not is_dragged(rig):
            refresh(scene, rig)
            settle(scene, rig)


def _catch_up() -> None:
    if bpy.context.scene and not session.is_during("suspended"):
        with suspended():
            bpy.context.view_layer.update()  # after an undo, pose bones point at freed memory until this has run
        _refresh_all(bpy.context.scene)


def _when_idle() -> float | None:
    """Wait for a drag or a render to end: a bake would throw back an empty that is being moved."""
    context = bpy.context
    if bpy.app.is_job_running("RENDER") or session.is_during("suspended") or not context.scene:
        return _POLL_SECONDS
    modal = [op.bl_idname for window in context.window_manager.windows for op in window.modal_operators]
    if any(name.startswith("LMAIK_OT_drag") for name in modal):
        return _POLL_SECONDS
    is_moving, is_under_way = any(name.startswith("TRANSFORM_OT") for name in modal), False
    is_playing = any(window.screen.is_animation_playing for window in context.window_manager.windows)
    with suspended():
        for rig in _rigs(context.scene):
            can_show = is_live(rig) and not problem(rig)
            if can_show and is_moving:
                follow_empties(context.scene, rig)
            elif not can_show or is_playing or not follow_dropped(context.scene, rig):
                continue_drag(context.scene, rig)
                is_under_way |= is_dragged(rig)
    if is_moving or is_under_way:
        return _POLL_SECONDS
    _catch_up()
    return None


def _soon() -> None:
    """A timer never runs inside an operator, such as an exporter that is trying out actions. Scripts have none."""
    if not bpy.app.timers.is_registered(_when_idle):
        bpy.app.timers.register(_when_idle)


def _follow(scene: Scene, rigs: list[Object], *, new_frame: bool) -> None:
    for rig in rigs:
        note_visitor(rig)
        if new_frame and is_dragged(rig):
            with suspended(), inside_update():
                show_new_frame(scene, rig)
        ride(rig, scene, new_frame=new_frame, is_current=not problem(rig))


@persistent
def _after_update(scene: Scene, depsgraph: Any) -> None:
    if depsgraph.mode != "VIEWPORT" or not (rigs := _rigs(scene)):
        return
    note_update(scene, rigs, depsgraph)
    if session.is_during("suspended"):
        return
    rigs = stirred(scene, rigs)
    if bpy.app.background:
        with inside_update():
            _refresh_all(scene)
    else:
        _soon()
    if not any(map(is_dragged, rigs)):
        note_edit()
    _follow(scene, rigs, new_frame=False)


@persistent
def _after_frame_change(scene: Scene, depsgraph: Any) -> None:
    stir_all(scene)  # Blender reports no update for an edit that a new frame has taken in
    if not session.is_during("suspended") and depsgraph.mode == "VIEWPORT" and scene == bpy.context.scene:
        _follow(scene, _rigs(scene), new_frame=True)


@persistent
def _after_undo(*_: Any) -> None:
    session.discard()
    _catch_up() if bpy.app.background else _soon()


@persistent
def _after_load(*_: Any) -> None:
    session.discard()
    for scene in bpy.data.scenes:
        _refresh_all(scene)
