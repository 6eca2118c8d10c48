"""How much a target counts on each frame.

Between its first key and its last, that is its influence. Outside them it holds only while the body stays in
comfortable reach of it, and then fades out; a body that comes back does not take it up again.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..maths.rotations import Array, from_yaw, norm, rotate
from ..maths.signals import fade
from .keys import PathKeys

_FADE_SECONDS, _FORESIGHT_SECONDS = 0.55, 0.3

# Each pair is where a target is wholly let go, and where it is still wholly held.
_HAND_STRAIN = 0.07, 0.015  # m further from its shoulder than a bent arm reaches, or than it was on its key
_HAND_DRIFT, _TRUNK_DRIFT, _POLE_DRIFT = (0.65, 0.45), (0.45, 0.28), (0.8, 0.45)  # m, as the body sees it
_ONE_STEP = 0.34, 0.24  # m of drift, within which a hand holds at any strain
_GAZE_ASIDE = np.radians(125), np.radians(90)
_TURN = np.radians(75), np.radians(40)
_BENT_ARM = 0.9  # of its length

Comfort = Callable[[Array, Array], Array]
"""From a held point as the body sees it on each frame (frames, 3) and on its key (3,), to 1 where it may stay held."""


@dataclass(frozen=True, eq=False)
class Bearing:
    """Where the body stands and faces, on every frame."""

    centres: Array
    yaws: Array
    fps: float

    def sees(self, point: Array, frames: Array) -> Array:
        return rotate(from_yaw(-self.yaws[frames]), point - self.centres[frames])

    def carries(self, seen: Array, frames: Array) -> Array:
        return rotate(from_yaw(self.yaws[frames]), seen) + self.centres[frames]


class Attended(NamedTuple):
    keys: PathKeys  # over the whole timeline
    weights: Array  # (frames,)


def hand_comfort(shoulder: Array, arm: float) -> Comfort:
    def comfort(seen: Array, on_key: Array) -> Array:
        strain = norm(seen - shoulder) - max(float(norm(on_key - shoulder)), _BENT_ARM * arm)
        drift = norm(seen - on_key)
        return np.maximum(fade(strain, *_HAND_STRAIN), fade(drift, *_ONE_STEP)) * fade(drift, *_HAND_DRIFT)

    return comfort


def trunk_comfort(seen: Array, on_key: Array) -> Array:
    return fade(norm(seen - on_key), *_TRUNK_DRIFT)


def pole_comfort(seen: Array, on_key: Array) -> Array:
    return fade(norm(seen - on_key), *_POLE_DRIFT)


def gaze_comfort(seen: Array, on_key: Array) -> Array:
    """The eyes stay on a thing until it is behind them."""
    aside = abs(np.arctan2(seen[:, 0], seen[:, 2]))
    return fade(aside - max(abs(np.arctan2(on_key[0], on_key[2])) - _GAZE_ASIDE[1], 0), *_GAZE_ASIDE)


def attend(keys: PathKeys, bearing: Bearing, comfort: Comfort) -> Attended:
    """Once let go, a target rides with the body while it fades, so that it never drags a limb behind."""
    weights = np.ones(len(bearing.yaws))
    for point, frames in zip(keys.positions[[0, -1]], _outside(keys.times, len(weights)), strict=True):
        if len(frames) < 2:
            continue
        seen = bearing.sees(point, frames)
        held = _held(comfort(seen, seen[0]), bearing.fps)
        if held[-1] < 1:
            dragged = seen[0] + np.concatenate(
                [np.zeros((1, 3)), (np.diff(seen, axis=0) * held[1:, None]).cumsum(axis=0)]
            )
            moved = held < 1
            since = max(int(moved.argmax()) - 1, 0)
            keys, weights[frames] = (
                keys.plus(frames[since:], bearing.carries(dragged, frames)[since:]),
                _faded(held, bearing.fps),
            )
    return Attended(keys.spanning(len(weights) - 1), weights)


def attend_rotation(frames: Array, positions: PathKeys, bearing: Bearing, comfort: Comfort) -> Array:
    """The weight of rotations that are keyed on `frames`, for a joint that has those positions."""
    weights = np.ones(len(bearing.yaws))
    for outside in _outside(frames, len(weights)):
        seen = bearing.sees(positions.at(outside[0]), outside)
        turned = abs(bearing.yaws[outside] - bearing.yaws[outside[0]])
        weights[outside] = _faded(_held(comfort(seen, seen[0]) * fade(turned, *_TURN), bearing.fps), bearing.fps)
    return weights


def _outside(keyed: Array, count: int) -> tuple[Array, Array]:
    """The frames from the first key backwards, and from the last key on."""
    return np.arange(int(keyed[0]), -1, -1), np.arange(int(keyed[-1]), count)


def _held(comfort: Array, fps: float) -> Array:
    """A target lets go a moment before it would hold the body back, and never on its key."""
    ahead = np.minimum(np.arange(1, len(comfort)) + round(_FORESIGHT_SECONDS * fps), len(comfort) - 1)
    return np.append(1, np.minimum.accumulate(comfort)[ahead])


def _faded(held: Array, fps: float) -> Array:
    """`held`, eased over the time that follows."""
    kernel = np.hanning(round(_FADE_SECONDS * fps) + 3)[1:-1]
    return 1 - np.convolve(1 - held, kernel / kernel.sum())[: len(held)]
