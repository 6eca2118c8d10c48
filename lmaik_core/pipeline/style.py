"""The part of each slider that is drawn rather than learned.

Capture seldom holds the same keys performed in opposite ways, so the networks alone give a style that can be measured
but hardly seen. These gestures push it far enough to read at a glance. Angles are in degrees, lengths in metres.
"""

import numpy as np

from ..maths.rotations import MIRROR, Array, dot, from_rotvec, from_yaw, inverse, norm, rotate, to_rotvec, to_yaw, unit
from ..maths.signals import detrend, saturate, slope, smooth, smoothstep, soft_limit
from ..rig.figure import (
    ARMS,
    CHEST,
    CLAVICLES,
    ELBOWS,
    HANDS,
    HEAD,
    HIPS,
    HIPS_PATH,
    JOINTS,
    LEGS,
    MIRRORED,
    SEGMENTS,
    SHOULDERS,
    TRUNK,
)
from .features import RATE
from .plan import Plan
from .pose import Paths, Sketch
from .timeline import Timeline


def _posture(**turns: float | tuple[float, float, float]) -> Array:
    """Rotation vectors for the trunk, in the hips' axes. One number tips forwards; the right mirrors the left."""
    rotvecs = np.zeros((TRUNK.stop, 3))
    for name, degrees in turns.items():
        joint = JOINTS.index(name)
        rotvecs[joint] = np.radians(degrees if isinstance(degrees, tuple) else (degrees, 0, 0))
        rotvecs[MIRRORED[joint]] = rotvecs[joint] * (1, -1, -1)
    return rotvecs


# Sinking, rising, enclosing, spreading, and the squash that comes before a sudden move.
_POSTURES = np.array(
    [
        _posture(hips=2, spine=9, chest=23, neck=42, head=48, left_clavicle=(23, -10, -8)),
        _posture(hips=-1, spine=-3, chest=-6, neck=-9, head=-11, left_clavicle=(-6, 3, -4)),
        _posture(spine=2, chest=10, neck=14, head=11, left_clavicle=(10, -30, 6)),
        _posture(spine=-2, chest=-7, neck=-4, head=-3, left_clavicle=(-7, 9, 4)),
        _posture(hips=4, spine=7, chest=10, neck=10, head=7, left_clavicle=10),
    ]
).reshape(5, -1)
_POSTURE_SLIDERS = np.array([[-1.0, 1, 0, 0, 0], [0, 0, -1, 1, 0], [0, 0, 0, 0, 1], [0, 0, 0, 0, 0]])
_ROOT_SHIFTS = np.array([[0, -0.085, -0.04], [0, 0.03, 0.012], [0, 0, -0.02], [0, 0, 0.015], [0, -0.09, -0.025]])
_OUTWARDS = np.array([[0.3, 0.1, 0], [-0.3, 0.1, 0]])
_GATHERED = np.array([[0.04, 0.0, 0.13], [-0.04, 0.0, 0.13]])  # from the hips
_POLES_OUT, _POLES_IN = np.array([[0.6, -0.6, 0.35, -0.35], [0.55, -0.55, 0.3, -0.3]])
_LIMB_CARRIERS = np.array([CHEST, CHEST, HIPS, HIPS])
_FLOURISH_HERTZ = np.array([0.31, 0.43, 0.53, 0.37, 0.61, 0.71])
_STRAIGHTENED = _posture(hips=0.2, spine=0.35, chest=0.45, neck=0.55, left_clavicle=0.45)[:, 0] / np.radians(1)
_SLIGHT_STOOP = np.radians(20)
_SHRUG = np.radians(25) * MIRROR
_BEND_AND_SINK_LIMITS = np.array([[np.radians(36), 0.14], [np.radians(14.4), 0.05]])[..., None]  # and their margins
_SEED_FLOURISH = 0.22


def _swing_gain(sudden: Array) -> Array:
    """How much of its own swing, bounce or sway a movement gains, or loses."""
    return sudden * np.where(sudden > 0, 1.65, 0.85)


def shape_paths(plan: Plan, points: Array) -> Array:
    """Restyle the hands and the swinging feet between their keys. The Synthesizer then makes the body follow."""
    timeline, pin, keys = plan.timeline, plan.pin, plan.keys
    if not np.count_nonzero(timeline.sliders[:, 1:3]):
        return points
    _, spreading, sudden, _ = timeline.at_frames(timeline.sliders).T[..., None, None]
    axes = from_yaw(timeline.at_frames(plan.yaws))
    local = (points - points[:, HIPS_PATH, None]) @ axes
    hands = local[:, ARMS]
    offsets = spreading * np.where(spreading > 0, _OUTWARDS, (hands - _GATHERED) * (0.85, 0.1, 0.6))
    shaped, moves = points.copy(), pin.slack[:, ARMS] * offsets
    if np.count_nonzero(sudden):
        moves += pin.slack[:, ARMS] * _swing_gain(sudden) * _tamed(hands - smooth(hands, 0.5 * timeline.fps), 0.22)
        # A sudden move draws back before it goes, and overshoots before it arrives.
        start, end = keys.at_ends(local)[:, :, ARMS]
        wind_up = -np.sin(2 * np.pi * keys.share[:, ARMS]) * np.sin(np.pi * keys.share[:, ARMS]) * _gestures(plan)
        moves += np.maximum(sudden, 0.0) * 0.6 * wind_up * _tamed(end - start, 0.5)
        lift = np.maximum(points[:, LEGS, 1] - np.maximum(*keys.ends[:, :, LEGS, 1]), 0.0)
        shaped[:, LEGS, 1] += sudden[..., 0] * 0.5 * lift * smoothstep(lift / 0.04)
    shaped[:, ARMS] += moves @ inverse(axes)
    return shaped


def _gestures(plan: Plan) -> Array:
    """(frames, 2, 1): 1 where a hand crosses a gap of about the length of one gesture."""
    keys = plan.keys
    seconds = keys.span[:, ARMS] * (keys.keyed[ARMS, None] / plan.timeline.fps)
    return smoothstep(seconds / 0.6 - 0.5) * (1 - smoothstep(seconds / 2 - 1.5)) * plan.pin.freedom[:, ARMS]


def _squash(plan: Plan) -> Array:
    """At each tick, how far a sudden body is coiled: before each gesture, after it, and as it lands on each step."""
    timeline, share = plan.timeline, plan.keys.share[:, ARMS]
    coil = np.sin(np.pi * share) ** 2 * np.cos(3.4 * np.pi * (share - 0.29)) * (1.5 - share)
    gestures = _gestures(plan)
    coil = (coil * gestures).sum(axis=1) / np.maximum(gestures.sum(axis=1), 1)
    speeds = norm(slope(timeline.at_ticks(plan.keys.lines[:, LEGS, ::2]))) * RATE
    walking = saturate(smooth(speeds.sum(axis=1), 0.4 * RATE) / 1.2)
    swings = np.sin(np.pi * plan.keys.share[:, LEGS, 0]) ** 2 * ~plan.keys.mask[:, LEGS]
    landing = 1 - timeline.at_ticks(swings.max(axis=1))
    return (1 - walking) * (1.6 * timeline.at_ticks(coil[:, 0])) + 0.4 * walking * smooth(landing, 0.6)


def _upright(plan: Plan, paths: Paths, sketch: Sketch) -> Array:
    """Rotation vectors that take out most of a stoop that nothing asks for. Performers in a studio watch their feet."""
    at_ticks, rotations = plan.timeline.at_ticks, sketch.rotations
    stoop, nod = np.arcsin(saturate(-rotations[:, CHEST : HEAD + 1 : HEAD - CHEST, 1, 2].T))
    hands = at_ticks(paths.points[:, ARMS]) - sketch.root[:, None]
    lowest, farthest = np.minimum(*hands[..., 1].T), np.maximum(*norm(hands).T)
    slight, unbent, by_sides = smoothstep(np.array([2 - stoop / _SLIGHT_STOOP, 10 * lowest + 1.6, 2.8 - 5 * farthest]))
    idle = slight * unbent
    # Only over planted feet, and with the hands by the sides: any other lean is doing work.
    steady = at_ticks(np.maximum(*paths.planted.T)) ** 2 * by_sides
    lifts = (idle * steady * stoop)[:, None] * _STRAIGHTENED
    lifts[:, HEAD] = 0.75 * idle * nod
    return smooth(-lifts, 0.3 * RATE)[..., None] * rotations[:, None, CHEST, :, 0]


def shape_body(plan: Plan, paths: Paths, sketch: Sketch, flourishes: Array) -> Sketch:
    """The sketch carried upright, with the sliders' postures, accents and flourishes added."""
    timeline = plan.timeline
    _, _, sudden, unusual = timeline.sliders.T
    facing, paced = from_yaw(to_yaw(sketch.rotations[:, HIPS, :, 0])), np.count_nonzero(sudden)
    amounts = np.maximum(timeline.sliders.dot(_POSTURE_SLIDERS), 0.0)
    if paced:
        amounts[:, -1] *= _squash(plan)
    # A body that is already bent over has less room to slump.
    room = saturate(1.3 * sketch.rotations[:, CHEST, 1, 1:2])
    turns = (amounts * room).dot(_POSTURES).reshape(len(room), -1, 3)
    amounts[:, 0] *= 0.4 + 0.6 * amounts[:, 0]  # the shoulders sink first, and the knees last
    shifts = amounts.dot(_ROOT_SHIFTS)

    if timeline.seed or np.count_nonzero(unusual):
        postures, turns = turns, _flourish(timeline, flourishes)
        # The hips move the other way, to keep the body over its feet.
        shifts += 0.11 * turns[:, : CHEST + 1, ::-1].sum(axis=1) * (1, 0, -1)
        turns[:, TRUNK] += postures

    # Sliders at their ends must not add up to a body folded in half.
    bent = norm(turns[:, CHEST]) + 1e-9
    eased_bend, sunk = soft_limit(np.array([bent, -shifts[:, 1]]), *_BEND_AND_SINK_LIMITS)
    turns *= (eased_bend / bent)[:, None, None]
    shifts[:, 1] = -sunk
    turns, root = turns @ inverse(facing), sketch.root + rotate(facing, shifts)
    if paced:
        gain, trunk = _swing_gain(sudden)[:, None], sketch.rotations[:, TRUNK]
        root += gain * _ripple(sketch.root)
        sway = to_rotvec(trunk @ inverse(smooth(trunk, 0.7 * RATE)))
        turns[:, TRUNK] += (np.where(gain > 0, 0.7, 1) * gain)[..., None] * sway
    turns[:, CLAVICLES] += _shrug(sketch.rotations)
    turns[:, TRUNK] += _upright(plan, paths, sketch)
    rotations, turned = sketch.rotations.copy(), slice(turns.shape[1])
    rotations[:, turned] = from_rotvec(turns) @ rotations[:, turned]
    return Sketch(rotations, root, sketch.toe_logits)


def _flourish(timeline: Timeline, flourishes: Array) -> Array:
    """Rotation vectors (ticks, SEGMENTS, 3): the learned flourishes on slow waves, for Regularity and for the seed."""
    _, spreading, _, unusual = timeline.sliders.T[..., None]
    seconds = (timeline.ticks[:, None] - timeline.baked.start) / timeline.fps
    phases = np.random.default_rng([timeline.seed, 1]).uniform(0, 2 * np.pi, (2, 1, len(flourishes)))
    waves = np.sin(2 * np.pi * seconds * _FLOURISH_HERTZ * np.array([1, 0.6])[:, None, None] + phases)
    mix = unusual * waves[0] + _SEED_FLOURISH * bool(timeline.seed) * waves[1]
    turns = (mix @ flourishes.reshape(len(flourishes), -1)).reshape(-1, SEGMENTS, 3)

    # An arm has little room to swing towards the body, and less when it is already drawn in.
    arms = turns[:, SHOULDERS] - turns[:, CHEST, None]
    arms[..., 2] *= 0.6 + 0.4 * np.tanh(arms[..., 2] * MIRROR / 0.15)
    arms *= 1 + 0.75 * np.minimum(spreading[..., None], 0)
    turns[:, SHOULDERS] = turns[:, ELBOWS] = turns[:, HANDS] = turns[:, CHEST, None] + arms
    return turns


def _ripple(path: Array) -> Array:
    """A path's bounce and sway: what is left of it without its steady travel."""
    ripple = detrend(path, 0.55 * RATE)
    # A crouch or a leap is the action itself, and not to be doubled.
    return _tamed(ripple, 0.06)


def _tamed(vectors: Array, longest: float) -> Array:
    return vectors / np.sqrt(1 + dot(vectors, vectors) / longest**2)[..., None]


def shape_arms(sliders: Array, arms: Array, lengths: Array, chest: Array) -> Array:
    """How far to move each hand (frames, 2, 3), given the vectors to them from the shoulders.

    Rising lengthens the arms and floats them out from the sides; sinking folds them.
    """
    rising, distances = sliders[:, :1], norm(arms)
    directions = unit(arms + np.maximum(rising, 0)[..., None] * 0.1 * MIRROR[:, None] * chest[:, None, :, 0])
    wanted = distances + rising * np.where(rising > 0, np.minimum(0.8 * (lengths - distances), 0.1), 0.04 * distances)
    return wanted[..., None] * directions - arms


def _shrug(rotations: Array) -> Array:
    """The shoulders rise with a raised arm. Most capture has no clavicles to learn this from."""
    chest = rotations[:, CHEST, None]
    raised = smoothstep(dot(rotations[:, SHOULDERS, :, 0], chest[..., 1]) * (MIRROR / 1.2) + 0.25) * _SHRUG
    return raised[..., None] * chest[..., 2]


def pole_bias(timeline: Timeline, rotations: Array) -> Array:
    """(frames, 4, 3): elbows and knees turn out to spread, and in to enclose."""
    if not np.count_nonzero(timeline.sliders[:, 1]):
        return np.zeros((timeline.frames, len(_LIMB_CARRIERS), 3))
    spreading = timeline.at_frames(timeline.sliders[:, 1:2])
    amounts = spreading * np.where(spreading > 0, _POLES_OUT, _POLES_IN)
    return amounts[..., None] * rotations[..., 0].take(_LIMB_CARRIERS, axis=1)
