"""A slider, an empty or a path being dragged. The frame on screen is posed at once, and Live bakes when the hand rests.

A step solves a short window round that frame, before the drag and now, and adds the difference to the pose that Blender
shows. So it costs the same for any take, and keeps its polish and layers. A slider is solved only at a few stops, and
the pose is blended between those. No curve is written: an undo step holds a take that is merely out of date, which Live
then bakes.
"""

import inspect
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from bpy.types import Object, Scene
from mathutils import Vector

from ...lmaik_core.edit.clips import rows_of
from ...lmaik_core.edit.spread import spread
from ...lmaik_core.errors import LmaikError
from ...lmaik_core.ik.fingers import pose_fingers
from ...lmaik_core.motion import Motion
from ...lmaik_core.shot import EFFECTORS
from ..bake.footsteps import Keys
from ..blender.actions import playing_curves, reading, show_changes
from ..blender.bones import bone_path
from ..blender.curves import curve_checksum
from ..blender.frames import frame_rate
from ..blender.groups import put
from ..blender.playback import evaluated_scene
from ..blender.session import session
from ..blender.transforms import is_plain, local_matrices, rotation_of, rotation_values
from ..rigs.channels import channel_values
from ..rigs.keying import keyed_pose
from ..rigs.settings import settings_of
from ..takes.inputs import describe_missing
from ..takes.layers import take_frame
from ..takes.reading import read_scene
from ..takes.record import Record, Trace
from ..takes.settings import active_take, empties_of
from ..takes.targets import is_free, is_moved, stance
from .window import Blend, Window, free_settings

_REST_SECONDS = 0.4  # for which a slider stays still before the whole take is baked
_WHOLE_SECONDS = 10  # a take up to this long can be solved whole on every step, so that it takes new footsteps

_Pose = dict[tuple[str, str], Any]  # a Vector or a Quaternion, by bone and property


@dataclass
class _Drag:
    moved_at: float | None = None  # None if there is no drag
    window: Window | None = None
    held: Any = None  # what the dragged empties or keys were like at the last step
    is_dropped: bool = False  # an empty that waits for its key
    blend: Blend | None = None
    shown: _Pose = field(default_factory=dict)  # the frame's own
    poses: dict[Motion, _Pose] = field(default_factory=dict)  # the same, as each solve of the blend has it


def is_dragged(rig: Object) -> bool:
    return session.state(_Drag, rig).moved_at is not None


def dragged_trace(rig: Object) -> Trace | None:
    """The paths as a held empty or key has them."""
    drag = session.state(_Drag, rig)
    if drag.held is None or not drag.window:
        return None
    return session.cached(dragged_trace, drag.blend[0], lambda: drag.window.traced(drag.blend[0]))


def follow_settings(scene: Scene, rig: Object) -> bool:
    """If a slider has just been moved by hand, show what it does, and say that a bake can wait."""
    settings, stored = settings_of(rig), active_take(rig).stored
    if is_scripted() or not Record(settings.action).span:
        return False
    if not is_dragged(rig):
        floats = (name for name, prop in free_settings(rig).items() if prop.type == "FLOAT")
        if all(getattr(settings, name) == getattr(stored, name) for name in floats) or describe_missing(rig, scene):
            return False
    drag = session.state(_Drag, rig)
    drag.held, drag.is_dropped = None, False
    return _step(scene, rig)


def follow_pull(scene: Scene, rig: Object, keys: Keys) -> None:
    session.state(_Drag, rig).held = keys
    _step(scene, rig, lambda window: window.with_keys(keys), prefer_whole=True)


def follow_dropped(scene: Scene, rig: Object) -> bool:
    """Go on showing a selected empty that was moved and not keyed, until something else is edited."""
    is_waiting = any(
        _is_grabbed(rig, target, empty, scene.frame_current) and (target in EFFECTORS or playing_curves(empty))
        for target, empty in _selected(rig, scene).items()
    )
    if is_waiting and not is_dragged(rig):  # an undo step may hold the pose of an earlier drag
        end_drag(rig)
        evaluated_scene(scene)
    if not is_waiting or read_scene(rig, scene) != Record(settings_of(rig).action).reading:
        return False
    follow_empties(scene, rig, is_dropped=True)
    return is_dragged(rig)


def follow_empties(scene: Scene, rig: Object, *, is_dropped: bool = False) -> None:
    """While a transform runs: show the selected empties as they are now. One that is held counts as keyed there."""
    drag, empties = session.state(_Drag, rig), _selected(rig, scene)
    held = [(stance(empty), [*map(curve_checksum, playing_curves(empty).values())]) for empty in empties.values()]
    if (held, is_dropped) != (drag.held, drag.is_dropped) and Record(settings_of(rig).action).span:
        drag.held, drag.is_dropped = held, is_dropped
        grabbed = {target for target, empty in empties.items() if _is_grabbed(rig, target, empty, scene.frame_current)}
        read = (target for target, empty in empties.items() if target in grabbed or not is_free(rig, target, empty))
        if asked := {target: _frame(rig, scene) if target in grabbed else None for target in read}:
            _step(scene, rig, lambda window: window.with_empties(rig, asked), prefer_whole=is_dropped)


def continue_drag(scene: Scene, rig: Object) -> None:
    """From a timer: end a drag that has come to rest, and keep up with playback during one that has not."""
    drag = session.state(_Drag, rig)
    if drag.held is not None or (drag.moved_at is not None and time.monotonic() - drag.moved_at > _REST_SECONDS):
        end_drag(rig)
    elif drag.moved_at is not None and not drag.window:
        moved_at = drag.moved_at
        drag.moved_at = moved_at if _step(scene, rig) else None


def show_new_frame(scene: Scene, rig: Object) -> None:
    drag, frame = session.state(_Drag, rig), _frame(rig, scene)
    drag.shown, drag.poses = {}, {}
    if drag.is_dropped:  # Blender has put the empty back
        end_drag(rig)
    elif drag.window and frame in drag.window.frames:
        _pose(rig, drag, frame)
    else:
        drag.window = None  # it may have to play the scene, which a handler must not


def end_drag(rig: Object) -> None:
    """The curves pose the rig again, as they must if the drag was cancelled."""
    drag = session.state(_Drag, rig)
    if (settings := settings_of(rig)).shows_drag and settings.action:
        put(settings, "shows_drag", False)
        show_changes(settings.action)
    vars(drag).update(vars(_Drag()))


def is_scripted() -> bool:
    """A script may read the curves on its next line. With the mouse, the outermost Python caller is ours."""
    frame: Any = inspect.currentframe()
    while frame.f_back:
        frame = frame.f_back
    return not frame.f_globals.get("__name__", "").startswith(__name__.rsplit(".", 2)[0] + ".")


def _selected(rig: Object, scene: Scene) -> dict[str, Object]:
    """None if the rig is selected too, as it carries them."""
    empties = () if rig.select_get() else empties_of(rig, scene).items()
    return {target: empty for target, empty in empties if empty.select_get() and is_plain(empty)}


def _is_grabbed(rig: Object, target: str, empty: Object, frame: int) -> bool:
    """Whether it is neither where it rides nor where its keys put it."""
    keyed = local_matrices(empty, curves := playing_curves(empty), np.array([frame]))[0]
    return is_moved(rig, target, empty) and not (curves and np.allclose(keyed, np.array(empty.matrix_basis), atol=1e-5))


def _frame(rig: Object, scene: Scene) -> int:
    start, end = Record(settings_of(rig).action).span
    return min(max(take_frame(rig, scene), start), end)


@reading()
def _step(
    scene: Scene, rig: Object, solve: Callable[[Window], Blend] | None = None, *, prefer_whole: bool = False
) -> bool:
    """Without `solve`, the settings are dragged."""
    drag, frame, settings = session.state(_Drag, rig), _frame(rig, scene), settings_of(rig)
    is_short = settings.frame_end - settings.frame_start <= _WHOLE_SECONDS * frame_rate(scene)
    is_whole = prefer_whole and is_short and not settings.base
    try:
        if not (drag.window and frame in drag.window.frames and drag.window.is_whole == is_whole):
            drag.window = Window(scene, rig, frame, is_whole=is_whole)
        drag.blend = solve(drag.window) if solve else drag.window.with_changes(settings)
        put(settings, "shows_drag", True)  # for an undo step that is stored now
        _pose(rig, drag, frame)
    except LmaikError:  # the bake will say what is wrong
        held = drag.held
        end_drag(rig)
        drag.held = held
        return False
    drag.moved_at = time.monotonic()
    return True


def _pose(rig: Object, drag: _Drag, frame: int) -> None:
    *solves, share = drag.blend
    drag.poses = {one: drag.poses.get(one) or _changed_pose(rig, drag, one, frame) for one in set(solves)}
    bones, (low, high) = rig.pose.bones, (drag.poses[one] for one in solves)
    for channel, shown in drag.shown.items():
        bone, one, other = bones[channel[0]], low.get(channel, shown), high.get(channel, shown)
        value = one.lerp(other, share) if isinstance(one, Vector) else rotation_values(bone, one.slerp(other, share))
        setattr(bone, channel[1], value)


def _changed_pose(rig: Object, drag: _Drag, solved: Motion, frame: int) -> _Pose:
    """The frame's own pose, plus what a solve of the window has changed. The own pose is noted in `drag.shown`."""
    window, changed = drag.window, {}
    character, row = window.character, frame - window.shot.frame_start
    before, after = (rows_of(motion, [row]) for motion in (window.before, solved))
    if np.array_equal(before.grips, after.grips):
        before, after = before.only(character.body.bones), after.only(character.body.bones)
    else:
        before, after = pose_fingers(character.body, before), pose_fingers(character.body, after)
    turns, heads = (np.concatenate([getattr(one, part) for one in (before, after)]) for part in ("turns", "heads"))
    pose = keyed_pose(rig, character, replace(before, turns=turns, heads=heads), window.timeline.rows([row] * 2))
    freedom = 1 - spread(np.ones(len(window.posed)), window.posed, window.shot.fps)[row]  # a pose key does not yield
    for column, transform, (old, new) in channel_values(rig, character, pose):
        bone, new = rig.pose.bones[name := pose.names[column]], old + freedom * (new - old)
        if (bone_path(name) + transform, 0) not in window.keyed:  # nothing would put it back
            continue
        channel, now = (name, transform), getattr(bone, transform)[:]
        if transform.startswith("rotation"):
            shown = drag.shown.setdefault(channel, rotation_of(bone, now))
            changed[channel] = rotation_of(bone, new) @ rotation_of(bone, old).conjugated() @ shown
        else:
            changed[channel] = drag.shown.setdefault(channel, Vector(now)) + Vector(new - old)
    return changed
