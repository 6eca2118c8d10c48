"""What every LMA-IK operator shares: one undo step, and bad input reported as a sentence."""

from pathlib import Path
from typing import Any

import bpy
import numpy as np
from bpy.props import StringProperty

from ...lmaik_core.errors import LmaikError
from ...lmaik_core.maths.rotations import Array
from ..live.watch import suspended
from ..takes.settings import NO_RIG, active_rig

# Blender 4.2 to 4.4 allow relative paths everywhere, and have no option for it.
RELATIVE_PATH: set[Any] = {"PATH_SUPPORTS_BLEND_RELATIVE"} if bpy.app.version >= (4, 5) else set()


class ReportingOperator(bpy.types.Operator):
    """Subclasses write `run`, in which Live is suspended, and raise LmaikError to cancel with a message."""

    bl_options = {"REGISTER", "UNDO"}

    def run(self, context: bpy.types.Context) -> None:
        raise NotImplementedError

    def execute(self, context: bpy.types.Context) -> set[Any]:
        try:
            with suspended():
                self.run(context)
        except LmaikError as error:
            return self.refuse(error)
        return {"FINISHED"}

    def refuse(self, error: LmaikError) -> set[Any]:
        self.report({"ERROR"}, str(error))
        return {"CANCELLED"}


class RigOperator(ReportingOperator):
    """An operator on the active rig."""

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        cls.poll_message_set(NO_RIG)
        return active_rig(context) is not None


def pointer(event: bpy.types.Event) -> Array:
    return np.array([event.mouse_region_x, event.mouse_region_y])


class DragOperator(ReportingOperator):
    """One drag with the mouse, which `run` ends and Esc takes back. Live waits for any whose name is `drag_*`."""

    bl_options = {"UNDO", "INTERNAL", "BLOCKING"}
    hint = "Esc: cancel"

    def grab(self, context: bpy.types.Context, event: bpy.types.Event) -> bool:
        """Whether there is anything under the pointer. If not, the click is Blender's."""
        raise NotImplementedError

    def follow(self, context: bpy.types.Context, event: bpy.types.Event) -> None:
        raise NotImplementedError

    def put_back(self, context: bpy.types.Context) -> None:
        raise NotImplementedError

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> set[Any]:
        if not self.grab(context, event):
            return {"PASS_THROUGH"}
        self.start, self._button, self._has_moved = pointer(event), event.type, False
        context.workspace.status_text_set(self.hint)
        context.window_manager.modal_handler_add(self)
        return {"RUNNING_MODAL"}

    def modal(self, context: bpy.types.Context, event: bpy.types.Event) -> set[Any]:
        context.area.tag_redraw()
        self._has_moved |= abs(pointer(event) - self.start).max() > context.preferences.inputs.drag_threshold_mouse
        try:
            if (event.type, event.value) == (self._button, "RELEASE"):
                state = self.execute(context)
            elif event.type in {"ESC", "RIGHTMOUSE"} and event.value == "PRESS":
                state = {"CANCELLED"}
            else:
                if self._has_moved and (event.type == "MOUSEMOVE" or event.value == "PRESS"):
                    self.follow(context, event)
                return {"RUNNING_MODAL"}
        except LmaikError as error:
            state = self.refuse(error)
        context.workspace.status_text_set(None)
        if state == {"CANCELLED"}:
            self.put_back(context)
        return state


class BvhFileOperator(RigOperator):
    """One that asks for a BVH file, unless it is given a `filepath`."""

    bl_options = {"UNDO"}

    filepath: StringProperty(subtype="FILE_PATH", options={"SKIP_SAVE", *RELATIVE_PATH})  # type: ignore[valid-type]
    filter_glob: StringProperty(default="*.bvh", options={"HIDDEN"})  # type: ignore[valid-type]

    def invoke(self, context: bpy.types.Context, _event: Any) -> set[Any]:
        if self.filepath:
            return self.execute(context)
        context.window_manager.fileselect_add(self)
        return {"RUNNING_MODAL"}

    def chosen_file(self) -> Path:
        return Path(bpy.path.abspath(self.filepath))
