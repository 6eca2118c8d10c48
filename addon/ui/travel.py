"""The buttons that start a cycle, and that turn footsteps into keys."""

# mypy: disable-error-code="valid-type, no-untyped-call"
from typing import Any

from bpy.props import EnumProperty, FloatProperty
from bpy.types import Context, Event

from ..bake.baking import bake
from ..bake.footsteps import check_feet, planned_steps, write_keys
from ..blender.work import finish
from ..live.watch import changing_take
from ..takes.cycles import CYCLES, start_cycle
from ..takes.settings import require_rig
from .operators import bake_what_is_made
from .takes import TakeOperator


class LMAIK_OT_new_cycle(TakeOperator):
    """Start a take as an idle, a walk or a run that loops"""

    bl_idname = "lmaik.new_cycle"
    bl_label = "New Cycle"
    bl_options = {"UNDO"}

    gait: EnumProperty(name="Gait", items=[(gait, gait.title(), "") for gait in CYCLES], default="WALK")
    speed: FloatProperty(
        name="Speed",
        description="At 0, the usual speed of this gait for the character's size",
        min=0,
        soft_max=9,
        unit="VELOCITY",
        options={"SKIP_SAVE"},
    )

    def invoke(self, context: Context, event: Event) -> set[Any]:
        return context.window_manager.invoke_props_dialog(self)

    def draw(self, context: Context) -> None:
        self.layout.row().prop(self, "gait", expand=True)
        row = self.layout.row()
        row.active = self.gait != "IDLE"
        row.prop(self, "speed", text="Speed" if self.speed else "Speed (0 is usual)")

    def run(self, context: Context) -> None:
        with changing_take(context, rig := require_rig(context)):
            start_cycle(context, rig, self.gait, self.speed)
        finish(bake_what_is_made(self, context, rig))


class LMAIK_OT_key_footsteps(TakeOperator):
    """Key the feet's empties on every footstep of this take, so that each can be moved or retimed"""

    bl_idname = "lmaik.key_footsteps"
    bl_label = "Key Footsteps"
    bl_options = {"UNDO"}

    def run(self, context: Context) -> None:
        check_feet(context.scene, rig := require_rig(context))
        warnings = bake(context.scene, rig)  # the take may be older than its keys
        write_keys(context.scene, rig, steps := planned_steps(context.scene, rig))
        count = sum(map(len, steps.values()))
        context.view_layer.update()
        self.report({"WARNING" if warnings else "INFO"}, ". ".join([f"{count} keys added", *warnings]))
        finish(bake_what_is_made(self, context, rig))


CLASSES = (LMAIK_OT_new_cycle, LMAIK_OT_key_footsteps)
