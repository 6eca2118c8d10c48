"""Where free feet belong under low hips: ahead of a seat, behind a crawl, or at the far end of a body that lies."""

from typing import NamedTuple

import numpy as np

from ..maths.rotations import LEVEL, Array, Y, cross, from_yaw, norm, to_yaw, unit
from ..maths.signals import wrap
from ..rig.figure import ARMS, HIPS_PATH, PATH_NAMES
from .timeline import HIGHEST_HIPS, Timeline

ON_THE_FLOOR = 0.15  # m over a standing ankle: hips or hands that are lower rest there

_TRAILING = (0.05, 0.42, HIGHEST_HIPS), (0.76, 0.42, 0.2)  # m: the hips' height, and how far the feet are behind them
_AHEAD_OF_A_SEAT, _AHEAD_ON_THE_FLOOR = 0.4, 0.62  # m
_ON_A_SEAT, _LOWEST_SEAT = 0.2, 0.15  # m from a seat up to the hips, and from a standing ankle up to the seat
_UPRIGHT, _RECLINING = 0.7, 0.4  # the cosine of the trunk's tilt
_PROPPED_AHEAD = 0.3  # m from the hips to hands on the floor


class Posture(NamedTuple):
    feet: Array  # their middle; only its level part counts
    yaw: float


def posture_at(timeline: Timeline, frame: int, points: Array, leads: Array, yaw: float) -> Posture | None:
    """From each path's place (PATHS, 3), whether it is keyed, and the heading so far. None if the feet go under."""
    hips, forward = points[HIPS_PATH], from_yaw(np.array(yaw))[:, 2]
    if not leads[HIPS_PATH] or hips[1] > HIGHEST_HIPS:
        return None
    if _has_a_seat(timeline, frame, hips):
        return Posture(hips + _AHEAD_OF_A_SEAT * forward, yaw)
    spine = keyed_spine(timeline, frame)
    if spine[1] > _UPRIGHT:
        return Posture(hips + _AHEAD_ON_THE_FLOOR * forward, yaw) if hips[1] < ON_THE_FLOOR else None
    headwards = unit(spine * LEVEL)
    on_its_back = headwards @ forward < 0 and (hips[1] < ON_THE_FLOOR or spine[1] > _RECLINING)
    turn = float(wrap(to_yaw(cross(Y, -headwards if on_its_back else headwards)) - yaw))
    return Posture(hips - np.interp(hips[1], *_TRAILING) * headwards, yaw + turn)


def keyed_spine(timeline: Timeline, frame: int) -> Array:
    """The way from keyed hips to the head, as far as the keys tell."""
    places = {
        name: track.position_at(frame) for name, track in timeline.tracks.items() if timeline.is_keyed(name, frame)
    }
    hips = timeline.tracks["hips"].position_at(frame)
    for name in ("head", "chest"):
        if name in places:
            return unit(places[name] - hips)
    if (keyed := timeline.tracks["hips"].rotation_keys()) and frame in keyed[0]:
        return keyed[1][keyed[0].searchsorted(frame), :, 1]
    hands = np.array([places.get(name, hips + Y) for name in PATH_NAMES[ARMS]])
    to_hands = (hands.mean(axis=0) - hips) * LEVEL
    propped = hands[:, 1].max() < ON_THE_FLOOR < hips[1] and norm(to_hands) > _PROPPED_AHEAD
    return unit(to_hands) if propped else Y


def is_on_the_floor(timeline: Timeline, frame: int) -> bool:
    """Whether keyed hips sit or lie there, or are on all fours."""
    height = timeline.tracks["hips"].position_at(frame)[1]
    return bool(height < ON_THE_FLOOR or (height < HIGHEST_HIPS and keyed_spine(timeline, frame)[1] < _RECLINING))


def _has_a_seat(timeline: Timeline, frame: int, hips: Array) -> bool:
    if timeline.relief is None or not np.isfinite(level := timeline.relief[frame]):
        return False
    seat = timeline.terrain.height_under(hips + level * Y, -np.inf, _ON_A_SEAT / 2) - level
    return bool(seat > max(_LOWEST_SEAT, hips[1] - _ON_A_SEAT))
