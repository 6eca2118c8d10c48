"""How the character moves, beyond the sliders: its manner, a preset and its grips."""

from typing import Any

from bpy.types import Context

from ...bake.shots import FROM_CLIP, GRIPS, NO_MANNER
from ..presets import LMAIK_MT_presets
from .base import SubPanel, paragraph


class LMAIK_PT_manner(SubPanel):
    bl_label = "Manner"

    def draw_rig(self, context: Context, layout: Any, rig: Any, settings: Any) -> None:
        layout.use_property_decorate = True
        picker = layout.column(align=True)
        picker.use_property_split = False
        picker.template_icon_view(settings, "manner_picture", show_labels=True, scale=5, scale_popup=4.5)
        picker.prop(settings, "manner", text="")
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


class LMAIK_PT_presets(SubPanel):
    bl_label = "Presets"

    def draw_rig(self, context: Context, layout: Any, rig: Any, settings: Any) -> None:
        layout.prop(settings, "preset")
        row = layout.row()
        row.active = settings.preset != "CUSTOM"
        row.prop(settings, "strength", slider=True)
        row = layout.row(align=True)
        row.menu(LMAIK_MT_presets.__name__, text=LMAIK_MT_presets.bl_label)
        row.operator("lmaik.add_preset", text="", icon="ADD")
        row.operator("lmaik.add_preset", text="", icon="REMOVE").remove_active = True


class LMAIK_PT_hands(SubPanel):
    bl_label = "Hands"

    def draw_rig(self, context: Context, layout: Any, rig: Any, settings: Any) -> None:
        layout.use_property_decorate = True
        for grip in GRIPS:
            layout.prop(settings, grip, slider=True)
