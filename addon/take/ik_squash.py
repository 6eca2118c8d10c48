"""An IK limb that may stretch, as Rigify's do, is shortened by Blender's solver by up to 4% as it bends.

Rigify's own snapping undoes this by scaling the upper IK control, and so does a take. The squash depends only on how
far the limb reaches, so it is measured on the rig once. No mechanism bone or setting of the rig has to change.
"""

from typing import Any

import bpy
import numpy as np
from bpy.types import Object
from mathutils import Matrix

from ...lmaik_core.maths.rotations import Array
from ..scene.controls import Limb
from ..scene.playback import require_evaluation
from ..scene.snapshots import remember

# From straight to folded, as shares of the way from the rest pose's reach; the squash changes fastest near the rest.
_FOLDS = np.linspace(0, 1, 17) ** 2

_tables: dict[str, Array] = {}


def unsquashing_scales(rig: Object, reaches: list[tuple[Limb, Array]]) -> dict[str, Array]:
    """The scale of each limb's first bone on each frame. A reach is the limb's span over its length."""
    reaches = [(limb, reach) for limb, reach in reaches if limb.link.stretches]
    limbs = [limb for limb, _ in reaches]
    chains = [[rig.pose.bones[name] for name in limb.link.chain] for limb in limbs]
    key = repr(
        [(bone.bone.head_local[:], bone.bone.tail_local[:], bone.ik_stretch) for chain in chains for bone in chain]
    )
    if key not in _tables:
        if not limbs or rig.data.pose_position == "REST" or rig.hide_viewport:
            return {}  # Blender solves no IK then
        _tables[key] = _measure(rig, limbs, chains)
    return {
        limb.link.chain[0]: np.interp(reach, spans / lengths, 1 / lengths)
        for (limb, reach), (spans, lengths) in zip(reaches, _tables[key], strict=True)
    }


def _measure(rig: Object, limbs: list[Limb], chains: list[list[Any]]) -> Array:
    """(limbs, 2, samples): rising spans, and the solved length at each, both over the length at rest."""
    require_evaluation()
    view_layer = bpy.context.view_layer
    view_layer.update()  # or a pending change to the action would overwrite the poses below
    restore = remember(rig)
    samples = []
    try:
        for bone in rig.pose.bones:
            bone.matrix_basis = Matrix()
        view_layer.update()
        for fold in (*_FOLDS[::-1], -0.5, -1):
            for limb, chain in zip(limbs, chains, strict=True):
                line = chain[-1].bone.tail_local - chain[0].bone.head_local
                room = 0.9 if fold > 0 else sum(bone.bone.length for bone in chain) / line.length - 1
                end = rig.pose.bones[limb.end]
                end.matrix = Matrix.Translation(-fold * room * line) @ end.bone.matrix_local
            view_layer.update()
            samples.append([_span_and_length(chain) for chain in chains])
    finally:
        restore()
    return np.array(samples).transpose(1, 2, 0)


def _span_and_length(chain: list[Any]) -> Array:
    solved = (chain[-1].tail - chain[0].head).length, sum(bone.length for bone in chain)
    return np.array(solved) / sum(bone.bone.length for bone in chain)
