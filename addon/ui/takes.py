"""The list of takes, its buttons, and the callbacks of the settings that concern it."""

# mypy: disable-error-code="valid-type, no-untyped-call"
from typing import Any

import bpy
from bpy.props import BoolProperty, StringProperty
from bpy.types import Context, Event

from ...lmaik_core.errors import LmaikError
from ..blender.groups import put
from ..blender.objects import require_editable
from ..live.watch import changing_take, on_change, set_problem, show_take
from ..takes.settings import active_rig, active_take, is_set_up, require_rig
from ..takes.takes import duplicate_take, new_take, remove_take, rename_take
from ..takes.upkeep import tidy
from .operator_base import RigOperator


def on_take_index(settings: Any, context: Context) -> None:
    rig = settings.id_data
    try:
        show_take(context, rig, settings.take_index)
    except LmaikError as error:  # a callback cannot report
        set_problem(rig, str(error))


def on_take_renamed(take: Any, context: Context) -> None:
    rename_take(take.id_data, take, take.name)


def on_range_set(follows: str, settings: Any, context: Context) -> None:
    put(settings, follows, False)
    on_change(settings, context)


def on_empty_chosen(target: str, settings: Any, context: Context) -> None:
    """Clearing the field is an edit, unlike deleting the empty."""
    if (take := active_take(settings.id_data)) and getattr(settings, target) is None:
        getattr(take.targets, target).is_baked = False
    on_change(settings, context)


class LMAIK_UL_takes(bpy.types.UIList):
    def draw_item(self, context: Any, layout: Any, data: Any, item: Any, icon: Any, holder: Any, index: Any) -> None:  # type: ignore[override]
        layout.prop(item, "name", text="", emboss=False, icon="ACTION" if item.action else "BLANK1")


class TakeOperator(RigOperator):
    @classmethod
    def poll(cls, context: Context) -> bool:
        rig = active_rig(context)
        cls.poll_message_set("Select a character, and press Set Up")
        return rig is not None and is_set_up(rig)

    def ask_for_name(self, context: Context, suggestion: str) -> set[Any]:
        self.name = suggestion
        return context.window_manager.invoke_props_dialog(self)

    def draw(self, context: Context) -> None:
        self.layout.activate_init = True
        self.layout.prop(self, "name")


class LMAIK_OT_new_take(TakeOperator):
    bl_idname = "lmaik.new_take"
    bl_label = "New Take"
    bl_options = {"UNDO"}

    name: StringProperty(name="Name", options={"SKIP_SAVE"})
    copy: BoolProperty(name="Duplicate", description="Start from a copy of the active take", options={"SKIP_SAVE"})

    @classmethod
    def description(cls, context: Any, properties: Any) -> str:
        return "Add a copy of this take" if properties.copy else "Add a take with no keys and default sliders"

    def invoke(self, context: Context, event: Event) -> set[Any]:
        return self.ask_for_name(context, self.name)

    def run(self, context: Context) -> None:
        with changing_take(context, rig := require_rig(context)):
            (duplicate_take if self.copy else new_take)(context, rig, self.name)


class LMAIK_OT_rename_take(TakeOperator):
    """Rename this take and its action"""

    bl_idname = "lmaik.rename_take"
    bl_label = "Rename Take"
    bl_options = {"UNDO"}

    name: StringProperty(name="Name", options={"SKIP_SAVE"})

    def invoke(self, context: Context, event: Event) -> set[Any]:
        take = active_take(require_rig(context))
        return self.ask_for_name(context, take.name if take else "")

    def run(self, context: Context) -> None:
        require_editable(rig := require_rig(context))
        tidy(rig, context.scene)
        rename_take(rig, active_take(rig), self.name)


class LMAIK_OT_remove_take(TakeOperator):
    """Remove this take from the list. Its action stays in the file"""

    bl_idname = "lmaik.remove_take"
    bl_label = "Remove Take"
    bl_options = {"UNDO"}

    def run(self, context: Context) -> None:
        with changing_take(context, rig := require_rig(context)):
            action = remove_take(context, rig)
        if action:
            self.report({"INFO"}, f"Its action '{action.name}' is kept")


CLASSES = (LMAIK_UL_takes, LMAIK_OT_new_take, LMAIK_OT_rename_take, LMAIK_OT_remove_take)
