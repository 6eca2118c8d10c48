"""The figure's pose carried over to the rig's own proportions, on every frame."""

import numpy as np

from ..rig import figure
from ..rig.body import Body
from ..rig.figure import ARMS, CHEST, FEET, HANDS, HIPS, HIPS_PATH, LEGS, SHOULDERS, THIGHS
from ..rotations import Array, chunks, from_axes, norm
from .features import RATE
from .plan import Plan
from .pose import Paths, Pose, Sketch
from .signals import lerp, smooth, smoothstep, spline
from .style import shape_arms


def retarget(body: Body, plan: Plan, paths: Paths, plain: Sketch, styled: Sketch) -> Pose:
    """`styled` is `plain` with a posture added. That carries the hands along only where no key holds them."""
    timeline, pin, ticks = plan.timeline, plan.pin, len(plain.root)
    joints = body.pose_joints(np.concatenate([plain.rotations, styled.rotations])) / body.scale
    # Stand where the figure stands, though the thighs and shins may divide the leg differently.
    fit = (figure.forward_kinematics(plain.rotations)[:, FEET] - joints[:ticks, FEET]).mean(axis=1)
    fit[:, 1] += _stand_tall(body, plan, paths, joints[:ticks] + (plain.root + fit)[:, None])
    roots = np.stack([plain.root, styled.root]) + fit
    carried = joints.reshape(2, ticks, -1, 3)[:, :, figure.PATHS] + roots[:, :, None]
    carried[:, :, HIPS_PATH] = roots
    if timeline.sliders[:, 0].any():
        arms, lengths = joints[ticks:, HANDS] - joints[ticks:, SHOULDERS], body.limb_lengths[ARMS] / body.scale
        carried[1, :, ARMS] += shape_arms(timeline.sliders, arms, lengths, styled.rotations[:, CHEST])

    plain_points, styled_points = spline(carried.swapaxes(0, 1), timeline.frame_ticks).swapaxes(0, 1)
    points = pin.through(plain_points, plan.keys.positions) + pin.slack * (styled_points - plain_points)
    rotations = spline(styled.rotations, timeline.frame_ticks)
    for part in chunks(timeline.frames):
        rotations[part] = from_axes(rotations[part, ..., 0], rotations[part, ..., 1])
    points[:, LEGS] = paths.points[:, LEGS]
    toes_planted = smoothstep(0.65 + 0.35 * spline(styled.toe_logits, timeline.frame_ticks))
    return Pose(
        rotations=rotations,
        root=points[:, HIPS_PATH],
        targets=points[:, :HIPS_PATH],
        planted=paths.planted,
        toes_planted=np.maximum(toes_planted, paths.planted),
        ground=lerp(plan.ground, timeline.frame_ticks),
    )


def _stand_tall(body: Body, plan: Plan, paths: Paths, joints: Array) -> Array:
    """How far to raise the hips at each tick. Capture stands on softer knees than looks right on a rig."""
    ticks = plan.timeline.ticks
    legs = norm(lerp(paths.points[:, LEGS], ticks) - joints[:, THIGHS])
    room = np.maximum((0.993 * body.limb_lengths[LEGS] / body.scale - legs).min(axis=1), 0)
    standing = smooth(lerp(paths.planted.min(axis=1), ticks), 0.25 * RATE) ** 2
    return 0.85 * standing * room * np.exp(-((room / 0.085) ** 4))


def place_hips(body: Body, plan: Plan, pose: Pose) -> None:
    """A hips key places the rig's own hips joint, which turns about the middle of the thighs."""
    if plan.keys.keyed[HIPS_PATH]:
        offset = body.pose_joints(pose.rotations)[:, HIPS] - (0, body.rest[HIPS, 1] - body.root[1], 0)
        pose.root -= offset / body.scale
