"""Follow docs/scene-tutorial.md, and render its picture.

python -m tools.blender run tools/in_blender/table_shot.py [OUT.png [CHARACTER.glb|.fbx [PRESET_OR_MANNER]]]
"""

import math
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import bpy
import numpy as np
from mathutils import Vector

ops: Any = bpy.ops  # the stubs know no add-on's operators

FRAMES, COLUMNS, SIZE = (30, 98, 190, 240, 295, 340, 432, 500, 610, 772), 5, 260
WOOD, FLOOR, RED, BLUE = (0.55, 0.38, 0.22, 1), (0.8, 0.8, 0.82, 1), (0.8, 0.1, 0.08, 1), (0.35, 0.55, 0.85, 1)
SET = {  # a colour, a place and a size
    "Floor": (FLOOR, (0, 0, -0.05), (30, 30, 0.1)),
    "Door": (WOOD, (0, -2.65, 1), (0.9, 0.06, 2)),
    "Table": (WOOD, (-3, 1, 0.73), (1.2, 0.7, 0.04)),
    "Leg": (WOOD, (-3, 1, 0.36), (0.1, 0.1, 0.72)),
    "Stool": (WOOD, (-2.1, 1, 0.225), (0.4, 0.4, 0.45)),
    "Box": (RED, (-2.6, -1.4, 0.15), (0.3, 0.4, 0.3)),
    "Cup": (RED, (-2.48, 0.72, 0.8), (0.07, 0.07, 0.1)),
}


def build_set() -> None:
    for name, (colour, centre, size) in SET.items():
        ops.mesh.primitive_cube_add(size=1, location=centre, scale=size)
        made: Any = bpy.context.object
        made.name, made.color = name, colour


def key(empty: Any, frame: int, place: Any) -> None:
    empty.location = place
    empty.keyframe_insert("location", frame=frame)


def on(frame: int) -> Any:
    """The add-on's operators, with the playhead on a frame."""
    bpy.context.scene.frame_set(frame)
    return ops.lmaik


def animate(rig: Any) -> None:
    settings, cursor = rig.lmaik, bpy.context.scene.cursor
    for foot in (settings.left_foot, settings.right_foot):
        key(foot, 1, foot.location.copy())
        key(foot, 55, foot.location + Vector((0, -2, 0)))
    on(60).add_move(name="knock")

    on(240).pick_up(prop="Box", hands="BOTH", kilograms=20)
    cursor.location = -3.2, 0.9, 0.75
    on(340).put_down()

    on(400).add_move(name="sit_down")
    ops.lmaik.select_target(target="hips")
    settings.hips_use_rotation = True
    settings.hips.rotation_euler = 0, 0, 0
    settings.hips.keyframe_insert("rotation_euler", frame=460)
    key(settings.hips, 460, (-2.1, 1, 0.56))

    on(500).pick_up(prop="Cup")
    on(530).add_move(name="drink")
    cursor.location = -2.48, 0.72, 0.75
    on(705).put_down()
    on(730).add_move(name="wave", side="LEFT")


def render(path: Path, rig: Any, frames: Sequence[int], yaw: float = -72, columns: int = COLUMNS) -> None:
    """Those frames in rows, through a camera that follows the character."""
    scene: Any = bpy.context.scene
    ops.object.camera_add(rotation=(math.radians(76), 0, math.radians(yaw)))
    camera = scene.camera = bpy.context.object
    camera.data.type, camera.data.ortho_scale = "ORTHO", 2.3
    scene.render.engine, scene.render.dither_intensity, scene.display.render_aa = "BLENDER_WORKBENCH", 0, "5"
    scene.render.resolution_x = scene.render.resolution_y = SIZE
    scene.display.shading.color_type, scene.view_settings.view_transform = "OBJECT", "Standard"
    scene.view_settings.exposure, pictures = 0.5, []
    with tempfile.TemporaryDirectory() as folder:
        for frame in frames:
            scene.frame_set(frame)
            hips = rig.matrix_world @ rig.pose.bones[rig.lmaik.bones.hips].head
            camera.location = Vector((hips.x, hips.y, 0.9)) + camera.rotation_euler.to_matrix() @ Vector((0, 0, 6))
            scene.render.filepath = f"{folder}/{frame}.png"
            ops.render.render(write_still=True)
            pictures.append(np.array(bpy.data.images.load(scene.render.filepath).pixels).reshape(SIZE, SIZE, 4))
    sheet = np.vstack([np.hstack(pictures[row : row + columns]) for row in range(0, len(frames), columns)][::-1])
    image: Any = bpy.data.images.new("Sheet", sheet.shape[1], sheet.shape[0])
    image.pixels.foreach_set(sheet.astype(np.float32).ravel())
    image.save(filepath=str(path), quality=100)


def add_character(file: str | None) -> Any:
    if file is None:
        ops.lmaik.add_mannequin()
    else:
        (ops.import_scene.fbx if file.endswith(".fbx") else ops.import_scene.gltf)(filepath=file)
        bpy.context.scene.render.fps = 24  # an FBX file brings its own
        bpy.context.view_layer.objects.active = next(o for o in bpy.context.selected_objects if o.type == "ARMATURE")
        ops.lmaik.setup()
    rig: Any = bpy.context.object
    for child in rig.children:
        child.color = BLUE
    return rig


def make_scene(character: str | None, style: str | None) -> Any:
    ops.wm.read_homefile(use_empty=True)
    build_set()
    rig = add_character(character)
    animate(rig)
    if style:
        is_preset = style in rig.lmaik.bl_rna.properties["preset"].enum_items
        setattr(rig.lmaik, "preset" if is_preset else "manner", style)
    ops.lmaik.bake()
    return rig


if __name__ == "__main__":
    out, character, style, *_ = *sys.argv[sys.argv.index("--") + 1 :], None, None, None
    path = Path(out).resolve() if out else Path(__file__).resolve().parents[2] / "docs/images/table.png"
    render(path, make_scene(character, style), FRAMES)
