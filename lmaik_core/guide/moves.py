"""The built-in moves, and their file."""

import io
import json
from dataclasses import dataclass
from functools import cache

import numpy as np

from ..maths.rotations import Array, from_axes
from ..model import shipped_model_path
from ..shot import Move, Shot
from ..spelling import unknown
from .clip import FPS, Clip

_STEPS = 2000  # to a metre, and to an axis


@dataclass(frozen=True, eq=False)
class BuiltIn:
    """Several may have one name. The one is played that starts most like the pose that the body is in."""

    name: str
    words: str  # to search by
    source: str
    clip: Clip


def pack_moves(moves: list[BuiltIn]) -> bytes:
    def whole(parts: list[Array]) -> Array:
        """As changes in time, which compress well."""
        return np.diff((np.concatenate(parts) * _STEPS).round().astype(np.int32), axis=0, prepend=0).T.astype(np.int32)

    rows, packed = [(move.name, move.words, move.source, len(move.clip)) for move in moves], io.BytesIO()
    np.savez_compressed(
        packed,
        rows=json.dumps(rows),
        axes=whole([move.clip.rotations[..., :2] for move in moves]).copy(),
        points=whole([move.clip.points for move in moves]).copy(),
        grips=whole([move.clip.grips for move in moves]).copy(),
        palms=whole([move.clip.palms for move in moves]).copy(),
    )
    return packed.getvalue()


@cache
def built_in_moves() -> tuple[BuiltIn, ...]:
    with np.load(shipped_model_path().with_name("library.moves.npz")) as stored:
        rows = json.loads(str(stored["rows"]))
        axes, *parts = (stored[name].cumsum(axis=-1).T / _STEPS for name in ("axes", "points", "grips", "palms"))
    every, ends = Clip(from_axes(axes[..., 0], axes[..., 1]), *parts), np.cumsum([row[-1] for row in rows])
    return tuple(
        BuiltIn(name, words, source, every.rows(slice(end - frames, end)))
        for (name, words, source, frames), end in zip(rows, ends, strict=True)
    )


def clips_named(name: str) -> list[Clip]:
    if clips := [move.clip for move in built_in_moves() if move.name == name]:
        return clips
    raise unknown("move", name, [move.name for move in built_in_moves()], [move.name for move in search_moves(name)])


def search_moves(text: str = "") -> list[BuiltIn]:
    """One of each name, if every word of the text begins a word of its own."""
    found: dict[str, BuiltIn] = {}
    for move in built_in_moves():
        own = f" {move.name} {move.words}".replace("_", " ")
        if all(f" {word}" in own for word in text.lower().replace("_", " ").split()):
            found.setdefault(move.name, move)
    return list(found.values())


def in_moves(shot: Shot, part: str) -> Array:
    """For each baked frame, whether a move plays on that part of the body."""
    frames = np.arange(shot.frame_start, shot.frame_end + 1)
    played = np.zeros(len(frames), bool)
    for move in (move for move in shot.moves if move.part == part):
        played |= (frames >= move.frame_start) & (frames <= last_frame(move, shot.fps))
    return played


def last_frame(move: Move, fps: float) -> int:
    """The latest on which a move may end."""
    if move.frame_end is not None:
        return move.frame_end
    if isinstance(move.name, str):
        return move.frame_start + frames_of(max(clips_named(move.name), key=len), fps)
    return move.frame_start + max(round((len(move.name.heads) - 1) * fps / move.name.fps), 1)


def frames_of(clip: Clip, fps: float) -> int:
    """From its first frame to its last, at its own pace."""
    return max(round((len(clip) - 1) * fps / FPS), 1)
