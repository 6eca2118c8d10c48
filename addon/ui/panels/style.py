"""How the character moves, beyond the sliders: a preset, a manner and a seed."""

from typing import Any

from bpy.types import Context, Panel

from ....lmaik_core.errors import LmaikError
from ....lmaik_core.shot import SLIDERS
from ...bake.shots import FROM_CLIP, NO_MANNER
from ...bake.solves import measured
from ...rigs.settings import settings_of
from ...takes.settings import active_rig
from ...takes.targets import label
from ..presets import LMAIK_MT_presets
from .base import SubPanel, paragraph


class LMAIK_PT_manner(SubPanel):
    bl_label = "Style"

    def draw_rig(self, context: Context, layout: Any, rig: Any, settings: Any) -> None:
        row = layout.row()
        row.active = settings.preset != "CUSTOM"
        row.prop(settings, "strength", text="Preset Strength", slider=True)
        row = layout.row(align=True)
        row.menu(LMAIK_MT_presets.__name__, text=LMAIK_MT_presets.bl_label)
        row.operator("lmaik.add_preset", text="", icon="ADD")
        row.operator("lmaik.add_preset", text="", icon="REMOVE").remove_active = True
        self._draw_manner(context, layout.box(), settings)
        (column := layout.column()).use_property_decorate = True
        column.prop(settings, "seed")
        column.prop(settings, "reflected")
        layout.popover(LMAIK_PT_result.__name__)

    def _draw_manner(self, context: Context, layout: Any, settings: Any) -> None:
        layout.use_property_decorate = True
        picker = layout.column(align=True)
        picker.use_property_split = False
        picker.template_icon_view(settings, "manner_picture", show_labels=True, scale=5, scale_popup=4.5)
        picker.prop(settings, "manner")
        row = layout.row()
        row.active = settings.manner != NO_MANNER
        row.prop(settings, "manner_strength", slider=True)
        row = layout.row(align=True)
        row.prop(settings, "manner_clip")
        if settings.manner_clip:
            row.operator("lmaik.read_manner", text="", icon="FILE_REFRESH")
        layout.operator("lmaik.manner_from_file", icon="FILEBROWSER")
        if settings.manner_fault:
            paragraph(layout.box(), context, settings.manner_fault, "ERROR")
        elif settings.manner == FROM_CLIP:
            source = settings.manner_source
            paragraph(layout, context, f"Taken from '{source}'" if source else "Choose a clip or a BVH file")


class LMAIK_PT_result(Panel):
    """How vertical, wide, quick and unusual the baked take is"""

    bl_label = "Measure"
    bl_space_type = "VIEW_3D"
    bl_region_type = "HEADER"  # a popover, as measuring costs a solve

    def draw(self, context: Context) -> None:
        layout, rig = self.layout, active_rig(context)
        try:
            found = measured(settings_of(rig).action if rig else None)
        except LmaikError as error:
            paragraph(layout, context, str(error), "ERROR")
            return
        if found is None:
            layout.label(text="Bake to measure the take", icon="INFO")
            return
        column = layout.column(align=True)
        for slider, unit in zip(SLIDERS, ("°", " cm", " cm/s", "°"), strict=True):
            row = column.split(factor=0.4)
            row.alignment = "RIGHT"
            row.label(text=label(slider))
            row.row().label(text=f"{getattr(found, slider):.1f}{unit}")
