"""Putting an object back as it was, after a failure or after it has been borrowed."""

from collections.abc import Callable
from typing import Any

import numpy as np
from bpy.types import Object

from .actions import SLOTTED

REST = {
    "location": (0.0, 0.0, 0.0),
    "rotation_quaternion": (1.0, 0.0, 0.0, 0.0),
    "rotation_euler": (0.0, 0.0, 0.0),
    "rotation_axis_angle": (0.0, 0.0, 1.0, 0.0),
    "scale": (1.0, 1.0, 1.0),
}
"""The transform properties of an object or a pose bone, and their values at rest."""


def remember(obj: Object) -> Callable[[], None]:
    """A function that restores the object's transform, pose and active action."""
    data: Any = obj.animation_data
    names = ("action", *(("action_slot",) if SLOTTED else ()), "action_influence", "action_blend_type", "use_nla")
    playing = {name: getattr(data, name) for name in names} if data else None
    protected = bool(data and data.action and data.action.use_fake_user)
    transform = {name: tuple(getattr(obj, name)) for name in REST}
    bones = obj.pose.bones if obj.pose else None
    pose = {name: np.empty(len(bones) * len(rest), np.float32) for name, rest in REST.items()} if bones else {}
    for name, values in pose.items():
        bones.foreach_get(name, values)

    def restore() -> None:
        if playing is None:
            obj.animation_data_clear()
        else:
            for name, value in playing.items():
                if getattr(data, name) != value:
                    setattr(data, name, value)
            if data.action and data.action.use_fake_user != protected:
                data.action.use_fake_user = protected
        for name, value in transform.items():
            setattr(obj, name, value)
        for name, values in pose.items():
            bones.foreach_set(name, values)
        obj.update_tag()

    return restore
