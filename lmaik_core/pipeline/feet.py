"""Contacts: ankles and toes that stay put while they bear weight, and feet that clear the floor when they do not."""

from math import radians

import numpy as np

from ..maths.rotations import MIRROR, Array, between, blend, dot, from_yaw, norm, on_ground, rotate, to_yaw
from ..maths.signals import integrate, larger_step, saturate, smooth, smoothstep, soft_limit, wrap
from ..rig.body import Body
from ..rig.figure import FEET, LEGS, ON_FLOOR
from .plan import Plan
from .pose import Pose

_LEAST_LIFT = 0.035
_TOED_OUT = radians(5) * MIRROR
_APART = 0.35 * MIRROR


def plant_ankles(plan: Plan, ankles: Array, logits: Array) -> tuple[Array, Array]:
    """Stop each ankle where the Interpolator says that it rests, and make up the distance while it swings.

    Returns the paths (frames, 2, 3), and how firmly each ankle is planted (frames, 2).
    """
    keys, fps = plan.keys, plan.timeline.fps
    keyed, key_positions = keys.mask[:, LEGS, None], keys.positions[:, LEGS]
    start, end = keys.ends[:, :, LEGS]
    way, rise = on_ground(end - start), end[..., 1] - start[..., 1]
    length = abs(way)
    # Whichever foot is the likelier to bear the weight gets the benefit of the doubt.
    favoured = np.tanh(logits - logits[:, ::-1])
    resting, far, striding = smoothstep(np.array([0.9 + 0.5 * (logits + favoured), length / 0.15, length - 1.2]))
    # It takes a very short step for a foot that creeps, so the middle of one always counts as swing.
    middle = np.minimum(2 * np.sin(np.pi * keys.share[:, LEGS, 0]) ** 2, 1.0)
    swinging = 1 - resting * (1 - middle * np.exp(-((length / 0.25) ** 4)))
    moving = np.maximum(swinging[1:], swinging[:-1])[..., None]
    steps = (ankles[1:] - ankles[:-1]) * moving
    give = moving * (norm(steps)[..., None] * fps + 0.05) + 1e-4
    ankles = integrate(steps, 1 / give, key_positions, keyed * 1e10)

    progress = saturate((on_ground(ankles - start) * way.conj()).real / (length**2 + 1e-9))
    highest = start[..., 1] + np.maximum(rise, 0.0)
    lowest = np.minimum(highest - abs(rise), plan.frame_ground[:, None])
    lift = 4 * _LEAST_LIFT * far * progress * (1 - progress)
    heights = np.maximum(ankles[..., 1], lowest + lift * swinging * np.minimum(3 * plan.pin.slack[:, LEGS, 0], 1.0))
    # A step is no higher than its length calls for, however much time it has.
    allowance = 0.03 + 0.14 * np.minimum(length, 1.5) + 0.15 * striding + 0.5 * abs(rise)
    ankles[..., 1] = highest + soft_limit(heights - highest, allowance, 0.7 * allowance)
    ankles = np.where(keyed, key_positions, ankles)

    speeds = norm(ankles[1:] - ankles[:-1]) * fps
    return ankles, larger_step(smoothstep((0.14 - speeds) / 0.12))


def plant_toes(body: Body, plan: Plan, pose: Pose) -> None:
    """Lay resting feet flat, and roll the others over toes that neither slide nor sink."""
    fps = plan.timeline.fps
    ankles, feet, offsets = pose.targets[:, LEGS], pose.rotations[:, FEET], body.toe_offsets / body.scale
    length, ground = norm(offsets) + 1e-12, plan.frame_ground[:, None]
    heights = ankles[..., 1] - ground
    # A foot that rests a little above the floor is on its toes; any higher, it is on a stair.
    on_tiptoe = smoothstep(1 - abs(heights / ON_FLOOR - 1.5))
    flat = np.maximum(pose.planted, np.minimum(1.6 * smooth(pose.planted, 0.05 * fps), 1.0) ** 2) * (1 - on_tiptoe)
    yaws, standing = _square_up(ankles, to_yaw(feet[..., 0]), pose.planted, fps)
    feet = blend(feet, from_yaw(yaws), flat)

    to_toes = rotate(feet, offsets)
    toes = ankles + to_toes
    free = 1 - np.minimum(pose.toes_planted[1:], pose.toes_planted[:-1])[..., None]
    stiffness, pull = (0.06 * fps) ** 2 / (free**2 + 1e-9), 1 + 30 * pose.planted + 300 * standing
    locking = integrate((toes[1:] - toes[:-1]) * free, stiffness, toes, pull[..., None]) - toes
    # A moving foot is not wrenched round to keep its toe where it was.
    strain = norm(locking) + 1e-9
    toes += locking * (soft_limit(strain, 0.035 + flat, 0.02) / strain)[..., None]
    lowest = np.maximum(np.minimum(ground, ankles[..., 1]) + (offsets[:, 1] - 0.005), plan.timeline.floor + 0.003)
    toes[..., 1] = np.maximum(toes[..., 1], lowest)

    # The rig's foot is not the figure's, so an unkeyed ankle gives way to keep the toe in its place.
    reach = toes - ankles
    yielding = np.minimum(6 * plan.pin.slack[:, LEGS, 0], 1.0) * (1 - pose.planted) * pose.toes_planted
    ankles += yielding[..., None] * smooth((1 - length / (norm(reach) + 1e-12))[..., None] * reach, 0.02 * fps)
    ankles[..., 1] = np.maximum(ankles[..., 1], ground + np.minimum(heights, 0))
    aim = toes - ankles
    rise = np.minimum(np.maximum(aim[..., 1] / (norm(aim) + 1e-12), (lowest - ankles[..., 1]) / length), 0.9)
    aim *= (np.sqrt(1 - rise**2) / (np.hypot(aim[..., 0], aim[..., 2]) + 1e-12))[..., None]
    aim[..., 1] = rise
    pose.rotations[:, FEET] = between(to_toes / length[:, None], aim) @ feet


def _square_up(ankles: Array, yaws: Array, planted: Array, fps: float) -> tuple[Array, Array]:
    """Feet that stand side by side point the way that an animator drew them: square to their line, a little toed out.

    Returns the feet's yaws (frames, 2), and how much (frames, 1) they stand so.
    """
    off_square = wrap(yaws - to_yaw(ankles[:, 0] - ankles[:, 1])[:, None] - _TOED_OUT)
    left, right = off_square.T
    askew = ((left + right) / radians(64)) ** 4 + (np.maximum(abs(left), abs(right)) / radians(70)) ** 4
    both = np.minimum(*planted.T)
    standing = (smooth(both, 0.15 * fps) ** 3 * np.exp(-askew))[:, None]
    squared, toed_in = yaws - 0.8 * standing * off_square, wrap(yaws[:, 1] - yaws[:, 0])
    if not np.count_nonzero(toed_in > radians(15)):
        return squared, standing
    # Nor do two planted feet point at each other, as a turn would leave them.
    awkward = both * smoothstep(np.minimum(toed_in / radians(30) - 0.5, 3 - toed_in))
    return squared + (awkward * toed_in)[:, None] * _APART, standing + awkward[:, None]


def toe_rotations(body: Body, plan: Plan, pose: Pose) -> Array:
    """(frames, 2, 3, 3): the toes stay level with the floor while the heel comes up behind them."""
    feet, offsets = pose.rotations[:, FEET], body.toe_offsets / body.scale
    clearance = pose.targets[:, LEGS, 1] + dot(feet[..., 1, :], offsets) - offsets[:, 1] - plan.frame_ground[:, None]
    bend = np.multiply(*smoothstep(np.array([1 - clearance / 0.08, -8 * feet[..., 1, 2]])))
    return blend(feet, from_yaw(to_yaw(feet[..., 0])), bend)
