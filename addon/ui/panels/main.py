"""The first view: a preset, four sliders, Bake, Export, and what the animator needs to know now."""

from typing import Any

from bpy.types import Context, Object

from ...bake.engine import Loading
from ...bake.misses import describe_misses
from ...bake.notes import idle_settings
from ...blender.frames import frame_rate
from ...blender.objects import armatures, in_scene
from ...blender.session import session
from ...live.watch import problem
from ...rigs.settings import settings_of
from ...takes.inputs import describe_missing
from ...takes.layers import is_playing_take
from ...takes.record import Record
from ...takes.settings import active_rig, active_take, empties_of, is_set_up
from ...takes.takes import is_untouched
from ..variations import shown_variations
from .base import SidebarPanel, paragraph

_SLIDER_ENDS = {
    "vertical": ("Sinking", "Rising"),
    "horizontal": ("Enclosing", "Spreading"),
    "pace": ("Sustained", "Sudden"),
    "regularity": ("Typical", "Unusual"),
}


class LMAIK_PT_main(SidebarPanel):
    bl_label = "LMA-IK"

    def draw(self, context: Context) -> None:
        layout, rig = self.layout, active_rig(context)
        if failure := session.state(Loading).failure:
            paragraph(layout.box(), context, failure, "ERROR")
        if rig is None:
            paragraph(layout, context, "Pick a character, or add one")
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
            self._draw_buttons(context, rig)
            self._draw_notes(context, rig)
            return
        paragraph(layout, context, "Set Up finds the bones and adds an empty at each wrist and ankle")
        row = layout.row()
        row.scale_y = 1.5
        row.operator("lmaik.setup", icon="CON_KINEMATIC")

    def _draw_sliders(self, rig: Object) -> None:
        settings = settings_of(rig)
        self.layout.prop(settings, "preset")
        for slider, ends in _SLIDER_ENDS.items():
            column = self.layout.column(align=True)
            column.prop(settings, slider, slider=True)
            row = column.split()
            row.scale_y = 0.8
            for text, alignment in zip(ends, ("LEFT", "RIGHT"), strict=True):
                end: Any = row.row()
                end.alignment = alignment
                end.label(text=text)

    def _draw_buttons(self, context: Context, rig: Object) -> None:
        settings = settings_of(rig)
        row = self.layout.split(factor=0.7 if settings.action else 1, align=True)
        row.scale_y = 1.5
        row.operator("lmaik.bake", icon="ACTION")
        if settings.action:
            row.prop(settings, "live", toggle=True)
            self._draw_views(settings, is_varied=shown_variations(context) is not None)
            self.layout.operator("lmaik.export", icon="EXPORT")

    def _draw_views(self, settings: Any, *, is_varied: bool) -> None:
        column = self.layout.column(align=True)
        row = column.row(align=True)
        row.prop(settings, "show_paths", text="Paths", toggle=True)
        row.prop(settings, "show_blocks", text="Blocks", toggle=True)
        row.prop_menu_enum(settings, "ghosts")
        row = column.row(align=True)
        row.operator("lmaik.variations", text="Vary Seed").kind = "SEEDS"
        row.operator("lmaik.variations", text="Vary Preset").kind = "PRESETS"
        if is_varied:
            row.operator("lmaik.variations", text="", icon="X").kind = "NONE"

    def _draw_notes(self, context: Context, rig: Object) -> None:
        settings, layout = settings_of(rig), self.layout
        if lost := describe_missing(rig, context.scene):
            box = layout.box()
            way_on = ". To do without, press Bake" if empties_of(rig, context.scene) else ""
            paragraph(box, context, f"{lost}, so the take stays as it is{way_on}", "ERROR")
            box.operator("lmaik.restore", icon="LOOP_BACK")
        elif is_untouched(context.scene, rig):
            paragraph(layout, context, "Press Bake to get paths that you can drag, or key the empties with I first")
        elif settings.action and not is_playing_take(rig):
            paragraph(layout, context, "Another action is playing. Bake returns to the take")
        elif settings.live and problem(rig) not in {"", session.state(Loading).failure}:
            paragraph(layout.box(), context, problem(rig), "ERROR")
        else:
            record = Record(settings.action)
            notes = [record.get("kept", ""), *idle_settings(rig), *record.get("notes", ())]
            if record.reading.rate not in {"", f"{frame_rate(context.scene):g}"}:
                notes.append(
                    f"The take was baked for {record.reading.rate} frames a second. Bake makes it for this scene's"
                )
            for note in filter(None, notes):
                paragraph(layout, context, note)
            for sentence in describe_misses(context.scene, record.misses):
                paragraph(layout, context, sentence, "ERROR")
