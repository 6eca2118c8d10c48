"""Whole F-curves, read and written in bulk."""

import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import bpy
import numpy as np
from bpy.types import FCurve

from ...lmaik_core.maths.rotations import Array
from .actions import Channel, Curves, action_bag, new_action, new_curve

_KEYFRAME: Any = bpy.types.Keyframe.bl_rna.properties
LINEAR, BEZIER = (_KEYFRAME["interpolation"].enum_items[name].value for name in ("LINEAR", "BEZIER"))
_FREE = _KEYFRAME["handle_left_type"].enum_items["FREE"].value
_CONSTANT = 1e-5  # of a channel: importers key a still object on every frame, with some rounding
_FEW_FRAMES = 50  # are evaluated sooner than a curve is read
_HANDLES = ("handle_left", "handle_right")
_KEY_SETTINGS = (
    "interpolation",
    "easing",
    "type",
    "handle_left_type",
    "handle_right_type",
    "back",
    "amplitude",
    "period",
)


class Curve(NamedTuple):
    group: str
    keys: Array  # (keys, 2) float32: frame and value
    modes: Array  # (keys,) uint8: LINEAR or BEZIER
    handles: Array | None = None  # (2, keys, 2) float32: left and right


def read_curve(fcurve: FCurve, group: str = "") -> Curve:
    """Its own group is not read, as that is slow and matters only to a curve that has to be made again."""
    modes = read_interpolations(fcurve)
    handles = np.array([read_keys(fcurve, side) for side in _HANDLES]) if BEZIER in modes.tobytes() else None
    return Curve(group, read_keys(fcurve), modes, handles)


def write_curves(bag: Any, existing: Curves, curves: dict[Channel, Curve]) -> None:
    """Curves that exist are refilled, which keeps their place, colour and modifiers."""
    for channel, curve in curves.items():
        keys = (existing.get(channel) or new_curve(bag, channel, curve.group)).keyframe_points
        is_new = len(keys) != len(curve.keys) or curve.handles is not None or keys[0].handle_left_type == "FREE"
        # Straight lines use no handles, and Blender works them out again on any edit, so old ones will do.
        has_handles = not is_new and (keys[0].co.x, keys[-1].co.x) == (curve.keys[0, 0], curve.keys[-1, 0])
        if is_new:
            keys.clear()
            keys.add(len(curve.keys))
        keys.foreach_set("co", curve.keys.reshape(-1))
        keys.foreach_set("interpolation", curve.modes)
        if curve.handles is None:
            if not has_handles:
                keys.handles_recalc()
            continue
        # Free handles are the only kind that Blender never moves by itself, which would pass for an edit.
        for side, points in zip(_HANDLES, curve.handles, strict=True):
            keys.foreach_set(f"{side}_type", np.full(len(keys), _FREE, np.uint8))
            keys.foreach_set(side, points.reshape(-1))


def is_same(one: Curve, other: Curve) -> bool:
    return all(
        a is b or (a is not None and b is not None and a.tobytes() == b.tobytes())
        for a, b in zip(one[1:], other[1:], strict=True)
    )


@contextmanager
def sampling() -> Iterator[Callable[[Curve, Array], Array]]:
    """A function that has Blender evaluate a curve on some frames."""
    action = new_action("LMA-IK", bpy.context.scene)
    try:
        bag, channel = action_bag(bpy.context.scene, action), ("location", 0)
        fcurve = new_curve(bag, channel, "")

        def evaluate(curve: Curve, frames: Array) -> Array:
            write_curves(bag, {channel: fcurve}, {channel: curve})
            return sample(fcurve, frames)

        yield evaluate
    finally:
        bpy.data.actions.remove(action)


def digest(curves: Iterable[Curve]) -> str:
    checksum = 0
    for curve in curves:
        checksum = zlib.crc32(curve.modes, zlib.crc32(curve.keys, checksum))
        if curve.handles is not None:
            checksum = zlib.crc32(curve.handles, checksum)
    return f"{checksum:08x}"


def copy_curve(source: FCurve, target: FCurve) -> None:
    """Everything that an animator can set on a curve."""
    target.extrapolation, target.mute, target.lock = source.extrapolation, source.mute, source.lock
    target.keyframe_points.clear()
    target.keyframe_points.add(len(source.keyframe_points))
    for old, new in zip(source.keyframe_points, target.keyframe_points, strict=True):
        for name in (*_KEY_SETTINGS, "co", *_HANDLES):
            setattr(new, name, getattr(old, name))
    for modifier in source.modifiers:
        copy = target.modifiers.new(modifier.type)
        for setting in modifier.bl_rna.properties:
            if not setting.is_readonly:
                setattr(copy, setting.identifier, getattr(modifier, setting.identifier))


def scale_curve(fcurve: FCurve, factor: float, offset: float = 0) -> None:
    """Multiply its values, with any noise, and then add to them."""
    for point in ("co", *_HANDLES):
        keys = read_keys(fcurve, point)
        keys[:, 1] = factor * keys[:, 1] + offset
        fcurve.keyframe_points.foreach_set(point, keys.reshape(-1))
    noises: list[Any] = [one for one in fcurve.modifiers if one.type == "NOISE"]
    for noise in (noise for noise in noises if noise.blend_type != "MULTIPLY"):
        noise.strength *= factor
    fcurve.update()


def read_keys(fcurve: FCurve, point: str = "co") -> Array:
    """The frame and value (keys, 2) of each key, or of each key's "handle_left" or "handle_right"."""
    keys = fcurve.keyframe_points
    values = np.empty(2 * len(keys), np.float32)
    keys.foreach_get(point, values)
    return values.reshape(-1, 2)


def move_keys(fcurve: FCurve, warp: Callable[[Array], Array], times: Any) -> None:
    """Put the keys on those times. Their handles reach as far as they would if `warp` had moved all three."""
    slip = times - warp(read_keys(fcurve)[:, 0])
    for point in ("co", *_HANDLES):
        points = read_keys(fcurve, point)
        points[:, 0] = warp(points[:, 0]) + slip
        fcurve.keyframe_points.foreach_set(point, points.reshape(-1))
    fcurve.update()


def read_interpolations(fcurve: FCurve) -> Array:
    keys = fcurve.keyframe_points
    modes = np.empty(len(keys), np.uint8)  # Blender's own type, which it copies in one go
    keys.foreach_get("interpolation", modes)
    return modes


def sample(fcurve: FCurve, frames: Array) -> Array:
    if len(fcurve.keyframe_points) >= len(frames) > _FEW_FRAMES and not fcurve.modifiers:
        times, values = read_keys(fcurve).T
        keys = times.searchsorted(frames).clip(max=len(times) - 1)
        if (times[keys] == frames).all():  # a baked or imported clip
            return values[keys].astype(float)
    return np.fromiter(map(fcurve.evaluate, frames.tolist()), float, len(frames))


def is_constant(fcurve: FCurve) -> bool:
    values = read_keys(fcurve)[:, 1]
    return not fcurve.modifiers and bool((abs(values - values[:1]) < _CONSTANT).all())


def as_curves(path: str, group: str, frames: Array, values: Array) -> dict[Channel, Curve]:
    """A key on each of the frames."""
    return {(path, index): as_curve(group, frames, column) for index, column in enumerate(values.T)}


def as_curve(group: str, frames: Array, values: Array) -> Curve:
    return Curve(group, np.column_stack([frames, values]).astype(np.float32), np.full(len(frames), LINEAR, np.uint8))


def group_of(fcurve: FCurve) -> str:
    return fcurve.group.name if fcurve.group else ""


def curve_checksum(fcurve: FCurve) -> int:
    points = b"".join(read_keys(fcurve, point).tobytes() for point in ("co", "handle_left", "handle_right"))
    return zlib.crc32(points + read_interpolations(fcurve).tobytes(), len(fcurve.modifiers))


def as_bezier(group: str, frames: Array, values: Array, slopes: Array) -> Curve:
    thirds = np.diff(frames, prepend=frames[0] - 1, append=frames[-1] + 1) / 3
    keys = np.column_stack([frames, values])
    handles = keys + np.array([-thirds[:-1], thirds[1:]])[..., None] * np.column_stack([np.ones(len(frames)), slopes])
    return Curve(group, keys.astype(np.float32), np.full(len(frames), BEZIER, np.uint8), handles.astype(np.float32))
