"""Stepping under hips that are keyed too high for the stride: the heels come up, and the toes stay where they are."""

from math import radians

import numpy as np

from ..maths.rotations import LEVEL, Array, Y, cross, dot, from_rotvec, norm, rotate, unit
from ..maths.signals import saturate, smooth, windows
from ..rig.body import Body
from ..rig.figure import FEET, HIPS_PATH, LEGS, THIGHS
from .plan import Plan
from .pose import Pose

_STRAIGHTEST = 0.995  # of a leg's length
_STEEPEST = radians(65)  # from the toe up to the ankle


def raise_heels(body: Body, plan: Plan, pose: Pose, joints: Array) -> None:
    """Tip each foot about its toe until the leg reaches, wherever the animator's keys leave the ankle free."""
    if plan.heel_slack is None:
        return
    fps, ankles, feet = plan.timeline.fps, pose.targets[:, LEGS], pose.rotations[:, FEET]
    to_ankles = -rotate(feet, body.toe_offsets / body.scale)
    back = unit(to_ankles * LEVEL)
    to_thighs = joints[:, THIGHS] - ankles + to_ankles

    def steepness(vectors: Array) -> Array:
        return np.arctan2(vectors[..., 1], dot(vectors, back))

    # The ankle goes round the toe, so the law of cosines says how nearly it must point at the thigh.
    leg, foot = _STRAIGHTEST * body.limb_lengths[LEGS] / body.scale, norm(to_ankles)
    in_plane = np.hypot(to_thighs[..., 1], dot(to_thighs, back))
    cosine = (dot(to_thighs, to_thighs) + foot**2 - leg**2) / (2 * foot * in_plane + 1e-9)
    needed = np.minimum(steepness(to_thighs) - np.arccos(cosine.clip(-1, 0.95)), _STEEPEST)

    hips_are_fixed = 1 - saturate(3 * plan.pin.slack[:, HIPS_PATH])
    stepping = saturate(4 * smooth(1 - pose.planted.min(axis=1, keepdims=True), 0.2 * fps) - 0.2)
    angles = np.maximum(needed - steepness(to_ankles), 0) * hips_are_fixed * stepping
    # Widened before it is blurred, so that the blur takes nothing from the peak.
    angles = smooth(windows(angles, round(0.09 * fps)).max(axis=1), 0.045 * fps) * saturate(6 * plan.heel_slack)
    turns = from_rotvec(angles[..., None] * cross(back, Y))
    ankles += rotate(turns, to_ankles) - to_ankles
    feet[:] = turns @ feet
