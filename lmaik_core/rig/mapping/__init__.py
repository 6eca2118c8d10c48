"""Which bone plays which role."""

import re

import numpy as np

from ...errors import LmaikError
from ..skeleton import SIDES, BoneMap, Skeleton


def map_bones(skeleton: Skeleton, overrides: BoneMap | None = None) -> BoneMap:
    names, heads = skeleton.names, skeleton.heads

    def find(role: str, pattern: str) -> int:
        for bone, name in enumerate(names):
            if re.fullmatch(pattern, re.sub(r"^.*:|[^a-z]", "", name.lower())):
                return bone
        raise LmaikError(f"no bone found for the {role}")

    def apart(a: int, b: int) -> bool:
        return bool(np.abs(heads[a] - heads[b]).max() > 1e-4 * np.ptp(heads))

    roles = {"head": find("head", "head")}
    for side in SIDES:
        mark = f"({side}|{side[0]})"
        hand = find(f"{side} hand", f"{mark}(hand|wrist)|hand{mark}")
        foot = find(f"{side} foot", f"{mark}(foot|ankle)|foot{mark}")
        parts = [*zip(("hand", "forearm", "upper_arm", "clavicle"), skeleton.lineage(hand), strict=False)]
        parts += zip(("foot", "shin", "thigh"), skeleton.lineage(foot), strict=False)
        if foot in skeleton.parents:
            parts.append(("toe", skeleton.parents.index(foot)))
        roles |= {f"{side}_{part}": bone for part, bone in parts}
    roles["chest"] = max(set(skeleton.lineage(roles["left_hand"])) & set(skeleton.lineage(roles["right_hand"])))
    roles["hips"] = max(set(skeleton.lineage(roles["left_foot"])) & set(skeleton.lineage(roles["chest"])))
    for role, low, high in (("spine", "hips", "chest"), ("neck", "chest", "head")):
        between = [b for b in skeleton.lineage(roles[high])[1:] if b > roles[low] and apart(b, roles[low])]
        if between:
            roles[role] = between[-1]
    found = {role: names[bone] for role, bone in roles.items()} | (overrides or {})
    return {role: name for role, name in found.items() if name}
