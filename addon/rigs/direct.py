"""Rigs without controls, whose own bones are keyed."""

from dataclasses import replace
from functools import lru_cache

import numpy as np
from bpy.types import Object

from ...lmaik_core.edit.twist import bones_along_limbs, pose_twists, twist_bones
from ...lmaik_core.maths.rotations import Array, inverse, rotate
from ...lmaik_core.motion import Motion
from ...lmaik_core.rig.body import Body
from ..blender.actions import driven_paths
from ..blender.bones import bone_path
from ..blender.objects import active_constraints
from ..blender.transforms import Timeline, carry
from .character import Character
from .local_pose import Layout, LocalPose, root_move


def layout(rig: Object, character: Character) -> Layout:
    names = character.body.skeleton.names
    keyed = tuple(sorted([*_keyed(rig, character.body), *_free_twists(rig, character.body)]))
    quiet, roots = _surroundings(character.body, keyed)
    return Layout(*([names[bone] for bone in bones] for bones in (keyed, quiet, roots)))


def local_pose(rig: Object, character: Character, motion: Motion, timeline: Timeline) -> LocalPose:
    motion = pose_twists(character.body, motion, _free_twists(rig, character.body))
    if character.stance is not None:
        motion = _from_own_rest(character, character.stance, motion)
    skeleton = motion.skeleton
    keyed = tuple(sorted({*_keyed(rig, character.body), *motion.bones}))
    if keyed != motion.bones:
        motion = _with_carriers(motion, keyed)
    names = [skeleton.names[bone] for bone in keyed]
    parents = motion.carriers([skeleton.parents[bone] for bone in keyed])
    turns, shifts = motion.local()
    for column, bone in enumerate(keyed):
        turn, head = motion.turns[:, column], motion.heads[:, column]
        if parents[column] < 0:
            root = skeleton.names[skeleton.parents[bone]] if skeleton.parents[bone] >= 0 else None
            move = root_move(rig, character, timeline, root)
            undo = inverse(move[:, :3, :3])
            turns[:, column], shifts[:, column] = undo @ turn, rotate(undo, head - carry(move, skeleton.heads[bone]))
        if not rig.data.bones[names[column]].use_inherit_rotation:
            turns[:, column] = inverse(root_move(rig, character, timeline, None)[:, :3, :3]) @ turn
    return LocalPose(names, turns, shifts, motion.turns, motion.heads, parents, names)


def _from_own_rest(character: Character, stance: Array, motion: Motion) -> Motion:
    """The same motion, as turns from the armature's rest pose and not from the stance that stands in for it."""
    rows = [character.index[name] for name in motion.skeleton.names]
    skeleton = replace(motion.skeleton, heads=character.heads[rows], tails=character.tails[rows])
    return replace(motion, skeleton=skeleton, turns=motion.turns @ stance[rows][list(motion.bones)])


def _keyed(rig: Object, body: Body) -> tuple[int, ...]:
    """Blender ignores the location of a connected bone, so connected hips travel with the bones above them."""
    skeleton, keyed = body.skeleton, set(body.bones)
    for bone in body.bones:
        while skeleton.parents[bone] not in keyed and rig.data.bones[skeleton.names[bone]].use_connect:
            keyed.add(bone := skeleton.parents[bone])
    return tuple(sorted(keyed))


def _with_carriers(motion: Motion, keyed: tuple[int, ...]) -> Motion:
    """Add unturned bones that each go wherever the first posed bone below them goes."""
    skeleton = motion.skeleton
    columns = [next(c for c, posed in enumerate(motion.bones) if bone in skeleton.lineage(posed)) for bone in keyed]
    followed = [motion.bones[column] for column in columns]
    turns = motion.turns[:, columns]
    turns[:, np.not_equal(keyed, followed)] = np.eye(3)
    heads = motion.heads[:, columns] + skeleton.heads[list(keyed)] - skeleton.heads[followed]
    return replace(motion, bones=keyed, turns=turns, heads=heads)


@lru_cache(maxsize=16)
def _surroundings(body: Body, keyed: tuple[int, ...]) -> tuple[list[int], list[int]]:
    """The quiet bones and the roots."""
    skeleton = body.skeleton
    above = {ancestor for bone in keyed for ancestor in skeleton.lineage(bone)} - set(keyed)
    roots = [bone for bone in above if set(keyed).isdisjoint(skeleton.lineage(bone))]
    # An imported pose leaves the bones along a limb twisted.
    return [*(above - set(roots)), *(bones_along_limbs(body).keys() - keyed - above)], roots


def _free_twists(rig: Object, body: Body) -> list[int]:
    """The twist bones that no constraint or driver moves."""
    names, driven = body.skeleton.names, driven_paths(rig)
    return [
        bone
        for bone in twist_bones(body)
        if not active_constraints(rig.pose.bones[names[bone]])
        and not any(path.startswith(bone_path(names[bone])) for path in driven)
    ]
