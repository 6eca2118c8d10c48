"""Measuring a manner from an action, on whichever armature it was made for, or from a BVH file."""

from pathlib import Path

from bpy.types import Action, Object, Scene

from ...lmaik_core.formats.bvh import read_bvh
from ...lmaik_core.manners.clip import manner_from_motion, measured_part
from ...lmaik_core.manners.manner import Manner
from ..blender.frames import action_frames, frame_rate
from ..blender.work import finish
from .character import character_of
from .performers import performer_of
from .poses import read_action


def manner_of_action(scene: Scene, rig: Object, action: Action) -> Manner:
    frames = action_frames(performer := performer_of(rig, action), action)
    frames = frames[measured_part(len(frames), frame_rate(scene))]
    character = character_of(performer)
    motion = finish(read_action(scene, performer, character, action, frames))
    return manner_from_motion(character.body, motion)


def manner_of_file(path: Path) -> Manner:
    clip = read_bvh(path)
    return manner_from_motion(clip.body, clip.motion())
