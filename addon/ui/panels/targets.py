"""The empties, and the settings of the selected one."""

from typing import Any

from bpy.types import Context

from ....lmaik_core.shot import EFFECTORS, ROTATED, TARGETS
from ...bake.shots import describe
from ...takes.inputs import lost_targets
from ...takes.settings import empties_of
from ...takes.targets import label
from .base import SubPanel


class LMAIK_PT_targets(SubPanel):
    bl_label = "Empties"

    def draw_rig(self, context: Context, layout: Any, rig: Any, settings: Any) -> None:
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
