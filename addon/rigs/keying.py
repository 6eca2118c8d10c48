"""Which bones of a character are keyed, and how: its own, or its controls."""

from bpy.types import Object

from ...lmaik_core.motion import Motion
from ..blender.transforms import Timeline
from . import control_rig, direct
from .character import Character
from .local_pose import Layout, LocalPose


def layout_of(rig: Object, character: Character) -> Layout:
    return (control_rig if character.wiring else direct).layout(rig, character)


def keyed_pose(rig: Object, character: Character, motion: Motion, timeline: Timeline) -> LocalPose:
    """Under the roots and the switches as the rig plays them on the timeline's frames."""
    return (control_rig if character.wiring else direct).local_pose(rig, character, motion, timeline)
