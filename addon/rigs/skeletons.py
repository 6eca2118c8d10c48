"""One tree of a control rig's real bones, which its own hierarchy scatters among controls and mechanisms."""

from collections.abc import Container, Iterator

import numpy as np

from ...lmaik_core.maths.rotations import Array, norm, unit
from .wiring import Wiring

_SAME_PLACE = 0.01  # of a bone's length
_SAME_WAY = 0.99  # a cosine


def joined_tree(
    wiring: Wiring, members: list[str], heads: Array, tails: Array, twins: Container[str]
) -> dict[str, str]:
    """Each member's parent among the members, or "". `heads` and `tails` are of all bones, in the wiring's order.

    A member hangs from the nearest one above it, and failing that from one that ends where it starts. A bone of `twins`
    that lies on a member stands for it, as Rigify's ORG and DEF bones do for each other.
    """
    index = {name: bone for bone, name in enumerate(wiring.bones)}
    rows, directions = [index[name] for name in members], unit(tails - heads)
    parents = dict.fromkeys(members, "")

    def at(points: Array, bone: int) -> Array:
        return norm(points[rows] - heads[bone]) < _SAME_PLACE * norm(tails[bone] - heads[bone])

    def above(name: str) -> Iterator[str]:
        for carrier in wiring.carriers(name):
            if carrier in parents:
                yield carrier
            elif carrier in twins:
                alike = at(heads, index[carrier]) & (directions[rows] @ directions[index[carrier]] > _SAME_WAY)
                yield from (members[row] for row in np.flatnonzero(alike))

    def before(name: str) -> Iterator[str]:
        return (members[row] for row in np.flatnonzero(at(tails, index[name])))

    def hangs_from(name: str, ancestor: str) -> bool:
        while name and name != ancestor:
            name = parents[name]
        return bool(name)

    for name in members:
        if wiring.bones[name].parent in parents:
            parents[name] = wiring.bones[name].parent
    for candidates in (above, before):
        for name in [name for name in members if not parents[name]]:
            parents[name] = next((other for other in candidates(name) if not hangs_from(other, name)), "")
    return parents


def parents_first(parents: dict[str, str]) -> tuple[str, ...]:
    children: dict[str, list[str]] = {name: [] for name in ("", *parents)}
    for name, parent in parents.items():
        children[parent].append(name)
    order = children[""]
    for name in order:  # grows as it is read
        order += children[name]
    return tuple(order)
