"""Add Mannequin: a rigged and meshed character that is ready to key."""

from dataclasses import replace
from typing import cast

import bpy
import numpy as np
from bpy_extras.node_shader_utils import PrincipledBSDFWrapper

from ...lmaik_core.maths.rotations import Y, Z, unit
from ...lmaik_core.rig.mannequin import mannequin_skeleton
from ...lmaik_core.rig.skeleton import Skeleton
from ..blender.new_armature import add_armature
from ..blender.transforms import to_blender
from ..takes.upkeep import set_up
from .mannequin_mesh import mannequin_parts, surface
from .operator_base import ReportingOperator

_WOODS = {"Mannequin Maple": (0.72, 0.5, 0.28), "Mannequin Walnut": (0.16, 0.075, 0.035)}


def _wood(name: str) -> bpy.types.Material:
    material = bpy.data.materials.new(name)
    if material.node_tree is None:  # before Blender 5.0
        material.use_nodes = True
    shader = PrincipledBSDFWrapper(material, is_readonly=False)  # type: ignore[call-arg]
    shader.base_color, shader.roughness = _WOODS[name], 0.45
    return material


def _add_skin(rig: bpy.types.Object, skeleton: Skeleton, scale: float) -> None:
    mesh = bpy.data.meshes.new("Mannequin Body")
    skin = bpy.data.objects.new(mesh.name, mesh)
    vertices: list[list[float]] = []
    faces: list[list[int]] = []
    woods: list[int] = []
    carried: dict[str, list[int]] = {name: [] for name in skeleton.names}
    for part in mannequin_parts(skeleton):
        points, skin_faces = surface(part.rings, first=len(vertices))
        carried[part.bone] += range(len(vertices), len(vertices) + len(points))
        vertices += to_blender(scale * points).tolist()
        faces += skin_faces
        woods += [part.dark] * len(skin_faces)
    mesh.from_pydata(vertices, [], faces, shade_flat=False)
    mesh.polygons.foreach_set("material_index", np.array(woods, np.int32))
    for name in _WOODS:
        mesh.materials.append(_wood(name))
    for bone, indices in carried.items():
        skin.vertex_groups.new(name=bone).add(indices, 1.0, "REPLACE")
    cast(bpy.types.ArmatureModifier, skin.modifiers.new("Armature", "ARMATURE")).object = rig
    skin.parent = rig
    rig.users_collection[0].objects.link(skin)


class LMAIK_OT_add_mannequin(ReportingOperator):
    """Add a rigged character at the 3D cursor, with its hand and foot empties ready to key"""

    bl_idname = "lmaik.add_mannequin"
    bl_label = "Add Mannequin"

    def run(self, context: bpy.types.Context) -> None:
        skeleton, scale = mannequin_skeleton(), 1 / context.scene.unit_settings.scale_length
        placed = replace(skeleton, heads=to_blender(scale * skeleton.heads), tails=to_blender(scale * skeleton.tails))
        # Z to the front, or up on a foot, makes X the hinge of each elbow, knee and toe.
        z_axes = np.where(unit(skeleton.tails - skeleton.heads)[:, 2:] > 0.7, Y, Z)
        rig = add_armature(context, "Mannequin", placed, to_blender(z_axes))
        rig.data.display_type = "STICK"  # stays inside the limbs
        rig.location = context.scene.cursor.location
        _add_skin(rig, skeleton, scale)
        set_up(context, rig)


CLASSES = (LMAIK_OT_add_mannequin,)
