"""Playing moves: each is put where the body is, its feet become the plan's keys, and its poses become a guide."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..maths.layout import outer
from ..maths.rotations import LEVEL, Array, Y, blend, middle, norm
from ..maths.signals import changes, fade, mix, runs, saturate, smooth, unwrap, wrap
from ..plan.keys import FREE_FROM, SLACK_SECONDS, PathKeys
from ..plan.plan import Plan, Turn
from ..plan.timeline import FOOT_NAMES, Timeline
from ..rig.body import Body
from ..rig.figure import (
    ARMS,
    CHEST,
    ELBOWS,
    HANDS,
    HIPS,
    HIPS_PATH,
    LEGS,
    PATH_NAMES,
    PATHS,
    SEGMENTS,
    SHOULDERS,
    SPINE,
    TRUNK,
)
from .aiming import aimed, clip_times, nearness, rig_points, through_keys, touching, with_keys
from .clip import BLEND_SECONDS, Clip
from .floor_work import floor_cues
from .footwork import FOOT_PATHS, on_hips_keys, on_its_feet, on_the_ground
from .guide import Guide
from .sequence import Cue, busy_hands, cues_of, is_low, last_led

_WALKING_SPEED = 2.0  # m/s, at most, to where keys put a move


class Stage(NamedTuple):
    """The moves so far, on every frame of the timeline."""

    clip: Clip  # as on level ground
    weights: Array  # (frames, SEGMENTS)
    yaws: Array
    levels: Array


def stage_moves(body: Body, own: Timeline, make_plan: Callable[[Timeline], Plan]) -> tuple[Plan, Guide | None]:
    """The plan of a timeline with its moves, and their guide."""
    if not (cues := cues_of(body, own, floor_cues(body, own.leading(), make_plan))):
        return make_plan(own), None
    timeline, count = _between_moves(own, [cue for cue in cues if not cue.implied]), own.frames
    zeros, blank = np.zeros(count), Clip.standing(count)
    stage, before = Stage(blank, np.zeros((count, SEGMENTS)), zeros, zeros), None
    for cue in (cue for cue in cues if not cue.upper):
        follows = before if before and before.end >= cue.first else None
        stage, timeline = _with_whole(body, own.leading(), make_plan(timeline), stage, cue, follows)
        before = cue
    played = stage.weights[:, HIPS].copy()
    attended = np.zeros((count, len(PATHS)))
    if cues[-1].upper or timeline.tracks.keys() - set(FOOT_NAMES):
        plan = make_plan(timeline)
        stage, attended = _standing_by(stage, plan) if cues[-1].upper else stage, plan.weights
    for cue in (cue for cue in cues if cue.upper):
        stage = _with_upper(own.leading(), stage, cue)

    clip, rise = stage.clip, outer(stage.levels, Y)[:, None]
    points = rig_points(body, own, clip) + rise
    for path in (path for path in range(len(PATHS)) if PATH_NAMES[path] not in FOOT_NAMES):
        firm = np.maximum(clip.palms[:, path], touching(clip) * played) if path < ARMS.stop else zeros
        weights = stage.weights[:, PATHS[path]].copy()
        for cue in (cue for cue in cues if path in cue.left_alone):
            weights[max(cue.first - _lead(own), 0) : cue.end + 1] = 0
        timeline = through_keys(timeline, own, path, points[:, path], weights, firm, attended[:, path])
    plan = make_plan(timeline)
    plan = replace(
        plan,
        yaws=_turned_to(plan.yaws, stage.yaws, played),
        level=mix(plan.level, stage.levels, played),
        played=played,
        turns=plan.turns | _freed_feet(plan, played),
        grips=mix(blank.grips, clip.grips, stage.weights[:, HANDS]),
    )
    return plan, Guide(clip.points + rise, outer(played, np.ones(len(PATHS))), clip.rotations, stage.weights)


def _freed_feet(plan: Plan, played: Array) -> dict[int, Turn]:
    """A foot's keyed rotation ends with the next move, and in a move it counts only near its key."""
    clock, stretches, turns = np.arange(len(played)) / (SLACK_SECONDS * plan.timeline.fps), (played == 1).cumsum(), {}
    for segment in plan.turns.keys() & PATHS[LEGS]:
        turn = plan.turns[segment]
        kept = np.maximum((1 - played) * np.isin(stretches, stretches[turn.frames]), nearness(turn.frames, clock))
        turns[segment] = turn._replace(weights=turn.weights * kept)
    return turns


def _turned_to(yaws: Array, wanted: Array, shares: Array) -> Array:
    """Each way in and out is the short one, though feet that have spun round on the way may be a whole turn off."""
    turns = wrap(wanted - yaws)
    for start, stop in runs((shares > 0) & (shares < 1)):
        turns[start:stop] = unwrap(turns[start:stop])
    return unwrap(yaws + shares * turns)


def _between_moves(own: Timeline, cues: list[Cue]) -> Timeline:
    """Without the keys that aim the moves. A route is walked in the time that they leave."""
    busy, tracks = np.zeros(own.frames, bool), dict(own.tracks)
    for cue in cues:
        busy[cue.first + 1 : cue.end + 1] |= not cue.upper
    for name in tracks.keys() & PATH_NAMES:
        track, kept = tracks.pop(name), ~busy[own.tracks[name].frames]
        for cue in cues:
            if name in PATH_NAMES[ARMS] and PATH_NAMES.index(name) not in cue.left_alone:
                kept &= (track.frames < cue.first) | (track.frames > cue.last)
        if kept.any():
            tracks[name] = track.only(kept)
    progress = own.progress
    if own.route is not None and progress is None and busy.any() and (length := norm(changes(own.route)).sum()):
        steps, walking = np.zeros(own.frames), ~busy & (np.arange(own.frames) > own.baked.start)
        for cue in (cue for cue in cues if not cue.upper):
            ahead = np.diff(cue.clip.points[[0, -1], HIPS_PATH, 2]).clip(0) / length
            steps[cue.first + 1 : cue.last + 1] = ahead * (not cue.held) / (cue.last - cue.first)
            walking[cue.last + 1 : cue.last + _lead(own)] = False
        steps += walking * max(1 - steps.sum(), 0) / max(walking[: own.baked.stop].sum(), 1)
        progress = saturate(steps.cumsum())
    return replace(own, tracks=tracks, progress=progress)


def _with_whole(
    body: Body, own: Timeline, plan: Plan, stage: Stage, cue: Cue, follows: Cue | None
) -> tuple[Stage, Timeline]:
    """`plan` has the earlier moves. The cue `follows` one whose last pose the body is still in."""
    frames, opens = _frames(own, plan, cue, follows)
    clip, begin = cue.clip.at(clip_times(own, cue, frames)), int(frames[0])
    if cue.implied:
        level, stopped, walks_in = float((stage.levels if follows else plan.level)[cue.first]), begin, True
    elif follows:
        yaw, shift = float(stage.yaws[cue.first]), middle(plan.lines[cue.first, None, LEGS])[0] * LEVEL
        clip = clip.moved(*(clip.fit(stage.clip, cue.first) if is_low(clip.postures[0]) else (yaw, shift)))
        level, stopped, walks_in = float(stage.levels[cue.first]), begin, False
    else:
        clip, stopped, walks_in = _placed(body, own, plan, clip, cue, begin)
        level = float(plan.level[cue.first])
    levels = _levels(own, clip, level)
    entry = None if opens or walks_in else plan.lines[begin, LEGS] - levels[0] * Y
    clip = on_hips_keys(body, own, on_its_feet(body, own, clip, cue, frames, entry, levels), cue, frames, levels)

    timeline, every, lead = plan.timeline, np.arange(own.frames), min(_lead(own), len(frames) - 1)
    for side, name in enumerate(FOOT_NAMES):
        times = np.unique(plan.stops[side].times.astype(int))
        times = times[times < min(begin, stopped + 1)]
        keys = PathKeys(frames, on_the_ground(own, clip.points[:, LEGS.start + side], levels))
        keys = keys.plus(times, plan.lines[times, LEGS.start + side])
        if later := timeline.keys(name):
            keys = keys.plus(later.times[later.times > frames[-1]], later.positions[later.times > frames[-1]])
        timeline = with_keys(timeline, own, name, keys, np.where(every > frames[-1], own.influence.get(name, 1.0), 1))

    coming = np.ones(own.frames) if opens else fade(every, begin, begin + lead)
    going = (
        1.0 * (every <= frames[-1])
        if cue.held or frames[-1] == own.frames - 1 <= cue.last
        else fade(every, frames[-1], frames[-1] - lead)
    )
    had = np.maximum(stage.weights[:, HIPS], bool(follows) * (every >= begin))
    shares, rows = (
        np.where(had > 0, coming / (mix(had, np.ones(1), coming) + 1e-12), 1),
        (every - begin).clip(0, len(frames) - 1),
    )
    yaws = np.interp(every, (cue.first, cue.last), cue.headings(clip))
    return Stage(
        stage.clip.mixed(clip.rows(rows), shares),
        outer(mix(had, going, coming) * (every <= frames[-1]), np.ones(SEGMENTS)),
        stage.yaws + shares * wrap(yaws - stage.yaws),
        mix(stage.levels, levels[rows], shares),
    ), timeline


def _lead(timeline: Timeline) -> int:
    return max(round(BLEND_SECONDS * timeline.fps), 1)


def _frames(own: Timeline, plan: Plan, cue: Cue, follows: Cue | None) -> tuple[Array, bool]:
    """Those of a cue, with the way in and the way out; and whether the shot opens in its first pose."""
    first, lead, from_the_floor = cue.first, _lead(own), is_low(cue.clip.postures[0])
    opens = not follows and (first <= own.baked.start or (from_the_floor and last_led(plan.timeline, first) < 0))
    begin = 0 if opens else max(first - lead, _settled(plan, first))
    if cue.implied and not (opens := opens and from_the_floor):  # the keys have the body until then
        begin = first
    elif follows:
        begin = first if from_the_floor else max(begin, min(follows.last, first))
    # The feet go straight on to keys that come soon.
    soon = [own.keys_between(path, cue.last, cue.last + 2 * lead).times[:1] for path in FOOT_PATHS]
    end = cue.end if cue.held or cue.implied else max(np.concatenate(soon).tolist(), default=cue.last + lead)
    return np.arange(begin, max(min(end, own.frames - 1), first + 1) + 1), opens


def _settled(plan: Plan, frame: int) -> int:
    """Since when the feet have been where they are on a frame."""
    away = norm(plan.lines[: frame + 1, LEGS] - plan.lines[frame, LEGS]).max(axis=1)
    return int(np.flatnonzero(np.append(1, away) > 1e-4)[-1])


def _placed(body: Body, own: Timeline, plan: Plan, clip: Clip, cue: Cue, begin: int) -> tuple[Clip, int, bool]:
    """Where the body is or where keys aim it, the last frame on which the feet keep their keys, and if they walk."""
    yaw, shift = float(plan.yaws[cue.first]), middle(plan.lines[cue.first, None, LEGS])[0] * LEVEL
    turn, way = aimed(body, own, clip.moved(yaw, shift), cue, begin)
    stopped = max(int(foot.times[foot.times <= cue.first].max()) for foot in plan.stops)
    farthest = _WALKING_SPEED * max(begin - stopped - _lead(own), 0) / own.fps
    if norm(way) > farthest + FREE_FROM and last_led(plan.timeline, cue.first) < 0:
        return clip.moved(yaw + turn, shift + way), -1, True  # nothing says that it was elsewhere first
    way *= min(farthest / (norm(way) + 1e-9), 1)
    is_passing = _settled(plan, cue.first) == cue.first and cue.first - stopped > _lead(own)
    return clip.moved(yaw + turn, shift + way), stopped, is_passing or bool(norm(way) > FREE_FROM)


def _levels(own: Timeline, clip: Clip, level: float) -> Array:
    """The ground's level under a clip's feet."""
    if own.terrain.is_level:
        return np.full(len(clip), level)
    return smooth(own.terrain.levels_along(middle(clip.points[:, LEGS]), level), BLEND_SECONDS * own.fps / 2)


def _standing_by(stage: Stage, plan: Plan) -> Stage:
    """With the body upright on the plan's feet wherever no move has it."""
    free, count = 1.0 * (stage.weights[:, HIPS] == 0), len(plan.yaws)
    yaws = plan.yaws if plan.timeline.facing is None else plan.timeline.facing
    centres = smooth(middle(plan.lines[:, LEGS]), SLACK_SECONDS * plan.timeline.fps / 2) * LEVEL
    upright = replace(Clip.standing(count), grips=stage.clip.grips).moved(yaws, centres)
    levels = mix(stage.levels, plan.level, free)
    return Stage(stage.clip.mixed(upright, free), stage.weights, mix(stage.yaws, yaws, free), levels)


def _with_upper(own: Timeline, stage: Stage, cue: Cue) -> Stage:
    """An arm that only hangs in the move goes on with what it was doing."""
    frames, lead = np.arange(own.frames), BLEND_SECONDS * own.fps
    clip = cue.clip.at(clip_times(own, cue, frames)).moved(stage.yaws, np.zeros(3))
    parts = 1.0 * (np.arange(SEGMENTS) < TRUNK.stop)
    parts[[HIPS, SPINE, CHEST]] = 0, 0.5, 0.8
    parts[SHOULDERS] = parts[ELBOWS] = parts[HANDS] = busy_hands(cue.clip)
    coming = outer(fade(frames, cue.first - lead, cue.first) * fade(frames, cue.last + lead, cue.last), parts)
    weights = mix(stage.weights, np.ones(1), coming)
    shares = coming / (weights + 1e-12)
    mixed, hands = replace(stage.clip, rotations=blend(stage.clip.rotations, clip.rotations, shares)), shares[:, HANDS]
    points = mixed.points.copy()
    points[:, ARMS] = mix(points[:, ARMS], mixed.joints[:, HANDS], hands)
    mixed = Clip(mixed.rotations, points, mix(mixed.grips, clip.grips, hands), mixed.palms * (1 - hands))
    return stage._replace(clip=mixed, weights=weights)
