"""Fingers: a small layer of their own, after the body."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ..maths.layout import empty, outer, stack, zeros
from ..maths.rotations import IDENTITY, Array, X, between, compose, from_rotvec, norm, rotate, to_rotvec, unit
from ..maths.signals import fade, lerp, saturate
from ..motion import Motion
from ..rig import hand_shapes
from ..rig.body import Body
from ..rig.figure import HANDS
from ..rig.hands import DIGITS, PHALANGES, THUMB, Finger, Hand, find_hands
from ..shot import GRIPPING, RELAXED_GRIP

_SHAPES = np.array([hand_shapes.FLAT, hand_shapes.RELAXED, hand_shapes.FIST])
# How much of each measured phalanx is in each bone of a digit that has one, two or three.
_SHARES = {1: [[1, 0.4, 0]], 2: [[1, 0, 0], [0, 1, 0.4]], PHALANGES: np.eye(PHALANGES)}


class _Joints(NamedTuple):
    """The finger bones of one hand."""

    bones: list[int]
    above: list[int]  # the place in `bones` of each one's parent, or -1 for a knuckle
    bends: Array  # (shapes, bones, 3) rotation vectors, relative to the parent and in the rest pose's world axes
    digits: list[int]  # whose grip each bone takes

    def turns(self, grips: Array) -> Array:
        """For grips (n, DIGITS), or (n,) of the whole hand."""
        grips = (grips[:, self.digits] if grips.ndim == 2 else grips[:, None])[..., None]
        flat, relaxed, fist = self.bends
        opened, closed = saturate(1 - grips / RELAXED_GRIP), saturate((grips - RELAXED_GRIP) / (1 - RELAXED_GRIP))
        return from_rotvec(relaxed + opened * (flat - relaxed) + closed * (fist - relaxed))


def hand_grips(grip: Mapping[str, float | Array], bearing: Array, played: Array | float = RELAXED_GRIP) -> Array:
    """(frames, 2, DIGITS). Where a shot's `grip` is relaxed, the moves' is `played`. A `bearing` palm lies flat."""
    own = stack([np.broadcast_to(grip.get(hand, RELAXED_GRIP), len(bearing)) for hand in GRIPPING])[..., None]
    grips = own + (played - RELAXED_GRIP) * fade(abs(own - RELAXED_GRIP), RELAXED_GRIP, 0)
    return grips * outer(1 - bearing, np.ones(DIGITS))


def pose_fingers(body: Body, motion: Motion) -> Motion:
    """The motion with its fingers at its `grips`."""
    if motion.grips is None:
        return motion
    hands = [_joints(body, side) for side in (0, 1)]
    bones = sorted({*motion.bones, *hands[0].bones, *hands[1].bones})
    turns, heads = empty(len(motion.heads), len(bones), 3, 3), empty(len(motion.heads), len(bones), 3)
    columns = np.searchsorted(bones, motion.bones)
    turns[:, columns], heads[:, columns] = motion.turns, motion.heads
    for side, hand in enumerate(hands):
        if hand.bones:
            grips, columns = motion.grips[:, side], np.searchsorted(bones, hand.bones)
            is_held = not np.ptp(grips)
            own, points = _held_hand(body, side, grips[0, 0]) if is_held else _hand(body, side, grips)
            palms, heads[:, columns] = motion.carry(hand.bones, points)
            turns[:, columns] = compose(palms, own)
    return replace(motion, bones=tuple(bones), turns=turns, heads=heads, grips=None)


def finger_turns(body: Body, side: int, grips: Array) -> dict[int, Array]:
    """By finger bone of one hand: its turn (grips, 3, 3) relative to its parent."""
    joints = _joints(body, side)
    return dict(zip(joints.bones, joints.turns(grips).swapaxes(0, 1), strict=True))


def relaxed_digits(body: Body, side: int) -> list[Array]:
    """The joints and the tip of each relaxed digit, from the thumb on: in the figure's hand, and in its metres."""
    turns, heads, digits = finger_turns(body, side, np.array([RELAXED_GRIP])), body.skeleton.heads, []
    wrist, to_figure = body.rest[HANDS.start + side], body.figure_rotation(HANDS.start + side, IDENTITY) / body.scale
    for finger in find_hands(body)[side].fingers:
        lengths = norm(np.diff([wrist, *heads[list(finger.bones)]], axis=0))
        points, turn = [heads[finger.bones[0]] - wrist], IDENTITY
        # The last bone is taken to be as long as the one before.
        for bone, along, length in zip(finger.bones, finger.directions, [*lengths[1:], lengths[-1]], strict=True):
            turn = turn @ turns[bone][0]
            points.append(points[-1] + length * turn @ along)
        digits.append(np.array(points) @ to_figure)
    return digits


def _hand(body: Body, side: int, grips: Array) -> tuple[Array, Array]:
    """The finger bones' turns and heads (grips, bones, ...) on a hand that is at rest."""
    joints = _joints(body, side)
    rest, turns = body.skeleton.heads[joints.bones], joints.turns(grips)
    heads = zeros(*turns.shape[:-1]) + rest
    for place, above in enumerate(joints.above):
        if above >= 0:
            heads[:, place] = heads[:, above] + rotate(turns[:, above], rest[place] - rest[above])
            turns[:, place] = compose(turns[:, above], turns[:, place])
    return turns, heads


@lru_cache(maxsize=32)
def _held_hand(body: Body, side: int, grip: float) -> tuple[Array, Array]:
    return _hand(body, side, np.array([grip]))


@lru_cache(maxsize=32)
def _joints(body: Body, side: int) -> _Joints:
    hand = find_hands(body)[side]
    bones = [bone for finger in hand.fingers for bone in finger.bones]
    above = [bones.index(parent) if (parent := body.skeleton.parents[bone]) in bones else -1 for bone in bones]
    bends = [bend for finger in hand.fingers for bend in _bends(hand, finger)]
    digits = [round(finger.digit) for finger in hand.fingers for _ in finger.bones]
    return _Joints(bones, above, np.array(bends).reshape(-1, len(_SHAPES), 3).swapaxes(0, 1), digits)


def _bends(hand: Hand, finger: Finger) -> Iterator[Array]:
    """For each bone, the least turn (shapes, 3) that points it as in the capture, whatever its shape at rest."""
    measured = lerp(_SHAPES.swapaxes(0, 1), np.array([finger.digit]))[0]
    wanted = unit(np.array(_SHARES[len(finger.bones)]) @ measured)
    if finger.digit != THUMB and len(finger.bones) == 1:
        wanted = unit(wanted + 0.2 * X)  # a rigid paddle must not fold into the palm
    carried = IDENTITY[None]
    for direction, targets in zip(finger.directions, wanted.swapaxes(0, 1) @ hand.axes.T, strict=True):
        bend = between(direction, rotate(carried.swapaxes(1, 2), targets))
        carried = carried @ bend
        yield to_rotvec(bend)
