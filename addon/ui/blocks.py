"""The take as blocks along the bottom of the Timeline and the Dope Sheet, where moves are slid and stretched."""

from contextlib import ExitStack
from typing import Any, NamedTuple

import bpy
import numpy as np
from bpy.types import Context, Event

from ...lmaik_core.maths.rotations import Array
from ...lmaik_core.maths.signals import runs
from ..bake.footsteps import FEET
from ..bake.pulls import PULLED, holds, key_points
from ..blender.groups import put
from ..blender.objects import is_editable
from ..rigs.settings import settings_of
from ..takes.settings import active_rig, require_rig
from ..takes.targets import label
from .operator_base import DragOperator, pointer
from .operators import bake_edit
from .view import Shown, colour_of, draw_text, draw_triangles, pixels, shown_take, triangles

_THIN, _THICK, _EDGE = 4, 17, 6  # pixels
_SCROLL_BAR, _MARKERS, _FRAME_NUMBERS = 14, 42, 23  # pixels in which a click is Blender's


class Block(NamedTuple):
    name: str
    holder: Any
    ends: tuple[str, str]  # its settings for the first and the last frame
    look: str  # the theme's name for its colour
    has_end: bool = True  # a prop that is never put down has none

    @property
    def frames(self) -> list[int]:
        return [getattr(self.holder, end) for end in self.ends]

    def move_to(self, frames: list[int]) -> None:
        for end, frame in zip(self.ends, frames, strict=True):
            put(self.holder, end, frame)


def blocks_of(settings: Any) -> list[Block]:
    span = "frame_start", "frame_end"
    found = [
        Block(move.name if move.is_clip else label(move.name), move, span, "meta_strip") for move in settings.moves
    ]
    found += [Block(one.prop.name, one, span, "image_strip", one.is_put_down) for one in settings.carries if one.prop]
    if settings.base and settings.use_fill:
        found.append(Block("Fill", settings, ("fill_start", "fill_end"), "effect_strip"))
    return found


def thin_lanes(shown: Shown) -> dict[str, Array]:
    """By target: the first and the last frame (n, 2) of each foot contact, or of each hold."""
    trace = shown.trace
    lanes = {foot: runs(down) + trace.frame_start - (0, 1) for foot, down in zip(FEET, trace.contacts.T, strict=True)}
    for target in (target for target in PULLED if target not in FEET):
        held = holds(key_points(shown.record, trace, target), trace.leg_length)
        lanes[target] = np.array([(frames[0], frames[-1]) for frames in held])
    return {target: spans for target, spans in lanes.items() if len(spans)}


def laid_out(context: Any) -> tuple[list[Block], Array, Array]:
    """The blocks, and the boxes (left, bottom, right, top) and colours of those and then of the thin lanes' spans."""
    rig = active_rig(context) if context.space_data.mode in {"TIMELINE", "DOPESHEET", "ACTION"} else None
    if not (rig and settings_of(rig).show_blocks and (shown := shown_take(context))):
        return [], np.zeros((0, 4)), np.zeros((0, 4))
    lanes, blocks = shown.cached(thin_lanes, lambda: thin_lanes(shown)), blocks_of(settings_of(rig))
    theme = context.preferences.themes[0].sequence_editor
    rows: list[Any] = []
    ends: list[tuple[float, float, int]] = []
    for block in blocks:  # one that overlaps an earlier one goes above it
        first, last = block.frames if block.has_end else (block.frames[0], shown.record.span[1])
        lane = max((lane + 1 for start, end, lane in ends if start < last and first < end), default=0)
        ends.append((first, last, lane))
        bottom = len(lanes) * _THIN + lane * _THICK
        rows.append([[first, bottom, last, bottom + _THICK - 1, *getattr(theme, block.look)[:3], 0.9]])
    for lane, (target, spans) in enumerate(lanes.items()):
        rows.append(np.tile([0, lane * _THIN, 0, (lane + 1) * _THIN - 1, *colour_of(target)], (len(spans), 1)))
        rows[-1][:, [0, 2]] = spans
    boxes, colours = np.hsplit(np.concatenate([np.zeros((0, 8)), *rows]), 2)
    left, right = (context.region.view2d.region_to_view(x, 0)[0] for x in (0, context.region.width))
    frames = boxes[:, ::2] + context.scene.frame_current - shown.frame
    boxes[:, ::2] = (frames - left) / (right - left) * context.region.width + (-1, 1)
    boxes[:, 1::2] = _fitted(context, pixels(boxes[:, 1::2]))
    return blocks, boxes, colours


def _fitted(context: Any, heights: Array) -> Array:
    """Above the scroll bar and the markers, as far as there is room. In a low Timeline they are squeezed."""
    has_markers = context.scene.timeline_markers and context.space_data.show_markers
    room, top = max(context.region.height - pixels(_FRAME_NUMBERS), 0), heights.max(initial=1)
    return heights * min(room / top, 1) + np.clip(room - top, 0, pixels(_MARKERS if has_markers else _SCROLL_BAR))


def _draw() -> None:
    blocks, boxes, colours = laid_out(bpy.context)
    if len(boxes):
        corners = np.insert(boxes[:, [0, 1, 2, 1, 2, 3, 0, 3]].reshape(-1, 2), 2, 0, axis=1)
        faces = 4 * np.arange(len(boxes))[:, None, None] + np.array([[0, 1, 2], [0, 2, 3]])
        draw_triangles(triangles(corners, colours.repeat(4, axis=0), faces.reshape(-1, 3)))
    for block, (left, bottom, right, top) in zip(blocks, boxes, strict=False):
        start = max(left, 0) + pixels(4)
        draw_text(block.name, start, (bottom + top) / 2 - pixels(4), room=right - start)


class LMAIK_OT_drag_block(DragOperator):
    """Slide a block of the take, or stretch it by one end"""

    bl_idname = "lmaik.drag_block"
    bl_label = "Drag Block"

    def grab(self, context: Context, event: Event) -> bool:
        (x, y), (blocks, boxes, _) = pointer(event), laid_out(context)
        for block, (left, bottom, right, top) in zip(blocks, boxes, strict=False):
            if left <= x <= right and bottom <= y <= top and is_editable(require_rig(context)):
                edge = min(pixels(_EDGE), (right - left) / 3) * block.has_end
                self._block, self._frames, self._is_held = block, block.frames, (x <= right - edge, x >= left + edge)
                return True
        return False

    def follow(self, context: Any, event: Event) -> None:
        before, now = (context.region.view2d.region_to_view(*at)[0] for at in (self.start, pointer(event)))
        first, last = (at + round(now - before) * held for at, held in zip(self._frames, self._is_held, strict=True))
        self._block.move_to([min(first, last - 1), last] if self._is_held[0] else [first, max(last, first + 1)])
        context.workspace.status_text_set("{}: frames {} to {}".format(self._block.name, *self._block.frames))

    def run(self, context: Context) -> None:
        if self._block.frames != self._frames:
            bake_edit(self, context, require_rig(context))

    def put_back(self, context: Context) -> None:
        self._block.move_to(self._frames)


def install_blocks(registered: ExitStack) -> None:
    editor: Any = bpy.types.SpaceDopeSheetEditor
    registered.callback(
        editor.draw_handler_remove, editor.draw_handler_add(_draw, (), "WINDOW", "POST_PIXEL"), "WINDOW"
    )
    if keys := bpy.context.window_manager.keyconfigs.addon:
        items = keys.keymaps.new("Dopesheet", space_type="DOPESHEET_EDITOR").keymap_items
        registered.callback(items.remove, items.new(LMAIK_OT_drag_block.bl_idname, "LEFTMOUSE", "PRESS"))


CLASSES = (LMAIK_OT_drag_block,)
