"""A standing pose for an armature whose rest pose is none, as a BVH's offsets often are. Its rest is left untouched."""

import bpy
import numpy as np
from bpy.types import Object

from ...lmaik_core.errors import LmaikError
from ...lmaik_core.maths.rotations import Array, from_axes, rotate
from ...lmaik_core.rig.mapping.standing import FRAMES_TO_COMPARE, standing_pose
from ...lmaik_core.rig.skeleton import BoneMap, Skeleton
from ..blender.actions import active_action
from ..blender.frames import action_frames
from ..blender.playback import play
from .settings import settings_of

_KEY = "lmaik_stance"


def stored_stance(rig: Object) -> bytes:
    """The move (bones, 4, 4) of each bone from its rest to the stance, in the armature's space; or nothing."""
    stored = rig.data.get(_KEY)
    is_current = stored and len(stored["moves"]) == 16 * len(rig.data.bones) and stored["rest"] == _outline(rig)
    return np.array(stored["moves"]).tobytes() if is_current else b""


def adopt_stance(rig: Object, skeleton: Skeleton, placed: Array, overrides: BoneMap) -> bytes:
    """Find the stance in the clip that the rig plays, and store it, as a bake replaces that clip."""
    rows = [rig.data.bones.find(name) for name in skeleton.names]
    moves = np.tile(np.eye(4), (1, len(rows), 1, 1))
    if (clip := active_action(rig)) and clip != settings_of(rig).action:
        frames = action_frames(rig, clip)
        frames = frames[:: 1 + len(frames) // FRAMES_TO_COMPARE]
        rest = np.array([rig.data.bones[name].matrix_local for name in skeleton.names])
        (poses,) = play(bpy.context.scene, frames, [rig], lambda at: [at.pose.bones[n].matrix for n in skeleton.names])
        moves = placed @ poses @ np.linalg.pinv(placed @ rest)
    heads = rotate(moves[..., :3, :3], skeleton.heads) + moves[..., :3, 3] - placed[:3, 3]
    try:
        pose = standing_pose(skeleton, from_axes(moves[..., :3, 0], moves[..., :3, 1]), heads, overrides)
    except LmaikError:
        return b""  # what is wrong with the rest pose is the better message
    stance = np.tile(np.eye(4), (len(rows), 1, 1))
    stance[rows, :3, :3] = pose.rotations
    stance[rows, :3, 3] = pose.heads + placed[:3, 3] - rotate(pose.rotations, skeleton.heads)
    rig.data[_KEY] = {"moves": (np.linalg.pinv(placed) @ stance @ placed).reshape(-1).tolist(), "rest": _outline(rig)}
    return stored_stance(rig)


def move_stance(rig: Object, change: Array, old_heads: Array) -> None:
    """Object > Apply has changed the armature's space by `change`, which is no edit to the rest pose."""
    if (stored := rig.data.get(_KEY)) and np.isclose(stored["rest"], _outline_of(old_heads)):
        moves = change @ np.reshape(stored["moves"], (-1, 4, 4)) @ np.linalg.inv(change)
        rig.data[_KEY] = {"moves": moves.reshape(-1).tolist(), "rest": _outline(rig)}


def in_stance(skeleton: Skeleton, names: tuple[str, ...], stance: bytes, placed: Array) -> tuple[Skeleton, Array]:
    """The skeleton standing, and the turn of each of the armature's bones that makes it so."""
    moves = placed @ np.frombuffer(stance).reshape(-1, 4, 4) @ np.linalg.inv(placed)
    own = moves[[names.index(name) for name in skeleton.names]]
    heads, tails = (rotate(own[:, :3, :3], points) + own[:, :3, 3] for points in (skeleton.heads, skeleton.tails))
    return Skeleton(skeleton.names, skeleton.parents, heads, tails), moves[:, :3, :3]


def _outline(rig: Object) -> float:
    """Changes when the rest pose is edited, which makes the stance stale."""
    return _outline_of(np.array([bone.head_local for bone in rig.data.bones]))


def _outline_of(heads: Array) -> float:
    return float((heads @ (1, 2, 3)).sum())
