"""Picking props up and putting them down, as keys, grips and loads that are added to a shot."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import NamedTuple

import numpy as np

from ..errors import LmaikError
from ..limits import MAX_LEGS_AWAY
from ..maths.rotations import LEVEL, Array, Y, from_yaw, norm, on_ground
from ..maths.signals import fade, widen
from ..motion import Motion
from ..rig.body import Body
from ..rig.figure import CHEST, HANDS, HEAD, HIPS, JOINTS
from ..rig.hands import find_hands
from ..shot import GRIPPING, RELAXED_GRIP, WORLD, Shot, Style
from .added_keys import AddedKeys, Key
from .approach import Approach
from .grasps import Grasp, front_of, grasp, is_hung, rigid

_REACH, _NEAR, _PAUSE = 0.9, 0.3, 0.08  # seconds from a prop: the hand sets off, is almost there, and has closed
_LIFT, _LIFT_PER_METRE = 0.6, 0.6  # seconds between a prop's place and where it is carried
_CLEAR = 0.05  # m by which an open hand passes its prop, and a prop is lifted from its place
_DEEP = 0.3  # m that a prop is lifted
_OPEN_GRIP = 0.05
_SIP, _OFF_THE_LIPS = 0.8, (0.25, 0.2)  # seconds at the face, and m that are too far to make up, and are not
_GESTURE = 0.3  # m over the hips: a move that takes a hand higher needs that hand
_AT_THE_FACE, _LINGERING = 0.35, 0.08  # m from the head's joint to the wrist at its nearest, and further


class Carry(NamedTuple):
    prop: str
    sides: list[int]  # 0 is the left. The prop goes with the first hand.
    kilograms: float
    box: Array  # as `grasps` has it, before any carry of the shot
    origin: Array  # the prop's own, then
    first: int
    last: int
    goal: Array | None  # for its origin, if it is put down
    handed: Array | None = None  # (4, 4): the shift from there with which another character has left it


def with_carries(
    body: Body, shot: Shot, carries: Sequence[Carry], solve: Callable[[Shot], Motion]
) -> tuple[Shot, list[tuple[Array, Array]]]:
    """The shot, and for each of the carries, which are in order, its first hand's pose at either end."""
    for one, other in combinations(carries, 2):
        if (one.goal is None or other.first <= one.last) and (one.prop == other.prop or {*one.sides} & {*other.sides}):
            raise LmaikError(f"'{one.prop}' is still held on frame {other.first}; put it down before that")
    for carry in carries:
        places = [carry.origin] if carry.goal is None else [carry.origin, carry.goal]
        if not abs(places - body.root).max() < MAX_LEGS_AWAY * body.leg_length:
            raise LmaikError(f"The places of '{carry.prop}' must be within {MAX_LEGS_AWAY:,} leg lengths of the rig")
    # Without the style, so that no slider changes how a prop is taken or left.
    plain, added = solve(replace(shot, style=Style(), manner=None, seed=0)), AddedKeys(shot)
    approach, grips, loads = Approach(body, plain, added), dict(shot.grip), dict(shot.load)
    poses, shifts, ends = body.joint_poses(plain), defaultdict[str, Array](lambda: np.eye(4)), []
    for carry in carries:
        if carry.handed is not None:
            shifts[carry.prop] = carry.handed
        box, shift, hands = shifts[carry.prop] @ carry.box, np.eye(4), len(carry.sides)
        hangs = is_hung(body, carry.sides, box, carry.kilograms)
        yaw, level = approach.to(box, carry.first, carry.sides, hangs=hangs, is_taken=True)
        held = grasp(body, carry.sides, box, yaw, level, approach.belly, hangs=hangs)
        if carry.goal is None:
            carry = carry._replace(last=added.at(max(carry.first, shot.frame_end), 4 * _REACH))
        else:
            origin = (shifts[carry.prop] @ [*carry.origin, 1])[:3]
            # The body stands to it as it will be turned, which is the way that it goes.
            turn = from_yaw(np.angle(on_ground(carry.goal - origin)) - yaw)
            then, _ = approach.to(
                rigid(turn, origin, carry.goal) @ box, carry.last, carry.sides, hangs=hangs, is_taken=False
            )
            shift = rigid(from_yaw(np.array(then - yaw)), origin, carry.goal)
        for side in carry.sides:
            hand, is_held = GRIPPING[side], (added.frames > carry.first) & (added.frames < carry.last)
            _Hand(body, added, *poses, carry, side, held).add(shift)
            grips[hand] = _gripped(added, carry, held.grip, grips.get(hand, RELAXED_GRIP))
            loads[hand] = loads.get(hand, 0) + is_held * carry.kilograms / hands
        shifts[carry.prop] = shift @ shifts[carry.prop]
        ends.append((held.taken[carry.sides[0]], shift @ held.taken[carry.sides[0]]))
    for hand, own in shot.grip.items():  # the animator's grip wins
        grips[hand] = np.where(np.equal(own, RELAXED_GRIP), grips[hand], own) if grips[hand] is not own else own
    return replace(added.merged(), grip=grips, load=loads), ends


@dataclass
class _Hand:
    """One hand's part in a carry."""

    body: Body
    added: AddedKeys
    turns: Array  # of each joint on each frame of the plain take
    places: Array
    carry: Carry
    side: int
    held: Grasp

    def add(self, shift: Array) -> None:
        """The carry changes the prop's place by `shift`."""
        added, carry, hand, taken = self.added, self.carry, GRIPPING[self.side], self.held.taken[self.side]
        ends = [(carry.first, taken, 1), *[(carry.last, shift @ taken, -1)] * (carry.goal is not None)]
        firm = [key for end in ends for key in self._at_the_prop(*end)]
        easy = [self._as_plain(added.at(frame, -way * _REACH), CHEST) for frame, _, way in ends]
        own, weight = added.own_frames([hand]), added.window(carry.first, carry.last) * (not self.held.hangs)
        added.weights[hand] += [added.window(added.at(at, -_NEAR), added.at(at, _NEAR)) for at, _, _ in ends]

        # On the way it goes with the hips, but for the animator's keys and the moves that need it.
        led = own[(own > carry.first) & (own < carry.last)]
        breaks = [led] * bool(len(led))
        for frames in self._gestures() if len(carry.sides) == 1 else ():
            if np.isin(own, frames).any():  # those keys aim the move
                weight *= 1 - added.window(frames[0], frames[-1])
            else:
                easy += self._through(frames)
                added.weights[hand].append(added.window(frames[0], frames[-1]))
                breaks.append(frames)
        edges = [added.at(frame, way * self._lift(frame, pose)[1]) for frame, pose, way in ends] + [carry.last]
        for frames in sorted(breaks, key=min, reverse=True):
            edges[1:1] = added.at(int(frames[0]), -_REACH), added.at(int(frames[-1]), _REACH)
        for start, end in zip(edges[::2], edges[1::2], strict=False) if self.side == carry.sides[0] else ():
            easy += [self._key(frame, self.held.carried, "hips") for frame in (start, end) if start <= end]
        busy = np.array([*own, *(key.frame for key in firm)])
        added.keys[hand] += [key for key in easy if abs(busy - key.frame).min() > 2 * _PAUSE * added.shot.fps] + firm
        added.weights[hand].append(weight)

    def _at_the_prop(self, frame: int, pose: Array, way: int) -> list[Key]:
        """`way` is 1 where it is picked up, and -1 where the same happens backwards."""
        at, lead, clear = self.added.at, self.carry.sides[0], _CLEAR * self.body.scale
        ahead, outwards, _ = (pose[:3, :3] @ find_hands(self.body)[self.side].axes).T
        keys = [self._key(at(frame, -way * _NEAR), pose, away=clear * (outwards - ahead + Y / 2))]
        if self.side != lead:
            beside = np.linalg.inv(self.held.taken[lead]) @ self.held.taken[self.side]
            return [*keys, self._key(frame, beside, GRIPPING[lead])]
        rise, seconds = self._lift(frame, pose)
        if self.carry.last > at(self.carry.first, 3 * _NEAR):
            keys.append(self._key(at(frame, way * _NEAR), pose, away=clear * Y))
        if rise > _DEEP * self.body.scale and self.carry.last > at(self.carry.first, 2 * seconds):
            # Half of the way has a key on every frame, or the body would rise ahead of the hands.
            frames = range(at(frame, way * _NEAR), at(frame, way * (_NEAR + seconds) / 2) + way, way)
            shares = np.linspace(0.3, 1, len(frames)) ** 2
            lifts = np.outer(shares - shares[0], (rise - clear) / 2 * Y - 2 * clear * ahead * LEVEL)
            keys += [self._key(time, pose, away=clear * Y + lift) for time, lift in zip(frames, lifts, strict=True)]
        return [*keys, self._key(at(frame, way * _PAUSE), pose), self._key(frame, pose)]

    def _lift(self, frame: int, pose: Array) -> tuple[float, float]:
        """How much higher than there the prop is carried, and how many seconds that takes."""
        carried = self._posed(frame, HIPS) @ self.held.carried
        rise = float(self._key(frame, carried).position[1] - self._key(frame, pose).position[1])
        return rise, _LIFT + _LIFT_PER_METRE * abs(rise) / self.body.scale

    def _gestures(self) -> Iterator[Array]:
        """For each move that needs the hand, its frames after the prop is lifted and before it is lowered."""
        added, carry, heights = self.added, self.carry, self.places[..., 1]
        is_raised = heights[:, HANDS.start + self.side] - heights[:, HIPS] > _GESTURE * self.body.scale
        for move in added.moves:
            first = max(move.frame_start, added.at(carry.first, _REACH))
            last = min(move.frame_end, added.at(carry.last, -_REACH))
            if (is_raised & (during := (added.frames >= first) & (added.frames <= last))).any():
                yield added.frames[during]

    def _through(self, frames: Array) -> list[Key]:
        """The plain take's gesture. Near the face it goes with the head, however a style holds that."""
        places = self.places[frames - self.added.frames[0]]
        gaps = norm(places[:, HANDS.start + self.side] - places[:, HEAD]) / self.body.scale
        at_face = (gaps < gaps.min() + _LINGERING) & (gaps.min() < _AT_THE_FACE)
        away = widen(1.0 * at_face, _LIFT * self.added.shot.fps) == 0
        keys = [self._as_plain(frame, HEAD) for frame in frames[at_face].tolist()]
        if len(keys) > _SIP * self.added.shot.fps:
            shift = self._to_the_lips(keys[len(keys) // 2])
            keys = [key._replace(position=key.position + shift) for key in keys]
        return keys + [self._as_plain(frame, HIPS) for frame in frames[away].tolist()]

    def _to_the_lips(self, key: Key) -> Array:
        """What brings the prop's top there, if it is near. The move was captured with another prop."""
        body, wrist = self.body, self.body.rest[HANDS][self.side]
        top = rigid(key.rotation, wrist, key.position) @ np.linalg.inv(self.held.taken[self.side]) @ [*self.held.top, 1]
        depth = front_of(body, self.added.shot.volumes, slice(HEAD, HEAD + 1)) + _CLEAR * body.scale / 2
        shift = body.rest[HEAD] + depth * body.forward - top[:3]
        return shift * fade(norm(shift) / body.scale, *_OFF_THE_LIPS)

    def _as_plain(self, frame: int, carrier: int) -> Key:
        """Where the plain take has the hand, as a joint sees it."""
        seen = np.linalg.inv(self._posed(frame, carrier)) @ self._posed(frame, HANDS.start + self.side)
        return self._key(frame, seen, JOINTS[carrier])

    def _posed(self, frame: int, joint: int) -> Array:
        row = self.added.row(frame)
        return rigid(self.turns[row, joint], self.body.rest[joint], self.places[row, joint])

    def _key(self, frame: int, pose: Array, carrier: str = WORLD, away: Array | float = 0) -> Key:
        return Key(frame, pose[:3, :3] @ self.body.rest[HANDS][self.side] + pose[:3, 3] + away, pose[:3, :3], carrier)


def _gripped(added: AddedKeys, carry: Carry, closed: float, before: float | Array) -> Array:
    """The hand opens on its way to the prop, and as it leaves."""
    times = np.repeat([carry.first, carry.last], 3) + np.multiply(
        [-_REACH, -_NEAR, 0, 0, _NEAR, _REACH], added.shot.fps
    )
    grips = np.interp(added.frames, times, (RELAXED_GRIP, _OPEN_GRIP, closed, closed, _OPEN_GRIP, RELAXED_GRIP))
    return np.where(grips == RELAXED_GRIP, before, grips)
