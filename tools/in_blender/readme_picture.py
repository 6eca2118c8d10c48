"""Render the frames of the README's animation from real bakes: one loop on the mannequin, in several manners.

`python -m tools.readme_animation` runs this, and packs the frames.
"""

import math
import sys
from pathlib import Path
from typing import Any

import bpy
from mathutils import Matrix

ops: Any = bpy.ops  # the stubs know no add-on's operators

FRAMES, DISTANCE = 30, 1.05  # of one stride
TAKES: dict[str, dict[str, Any]] = {
    "No manner": {},
    "Happy": {"preset": "happiness"},
    "Sad": {"preset": "sadness"},
    "Sneaking": {"manner": "sneaking"},
    "Zombie": {"manner": "zombie"},
    "Marching": {"manner": "marching"},
}
CELL_WIDTH, CELL_HEIGHT, PIXELS_WIDE = 1.25, 2.3, 900
TILE = DISTANCE / 3
# Each take is turned to walk to the right and towards a level camera, and tipped to show its floor.
VIEW = Matrix.Rotation(math.radians(8), 4, "X") @ Matrix.Rotation(math.radians(52), 4, "Z")
BACKGROUND, FLOOR, INK = (0.9, 0.9, 0.9), (0.6, 0.63, 0.7, 1), (0.02, 0.02, 0.03, 1)


def painted(colour: tuple[float, ...]) -> Any:
    """The object that was just added."""
    obj: Any = bpy.context.object
    obj.data.materials.append(bpy.data.materials.new("Paint"))
    obj.data.materials[0].diffuse_color = colour
    return obj


def baked(route: Any, settings: dict[str, Any]) -> Any:
    """A mannequin whose only direction is the route."""
    ops.lmaik.add_mannequin()
    rig: Any = bpy.context.object
    for name, value in ({"live": False, "frame_end": FRAMES + 1, "loop": True, "route": route} | settings).items():
        setattr(rig.lmaik, name, value)
    ops.lmaik.bake()
    return rig


def straight_route() -> Any:
    curve: Any = bpy.data.curves.new("Route", "CURVE")
    points = curve.splines.new("POLY").points
    points.add(1)
    points[0].co, points[1].co = (0, 0, 0, 1), (0, -DISTANCE, 0, 1)
    route = bpy.data.objects.new("Route", curve)
    bpy.context.collection.objects.link(route)
    return route


def set_stage() -> None:
    scene, width = bpy.context.scene, len(TAKES) * CELL_WIDTH
    ops.object.camera_add(location=(width / 2, -20, CELL_HEIGHT / 2), rotation=(math.pi / 2, 0, 0))
    scene.camera = bpy.context.object
    scene.camera.data.type, scene.camera.data.ortho_scale = "ORTHO", width
    scene.world = bpy.data.worlds.new("Backdrop")
    scene.world.color = BACKGROUND
    settings: Any = scene.render
    settings.engine, settings.dither_intensity = "BLENDER_WORKBENCH", 0
    settings.resolution_x, settings.resolution_y = PIXELS_WIDE, round(PIXELS_WIDE * CELL_HEIGHT / width)
    scene.display.render_aa = "5"
    view: Any = scene.view_settings
    view.view_transform, view.exposure = "Standard", 0.6


def main(folder: Path) -> None:
    ops.wm.read_homefile(use_empty=True)
    route = straight_route()
    rigs = [baked(route, settings) for settings in TAKES.values()]
    cells = [Matrix.Translation(((number + 0.45) * CELL_WIDTH, 0, 0.38)) @ VIEW for number in range(len(TAKES))]
    stripes = []
    for number, label in enumerate(TAKES):
        ops.object.text_add(radius=0.17, location=((number + 0.5) * CELL_WIDTH, -3, 0.08), rotation=(math.pi / 2, 0, 0))
        text = painted(INK).data
        text.body, text.align_x = label, "CENTER"
        for stripe in range(3):
            ops.mesh.primitive_cube_add(scale=(0.33, 0.012, 0.004))
            stripes.append((painted(FLOOR), cells[number], stripe))
    set_stage()
    for frame in range(FRAMES):
        # The camera keeps up with the walk, so it is the floor that passes.
        gone = DISTANCE * frame / FRAMES
        for rig, cell in zip(rigs, cells, strict=True):
            rig.matrix_world = cell @ Matrix.Translation((0, gone, 0))
        for obj, cell, stripe in stripes:
            obj.matrix_world = cell @ Matrix.Translation((0, (gone + stripe * TILE) % DISTANCE - DISTANCE / 2, -0.004))
        bpy.context.scene.frame_set(frame + 1)
        bpy.context.scene.render.filepath = str(folder / f"{frame:03}.png")
        ops.render.render(write_still=True)


main(Path(sys.argv[sys.argv.index("--") + 1]))
