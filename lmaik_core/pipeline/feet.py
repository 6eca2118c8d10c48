"""Contacts: ankles and toes that stay put while they bear weight, and feet that clear the floor when they do not."""

import numpy as np

from ..rig.body import Body
from ..rig.figure import FEET, LEGS
from ..rotations import MIRROR, Array, Y, between, blend, dot, from_yaw, norm, reject, rotate, to_yaw, unit
from .plan import Plan
from .pose import Pose
from .signals import at_frames, integrate, lerp, saturate, smooth, smoothstep, soft_limit, wrap
from .timeline import ON_FLOOR

_LEAST_LIFT = 0.035
_TOED_OUT = np.radians([5, -5])


def plant_ankles(plan: Plan, ankles: Array, logits: Array) -> tuple[Array, Array]:
    """Stop each ankle where the Interpolator says that it rests, and make up the distance while it swings.

    Returns the paths (frames, 2, 3), and how firmly each ankle is planted (frames, 2).
    """
    keys, fps = plan.keys, plan.timeline.fps
    keyed, key_positions = keys.mask[:, LEGS], keys.positions[:, LEGS]
    start, end = keys.at(keys.before)[:, LEGS], keys.at(keys.after)[:, LEGS]
    way = end - start
    length = norm(way[..., ::2])
    # Whichever foot is the likelier to bear the weight gets the benefit of the doubt.
    favoured = np.tanh(logits - logits[:, ::-1])
    resting = smoothstep(0.9 + 0.5 * (logits + favoured))
    # It takes a very short step for a foot that creeps, so the middle of one always counts as swing.
    resting *= 1 - saturate(2 * np.sin(np.pi * plan.pin.share[:, LEGS, 0]) ** 2) * np.exp(-((length / 0.25) ** 4))
    moving = (1 - np.minimum(resting[1:], resting[:-1]))[..., None]
    steps = (ankles[1:] - ankles[:-1]) * moving
    give = moving * (norm(steps)[..., None] * fps + 0.05) + 1e-4
    ankles = integrate(steps, 1 / give, key_positions, keyed[..., None] * 1e10)

    progress = saturate(dot((ankles - start)[..., ::2], way[..., ::2]) / (length**2 + 1e-9))
    lowest = np.minimum(np.minimum(start, end)[..., 1], lerp(plan.ground, plan.timeline.frame_ticks)[:, None])
    lift = _LEAST_LIFT * smoothstep(length / 0.15) * 4 * progress * (1 - progress)
    ankles[..., 1] = np.maximum(
        ankles[..., 1], lowest + lift * (1 - resting) * saturate(3 * plan.pin.slack[:, LEGS, 0])
    )
    # A step is no higher than its length calls for, however much time it has.
    highest = np.maximum(start, end)[..., 1]
    allowance = 0.03 + 0.14 * np.minimum(length, 1.5) + 0.15 * smoothstep(length - 1.2) + 0.5 * abs(way[..., 1])
    ankles[..., 1] = highest + soft_limit(ankles[..., 1] - highest, allowance, 0.7 * allowance)
    ankles[keyed] = key_positions[keyed]

    speeds = norm(ankles[1:] - ankles[:-1]) * fps
    return ankles, at_frames(1 - smoothstep((speeds - 0.02) / 0.12))


def plant_toes(body: Body, plan: Plan, pose: Pose) -> None:
    """Lay resting feet flat, and roll the others over toes that neither slide nor sink."""
    fps = plan.timeline.fps
    ankles, feet, offsets = pose.targets[:, LEGS], pose.rotations[:, FEET], body.toe_offsets / body.scale
    length, ground = norm(offsets), pose.ground[:, None]
    heights = ankles[..., 1] - ground
    # A foot that rests a little above the floor is on its toes; any higher, it is on a stair.
    on_tiptoe = smoothstep(heights / ON_FLOOR - 0.5) * (1 - smoothstep(heights / ON_FLOOR - 1.5))
    flat = np.maximum(pose.planted, saturate(1.6 * smooth(pose.planted, 0.05 * fps)) ** 2) * (1 - on_tiptoe)
    yaws, standing = _square_up(ankles, to_yaw(feet[..., 0]), pose.planted, fps)
    feet = blend(feet, from_yaw(yaws), flat)

    toes = ankles + rotate(feet, offsets)
    contact = pose.toes_planted
    contact = np.minimum(contact[1:], contact[:-1])[..., None]
    stiffness = (0.06 * fps) ** 2 / ((1 - contact) ** 2 + 1e-9)
    locked = integrate(
        (toes[1:] - toes[:-1]) * (1 - contact), stiffness, toes, 1 + (30 * pose.planted + 300 * standing)[..., None]
    )
    # A moving foot is not wrenched round to keep its toe where it was.
    strain = norm(locked - toes) + 1e-9
    toes += (locked - toes) * (soft_limit(strain, 0.035 + flat, 0.02) / strain)[..., None]
    lowest = np.maximum(np.minimum(ground, ankles[..., 1]) + offsets[:, 1] - 0.005, plan.timeline.floor + 0.003)
    toes[..., 1] = np.maximum(toes[..., 1], lowest)

    # The rig's foot is not the figure's, so an unkeyed ankle gives way to keep the toe in its place.
    reach = toes - ankles
    yielding = saturate(6 * plan.pin.slack[:, LEGS, 0]) * (1 - pose.planted) * pose.toes_planted
    ankles += yielding[..., None] * smooth((norm(reach) - length)[..., None] * unit(reach), 0.02 * fps)
    ankles[..., 1] = np.maximum(ankles[..., 1], ground + np.minimum(heights, 0))
    aim = unit(toes - ankles)
    rise = np.minimum(np.maximum(aim[..., 1], (lowest - ankles[..., 1]) / length), 0.9)
    aim = unit(reject(aim, Y)) * np.sqrt(1 - rise**2)[..., None] + rise[..., None] * Y
    pose.rotations[:, FEET] = between(unit(rotate(feet, offsets)), aim) @ feet


def _square_up(ankles: Array, yaws: Array, planted: Array, fps: float) -> tuple[Array, Array]:
    """Feet that stand side by side point the way that an animator drew them: square to their line, a little toed out.

    Returns the feet's yaws (frames, 2), and how much (frames, 1) they stand so.
    """
    off_square = wrap(yaws - to_yaw(ankles[:, 0] - ankles[:, 1])[:, None] - _TOED_OUT)
    askew = (off_square.mean(axis=1) / np.radians(32)) ** 4 + (abs(off_square).max(axis=1) / np.radians(70)) ** 4
    standing = (smooth(planted.min(axis=1), 0.15 * fps) ** 3 * np.exp(-askew))[:, None]
    # Nor do two planted feet point at each other, as a turn would leave them.
    toed_in = wrap(yaws[:, 1] - yaws[:, 0])
    awkward = (planted.min(axis=1) * smoothstep(toed_in / np.radians(30) - 0.5) * (1 - smoothstep(toed_in - 2)))[
        :, None
    ]
    return yaws - 0.8 * standing * off_square + 0.35 * awkward * toed_in[:, None] * MIRROR, standing + awkward


def toe_rotations(body: Body, pose: Pose) -> Array:
    """(frames, 2, 3, 3): the toes stay level with the floor while the heel comes up behind them."""
    feet, offsets = pose.rotations[:, FEET], body.toe_offsets / body.scale
    clearance = pose.targets[:, LEGS, 1] + rotate(feet, offsets)[..., 1] - offsets[:, 1] - pose.ground[:, None]
    bend = (1 - smoothstep(clearance / 0.08)) * smoothstep(-8 * feet[..., 1, 2])
    return blend(feet, from_yaw(to_yaw(feet[..., 0])), bend)
