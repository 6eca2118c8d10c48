"""The built-in character's skeleton: an adult of 1.75 m in a relaxed A-pose, named as Unity and VRM name theirs."""

import numpy as np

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
    "{}Hand": (0.634, 0.879, 0.022),
    "{}Toes": (0.09, 0.022, 0.185),
}


def mannequin_skeleton() -> Skeleton:
    """In metres, facing +Z, with its soles at y = 0. Each tail is the next joint, or the end of the limb."""
    # Reversed, so that a bone with several children points at the first: the spine.
    tails = {parent: head for _, parent, head in reversed((*_TRUNK, *_LIMBS))} | _ENDS
    parts = (("", 1, _TRUNK), ("Left", 1, _LIMBS), ("Right", -1, _LIMBS))
    rows = [(side, np.array([sign, 1, 1]), bone) for side, sign, bones in parts for bone in bones]
    names = tuple(name.format(side) for side, _, (name, _, _) in rows)
    return Skeleton(
        names=names,
        parents=tuple(names.index(parent.format(side)) if parent else -1 for side, _, (_, parent, _) in rows),
        heads=np.array([mirror * head for _, mirror, (_, _, head) in rows]),
        tails=np.array([mirror * tails[name] for _, mirror, (name, _, _) in rows]),
    )
