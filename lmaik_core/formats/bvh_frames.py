"""The MOTION half of a BVH file."""

import re
import warnings
from contextlib import suppress

import numpy as np

from ..errors import LmaikError
from ..limits import MAX_FPS, MAX_FRAMES, MIN_FPS
from ..maths.rotations import Array
from .bvh_hierarchy import LARGEST_NUMBER, Hierarchy, to_number

MAX_JOINT_FRAMES = 10_000_000  # frames times joints: about 1 GB of poses

_COUNT_AND_TIME = re.compile(r"\s*Frames\s*:\s*(\d{1,15})(?:\.0*)?\s+Frame\s*Time\s*:\s*(\S+)", re.IGNORECASE)


def check_size(frames: int, hierarchy: Hierarchy) -> None:
    if frames > (limit := min(MAX_FRAMES, MAX_JOINT_FRAMES // len(hierarchy.names))):
        raise LmaikError(f"more than the limit of {limit:,} frames for a BVH of {len(hierarchy.names):,} joints")


def parse_frames(text: str, hierarchy: Hierarchy) -> tuple[Array, float]:
    """The channel values (frames, columns) and the frame rate, from all that follows the word MOTION."""
    if not (match := _COUNT_AND_TIME.match(text)):
        raise LmaikError("MOTION must be followed by 'Frames:' and 'Frame Time:'" if text.strip() else "no frames")
    promised, width = int(match[1]), len(hierarchy.columns[0])
    check_size(promised, hierarchy)
    rows = []
    for row in re.finditer(r"\S[^\r\n]*", text[match.end() :]):
        rows.append(row[0])
        if len(rows) > promised:
            check_size(len(rows), hierarchy)
    if not rows:
        raise LmaikError(f"'Frames:' says {promised:,}, but there are no frames" if promised else "no frames")
    values = _parse_rows(rows, width)
    # A count that is too low loses nothing. One that is too high cannot be told from a cut file.
    if len(values) < promised:
        raise LmaikError(f"'Frames:' says {promised:,}, but there are {len(values):,}; correct it if the file is whole")
    return _absolute_positions(values, hierarchy), _frame_rate(match[2])


def format_bvh(hierarchy: Hierarchy, values: Array, fps: float) -> bytes:
    """A whole file, from channel values (frames, columns) that are already rounded."""
    values = values + 0.0  # which turns -0 into 0
    moves = (values != values[0]).any(axis=0)
    # Most columns of a rig with fingers are still, so those are formatted only once.
    row = b" ".join(b"%.12g" if moving else b"%.12g" % first for moving, first in zip(moves, values[0], strict=True))
    rows = b"\n".join(row % tuple(moving.tolist()) for moving in values[:, moves])
    return b"%bMOTION\nFrames: %d\nFrame Time: %.9f\n%b\n" % (hierarchy.text, len(values), 1 / fps, rows)


def _parse_rows(rows: list[str], width: int) -> Array:
    if max(map(len, rows)) < 100 * (width + 10):
        with suppress(ValueError), warnings.catch_warnings(action="ignore"):
            values = np.loadtxt(rows, ndmin=2, comments=None) if len(rows[0].split()) == width else np.empty((0, 0))
            if values.shape == (len(rows), width) and (abs(values) < LARGEST_NUMBER).all():
                return values
    for frame, row in enumerate(rows, start=1):
        words = row.split(maxsplit=width)
        if len(words) > width:
            raise LmaikError(f"frame {frame} has more values than the hierarchy's {width} channels")
        if len(words) < width:
            raise LmaikError(f"frame {frame} has {len(words)} values for {width} channels; the file may be cut short")
        if bad := next((word for word in words if not abs(to_number(word)) < LARGEST_NUMBER), None):
            raise LmaikError(f"frame {frame} has {bad[:40]!r} where a finite number belongs")
    raise LmaikError("the frames must be plain decimal numbers, one frame a line")


def _absolute_positions(values: Array, hierarchy: Hierarchy) -> Array:
    """Position channels replace the offsets, but MakeHuman's are added to them: read alike, the body would collapse."""
    joints, channels = hierarchy.columns
    # A root's channels, and those of the hips just under it, hold travel and so tell nothing.
    parents = np.array([*hierarchy.parents, -1])
    moves = (channels < 3) & (parents[joints] >= 0)
    telling = moves & (parents[parents[joints]] >= 0)
    offsets = hierarchy.offsets[joints, channels % 3]
    if len(set(joints[telling])) > 3 and abs(values[0, telling]).sum() < 0.2 * abs(offsets[telling]).sum():
        values[:, moves] += offsets[moves]
    return values


def _frame_rate(frame_time: str) -> float:
    seconds = to_number(frame_time)
    if not 1 / MAX_FPS <= seconds <= 1 / MIN_FPS:
        raise LmaikError(f"'Frame Time:' is {frame_time[:40]}; it must be from {1 / MAX_FPS} to {1 / MIN_FPS} seconds")
    whole = round(1 / seconds)
    return float(whole) if abs(whole * seconds - 1) < 2e-4 else 1 / seconds
