"""A rig's bones and their curves, with left and right exchanged."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np
from bpy.types import FCurve, Object

from ...lmaik_core.edit.mirror import Mirror, other_side
from ...lmaik_core.maths.rotations import Array
from ..blender import offsets
from ..blender.actions import by_channel
from ..blender.bones import bone_path
from ..blender.curves import as_curves, group_of, read_keys, scale_curve, write_curves
from ..blender.values import REST, Values
from .character import Character

_SIDE = re.compile(r"left|right|(?<![a-z])[lr](?![a-z])|(?-i:^[lr](?=[A-Z]))", re.IGNORECASE)
_OTHER = {"left": "right", "right": "left", "l": "r", "r": "l"}
_ALIGNED = 1e-3  # of a bone's axes with its twin's, for its curves only to change their signs


def other_name(name: str) -> str:
    """With each word or letter for a side exchanged, in its own case."""

    def other(match: re.Match[str]) -> str:
        word = _OTHER[match[0].lower()]
        return word.upper() if match[0].isupper() else word.title() if match[0][0].isupper() else word

    return _SIDE.sub(other, name)


def mirror_matrix(character: Character) -> Array:
    """(4, 4) in the core's world."""
    mirror, matrix = Mirror.of(character.body), np.eye(4)
    matrix[:3, :3], matrix[:3, 3] = mirror.matrix, mirror.points(np.zeros(3))
    return matrix


def channel_signs(name: str, axes: Array) -> Array:
    """The factors on a transform property's channels, in a mirror that multiplies the three axes by `axes`."""
    if name in ("location", "scale"):
        return axes if name == "location" else np.ones(3)
    return np.array([1, *axes * axes.prod()])[-len(REST[name]) :]


class BoneMirror:
    """A bone takes the movement of its twin, which is itself in the middle of the body."""

    def __init__(self, rig: Object, character: Character) -> None:
        self._rig, bone_map = rig, character.body.bone_map
        twins = {name: other if (other := other_name(name)) in character.index else name for name in character.names}
        twins |= {name: bone_map.get(other_side(role)) or name for role, name in bone_map.items() if name}
        mirror, axes = Mirror.of(character.body).matrix, dict(zip(character.names, character.axes, strict=True))
        self._twins = {
            bone_path(name)[:-1]: (twin, np.linalg.inv(axes[twin]) @ mirror @ axes[name])
            for name, twin in twins.items()
        }

    def path(self, path: str) -> str:
        owner = path[: path.find('"]') + 2]
        return bone_path(self._twins[owner][0])[:-1] + path[len(owner) :] if owner in self._twins else path

    def offsets(self, kind: str, values: Array) -> Array:
        """Of polish, where a rotation is a vector."""
        owner, _, name = kind.rpartition(".")
        if owner not in self._twins or name not in ("location", "rotation", "scale"):
            return values
        axes = self._twins[owner][1]
        return values @ {"location": axes, "rotation": -axes, "scale": axes**2}[name].T

    def transform(self, path: str, values: Array) -> Array:
        """A bone's values (frames, channels), as its twin is to have them."""
        if (kind := offsets.kind_of(path)) == path:
            return self.offsets(kind, values)
        axes, modes = self._axes(path), [offsets.mode_of(self._rig, one) for one in (path, self.path(path))]
        turns = axes @ offsets.to_rotations(modes[0], values) @ axes.T
        return offsets.in_mode(modes[1], turns, near=REST[path.rpartition(".")[2]])

    def values(self, values: Values) -> Values:
        mirrored = {(self.path(path), index): value for (path, index), value in values.items()}
        for path, indices in offsets.by_path(values).items():
            if self._is_transform(path):
                row = offsets.filled_out(path, {index: np.array([values[path, index]]) for index in indices}, 1)
                mirrored |= {(self.path(path), at): one for at, one in enumerate(self.transform(path, row)[0].tolist())}
        return mirrored

    def curves(self, bag: Any, fcurves: Iterable[FCurve]) -> None:
        """Move some curves of a bag to the other side, in place of any that are there."""
        moving = {one: fcurve for one, fcurve in by_channel(fcurves).items() if one[0].startswith("pose.")}
        fresh: dict[Any, Any] = {}
        for path, indices in offsets.by_path(moving).items():
            if not self._is_transform(path):
                continue
            if abs(axes := self._axes(path).diagonal()).min() > 1 - _ALIGNED**2 / 2:
                for index in indices:
                    scale_curve(moving[path, index], channel_signs(path.rpartition(".")[2], np.sign(axes))[index])
            else:
                times = np.unique(np.concatenate([read_keys(moving[path, index])[:, 0] for index in indices]))
                values = self.transform(path, offsets.sampled(path, moving, times))
                fresh |= as_curves(self.path(path), self._twins[path.rpartition(".")[0]][0], times, values)
        moved = {(self.path(path), index): fcurve for (path, index), fcurve in moving.items()}
        for channel, fcurve in by_channel(bag.fcurves).items():
            if channel not in moving and (channel in moved or channel in fresh):
                bag.fcurves.remove(fcurve)
        for (path, _), fcurve in moved.items():
            fcurve.data_path = path
            if (twin := self._twins.get(bone_path(group_of(fcurve))[:-1])) and twin[0] != group_of(fcurve):
                fcurve.group = bag.groups.get(twin[0]) or bag.groups.new(twin[0])
        write_curves(bag, by_channel(bag.fcurves), fresh)

    def _is_transform(self, path: str) -> bool:
        owner, _, name = path.rpartition(".")
        return owner in self._twins and name in REST

    def _axes(self, path: str) -> Array:
        return self._twins[path.rpartition(".")[0]][1]
