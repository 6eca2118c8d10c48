"""Building a library of examples from a list of clips."""

import tomllib
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from tqdm import tqdm

from ..errors import LmaikError
from ..formats.files import blame, read_bytes
from ..guide.library import Library
from ..guide.windows import REACH, speeds
from ..learned.features import RATE
from ..maths.rotations import LEVEL, Array, Y, norm
from ..maths.signals import slope, smooth, widen
from ..rig.figure import ARMS, HEAD_PATH, HIPS_PATH, LEGS, PATHS, TRUNK
from .capture import Takes, clean_takes
from .examples import TICKS

_WALKING = 0.4  # m/s


@dataclass(frozen=True)
class Row:
    """A clip, and how much of it to keep."""

    path: Path
    slowest: float = 0.0  # m/s of its liveliest part: calmer moments are left out
    seconds: float = np.inf  # at most, of each unbroken stretch; the liveliest are kept
    per_second: float = 6  # windows; fewer make a search quicker, and do where many clips are alike


def listed(path: Path, capture: Path | None) -> list[Row]:
    """The clips that a path stands for: a BVH file, a folder of them, or a list in TOML."""
    with blame(path):
        if path.is_dir():
            rows = [Row(clip) for clip in sorted(path.rglob("*")) if clip.suffix.lower() == ".bvh"]
        elif path.suffix.lower() == ".toml":
            rows = _rows_of_list(path, capture or path.parent)
        else:
            rows = [Row(path)]
        if not rows:
            raise LmaikError("no BVH files here")
    return rows


def _rows_of_list(path: Path, capture: Path) -> list[Row]:
    rows = []
    try:
        for entry in tomllib.loads(read_bytes(path).decode("utf-8-sig")).get("examples", []):
            pattern = entry.pop("clips")
            if not (clips := sorted(capture.glob(pattern))):
                raise LmaikError(f"no clip in {capture} matches '{pattern}'")
            rows += [Row(clip, **{name: float(value) for name, value in entry.items()}) for clip in clips]
    except tomllib.TOMLDecodeError as error:
        raise LmaikError(str(error)) from error
    except (KeyError, TypeError, ValueError, AttributeError, NotImplementedError) as error:
        numbers = "'slowest', 'seconds' and 'per_second'"
        raise LmaikError(f"each [[examples]] needs 'clips', and may have the numbers {numbers}") from error
    return rows


def build_library(rows: list[Row]) -> tuple[Library, list[str]]:
    """The library, and a line about each clip that could not be used."""
    parts: list[Library] = []
    complaints = []
    for row in tqdm(rows, unit="clip", disable=None):
        try:
            takes = clean_takes(row.path)[0]
        except LmaikError as error:
            complaints.append(f"{row.path}: {str(error).removeprefix(f'{row.path}: ')}")
            continue
        if not takes:
            complaints.append(f"{row.path}: it has no second free of glitches with a foot at rest")
        parts += filter(None, (examples_in(take, row) for take in takes))
    if not parts:
        raise LmaikError(complaints[0] if complaints else "No clip is lively enough for its list")
    return Library.joined(parts), complaints


def examples_in(take: Takes, row: Row) -> Library | None:
    points = take.joints[:, PATHS] - take.ground[:, None, None] * Y
    ticks = np.concatenate([points, take.axes[:, TRUNK].reshape(len(points), -1, 3)], axis=1)[TICKS]
    liveliness = smooth(_liveliness(ticks), RATE / 4)
    stride = round(RATE / np.clip(row.per_second, 1, RATE))
    chosen = np.flatnonzero(widen(liveliness >= row.slowest, RATE / 4)[::stride]) * stride
    most = int(min(row.seconds * RATE / stride, len(chosen)))
    middles = np.sort(chosen[(-smooth(liveliness, RATE / 2)[chosen]).argsort(kind="stable")[:most]])
    return Library.of(np.pad(ticks, [(REACH, REACH), (0, 0), (0, 0)], "edge"), REACH + middles) if most else None


def _liveliness(ticks: Array) -> Array:
    """In m/s: of a hand, of a trunk that rises or sinks, or of a foot that is raised. A walk counts for half."""
    rising = 2 * abs(slope(ticks[:, [HIPS_PATH, HEAD_PATH], 1])) * RATE
    parts = np.column_stack([speeds(ticks)[:, ARMS], rising, 3 * ticks[:, LEGS, 1]])
    walking = norm(slope(smooth(ticks[:, HIPS_PATH] * LEVEL, RATE / 2))) * RATE > _WALKING
    return parts.max(axis=1) / (1 + walking)
