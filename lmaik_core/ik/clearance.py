"""Keeping hands out of the character's own shape."""

from functools import lru_cache

import numpy as np

from ..maths.rotations import MIRROR, Array, X, Y, chunks, dot, inverse, norm, unit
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
    longest = np.maximum(norm(hands - shoulders) + _LOOSEST_ARM[1], _LOOSEST_ARM[0] * arm)
    radii = np.append(volumes.radii + thickness[:, None], _TIGHTEST_ARM * arm.mean())

    def from_shapes(frames: Array | slice) -> Array:
        """(frames, 2, shapes, 3): to each probe from each capsule, and to the wrist from its shoulder."""
        moved = probes[frames] + _PROBE_TRAVEL * pushes[frames, :, None]
        away = penetration(volumes, capsules[frames], moved.reshape(len(moved), -1, 3))[0]
        wrists = (hands[frames] + pushes[frames] - shoulders[frames])[:, :, None]
        return np.concatenate([away.reshape(len(moved), 2, -1, 3), wrists], axis=2)

    deepest, outwards = np.empty(hands.shape[:2]), np.empty(hands.shape)
    for part in chunks(len(hands)):
        deepest[part], outwards[part] = _nearest(from_shapes(part), radii)
    if not (near := (deepest > -margin) & (may_move[..., 0] > 0)).any():
        return pushes
    side = _way_out(outwards, rotations, fps)
    pushed = hands  # before the arm's length has its say, which it must have only once
    for blur in _PUSH_SECONDS:
        # Only a hand that was near the body, or has been pushed, can be in it.
        frames, needed = np.flatnonzero((near | pushes.any(axis=2)).any(axis=1)), np.zeros(near.shape)
        for rows in (frames[part] for part in chunks(len(frames))):
            away = from_shapes(rows)
            urgency = fade(radii - norm(away), -margin, _MARGIN / 2) * may_move[rows]
            needed[rows] = (_to_exit(away, radii, side[rows]) * urgency).max(axis=2)
        if not needed.any():
            break
        pushed = pushed + may_move * smooth(widen(needed, blur * fps)[..., None] * side, blur * fps)
        pushes, margin = shoulders + shortened(pushed - shoulders, longest, _LOOSEST_ARM[1]) - hands, 0
    # A hand that is keyed inside the body cannot be kept out of it, and is not thrown about in the attempt.
    inside = smooth(
        widen(fade(deepest * (plan.slack[:, ARMS] == 0), 0, _DEEP), _KEYED_SECONDS * fps), _KEYED_SECONDS * fps / 2
    )
    # It still keeps off its shoulder.
    unfolding = np.maximum(_TIGHTEST_ARM * arm - norm(hands - shoulders), 0)[..., None] * unit(hands - shoulders)
    unfolding = may_move * smooth(unfolding, _PUSH_SECONDS[0] * fps)
    return mix(pushes, unfolding, inside * plan.weights[:, ARMS])


def _nearest(away: Array, radii: Array) -> tuple[Array, Array]:
    """How deep each hand is (frames, 2), and the way out of the shapes that it is nearest to."""
    depths = radii - norm(away)
    nearness = np.exp(np.minimum(depths, _MARGIN) / (2 * _MARGIN))
    outwards = ((nearness / radii)[:, :, None] @ away)[:, :, 0]
    return depths.max(axis=2), outwards / (nearness.sum(axis=2)[..., None] + 1e-12)


def _way_out(outwards: Array, rotations: Array, fps: float) -> Array:
    """The side that a hand has been on and is going to. The nearest side would flip as it passed the middle."""
    spine = rotations[:, None, SPINE]
    # Blurred as the body sees it, which may be turning.
    seen = smooth(outwards @ spine[:, 0], _SIDE_SECONDS * fps)
    # Where front and back cancel, the way is round the hand's own side, and not over its shoulder.
    seen += (_USUAL_SIDE + fade(norm(seen), *_UNDECIDED))[..., None] * _OWN_SIDES
    return unit(seen @ inverse(spine[:, 0]))


def _to_exit(away: Array, radii: Array, side: Array) -> Array:
    """How far along `side` takes a point out of each round shape, given the vectors (frames, 2, shapes, 3) to it."""
    along = dot(away, side[:, :, None])
    return np.maximum(np.sqrt(np.maximum((radii + _MARGIN / 2) ** 2 - dot(away, away) + along**2, 0)) - along, 0)
