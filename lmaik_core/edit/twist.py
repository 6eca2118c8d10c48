"""Twist bones: they hang from a limb, lie along it, and spread its twist over the skin."""

import re
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ..maths.layout import copy
from ..maths.rotations import Array, compose, from_rotvec, inverse, norm, to_quaternion, unit
from ..maths.signals import unwrap, wrap
from ..motion import Motion
from ..rig.body import Body
from ..rig.figure import ENDS, JOINT_PARENTS, JOINTS, LOWER, UPPER
from .clips import with_bones

_NAME = re.compile(r"twist|(?<![a-z])roll|(?-i:Roll)|捩", re.IGNORECASE)
_DETOUR = 1.01  # the way from joint to joint through a bone that lies along the limb, at most


class Twist(NamedTuple):
    joint: int  # that its segment starts at
    axis: Array  # along that segment, at rest
    along: float  # its head's place there, from 0 to 1


@lru_cache(maxsize=16)
def bones_along_limbs(body: Body) -> dict[int, Twist]:
    """Those that a solve does not pose. They may hang from each other, as Character Creator's do."""
    skeleton, found = body.skeleton, {}
    for joint in range(UPPER.start, LOWER.stop):
        carriers = {skeleton.names.index(body.bone_map[JOINTS[joint]])}
        start, end = body.rest[joint], body.rest[joint + ENDS.start - LOWER.start]
        before, after = (norm(skeleton.heads - point) / norm(end - start) for point in (start, end))
        for bone in np.flatnonzero(before + after < _DETOUR).tolist():
            if skeleton.parents[bone] in carriers and bone not in body.bones:
                carriers.add(bone)
                found[bone] = Twist(joint, unit(end - start), float(before[bone]))
    return found


def twist_bones(body: Body) -> list[int]:
    """Told by their names from the sockets and correctives that also lie along limbs."""
    return [bone for bone in bones_along_limbs(body) if _NAME.search(body.skeleton.names[bone])]


def pose_twists(body: Body, motion: Motion, bones: list[int]) -> Motion:
    """The motion with some twist bones posed, each by its place along the limb.

    On a forearm or a shin, one follows the wrist or the ankle. On an upper arm or a thigh, one stays behind with the
    shoulder or the hip.
    """
    if not bones:
        return motion
    joints, motion = body.joint_poses(motion)[0], with_bones(motion, tuple(bones))
    turns = copy(motion.turns)
    for bone in bones:
        joint, axis, along = bones_along_limbs(body)[bone]
        is_lower = joint >= LOWER.start
        other = joints[:, joint + ENDS.start - LOWER.start if is_lower else JOINT_PARENTS[joint]]
        relative = to_quaternion(compose(inverse(joints[:, joint]), other))
        angles = unwrap(wrap(2 * np.arctan2(relative[:, 1:] @ axis, relative[:, 0])))
        angles *= along if is_lower else 1 - along
        turns[:, motion.bones.index(bone)] = compose(joints[:, joint], from_rotvec(angles[:, None] * axis))
    return replace(motion, turns=turns)
