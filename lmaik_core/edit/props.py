"""Picking props up and putting them down, as keys, grips and loads that are added to a shot."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import combinations
from typing import NamedTuple

import numpy as np

from ..errors import LmaikError
from ..guide.moves import last_frame
from ..maths.rotations import Array, Y, from_yaw
from ..motion import Motion
from ..rig.body import Body
from ..rig.figure import CHEST, HANDS, HIPS
from ..rig.hands import find_hands
from ..shot import GRIPPING, RELAXED_GRIP, WORLD, Shot, Style
from .added_keys import AddedKeys, Key
from .approach import Approach
from .clips import rows_of
from .grasps import Grasp, grasp, rigid

_REACH, _NEAR, _PAUSE = 0.9, 0.3, 0.08  # seconds from a prop: the hand sets off, is almost there, and has closed
_LIFT, _LIFT_PER_METRE = 0.6, 0.6  # seconds between a prop's place and where it is carried
_CLEAR = 0.05  # m by which an open hand passes its prop, and a prop is lifted from its place
_DEEP = 0.3  # m that a prop is lifted
_OPEN_GRIP = 0.05
_GESTURE = 0.3  # m over the hips: a move that takes a hand higher needs that hand


class Carry(NamedTuple):
    prop: str
    sides: list[int]  # 0 is the left. The prop goes with the first hand.
    kilograms: float
    box: Array  # as `grasps` has it, before any carry of the shot
    origin: Array  # the prop's own, then
    first: int
    last: int
    goal: Array | None  # for its origin, if it is put down


def with_carries(
    body: Body, shot: Shot, carries: Sequence[Carry], solve: Callable[[Shot], Motion]
) -> tuple[Shot, list[tuple[Array, Array]]]:
    """The shot, and for each of the carries, which are in order, its first hand's pose at either end."""
    for one, other in combinations(carries, 2):
        if (one.goal is None or other.first <= one.last) and (one.prop == other.prop or {*one.sides} & {*other.sides}):
            raise LmaikError(f"'{one.prop}' is still held on frame {other.first}; put it down before that")
    # Without the style, so that no slider changes how a prop is taken or left.
    plain, added = solve(replace(shot, style=Style(), manner=None, seed=0)), AddedKeys(shot)
    approach, grips, loads = Approach(body, plain, added), dict(shot.grip), dict(shot.load)
    shifts, ends = defaultdict[str, Array](lambda: np.eye(4)), []
    for carry in carries:
        box, shift, hands = shifts[carry.prop] @ carry.box, np.eye(4), len(carry.sides)
        yaw, level = approach.to(box, carry.first, hands, is_square=hands == 2)
        held = grasp(body, carry.sides, box, yaw, level, carry.kilograms)
        if carry.goal is None:
            carry = carry._replace(last=added.at(max(carry.first, shot.frame_end), 4 * _REACH))
        else:
            origin = (shifts[carry.prop] @ [*carry.origin, 1])[:3]
            then, _ = approach.to(rigid(np.eye(3), origin, carry.goal) @ box, carry.last, hands)
            shift = rigid(from_yaw(np.array(then - yaw)), origin, carry.goal)
        for side in carry.sides:
            hand, is_held = GRIPPING[side], (added.frames > carry.first) & (added.frames < carry.last)
            added.keys[hand] += _hand_keys(body, added, plain, carry, side, held, shift)
            added.weights[hand] += _hand_weights(body, added, plain, carry, side, held)
            grips[hand] = _gripped(added, carry, held.grip, grips.get(hand, RELAXED_GRIP))
            loads[hand] = loads.get(hand, 0) + is_held * carry.kilograms / hands
        shifts[carry.prop] = shift @ shifts[carry.prop]
        ends.append((held.taken[carry.sides[0]], shift @ held.taken[carry.sides[0]]))
    for hand, own in shot.grip.items():  # the animator's grip wins
        grips[hand] = np.where(np.equal(own, RELAXED_GRIP), grips[hand], own) if grips[hand] is not own else own
    return replace(added.merged(), grip=grips, load=loads), ends


def _hand_keys(
    body: Body, added: AddedKeys, plain: Motion, carry: Carry, side: int, held: Grasp, shift: Array
) -> list[Key]:
    """The carry changes the prop's place by `shift`."""
    lead, clear, own = carry.sides[0], _CLEAR * body.scale, added.own_frames([GRIPPING[side]])

    def key(frame: int, pose: Array, carrier: str = WORLD, away: Array | float = 0) -> Key:
        return Key(frame, pose[:3, :3] @ body.rest[HANDS][side] + pose[:3, 3] + away, pose[:3, :3], carrier)

    def posed(frame: int, joint: int) -> Array:
        turns, places = body.joint_poses(rows_of(plain, [added.row(frame)]), [joint])
        return rigid(turns[0, 0], body.rest[joint], places[0, 0])

    firm, easy = [], []  # keys at the prop, and keys that only say where the hand comes from and goes to
    settled = [carry.first, carry.last]
    for end, frame, pose in ((0, carry.first, held.taken[side]), (1, carry.last, shift @ held.taken[side])):
        if end and carry.goal is None:
            break
        way, outwards = 1 - 2 * end, pose[:3, :3] @ find_hands(body)[side].axes @ (-1, 1, 0) + Y / 2
        free = added.at(frame, -way * _REACH)
        easy.append(key(free, np.linalg.inv(posed(free, CHEST)) @ posed(free, HANDS.start + side), "chest"))
        firm.append(key(added.at(frame, -way * _NEAR), pose, away=clear * outwards))
        if side != lead:
            firm.append(key(frame, np.linalg.inv(held.taken[lead]) @ held.taken[side], GRIPPING[lead]))
            continue
        firm += [key(added.at(frame, way * _PAUSE), pose), key(frame, pose)]
        rise = (posed(frame, CHEST) @ held.carried @ [*body.rest[HANDS][side], 1])[1] - firm[-1].position[1]
        seconds = _LIFT + _LIFT_PER_METRE * abs(rise) / body.scale
        settled[end] = added.at(frame, way * seconds)
        if carry.last > added.at(carry.first, 3 * _NEAR):
            firm.append(key(added.at(frame, way * _NEAR), pose, away=clear * Y))
        if rise > _DEEP * body.scale and carry.last > added.at(carry.first, 2 * seconds):
            # Between distant keys the body would rise ahead of the hands.
            firm.append(key(added.at(frame, way * (_NEAR + seconds) / 2), pose, away=(clear + rise) / 2 * Y))
    if side == lead:  # it is carried up to the animator's own keys, and on from them
        led = own[(own > carry.first) & (own < carry.last)].tolist()
        spans = [(settled[0], added.at(led[0], -_REACH)), (added.at(led[-1], _REACH), settled[1])] if led else [settled]
        easy += [key(frame, held.carried, "chest") for span in spans if span[0] <= span[1] for frame in span]
    taken = np.array([*own, *(one.frame for one in firm)])
    return [one for one in easy if abs(taken - one.frame).min() > 2 * _PAUSE * added.shot.fps] + firm


def _hand_weights(body: Body, added: AddedKeys, plain: Motion, carry: Carry, side: int, held: Grasp) -> list[Array]:
    """A hand whose prop hangs is free on the way, and a single hand is free for any move that needs it."""
    on_the_way = added.window(carry.first, carry.last) * (not held.hangs)
    for move in added.shot.moves if len(carry.sides) == 1 else ():
        first, last = move.frame_start, last_frame(move, added.shot.fps)
        heights = body.joints(rows_of(plain, slice(added.row(first), added.row(last) + 1)))[..., 1]
        if (heights[:, HANDS][:, side] - heights[:, HIPS]).max() > _GESTURE * body.scale:
            on_the_way *= 1 - added.window(first, last)
    return [on_the_way, *(added.window(added.at(at, -_NEAR), added.at(at, _NEAR)) for at in (carry.first, carry.last))]


def _gripped(added: AddedKeys, carry: Carry, closed: float, before: float | Array) -> Array:
    """The hand opens on its way to the prop, and as it leaves."""
    times = np.repeat([carry.first, carry.last], 3) + np.multiply(
        [-_REACH, -_NEAR, 0, 0, _NEAR, _REACH], added.shot.fps
    )
    grips = np.interp(added.frames, times, (RELAXED_GRIP, _OPEN_GRIP, closed, closed, _OPEN_GRIP, RELAXED_GRIP))
    return np.where(grips == RELAXED_GRIP, before, grips)
