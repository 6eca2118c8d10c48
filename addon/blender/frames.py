"""Frame rates and ranges."""

from collections.abc import Iterable
from math import ceil, floor

import numpy as np
from bpy.types import Action, Object, Scene

from ...lmaik_core.errors import LmaikError
from ...lmaik_core.limits import MAX_FRAMES
from ...lmaik_core.maths.rotations import Array
from .actions import clip_range

LAST_FRAME = 1_048_574
"""Blender plays no frame further from 0."""


def frame_rate(scene: Scene) -> float:
    return scene.render.fps / scene.render.fps_base


def nearest_frame(time: float) -> int:
    """Unlike `round`, it takes every half upwards, so keys that are a frame apart stay so."""
    return floor(time + 0.5)


def by_frame(times: Iterable[float]) -> dict[int, float]:
    """Each of some rising times under its nearest frame. Of two on one frame, the later counts."""
    return {nearest_frame(time): time for time in times}


def frame_range(start: int, end: int) -> Array:
    if end < start:
        raise LmaikError(f"The last frame ({end}) is before the first ({start}); change the frame range")
    if end - start >= MAX_FRAMES:
        raise LmaikError(f"{end - start + 1} frames are more than the limit of {MAX_FRAMES}; use a shorter range")
    return np.arange(start, end + 1)


def whole_range(rig: Object, clip: Action) -> tuple[int, int]:
    """An import at another frame rate ends between frames, and a loop needs its last pose."""
    start, end = clip_range(rig, clip)
    return floor(start + 1e-3), ceil(end - 1e-3)


def action_frames(rig: Object, clip: Action) -> Array:
    return frame_range(*whole_range(rig, clip))
