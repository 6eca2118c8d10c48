"""The seed, whose keys each hold until the next."""

from math import ceil

from bpy.types import FCurve, Object

from ..blender.actions import playing_curves
from ..blender.groups import put
from ..rigs.settings import settings_of


def step_seed(rig: Object) -> None:
    """Blender would count through the numbers between two keys."""
    for point in fcurve.keyframe_points if (fcurve := _seed_curve(rig)) else ():
        put(point, "interpolation", "CONSTANT")


def varied_span(rig: Object, frame: int) -> tuple[int, int]:
    """The first and the last frame of the take that have this frame's key of the seed."""
    settings, frames = settings_of(rig), _key_frames(rig)[1:]  # the first key also holds before it
    return (
        max([settings.frame_start, *(one for one in frames if one <= frame)]),
        min([settings.frame_end, *(one - 1 for one in frames if one > frame)]),
    )


def set_seed(rig: Object, seed: int, first: int, last: int) -> None:
    """On those frames alone. It is keyed only if it must be."""
    settings, fcurve = settings_of(rig), _seed_curve(rig)
    start, end = settings.frame_start, settings.frame_end
    if not fcurve and first <= start and end <= last:
        put(settings, "seed", seed)
        return
    frames = {one for one in (start, first, last + 1) if start <= one <= end}
    keys = {frame: round(fcurve.evaluate(frame)) if fcurve else settings.seed for frame in frames}
    keys |= {frame: seed for frame in (*frames, *_key_frames(rig)) if first <= frame <= last}
    for frame, value in keys.items():
        put(settings, "seed", value)
        settings.keyframe_insert("seed", frame=frame)
    step_seed(rig)


def _seed_curve(rig: Object) -> FCurve | None:
    return playing_curves(rig).get(("lmaik.seed", 0))


def _key_frames(rig: Object) -> list[int]:
    return [ceil(point.co.x) for point in fcurve.keyframe_points] if (fcurve := _seed_curve(rig)) else []
