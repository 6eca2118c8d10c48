"""The HIERARCHY half of a BVH file."""

import re
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path

import bvhio
import numpy as np

from ..errors import LmaikError
from ..limits import MAX_JOINTS
from ..rotations import Array

CHANNELS = tuple(axis + kind for kind in ("position", "rotation") for axis in "XYZ")

_STATEMENT = re.compile(r"[{}]|[^{}\s][^{}\r\n]*")


@dataclass(frozen=True, eq=False)
class Hierarchy:
    """Joints in file order. An End Site is a joint without channels, named `<parent>_end`."""

    names: tuple[str, ...]
    parents: tuple[int, ...]
    offsets: Array  # (joints, 3)
    channels: tuple[tuple[int, ...], ...]  # indices into CHANNELS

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


@lru_cache(maxsize=256)
def parse_hierarchy(text: str) -> Hierarchy:
    """Parse all that comes before MOTION."""
    given_names: list[str | None] = []
    root = _read_with_bvhio("\n".join(_plain_statements(text, given_names)))
    joints, parents = [], []
    stack = [(child, -1) for child in reversed(root.Children)]
    while stack:
        joint, parent = stack.pop()
        stack += [(child, len(joints)) for child in reversed(joint.Children)]
        joints.append(joint)
        parents.append(parent)
    if not joints:
        raise LmaikError("the hierarchy has no ROOT")
    names = _unique_names(given_names, parents)
    # bvhio holds float32, whose shortest decimal form is the number that was typed.
    offsets = np.array([tuple(joint.Offset) for joint in joints], np.float32).astype(str).astype(float)
    if not np.isfinite(offsets).all():
        raise LmaikError(f"the OFFSET of {names[np.isfinite(offsets).all(axis=1).argmin()]!r} is not a finite number")
    channels = tuple(_channel_indices(joint.Channels, name) for joint, name in zip(joints, names, strict=True))
    return Hierarchy(names, tuple(parents), offsets, channels)


def _plain_statements(text: str, names: list[str | None]) -> Iterator[str]:
    """The hierarchy as bvhio needs it: a statement a line, in capitals, and every ROOT and End Site a numbered JOINT.

    bvhio would cut a name at its first space, so the names are collected in `names`, with None for an End Site.
    """
    needs_channels = False
    for count, match in enumerate(_STATEMENT.finditer(text)):
        if len(names) > MAX_JOINTS or count > 6 * MAX_JOINTS:
            raise LmaikError(f"the hierarchy has more than the limit of {MAX_JOINTS:,} joints")
        keyword, *rest = match[0].split(maxsplit=1)
        keyword, argument = keyword.upper(), "".join(rest).strip()
        if needs_channels and keyword != "CHANNELS":
            yield "CHANNELS 0"
        needs_channels = keyword == "OFFSET"
        if keyword in ("ROOT", "JOINT", "END"):
            yield f"JOINT {len(names)}"
            names.append(None if keyword == "END" else argument or "joint")
        elif keyword in ("{", "}", "OFFSET", "CHANNELS"):
            yield f"{keyword} {argument}"
        elif keyword != "HIERARCHY":
            line = text.count("\n", 0, match.start()) + 1
            raise LmaikError(f"line {line}: {match[0].strip()[:40]!r} does not belong in a BVH hierarchy")


def _read_with_bvhio(statements: str) -> bvhio.BvhJoint:
    """The joints, under one extra root. bvhio hangs at the end of a file, so it always gets a whole footer."""
    if statements.count("{") != statements.count("}"):
        raise LmaikError("the braces of the hierarchy do not match")
    header, footer = "HIERARCHY\nROOT all\n{\nOFFSET 0 0 0\nCHANNELS 0", "}\nMOTION\nFrames: 0\nFrame Time: 1\n"
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "hierarchy.bvh")
        path.write_text(f"{header}\n{statements}\n{footer}", encoding="ascii", errors="replace")
        try:
            return bvhio.readAsBvh(str(path), loadKeyFrames=False).Root
        except SyntaxError as error:
            raise LmaikError(f"the hierarchy is broken at {str(error.text).strip()[:60]!r}: {error.msg}") from None
        except RecursionError:
            raise LmaikError("the hierarchy is nested too deeply") from None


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


def _channel_indices(labels: list[str], joint: str) -> tuple[int, ...]:
    for label in labels:
        if label.capitalize() not in CHANNELS:
            raise LmaikError(f"{joint!r} has the channel {label[:40]!r}; the channels are {', '.join(CHANNELS)}")
    indices = tuple(CHANNELS.index(label.capitalize()) for label in labels)
    if len(set(indices)) < len(indices):
        raise LmaikError(f"{joint!r} lists a channel twice")
    return indices
