"""Follow docs/tutorial.md with the mouse in a real window, and save its pictures and that of docs/panel.md.

python -m tools.blender gui tools/in_blender/screenshots.py [FOLDER [CHARACTER.glb]]

A FOLDER also gets the whole window after every step.
"""

import os
import struct
import sys
import tempfile
from importlib import import_module
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import bpy
import numpy as np
from mathutils import Euler

sys.path.append(str(Path(__file__).parents[2]))

from tools.in_blender import gui_driver as gui

ARGUMENTS = sys.argv[sys.argv.index("--") + 1 :]
FOLDER = Path(ARGUMENTS[0]) if ARGUMENTS else Path(__file__).parents[2] / "docs" / "images"
ops: Any = bpy.ops


def shoot(name: str, part: Any, width: int, height: int) -> gui.Steps:
    """The top right corner of an area or region. Blender's own screenshot is black under Xvfb, so read its screen."""
    gui.window().cursor_set("NONE")
    gui.viewport().tag_redraw()
    yield from gui.wait(3)
    screen = Path(os.environ["LMAIK_SCREEN"]).read_bytes()
    columns, rows = struct.unpack_from(">2I", screen, 16)  # the XWD header
    pixels = np.frombuffer(screen[-4 * columns * rows :], np.uint8).reshape(rows, columns, 4)[::-1]
    top, right = gui.window().y + part.y + part.height, gui.window().x + part.x + part.width
    picture = pixels[top - height : top, right - width : right, [2, 1, 0, 3]] / 255
    picture[..., 3] = 1
    image: Any = bpy.data.images.new(name, width, height)
    image.pixels.foreach_set(picture.astype(np.float32).ravel())
    image.save(filepath=str(FOLDER / f"{name}.png"), quality=100)


def shoot_step(name: str, *, for_manual: bool = False) -> gui.Steps:
    """For the manual, the viewport with the Timeline under it."""
    window, view = gui.window(), gui.viewport()
    if ARGUMENTS:
        whole = SimpleNamespace(x=0, y=0, width=window.width, height=window.height)
        yield from shoot(f"step-{name}", whole, window.width, window.height)
    if for_manual:
        yield from shoot(f"tutorial-{name}", view, view.width, view.y + view.height - 24)


def import_character(folder: Path) -> None:
    """Without a file to import, the mannequin is exported to make one."""
    path = ARGUMENTS[1] if len(ARGUMENTS) > 1 else str(folder / "character.glb")
    ops.object.select_all(action="SELECT")
    ops.object.delete()
    if len(ARGUMENTS) < 2:
        ops.lmaik.add_mannequin()
        bpy.context.object.name = "Hero"
        bpy.data.batch_remove([obj for obj in bpy.data.objects if obj.type == "EMPTY"])
        ops.export_scene.gltf(filepath=path)
        bpy.data.batch_remove([*bpy.data.objects, *bpy.data.armatures])
    ops.import_scene.gltf(filepath=path)


def frame_the_walk() -> None:
    """From the character's right."""
    space = gui.viewport().spaces.active
    space.overlay.show_cursor = space.overlay.show_bones = space.overlay.show_text = False
    space.overlay.show_relationship_lines = space.overlay.show_outline_selected = False
    view = space.region_3d
    view.view_rotation = Euler((1.35, 0, -np.pi / 2)).to_quaternion()
    view.view_location, view.view_distance = (0.0, -1.6, 0.9), 5.8


def drag_to(start: Any, end: Any, name: str, *, for_manual: bool = False) -> gui.Steps:
    """Between two points of the scene."""
    yield from gui.hold(gui.pixel_of(start), gui.pixel_of(end))
    yield from shoot_step(name, for_manual=for_manual)
    yield from gui.let_go(*gui.pixel_of(end))


def direct(rig: Any) -> gui.Steps:
    def shown() -> Any:
        return import_module(f"{gui.UI}.view").shown_take(bpy.context)

    yield from gui.press("LEFTMOUSE", *gui.timeline_pixel(50))
    hips = shown().trace.paths[-1, 4]
    yield from drag_to(hips, hips + np.array([0, -2.2, 0]), "walk", for_manual=True)
    marks = import_module(f"{gui.UI}.overlay").marks(shown().record, shown().trace)
    step = [mark.point for mark in marks if mark[:2] == ("footprint", "right_foot")][1]
    yield from drag_to(step, step + np.array([-0.15, -0.05, 0]), "footprint")
    hand = shown().trace.paths[37, 1]
    yield from drag_to(hand, hand + np.array([0, -0.3, 0.45]), "hand", for_manual=True)
    rig.lmaik.ghosts = "AROUND"
    yield from shoot_step("ghosts")
    rig.lmaik.ghosts = "NONE"


def steps() -> gui.Steps:
    folder, scene = Path(tempfile.mkdtemp()), bpy.context.scene
    bpy.context.preferences.system.viewport_aa = "FXAA"  # software drawing is slow
    yield from gui.open_sidebar()
    yield from gui.raise_timeline()
    with gui.in_viewport():
        import_character(folder)
    rig: Any = bpy.context.view_layer.objects.active
    frame_the_walk()
    yield from shoot_step("import")
    sidebar = gui.region("UI")
    yield from gui.press("LEFTMOUSE", sidebar.x + 100, sidebar.y + sidebar.height - 115)  # Set Up
    ((x, y),) = yield from gui.find_properties("regularity")
    yield from gui.press("LEFTMOUSE", x, y - 45)  # Bake
    yield from shoot_step("bake")
    yield from direct(rig)

    ((x, y),) = yield from gui.find_properties("show_blocks")
    yield from gui.press("LEFTMOUSE", x + 50, y - 22)  # Vary Preset
    yield from gui.wait(6)
    with gui.in_viewport():
        ops.screen.animation_cancel()
        scene.frame_set(24)
        varied = import_module(f"{gui.UI}.variations").shown_variations(bpy.context)
    sad = gui.pixel_of(next(item for item in varied.items if item.value == "sadness").joints[23, 0])
    yield from gui.move(*sad)
    yield from shoot_step("variations", for_manual=True)
    yield from gui.press("LEFTMOUSE", *sad)

    yield from gui.press("LEFTMOUSE", *gui.timeline_pixel(50))
    yield from gui.open_panels("Staging")
    with gui.in_viewport():
        ops.lmaik.add_move(name="wave")
    yield from gui.wait()
    (x, y), (to, _) = gui.timeline_pixel(60, block=0), gui.timeline_pixel(75)
    yield from gui.drag(x, y, to - x)
    yield from gui.press("LEFTMOUSE", *gui.timeline_pixel(90))
    yield from shoot_step("blocks", for_manual=True)
    print("Made:", rig.lmaik.preset, [(move.name, move.frame_start, move.frame_end) for move in rig.lmaik.moves])

    yield from gui.open_panels()
    yield from shoot("panel", sidebar, sidebar.width, 520)


gui.run(steps())
