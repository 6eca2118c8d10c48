"""The frame range, whose ends follow the keys until the animator sets them."""

from math import ceil, floor

from bpy.types import Action, Object, Scene

from ..blender.actions import clip_curves, playing_curves
from ..blender.curves import read_keys
from ..blender.quiet import put
from ..rigs.settings import settings_of
from .settings import empties_of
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


def pose_frames(rig: Object) -> list[int]:
    return posed_frames(rig, settings_of(rig).poses)


def posed_frames(rig: Object, poses: Action | None) -> list[int]:
    bones = (fcurve for fcurve in clip_curves(rig, poses) if fcurve.data_path.startswith("pose.")) if poses else ()
    return sorted({floor(time + 0.5) for fcurve in bones for time in read_keys(fcurve)[:, 0].tolist()})


def clip_range(clip: Action) -> tuple[int, int]:
    """An import at another frame rate ends between frames, and a loop needs its last pose."""
    start, end = clip.frame_range[:]
    return floor(start + 1e-3), ceil(end - 1e-3)


def _keyed_range(rig: Object, scene: Scene) -> tuple[int, int]:
    """The base's, or else from the first key to the last.

    Keys on one frame and those of sliders only widen one. So do those on a route, whose speed the range gives.
    """
    if (settings := settings_of(rig)).base:
        ends = [*clip_range(settings.base), *[settings.fill_start, settings.fill_end] * settings.use_fill]
        return min(ends), max(ends)
    frames = {
        floor(time + 0.5)
        for target, empty in empties_of(rig, scene).items()
        for (path, _), fcurve in playing_curves(empty).items()
        if path == "location" or path in rotation_paths(rig, target, empty)
        for time in fcurve.range()[:]
    }
    frames |= set(pose_frames(rig))
    if len(frames) < 2 or settings.route:
        frames |= {FIRST, LAST}
    sliders = (fcurve for (path, _), fcurve in playing_curves(rig).items() if path.startswith("lmaik."))
    frames |= {floor(time + 0.5) for fcurve in sliders for time in fcurve.range()[:]}
    return min(frames), max(frames)
