"""A take's keys. A character has one empty for each target, and each take has its own action and place for it."""

import json
from typing import Any

import numpy as np
from bpy.types import Object
from mathutils import Matrix

from ...lmaik_core.shot import TARGETS
from ..blender.actions import SLOTTED, active_action, assign
from ..blender.objects import armatures, is_present
from ..blender.snapshots import REST
from ..rigs.settings import settings_of

_PLACE = (*REST, "delta_location", "delta_rotation_euler", "delta_rotation_quaternion")
_MODES = ("rotation_mode", "parent_type", "parent_bone")


def is_own(rig: Object, obj: Object | None) -> bool:
    """Whether it is there only to direct this character. A prop that stands in for an empty is never changed."""
    if obj is None or obj.type != "EMPTY" or obj.instance_type != "NONE":
        return False
    others = (settings_of(other) for other in armatures() if other != rig and not other.library and is_present(other))
    return obj.parent == rig or not any(getattr(other, target) == obj for other in others for target in TARGETS)


def store(keys: Any, empty: Object) -> None:
    """Fill a `properties.Keys`."""
    data: Any = empty.animation_data
    # A rig that pointed at itself would outlive its deletion.
    keys.is_carried = empty.parent == keys.id_data
    keys.action, keys.parent = active_action(empty), None if keys.is_carried else empty.parent
    keys.state = json.dumps(
        {
            "place": {name: getattr(empty, name)[:] for name in _PLACE},
            "modes": {name: getattr(empty, name) for name in _MODES},
            "inverse": np.array(empty.matrix_parent_inverse).tolist(),
            "is_keyed": keys.action is not None,
            "put_at": settings_of(empty).put_at[:],
            "slot": data.action_slot.identifier if SLOTTED and data and data.action_slot else "",
            "on": [name for name, (holder, switch, on) in _switches(empty).items() if getattr(holder, switch) == on],
        }
    )


def load(keys: Any, empty: Object) -> None:
    state = json.loads(keys.state)
    strip(empty, keep=state["on"])
    empty.parent = keys.id_data if keys.is_carried else keys.parent
    for name, value in (*state["modes"].items(), *state["place"].items()):
        if name != "parent_type" or empty.parent:
            setattr(empty, name, value)
    empty.matrix_parent_inverse = Matrix(state["inverse"])
    settings_of(empty).put_at = state["put_at"]
    if keys.action:
        data: Any = empty.animation_data_create()
        data.action = keys.action
        if SLOTTED and (slot := keys.action.slots.get(state["slot"])):
            data.action_slot = slot
        assign(empty, keys.action)


def has_lost_action(keys: Any, empty: Object) -> bool:
    """Whether its action was deleted from the file. One that was only taken off the empty is still stored."""
    return bool(keys.is_baked and not (keys.action or active_action(empty)) and json.loads(keys.state)["is_keyed"])


def move_parent(keys: Any, change: Matrix) -> Matrix:
    """Make up for a change in the parent's own space. Returns the new parent inverse."""
    state = json.loads(keys.state)
    inverse = change @ Matrix(state["inverse"])
    keys.state = json.dumps(state | {"inverse": np.array(inverse).tolist()})
    return inverse


def carry(keys: Any, inverse: Matrix) -> None:
    """Hang keys that were in the world from the rig."""
    keys.is_carried = True
    keys.state = json.dumps(json.loads(keys.state) | {"inverse": np.array(inverse).tolist()})


def strip(empty: Object, keep: tuple[str, ...] = ()) -> None:
    """Take off its action, and switch off the constraints, drivers and NLA tracks that other takes gave it."""
    if active_action(empty):
        empty.animation_data.action = None
    for name, (holder, switch, on) in _switches(empty).items():
        setattr(holder, switch, on if name in keep else not on)


def forget(keys: Any) -> None:
    keys.action, keys.parent, keys.state, keys.is_baked, keys.is_carried = None, None, "", False, False


def _switches(empty: Object) -> dict[str, tuple[Any, str, bool]]:
    """Whatever else moves an empty, with the property that switches it and that property's value when it is on."""
    data = empty.animation_data
    found: dict[str, Any] = {f"constraint {one.name}": (one, "enabled", True) for one in empty.constraints}
    if data:
        found |= {f"driver {one.data_path} {one.array_index}": (one, "mute", False) for one in data.drivers}
        found |= {f"track {one.name}": (one, "mute", False) for one in data.nla_tracks}
    return found
