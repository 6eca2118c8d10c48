"""The lists of keys and points in a shot file."""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from ..errors import LmaikError
from ..limits import MAX_FRAMES, MAX_ROUTE_POINTS, MAX_SEED
from ..maths.rotations import Array, from_quaternion, unit
from ..maths.signals import hermite, keys_around
from ..shot import CARRIED, CARRIERS, ROTATED, Track
from .json_fields import choice, fields, number, numbers, whole, wrong

T = TypeVar("T")


def read_track(target: str, keys: Any) -> Track | None:
    """One target's keys, or None for an empty list."""
    allowed = ("frame", "position", *["rotation"] * (target in ROTATED), *["relative_to"] * (target in CARRIED))

    def read(where: str, key: Any) -> tuple[Any, tuple[list[float], list[float] | None]]:
        key = fields(where, key, allowed, ("frame", "position"))
        rotation = numbers(f"{where}.rotation", key["rotation"], 4) if "rotation" in key else None
        if rotation and max(map(abs, rotation)) < 1e-6:
            raise wrong(f"{where}.rotation", "a WXYZ quaternion such as [1, 0, 0, 0]", rotation)
        return key["frame"], (numbers(f"{where}.position", key["position"], 3), rotation)

    frames, values = _by_frame(f"keys.{target}", keys, read)
    if not values:
        return None
    rotations = None
    if any(rotation for _, rotation in values):
        rotations = from_quaternion(unit(np.array([rotation or [np.nan] * 4 for _, rotation in values], float)))
    return Track(frames, np.array([position for position, _ in values], float), rotations)


def read_carriers(target: str, keys: Any, usual: str) -> str | tuple[str, ...]:
    """What the keys of `read_track` are relative to: the `usual` carrier, unless one names its own."""

    def read(where: str, key: Any) -> tuple[Any, str]:
        own = key.get("relative_to")
        return key["frame"], usual if own is None else choice(f"{where}.relative_to", own, CARRIERS)

    carriers = _by_frame(f"keys.{target}", keys, read)[1]
    return tuple(carriers) if len(set(carriers)) > 1 else next(iter(carriers), usual)


def read_seed(value: Any, baked: range) -> int | Array:
    """One value, or the value on each baked frame. A key holds until the next."""
    if not isinstance(value, list):
        return whole("seed", value, 0, MAX_SEED)
    frames, seeds = _value_keys("seed", value, lambda where, seed: whole(where, seed, 0, MAX_SEED))
    return seeds[keys_around(frames, np.array(baked))[0]]


def read_slider(field: str, value: Any, baked: range, low: float = 0, high: float = 1) -> float | Array:
    """One value, or the value on each baked frame if the slider is keyed."""
    if not isinstance(value, list):
        return number(field, value, low, high)
    frames, values = _value_keys(field, value, lambda where, given: number(where, given, low, high))
    return np.clip(_curve(frames, values[:, None], np.array(baked))[:, 0], low, high)


def _value_keys(field: str, keys: list[Any], read_value: Callable[[str, Any], float]) -> tuple[Array, Array]:
    def read(where: str, key: Any) -> tuple[Any, float]:
        key = fields(where, key, ("frame", "value"), ("frame", "value"))
        return key["frame"], read_value(f"{where}.value", key["value"])

    frames, values = _by_frame(field, keys, read)
    if not values:
        raise wrong(field, "a number or a list of keys", keys)
    return frames, np.array(values)


def read_route(points: Any) -> Array:
    if not isinstance(points, list) or len(points) < 2:
        raise wrong("route", "a list of two or more points, such as [[0, 0, 0], [0, 0, 3]]", points)
    if len(points) > MAX_ROUTE_POINTS:
        raise LmaikError(f"route has more than the limit of {MAX_ROUTE_POINTS:,} points")
    return np.array([numbers(f"route[{place}]", point, 3) for place, point in enumerate(points)], float)


def along_own_curve(track: Track, baked: range) -> Track:
    """The track with a key on every baked frame, on a smooth curve through its keys."""
    frames = np.union1d(track.frames, baked)
    return track.with_positions(frames, _curve(track.frames, track.positions, frames))


def _by_frame(where: str, keys: Any, read: Callable[[str, Any], tuple[Any, T]]) -> tuple[Array, list[T]]:
    """Keys in any order, as rising frames and their values. A key that is only repeated counts once."""
    if not isinstance(keys, list):
        raise wrong(where, "a list of keys in [ ]", keys)
    if len(keys) > MAX_FRAMES:
        raise LmaikError(f"{where} has more than the limit of {MAX_FRAMES:,} keys")
    found: dict[int, T] = {}
    for place, key in enumerate(keys):
        frame, value = read(f"{where}[{place}]", key)
        if found.setdefault(whole(f"{where}[{place}].frame", frame), value) != value:
            raise LmaikError(f"{where} has two different keys on frame {int(frame)}")
    frames = sorted(found)
    return np.array(frames, int), [found[frame] for frame in frames]


def _curve(frames: Array, values: Array, times: Array) -> Array:
    """A cubic through values (keys, channels) that eases at its ends and never overshoots, as Blender's do."""
    if len(frames) == 1:
        return values.repeat(len(times), axis=0)
    spans = np.diff(frames)[:, None]
    secants = np.diff(values, axis=0) / spans
    before, after = secants[:-1], secants[1:]
    slopes = np.zeros_like(values)
    np.divide(2 * before * after, before + after, out=slopes[1:-1], where=before * after > 0)
    key = np.clip(np.searchsorted(frames, times, side="right") - 1, 0, len(spans) - 1)
    share = np.clip((times - frames[key])[:, None] / spans[key], 0, 1)
    return hermite((values[key], values[key + 1]), (slopes[key], slopes[key + 1]), spans[key], share)
