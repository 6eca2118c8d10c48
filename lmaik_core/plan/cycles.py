"""Footsteps for a loop that travels with no foot keys: along a route, or under the trunk's or the hands' keys."""

import numpy as np

from ..maths.rotations import LEVEL, Array, norm, off_ground, on_ground
from ..maths.signals import slope, smooth, unwrap
from ..rig.figure import PATH_NAMES, TRUNK_PATHS
from .course import along_line, measure_course
from .gait import Gait
from .keys import PathKeys, holds_between
from .relief import climbing
from .timeline import Timeline
from .walk import cycle

_LEAST_CYCLE = 0.3  # m in one turn of a loop
_ROUNDING_SECONDS = 0.15


def cycle_course(timeline: Timeline) -> tuple[Array, Array] | None:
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


def cycle_steps(timeline: Timeline, frames: Array, points: Array, gait: Gait) -> tuple[list[PathKeys], Array]:
    """Both feet's keys and the heading, along such a course."""
    assert timeline.loop
    fps, loop, last = timeline.fps, timeline.loop, timeline.frames - 1
    places = smooth(on_ground(points), _ROUNDING_SECONDS * fps)
    velocity = slope(places) * fps
    yaws = unwrap(np.angle(velocity))
    if hips := timeline.keys("hips"):
        gait = gait.under_hips(np.median(hips.positions[:, 1]), np.median(abs(velocity)))
    course = climbing(timeline, measure_course(places, yaws, abs(velocity), frames / fps, gait), 0)
    steps = cycle(course, loop.start / fps, loop.period / fps, gait, timeline.seed % 2)
    landings = timeline.terrain.ankles_at(steps.places, np.interp(steps.lands * fps, frames, points[:, 1]))
    feet = []
    for foot in (0, 1):
        own = steps.feet == foot
        times = fps * np.stack([steps.leaves[own], steps.lands[own]], axis=1)
        feet.append(loop.repeat(holds_between(times[1:], landings[own]), timeline.frames).spanning(last))
    return feet, yaws[(frames >= 0) & (frames <= last)]
