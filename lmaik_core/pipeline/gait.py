"""One walk between two stances: how many steps, which foot first, and where and when each lands.

Places on the ground are complex numbers z + ix, so a heading is `exp(i yaw)` and its left is `i` times that.
Pairs are (left, right), and times are in seconds from the start of the walk.
"""

from cmath import exp, phase
from math import hypot, log, pi, radians, sqrt
from typing import NamedTuple

import numpy as np

from ..maths.rotations import Array

_TURN_PER_STEP = radians(65)
_WEIGHT_SHIFT = 0.5  # of a step's time
_FACES_TRAVEL_FROM = 1.3  # metres


class Stance(NamedTuple):
    places: tuple[complex, complex]
    lifts: tuple[float, float]  # 0 for a planted foot, and 1 or more for one that is clearly in the air
    yaw: float


class Step(NamedTuple):
    foot: int
    leaves: float
    lands: float
    place: complex
    progress: float  # the share of the walk that is behind it
    yaw: float


def step_length(speed: float, pace: float) -> float:
    """People lengthen their steps with the square root of their speed, which keeps the cadence natural."""
    return min(max(0.61 * sqrt(speed), 0.42), 1.3) * 2 ** (-0.2 * max(pace, 0))


def swing_seconds(available: float, pace: float) -> float:
    """How long one unhurried step takes. It fills the time that the keys give it, unless that is far too long."""
    natural = 0.6 * 2 ** (-0.7 * pace)
    return available if available < 1.5 * natural else natural


def _order_costs(stance: Stance, way: complex) -> list[float]:
    """How awkward it is for each foot to be the one that moves: if it is ahead along `way`, or the other is raised."""
    leads = ((stance.places[0] - stance.places[1]) * way).real
    return [
        max(lead, 0) * max(1 - stance.lifts[foot], 0) + 0.9 * stance.lifts[1 - foot] ** 2
        for foot, lead in enumerate((leads, -leads))
    ]


def _side_room(stance: Stance) -> float:
    """How far a foot can step towards the other."""
    return max(((stance.places[0] - stance.places[1]) / exp(1j * stance.yaw)).imag - 0.1, 0.1)


class Walk:
    def __init__(self, start: Stance, end: Stance, seconds: float, breadth: float, pace: float, may_turn: bool) -> None:
        self.start, self.end, self.seconds, self.pace = start, end, seconds, pace
        self.travel = (sum(end.places) - sum(start.places)) / 2
        self.speed = abs(self.travel) / seconds
        # People walk on a narrower track than they stand or turn on.
        self.half_width = (0.11 - 0.035 * min(self.speed / 0.6, 1)) * breadth
        self.heading = exp(0.5j * (start.yaw + end.yaw))
        # On a long way, turn and walk forwards; backing up is taken as meant.
        aside = phase(self.travel / self.heading)
        self.faces_travel = may_turn and abs(self.travel) > _FACES_TRAVEL_FROM and abs(aside) < 0.75 * pi
        self.travel_yaw = (start.yaw + end.yaw) / 2 + aside
        if self.faces_travel:
            self.heading = exp(1j * self.travel_yaw)
        self.veers = self._veer(start), self._veer(end)
        # Where the body is when it stands beside each foot.
        self._begins = [start.places[foot] - self._beside(foot, start.yaw) for foot in (0, 1)]
        self._finishes = [end.places[foot] - self._beside(foot, end.yaw) for foot in (0, 1)]
        # The foot behind goes first, and the foot in front went last.
        way = self.travel.conjugate() / (abs(self.travel) + 0.2)
        self._first_costs, self._last_costs = _order_costs(start, 4 * way), _order_costs(end, -8 * way)
        self._side_room = _side_room(start), _side_room(end)

    def _veer(self, stance: Stance) -> complex:
        """A body in mid-stride is going the way it faces, so its path bows away from the straight line."""
        forward = exp(1j * stance.yaw)
        striding = min(max(abs(((stance.places[0] - stance.places[1]) / forward).real) / 0.35, *stance.lifts), 1)
        distance = abs(self.travel)
        onwards = min(max((self.travel / forward).real / (distance + 1e-9) * 2 + 1.5, 0), 1) * min(distance / 0.6, 1)
        # A heading read from four keys is rough, so only a clear turn counts.
        turning = min(max(abs(self.end.yaw - self.start.yaw) / radians(45) - 0.7, 0), 1)
        return striding * onwards * turning * (forward * max(distance, min(0.7 * self.seconds, 1.5)) - self.travel)

    def steps(self, favourite: int, longest: float) -> list[Step]:
        """The most natural alternating steps; the foot `favourite` goes first if nothing else decides."""
        along, natural = self.travel / self.heading, min(step_length(self.speed, self.pace), longest)
        guess = int(hypot(along.real, 2.8 * along.imag) / natural)
        guess = min(max(guess, int(abs(self.end.yaw - self.start.yaw) / _TURN_PER_STEP)), int(self.seconds / 0.15))
        choices = [(first, count) for first in (0, 1) for count in range(max(guess, 2), guess + 4 + guess // 8)]
        first, count = min(
            choices, key=lambda choice: self._cost(choice[0], choice[1], natural) + 0.1 * (choice[0] != favourite)
        )
        feet = [(first + index) % 2 for index in range(count)]
        footfalls = [self._footfall(first, count, index) for index in range(1, count - 1)]
        footfalls += [(self.end.places[foot], 1.0, self.end.yaw) for foot in feet[-2:]]
        times = self._times(first, count, footfalls[0][0])
        return [
            Step(foot, leaves, lands, *fall) for foot, (leaves, lands), fall in zip(feet, times, footfalls, strict=True)
        ]

    def under(self, steps: list[Step], hips: Array) -> list[Step]:
        """The steps, timed and placed to stay under hips that are keyed along `hips` (frames,)."""
        if abs(way := hips[-1] - hips[0]) < 0.3:
            return steps
        along = (hips - hips[0]) / way
        times = np.linspace(0, self.seconds, len(hips))
        progress = np.maximum.accumulate(along.real) + 1e-6 * times
        begin, finish = self._line(steps[0].foot, len(steps))
        # A foot swings while the hips pass over the other one.
        passes = [((place - hips[0]) / way).real for place in (begin, *(step.place for step in steps[:-1]))]
        half = 0.58 * abs((finish - begin) / way) / (len(steps) - 1)
        moved = []
        for index, (step, passing) in enumerate(zip(steps, passes, strict=True)):
            leaves, middle, lands = np.interp(
                np.clip([passing - half, passing, passing + half], 0.002, 0.998), progress, times
            )
            leaves = max(min(max(leaves, middle - 0.4), middle - 0.15), 0)
            lands = min(max(min(lands, middle + 0.4), middle + 0.15), self.seconds)
            aside = 1j * way * np.interp(step.progress, progress, along.imag) * (index < len(steps) - 2)
            moved.append(step._replace(leaves=leaves, lands=lands, place=step.place + aside))
        return moved

    def _beside(self, foot: int, yaw: float) -> complex:
        return 1j * exp(1j * yaw) * self.half_width * (1 - 2 * foot)

    def _line(self, first: int, count: int) -> tuple[complex, complex]:
        """The body's line, from beside the foot that moves second to beside the one that arrives first."""
        return self._begins[1 - first], self._finishes[(first + count) % 2]

    def _cost(self, first: int, count: int, natural: float) -> float:
        last = (first + count - 1) % 2
        begin, finish = self._line(first, count)
        ahead = ((finish - begin) / self.heading).real / (count - 1)
        aside = (self.travel / self.heading).imag / (count // 2)
        stretch = log(max(hypot(ahead, 1.3 * aside), 0.13) / natural)
        turned = self.end.yaw - self.start.yaw
        turn = turned / (count - 1)
        cost = (3 if stretch > 0 else 0.5) * stretch**2 + 0.07 * count
        cost += 6 * (max(abs(turn) / _TURN_PER_STEP - 1, 0) ** 2 + max(0.3 * count / self.seconds - 1, 0) ** 2)
        # Sideways or turning, the foot on that side leads and the other closes, or the legs would cross.
        for room, inwards in ((self._side_room[0], 2 * first - 1), (self._side_room[1], 1 - 2 * last)):
            cost += 0.25 * max((5 * aside + turn) * inwards, 0)
            cost += 12 / (1 + 4 * abs(turned)) * max(aside * inwards - room, 0)
        return cost + self._first_costs[first] + self._last_costs[last]

    def _footfall(self, first: int, count: int, index: int) -> tuple[complex, float, float]:
        foot, progress = (first + index - 1) % 2, index / (count - 1)
        # Forwards the feet pass each other; sideways and round on the spot, each makes its own equal strides.
        own_progress = ((index + 1) // 2) / ((count + (foot == first)) // 2)
        turned = own_progress + min(self.speed / 0.6, 1) * (progress - own_progress)
        yaw = self.start.yaw + turned * (self.end.yaw - self.start.yaw)
        if self.faces_travel:
            yaw = self.travel_yaw
            for stance, steps in ((self.start, index), (self.end, count - 1 - index)):
                yaw = min(max(yaw, stance.yaw - steps * _TURN_PER_STEP), stance.yaw + steps * _TURN_PER_STEP)
        begin, finish = self._line(first, count)
        aside = 1j * self.heading * ((finish - begin) / self.heading).imag * (own_progress - progress)
        bow = progress * (1 - progress) * ((1 - progress) * self.veers[0] - progress * self.veers[1])
        return begin + progress * (finish - begin) + aside + bow + self._beside(foot, yaw), progress, yaw

    def _times(self, first: int, count: int, first_place: complex) -> list[tuple[float, float]]:
        last = (first + count - 1) % 2
        begin, finish = self._line(first, count)
        stride = 2 * abs(finish - begin) / (count - 1) + 0.05
        way = self.travel.conjugate() / (abs(self.travel) + 1e-9)
        # A foot that is in the air at either end has only part of its swing inside the walk.
        left_to_go = abs(first_place - self.start.places[first]) / stride
        gone = ((self.end.places[last] - finish) * way).real / stride + 0.5
        shares = [
            1 - min(lift, 1) * (1 - min(max(part, 0.2), 1))
            for lift, part in ((self.start.lifts[first], left_to_go), (self.end.lifts[last], gone))
        ]
        airborne = (self.start.lifts[first] > 0.5, self.end.lifts[last] > 0.5)
        # How much each end looks like standing rather than mid-stride. Standing needs a moment to shift the weight.
        calm = [
            (not up) * 0.3 ** (abs(((stance.places[0] - stance.places[1]) * way).real) / 0.25)
            for stance, up in zip((self.start, self.end), airborne, strict=True)
        ]
        beats = count - 2 + sum(shares)
        beat = self.seconds / (beats + _WEIGHT_SHIFT * sum(value**3 for value in calm))
        swing = swing_seconds(beat, self.pace)
        if not all(airborne):
            beat = min(beat, 1.2 * swing)
        opening = (self.seconds - beat * beats) * calm[0] / (sum(calm) + 1e-12)
        # The faster the walk, the longer one heel is up while the other foot is still rolling down.
        speed = abs(self.travel) / (beat * beats)
        overlap = swing * float(np.interp(speed, (0.3, 0.9, 1.8, 3.0), (0, 0.26, 0.3, 0.6)))
        swing += overlap
        middles = [opening + (index + shares[0] - 0.5) * beat - 0.1 * overlap for index in range(count)]
        times = [(max(middle - swing / 2, 0), min(middle + swing / 2, self.seconds)) for middle in middles]
        if airborne[0]:
            times[0] = (0, shares[0] * swing)
        if airborne[1]:
            times[-1] = (self.seconds - shares[1] * swing, self.seconds)
        return times
