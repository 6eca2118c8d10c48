"""Keys that are worked out for a shot, and laid in among the animator's own."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..guide.moves import last_frame
from ..maths.rotations import Array
from ..maths.signals import fade
from ..shot import CARRIED, WORLD, Shot, Track

_UNTURNED = np.full((3, 3), np.nan)
_EASE_SECONDS = 0.6


class Key(NamedTuple):
    frame: int
    position: Array
    rotation: Array = _UNTURNED
    carrier: str = WORLD


class _Played(NamedTuple):
    frame_start: int
    frame_end: int
    part: str


class AddedKeys:
    def __init__(self, shot: Shot) -> None:
        self.shot, self.frames = shot, np.arange(shot.frame_start, shot.frame_end + 1)
        self.moves = [_Played(move.frame_start, last_frame(move, shot.fps), move.part) for move in shot.moves]
        self.keys = defaultdict[str, list[Key]](list)
        self.weights = defaultdict[str, list[Array]](list)  # a target that has any counts only as far as one says

    def at(self, frame: int, seconds: float) -> int:
        return frame + round(seconds * self.shot.fps)

    def row(self, frame: int) -> int:
        return int(np.clip(frame - self.frames[0], 0, len(self.frames) - 1))

    def window(self, first: float, last: float) -> Array:
        """(frames,): 1 from one frame to another, and easing to 0 outside them."""
        ease = _EASE_SECONDS * self.shot.fps
        return fade(self.frames, first - ease, first) * fade(self.frames, last + ease, last)

    def own_frames(self, names: Iterable[str]) -> Array:
        """Those on which the animator has keyed any of some targets."""
        tracks = (self.shot.tracks[name] for name in names if name in self.shot.tracks)
        return np.unique([frame for track in tracks for frame in track.frames]).astype(int)

    def merged(self) -> Shot:
        """The animator's keys stay, and win on their frames. Added keys that have weights never lead the feet."""
        shot = self.shot
        tracks, influence, relative_to = dict(shot.tracks), dict(shot.influence), dict(shot.relative_to)
        for name, added in self.keys.items():
            keys, weights = {key.frame: key for key in added}, self.weights[name]
            if (own := shot.tracks.get(name)) and weights:
                # Outside its keys a target holds on, unless it now has other keys to go to.
                first = own.frames[0] if min(keys) < own.frames[0] else shot.frame_start
                last = own.frames[-1] if max(keys) > own.frames[-1] else shot.frame_end
                span = self.window(first, last)
                for start, end, _ in self.moves:  # a key that aims a move leaves the rest to that
                    span[
                        ((start <= first <= end) & (self.frames < first))
                        | ((start <= last <= end) & (self.frames > last))
                    ] = 0
                weights = [*weights, span * influence.get(name, 1)]
            if own:
                rows = map(Key, own.frames.tolist(), own.positions, own.turns, shot.carriers(name))
                keys |= {key.frame: key for key in rows}
            frames, positions, turns, carriers = zip(*(keys[frame] for frame in sorted(keys)), strict=True)
            path = own.path if own else "generated"
            tracks[name] = Track(np.array(frames), np.array(positions), np.array(turns), path)
            influence |= {name: np.max(weights, axis=0)} if weights else {}
            relative_to |= {name: carriers} if name in CARRIED else {}
        carried = {name: np.max(weights, axis=0) for name, weights in self.weights.items() if weights}
        return replace(shot, tracks=tracks, influence=influence, relative_to=relative_to, carried=carried)
