"""Differences between curves: a turn for a rotation in any mode, and a plain difference for everything else."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from bpy.types import Object
from mathutils import Euler, Quaternion

from ...lmaik_core.maths.euler import from_euler
from ...lmaik_core.maths.layout import stack
from ...lmaik_core.maths.rotations import (
    Array,
    compose,
    continuous,
    from_quaternion,
    from_rotvec,
    inverse,
    to_quaternion,
    to_rotvec,
    unit,
)
from .actions import Channel, Curves
from .curves import sample
from .values import REST

_ROTATIONS = tuple(name for name in REST if name.startswith("rotation"))


def kind_of(path: str) -> str:
    """A name for what a data path moves, which is the same for all modes of a rotation."""
    owner, dot, name = path.rpartition(".")
    return f"{owner}{dot}rotation" if name in _ROTATIONS else path


def by_path(channels: Iterable[Channel]) -> dict[str, list[int]]:
    paths: dict[str, list[int]] = {}
    for path, index in channels:
        paths.setdefault(path, []).append(index)
    return paths


def filled_out(path: str, columns: Mapping[int, Array], frames: int) -> Array:
    """(frames, channels) from some of a property's channels. The others are at rest."""
    rest = REST.get(path.rpartition(".")[2]) or (0.0,) * (max(columns) + 1)
    return stack([columns.get(index, np.full(frames, value)) for index, value in enumerate(rest)])


def sampled(path: str, fcurves: Curves, frames: Array) -> Array:
    """(frames, channels) of a property that has some of these curves."""
    columns = {index: sample(fcurve, frames) for index in range(4) if (fcurve := fcurves.get((path, index)))}
    return filled_out(path, columns, len(frames))


def difference(rig: Object, path: str, old: Array, new: Array) -> Array:
    """From values (frames, channels) to others. For a rotation, it is a rotation vector in the bone's own axes."""
    if kind_of(path) == path:
        return new - old
    mode = mode_of(rig, path)
    return to_rotvec(compose(inverse(to_rotations(mode, old)), to_rotations(mode, new)))


def added(kind: str, first: Array, second: Array) -> Array:
    """One difference after another."""
    return to_rotvec(from_rotvec(first) @ from_rotvec(second)) if kind.endswith(".rotation") else first + second


def applied(rig: Object, path: str, values: Array, offsets: Array) -> Array:
    """Values with a `difference`, as near to their own numbers as the same rotations can be."""
    if kind_of(path) == path:
        return values + offsets
    mode = mode_of(rig, path)
    return in_mode(mode, compose(to_rotations(mode, values), from_rotvec(offsets)), near=values[0])


def to_rotations(mode: str, values: Array) -> Array:
    if mode == "QUATERNION":
        return from_quaternion(values + np.array([1e-9, 0, 0, 0]))
    if mode == "AXIS_ANGLE":
        return from_rotvec(values[..., :1] * unit(values[..., 1:]))
    order = euler_order(mode)
    return from_euler(values[..., order], order)


def in_mode(mode: Any, rotations: Array, near: Any) -> Array:
    """The values (frames, channels) of rotations, which begin as `near` to some others as they can."""
    quaternions = continuous(to_quaternion(rotations))
    if mode == "QUATERNION":
        return quaternions * np.copysign(1, quaternions[0] @ near)
    if mode == "AXIS_ANGLE":
        return np.array([(turn.angle, *turn.axis[:]) for turn in map(Quaternion, quaternions)])
    eulers = [Euler(near)]
    for quaternion in quaternions:
        eulers.append(Quaternion(quaternion).to_euler(mode, eulers[-1]))
    return np.array(eulers[1:])


def mode_of(rig: Object, path: str) -> str:
    """The rotation mode that a data path's values are in."""
    owner, _, name = path.rpartition(".")
    if name != "rotation_euler":
        return name.removeprefix("rotation_").upper()
    try:
        mode = (rig.path_resolve(owner) if owner else rig).rotation_mode
    except ValueError:  # a bone that is gone
        return "XYZ"
    return mode if len(mode) == 3 else "XYZ"


def euler_order(mode: str) -> tuple[int, ...]:
    """Blender names the innermost axis first, and the core the outermost."""
    return tuple("XYZ".index(letter) for letter in reversed(mode))
