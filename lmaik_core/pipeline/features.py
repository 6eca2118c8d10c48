"""What the networks see, in training and in a solve alike.

They run at `RATE` ticks a second, and see each tick from a point on the ground that travels and turns with the body.
So a shot of any length, place, heading and frame rate needs no windows and has no seams.
"""

from dataclasses import dataclass

import numpy as np

from ..rig.figure import ARMS, AT_EASE, HIPS_PATH, LEGS
from ..rotations import LEVEL, Array, Y, cross, dot, from_yaw, inverse, norm, to_yaw, unit
from .keys import Keys
from .signals import lerp, slope, smooth, smoothstep, unwrap, windows

RATE = 12
KEY_FEATURES = 5 * 17 + 4
PATH_FEATURES = 4 * 9 + 4 + 4


def tick_frames(frames: int, fps: float) -> Array:
    """The fractional frame of each tick; the first and last frame have one."""
    return np.linspace(0, frames - 1, max(round((frames - 1) / fps * RATE + 0.01), 2) + 1)


@dataclass(frozen=True, eq=False)
class Viewpoint:
    """For each tick, a place on the ground under the body, facing roughly its way."""

    origins: Array  # (ticks, 3)
    yaws: Array  # (ticks,) unwrapped
    axes: Array  # (ticks, 3, 3)

    @staticmethod
    def follow(feet: Array, ground: Array, yaws: Array) -> "Viewpoint":
        origins = smooth(feet[:, 0] + feet[:, 1], 0.15 * RATE) / 2
        origins[:, 1] = ground
        return Viewpoint(origins, yaws, from_yaw(yaws))

    def to_local(self, points: Array) -> Array:
        return (points - self.origins[:, None]) @ self.axes

    def to_world(self, points: Array) -> Array:
        return points @ inverse(self.axes) + self.origins[:, None]

    def movement(self) -> Array:
        velocity = slope(self.origins)[:, None] @ self.axes
        return np.concatenate([velocity[:, 0] * RATE / 2, slope(self.yaws)[:, None] * RATE / 3], axis=1)


def leftwards(paths: Array, hand_trust: Array) -> Array:
    """A level vector (ticks, 3) towards the body's left, longer where the effectors show it more clearly."""
    paths = paths * LEVEL
    centre = (paths[:, 2] + paths[:, 3]) / 2
    hands = (paths[:, ARMS] - centre[:, None]) * hand_trust[..., None]
    travel = smooth(slope(centre), 0.3 * RATE) * RATE
    travel /= np.sqrt(dot(travel, travel) + 0.3**2)[:, None]
    # A stride puts one foot ahead of the other without turning the body.
    feet = paths[:, 2] - paths[:, 3]
    feet -= 0.85 * dot(feet, travel)[:, None] * travel
    across = hands[:, 0] - hands[:, 1]
    # Hands that are a little way past each other are folded, and do not mean that the body faces the other way.
    folded = smoothstep(-5 * dot(unit(across), unit(feet)) - 3.5) * smoothstep((0.55 - norm(across)) / 0.1)
    across *= 1 - (folded * smoothstep(norm(feet) / 0.08 - 1))[:, None]
    return across + 0.3 * feet / np.sqrt(dot(feet, feet) + 0.2**2)[:, None] + 0.1 * cross(Y, travel)


def keyed_heading(keys: Keys, ticks: Array, hint: Array | float = 0.0) -> Array:
    """The yaw at each tick: read where there are keys, and turning evenly between them. `hint` points left."""
    before, after, _ = keys.around(ticks)
    seconds = np.minimum(ticks[:, None] - before, after - ticks[:, None]) / (ticks[1] * RATE)
    seconds[:, ~keys.keyed] = np.inf
    # Only where both feet are known: one foot's key says little while the other is on its way.
    unsure = np.minimum(seconds[:, ARMS].min(axis=1), seconds[:, LEGS].max(axis=1))
    left = leftwards(lerp(keys.lines, ticks), np.exp(-seconds[:, ARMS] / 0.3)) + hint
    left = smooth(left * np.exp(-unsure / 0.1)[:, None], 0.25 * RATE)
    known = np.flatnonzero(unsure < 0.6 / RATE)
    return smooth(np.interp(np.arange(len(ticks)), known, unwrap(to_yaw(left[known]))), 0.15 * RATE)


def key_features(keys: Keys, ticks: Array, ground: Array, yaws: Array) -> tuple[Array, Array, Viewpoint]:
    """The Interpolator's input, and the local guide (ticks, paths, 3) that its output is added to."""
    before, after, share = keys.around(ticks)
    ends = np.stack([before, after])
    ends_at = keys.at(ends)
    line = ends_at[0] + share[..., None] * (ends_at[1] - ends_at[0])
    view = Viewpoint.follow(line[:, LEGS], ground, yaws)

    # Hands and hips ride with the body from key to key; feet go over the ground.
    end_ticks = ends / ticks[1]
    ridden = ((ends_at - lerp(view.origins, end_ticks))[..., None, :] @ from_yaw(lerp(yaws, end_ticks)))[..., 0, :]
    ridden[:, :, LEGS] = (ends_at[:, :, LEGS] - view.origins[:, None]) @ view.axes
    guide = ridden[0] + share[..., None] * (ridden[1] - ridden[0])
    guide[:, ~keys.keyed] = AT_EASE[~keys.keyed]

    seconds = abs(end_ticks - np.arange(len(ticks))[:, None])[..., None] / RATE
    per_path = [
        (guide - AT_EASE) * 3,
        *np.tanh((ridden - guide) * 2) * 2,
        np.tanh(slope(line) @ view.axes * RATE / 3) * 3,
        *np.exp(-seconds / (0.1, 0.6)),
        np.ones((*share.shape, 1)),
    ]
    features = (np.concatenate(per_path, axis=-1) * keys.keyed[:, None]).reshape(len(ticks), -1)
    return np.concatenate([features, view.movement()], axis=1), guide, view


def path_features(paths: Array, ground: Array, hips_keyed: bool) -> tuple[Array, Viewpoint]:
    """The Synthesizer's input, from world paths (ticks, paths, 3)."""
    left = smooth(leftwards(paths, np.ones(2)), 0.25 * RATE)
    view = Viewpoint.follow(paths[:, LEGS], ground, smooth(unwrap(to_yaw(left)), 0.1 * RATE))
    local = (view.to_local(paths) - AT_EASE) * 3
    velocity = slope(paths[:, :HIPS_PATH]) * RATE
    changes = np.tanh(np.concatenate([velocity / 3, slope(velocity) / 2], axis=1) @ view.axes) * 3
    hips = np.concatenate([local[:, HIPS_PATH], np.ones((len(paths), 1))], axis=1) * hips_keyed
    limbs = np.concatenate([local[:, :HIPS_PATH], changes], axis=1).reshape(len(paths), -1)
    return np.concatenate([limbs, hips, view.movement()], axis=1), view


def ground_level(ankles: Array, rate: float) -> Array:
    """The height of a standing ankle under the body, from ankle paths (time, 2, 3) with `rate` samples a second."""
    level = ankles[..., 1].min(axis=1)
    if len(standing := np.flatnonzero(norm(slope(ankles)).min(axis=1) * rate < 0.28)):
        level = np.interp(np.arange(len(level)), standing, level[standing])
    return smooth(windows(level, int(rate / 4)).min(axis=1)[:, 0], 0.2 * rate)
