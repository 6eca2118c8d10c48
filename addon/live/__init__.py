"""Live: rebaking whenever the animator has edited what a bake reads.

A slider rebakes inside its own update, so the curves undo and redo with it in one step. Keys have no such callback:
they are noticed after the scene updates, when Blender has already stored its undo step. So after an undo or redo the
take's fingerprint is checked again, and as a bake is repeatable, that gives back the same curves.
On a long take, `dragging` puts a slider's bake off in the same way.

A take that is out of date when it is first seen, as in a file that was just opened, linked or appended, is left alone.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import bpy
from bpy.app.handlers import persistent
from bpy.types import Context, Object, Scene

from ...lmaik_core.errors import LmaikError
from ..bake import long_takes
from ..bake.baking import bake
from ..bake.clips import forget_clips
from ..bake.fingerprint import Fingerprint, fingerprint
from ..bake.ground import forget_grounds
from ..blender.objects import armatures, forget_armatures, in_scene, is_editable
from ..blender.playback import inside_update
from ..rigs.settings import settings_of
from ..takes.losses import describe_losses
from ..takes.ownership import follow_held_object, is_playing_take
from ..takes.record import baked_inputs, baked_roots
from ..takes.settings import empties_of
from ..takes.upkeep import is_set_up, tidy
from . import dragging
from .riding import forget_seats, note_edit, ride

_is_suspended = False
# By each rig's session_uid: the fingerprint that could not be baked, so that it is not tried for ever, and why.
_problems: dict[int, tuple[Fingerprint | None, str]] = {}
# By the session_uid of a rig and of a scene: the scene's frame rate when the rig was first seen in it.
_first_rates: dict[tuple[int, int], str] = {}
# Inputs that were found and not edited, as on opening a file, each with the fingerprint that its take was baked from.
_found: set[tuple[Fingerprint, Fingerprint]] = set()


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
    return _problems.get(rig.session_uid, (None, ""))[1]


def show_problem(rig: Object, message: str) -> None:
    _problems[rig.session_uid] = (None, message)


def forget_problem(rig: Object) -> None:
    _problems.pop(rig.session_uid, None)


def on_bake(scene: Scene, rig: Object) -> None:
    """From here on, every difference from the take is an edit."""
    forget_problem(rig)
    long_takes.note_baked(rig)
    dragging.end(rig)
    note_edit()
    _first_rates.setdefault((rig.session_uid, scene.session_uid), baked_inputs(settings_of(rig).action).rate)


def on_change(settings: Any, context: Context) -> None:
    """The update callback of every setting that a bake reads."""
    rig = settings.id_data
    if not _is_suspended and (scene := scene_of(rig, context)):
        with suspended():
            tidy(rig, scene)
            is_dragged = _is_live(rig) and not problem(rig) and dragging.follow(scene, rig)
        if is_dragged:
            _refresh_soon()
        elif _is_live(rig) and (inputs := _inputs(scene, rig)) != baked_inputs(settings_of(rig).action):
            _rebake(scene, rig, inputs)
        else:
            forget_problem(rig)


def scene_of(rig: Object, context: Context) -> Scene | None:
    return context.scene if in_scene(rig, context.scene) else next(iter(rig.users_scene), None)


def on_take_chosen(scene: Scene, rig: Object) -> None:
    """Choosing a take is no edit. It is baked again only if the rig was edited while the take was put away."""
    forget_problem(rig)
    inputs, baked = _inputs(scene, rig), baked_inputs(settings_of(rig).action)
    _first_rates.setdefault((rig.session_uid, scene.session_uid), inputs.rate)
    if not inputs.has_other_rig(baked):
        _found.add((inputs, baked))
    if not _is_suspended:
        _refresh(scene, rig)
        _ride_all(scene, new_frame=False)


def on_restore(scene: Scene, rig: Object) -> None:
    """Live catches up with the edits made meanwhile. A take from before 0.3.0 cannot tell of any, and stays."""
    if not (baked := baked_inputs(settings_of(rig).action)).character:
        _found.add((_inputs(scene, rig), baked))


def _is_live(rig: Object) -> bool:
    return settings_of(rig).live and is_playing_take(rig) and not rig.library and rig.mode != "EDIT"


def _inputs(scene: Scene, rig: Object) -> Fingerprint:
    with suspended():  # reading a ground or a route updates the scene
        return fingerprint(rig, scene, baked_roots(settings_of(rig).action))


def _rebake(scene: Scene, rig: Object, inputs: Fingerprint) -> None:
    if describe_losses(rig, scene) or inputs == _problems.get(rig.session_uid, (None, ""))[0]:
        return
    _problems[rig.session_uid] = (inputs, "")
    try:
        with suspended():
            bake(scene, rig, live=True)
    except LmaikError as error:
        _problems[rig.session_uid] = (inputs, str(error))
    else:
        on_bake(scene, rig)


def _refresh(scene: Scene, rig: Object) -> None:
    """Answer what has changed since the rig was first seen in this scene."""
    with suspended():
        tidy(rig, scene)
        if is_editable(rig):
            follow_held_object(rig)
    seen_as = (rig.session_uid, scene.session_uid)
    if rig.mode == "EDIT" or not (_is_live(rig) or seen_as not in _first_rates):
        return
    inputs, baked = _inputs(scene, rig), baked_inputs(settings_of(rig).action)
    if seen_as not in _first_rates:
        _first_rates[seen_as] = inputs.rate
        _found.add((inputs, baked))
    # A scene that shows a take at another frame rate does not ask for it at that rate.
    if inputs in {baked, baked._replace(rate=_first_rates[seen_as])}:
        forget_problem(rig)
    elif (inputs, baked) in _found:
        show_problem(rig, "The take is older than its keys or settings; press Bake" if baked.character else "")
    elif all(in_scene(empty, scene) for empty in empties_of(rig, scene).values()):
        _rebake(scene, rig, inputs)


def _rigs(scene: Scene) -> list[Object]:
    return [rig for rig in armatures() if not rig.library and is_set_up(rig) and in_scene(rig, scene)]


def _refresh_all(scene: Scene) -> None:
    for rig in _rigs(scene):
        _refresh(scene, rig)


def _ride_all(scene: Scene, *, new_frame: bool) -> None:
    for rig in _rigs(scene):
        if is_playing_take(rig) and is_editable(rig):
            ride(rig, scene, new_frame=new_frame, is_current=settings_of(rig).live and not problem(rig))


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
    if dragging.is_under_way():
        return 0.05
    dragging.end_all()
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
    elif _rigs(scene):
        _refresh_soon()
    note_edit()
    _ride_all(scene, new_frame=False)


@persistent
def _after_frame_change(scene: Scene, depsgraph: Any) -> None:
    if not _is_suspended and depsgraph.mode == "VIEWPORT" and scene == bpy.context.scene:
        if dragging.is_under_way():
            with suspended(), inside_update():
                for rig in _rigs(scene):
                    dragging.show(scene, rig)
        _ride_all(scene, new_frame=True)


@persistent
def _after_undo(*_: Any) -> None:
    forget_armatures()
    dragging.end_all()
    _problems.clear()
    if bpy.app.background:
        _update_and_refresh()
    else:
        _refresh_soon()


@persistent
def _after_load(*_: Any) -> None:
    _forget()
    for scene in bpy.data.scenes:
        _refresh_all(scene)


def _forget() -> None:
    forget_armatures()
    forget_seats()
    forget_grounds()
    forget_clips()
    long_takes.forget()
    for known in (_problems, _first_rates, _found):
        known.clear()


def _hooks() -> list[tuple[Any, Any]]:
    handlers = bpy.app.handlers
    return [
        (handlers.depsgraph_update_post, _after_update),
        (handlers.frame_change_post, _after_frame_change),
        (handlers.undo_post, _after_undo),
        (handlers.redo_post, _after_undo),
        (handlers.load_post, _after_load),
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
