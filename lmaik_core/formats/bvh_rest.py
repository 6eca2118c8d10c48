"""The standing rest pose of a BVH file: its offsets if they stand, and otherwise its most upright frame."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from ..errors import LmaikError
from ..maths.rotations import IDENTITY, Array, rotate
from ..rig.mapping import map_bones
from ..rig.mapping.stance import Z_UP_TO_Y_UP
from ..rig.mapping.standing import in_pose, standing_pose
from ..rig.skeleton import BoneMap, Skeleton
from .bvh_hierarchy import Hierarchy


@dataclass(frozen=True, eq=False)
class Rest:
    skeleton: Skeleton
    bone_map: BoneMap
    rotations: Array  # (joints, 3, 3): each joint's world rotation in this pose
    z_up: bool = False  # the offsets stand along Z


@lru_cache(maxsize=256)
def rest_from_offsets(hierarchy: Hierarchy, overrides: tuple[tuple[str, str], ...]) -> Rest | LmaikError:
    """The offsets as a rest pose, or why they are none."""
    zero, errors = _zero_pose(hierarchy), []
    for turn in (IDENTITY, Z_UP_TO_Y_UP):
        skeleton = in_pose(zero, rotate(turn, zero.heads))
        try:
            bone_map = map_bones(skeleton, dict(overrides))
            return Rest(skeleton, bone_map, np.tile(turn, (len(zero.heads), 1, 1)), z_up=turn is Z_UP_TO_Y_UP)
        except LmaikError as error:
            errors.append(error)
    return errors[0].with_traceback(None)


def rest_from_frames(hierarchy: Hierarchy, rotations: Array, heads: Array, overrides: BoneMap) -> Rest:
    zero = _zero_pose(hierarchy)
    pose = standing_pose(zero, rotations, heads, overrides)
    body = pose.subtree("hips")
    if len(hierarchy.channels[body[0]]) == 6 and all(pose.joint(role) in body for role in pose.bone_map):
        outside = np.delete(np.arange(len(pose.heads)), body)  # a dummy root stays where its offset puts it
        pose.heads[outside], pose.rotations[outside] = zero.heads[outside], IDENTITY
    return Rest(in_pose(zero, pose.heads), pose.bone_map, pose.rotations)


def _zero_pose(hierarchy: Hierarchy) -> Skeleton:
    heads = hierarchy.offsets.copy()
    for joint, parent in enumerate(hierarchy.parents):
        if parent >= 0:
            heads[joint] += heads[parent]
    return Skeleton(hierarchy.names, hierarchy.parents, heads, heads)
