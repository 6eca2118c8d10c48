"""Whether a mapped skeleton stands, and along which axis."""

import numpy as np

from ...maths.rotations import IDENTITY, Array, X, Y, Z, between, dot, norm, unit
from ..skeleton import SIDES, BoneMap, Skeleton

Z_UP_TO_Y_UP = np.array([X, Z, -Y])
STEEP = np.sin(np.radians(65))  # no collarbone rises so, and no arm rests so

_MOSTLY_ALONG = 0.8  # the mean cosine between a standing body and its up axis
# In leg lengths: how far over a floor the lowest joint is when on it, and how far under it noise may take a joint.
_OVER_FLOOR, _UNDER_FLOOR = 0.15, 0.04
_LYING = (0.04, 0.5)  # the height of the hips, in leg lengths, from on the back to propped up on one side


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


def collarbone(skeleton: Skeleton, bone_map: BoneMap, heads: Array, side: str) -> Array:
    """Its direction, or zero if there is none."""
    shoulder = bone_map[f"{side}_upper_arm"]
    start, end = (skeleton.names.index(name) for name in (bone_map.get(f"{side}_clavicle", shoulder), shoulder))
    return unit(heads[end] - heads[start])


def is_shrugged(skeleton: Skeleton, bone_map: BoneMap) -> bool:
    """Offsets along each bone's own axis can look like a standing pose, with collarbones and arms straight up."""
    at = landmarks(skeleton, bone_map, skeleton.heads)
    collarbones = [collarbone(skeleton, bone_map, skeleton.heads, side)[1] for side in SIDES]
    return bool(min(collarbones) > STEEP and unit(at["hand"] - at["upper_arm"])[:, 1].min() > STEEP)


def standing_turn(skeleton: Skeleton, bone_map: BoneMap, heads: Array) -> Array:
    """The turn that makes frames (frames, bones, 3) Y up. A body that lies on the floor, swims or flies is left so."""
    at = landmarks(skeleton, bone_map, heads[:: 1 + len(heads) // 100])
    length = unit((at["upper_arm"] - at["foot"]).mean(axis=1)).mean(axis=0)
    axis = abs(length).argmax()
    if axis == 1 or abs(length[axis]) < _MOSTLY_ALONG:
        return IDENTITY
    up = IDENTITY[axis] * np.sign(length[axis])
    leg = (norm(at["thigh"] - at["shin"]) + norm(at["shin"] - at["foot"])).mean()
    joints = heads[:: 1 + len(heads) // 100, [skeleton.names.index(name) for name in bone_map.values()]] / leg

    hips = at["thigh"][..., 1].mean(axis=1) / leg
    lies = ((joints[..., 1].min(axis=1) > -_UNDER_FLOOR) & (_LYING[0] < hips) & (hips < _LYING[1])).mean() > 0.9
    stands = abs(np.median((joints @ up).min(axis=1))) < _OVER_FLOOR and not lies
    return between(up, Y).round() if stands else IDENTITY
