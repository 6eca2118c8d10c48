"""What can be keyed: the empties, the grips, whole poses and footsteps."""

from typing import Any

from bpy.types import Context

from ....lmaik_core.shot import EFFECTORS, ROTATED, TARGETS
from ...bake.shots import GRIPS, describe
from ...takes.inputs import lost_targets
from ...takes.layers import take_frame
from ...takes.pose_keys import pose_frames
from ...takes.settings import empties_of
from ...takes.targets import label
from .base import SubPanel, paragraph

_MOST_LISTED = 20


class LMAIK_PT_targets(SubPanel):
    bl_label = "Keys"

    def draw_rig(self, context: Context, layout: Any, rig: Any, settings: Any) -> None:
        self._draw_empties(context, layout, rig, settings)
        (column := layout.column(align=True)).use_property_decorate = True
        for grip in GRIPS:
            column.prop(settings, grip, slider=True)
        row, frames = layout.row(align=True), pose_frames(rig)
        row.operator("lmaik.key_pose", icon="KEY_HLT")
        if take_frame(rig, context.scene) in frames:
            row.operator("lmaik.remove_pose", text="", icon="KEY_DEHLT")
        if frames:
            listed = ", ".join(map(str, frames[:_MOST_LISTED])) + ", …" * (len(frames) > _MOST_LISTED)
            paragraph(layout, context, f"Poses on {listed}", "ARMATURE_DATA")
        layout.operator("lmaik.key_footsteps", icon="MOD_DYNAMICPAINT")
        layout.operator("lmaik.retime", icon="TIME")

    def _draw_empties(self, context: Context, layout: Any, rig: Any, settings: Any) -> None:
        empties, active = empties_of(rig, context.scene), context.view_layer.objects.active
        column, lost = layout.column(align=True), lost_targets(rig, context.scene)
        for target in TARGETS:
            empty = empties.get(target)
            row = column.split(factor=0.45, align=True)
            button = {"text": label(target), "icon": "NONE" if empty else "ADD", "depress": empty == active}
            row.operator("lmaik.select_target", **button).target = target
            status = row.row()
            status.separator(factor=0.5)
            text = describe(rig, target, empty) if empty or target in EFFECTORS else ""
            status.label(text="Missing" if target in lost else text, translate=False)
        for target in (target for target, empty in empties.items() if empty == active):
            layout.prop(settings, target)
            layout.prop(settings, f"{target}_influence", slider=True)
            if target in ROTATED:
                layout.prop(settings, f"{target}_path")
                layout.prop(settings, f"{target}_use_rotation")
