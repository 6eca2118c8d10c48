"""Whether a mapped skeleton stands."""

import numpy as np

from ...maths.rotations import Array, dot, unit
from ..skeleton import SIDES, BoneMap, Skeleton


def landmarks(skeleton: Skeleton, bone_map: BoneMap, heads: Array) -> dict[str, Array]:
    """Left and right joints (..., 2, 3) in poses (..., bones, 3). A limb with no hand or foot ends at its middle."""
    parts = {"upper_arm": "", "hand": "forearm", "thigh": "", "shin": "", "foot": "shin"}
    bones = {
        part: [bone_map.get(f"{side}_{part}") or bone_map[f"{side}_{stand_in}"] for side in SIDES]
        for part, stand_in in parts.items()
    }
    return {part: heads[..., [skeleton.names.index(name) for name in names], :] for part, names in bones.items()}


def stance_fault(skeleton: Skeleton, bone_map: BoneMap) -> str | None:
    """Why the rest pose is no standing pose, if it is none. Hanging arms, splayed legs and a stoop all stand."""
    at = landmarks(skeleton, bone_map, skeleton.heads)
    if unit(at["thigh"] - at["foot"])[:, 1].min() < np.cos(np.radians(45)):
        return "its feet are not under its hips"
    if unit((at["upper_arm"] - at["thigh"]).mean(axis=0))[1] < np.cos(np.radians(50)):
        return "its shoulders are not above its hips"
    shoulders, hips = (unit(at[part][0] - at[part][1]) for part in ("upper_arm", "thigh"))
    if dot(shoulders, hips) < np.cos(np.radians(75)):
        return "its left shoulder is not on the side of its left hip"
    return None
