"""The HIERARCHY half of a BVH file."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from ..errors import LmaikError
from ..limits import MAX_JOINTS
from ..maths.euler import from_euler
from ..maths.layout import zeros
from ..maths.rotations import Array, compose, identities, rotate
from ..rig.skeleton import Skeleton, children_of

CHANNELS = tuple(axis + kind for kind in ("position", "rotation") for axis in "XYZ")
USUAL_ROTATIONS = (5, 3, 4)  # Z, X, Y
LARGEST_NUMBER = 1e9

_LONGEST_STATEMENT = 10_000
_STATEMENT = re.compile(r"[{}]|[^{}\s][^{}\r\n]*")


@dataclass(frozen=True, eq=False)
class Hierarchy:
    """Joints in file order. An End Site is a joint without channels, named `<parent>_end`."""

    names: tuple[str, ...]
    parents: tuple[int, ...]
    offsets: Array  # (joints, 3)
    channels: tuple[tuple[int, ...], ...]  # indices into CHANNELS
    end_sites: frozenset[int]

    @classmethod
    def from_skeleton(cls, skeleton: Skeleton) -> "Hierarchy":
        """Three rotations a bone, positions on each root, and an End Site at the tail of each leaf."""
        rows: list[tuple[str, int, Array, tuple[int, ...]]] = []
        children = children_of(skeleton.parents)
        stack = [(root, -1) for root in reversed(children[-1])]
        while stack:
            bone, parent = stack.pop()
            name, head, joint = skeleton.names[bone], skeleton.heads[bone], len(rows)
            offset = head - skeleton.heads[skeleton.parents[bone]] if parent >= 0 else head
            rows.append((name, parent, offset, USUAL_ROTATIONS if parent >= 0 else (0, 1, 2, *USUAL_ROTATIONS)))
            stack += [(child, joint) for child in reversed(children[bone])]
            if not children[bone]:
                rows.append((f"{name}_end", joint, skeleton.tails[bone] - head, ()))
        names, parents, offsets, channels = zip(*rows, strict=True)
        end_sites = frozenset(joint for joint, given in enumerate(channels) if not given)
        return cls(names, parents, np.round(offsets, 9), channels, end_sites)

    @cached_property
    def columns(self) -> tuple[Array, Array]:
        """For each column of a frame, its joint and its index into CHANNELS."""
        pairs = [(joint, channel) for joint, channels in enumerate(self.channels) for channel in channels]
        joints, channels = np.array(pairs, int).reshape(-1, 2).T
        return joints, channels

    @cached_property
    def orders(self) -> dict[tuple[int, ...], list[int]]:
        """The joints that rotate, by the axes of their rotation channels."""
        groups: dict[tuple[int, ...], list[int]] = {}
        for joint, channels in enumerate(self.channels):
            if order := tuple(channel - 3 for channel in channels if channel >= 3):
                groups.setdefault(order, []).append(joint)
        return groups

    def pose(self, values: Array) -> tuple[Array, Array]:
        """World rotations (frames, joints, 3, 3) and positions (frames, joints, 3) from rows of channel values.

        A position channel replaces that part of the joint's offset.
        """
        joints, channels = self.columns
        moves = channels < 3
        heads = zeros(len(values), *self.offsets.shape) + self.offsets
        heads[:, joints[moves], channels[moves]] = values[:, moves]
        rotations = identities(*heads.shape[:2])
        for order, group in self.orders.items():
            angles = np.radians(values[:, ~moves & np.isin(joints, group)])
            rotations[:, group] = from_euler(angles.reshape(len(values), len(group), len(order)), order)
        for joint, parent in enumerate(self.parents):
            if parent >= 0:
                heads[:, joint] = heads[:, parent] + rotate(rotations[:, parent], heads[:, joint])
                rotations[:, joint] = compose(rotations[:, parent], rotations[:, joint])
        return rotations, heads

    @cached_property
    def text(self) -> bytes:
        """The hierarchy as it is written, up to MOTION."""
        lines, open_joints = ["HIERARCHY"], list[int]()

        def add(*statements: str) -> None:
            lines.extend("\t" * len(open_joints) + statement for statement in statements)

        def close_down_to(parent: int) -> None:
            while open_joints and open_joints[-1] != parent:
                open_joints.pop()
                add("}")

        for joint, (name, parent) in enumerate(zip(self.names, self.parents, strict=True)):
            close_down_to(parent)
            add("End Site" if joint in self.end_sites else f"{'ROOT' if parent < 0 else 'JOINT'} {name}", "{")
            open_joints.append(joint)
            add("OFFSET " + " ".join(np.format_float_positional(v + 0.0, trim="-") for v in self.offsets[joint]))
            if joint not in self.end_sites:
                labels = [CHANNELS[channel] for channel in self.channels[joint]]
                add(" ".join(["CHANNELS", str(len(labels)), *labels]))
        close_down_to(-1)
        return "\n".join([*lines, ""]).encode(errors="surrogateescape")


@lru_cache(maxsize=256)
def parse_hierarchy(text: str) -> Hierarchy:
    """Parse all that comes before MOTION."""
    given_names: list[str | None] = []  # None for an End Site
    parents, open_joints = list[int](), [-1]
    arguments: dict[str, dict[int, list[str]]] = {"OFFSET": {}, "CHANNELS": {}}
    is_unopened = False  # a joint has been named, and its brace must follow
    for keyword, words, place in _statements(text):
        joint = open_joints[-1]
        if keyword in ("ROOT", "JOINT", "END") and not is_unopened:
            given_names.append(None if keyword == "END" else " ".join(words) or "joint")
            parents.append(joint)
        elif keyword == "{" and is_unopened:
            open_joints.append(len(parents) - 1)
        elif keyword == "}" and joint >= 0 and not is_unopened:
            open_joints.pop()
        elif keyword in arguments and joint >= 0 and joint not in arguments[keyword] and not is_unopened:
            arguments[keyword][joint] = words
        elif keyword != "HIERARCHY" or parents:
            line = text.count("\n", 0, place.start()) + 1
            raise LmaikError(f"line {line}: {place[0].strip()[:40]!r} does not belong in a BVH hierarchy")
        is_unopened = keyword in ("ROOT", "JOINT", "END")
    if not parents:
        raise LmaikError("this is no BVH file: it has no ROOT joint")
    if is_unopened or len(open_joints) > 1:
        raise LmaikError("the braces of the hierarchy do not match; the file may be cut short")

    names = _unique_names(given_names, parents)
    offsets = np.array([_offset(arguments["OFFSET"].get(joint, []), name) for joint, name in enumerate(names)])
    channels = tuple(_channels(arguments["CHANNELS"].get(joint, ["0"]), name) for joint, name in enumerate(names))
    ends = {joint for joint, given in enumerate(given_names) if given is None and not channels[joint]}
    return Hierarchy(names, tuple(parents), offsets, channels, frozenset(ends - set(parents)))


def to_number(word: str) -> float:
    """NaN for a word that is no number."""
    try:
        return float(word)
    except ValueError:
        return np.nan


def _statements(text: str) -> Iterator[tuple[str, list[str], re.Match[str]]]:
    """Each brace, and each line between them: its keyword in capitals, its other words, and its place in the text."""
    joints = 0
    for count, place in enumerate(_STATEMENT.finditer(text)):
        if len(place[0]) > _LONGEST_STATEMENT:
            raise LmaikError(f"this is no BVH hierarchy: it has a line of over {_LONGEST_STATEMENT:,} characters")
        keyword, *words = place[0].split()
        joints += keyword == "{"
        if joints > MAX_JOINTS or count > 6 * MAX_JOINTS:
            raise LmaikError(f"the hierarchy has more than the limit of {MAX_JOINTS:,} joints")
        yield keyword.upper(), words, place


def _unique_names(given_names: list[str | None], parents: list[int]) -> tuple[str, ...]:
    names: list[str] = []
    taken: set[str] = set()
    for joint, (given, parent) in enumerate(zip(given_names, parents, strict=True)):
        if given is None and parent < 0:
            raise LmaikError("an End Site stands outside every joint")
        name = given or f"{names[parent]}_end"
        while name in taken:
            name += f".{joint}"
        names.append(name)
        taken.add(name)
    return tuple(names)


def _offset(words: list[str], joint: str) -> list[float]:
    offset = [to_number(word) for word in words]
    if len(offset) != 3 or not all(abs(value) < LARGEST_NUMBER for value in offset):
        raise LmaikError(f"the OFFSET of {joint!r} is {' '.join(words)[:40]!r}; it must be three finite numbers")
    return offset


def _channels(words: list[str], joint: str) -> tuple[int, ...]:
    count, *labels = words or [""]
    if to_number(count) != len(labels):
        raise LmaikError(f"the CHANNELS of {joint!r} are said to be {count[:40]!r}, but {len(labels)} are listed")
    for label in labels:
        if label.capitalize() not in CHANNELS:
            raise LmaikError(f"{joint!r} has the channel {label[:40]!r}; the channels are {', '.join(CHANNELS)}")
    indices = tuple(CHANNELS.index(label.capitalize()) for label in labels)
    if len(set(indices)) < len(indices):
        raise LmaikError(f"{joint!r} lists a channel twice")
    return indices
