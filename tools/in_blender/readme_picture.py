"""Render the README's picture from real bakes: one set of keys on the mannequin, at several slider settings.

python -m tools.blender run tools/in_blender/readme_picture.py [OUT.png]
"""

import math
import sys
from pathlib import Path
from typing import Any

import bpy
from mathutils import Matrix

ops: Any = bpy.ops  # the stubs know no add-on's operators

FRAMES, DISTANCE = 90, 3.6
POSED_FRAMES = (1, 24, 43, 62, 90)
TAKES = {
    "Default sliders": {},
    "Sinking, enclosing, sustained": {"vertical": 0.1, "horizontal": 0.2, "pace": 0.2},
    "Rising, spreading, sudden": {"vertical": 0.9, "horizontal": 0.9, "pace": 0.8},
    "Unusual": {"regularity": 0.9},
}
# Only the ends are keyed: the character stands, walks along -Y, and finishes with its left hand raised.
KEYS = {
    "left_hand": ((0.25, -0.06, 0.93), (0.3, -0.33 - DISTANCE, 1.62)),
    "right_hand": ((-0.25, -0.06, 0.93), (-0.25, -DISTANCE, 0.93)),
    "left_foot": ((0.11, 0, 0.08), (0.11, -0.1 - DISTANCE, 0.08)),
    "right_foot": ((-0.11, 0, 0.08), (-0.11, 0.1 - DISTANCE, 0.08)),
}
CELL_WIDTH, CELL_HEIGHT, COLUMNS = 4.7, 2.5, 2
PIXELS_WIDE = 1280
# Each take is turned to walk to the right and a little towards a level camera, and tipped to show its floor.
VIEW = Matrix.Rotation(math.radians(7), 4, "X") @ Matrix.Rotation(math.radians(62), 4, "Z")
BACKGROUND, FLOOR, INK, KEY = (0.9, 0.9, 0.9), (0.95, 0.97, 1.0, 1), (0.02, 0.02, 0.03, 1), (0.05, 0.35, 1.0, 1)


def skin_of(rig: Any) -> Any:
    return next(child for child in rig.children if child.type == "MESH")


def place(matrix: Matrix, colour: tuple[float, ...]) -> None:
    """Move and paint the object that was just added."""
    obj: Any = bpy.context.object
    obj.matrix_world = matrix @ obj.matrix_basis
    obj.data.materials.append(bpy.data.materials.new("Paint"))
    obj.data.materials[0].diffuse_color = colour


def draw_take(rig: Any, label: str, corner: Matrix) -> None:
    view = corner @ Matrix.Translation((0.7, 0, 0.62)) @ VIEW
    for frame in POSED_FRAMES:
        bpy.context.scene.frame_set(frame)
        skin = skin_of(rig).evaluated_get(bpy.context.evaluated_depsgraph_get())
        pose = bpy.data.objects.new("Pose", bpy.data.meshes.new_from_object(skin))
        pose.matrix_world = view
        bpy.context.collection.objects.link(pose)
    for position in (position for ends in KEYS.values() for position in ends):
        ops.mesh.primitive_uv_sphere_add(radius=0.06, location=position)
        ops.object.shade_smooth()
        place(view, KEY)
    ops.mesh.primitive_cube_add(location=(0, -DISTANCE / 2, -0.01), scale=(0.42, DISTANCE / 2 + 0.4, 0.01))
    place(view, FLOOR)
    ops.object.text_add(radius=0.17, location=(0.3, -3, 0.12), rotation=(math.pi / 2, 0, 0))
    bpy.context.object.data.body = label
    place(corner, INK)


def render(path: Path) -> None:
    scene = bpy.context.scene
    width, height = COLUMNS * CELL_WIDTH, len(TAKES) // COLUMNS * CELL_HEIGHT
    ops.object.camera_add(location=(width / 2, -20, CELL_HEIGHT - height / 2), rotation=(math.pi / 2, 0, 0))
    scene.camera = bpy.context.object
    scene.camera.data.type, scene.camera.data.ortho_scale = "ORTHO", width
    scene.world = bpy.data.worlds.new("Backdrop")
    scene.world.color = BACKGROUND
    settings: Any = scene.render
    settings.engine, settings.filepath, settings.dither_intensity = "BLENDER_WORKBENCH", str(path), 0
    settings.resolution_x, settings.resolution_y = PIXELS_WIDE, round(PIXELS_WIDE * height / width)
    settings.image_settings.color_mode, settings.image_settings.compression = "RGB", 100
    settings.use_stamp_date = settings.use_stamp_time = settings.use_stamp_render_time = False
    view: Any = scene.view_settings
    view.view_transform, view.exposure = "Standard", 0.6
    ops.render.render(write_still=True)


def main(path: Path) -> None:
    ops.wm.read_homefile(use_empty=True)
    ops.lmaik.add_mannequin()
    rig: Any = bpy.context.object
    rig.lmaik.frame_end, rig.lmaik.live = FRAMES, False
    for name, ends in KEYS.items():
        for frame, position in zip((1, FRAMES), ends, strict=True):
            getattr(rig.lmaik, name).location = position
            getattr(rig.lmaik, name).keyframe_insert("location", frame=frame)
    for number, (label, sliders) in enumerate(TAKES.items()):
        for slider, value in ({"vertical": 0.5, "horizontal": 0.5, "pace": 0.5, "regularity": 0} | sliders).items():
            setattr(rig.lmaik, slider, value)
        bpy.context.view_layer.objects.active = rig
        ops.lmaik.bake()
        row, column = divmod(number, COLUMNS)
        draw_take(rig, label, Matrix.Translation((column * CELL_WIDTH, 0, -row * CELL_HEIGHT)))
    skin_of(rig).hide_render = True
    render(path)


arguments = sys.argv[sys.argv.index("--") + 1 :]
main(Path(arguments[0]).resolve() if arguments else Path(__file__).resolve().parents[2] / "docs/images/styles.png")
