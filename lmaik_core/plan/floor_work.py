"""Near the floor: short steps on all fours, and the ways down to the floor and up again."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..maths.rotations import LEVEL, Array, Y, from_rotvec, from_yaw, norm, on_ground, unit
from ..maths.signals import fade
from ..rig.figure import ARMS, AT_EASE, PATH_NAMES, TRUNK_PATHS
from ..shot import Track
from .gait import Gait
from .gaps import Gap
from .keys import PathKeys
from .timeline import OBEYED, Timeline

ON_THE_FLOOR = 0.15  # m over a standing ankle: hips or hands that are lower rest there

_LOW = 0.72, 0.58  # of its standing height, between which a trunk comes to crawl
_SAMPLES = np.linspace(0, 1, 5)  # of a gap
_CRAWLING_STEP, _CRAWLING_BREADTH = 0.2, 1.35  # m, and of a walk's
_UPRIGHT = 0.6  # m: the least height of standing hips
_LEAST_SECONDS = 1.2  # anything quicker is a fall or a spring
_BEHIND, _AHEAD = (0.3, 1.0), (-0.3, 1.1)  # m from standing ankles to hips that sit, and to hips that lie face down
_LYING = 0.5  # the cosine of the trunk's tilt
_BENT_TRUNK = 0.97  # of its standing length


class _Stage(NamedTuple):
    """A pose between standing and the floor."""

    share: float  # of the time from standing
    over_the_feet: float  # 0 for hips at their place on the floor, and 1 for hips over the standing ankles
    back: float  # m from there
    height: float  # m over hips that are down
    lean: float  # degrees forwards


class _Way(NamedTuple):
    stages: tuple[_Stage, ...]
    steps: tuple[tuple[float, float], ...]  # for each foot, the shares of the time between which it may move


# Backwards, it squats, sits down by its heels, and goes the rest of the way on its hands.
_TO_A_SEAT = _Way((_Stage(0.5, 1, 0.2, 0.27, 38), _Stage(0.72, 0.7, 0.12, 0.02, 24)), ((0.72, 1),) * 2)
_TO_THE_BACK = _Way(
    (
        _Stage(0.3, 1, 0.2, 0.27, 38),
        _Stage(0.44, 0.7, 0.12, 0.02, 24),
        _Stage(0.6, 0.6, 0.12, 0.02, -28),
        _Stage(0.8, 0, 0, 0, -40),
    ),
    ((0.7, 1),) * 2,
)
# Forwards, it puts its hands down, and takes one leg back at a time.
_TO_THE_FRONT = _Way((_Stage(0.34, 1, 0.1, 0.36, 92), _Stage(0.7, 0, 0.33, 0.37, 90)), ((0.34, 0.52), (0.52, 0.7)))


def crawling(timeline: Timeline, gap: Gap) -> float:
    """1 if the trunk, or else both hands, are keyed low throughout a gap in the feet's keys."""
    for names in (*((name,) for name in PATH_NAMES[TRUNK_PATHS]), PATH_NAMES[ARMS]):
        if all(timeline.is_keyed(name, int(sum(gap) / 2)) for name in names):
            times, standing = gap.start + gap.frames * _SAMPLES, AT_EASE[PATH_NAMES.index(names[0]), 1]
            tracks = map(timeline.tracks.__getitem__, names)
            highest = max(np.interp(times, track.frames, track.positions[:, 1]).max() for track in tracks)
            return float(fade(np.array(highest / standing), *_LOW) if len(names) == 1 else highest < ON_THE_FLOOR)
    return 0.0


def on_all_fours(gait: Gait, share: float, speed: float) -> Gait:
    """A knee that is on the floor cannot go far from under its hip."""
    if not share:
        return gait
    step = _CRAWLING_STEP * (1 + speed / 2) / float(gait.step_length(speed))
    return gait._replace(stride=gait.stride * step**share, breadth=gait.breadth * _CRAWLING_BREADTH**share)


def trailing(trunk: PathKeys, gap: Gap, centres: tuple[complex, complex], frames: Array) -> Array:
    """From a crawling trunk to the middle of its feet on some frames, given where that is at each end of the gap."""
    return np.interp(frames, gap, np.array(centres) - on_ground(trunk.at(np.array(gap))))


class Descent(NamedTuple):
    """Two neighbouring keys of the hips, in either order, between which the body goes down to the floor or rises."""

    standing: int
    down: int
    ankles: Array  # (3,) their middle while it stands
    axes: Array  # (3, 3) of its heading then
    way: _Way

    def frame(self, share: float) -> int:
        return round(self.standing + share * (self.down - self.standing))

    def passes(self, frames: Array) -> bool:
        return bool(((frames - self.standing) * (frames - self.down) < 0).any())


def find_descents(timeline: Timeline, feet: list[PathKeys], yaws: Array) -> list[Descent]:
    if not (hips := timeline.tracks.get("hips")) or np.ptp(hips.positions[:, 1]) < _UPRIGHT - ON_THE_FLOOR:
        return []
    found, ankles = [], (feet[0].at(hips.frames) + feet[1].at(hips.frames)) / 2
    heights = hips.positions[:, 1] - ankles[:, 1]
    for key in np.flatnonzero(np.diff(hips.frames) >= _LEAST_SECONDS * timeline.fps):
        down, up = sorted((key, key + 1), key=heights.__getitem__)
        axes, obeyed = from_yaw(yaws[hips.frames[up]]), timeline.influence["hips"][hips.frames[[up, down]]] >= OBEYED
        if heights[down] < ON_THE_FLOOR and heights[up] > _UPRIGHT and obeyed.all():
            spine = _keyed_spine(timeline, hips.frames[down]) @ axes
            if way := _way_down((hips.positions[down] - ankles[up]) @ axes[:, 2], spine):
                found.append(Descent(int(hips.frames[up]), int(hips.frames[down]), ankles[up], axes, way))
    return found


def _keyed_spine(timeline: Timeline, frame: int) -> Array:
    """The way from the hips to the head, as far as the keys tell."""
    hips = timeline.tracks["hips"]
    for name in ("chest", "head"):
        if track := timeline.tracks.get(name):
            return unit(track.position_at(frame) - hips.position_at(frame))
    turn = keyed_turn(hips, frame)
    return Y if turn is None else turn[:, 1]


def _way_down(ahead: float, spine: Array) -> _Way | None:
    """For hips that come down so far ahead of the feet, and a spine as the standing body sees it."""
    if spine[1] < _LYING < spine[2]:
        return _TO_THE_FRONT if _AHEAD[0] < ahead < _AHEAD[1] else None
    if _BEHIND[0] < -ahead < _BEHIND[1]:
        return _TO_THE_BACK if spine[1] < _LYING else _TO_A_SEAT
    return None


def standing_firm(feet: list[PathKeys], descents: list[Descent]) -> list[PathKeys]:
    """A foot that has to move does so while the seat or the hands bear the weight."""
    feet = list(feet)
    for descent in descents:
        for side, shares in enumerate(descent.way.steps):
            if not descent.passes(feet[side].times):
                ends = np.array([descent.standing, descent.down])
                feet[side] = feet[side].plus([*ends, *map(descent.frame, shares)], [*feet[side].at(ends)] * 2)
    return feet


def through_a_squat(timeline: Timeline, descents: list[Descent]) -> Timeline:
    """With keys for the poses on the way. On a straight line, the hips would hang in the air away from the feet."""
    tracks = dict(timeline.tracks)
    for descent in descents:
        hips, (first, last) = timeline.tracks["hips"], sorted((descent.standing, descent.down))
        trunk = {name: tracks[name] for name in PATH_NAMES[TRUNK_PATHS] if name in tracks}
        if any(descent.passes(track.frames) for track in trunk.values()):
            continue  # the animator has said how
        up, down = hips.position_at(descent.standing), hips.position_at(descent.down)
        shares, over_the_feet, back, height, lean = np.array(descent.way.stages).T[..., None]
        places = down + over_the_feet * (descent.ankles - down) - back * descent.axes[:, 2]
        places = places * LEVEL + (down[1] + height) * Y
        frames, leans = [*map(descent.frame, shares[:, 0])], from_rotvec(np.radians(lean) * descent.axes[:, 0])
        for name, track in trunk.items():
            if track.frames[0] <= first and last <= track.frames[-1]:
                length = _BENT_TRUNK * norm(track.position_at(descent.standing) - up)
                tracks[name] = _with_keys(track, frames, places + length * leans[..., 1], leans, descent)
    return replace(timeline, tracks=tracks) if descents else timeline


def keyed_turn(track: Track, frame: int) -> Array | None:
    keyed = track.rotation_keys()
    return keyed[1][keyed[0].searchsorted(frame)] if keyed and frame in keyed[0] else None


def _with_keys(track: Track, frames: list[int], positions: Array, leans: Array, descent: Descent) -> Track:
    merged, order = np.unique(np.append(track.frames, frames), return_index=True)
    rotations = track.rotations
    if rotations is not None:
        standing = keyed_turn(track, descent.standing)
        rotations = np.concatenate([rotations, leans * np.nan if standing is None else leans @ standing])[order]
    return Track(merged, np.concatenate([track.positions, positions])[order], rotations, track.path)
