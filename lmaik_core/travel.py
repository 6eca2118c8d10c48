"""The smooth path over the ground that a game moves a character along, read from its feet."""

import numpy as np

from .maths.rotations import Array, norm, to_yaw
from .maths.signals import larger_step, smooth

_SMOOTHING = 0.3  # seconds: enough to take the steps out of a walk
_IN_ONE_PLACE, _FLAT = 0.05, 0.04  # metres
_PLANTED_SPEED = 0.15  # m/s
_NO_TURN, _SWAY = np.radians([10, 60])


def ground_path(feet: Array, standing: Array, lefts: Array, fps: float, is_loop: bool) -> tuple[Array, Array]:
    """The point (frames, 3) on the ground between the feet, and the turn (frames,) about Y since the first frame.

    `feet` (frames, 4, 3) are the ankles and then the toes in metres, and `standing` (4, 3) the same on a floor at 0.
    `lefts` (frames, 2, 3) is the leftward axis of each foot. A gesture, a kick or a jump on the spot goes nowhere.
    """
    path = feet[:, :2].mean(axis=1)
    path[:, 1] = _ground_heights(feet, standing, fps, is_loop)
    each_yaw = np.unwrap(to_yaw(lefts), axis=0)
    yaws = (each_yaw - each_yaw[0]).mean(axis=1)
    least_straying = norm((feet - feet[0])[..., ::2]).max(axis=0).min()
    if norm(path[-1] - path[0]) < _IN_ONE_PLACE and least_straying < 2 * _IN_ONE_PLACE:
        path[:] = path[0]
    if abs(yaws[-1]) < _NO_TURN and np.ptp(yaws) < _SWAY:
        yaws[:] = 0
    smoothed = _smooth_through_ends(np.column_stack([path, yaws]), fps, is_loop)
    return smoothed[:, :3], smoothed[:, 3] - smoothed[0, 3]


def _ground_heights(feet: Array, standing: Array, fps: float, is_loop: bool) -> Array:
    """Under whichever foot is planted, and straight from takeoff to landing."""
    heights = feet[..., 1] - standing[:, 1]
    if len(feet) < 2:
        return np.zeros(1)
    lowest, rows = heights.argmin(axis=1), np.arange(len(feet))
    speeds = fps * larger_step(norm(np.diff(feet, axis=0)))[rows, lowest]
    # The top of a jump is slow too, and for too short a time to be a stance.
    is_slow = speeds < _PLANTED_SPEED
    planted = np.flatnonzero(is_slow & (np.roll(is_slow, 1) | np.roll(is_slow, -1)))
    soles = heights.min(axis=1)
    ground = np.minimum(soles, np.interp(rows, planted, soles[planted]) if len(planted) else soles.min())
    if is_loop:  # a cycle climbs exactly as far as its feet do, even if it starts in the air
        ground += np.linspace(0, soles[-1] - soles[0] - (ground[-1] - ground[0]), len(rows))
    if np.ptp(ground) > _FLAT and (abs(ground[-1] - ground[0]) > _FLAT or np.ptp(feet[..., ::2], axis=0).min() > 1):
        return ground
    level = float(np.median(ground))
    return np.full(len(rows), level if abs(level) > _FLAT else 0)


def _smooth_through_ends(values: Array, fps: float, is_loop: bool) -> Array:
    """It covers the whole way. A cycle is smoothed as it repeats, so its speed has no jump where it starts again."""
    line = np.linspace(values[0], values[-1], len(values))
    if len(values) < 3:
        return line
    margin, wander = int(3 * _SMOOTHING * fps) + 2, values - line
    period = wander[:-1] if is_loop else np.concatenate([wander[:-1], -wander[:0:-1]])
    smoothed = smooth(period[np.arange(-margin, len(values) + margin) % len(period)], _SMOOTHING * fps)
    return line + smoothed[margin:-margin] - smoothed[margin]
