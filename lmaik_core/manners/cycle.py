"""The phase of a stride, and a body's movement as a function of it. Clips and solves are read alike, at `RATE`."""

from typing import NamedTuple

import numpy as np

from ..learned.features import RATE, Viewpoint
from ..maths.rotations import Array, from_axes, inverse, norm, rotate, to_rotvec
from ..maths.signals import slope, smooth
from ..rig.figure import FEET, forward_kinematics
from .manner import HARMONICS, PARTS

_PHASE_SECONDS, _STRIDE_SECONDS, _PACE_SECONDS = 0.1, 0.6, 0.35
_LEAST_SWING, _LEAST_SPLIT = 0.08, 0.02  # m/s and m between the feet: less is no step
_STEADINESS = 0.3  # of a usual stride's size: a smaller one has a weaker phase
_CAUTION = 0.01  # against harmonics that a short clip says little about


class Cycle(NamedTuple):
    posture: Array  # (PARTS, 3)
    swing: Array  # (2 * HARMONICS, PARTS, 3)


def stride_phase(ankles: Array, view: Viewpoint) -> Array:
    """Complex numbers (ticks,): at angle 0 the left foot swings past, and at a quarter turn it leads.

    They are 1 long in a steady walk and shrink to nothing at rest. Walking backwards, they go round the other way.
    """
    swinging = -np.diff(norm(slope(ankles)))[:, 0] * RATE
    split = -np.diff(view.to_local(ankles)[..., 2])[:, 0]
    signals = smooth(np.stack([swinging, split - smooth(split, _STRIDE_SECONDS * RATE)], axis=1), _PHASE_SECONDS * RATE)
    signals /= np.sqrt(2 * smooth(signals**2, _STRIDE_SECONDS * RATE) + np.square([_LEAST_SWING, _LEAST_SPLIT]))
    phase = signals @ (1, 1j)
    return phase * np.hypot(1, _STEADINESS) / np.hypot(abs(phase), _STEADINESS)


def harmonics(phase: Array) -> Array:
    """(ticks, 2 * HARMONICS): the cosines and then the sines."""
    powers = phase[:, None] ** np.arange(1, HARMONICS + 1)
    return np.concatenate([powers.real, powers.imag], axis=1)


def travel(view: Viewpoint) -> Array:
    """The body's velocity (ticks, 3) over a stride or so, as it sees it."""
    return smooth(rotate(inverse(view.axes), slope(view.origins)), _PACE_SECONDS * RATE) * RATE


def fit_cycle(rotations: Array, ankles: Array, phase: Array, weights: Array) -> tuple[Cycle, Array]:
    """From the rotations and ankles that a viewpoint sees. Also returns what is left over, (ticks, PARTS, 3)."""
    shares = weights / weights.sum()
    mean = np.tensordot(shares, rotations, 1)
    mean = from_axes(mean[..., 0], mean[..., 1])
    # The figure stands in the footprints, so the root's height follows from the knees, on any rig's proportions.
    root = (ankles - forward_kinematics(rotations)[:, FEET]).mean(axis=1, keepdims=True)
    values = np.concatenate([to_rotvec(rotations @ inverse(mean)), root, ankles], axis=1).reshape(len(phase), -1)

    basis = np.column_stack([np.ones(len(phase)), harmonics(phase)])
    caution = _CAUTION * np.diag([0, *[1] * 2 * HARMONICS])
    fitted = np.linalg.solve(basis.T * shares @ basis + caution, basis.T * shares @ values)
    left = (values - basis @ fitted).reshape(-1, PARTS, 3)
    fitted = fitted.reshape(-1, PARTS, 3)
    return Cycle(np.concatenate([to_rotvec(mean), fitted[0, len(mean) :]]), fitted[1:]), left
