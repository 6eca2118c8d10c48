"""The Retime button."""

# mypy: disable-error-code="valid-type, no-untyped-call"
from typing import Any

from bpy.props import IntProperty
from bpy.types import Context, Event

from ...lmaik_core.errors import LmaikError
from ..bake.baking import bake
from ..blender.work import finish
from ..rigs.settings import settings_of
from ..takes.layers import previewed_span
from ..takes.retime import retime
from ..takes.settings import require_rig
from .operators import bake_what_is_made
from .takes import TakeOperator


class LMAIK_OT_retime(TakeOperator):
    """Stretch or squeeze all that this take has keyed in a span, and shift all that follows"""

    bl_idname = "lmaik.retime"
    bl_label = "Retime"

    first: IntProperty(name="From Frame", description="The start of the span, which stays")
    last: IntProperty(name="To Frame", description="The end of the span")
    new_last: IntProperty(name="Now Ends On", description="Where the end of the span goes")

    def invoke(self, context: Context, event: Event) -> set[Any]:
        settings = settings_of(rig := require_rig(context))
        self.first, self.last = previewed_span(rig, context.scene) or (settings.frame_start, settings.frame_end)
        self.new_last = self.last
        return context.window_manager.invoke_props_dialog(self)

    def draw(self, context: Context) -> None:
        for name in ("first", "last", "new_last"):
            self.layout.prop(self, name)

    def run(self, context: Context) -> None:
        if min(self.last, self.new_last) <= self.first:
            raise LmaikError(f"The span must end after frame {self.first}, on which it starts, both before and after")
        bake(context.scene, rig := require_rig(context))
        retime(context.scene, rig, self.first, self.last, self.new_last)
        context.view_layer.update()
        finish(bake_what_is_made(self, context, rig))


CLASSES = (LMAIK_OT_retime,)
