"""The sidebar. Its first view is four sliders and Bake; everything else is in closed sub-panels."""

import textwrap
from typing import Any

import bpy
from bpy.types import Context, Object

from ...lmaik_core.errors import LmaikError
from ...lmaik_core.rig.skeleton import ROLES
from ...lmaik_core.shot import EFFECTORS, TARGETS
from .. import engine, live, measures
from ..baking import describe_misses
from ..scene.actions import playing_curves
from ..scene.character import stored_map
from ..scene.empties import label
from ..scene.rigs import active_rig, armatures, empties_of, in_scene, settings_of
from ..scene.shots import STEERED, describe
from ..take.ownership import is_playing_take
from ..take.record import baked_digest, baked_misses
from .presets import LMAIK_MT_presets

_SLIDER_ENDS = {
    "vertical": ("Sinking", "Rising"),
    "horizontal": ("Enclosing", "Spreading"),
    "pace": ("Sustained", "Sudden"),
    "regularity": ("Typical", "Unusual"),
}


def _paragraph(layout: Any, context: Context, text: str, icon: str = "INFO") -> None:
    """Labels do not wrap, and a cut sentence loses the part that says what to do."""
    pixels = context.region.width / (context.preferences.system.ui_scale or 1)
    column = layout.column(align=True)
    column.scale_y = 0.8
    for number, line in enumerate(textwrap.wrap(text, max(16, int((pixels - 75) / 6)))):
        column.label(text=line, icon="BLANK1" if number else icon, translate=False)


def _is_set_up(rig: Object | None, context: Context) -> bool:
    return rig is not None and bool(empties_of(rig, context.scene))


class _Panel(bpy.types.Panel):
    bl_space_type = "VIEW_3D"
    bl_region_type = "UI"
    bl_category = "LMA-IK"


class LMAIK_PT_main(_Panel):
    bl_label = "LMA-IK"

    def draw(self, context: Context) -> None:
        layout, rig = self.layout, active_rig(context)
        if engine.failure:
            _paragraph(layout.box(), context, engine.failure, "ERROR")
        if rig is None:
            _paragraph(layout, context, "Pick a character, or add one")
            for armature in [obj for obj in armatures() if in_scene(obj, context.scene)][:8]:
                layout.operator(
                    "lmaik.select_rig", text=armature.name, translate=False, icon="ARMATURE_DATA"
                ).name = armature.name
            layout.operator("lmaik.add_mannequin", icon="ADD")
            return
        layout.label(text=rig.name, icon="ARMATURE_DATA", translate=False)
        if _is_set_up(rig, context):
            self._draw_sliders(rig)
            self._draw_notes(context, rig)
            return
        _paragraph(layout, context, "Set Up finds the bones and adds an empty at each wrist and ankle")
        row = layout.row()
        row.scale_y = 1.5
        row.operator("lmaik.setup", icon="CON_KINEMATIC")

    def _draw_sliders(self, rig: Object) -> None:
        settings = settings_of(rig)
        for slider, ends in _SLIDER_ENDS.items():
            column = self.layout.column(align=True)
            column.prop(settings, slider, slider=True)
            row = column.split()
            row.scale_y = 0.8
            for text, alignment in zip(ends, ("LEFT", "RIGHT"), strict=True):
                end: Any = row.row()
                end.alignment = alignment
                end.label(text=text)
            column.separator(factor=0.6)
        row = self.layout.split(factor=0.7 if settings.action else 1, align=True)
        row.scale_y = 1.5
        row.operator("lmaik.bake", icon="ACTION")
        if settings.action:
            row.prop(settings, "live", toggle=True)

    def _draw_notes(self, context: Context, rig: Object) -> None:
        settings, layout = settings_of(rig), self.layout
        empties = empties_of(rig, context.scene).values()
        ends = [round(fcurve.range()[1]) for empty in empties for fcurve in playing_curves(empty).values()]
        if ends and max(ends) > settings.frame_end and not settings.is_property_set("frame_end"):
            _paragraph(layout, context, f"Keys run to frame {max(ends)}. To bake that far, set End under Take")
        if settings.action is None and not ends:
            _paragraph(layout, context, "Move the empties and key them with I, then press Bake")
        elif settings.action and not is_playing_take(rig):
            _paragraph(layout, context, "Another action is playing. Bake returns to the take")
        elif settings.live and (problem := live.problem(rig)) not in {"", engine.failure}:
            _paragraph(layout.box(), context, problem, "ERROR")
        else:
            for sentence in describe_misses(context.scene, baked_misses(settings.action)):
                _paragraph(layout, context, sentence, "ERROR")


class _SubPanel(_Panel):
    bl_parent_id = "LMAIK_PT_main"
    bl_options = {"DEFAULT_CLOSED"}

    @classmethod
    def poll(cls, context: Context) -> bool:
        return _is_set_up(active_rig(context), context)

    def draw(self, context: Context) -> None:
        self.layout.use_property_split, self.layout.use_property_decorate = True, False
        rig = active_rig(context)
        self.draw_rig(context, self.layout, rig, settings_of(rig))

    def draw_rig(self, context: Context, layout: Any, rig: Any, settings: Any) -> None:
        raise NotImplementedError


class LMAIK_PT_presets(_SubPanel):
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


class LMAIK_PT_take(_SubPanel):
    bl_label = "Take"

    def draw_rig(self, context: Context, layout: Any, rig: Any, settings: Any) -> None:
        column = layout.column(align=True)
        column.prop(settings, "frame_start", text="Frame Start")
        column.prop(settings, "frame_end")
        layout.prop(settings, "loop")
        layout.prop(settings, "seed")
        for heading, switch, value in (("Floor", "use_floor", "floor"), ("Reduce Keys", "use_reduce", "tolerance")):
            row = layout.row(heading=heading, align=True)
            row.prop(settings, switch, text="")
            field = row.row()
            field.active = getattr(settings, switch)
            field.prop(settings, value, text="" if value == "floor" else "mm")
        row = layout.row()
        row.enabled = settings.action is not None
        row.operator("lmaik.keep_take", icon="DUPLICATE")
        row.operator("lmaik.export", icon="EXPORT")


class LMAIK_PT_targets(_SubPanel):
    bl_label = "Empties"

    def draw_rig(self, context: Context, layout: Any, rig: Any, settings: Any) -> None:
        empties, active = empties_of(rig, context.scene), context.view_layer.objects.active
        column = layout.column(align=True)
        for target in TARGETS:
            empty = empties.get(target)
            row = column.split(factor=0.45, align=True)
            button = {"text": label(target), "icon": "NONE" if empty else "ADD", "depress": empty == active}
            row.operator("lmaik.select_target", **button).target = target
            status = row.row()
            status.separator(factor=0.5)
            status.label(text=describe(rig, target, empty) if empty or target in EFFECTORS else "", translate=False)
        for target in (target for target, empty in empties.items() if empty == active):
            layout.prop(settings, target)
            if target in STEERED:
                layout.prop(settings, f"{target}_path")
                layout.prop(settings, f"{target}_use_rotation")


class LMAIK_PT_restyle(_SubPanel):
    bl_label = "From Animation"

    def draw_rig(self, context: Context, layout: Any, rig: Any, settings: Any) -> None:
        layout.prop(settings, "clip")
        layout.operator("lmaik.keys_from_action", icon="KEYFRAME_HLT")
        layout.operator("lmaik.match_style", icon="EYEDROPPER")


class LMAIK_PT_result(_SubPanel):
    bl_label = "Result"

    def draw_rig(self, context: Context, layout: Any, rig: Any, settings: Any) -> None:
        layout.prop(settings, "show_paths")
        try:
            found = measures.measured(baked_digest(settings.action))
        except LmaikError as error:
            _paragraph(layout, context, str(error), "ERROR")
            return
        if found is None:
            _paragraph(layout, context, "Bake to measure the take")
            return
        column = layout.column(align=True)
        for slider, unit in zip(_SLIDER_ENDS, ("°", " cm", " cm/s", "°"), strict=True):
            row = column.split(factor=0.4)
            row.alignment = "RIGHT"
            row.label(text=label(slider))
            row.row().label(text=f"{getattr(found, slider):.1f}{unit}")


class LMAIK_PT_bones(_SubPanel):
    bl_label = "Bones"

    @classmethod
    def poll(cls, context: Context) -> bool:
        """Also before Set Up, so that a rig which it cannot read can be mapped by hand."""
        return active_rig(context) is not None

    def draw_rig(self, context: Context, layout: Any, rig: Any, settings: Any) -> None:
        column, chosen = layout.column(align=True), stored_map(rig)
        for role in ROLES:
            if role.endswith(("clavicle", "thigh")):
                column.separator()
            row = column.row()
            row.alert = bool(chosen.get(role)) and chosen[role] not in rig.data.bones
            row.prop_search(settings.bones, role, rig.data, "bones")
        layout.operator("lmaik.remap", icon="FILE_REFRESH")


class LMAIK_PT_model(_SubPanel):
    bl_label = "Model"

    def draw_rig(self, context: Context, layout: Any, rig: Any, settings: Any) -> None:
        layout.prop(settings, "model_path", text="File", placeholder="Built in")


CLASSES = (
    LMAIK_PT_main,
    LMAIK_PT_presets,
    LMAIK_PT_take,
    LMAIK_PT_targets,
    LMAIK_PT_restyle,
    LMAIK_PT_result,
    LMAIK_PT_bones,
    LMAIK_PT_model,
)
