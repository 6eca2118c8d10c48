"""Training examples: a random window of capture, and keys on it such as an animator and the step planner would set."""

import numpy as np
import torch
from torch import Tensor

from ..maths.rotations import Array, norm
from ..maths.signals import lerp, slope
from ..pipeline.features import key_features, keyed_heading, path_features, tick_frames
from ..pipeline.keys import Keys
from ..rig.figure import (
    ARMS,
    AT_EASE,
    FEET,
    HANDS,
    HEAD,
    HIPS,
    HIPS_PATH,
    LEGS,
    MIRRORED,
    PATHS,
    SEGMENTS,
    SHOULDERS,
    TOES,
)
from .capture import FPS, SHORTEST, STILL, Takes

_WINDOWS = (SHORTEST, 37, 49, 49, 49, 61, 73)  # odd, so that every second frame is a tick
_FLIP_X = np.array([-1, 1, 1], np.float32)


class Examples:
    def __init__(self, takes: Takes) -> None:
        self.takes = takes
        self.frames_left = np.concatenate([np.arange(length, 0, -1) for length in takes.lengths])
        interest = _interest(takes)
        self.odds = {}
        for frames in set(_WINDOWS):
            odds = (np.roll(interest, -frames // 2) * (self.frames_left >= frames)).cumsum(dtype=float)
            if odds[-1]:
                self.odds[frames] = odds / odds[-1]

    def batch(self, random: np.random.Generator, size: int) -> dict[str, Tensor]:
        frames = int(random.choice([frames for frames in _WINDOWS if frames in self.odds]))
        starts = self.odds[frames].searchsorted(random.random(size), side="right")
        examples = [_example(*self._window(random, start, frames), random) for start in starts]
        return {name: torch.from_numpy(np.array([e[name] for e in examples], np.float32)) for name in examples[0]}

    def _window(self, random: np.random.Generator, start: int, frames: int) -> tuple[Array, Array, Array]:
        """Rotations at ticks, joints at frames and ground at ticks; played at a random speed, and perhaps mirrored."""
        speed = min(random.uniform(0.8, 1.15), (self.frames_left[start] - 1) / (frames - 1))
        times = start + speed * np.arange(frames)
        axes, joints = lerp(self.takes.axes, times[::2]), lerp(self.takes.joints, times)
        if random.random() < 0.5:
            axes = axes[:, MIRRORED[:SEGMENTS]] * _FLIP_X * _FLIP_X[:2, None]
            joints = joints[:, MIRRORED] * _FLIP_X
        return axes, joints, lerp(self.takes.ground, times[::2]) + random.normal(0.003, 0.008)


def _interest(takes: Takes) -> Array:
    """How often to show each frame. Capture is mostly walking and standing; animators key the rest."""
    heights = takes.joints[..., 1] - takes.ground[:, None]
    bent = (heights[:, HANDS].min(axis=1) < 0.4) | (heights[:, HEAD] < 1.05)
    raised = heights[:, HANDS].max(axis=1) > 1.4
    airborne = heights[:, FEET].min(axis=1) > 0.15
    return (1 + 0.5 * bent + 0.5 * raised + 6 * airborne) * np.where(_seated(takes.joints, takes.ground), 0.5, 1)


def _seated(joints: Array, ground: Array) -> Array:
    behind = norm((joints[:, HIPS] - joints[:, FEET].mean(axis=1))[:, ::2])
    return (joints[:, HIPS, 1] - ground < 0.6) & (behind > 0.27)


def _key_extremes(keyed: Array, hand: Array) -> None:
    """Add a key wherever a hand strays far from its keys. An animator would, so a hand with few keys does little."""
    frames = np.arange(len(hand))
    for _ in range(4):
        line = np.stack([np.interp(frames, frames[keyed], axis[keyed]) for axis in hand.T], axis=1)
        strays = norm(hand - line) * (0.5 + abs(hand - line)[:, 1] / (norm(hand - line) + 1e-9))
        if strays.max() < 0.25:
            break
        keyed[strays.argmax()] = True


def _random_mask(random: np.random.Generator, paths: Array) -> tuple[Array, bool]:
    """Which frames of which paths are keyed, and whether the feet's keys are far enough apart to need a plan."""
    frames = len(paths)
    mask = np.zeros((frames, len(PATHS)), bool)
    mask[[0, -1]] = True
    kind = random.random()
    if kind < 0.3:
        planned = random.random() < 0.9
    elif kind < 0.62:
        mask[np.arange(0, frames, random.uniform(7, 20)).round().astype(int).clip(max=frames - 1)] = True
        planned = False
    else:
        for path in range(len(PATHS)):
            mask[random.integers(frames, size=random.integers(4)), path] = True
            if random.random() < 0.3:
                start, end = np.sort(random.integers(-frames // 3, frames + frames // 3, size=2).clip(0, frames))
                mask[start:end, path] = True
        for hand in range(ARMS.stop):
            _key_extremes(mask[:, hand], paths[:, hand] - paths[:, HIPS_PATH] * (1, 0, 1))
        planned = random.random() < 0.8
    return mask, planned


def _example(axes: Array, joints: Array, ground: Array, random: np.random.Generator) -> dict[str, Array]:
    ticks = tick_frames(len(joints), FPS)
    paths = joints[:, PATHS]
    speeds = norm(slope(joints[:, FEET.start : TOES.stop])) * FPS
    # Capture that was fitted to another body slips in proportion to its travel.
    slip = np.minimum(0.15 * norm(slope(joints[:, HIPS])) * FPS, 0.3)[:, None]
    still, toes_still = speeds[:, :2] < STILL + slip, (speeds[:, 2:] < 1.4 * STILL + slip)[::2]

    mask, planned = _random_mask(random, paths)
    # A hand without keys is one with nothing to do, so only a hand that mostly hangs is ever shown without them.
    hanging = ((joints[:, SHOULDERS] - joints[:, HANDS])[..., 1] > 0.36).mean(axis=0) > 0.8
    mask[:, ARMS] &= ~hanging | (random.random(2) > (0.1 if hanging.all() else 0.5))
    if random.random() < 0.15 and (hanging.all() or speeds.mean() > 1.5):
        mask[:, ARMS] = False
    # Without hips keys, nothing says that there is a seat.
    hips_keyed = random.random() < 0.1 or _seated(joints[::2], ground).mean() > 0.3
    mask[:, HIPS_PATH] &= hips_keyed
    yaws = keyed_heading(Keys(paths, mask), ticks)
    if planned:
        mask[:, LEGS] |= still
    keys, guide, key_view = key_features(Keys(paths, mask), ticks, ground, yaws + random.normal(0, 0.1))
    dense, view = path_features(paths[::2], ground, hips_keyed)
    return {
        "key_features": keys,
        "key_axes": key_view.axes,
        "guide": key_view.to_world(guide) - view.origins[0],
        "paths": paths - view.origins[0],
        "mask": mask,
        "still": still,
        "path_features": dense,
        "view_axes": view.axes,
        "view_origins": view.origins - view.origins[0],
        "joints": view.to_local(joints[::2]) - AT_EASE[HIPS_PATH],
        "axes": axes @ view.axes[:, None],
        "toes_still": toes_still,
    }
