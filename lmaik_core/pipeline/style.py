"""The part of each slider that is drawn rather than learned.

Capture seldom holds the same keys performed in opposite ways, so the networks alone give a style that can be measured
but hardly seen. These gestures push it far enough to read at a glance. Angles are in degrees, lengths in metres.
"""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from ..rig import figure
from ..rig.figure import ARMS, CHEST, CLAVICLES, HIPS, HIPS_PATH, JOINTS, LEGS, MIRRORED, SEGMENTS, UPPER
from ..rotations import Array, dot, from_rotvec, from_yaw, inverse, rotate, to_rotvec, unit
from .features import RATE
from .plan import Plan
from .signals import lerp, saturate, slope, smooth, smoothstep

if TYPE_CHECKING:
    from .inference import Sketch

_SIDES = np.array([1.0, -1.0])


def _posture(**turns: tuple[float, float, float]) -> Array:
    """Rotation vectors (SEGMENTS, 3) in the hips' axes: +X tips forwards. A left segment's is mirrored to the right."""
    rotvecs = np.zeros((SEGMENTS, 3))
    for name, degrees in turns.items():
        joint = JOINTS.index(name)
        rotvecs[MIRRORED[joint]] = np.radians(degrees) * (1, -1, -1)
        rotvecs[joint] = np.radians(degrees)
    return rotvecs


# Sinking, rising, enclosing, spreading.
_POSTURES = np.array(
    [
        _posture(hips=(2, 0, 0), spine=(10, 0, 0), chest=(25, 0, 0), neck=(42, 0, 0), head=(42, 0, 0), left_clavicle=(25, -10, -12)),
        _posture(spine=(-3, 0, 0), chest=(-7, 0, 0), neck=(-10, 0, 0), head=(-12, 0, 0), left_clavicle=(-7, 4, 4)),
        _posture(spine=(3, 0, 0), chest=(11, 0, 0), neck=(14, 0, 0), head=(10, 0, 0), left_clavicle=(11, -28, 6)),
        _posture(spine=(-3, 0, 0), chest=(-8, 0, 0), neck=(-5, 0, 0), head=(-4, 0, 0), left_clavicle=(-8, 10, 6)),
    ]
)  # fmt: skip
_ROOT_SHIFTS = np.array([[0, -0.12, -0.045], [0, 0.035, 0.01], [0, 0, -0.025], [0, 0, 0.02]])
_FLOURISH_HERTZ = np.array([0.31, 0.43, 0.53, 0.37, 0.61, 0.71])
_SEED_FLOURISH = 0.22


def shape_paths(plan: Plan, points: Array, planted: Array) -> Array:
    """Restyle the hands and the swinging feet between their keys. The Synthesizer then makes the body follow."""
    timeline, pin = plan.timeline, plan.pin
    if not timeline.sliders[:, :3].any():
        return points
    rising, spreading, sudden, _ = lerp(timeline.sliders, timeline.frame_ticks).T[..., None, None]
    axes = from_yaw(lerp(plan.yaws, timeline.frame_ticks))
    local = (points - points[:, HIPS_PATH, None]) @ axes
    hands, offsets = local[:, ARMS], np.zeros_like(local)

    # Rising lengthens the arms and sinking folds them.
    arms = hands - np.array([[0.13, 0.47, 0], [-0.13, 0.47, 0]])
    offsets[:, ARMS] = rising * np.where(rising > 0, 0.12 * unit(arms), 0.1 * arms + (0, 0, -0.05))
    out = np.array([[0.36, 0.14, 0], [-0.36, 0.14, 0]])
    gathered = np.array([[0.05, 0.12, 0.24], [-0.05, 0.12, 0.24]])
    offsets[:, ARMS] += np.where(spreading > 0, spreading * out, spreading * (hands - gathered) * (0.9, 0.3, 0.55))

    offsets[:, ARMS] += sudden * np.where(sudden > 0, 1.3, 0.7) * (hands - smooth(hands, 0.4 * timeline.fps))
    shaped = points + pin.slack * (offsets @ inverse(axes))
    shaped[:, ARMS] += np.maximum(sudden, 0) * _wind_up(plan, local)[:, ARMS] @ inverse(axes)

    start, end = plan.keys.at(plan.keys.before)[:, LEGS], plan.keys.at(plan.keys.after)[:, LEGS]
    lift = np.maximum(points[:, LEGS, 1] - np.maximum(start, end)[..., 1], 0)
    shaped[:, LEGS, 1] += sudden[..., 0] * 0.5 * lift * smoothstep(lift / 0.04)
    return shaped


def _wind_up(plan: Plan, local: Array) -> Array:
    """Drawing back before a move and overshooting at its end, in gaps of about the length of one gesture."""
    keys, pin = plan.keys, plan.pin
    move = keys.at(keys.after, local) - keys.at(keys.before, local)
    seconds = ((keys.after - keys.before) / plan.timeline.fps)[..., None]
    gesture = smoothstep(seconds / 0.6 - 0.5) * (1 - smoothstep(seconds / 2 - 1.5)) * pin.freedom * keys.keyed[:, None]
    shape = -np.sin(2 * np.pi * pin.share) * np.sin(np.pi * pin.share)
    return 0.55 * gesture * shape * move / np.sqrt(1 + dot(move, move) / 0.5**2)[..., None]


def shape_body(plan: Plan, sketch: "Sketch", flourishes: Array) -> "Sketch":
    """The sketch with the sliders' postures, accents and flourishes added."""
    timeline = plan.timeline
    rising, spreading, sudden, unusual = timeline.sliders.T
    hips = sketch.rotations[:, HIPS]
    facing = from_yaw(np.arctan2(-hips[:, 2, 0], hips[:, 0, 0]))
    ends = np.maximum(np.stack([-rising, rising, -spreading, spreading], axis=1), 0)
    # A body that is already bent over has less room to slump.
    turns = (ends * saturate(1.3 * sketch.rotations[:, CHEST, 1, 1:2]) @ _POSTURES.reshape(4, -1)).reshape(
        -1, SEGMENTS, 3
    )
    ends[:, 0] *= 0.4 + 0.6 * ends[:, 0]  # the shoulders sink first, and the knees last
    root = sketch.root + rotate(facing, ends @ _ROOT_SHIFTS)

    if timeline.seed or unusual.any():
        seconds = (timeline.ticks[:, None] - timeline.baked.start) / timeline.fps
        phases = np.random.default_rng([timeline.seed, 1]).uniform(0, 2 * np.pi, (2, len(flourishes)))
        waves = np.sin(2 * np.pi * seconds * _FLOURISH_HERTZ * np.array([1, 0.6])[:, None, None] + phases[:, None])
        amounts = unusual[:, None] * waves[0] + _SEED_FLOURISH * bool(timeline.seed) * waves[1]
        turns += (amounts @ flourishes.reshape(len(flourishes), -1)).reshape(turns.shape)
        root += rotate(facing, counterweight(np.einsum("tf,fsi->tsi", amounts, flourishes)))

    turns = turns @ inverse(facing)
    if sudden.any():
        gain = (sudden * np.where(sudden > 0, 1.3, 0.7))[:, None]
        velocity = slope(sketch.root)
        root += gain * _ripple(velocity)
        trunk = sketch.rotations[:, : UPPER.start]
        spin = to_rotvec(trunk @ inverse(smooth(trunk, 0.4 * RATE)))
        turns[:, : UPPER.start] += gain[..., None] * 0.6 * spin
    turns[:, CLAVICLES] += _shrug(sketch.rotations)
    return replace(sketch, rotations=from_rotvec(turns) @ sketch.rotations, root=root)


def _ripple(velocity: Array) -> Array:
    """A path's bounce and sway: what is left of it without its steady travel."""
    wander = (velocity - smooth(velocity, 0.4 * RATE)).cumsum(axis=0)
    return wander - smooth(wander, 0.6 * RATE)


def counterweight(turns: Array) -> Array:
    """The shift of the hips that keeps the body over its feet when its trunk tips by `turns` (..., SEGMENTS, 3)."""
    tip = turns[..., : CHEST + 1, :].sum(-2)
    return 0.05 * (tip[..., [2, 1, 0]] * np.array([1, 0, -1]))


def _shrug(rotations: Array) -> Array:
    """The shoulders rise with a raised arm. Most capture has no clavicles to learn this from."""
    up = rotations[:, CHEST, None, :, 1]
    arms = rotations[:, figure.SHOULDERS, :, 0] * _SIDES[:, None]
    raised = smoothstep((dot(arms, up) + 0.3) / 1.2) * np.radians(25) * _SIDES
    return raised[..., None] * rotations[:, CHEST, None, :, 2]


def pole_bias(sliders: Array, rotations: Array) -> Array:
    """(frames, 4, 3): elbows and knees turn out to spread, and in to enclose."""
    spreading = sliders[:, 1, None]
    amounts = spreading * np.where(spreading > 0, (0.9, -0.9, 0.45, -0.45), (0.5, -0.5, 0.25, -0.25))
    return amounts[..., None] * rotations[..., 0][:, [CHEST, CHEST, HIPS, HIPS]]
