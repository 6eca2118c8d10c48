"""A skeleton laid out for searching."""

import numpy as np

from ...maths.rotations import Array, norm
from ..skeleton import Skeleton, children_of
from .names import Label


class Tree:
    """The bones, followed by one tip node at the tail of each leaf: a rig without hands ends its arms there."""

    def __init__(self, skeleton: Skeleton, labels: list[Label]) -> None:
        self.skeleton, self.bone_count = skeleton, len(labels)
        self.height = float(np.ptp(skeleton.heads, axis=0).max()) or 1.0
        self.tiny = 1e-3 * self.height
        self.children = children_of(skeleton.parents)[:-1]
        leaves = [b for b, label in enumerate(labels) if not (self.children[b] or label.end)]
        self.labels = labels + [Label(end=True, helper=labels[leaf].helper) for leaf in leaves]
        self.parents = np.array([*skeleton.parents, *leaves], int)
        self.points = np.concatenate([skeleton.heads, self._tips(leaves)])
        self.sides = np.array([label.side for label in self.labels])
        self.child_counts = np.array([*map(len, self.children), *(0 for _ in leaves)])
        self._number_subtrees()
        self._measure_reach()
        self._measure_hang()

    def is_tip(self, nodes: Array | int) -> Array:
        return np.asarray(nodes) >= self.bone_count

    def carries(self, above: Array | int, below: Array | int) -> Array:
        """Whether one node is the other or an ancestor of it."""
        return (self._starts[above] <= self._starts[below]) & (self._starts[below] < self._stops[above])

    def common_ancestor(self, *bones: int) -> int:
        """The lowest bone that carries all of these, or -1."""
        return next((b for b in self.skeleton.lineage(bones[0]) if self.carries(b, np.array(bones)).all()), -1)

    def between(self, above: int, below: int) -> list[int]:
        """The bones strictly between an ancestor and its descendant, from the top down."""
        return [bone for bone in reversed(self.skeleton.lineage(below)[1:]) if bone > above]

    def apart(self, a: int, b: int) -> bool:
        return bool(norm(self.points[a] - self.points[b]) > self.tiny)

    def _tips(self, leaves: list[int]) -> Array:
        """Importers guess tails, so one of an unlikely length gives way to repeating the step from the parent."""
        heads, parents = self.skeleton.heads[leaves], self.parents[leaves]
        spans, steps = self.skeleton.tails[leaves] - heads, heads - self.skeleton.heads[parents]
        ends_a_limb = np.array([self.labels[leaf].word in ("forearm", "arm", "shin", "leg") for leaf in leaves], bool)
        unlikely = (norm(spans) > 1.6 * norm(steps)) | (ends_a_limb & (norm(spans) < 0.5 * norm(steps)))
        return heads + np.where((unlikely & (parents >= 0))[:, None], steps, spans)

    def _number_subtrees(self) -> None:
        """Number the nodes depth first, so that each subtree is one range of numbers."""
        parents = self.parents.tolist()
        sizes = [1] * (len(parents) + 1)  # the last entry stands for the parent of all roots
        for node in reversed(range(len(parents))):
            sizes[parents[node]] += sizes[node]
        starts, free = [], [0] * (len(parents) + 1)
        for node, parent in enumerate(parents):
            starts.append(free[parent])
            free[parent] += sizes[node]
            free[node] = starts[node] + 1
        self._starts = np.array(starts)
        self._stops = self._starts + sizes[:-1]

    def _measure_reach(self) -> None:
        """For each node, the length of the longest chain of real bones below it, and that chain's last bone."""
        steps = norm(self.points - self.points[self.parents]).tolist()
        reach, farthest = [0.0] * len(steps), list(range(len(steps)))
        for bone in reversed(range(self.bone_count)):
            parent = self.skeleton.parents[bone]
            if parent >= 0 and not self.labels[bone].helper and reach[bone] + steps[bone] > reach[parent]:
                reach[parent], farthest[parent] = reach[bone] + steps[bone], farthest[bone]
        self.reach, self.farthest = np.array(reach), np.array(farthest)

    def _measure_hang(self) -> None:
        """For each node, how far it is under its highest ancestor. Hair and capes hang; shoulders and hips do not."""
        highest = self.points[:, 1].tolist()
        for node, parent in enumerate(self.parents.tolist()):
            if parent >= 0:
                highest[node] = max(highest[node], highest[parent])
        self.hang = highest - self.points[:, 1]
