"""The same motion in other numbers, for bones whose size, axes or rotation mode have changed."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field, replace
from functools import partial
from math import ceil, floor
from typing import Any, NamedTuple

import numpy as np
from bpy.types import FCurve, Object

from ...lmaik_core.maths.rotations import IDENTITY, Array, inverse
from ..blender import offsets
from ..blender.actions import by_channel
from ..blender.bones import bone_path, read_matrices
from ..blender.curves import as_curves, group_of, is_constant, read_keys, sample, scale_curve, write_curves
from ..blender.values import REST, Values, mode_property

_ROUNDING = 1e-4  # of a factor
_SAME_AXES = 1e-3  # Blender works out each bone's roll anew when it applies a transform
_USUAL_MODES = ("QUATERNION", "XYZ", "AXIS_ANGLE")


class Conversion(NamedTuple):
    path: str  # that the new values are for
    convert: Callable[[Array], Array]  # (frames, channels)
    factors: Array | None = None  # if each channel is only multiplied


@dataclass(frozen=True)
class BoneChanges:
    """Each is by the start of a bone's data paths."""

    modes: dict[str, str]
    old_modes: dict[str, str]
    locations: dict[str, Array] = field(default_factory=dict)  # (3, 3): from an old location to the new one
    axes: dict[str, Array] = field(default_factory=dict)  # (3, 3): from the bone's old axes to its new ones

    def conversions(self, fcurves: Iterable[FCurve], *, from_any_mode: bool = False) -> dict[str, Conversion]:
        """With `from_any_mode`, also for a bone that has curves only in a mode that it was never seen in."""
        playing = [fcurve for fcurve in fcurves if not (fcurve.mute or fcurve.is_empty)]
        moving = (one for one in playing if not (one.data_path.endswith("location") and _is_zero(one)))
        return self.for_paths({fcurve.data_path for fcurve in moving}, from_any_mode=from_any_mode)

    def for_paths(self, paths: Collection[str], *, from_any_mode: bool = False) -> dict[str, Conversion]:
        found = {}
        for bone, matrix in self.locations.items():
            if (path := bone + "location") in paths:
                is_diagonal = abs(matrix - np.diag(np.diag(matrix))).max() < _ROUNDING * abs(matrix).max()
                found[path] = Conversion(path, partial(_moved, matrix), np.diag(matrix) if is_diagonal else None)
        for bone, mode in self.modes.items():
            modes = (self.old_modes.get(bone, mode), mode, *_USUAL_MODES * from_any_mode)
            keyed = next((one for one in modes if bone + mode_property(one) in paths), None)
            if keyed and (keyed != mode or bone in self.axes):
                conversion = Conversion(
                    bone + mode_property(mode), partial(_turned, self.axes.get(bone, IDENTITY), keyed, mode)
                )
                found[bone + mode_property(keyed)] = conversion
        return found

    def converted_offsets(self, kind: str, values: Array) -> Array:
        """Those of `offsets.difference`, which are the same in every rotation mode."""
        owner, dot, name = kind.rpartition(".")
        if name == "rotation" and (axes := self.axes.get(owner + dot)) is not None:
            return _moved(axes * np.linalg.det(axes), values)  # a mirrored turn goes the other way round
        return _moved(self.locations.get(owner + dot, IDENTITY), values) if name == "location" else values

    def with_applied(self, rig: Object, change: Array, old_rest: Array) -> "BoneChanges":
        """After Object > Apply has changed the armature's space by `change`, and so each bone's matrix at rest."""
        bones, locations, axes = rig.data.bones, {}, {}
        own = inverse(read_matrices(bones, "matrix_local")[:, :3, :3]) @ change[:3, :3] @ old_rest[:, :3, :3]
        left, _, right = np.linalg.svd(own)
        for bone, turn in zip(bones, left @ right, strict=True):
            measured_in = bone if bone.use_local_location else bone.parent
            matrix = own[bones.find(measured_in.name)] if measured_in else change[:3, :3]
            if abs(matrix - IDENTITY).max() > _ROUNDING:
                locations[bone_path(bone.name)] = matrix
            if abs(turn - IDENTITY).max() > _SAME_AXES:
                axes[bone_path(bone.name)] = turn
        return replace(self, locations=locations, axes=axes)


def converted_values(changes: BoneChanges, values: Values) -> Values:
    """A pose, whose other channels are at rest."""
    conversions = changes.for_paths(offsets.by_path(values))
    converted = {channel: value for channel, value in values.items() if channel[0] not in conversions}
    for path, conversion in conversions.items():
        (row,) = conversion.convert(_held(path, values)[None]).tolist()
        converted |= {(conversion.path, index): value for index, value in enumerate(row)}
    return converted


def convert_curves(
    bag: Any, conversions: dict[str, Conversion], unkeyed: Values, times: Callable[[list[FCurve]], Array]
) -> None:
    """Keys are kept where a factor will do. Other curves get new ones, at the `times` for a property's curves."""
    fcurves = by_channel(bag.fcurves)
    indices = offsets.by_path(fcurves)
    for path, conversion in conversions.items():
        own = [fcurves[path, index] for index in indices.get(path, ())]
        if conversion.factors is not None and all(map(_can_multiply, own)):
            for fcurve in own:
                scale_curve(fcurve, conversion.factors[fcurve.array_index])
        elif playing := [fcurve for fcurve in own if not (fcurve.mute or fcurve.is_empty)]:
            frames, group = times(playing), group_of(playing[0])
            values = np.tile(_held(path, unkeyed), (len(frames), 1))
            for fcurve in playing:
                values[:, fcurve.array_index] = sample(fcurve, frames)
            for replaced in {path, conversion.path}:
                for index in indices.get(replaced, ()):
                    bag.fcurves.remove(fcurves[replaced, index])
            write_curves(bag, {}, as_curves(conversion.path, group, frames, conversion.convert(values)))


def every_frame(span: tuple[int, int], fcurves: list[FCurve]) -> Array:
    """On which the curves move. Those that go on past their keys do so throughout `span`."""
    if all(len(fcurve.keyframe_points) and is_constant(fcurve) for fcurve in fcurves):
        return np.unique(np.concatenate([read_keys(fcurve)[:, 0] for fcurve in fcurves]))
    ends = [end for fcurve in fcurves for end in fcurve.range()[:]]
    ends += span if any(fcurve.modifiers or fcurve.extrapolation != "CONSTANT" for fcurve in fcurves) else ()
    return np.arange(floor(min(ends)), ceil(max(ends)) + 1)


def _turned(axes: Array, old_mode: str, mode: str, values: Array) -> Array:
    return offsets.in_mode(mode, axes @ offsets.to_rotations(old_mode, values) @ axes.T, near=REST[mode_property(mode)])


def _moved(matrix: Array, locations: Array) -> Array:
    return locations @ matrix.T


def _held(path: str, values: Values) -> Array:
    return np.array([values.get((path, index), rest) for index, rest in enumerate(REST[path.rpartition(".")[2]])])


def _is_zero(fcurve: FCurve) -> bool:
    return not (fcurve.modifiers or fcurve.sampled_points or read_keys(fcurve)[:, 1].any())


def _can_multiply(fcurve: FCurve) -> bool:
    return not fcurve.sampled_points and all(one.type in {"CYCLES", "STEPPED", "NOISE"} for one in fcurve.modifiers)
