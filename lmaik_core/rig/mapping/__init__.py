"""Which bone plays which role, from names and structure together.

names    what each name says
chains   every run of three joints, costed by its names and its own shape
limbs    the best mirrored pair of legs, then of arms; left and right
trunk    the hips, spine and head between them, then clavicles and toes
"""

from dataclasses import replace

from ...errors import LmaikError
from ...limits import MAX_JOINTS
from ...maths.rotations import Y, cross
from ...spelling import unknown
from ..skeleton import REQUIRED_ROLES, ROLES, SIDES, BoneMap, Skeleton
from .chains import ARM, LEG, find_chains
from .limbs import Pair, find_arms, find_legs, has_more_legs, left_first
from .names import read_labels
from .stance import stance_fault
from .tree import Tree
from .trunk import find_clavicle, find_toe, find_trunk

_NEEDS = "LMA-IK needs a standing figure with hips, two legs and two arms"


def map_bones(skeleton: Skeleton, overrides: BoneMap | None = None) -> BoneMap:
    """The roles of a standing humanoid's bones. `overrides` always win and guide the rest; "" unmaps a role."""
    bone_map = map_any_pose(skeleton, overrides)
    if fault := stance_fault(skeleton, bone_map):
        raise LmaikError(f"The rig does not stand upright at rest: {fault}. {_NEEDS}")
    return bone_map


def map_any_pose(skeleton: Skeleton, overrides: BoneMap | None = None) -> BoneMap:
    """`map_bones` without the demand that the skeleton stands. Unless it does, only names can find the bones."""
    overrides = overrides or {}
    if len(skeleton.names) > MAX_JOINTS:
        raise LmaikError(f"The rig has {len(skeleton.names):,} bones, and the limit is {MAX_JOINTS:,}")
    check_overrides(skeleton.names, overrides)
    found = _find_roles(_tree(skeleton, overrides)) if skeleton.names else {}
    taken = set(overrides.values())
    roles = {role: skeleton.names[bone] for role, bone in found.items() if skeleton.names[bone] not in taken}
    roles |= overrides
    if missing := [role.replace("_", " ") for role in REQUIRED_ROLES if not roles.get(role)]:
        raise LmaikError(f"No bone found for the {', '.join(missing)}. {_NEEDS}; if this is one, map them by hand")
    return {role: roles[role] for role in ROLES if roles.get(role)}


def check_overrides(names: tuple[str, ...], overrides: BoneMap) -> None:
    for role, name in overrides.items():
        if role not in ROLES:
            raise unknown("role", role, ROLES)
        if name and name not in names:
            raise unknown("bone", name, names)


def _tree(skeleton: Skeleton, overrides: BoneMap) -> Tree:
    labels = read_labels(skeleton.names)
    for role, name in overrides.items():
        side, _, part = role.partition("_")
        if name and side in SIDES:
            bone = skeleton.names.index(name)
            labels[bone] = replace(labels[bone], pinned=part, side=1 if side == "left" else -1, helper=False)
    return Tree(skeleton, labels)


def _find_roles(tree: Tree) -> dict[str, int]:
    leg_chains = find_chains(tree, LEG)
    if not (legs := find_legs(tree, leg_chains)):
        return {}
    mapped_by_hand = any(label.pinned in ARM for label in tree.labels)
    if not mapped_by_hand and has_more_legs(tree, leg_chains, legs):
        raise LmaikError(f"The rig stands on four legs, so it has no upper arms or forearms. {_NEEDS}")
    if not (arms := find_arms(tree, find_chains(tree, ARM), legs)):
        return _limb_roles(tree, legs, LEG) | {"hips": max(tree.common_ancestor(*legs.joints[:, 0]), 0)}
    legs, arms = left_first(tree, legs, arms)
    roles = find_trunk(tree, legs, arms) | _limb_roles(tree, legs, LEG) | _limb_roles(tree, arms, ARM)
    chest = roles.get("chest", roles.get("hips", 0))
    for side, other in (SIDES, SIDES[::-1]):
        clavicle = find_clavicle(tree, chest, roles[f"{side}_upper_arm"], roles[f"{other}_upper_arm"])
        foot = roles.get(f"{side}_foot")
        toe = None if foot is None else find_toe(tree, foot, legs, cross(legs.across, Y))
        roles |= {f"{side}_{part}": bone for part, bone in (("clavicle", clavicle), ("toe", toe)) if bone is not None}
    return roles


def _limb_roles(tree: Tree, pair: Pair, parts: tuple[str, ...]) -> dict[str, int]:
    return {
        f"{side}_{part}": node
        for side, limb in zip(SIDES, pair.joints.tolist(), strict=True)
        for part, node in zip(parts, limb, strict=True)
        if not tree.is_tip(node)
    }
