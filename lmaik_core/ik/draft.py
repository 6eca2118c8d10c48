"""The sketch carried over to the rig's own proportions, with a target for every path."""

from dataclasses import dataclass

import numpy as np

from ..learned.paths import Paths
from ..learned.sketch import Sketch
from ..learned.ticks import Ticks
from ..maths.layout import outer, zeros
from ..maths.rotations import Array, Y, compose, from_axes, from_rotvec, middle, norm
from ..maths.signals import fade, mix, saturate, smooth, soft_limit, unrippled
from ..plan.keys import pin
from ..plan.plan import Plan
from ..rig import figure
from ..rig.body import Body
from ..rig.figure import ARMS, ELBOWS, FEET, HANDS, HIPS_PATH, LEGS, PATHS, SHOULDERS, THIGHS, TRUNK
from ..rig.pose import Pose
from .aim import Aims, look_with_body, turn_trunk
from .feet import STRAIGHTEST, Feet, unlock_knees
from .load import counterpoise
from .low_feet import lay_feet
from .slopes import descent_dip
from .spine import aim_trunk
from .time_scales import QUICK

_UNWEIGHTED = 0.12  # m by which a leg that bears nothing may be overstretched before it has a say in the hips' height
_OVERBENT, _MOST_OVERBENT = 0.27, np.radians(6)
_LEAST_BEND, _DEEP_BEND = np.radians(5), np.radians([90, 40])
_SAY_OF_THE_AIR = 0.02  # against 1 for a leg that bears weight: in a long flight the sketch's own height stands
_STEEPEST_LEG = 0.5  # the cosine past which a leg is no prop, and the hips' height says little of its knee


@dataclass(frozen=True, eq=False)
class Draft:
    """A pose that is near to every goal. Its limbs only hint at how they will bend."""

    pose: Pose
    joints: Array  # of that pose
    targets: Array  # (frames, PATHS, 3): through every key, and elsewhere as the pose has them
    feet: Feet
    legs: Array  # (frames, 2): from each hip to its ankle, as the sketch bends the knee


def draft(body: Body, plan: Plan, paths: Paths, sketch: Sketch) -> Draft:
    plain, curve = sketch.plain.joints(body), sketch.ticks.curve
    # Stand where the figure stands, though the thighs and shins may divide the leg differently.
    fit = sketch.plain.root + middle(
        figure.forward_kinematics(sketch.plain.rotations, figure.LEVERS[..., FEET]) - plain[:, FEET]
    )
    style = curve((sketch.styled.joints(body) - plain)[:, PATHS])
    aims = Aims.of(plan)
    pose = look_with_body(body, aims, turn_trunk(aims, Pose(_on_frames(sketch), curve(sketch.styled.root + fit))))
    pose = _under_load(body, plan, pose) if plan.timeline.loads.any() else pose
    joints, legs = pose.joints(body), _leg_lengths(body, plain, sketch.ticks)

    feet = lay_feet(
        body, plan, pose, paths.points[:, LEGS], curve(sketch.plain.rotations[:, FEET]), paths.planted, sketch.toes_rest
    )
    thighs = curve(plain[:, THIGHS] + fit[:, None])
    # A style may raise the hips only until that knee is straight.
    risen = norm(joints[:, THIGHS] - feet.ankles) - norm(thighs - feet.ankles)
    too_far = np.maximum(risen - np.maximum(STRAIGHTEST * body.limb_lengths[LEGS] / body.scale - legs, 0), 0)
    shift = outer(_stance_height(thighs, legs - too_far, feet, plan.timeline.fps), Y)
    shift -= outer(descent_dip(body, plan, feet, thighs + shift[:, None]), Y)
    # A move that sits or kneels knows the height of its hips better than its bent knees do.
    bends = 2 * np.arccos(saturate((legs * body.scale / body.limb_lengths[LEGS]).max(axis=1)))
    shift *= 1 - (plan.played * fade(bends, _DEEP_BEND[1] / 2, _DEEP_BEND[1]))[:, None]
    feet = unlock_knees(plan, feet, joints[:, THIGHS] + shift[:, None], legs)
    if plan.weights[:, HIPS_PATH].any():
        points = joints[:, PATHS] + shift[:, None]
        shift = shift + (_pinned(plan, points, style) - points)[:, HIPS_PATH]
    pose, joints = Pose(pose.rotations, pose.root + shift), joints + shift[:, None]
    strayed = _strayed(paths, sketch)
    targets = _pinned(plan, joints[:, PATHS] + strayed, style)
    if aimed := aim_trunk(body, plan, pose, joints, targets):
        pose, joints = aimed, aimed.joints(body)
        targets = _pinned(plan, joints[:, PATHS] + strayed, style)
    targets[:, LEGS] = feet.ankles
    return Draft(pose, joints, targets, feet, legs)


def _under_load(body: Body, plan: Plan, pose: Pose) -> Pose:
    timeline, joints = plan.timeline, pose.joints(body)
    hands = mix(joints[:, HANDS], plan.lines[:, ARMS], 1 - plan.slack[:, ARMS])
    turns, shift = counterpoise(timeline.loads, joints, pose.rotations, hands, timeline.fps)
    for part in (SHOULDERS, ELBOWS, HANDS):
        turns[:, part] *= 1 - plan.weights[:, ARMS, None]
    return Pose(compose(from_rotvec(turns), pose.rotations), pose.root + shift)


def _strayed(paths: Paths, sketch: Sketch) -> Array:
    """(frames, PATHS, 3): what takes the sketch's hands back to a guide's paths, which the Synthesizer blunts."""
    hands = sketch.plain.root[:, None] + figure.forward_kinematics(sketch.plain.rotations, figure.LEVERS[..., HANDS])
    strayed = zeros(*paths.points.shape)
    strayed[:, ARMS] = (paths.points[:, ARMS] - sketch.ticks.curve(hands)) * paths.followed[..., None]
    return strayed


def _on_frames(sketch: Sketch) -> Array:
    rotations = sketch.ticks.curve(sketch.styled.rotations)
    rotations += sketch.detail
    rotations[:, TRUNK] = from_axes(rotations[:, TRUNK, :, 0], rotations[:, TRUNK, :, 1])
    return rotations


def _leg_lengths(body: Body, joints: Array, ticks: Ticks) -> Array:
    """On every frame, from joints at the ticks. By way of the knee's angle, since a length would snap it straight."""
    whole = body.limb_lengths[LEGS] / body.scale
    bends = 2 * np.arccos(saturate(norm(joints[:, THIGHS] - joints[:, FEET]) / whole))
    # Most capture is too bent, and some of that stays: on the cleanest walks, a knee of 19 degrees comes out as 25.
    bends -= soft_limit(_OVERBENT * bends, _MOST_OVERBENT, _MOST_OVERBENT / 2) * fade(bends, *_DEEP_BEND)
    return whole * np.cos(np.maximum(ticks.curve(bends), _LEAST_BEND) / 2)


def _pinned(plan: Plan, points: Array, style: Array) -> Array:
    """Pinning takes out whatever is added evenly between two keys, so the style is put back where there is slack."""
    plain = points - style
    # A spline through the ticks turns mostly on them, which shows in a quick hand.
    hips = plain[:, HIPS_PATH, None]
    eased = hips + unrippled(plain[:, ARMS] - hips, QUICK * plan.timeline.fps)
    plain[:, ARMS] = mix(eased, plain[:, ARMS], plan.played)
    return mix(plain, pin(plain, plan.keys, plan.gaps, plan.timeline.fps), plan.weights) + plan.slack[..., None] * style


def _stance_height(thighs: Array, lengths: Array, feet: Feet, fps: float) -> Array:
    """How far to raise the hips, for the knee that bears the weight to have the sketch's angle.

    A straight knee cannot come from a predicted height: 8 mm too low is 16 degrees.
    """
    legs = thighs - feet.ankles
    upright = np.maximum(legs[..., 1] / (norm(legs) + 1e-9), _STEEPEST_LEG)
    rises = (lengths - norm(legs)) / upright
    bearing = feet.planted * (upright - _STEEPEST_LEG) / (1 - _STEEPEST_LEG)
    bearing = np.minimum(2 * bearing, 1)
    rise = (rises + _UNWEIGHTED * (1 - bearing)).min(axis=1)
    weight, blur = bearing.max(axis=1) ** 2 + 1e-3, QUICK * fps
    lowest = np.minimum(rise, (rises * bearing).sum(axis=1) / (bearing.sum(axis=1) + 1e-3))
    return smooth(lowest * weight, blur) / smooth(weight + _SAY_OF_THE_AIR, blur) * (1 + _SAY_OF_THE_AIR)
