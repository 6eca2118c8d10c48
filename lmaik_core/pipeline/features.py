"""What the networks see, in training and in a solve alike.

They run at `RATE` ticks a second, and see each tick from a point on the ground that travels and turns with the body.
So a shot of any length, place, heading and frame rate needs no windows and has no seams.
"""

from dataclasses import dataclass

import numpy as np

from ..maths.rotations import Array, from_yaw, inverse, norm, on_ground, rotate
from ..maths.signals import resample, slope, smooth, smoothstep, spread, unwrap, windows
from ..rig.figure import ARMS, AT_EASE, HIPS_PATH, LEGS
from .keys import Keys

RATE = 12
KEY_FEATURES = 5 * 17 + 4
PATH_FEATURES = 4 * 9 + 4 + 4

_FADES = -1 / (RATE * np.array([0.1, 0.6]))  # how nearness to a key fades, a tick: in a short time and a long one


def tick_frames(frames: int, fps: float) -> Array:
    """The fractional frame of each tick; the first and last frame have one."""
    return spread(frames, max(round((frames - 1) / fps * RATE + 0.01), 2) + 1)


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

    def movement(self) -> tuple[Array, Array]:
        """Its velocity (ticks, 3) and how fast it turns (ticks, 1)."""
        return rotate(inverse(self.axes), slope(self.origins)) * (RATE / 2), slope(self.yaws)[:, None] * (RATE / 3)


def leftwards(paths: Array, hand_trust: Array | float = 1.0) -> Array:
    """A vector `on_ground` (ticks,) towards the body's left, longer where the effectors show it more clearly."""
    places = on_ground(paths).T
    centre, feet = (places[2] + places[3]) / 2, places[2] - places[3]
    hands = (places[ARMS] - centre) * hand_trust
    travel = smooth(slope(centre), 0.3 * RATE)
    travel /= np.hypot(abs(travel), 0.3 / RATE)
    # A stride puts one foot ahead of the other without turning the body.
    feet -= 0.85 * (feet * travel.conj()).real * travel
    across = hands[0] - hands[1]
    # Hands that are a little way past each other are folded, and do not mean that the body faces the other way.
    span, stance = abs(across), abs(feet)
    if (crossed := (across * feet.conj()).real / (span * stance + 1e-12)).min() < -0.7:
        across *= 1 - smoothstep(np.array([-5 * crossed - 3.5, (0.55 - span) / 0.1, stance / 0.08 - 1])).prod(axis=0)
    return across + 0.3 * feet / np.hypot(stance, 0.2) + 0.1j * travel


def _yaws(left: Array) -> Array:
    return unwrap(np.arctan2(-left.real, left.imag))


def keyed_heading(keys: Keys, ticks: Array, hint: Array | float = 0.0) -> Array:
    """The yaw at each tick: read where there are keys, and turning evenly between them. `hint` points left."""
    before, after = abs(keys.around(ticks) - ticks[:, None])
    seconds = np.where(keys.keyed, np.minimum(before, after) / (ticks[1] * RATE), np.inf).T
    # Only where both feet are known: one foot's key says little while the other is on its way.
    unsure = np.minimum(np.minimum(*seconds[ARMS]), np.maximum(*seconds[LEGS]))
    left = leftwards(resample(keys.lines, len(ticks)), np.exp(seconds[ARMS] / -0.3)) + hint
    left = smooth(left * np.exp(unsure / -0.1), 0.25 * RATE)
    known = unsure < 0.6 / RATE
    return smooth(np.interp(ticks, ticks[known], _yaws(left[known])), 0.15 * RATE)


def key_features(keys: Keys, ticks: Array, ground: Array, yaws: Array) -> tuple[Array, Array, Viewpoint]:
    """The Interpolator's input, and the local guide (ticks, paths, 3) that its output is added to."""
    ends = keys.around(ticks)
    ends_at, away = keys.at(ends), abs(ends - ticks[:, None])[..., None]
    share = away[0] / np.maximum(away[0] + away[1], 1.0)
    line = ends_at[0] + share * (ends_at[1] - ends_at[0])
    view = Viewpoint.follow(line[:, LEGS], ground, yaws)

    # Hands and hips ride with the body from key to key; feet go over the ground.
    riders = resample(np.concatenate([view.origins, yaws[:, None]], axis=1), len(keys.mask)).take(ends, 0)
    riders[:, :, LEGS, :3], riders[:, :, LEGS, 3] = view.origins[:, None], yaws[:, None]
    ridden = rotate(from_yaw(-riders[..., 3]), ends_at - riders[..., :3])
    keyed = keys.keyed[:, None]
    guide = np.where(keyed, ridden[0] + share * (ridden[1] - ridden[0]), AT_EASE)

    per_path = [
        (guide - AT_EASE) * 3,
        *np.tanh((ridden - guide) * 2) * 2,
        np.tanh(slope(line) @ view.axes * (RATE / 3)) * 3,
        *np.exp(away * (_FADES / ticks[1])),
        np.ones(share.shape),
    ]
    features = (np.concatenate(per_path, axis=-1) * keyed).reshape(len(ticks), -1)
    return np.concatenate([features, *view.movement()], axis=1), guide, view


def path_features(paths: Array, ground: Array, hips_keyed: bool) -> tuple[Array, Viewpoint]:
    """The Synthesizer's input, from world paths (ticks, paths, 3)."""
    view = Viewpoint.follow(paths[:, LEGS], ground, smooth(_yaws(smooth(leftwards(paths), 0.25 * RATE)), 0.1 * RATE))
    local = ((view.to_local(paths) - AT_EASE) * 3).reshape(len(paths), -1)
    velocity = slope(paths[:, :HIPS_PATH])
    changes = np.concatenate([velocity * (RATE / 3), slope(velocity) * (RATE / 2)], axis=1) @ view.axes
    limbs, hips = local[:, :-3], np.zeros((len(paths), 4))
    if hips_keyed:
        hips[:, :3], hips[:, 3] = local[:, -3:], 1
    return np.concatenate([limbs, np.tanh(changes).reshape(len(paths), -1) * 3, hips, *view.movement()], axis=1), view


def ground_level(ankles: Array, rate: float) -> Array:
    """The height of a standing ankle under the body, from ankle paths (time, 2, 3) with `rate` samples a second."""
    level, speeds = np.minimum(*ankles[..., 1].T), norm(slope(ankles))
    if len(standing := (np.minimum(*speeds.T) < 0.28 / rate).nonzero()[0]):
        level = np.interp(np.arange(len(level)), standing, level[standing])
    return smooth(windows(level, int(rate / 4)).min(axis=1)[:, 0], 0.2 * rate)
