"""One part of a take, put away and brought out: the armature, a mesh's shape keys, or an empty.

A `properties.Part` holds what plays on it: its action, and which of its NLA tracks, drivers and constraints are on.
It also holds the values underneath, so that nothing of another take shows through.
"""

import json
from collections.abc import Iterable
from typing import Any, NamedTuple
from uuid import uuid4

import bpy
import numpy as np
from bpy.types import Action, FCurve, Object
from mathutils import Matrix

from ...lmaik_core.shot import TARGETS
from ..blender.actions import Channel, Curves, active_action, all_tracks, by_channel, playing_curves, slot_name
from ..blender.groups import put, put_all
from ..blender.meshes import carrying_rigs
from ..blender.objects import armatures, is_present
from ..blender.transforms import TRANSFORM_PATHS
from ..blender.values import (
    REST,
    is_bone_transform,
    neutral_value,
    pack_values,
    posed_values,
    present_values,
    unpack_values,
    write_value,
)
from ..rigs.settings import settings_of
from .ownership import keep, switch_action

_PLACE = (*REST, "delta_location", "delta_rotation_euler", "delta_rotation_quaternion")
_MODES = ("rotation_mode", "parent_type", "parent_bone")
_MIXING = ("action_blend_type", "action_influence", "use_nla")
_TAG = "lmaik_part"  # in a mesh's shape keys, whose name changes when they are copied or appended


class _Switch(NamedTuple):
    names: list[str]  # a track goes by its strips, as only those have unique names
    holder: Any
    field: str
    on: bool


def state_of(part: Any) -> dict[str, Any]:
    return json.loads(part.state or "{}")


def update_state(part: Any, **changes: Any) -> None:
    put(part, "state", json.dumps(state_of(part) | changes))


def is_own_empty(rig: Object, obj: Object | None) -> bool:
    """Whether it is there only to direct this character. A prop that stands in for an empty is never changed."""
    if obj is None or obj.type != "EMPTY" or obj.instance_type != "NONE":
        return False
    others = (settings_of(other) for other in armatures() if other != rig and not other.library and is_present(other))
    return obj.parent == rig or not any(getattr(other, target) == obj for other in others for target in TARGETS)


def shape_keys_of(rig: Object) -> list[Any]:
    """Of the meshes that only this character has."""
    objects: Any = bpy.data.objects if bpy.data.shape_keys else ()
    meshes = (obj.data for obj in objects if obj.type == "MESH" and obj.data.shape_keys and rig in carrying_rigs(obj))
    return [mesh.shape_keys for mesh in meshes if mesh.users == 1 and not (mesh.library or mesh.override_library)]


def body_parts(rig: Object, take: Any) -> list[tuple[Any, Any]]:
    """The armature and its shape keys, each with the take's part for it."""
    shapes = {}
    for keys in shape_keys_of(rig):
        if _TAG not in keys or keys[_TAG] in shapes:
            keys[_TAG] = uuid4().hex
        shapes[keys[_TAG]] = keys
    for tag in shapes.keys() - {part.tag for part in take.shapes}:
        take.shapes.add().tag = tag
    return [(take.armature, rig), *((part, shapes[part.tag]) for part in take.shapes if part.tag in shapes)]


def store_body(part: Any, block: Any) -> None:
    """An animated channel keeps the value that it had before, as its present one depends on the playhead."""
    before, values, shared = unpack_values(part.held), present_values(block), []
    for channel, fcurve in _animated(block).items():
        now = values.pop(channel, None)
        if is_bone_transform(channel[0]):
            continue
        if channel in before or channel[0] in REST or neutral_value(channel) is None:
            first = fcurve.keyframe_points[0].co.y if fcurve.keyframe_points and not fcurve.driver else now
            values[channel] = before.get(channel, first)
        shared += [channel] * (not _is_pose(channel))
    put(part, "held", pack_values(values))
    put(part, "animated", json.dumps(shared) if shared else "")
    _store_playback(part, block)


def clear_body(part: Any, block: Any) -> None:
    """Stop all that plays, and take back what it has left."""
    channels = _animated(block)
    stop(block)
    restore_values(part, block, channels)


def load_body(part: Any, block: Any, action: Action | None) -> None:
    """The pose is the take's own. Any other value is the character's, unless some take animates it."""
    alike = (one for take in settings_of(part.id_data).takes for one in (take.armature, *take.shapes) if one.animated)
    channels = {(path, index) for one in alike if one.tag == part.tag for path, index in json.loads(one.animated)}
    if block == part.id_data:
        channels |= {*posed_values(block), *filter(_is_pose, unpack_values(part.held))}
    restore_values(part, block, channels)
    _play(block, action, state_of(part))


def restore_values(part: Any, block: Any, channels: Iterable[Channel]) -> None:
    values = unpack_values(part.held)
    for channel in channels:
        write_value(block, channel, values.get(channel, None if channel[0] in REST else neutral_value(channel)))


def store_empty(part: Any, empty: Object) -> None:
    # A rig that pointed at itself would outlive its deletion.
    put(part, "is_carried", empty.parent == part.id_data)
    put(part, "parent", None if part.is_carried else empty.parent)
    _store_playback(
        part,
        empty,
        place={name: getattr(empty, name)[:] for name in _PLACE},
        modes={name: getattr(empty, name) for name in _MODES},
        inverse=np.array(empty.matrix_parent_inverse).tolist(),
        is_keyed=active_action(empty) is not None,
        put_at=settings_of(empty).put_at[:],
    )


def load_empty(part: Any, empty: Object) -> None:
    state = state_of(part)
    empty.parent = part.id_data if part.is_carried else part.parent
    for name, value in (*state["modes"].items(), *state["place"].items()):
        if name != "parent_type" or empty.parent:
            setattr(empty, name, value)
    empty.matrix_parent_inverse = Matrix(state["inverse"])
    settings_of(empty).put_at = state["put_at"]
    _play(empty, part.action, state)


def has_lost_action(part: Any, empty: Object) -> bool:
    """Whether its action was deleted from the file. One that was only taken off the empty is still stored."""
    return bool(part.is_baked and not (part.action or active_action(empty)) and state_of(part)["is_keyed"])


def forget_empty(part: Any) -> None:
    put_all(part, {"action": None, "parent": None, "state": "", "is_baked": False, "is_carried": False})


def stop(block: Any) -> None:
    _play(block, None, {})


def _store_playback(part: Any, block: Any, **more: Any) -> None:
    data, action = block.animation_data, active_action(block)
    on = [switch for switch in _switches(block) if getattr(switch.holder, switch.field) == switch.on]
    state = {
        "slot": slot_name(data),
        "mixing": {name: getattr(data, name) for name in _MIXING if data},
        "on": [name for switch in on for name in switch.names],
        "expressions": {one.names[0]: one.holder.driver.expression for one in on if isinstance(one.holder, FCurve)},
    }
    keep(action)
    put(part, "action", None if action == settings_of(part.id_data).action else action)
    put(part, "state", json.dumps(state | more))


def _play(block: Any, action: Action | None, state: dict[str, Any]) -> None:
    listed = set(state.get("on", ()))
    for names, holder, field, on in _switches(block):
        if getattr(holder, field) != (value := on != listed.isdisjoint(names)):
            setattr(holder, field, value)
            if isinstance(holder, bpy.types.NlaTrack):
                holder.lock = holder.mute  # or Push Down would put another take's strip into it
        if expression := state.get("expressions", {}).get(names[0]):
            put(holder.driver, "expression", expression)
    switch_action(block, action, state.get("slot", ""))
    for name, value in ({"use_nla": True} | state.get("mixing", {})).items() if block.animation_data else ():
        put(block.animation_data, name, value)


def _switches(block: Any) -> list[_Switch]:
    return [
        *(_Switch([f"constraint {one.name}"], one, "enabled", True) for one in getattr(block, "constraints", ())),
        *(_Switch([f"driver {one.data_path} {one.array_index}"], one, "mute", False) for one in _drivers(block)),
        *(_Switch(strip_names(one), one, "mute", False) for one in all_tracks(block) if one.strips),
    ]


def strip_names(track: Any) -> list[str]:
    return [f"strip {strip.name}" for strip in track.strips]


def _drivers(block: Any) -> list[FCurve]:
    """Those that animate. One that makes a bone or a shape key follow something else is rigging, and every take's."""
    drivers = block.animation_data.drivers if block.animation_data else ()
    return [
        one
        for one in drivers
        if one.data_path in TRANSFORM_PATHS or one.data_path.startswith("lmaik.") or "frame" in one.driver.expression
    ]


def _animated(block: Any) -> Curves:
    """But for the settings, which a take stores itself."""
    curves = playing_curves(block, bones=True) | by_channel(one for one in _drivers(block) if not one.mute)
    return {channel: fcurve for channel, fcurve in curves.items() if not channel[0].startswith("lmaik.")}


def _is_pose(channel: Channel) -> bool:
    """A bone's transform, or a custom property of it, such as a rig's IK switch."""
    return channel[0].startswith("pose.") and '"].constraints["' not in channel[0]
