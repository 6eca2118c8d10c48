"""The built-in character's skeleton: an adult of 1.75 m in a relaxed A-pose, named as Unity and VRM name theirs."""

import numpy as np

from ..maths.rotations import Z, from_axes, unit
from .skeleton import Skeleton

HEIGHT = 1.75

_Point = tuple[float, float, float]
_Bone = tuple[str, str | None, _Point]  # name, parent, head

_TRUNK: tuple[_Bone, ...] = (
    ("Hips", None, (0.0, 0.97, 0.0)),
    ("Spine", "Hips", (0.0, 1.06, -0.005)),
    ("Chest", "Spine", (0.0, 1.17, -0.005)),
    ("UpperChest", "Chest", (0.0, 1.30, -0.01)),
    ("Neck", "UpperChest", (0.0, 1.485, -0.02)),
    ("Head", "Neck", (0.0, 1.575, -0.005)),
)
# The left side. Elbows and knees are slightly bent, which tells any IK solver the way they fold.
_LIMBS: tuple[_Bone, ...] = (
    ("{}Shoulder", "UpperChest", (0.03, 1.435, -0.005)),
    ("{}UpperArm", "{}Shoulder", (0.18, 1.42, -0.015)),
    ("{}LowerArm", "{}UpperArm", (0.363, 1.202, -0.03)),
    ("{}Hand", "{}LowerArm", (0.519, 1.016, 0.0)),
    ("{}UpperLeg", "Hips", (0.09, 0.909, 0.0)),
    ("{}LowerLeg", "{}UpperLeg", (0.09, 0.49, 0.012)),
    ("{}Foot", "{}LowerLeg", (0.09, 0.08, -0.015)),
    ("{}Toes", "{}Foot", (0.09, 0.022, 0.115)),
)
_ENDS: dict[str, _Point] = {
    "Head": (0.0, HEIGHT, -0.005),
    "{}Toes": (0.09, 0.022, 0.185),
}

_HAND_DIRECTION = (0.115, -0.137, 0.022)
# Each digit's first joint and its direction, both along the hand, to the front and out of the palm; then its length.
_DIGITS: dict[str, tuple[_Point, _Point, float]] = {
    "Thumb": ((0.026, 0.022, 0.008), (1, 0.75, 0.4), 0.1),
    "Index": ((0.098, 0.031, 0), (1, 0.06, 0), 0.082),
    "Middle": ((0.1, 0.0105, 0), (1, 0.02, 0), 0.09),
    "Ring": ((0.097, -0.01, 0), (1, -0.02, 0), 0.084),
    "Little": ((0.092, -0.03, 0), (1, -0.06, 0), 0.068),
}
PHALANGES = {"Proximal": 0.0, "Intermediate": 0.44, "Distal": 0.73}  # where each starts, as a share of its digit


def _fingers() -> tuple[list[_Bone], dict[str, _Point]]:
    """The left hand's bones, and the tails of those that end a digit."""
    wrist = np.array(next(head for name, _, head in _LIMBS if name == "{}Hand"))
    axes = from_axes(np.array(_HAND_DIRECTION), Z)
    bones: list[_Bone] = []
    tips = {"{}Hand": tuple(wrist + _DIGITS["Middle"][0][0] * axes[:, 0])}
    for digit, (knuckle, direction, length) in _DIGITS.items():
        start, span, parent = wrist + axes @ knuckle, length * unit(axes @ direction), "{}Hand"
        for phalanx, share in PHALANGES.items():
            bones.append((f"{{}}{digit}{phalanx}", parent, tuple(start + share * span)))
            parent = bones[-1][0]
        tips[parent] = tuple(start + span)
    return bones, tips


def mannequin_skeleton() -> Skeleton:
    """In metres, facing +Z, with its soles at y = 0. Each tail is the next joint, or the end of the limb."""
    fingers, tips = _fingers()
    # Reversed, so that a bone with several children points at the first: the spine.
    tails = {parent: head for _, parent, head in reversed((*_TRUNK, *_LIMBS, *fingers))} | _ENDS | tips
    parts = (("", 1, _TRUNK), ("Left", 1, _LIMBS), ("Right", -1, _LIMBS), ("Left", 1, fingers), ("Right", -1, fingers))
    rows = [(side, np.array([sign, 1, 1]), bone) for side, sign, bones in parts for bone in bones]
    names = tuple(name.format(side) for side, _, (name, _, _) in rows)
    return Skeleton(
        names=names,
        parents=tuple(names.index(parent.format(side)) if parent else -1 for side, _, (_, parent, _) in rows),
        heads=np.array([mirror * head for _, mirror, (_, _, head) in rows]),
        tails=np.array([mirror * tails[name] for _, mirror, (name, _, _) in rows]),
    )
