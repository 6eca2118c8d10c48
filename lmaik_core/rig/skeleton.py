"""A rig at rest, and the roles that its bones can play."""

from dataclasses import dataclass

from ..maths.rotations import Array

SIDES = ("left", "right")
LIMB_PARTS = ("clavicle", "upper_arm", "forearm", "hand", "thigh", "shin", "foot", "toe")
ROLES = ("hips", "spine", "chest", "neck", "head", *(f"{side}_{part}" for side in SIDES for part in LIMB_PARTS))
REQUIRED_ROLES = ("hips", *(f"{side}_{part}" for side in SIDES for part in ("upper_arm", "forearm", "thigh", "shin")))

BoneMap = dict[str, str]
"""Role to bone name; a role that the rig lacks is left out.

A bone's head is the role's joint: `upper_arm` starts at the shoulder, `foot` at the ankle, `toe` at the ball.
`hips` carries both the legs and the spine. `spine` is the first bone above it that does not carry the legs, and
`chest` the one that carries the arms. Bones between two roles are found from the hierarchy.
"""


@dataclass(frozen=True, eq=False)
class Skeleton:
    """A standing rest pose in world space: Y up, right-handed, in any unit, facing any way."""

    names: tuple[str, ...]
    parents: tuple[int, ...]  # -1 for a root; a parent comes before its children
    heads: Array  # (bones, 3)
    tails: Array  # (bones, 3); often meaningless, so read only where a limb has no further joint

    def lineage(self, bone: int) -> list[int]:
        """The bone, then its ancestors up to its root."""
        line = []
        while bone >= 0:
            line.append(bone)
            bone = self.parents[bone]
        return line


def subtree(parents: tuple[int, ...], top: int) -> list[int]:
    """The bone and all that it carries, in order."""
    below = {top}
    for bone, parent in enumerate(parents):
        if parent in below:
            below.add(bone)
    return sorted(below)


def children_of(parents: tuple[int, ...]) -> list[list[int]]:
    """Each bone's children. The last entry, at -1, has the roots."""
    children: list[list[int]] = [[] for _ in range(len(parents) + 1)]
    for bone, parent in enumerate(parents):
        children[parent].append(bone)
    return children
