"""Clips that walk in place, and the travel that their planted feet tell of."""

from dataclasses import replace

import numpy as np

from .maths.layout import outer
from .maths.rotations import LEVEL, Array, norm
from .maths.signals import slope
from .motion import Motion
from .rig.body import Body
from .rig.figure import FEET, HIPS, TOES

_IN_PLACE, SLOWEST_WALK = 0.1, 0.12  # m/s
_ON_BELT = 0.03  # m over the lowest that a sole gets


def travelling(body: Body, clip: Motion) -> Motion:
    """A clip that walks in place, going over the ground instead. Any other is as it was."""
    belt = belt_velocity(body.joints(clip) / body.scale, clip.fps) * body.scale if len(clip.heads) > 2 else np.zeros(3)
    return replace(clip, heads=clip.heads - outer(np.arange(len(clip.heads)) / clip.fps, belt)[:, None])


def belt_velocity(joints: Array, fps: float) -> Array:
    """The velocity (3,) of the ground under a body that walks in place."""
    if norm(np.ptp(joints[:, HIPS] * LEVEL, axis=0)) > _IN_PLACE * (2 + len(joints) / fps):
        return np.zeros(3)
    soles = joints[:, FEET.start : TOES.stop]
    heights = soles[..., 1] - soles[..., 1].min(axis=0)
    lower = heights.reshape(-1, 2, 2) <= heights.reshape(-1, 2, 2)[..., ::-1]
    belt = np.median(slope(soles)[(heights < _ON_BELT) & lower.reshape(-1, 4)], axis=0) * fps * LEVEL
    return belt if norm(belt) > SLOWEST_WALK else np.zeros(3)
