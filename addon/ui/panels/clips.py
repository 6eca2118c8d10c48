"""Work over existing animation: a base, pose keys and polish."""

from typing import Any

from bpy.types import Context

from ...takes.layers import take_frame
from ...takes.pose_keys import pose_frames
from .base import SubPanel, paragraph

_MOST_LISTED = 20


class LMAIK_PT_restyle(SubPanel):
    bl_label = "From Animation"

    def draw_rig(self, context: Context, layout: Any, rig: Any, settings: Any) -> None:
        layout.prop(settings, "clip", placeholder="What is playing")
        row = layout.row()
        row.scale_y = 1.3
        row.operator("lmaik.restyle", icon="BRUSH_DATA")
        buttons = layout.grid_flow(row_major=True, columns=2, even_columns=True, align=True)
        buttons.operator("lmaik.restyle_file", text="BVH File")
        buttons.operator("lmaik.restyle_all", text="Many Clips")
        buttons.operator("lmaik.join")
        buttons.operator("lmaik.match_style")
        layout.operator("lmaik.keys_from_action", icon="KEYFRAME_HLT")
        if settings.base:
            layout.separator()
            layout.prop(settings, "base")
            layout.prop(settings, "use_fill")
            column = layout.column(align=True)
            column.active = settings.use_fill
            column.prop(settings, "fill_start", text="Start")
            column.prop(settings, "fill_end", text="End")


class LMAIK_PT_poses(SubPanel):
    bl_label = "Poses and Polish"

    def draw_rig(self, context: Context, layout: Any, rig: Any, settings: Any) -> None:
        row, frames = layout.row(align=True), pose_frames(rig)
        row.operator("lmaik.key_pose", icon="KEY_HLT")
        if take_frame(rig, context.scene) in frames:
            row.operator("lmaik.remove_pose", text="", icon="KEY_DEHLT")
        if frames:
            listed = ", ".join(map(str, frames[:_MOST_LISTED])) + ", …" * (len(frames) > _MOST_LISTED)
            paragraph(layout, context, f"Poses on {listed}", "ARMATURE_DATA")
        layout.operator("lmaik.poses_from_action", icon="ACTION")
        row = layout.row(heading="Polish", align=True)
        row.enabled = settings.action is not None
        row.prop(settings, "use_polish", text="")
        row.operator("lmaik.clear_polish", text="Clear")
