"""Cycles. Their keys are repeated on both sides, so that the networks see no ends."""

from dataclasses import replace

import numpy as np

from ..maths.rotations import LEVEL, Array
from ..maths.signals import along_time, smoothstep
from ..rig.figure import ON_FLOOR
from ..shot import EFFECTORS, Track
from .pose import Pose, square_axes

_HANDS, _FEET = EFFECTORS[:2], EFFECTORS[2:]


def loop_travel(tracks: dict[str, Track], start: int, end: int) -> Array:
    """How far a loop goes in one turn: as far as its feet do, or else its hips, or else its hands."""
    for names in (_FEET, ("hips",), _HANDS):
        keyed = [tracks[name] for name in names if name in tracks]
        if not keyed:
            continue
        # A track that is keyed across the whole turn knows best; any other is only held at its ends.
        spanning = [track for track in keyed if track.frames[0] <= start and track.frames[-1] >= end] or keyed
        moves = np.array([track.position_at(end) - track.position_at(start) for track in spanning])
        travel = moves.mean(axis=0)
        # A limb that moves beside one that stays is a loop in place.
        stays = any(len(track.frames) == 1 for track in keyed) or (moves @ (travel * LEVEL)).min() < 0.01
        return np.zeros(3) if stays else travel * (1, names == _FEET and abs(travel[1]) > 0.1, 1)
    return np.zeros(3)


def repeat(track: Track, start: int, period: int, travel: Array, turns: Array) -> Track:
    """The keys of one turn, repeated. A key on the last frame stands for the first, unless that has its own."""
    inside = np.flatnonzero((track.frames >= start) & (track.frames <= start + period))
    if not len(inside):
        track, inside = Track(np.array([start]), track.position_at(start)[None]), np.array([0])
    laps, phases = np.divmod(track.frames[inside] - start, period)
    phases, firsts = np.unique(phases, return_index=True)
    positions = track.positions[inside[firsts]] + (turns[:, None] - laps[firsts])[..., None] * travel
    rotations = None if track.rotations is None else np.tile(track.rotations[inside[firsts]], (len(turns), 1, 1))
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
        sliding = low[1:] & low[:-1] & (back * fps > 0.25 * gaps)
        distance, frames = distance + back[sliding].sum(), frames + gaps[sliding].sum()
        share += min(gaps[sliding].sum() / gaps.sum(), 0.6)
    return forward * distance / frames if share > 0.8 else np.zeros(3)


def carried(track: Track, velocity: Array, start: int) -> Track:
    return replace(track, positions=track.positions + (track.frames - start)[:, None] * velocity)


def close(pose: Pose, start: int, period: int, travel: Array) -> None:
    """Fade from a loop's second turn into its first, which ends where the second begins, and repeat the result."""
    laps, phases = np.divmod(np.arange(len(pose.root)) - start, period)

    def closed(values: Array, shift: Array | float = 0.0) -> Array:
        first, second = values[start + phases], values[start + period + phases] - shift
        fade = along_time(smoothstep(phases / period), values)
        return second + fade * (first - second) + along_time(laps, values) * shift

    axes = closed(pose.rotations)
    pose.rotations = square_axes(axes[..., 0], axes[..., 1])
    pose.root, pose.targets, pose.planted = (
        closed(pose.root, travel),
        closed(pose.targets, travel),
        closed(pose.planted),
    )
