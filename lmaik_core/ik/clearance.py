"""Keeping hands out of the character's own shape."""

from collections.abc import Iterator
from functools import lru_cache

import numpy as np

from ..maths.layout import chunks, copy, empty, outer, pick, zeros
from ..maths.rotations import MIRROR, Array, X, Y, dot, inverse, middle, norm, rotate, unit
from ..maths.signals import fade, mix, saturate, shortened, smooth, soft_limit, widen
from ..plan.plan import Plan
from ..rig.body import Body
from ..rig.figure import ARMS, ELBOWS, HANDS, SHOULDERS, SPINE
from ..rig.volumes import from_axis, place_capsules
from .draft import Draft
from .fingers import relaxed_digits
from .time_scales import BRISK, QUICK

HAND_LENGTH = 0.17  # m

_USUAL_DIGIT = HAND_LENGTH * np.array([0 * X, X / 2, 0.9 * X - 0.25 * Y])  # of a left hand with no finger bones
# For each metre that the wrist is pushed: its `_probes`, and the middle of the forearm.
_PROBE_TRAVEL = np.array([1, 1.15, 1.15, 1.1, 1.2, 0.75])[:, None]
_PROBE_THICKNESS = np.array([1, 0.8, 0.8, 0.3, 0.4])  # of the palm's
_MARGIN = 0.03  # m from a surface, at which a hand starts to be turned away
_SIDE_SECONDS, _SIDE_REACH_SECONDS = 0.3, 2.0  # a blur, and how far from a near frame its side can matter
_CHUNK = 256  # frames whose probes fit the cache
_DEEP, _KEYED_SECONDS = 0.2, 1.0  # m: a key so far inside the body gives up the clearance for so long around it
_USUAL_SIDE = 0.3  # how much the way out favours a hand's own side and the front
_OWN_SIDES, _UNDECIDED = unit(MIRROR[:, None] * X + (0, 0, 0.3)), (0.8, 0.2)
_OWN_SIDE, _ACROSS_FROM = 0.04, 0.11  # m: a hand keeps so far to its side, and reaches the middle from so far ahead
_TIGHTEST_ARM = 0.42  # of its length: a hand that came nearer to its shoulder would whip the elbow round
_LOOSEST_ARM = 0.9, 0.03  # of its length, and a margin in m: a push straightens an arm no further, and swings it


def clear_hands(body: Body, plan: Plan, draft: Draft, lowest: Array) -> Array:
    """The hands' targets, out of the drafted body and the ground wherever keys leave slack."""
    hands, joints = draft.targets[:, ARMS], copy(draft.joints)
    back = smooth(_uncrossing(hands, joints, draft.pose.rotations[:, SPINE]), BRISK * plan.timeline.fps)
    hands = hands + plan.slack[:, ARMS, None] * back
    joints[:, ELBOWS] += (hands - joints[:, HANDS]) / 2
    joints[:, HANDS] = hands
    hands = hands + hand_pushes(body, plan, joints, draft.pose.rotations, _MARGIN)
    lifts, blur = np.maximum(lowest - hands[..., 1], 0), BRISK * plan.timeline.fps
    if not plan.timeline.terrain.is_level:  # a hand rises before it comes to an edge
        lifts = np.maximum(lifts, smooth(widen(lifts, 2 * blur), blur))
    return hands + outer(_may_move(plan) * lifts, Y)


def _uncrossing(hands: Array, joints: Array, spine: Array) -> Array:
    """A hand gets to the far side only round the front or the back. Through the trunk, it would come out there."""
    x, y, z = rotate(inverse(spine)[:, None], hands - middle(joints[:, SHOULDERS])[:, None]).transpose(2, 0, 1)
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


def hand_pushes(body: Body, plan: Plan, joints: Array, rotations: Array, margin: float = 0) -> Array:
    """What takes each hand (frames, 2, 3) out of the body and off its own shoulder, wherever keys leave slack.

    A hand is let be until it is within `margin` of a surface.
    """
    hands, shoulders, fps = joints[:, HANDS], joints[:, SHOULDERS], plan.timeline.fps
    may_move, pushes = _may_move(plan)[..., None], zeros(*hands.shape)
    if not may_move.any():
        return pushes
    volumes = plan.timeline.volumes
    capsules, arm = place_capsules(volumes, joints, rotations), body.limb_lengths[ARMS] / body.scale
    forearms = (joints[:, ELBOWS] - hands)[:, :, None] / 2
    probes = hands[:, :, None] + np.concatenate([rotate(rotations[:, HANDS, None], _probes(body)), forearms], axis=2)
    thickness = np.append(volumes.hand_radius * _PROBE_THICKNESS, volumes.forearm_radius / 2)
    arms = (hands - shoulders)[:, :, None]
    longest = np.maximum(norm(hands - shoulders) + _LOOSEST_ARM[1], _LOOSEST_ARM[0] * arm)
    radii = np.append(volumes.radii + thickness[:, None], _TIGHTEST_ARM * body.arm_length / body.scale)

    def from_shapes(frames: Array) -> Iterator[tuple[Array, Array]]:
        """Some rows at a time, (rows, 2, shapes, 3): to each probe from each capsule, and from shoulder to wrist."""
        for rows in (frames[part] for part in chunks(len(frames), _CHUNK)):
            push, ends = pick(pushes, rows)[:, :, None], pick(capsules, rows)[:, None, :, None]
            away = from_axis((pick(probes, rows) + _PROBE_TRAVEL * push)[:, :, None], ends[..., 0, :], ends[..., 1, :])
            yield rows, np.concatenate([away.reshape(len(rows), 2, -1, 3, order="F"), pick(arms, rows) + push], axis=2)

    deepest, outwards = empty(len(hands), 2), zeros(*hands.shape)
    for rows, away in from_shapes(np.arange(len(hands))):
        deepest[rows] = (radii - norm(away)).max(axis=2)
    if not (near := (deepest > -margin) & (may_move[..., 0] > 0)).any():
        return pushes
    for rows, away in from_shapes(np.flatnonzero(widen(near.max(axis=1), _SIDE_REACH_SECONDS * fps))):
        outwards[rows] = _outwards(away, radii)
    side = _way_out(outwards, rotations, fps)
    pushed = hands  # before the arm's length has its say, which it must have only once
    for blur in (BRISK, QUICK, QUICK):
        # Only a hand that was near the body, or has been pushed, can be in it.
        needed = zeros(*near.shape)
        for rows, away in from_shapes(np.flatnonzero((near | pushes.any(axis=2)).any(axis=1))):
            urgency = fade(radii - norm(away), -margin, _MARGIN / 2) * pick(may_move, rows)
            needed[rows] = (_to_exit(away, radii, pick(side, rows)) * urgency).max(axis=2)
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
    unfolding = may_move * smooth(unfolding, BRISK * fps)
    return mix(pushes, unfolding, inside * plan.weights[:, ARMS])


def _outwards(away: Array, radii: Array) -> Array:
    """(frames, 2, 3): the way out of the shapes that each hand is nearest to."""
    nearness = np.exp(np.minimum(radii - norm(away), _MARGIN) / (2 * _MARGIN))
    return dot((nearness / radii)[:, :, None], away.swapaxes(2, 3)) / (nearness.sum(axis=2)[..., None] + 1e-12)


def _way_out(outwards: Array, rotations: Array, fps: float) -> Array:
    """The side that a hand has been on and is going to. The nearest side would flip as it passed the middle."""
    spine = rotations[:, None, SPINE]
    # Blurred as the body sees it, which may be turning.
    seen = smooth(rotate(inverse(spine), outwards), _SIDE_SECONDS * fps)
    # Where front and back cancel, the way is round the hand's own side, and not over its shoulder.
    seen += outer(_USUAL_SIDE + fade(norm(seen), *_UNDECIDED), _OWN_SIDES)
    return unit(rotate(spine, seen))


def _to_exit(away: Array, radii: Array, side: Array) -> Array:
    """How far along `side` takes a point out of each round shape, given the vectors (frames, 2, shapes, 3) to it."""
    along = dot(away, side[:, :, None])
    return np.maximum(np.sqrt(np.maximum((radii + _MARGIN / 2) ** 2 - dot(away, away) + along**2, 0)) - along, 0)
