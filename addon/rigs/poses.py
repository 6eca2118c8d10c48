"""Reading a rig's evaluated pose, now or throughout an action, as a motion of its body."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np
from bpy.types import Action, Object, Scene

from ...lmaik_core.errors import LmaikError
from ...lmaik_core.maths.layout import copy
from ...lmaik_core.maths.rotations import Array, from_axes
from ...lmaik_core.motion import Motion
from ...lmaik_core.rig.mapping.calibration import FRAMES_TO_TELL, starts_with_calibration
from ...lmaik_core.rig.mapping.stance import standing_turn
from ..blender.actions import assign, bound_curves
from ..blender.bones import bone_path, read_matrices
from ..blender.frames import frame_rate
from ..blender.playback import playing
from ..blender.snapshots import remember
from ..blender.transforms import TO_CORE
from ..blender.values import REST
from ..blender.work import Work
from .character import Character


def current_motion(rig: Object, character: Character) -> Motion:
    return posed_motion(character, np.array(rig.matrix_world)[None], pose_reader(rig, character)(rig)[None])


def pose_reader(rig: Object, character: Character) -> Callable[[Object], Array]:
    """From the rig, or an evaluated copy, to the matrices of the bones that a solve poses, in the armature's space."""
    columns = [rig.pose.bones.find(name) for name in character.posed]
    return lambda posed: read_matrices(posed.pose.bones, "matrix")[columns]


def posed_motion(character: Character, worlds: Array, poses: Array) -> Motion:
    """From the rig's world matrix and what `pose_reader` gives on some frames."""
    return _motion(character, character.body.bones, TO_CORE @ worlds[:, None] @ poses, fps=1)


@contextmanager
def playing_alone(rig: Object, action: Action) -> Iterator[None]:
    """Afterwards the rig is as it was."""
    restore = remember(rig)
    try:
        assign(rig, action)
        rig.animation_data.use_nla = False
        yield
    finally:
        restore()


def read_action(
    scene: Scene, rig: Object, character: Character, action: Action, frames: Array, *, fingers: bool = False
) -> Work[Motion]:
    """Play the action alone on the rig, then put the rig back as it was. A single pose is held for two frames."""
    skeleton, frames = character.body.skeleton, frames.repeat(1 + (len(frames) == 1))
    bones = tuple(sorted({*character.body.bones, *map(skeleton.names.index, character.fingers if fingers else ())}))
    columns = [rig.pose.bones.find(skeleton.names[bone]) for bone in bones]
    with playing_alone(rig, action):
        paths = {bone_path(name) + transform for name in character.names for transform in REST}
        if not any(fcurve.data_path in paths for fcurve in bound_curves(rig.animation_data)):
            raise LmaikError(
                f"'{action.name}' does not move the bones of '{rig.name}'; choose a clip made for this rig"
            )
        (poses,) = yield from playing(scene, frames, [rig], lambda evaluated: _world_pose(evaluated, columns))
    return _motion(character, bones, _as_performed(character, bones, poses), frame_rate(scene), int(frames[0]))


def _as_performed(character: Character, bones: tuple[int, ...], poses: Array) -> Array:
    """Stood up if the clip is on other axes than the scene, and with the second frame for a calibration pose."""
    skeleton, bone_map = character.body.skeleton, character.body.bone_map
    heads = np.zeros((len(poses), len(skeleton.names), 3))
    heads[:, bones] = poses[..., :3, 3] - character.standing[:3, 3]
    upright = np.eye(4)
    upright[:3, :3] = standing_turn(skeleton, bone_map, heads)
    upright[:3, 3] = character.standing[:3, 3] - upright[:3, :3] @ character.standing[:3, 3]
    if starts_with_calibration(skeleton, bone_map, heads[:FRAMES_TO_TELL] @ upright[:3, :3].T):
        poses[0] = poses[1]
    return upright @ poses


def _world_pose(rig: Object, columns: list[int]) -> Array:
    return TO_CORE @ np.array(rig.matrix_world) @ read_matrices(rig.pose.bones, "matrix")[columns]


def _motion(character: Character, bones: tuple[int, ...], poses: Array, fps: float, frame_start: int = 1) -> Motion:
    rows = [character.index[character.body.skeleton.names[bone]] for bone in bones]
    rest = (character.standing @ character.rest[rows])[:, :3, :3]
    moves = poses[..., :3, :3] @ np.linalg.inv(rest if character.stance is None else character.stance[rows] @ rest)
    turns = from_axes(copy(moves[..., 0]), copy(moves[..., 1]))  # drops any squash and stretch
    return Motion(character.body.skeleton, bones, turns, copy(poses[..., :3, 3]), fps, frame_start)
