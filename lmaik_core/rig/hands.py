"""Finding a rig's fingers, from none to five a hand. The structure decides, and names help where they say something."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from ..maths.rotations import IDENTITY, MIRROR, Array, cross, dot, norm, reject, unit
from .body import Body
from .figure import HANDS
from .mapping.names import read_labels
from .skeleton import SIDES

PHALANGES = 3
THUMB, INDEX, LITTLE = 0, 1, 4
DIGITS = LITTLE + 1

_THUMB = re.compile(r"thumb|pollex|親指|finger0", re.IGNORECASE)
_FINGER = re.compile(r"finger|thumb|index|middle|(?<!t)(?<!sp)ring|pinky|little|digit|claw|指", re.IGNORECASE)
_PALM = re.compile(r"carpal|palm|inhand", re.IGNORECASE)
_HELD = re.compile(
    r"weapon|prop(?!or)|slot|socket|attach|item|hold|sword|shield|gun|staff|wand|sleeve|cuff|ribbon|ダミー|袖",
    re.IGNORECASE,
)
_SAME_PLACE = 0.004  # m
_AT_WRIST = 0.05  # forearms
_LONGEST_HAND = 2.5  # forearms; a longer chain is something that the hand holds
_DEEPEST, _MOST_CHAINS = 16, 32  # bones in a line, and lines under a hand; past these lie ropes and feathers
_PALM_SHARE = 0.38  # of the way from wrist to fingertip; a bone that starts nearer is inside the palm


@dataclass(frozen=True, eq=False)
class Finger:
    bones: tuple[int, ...]  # one to PHALANGES, from the knuckle out; each is the parent of the next
    directions: Array  # (bones, 3) unit vectors along them at rest
    digit: float  # THUMB, or from INDEX to LITTLE: the middle one of three fingers is halfway


@dataclass(frozen=True, eq=False)
class Hand:
    # Columns: towards the knuckles, out of the back of the hand, and towards the thumb. A mirror, on the right.
    axes: Array
    fingers: tuple[Finger, ...]


@dataclass(frozen=True, eq=False)
class _Chain:
    bones: list[int]  # those that can bend, without one that only marks the tip
    points: Array  # (bones + 1, 3) from the wrist


@lru_cache(maxsize=16)
def find_hands(body: Body) -> tuple[Hand, Hand]:
    """The left and the right hand. One without finger bones has no fingers."""
    search = _Search(body)
    return search.hand(0), search.hand(1)


def is_held(name: str) -> bool:
    """Whether a bone's name says that it is for a prop or a sleeve."""
    return bool(_HELD.search(re.split(r"[:|]", name)[-1])) and not _FINGER.search(name)


class _Search:
    def __init__(self, body: Body) -> None:
        self.body, self.skeleton, self.names = body, body.skeleton, body.skeleton.names
        self.labels, self.near = read_labels(self.names), _SAME_PLACE * body.scale
        self.children: list[list[int]] = [[] for _ in range(len(self.names) + 1)]  # the last holds the roots
        self.depths = [1] * (len(self.names) + 1)
        for bone, parent in reversed(list(enumerate(self.skeleton.parents))):
            if bone not in body.bones and not self.labels[bone].twist and not is_held(self.names[bone]):
                self.children[parent].insert(0, bone)
                self.depths[parent] = max(self.depths[parent], self.depths[bone] + 1)

    def hand(self, side: int) -> Hand:
        usual = self.body.figure_rotation(HANDS.start + side, IDENTITY) * (MIRROR[side], 1, 1)
        chains = self._chains(side)
        thumb = self._thumb(chains)
        others = [self._past_palm(chain) for chain in chains if chain is not thumb]
        axes = _hand_axes(others, thumb, usual, self.near)
        others = sorted(others, key=lambda chain: -chain.points[0] @ axes[:, 2])[:LITTLE]
        digits = np.linspace(INDEX, LITTLE, len(others)) if len(others) > 2 else (2.0, 3.0)
        placed = [*([(thumb, THUMB)] if thumb else []), *zip(others, digits, strict=False)]
        return Hand(axes, tuple(_finger(chain, float(digit)) for chain, digit in placed))

    def _is_named(self, bone: int) -> bool:
        return bool(_FINGER.search(self.names[bone]))

    def _is_foreign(self, bone: int, other: int) -> bool:
        """Whether just one of the two is a control or a mechanism."""
        return self.labels[bone].helper != self.labels[other].helper

    def _chains(self, side: int) -> list[_Chain]:
        """One for each digit. A control rig has several bones at the wrist, and several chains along each finger."""
        if not (name := self.body.bone_map.get(f"{SIDES[side]}_hand")):
            return []
        hand, heads = self.names.index(name), self.skeleton.heads
        wrists = np.flatnonzero(norm(heads - heads[hand]) < self.near).tolist()
        tops = [wrist for wrist in wrists if self.skeleton.parents[wrist] not in wrists or wrist in self.body.bones]
        found = [
            ((self._is_foreign(line[0], hand), wrist != hand, not self._is_named(line[0]), -len(chain.bones)), chain)
            for wrist in tops
            for child in self.children[wrist]
            if self.depths[child] <= _DEEPEST
            for line in self._lines(child)
            if (chain := self._chain(line, heads[hand], self.body.lower_lengths[side]))
        ]
        chains: list[_Chain] = []
        for _, chain in sorted(found, key=lambda one: one[0]):
            if len(chains) < _MOST_CHAINS and not any(_overlap(chain, other, self.near) for other in chains):
                chains.append(chain)
        if named := [chain for chain in chains if any(map(self._is_named, chain.bones))]:
            # Beside named fingers, a lone bone is a corrective or a socket.
            others = [chain for chain in chains if chain not in named and len(chain.bones) > 1]
            return named + others if len(named) + len(others) <= LITTLE + 1 else named
        longest = max((len(chain.bones) for chain in chains), default=0)
        chains = [chain for chain in chains if len(chain.bones) >= min(longest, 2)]
        return chains if len(chains) > 1 or longest >= PHALANGES else []

    def _lines(self, bone: int) -> Iterator[list[int]]:
        """The lines of descent from a bone: one, unless it is a palm that several digits hang from."""
        children, heads = self.children[bone], self.skeleton.heads
        if not children:
            yield [bone]
            return
        kindred = [child for child in children if not self._is_foreign(child, bone)] or children
        main = max(kindred, key=lambda child: (norm(heads[child] - heads[bone]) > self.near, self.depths[child]))
        rivals = [child for child in kindred if self.depths[child] >= min(self.depths[main], 2)]
        is_palm = not self._is_named(bone) or _PALM.search(self.names[bone]) or self.depths[main] >= PHALANGES
        if is_palm and len(rivals) > 1:
            for child in rivals:
                yield from self._lines(child)
        else:
            yield from ([bone, *line] if len(line) >= self.depths[main] - 1 else line for line in self._lines(main))

    def _chain(self, line: list[int], wrist: Array, forearm: float) -> _Chain | None:
        while line and self.labels[line[0]].word == "hand" and not self._is_named(line[0]):
            line = line[1:]
        points = self.skeleton.heads[line] - wrist
        apart = (norm(np.diff(points, axis=0)) > self.near).tolist()
        count = apart.index(False) + 1 if False in apart else len(line)
        line, points = line[:count], points[:count]
        if line and self.labels[line[-1]].end:
            line = line[:-1]
        elif line:
            points = np.vstack([points, _tip(points, self.skeleton.tails[line[-1]] - wrist, forearm)])
        fits = line and self.near < norm(points[-1]) < _LONGEST_HAND * forearm
        return _Chain(line, points) if fits else None

    def _thumb(self, chains: list[_Chain]) -> _Chain | None:
        """The digit named so, or else the one that ends clearly short of the others and points away from them."""
        for chain in chains:
            if any(_THUMB.search(self.names[bone]) for bone in chain.bones):
                return chain
        if len(chains) < 2:
            return None
        tips = np.array([chain.points[-1] for chain in chains])
        ways = unit(tips - [chain.points[0] for chain in chains])
        others = (tips.sum(axis=0) - tips) / (len(chains) - 1)
        shortfalls = 1 - dot(tips, others) / dot(others, others)
        angles = np.arccos(dot(ways, unit(ways.sum(axis=0) - ways)).clip(-1, 1))
        best = int((shortfalls + 0.5 * angles).argmax())
        return chains[best] if len(chains) > LITTLE or (shortfalls[best] > 0.25 and angles[best] > 0.3) else None

    def _past_palm(self, chain: _Chain) -> _Chain:
        """Without its metacarpal, which is part of the palm."""
        steps = norm(np.diff(chain.points, axis=0, prepend=0))
        start = steps[0] / steps[: PHALANGES + 2].sum()
        in_palm = start < (_PALM_SHARE if len(chain.bones) > PHALANGES else 0.1)
        if len(chain.bones) > 1 and (in_palm or _PALM.search(self.names[chain.bones[0]])):
            return _Chain(chain.bones[1:], chain.points[1:])
        return chain


def _tip(points: Array, tail: Array, forearm: float) -> Array:
    """Importers guess tails, so the bone before gives the length, and also the way if the tail turns aside."""
    step, span = points[-1] - (points[-2] if len(points) > 1 else 0), tail - points[-1]
    if norm(points[-1]) < _AT_WRIST * forearm:  # there is no bone before
        return tail
    way = unit(span) if unit(span) @ unit(step) > (0.85 if len(points) > 1 else 0.5) else unit(step)
    return points[-1] + 0.75 * norm(step) * way


def _overlap(a: _Chain, b: _Chain, near: float) -> bool:
    """Whether they share a joint past their first, which two digits may both have at the wrist."""
    gaps = norm(a.points[:-1, None] - b.points[:-1])
    return bool(gaps[-1].min() < near or gaps[:, -1].min() < near) and bool(norm(a.points[-2]) > near)


def _hand_axes(fingers: list[_Chain], thumb: _Chain | None, usual: Array, near: float) -> Array:
    """From the knuckles and the thumb, as far as there are any; `usual` has the palm down in a T-pose."""
    knuckles = np.array([chain.points[0] for chain in fingers]).reshape(-1, 3)
    along = unit(knuckles.sum(axis=0)) if norm(knuckles.sum(axis=0)) > near else usual[:, 0]
    across = unit(reject(usual[:, 2], along))
    towards = unit(reject(thumb.points[1:].mean(axis=0), along)) if thumb else across
    spans = reject(knuckles[:, None] - knuckles, along).reshape(-1, 3)
    if len(spans) and norm(spans).max() > near:
        across = unit(spans[norm(spans).argmax()])
    elif abs(towards @ across) < 0.5:
        across = towards
    across = across * (1 if across @ towards >= 0 else -1)
    return np.column_stack([along, np.sign(np.linalg.det(usual)) * cross(across, along), across])


def _finger(chain: _Chain, digit: float) -> Finger:
    return Finger(tuple(chain.bones[:PHALANGES]), unit(np.diff(chain.points[: PHALANGES + 1], axis=0)), digit)
