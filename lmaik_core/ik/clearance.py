"""Keeping hands out of the character's own shape."""

from functools import lru_cache

import numpy as np

from ..maths.rotations import MIRROR, Array, X, Y, dot, inverse, norm, unit
from ..maths.signals import fade, mix, saturate, shortened, smooth, soft_limit, widen
from ..plan.plan import Plan
from ..rig.body import Body
from ..rig.figure import ARMS, ELBOWS, HANDS, SHOULDERS, SPINE
from ..rig.volumes import Volumes, penetration, place_capsules
from .draft import Draft
from .fingers import relaxed_digits

HAND_LENGTH = 0.17  # m

_USUAL_DIGIT = HAND_LENGTH * np.array([0 * X, X / 2, 0.9 * X - 0.25 * Y])  # of a left hand with no finger bones
# For each metre that the wrist is pushed: its `_probes`, and the middle of the forearm.
_PROBE_TRAVEL = np.array([1, 1.15, 1.15, 1.1, 1.2, 0.75])[:, None]
_PROBE_THICKNESS = np.array([1, 0.8, 0.8, 0.3, 0.4])  # of the palm's
_MARGIN = 0.03  # m from a surface, at which a hand starts to be turned away
_SIDE_SECONDS = 0.3
_PUSH_SECONDS = 0.09, 0.06, 0.06  # the blur of a first push, and of those for what is left
_DEEP, _KEYED_SECONDS = 0.2, 1.0  # m: a key so far inside the body gives up the clearance for so long around it
_USUAL_SIDE = 0.3  # how much the way out favours a hand's own side and the front
_OWN_SIDES, _UNDECIDED = unit(MIRROR[:, None] * X + (0, 0, 0.3)), (0.8, 0.2)
_OWN_SIDE, _ACROSS_FROM = 0.04, 0.11  # m: a hand keeps so far to its side, and reaches the middle from so far ahead
_TIGHTEST_ARM = 0.42  # of its length: a hand that came nearer to its shoulder would whip the elbow round
_LOOSEST_ARM = 0.9, 0.03  # of its length, and a margin in m: a push straightens an arm no further, and swings it


def clear_hands(body: Body, plan: Plan, draft: Draft, volumes: Volumes, lowest: Array) -> Array:
    """The hands' targets, out of the drafted body and the ground wherever keys leave slack."""
    hands, joints = draft.targets[:, ARMS], draft.joints.copy()
    back = smooth(_uncrossing(hands, joints, draft.pose.rotations[:, SPINE]), _PUSH_SECONDS[0] * plan.timeline.fps)
    hands = hands + plan.slack[:, ARMS, None] * back
    joints[:, ELBOWS] += (hands - joints[:, HANDS]) / 2
    joints[:, HANDS] = hands
    hands = hands + hand_pushes(body, plan, volumes, joints, draft.pose.rotations, _MARGIN)
    lifts, blur = np.maximum(lowest - hands[..., 1], 0), _PUSH_SECONDS[0] * plan.timeline.fps
    if not plan.timeline.terrain.is_level:  # a hand rises before it comes to an edge
        lifts = np.maximum(lifts, smooth(widen(lifts, 2 * blur), blur))
    return hands + (_may_move(plan) * lifts)[..., None] * Y


def _uncrossing(hands: Array, joints: Array, spine: Array) -> Array:
    """A hand gets to the far side only round the front or the back. Through the trunk, it would come out there."""
    x, y, z = np.moveaxis((hands - joints[:, SHOULDERS].mean(axis=1, keepdims=True)) @ spine, -1, 0)
    beyond = -MIRROR * x + _OWN_SIDE - (z / _ACROSS_FROM) ** 2 * _OWN_SIDE
    back = (beyond - soft_limit(beyond, 0, _OWN_SIDE)) * fade(y, 0, -_OWN_SIDE)
    return (MIRROR * back)[..., None] * spine[:, None, :, 0]


@lru_cache(maxsize=16)
def _probes(body: Body) -> Array:
    """For each relaxed hand (2, 5, 3): its wrist, the bends of its outer fingers, its thumb and its farthest tip."""
    probes = []
    for side, sign in enumerate(MIRROR):
        digits = relaxed_digits(body, side) or [_USUAL_DIGIT * (sign, 1, 1)]
        fingers, farthest = digits[1:] or digits, max((digit[-1] for digit in digits), key=np.linalg.norm)
        probes.append([0 * X, fingers[0][1], fingers[-1][1], digits[0][-1], farthest])
    return np.array(probes)


def _may_move(plan: Plan) -> Array:
    return saturate(4 * plan.slack[:, ARMS])


def hand_pushes(body: Body, plan: Plan, volumes: Volumes, joints: Array, rotations: Array, margin: float = 0) -> Array:
    """What takes each hand (frames, 2, 3) out of the body and off its own shoulder, wherever keys leave slack.

    A hand is let be until it is within `margin` of a surface.
    """
    hands, shoulders, fps = joints[:, HANDS], joints[:, SHOULDERS], plan.timeline.fps
    may_move, pushes = _may_move(plan)[..., None], np.zeros(hands.shape)
    if not may_move.any():
        return pushes
    capsules, arm = place_capsules(volumes, joints, rotations), body.limb_lengths[ARMS] / body.scale
    forearms = (joints[:, ELBOWS] - hands)[:, :, None] / 2
    probes = hands[:, :, None] + np.concatenate([_probes(body) @ inverse(rotations[:, HANDS]), forearms], axis=2)
    thickness = np.append(volumes.hand_radius * _PROBE_THICKNESS, volumes.forearm_radius / 2)
    radii = np.append(volumes.radii + thickness[:, None], _TIGHTEST_ARM * arm.mean())
    longest, side = np.maximum(norm(hands - shoulders) + _LOOSEST_ARM[1], _LOOSEST_ARM[0] * arm), None
    deepest = np.zeros(hands.shape[:2])
    pushed = hands  # before the arm's length has its say, which it must have only once
    for blur in _PUSH_SECONDS:
        moved = (probes + _PROBE_TRAVEL * pushes[:, :, None]).reshape(len(hands), -1, 3)
        away = penetration(volumes, capsules, moved)[0].reshape(*hands.shape[:2], -1, 3)
        away = np.concatenate([away, (hands + pushes - shoulders)[:, :, None]], axis=2)
        depths = radii - norm(away)
        deepest = depths.max(axis=2) if side is None else deepest
        if not (urgency := fade(depths, -margin, _MARGIN / 2) * may_move).any():
            break
        side = _way_out(away / radii[:, None], depths, rotations, fps) if side is None else side
        needed = widen((_to_exit(away, radii, side) * urgency).max(axis=2), blur * fps)
        pushed = pushed + may_move * smooth(needed[..., None] * side, blur * fps)
        pushes, margin = shoulders + shortened(pushed - shoulders, longest, _LOOSEST_ARM[1]) - hands, 0
    if side is None:
        return pushes
    # A hand that is keyed inside the body cannot be kept out of it, and is not thrown about in the attempt.
    inside = smooth(
        widen(fade(deepest * (plan.slack[:, ARMS] == 0), 0, _DEEP), _KEYED_SECONDS * fps), _KEYED_SECONDS * fps / 2
    )
    # It still keeps off its shoulder.
    unfolding = np.maximum(_TIGHTEST_ARM * arm - norm(hands - shoulders), 0)[..., None] * unit(hands - shoulders)
    unfolding = may_move * smooth(unfolding, _PUSH_SECONDS[0] * fps)
    return mix(pushes, unfolding, inside * plan.weights[:, ARMS])


def _way_out(away: Array, depths: Array, rotations: Array, fps: float) -> Array:
    """The side that a hand has been on and is going to. The nearest side would flip as it passed the middle."""
    spine = rotations[:, None, SPINE]
    nearness = np.exp(np.minimum(depths, _MARGIN) / (2 * _MARGIN))
    outwards = (away * nearness[..., None]).sum(axis=2) / (nearness.sum(axis=2)[..., None] + 1e-12)
    # Blurred as the body sees it, which may be turning.
    seen = smooth(outwards @ spine[:, 0], _SIDE_SECONDS * fps)
    # Where front and back cancel, the way is round the hand's own side, and not over its shoulder.
    seen += (_USUAL_SIDE + fade(norm(seen), *_UNDECIDED))[..., None] * _OWN_SIDES
    return unit(seen @ inverse(spine[:, 0]))


def _to_exit(away: Array, radii: Array, side: Array) -> Array:
    """How far along `side` takes a point out of each round shape, given the vectors (frames, 2, shapes, 3) to it."""
    along = dot(away, side[:, :, None])
    return np.maximum(np.sqrt(np.maximum((radii + _MARGIN / 2) ** 2 - dot(away, away) + along**2, 0)) - along, 0)
