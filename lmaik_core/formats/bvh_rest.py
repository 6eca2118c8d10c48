"""The standing rest pose of a BVH file: its offsets if they stand, and otherwise its most upright frame."""

from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from ..errors import LmaikError
from ..maths.rotations import (
    IDENTITY,
    Array,
    X,
    Y,
    Z,
    between,
    cross,
    dot,
    from_axes,
    from_yaw,
    inverse,
    norm,
    rotate,
    unit,
)
from ..rig.mapping import map_any_pose, map_bones
from ..rig.mapping.stance import landmarks
from ..rig.skeleton import SIDES, BoneMap, Skeleton
from .bvh_hierarchy import Hierarchy

Z_UP_TO_Y_UP = np.array([X, Z, -Y])

_FRAMES_TO_COMPARE = 500
_FRAMES_TO_MAP = 8
_UPRIGHT = np.cos(np.radians(12))


@dataclass(frozen=True, eq=False)
class Rest:
    skeleton: Skeleton
    bone_map: BoneMap
    rotations: Array  # (joints, 3, 3): each joint's world rotation in this pose
    z_up: bool = False  # the offsets stand along Z


@lru_cache(maxsize=256)
def rest_from_offsets(hierarchy: Hierarchy, overrides: tuple[tuple[str, str], ...]) -> Rest | LmaikError:
    """The offsets as a rest pose, or why they are none."""
    heads, errors = _summed_offsets(hierarchy), []
    for turn in (IDENTITY, Z_UP_TO_Y_UP):
        skeleton = _skeleton(hierarchy, rotate(turn, heads))
        try:
            bone_map = map_bones(skeleton, dict(overrides))
            return Rest(skeleton, bone_map, np.tile(turn, (len(heads), 1, 1)), z_up=turn is Z_UP_TO_Y_UP)
        except LmaikError as error:
            errors.append(error)
    return errors[0].with_traceback(None)


def rest_from_frames(hierarchy: Hierarchy, values: Array, overrides: BoneMap) -> Rest:
    """The most upright frame, straightened if it is mid-stride, facing +Z with its feet on y = 0."""
    rotations, heads = hierarchy.pose(values[:: 1 + len(values) // _FRAMES_TO_COMPARE])
    skeleton, bone_map = _map_some_frame(hierarchy, heads, overrides)
    at = landmarks(skeleton, bone_map, heads)
    rises = [at["thigh"] - at["shin"], at["shin"] - at["foot"], (at["upper_arm"] - at["thigh"]).mean(1, keepdims=True)]
    across, shoulders = (unit(at[part][:, 0] - at[part][:, 1]) for part in ("thigh", "upper_arm"))
    cosines = np.column_stack([unit(np.concatenate(rises, axis=1))[..., 1], dot(across, shoulders)])
    lopsided = abs(np.diff(at["hand"][..., 1])[:, 0]) / norm(at["thigh"] - at["foot"]).max()
    best = int(((1 - cosines).sum(axis=1) + 0.1 * lopsided).argmin())

    bone_map = map_bones(_skeleton(hierarchy, heads[best]), overrides)
    thighs = landmarks(skeleton, bone_map, heads)["thigh"]
    face_front = _face_front(cross(thighs[:, 0] - thighs[:, 1], Y))
    pose = _Pose(skeleton, bone_map, face_front[best] @ rotations[best], rotate(face_front[best], heads[best]))
    if cosines[best].min() < _UPRIGHT:
        pose.straighten()
        pose.level_head_and_feet(rotations, heads, face_front)
    at = landmarks(skeleton, bone_map, pose.heads)
    feet = [pose.subtree(role) for role in ("left_shin", "right_shin")]
    origin = at["thigh"].mean(axis=0) * (1, 0, 1) + Y * min(pose.heads[foot, 1].min() for foot in feet)
    pose.heads -= origin
    body = np.arange(len(pose.heads))[pose.subtree("hips")]
    if len(hierarchy.channels[body[0]]) == 6 and all(pose.joint(role) in body for role in bone_map):
        outside = np.delete(np.arange(len(pose.heads)), body)  # a dummy root stays where its offset puts it
        pose.heads[outside], pose.rotations[outside] = _summed_offsets(hierarchy)[outside], IDENTITY
    return Rest(_skeleton(hierarchy, pose.heads), bone_map, pose.rotations)


def _summed_offsets(hierarchy: Hierarchy) -> Array:
    heads = hierarchy.offsets.copy()
    for joint, parent in enumerate(hierarchy.parents):
        if parent >= 0:
            heads[joint] += heads[parent]
    return heads


def _skeleton(hierarchy: Hierarchy, heads: Array) -> Skeleton:
    tails = heads.copy()
    for joint, parent in reversed(list(enumerate(hierarchy.parents))):
        if parent >= 0:
            tails[parent] = heads[joint]
    return Skeleton(hierarchy.names, hierarchy.parents, heads, tails)


def _map_some_frame(hierarchy: Hierarchy, heads: Array, overrides: BoneMap) -> tuple[Skeleton, BoneMap]:
    """Structure can be read from a frame that stands; names can be read from any."""
    skeletons = [_skeleton(hierarchy, frame) for frame in heads[:: 1 + len(heads) // _FRAMES_TO_MAP]]
    for skeleton in skeletons:
        with suppress(LmaikError):
            return skeleton, map_bones(skeleton, overrides)
    return skeletons[0], map_any_pose(skeletons[0], overrides)


def _face_front(forward: Array) -> Array:
    return from_yaw(-np.arctan2(forward[..., 0], forward[..., 2]))


@dataclass(eq=False)
class _Pose:
    skeleton: Skeleton
    bone_map: BoneMap
    rotations: Array
    heads: Array

    def joint(self, role: str) -> int:
        return self.skeleton.names.index(self.bone_map[role])

    def subtree(self, role: str) -> slice:
        first, parents = self.joint(role), self.skeleton.parents
        return slice(first, next((j for j in range(first + 1, len(parents)) if parents[j] < first), None))

    def turn(self, role: str, rotation: Array) -> None:
        joints, pivot = self.subtree(role), self.heads[self.joint(role)].copy()
        self.rotations[joints] = rotation @ self.rotations[joints]
        self.heads[joints] = pivot + rotate(rotation, self.heads[joints] - pivot)

    def straighten(self) -> None:
        """Stand the trunk and the legs up, and square the shoulders with the hips."""
        at = landmarks(self.skeleton, self.bone_map, self.heads)
        spine = (at["upper_arm"] - at["thigh"]).mean(axis=0)
        self.turn("hips", inverse(from_axes(at["thigh"][0] - at["thigh"][1], spine)))
        bones = [("chest", "right_upper_arm", "left_upper_arm", X)]
        for side in SIDES:
            bones += [
                (f"{side}_{a}", f"{side}_{a}", f"{side}_{b}", -Y) for a, b in (("thigh", "shin"), ("shin", "foot"))
            ]
        for role, start, end, direction in bones:
            if role in self.bone_map and end in self.bone_map:
                self.turn(role, between(unit(self.heads[self.joint(end)] - self.heads[self.joint(start)]), direction))

    def level_head_and_feet(self, rotations: Array, heads: Array, face_front: Array) -> None:
        """Hold the head as the clip does on average, and each foot as it lies when it is lowest."""
        wanted = {}
        if "head" in self.bone_map:
            usual = (face_front @ rotations[:, self.joint("head")]).mean(axis=0)
            wanted["head"] = from_axes(usual[:, 0], usual[:, 1])
        for foot, toe in ((f"{side}_foot", f"{side}_toe") for side in SIDES):
            if foot in self.bone_map:
                frame = heads[:, self.joint(foot), 1].argmin()
                yaw = face_front[frame]
                if toe in self.bone_map:
                    yaw = _face_front(heads[frame, self.joint(toe)] - heads[frame, self.joint(foot)])
                wanted |= {
                    role: yaw @ rotations[frame, self.joint(role)] for role in (foot, toe) if role in self.bone_map
                }
        for role, rotation in wanted.items():
            self.turn(role, rotation @ self.rotations[self.joint(role)].T)
