"""What a bake works with: the character's bones, and the model."""

from typing import Any

from bpy.types import Context

from ....lmaik_core.rig.skeleton import ROLES
from ...rigs.settings import stored_map
from ...takes.settings import active_rig
from .base import SubPanel


class LMAIK_PT_bones(SubPanel):
    bl_label = "Character"

    @classmethod
    def poll(cls, context: Context) -> bool:
        """Also before Set Up, so that a rig which it cannot read can be mapped by hand."""
        return active_rig(context) is not None

    def draw_rig(self, context: Context, layout: Any, rig: Any, settings: Any) -> None:
        column, chosen = layout.column(align=True), stored_map(rig)
        for role in ROLES:
            if role.endswith(("clavicle", "thigh")):
                column.separator()
            row = column.row()
            row.alert = bool(chosen.get(role)) and chosen[role] not in rig.data.bones
            row.prop_search(settings.bones, role, rig.data, "bones")
        layout.operator("lmaik.remap", icon="FILE_REFRESH")
        layout.operator("lmaik.fit_shape", icon="MESH_CAPSULE")
        layout.prop(settings, "model_path", placeholder="Built in")
        layout.prop(settings, "library_path", placeholder="Built in")
