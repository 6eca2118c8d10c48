"""The frame range, whose ends follow the keys until the animator sets them."""

from math import floor

from bpy.types import Object, Scene

from .actions import playing_curves
from .quiet import put
from .rigs import empties_of, settings_of
from .targets import rotation_paths

FIRST, LAST = 1, 50
"""The range when there are no keys to follow."""


def follow_keys(rig: Object, scene: Scene) -> None:
    settings = settings_of(rig)
    if settings.start_follows or settings.end_follows:
        start, end = followed_range(rig, scene)
        put(settings, "frame_start", start)
        put(settings, "frame_end", end)


def followed_range(rig: Object, scene: Scene) -> tuple[int, int]:
    settings = settings_of(rig)
    start, end = _keyed_range(rig, scene)
    if not settings.start_follows:
        start = settings.frame_start
        end = end if end > start else start + LAST - FIRST
    if not settings.end_follows:
        end = settings.frame_end
        start = start if start < end or not settings.start_follows else min(FIRST, end - 1)
    return start, end


def _keyed_range(rig: Object, scene: Scene) -> tuple[int, int]:
    """From the empties' first key to their last. Keys on one frame, and those of sliders, only widen a range."""
    frames = {
        floor(time + 0.5)
        for target, empty in empties_of(rig, scene).items()
        for (path, _), fcurve in playing_curves(empty).items()
        if path == "location" or path in rotation_paths(rig, target, empty)
        for time in fcurve.range()[:]
    }
    if len(frames) < 2:
        frames |= {FIRST, LAST}
    sliders = (fcurve for (path, _), fcurve in playing_curves(rig).items() if path.startswith("lmaik."))
    frames |= {floor(time + 0.5) for fcurve in sliders for time in fcurve.range()[:]}
    return min(frames), max(frames)
