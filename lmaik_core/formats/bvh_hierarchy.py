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
from ..maths.euler import from_euler
from ..maths.layout import zeros
from ..maths.rotations import Array, compose, identities, rotate
from ..rig.skeleton import Skeleton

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
        stack = [(bone, -1) for bone, parent in enumerate(skeleton.parents) if parent < 0][::-1]
        while stack:
            bone, parent = stack.pop()
            name, head, joint = skeleton.names[bone], skeleton.heads[bone], len(rows)
            offset = head - skeleton.heads[skeleton.parents[bone]] if parent >= 0 else head
            rows.append((name, parent, offset, USUAL_ROTATIONS if parent >= 0 else (0, 1, 2, *USUAL_ROTATIONS)))
            children = [(child, joint) for child, above in enumerate(skeleton.parents) if above == bone]
            stack += reversed(children)
            if not children:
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
                add(
                    " ".join(["CHANNELS", str(len(self.channels[joint])), *(CHANNELS[c] for c in self.channels[joint])])
                )
        close_down_to(-1)
        return "\n".join([*lines, ""]).encode(errors="surrogateescape")


@lru_cache(maxsize=256)
def parse_hierarchy(text: str) -> Hierarchy:
    """Parse all that comes before MOTION."""
    given_names: list[str | None] = []
    root = _read_with_bvhio("\n".join(_plain_statements(text, given_names)))
    joints, parents = list[bvhio.BvhJoint](), []
    stack = [(child, -1) for child in reversed(root.Children)]
    while stack:
        joint, parent = stack.pop()
        stack += [(child, len(joints)) for child in reversed(joint.Children)]
        joints.append(joint)
        parents.append(parent)
    if not joints:
        raise LmaikError("this is no BVH file: it has no ROOT joint")
    names = _unique_names(given_names, parents)
    # bvhio holds float32, whose shortest decimal form is the number that was typed.
    offsets = np.array([tuple(joint.Offset) for joint in joints], np.float32).astype(str).astype(float)
    if not (sane := (abs(offsets) < LARGEST_NUMBER).all(axis=1)).all():
        raise LmaikError(f"the OFFSET of {names[sane.argmin()]!r} is NaN, infinite or absurdly large")
    channels = tuple(_channel_indices(joint.Channels, name) for joint, name in zip(joints, names, strict=True))
    ends = [joint for joint, given in enumerate(given_names) if given is None]
    end_sites = frozenset(joint for joint in ends if not (channels[joint] or joints[joint].Children))
    return Hierarchy(names, tuple(parents), offsets, channels, end_sites)


def _plain_statements(text: str, names: list[str | None]) -> Iterator[str]:
    """The hierarchy as bvhio needs it: a statement a line, in capitals, and every ROOT and End Site a numbered JOINT.

    bvhio would cut a name at its first space, so the names are collected in `names`, with None for an End Site.
    """
    needs_channels = False
    for count, match in enumerate(_STATEMENT.finditer(text)):
        if len(names) > MAX_JOINTS or count > 6 * MAX_JOINTS:
            raise LmaikError(f"the hierarchy has more than the limit of {MAX_JOINTS:,} joints")
        if len(match[0]) > _LONGEST_STATEMENT:
            raise LmaikError(f"this is no BVH hierarchy: it has a line of over {_LONGEST_STATEMENT:,} characters")
        keyword, *rest = match[0].split()
        keyword, argument = keyword.upper(), " ".join(rest)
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
        raise LmaikError("the braces of the hierarchy do not match; the file may be cut short")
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
