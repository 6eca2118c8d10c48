"""The armature that a clip was made for."""

import bpy
from bpy.types import Action, Object

from ...lmaik_core.errors import LmaikError
from ...lmaik_core.rig.figure import FEET
from ..blender.actions import all_curves, players
from ..blender.bones import bone_path, owner_path, rest_checksum
from ..blender.frames import action_frames
from ..blender.objects import armatures, is_present
from ..blender.work import finish
from .character import character_of
from .poses import read_action

_FRAMES_TO_TELL = 12
_OFF_THE_FLOOR = 0.05  # leg lengths


def performer_of(rig: Object, action: Action) -> Object:
    """Of the armatures with most of its bones, one that holds it; and of those, one that it fits."""
    paths = {owner_path(fcurve.data_path) for fcurve in all_curves(action)}

    def claim(armature: Object) -> tuple[int, bool]:
        holds = any(player.action == action for player in players(armature))  # an importer stashes its clips
        return sum(bone_path(name) in paths for name in armature.data.bones.keys()), holds  # noqa: SIM118

    claims = {armature: claim(armature) for armature in (rig, *filter(is_present, armatures()))}
    if not (best := max(claims.values()))[0]:
        raise LmaikError(f"'{action.name}' moves the bones of no armature in this file; choose a character's clip")
    rivals = [armature for armature, own in claims.items() if own == best]
    if len({rest_checksum(armature) for armature in rivals}) == 1:
        return rivals[0]
    return next((armature for armature in rivals if _keeps_to_the_floor(armature, action)), rivals[0])


def _keeps_to_the_floor(armature: Object, action: Action) -> bool:
    """A twin of another size has the same bones, but sinks or floats."""
    frames = action_frames(armature, action)
    try:
        character, some = character_of(armature), frames[:: 1 + len(frames) // _FRAMES_TO_TELL]
        motion = finish(read_action(bpy.context.scene, armature, character, action, some))
    except LmaikError:  # it is no humanoid, or Blender does not move it
        return False
    body = character.body
    return abs(body.joints(motion)[:, FEET, 1].min() - body.stance[1]) < _OFF_THE_FLOOR * body.leg_length
