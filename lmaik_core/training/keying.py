"""Random keys on a window of capture, in the patterns that animators and the planner use."""

import numpy as np

from ..maths.rotations import LEVEL, Array, from_yaw, norm, rotate
from ..maths.signals import fade, slope, smooth
from ..plan.keys import PathKeys
from ..rig.figure import (
    ARMS,
    CHEST_PATH,
    FEET,
    HANDS,
    HEAD,
    HEAD_PATH,
    HIPS,
    HIPS_PATH,
    LEGS,
    PATHS,
    SHOULDERS,
)
from .capture import FPS

_HANGS_FROM = 0.36  # m under its shoulder
_RUNS_FROM = 1.9  # m/s
_SEATED_HIPS, _SEAT_BEHIND = 0.6, 0.27  # m: hips this low and this far from the feet rest on something
_LOW_HEAD = 0.7  # m
_STRAY = 0.25  # m: an animator keys a hand that goes this far from the line between its keys
_LETTING_GO_SECONDS = 0.5


def random_keys(
    random: np.random.Generator, joints: Array, ground: Array, planned: Array, yaws: Array
) -> tuple[list[PathKeys], Array]:
    """Each path's keys, and their weights (frames, paths). The ankles are keyed wherever `planned` is set."""
    paths, frames = joints[:, PATHS], np.arange(len(joints))
    mask, whole_poses = _key_frames(random, paths)
    mask[:, LEGS] |= planned
    weights = np.ones(mask.shape)
    if not whole_poses:
        idle = _idle(joints, ground)
        weights *= ~_left_free(random, idle.mean(axis=0) > 0.8)
        for path in np.flatnonzero((weights[0] > 0) & (random.random(len(PATHS)) < 0.2)):
            first, last = np.sort(random.integers(-len(frames) // 2, 3 * len(frames) // 2, 2).clip(0, frames[-1]))
            outside = np.maximum(first - frames, frames - last)
            fading = fade(outside, _LETTING_GO_SECONDS * FPS, 0)
            if idle[fading < 0.3, path].all() and not LEGS.start <= path < LEGS.stop:
                weights[:, path] = fading
                mask[outside >= 0, path] = True
                paths[:, path] = _carried(paths[:, path], frames.clip(first, last), joints, yaws)
    return [PathKeys(frames[keyed], paths[keyed, path]) for path, keyed in enumerate(mask.T)], weights


def _key_frames(random: np.random.Generator, paths: Array) -> tuple[Array, bool]:
    """Which frames of which paths have keys, and whether those are whole poses."""
    frames = len(paths)
    mask = np.zeros((frames, len(PATHS)), bool)
    mask[[0, -1]] = True
    kind = random.choice(["ends", "beats", "scattered", "gap", "poses"], p=[0.33, 0.22, 0.33, 0.08, 0.04])
    if kind in ("beats", "poses"):
        mask[np.arange(0, frames, random.uniform(7, 24)).round().astype(int).clip(max=frames - 1)] = True
    elif kind == "gap":
        mask[: random.integers(3, frames // 3)] = mask[-random.integers(3, frames // 3) :] = True
    elif kind == "scattered":
        for path in range(len(PATHS)):
            mask[random.integers(frames, size=random.integers(4)), path] = True
            if random.random() < 0.3:
                start, end = np.sort(random.integers(-frames // 3, frames + frames // 3, size=2).clip(0, frames))
                mask[start:end, path] = True
        if random.random() < 0.12:
            mask[:] = True
        for hand in range(ARMS.stop):
            _key_extremes(mask[:, hand], paths[:, hand] - paths[:, HIPS_PATH] * LEVEL)
    return mask, kind in ("gap", "poses")


def _key_extremes(keyed: Array, hand: Array) -> None:
    """Add a key wherever a hand strays far from its keys. An animator would, so a hand with few keys does little."""
    frames = np.arange(len(hand))
    for _ in range(4):
        strays = norm(hand - PathKeys(frames[keyed], hand[keyed]).at(frames))
        if strays.max() < _STRAY:
            break
        keyed[strays.argmax()] = True


def _idle(joints: Array, ground: Array) -> Array:
    """(frames, paths): where a path does nothing that only a key could ask for."""
    hips, head = joints[:, HIPS, 1] - ground, joints[:, HEAD, 1] - ground
    behind = norm((joints[:, HIPS] - joints[:, FEET].mean(axis=1)) * LEVEL)
    supported = (hips < _SEATED_HIPS) & ((behind > _SEAT_BEHIND) | (head < _LOW_HEAD))
    running = smooth(norm(slope(joints[:, HIPS])), 0.3 * FPS) * FPS > _RUNS_FROM
    hanging = (joints[:, SHOULDERS] - joints[:, HANDS])[..., 1] > _HANGS_FROM
    idle = np.ones((len(joints), len(PATHS)), bool)
    idle[:, ARMS] = hanging | (running | (head < _LOW_HEAD))[:, None]
    idle[:, LEGS] = False
    idle[:, HIPS_PATH] = ~supported
    return idle


def _left_free(random: np.random.Generator, idle: Array) -> Array:
    """Which of the paths that are idle through a window have no keys at all."""
    odds = np.zeros(len(PATHS))
    odds[ARMS] = 1 if random.random() < 0.45 else 0.08 if idle[ARMS].all() else 0.6
    odds[HIPS_PATH], odds[CHEST_PATH], odds[HEAD_PATH] = 0.87, 0.95, 0.92 if idle[HIPS_PATH] else 0.6
    return idle & (random.random(len(PATHS)) < odds)


def _carried(path: Array, sources: Array, joints: Array, yaws: Array) -> Array:
    """On each frame, where the body has carried the path's point of the frame in `sources`."""
    under = smooth(joints[:, FEET].mean(axis=1), 0.15 * FPS) * LEVEL
    return under + rotate(from_yaw(yaws - yaws[sources]), path[sources] - under[sources])
