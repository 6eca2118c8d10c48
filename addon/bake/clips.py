"""A take's base and its pose keys, as motions. Playing them is slow, so Live plays each only when it has changed."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
from bpy.types import Action, Object, Scene
from mathutils import Matrix

from ...lmaik_core.edit.clips import rows_of
from ...lmaik_core.edit.joins import LEAD_SECONDS
from ...lmaik_core.errors import LmaikError
from ...lmaik_core.maths.rotations import Array
from ...lmaik_core.motion import Motion
from ...lmaik_core.rig.mapping.calibration import FRAMES_TO_TELL, starts_with_calibration
from ..blender.bones import mode_numbers, rest_checksum
from ..blender.frames import action_frames, by_frame, frame_range, frame_rate
from ..blender.playback import playing
from ..blender.session import T, session
from ..blender.transforms import Timeline
from ..blender.work import Work
from ..rigs.character import Character
from ..rigs.poses import playing_alone, pose_reader, posed_motion, read_action
from ..rigs.settings import settings_of
from ..takes.pose_keys import pose_times
from ..takes.reading import action_checksum
from ..takes.record import Record
from ..takes.settings import active_take
from ..takes.targets import label


def read_base(rig: Object, character: Character, timeline: Timeline, checksum: str, *, live: bool) -> Work[Motion]:
    """The rig must be playing the base's curves, which have that `checksum`."""
    frames, body = timeline.frames, character.body
    work = playing(timeline.scene, frames, [rig], pose_reader(rig, character))
    poses = yield from _cached(rig, character, "base", (checksum, frames[0], frames[-1]), live, work)
    motion = clip_motion(rig, character, timeline, poses)
    heads = np.zeros((min(len(frames), FRAMES_TO_TELL), *body.skeleton.heads.shape))
    heads[:, body.bones] = motion.heads[:FRAMES_TO_TELL]
    if starts_with_calibration(body.skeleton, body.bone_map, heads):
        return rows_of(motion, np.arange(len(frames)).clip(min=1))
    return motion


def clip_motion(rig: Object, character: Character, timeline: Timeline, poses: Array) -> Motion:
    """From what `pose_reader` gives on each of the timeline's frames."""
    motion = posed_motion(character, np.broadcast_to(timeline.world(rig), (len(poses), 4, 4)), poses)
    return replace(motion, fps=frame_rate(timeline.scene), frame_start=int(timeline.frames[0]))


def read_pose_keys(rig: Object, character: Character, timeline: Timeline, *, live: bool) -> Work[tuple[Motion, ...]]:
    action = settings_of(rig).poses
    if not (times := by_frame(pose_times(rig, action).tolist())):
        return ()

    work = _playing_alone(rig, character, timeline, action, np.array([*times.values()]))
    poses = yield from _cached(rig, character, "poses", action_checksum(action), live, work)
    worlds = timeline.world(rig)
    motion = posed_motion(character, worlds[([*times] - timeline.frames[0]).clip(0, len(worlds) - 1)], poses)
    return tuple(replace(rows_of(motion, [row]), frame_start=frame) for row, frame in enumerate(times))


def read_join(rig: Object, character: Character, timeline: Timeline, join: str, *, live: bool) -> Work[Motion | None]:
    """The two ends of the take that one of the `JOINS` names, which are all that a solve reads of it."""
    settings = settings_of(rig)
    if not (name := getattr(settings, join)):
        return None
    action = take.action if (take := settings.takes.get(name)) and take != active_take(rig) else None
    if not (span := Record(action).span):
        raise LmaikError(f"{label(join)} must be another take that is baked, and '{name}' is not; clear it under Takes")
    frames, lead = frame_range(*span), round(LEAD_SECONDS * frame_rate(timeline.scene)) + 1
    work = _playing_alone(rig, character, timeline, action, np.union1d(frames[:lead], frames[-lead:]))
    poses = yield from _cached(rig, character, join, Record(action).digest, live, work)
    return clip_motion(rig, character, timeline.rows([0]), poses)


def read_clip(scene: Scene, rig: Object, character: Character, action: Action, *, live: bool) -> Work[Motion]:
    """The whole of an action, with its fingers."""

    def read() -> Work[list[Motion]]:
        with _from_rest(rig, action):
            return [(yield from read_action(scene, rig, character, action, action_frames(rig, action), fingers=True))]

    source = action_checksum(action), character.body, frame_rate(scene)
    return (yield from _cached(rig, character, f"clip {action.session_uid}", source, live, read()))


@contextmanager
def _from_rest(rig: Object, action: Action) -> Iterator[None]:
    """What the action leaves out is at rest, and not as the take last had it."""
    with playing_alone(rig, action):
        for bone in rig.pose.bones:
            bone.matrix_basis = Matrix()
        yield


def _playing_alone(
    rig: Object, character: Character, timeline: Timeline, action: Any, times: Array
) -> Work[list[Array]]:
    with _from_rest(rig, action):
        return (yield from playing(timeline.scene, times, [rig], pose_reader(rig, character)))


def _cached(rig: Object, character: Character, what: str, source: Any, live: bool, work: Work[list[T]]) -> Work[T]:
    source = source, rest_checksum(rig), character.posed, mode_numbers(rig)
    played: list[T] = session.cached((what, rig.session_uid), source, list)
    if not (live and played):
        played[:] = yield from work
    return played[0]
