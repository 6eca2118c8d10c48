"""The smooth path over the ground that a game moves a character along, and the way that it faces there."""

import numpy as np

from .maths.rotations import LEVEL, Array, Y, cross, norm, to_yaw
from .maths.signals import larger_step, smooth, unwrap, wrap

FEET = ("left_foot", "right_foot", "left_toe", "right_toe")
TRUNK = ("hips", "chest", "head")
_HIPS = len(FEET)

_UPSIDE_DOWN = -0.3  # the height of the hips' upward axis: feet that pause in a somersault stand on nothing
_SMOOTHING = 0.3  # seconds: enough to take the steps out of a walk
_IN_ONE_PLACE, _FLAT, _JOURNEY = 0.05, 0.04, 1  # metres
_PLANTED_SPEED, _RUNNING_SPEED = 0.15, 1.5  # m/s
_PLANTED_SHARE = 0.3  # of a runner's speed, for a foot that may rest for less than two frames
_LOOP_TURN, _NO_TURN, _SIDE_ON, _SWAY = np.radians([1, 10, 35, 60])


def ground_path(feet: Array, standing: Array, turns: Array, fps: float, is_loop: bool) -> tuple[Array, Array]:
    """The point (frames, 3) on the ground between the feet, and the heading (frames,) about Y, from +Z.

    `feet` (frames, 4, 3) are FEET in metres, and `standing` (4, 3) the same on a floor at 0. `turns` (frames, 7, 3, 3)
    take FEET and TRUNK from standing and facing +Z. A gesture, a kick or a jump on the spot goes nowhere.
    """
    path = feet[:, :2].mean(axis=1)
    straying = norm((feet - feet[0]) * LEVEL).max(axis=0).min()  # of the part that stays nearest
    travels = bool(straying > _JOURNEY)
    path[:, 1] = _ground_heights(feet, standing, turns[:, _HIPS, 1, 1] > _UPSIDE_DOWN, fps, is_loop, travels)
    if norm(path[-1] - path[0]) < _IN_ONE_PLACE and straying < 2 * _IN_ONE_PLACE:
        path[:] = path[0]
    yaws = _yaws(turns)
    smoothed = _smooth_through_ends(np.column_stack([path, _turning(yaws - yaws[0], is_loop, travels)]), fps, is_loop)
    path, turning = smoothed[:, :3], smoothed[:, 3]
    return path, _first_heading(yaws - turning[:, None], path, turning) + turning


def _yaws(turns: Array) -> Array:
    """(frames, 4) of the feet together, the hips, the chest and the head, all within half a turn at the start."""
    # The forward axis helps where the leftward one stands upright, as when the body lies on its side.
    lefts = turns[..., 0] + 0.5 * cross(Y, turns[..., 2])
    yaws = unwrap(to_yaw(lefts))
    yaws += yaws[0, _HIPS] + wrap(yaws[0] - yaws[0, _HIPS]) - yaws[0]
    return np.column_stack([yaws[:, :2].mean(axis=1), yaws[:, _HIPS:]])


def _turning(changes: Array, is_loop: bool, travels: bool) -> Array:
    """From how far each part has turned. A small turn counts only if all share it; a head may sit out a large one."""
    whole, body = (np.clip(0, parts.min(axis=1), parts.max(axis=1)) for parts in (changes, changes[:, :3]))
    # On the spot, a turn there and back is the swing of a punch, and a slight one is a change of stance.
    least = _LOOP_TURN if is_loop else 2 * _NO_TURN
    is_small = abs(whole[-1]) > least or (travels and np.ptp(whole) > _NO_TURN / (1 + is_loop))
    is_large = abs(body[-1]) > _SIDE_ON or np.ptp(body) > _SWAY
    return np.median(changes[:, :3], axis=1) * (is_small or is_large)


def _first_heading(yaws: Array, path: Array, turning: Array) -> float:
    """The way that the body faces as it sets off. `yaws` are without the root's own `turning`."""
    usual, steps = float(wrap(yaws[:, 1:3].mean())), np.diff(path, axis=0) * LEVEL
    # The line of travel is more exact than the trunk, if the body goes along or across it.
    way = (norm(steps) * np.exp(1j * (np.arctan2(steps[:, 0], steps[:, 2]) - turning[1:] - usual))).sum()
    off_line = wrap(4 * float(np.angle(way))) / 4
    is_straight = abs(way) > _JOURNEY / 2 and np.ptp(turning) < _SIDE_ON
    if is_straight and abs(off_line) < min(_NO_TURN, abs(usual)):
        return usual + off_line
    # A fighter stands side on, and a strafe twists the hips, in a clip that is made for the front.
    first = float(wrap(yaws[0, 1:3].mean()))
    is_stance = np.ptp(yaws[0]) > _NO_TURN and abs(wrap(yaws[0])).min() < _SIDE_ON
    return 0.0 if is_stance or abs(first) < _NO_TURN else first


def _ground_heights(feet: Array, standing: Array, may_stand: Array, fps: float, is_loop: bool, travels: bool) -> Array:
    """Under whichever foot is planted, and straight from takeoff to landing."""
    heights = feet[..., 1] - standing[:, 1]
    if len(feet) < 2:
        return np.zeros(1)
    lowest, rows, steps = heights.argmin(axis=1), np.arange(len(feet)), fps * np.diff(feet, axis=0)
    # The top of a jump is slow too, and for too short a time to be a stance.
    is_slow = larger_step(norm(steps))[rows, lowest] < _PLANTED_SPEED
    pace = smooth(larger_step(norm(steps.mean(axis=1) * LEVEL)), _SMOOTHING * fps)
    is_runners = (pace > _RUNNING_SPEED) & (-larger_step(-norm(steps))[rows, lowest] < _PLANTED_SHARE * pace)
    planted = np.flatnonzero(may_stand & (is_runners | (is_slow & (np.roll(is_slow, 1) | np.roll(is_slow, -1)))))
    soles = heights.min(axis=1)
    ground = np.minimum(soles, np.interp(rows, planted, soles[planted]) if len(planted) else soles.min())
    if is_loop:  # a cycle climbs exactly as far as its feet do, even if it starts in the air
        ground += np.linspace(0, soles[-1] - soles[0] - (ground[-1] - ground[0]), len(rows))
    if np.ptp(ground) > _FLAT and (abs(ground[-1] - ground[0]) > _FLAT or travels):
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
