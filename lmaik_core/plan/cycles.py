"""Footsteps for a loop that travels with no foot keys: along a route, or under the trunk's or the hands' keys."""

import numpy as np

from ..maths.rotations import LEVEL, Array, norm, on_ground
from ..maths.signals import slope, smooth, unwrap
from ..rig.figure import PATH_NAMES, TRUNK_PATHS
from .course import legs_turn, measure_course
from .gait import Gait
from .keys import PathKeys, holds_between
from .relief import climbing
from .routes import points_at
from .timeline import Timeline
from .walk import cycle

_LEAST_CYCLE = 0.3  # m in one turn of a loop
_ROUNDING_SECONDS = 0.15
# Of a stride. A backward step lands on its toes before its ankle stops, and a forward one leaves from them.
_BACKWARD_DELAY = 0.08


def cycle_course(timeline: Timeline) -> tuple[Array, Array] | None:
    """Frames that reach past the timeline and the body's place on each, if this is a loop on free feet."""
    loop = timeline.loop
    if not loop or any(name.endswith("foot") for name in timeline.tracks):
        return None
    frames = np.arange(-2 * loop.period, timeline.frames + 2 * loop.period)
    turns, phases = np.divmod(frames - loop.start, loop.period)
    goes_round = timeline.facing is not None and not np.isclose(
        *timeline.facing[[loop.start, loop.start + loop.period]]
    )
    if timeline.route is not None:
        shares = phases / loop.period if timeline.progress is None else timeline.progress[loop.start + phases]
        places = points_at(timeline.route, shares)
    elif norm(loop.travel * LEVEL) > _LEAST_CYCLE:
        names = [name for name in PATH_NAMES[TRUNK_PATHS] if name in timeline.tracks][:1] or PATH_NAMES[:2]
        places = np.mean([keys.at(loop.start + phases) for name in names if (keys := timeline.keys(name))], axis=0)
    else:
        return (frames, np.zeros((len(frames), 3))) if goes_round else None
    places = loop.carry(places * LEVEL, turns)
    return (frames, places) if goes_round or norm(np.ptp(places, axis=0)) > _LEAST_CYCLE else None


def cycle_steps(
    timeline: Timeline, frames: Array, points: Array, facing: Array | None, gait: Gait
) -> tuple[list[PathKeys], Array]:
    """Both feet's keys and the heading, along such a course. Without a `facing` (frames,), the body faces its way."""
    assert timeline.loop
    fps, loop, last = timeline.fps, timeline.loop, timeline.frames - 1
    places = smooth(on_ground(points), _ROUNDING_SECONDS * fps)
    velocity = slope(places) * fps
    if facing is None:
        moving = abs(velocity) >= abs(velocity).max() / 100
        yaws = np.interp(frames, frames[moving], unwrap(np.angle(velocity[moving])))
    else:
        turns, phases = np.divmod(frames - loop.start, loop.period)
        yaws = facing[loop.start + phases] + turns * (facing[loop.start + loop.period] - facing[loop.start])
        if timeline.facing is not None:
            yaws += smooth(legs_turn(velocity / np.exp(1j * yaws), blends=loop.strides > 0), _ROUNDING_SECONDS * fps)
    if hips := timeline.keys("hips"):
        gait = gait.under_hips(np.median(hips.positions[:, 1]), np.median(abs(velocity)))
    course = climbing(timeline, measure_course(places, yaws, abs(velocity), frames / fps, gait), 0)
    start, first = float(loop.start), int(timeline.seeds[loop.start] % 2)
    if loop.strides:  # the loops of a set stay in step, whatever their seeds and their ways
        start, first = start + _BACKWARD_DELAY * loop.period / loop.strides * (1 - course.ways.real.mean()) / 2, 0
    steps = cycle(course, start / fps, loop.period / fps, gait, first, loop.strides)
    landings = timeline.terrain.ankles_at(steps.places, np.interp(steps.lands * fps, frames, points[:, 1]))
    feet = []
    for foot in (0, 1):
        own = steps.feet == foot
        times = fps * np.stack([steps.leaves[own], steps.lands[own]], axis=1)
        feet.append(loop.repeat(holds_between(times[1:], landings[own]), timeline.frames).spanning(last))
    return feet, yaws[(frames >= 0) & (frames <= last)]
