"""Putting an object back as it was, after a failure or after it has been borrowed."""

from collections.abc import Callable
from typing import Any

from bpy.types import Object

from .actions import SLOTTED, all_tracks
from .groups import put
from .values import REST, read_pose


def remember(rig: Object) -> Callable[[], None]:
    """A function that restores the armature's transform, its pose, and what plays on it."""
    data: Any = rig.animation_data
    names = ("action", *(("action_slot",) if SLOTTED else ()), "action_influence", "action_blend_type", "use_nla")
    held: list[tuple[Any, str]] = [(data, name) for name in names if data]
    held += [(track, "mute") for track in all_tracks(rig)]
    held += [(data.action, "use_fake_user")] if data and data.action else []
    before, pose = [getattr(*one) for one in held], read_pose(rig)
    transform = {name: tuple(getattr(rig, name)) for name in REST}

    def restore() -> None:
        if data is None:
            rig.animation_data_clear()
        for (holder, name), value in zip(held, before, strict=True):
            put(holder, name, value)
        for name, value in transform.items():
            setattr(rig, name, value)
            rig.pose.bones.foreach_set(name, pose[name].reshape(-1))
        rig.update_tag()

    return restore
