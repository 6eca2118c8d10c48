"""Steps are planned as on a level floor: the ground's height is taken out of the keys, and put back under the feet."""

from dataclasses import replace

import numpy as np

from ..maths.rotations import LEVEL, Array, Y, off_ground
from ..maths.signals import fade, smooth, summed
from ..rig.figure import AT_EASE, ON_FLOOR, PATH_NAMES, TRUNK_PATHS
from .course import Course
from .gait import QUICKEST_BEAT
from .terrain import TRACE_SPACING
from .timeline import FOOT_NAMES, Timeline

_RISERS = 0.05, 0.09  # m: a ledge of this height comes to take a step of its own
_CLIMB_PER_STEP = 0.22  # m, on a slope
_STAIR_BLUR = 0.13  # m


def flattened(timeline: Timeline) -> Timeline:
    """With the keys of the feet and the trunk as high over a level floor as they are over the ground."""
    terrain, tracks = timeline.terrain, dict(timeline.tracks)
    if terrain.is_level:
        return timeline
    frames, relief = np.arange(timeline.frames), np.full(timeline.frames, -np.inf)
    if timeline.route is not None or not {*FOOT_NAMES, *PATH_NAMES[TRUNK_PATHS]} & tracks.keys():
        relief[: timeline.baked.start + 1] = 0
    for name in (*PATH_NAMES[TRUNK_PATHS][::-1], *FOOT_NAMES):
        if not (track := tracks.get(name)):
            continue
        heights, standing = track.positions[:, 1], AT_EASE[PATH_NAMES.index(name), 1]
        if name in FOOT_NAMES:
            # A key that is a little off the ground, or in it, stands there.
            lifts = np.nan_to_num(heights - terrain.level_under(track.positions))
            levels = heights - lifts * fade(lifts, ON_FLOOR / 2, ON_FLOOR)
        else:
            levels = terrain.level_near(track.positions, standing)
            known = np.isfinite(levels)
            levels = np.interp(track.frames, track.frames[known], levels[known]) if known.any() else 0 * heights
        tracks[name] = replace(track, positions=track.positions - levels[:, None] * Y)
        span = slice(0 if np.isinf(relief[0]) else track.frames[0], track.frames[-1] + 1)
        relief[span] = np.interp(frames[span], track.frames, levels)
    loop = timeline.loop and replace(timeline.loop, travel=timeline.loop.travel * LEVEL)
    return replace(timeline, tracks=tracks, loop=loop, relief=relief)


def climbing(timeline: Timeline, course: Course, frame: float) -> Course:
    """A course that starts on that frame, with a step for each stair and shorter steps on a steep slope."""
    if timeline.relief is None:
        return course
    known = timeline.relief[: int(frame) + 1]
    distances, along, levels = timeline.terrain.trace(off_ground(course.places), known[np.isfinite(known)][-1])
    rises = abs(np.diff(levels))
    needed = smooth(
        np.maximum(fade(rises, *_RISERS), np.minimum(rises / _CLIMB_PER_STEP, 1)), _STAIR_BLUR / TRACE_SPACING
    )
    usual = np.diff(course.efforts)
    # A body that is too fast for a step on each stair takes several at a time.
    most = np.diff(distances) / (QUICKEST_BEAT * (course.speeds[1:] + course.speeds[:-1]) / 2 + 1e-9)
    steps = np.maximum(usual, np.minimum(np.diff(np.interp(distances, along, summed(needed))), most))
    times: Array = course.times if course.timed else summed(np.diff(course.times) * steps / usual)
    return replace(course, efforts=summed(steps), times=times)
