"""The footstep plan. Where foot keys are far apart, it adds the contacts between them as holds.

A network asked to fill a long gap averages the left foot going first with the right, and glides. Given the contacts,
it only has to draw each swing, which it does well.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from math import ceil

import numpy as np

from ..maths.rotations import Array, middle, on_ground
from ..maths.signals import fade, unwrap
from ..rig.figure import ON_FLOOR, TRUNK_PATHS
from .course import Footing, Heading, Waypoints, lay_course
from .cycles import cycle_course, cycle_steps
from .gait import TURN_PER_STEP, Gait
from .gaps import LONGEST_STRIDE, Gap, Landing, Standing, aligned, open_gaps, walks
from .keys import PathKeys, holds_between
from .lone_steps import step_alone
from .relief import climbing
from .routes import along_line, stretch_between
from .stances import Stance
from .timeline import FOOT_NAMES, Timeline
from .walk import Steps, walk

_LIFTS = 0.4 * ON_FLOOR, 1.4 * ON_FLOOR  # m: between these a foot goes from planted to clearly in the air


@dataclass(frozen=True, eq=False)
class Footsteps:
    feet: list[PathKeys]
    yaws: Array  # (frames,) as the steps turn the body
    planned: Array  # (frames, 2): where the plan says when a foot rests; elsewhere that is left to the Interpolator
    landings: list[Landing]


def plan_steps(timeline: Timeline, feet: list[PathKeys], yaws: Array, passing: list[Stance], gaits: Array) -> Footsteps:
    """`passing` are the stances that other keys lead the body through."""

    def gait(gap: Gap) -> Gait:
        during = gaits[int(gap.start) : int(gap.end) + 1]
        return Gait(*(during.sum(axis=0) / len(during)).tolist())

    def in_one_turn(gaps: list[Gap]) -> list[Gap]:
        """A loop's other turns will be copies of the baked one."""
        return [gap for gap in gaps if not timeline.loop or (gap.end > baked.start and gap.start < baked.stop - 1)]

    baked = timeline.baked
    if any(track.path == "unplanned" for track in timeline.tracks.values()):
        return Footsteps(feet, yaws, np.zeros((timeline.frames, 2), bool), [])
    if course := cycle_course(timeline):
        whole = Gap(0, timeline.frames)
        feet, yaws = cycle_steps(timeline, *course, yaws if _rotation_is_keyed(timeline, whole) else None, gait(whole))
        return Footsteps(feet, yaws, np.ones((timeline.frames, 2), bool), [])
    fps, frames = timeline.fps, np.arange(timeline.frames)
    standing, landings = aligned(Standing.of(feet, fps))
    feet, shared = standing.feet, in_one_turn(sorted({*walks(standing), *_round_trips(timeline, standing)}))
    yaws, planned = yaws.copy(), np.zeros((timeline.frames, 2), bool)
    added = []
    for gap in shared:
        inside, around = slice(ceil(gap.start), int(gap.end) + 1), slice(int(gap.start), ceil(gap.end) + 1)
        ankles, ends = standing.ankles(gap), np.interp(gap, frames[around], yaws[around]).tolist()
        start, end = map(Footing, on_ground(ankles), fade(standing.lifts(gap), *_LIFTS).tolist(), ends)
        steps = _walk(timeline, gap, start, end, standing, yaws[around], passing, gait(gap))
        added.append(_holds(timeline, steps, gap, ankles))
        times = gap.start + fps * np.array(
            [steps.leaves[0], *steps.passes[1:-1], (steps.passes[-1] + steps.lands[-1]) / 2]
        )
        turns = unwrap(np.array([ends[0], *steps.yaws[1:-1], ends[1]]))
        yaws[inside], planned[inside] = np.interp(frames[inside], times, turns), True
    feet = [_with(foot, [holds[side] for holds in added]) for side, foot in enumerate(feet)]

    for foot in (0, 1):
        lone = [
            gap for gap in in_one_turn(open_gaps(standing.feet[foot], fps)) if not planned[ceil(gap.start + 1), foot]
        ]
        swings = {gap: step_alone(gap, foot, feet[1 - foot], standing, planned[:, 1 - foot], gait(gap)) for gap in lone}
        feet[foot] = _with(feet[foot], [holds for holds in swings.values() if holds])
        for gap, holds in swings.items():
            planned[ceil(gap.start) : int(gap.end) + 1, foot] = holds is not None
    return Footsteps(feet, unwrap(yaws), planned, landings)


def _round_trips(timeline: Timeline, standing: Standing) -> Iterator[Gap]:
    """The gaps in which free feet are led round a route or round on the spot, though they may end where they began."""
    if timeline.route is None and timeline.facing is None:
        return
    for gap in map(Gap._make, pairwise(np.union1d(*(foot.times for foot in standing.feet)).tolist())):
        if gap.frames < 2 or any(timeline.is_keyed(name, int(sum(gap) / 2)) for name in FOOT_NAMES):
            continue
        if timeline.facing is not None and np.ptp(timeline.facing[int(gap.start) : ceil(gap.end) + 1]) > TURN_PER_STEP:
            yield gap
        elif timeline.route is not None:
            centres = on_ground(middle(standing.ankles(gap)))
            away = abs(_on_route(timeline, timeline.route, gap, centres).places - centres[0])
            if away.max() > away[[0, -1]].max() + LONGEST_STRIDE / 2:
                yield gap


def _with(foot: PathKeys, holds: list[PathKeys]) -> PathKeys:
    if not holds:
        return foot
    return foot.plus(np.concatenate([keys.times for keys in holds]), np.concatenate([keys.positions for keys in holds]))


def _walk(
    timeline: Timeline,
    gap: Gap,
    start: Footing,
    end: Footing,
    standing: Standing,
    yaws: Array,
    passing: list[Stance],
    gait: Gait,
) -> Steps:
    """`yaws` are the heading on the gap's frames."""
    seconds = gap.frames / timeline.fps
    via = _waypoints(timeline, gap, start, end, passing)
    if (hips := timeline.keys("hips")) and via and via.times is not None:
        first, last = standing.level(gap)
        height = np.median(hips.at(np.linspace(*gap, 9))[:, 1] - np.linspace(first, last, 9))
        gait = gait.under_hips(float(height), abs(end.centre - start.centre) / seconds)
    heading = None
    if timeline.facing is not None:
        heading = Heading(timeline.facing[int(gap.start) : ceil(gap.end) + 1], is_facing=True)
    elif _rotation_is_keyed(timeline, gap) or all(len(_keys_inside(timeline, hand, gap).times) for hand in (0, 1)):
        heading = Heading(yaws, is_facing=False)
    course = lay_course(start, end, seconds, via, gait, heading)
    foot = int(timeline.seeds[int(gap.start)] % 2)
    return walk(climbing(timeline, course, gap.start), start, end, seconds, gait, foot, timeline.loop is not None)


def _keys_inside(timeline: Timeline, path: int, gap: Gap) -> PathKeys:
    return timeline.keys_between(path, int(gap.start) + 1, ceil(gap.end) - 1)


def _rotation_is_keyed(timeline: Timeline, gap: Gap) -> bool:
    """Whether the facing, or the rotation of the hips or a foot, says on the way where the body faces."""
    keyed = (timeline.tracks[name].rotation_keys() for name in (*FOOT_NAMES, "hips") if name in timeline.tracks)
    return timeline.facing is not None or any(
        keys and keys[0][0] < gap.end and keys[0][-1] > gap.start for keys in keyed
    )


def _waypoints(timeline: Timeline, gap: Gap, start: Footing, end: Footing, passing: list[Stance]) -> Waypoints | None:
    """The route, or else the keys of the trunk, or else the stances that the hands or one foot lead through."""
    if timeline.route is not None:
        return _on_route(timeline, timeline.route, gap, np.array([start.centre, end.centre]))
    for path in range(TRUNK_PATHS.start, TRUNK_PATHS.stop):
        if len((keys := _keys_inside(timeline, path, gap)).times):
            return Waypoints(on_ground(keys.positions), (keys.times - gap.start) / timeline.fps)
    if inside := [stance for stance in passing if gap.start < stance.time < gap.end]:
        times = np.array([stance.time for stance in inside])
        return Waypoints(on_ground(np.array([stance.centre for stance in inside])), (times - gap.start) / timeline.fps)
    return None


def _on_route(timeline: Timeline, route: Array, gap: Gap, centres: Array) -> Waypoints:
    """The part of the route that is walked in a gap, between the body's `centres` at its ends."""
    if timeline.progress is None:
        due = np.interp(gap, (timeline.baked.start, timeline.baked.stop - 1), (0, 1))
        return Waypoints(stretch_between(on_ground(route), centres, due))
    frames = np.arange(int(gap.start) + 1, max(ceil(gap.end), int(gap.start) + 2))
    return Waypoints(along_line(on_ground(route), timeline.progress[frames]), (frames - gap.start) / timeline.fps)


def _holds(timeline: Timeline, steps: Steps, gap: Gap, ends: Array) -> list[PathKeys]:
    """Each foot's keys for a walk. `ends` (2, 2, 3) are both ankles at its start and at its end."""
    first, last = ends[0, 1 - steps.feet[0], 1], ends[1, 1 - steps.feet[-1], 1]
    places = timeline.terrain.ankles_at(steps.places, first + (last - first) * steps.shares)
    times = gap.start + timeline.fps * np.array([steps.leaves, steps.lands]).T
    owns = (slice(int(foot != steps.feet[0]), None, 2) for foot in (0, 1))
    return [
        holds_between(times[own], np.concatenate([ends[:1, foot], places[own][:-1], ends[1:, foot]]))
        for foot, own in enumerate(owns)
    ]
