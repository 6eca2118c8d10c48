"""The Blender scenes that are timed, and the baseline of Blender's own IK."""

from collections.abc import Callable
from typing import Any

import addon_utils
import bmesh
import bpy
from bl_ext.user_default.lmaik.addon.blender.actions import playing_curves
from bl_ext.user_default.lmaik.addon.live.watch import suspended

from ..stroll import rough_ground, stroll, winding_route
from ..timing import SLIDER_VALUES

ops: Any = bpy.ops  # the stubs know no add-on's operators


def mannequin() -> Any:
    bpy.ops.wm.read_homefile(use_empty=True)
    ops.lmaik.add_mannequin()
    return bpy.context.object


def rigify() -> Any:
    """The full human, with face and fingers: about 700 bones."""
    bpy.ops.wm.read_homefile(use_empty=True)
    addon_utils.enable("rigify", default_set=True)
    ops.object.armature_human_metarig_add()
    ops.pose.rigify_generate()
    ops.lmaik.setup()
    return bpy.context.object


def skinned_rigify() -> Any:
    """The same, with a small ball on each deforming bone, so that the time is the animation's and not the mesh's."""
    rig, shape = rigify(), bmesh.new()
    skin: Any = bpy.data.objects.new("Skin", bpy.data.meshes.new("Skin"))
    weights = shape.verts.layers.deform.verify()
    for bone in (bone for bone in rig.data.bones if bone.use_deform):
        group = skin.vertex_groups.new(name=bone.name)
        ball: Any = bmesh.ops.create_icosphere(shape, subdivisions=2, radius=bone.length / 2, matrix=bone.matrix_local)
        for vertex in ball["verts"]:
            vertex[weights][group.index] = 1
    shape.to_mesh(skin.data)
    modifier: Any = skin.modifiers.new("Armature", "ARMATURE")
    skin.parent = modifier.object = rig
    bpy.context.collection.objects.link(skin)
    return rig


def heavy() -> Any:
    """The mannequin with 200,000 skinned vertices, among 2,000 objects of which 200 are animated."""
    rig = mannequin()
    (skin,) = (child for child in rig.children if child.type == "MESH")
    skin.modifiers.new("Detail", "SUBSURF").levels = 2
    skin.data = bpy.data.meshes.new_from_object(skin.evaluated_get(bpy.context.evaluated_depsgraph_get()))
    skin.modifiers.remove(skin.modifiers["Detail"])
    shape = bpy.data.meshes.new("Prop")
    shape.from_pydata([(0, 0, 0), (1, 0, 0), (0, 1, 0)], [], [(0, 1, 2)])
    for number in range(2000):
        prop = bpy.data.objects.new("Prop", shape)
        bpy.context.collection.objects.link(prop)
        for frame in (1, 2000) if number % 10 == 0 else ():
            prop.location.x = number + frame
            prop.keyframe_insert("location", frame=frame)
    return rig


def key_stroll(rig: Any, frames: int) -> Any:
    rig.lmaik.live = False
    rig.lmaik.frame_end = frames
    for name, keys in stroll(frames).items():
        empty = getattr(rig.lmaik, name)
        empty.animation_data_clear()
        for frame, (x, y, z) in keys.items():
            empty.location = x, -z, y
            empty.keyframe_insert("location", frame=frame)
    return rig


def carry_a_box(rig: Any, frame: int, number: int) -> None:
    """With both hands, from the floor to a table further on."""
    ops.mesh.primitive_cube_add(size=0.3, location=(0, -1 - 2 * number, 0.15))
    name, bpy.context.view_layer.objects.active = bpy.context.object.name, rig
    bpy.context.scene.frame_set(frame + 55)
    ops.lmaik.pick_up(prop=name, hands="BOTH", kilograms=10)
    bpy.context.scene.frame_set(frame + 120)
    ops.lmaik.put_down(location=(0.5, -2 - 2 * number, 0.9))


def drag(rig: Any) -> None:
    rig.lmaik.vertical = next(SLIDER_VALUES)


def rebake(rig: Any) -> None:
    drag(rig)
    bpy.context.view_layer.objects.active = rig
    ops.lmaik.bake()


def move_a_key(rig: Any) -> None:
    """Raise or lower the right hand's key in the middle of the take, and let the scene update."""
    hand = rig.lmaik.right_hand
    height = playing_curves(hand)["location", 2]
    height.keyframe_points[len(height.keyframe_points) // 2].co.y = 1 + 0.4 * next(SLIDER_VALUES)
    height.update()
    hand.animation_data.action.update_tag()
    bpy.context.view_layer.update()


def route(frames: int) -> Any:
    curve: Any = bpy.data.curves.new("Route", "CURVE")
    curve.dimensions, points = "3D", winding_route(frames)
    spline = curve.splines.new("POLY")
    spline.points.add(len(points) - 1)
    spline.points.foreach_set("co", [value for x, y, z in points for value in (x, -z, y, 1)])
    obj = bpy.data.objects.new("Route", curve)
    bpy.context.collection.objects.link(obj)
    return obj


def ground(frames: int) -> Any:
    (points, faces), mesh = rough_ground(frames), bpy.data.meshes.new("Ground")
    mesh.from_pydata([(x, -z, y) for x, y, z in points], [], faces)
    collection = bpy.data.collections.new("Ground")
    collection.objects.link(bpy.data.objects.new("Ground", mesh))
    bpy.context.scene.collection.children.link(collection)
    return collection


def plain_ik(source: Any) -> Callable[[], None]:
    """A function that bakes a second mannequin, in a scene of its own, with four IK constraints and `nla.bake`.

    The constraints are made once, untimed, and aim at the empties of `source`.
    """
    window, home, scene = bpy.context.window, bpy.context.scene, bpy.data.scenes.new("Plain IK")
    window.scene = scene
    ops.lmaik.add_mannequin()
    rig = bpy.context.object
    for side in ("Left", "Right"):
        for bone, end in (("LowerArm", "hand"), ("LowerLeg", "foot")):
            constraint: Any = rig.pose.bones[side + bone].constraints.new("IK")
            constraint.target, constraint.chain_count = getattr(source.lmaik, f"{side.lower()}_{end}"), 2
    window.scene = home

    @suspended()  # or the add-on's handlers would slow its own baseline
    def bake() -> None:
        with bpy.context.temp_override(scene=scene, view_layer=scene.view_layers[0], selected_editable_objects=[rig]):
            bpy.ops.nla.bake(
                frame_start=1,
                frame_end=source.lmaik.frame_end,
                only_selected=False,
                visual_keying=True,
                bake_types={"POSE"},
                channel_types={"LOCATION", "ROTATION"},
            )
        action = rig.animation_data.action
        assert action.frame_range[1] == source.lmaik.frame_end
        bpy.data.actions.remove(action)

    return bake
