"""Swivelling the elbows, so that they neither flip nor enter the body."""

from typing import NamedTuple

import numpy as np

from ..maths.layout import pick, zeros
from ..maths.rotations import MIRROR, Array, cross, dot, reject, unit
from ..maths.signals import fade, smooth, summed, widen
from ..rig.figure import CHEST
from ..rig.volumes import Volumes, penetration, place_capsules

_SWIVEL_SECONDS = 0.125
_PULLS = np.array([0, 0.15, 0.35, 0.6, 0.9, 1.3, 2, 3])  # outwards, against 1 for the drafted side
_BLOCKED_FROM = 0.03  # m further inside than an elbow has to be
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
    capsules, blur = place_capsules(volumes, joints, rotations), _SWIVEL_SECONDS * fps
    outwards = reject(MIRROR[:, None] * rotations[:, None, CHEST, :, 0], arms.aim)
    poles = _spread(arms, _drawn_out(volumes, capsules, arms, poles, outwards, blur), blur)
    for _ in range(_ESCAPE_ROUNDS):
        if not (escape := _escape(volumes, capsules, arms, poles)).any():
            break
        # Blurred in time, since neighbouring frames may otherwise leave by opposite sides.
        poles = arms.swivel(poles, smooth(escape, blur))
    return poles


def _spread(arms: Circles, poles: Array, blur: float) -> Array:
    """Any sudden swivel takes a moment, so that an elbow swings round and never flips."""
    swivels = np.arctan2(dot(poles[1:], cross(arms.aim, poles)[:-1]), dot(poles[1:], poles[:-1]))
    so_far = summed(swivels)
    return arms.swivel(poles, smooth(so_far, blur) - so_far)


def _drawn_out(volumes: Volumes, capsules: Array, arms: Circles, poles: Array, outwards: Array, blur: float) -> Array:
    """An elbow that is deep inside has no nearest way out, so it goes to its own side until it is clear."""
    depths = penetration(volumes, capsules, arms.centres + arms.radii * poles)[1]
    if not len(inside := np.flatnonzero(depths.max(axis=(1, 2)) > 0)):
        return poles
    drafted, out, centres, radii = (pick(values, inside)[:, :, None] for values in (poles, outwards, *arms[:2]))
    depths = penetration(volumes, pick(capsules, inside), centres + radii * unit(drafted + _PULLS[:, None] * out))[1]
    pulls = zeros(*poles.shape[:2])
    pulls[inside] = first_clear(_PULLS, depths.max(axis=-1), (0, _BLOCKED_FROM))
    return unit(poles + smooth(widen(pulls, blur), blur)[..., None] * outwards)


def first_clear(tries: Array, depths: Array, blocked_between: tuple[float, float]) -> Array:
    """How far up `tries` a joint must go to be as clear as it can be, from its depth at each (..., tries)."""
    blocked = fade(depths - np.maximum(depths.min(axis=-1, keepdims=True), 0), *blocked_between)
    return np.minimum.accumulate(blocked, axis=-1)[..., :-1] @ np.diff(tries)


def _escape(volumes: Volumes, capsules: Array, arms: Circles, poles: Array) -> Array:
    """A damped Newton step (frames, 2), in radians of swivel, that takes each elbow off the body's surface."""
    away, depths = penetration(volumes, capsules, arms.centres + arms.radii * poles)
    depths = np.maximum(depths + volumes.forearm_radius, 0)
    gain = dot(arms.radii * cross(arms.aim, poles), unit((away * depths[..., None]).sum(axis=2)))
    return depths.max(axis=2) * gain / (gain**2 + _DAMPING**2)
