"""A standing pose for a rig whose own zero pose is none, taken from a clip's most upright frame."""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from ...errors import LmaikError
from ...maths.rotations import Array, X, Y, Z, between, cross, dot, from_axes, from_yaw, inverse, norm, rotate, unit
from ..skeleton import SIDES, BoneMap, Skeleton, children_of, subtree
from . import map_any_pose, map_bones
from .stance import STEEP, Z_UP_TO_Y_UP, collarbone, landmarks, stance_fault, standing_turn

FRAMES_TO_COMPARE = 500

_FRAMES_TO_MAP = 8
_ANKLE_TO_TOE = unit(np.array([0, -0.4, 1]))  # of a foot that is flat on the floor
_UPRIGHT = np.cos(np.radians(12))


def standing_pose(zero: Skeleton, rotations: Array, heads: Array, overrides: BoneMap) -> "StandingPose":
    """The most upright of some frames, straightened if it is mid-stride or lies, facing +Z with its feet on y = 0."""
    skeleton, bone_map = _map_some_frame(zero, heads, overrides)
    upright = standing_turn(skeleton, bone_map, heads)
    rotations, heads = upright @ rotations, rotate(upright, heads)
    at = landmarks(skeleton, bone_map, heads)
    rises = [at["thigh"] - at["shin"], at["shin"] - at["foot"], (at["upper_arm"] - at["thigh"]).mean(1, keepdims=True)]
    across, shoulders = (unit(at[part][:, 0] - at[part][:, 1]) for part in ("thigh", "upper_arm"))
    ways = unit(np.concatenate(rises, axis=1))
    lopsided = abs(np.diff(at["hand"][..., 1])[:, 0]) / norm(at["thigh"] - at["foot"]).max()
    for up in (Y, ways[:, -1:]):  # if no frame stands, the one that is straightest along its own trunk
        cosines = np.column_stack([dot(ways, up), dot(across, shoulders)])
        best = int(((1 - cosines).sum(axis=1) + 0.1 * lopsided).argmin())
        if stands := not stance_fault(in_pose(zero, heads[best]), bone_map):
            bone_map = map_bones(in_pose(zero, heads[best]), overrides)
            break

    thighs = landmarks(skeleton, bone_map, heads)["thigh"]
    face_front = _face_front(cross(thighs[:, 0] - thighs[:, 1], Y))
    pose = StandingPose(skeleton, bone_map, face_front[best] @ rotations[best], rotate(face_front[best], heads[best]))
    if not stands:
        pose.stand_up()
        pose.bone_map = map_bones(in_pose(zero, pose.heads), overrides)
    elif cosines[best].min() < _UPRIGHT:
        pose.straighten()
        pose.level_head_and_feet(rotations, heads, face_front)
    pose.lower_collarbones()
    at = landmarks(skeleton, pose.bone_map, pose.heads)
    feet = [pose.subtree(role) for role in ("left_shin", "right_shin")]
    origin = at["thigh"].mean(axis=0) * (1, 0, 1) + Y * min(pose.heads[foot, 1].min() for foot in feet)
    pose.heads -= origin
    return pose


def in_pose(skeleton: Skeleton, heads: Array) -> Skeleton:
    """The same bones with other heads. Each one's tail is its first child's head."""
    tails = heads[[own[0] if own else bone for bone, own in enumerate(children_of(skeleton.parents)[:-1])]]
    return Skeleton(skeleton.names, skeleton.parents, heads, tails)


def _map_some_frame(zero: Skeleton, heads: Array, overrides: BoneMap) -> tuple[Skeleton, BoneMap]:
    """Structure can be read from a frame that stands; names can be read from any."""
    some = heads[:: 1 + len(heads) // _FRAMES_TO_MAP]
    for frame in (*some, *rotate(Z_UP_TO_Y_UP, some), *rotate(Z_UP_TO_Y_UP.T, some)):
        with suppress(LmaikError):
            return (skeleton := in_pose(zero, frame)), map_bones(skeleton, overrides)
    return (skeleton := in_pose(zero, some[0])), map_any_pose(skeleton, overrides)


def _face_front(forward: Array) -> Array:
    return from_yaw(-np.arctan2(forward[..., 0], forward[..., 2]))


@dataclass(eq=False)
class StandingPose:
    skeleton: Skeleton
    bone_map: BoneMap
    rotations: Array  # (joints, 3, 3): the world turn from the rig's own zero pose
    heads: Array

    def joint(self, role: str) -> int:
        return self.skeleton.names.index(self.bone_map[role])

    def subtree(self, role: str) -> list[int]:
        return subtree(self.skeleton.parents, self.joint(role))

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
        for bone in bones:
            self.aim(*bone)

    def stand_up(self) -> None:
        """A body that crawls or lies shows nothing of how it holds its head and feet, so those get a usual posture."""
        self.straighten()
        trunk: list[str] = [role for role in ("spine", "chest", "neck") if role in self.bone_map]
        for role, above in zip(trunk, [*trunk[1:], "head"], strict=False):
            self.aim(role, role, above, Y)
        for side in SIDES:
            self.aim(f"{side}_foot", f"{side}_foot", f"{side}_toe", _ANKLE_TO_TOE)
        for role, direction in (("head", Y), ("left_toe", Z), ("right_toe", Z)):
            if role in self.bone_map and len(line := self.subtree(role)) == 2:  # the bone and its tip
                self.turn(role, between(unit(self.heads[line[1]] - self.heads[line[0]]), direction))

    def aim(self, role: str, start: str, end: str, direction: Array) -> None:
        """Turn a bone until the line between two joints has a direction, if the rig has them."""
        if role in self.bone_map and end in self.bone_map:
            self.turn(role, between(unit(self.heads[self.joint(end)] - self.heads[self.joint(start)]), direction))

    def lower_collarbones(self) -> None:
        for side, out in zip(SIDES, (X, -X), strict=True):
            if (direction := collarbone(self.skeleton, self.bone_map, self.heads, side))[1] > STEEP:
                self.turn(f"{side}_clavicle", between(direction, out))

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
