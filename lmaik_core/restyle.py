"""From existing animation back to keys and sliders, so that it can be baked again in another style."""

import heapq
from dataclasses import astuple, replace
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np

from .errors import LmaikError
from .maths.rotations import Array, norm
from .maths.signals import runs, slope, smooth, spread
from .motion import Motion
from .plan.timeline import FOOT_NAMES
from .rig.body import Body
from .rig.figure import ARMS, HANDS, JOINTS, SHOULDERS
from .shot import EFFECTORS, Shot, Style, Track

if TYPE_CHECKING:
    from .model import Model

_SECONDS_PER_KEY = 0.25
_FRAMES_PER_KEY = 6
_PLANTED_SPEED = 0.12  # m/s
_SHORTEST_CONTACT_SECONDS = 0.12
_MATCHED_SECONDS = 10
_HANGS_FROM = 0.4  # of an arm's length, under its shoulder
_CLOSE_ENOUGH = 0.015  # metres


def keys_from_motion(body: Body, motion: Motion, seconds_per_key: float = _SECONDS_PER_KEY) -> dict[str, Track]:
    """Sparse keys, with rotations, for the hands, feet and hips. Each foot contact becomes a hold.

    On average a track has at most one key in `seconds_per_key`, and at most one in six frames.
    """
    frames = len(motion.heads)
    if frames < 2:
        raise LmaikError("The motion needs at least two frames")
    budget = max(int(frames / max(seconds_per_key * motion.fps, _FRAMES_PER_KEY)), 2)
    turns, joints = body.joint_poses(motion)
    tracks = {}
    for name in (*EFFECTORS, "hips"):
        path, turn = joints[:, JOINTS.index(name)].copy(), turns[:, JOINTS.index(name)].copy()
        contacts = _contacts(path / body.scale, motion.fps)[: budget // 2 - 1] if name in FOOT_NAMES else []
        for start, end in contacts:
            path[start : end + 1], turn[start : end + 1] = path[(start + end) // 2], turn[(start + end) // 2]
        keys = _telling_frames(path / body.scale, {0, frames - 1}.union(*contacts), budget, motion.fps)
        tracks[name] = Track(keys + motion.frame_start, path[keys], turn[keys])
    return tracks


def _contacts(ankle: Array, fps: float) -> list[tuple[int, int]]:
    """The first and last frame of each stretch in which an ankle rests, the longest first."""
    resting = norm(slope(smooth(ankle, 0.03 * fps))) * fps < _PLANTED_SPEED
    edges = runs(resting) - (0, 1)
    spans = [(start, end) for start, end in edges.tolist() if end - start >= _SHORTEST_CONTACT_SECONDS * fps]
    # A foot that creeps is not held.
    spans = [(start, end) for start, end in spans if norm(np.ptp(ankle[start : end + 1], axis=0)) < 0.08]
    return sorted(spans, key=lambda span: span[0] - span[1])


def _telling_frames(path: Array, required: set[int], budget: int, fps: float) -> Array:
    """Add keys one by one, each where the path strays furthest from the straight lines between those so far."""

    def worst(start: int, end: int) -> tuple[float, int, int, int]:
        strays = norm(
            path[start : end + 1] - path[start] - spread(2, end - start + 1)[:, None] * (path[end] - path[start])
        )
        # A long gap counts for more: it is where a generated path wanders off.
        return -float(strays.max()) * ((end - start) / (0.5 * fps)) ** 0.5, start + int(strays.argmax()), start, end

    keys = sorted(required)
    gaps = [worst(start, end) for start, end in pairwise(keys)]
    heapq.heapify(gaps)
    while len(keys) < budget and -gaps[0][0] > _CLOSE_ENOUGH:
        _, frame, start, end = heapq.heappop(gaps)
        keys.append(frame)
        heapq.heappush(gaps, worst(start, frame))
        heapq.heappush(gaps, worst(frame, end))
    return np.sort(keys)


def matched_part(frames: int, fps: float) -> slice:
    """Which frames of a motion `match_style` looks at."""
    count = round(_MATCHED_SECONDS * fps)
    start = max(frames - count, 0) // 2
    return slice(start, start + count)


def match_style(body: Body, motion: Motion, model: "Model | None" = None) -> Style:
    """The V, H and P sliders that, on a few keys from this motion, give its descriptors.

    Of a long motion, the middle ten seconds are matched.

    Regularity is left at 0: it is measured from a plain take, which a reference does not come with.
    """
    from .descriptors import measure  # torch, which taking keys does not need
    from .solve import solve

    part = matched_part(len(motion.heads), motion.fps)
    motion = replace(motion, turns=motion.turns[part], heads=motion.heads[part], contacts=None)
    keys = keys_from_motion(body, motion, seconds_per_key=2)
    # A hand that only hangs and swings is part of the style, and its keys would give that away.
    joints = body.joints(motion)
    hanging = ((joints[:, SHOULDERS] - joints[:, HANDS])[..., 1] > _HANGS_FROM * body.limb_lengths[ARMS]).all(axis=0)
    tracks = {
        name: replace(keys[name], rotations=None) for name, free in zip(EFFECTORS, hanging, strict=False) if not free
    }
    # The feet keep their detail, since the steps are what is done and not how.
    tracks |= {
        name: replace(t, rotations=None) for name, t in keys_from_motion(body, motion).items() if name in FOOT_NAMES
    }
    shot = Shot(tracks, motion.frame_start, motion.frame_start + len(motion.heads) - 1, motion.fps)

    def described(take: Motion) -> Array:
        return np.array(astuple(measure(body, take))[:3])

    def baked(sliders: Array) -> Array:
        return described(solve(body, replace(shot, style=Style(*sliders.tolist())), model))

    sliders, wanted = np.full(3, 0.5), described(motion)
    response = np.stack([baked(sliders + nudge) - baked(sliders - nudge) for nudge in 0.25 * np.eye(3)], axis=1) / 0.5
    # Damped, so that a slider with little effect on these keys stays near the middle.
    units = np.array([14, 11, 20])[:, None]
    correction = np.linalg.solve((response / units).T @ (response / units) + 0.02 * np.eye(3), (response / units**2).T)
    for _ in range(3):
        sliders = (sliders + correction @ (wanted - baked(sliders))).clip(0, 1)
    return Style(*sliders.round(2).tolist())
