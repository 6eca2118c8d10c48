"""The frame range, whose ends follow the keys until the animator sets them."""

from math import isclose

from bpy.types import FCurve, Object, Scene

from ..blender.actions import playing_curves
from ..blender.frames import frame_rate, nearest_frame, whole_range
from ..blender.groups import put
from ..rigs.settings import settings_of
from .pose_keys import pose_frames
from .record import Record
from .settings import empties_of
from .targets import directing, rotation_paths

FIRST, LAST = 1, 50
"""The range when there are no keys to follow."""


def follow_keys(rig: Object, scene: Scene) -> None:
    settings = settings_of(rig)
    if settings.start_follows or settings.end_follows:
        start, end = followed_range(rig, scene)
        put(settings, "frame_start", start)
        put(settings, "frame_end", end)


def set_range(rig: Object, scene: Scene, start: int, end: int) -> None:
    """An end goes on following the keys only if that puts it there."""
    settings = settings_of(rig)
    for name, frame, keyed in zip(("start", "end"), (start, end), _keyed_range(rig, scene), strict=True):
        put(settings, f"frame_{name}", frame)
        put(settings, f"{name}_follows", getattr(settings, f"{name}_follows") and frame == keyed)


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


def follow_frame_rate(rig: Object, scene: Scene) -> None:
    """A cycle has no keys to give its timing, so at another frame rate it lasts as many seconds as it did."""
    settings, rate = settings_of(rig), frame_rate(scene)
    baked = float(Record(settings.action).reading.rate or rate)
    has_keys = settings.base or settings.poses or settings.moves or settings.carries or _setting_curves(rig)
    has_keys = has_keys or directing(rig, empties_of(rig, scene))
    is_as_baked = Record(settings.action).span == (settings.frame_start, settings.frame_end)
    if settings.loop and is_as_baked and not (has_keys or settings.end_follows or isclose(rate, baked, rel_tol=1e-4)):
        seconds = (settings.frame_end - settings.frame_start) / baked
        put(settings, "frame_end", settings.frame_start + cycle_frames(seconds, rate))


def cycle_frames(seconds: float, fps: float) -> int:
    """An even number, so that both steps fall alike on the frames."""
    return max(2 * round(seconds * fps / 2), 4)


def _setting_curves(rig: Object) -> list[FCurve]:
    return [fcurve for (path, _), fcurve in playing_curves(rig).items() if path.startswith("lmaik.")]


def _keyed_range(rig: Object, scene: Scene) -> tuple[int, int]:
    """The base's, or else from the first key to the last.

    Moves, props, sliders and keys on one frame only widen one. So do keys on a route, whose speed the range gives.
    """
    if (settings := settings_of(rig)).base and not settings.route:
        ends = [*whole_range(rig, settings.base), *[settings.fill_start, settings.fill_end] * settings.use_fill]
        return min(ends), max(ends)
    frames = {
        nearest_frame(time)
        for target, empty in empties_of(rig, scene).items()
        for (path, _), fcurve in playing_curves(empty).items()
        if path == "location" or path in rotation_paths(rig, target, empty)
        for time in fcurve.range()[:]
    }
    frames |= set(pose_frames(rig))
    if len(frames) < 2 or settings.route:
        frames |= {FIRST, LAST}
    frames |= {nearest_frame(time) for fcurve in _setting_curves(rig) for time in fcurve.range()[:]}
    frames |= {frame for move in settings.moves for frame in (move.frame_start, move.frame_end)}
    for carry in settings.carries:  # with a second to let go in
        frames |= {
            carry.frame_start,
            (carry.frame_end if carry.is_put_down else carry.frame_start) + round(frame_rate(scene)),
        }
    return min(frames), max(frames)
