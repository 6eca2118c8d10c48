"""The buttons that make a locomotion set, style many takes, and mirror one."""

# mypy: disable-error-code="valid-type, no-untyped-call"
from functools import partial
from typing import Any

import bpy
from bpy.props import BoolProperty, CollectionProperty, EnumProperty, FloatProperty, StringProperty
from bpy.types import Context, Event

from ...lmaik_core.locomotion import GAITS
from ...lmaik_core.spelling import unknown
from ..bake.from_clips import adding_takes
from ..bake.mirror import start_mirrored
from ..bake.sets import add_set, set_of, style_takes
from ..blender.work import Work
from ..live.watch import changing_take
from ..rigs.settings import settings_of
from ..takes.settings import require_rig
from .long_operator import LongOperator
from .operators import bake_and_report
from .takes import TakeOperator

_ROWS = 15  # of takes in one column


class LMAIK_OT_new_set(TakeOperator, LongOperator):
    """Make an idle, eight directions, a start, a stop and four turns, in the style of this take"""

    bl_idname = "lmaik.new_set"
    bl_label = "New Set"
    bl_options = {"UNDO"}

    gait: EnumProperty(name="Gait", items=[(gait, gait.title(), "") for gait in GAITS])
    speed: FloatProperty(
        name="Speed",
        description="At 0, the usual speed of this gait for the character's size",
        min=0,
        soft_max=6,
        unit="VELOCITY",
        options={"SKIP_SAVE"},
    )
    suffix: StringProperty(name="Suffix", description="A word to end each take's name with", options={"SKIP_SAVE"})

    def invoke(self, context: Context, event: Event) -> set[Any]:
        return context.window_manager.invoke_props_dialog(self)

    def draw(self, context: Context) -> None:
        self.layout.row().prop(self, "gait", expand=True)
        self.layout.prop(self, "speed", text="Speed" if self.speed else "Speed (0 is usual)")
        self.layout.prop(self, "suffix")

    def work(self, context: Context) -> Work[None]:
        with changing_take(context, rig := require_rig(context)), adding_takes(context, rig):
            bake = partial(bake_and_report, self, context, rig)
            yield from add_set(context, rig, self.gait, self.speed, self.suffix, bake)


class ChosenTake(bpy.types.PropertyGroup):
    use: BoolProperty(name="Style", description="Give this take the style", default=True)


class LMAIK_OT_style_takes(TakeOperator, LongOperator):
    """Give other takes the sliders and the manner of this one, and bake them"""

    bl_idname = "lmaik.style_takes"
    bl_label = "Style Takes"
    bl_options = {"UNDO"}

    takes: CollectionProperty(type=ChosenTake, description="Without any, this take's set", options={"SKIP_SAVE"})

    def invoke(self, context: Context, event: Event) -> set[Any]:
        usual = set_of(rig := require_rig(context))
        for take in settings_of(rig).takes:
            item = self.takes.add()
            item.name, item.use = take.name, take.name in usual
        return context.window_manager.invoke_props_dialog(self, width=max(170 * self._columns(), 300))

    def draw(self, context: Context) -> None:
        grid = self.layout.grid_flow(columns=self._columns(), even_columns=True, align=True)
        for item in self.takes:
            grid.prop(item, "use", text=item.name, translate=False)

    def _columns(self) -> int:
        return 1 + (len(self.takes) - 1) // _ROWS

    def work(self, context: Context) -> Work[None]:
        known = settings_of(rig := require_rig(context)).takes.keys()
        with changing_take(context, rig):
            names = [item.name for item in self.takes if item.use] if self.takes else set_of(rig)
            for name in set(names) - set(known):
                raise unknown("take", name, known)
            keyed = yield from style_takes(context, rig, names, partial(bake_and_report, self, context, rig))
        if keyed:
            self.report({"WARNING"}, f"Sliders that are keyed stay as they are, in {', '.join(keyed)}")


class LMAIK_OT_mirror_take(TakeOperator, LongOperator):
    """Add a copy of this take with left and right exchanged"""

    bl_idname = "lmaik.mirror_take"
    bl_label = "Mirror Take"
    bl_options = {"UNDO"}

    def work(self, context: Context) -> Work[None]:
        with changing_take(context, rig := require_rig(context)), adding_takes(context, rig):
            polish = start_mirrored(context, rig)
            yield from bake_and_report(self, context, rig, lambda *_: polish)


CLASSES = (LMAIK_OT_new_set, ChosenTake, LMAIK_OT_style_takes, LMAIK_OT_mirror_take)
