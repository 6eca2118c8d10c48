"""Picking props up and putting them down, as keys, grips and loads that are added to a shot."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from itertools import combinations
from typing import NamedTuple

import numpy as np

from ..errors import LmaikError
from ..guide.moves import last_frame
from ..maths.rotations import LEVEL, Array, Y, from_yaw, norm, on_ground, to_yaw
from ..maths.signals import fade, wrap
from ..motion import Motion
from ..plan.keys import SHUFFLE
from ..plan.timeline import FOOT_NAMES
from ..rig.body import Body
from ..rig.figure import FEET, HANDS, HIPS
from ..rig.hands import find_hands
from ..shot import CARRIED, GRIPPING, RELAXED_GRIP, WORLD, Shot, Style, Track
from .grasps import Grasp, at_ease, grasp, reach_of, rigid

_REACH, _NEAR, _PAUSE = 0.9, 0.3, 0.08  # seconds from a prop: the hand sets off, is almost there, and has closed
_CLEAR = 0.05  # m by which an open hand passes its prop, and a prop is lifted from its place
_OPEN_GRIP = 0.05
_STAND_OFF, _ARMS_REACH = 0.24, 0.62  # m from the hips to the near side of a prop: best, and at most without a step
_FARTHEST_ASIDE = {1: np.radians(95), 2: np.radians(45)}  # by hands
_WALKING_SPEED = 1.0  # m/s
_GESTURE = 0.3  # m over the hips: a move that takes a hand higher needs that hand


class Carry(NamedTuple):
    prop: str
    sides: list[int]  # 0 is the left. The prop goes with the first hand.
    kilograms: float
    box: Array  # before any carry of the shot, as `grasps` has it
    origin: Array  # the prop's own, then
    first: int
    last: float  # infinite if it is not put down
    goal: Array  # for its origin


class _Key(NamedTuple):
    frame: int
    position: Array
    rotation: Array = np.full((3, 3), np.nan)
    carrier: str = WORLD


def with_carries(
    body: Body, shot: Shot, carries: Sequence[Carry], solve: Callable[[Shot], Motion]
) -> tuple[Shot, list[tuple[Array, Array]]]:
    """The shot, and for each of the carries, which are in order, its first hand's pose at either end."""
    for one, other in combinations(carries, 2):
        if other.first <= one.last and (one.prop == other.prop or {*one.sides} & {*other.sides}):
            raise LmaikError(f"'{one.prop}' is still held on frame {other.first}; put it down before that")
    # Without the style, so that no slider changes how a prop is taken or left.
    staging = _Staging(body, shot, solve(replace(shot, style=Style(), manner=None, seed=0)))
    shifts, ends = defaultdict[str, Array](lambda: np.eye(4)), []
    for carry in carries:
        box, shift = shifts[carry.prop] @ carry.box, np.eye(4)
        yaw, level = staging.approach(carry, carry.first, box, is_square=len(carry.sides) == 2)
        held = grasp(body, carry.sides, box, yaw, level, carry.kilograms)
        if carry.last < np.inf:
            origin = (shifts[carry.prop] @ [*carry.origin, 1])[:3]
            then, _ = staging.approach(carry, int(carry.last), rigid(np.eye(3), origin, carry.goal) @ box)
            shift = rigid(from_yaw(np.array(then - yaw)), origin, carry.goal)
        for side in carry.sides:
            staging.hold(carry, side, held, shift)
        shifts[carry.prop] = shift @ shifts[carry.prop]
        ends.append((held.taken[carry.sides[0]], shift @ held.taken[carry.sides[0]]))
    return staging.finished(), ends


class _Staging:
    """What the carries so far add to a shot. `plain` is the take without them."""

    def __init__(self, body: Body, shot: Shot, plain: Motion) -> None:
        self.body, self.shot, self.frames = body, shot, np.arange(shot.frame_start, shot.frame_end + 1)
        self.joints, self.yaws = body.joints(plain), to_yaw(body.figure_pose(plain)[:, HIPS, :, 0])
        self.moves = [(move.frame_start, last_frame(move, shot.fps), move.part) for move in shot.moves]
        self.keys, self.weights = defaultdict[str, list[_Key]](list), defaultdict[str, list[Array]](list)
        self.grips, self.loads = dict(shot.grip), dict(shot.load)
        self.stood: tuple[int, Array, float] | None = None  # until when, on which ankles and at what yaw

    def approach(self, carry: Carry, frame: int, box: Array, *, is_square: bool = False) -> tuple[float, float]:
        """Look at a prop, and step up to it if need be. Returns the yaw to take it at, and the ankles' level."""
        body, centre, row = self.body, box[:3, 3], self._row(frame)
        if "look_at" not in self.shot.tracks:
            self.keys["look_at"] += [_Key(self._at(frame, seconds), centre) for seconds in (-_REACH, _NEAR)]
            self.weights["look_at"].append(self._window(self._at(frame, -_REACH / 2), self._at(frame, -_PAUSE), _REACH))

        since, feet, yaw = self.shot.frame_start, self.joints[row, FEET], float(self.yaws[row])
        hips, own = self.joints[row, HIPS], self._own_frames(FOOT_NAMES)
        if self.stood and not ((own > self.stood[0]) & (own <= frame)).any():
            since, feet, yaw = self.stood
            hips = feet.mean(axis=0)
        way, level = complex(on_ground(centre - hips)), float(feet[:, 1].min())
        aside, depth = float(wrap(np.angle(way) - yaw)), reach_of(box, from_yaw(np.angle(way))[:, 2])
        is_far = abs(way) - depth > _ARMS_REACH * body.scale or abs(aside) > _FARTHEST_ASIDE[len(carry.sides)]
        arrives, leaves = self._at(frame, -_NEAR), self._at(frame, _NEAR)
        since = max(
            [
                since,
                *own[own < arrives],
                *(end for start, end, part in self.moves if start < leaves and part == "whole"),
            ]
        )
        steps = is_far and since < self._at(arrives, -_NEAR) and self._are_feet_free(arrives, leaves)
        yaw += aside if steps else aside / 2
        if is_square:  # to the nearest of its sides
            axes = on_ground(np.concatenate([box[:3, :3].T, -box[:3, :3].T]))
            yaw = float(
                np.angle(axes[np.argmax((axes * np.exp(-1j * yaw)).real / np.tile(norm(box[:3, :3].T) + 1e-9, 2))])
            )
        if steps:
            turn = from_yaw(np.array(yaw))
            middle = centre - (reach_of(box, turn[:, 2]) + _STAND_OFF * body.scale) * turn[:, 2]
            stance = (middle + (body.rest[FEET] - body.stance) @ body.facing @ turn.T) * LEVEL + level * Y
            sets_off = max(since, self._at(arrives, -_REACH - abs(way) / body.scale / _WALKING_SPEED))
            start = [(self.shot.frame_start, self.joints[0, FEET])] * (not (own < arrives).any())
            waits = [(sets_off, feet)] * (not (own > leaves).any())
            for side, name in enumerate(FOOT_NAMES):
                self.keys[name] += [
                    _Key(at, on[side]) for at, on in (*start, *waits, (arrives, stance), (leaves, stance))
                ]
            self.stood = leaves, stance, yaw
        return yaw, level

    def hold(self, carry: Carry, side: int, held: Grasp, shift: Array) -> None:
        """One hand's part in a carry, which changes the prop's place by `shift`."""
        hand, lead, wrist = GRIPPING[side], carry.sides[0], self.body.rest[HANDS][side]
        first, last = carry.first, int(min(carry.last, max(carry.first, self.shot.frame_end) + 4 * self.shot.fps))
        own, up = self._own_frames([hand]), _CLEAR * self.body.scale * Y

        def key(frame: int, pose: Array, carrier: str = WORLD, away: Array | float = 0) -> _Key:
            return _Key(frame, pose[:3, :3] @ wrist + pose[:3, 3] + away, pose[:3, :3], carrier)

        ends = [(first, held.taken[side], 1), *[(last, shift @ held.taken[side], -1)] * (carry.last < np.inf)]
        firm, easy = [], []  # keys at the prop, and keys that only say where the hand comes from and goes to
        for frame, pose, way in ends:
            outwards = pose[:3, :3] @ find_hands(self.body)[side].axes @ (-1, 1, 0) * _CLEAR * self.body.scale
            firm.append(key(self._at(frame, -way * _NEAR), pose, away=outwards + up / 2))
            easy.append(key(self._at(frame, -way * _REACH), at_ease(self.body, side), "chest"))
            if side != lead:
                firm.append(key(frame, np.linalg.inv(held.taken[lead]) @ held.taken[side], GRIPPING[lead]))
                continue
            firm += [key(frame, pose), key(self._at(frame, way * _PAUSE), pose)]
            if last - first > 3 * _NEAR * self.shot.fps:
                firm.append(key(self._at(frame, way * _NEAR), pose, away=up))
        if side == lead:
            led = own[(own > first) & (own < last)].tolist()
            for start, end in zip([first, *led[-1:]], [*led[:1], last], strict=True):
                start, end = self._at(start, _REACH), self._at(end, -_REACH)
                easy += [key(frame, held.carried, "chest") for frame in (start, end) if start <= end]
        taken = np.array([*own, *(one.frame for one in firm)])
        self.keys[hand] += firm + [one for one in easy if abs(taken - one.frame).min() > _NEAR * self.shot.fps]

        weight = self._window(self._at(first, -_NEAR), self._at(last, _NEAR), _REACH - _NEAR) * (not held.hangs)
        for start, end, _ in self.moves if len(carry.sides) == 1 else ():
            during = self.joints[self._row(start) : self._row(end) + 1, :, 1]
            if (during[:, HANDS][:, side] - during[:, HIPS]).max() > _GESTURE * self.body.scale:
                weight *= 1 - self._window(start, end, _REACH - _NEAR)
        near = (self._window(self._at(at, -_NEAR), self._at(at, _NEAR), _REACH - _NEAR) for at, _, _ in ends)
        self.weights[hand] += [weight, *near]

        times = np.add([first] * 3 + [last] * 3, np.multiply([-_REACH, -_NEAR, 0, 0, _NEAR, _REACH], self.shot.fps))
        grips = np.interp(
            self.frames, times, (RELAXED_GRIP, _OPEN_GRIP, held.grip, held.grip, _OPEN_GRIP, RELAXED_GRIP)
        )
        before = self.grips.get(hand, RELAXED_GRIP)  # the animator's own grip wins
        self.grips[hand] = np.where(
            np.equal(self.shot.grip.get(hand, RELAXED_GRIP), RELAXED_GRIP) & (grips != RELAXED_GRIP), grips, before
        )
        is_held = (self.frames > first) & (self.frames < last)
        self.loads[hand] = self.loads.get(hand, 0) + is_held * carry.kilograms / len(carry.sides)

    def finished(self) -> Shot:
        """The animator's keys stay, and win on their frames."""
        shot = self.shot
        tracks, influence, relative_to = dict(shot.tracks), dict(shot.influence), dict(shot.relative_to)
        for name, added in self.keys.items():
            keys, own = {key.frame: key for key in added}, shot.tracks.get(name)
            if own:
                # Outside its keys a target holds on, unless it now has other keys to go to.
                first = own.frames[0] if min(keys) < own.frames[0] else -np.inf
                last = own.frames[-1] if max(keys) > own.frames[-1] else np.inf
                span = self._window(max(first, shot.frame_start), min(last, shot.frame_end), _REACH - _NEAR)
                turns = [_Key(0, Y).rotation] * len(own.frames) if own.rotations is None else own.rotations
                rows = map(_Key, own.frames.tolist(), own.positions, turns, shot.carriers(name))
                keys |= {key.frame: key for key in rows}
            if weights := self.weights[name]:
                influence[name] = np.max([*weights, *([span * influence.get(name, 1)] if own else ())], axis=0)
            frames, positions, turns, carriers = zip(*(keys[frame] for frame in sorted(keys)), strict=True)
            tracks[name] = Track(*map(np.array, (frames, positions, turns)), own.path if own else "generated")
            relative_to |= {name: carriers} if name in CARRIED else {}
        return replace(
            shot, tracks=tracks, influence=influence, relative_to=relative_to, grip=self.grips, load=self.loads
        )

    def _are_feet_free(self, first: int, last: int) -> bool:
        """Whether no route, clip, key or hold has them between two frames."""
        for track in filter(None, map(self.shot.tracks.get, FOOT_NAMES)):
            before, after = track.frames.searchsorted([first, last + 1])
            around = track.positions[max(before - 1, 0) : after + 1]
            if before < after or (len(around) == 2 and norm(around[1] - around[0]) < SHUFFLE * self.body.scale):
                return False
        return self.shot.route is None and not (self.shot.base or self.shot.loop)

    def _own_frames(self, names: Iterable[str]) -> Array:
        return np.array(
            sorted(frame for name in names if name in self.shot.tracks for frame in self.shot.tracks[name].frames), int
        )

    def _at(self, frame: int, seconds: float) -> int:
        return frame + round(seconds * self.shot.fps)

    def _row(self, frame: int) -> int:
        return int(np.clip(frame - self.frames[0], 0, len(self.frames) - 1))

    def _window(self, first: float, last: float, seconds: float) -> Array:
        """1 from one frame to another, and 0 from some seconds outside them."""
        ease = seconds * self.shot.fps
        return fade(self.frames, first - ease, first) * fade(self.frames, last + ease, last)
