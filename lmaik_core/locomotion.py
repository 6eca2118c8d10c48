"""The takes that a game needs for one gait: an idle, eight directions, a start, a stop and four turns."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from .errors import LmaikError
from .manners.library import built_in_manner
from .maths.rotations import Array, Y, from_yaw
from .maths.signals import fade
from .motion import Motion
from .plan.gait import RUNNING, Gait
from .rig.body import Body
from .shot import SLIDERS, Shot, Style, Track
from .spelling import unknown

if TYPE_CHECKING:
    from .model import Model


class Speeds(NamedTuple):
    """In m/s of the figure."""

    slowest: float
    usual: float
    fastest: float


GAITS = {"WALK": Speeds(0.3, 1.25, 2.0), "RUN": Speeds(2.3, 3.5, 6.0), "CROUCH": Speeds(0.3, 0.8, 1.4)}
# Each way's share of the speed. The loops have one length, so these keep each stride near its length in capture.
WAYS = {"F": 1, "FL": 0.75, "L": 0.45, "BL": 0.6, "B": 0.8, "BR": 0.6, "R": 0.45, "FR": 0.75}
IDLE_SECONDS = 4

_FASTEST_BACKWARDS = 3.5  # m/s
_CROUCH = 0.27  # m under standing
_WALKING_START, _RUNNING_START = (1.5, 1.0), (2.5, 1.9)  # in turns of the cycle: how long it takes, and how far it goes
_STILL_SECONDS, _TURN_SECONDS = 0.3, {90: 0.6, 180: 1.1}  # before and after a turn on the spot, and the turn itself


@dataclass(frozen=True, eq=False)
class Member:
    """One take of a set. It may start or end on the cycles of these names, which come before it."""

    name: str
    shot: Shot
    starts_on: str = ""
    ends_on: str = ""


def make_set(
    body: Body, gait: str, speed: float = 0, like: Shot | None = None, model: "Model | None" = None
) -> Iterator[tuple[str, Shot, Motion]]:
    """Each take of `plan_set` as it is solved, with its name and its shot."""
    from .solve import solve  # planning a set needs no network

    solved: dict[str, Motion] = {}
    for member in plan_set(body, gait, speed, like):
        shot = replace(member.shot, starts_on=solved.get(member.starts_on), ends_on=solved.get(member.ends_on))
        solved[member.name] = solve(body, shot, model)
        yield member.name, shot, solved[member.name]


def plan_set(body: Body, gait: str, speed: float = 0, like: Shot | None = None) -> list[Member]:
    """`speed` is in the rig's units a second, or 0 for the usual one. `like` gives the frame rate and the style."""
    if gait not in GAITS:
        raise unknown("gait", gait, GAITS)
    pace, blank = checked_speed(body, speed, GAITS[gait], f"A {gait.lower()}"), _blank(like or Shot({}, 1, 1))
    frames, title, low = stride_frames(pace, blank), gait.title(), gait == "CROUCH"
    seconds, prefix = frames / blank.fps, "Crouch " * low

    def shot(frames: int, metres: float = 0, degrees: float = 0, loop: bool = False) -> Shot:
        route, tracks = straight_route(body, metres, degrees), {}
        if low and loop:
            hips = body.rest_position("hips") - _CROUCH * body.scale * Y + route - route[0]
            tracks["hips"] = Track(np.array([1, 1 + frames]), hips)
        return replace(blank, tracks=tracks, frame_end=1 + frames, route=route if metres else None, loop=loop)

    idle, forwards = f"{prefix}Idle", f"{title} F"
    members = [Member(idle, shot(round(IDLE_SECONDS * blank.fps), loop=True))]
    for number, way in enumerate(WAYS):
        cycle = shot(frames, _speed_towards(way, pace) * seconds, 45 * number, loop=True)
        members.append(Member(f"{title} {way}", replace(cycle, facing=0.0, strides=1)))
    periods, strides = _RUNNING_START if gait == "RUN" else _WALKING_START
    start = shot(round(periods * frames), strides * pace * seconds)
    members += [Member(f"{title} Start", start, idle, forwards), Member(f"{title} Stop", start, forwards, idle)]
    for degrees, turning in _TURN_SECONDS.items():
        still, count = round(_STILL_SECONDS * blank.fps), round((2 * _STILL_SECONDS + turning) * blank.fps)
        for side, sign in (("L", 1), ("R", -1)):
            turn = replace(shot(count), facing=sign * degrees * fade(np.arange(count + 1), still, count - still))
            members.append(Member(f"{prefix}Turn {side} {degrees}", turn, idle, idle))
    return members


def checked_speed(body: Body, speed: float, limits: Speeds, what: str) -> float:
    """From the rig's units a second, with 0 for the usual speed, to the figure's metres."""
    pace, (slowest, fastest) = speed / body.scale or limits.usual, np.array(limits[::2]) * body.scale
    if not 0.99 * limits.slowest <= pace <= 1.01 * limits.fastest:  # the limits hold as the message rounds them
        raise LmaikError(
            f"{what} of this size goes at {slowest:.3g} to {fastest:.3g} units a second, and not {speed:.3g}"
        )
    return pace


def stride_frames(pace: float, like: Shot) -> int:
    """In that shot's manner. It is even, so that both steps fall alike on the frames."""
    manner = built_in_manner(like.manner) if isinstance(like.manner, str) else like.manner
    gait = Gait(habit=manner.gait.habit ** float(np.mean(like.manner_strength))) if manner else Gait()
    return 2 * max(round(float(gait.step_length(pace)) / pace * like.fps), 2)


def straight_route(body: Body, metres: float, degrees: float = 0) -> Array:
    """From under the rest pose, so many degrees to its left."""
    way = from_yaw(np.radians(np.array(degrees))) @ body.forward
    return body.stance - body.ankle_height * Y + np.outer([0, metres * body.scale], way)


def _blank(like: Shot) -> Shot:
    """No keys, and that shot's style as it begins."""
    style = Style(*(float(np.ravel(getattr(like.style, slider))[0]) for slider in SLIDERS))
    strength, seed = float(np.ravel(like.manner_strength)[0]), int(np.ravel(like.seed)[0])
    return Shot(
        {}, 1, 1, like.fps, style, seed=seed, volumes=like.volumes, manner=like.manner, manner_strength=strength
    )


def _speed_towards(way: str, pace: float) -> float:
    """Any faster, side steps would become a run with the hips turned, whose legs cross those of its neighbours."""
    fastest = RUNNING[0] if way in ("L", "R") else _FASTEST_BACKWARDS if way.startswith("B") else pace
    return min(WAYS[way] * pace, fastest)
