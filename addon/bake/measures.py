"""The measured V, H, P and R of a take. They are worked out when the panel first asks, never during a bake."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from ...lmaik_core.rig.body import Body
from ...lmaik_core.shot import Shot
from . import engine

_KEPT = 32  # enough to undo through

_recent: dict[str, Callable[[], Any]] = {}


def offer(checksum: str, body: Body, shot: Shot, model_path: str) -> None:
    """`checksum` is that of the take's curves, which still finds the take after an undo."""

    @cache
    def measure() -> Any:
        typical = replace(shot, style=replace(shot.style, regularity=0.0))
        take = engine.solve(body, shot, model_path)
        reference = engine.solve(body, typical, model_path) if np.any(shot.style.regularity) else take
        return engine.core("descriptors").measure(body, take, reference)

    _recent.pop(checksum, None)
    _recent[checksum] = measure
    if len(_recent) > _KEPT:
        del _recent[next(iter(_recent))]


def measured(checksum: str) -> Any:
    """The core's `Descriptors`, or None for a take that was baked before Blender was started."""
    return _recent[checksum]() if checksum in _recent else None
