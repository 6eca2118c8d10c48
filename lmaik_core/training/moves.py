"""Building the moves from the rows of a library's list."""

import tomllib
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..errors import LmaikError
from ..formats.bvh import read_bvh
from ..formats.files import blame, read_bytes
from ..guide.capture import captured, finished, joined
from ..guide.clip import BLEND_SECONDS, FPS, Clip
from ..guide.moves import BuiltIn


class _Part(NamedTuple):
    """A stretch of one clip. The shipped list explains the fields."""

    clip: str
    seconds: tuple[float, float] | None = None
    speed: float = 1
    mirror: bool = False
    advance: float = 0
    grip: float | None = None
    overlap: float = BLEND_SECONDS


def listed_moves(path: Path, capture: Path | None) -> list[BuiltIn]:
    with blame(path):
        try:
            rows = tomllib.loads(read_bytes(path).decode("utf-8-sig")).get("move", [])
            return [_built(capture or path.parent, **row) for row in rows]
        except (TypeError, ValueError) as error:
            raise LmaikError(f"a [[move]] needs a name, words, a source and a clip ({error})") from error


def _built(capture: Path, name: str, words: str, source: str, turn: float = 0, then: Any = (), **first: Any) -> BuiltIn:
    clip = _cut(capture, _Part(**first))
    for part in (_Part(**fields) for fields in then):
        clip = joined(clip, _cut(capture, part), part.overlap)
    return BuiltIn(name, words, source, finished(clip).moved(np.radians(turn), np.zeros(3)))


def _cut(capture: Path, part: _Part) -> Clip:
    file = read_bvh(capture / part.clip)
    clip = captured(file.body, file.motion())
    first, last = np.multiply(part.seconds, FPS) if part.seconds else (0, len(clip) - 1)
    if not (0 <= min(first, last) < max(first, last) <= len(clip) + FPS / 10 and part.speed > 0):
        raise LmaikError(f"{part.clip} lasts {len(clip) / FPS:.1f} s; give seconds within that, and a speed above 0")
    times = np.linspace(min(first, last), max(first, last), max(round(abs(last - first) / part.speed), 1) + 1)
    clip = clip.at(times).moved(0.0, np.outer(times / FPS * part.advance, file.body.forward))
    clip = clip.rows(slice(None, None, 1 if first < last else -1))
    if part.grip is not None:
        clip = replace(clip, grips=np.full_like(clip.grips, part.grip))
    return clip.mirrored() if part.mirror else clip
