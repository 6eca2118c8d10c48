"""The bones that a take keys, and their poses relative to their parents."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from bpy.types import Object

from ...lmaik_core.errors import LmaikError
from ...lmaik_core.maths.rotations import Array, inverse, norm
from ..blender.actions import driven_paths, playing_curves
from ..blender.bones import bone_path
from ..blender.objects import active_constraints
from ..blender.playback import play
from ..blender.transforms import TO_CORE, Timeline, local_matrices, settle
from ..blender.values import REST
from .character import Character


class Layout(NamedTuple):
    """What a take does with a rig's bones. All the others stay the animator's."""

    keyed: list[str]
    quiet: list[str]  # not keyed, but must be at rest for the keyed ones to land where they should
    roots: list[str]  # above the keyed ones: wherever these are, the keys make up for it


@dataclass(frozen=True, eq=False)
class LocalPose:
    """Arrays are (frames, keyed bones, ...), in the world axes of the core's rest pose."""

    names: list[str]
    turns: Array
    shifts: Array
    world_turns: Array
    heads: Array  # in the world
    parents: list[int]  # the nearest keyed bone that carries each, or -1
    stands_for: list[str]  # the bone of the body that each one poses
    scales: dict[str, Array] = field(default_factory=dict)


def root_move(rig: Object, character: Character, timeline: Timeline, root: str | None) -> Array:
    """How the object, and an unkeyed bone and its ancestors, carry what hangs from that bone: a rigid move."""
    placed = TO_CORE @ timeline.world(rig) @ _deformation(rig, character, timeline, root)
    moves = placed @ np.linalg.inv(character.standing)
    sizes = norm(inverse(moves[:, :3, :3]))
    if root and abs(sizes - 1).max() > 1e-3:
        raise LmaikError(f"'{rig.name}' or its bone '{root}' is scaled unevenly or over time; clear that scale")
    moves[:, :3, :3] /= sizes[:, None]
    return moves


def _deformation(rig: Object, character: Character, timeline: Timeline, root: str | None) -> Array:
    """From a bone's rest to its pose, in the armature's space."""
    deformation = np.eye(4)[None]
    if root is None:
        return deformation
    bone = rig.pose.bones[root]
    chain = [bone, *bone.parent_recursive]
    driven, curves = driven_paths(rig), playing_curves(rig, bones=True)
    for link in chain:
        path, rest = bone_path(link.name), character.rest[character.index[link.name]]
        inherits = link.bone.use_inherit_rotation and link.bone.use_local_location
        own = local_matrices(link, curves, timeline.frames, path)
        if active_constraints(link) or any(path + name in driven for name in REST) or not inherits:
            (poses,) = play(timeline.scene, timeline.frames, [rig], lambda evaluated: evaluated.pose.bones[root].matrix)
            return settle(poses @ np.linalg.inv(character.rest[character.index[root]]))
        if link.bone.use_connect:
            own[:, :3, 3] = 0
        deformation = rest @ own @ np.linalg.inv(rest) @ deformation
    return settle(deformation)
