"""What the paths, blocks and ghosts cost in a frame of playback. Blender runs this one with a window.

Only the add-on's own drawing is timed. Without a graphics card, Blender's would be so slow as to hide it.
"""

import statistics
import sys
from collections.abc import Callable
from pathlib import Path
from time import thread_time
from typing import Any

import bpy
from bl_ext.user_default.lmaik import addon
from bl_ext.user_default.lmaik.addon.ui import blocks, overlay

sys.path.append(str(Path(__file__).resolve().parents[2]))

from benchmarks.in_blender.scenes import key_stroll, ops
from benchmarks.timing import Rows, at_most, report
from tools.in_blender import gui_driver as gui

VIEWS = {"nothing": (False, "NONE"), "paths and blocks": (True, "NONE"), "paths, blocks and ghosts": (True, "AROUND")}
_PLAYED = 21  # frames, which include one on which the drawn part of the paths moves on

_spent: list[float] = []


def _timed(draw: Callable[[], None]) -> Callable[[], None]:
    def timed() -> None:
        start = thread_time()
        draw()
        _spent.append(thread_time() - start)

    return timed


def _cast(characters: int, frames: int) -> Any:
    """The last is active. Their meshes would only make the wait longer."""
    bpy.data.batch_remove(bpy.data.objects)
    with gui.in_viewport():
        for _ in range(characters):
            ops.lmaik.add_mannequin()
            rig = key_stroll(bpy.context.object, frames)
            ops.lmaik.bake()
    bpy.data.batch_remove([obj for obj in bpy.data.objects if obj.type == "MESH"])
    return rig


def _draw_frame(frame: int) -> float:
    bpy.context.scene.frame_set(frame)
    _spent.clear()
    for editor in (gui.in_timeline, gui.in_viewport):
        with editor():
            bpy.ops.wm.redraw_timer(type="DRAW", iterations=1)
    assert len(_spent) == 3
    return sum(_spent)


def drawing() -> Rows:
    for name, characters, frames in (("2,000 frames", 1, 2_000), ("ten characters", 10, 100)):
        settings = _cast(characters, frames).lmaik
        for what, (is_on, ghosts) in VIEWS.items():
            settings.show_paths, settings.show_blocks, settings.ghosts = is_on, is_on, ghosts
            seconds = statistics.mean([_draw_frame(frames // 2 + step) for step in range(_PLAYED)][1:])
            yield at_most(f"Drawing {what}: {name}", seconds, "A frame, at 24 a second", 1 / 24, 0.1)


def steps() -> gui.Steps:
    bpy.context.preferences.system.viewport_aa = "OFF"
    gui.viewport().spaces.active.overlay.show_floor = False
    addon.unregister()
    for module, name in ((overlay, "_draw"), (overlay, "draw_names"), (blocks, "_draw")):
        setattr(module, name, _timed(getattr(module, name)))
    addon.register()
    yield from gui.wait(5)
    report({"drawing": drawing})


gui.run(steps())
