"""What the networks see, in training and in a solve alike. Trained models depend on every number here.

They run at `RATE` ticks a second, and see each tick from a point on the ground that travels and turns with the body.
So a shot of any length, place, heading and frame rate needs no windows and has no seams. The factors bring each
feature to about the size of one.
"""

from dataclasses import dataclass

import numpy as np

from ..maths.layout import outer
from ..maths.rotations import Array, from_yaw, inverse, rotate
from ..maths.signals import lerp, mix, saturate, slope, smooth
from ..plan.keys import Keys
from ..rig.figure import AT_EASE, LEGS, LIMB_PATHS, PATHS, TRUNK_PATHS

RATE = 12
FEATURES_PER_KEYED_PATH, FEATURES_PER_LIMB_PATH, FEATURES_PER_TRUNK_PATH, MOVEMENT_FEATURES = 17, 9, 4, 4
KEY_FEATURES = len(PATHS) * FEATURES_PER_KEYED_PATH + MOVEMENT_FEATURES
PATH_FEATURES = 4 * FEATURES_PER_LIMB_PATH + 3 * FEATURES_PER_TRUNK_PATH + MOVEMENT_FEATURES

_NEARNESS_SECONDS = np.array([0.1, 0.6])  # nearness to a key fades in a short time and in a long one
_FOLLOW_SECONDS = 0.15


@dataclass(frozen=True, eq=False)
class Viewpoint:
    """For each tick, a place on the ground under the body, facing its way."""

    origins: Array  # (ticks, 3)
    yaws: Array  # (ticks,) unwrapped
    axes: Array  # (ticks, 3, 3)

    @staticmethod
    def follow(feet: Array, ground: Array, yaws: Array) -> "Viewpoint":
        origins = smooth(feet[:, 0] + feet[:, 1], _FOLLOW_SECONDS * RATE) / 2
        origins[:, 1] = ground
        return Viewpoint(origins, yaws, from_yaw(yaws))

    def facing(self, vectors: Array) -> Array:
        """World vectors (ticks, n, 3) in its axes."""
        return rotate(inverse(self.axes)[:, None], vectors)

    def to_local(self, points: Array) -> Array:
        return self.facing(points - self.origins[:, None])

    def to_world(self, points: Array) -> Array:
        return rotate(self.axes[:, None], points) + self.origins[:, None]

    def movement(self) -> tuple[Array, Array]:
        """Its velocity (ticks, 3) and how fast it turns (ticks, 1)."""
        return rotate(inverse(self.axes), slope(self.origins)) * (RATE / 2), slope(self.yaws)[:, None] * (RATE / 3)


def key_features(
    keys: Keys, weights: Array, ticks: Array, ground: Array, yaws: Array
) -> tuple[Array, Array, Viewpoint]:
    """The Interpolator's input, and the local guide (ticks, paths, 3) that its output is added to.

    `ticks` are fractional frames, and `weights` (ticks, paths) say how much each path's keys count.
    """
    gaps = keys.around(ticks)
    line = gaps.line(keys.positions)
    view = Viewpoint.follow(line[:, LEGS], ground, yaws)

    # Feet go over the ground from key to key, and so does a hold. Everything else rides with the body.
    key_ticks = np.interp(keys.times, ticks, np.arange(len(ticks)))
    ridden = gaps.at_ends(rotate(from_yaw(-lerp(yaws, key_ticks)), keys.positions - lerp(view.origins, key_ticks)))
    ridden[:, :, LEGS] = [view.to_local(feet) for feet in gaps.at_ends(keys.positions, LEGS)]
    guide = mix(view.to_local(line), mix(ridden[0], ridden[1], gaps.share), gaps.freedom)

    # On a key, the keys on either side are that key. This fades in, so that nothing jumps as a footfall passes a tick.
    away = gaps.away / np.diff(ticks).max()
    between = gaps.freedom * saturate(2 * np.minimum(away[0], away[1]))
    per_path = [
        (guide - AT_EASE) * 3,
        *np.tanh((ridden - guide) * (2 * between[..., None])) * 2,
        np.tanh(view.facing(slope(line)) * (RATE / 3)) * 3,
        *(np.exp(outer(side * between, -1 / (RATE * _NEARNESS_SECONDS))) for side in away),
        np.ones_like(weights)[..., None],
    ]
    features = (np.concatenate(per_path, axis=-1) * weights[..., None]).reshape(len(ticks), -1)
    return np.concatenate([features, *view.movement()], axis=1), mix(AT_EASE, guide, weights), view


def path_features(paths: Array, trunk_weights: Array, ground: Array, yaws: Array) -> tuple[Array, Viewpoint]:
    """The Synthesizer's input, from world paths (ticks, paths, 3). The trunk's count by their weights (ticks, 3)."""
    view = Viewpoint.follow(paths[:, LEGS], ground, yaws)
    local = (view.to_local(paths) - AT_EASE) * 3
    velocity = slope(paths[:, LIMB_PATHS])
    changes = view.facing(np.concatenate([velocity * (RATE / 3), slope(velocity) * (RATE / 2)], axis=1))
    trunk = np.concatenate([local[:, TRUNK_PATHS] * trunk_weights[..., None], trunk_weights[..., None]], axis=-1)
    parts = (local[:, LIMB_PATHS], np.tanh(changes) * 3, trunk, *view.movement())
    return np.concatenate([part.reshape(len(paths), -1) for part in parts], axis=1), view
