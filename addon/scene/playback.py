"""Asking Blender to evaluate the scene, for what cannot be computed from curves."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from bpy.types import Scene

from ...lmaik_core.errors import LmaikError
from ...lmaik_core.rotations import Array

_is_updating = False


@contextmanager
def inside_update() -> Iterator[None]:
    """Marks a handler that Blender calls in the middle of an update. Starting another from there can crash it."""
    global _is_updating
    _is_updating = True
    try:
        yield
    finally:
        _is_updating = False


def require_evaluation() -> None:
    if _is_updating:
        raise LmaikError("Live cannot play the scene while a script updates it; call Bake")


def play(scene: Scene, frames: Array, readers: list[Callable[[], Any]]) -> list[Array]:
    """Step the scene through the frames, and stack what each reader returns on them."""
    if not readers:
        return []
    require_evaluation()
    frame, subframe = scene.frame_current, scene.frame_subframe
    rows = []
    try:
        for step in frames.tolist():
            scene.frame_set(int(step // 1), subframe=step % 1)
            rows.append([np.array(read()) for read in readers])
    finally:
        scene.frame_set(frame, subframe=subframe)
    return [np.array(column, float) for column in zip(*rows, strict=True)]
