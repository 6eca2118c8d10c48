"""Swivelling the elbows, so that they neither flip nor enter the body."""

from typing import NamedTuple

import numpy as np

from ..maths.rotations import Array, cross, dot, unit
from ..maths.signals import smooth, summed
from ..rig.volumes import Volumes, penetration, place_capsules
from .time_scales import GENTLE

_ESCAPE_ROUNDS = 2
_DAMPING = 0.1  # m a radian


class Circles(NamedTuple):
    """Where each elbow or knee can be. Its pole is the unit vector to it from the centre."""

    centres: Array  # (frames, limbs, 3)
    radii: Array  # (frames, limbs, 1)
    aim: Array  # (frames, limbs, 3) square to each circle

    def swivel(self, poles: Array, angles: Array) -> Array:
        return np.cos(angles)[..., None] * poles + np.sin(angles)[..., None] * cross(self.aim, poles)


def clear_elbows(volumes: Volumes, joints: Array, rotations: Array, arms: Circles, poles: Array, fps: float) -> Array:
    """The arms' poles (frames, 2, 3), for a trunk that has those joints and rotations."""
    capsules, blur = place_capsules(volumes, joints, rotations), GENTLE * fps
    poles = _unflipped(arms, poles, blur)
    for _ in range(_ESCAPE_ROUNDS):
        if not (escape := _escape(volumes, capsules, arms, poles)).any():
            break
        # Blurred in time, since neighbouring frames may otherwise leave by opposite sides.
        poles = arms.swivel(poles, smooth(escape, blur))
    return poles


def _unflipped(arms: Circles, poles: Array, blur: float) -> Array:
    """Any sudden swivel takes a moment, so that an elbow swings round and never flips."""
    swivels = np.arctan2(dot(poles[1:], cross(arms.aim, poles)[:-1]), dot(poles[1:], poles[:-1]))
    so_far = summed(swivels)
    return arms.swivel(poles, smooth(so_far, blur) - so_far)


def _escape(volumes: Volumes, capsules: Array, arms: Circles, poles: Array) -> Array:
    """A damped Newton step (frames, 2), in radians of swivel, that takes each elbow off the body's surface."""
    away, depths = penetration(volumes, capsules, arms.centres + arms.radii * poles)
    depths = np.maximum(depths + volumes.forearm_radius, 0)
    gain = dot(arms.radii * cross(arms.aim, poles), unit((away * depths[..., None]).sum(axis=2)))
    return depths.max(axis=2) * gain / (gain**2 + _DAMPING**2)
