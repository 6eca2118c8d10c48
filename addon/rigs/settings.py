"""The settings that are saved with a character."""

from typing import Any

from bpy.types import Object

from ...lmaik_core.rig.skeleton import ROLES, BoneMap


def settings_of(rig: Object) -> Any:
    """The rig's `properties.Settings`."""
    return rig.lmaik  # type: ignore[attr-defined]


def stored_map(rig: Object) -> BoneMap:
    """The mapping in the panel: empty before Set Up, and with "" for a role that has no bone."""
    bones = settings_of(rig).bones
    chosen = {role: getattr(bones, role) for role in ROLES}
    return chosen if any(chosen.values()) else {}
