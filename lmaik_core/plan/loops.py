"""Cycles. Their keys are repeated on both sides, so that nothing downstream sees an end."""

from dataclasses import dataclass, replace
from math import ceil

import numpy as np

from ..maths.layout import outer
from ..maths.rotations import LEVEL, Array, Y, from_yaw, off_ground, on_ground
from ..rig.figure import ON_FLOOR
from ..shot import EFFECTORS, Track
from .keys import PathKeys

_HANDS, _FEET = EFFECTORS[:2], EFFECTORS[2:]
_LEAST_TRAVEL = 0.1  # m a turn, along the ground or up it
_BELT_SPEED = 0.25  # m/s: a foot that goes back along the floor this fast is on a treadmill
_MOST_OF_A_STRIDE, _BOTH_FEET_SHARE = 0.6, 0.8  # shares of the time for which one foot, and the two together, do that


@dataclass(frozen=True, eq=False)
class Loop:
    start: int  # the frame of the timeline on which the baked turn starts
    period: int
    travel: Array  # (3,) where one turn takes the origin
    yaw: float  # by which one turn comes round, so that the next sets off that way
    belt: Array  # (3,) a walk in place is solved going forwards by this much a frame, which is then taken off again
    strides: int  # as in a shot

    def carry(self, points: Array, turns: Array) -> Array:
        """Points (..., 3) so many turns (...) later."""
        # The sum of the turns' travels, each a little further round.
        chord = turns * np.sinc(turns * self.yaw / (2 * np.pi)) / np.sinc(self.yaw / (2 * np.pi))
        level = on_ground(points) * np.exp(1j * self.yaw * turns)
        level = level + on_ground(self.travel) * chord * np.exp(0.5j * self.yaw * (turns - 1))
        return off_ground(level) + outer(points[..., 1] + turns * self.travel[1], Y)

    def repeat(self, keys: PathKeys, frames: int) -> PathKeys:
        """The keys of the baked turn, on every turn of a timeline."""
        inside = (keys.times >= self.start) & (keys.times < self.start + self.period)
        turns = turns_over(-self.start, frames - self.start, self.period)
        times = keys.times[inside] + self.period * turns[:, None]
        positions = self.carry(keys.positions[inside], turns[:, None])
        return PathKeys(times.ravel(), positions.reshape(-1, 3), keys.loose) if inside.any() else keys


def turns_over(first: int, last: int, period: int) -> Array:
    """The numbers of the turns that cover some frames, counted from the baked one, with one to spare either side."""
    return np.arange(first // period - 1, ceil(last / period) + 1)


def loop_travel(tracks: dict[str, Track], start: int, end: int, turn: Array) -> Array:
    """How far a loop goes in one turn: as far as its feet do, or else its trunk, or else its hands.

    `turn` is the rotation by which it comes round meanwhile.
    """
    for names in (_FEET, ("hips",), ("chest", "head"), _HANDS):
        keyed = [tracks[name] for name in names if name in tracks]
        if not keyed:
            continue
        # A track that is keyed across the whole turn knows best; any other is only held at its ends.
        spanning = [track for track in keyed if track.frames[0] <= start and track.frames[-1] >= end] or keyed
        moves = np.array([track.position_at(end) - turn @ track.position_at(start) for track in spanning])
        travel = moves.mean(axis=0)
        # A limb that moves beside one that stays is a loop in place.
        stays = any(len(track.frames) == 1 for track in keyed) or (moves @ (travel * LEVEL)).min() < _LEAST_TRAVEL**2
        return np.zeros(3) if stays else travel * (1, names == _FEET and abs(travel[1]) > _LEAST_TRAVEL, 1)
    return np.zeros(3)


def repeat(track: Track, start: int, loop: Loop, turns: Array) -> Track:
    """The keys of one turn, repeated. A key on the last frame stands for the first, unless that has its own."""
    period = loop.period
    inside = np.flatnonzero((track.frames >= start) & (track.frames <= start + period))
    if not len(inside):
        track, inside = Track(np.array([start]), track.position_at(start)[None]), np.array([0])
    laps, phases = np.divmod(track.frames[inside] - start, period)
    phases, firsts = np.unique(phases, return_index=True)
    keys, later = inside[firsts], turns[:, None] - laps[firsts]
    positions, rotations = loop.carry(track.positions[keys], later), None
    if track.rotations is not None:
        rotations = (from_yaw(loop.yaw * later) @ track.rotations[keys]).reshape(-1, 3, 3)
    return Track((start + phases + period * turns[:, None]).ravel(), positions.reshape(-1, 3), rotations, track.path)


def treadmill(tracks: dict[str, Track], forward: Array, fps: float) -> Array:
    """The speed, a frame, of a walk that is keyed in place: one foot or the other is always sliding back."""
    distance = frames = share = 0.0
    for name in _FEET:
        if name not in tracks:
            return np.zeros(3)
        track = tracks[name]
        gaps, back = np.diff(track.frames), -np.diff(track.positions @ forward)
        low = track.positions[:, 1] < ON_FLOOR
        sliding = low[1:] & low[:-1] & (back * fps > _BELT_SPEED * gaps)
        distance, frames = distance + back[sliding].sum(), frames + gaps[sliding].sum()
        share += min(gaps[sliding].sum() / gaps.sum(), _MOST_OF_A_STRIDE)
    return forward * distance / frames if share > _BOTH_FEET_SHARE else np.zeros(3)


def carried(track: Track, velocity: Array, start: int) -> Track:
    return replace(track, positions=track.positions + (track.frames - start)[:, None] * velocity)
