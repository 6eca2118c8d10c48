"""The list of takes, and the active one's range, surroundings and result."""

from typing import Any

from bpy.types import Context

from ....lmaik_core.errors import LmaikError
from ....lmaik_core.shot import SLIDERS
from ...bake.solves import measured
from ...blender.objects import is_editable
from ...takes.settings import JOINS
from ...takes.targets import label
from .base import SubPanel, paragraph


class LMAIK_PT_takes(SubPanel):
    bl_label = "Takes"

    def draw_rig(self, context: Context, layout: Any, rig: Any, settings: Any) -> None:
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


class LMAIK_PT_take(SubPanel):
    bl_label = "Take"

    def draw_rig(self, context: Context, layout: Any, rig: Any, settings: Any) -> None:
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
        layout.prop(settings, "seed")
        layout.prop(settings, "reflected")
        layout.prop(settings, "route", icon="CURVE_DATA")
        if settings.route:
            layout.prop(settings, "route_progress")
        row = layout.row(heading="Facing", align=True)
        row.prop(settings, "use_facing", text="")
        (field := row.row()).active = settings.use_facing
        field.prop(settings, "facing", text="")
        has_ground = not settings.base or settings.use_fill or bool(settings.route)  # a base has its own contacts
        (row := layout.row()).active = has_ground
        row.prop(settings, "ground")
        layout.operator("lmaik.key_footsteps", icon="MOD_DYNAMICPAINT")
        for heading, switch, value in (("Floor", "use_floor", "floor"), ("Reduce Keys", "use_reduce", "tolerance")):
            row = layout.row(heading=heading, align=True)
            row.active = value != "floor" or (has_ground and not settings.ground)
            row.prop(settings, switch, text="")
            field = row.row()
            field.active = getattr(settings, switch)
            field.prop(settings, value, text="" if value == "floor" else "mm")
        row = layout.row()
        row.enabled = settings.action is not None
        row.operator("lmaik.keep_take", icon="DUPLICATE")
        row.operator("lmaik.export", icon="EXPORT")


class LMAIK_PT_result(SubPanel):
    bl_label = "Result"

    def draw_rig(self, context: Context, layout: Any, rig: Any, settings: Any) -> None:
        layout.prop(settings, "show_paths")
        try:
            found = measured(settings.action)
        except LmaikError as error:
            paragraph(layout, context, str(error), "ERROR")
            return
        if found is None:
            paragraph(layout, context, "Bake to measure the take")
            return
        column = layout.column(align=True)
        for slider, unit in zip(SLIDERS, ("°", " cm", " cm/s", "°"), strict=True):
            row = column.split(factor=0.4)
            row.alignment = "RIGHT"
            row.label(text=label(slider))
            row.row().label(text=f"{getattr(found, slider):.1f}{unit}")
