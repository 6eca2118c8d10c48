"""BVH files as a standing humanoid and its motion."""

import io
import re
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np

from ..errors import LmaikError
from ..motion import Motion
from ..rig.mapping import map_bones
from ..rig.skeleton import BoneMap, Skeleton
from ..rotations import IDENTITY, Array, Y, cross, dot, from_yaw, inverse, rotate, unit
from .bvh_hierarchy import Hierarchy, parse_hierarchy
from .euler import euler_to_matrix
from .files import blame, read_bytes


@dataclass(frozen=True, eq=False)
class Bvh:
    hierarchy: Hierarchy
    values: Array
    fps: float
    skeleton: Skeleton
    bone_map: BoneMap
    rest_rotations: Array

    def motion(self) -> Motion:
        rotations, heads = _pose(self.hierarchy, self.values)
        return Motion(
            self.skeleton,
            tuple(range(len(self.skeleton.names))),
            rotations @ inverse(self.rest_rotations),
            heads,
            self.fps,
        )


def read_bvh(path: Path | str) -> Bvh:
    with blame(path):
        text = read_bytes(Path(path)).decode("utf-8-sig")
        header, rest = text.split("MOTION", 1)
        match = re.match(r"\s*Frames:\s*(\d+)\s*Frame Time:\s*(\S+)", rest)
        assert match
        hierarchy = parse_hierarchy(header)
        values = np.loadtxt(io.StringIO(rest[match.end() :]), ndmin=2)
        skeleton, bone_map, standing = _offsets_pose(hierarchy)
        rotations = np.tile(IDENTITY, (len(skeleton.names), 1, 1))
        if not standing:
            all_rotations, all_heads = _pose(hierarchy, values)
            at = {role: all_heads[:, skeleton.names.index(name)] for role, name in bone_map.items()}
            leans = _leans(at)
            across = unit(at["left_thigh"] - at["right_thigh"])
            twist = np.arccos(np.clip(dot(across, unit(at["left_upper_arm"] - at["right_upper_arm"])), -1, 1))
            best = ((leans**2).sum(0) + twist**2).argmin()
            if leans[:, best].max() > np.radians(35):
                raise LmaikError("neither the offsets nor any frame is a standing pose")
            forward = cross(across[best], Y)
            turn = from_yaw(-np.arctan2(forward[0], forward[2]))
            heads = rotate(turn, all_heads[best] - at["hips"][best] * (1, 0, 1))
            rotations = turn @ all_rotations[best]
            skeleton = Skeleton(hierarchy.names, hierarchy.parents, heads, heads)
            with suppress(LmaikError):
                bone_map = map_bones(skeleton)
        return Bvh(hierarchy, values, round(1 / float(match[2]), 3), skeleton, bone_map, rotations)


def _leans(at: dict[str, Array]) -> Array:
    pairs = [(f"{s}_{a}", f"{s}_{b}") for s in ("left", "right") for a, b in (("shin", "thigh"), ("foot", "shin"))]
    up = np.array([unit(at[b] - at[a]) for a, b in [*pairs, ("hips", "chest"), ("chest", "head")]])
    return np.arccos(np.clip(up[..., 1], -1, 1))


@lru_cache(maxsize=256)
def _offsets_pose(hierarchy: Hierarchy) -> tuple[Skeleton, BoneMap, bool]:
    heads = hierarchy.offsets.copy()
    for joint, parent in enumerate(hierarchy.parents):
        if parent >= 0:
            heads[joint] += heads[parent]
    skeleton = Skeleton(hierarchy.names, hierarchy.parents, heads, heads)
    bone_map = map_bones(skeleton)
    at = {role: heads[skeleton.names.index(name)] for role, name in bone_map.items()}
    return skeleton, bone_map, _leans(at).max() < np.radians(35)


def _pose(hierarchy: Hierarchy, values: Array) -> tuple[Array, Array]:
    local = np.zeros((len(values), len(hierarchy.names), 6))
    local[..., :3] = hierarchy.offsets
    local[:, *hierarchy.columns] = values
    heads = local[..., :3].copy()
    rotations = np.tile(IDENTITY, (*local.shape[:2], 1, 1))
    for order, joints in hierarchy.orders.items():
        rotations[:, joints] = euler_to_matrix(np.radians(local[:, joints, 3:][..., order]), order)
    for joint, parent in enumerate(hierarchy.parents):
        if parent >= 0:
            heads[:, joint] = heads[:, parent] + rotate(rotations[:, parent], heads[:, joint])
            rotations[:, joint] = rotations[:, parent] @ rotations[:, joint]
    return rotations, heads
