"""The frames of a take that a drag solves again on each of its steps."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from math import floor
from types import SimpleNamespace
from typing import Any

import numpy as np
from bpy.types import Object, Scene

from ...lmaik_core.edit.glimpse import Glimpse, Travelled
from ...lmaik_core.maths.rotations import Array
from ...lmaik_core.motion import Motion
from ...lmaik_core.rig.figure import JOINTS
from ...lmaik_core.shot import Track
from ..bake.clips import clip_motion
from ..bake.footsteps import Keys
from ..bake.moves import read_moves
from ..bake.shots import read_shot, read_track, take_timeline, with_settings
from ..bake.solves import solver_of
from ..blender.actions import driven_paths, playing_curves
from ..blender.frames import frame_rate
from ..blender.meshes import transformed
from ..blender.playback import play
from ..blender.transforms import TO_CORE
from ..blender.work import finish
from ..rigs.character import read_character
from ..rigs.poses import pose_reader
from ..rigs.settings import settings_of, stored_map
from ..takes.layers import take_frame
from ..takes.pose_keys import pose_frames
from ..takes.record import Record, Trace
from ..takes.settings import active_take, take_settings

_CONTEXT_SECONDS, _AHEAD_SECONDS = 1.0, 0.6  # solved round the frame on screen, and after it for playback
_STOP = 1 / 8  # of a slider's travel: over so little, a blend of two poses keeps a planted foot within 3 mm

Blend = tuple[Motion, Motion, float]  # two solves of the window, and the second one's share


class Window:
    """Some frames of the take, as it was baked and as the drag has it."""

    def __init__(self, scene: Scene, rig: Object, frame: int, *, is_whole: bool) -> None:
        settings, fps, record = settings_of(rig), frame_rate(scene), Record(settings_of(rig).action)
        trace, (start, end), context = record.trace, record.span, round(_CONTEXT_SECONDS * fps)
        self.trace, self.is_whole, context = trace, is_whole, end - start if is_whole else context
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
        self.free, self._stops = free_settings(rig), dict[tuple[str, float], Motion]()
        shot = with_settings(read_shot(rig, self.timeline), stored)
        if settings.base:  # the take stands in for its base
            on_screen = frames + scene.frame_current - take_frame(rig, scene)
            (poses,) = play(scene, on_screen, [rig], pose_reader(rig, self.character))
            shot = replace(
                shot, base=clip_motion(rig, self.character, self.timeline, poses), fill=fill if self.is_styled else None
            )
        self.to_core, body = TO_CORE @ trace.to_world(world), self.character.body
        if is_whole:
            shot = replace(shot, moves=finish(read_moves(scene, rig, self.character, live=True)))
            self.solve: Callable[..., Any] = partial(solver_of(rig), body)
        else:
            paths = transformed(self.to_core, trace.paths)
            travelled = Travelled(start, paths[:, 2:4], paths[:, 4], trace.contacts)
            self.solve = Glimpse(body, shot, travelled, solver_of(rig)).of
        self.shot, self.before = shot, self.solve(shot)
        self.errors = np.nan_to_num(body.joints(self.before) - transformed(self.to_core, trace.joints[frames - start]))

    def with_changes(self, settings: Any) -> Blend:
        """Those of the settings since the bake. One slider that has changed alone is blended between two stops."""
        now = {name: getattr(settings, name) for name in self.free if self.is_styled}
        changes = {name: value for name, value in now.items() if value != self.baked[name]}
        if len(changes) != 1 or self.free[name := next(iter(changes))].subtype != "FACTOR":
            return (solved := self._solve(changes) if changes else self.before), solved, 0
        baked, value = self.baked[name], changes[name]
        count = floor((value - baked) / _STOP)
        low, high = max(baked + count * _STOP, 0), min(baked + (count + 1) * _STOP, 1)
        return self._at_stop(name, low), self._at_stop(name, high), (value - low) / (high - low or 1)

    def with_empties(self, rig: Object, targets: dict[str, int | None]) -> Blend:
        """`targets` are those whose empties are dragged, each with the frame that it is held on, if any."""
        tracks = {
            name: read_track(rig, name, getattr(settings_of(rig), name), self.timeline, on)
            for name, on in targets.items()
        }
        for name, on in targets.items():
            tracks[name].positions[tracks[name].frames == on] += self._error(name, on)
        return self._with_tracks(tracks)

    def with_keys(self, keys: Keys) -> Blend:
        """A key beyond the take shows on its end, which is the pose on screen."""
        tracks, first = {}, self.trace.frame_start
        last = first + len(self.trace.joints) - 1
        for name, asked in ((name, asked) for name, asked in keys.items() if asked):
            points = {min(max(frame, first), last): point for frame, point in asked.items()}
            places = [transformed(self.to_core, point) + self._error(name, frame) for frame, point in points.items()]
            tracks[name] = _with_keys(self.shot.tracks.get(name), np.array([*points]), np.array(places))
        return self._with_tracks(tracks)

    def traced(self, solved: Motion) -> Trace:
        """The take's trace, with what a solve of the window has changed."""
        trace, body, joints = self.trace, self.character.body, self.trace.joints.copy()
        change = (body.joints(solved) - body.joints(self.before)) @ np.linalg.inv(self.to_core[:3, :3]).T
        joints[self.timeline.frames - trace.frame_start] += change
        return replace(trace, joints=joints, contacts=solved.contacts if self.is_whole else trace.contacts, misses=[])

    def _with_tracks(self, tracks: dict[str, Track]) -> Blend:
        return (solved := self.solve(replace(self.shot, tracks=self.shot.tracks | tracks))), solved, 0

    def _error(self, target: str, frame: int | None) -> Any:
        """Added to a key, so that its joint goes just as far as the pointer has."""
        is_known = target in JOINTS and frame in range(self.shot.frame_start, self.shot.frame_end + 1)
        return self.errors[frame - self.shot.frame_start, JOINTS.index(target)] if is_known else 0

    def _at_stop(self, name: str, value: float) -> Motion:
        if (name, value) not in self._stops:
            self._stops[name, value] = self.before if value == self.baked[name] else self._solve({name: value})
        return self._stops[name, value]

    def _solve(self, changes: dict[str, Any]) -> Motion:
        return self.solve(with_settings(self.shot, SimpleNamespace(**self.baked | changes)))


def _with_keys(track: Track | None, frames: Array, places: Array) -> Track:
    """A key that is moved keeps its rotation."""
    moved = Track(frames, places)
    merged = moved.over(track or moved)
    return track.with_positions(merged.frames, merged.positions) if track else replace(merged, rotations=None)


def free_settings(rig: Object) -> dict[str, Any]:
    """The RNA definitions of those that are neither keyed nor driven. The preset only sets others."""
    animated = {path for path, _ in playing_curves(rig)} | driven_paths(rig) | {"lmaik.preset"}
    return {prop.identifier: prop for prop in take_settings(rig) if f"lmaik.{prop.identifier}" not in animated}
