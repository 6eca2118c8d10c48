"""Render the frames of the README's animation from real bakes: the mannequin acts from a few keys, or a move.

`python -m tools.readme_animation` runs this, and packs the frames.
"""

import math
import sys
from pathlib import Path
from typing import Any

import bpy
from mathutils import Matrix

ops: Any = bpy.ops  # the stubs know no add-on's operators

Keys = dict[str, dict[int, tuple[float, float, float]]]

FRAMES = 60
GUARD, HANGING = (-0.14, -0.2, 1.36), (-0.24, -0.06, 0.92)
STANCE: Keys = {"left_foot": {1: (0.13, -0.25, 0.08)}, "right_foot": {1: (-0.17, 0.2, 0.08)}}
PUNCH = {1: GUARD, 22: (-0.22, -0.05, 1.32), 28: (0, -0.8, 1.42), 42: GUARD, 61: GUARD}
THROW = {1: HANGING, 20: (-0.42, 0.38, 1.55), 26: (-0.14, -0.48, 1.58), 33: (0.1, -0.4, 1.2), 50: HANGING}
JUMP: Keys = {
    foot: {1: (x, 0, 0.08), 24: (x, 0, 0.08), 31: (x, 0, 0.5), 38: (x, 0, 0.08), 61: (x, 0, 0.08)}
    for foot, x in (("left_foot", 0.11), ("right_foot", -0.11))
}
TAKES: dict[str, Keys | str] = {
    "A keyed punch": STANCE | {"right_hand": PUNCH},
    "A keyed throw": STANCE | {"right_hand": THROW},
    "A keyed jump": JUMP,
    "Move: kick": "kick",
    "Move: bow": "bow",
}
CELL_WIDTH, CELL_HEIGHT, PIXELS_WIDE = 1.6, 2.6, 900
# Each take is turned to act to the right and towards a level camera, and tipped to show its floor.
VIEW = Matrix.Rotation(math.radians(8), 4, "X") @ Matrix.Rotation(math.radians(52), 4, "Z")
BACKGROUND, FLOOR, INK = (0.9, 0.9, 0.9), (0.6, 0.63, 0.7, 1), (0.02, 0.02, 0.03, 1)


def painted(colour: tuple[float, ...]) -> Any:
    """The object that was just added."""
    obj: Any = bpy.context.object
    obj.data.materials.append(bpy.data.materials.new("Paint"))
    obj.data.materials[0].diffuse_color = colour
    return obj


def baked(direction: Keys | str) -> Any:
    ops.lmaik.add_mannequin()
    rig: Any = bpy.context.object
    rig.lmaik.live = False
    if isinstance(direction, str):
        ops.lmaik.add_move(name=direction, frame_start=6, frame_end=FRAMES - 10)
    else:
        for target, keys in direction.items():
            empty = getattr(rig.lmaik, target)
            for frame, place in keys.items():
                empty.location = place
                empty.keyframe_insert("location", frame=frame)
    rig.lmaik.frame_start, rig.lmaik.frame_end, rig.lmaik.loop = 1, FRAMES + 1, True
    ops.lmaik.bake()
    return rig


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
    for number, (label, direction) in enumerate(TAKES.items()):
        cell = Matrix.Translation(((number + 0.45) * CELL_WIDTH, 0, 0.42)) @ VIEW
        baked(direction).matrix_world = cell
        ops.mesh.primitive_circle_add(radius=0.55, fill_type="NGON")
        painted(FLOOR).matrix_world = cell
        ops.object.text_add(radius=0.17, location=((number + 0.5) * CELL_WIDTH, -3, 0.08), rotation=(math.pi / 2, 0, 0))
        text = painted(INK).data
        text.body, text.align_x = label, "CENTER"
    set_stage()
    for frame in range(FRAMES):
        bpy.context.scene.frame_set(frame + 1)
        bpy.context.scene.render.filepath = str(folder / f"{frame:03}.png")
        ops.render.render(write_still=True)


main(Path(sys.argv[sys.argv.index("--") + 1]))
