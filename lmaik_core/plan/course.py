"""The line along which the body walks, before there are any steps on it.

Places are complex numbers, as `on_ground` gives them: a heading is `exp(i yaw)`, and its left is `i` times that.
"""

from cmath import phase, rect
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..maths.rotations import Array
from ..maths.signals import changes, fade, mix, slope, smoothstep, spread, summed, trend, unwrap, wrap
from .gait import RUNNING, TURN_PER_STEP, Gait, as_forwards
from .routes import along_line

_SAMPLES_PER_SECOND, _FEWEST_SAMPLES = 12, 16
_FACES_TRAVEL_FROM = 1.27  # m: on a longer way, turn and walk forwards
_BACKS_UP_FROM = 2.45  # radians from the heading: a way that is further round is meant to be walked backwards
_METRES_PER_TURN = 0.3  # that the body goes while it turns by one step's worth
_OPENING_SPEED, _ACCELERATION = 1.7, 5.0  # m/s after the first step from standing, and m/s^2 from there
_ROUNDING_SECONDS = 0.25  # of a corner between waypoints
# By the angle from the facing to the way, how far the legs turn to go along it: at a walk, and at a run.
_WAYS, *_LEG_TURNS = np.radians([[0, 45, 90, 105, 135, 180], [0, 28, 5, -8, -28, 0], [0, 30, 65, 65, -28, 0]])
_BLENDING_TURNS = np.array([1, 0.5, 1, 1, 0.5, 1])  # shares of those, which leave a diagonal between its neighbours
_MID_STRIDE = 0.35  # m by which one foot leads the other
_CLEAR_TURN = np.radians(30), np.radians(75)  # a heading read from a few keys is rough
_ONWARDS = np.radians(139), np.radians(104)  # from the heading: a way that is further round is backed into
_CREEPING, _MOVING = 0.05, 0.3  # m/s


class Footing(NamedTuple):
    """How the body stands at one end of a walk. Pairs are (left, right)."""

    places: Array
    lifts: list[float]  # 0 for a planted foot, and 1 for one that is clearly in the air
    yaw: float

    @property
    def centre(self) -> complex:
        return sum(self.places.tolist()) / 2

    @property
    def forward(self) -> complex:
        return rect(1, self.yaw)

    @property
    def striding(self) -> float:
        """0 for standing, and 1 for a body that is caught on its way."""
        left, right = self.places.tolist()
        return min(max(abs(((left - right) / self.forward).real) / _MID_STRIDE, *self.lifts), 1)


class Waypoints(NamedTuple):
    """Places to go through. With `times`, in seconds, the body keeps to those; without, to its own pace."""

    places: Array
    times: Array | None = None


class Heading(NamedTuple):
    yaws: Array  # evenly over the time
    is_facing: bool  # it binds the upper body and its timing, and the legs may turn under it


@dataclass(frozen=True, eq=False)
class Course:
    places: Array  # (samples,)
    yaws: Array
    speeds: Array  # m/s
    efforts: Array  # the natural number of steps so far
    times: Array  # seconds
    timed: bool  # whether those must be kept

    @property
    def ways(self) -> Array:
        """The direction of travel as the legs see it: 1 is forwards."""
        return np.exp(1j * (np.angle(slope(self.places)) - self.yaws))

    def at(self, values: Array, efforts: Array) -> Array:
        return np.interp(efforts, self.efforts, values)

    def paces(self, efforts: Array) -> Array:
        """The forward speeds that are as hurried. Quick side steps leave the ground, as a run does."""
        return self.at(as_forwards(self.speeds * self.ways, self.speeds), efforts)

    def sideways(self, efforts: Array) -> Array:
        """1 in side steps, and 0 going forwards or backwards."""
        return self.at(self.ways.imag**2, efforts)


def lay_course(
    start: Footing, end: Footing, seconds: float, via: Waypoints | None, gait: Gait, heading: Heading | None
) -> Course:
    """From one footing to another. Without a `heading`, the body may turn."""
    count = max(round(seconds * _SAMPLES_PER_SECOND), _FEWEST_SAMPLES)
    shares = spread(2, count)
    timed = via is not None and via.times is not None
    places = _bowed(start, end, seconds, shares) if via is None else _through(start, end, seconds, via, shares)
    distances = summed(abs(changes(places)))
    speeds = slope(distances) * (count - 1) / seconds if timed else _own_pace(start, end, distances, seconds)
    if heading is None:
        yaws = _free_yaws(start, end, places, distances, shares, seconds)
        return measure_course(places, yaws, speeds, shares * seconds if timed else None, gait)
    if not timed and heading.is_facing and np.ptp(heading.yaws):
        shares, timed = summed(1 / (speeds[1:] + speeds[:-1])), True
        shares /= shares[-1]
    yaws = np.interp(shares, np.linspace(0, 1, len(heading.yaws)), heading.yaws)
    if heading.is_facing:
        turns = legs_turn(speeds * np.exp(1j * (np.angle(slope(places)) - yaws)))
        ends = wrap(start.yaw - yaws[0]), wrap(end.yaw - yaws[-1])
        yaws = yaws + _turning_between(turns, *ends, distances + _MOVING * seconds * shares)
    return measure_course(places, yaws, speeds, shares * seconds if timed else None, gait)


def legs_turn(velocity: Array, *, blends: bool = False) -> Array:
    """The yaw of the legs under a body that sees itself go so. If it `blends`, a game mixes it with other ways."""
    ways, speeds = np.angle(velocity), abs(velocity)
    slow, fast = (np.interp(abs(ways), _WAYS, turns * _BLENDING_TURNS**blends) for turns in _LEG_TURNS)
    return np.sign(ways) * mix(slow, fast, fade(speeds, *RUNNING)) * fade(speeds, 0, 2 * _MOVING)


def measure_course(places: Array, yaws: Array, speeds: Array, times: Array | None, gait: Gait) -> Course:
    moves = changes(places) / np.exp(0.5j * (yaws[1:] + yaws[:-1]))
    between = (speeds[1:] + speeds[:-1]) / 2
    lengths = gait.step_length(between)
    steps = np.hypot(as_forwards(moves, between) / lengths, changes(yaws) / TURN_PER_STEP) + 1e-6
    own_times = summed(steps * lengths / np.maximum(between, _MOVING)) if times is None else times
    return Course(places, yaws, speeds, summed(steps), own_times, times is not None)


def _bowed(start: Footing, end: Footing, seconds: float, shares: Array) -> Array:
    """A straight line, except that a body in mid-stride is going the way that it faces."""
    way = end.centre - start.centre
    if abs(end.yaw - start.yaw) <= _CLEAR_TURN[0]:
        return start.centre + shares * way
    turning = fade(np.array(abs(end.yaw - start.yaw)), *_CLEAR_TURN) * fade(np.array(abs(way)), 0, 2 * _MID_STRIDE)

    def veer(footing: Footing) -> complex:
        onwards = fade(np.array(abs(phase(way / footing.forward))), *_ONWARDS)
        return footing.striding * onwards * turning * (footing.forward * max(abs(way), _MOVING * seconds) - way)

    bow = shares * (1 - shares) * ((1 - shares) * veer(start) - shares * veer(end))
    return start.centre + shares * way + bow


def _through(start: Footing, end: Footing, seconds: float, via: Waypoints, shares: Array) -> Array:
    if via.times is None:
        places = along_line(via.places, shares)
    else:
        times, points = [0, *via.times, seconds], [start.centre, *via.places, end.centre]
        places = np.interp(shares * seconds, times, points)
        places = trend(places, _ROUNDING_SECONDS * len(shares) / seconds)
    return places + mix(np.array(start.centre - places[0]), np.array(end.centre - places[-1]), smoothstep(shares))


def _free_yaws(start: Footing, end: Footing, places: Array, distances: Array, shares: Array, seconds: float) -> Array:
    """A short way is stepped while turning evenly. A long one is faced, or backed along, between the two turns."""
    even = start.yaw + shares * (end.yaw - start.yaw)
    if distances[-1] < _FACES_TRAVEL_FROM:
        return even
    velocity = slope(places) * len(places) / seconds
    if not (moving := abs(velocity) > _CREEPING).any():
        return even
    tangents = np.interp(shares, shares[moving], unwrap(np.angle(velocity[moving])))
    if min(abs(wrap(tangents[0] - start.yaw)), abs(wrap(tangents[-1] - end.yaw))) > _BACKS_UP_FROM:
        tangents += np.pi
    tangents += start.yaw + wrap(tangents[0] - start.yaw) - tangents[0]
    last = tangents[-1] + wrap(end.yaw - tangents[-1])
    if abs(last - start.yaw) > np.pi > abs(tangents[-1] - tangents[0]) + abs(end.yaw - start.yaw) * 2:
        # Turning out one way and back the same way would be a pirouette.
        last = start.yaw + wrap(end.yaw - start.yaw)
    return _turning_between(tangents, start.yaw, last, distances)


def _turning_between(yaws: Array, first: float, last: float, distances: Array) -> Array:
    """The yaws, but that they come from `first` and go to `last` as fast as steps can turn."""
    turns = distances * TURN_PER_STEP / _METRES_PER_TURN
    return yaws.clip(first - turns, first + turns).clip(last - (turns[-1] - turns), last + (turns[-1] - turns))


def _own_pace(start: Footing, end: Footing, distances: Array, seconds: float) -> Array:
    """An even speed, but that a run gathers it from standing and sheds it before a stop."""
    speeds = np.full(len(distances), distances[-1] / seconds + 1e-9)
    if speeds[0] <= _OPENING_SPEED:
        return speeds
    for footing, gone in ((start, distances), (end, distances[-1] - distances)):
        gathered = np.minimum(speeds, np.sqrt(_OPENING_SPEED**2 + 2 * _ACCELERATION * gone))
        speeds = gathered + footing.striding * (speeds - gathered)
    return speeds * max((changes(distances) * 2 / (speeds[1:] + speeds[:-1])).sum() / seconds, 1)
