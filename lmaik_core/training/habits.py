"""How one performer's walks differ from each other. That, and not how performers differ, is what a style is."""

from dataclasses import dataclass

import numpy as np
import torch

from .. import descriptors
from ..learned.features import RATE
from ..maths.rotations import LEVEL, Array, from_yaw, norm
from ..maths.signals import smooth
from ..rig.figure import FEET, HANDS, HEAD, HIPS, JOINTS, KNEES, MIRRORED, SHOULDERS
from .capture import Takes
from .examples import FLIP_X, TICKS, heading

_WINDOW_TICKS = 30
_WALKING = 0.35, 2.0  # m/s
_STRAIGHT = 0.85  # the share of the way that is gained forwards
_LOWEST_HEAD = 1.0  # m
_FEWEST_WALKS = 3  # of a performer
_OUTLIERS = 90  # the percentile at which a difference stops counting for more
_LEAST_SPREAD = 0.012  # m, in any direction
_RIDGE = 1e-3
_STILL_PACE = 0.015  # m/s, added so that a statue has a logarithm
_ABOVE_THE_KNEES = [*range(KNEES.start), *range(HANDS.start, HANDS.stop)]


def _carriage() -> Array:
    """(n, 3): from the joints' coordinates to the head's height, its nod, and the hips' height, in metres."""
    measures = np.zeros((len(JOINTS), 3, 3))
    measures[HEAD, 1, 0] = measures[JOINTS.index("head_top"), 2, 1] = measures[HIPS, 1, 2] = 1
    measures[HEAD, 2, 1] = -1
    return measures.reshape(-1, 3)


CARRIAGE = _carriage()


@dataclass(frozen=True, eq=False)
class Habits:
    postures: Array  # (5, n): how the joints' n coordinates go with the three measures of `CARRIAGE`, H and P
    whitening: Array  # (n, n): takes what those leave unexplained to standard deviations
    gait: Array  # (3, 2): the change in the logarithms of a step's length and width, for one unit of V, H and P


def learn_habits(takes: Takes) -> Habits:
    """Units are radians for V, metres for H, and for P the logarithm of the joints' speed against the hips."""
    walks = _walks(takes)
    size = 3 * len(JOINTS)
    differences = np.zeros((1, size + 6))
    for performer in {performer for performer, _ in walks}:
        own = np.array([features for who, features in walks if who == performer])
        if len(own) >= _FEWEST_WALKS:
            differences = np.concatenate([differences, own - np.median(own, axis=0)])
    # At equal speed, which the keys decide and no slider does.
    differences, speeds = differences[:, :-1], differences[:, -1:]
    differences = differences - speeds @ _regress(speeds, differences)
    sizes = norm(differences[:, :size]) + 1e-9
    differences *= np.minimum(np.percentile(sizes, _OUTLIERS) / sizes, 1)[:, None]
    postures, styles, steps = np.split(differences, [size, size + 3], axis=1)

    mirrored = (postures.reshape(-1, len(JOINTS), 3)[:, MIRRORED] * FLIP_X).reshape(postures.shape)
    causes = np.column_stack([postures @ CARRIAGE, styles[:, 1:]])
    both, causes = np.concatenate([postures, mirrored]), np.tile(causes, (2, 1))
    usual = _regress(causes, both)
    left = both - causes @ usual
    covariance = left.T @ left / len(left) + _LEAST_SPREAD**2 * np.eye(size)
    return Habits(usual, np.linalg.cholesky(np.linalg.inv(covariance)), _regress(styles, steps))


def _regress(causes: Array, effects: Array) -> Array:
    return np.linalg.solve(causes.T @ causes + _RIDGE * np.eye(causes.shape[1]), causes.T @ effects)


def _walks(takes: Takes) -> list[tuple[int, Array]]:
    """For each window of upright walking: its performer, and its mean posture, V, H, P, step, width and speed."""
    walks = []
    for stop, length, performer in zip(takes.lengths.cumsum(), takes.lengths, takes.performers, strict=True):
        axes, joints, ground = (
            values[stop - length : stop][TICKS] for values in (takes.axes, takes.joints, takes.ground)
        )
        facing, under = from_yaw(heading(axes, joints, RATE)), smooth(joints[:, FEET].mean(axis=1), 0.3 * RATE) * LEVEL
        under[:, 1] = ground
        seen = (joints - under[:, None]) @ facing
        for start in range(0, len(joints) - _WINDOW_TICKS + 1, _WINDOW_TICKS // 2):
            window = slice(start, start + _WINDOW_TICKS)
            moves = (np.diff(joints[window, HIPS], axis=0)[:, None] @ facing[window][1:])[:, 0] * RATE
            speed, posture = moves[:, 2].mean(), seen[window].mean(axis=0)
            walking = _WALKING[0] < speed < _WALKING[1] and speed > _STRAIGHT * norm(moves * LEVEL).mean()
            if walking and posture[HEAD, 1] > _LOWEST_HEAD and (posture[HANDS, 1] < posture[SHOULDERS, 1]).all():
                walks.append((performer, np.concatenate([posture.ravel(), _described(seen[window]), [np.log(speed)]])))
    return walks


def _described(joints: Array) -> list[float]:
    tensor, apart = torch.from_numpy(joints), joints[:, FEET.start] - joints[:, FEET.start + 1]
    postural = (float(measure(tensor).mean()) for measure in (descriptors.vertical, descriptors.horizontal))
    return [*postural, np.log(float(own_pace(tensor))), np.log(apart[:, 2].std()), np.log(abs(apart[:, 0]).mean())]


def own_pace(joints: torch.Tensor) -> torch.Tensor:
    """The paper's P of joints (..., ticks, JOINTS, 3) as their viewpoint sees them, above the knees."""
    return descriptors.pace(joints[..., _ABOVE_THE_KNEES, :], RATE).mean(dim=-1) + _STILL_PACE
