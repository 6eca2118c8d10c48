"""What the character does, where it goes, and what it stands on."""

from typing import Any

from bpy.types import Context

from ..moves import draw_moves
from ..props import draw_carries
from .base import SubPanel, switched_field


class LMAIK_PT_staging(SubPanel):
    bl_label = "Staging"

    def draw_rig(self, context: Context, layout: Any, rig: Any, settings: Any) -> None:
        draw_moves(layout, rig)
        draw_carries(layout, rig)
        layout.separator()
        layout.prop(settings, "route", icon="CURVE_DATA")
        if settings.route:
            layout.prop(settings, "route_progress")
        switched_field(layout, settings, "use_facing", "facing")
        column = layout.column()
        column.active = not settings.base or settings.use_fill or bool(settings.route)  # a base has its own contacts
        column.prop(settings, "ground")
        switched_field(column, settings, "use_floor", "floor").active = not settings.ground
