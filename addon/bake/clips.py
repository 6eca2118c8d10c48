"""A take's base and its pose keys, as motions. Playing them is slow, so Live reads each only when it has changed."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from bpy.types import Object, Scene
from mathutils import Matrix

from ...lmaik_core.edit.clips import rows_of
from ...lmaik_core.maths.rotations import Array
from ...lmaik_core.motion import Motion
from ...lmaik_core.rig.mapping.calibration import FRAMES_TO_TELL, starts_with_calibration
from ..blender.frames import frame_rate
from ..blender.playback import play
from ..blender.transforms import Timeline
from ..rigs.character import Character
from ..rigs.poses import playing_alone, pose_reader, posed_motion
from ..rigs.settings import settings_of
from ..takes.ranges import pose_frames
from .fingerprint import action_checksum, rest_checksum

# By each rig's session_uid and what was read: what it was read from, and the bones' matrices in the armature.
_played: dict[tuple[int, str], tuple[Any, Array]] = {}


def read_base(rig: Object, character: Character, timeline: Timeline, checksum: str, *, live: bool) -> Motion:
    """The rig must be playing the base's curves, which have that `checksum`."""
    frames, body = timeline.frames, character.body
    source = checksum, frames[0], frames[-1]
    poses = _cached(rig, character, "base", source, live, lambda: _play(timeline.scene, rig, character, frames))
    motion = posed_motion(character, np.broadcast_to(timeline.world(rig), (len(frames), 4, 4)), poses)
    heads = np.zeros((min(len(frames), FRAMES_TO_TELL), *body.skeleton.heads.shape))
    heads[:, body.bones] = motion.heads[:FRAMES_TO_TELL]
    if starts_with_calibration(body.skeleton, body.bone_map, heads):
        motion = rows_of(motion, np.arange(len(frames)).clip(min=1))
    return replace(motion, fps=frame_rate(timeline.scene), frame_start=int(frames[0]))


def read_pose_keys(rig: Object, character: Character, timeline: Timeline, *, live: bool) -> tuple[Motion, ...]:
    action = settings_of(rig).poses
    if not (frames := pose_frames(rig)):
        return ()

    def read() -> Array:
        with playing_alone(rig, action):
            for bone in rig.pose.bones:  # what the poses leave out is at rest, and not as the take last had it
                bone.matrix_basis = Matrix()
            return _play(timeline.scene, rig, character, np.array(frames))

    poses, worlds = _cached(rig, character, "poses", action_checksum(action), live, read), timeline.world(rig)
    motion = posed_motion(character, worlds[(frames - timeline.frames[0]).clip(0, len(worlds) - 1)], poses)
    return tuple(replace(rows_of(motion, [row]), frame_start=frame) for row, frame in enumerate(frames))


def forget_clips() -> None:
    _played.clear()


def _play(scene: Scene, rig: Object, character: Character, frames: Array) -> Array:
    return play(scene, frames, [rig], pose_reader(rig, character))[0]


def _cached(rig: Object, character: Character, what: str, source: Any, live: bool, read: Callable[[], Array]) -> Array:
    source = source, rest_checksum(rig), character.posed, [bone.rotation_mode for bone in rig.pose.bones]
    if not live or _played.get((rig.session_uid, what), (None,))[0] != source:
        _played[rig.session_uid, what] = source, read()
    return _played[rig.session_uid, what][1]
