"""Every run of three joints that could be a limb, with a cost from its names and its own shape.

A cost is roughly a negative log-likelihood: a telling name is worth about 4, and a plain fault of anatomy as much.
"""

from dataclasses import dataclass
from itertools import product

import numpy as np

from ...maths.rotations import Array, dot, norm, unit
from .names import Label
from .tree import Tree

ARM = ("upper_arm", "forearm", "hand")
LEG = ("thigh", "shin", "foot")

_NAMED, _PINNED = 4.0, 100.0
# Words that name different bones in different families: "Leg" is a thigh or a shin, "Shoulder" may be a clavicle.
_HINTS = {
    "upper_arm": {"arm": 3.0, "shoulder": 1.5},
    "forearm": {"arm": 1.0},
    "hand": {"arm": 0.5, "palm": 1.5},
    "thigh": {"leg": 2.0, "hips": 1.5},
    "shin": {"leg": 2.0},
    "foot": {"leg": 0.5},
}
_MOST_BONES_IN_A_SEGMENT = 4
_MOST_NAMESAKES = 8


@dataclass(frozen=True, eq=False)
class Chains:
    joints: Array  # (chains, 3): the nodes at the shoulder, elbow and wrist, or the hip, knee and ankle
    points: Array  # (chains, 3, 3)
    lengths: Array  # (chains, 2)
    costs: Array  # (chains,)


def find_chains(tree: Tree, parts: tuple[str, str, str]) -> Chains:
    support = np.array([_name_support(tree, part) for part in parts])
    linked, named = _linked_chains(tree), _named_chains(tree, support)
    joints, costs = np.concatenate([linked[0], named[0]]), np.concatenate([linked[1], named[1]])
    points = tree.points[joints]
    lengths = norm(np.diff(points, axis=1))
    usable = lengths.min(axis=1) > 0.02 * lengths.sum(axis=1) + tree.tiny
    joints, points, lengths, costs = joints[usable], points[usable], lengths[usable], costs[usable]

    sides = tree.sides[joints]
    costs = (
        costs
        - support[np.arange(3), joints].sum(axis=1)
        + 3 * _NAMED * (np.ptp(sides, axis=1) == 2)
        + 6 * np.log(lengths[:, 0] / lengths[:, 1] / 1.05) ** 2
        + 1.0 * tree.is_tip(joints[:, 2])
        + np.minimum(8 * np.maximum(tree.reach[joints[:, 2]] / lengths.sum(axis=1) - 0.45, 0), 4)
    )
    return Chains(joints, points, lengths, costs)


def _name_support(tree: Tree, part: str) -> list[float]:
    parents = [tree.labels[parent] if parent >= 0 else Label() for parent in tree.parents]
    return [_support(label, parent, part) for label, parent in zip(tree.labels, parents, strict=True)]


def _support(label: Label, parent: Label, part: str) -> float:
    """How strongly a bone's name says that it is this part of a limb."""
    if label.pinned:
        return _PINNED if label.pinned == part else -_PINNED
    if label.end:
        return -1.0 * label.helper
    if not label.word:
        return -1.5 * (label.helper or label.twist)
    if label.word == part:
        # Of a limb split in two, or of a wrist and its hand, the joint is where the first begins.
        follows = parent.word == part and not parent.helper and not parent.twist
        support = _NAMED / 2 if follows else _NAMED
    else:
        support = _HINTS[part].get(label.word, -_NAMED / 2)
    if label.helper or label.twist:
        return min(support, support / 2 - 1)
    return support - 0.1 * min(label.extras, 3)


def _linked_chains(tree: Tree) -> tuple[Array, Array]:
    """Chains along the hierarchy. One may pass over twist or split bones, which cost little if they lie in line."""
    nodes = np.arange(len(tree.parents))
    parents = np.append(tree.parents, -1)
    ancestors = [nodes]
    for _ in range(_MOST_BONES_IN_A_SEGMENT):
        ancestors.append(parents[ancestors[-1]])
    above = np.array(ancestors[1:])  # (steps, nodes): where a segment that ends at each node may start
    steps = unit(tree.points - tree.points[tree.parents])
    passing = np.zeros(above.shape)
    for count in range(1, len(above)):
        direction = unit(tree.points - tree.points[above[count]])
        for passed in ancestors[: count + 1]:
            passing[count] += np.minimum(60 * (dot(steps[passed], steps[passed]) - dot(steps[passed], direction)), 4)
        passing[count] += sum(0.25 + np.clip(tree.child_counts[passed] - 1, 0, 2) for passed in above[:count])

    lower, ends = np.nonzero(above >= 0)
    middles = above[lower, ends]
    upper, picks = np.nonzero(above[:, middles] >= 0)
    lower, ends, middles = lower[picks], ends[picks], middles[picks]
    return np.stack([above[upper, middles], middles, ends], axis=1), passing[upper, middles] + passing[lower, ends]


def _named_chains(tree: Tree, support: Array) -> tuple[Array, Array]:
    """Chains by name alone, for limbs of many pieces and for hierarchies that an export has broken."""
    chains: list[tuple[int, ...]] = []
    for side in (1, -1):
        ranked = np.where(tree.sides == side, support, 0)
        best = np.argsort(-ranked, axis=1, kind="stable")[:, :_MOST_NAMESAKES]
        chains += product(*(nodes[row[nodes] > 1] for row, nodes in zip(ranked, best, strict=True)))
    joints = np.array(chains, int).reshape(-1, 3)
    broken = ~tree.carries(joints[:, :2], joints[:, 1:])
    backwards = tree.carries(joints[:, 1:], joints[:, :2])
    # A break is unlikely after a bone whose own children go on for as far.
    goes_on = tree.reach[joints[:, :2]] > 0.8 * norm(np.diff(tree.points[joints], axis=1))
    return joints, 1.0 + (broken * (2.5 + 2 * _NAMED * goes_on) + 3 * _NAMED * backwards).sum(axis=1)
