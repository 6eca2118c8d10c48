"""Frame rates and ranges."""

import numpy as np
from bpy.types import Scene

from ...lmaik_core.errors import LmaikError
from ...lmaik_core.limits import MAX_FRAMES
from ...lmaik_core.maths.rotations import Array


def frame_rate(scene: Scene) -> float:
    return scene.render.fps / scene.render.fps_base


def frame_range(start: int, end: int) -> Array:
    if end < start:
        raise LmaikError(f"The last frame ({end}) is before the first ({start}); change the frame range")
    if end - start >= MAX_FRAMES:
        raise LmaikError(f"{end - start + 1} frames are more than the limit of {MAX_FRAMES}; use a shorter range")
    return np.arange(start, end + 1)
