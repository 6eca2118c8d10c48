"""The list of takes, and the active one's range, loop and curves."""

from typing import Any

from bpy.types import Context

from ...blender.objects import is_editable
from ...takes.settings import JOINS
from .base import SubPanel, switched_field


class LMAIK_PT_takes(SubPanel):
    bl_label = "Takes"

    def draw_rig(self, context: Context, layout: Any, rig: Any, settings: Any) -> None:
        self._draw_list(layout.column(), rig, settings)
        self._draw_active(layout, settings)

    def _draw_list(self, layout: Any, rig: Any, settings: Any) -> None:
        layout.enabled = is_editable(rig)
        layout.template_list("LMAIK_UL_takes", "", settings, "takes", settings, "take_index", rows=3)
        buttons = layout.grid_flow(row_major=True, columns=2, even_columns=True, align=True)
        buttons.operator("lmaik.new_take", text="New", icon="ADD").copy = False
        buttons.operator("lmaik.new_take", text="Duplicate", icon="DUPLICATE").copy = True
        buttons.operator("lmaik.rename_take", text="Rename", icon="GREASEPENCIL")
        buttons.operator("lmaik.remove_take", text="Remove", icon="REMOVE")
        buttons = layout.grid_flow(row_major=True, columns=2, even_columns=True, align=True)
        buttons.operator("lmaik.new_cycle", icon="FILE_REFRESH")
        buttons.operator("lmaik.new_set", icon="ORIENTATION_CURSOR")
        buttons.operator("lmaik.mirror_take", text="Mirror", icon="MOD_MIRROR")
        buttons.operator("lmaik.style_takes", icon="BRUSH_DATA")

    def _draw_active(self, layout: Any, settings: Any) -> None:
        column = layout.column(align=True)
        for end, text in (("start", "Frame Start"), ("end", "End")):
            row = column.row(align=True)
            row.prop(settings, f"frame_{end}", text=text)
            row.prop(settings, f"{end}_follows", text="", icon="AUTO")
        layout.prop(settings, "loop")
        if settings.loop:
            layout.prop(settings, "strides")
        for join in (join for join in JOINS if getattr(settings, join) or not settings.loop):
            layout.prop_search(settings, join, settings, "takes", icon="ACTION")
        switched_field(layout, settings, "use_reduce", "tolerance", "mm")
        row = layout.row()
        row.enabled = settings.action is not None
        row.operator("lmaik.keep_take", icon="DUPLICATE")
