"""Choosing a move by its picture or by a word, and the list of a take's moves."""

# mypy: disable-error-code="valid-type, no-untyped-call"
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import bpy
from bpy.props import EnumProperty, IntProperty, StringProperty
from bpy.types import Action, Context, Event, Object

from ...lmaik_core.errors import LmaikError
from ...lmaik_core.shot import MOVE_PARTS, MOVE_SIDES
from ..bake.moves import built_in_moves, find_move, place_move
from ..blender.work import finish
from ..rigs.settings import settings_of
from ..takes.layers import take_frame
from ..takes.settings import active_take
from ..takes.targets import label
from .operator_base import BvhFileOperator, ReportingOperator, RigOperator
from .operators import ready_rig, remove_chosen, show_result
from .pictures import load_icons

SIDE_ITEMS = [(side.upper(), label(side), "The side that acts") for side in MOVE_SIDES]
PART_ITEMS = [(part.upper(), label(part), f"Played by the {part} body") for part in MOVE_PARTS]
_COLUMNS, _CELL_PIXELS = 14, 84

_icons: dict[str, int] = {}


def load_pictures(registered: ExitStack) -> None:
    _icons.update(load_icons(registered, "move_pictures"))


def _add(operator: ReportingOperator, context: Context, played: str | Action | Path, **chosen: Any) -> None:
    rig = ready_rig(context)
    frame = chosen.pop("frame_start", take_frame(rig, context.scene))
    if chosen.get("frame_end", frame + 1) <= frame:
        raise LmaikError(f"The move must end after frame {frame}, on which it starts")
    finish(place_move(context, rig, played, frame, **chosen))
    active_take(rig).move_index = len(settings_of(rig).moves) - 1
    show_result(operator, context, rig)


class LMAIK_OT_add_move(RigOperator):
    bl_idname = "lmaik.add_move"
    bl_label = "Add Move"
    bl_options = {"UNDO"}

    name: StringProperty(description="A built-in move, an action or a BVH file", options={"SKIP_SAVE"})
    frame_start: IntProperty(description="By default, the current frame", options={"SKIP_SAVE"})
    frame_end: IntProperty(description="By default, the move has its own length", options={"SKIP_SAVE"})
    side: EnumProperty(items=SIDE_ITEMS, options={"SKIP_SAVE"})
    part: EnumProperty(items=PART_ITEMS, options={"SKIP_SAVE"})
    words: StringProperty(name="Search", options={"SKIP_SAVE", "TEXTEDIT_UPDATE"})

    @classmethod
    def description(cls, context: Any, properties: Any) -> str:
        found = (move for move in (built_in_moves() if properties.name else ()) if move.name == properties.name)
        return next((f"From {move.source}: {move.words}" for move in found), "Play a move from the current frame")

    def invoke(self, context: Context, event: Event) -> set[Any]:
        if self.name:
            return self.execute(context)
        try:
            built_in_moves()
        except LmaikError as error:  # PyTorch did not load
            return self.refuse(error)
        return context.window_manager.invoke_popup(self, width=_COLUMNS * _CELL_PIXELS)

    def draw(self, context: Context) -> None:
        row = self.layout.row()
        row.prop(self, "words", text="", icon="VIEWZOOM", placeholder="Search, as in 'door' or 'sit'")
        row.operator("lmaik.move_from_action", icon="ACTION")
        row.operator("lmaik.move_from_file", icon="FILEBROWSER")
        moves, grid = built_in_moves(self.words), self.layout.grid_flow(row_major=True, columns=_COLUMNS, align=True)
        for move in moves:
            cell = grid.column(align=True)
            cell.template_icon(_icons.get(move.name, 0), scale=3.4)
            cell.template_popup_confirm(self.bl_idname, text=label(move.name), cancel_text="").name = move.name

    def run(self, context: Context) -> None:
        given = (name for name in ("frame_start", "frame_end", "side", "part") if self.properties.is_property_set(name))
        _add(self, context, find_move(self.name), **{name: getattr(self, name) for name in given})


class LMAIK_OT_move_from_action(RigOperator):
    """Play an action, of this character or another, as a move from the current frame"""

    bl_idname = "lmaik.move_from_action"
    bl_label = "From Action"
    bl_options = {"UNDO"}

    name: StringProperty(name="Action", options={"SKIP_SAVE"})

    def invoke(self, context: Context, event: Event) -> set[Any]:
        return context.window_manager.invoke_props_dialog(self)

    def draw(self, context: Context) -> None:
        self.layout.prop_search(self, "name", bpy.data, "actions")

    def run(self, context: Context) -> None:
        if self.name not in bpy.data.actions:
            raise LmaikError("Choose one of this file's actions")
        _add(self, context, bpy.data.actions[self.name])


class LMAIK_OT_move_from_file(BvhFileOperator):
    """Play the clip in a BVH file as a move from the current frame"""

    bl_idname = "lmaik.move_from_file"
    bl_label = "From BVH File"

    def run(self, context: Context) -> None:
        _add(self, context, self.chosen_file())


class LMAIK_OT_remove_move(RigOperator):
    """Remove the chosen move from this take"""

    bl_idname = "lmaik.remove_move"
    bl_label = "Remove Move"
    bl_options = {"UNDO"}

    def run(self, context: Context) -> None:
        take = active_take(rig := ready_rig(context))
        remove_chosen(take, "moves", "move_index")
        show_result(self, context, rig)


class LMAIK_UL_moves(bpy.types.UIList):
    def draw_item(self, context: Any, layout: Any, data: Any, item: Any, icon: Any, holder: Any, index: Any) -> None:  # type: ignore[override]
        shown = {"icon": "ACTION"} if item.is_clip else {"icon_value": _icons.get(item.name, 0)}
        layout.label(text=item.name if item.is_clip else label(item.name), translate=False, **shown)
        layout.label(text=f"{item.frame_start} to {item.frame_end}")


def draw_moves(layout: Any, rig: Object) -> None:
    take, row = active_take(rig), layout.row(align=True)
    row.operator("lmaik.add_move", icon="ADD")
    if not (take and take.moves):
        return
    row.operator("lmaik.remove_move", text="", icon="X")
    layout.template_list("LMAIK_UL_moves", "", take, "moves", take, "move_index", rows=2)
    for move in take.moves[take.move_index : take.move_index + 1]:
        column = layout.column(align=True)
        column.prop(move, "frame_start")
        column.prop(move, "frame_end")
        for name in ("side", "part"):
            layout.row().prop(move, name, expand=True)
        layout.label(text=f"Source: {move.clip.name if move.clip else move.source or 'deleted'}", translate=False)


CLASSES = (
    LMAIK_OT_add_move,
    LMAIK_OT_move_from_action,
    LMAIK_OT_move_from_file,
    LMAIK_OT_remove_move,
    LMAIK_UL_moves,
)
