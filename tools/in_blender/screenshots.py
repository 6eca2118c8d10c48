"""Follow docs/tutorial.md in a real window, and save its pictures and those of docs/panel.md.

python -m tools.blender gui tools/in_blender/screenshots.py [FOLDER [CHARACTER.glb]]
"""

import os
import struct
import sys
import tempfile
from pathlib import Path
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
    yield from gui.move(5, 5)
    gui.window().cursor_set("NONE")
    gui.viewport().tag_redraw()
    yield from gui.wait(6)
    screen = Path(os.environ["LMAIK_SCREEN"]).read_bytes()
    columns, rows = struct.unpack_from(">2I", screen, 16)  # the XWD header
    pixels = np.frombuffer(screen[-4 * columns * rows :], np.uint8).reshape(rows, columns, 4)[::-1]
    top, right = gui.window().y + part.y + part.height, gui.window().x + part.x + part.width
    picture = pixels[top - height : top, right - width : right, [2, 1, 0, 3]] / 255
    picture[..., 3] = 1
    image: Any = bpy.data.images.new(name, width, height)
    image.pixels.foreach_set(picture.astype(np.float32).ravel())
    image.save(filepath=str(FOLDER / f"{name}.png"), quality=100)


def shoot_viewport(name: str) -> gui.Steps:
    yield from shoot(name, gui.region("UI"), 900, 560)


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
    space = gui.viewport().spaces.active
    space.show_gizmo = space.overlay.show_cursor = space.overlay.show_bones = False
    space.overlay.show_relationship_lines = space.overlay.show_outline_selected = False
    view = space.region_3d
    view.view_rotation = Euler((1.4, 0, 1.15)).to_quaternion()
    view.view_location, view.view_distance = (0.0, -1.25, 0.25), 5.6


def steps() -> gui.Steps:
    folder = Path(tempfile.mkdtemp())
    yield from gui.open_sidebar()
    with gui.in_viewport():
        import_character(folder)
    rig: Any = bpy.context.view_layer.objects.active
    scene, settings = bpy.context.scene, rig.lmaik
    frame_the_walk()
    yield from shoot_viewport("tutorial-import")

    with gui.in_viewport():
        ops.lmaik.setup()
        ops.lmaik.select_target(target="left_foot")
    settings.right_foot.select_set(True)
    yield from gui.press_in_viewport("I")
    scene.frame_set(50)
    with gui.in_viewport():
        ops.transform.translate(value=(0, -2, 0))
    yield from gui.press_in_viewport("I")
    yield from gui.open_panels("Empties")
    yield from shoot_viewport("tutorial-keys")

    with gui.in_viewport():
        ops.lmaik.bake()
    scene.frame_set(22)
    yield from gui.open_panels()
    yield from shoot_viewport("tutorial-bake")

    yield from gui.open_panels("Takes", "Presets")
    for preset, name in (("sadness", "sad"), ("happiness", "happy")):
        with gui.in_viewport():
            if name == "sad":
                ops.lmaik.rename_take(name="Sad")
            else:
                ops.lmaik.new_take(name="Happy", copy=True)
            settings.preset = preset
            ops.lmaik.export(filepath=str(folder / f"{name}.fbx"))
        print(f"Exported {name}.fbx: {(folder / f'{name}.fbx').stat().st_size} bytes")
        yield from shoot(f"tutorial-{name}", gui.region("UI"), 900, 690)

    yield from gui.open_panels("Empties")
    yield from shoot("panel", gui.region("UI"), gui.region("UI").width, 810)


gui.run(steps())
