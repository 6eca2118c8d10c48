"""The library of captured examples, and its file: numpy's own archive of whole numbers, which runs no code."""

import io
from dataclasses import dataclass, fields
from functools import cache, cached_property, lru_cache
from pathlib import Path
from zipfile import BadZipFile, ZipFile

import numpy as np

from ..errors import LmaikError
from ..limits import MAX_FILE_BYTES
from ..maths.rotations import LEVEL, Array
from ..model import shipped_model_path
from ..rig.figure import ARMS, HIPS_PATH
from .windows import AXES, OFFSETS, POINTS, REACH, TAPER, VECTOR_OF_WAVE, WAVES, centres, describe, speeds

FORMAT = 1

_MILLIMETRES, _STEPS_OF_AN_AXIS, _STEPS_OF_A_SPEED = 1000, 127, 25


@dataclass(frozen=True, eq=False)
class Library:
    """Stretches of capture, end to end, and an index of the windows in them."""

    points: Array  # (ticks, PATHS, 3) in millimetres; they wrap round, as only differences within a window are used
    axes: Array  # (ticks, axes, 3)
    speeds: Array  # (ticks, vectors)
    middles: Array  # (windows,) the tick in the middle of each
    waves: Array  # (waves, 3, windows) in millimetres: each window's description
    hand_speeds: Array  # (2, windows) in millimetres a second

    @staticmethod
    def of(ticks: Array, middles: Array) -> "Library":
        """From the ticks (ticks, vectors, 3) of one clip, in metres. Only those in a window are kept."""
        rows, paces = middles[:, None] + OFFSETS, speeds(ticks)
        kept = np.unique(rows)
        return Library(
            _whole(ticks[kept, POINTS] * _MILLIMETRES, np.int16),
            _whole(ticks[kept, AXES] * _STEPS_OF_AN_AXIS, np.int8),
            _whole(np.minimum(paces[kept] * _STEPS_OF_A_SPEED, 255), np.uint8),
            kept.searchsorted(middles).astype(np.int32),
            _whole(describe(ticks[rows]).transpose(1, 2, 0) * _MILLIMETRES, np.int16),
            _whole((TAPER @ paces[rows])[:, ARMS].T * _MILLIMETRES, np.int16),
        )

    @staticmethod
    def joined(parts: list["Library"]) -> "Library":
        starts = np.cumsum([0, *(len(part.points) for part in parts[:-1])]).tolist()
        return Library(
            np.concatenate([part.points for part in parts]),
            np.concatenate([part.axes for part in parts]),
            np.concatenate([part.speeds for part in parts]),
            np.concatenate([part.middles + start for part, start in zip(parts, starts, strict=True)]),
            np.concatenate([part.waves for part in parts], axis=-1),
            np.concatenate([part.hand_speeds for part in parts], axis=-1),
        )

    def sums(self, chosen: Array, weights: Array) -> tuple[Array, Array]:
        """Weighted sums of windows, each from its own centre: (..., k, ticks, vectors, 3) in metres, and their speeds.

        There are k rows of `weights` (..., k, n) for every n `chosen` windows.
        """
        rows, weights = self.middles[chosen][..., None] + OFFSETS, weights.astype(np.float32)

        def summed(values: Array, steps: int) -> Array:
            flat = weights @ values.reshape(*chosen.shape, -1).astype(np.float32)
            return flat.reshape(*weights.shape[:-1], *values.shape[chosen.ndim :]) / steps

        points = self.points[rows]
        points -= points[..., REACH, HIPS_PATH, :][..., None, None, :] * LEVEL.astype(points.dtype)
        points, axes = summed(points, _MILLIMETRES), summed(self.axes[rows], _STEPS_OF_AN_AXIS)
        return np.concatenate([points - centres(points), axes], axis=-2), summed(self.speeds[rows], _STEPS_OF_A_SPEED)

    @cached_property
    def index(self) -> tuple[Array, Array]:
        """Two tables with a column for each window, laid out so that a search is products of matrices.

        The first has the level parts of the waves. The second has their heights, the sum of squares of each vector's
        waves, and the square root of each hand's speed with that speed itself.
        """
        waves, hands = (values / np.float32(_MILLIMETRES) for values in (self.waves, self.hand_speeds))
        squares = np.eye(len(WAVES), dtype=np.float32)[:, VECTOR_OF_WAVE] @ np.einsum("wcn,wcn->wn", waves, waves)
        return np.concatenate([waves[:, 2], waves[:, 0]]), np.concatenate([waves[:, 1], squares, np.sqrt(hands), hands])

    def to_bytes(self) -> bytes:
        packed = io.BytesIO()
        np.savez(packed, format=FORMAT, **{field.name: getattr(self, field.name) for field in fields(self)})
        return packed.getvalue()


def _whole(values: Array, kind: type[np.integer]) -> Array:
    return values.round().astype(np.int64).astype(kind, order="C")


@cache
def shipped_library() -> Library:
    return _read(shipped_model_path().with_name("library.npz"))


def load_library(path: Path | str) -> Library:
    """The shipped examples, and those of a file from `lmaik library`. It is read again when it has changed."""
    path = Path(path)
    try:
        return _with_shipped(path, path.stat().st_mtime_ns)
    except OSError as error:
        raise LmaikError(f"{path}: cannot read the library ({error.strerror or error})") from error
    except (LookupError, ValueError, TypeError, EOFError, BadZipFile) as error:
        raise LmaikError(f"{path}: not an LMA-IK library, or a damaged one") from error


@lru_cache(maxsize=2)
def _with_shipped(path: Path, _modified: int) -> Library:
    with ZipFile(path) as archive:
        if sum(entry.file_size for entry in archive.infolist()) > MAX_FILE_BYTES:
            raise LmaikError(f"{path}: larger than the limit of {MAX_FILE_BYTES >> 20} MB for a library")
    own, shipped = _read(path), shipped_library()
    if any(getattr(own, field.name).dtype != getattr(shipped, field.name).dtype for field in fields(Library)):
        raise ValueError("other kinds of number")
    if not len(own.middles) == own.waves.shape[-1] == own.hand_speeds.shape[-1] or own.hand_speeds.min() < 0:
        raise ValueError("the index is not that of the windows")
    ticks = len(own.points)
    if not REACH <= own.middles.min() <= own.middles.max() < ticks - REACH < len(own.axes) == len(own.speeds) == ticks:
        raise ValueError("a window lies outside the capture")
    return Library.joined([shipped, own])


def _read(path: Path) -> Library:
    with np.load(path) as stored:
        if stored["format"] > FORMAT:
            raise LmaikError(f"{path}: made by a newer LMA-IK (library format {stored['format']}); update LMA-IK")
        return Library(*(stored[field.name] for field in fields(Library)))
