"""The keys that a take does not meet."""

import numpy as np

from .maths.rotations import norm
from .motion import OFF_THE_LOOP, OUT_OF_REACH, Miss, Motion
from .rig.body import Body
from .rig.figure import JOINTS, PATH_NAMES
from .shot import Shot

_TOLERANCE = 0.001  # of the figure's metres


def find_misses(body: Body, shot: Shot, motion: Motion) -> tuple[Miss, ...]:
    """A key counts only where its target's influence is whole."""
    names, count, misses = [name for name in PATH_NAMES if name in shot.tracks], len(motion.heads), []
    reached = body.joint_poses(motion, [JOINTS.index(name) for name in names])[1]
    for column, name in enumerate(names):
        track = shot.tracks[name]
        keys = slice(*track.frames.searchsorted([shot.frame_start, shot.frame_end + 1]))
        frames = track.frames[keys].astype(int) - shot.frame_start
        gaps = norm(track.positions[keys] - reached[frames, column])
        for key in (gaps > _TOLERANCE * body.scale).nonzero()[0]:
            if np.broadcast_to(shot.influence.get(name, 1), count)[frames[key]] != 1:
                continue
            repeats_a_key = shot.loop and frames[key] == count - 1 and frames[0] == 0
            cause = OFF_THE_LOOP if repeats_a_key and gaps[key] > 2 * gaps[0] else OUT_OF_REACH
            misses.append(Miss(name, shot.frame_start + int(frames[key]), float(gaps[key]), cause))
    return tuple(misses)


def describe_groundless(motion: Motion) -> list[str]:
    """A warning, if a foot stands where the ground has no surface."""
    if not (frames := motion.groundless):
        return []
    steps = f"{len(frames)} steps from frame {frames[0]}" if len(frames) > 1 else f"the step on frame {frames[0]}"
    return [f"There is no ground under {steps}, so the last height holds"]
