"""Getting to a prop: the body looks at it, and steps up to it if it is out of reach."""

from typing import NamedTuple

import numpy as np

from ..guide.clip import BLEND_SECONDS
from ..maths.rotations import LEVEL, MIRROR, Array, Y, from_yaw, norm, on_ground, to_yaw
from ..maths.signals import wrap
from ..motion import Motion
from ..plan.keys import SHUFFLE
from ..plan.stances import footprint_of
from ..plan.timeline import FOOT_NAMES
from ..rig.body import Body
from ..rig.figure import FEET, HIPS
from .added_keys import AddedKeys, Key
from .grasps import belly_depth, reach_of

_LEADING = (*FOOT_NAMES, "hips", "chest", "head")
_ARMS_REACH = 0.62  # m from the hips to the near side of a prop, at most without a step
_ROOM, _AT_HAND = 0.1, 0.85  # m between the body and a prop, and arms' lengths to its middle, at least
_FARTHEST_ASIDE = {1: np.radians(95), 2: np.radians(45)}  # by the number of hands
_STAY_SECONDS = 0.6  # before a prop is touched, and after
_WALKING_SPEED, _SETTING_OFF_SECONDS = 1.0, 0.9
_GLANCE = 0.7  # of the way to a prop that the head turns, as the eyes do the rest


class _Stance(NamedTuple):
    until: int
    ankles: Array
    hips: Array
    yaw: float


class Approach:
    """For props in their order. `plain` is the take without any."""

    def __init__(self, body: Body, plain: Motion, added: AddedKeys) -> None:
        self._body, self._added = body, added
        self._joints, self._yaws = body.joints(plain), to_yaw(body.figure_pose(plain)[:, HIPS, :, 0])
        self._stepped: _Stance | None = None
        self.belly = belly_depth(body, added.shot.volumes)

    def to(self, box: Array, frame: int, sides: list[int], *, hangs: bool, is_taken: bool) -> tuple[float, float]:
        """The yaw at which the prop is taken or left, and the level of the ankles."""
        added, scale, centre, now = self._added, self._body.scale, box[:3, 3], self._stance(frame)
        arrives, leaves = added.at(frame, -_STAY_SECONDS), added.at(frame, _STAY_SECONDS)
        if "look_at" not in added.shot.tracks:
            added.keys["look_at"] += [Key(arrives, centre), Key(frame, centre)]
            added.weights["look_at"].append(_GLANCE * added.window(arrives, frame))

        is_square = is_taken and (hangs or len(sides) == 2)
        level, (gap, aside) = float(now.ankles[:, 1].min()), _seen(box, now)
        start = self._setting_off(arrives, leaves)
        if start is None or (gap <= _ARMS_REACH * scale and abs(aside) <= _FARTHEST_ASIDE[len(sides)]):
            return _squared(box, now.yaw + aside, lengthwise=hangs) if is_square else now.yaw + aside / 2, level
        gap, aside = _seen(box, start)
        yaw = _squared(box, start.yaw + aside, lengthwise=hangs) if is_square else start.yaw + aside
        turn = from_yaw(np.array(yaw))
        ahead = max(reach_of(box, turn[:, 2]) + self.belly + _ROOM * scale, _AT_HAND * self._body.arm_length)
        left = MIRROR[sides].mean() * (self._body.half_width + hangs * (reach_of(box, turn[:, 0]) + _ROOM * scale / 2))
        hips = centre - turn @ (
            left,
            0,
            _ROOM * scale * 2 if hangs else ahead,
        )  # what will hang is taken from beside it
        ankles = (hips + scale * footprint_of(self._body) @ turn.T) * LEVEL + level * Y
        sets_off = max(start.until, added.at(arrives, -_SETTING_OFF_SECONDS - gap / scale / _WALKING_SPEED))
        stops = {sets_off: start.ankles * LEVEL + start.ankles[:, 1].min() * Y, arrives: ankles, leaves: ankles}
        if not (added.own_frames(FOOT_NAMES) < arrives).any():
            stops.setdefault(added.shot.frame_start, self._joints[0, FEET])
        for side, name in enumerate(FOOT_NAMES):
            added.keys[name] += [Key(time, places[side]) for time, places in stops.items()]
        self._stepped = _Stance(leaves, ankles, hips, yaw)
        return yaw, level

    def _stance(self, frame: int) -> _Stance:
        """The body stays at the last prop that it stepped up to, until a key takes it on."""
        own, row = self._added.own_frames(_LEADING), self._added.row(frame)
        if self._stepped and not ((own > self._stepped.until) & (own <= frame)).any():
            return self._stepped._replace(until=max(frame, self._stepped.until))
        return _Stance(frame, self._joints[row, FEET], self._joints[row, HIPS], float(self._yaws[row]))

    def _setting_off(self, first: int, last: int) -> _Stance | None:
        """Where the last key or move leaves the body, if it is free to stand elsewhere from `first` to `last`."""
        added, shot = self._added, self._added.shot
        if shot.route is not None or shot.base or shot.loop:
            return None
        for track in filter(None, map(shot.tracks.get, _LEADING)):
            before, after = track.frames.searchsorted([first, last + 1])
            around = track.positions[max(before - 1, 0) : after + 1]
            if before < after or (len(around) == 2 and norm(around[1] - around[0]) < SHUFFLE * self._body.scale):
                return None
        own = added.own_frames(_LEADING)
        ends = [move.frame_end for move in added.moves if move.part == "whole" and move.frame_start <= last]
        start = self._stance(int(max([shot.frame_start, *own[own < first], *ends])))
        until = max([start.until, *(added.at(end, BLEND_SECONDS) for end in ends)])  # a key in a move would aim it
        return start._replace(until=until) if until < first else None


def _seen(box: Array, stance: _Stance) -> tuple[float, float]:
    """How far its near side is, and how far to the left of the body's heading it lies."""
    way = complex(on_ground(box[:3, 3] - stance.hips))
    return abs(way) - reach_of(box, from_yaw(np.array(np.angle(way)))[:, 2]), float(wrap(np.angle(way) - stance.yaw))


def _squared(box: Array, yaw: float, *, lengthwise: bool) -> float:
    """The nearest yaw that faces one of its sides, or one of its ends."""
    axes = on_ground(box[:3, :3].T)
    axes = axes / (norm(box[:3, :3].T) + 1e-9) * (abs(axes) > 0.8 * abs(axes).max() * lengthwise)
    ways = np.concatenate([axes, -axes])
    return float(np.angle(ways[(ways * np.exp(-1j * yaw)).real.argmax()])) if ways.any() else yaw
