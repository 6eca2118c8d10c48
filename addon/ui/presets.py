"""The built-in personalities and emotions, and the user's own presets through Blender's preset system."""

import zlib
from typing import Any

import bpy
from bl_operators.presets import AddPresetBase
from bpy.types import Context

from ...lmaik_core.presets import PRESETS, preset_manner, preset_style
from ...lmaik_core.shot import SLIDERS, Style
from ..blender.groups import put, quietly
from ..live.watch import on_change, suspended
from ..rigs.settings import settings_of
from ..takes.settings import MANNER_SETTINGS, require_rig
from .manners import follow_preset

_CUSTOM = "CUSTOM"
_FOLDER = "lmaik"

# A .blend stores the number, so it comes from the name and stays the same when presets are added.
PRESET_ITEMS = [
    (_CUSTOM, "Custom", "The sliders as they are", 0),
    *((name, preset.label, preset.description, zlib.crc32(name.encode()) >> 8) for name, preset in PRESETS.items()),
]


def apply_style(settings: Any, style: Style, context: Context, *, preset: str = _CUSTOM) -> None:
    """Set all four sliders, with one live bake."""
    with quietly():
        settings.preset = preset
        for slider in SLIDERS:
            setattr(settings, slider, getattr(style, slider))
    follow_preset(settings, *(preset_manner(preset, settings.strength) if preset in PRESETS else (None, 1)))
    on_change(settings, context)


def on_preset_change(settings: Any, context: Context) -> None:
    if settings.preset in PRESETS:
        apply_style(settings, preset_style(settings.preset, settings.strength), context, preset=settings.preset)


def on_slider_change(settings: Any, context: Context) -> None:
    put(settings, "preset", _CUSTOM)
    on_change(settings, context)


class LMAIK_MT_presets(bpy.types.Menu):
    bl_label = "My Presets"
    preset_subdir = _FOLDER
    preset_operator = "lmaik.load_preset"
    draw = bpy.types.Menu.draw_preset


class LMAIK_OT_load_preset(bpy.types.Operator):
    """Set the sliders and the manner from one of your presets"""

    bl_idname = "lmaik.load_preset"
    bl_label = "Load Preset"
    bl_options = {"UNDO", "INTERNAL"}

    filepath: bpy.props.StringProperty(subtype="FILE_PATH", options={"SKIP_SAVE"})  # type: ignore[valid-type]

    def execute(self, context: Context) -> set[Any]:
        # Blender's own operator makes no undo step, and would bake once for each slider.
        with suspended():
            follow_preset(settings_of(require_rig(context)), None, 1)
            bpy.ops.script.execute_preset(filepath=self.filepath, menu_idname=LMAIK_MT_presets.__name__)
        on_change(settings_of(require_rig(context)), context)
        return {"FINISHED"}


class LMAIK_OT_add_preset(AddPresetBase, bpy.types.Operator):
    """Save the four sliders and the manner as a preset of your own, or remove the chosen one"""

    bl_idname = "lmaik.add_preset"
    bl_label = "Add Preset"
    preset_menu = LMAIK_MT_presets.__name__
    preset_subdir = _FOLDER
    # No `preset_defines`: Blender 4.3 loses them on Python 3.13.
    preset_values = tuple(f"bpy.context.object.lmaik.of_active_rig().{name}" for name in (*SLIDERS, *MANNER_SETTINGS))


CLASSES = (LMAIK_MT_presets, LMAIK_OT_load_preset, LMAIK_OT_add_preset)
