"""A slider or an empty that is being dragged. The frame on screen is posed at once, and Live bakes when the hand rests.

A step solves a short window round that frame, before the drag and now, and adds the difference to the pose that Blender
shows. So it costs the same for any take, and keeps its polish and layers. A slider is solved only at a few stops, and
the pose is blended between those. No curve is written: an undo step holds a take that is merely out of date, which Live
then bakes.
"""

import inspect
import time
from dataclasses import dataclass, field, replace
from math import floor
from types import SimpleNamespace
from typing import Any

import numpy as np
from bpy.types import Object, Scene
from mathutils import Vector

from ...lmaik_core.edit.clips import rows_of
from ...lmaik_core.edit.glimpse import Glimpse, Travelled
from ...lmaik_core.edit.spread import spread
from ...lmaik_core.errors import LmaikError
from ...lmaik_core.ik.fingers import pose_fingers
from ...lmaik_core.motion import Motion
from ..bake.clips import clip_motion
from ..bake.shots import STEERED, read_shot, read_track, take_timeline, with_settings
from ..bake.solves import solver_of
from ..blender.actions import driven_paths, playing_curves, reading, show_changes
from ..blender.bones import bone_path
from ..blender.curves import curve_checksum
from ..blender.frames import frame_rate
from ..blender.groups import put
from ..blender.meshes import transformed
from ..blender.playback import play
from ..blender.session import session
from ..blender.transforms import TO_CORE, is_plain, local_matrices, rotation_of, rotation_values
from ..rigs.channels import channel_values
from ..rigs.character import path_joints, read_character
from ..rigs.keying import keyed_pose
from ..rigs.poses import pose_reader
from ..rigs.settings import settings_of, stored_map
from ..takes.inputs import describe_missing
from ..takes.layers import take_frame
from ..takes.pose_keys import pose_frames
from ..takes.record import Record
from ..takes.settings import active_take, empties_of, take_settings
from ..takes.targets import is_free, is_moved, stance

_REST_SECONDS = 0.4  # for which a slider stays still before the whole take is baked
_CONTEXT_SECONDS, _AHEAD_SECONDS = 1.0, 0.6  # solved round the frame on screen, and after it for playback
_STOP = 1 / 8  # of a slider's travel: over so little, a blend of two poses keeps a planted foot within 3 mm

_Blend = tuple[Motion, Motion, float]  # two solves of the window, and the second one's share
_Pose = dict[tuple[str, str], Any]  # a Vector or a Quaternion, by bone and property


class _Window:
    """Some frames of the take, as it was baked and as the drag has it."""

    def __init__(self, scene: Scene, rig: Object, frame: int) -> None:
        settings, fps, record = settings_of(rig), frame_rate(scene), Record(settings_of(rig).action)
        trace, (start, end), context = record.trace, record.span, round(_CONTEXT_SECONDS * fps)
        ahead = frame + round(_AHEAD_SECONDS * fps)
        first, last = start if frame - context <= start else frame, end if ahead + context >= end else ahead
        self.frames = range(first, last + 1)  # those that it has context for
        fill = (settings.fill_start, settings.fill_end) if settings.base and settings.use_fill else None
        self.is_styled = not fill or (fill[0] <= last and first <= fill[1])  # sliders act only in a fill
        reached = (first, last, *(fill if fill and self.is_styled else ()))
        frames = np.arange(max(min(reached) - context, start), min(max(reached) + context, end) + 1)
        self.timeline, stored = take_timeline(scene, rig, frames), active_take(rig).stored
        world = self.timeline.world(rig)[0]
        self.character = read_character(rig, world, stored_map(rig))
        self.keyed, self.posed = set(record.channels), np.isin(frames, pose_frames(rig))
        self.baked = {prop.identifier: getattr(stored, prop.identifier) for prop in take_settings(rig)}
        self.free, self._stops = _free_settings(rig), dict[tuple[str, float], Motion]()
        shot = with_settings(read_shot(rig, self.timeline), stored)
        if settings.base:  # the take stands in for its base
            on_screen = frames + scene.frame_current - take_frame(rig, scene)
            (poses,) = play(scene, on_screen, [rig], pose_reader(rig, self.character))
            shot = replace(
                shot, base=clip_motion(rig, self.character, self.timeline, poses), fill=fill if self.is_styled else None
            )
        moved = np.eye(4) if trace.rig_world is None else world @ np.linalg.inv(trace.rig_world)
        paths = transformed(TO_CORE @ moved, trace.paths)
        self.glimpse = Glimpse(
            self.character.body, shot, Travelled(start, paths[:, 2:4], paths[:, 4], trace.contacts), solver_of(rig)
        )
        self.before = self.glimpse.of(shot)
        self.shot, self.errors = shot, path_joints(self.character.body, self.before) - paths[frames - start]

    def with_changes(self, settings: Any) -> _Blend:
        """Those of the settings since the bake. One slider that has changed alone is blended between two stops."""
        now = {name: getattr(settings, name) for name in self.free if self.is_styled}
        changes = {name: value for name, value in now.items() if value != self.baked[name]}
        if len(changes) != 1 or self.free[name := next(iter(changes))].subtype != "FACTOR":
            return (solved := self._solve(changes) if changes else self.before), solved, 0
        baked, value = self.baked[name], changes[name]
        count = floor((value - baked) / _STOP)
        low, high = max(baked + count * _STOP, 0), min(baked + (count + 1) * _STOP, 1)
        return self._at_stop(name, low), self._at_stop(name, high), (value - low) / (high - low or 1)

    def with_empties(self, rig: Object, targets: dict[str, int | None]) -> _Blend:
        """`targets` are those whose empties are dragged, each with the frame that it is held on, if any."""
        tracks = {
            name: read_track(rig, name, getattr(settings_of(rig), name), self.timeline, on)
            for name, on in targets.items()
        }
        for name, on in targets.items():
            if name in STEERED and on in self.frames:  # so that the joint goes just as far as the empty has
                error = self.errors[on - self.shot.frame_start, STEERED.index(name)]
                tracks[name].positions[tracks[name].frames == on] += error
        return (solved := self.glimpse.of(replace(self.shot, tracks=self.shot.tracks | tracks))), solved, 0

    def _at_stop(self, name: str, value: float) -> Motion:
        if (name, value) not in self._stops:
            self._stops[name, value] = self.before if value == self.baked[name] else self._solve({name: value})
        return self._stops[name, value]

    def _solve(self, changes: dict[str, Any]) -> Motion:
        return self.glimpse.of(with_settings(self.shot, SimpleNamespace(**self.baked | changes)))


@dataclass
class _Drag:
    moved_at: float | None = None  # None if there is no drag
    window: _Window | None = None
    held: Any = None  # what the dragged empties were like at the last step
    blend: _Blend | None = None
    shown: _Pose = field(default_factory=dict)  # the frame's own
    poses: dict[Motion, _Pose] = field(default_factory=dict)  # the same, as each solve of the blend has it


def is_dragged(rig: Object) -> bool:
    return session.state(_Drag, rig).moved_at is not None


def follow_settings(scene: Scene, rig: Object) -> bool:
    """If a slider has just been moved by hand, show what it does, and say that a bake can wait."""
    settings, stored = settings_of(rig), active_take(rig).stored
    if is_scripted() or not Record(settings.action).span:
        return False
    if not is_dragged(rig):
        floats = (name for name, prop in _free_settings(rig).items() if prop.type == "FLOAT")
        if all(getattr(settings, name) == getattr(stored, name) for name in floats) or describe_missing(rig, scene):
            return False
    return _step(scene, rig, {})


def follow_empties(scene: Scene, rig: Object) -> None:
    """While a transform runs: show the selected empties as they are now. One that is held counts as keyed there."""
    drag = session.state(_Drag, rig)
    empties = {
        target: empty for target, empty in empties_of(rig, scene).items() if empty.select_get() and is_plain(empty)
    }
    held = [(stance(empty), [*map(curve_checksum, playing_curves(empty).values())]) for empty in empties.values()]
    if held != drag.held and not rig.select_get() and Record(settings_of(rig).action).span:
        drag.held = held
        grabbed = {target for target, empty in empties.items() if _is_grabbed(rig, target, empty, scene.frame_current)}
        read = (target for target, empty in empties.items() if target in grabbed or not is_free(rig, target, empty))
        if asked := {target: _frame(rig, scene) if target in grabbed else None for target in read}:
            _step(scene, rig, asked)


def continue_drag(scene: Scene, rig: Object) -> None:
    """From a timer: end a drag that has come to rest, and keep up with playback during one that has not."""
    drag = session.state(_Drag, rig)
    if drag.held is not None or (drag.moved_at is not None and time.monotonic() - drag.moved_at > _REST_SECONDS):
        end_drag(rig)
    elif drag.moved_at is not None and not drag.window:
        moved_at = drag.moved_at
        drag.moved_at = moved_at if _step(scene, rig, {}) else None


def show_new_frame(scene: Scene, rig: Object) -> None:
    drag, frame = session.state(_Drag, rig), _frame(rig, scene)
    drag.shown, drag.poses = {}, {}
    if drag.window and frame in drag.window.frames:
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


def _free_settings(rig: Object) -> dict[str, Any]:
    """The RNA definitions of those that are neither keyed nor driven. The preset only sets others."""
    animated = {path for path, _ in playing_curves(rig)} | driven_paths(rig) | {"lmaik.preset"}
    return {prop.identifier: prop for prop in take_settings(rig) if f"lmaik.{prop.identifier}" not in animated}


def _is_grabbed(rig: Object, target: str, empty: Object, frame: int) -> bool:
    """Whether it is neither where it rides nor where its keys put it."""
    keyed = local_matrices(empty, curves := playing_curves(empty), np.array([frame]))[0]
    return is_moved(rig, target, empty) and not (curves and np.allclose(keyed, empty.matrix_basis, atol=1e-5))


def _frame(rig: Object, scene: Scene) -> int:
    start, end = Record(settings_of(rig).action).span
    return min(max(take_frame(rig, scene), start), end)


@reading()
def _step(scene: Scene, rig: Object, targets: dict[str, int | None]) -> bool:
    drag, frame = session.state(_Drag, rig), _frame(rig, scene)
    try:
        if not (drag.window and frame in drag.window.frames):
            drag.window = _Window(scene, rig, frame)
        drag.blend = drag.window.with_empties(rig, targets) if targets else drag.window.with_changes(settings_of(rig))
        put(settings_of(rig), "shows_drag", True)  # for an undo step that is stored now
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
