"""Where free feet belong under low hips: ahead of a seat, behind a crawl, or at the far end of a body that lies."""

from typing import NamedTuple

import numpy as np

from ..maths.rotations import LEVEL, Array, Y, cross, from_yaw, norm, to_yaw, unit
from ..maths.signals import wrap
from ..rig.figure import ARMS, CHEST_PATH, HEAD_PATH, HIPS_PATH
from .floor_work import ON_THE_FLOOR, keyed_turn
from .timeline import Timeline

_HIGHEST_HIPS = 0.6  # m over a standing ankle
_TRAILING = (0.05, 0.42, _HIGHEST_HIPS), (0.76, 0.42, 0.2)  # m: the hips' height, and how far the feet are behind them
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
    if not leads[HIPS_PATH] or hips[1] > _HIGHEST_HIPS:
        return None
    if _has_a_seat(timeline, frame, hips):
        return Posture(hips + _AHEAD_OF_A_SEAT * forward, yaw)
    spine = _spine(timeline, frame, points, leads)
    if spine[1] > _UPRIGHT:
        return Posture(hips + _AHEAD_ON_THE_FLOOR * forward, yaw) if hips[1] < ON_THE_FLOOR else None
    headwards = unit(spine * LEVEL)
    on_its_back = headwards @ forward < 0 and (hips[1] < ON_THE_FLOOR or spine[1] > _RECLINING)
    turn = float(wrap(to_yaw(cross(Y, -headwards if on_its_back else headwards)) - yaw))
    return Posture(hips - np.interp(hips[1], *_TRAILING) * headwards, yaw + turn)


def _spine(timeline: Timeline, frame: int, points: Array, leads: Array) -> Array:
    """The way from the hips to the head, as far as the keys tell."""
    for path in (HEAD_PATH, CHEST_PATH):
        if leads[path]:
            return unit(points[path] - points[HIPS_PATH])
    if (turn := keyed_turn(timeline.tracks["hips"], frame)) is not None:
        return turn[:, 1]
    to_hands = (points[ARMS].mean(axis=0) - points[HIPS_PATH]) * LEVEL
    propped = leads[ARMS].all() and points[ARMS, 1].max() < ON_THE_FLOOR < points[HIPS_PATH, 1]
    return unit(to_hands) if propped and norm(to_hands) > _PROPPED_AHEAD else Y


def _has_a_seat(timeline: Timeline, frame: int, hips: Array) -> bool:
    if timeline.relief is None or not np.isfinite(level := timeline.relief[frame]):
        return False
    seat = timeline.terrain.height_under(hips + level * Y, -np.inf, _ON_A_SEAT / 2) - level
    return bool(seat > max(_LOWEST_SEAT, hips[1] - _ON_A_SEAT))
