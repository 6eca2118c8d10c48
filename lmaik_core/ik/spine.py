"""Laying the drafted spine between two keys of the trunk."""

import numpy as np

from ..maths.layout import zeros
from ..maths.rotations import Array, between, compose, cross, dot, from_rotvec, norm, to_rotvec, unit
from ..maths.signals import shortened, smooth
from ..plan.plan import Plan
from ..rig.body import Body
from ..rig.figure import CHEST, CHEST_PATH, CLAVICLES, HEAD_PATH, HIPS, HIPS_PATH, PATHS, SEGMENTS, TRUNK
from ..rig.pose import Pose
from .time_scales import QUICK

_TRUNK_ALONE = (np.arange(SEGMENTS) < TRUNK.stop)[:, None]  # the limbs go on hanging
_ROUNDING, _DEEPEST_CURL = np.radians(5), np.radians([35, 10])  # the second has a margin


def aim_trunk(body: Body, plan: Plan, pose: Pose, joints: Array, targets: Array) -> Pose | None:
    """Curl and tip the trunk from keyed hips to a keyed chest or head, if there are both. `targets` are by path.

    A sketch may be far from those keys, and the trunk's solver would correct that only on and beside them.
    """
    path = CHEST_PATH if plan.weights[:, CHEST_PATH].any() else HEAD_PATH
    weights = plan.weights[:, HIPS_PATH] * plan.weights[:, path]
    for segment in plan.turns.keys() & {HIPS, CHEST}:
        weights = weights * (1 - plan.turns[segment].weights)
    if not weights.any():
        return None
    wanted = targets[:, path] - targets[:, HIPS_PATH]
    curls = _curls(joints[:, : PATHS[path] + 1], pose.rotations[:, HIPS, :, 0], norm(wanted))
    curls = smooth(curls * weights[:, None, None], QUICK * plan.timeline.fps)
    rotations = compose(from_rotvec(curls), pose.rotations)
    spine = np.diff(body.pose_joints(rotations)[:, [HIPS, PATHS[path]]], axis=1)[:, 0]
    tips = weights[:, None] * to_rotvec(between(unit(spine), unit(wanted)))
    rotations = compose(from_rotvec(tips[:, None] * _TRUNK_ALONE), rotations)
    return Pose(rotations, joints[:, HIPS] - body.pose_joints(rotations)[:, HIPS])


def _curls(spine: Array, left: Array, span: Array) -> Array:
    """Rotation vectors (frames, SEGMENTS, 3) that deepen or flatten the curve of some joints until it has that span.

    The trunk's solver is poor at this: near straight, a small bend changes the span by nothing.
    """
    bones = np.diff(spine, axis=1)
    lengths, chord = norm(bones), unit(spine[:, -1:] - spine[:, :1])
    angles = cross(chord, unit(bones))
    # A straight back has no curve to deepen, and rounds forwards.
    rounder = angles + _ROUNDING * np.linspace(-1, 1, bones.shape[1])[:, None] * left[:, None]
    lacking = np.maximum(lengths.sum(axis=1) - span, 0)
    scales = np.sqrt(2 * lacking / ((lengths * dot(rounder, rounder)).sum(axis=1) + 1e-9))
    curls = zeros(len(spine), SEGMENTS, 3)
    curls[:, : bones.shape[1]] = shortened(scales[:, None, None] * rounder - angles, *_DEEPEST_CURL)
    curls[:, CLAVICLES] = curls[:, CHEST, None]
    return curls
