"""Work over existing animation: a base, keys from a clip, and polish."""

from typing import Any

from bpy.types import Context

from .base import SubPanel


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
        layout.operator("lmaik.poses_from_action", icon="ACTION")
        if settings.base:
            layout.separator()
            layout.prop(settings, "base")
            layout.prop(settings, "use_fill")
            column = layout.column(align=True)
            column.active = settings.use_fill
            column.prop(settings, "fill_start", text="Start")
            column.prop(settings, "fill_end", text="End")
        layout.separator()
        row = layout.row(heading="Polish", align=True)
        row.enabled = settings.action is not None
        row.prop(settings, "use_polish", text="")
        row.operator("lmaik.clear_polish", text="Clear")
