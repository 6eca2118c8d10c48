"""What the panels share: their place in the sidebar, wrapped text and common rows."""

import textwrap
from typing import Any

import bpy
from bpy.types import Context

from ...rigs.settings import settings_of
from ...takes.settings import active_rig, is_set_up


def paragraph(layout: Any, context: Context, text: str, icon: str = "INFO") -> None:
    """Labels do not wrap, and a cut sentence loses the part that says what to do."""
    pixels = context.region.width / (context.preferences.system.ui_scale or 1)
    column = layout.column(align=True)
    column.scale_y = 0.8
    for number, line in enumerate(textwrap.wrap(text, max(16, int((pixels - 75) / 6)))):
        column.label(text=line, icon="BLANK1" if number else icon, translate=False)


def switched_field(layout: Any, settings: Any, switch: str, value: str, text: str = "") -> Any:
    """A row with a checkbox, and the value that it turns on."""
    row = layout.row(heading=settings.bl_rna.properties[switch].name, align=True)
    row.prop(settings, switch, text="")
    (field := row.row()).active = getattr(settings, switch)
    field.prop(settings, value, text=text)
    return row


class SidebarPanel(bpy.types.Panel):
    bl_space_type = "VIEW_3D"
    bl_region_type = "UI"
    bl_category = "LMA-IK"


class SubPanel(SidebarPanel):
    bl_parent_id = "LMAIK_PT_main"
    bl_options = {"DEFAULT_CLOSED"}

    @classmethod
    def poll(cls, context: Context) -> bool:
        return (rig := active_rig(context)) is not None and is_set_up(rig)

    def draw(self, context: Context) -> None:
        self.layout.use_property_split, self.layout.use_property_decorate = True, False
        rig = active_rig(context)
        self.draw_rig(context, self.layout, rig, settings_of(rig))

    def draw_rig(self, context: Context, layout: Any, rig: Any, settings: Any) -> None:
        raise NotImplementedError
