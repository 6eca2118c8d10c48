"""The present values of animatable channels, by their data paths."""

import json
import re
from collections.abc import Iterable
from typing import Any

import bpy
import numpy as np
from bpy.types import Object

from ...lmaik_core.maths.rotations import Array
from .actions import Channel
from .bones import bone_path

Values = dict[Channel, float]

REST = {
    "location": (0.0, 0.0, 0.0),
    "rotation_quaternion": (1.0, 0.0, 0.0, 0.0),
    "rotation_euler": (0.0, 0.0, 0.0),
    "rotation_axis_angle": (0.0, 0.0, 1.0, 0.0),
    "scale": (1.0, 1.0, 1.0),
}
"""The transform properties of an object or a pose bone, and their values at rest."""


_NEUTRAL = REST | {"influence": (1.0,), "value": (0.0,)}  # of a constraint, and of a shape key
_CUSTOM = re.compile(r'(.*)\["((?:[^"\\]|\\.)*)"\]')


def is_bone_transform(path: str) -> bool:
    return path.startswith("pose.bones[") and path.rpartition('"].')[2] in REST


def neutral_value(channel: Channel) -> float | None:
    values = _NEUTRAL.get(channel[0].rpartition(".")[2])
    return values[channel[1]] if values else None


def read_value(block: Any, channel: Channel) -> Any:
    """None for a channel that the block lacks, as one of a clip that was made for more bones."""
    try:
        value = block.path_resolve(channel[0])
    except ValueError:
        return None
    return value[channel[1]] if hasattr(value, "__len__") and not isinstance(value, str) else value


def write_value(block: Any, channel: Channel, value: float | None) -> None:
    (path, index), now = channel, read_value(block, channel)
    if value is None or not isinstance(now, int | float) or now == (value := type(now)(value)):
        return
    if hasattr(vector := block.path_resolve(path), "__len__"):
        vector[index] = value
    elif custom := _CUSTOM.fullmatch(path):
        (block.path_resolve(custom[1]) if custom[1] else block)[bpy.utils.unescape_identifier(custom[2])] = value
    else:
        owner, _, name = path.rpartition(".")
        setattr(block.path_resolve(owner) if owner else block, name, value)


def put_at_rest(rig: Object, channels: Iterable[Channel]) -> None:
    """Those that are transforms of bones. The object itself stays where it is, so that nothing jumps."""
    for channel in channels:
        if is_bone_transform(channel[0]):
            write_value(rig, channel, neutral_value(channel))


def read_pose(rig: Object) -> dict[str, Array]:
    """(bones, channels) for each transform property."""
    pose = {name: np.empty((len(rig.pose.bones), len(rest)), np.float32) for name, rest in REST.items()}
    for name, values in pose.items():
        rig.pose.bones.foreach_get(name, values.reshape(-1))
    return pose


def posed_values(rig: Object) -> Values:
    """The bones' channels that have an effect and are not at rest."""
    found, bones = dict[Channel, float](), rig.pose.bones[:]
    for name, values in read_pose(rig).items():
        for row in np.flatnonzero((values != REST[name]).any(axis=1)).tolist():
            if not name.startswith("rotation") or name == rotation_property(bones[row]):
                path = bone_path(bones[row].name) + name
                found |= {(path, index): value for index, value in enumerate(values[row].tolist())}
    return found


def present_values(block: Any) -> Values:
    """Of shape keys; or of an armature: its place, pose, custom properties and constraints' influences."""
    if isinstance(block, bpy.types.Key):
        return {(shape.path_from_id("value"), 0): shape.value for shape in block.key_blocks}
    found = {(name, index): value for name in REST for index, value in enumerate(getattr(block, name))}
    for holder in (block, *block.pose.bones):
        for name, value in holder.items():
            if isinstance(value, int | float):
                start = "" if holder == block else holder.path_from_id()
                found[f'{start}["{bpy.utils.escape_identifier(name)}"]', 0] = value
        found |= {(one.path_from_id("influence"), 0): one.influence for one in holder.constraints if one.influence < 1}
    return found | posed_values(block)


def pack_values(values: Values) -> str:
    return json.dumps([(*channel, value) for channel, value in values.items()])


def unpack_values(text: str) -> Values:
    return {(path, index): value for path, index, value in json.loads(text or "[]")}


def rotation_property(holder: Any) -> str:
    return mode_property(holder.rotation_mode)


def mode_property(mode: str) -> str:
    return {"QUATERNION": "rotation_quaternion", "AXIS_ANGLE": "rotation_axis_angle"}.get(mode, "rotation_euler")
