"""Steps on a course: how many, which foot first, and where and when each lands.

The body passes over one support after another, while the other foot swings. Support 0 is the foot that moves second,
and swing k lands on support k + 1. Times are in seconds and are never rounded to frames, so that a small change to a
key makes a small change to the walk.
"""

from cmath import rect
from math import log
from typing import NamedTuple

import numpy as np

from ..maths.rotations import MIRROR, Array
from ..maths.signals import changes, fade, slope, spread
from .course import Course, Footing
from .gait import QUICKEST_BEAT, SLOWEST_BEAT, TURN_PER_STEP, Gait

_WEIGHT_SHIFT = 0.3  # beats before the first step from standing, and after the last
_LEAST_LANDING = 0.25  # beats for which a foot that starts in the air goes on
_LONGEST_MARGIN = 0.7  # beats from an end of a walk to the nearest pass
_LONGEST_LEAD = 0.45  # of the whole effort
_TINIEST_STEP, _SHORT_WALK = 0.3, 6  # natural steps
_FIRST_EFFORT = 0.15  # steps: a body that is led must have begun to move before a foot does
_ON_THE_SPOT = 0.2  # m: a shorter course hardly has a direction
_NARROWEST = 0.085  # m between the feet, across the heading
_SHARP_TURN, _TURNING_HALF_WIDTH = np.radians(40), 0.085  # a step or from the way, and m: feet need more room
_TURNING_ON_THE_SPOT = 0.6, 0.2  # m/s
# What makes one way to step worse than another.
_LONG_STEPS, _SHORT_STEPS, _EACH_STEP, _HURRY, _CROSSING, _WRONG_TURN, _OTHER_FOOT = 3, 0.7, 0.07, 6, 12, 0.4, 0.1
_FRONT_FOOT_FIRST, _RAISED_FOOT_BEARS = 5, 3


class Steps(NamedTuple):
    feet: Array  # (swings,) 0 for the left and 1 for the right
    leaves: Array
    lands: Array
    places: Array  # where each lands
    shares: Array  # of the course's effort that is behind each landing place
    passes: Array  # when the body is over the other foot
    yaws: Array  # at those times


Pair = tuple[float, float]  # for the start and the end
Leads = tuple[list[float], list[float]]


class _Choice(NamedTuple):
    cost: float
    feet: Array  # (swings + 1,) of each support
    efforts: Array  # (swings,) at each pass
    places: Array  # (swings + 1,) of each support
    yaws: Array  # (swings,) at each pass


def walk(
    course: Course, start: Footing, end: Footing, seconds: float, gait: Gait, favourite: int, cyclic: bool
) -> Steps:
    """The most natural alternating steps. The foot `favourite` goes first if nothing else decides.

    If `cyclic`, the walk is followed by its like, and all its swings must be alike.
    """
    ends, guess = (start, end), int(min(course.efforts[-1], seconds / QUICKEST_BEAT))
    leads = _leads(course, start, 0, gait), _leads(course, end, -1, gait)
    options = [
        (_rhythm_cost(course, ends, leads, seconds, first, count) + _OTHER_FOOT * (first != favourite), first, count)
        for first in (0, 1)
        for count in range(max(guess - guess // 12, 2), max(guess, 2) + 3)
    ]
    # Placing the steps can only add to an option's cost, so most options need not be placed.
    best = None
    for cost, first, count in sorted(options):
        if best and best.cost <= cost:
            break
        placed = _placed(course, ends, leads, gait, first, count, cost)
        best = placed if not best or placed.cost < best.cost else best
    assert best
    _, feet, efforts, places, yaws = best
    lifts, calm = (start.lifts[feet[1]], end.lifts[feet[-1]]), (1 - start.striding, 1 - end.striding)
    each, left = (efforts[-1] - efforts[0]) / (len(efforts) - 1), course.efforts[-1] - efforts[-1]
    margins = _margin(efforts[0] / each, lifts[0], calm[0]), _margin(left / each, lifts[1], calm[1])
    passes = _passes(course, efforts, margins, calm, seconds, gait)

    swings = gait.limping(gait.swing_share(course.paces(efforts)), feet[1:])
    if cyclic:
        swings = np.minimum(swings, max(min(margins[0] + lifts[0], margins[1] + lifts[1]), 0.5))
    leaves, lands = _swings(passes, swings, gait)
    leaves[0], lands[-1] = leaves[0] * (1 - lifts[0]), lands[-1] + lifts[1] * (seconds - lands[-1])
    shares = np.concatenate([efforts[1:] / course.efforts[-1], [1]])
    times = leaves.clip(0, seconds), lands.clip(0, seconds)
    return Steps(feet[1:], *times, places[1:], shares, passes, yaws)


def _margin(to_pass: float, lift: float, calm: float) -> float:
    """Beats from an end of the walk to the nearest pass. A planted foot needs half of its swing there."""
    return max(min(to_pass, _LONGEST_MARGIN), _LEAST_LANDING - 0.5, (1 - lift) * (1 + _WEIGHT_SHIFT * calm) - 0.5)


def cycle(course: Course, start: float, period: float, gait: Gait, first: int, strides: int) -> Steps:
    """So many `strides`, or as suits, in each `period` of a timed course that repeats, with one pass at `start`."""
    begun, ended = np.interp([start, start + period], course.times, course.efforts)
    strides = strides or max(min(round((ended - begun) / 2 + 0.1), int(period / QUICKEST_BEAT / 2)), 1)
    each = (ended - begun) / (2 * strides)
    numbers = np.arange(-int(begun / each), int((course.efforts[-1] - begun) / each) + 1)
    efforts, feet = begun + each * numbers, (numbers + first + 1) % 2
    efforts = gait.uneven(efforts, feet, course.sideways(efforts))
    passes = course.at(course.times, efforts)
    leaves, lands = _swings(passes, gait.limping(gait.swing_share(course.paces(efforts)), 1 - feet), gait)
    places, shares = _supports(course, efforts, feet, gait), efforts / course.efforts[-1]
    return Steps(
        feet[1:], leaves[:-1], lands[:-1], places[1:], shares[1:], passes[:-1], course.at(course.yaws, efforts[:-1])
    )


def _rhythm_cost(
    course: Course, ends: tuple[Footing, Footing], leads: Leads, seconds: float, first: int, count: int
) -> float:
    """How unnatural so many steps are in length and in beat, and for the way that the body stands at each end."""
    supports = 1 - first, (first + count) % 2
    opening, closing = leads[0][supports[0]], leads[1][supports[1]]
    stretch = log(max((course.efforts[-1] + closing - opening) / (count - 1), _TINIEST_STEP))
    cost = (_LONG_STEPS if stretch > 0 else _SHORT_STEPS) * stretch**2 + _EACH_STEP * min(count, _SHORT_WALK)
    cost += _HURRY * max(1.2 * QUICKEST_BEAT * count / seconds - 1, 0) ** 2
    # The foot behind goes first, and the foot in front went last.
    for footing, support, lead in zip(ends, supports, (opening, -closing), strict=True):
        cost += _FRONT_FOOT_FIRST * max(-lead, 0) * (1 - footing.lifts[1 - support])
        cost += _RAISED_FOOT_BEARS * footing.lifts[support] ** 2
    return cost


def _placed(
    course: Course, ends: tuple[Footing, Footing], leads: Leads, gait: Gait, first: int, count: int, cost: float
) -> _Choice:
    feet = (np.arange(count + 1) + first + 1) % 2
    opening, closing = leads[0][feet[0]], course.efforts[-1] + leads[1][feet[-2]]
    efforts = opening + (closing - opening) * spread(2, count)
    between = np.zeros(0)
    if count > 2:
        efforts[1:-1] = gait.uneven(efforts, feet[:-1], course.sideways(efforts))[1:-1]
        between = _supports(course, efforts, feet[:-1], gait)[1:-1]
    places = np.concatenate([ends[0].places[feet[:1]], between, ends[1].places[feet[-2:]]])
    # Sideways or turning, the foot on that side leads and the other closes, or the legs would cross.
    yaws = course.at(course.yaws, efforts)
    for step in (1, count - 1):
        side, before, after = MIRROR[feet[step]], yaws[step - 1], yaws[step]
        width = side * ((places[step] - places[step - 1]) / rect(1, (before + after) / 2)).imag
        cost += _CROSSING * max(_NARROWEST - width, 0) + _WRONG_TURN * max(side * (before - after), 0) / TURN_PER_STEP
    return _Choice(cost, feet, efforts, places, yaws)


def _leads(course: Course, footing: Footing, end: int, gait: Gait) -> list[float]:
    """How many steps' worth each foot is ahead of the body's centre, in the way that the course goes at that end."""
    forward, centre, longest = footing.forward, footing.centre, _LONGEST_LEAD * float(course.efforts[-1])
    move = course.places[1] - course.places[0] if end == 0 else course.places[-1] - course.places[-2]
    onwards = (move / forward).real / (abs(move) + _ON_THE_SPOT / len(course.places))
    left = float(((footing.places[0] - centre) / forward).real * onwards / gait.step_length(course.speeds[end]))
    left = min(max(left, -longest), longest)
    return [left, -left]


def _supports(course: Course, efforts: Array, feet: Array, gait: Gait) -> Array:
    """Where each foot stands while the body passes. Aside or round, one foot opens and the other only closes to it."""
    centres, yaws, speeds = (course.at(values, efforts) for values in (course.places, course.yaws, course.speeds))
    sides = MIRROR[feet]
    headings, turns = np.exp(1j * yaws), abs(slope(yaws))
    moves = slope(centres) / headings
    aside, astray = abs(moves.imag), abs(np.angle(moves)) * fade(abs(moves), 0, _ON_THE_SPOT)
    opened = yaws + sides * turns / 2 * fade(speeds, *_TURNING_ON_THE_SPOT)
    widths = np.maximum(gait.half_width(speeds), _TURNING_HALF_WIDTH * fade(np.maximum(turns, astray), 0, _SHARP_TURN))
    return centres + 1j * sides * (np.exp(1j * opened) * widths + headings * aside / 2)


def _passes(course: Course, efforts: Array, margins: Pair, calm: Pair, seconds: float, gait: Gait) -> Array:
    """When the body is over each support."""
    times, beats = course.at(course.times, efforts), len(efforts) - 1
    if course.timed:
        times = course.at(course.times, efforts.clip(_FIRST_EFFORT, course.efforts[-1] - _FIRST_EFFORT))
        # However the body is hurried, each step takes some time, and on the spot twice as much.
        beat = QUICKEST_BEAT * (1 + float(fade(course.speeds.max(), *_TURNING_ON_THE_SPOT)))
        least = min(beat, seconds / (beats + 1)) * (np.arange(beats + 1) + 0.5)
        times = np.maximum.accumulate(np.maximum(times - least, 0)) + least
        return np.minimum.accumulate(np.minimum(times + least[::-1], seconds)[::-1])[::-1] - least[::-1]
    gaps = changes(times)
    times = times - times[0] + margins[0] * gaps[0]
    whole = times[-1] + margins[1] * gaps[-1]
    # A walk that has time to spare keeps a natural beat, and stands before and after.
    spare = max(seconds - SLOWEST_BEAT * gait.patience * (beats + sum(margins)), 0) * min(2 * sum(calm), 1)
    return times * (seconds - spare) / whole + spare * calm[0] / (sum(calm) + 1e-9)


def _swings(passes: Array, shares: Array, gait: Gait) -> tuple[Array, Array]:
    """When each swing leaves and lands. It is centred on a pass, and takes its share of the beats on both sides."""
    beats = np.minimum(changes(passes), SLOWEST_BEAT * gait.patience)
    beats = np.concatenate([beats[:1], beats, beats[-1:]])
    return passes - shares * beats[:-1], passes + shares * beats[1:]
