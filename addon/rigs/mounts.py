"""Empties that hang from the character's own bones, directly or through props, and so go with its body."""

from typing import NamedTuple

import numpy as np
from bpy.types import Object

from ...lmaik_core.maths.rotations import Array, norm
from ...lmaik_core.rig.figure import JOINT_PARENTS, JOINTS
from ...lmaik_core.shot import CARRIERS
from ..blender.transforms import TO_CORE, is_plain, is_steered
from .character import Character


class Mount(NamedTuple):
    top: Object  # the empty, or the prop above it, whose parent is the bone
    carrier: str  # of the core's `CARRIERS`
    at_rest: Array  # (1, 4, 4): what takes the top object's own transform into the world, on the rest pose


def on_own_bone(rig: Object, obj: Object) -> Object | None:
    """The object, or its ancestor, whose parent is a bone of the rig, if only their keys move them besides."""
    if obj.parent == rig and obj.parent_type == "BONE":
        return obj if obj.parent_bone in rig.data.bones and not is_steered(obj) else None
    return on_own_bone(rig, obj.parent) if obj.parent and is_plain(obj) else None


def mount_of(character: Character, top: Object) -> Mount | None:
    """None under a bone that a bake does not move, such as the root."""
    bone, body = top.parent.data.bones[top.parent_bone], character.body
    roles = {name: role for role, name in sorted(body.bone_map.items(), key=lambda one: one[0] in CARRIERS) if name}
    line = [one.name for one in (bone, *bone.parent_recursive)]
    if character.wiring and bone.parent and bone.name not in roles:  # a control's parents do not tell what it moves
        gaps = norm(character.heads - character.heads[character.index[bone.name]])
        line = [min(roles, key=lambda name: gaps[character.index[name]])]
    if not (role := next((roles[name] for name in line if name in roles), "")):
        return None
    role = "chest" if role == "spine" else role
    while role not in CARRIERS:
        role = JOINTS[JOINT_PARENTS[JOINTS.index(role)]]
    tail = np.eye(4)
    tail[1, 3] = bone.length
    seat = np.linalg.inv(np.array(bone.matrix_local)) if bone.use_relative_parent else tail
    return Mount(
        top, role, (TO_CORE.T @ character.rest_matrix(bone.name) @ seat @ np.array(top.matrix_parent_inverse))[None]
    )
