"""Near the floor: short steps on all fours, and a way down onto the back and up again."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..maths.rotations import LEVEL, Array, Y, from_rotvec, from_yaw, norm, on_ground
from ..maths.signals import fade
from ..rig.figure import ARMS, AT_EASE, PATH_NAMES, TRUNK_PATHS
from ..shot import Track
from .gait import Gait
from .gaps import Gap
from .keys import PathKeys
from .timeline import OBEYED, Timeline

ON_THE_FLOOR = 0.15  # m over a standing ankle: hips or hands that are lower rest there

_LOW = 0.72, 0.58  # of its standing height, between which a trunk comes to crawl
_CRAWLING_STEP, _CRAWLING_BREADTH = 0.2, 1.35  # m, and of a walk's
_UPRIGHT = 0.6  # m: the least height of standing hips
_LEAST_SECONDS = 1.2  # anything quicker is a fall or a spring
_BEHIND = 0.3  # m by which hips go back to sit on the floor
_SQUAT_BACK, _SQUAT_HEIGHT = 0.2, 0.27  # m behind the ankles, and over hips that are down
_SHARES, _SITTING_SHARES = (0.4, 0.66), (0.6,)  # of the time from standing: the squat, and sitting before lying back
_LEANS = np.radians([38, -32])  # forwards, in each of those
_BENT_TRUNK = 0.97  # of its standing length


def crawling(timeline: Timeline, gap: Gap) -> float:
    """1 if the trunk, or else both hands, are keyed low throughout a gap in the feet's keys."""
    for names in (*((name,) for name in PATH_NAMES[TRUNK_PATHS]), PATH_NAMES[ARMS]):
        if all(name in timeline.tracks and timeline.keyed(name)[int(sum(gap) / 2)] for name in names):
            times, standing = np.linspace(*gap, 5), AT_EASE[PATH_NAMES.index(names[0]), 1]
            highest = max(keys.at(times)[:, 1].max() for name in names if (keys := timeline.keys(name)))
            return float(fade(highest / standing, *_LOW) if len(names) == 1 else highest < ON_THE_FLOOR)
    return 0.0


def on_all_fours(gait: Gait, share: float, speed: float) -> Gait:
    """A knee that is on the floor cannot go far from under its hip."""
    if not share:
        return gait
    step = _CRAWLING_STEP * (1 + speed / 2) / float(gait.step_length(np.array(speed)))
    return gait._replace(stride=gait.stride * step**share, breadth=gait.breadth * _CRAWLING_BREADTH**share)


def trailing(trunk: PathKeys, gap: Gap, centres: tuple[complex, complex], frames: Array) -> Array:
    """From a crawling trunk to the middle of its feet on some frames, given where that is at each end of the gap."""
    return np.interp(frames, gap, np.array(centres) - on_ground(trunk.at(np.array(gap))))


class Descent(NamedTuple):
    """Two neighbouring keys of the hips, in either order, between which the body sits down on the floor or rises."""

    standing: int
    down: int
    ankles: Array  # (3,) their middle while it stands
    axes: Array  # (3, 3) of its heading then

    def frame(self, share: float) -> int:
        return round(self.standing + share * (self.down - self.standing))


def find_descents(timeline: Timeline, feet: list[PathKeys], yaws: Array) -> list[Descent]:
    if not (hips := timeline.tracks.get("hips")) or np.ptp(hips.positions[:, 1]) < _UPRIGHT - ON_THE_FLOOR:
        return []
    found, ankles = [], (feet[0].at(hips.frames) + feet[1].at(hips.frames)) / 2
    heights = hips.positions[:, 1] - ankles[:, 1]
    for key in np.flatnonzero(np.diff(hips.frames) >= _LEAST_SECONDS * timeline.fps):
        down, up = sorted((key, key + 1), key=heights.__getitem__)
        axes, obeyed = from_yaw(yaws[hips.frames[up]]), timeline.influence["hips"][hips.frames[[up, down]]] >= OBEYED
        back = (ankles[up] - hips.positions[down]) @ axes[:, 2]
        if heights[down] < ON_THE_FLOOR and heights[up] > _UPRIGHT and _BEHIND < back < 1 and obeyed.all():
            found.append(Descent(int(hips.frames[up]), int(hips.frames[down]), ankles[up], axes))
    return found


def standing_firm(feet: list[PathKeys], descents: list[Descent]) -> list[PathKeys]:
    """A foot that has to move does so while the body sits, and not while it bears the weight."""
    for descent in descents:
        first, last = sorted((descent.standing, descent.down))
        feet = [
            foot
            if ((foot.times > first) & (foot.times < last)).any()
            else foot.plus([descent.standing, descent.frame(_SHARES[1])], [foot.at(descent.standing)] * 2)
            for foot in feet
        ]
    return feet


def through_a_squat(timeline: Timeline, descents: list[Descent]) -> Timeline:
    """With keys for the poses on the way. On a straight line, the hips would hang in the air behind the feet."""
    tracks = dict(timeline.tracks)
    for descent in descents:
        hips, (first, last) = timeline.tracks["hips"], sorted((descent.standing, descent.down))
        trunk = {name: tracks[name] for name in PATH_NAMES[TRUNK_PATHS] if name in tracks}
        if any(((track.frames > first) & (track.frames < last)).any() for track in trunk.values()):
            continue  # the animator has said how
        up, down = hips.position_at(descent.standing), hips.position_at(descent.down)
        squat = (descent.ankles - _SQUAT_BACK * descent.axes[:, 2]) * LEVEL + (down[1] + _SQUAT_HEIGHT) * Y
        shares = _SHARES if _lies(trunk, descent, down) else _SITTING_SHARES
        frames, places = [descent.frame(share) for share in shares], np.array([squat, down])[: len(shares)]
        leans = from_rotvec(_LEANS[: len(shares), None] * descent.axes[:, 0])
        for name, track in trunk.items():
            if track.frames[0] <= first and last <= track.frames[-1]:
                length = _BENT_TRUNK * norm(track.position_at(descent.standing) - up)
                tracks[name] = _with_keys(track, frames, places + length * leans[..., 1], leans, descent)
    return replace(timeline, tracks=tracks) if descents else timeline


def _lies(trunk: dict[str, Track], descent: Descent, hips: Array) -> bool:
    """Whether the keys lay the trunk back, as against leaving it to sit."""
    for name, track in trunk.items():
        if name != "hips":
            along = track.position_at(descent.down) - hips
            return bool(along[1] < norm(along) / 2)
    turn = keyed_turn(trunk["hips"], descent.down)
    return turn is not None and bool(turn[1, 1] < 0.5)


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
