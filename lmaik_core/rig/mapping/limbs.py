"""Choosing the legs and the arms among the chains, and telling left from right.

Each cost that depends on the pose is bounded, so that well-named limbs are found in any pose.
"""

from dataclasses import dataclass

import numpy as np

from ...maths.rotations import Array, Y, Z, cross, norm, reject, unit
from .chains import Chains
from .tree import Tree

_SHORTLIST = 150
_WORST_PAIR = 16.0


@dataclass(frozen=True, eq=False)
class Pair:
    """Two matching limbs."""

    joints: Array  # (2, 3) nodes
    points: Array  # (2, 3, 3)
    length: float

    @property
    def middle(self) -> Array:
        return self.points[:, 0].mean(axis=0)

    @property
    def across(self) -> Array:
        """The level direction from the second limb to the first."""
        return unit(reject(self.points[0, 0] - self.points[1, 0], Y))

    def swapped(self) -> "Pair":
        return Pair(self.joints[::-1], self.points[::-1], self.length)


def find_legs(tree: Tree, chains: Chains) -> Pair | None:
    length, hip, ankle = chains.lengths.sum(axis=1), chains.points[:, 0], chains.points[:, 2]
    foot = tree.points[tree.farthest[chains.joints[:, 2]]] - ankle
    costs = (
        _excess(1 - (hip[:, 1] - ankle[:, 1]) / length, 0.07, 0.08)
        + _excess((ankle[:, 1] - tree.points[: tree.bone_count, 1].min()) / length, 0.2, 0.15)
        + _excess(tree.hang[chains.joints[:, 0]] / length, 0.35, 0.1)
        + np.minimum(2 * np.log(tree.height / length), 6)
        - 2.5 * (norm(reject(foot, Y)) > np.maximum(0.04 * length, 0.35 * abs(foot[:, 1])))
    )
    return _best_pair(tree, chains, chains.costs + costs)


def find_arms(tree: Tree, chains: Chains, legs: Pair) -> Pair | None:
    length, shoulder = chains.lengths.sum(axis=1), (chains.points[:, 0] - legs.middle) / legs.length
    direction = (chains.points[:, 2] - chains.points[:, 0]) / length[:, None]
    forward, sideways = cross(legs.across, Y), shoulder @ legs.across
    bones = (tree.skeleton.heads - legs.middle) / legs.length
    head_height = bones[abs(bones @ legs.across) < 0.03, 1].max(initial=0)
    # A clavicle starts near the spine and an elbow is far from it; a shoulder is about a third of an arm away.
    out = np.log((abs(sideways) + 0.01) * legs.length / length / 0.36)
    costs = (
        _excess(abs(out), 0.3, 0.3)
        + _excess(abs(np.log(length / legs.length / 0.68)), 0.2, 0.3)
        + _excess(abs(np.log(np.maximum(shoulder[:, 1], 0.01) / 0.62)), 0.3, 0.4)
        + _excess(tree.hang[chains.joints[:, 0]] / length, 0.22, 0.05)
        + _excess(shoulder[:, 1] - head_height, -0.06, 0.04)
        + _excess(abs(shoulder @ forward), 0.1, 0.15)
        + _excess(abs(direction @ forward), 0.3, 0.25)
        + _excess(direction[:, 1], 0.15, 0.2)
        + _excess(-np.sign(sideways) * (direction @ legs.across), 0.1, 0.2)
        - np.clip(tree.child_counts[chains.joints[:, 2]] - 1, 0, 2)
    )
    thighs = legs.joints[:, :1]
    in_a_leg = (tree.carries(thighs, chains.joints[:, 0]) | tree.carries(chains.joints[:, 0], thighs)).any(axis=0)
    return _best_pair(tree, chains, np.where(in_a_leg, np.inf, chains.costs + costs))


def has_more_legs(tree: Tree, chains: Chains, legs: Pair) -> bool:
    """Whether a further pair of limbs stands on the floor, well in front of these legs or behind them."""
    top, bottom = ((chains.points[:, joint] - legs.points[:, 2].mean(axis=0)) / legs.length for joint in (0, 2))
    lowest = np.minimum(bottom[:, 1], bottom[:, 1] - tree.reach[chains.joints[:, 2]] / legs.length)
    standing = (top[:, 1] - bottom[:, 1] > 0.5) & (lowest < 0.1) & (abs(top @ cross(legs.across, Y)) > 0.6)
    standing &= (tree.hang[chains.joints[:, 0]] < 0.4 * legs.length) & (top[:, 1] < 1.6)  # or it is a cape
    return _best_pair(tree, chains, np.where(standing, chains.costs + 3, np.inf)) is not None


def left_first(tree: Tree, legs: Pair, arms: Pair) -> tuple[Pair, Pair]:
    """Both pairs with the left limb first. Toes, knees and elbows show the facing, and can outvote the names."""
    by_name = [_named_side(tree, pair) for pair in (legs, arms)]
    agreement = float(legs.across @ arms.across)
    if (agreement if abs(agreement) > 0.5 else by_name[0] * by_name[1]) < 0:
        arms, by_name[1] = arms.swapped(), -by_name[1]
    # From the trunk and not from Y, as the body may be crawling.
    forward = unit(cross(legs.points[0, 0] - legs.points[1, 0], (arms.points - legs.points)[:, 0].mean(axis=0)))

    def cue(vectors: Array, telling: float) -> float:
        return float(np.clip(vectors.mean(axis=0) @ forward / (telling * legs.length), -1, 1))

    def bulge(pair: Pair) -> Array:
        return reject(pair.points[:, 1] - pair.points[:, 0], unit(pair.points[:, 2] - pair.points[:, 0]))

    feet = legs.joints[:, 2]
    tails = legs.points[:, 2] if tree.is_tip(feet).any() else tree.skeleton.tails[feet]
    firsts, seconds = np.hstack([legs.joints, arms.joints])
    pinned = [sum(tree.labels[node].side for node in limbs if tree.labels[node].pinned) for limbs in (firsts, seconds)]
    vote = (
        2.0 * cue(tree.points[tree.farthest[feet]] - legs.points[:, 2], 0.05)
        + 1.0 * cue(bulge(legs), 0.02)
        - 0.75 * cue(bulge(arms), 0.03)
        + 0.5 * cue(tails - legs.points[:, 2], 0.05)
        + 1.6 * np.sign(sum(by_name))
        + 10.0 * np.sign(pinned[0] - pinned[1])
        + 0.01 * float(forward @ Z)
    )
    return (legs, arms) if vote >= 0 else (legs.swapped(), arms.swapped())


def _named_side(tree: Tree, pair: Pair) -> int:
    """1 if the names call the first limb the left one, -1 if the second, and 0 if they do not say."""
    first, second = tree.sides[pair.joints].sum(axis=1)
    return int(np.sign(first - second))


def _excess(values: Array, usual: float, spread: float) -> Array:
    """No cost up to the usual value, then one that rises ever more slowly."""
    return np.minimum(np.log1p((np.maximum(values - usual, 0) / spread) ** 2), 3.5)


def _best_pair(tree: Tree, chains: Chains, costs: Array) -> Pair | None:
    """The cheapest two chains that are separate and mirror each other."""
    ranked = np.argsort(costs, kind="stable")[:_SHORTLIST]
    best, bound = None, _WORST_PAIR
    for place, first in enumerate(ranked):
        # A pair costs at least as much as its two chains, which soon rules out the rest.
        others = ranked[place + 1 :][costs[ranked[place + 1 :]] + costs[first] < bound]
        if not len(others):
            break
        totals = costs[first] + costs[others] + _mismatch(tree, chains, first, others)
        if totals.min() < bound:
            best, bound = [first, others[totals.argmin()]], totals.min()
    if best is None:
        return None
    return Pair(chains.joints[best], chains.points[best], float(chains.lengths[best].sum() / 2))


def _mismatch(tree: Tree, chains: Chains, first: int, others: Array) -> Array:
    """The cost of pairing one chain with each of some others."""
    own, theirs = chains.joints[first], chains.joints[others]
    gaps = (chains.points[others] - chains.points[first]) / chains.lengths[first].sum()
    across = unit(reject(gaps[:, :1], Y))
    costs = (
        np.minimum(40 * (np.log(chains.lengths[others] / chains.lengths[first]) ** 2).sum(axis=1), 10)
        + _excess(norm(reject(gaps, across)).max(axis=1), 0.05, 0.05)
        + 12.0 * (tree.sides[theirs].sum(axis=1) * tree.sides[own].sum() > 0)
    )
    nested = tree.carries(own[0], theirs[:, 0]) | tree.carries(theirs[:, 0], own[0])
    shared = (theirs[..., None] == own).any(axis=(1, 2))
    return np.where(nested | shared | (norm(gaps[:, 0]) < 0.02), np.inf, costs)
