"""Blender's solver shortens an IK limb that may stretch, as Rigify's do, as it bends, and lengthens it to straighten.

Rigify's own snapping undoes this by scaling the upper IK control, and so does a take. The squash depends only on how
far the limb reaches, so it is measured on the rig once. A take needs no change to the rig's mechanism or settings.
"""

from contextlib import ExitStack
from typing import Any

import bpy
import numpy as np
from bpy.types import Object
from mathutils import Matrix

from ...lmaik_core.maths.rotations import Array
from ..blender.playback import require_evaluation
from ..blender.session import session
from ..blender.snapshots import remember
from .controls import Limb

# From folded to pulled straight, as shares of the rest pose's span. The squash changes fastest near the rest.
_SPANS = 1 + np.concatenate([-0.9 * np.linspace(1, 0, 25) ** 3, 0.06 * np.linspace(0, 1, 9)[1:] ** 2])
_STRAIGHT = 0.003  # the `_bend` of a knee that stands out by about 2 mm


def unsquashing_scales(rig: Object, reaches: list[tuple[Limb, Array, Array]]) -> dict[str, Array]:
    """The scale of each limb's first bone on each frame.

    Each limb comes with its span over its length, and that length over the one at rest.
    """
    reaches = [one for one in reaches if one[0].link.stretches]
    limbs = [limb for limb, *_ in reaches]
    chains = [[rig.pose.bones[name] for name in limb.link.chain] for limb in limbs]
    key = repr(
        [(bone.bone.head_local[:], bone.bone.tail_local[:], bone.ik_stretch) for chain in chains for bone in chain]
    )
    if not limbs or rig.data.pose_position == "REST" or rig.hide_viewport:
        return {}  # Blender solves no IK then
    table = session.cached((_measure, key), None, lambda: _measure(rig, limbs, chains))
    scales = {}
    for (limb, reach, size), (spans, lengths) in zip(reaches, table, strict=True):
        bends = np.maximum(_bend(spans / lengths), _STRAIGHT)
        rows = slice(bends.argmin(), None, -1)
        squash = np.interp(_bend(reach), bends[rows], lengths[rows])
        # A straight limb is as long as it is pulled.
        scales[limb.link.chain[0]] = size / np.where(_bend(reach) < _STRAIGHT, np.maximum(squash, size), squash)
    return scales


def _bend(reach: Array) -> Array:
    """In proportion to how far the knee or elbow stands out."""
    return np.sqrt(np.maximum(1 - reach, 0))


def _measure(rig: Object, limbs: list[Limb], chains: list[list[Any]]) -> Array:
    """(limbs, 2, samples): rising spans, and the solved length at each, both over the length at rest."""
    require_evaluation()
    view_layer = bpy.context.view_layer
    view_layer.update()  # or a pending change to the action would overwrite the poses below
    samples = []
    with ExitStack() as undo:
        undo.callback(remember(rig))
        for limit in (one for limb in limbs for one in rig.pose.bones[limb.link.targets[0]].constraints):
            if limit.type == "LIMIT_DISTANCE":  # Rigify's IK Stretch, which the animator may switch at any time
                undo.callback(setattr, limit, "enabled", limit.enabled)
                limit.enabled = False
        for bone in rig.pose.bones:
            bone.matrix_basis = Matrix()
        view_layer.update()
        for span in _SPANS.tolist():
            for limb, chain in zip(limbs, chains, strict=True):
                line = chain[-1].bone.tail_local - chain[0].bone.head_local
                end = rig.pose.bones[limb.end]
                end.matrix = Matrix.Translation((span - 1) * line) @ end.bone.matrix_local
            view_layer.update()
            samples.append([_span_and_length(chain) for chain in chains])
    return np.array(samples).transpose(1, 2, 0)


def _span_and_length(chain: list[Any]) -> Array:
    solved = (chain[-1].tail - chain[0].head).length, sum(bone.length for bone in chain)
    return np.array(solved) / sum(bone.bone.length for bone in chain)
