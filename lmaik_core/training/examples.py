"""Training examples: a random window of capture, with keys on it as an animator and the step planner would set them."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from ..learned.features import RATE, key_features, path_features
from ..maths.rotations import Array, norm, to_yaw
from ..maths.signals import lerp, runs, slope, smooth, unwrap
from ..plan.keys import Keys
from ..rig.figure import (
    AT_EASE,
    CHEST,
    FEET,
    HANDS,
    HEAD,
    HIPS,
    HIPS_PATH,
    MIRRORED,
    PATHS,
    SEGMENTS,
    TRUNK_PATHS,
)
from .capture import FPS, SHORTEST, Takes, at_rest
from .keying import random_keys

TICKS = slice(None, None, FPS // RATE)

_WINDOWS = (SHORTEST, 37, 49, 49, 49, 61, 73, 97)  # frames; odd, so that the last is a tick
_SPEEDS = (0.85, 1.15)
FLIP_X = np.array([-1, 1, 1], np.float32)
_MODEL_SHARE = 0.3  # of the windows come from the folders whose posture is wanted, however little capture they have
_HEADING_ERRORS = (0.05, 0.1, 0.2, 0.45)  # radians: a solve guesses its heading from the keys, sometimes badly
_PLANNED_SHARE = 0.7  # of the windows have every rest of the feet keyed, as the step planner would
_BENT_OVER = 1.15  # m: the head's height
_GROUND_ERROR = 0.006  # m


@dataclass(frozen=True, eq=False)
class Window:
    axes: Array  # (ticks, SEGMENTS, 2, 3)
    joints: Array  # (frames, JOINTS, 3)
    ground: Array  # (frames,)
    source: int


class Examples:
    """The first `models` sources are those whose posture is wanted. Each of the others has an accent of its own."""

    def __init__(self, takes: Takes, models: int) -> None:
        self.takes, self.models = takes, models
        self.sources = takes.sources.repeat(takes.lengths)
        self.frames_left = np.concatenate([np.arange(length, 0, -1) for length in takes.lengths])
        interest = _interest(takes)
        totals = np.bincount(self.sources, interest)
        # A small source is shown more often than its size would have it, as it is no less varied for being small.
        shares = np.sqrt(totals)
        if shares[models:].any():
            shares[:models] *= (
                shares[models:].sum() / (shares[:models].sum() + 1e-9) * _MODEL_SHARE / (1 - _MODEL_SHARE)
            )
        interest *= (shares / (totals + 1e-9))[self.sources]
        self.odds = {}
        for frames in set(_WINDOWS):
            odds = (np.roll(interest, -frames // 2) * (self.frames_left >= frames)).cumsum(dtype=float)
            if odds[-1]:
                self.odds[frames] = odds / odds[-1]

    def batch(self, random: np.random.Generator, size: int) -> dict[str, Tensor]:
        frames = int(random.choice([frames for frames in _WINDOWS if frames in self.odds]))
        starts = self.odds[frames].searchsorted(random.random(size), side="right")
        examples = [self._example(self._window(random, start, frames), random) for start in starts]
        return {name: torch.from_numpy(np.array([e[name] for e in examples], np.float32)) for name in examples[0]}

    def window(self, random: np.random.Generator, frames: int) -> Window:
        """One window, as near to that many frames as the capture has."""
        frames = min(self.odds, key=lambda there: abs(there - frames))
        return self._window(random, int(self.odds[frames].searchsorted(random.random(), side="right")), frames)

    def _window(self, random: np.random.Generator, start: int, frames: int) -> Window:
        """Played at a random speed, and perhaps mirrored."""
        speed = min(random.uniform(*_SPEEDS), (self.frames_left[start] - 1) / (frames - 1))
        times = start + speed * np.arange(frames)
        axes, joints = lerp(self.takes.axes, times[TICKS]), lerp(self.takes.joints, times)
        if random.random() < 0.5:
            axes = axes[:, MIRRORED[:SEGMENTS]] * FLIP_X * FLIP_X[:2, None]
            joints = joints[:, MIRRORED] * FLIP_X
        ground = lerp(self.takes.ground, times) + random.normal(0, _GROUND_ERROR)
        return Window(axes, joints, ground, self.sources[start])

    def _example(self, window: Window, random: np.random.Generator) -> dict[str, Array]:
        joints, ground, ticks = window.joints, window.ground[TICKS], np.arange(len(window.joints))[TICKS]
        resting, yaws = at_rest(joints), heading(window.axes, joints[TICKS], RATE)
        if planned := random.random() < _PLANNED_SHARE:
            joints = _feet_held(joints, resting[:, :2])
        paths, frame_yaws = joints[:, PATHS], np.interp(np.arange(len(joints)), ticks, yaws)
        keyed, weights = random_keys(random, joints, window.ground, resting[:, :2] & planned, frame_yaws)
        errors = random.normal(0, random.choice(_HEADING_ERRORS), 2)
        yaws = yaws + errors[0] + errors[1] * np.linspace(-0.7, 0.7, len(yaws))
        sparse, guide, key_view = key_features(Keys.join(keyed), weights[TICKS], ticks, ground, yaws)
        dense, view = path_features(paths[TICKS], weights[TICKS, TRUNK_PATHS], ground, yaws)
        # What the model sources lack, such as bending and lying down, must also be learned without an accent.
        unusual = (joints[TICKS, HEAD, 1] - ground).min() < _BENT_OVER
        plain = window.source < self.models or (unusual and random.random() < 0.5)
        return {
            "accent": np.array(0 if plain else window.source),
            "key_features": sparse,
            "axes_of_view": view.axes,
            "guide": key_view.to_world(guide) - view.origins[0],
            "paths": paths - view.origins[0],
            "keyed": np.array([np.bincount(path.times, minlength=len(joints)) for path in keyed]).T * (weights == 1),
            "ankles_rest": resting[:, :2],
            "path_features": dense,
            "origins": view.origins - view.origins[0],
            "joints": view.to_local(joints[TICKS]) - AT_EASE[HIPS_PATH],
            "axes": window.axes @ view.axes[:, None],
            "toes_rest": resting[TICKS, 2:],
        }


def _feet_held(joints: Array, resting: Array) -> Array:
    """Captured ankles creep and rise while they rest. Planned ones do not, so each is held where it is stillest."""
    ankles = joints[:, FEET]
    stillness, held = resting / (norm(slope(ankles)) + 1e-3) ** 2, ankles.copy()
    for side in (0, 1):
        for start, stop in runs(resting[:, side]):
            held[start:stop, side] = np.average(ankles[start:stop, side], 0, stillness[start:stop, side])
    # A swing makes up the difference in its first and last few frames.
    nearby = 2 * smooth(held - ankles, 1.3)
    joints = joints.copy()
    joints[:, FEET] = np.where(resting[..., None], held, ankles + nearby)
    return joints


def heading(axes: Array, joints: Array, rate: float) -> Array:
    """The yaw of a captured body. Its left is level also when it lies on its back or its front."""
    left = axes[:, HIPS, 0] + 0.5 * axes[:, CHEST, 0] + 0.25 * (axes[:, FEET.start, 0] + axes[:, FEET.start + 1, 0])
    left += 0.5 * (joints[:, HANDS.start] - joints[:, HANDS.start + 1])
    return smooth(unwrap(to_yaw(smooth(left, 0.2 * rate))), 0.1 * rate)


def _interest(takes: Takes) -> Array:
    """How often to show each frame. Capture is mostly walking and standing; animators key the rest."""
    heights = takes.joints[..., 1] - takes.ground[:, None]
    speeds = np.minimum(norm(slope(takes.joints[:, HIPS])) * FPS, 7)
    bent = (heights[:, HANDS].min(axis=1) < 0.4) | (heights[:, HEAD] < 1.05)
    raised = heights[:, HANDS].max(axis=1) > 1.4
    airborne = heights[:, FEET].min(axis=1) > 0.15
    floor_work = (heights[:, HIPS] < 0.25) | (heights[:, HEAD] < 0.55)
    straight_ahead = norm(slope(smooth(takes.joints[:, HIPS], 0.7 * FPS))) * FPS > 0.9 * smooth(speeds, 0.7 * FPS)
    travelling = straight_ahead * np.interp(speeds, (0.3, 0.7, 2, 5), (0, 2.5, 3, 6))
    return 1 + 0.5 * bent + 0.5 * raised + 3 * airborne + floor_work + travelling
