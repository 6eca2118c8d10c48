"""The figure's pose carried over to the rig's own proportions, on every frame."""

import numpy as np

from ..maths.rotations import Array, chunks, from_axes, norm
from ..maths.signals import smooth, smoothstep
from ..rig import figure
from ..rig.body import Body
from ..rig.figure import ARMS, CHEST, FEET, HANDS, HIPS, HIPS_PATH, LEGS, SHOULDERS, THIGHS, TRUNK
from .features import RATE
from .plan import Plan
from .pose import Paths, Pose, Sketch
from .style import shape_arms

_PATHS = np.array(figure.PATHS)
_BETWEEN_FEET = figure.LEVERS[..., FEET].mean(axis=-1, keepdims=True)


def retarget(body: Body, plan: Plan, paths: Paths, plain: Sketch, styled: Sketch) -> Pose:
    """`styled` is `plain` with a posture added. That carries the hands along only where no key holds them."""
    timeline, pin, ticks = plan.timeline, plan.pin, len(plain.root)
    joints = body.rough_joints(np.concatenate([plain.rotations, styled.rotations]))
    # Stand where the figure stands, though the thighs and shins may divide the leg differently.
    between_feet = figure.forward_kinematics(plain.rotations, _BETWEEN_FEET)[:, 0]
    fit = between_feet - (joints[:ticks, FEET.start] + joints[:ticks, FEET.start + 1]) / 2
    fit[:, 1] += _stand_tall(body, plan, paths, joints[:ticks, THIGHS] + (plain.root + fit)[:, None])
    carried = joints.take(_PATHS, axis=1)
    carried[:, HIPS_PATH] = 0
    carried += np.concatenate([plain.root + fit, styled.root + fit])[:, None]
    if np.count_nonzero(timeline.sliders[:, 0]):
        arms, lengths = joints[ticks:, HANDS] - joints[ticks:, SHOULDERS], body.limb_lengths[ARMS] / body.scale
        carried[ticks:, ARMS] += shape_arms(timeline.sliders, arms, lengths, styled.rotations[:, CHEST])

    del joints  # large, on a long shot
    points = pin.through(timeline.curve(carried[:ticks]), plan.keys.positions)
    points += pin.slack * timeline.curve(carried[ticks:] - carried[:ticks])
    points[:, LEGS] = paths.points[:, LEGS]
    rotations = timeline.curve(styled.rotations)
    # The limbs' rotations are only hints so far, and need not be exact.
    for part in chunks(timeline.frames):
        trunk = rotations[part, TRUNK]
        trunk[:] = from_axes(trunk[..., 0], trunk[..., 1])
    toes_planted = smoothstep(0.65 + 0.35 * timeline.curve(styled.toe_logits))
    return Pose(
        rotations=rotations,
        root=points[:, HIPS_PATH],
        targets=points[:, :HIPS_PATH],
        planted=paths.planted,
        toes_planted=np.maximum(toes_planted, paths.planted),
    )


def _stand_tall(body: Body, plan: Plan, paths: Paths, thighs: Array) -> Array:
    """How far to raise the hips at each tick. Capture stands on softer knees than looks right on a rig."""
    at_ticks = plan.timeline.at_ticks
    legs = norm(at_ticks(paths.points[:, LEGS]) - thighs)
    room = np.maximum(np.minimum(*(body.limb_lengths[LEGS] * (0.993 / body.scale) - legs).T), 0.0)
    standing = smooth(at_ticks(np.minimum(*paths.planted.T)), 0.25 * RATE) ** 2
    return 0.85 * standing * room * np.exp(-((room / 0.085) ** 4))


def place_hips(body: Body, plan: Plan, pose: Pose) -> None:
    """A hips key places the rig's own hips joint, which turns about the middle of the thighs."""
    if plan.keys.keyed[HIPS_PATH]:
        offset = body.pose_joints(pose.rotations)[:, HIPS] - (0, body.rest[HIPS, 1] - body.root[1], 0)
        pose.root -= offset / body.scale
