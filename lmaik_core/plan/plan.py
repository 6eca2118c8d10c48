"""Everything that is decided before a network runs: the footsteps, the heading, and what each target asks for."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..maths.layout import copy, outer, stack
from ..maths.rotations import LEVEL, MIRROR, Array, Y, middle, norm
from ..maths.signals import changes, fade, larger_step, mix, slope, smooth, summed, widen
from ..rig.body import Body
from ..rig.figure import ARMS, LEG_LENGTH, LEGS, OFFSETS, PATH_NAMES, PATHS, THIGHS
from ..shot import POLES, RELAXED_GRIP
from . import attention
from .attention import Attended, Bearing, Comfort, attend, attend_rotation
from .footholds import on_terrain
from .gait import RUNNING
from .gaps import with_heels_down
from .heading import keyed_heading, rotation_left
from .keys import Gaps, Keys, PathKeys, slack
from .relief import flattened
from .stances import key_free_feet
from .steps import Footsteps, plan_steps
from .terrain import level_under_feet
from .timeline import FOOT_NAMES, Timeline

_RESTING, _MOVING = 0.02, 0.14  # m/s
_CENTRE_SECONDS = 0.2
_TURN_SECONDS = 0.08
_BREADTH_OF_HIPS = 0.85  # much wider hips than the figure's walk on a track that is wider by nearly as much


class Aim(NamedTuple):
    """A target that is no joint: the gaze or a pole."""

    keys: PathKeys
    weights: Array  # (frames,)


class Turn(NamedTuple):
    """A joint's keyed rotations."""

    frames: Array
    rotations: Array  # (keys, 3, 3) of the figure's segment
    weights: Array  # (frames,)


@dataclass(frozen=True, eq=False)
class Plan:
    """Arrays are for every frame of the timeline, and a second axis is for the figure's `PATHS`."""

    timeline: Timeline
    keys: Keys  # the animator's, and a hold for each footstep
    gaps: Gaps  # where each frame falls among them
    lines: Array  # straight from key to key
    weights: Array  # 1 where a path obeys its keys, and 0 where it is free
    slack: Array  # 1 where it may be restyled, and 0 on a key or in a hold
    held: Array  # 1 where it is held still
    planned: Array  # (frames, 2): where the plan says when a foot rests
    heel_slack: Array  # (frames, 2): the slack that the animator's own keys leave each ankle
    yaws: Array  # (frames,)
    level: Array  # (frames,) the height of a standing ankle under the body
    climb: Array  # (frames,) the part of that which was gained at a run. The networks would take it for a leap.
    aims: dict[str, Aim]
    turns: dict[int, Turn]  # by segment
    stops: list[PathKeys]  # each foot's keys, before there were steps between them
    played: Array  # (frames,) 1 where a move has the whole body, and needs no rules to keep its balance
    grips: Array  # (frames, 2, DIGITS or 1) as the moves have them


def make_plan(body: Body, timeline: Timeline, gaits: Array) -> Plan:
    """`gaits` (frames, 2) are the first fields of a `Gait`."""
    frames, fps, last = np.arange(timeline.frames), timeline.fps, timeline.frames - 1
    left = rotation_left(body, timeline)
    flat = flattened(timeline.leading())
    feet, passing = key_free_feet(body, flat, left)
    gaits = _with_manner(timeline, np.column_stack([gaits, np.full(len(gaits), _pelvis(body))]))
    yaws = keyed_heading(body, flat, feet, left)
    steps = plan_steps(flat, feet, yaws, passing, gaits)
    stepping, yaws = on_terrain(body, timeline, flat, steps.feet, steps.yaws), steps.yaws
    planned = steps.planned
    if loop := timeline.loop:
        stepping = [loop.repeat(foot, timeline.frames).spanning(last) for foot in stepping]
        turns, phases = np.divmod(frames - loop.start, loop.period)
        laps = np.round((yaws[loop.start + loop.period] - yaws[loop.start] - loop.yaw) / (2 * np.pi))
        yaws, planned = yaws[loop.start + phases] + (2 * np.pi * laps + loop.yaw) * turns, planned[loop.start + phases]
    yaws = smooth(yaws, _TURN_SECONDS * fps)

    ankles = stack([foot.at(frames) for foot in stepping])
    standing = stack([with_heels_down(foot).at(frames)[:, 1] for foot in stepping])
    level = level_under_feet(timeline.terrain, standing, stillness(ankles, fps) > 0, fps)
    level, climb = (level, 0 * level) if timeline.terrain.is_level else _at_a_run(level, standing, ankles, fps)
    centres = smooth(middle(ankles), _CENTRE_SECONDS * fps) * LEVEL + outer(level, Y)
    bearing = Bearing(centres, yaws, fps)
    paths = [_attended(body, timeline, name, bearing) for name in PATH_NAMES]
    paths[ARMS] = [hand._replace(keys=_grounded_with(hand.keys, steps)) for hand in paths[ARMS]]
    paths[LEGS] = [Attended(foot, np.ones(len(frames))) for foot in stepping]
    keys, weights = Keys.join([path.keys for path in paths]), stack([path.weights for path in paths])
    gaps = keys.around(frames)
    lines = gaps.line(keys.positions)
    return Plan(
        timeline=timeline,
        keys=keys,
        gaps=gaps,
        lines=lines,
        weights=weights,
        slack=1 - weights * (1 - slack(gaps, fps)),
        held=weights * (1 - gaps.freedom) * stillness(lines, fps),
        planned=copy(planned),
        heel_slack=slack(Keys.join(feet).around(frames), fps),
        yaws=yaws,
        level=level,
        climb=climb,
        aims={
            name: Aim(*_attended(body, timeline, name, bearing))
            for name in ("look_at", *POLES)
            if name in timeline.tracks
        },
        turns=_turns(body, timeline, bearing),
        stops=feet,
        played=np.zeros(len(frames)),
        grips=np.full((len(frames), 2, 1), RELAXED_GRIP),
    )


def stillness(points: Array, fps: float) -> Array:
    """1 on the frames where a path (frames, n, 3) rests."""
    return larger_step(fade(norm(points[1:] - points[:-1]) * fps, _MOVING, _RESTING))


def _at_a_run(level: Array, standing: Array, ankles: Array, fps: float) -> tuple[Array, Array]:
    """The level, where a runner is over neither foot and climbs with both; and how much of it is climbed so."""
    blur = _CENTRE_SECONDS * fps
    running = smooth(widen(fade(norm(smooth(slope(middle(ankles)), blur) * LEVEL) * fps, *RUNNING), 2 * blur), blur)
    level = mix(level, smooth(standing.mean(axis=1), _TURN_SECONDS * fps), running)
    return level, summed(changes(level) * running[1:])


def _with_manner(timeline: Timeline, gaits: Array) -> Array:
    if not timeline.manner:
        return gaits
    factors = np.array(timeline.manner.gait) ** timeline.manner_strength[:, None]
    factors[:, : gaits.shape[1]] *= gaits
    return factors


def _pelvis(body: Body) -> float:
    width = float(norm(body.rest[THIGHS][0] - body.rest[THIGHS][1])) / body.scale / (2 * OFFSETS[THIGHS.start, 0])
    return max(_BREADTH_OF_HIPS * width, 1)


def _comfort(body: Body, name: str) -> Comfort:
    if name.endswith("hand"):
        side = int(name.startswith("right"))
        height = (body.shoulder_height - body.root[1]) / body.scale + LEG_LENGTH
        shoulder = np.array([MIRROR[side] * body.half_width / body.scale, height, 0])
        return attention.hand_comfort(shoulder, body.limb_lengths[side] / body.scale)
    if name == "look_at":
        return attention.gaze_comfort
    return attention.pole_comfort if name in (*POLES, *FOOT_NAMES) else attention.trunk_comfort


def _attended(body: Body, timeline: Timeline, name: str, bearing: Bearing) -> Attended:
    if name in FOOT_NAMES or not (keys := timeline.keys(name)):
        return Attended(PathKeys(np.array([0, timeline.frames - 1]), np.zeros((2, 3))), np.zeros(timeline.frames))
    keys, weights = attend(keys, bearing, _comfort(body, name))
    # A path is drawn to its keys by the network and then pinned, so half the weight would be most of the way.
    return Attended(keys, weights * timeline.influence[name] ** (2 if name in PATH_NAMES else 1))


def _grounded_with(hand: PathKeys, steps: Footsteps) -> PathKeys:
    """A hand that is keyed with the top of a jump goes up with the jump, and not ahead of it."""
    for time, ankles, top, grounded in steps.landings:
        between = (hand.times > min(top, grounded)) & (hand.times < max(top, grounded))
        if top in hand.times and not between.any():
            moved = (ankles - [foot.at(grounded) for foot in steps.feet]).mean(axis=0)
            hand = hand.plus([time], [hand.at(grounded) + moved])
    return hand


def _turns(body: Body, timeline: Timeline, bearing: Bearing) -> dict[int, Turn]:
    turns = {}
    for name, segment in zip(PATH_NAMES, PATHS, strict=True):
        if (keys := timeline.keys(name)) and (keyed := timeline.tracks[name].rotation_keys()):
            weights = attend_rotation(keyed[0], keys, bearing, _comfort(body, name)) * timeline.influence[name]
            turns[segment] = Turn(keyed[0], body.figure_rotation(segment, keyed[1]), weights)
    return turns
