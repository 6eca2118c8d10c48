"""The footstep plan. Where foot keys are far apart, it adds the contacts between them as holds.

A network asked to fill a long gap averages the left foot going first with the right, and glides. Given the contacts,
it only has to draw each swing, which it does well.
"""

from dataclasses import dataclass
from math import ceil, sqrt

import numpy as np

from ..maths.rotations import LEVEL, Array, Y, norm, off_ground, on_ground
from ..maths.signals import fade, lerp, runs, slope, smooth, unwrap
from ..rig.figure import LEG_LENGTH, ON_FLOOR, PATH_NAMES, TRUNK_PATHS
from .course import Footing, Waypoints, along_line, lay_course, measure_course
from .floor_work import crawling, on_all_fours, trailing
from .gait import SLOWEST_BEAT, Gait
from .gaps import LONGEST_STRIDE, Gap, Landing, Standing, aligned, open_gaps, walks
from .keys import PathKeys
from .relief import climbing
from .stances import Stance
from .timeline import Timeline
from .walk import Steps, cycle, walk

_LIFTS = 0.4 * ON_FLOOR, 1.4 * ON_FLOOR  # m: between these a foot goes from planted to clearly in the air
_LEAST_CYCLE = 0.3  # m in one turn of a loop
_RESTING = 0.15  # m/s
_SHORTEST_CHANCE, _AMPLE_CHANCE = 0.2, 0.4  # seconds for which the other foot can bear the weight
_SHORTEST_STEP = 0.3  # m, under high hips
_HEEL_GAIN = 0.3  # s/m: with speed the heels rise, and a step can be this much longer than straight legs allow


@dataclass(frozen=True, eq=False)
class Footsteps:
    feet: list[PathKeys]
    yaws: Array  # (frames,) as the steps turn the body
    planned: Array  # (frames, 2): where the plan says when a foot rests; elsewhere that is left to the Interpolator
    landings: list[Landing]


def plan_steps(timeline: Timeline, feet: list[PathKeys], yaws: Array, passing: list[Stance], gaits: Array) -> Footsteps:
    """`passing` are the stances that other keys lead the body through."""

    def gait(gap: Gap) -> Gait:
        return Gait(*gaits[int(gap.start) : int(gap.end) + 1].mean(axis=0).tolist())

    if any(track.path == "unplanned" for track in timeline.tracks.values()):
        return Footsteps(feet, yaws, np.zeros((timeline.frames, 2), bool), [])
    if course := _cycle_course(timeline):
        return _cycle(timeline, *course, gait(Gap(0, timeline.frames)))
    fps, frames = timeline.fps, np.arange(timeline.frames)
    standing, landings = aligned(Standing.of(feet, fps))
    feet, shared = standing.feet, walks(standing)
    yaws, planned = yaws.copy(), np.zeros((timeline.frames, 2), bool)
    added: list[list[PathKeys]] = [[], []]
    for gap in shared:
        inside = slice(ceil(gap.start), int(gap.end) + 1)
        steps, own = _walk(timeline, gap, standing, yaws, passing, gait(gap)), standing.ankles(gap)
        for foot in (0, 1):
            added[foot].append(_holds(timeline, steps, foot, gap, own))
        times = gap.start + fps * np.array([steps.leaves[0], *steps.passes[1:-1], steps.lands[-1]])
        ends = lerp(yaws, np.array(gap))
        turns = unwrap(np.array([ends[0], *steps.yaws[1:-1], ends[1]]))
        yaws[inside], planned[inside] = np.interp(frames[inside], times, turns), True
    feet = [_with(foot, holds) for foot, holds in zip(feet, added, strict=True)]

    for foot in (0, 1):
        lone = [gap for gap in open_gaps(standing.feet[foot], fps) if not planned[ceil(gap.start + 1), foot]]
        swings = {
            gap: _step_alone(gap, foot, feet[1 - foot], standing, planned[:, 1 - foot], gait(gap)) for gap in lone
        }
        feet[foot] = _with(feet[foot], [holds for holds in swings.values() if holds])
        for gap, holds in swings.items():
            planned[ceil(gap.start) : int(gap.end) + 1, foot] = holds is not None
    return Footsteps(feet, unwrap(yaws), planned, landings)


def _with(foot: PathKeys, holds: list[PathKeys]) -> PathKeys:
    if not holds:
        return foot
    return foot.plus(np.concatenate([keys.times for keys in holds]), np.concatenate([keys.positions for keys in holds]))


def _walk(timeline: Timeline, gap: Gap, standing: Standing, yaws: Array, passing: list[Stance], gait: Gait) -> Steps:
    seconds, inside = gap.frames / timeline.fps, slice(int(gap.start), ceil(gap.end) + 1)
    ends = on_ground(standing.ankles(gap)), fade(standing.lifts(gap), *_LIFTS), lerp(yaws, np.array(gap)).tolist()
    start, end = map(Footing, *ends)
    via = _waypoints(timeline, gap, start, end, passing)
    if (hips := timeline.keys("hips")) and via and via.times is not None:
        height = np.median(hips.at(np.linspace(*gap, 9))[:, 1] - np.linspace(*standing.level(gap), 9))
        gait = _under_hips(gait, float(height), abs(end.centre - start.centre) / seconds)
    gait = on_all_fours(gait, crawling(timeline, gap), abs(end.centre - start.centre) / seconds)
    course = lay_course(start, end, seconds, via, gait, yaws[inside] if _heading_is_keyed(timeline, gap) else None)
    return walk(
        climbing(timeline, course, gap.start), start, end, seconds, gait, timeline.seed % 2, timeline.loop is not None
    )


def _under_hips(gait: Gait, height: float, speed: float) -> Gait:
    """Keyed hips cannot dip into a long step. `height` is of the rig's hips joint over a standing ankle."""
    longest = max(2 * sqrt(max(LEG_LENGTH**2 - (height - 0.06) ** 2, 0)), _SHORTEST_STEP) * (1 + _HEEL_GAIN * speed)
    return gait._replace(stride=gait.stride * min(longest / float(gait.step_length(np.array(speed))), 1))


def _keyed_inside(timeline: Timeline, name: str, gap: Gap) -> Array:
    """The frames of a target's obeyed keys within a gap."""
    if not (track := timeline.tracks.get(name)):
        return np.zeros(0, int)
    frames = track.frames[track.frames.searchsorted(gap.start, "right") : track.frames.searchsorted(gap.end)]
    return frames[timeline.influence[name][frames] > 0.5]


def _heading_is_keyed(timeline: Timeline, gap: Gap) -> bool:
    """Whether both hands, or the hips' rotation, say on the way where the body faces."""
    hips = timeline.tracks.get("hips")
    if hips and (turns := hips.rotation_keys()) and turns[0][0] < gap.end and turns[0][-1] > gap.start:
        return True
    return all(len(_keyed_inside(timeline, hand, gap)) for hand in ("left_hand", "right_hand"))


def _waypoints(timeline: Timeline, gap: Gap, start: Footing, end: Footing, passing: list[Stance]) -> Waypoints | None:
    """The route, or else the keys of the trunk, or else the stances that the hands or one foot lead through."""
    if timeline.route is not None:
        return Waypoints(_stretch_of_route(timeline, timeline.route, gap, start, end))
    for name in PATH_NAMES[TRUNK_PATHS]:
        if len(frames := _keyed_inside(timeline, name, gap)) and (keys := timeline.keys(name)):
            behind = crawling(timeline, gap) * trailing(keys, gap, (start.centre, end.centre), frames)
            return Waypoints(on_ground(keys.at(frames)) + behind, (frames - gap.start) / timeline.fps)
    if inside := [stance for stance in passing if gap.start < stance.time < gap.end]:
        times = np.array([stance.time for stance in inside])
        return Waypoints(on_ground(np.array([stance.centre for stance in inside])), (times - gap.start) / timeline.fps)
    return None


def _stretch_of_route(timeline: Timeline, route: Array, gap: Gap, start: Footing, end: Footing) -> Array:
    """From the nearest place to one footing to the nearest to the other. Where a route passes twice, time decides."""
    shares = np.linspace(0, 1, 4 * len(route) + 200)
    places = along_line(on_ground(route), shares)
    due = np.interp(gap, (timeline.baked.start, timeline.baked.stop - 1), (0, 1))
    first, last = (
        (abs(places - at.centre) + abs(shares - share)).argmin() for at, share in zip((start, end), due, strict=True)
    )
    return places[first : last + 1] if last > first else places[[first, last]]


def _holds(timeline: Timeline, steps: Steps, foot: int, gap: Gap, ends: Array) -> PathKeys:
    """One foot's keys for a walk. `ends` (2, 2, 3) are both ankles at its start and at its end."""
    own = steps.feet == foot
    levels = ends[0, 1 - steps.feet[0], 1], ends[1, 1 - steps.feet[-1], 1]
    places = _grounded(timeline, steps.places[own][:-1], np.interp(steps.shares[own][:-1], (0, 1), levels))
    times = gap.start + timeline.fps * np.stack([steps.leaves[own], steps.lands[own]], axis=1)
    return _swinging(times, np.concatenate([ends[:1, foot], places, ends[1:, foot]]))


def _grounded(timeline: Timeline, places: Array, levels: Array) -> Array:
    """Ankles that stand at places, at the expected levels. A mesh knows better, and is put under them later."""
    return off_ground(places) + timeline.terrain.is_level * levels[:, None] * Y


def _swinging(times: Array, places: Array) -> PathKeys:
    """Keys that hold each of the places but for the swings (n, 2) between them."""
    return PathKeys(np.maximum.accumulate(times.ravel()), places.repeat(2, axis=0)[1:-1])


def _step_alone(
    gap: Gap, foot: int, other: PathKeys, standing: Standing, planned: Array, gait: Gait
) -> PathKeys | None:
    """Cross a gap with one foot, in the times when the other can bear the weight."""
    fps, (start, end) = standing.fps, standing.ankles(gap)[:, foot]
    lifts = standing.lifts(gap)[:, foot]
    if lifts.min() > 2.5 * ON_FLOOR:
        return None  # it is being moved about in the air
    raised, distance = lifts > ON_FLOOR, float(norm(end - start))
    chances = _chances(gap, other, planned, fps)
    stride = max(2.3 * float(gait.step_length(np.array(distance * fps / gap.frames))), LONGEST_STRIDE)
    count = max(min(ceil(distance / stride), len(chances)), 2 if raised.all() else 1)
    if len(chances) < count:
        edges = np.linspace(*gap, count + 1)
        chances = np.stack([edges[:-1], edges[1:]], axis=1)
    # Of equal chances take the later, since a key usually marks a landing.
    lengths = np.minimum(chances[:, 1] - chances[:, 0], _AMPLE_CHANCE * fps)
    chances = chances[np.sort(lengths.argsort(kind="stable")[-count:])]
    # A swing fills the time that it is given, unless that is far too long.
    natural, spans = 0.85 * SLOWEST_BEAT * gait.stride * fps, chances[:, 1] - chances[:, 0]
    halves = (spans + (natural - spans) * fade(spans, 1.3 * natural, 1.8 * natural)) / 2
    times = chances.mean(axis=1, keepdims=True) + halves[:, None] * (-1, 1)
    times[0] -= raised[0] * (times[0, 0] - gap.start)
    times[-1] += raised[1] * (gap.end - times[-1, 1])
    between = np.linspace(start - lifts[0] * Y, end - lifts[1] * Y, count + 1)[1:-1]
    return _swinging(times, np.concatenate([[start], between, [end]]))


def _chances(gap: Gap, other: PathKeys, planned: Array, fps: float) -> Array:
    """The stretches (n, 2) of a gap in which the other foot rests, or is yet to be planned."""
    inside = other.times[other.times.searchsorted(gap.start, "right") : other.times.searchsorted(gap.end)]
    times = np.array([gap.start, *inside, gap.end])
    resting = norm(np.diff(other.at(times), axis=0)) * fps < _RESTING * np.minimum(
        np.diff(times), _SHORTEST_CHANCE * fps
    )
    undecided = np.flatnonzero(~resting & ~planned[((times[1:] + times[:-1]) / 2).astype(int)])
    chances = times[np.concatenate([runs(resting), undecided[:, None] + (0, 1)])]
    chances = chances[chances[:, 1] - chances[:, 0] >= _SHORTEST_CHANCE * fps]
    return chances[chances[:, 0].argsort()]


def _cycle_course(timeline: Timeline) -> tuple[Array, Array] | None:
    """Frames that reach past the timeline and the body's place on each, if this is a loop on free feet."""
    loop = timeline.loop
    if not loop or any(name.endswith("foot") for name in timeline.tracks):
        return None
    frames = np.arange(-2 * loop.period, timeline.frames + 2 * loop.period)
    turns, phases = np.divmod(frames - loop.start, loop.period)
    if timeline.route is not None:
        places = off_ground(along_line(on_ground(timeline.route), phases / loop.period))
    elif norm(loop.travel * LEVEL) > _LEAST_CYCLE:
        names = [name for name in PATH_NAMES[TRUNK_PATHS] if name in timeline.tracks][:1] or PATH_NAMES[:2]
        places = np.mean([keys.at(loop.start + phases) for name in names if (keys := timeline.keys(name))], axis=0)
    else:
        return None
    places = places * LEVEL + turns[:, None] * loop.travel
    return (frames, places) if norm(np.ptp(places, axis=0)) > _LEAST_CYCLE else None


def _cycle(timeline: Timeline, frames: Array, points: Array, gait: Gait) -> Footsteps:
    assert timeline.loop
    fps, loop, last = timeline.fps, timeline.loop, timeline.frames - 1
    places = smooth(on_ground(points), 0.15 * fps)
    velocity = slope(places) * fps
    yaws = unwrap(np.angle(velocity))
    if hips := timeline.keys("hips"):
        gait = _under_hips(gait, np.median(hips.positions[:, 1]), np.median(abs(velocity)))
    course = measure_course(places, yaws, abs(velocity), frames / fps, gait)
    steps = cycle(course, loop.start / fps, loop.period / fps, gait, timeline.seed % 2)
    landings = _grounded(timeline, steps.places, np.interp(steps.lands * fps, frames, points[:, 1]))
    feet = []
    for foot in (0, 1):
        own = steps.feet == foot
        times = fps * np.stack([steps.leaves[own], steps.lands[own]], axis=1)
        feet.append(loop.repeat(_swinging(times[1:], landings[own]), timeline.frames).spanning(last))
    return Footsteps(feet, yaws[(frames >= 0) & (frames <= last)], np.ones((timeline.frames, 2), bool), [])
