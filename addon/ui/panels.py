"""The sidebar. Its first view is four sliders and Bake; everything else is in closed sub-panels."""

import textwrap
from typing import Any

import bpy
from bpy.types import Context, Object

from ...lmaik_core.errors import LmaikError
from ...lmaik_core.rig.skeleton import ROLES
from ...lmaik_core.shot import EFFECTORS, ROTATED, TARGETS
from .. import engine, live, measures
from ..scene.character import stored_map
from ..scene.ranges import pose_frames
from ..scene.rigs import active_rig, active_take, armatures, empties_of, in_scene, is_editable, settings_of
from ..scene.shots import FROM_CLIP, GRIPS, NO_MANNER, describe
from ..scene.targets import directing, label
from ..take.losses import describe_losses, lost_targets
from ..take.misses import describe_misses
from ..take.ownership import is_playing_take
from ..take.record import baked_digest, baked_misses
from ..upkeep import is_set_up
from .presets import LMAIK_MT_presets

_MOST_LISTED = 20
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
        title = f"{rig.name}: {active_take(rig).name}" if len(settings_of(rig).takes) > 1 else rig.name
        layout.label(text=title, icon="ARMATURE_DATA", translate=False)
        if is_set_up(rig):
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
        if lost := describe_losses(rig, context.scene):
            box = layout.box()
            way_on = ". To do without, press Bake" if empties_of(rig, context.scene) else ""
            _paragraph(box, context, f"{lost}, so the take stays as it is{way_on}", "ERROR")
            box.operator("lmaik.restore", icon="LOOP_BACK")
        elif not (settings.action or settings.base or settings.poses) and not directing(
            rig, empties_of(rig, context.scene)
        ):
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
        return (rig := active_rig(context)) is not None and is_set_up(rig)

    def draw(self, context: Context) -> None:
        self.layout.use_property_split, self.layout.use_property_decorate = True, False
        rig = active_rig(context)
        self.draw_rig(context, self.layout, rig, settings_of(rig))

    def draw_rig(self, context: Context, layout: Any, rig: Any, settings: Any) -> None:
        raise NotImplementedError


class LMAIK_PT_takes(_SubPanel):
    bl_label = "Takes"

    def draw_rig(self, context: Context, layout: Any, rig: Any, settings: Any) -> None:
        layout.enabled = is_editable(rig)
        layout.template_list("LMAIK_UL_takes", "", settings, "takes", settings, "take_index", rows=3)
        buttons = layout.grid_flow(row_major=True, columns=2, even_columns=True, align=True)
        buttons.operator("lmaik.new_take", text="New", icon="ADD").copy = False
        buttons.operator("lmaik.new_take", text="Duplicate", icon="DUPLICATE").copy = True
        buttons.operator("lmaik.rename_take", text="Rename", icon="GREASEPENCIL")
        buttons.operator("lmaik.remove_take", text="Remove", icon="REMOVE")
        layout.operator("lmaik.new_cycle", icon="FILE_REFRESH")


class LMAIK_PT_manner(_SubPanel):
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
            _paragraph(layout.box(), context, settings.manner_fault, "ERROR")
        elif settings.manner == FROM_CLIP:
            source = settings.manner_source
            _paragraph(layout, context, f"Taken from '{source}'" if source else "Choose a clip or a BVH file")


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
        for end, text in (("start", "Frame Start"), ("end", "End")):
            row = column.row(align=True)
            row.prop(settings, f"frame_{end}", text=text)
            row.prop(settings, f"{end}_follows", text="", icon="AUTO")
        layout.prop(settings, "loop")
        layout.prop(settings, "seed")
        layout.prop(settings, "route", icon="CURVE_DATA")
        layout.prop(settings, "ground")
        layout.operator("lmaik.key_footsteps", icon="MOD_DYNAMICPAINT")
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


class LMAIK_PT_hands(_SubPanel):
    bl_label = "Hands"

    def draw_rig(self, context: Context, layout: Any, rig: Any, settings: Any) -> None:
        layout.use_property_decorate = True
        for grip in GRIPS:
            layout.prop(settings, grip, slider=True)


class LMAIK_PT_restyle(_SubPanel):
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


class LMAIK_PT_poses(_SubPanel):
    bl_label = "Poses and Polish"

    def draw_rig(self, context: Context, layout: Any, rig: Any, settings: Any) -> None:
        row, frames = layout.row(align=True), pose_frames(rig)
        row.operator("lmaik.key_pose", icon="KEY_HLT")
        if context.scene.frame_current in frames:
            row.operator("lmaik.remove_pose", text="", icon="KEY_DEHLT")
        if frames:
            listed = ", ".join(map(str, frames[:_MOST_LISTED])) + ", …" * (len(frames) > _MOST_LISTED)
            _paragraph(layout, context, f"Poses on {listed}", "ARMATURE_DATA")
        layout.operator("lmaik.poses_from_action", icon="ACTION")
        row = layout.row(heading="Polish", align=True)
        row.enabled = settings.action is not None
        row.prop(settings, "use_polish", text="")
        row.operator("lmaik.clear_polish", text="Clear")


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
        layout.operator("lmaik.fit_shape", icon="MESH_CAPSULE")


class LMAIK_PT_model(_SubPanel):
    bl_label = "Model"

    def draw_rig(self, context: Context, layout: Any, rig: Any, settings: Any) -> None:
        layout.prop(settings, "model_path", text="File", placeholder="Built in")


CLASSES = (
    LMAIK_PT_main,
    LMAIK_PT_takes,
    LMAIK_PT_manner,
    LMAIK_PT_presets,
    LMAIK_PT_take,
    LMAIK_PT_targets,
    LMAIK_PT_hands,
    LMAIK_PT_restyle,
    LMAIK_PT_poses,
    LMAIK_PT_result,
    LMAIK_PT_bones,
    LMAIK_PT_model,
)
