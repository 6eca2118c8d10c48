"""Follow docs/scene-tutorial.md, and render its picture.

python -m tools.blender run tools/in_blender/table_shot.py [OUT.png [CHARACTER.glb]]
"""

import math
import sys
import tempfile
from pathlib import Path
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix, Vector

ops: Any = bpy.ops  # the stubs know no add-on's operators

FRAMES, COLUMNS, WIDTH, HEIGHT = (25, 60, 100, 130, 152, 178, 205, 240), 4, 300, 300
ROUTE = (0, 0, 0), (0.6, -0.3, 0), (2, -0.9, 0), (1.7, -2.5, 0), (0, -2.25, 0)
SEAT, CUP, AHEAD = (0, -2.6, 0.56), (0.2, -2.05, 0.8), (0, -0.5, 1.2)
UNDER_THE_CHIN = 0.12, 0.11, -0.11  # the wrist that drinks, from the head's joint
WOOD, FLOOR, RED = (0.55, 0.38, 0.22, 1), (0.8, 0.8, 0.82, 1), (0.8, 0.1, 0.08, 1)


def block(home: Any, colour: tuple[float, ...], centre: tuple[float, ...], size: tuple[float, ...]) -> None:
    ops.mesh.primitive_cube_add(size=1, location=centre, scale=size)
    made: Any = bpy.context.object
    made.color = colour
    home.objects.link(made)


def build_set(rig: Any) -> None:
    ground = bpy.data.collections.new("Set")
    block(ground, FLOOR, (0, -1.5, -0.05), (30, 30, 0.1))
    block(ground, WOOD, (0, -1.6, 0.72), (1.1, 0.8, 0.04))
    block(ground, WOOD, (0, -1.6, 0.35), (0.1, 0.1, 0.7))
    block(ground, WOOD, (0, -2.62, 0.225), (0.45, 0.4, 0.45))
    ops.curve.primitive_nurbs_path_add()
    route: Any = bpy.context.object
    for point, place in zip(route.data.splines[0].points, ROUTE, strict=True):
        point.co = (*place, 1)
    rig.lmaik.ground, rig.lmaik.route = ground, route


def key(empty: Any, frame: int, place: Any, turn: Any = None) -> None:
    empty.location = place
    empty.keyframe_insert("location", frame=frame)
    if turn is not None:
        empty.rotation_euler = turn.to_euler()
        empty.keyframe_insert("rotation_euler", frame=frame)


def bake(rig: Any) -> None:
    bpy.context.view_layer.objects.active = rig
    ops.lmaik.bake()


def added(rig: Any, target: str) -> Any:
    ops.lmaik.select_target(target=target)
    return getattr(rig.lmaik, target)


def thumb_up(rig: Any, fingers: tuple[float, ...]) -> Any:
    """The turn from rest that points the right hand's fingers that way, with its back towards +X."""

    def axes(along: Any, back: Any) -> Any:
        across = along.cross(back).normalized()
        return Matrix([along.normalized(), across, along.normalized().cross(across)]).transposed()

    names = rig.lmaik.bones.right_forearm, rig.lmaik.bones.right_hand
    elbow, wrist = (rig.matrix_world @ rig.data.bones[name].head_local for name in names)
    return axes(Vector(fingers), Vector((1, 0, 0))) @ axes(wrist - elbow, Vector((0, 0, 1))).transposed()


def animate(rig: Any) -> None:
    settings = rig.lmaik
    settings.frame_start, settings.frame_end = 1, 240
    for foot, x in ((settings.left_foot, -0.11), (settings.right_foot, 0.11)):
        key(foot, 100, (x, ROUTE[-1][1], foot.location.z))
    bake(rig)

    hips, scene = added(rig, "hips"), bpy.context.scene
    scene.frame_set(105)
    standing = hips.location.copy()
    for frame, place in ((105, standing), (130, SEAT), (210, SEAT), (235, standing)):
        key(hips, frame, place)

    key(added(rig, "look_at"), 178, AHEAD)
    bake(rig)

    scene.frame_set(178)
    mouth = rig.matrix_world @ rig.pose.bones[settings.bones.head].head + Vector(UNDER_THE_CHIN)
    hand, settings.right_hand_use_rotation = settings.right_hand, True
    scene.frame_set(105)
    hanging = hand.location.copy(), hand.rotation_euler.to_matrix()
    on_cup, drinking = (CUP, thumb_up(rig, (-0.15, 1, 0))), (mouth, thumb_up(rig, (-0.6, 0.55, 0.6)))
    for frame, pose in ((105, hanging), (152, on_cup), (178, drinking), (205, on_cup), (235, hanging)):
        key(hand, frame, *pose)
    for frame, grip in ((146, 0.1), (152, 0.5), (205, 0.5), (211, 0.25)):
        settings.right_grip = grip
        settings.keyframe_insert("right_grip", frame=frame)
    bake(rig)


def add_cup(rig: Any) -> None:
    bpy.context.scene.frame_set(152)
    ops.mesh.primitive_cylinder_add(radius=0.035, depth=0.11, location=Vector(CUP) + Vector((-0.055, 0.09, -0.005)))
    cup: Any = bpy.context.object
    held = cup.constraints.new("CHILD_OF")
    cup.color, held.target, held.subtarget = RED, rig, rig.lmaik.bones.right_hand
    held.inverse_matrix = (rig.matrix_world @ rig.pose.bones[held.subtarget].matrix).inverted()
    for frame, influence in ((151, 0), (152, 1), (205, 1), (206, 0)):
        held.influence = influence
        held.keyframe_insert("influence", frame=frame)


def render(path: Path, frames: tuple[int, ...], middle: tuple[float, ...], size: float, yaw: float) -> None:
    """Those frames side by side, through a camera that sees `size` metres round `middle`."""
    scene: Any = bpy.context.scene
    ops.object.camera_add(rotation=(math.radians(76), 0, math.radians(yaw)))
    scene.camera = bpy.context.object
    scene.camera.location = Vector(middle) + scene.camera.rotation_euler.to_matrix() @ Vector((0, 0, 20))
    scene.camera.data.type, scene.camera.data.ortho_scale = "ORTHO", size
    scene.render.engine, scene.render.dither_intensity, scene.display.render_aa = "BLENDER_WORKBENCH", 0, "5"
    scene.render.resolution_x, scene.render.resolution_y = WIDTH, HEIGHT
    scene.display.shading.color_type, scene.view_settings.view_transform = "OBJECT", "Standard"
    scene.view_settings.exposure, pictures = 0.5, []
    with tempfile.TemporaryDirectory() as folder:
        for frame in frames:
            scene.frame_set(frame)
            scene.render.filepath = f"{folder}/{frame}.png"
            ops.render.render(write_still=True)
            pictures.append(np.array(bpy.data.images.load(scene.render.filepath).pixels).reshape(HEIGHT, WIDTH, 4))
    sheet = np.vstack([np.hstack(pictures[row : row + COLUMNS]) for row in range(0, len(frames), COLUMNS)][::-1])
    image: Any = bpy.data.images.new("Sheet", sheet.shape[1], sheet.shape[0])
    image.pixels.foreach_set(sheet.astype(np.float32).ravel())
    image.save(filepath=str(path), quality=100)


def add_character(file: str | None) -> Any:
    if file is None:
        ops.lmaik.add_mannequin()
    else:
        ops.import_scene.gltf(filepath=file)
        bpy.context.view_layer.objects.active = next(o for o in bpy.context.selected_objects if o.type == "ARMATURE")
        ops.lmaik.setup()
    rig: Any = bpy.context.object
    for child in rig.children:
        child.color = (0.35, 0.55, 0.85, 1)
    return rig


def main(path: Path, character: str | None) -> None:
    ops.wm.read_homefile(use_empty=True)
    rig = add_character(character)
    build_set(rig)
    bpy.context.view_layer.objects.active = rig
    animate(rig)
    add_cup(rig)
    render(path, FRAMES, (0.3, -1.75, 0.85), 2.7, 112)


if __name__ == "__main__":
    out, character, *_ = *sys.argv[sys.argv.index("--") + 1 :], None, None
    main(Path(out).resolve() if out else Path(__file__).resolve().parents[2] / "docs/images/table.png", character)
