"""The canonical figure that the networks animate. Trained models depend on every number here.

It is in metres, faces +Z with its left at +X, and has its standing ankles at y = 0. A pose is one world rotation for
each segment; all identities is a T-pose with straight limbs and flat feet.
"""

import numpy as np

from ..maths.layout import combine
from ..maths.rotations import Array, X, Y, Z, compose, from_unit_axes, inverse
from .skeleton import SIDES

LEG_LENGTH = 0.83
ON_FLOOR = 0.06  # a foot key this near standing height is on the floor
HIGHEST_HEEL = 0.14, 0.1  # between these, an ankle comes low enough for its toes to bear it

# Each joint's parent and its offset from it; right-side offsets are mirrored.
_TRUNK = {
    "hips": ("", (0, 0, 0)),
    "spine": ("hips", (0, 0.18, 0)),
    "chest": ("spine", (0, 0.12, -0.005)),
    "neck": ("chest", (0, 0.225, -0.02)),
    "head": ("neck", (0, 0.072, 0.012)),
}
_PAIRED = {
    "clavicle": ("chest", (0.027, 0.195, -0.045)),
    "upper_arm": ("clavicle", (0.095, -0.02, 0.015)),
    "thigh": ("hips", (0.089, 0, 0)),
    "forearm": ("upper_arm", (0.285, 0, 0)),
    "shin": ("thigh", (0, -0.375, 0)),
    "hand": ("forearm", (0.24, 0, 0)),
    "foot": ("shin", (0, -0.455, 0)),
    "toe": ("foot", (0.01, -0.04, 0.125)),
}
_TABLE = {
    **_TRUNK,
    **{
        f"{side}_{part}": (parent if parent in _TRUNK else f"{side}_{parent}", (sign * x, y, z))
        for part, (parent, (x, y, z)) in _PAIRED.items()
        for side, sign in zip(SIDES, (1, -1), strict=True)
    },
    "head_top": ("head", (0, 0.17, 0)),
}

JOINTS = tuple(_TABLE)
JOINT_PARENTS = tuple(JOINTS.index(parent) if parent else -1 for parent, _ in _TABLE.values())
OFFSETS = np.array([offset for _, offset in _TABLE.values()], dtype=float)
MIRRORED = [
    JOINTS.index(name.replace("left", "right") if "left" in name else name.replace("right", "left")) for name in JOINTS
]

# A segment starts at the joint of the same index. Limbs come in the order left arm, right arm, left leg, right leg.
SEGMENTS = 19
HIPS, SPINE, CHEST, NECK, HEAD = range(5)
TRUNK = slice(0, 7)  # the clavicles included
CLAVICLES, UPPER, LOWER, ENDS, TOES = slice(5, 7), slice(7, 11), slice(11, 15), slice(15, 19), slice(19, 21)
SHOULDERS, THIGHS = slice(7, 9), slice(9, 11)
ELBOWS, KNEES = slice(11, 13), slice(13, 15)
HANDS, FEET = slice(15, 17), slice(17, 19)
ARMS, LEGS = slice(0, 2), slice(2, 4)

# The joints whose paths the Interpolator draws, and where each is when nothing is asked of it.
PATHS = [*range(ENDS.start, ENDS.stop), HIPS, CHEST, HEAD]
PATH_NAMES = tuple(JOINTS[joint] for joint in PATHS)
LIMB_PATHS, TRUNK_PATHS = slice(0, 4), slice(4, 7)
HIPS_PATH, CHEST_PATH, HEAD_PATH = range(4, 7)
AT_EASE = np.array(
    [[0.22, 0.8, 0.05], [-0.22, 0.8, 0.05], [0.1, 0, 0], [-0.1, 0, 0], [0, 0.81, 0.02], [0, 1.11, 0.02], [0, 1.4, 0.03]]
)

LIMB_DIRECTIONS = np.array([X, -X, -Y, -Y])
FLEX_DIRECTIONS = np.array([Z, Z, -Z, -Z])
HINGES = np.cross(LIMB_DIRECTIONS, FLEX_DIRECTIONS)
_UNDO_LIMB_AXES = inverse(from_unit_axes(LIMB_DIRECTIONS, HINGES))


def limb_rotations(directions: Array, hinges: Array) -> Array:
    """The rotations (frames, 4, 3, 3) of one segment of each limb: unit vectors along it, and along its hinge."""
    return compose(from_unit_axes(directions, hinges), _UNDO_LIMB_AXES)


def _levers() -> Array:
    levers = np.zeros((SEGMENTS, 3, len(JOINTS)))
    for joint, parent in enumerate(JOINT_PARENTS[1:], start=1):
        levers[..., joint] = levers[..., parent]
        levers[parent, :, joint] = OFFSETS[joint]
    return levers


LEVERS = _levers()


def forward_kinematics(rotations: Array, levers: Array = LEVERS) -> Array:
    """Points (frames, points, 3) relative to the root, from world rotations (frames, segments, 3, 3).

    `levers[s, :, p]` is the part of the way from the root to point p that lies along segment s, at rest.
    """
    columns = rotations.swapaxes(2, 3).reshape(len(rotations), -1, 3, order="F")
    return combine(levers.reshape(-1, levers.shape[2], order="F").T, columns)


def _mass_shares() -> Array:
    """Dempster's shares of the body's mass, each split between the joints at the ends of its segment."""
    shares = np.zeros(len(JOINTS))
    for joints, share in (
        ((SHOULDERS, THIGHS), 0.497 / 2),
        ((SHOULDERS, ELBOWS), 0.028),
        ((ELBOWS, HANDS), 0.022),
        ((THIGHS, KNEES), 0.1),
        ((KNEES, FEET), 0.0465),
        ((FEET, TOES), 0.0145),
    ):
        for joint in joints:
            shares[joint] += share / 2
    shares[HEAD] = 1 - shares.sum()
    return shares


MASS_SHARES = _mass_shares()
