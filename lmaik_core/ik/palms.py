"""Hands on the floor. They are put down when the body comes within reach of it, stay put, and step as it crawls."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..maths.layout import copy
from ..maths.rotations import (
    LEVEL,
    MIRROR,
    Array,
    Y,
    from_axes,
    from_rotvec,
    from_yaw,
    inverse,
    norm,
    reject,
    to_rotvec,
    unit,
)
from ..maths.signals import fade, mix, runs, smooth, smoothstep, widen
from ..plan.floor_work import ON_THE_FLOOR
from ..plan.plan import Plan
from ..rig.body import Body
from ..rig.figure import ARMS, CHEST, ELBOWS, HANDS, HIPS, SHOULDERS
from ..rig.pose import Pose
from .contacts import CLEARANCES, PALMS, Contacts
from .draft import Draft

_LOW_HIPS = 0.58  # m over a standing ankle: a body that is higher stands on its feet alone
_IN_REACH, _NEARLY = (1.0, 1.08), 1.2  # of an arm's length: within which a hand goes down, and stays down
_LYING = 0.4, 0.15  # m of a shoulder's height, between which it goes from propped up to lying
_PROPPING, _BESIDE_THE_CHEST = np.array([0.03, 0, 0.02]), np.array([0.17, 0, 0.14])  # m from a left shoulder
_BESIDE_THE_HIPS = np.array([0.3, 0, -0.15])  # m, on the back or sitting
_LEAST_SECONDS, _REACH_SECONDS, _SWING_SECONDS, _FLATTEN_SECONDS = 0.25, 0.4, 0.45, 0.15
_LEAST_STEP, _LONGEST_STEP = 0.1, 0.5  # m
_LEAST_CRAWL, _FOLLOWING = 0.3, 0.6  # m between two keys, and the share of it that the shoulder goes too
_LIFT = 0.06  # m
_PALM_UP = np.pi, 2.0  # radians from flat: a hand that lies on its back stays so
_SPLAY = 0.35  # how far fingers point outwards, against 1 ahead


class _Stretch(NamedTuple):
    """A time for which one hand is on the floor."""

    start: int
    stop: int
    keyed: bool  # it starts and ends on keys of that hand
    within: float = np.inf  # arms from the shoulder


def plant_palms(body: Body, plan: Plan, draft: Draft) -> tuple[Plan, Draft]:
    """With a hold wherever a free hand props the body, and steps between keys that are far apart on the floor."""
    arms = body.limb_lengths[ARMS] / body.scale
    low = draft.joints[:, HIPS, 1] - plan.level < _LOW_HIPS * (plan.played == 0)
    if not (low & (draft.joints[:, SHOULDERS, 1].min(axis=1) - plan.level < _NEARLY * arms.max())).any():
        return plan, draft
    fps, frames, places = plan.timeline.fps, np.arange(len(low)), _natural_places(plan, draft)
    targets, slack, held = copy(draft.targets), copy(plan.slack), copy(plan.held)
    reaches = np.where(low[:, None], norm(places - draft.joints[:, SHOULDERS]) / arms, np.inf)
    for side in (0, 1):
        for start, stop, keyed, within in (*_free(plan, side, reaches[:, side]), *_crawled(plan, draft, side, low)):
            ends = targets[[start, stop - 1], side] if keyed else None
            # A hand goes forwards with the opposite knee.
            swings = _swings(places[start:stop, side], draft.feet.planted[start:stop, 1 - side], side, fps)
            path, resting = _stepping(places[start:stop, side], swings, ends)
            strains = norm(path - draft.joints[start:stop, SHOULDERS.start + side]) / arms[side]
            kept = _in_reach(strains, within, start == 0, stop == len(frames))
            start, stop, path, resting = start + kept.start, start + kept.stop, path[kept], resting[kept]
            nearest = frames.clip(start, stop - 1) - start
            share = fade(abs(frames - start - nearest), 0.5 if keyed else _REACH_SECONDS * fps, 0)
            share *= 1 if keyed else slack[:, side]
            targets[:, side] = mix(targets[:, side], path[nearest], share)
            slack[:, side] *= 1 - share**3
            held[start:stop, side] = resting
    return replace(plan, slack=slack, held=held), replace(draft, targets=targets)


def _natural_places(plan: Plan, draft: Draft) -> Array:
    """Where each wrist (frames, 2, 3) would best be on the floor."""
    terrain, joints, heading = plan.timeline.terrain, draft.joints, inverse(from_yaw(plan.yaws))
    sides = np.array([(side, 1, 1) for side in MIRROR])
    lying = fade(joints[:, SHOULDERS, 1] - plan.level[:, None], *_LYING)[..., None]
    prone = joints[:, SHOULDERS] + (sides * (_PROPPING + lying * (_BESIDE_THE_CHEST - _PROPPING))) @ heading
    supine = joints[:, None, HIPS] + (sides * _BESIDE_THE_HIPS) @ heading
    places = mix(prone, supine, fade(draft.pose.rotations[:, CHEST, 1, 2], -0.5, -0.1)) * LEVEL
    places[..., 1] = plan.level[:, None]
    if not terrain.is_level:
        places[..., 1] = np.where(np.isnan(levels := terrain.level_under(places)), places[..., 1], levels)
    return places + (CLEARANCES[PALMS, None] - terrain.ankle_height) * Y


def _free(plan: Plan, side: int, reaches: Array) -> list[_Stretch]:
    """`reaches` (frames,) are how far the floor is from the shoulder, in arms."""
    found = []
    for start, stop in runs((reaches < _NEARLY) & (plan.weights[:, side] == 0)):
        # A body that stays just out of reach is lowered onto its hands; one on its way down does not dive for them.
        within = np.clip(np.percentile(reaches[start:stop], 60), *_IN_REACH)
        if len(near := start + np.flatnonzero(reaches[start:stop] <= within)):
            start, stop = start and near[0], stop if stop == len(reaches) else near[-1] + 1
            found += [_Stretch(start, stop, False, within)] * int(stop - start >= _LEAST_SECONDS * plan.timeline.fps)
    return found


def _in_reach(strains: Array, within: float, opens_shot: bool, closes_shot: bool) -> slice:
    """A hand rests in the middle of its natural places, which at first and at last may be too far from the shoulder."""
    near = np.flatnonzero(strains <= max(within, strains.min()))
    return slice(0 if opens_shot else near[0], len(strains) if closes_shot else near[-1] + 1)


def _crawled(plan: Plan, draft: Draft, side: int, low: Array) -> list[_Stretch]:
    """The gaps between keys on the floor over which the body takes a hand along. One that only wipes does not step."""
    frames = plan.keys.times[plan.keys.bounds[side] : plan.keys.bounds[side + 1]].astype(int)
    hands, shoulders = draft.targets[frames, side], draft.joints[frames, SHOULDERS.start + side]
    down = (hands[:, 1] - plan.level[frames] < ON_THE_FLOOR / 2) & low[frames] & (plan.weights[frames, side] == 1)
    way = norm(np.diff(hands * LEVEL, axis=0))
    carried = (way > _LEAST_CRAWL) & (norm(np.diff(shoulders * LEVEL, axis=0)) > _FOLLOWING * way)
    crawled = down[1:] & down[:-1] & carried & (np.diff(frames) > 2 * _SWING_SECONDS * plan.timeline.fps)
    return [_Stretch(frames[key], frames[key + 1] + 1, True) for key in np.flatnonzero(crawled)]


def _swings(places: Array, planted: Array, side: int, fps: float) -> Array:
    """When a hand leaves and lands (n, 2): as a foot swings, or by itself if the legs are dragged."""
    gone = np.append(0, norm(np.diff(smooth(places, _SWING_SECONDS * fps) * LEVEL, axis=0)).cumsum())
    middles = runs(planted < 0.5).mean(axis=1) - 0.5
    middles = middles if len(middles) > 1 else middles[:0]  # one step of a foot sets no rhythm
    if gone[-1] > _LONGEST_STEP * (len(middles) + 1):
        count = np.ceil(gone[-1] / _LONGEST_STEP) + 1
        middles = np.interp((np.arange(count) + 0.25 + side / 2) / count * gone[-1], gone, np.arange(len(gone)))
    if gone[-1] < _LEAST_STEP * len(middles) + _LEAST_STEP:
        return np.zeros((0, 2))
    half = min(_SWING_SECONDS * fps, np.diff(middles).min(initial=np.inf) / 2.2, len(places) / 2) / 2
    return middles.clip(half, len(places) - 1 - half)[:, None] + (-half, half)


def _stepping(places: Array, swings: Array, ends: Array | None) -> tuple[Array, Array]:
    """A wrist's path, and 1 on the frames where it rests. It rests first and last on the `ends`, if there are any."""
    frames = np.arange(len(places))
    if ends is not None and not len(swings):
        swings = frames[-1] * np.array([[0.25, 0.75]])
    edges = np.concatenate([[0], swings.ravel(), frames[-1:]]).round().astype(int).reshape(-1, 2)
    holds = np.array([places[min(first, last) : last + 1].mean(axis=0) for first, last in edges])
    if ends is not None:
        holds += np.linspace(ends[0] - places[0], ends[1] - places[-1], len(holds))
        holds[[0, -1]] = ends
    steps = np.interp(frames, edges.ravel(), np.arange(len(holds)).repeat(2))
    before, share = steps.astype(int), steps % 1
    path = mix(holds[before], holds[np.minimum(before + 1, len(holds) - 1)], smoothstep(share))
    return path + (_LIFT * np.sin(np.pi * share) ** 2)[:, None] * Y, share == 0


def lay_palms(plan: Plan, contacts: Contacts, pose: Pose) -> Pose:
    """A hand that bears weight lies flat, and does not turn while it does."""
    if not (bearing := contacts.bearing(plan)).any():
        return pose
    terrain, heading, rotations = plan.timeline.terrain, from_yaw(plan.yaws), copy(pose.rotations)
    blur = _FLATTEN_SECONDS * plan.timeline.fps
    weights = np.maximum(bearing, np.minimum(1.1 * smooth(widen(bearing, 1.3 * blur), blur), 1))
    for side, sign in enumerate(MIRROR):
        if not len(holds := runs(bearing[:, side] > 0)):
            continue
        # The fingers go on from a forearm that lies low, and otherwise point ahead.
        forearms = sign * rotations[:, ELBOWS.start + side, :, 0] * LEVEL
        ahead = 2 * norm(forearms)[:, None] * forearms + heading[..., 2] + sign * _SPLAY * heading[..., 0]
        fingers = np.array([ahead[start:stop].mean(axis=0) for start, stop in holds])
        normals = terrain.normal_under(contacts.points[holds[:, 0], PALMS.start + side], _LIFT)
        frames, edges = np.arange(len(ahead)), (holds - (0, 1)).ravel()
        x, y = (
            np.stack([np.interp(frames, edges, axis) for axis in v.repeat(2, axis=0).T], 1) for v in (fingers, normals)
        )
        hand = rotations[:, HANDS.start + side]
        turns = to_rotvec(from_axes(sign * reject(x, unit(y)), y) @ inverse(hand))
        turns *= fade(norm(turns), *_PALM_UP)[:, None]
        rotations[:, HANDS.start + side] = from_rotvec(weights[:, side, None] * turns) @ hand
    return Pose(rotations, pose.root)
