"""What every LMA-IK operator shares: one undo step, and bad input reported as a sentence."""

from typing import Any

import bpy

from ...lmaik_core.errors import LmaikError
from ..scene.rigs import NO_RIG, active_rig


class ReportingOperator(bpy.types.Operator):
    """Subclasses write `run`, and raise LmaikError to cancel with a message in the status bar."""

    bl_options = {"REGISTER", "UNDO"}

    def run(self, context: bpy.types.Context) -> None:
        raise NotImplementedError

    def execute(self, context: bpy.types.Context) -> set[Any]:
        try:
            self.run(context)
        except LmaikError as error:
            self.report({"ERROR"}, str(error))
            return {"CANCELLED"}
        return {"FINISHED"}


class RigOperator(ReportingOperator):
    """An operator on the active rig."""

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        cls.poll_message_set(NO_RIG)
        return active_rig(context) is not None
