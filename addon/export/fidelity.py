"""What the viewport shows and a file cannot hold: it has only bones with weights, and shape keys."""

from typing import Any

import numpy as np
from bpy.types import Object

from ...lmaik_core.maths.rotations import Array, norm
from ..blender.meshes import read_vertices
from .cast import Cast, animated_paths
from .clips import Clip, snapshot_rows
from .rest import Piece, Rest, key_vertices
from .textures import missing_files

_NOTICEABLE = 0.008  # of the character's height
_SIMULATED = {"CLOTH", "SOFT_BODY", "PARTICLE_SYSTEM", "DYNAMIC_PAINT", "FLUID"}
_FIXED = {"ARMATURE", "MIRROR", "TRIANGULATE", "WEIGHTED_NORMAL", "EDGE_SPLIT", "COLLISION"}


def describe_losses(cast: Cast, rest: Rest, clips: list[Clip], metres_a_unit: float) -> list[str]:
    warnings = [f"'{obj.name}' is left out, as the file cannot hold its kind of object" for obj in cast.left_out]
    if missing := missing_files(rest):
        warnings.append(f"Textures are left out, as their files are missing: {', '.join(missing)}")
    height = np.ptp(rest.frames[:, :3, 3], axis=0).max()
    for piece in (piece for piece in rest.pieces if piece.mesh):
        obj = piece.source
        if piece.lost_keys:
            keys = ", ".join(f"'{name}'" for name in piece.lost_keys)
            warnings.append(
                f"'{obj.name}' lacks the shape keys {keys}, under which its modifiers change its vertex count"
            )
        if {"hide_viewport", "hide_render"} & animated_paths(obj):
            warnings.append(f"The file cannot hold the animated visibility of '{obj.name}'")
        if simulated := [f"'{one.name}'" for one in obj.modifiers if one.type in _SIMULATED and one.show_viewport]:
            warnings.append(f"The file cannot hold the simulation {', '.join(simulated)} of '{obj.name}'")
        elif (gap := _worst_gap(piece, rest, clips)) > _NOTICEABLE * height:
            off = f"{100 * gap * metres_a_unit:.0f} cm"
            warnings.append(f"'{obj.name}' is up to {off} off in the file, which cannot hold {_suspects(cast, obj)}")
    return warnings


def _worst_gap(piece: Piece, rest: Rest, clips: list[Clip]) -> float:
    """Between some vertices in the viewport, and where an engine will put them."""
    assert piece.mesh is not None
    mesh, rows = piece.mesh, snapshot_rows(len(piece.mesh.vertices))
    basis = read_vertices(mesh)[rows]
    blocks = mesh.shape_keys.key_blocks[1:] if mesh.shape_keys else []
    offsets = [key_vertices(block)[rows] - basis for block in blocks]
    weights = _weights(piece, range(len(mesh.vertices))[rows], len(rest.frames))
    worst = 0.0
    for clip in clips:
        keyed = clip.shapes.get(piece.source, {})
        for row, snapshots in clip.snapshots.items():
            count, seen = snapshots.get(piece.source, (0, basis))
            if count and count == len(mesh.vertices):  # instances, which are made real, are not in the snapshot
                values = [keyed[block.name][row] if keyed else block.value for block in blocks]
                points = basis + sum(value * offset for value, offset in zip(values, offsets, strict=True))
                moves = np.concatenate([clip.poses[row] @ np.linalg.inv(rest.frames), [np.eye(4)]]) @ piece.world
                blended = np.tensordot(weights, moves, 1)
                placed = (blended[:, :3, :3] @ points[..., None])[..., 0] + blended[:, :3, 3]
                worst = max(worst, norm(placed - seen).max())
    return worst


def _weights(piece: Piece, rows: range, joints: int) -> Array:
    """(vertices, joints + 1). The last column is for a vertex that nothing moves."""
    assert piece.mesh is not None
    weights = np.zeros((len(rows), joints + 1))
    for place, row in enumerate(rows if piece.joint < 0 else ()):
        for member in piece.mesh.vertices[row].groups:
            if member.group in piece.groups:
                weights[place, piece.groups[member.group]] = member.weight
    weights[weights.sum(axis=1) < 1e-4, piece.joint] = 1
    return weights / weights.sum(axis=1, keepdims=True)


def _suspects(cast: Cast, obj: Object) -> str:
    shown = [one for one in obj.modifiers if one.show_viewport]
    skins: list[Any] = [one for one in shown if one.type == "ARMATURE"]
    found = [f"how its modifier '{one.name}' follows the pose" for one in shown if one.type not in _FIXED]
    found += ["Preserve Volume"] * any(one.use_deform_preserve_volume for one in skins)
    found += ["bone envelopes"] * any(one.use_bone_envelopes for one in skins)
    found += ["a second or masked Armature modifier"] * (len(skins) > 1 or any(one.vertex_group for one in skins))
    bones = cast.skins[obj].data.bones if obj in cast.skins else ()
    found += ["the curves of Bendy Bones"] * any(bone.use_deform and bone.bbone_segments > 1 for bone in bones)
    return " or ".join(found) or "how it is moved"
