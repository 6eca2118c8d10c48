"""The list of takes, its buttons, and the callbacks of the settings that concern it."""

# mypy: disable-error-code="valid-type, no-untyped-call"
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import bpy
from bpy.props import BoolProperty, StringProperty
from bpy.types import Context, Event, Object

from ...lmaik_core.errors import LmaikError
from .. import live
from ..blender.objects import require_editable
from ..blender.quiet import put
from ..takes import takes
from ..takes.ownership import keep
from ..takes.settings import active_rig, active_take, require_rig
from ..takes.upkeep import is_set_up, tidy
from .operator_base import RigOperator


@contextmanager
def changing_take(context: Context, rig: Object) -> Iterator[None]:
    scene = live.scene_of(rig, context) or context.scene
    with live.suspended():
        tidy(rig, scene)
        yield
        context.view_layer.update()
        tidy(rig, scene)
    live.on_take_chosen(scene, rig)


def on_take_index(settings: Any, context: Context) -> None:
    rig = settings.id_data
    try:
        with changing_take(context, rig):
            takes.choose_take(context, rig, settings.take_index)
    except LmaikError as error:  # a callback cannot report
        live.show_problem(rig, str(error))


def on_take_renamed(take: Any, context: Context) -> None:
    takes.rename_take(take.id_data, take, take.name)


def on_range_set(follows: str, settings: Any, context: Context) -> None:
    put(settings, follows, False)
    live.on_change(settings, context)


def on_empty_chosen(target: str, settings: Any, context: Context) -> None:
    """Clearing the field is an edit, unlike deleting the empty."""
    if (take := active_take(settings.id_data)) and getattr(settings, target) is None:
        keys = getattr(take.targets, target)
        keep(keys.action)
        keys.is_baked = False
    live.on_change(settings, context)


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
            takes.new_take(context, rig, self.name, copy=self.copy)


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
        takes.rename_take(rig, active_take(rig), self.name)


class LMAIK_OT_remove_take(TakeOperator):
    """Remove this take from the list. Its action stays in the file"""

    bl_idname = "lmaik.remove_take"
    bl_label = "Remove Take"
    bl_options = {"UNDO"}

    def run(self, context: Context) -> None:
        with changing_take(context, rig := require_rig(context)):
            action = takes.remove_take(context, rig)
        if action:
            self.report({"INFO"}, f"Its action '{action.name}' is kept")


CLASSES = (LMAIK_UL_takes, LMAIK_OT_new_take, LMAIK_OT_rename_take, LMAIK_OT_remove_take)
