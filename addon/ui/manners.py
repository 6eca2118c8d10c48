"""Choosing a manner: by its picture, from an action, or from a BVH file."""

import zlib
from contextlib import ExitStack
from typing import Any

from bpy.types import Context

from ...lmaik_core.errors import LmaikError
from ...lmaik_core.manners.library import MANNERS
from ...lmaik_core.manners.manner import Manner
from ..bake.shots import FROM_CLIP, NO_MANNER
from ..blender.groups import put
from ..blender.objects import require_editable
from ..live.watch import answer_edit, on_change, suspended
from ..rigs.manners import manner_of_action, manner_of_file
from ..rigs.settings import settings_of
from ..takes.settings import require_rig
from .operator_base import BvhFileOperator, RigOperator
from .pictures import load_icons

# A .blend stores the number, so it comes from the name and stays the same when manners are added.
MANNER_ITEMS = [
    (NO_MANNER, "None", "What is natural for the keys", 0),
    *((name, name.capitalize(), about, zlib.crc32(name.encode()) >> 8) for name, about in MANNERS.items()),
    (FROM_CLIP, "From Clip", "The manner that was taken from a clip", 1),
]

_pictured: list[tuple[str, str, str, Any, int]] = []  # Blender needs the items of a callback to be kept


def load_pictures(registered: ExitStack) -> None:
    icons = load_icons(registered, "manner_pictures")
    registered.callback(_pictured.clear)
    for name, title, about, number in MANNER_ITEMS:
        _pictured.append((name, title, about, "ACTION" if name == FROM_CLIP else icons[name.lower()], number))


def pictured_items(_settings: Any, _context: Context) -> list[tuple[str, str, str, Any, int]]:
    return _pictured


def pictured_number(settings: Any) -> int:
    return next((number for name, _, _, number in MANNER_ITEMS if name == settings.manner), 0)


def choose_pictured(settings: Any, chosen: int) -> None:
    if chosen != pictured_number(settings):  # Blender sets it again on opening an override, which is no choice
        settings.manner = next(name for name, _, _, number in MANNER_ITEMS if number == chosen)


def follow_preset(settings: Any, manner: str | None, strength: float) -> None:
    """A preset brings its manner and takes it away again, and never replaces one that the animator chose."""
    if settings.manner_is_presets or (manner and settings.manner == NO_MANNER):
        put(settings, "manner", manner or NO_MANNER)
        put(settings, "manner_strength", strength if manner else 1)
        put(settings, "manner_is_presets", bool(manner))


def on_manner_change(settings: Any, context: Context) -> None:
    if settings.manner_is_presets:
        put(settings, "manner_strength", 1)
    put(settings, "manner_is_presets", False)
    put(settings, "manner_fault", "")
    on_change(settings, context)


def on_manner_clip(settings: Any, context: Context) -> None:
    """A clip that cannot serve leaves the manner as it was, and says why in the panel and on the next bake."""
    put(settings, "manner_fault", "")
    if settings.manner_clip:
        try:
            _read_clip(settings, context)
        except LmaikError as error:
            put(settings, "manner_fault", str(error))


def _read_clip(settings: Any, context: Context) -> None:
    with suspended():
        manner = manner_of_action(context.scene, settings.id_data, settings.manner_clip)
    _adopt(settings, context, manner, settings.manner_clip.name)


def _adopt(settings: Any, context: Context, manner: Manner, source: str) -> None:
    put(settings, "manner_data", manner.to_json())
    put(settings, "manner_source", source)
    put(settings, "manner", FROM_CLIP)
    on_manner_change(settings, context)


class LMAIK_OT_read_manner(RigOperator):
    """Take the manner from the clip again, after you have edited it"""

    bl_idname = "lmaik.read_manner"
    bl_label = "Read Again"

    def run(self, context: Context) -> None:
        require_editable(rig := require_rig(context))
        if not settings_of(rig).manner_clip:
            raise LmaikError("Choose the action to take a manner from first")
        _read_clip(settings_of(rig), context)
        answer_edit(settings_of(rig), context)


class LMAIK_OT_manner_from_file(BvhFileOperator):
    """Move like the clip in a BVH file. Nothing is added to the scene"""

    bl_idname = "lmaik.manner_from_file"
    bl_label = "From BVH File"

    def run(self, context: Context) -> None:
        require_editable(rig := require_rig(context))
        path = self.chosen_file()
        manner = manner_of_file(path)
        put(settings_of(rig), "manner_clip", None)
        _adopt(settings_of(rig), context, manner, path.name)
        answer_edit(settings_of(rig), context)


CLASSES = (LMAIK_OT_read_manner, LMAIK_OT_manner_from_file)
