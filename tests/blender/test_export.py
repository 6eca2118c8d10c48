"""Takes are exported, imported into an empty file with Blender's default settings, and compared joint by joint."""

import json
import math

import addon_utils
import bpy
import numpy as np
import pytest
from bl_ext.user_default.lmaik.addon.blender.actions import assign
from exports import reimport
from mathutils import Matrix, Vector
from scenes import reopen, skin_of

FORMATS = [".fbx", ".bvh", ".glb"]
FRAMES = 20
MM = 1e-3


def bake_a_step(rig, first=1):
    """Everything moves forward by a short step, and one hand rises."""
    bpy.context.view_layer.update()
    settings = rig.lmaik
    across = settings.left_foot.matrix_world.translation - settings.right_foot.matrix_world.translation
    up = Vector((0, 0, 0.4 * (settings.left_hand.location - settings.left_foot.location).z))
    forward = across.normalized().cross(up)
    for name in ("left_hand", "right_hand", "left_foot", "right_foot"):
        empty = getattr(settings, name)
        empty.keyframe_insert("location", frame=first)
        empty.location += forward + up * (name == "right_hand")
        empty.keyframe_insert("location", frame=first + FRAMES - 1)
    settings.frame_end, settings.frame_start = first + FRAMES - 1, first
    bpy.ops.lmaik.bake()
    return rig


def mannequin(placed=None):
    bpy.ops.lmaik.add_mannequin()
    rig = bpy.context.object
    if placed:
        for obj in bpy.context.scene.objects:
            if obj.parent is None:
                obj.matrix_basis = placed @ obj.matrix_basis
    return rig


def joints(rig, names, frames):
    rows = []
    for frame in frames:
        bpy.context.scene.frame_set(frame)
        rows.append([rig.matrix_world @ rig.pose.bones[name].head for name in names])
    return np.array(rows)


def skin_bounds(frame):
    bpy.context.scene.frame_set(frame)
    meshes = [obj for obj in bpy.context.scene.objects if obj.type == "MESH" and obj.parent and obj.visible_get()]
    evaluated = [obj.evaluated_get(bpy.context.evaluated_depsgraph_get()) for obj in meshes]
    points = np.array([obj.matrix_world @ vertex.co for obj in evaluated for vertex in obj.data.vertices])
    return np.array([points.min(axis=0), points.max(axis=0)])


def frames_of(rig):
    start, end = rig.animation_data.action.frame_range
    assert end - start == pytest.approx(FRAMES - 1, abs=0.01)
    return range(round(start), round(end) + 1)


def assert_survives(rig, path, names=None, metres_a_unit=1.0):
    """Export with our operator; the file has the same bones, joints, skin and duration, and one take."""
    names, frames, fps = names or rig.data.bones.keys(), frames_of(rig), bpy.context.scene.render.fps
    baked = joints(rig, names, frames) * metres_a_unit
    bounds = skin_bounds(frames[-1]) * metres_a_unit
    assert np.linalg.norm(baked[-1] - baked[0], axis=1).mean() > 200 * MM
    bpy.ops.lmaik.export(filepath=str(path))

    back = reimport(path, fps)
    assert sorted(back.data.bones.keys()) == sorted(names)
    assert len(bpy.data.actions) == 1
    assert np.linalg.norm(joints(back, names, frames_of(back)) - baked, axis=-1).max() < MM
    if path.suffix != ".bvh":
        assert skin_bounds(frames_of(back)[-1]) == pytest.approx(bounds, abs=2 * MM)
    return back


@pytest.mark.parametrize("suffix", [*FORMATS, ".gltf"])
def test_a_take_survives_the_trip(tmp_path, suffix):
    rig = bake_a_step(mannequin())
    assert_survives(rig, tmp_path / f"pas léger{suffix}")


@pytest.mark.parametrize("suffix", FORMATS)
def test_a_scaled_and_turned_character_under_a_parent_arrives_as_it_was_seen(tmp_path, suffix):
    rig = mannequin(Matrix.Translation((3, -2, 0)) @ Matrix.Rotation(2, 4, "Z") @ Matrix.Scale(1.5, 4))
    # As from Mixamo: centimetres and Y up in the data, put right by the object and its parent.
    inside = Matrix.Scale(100, 4) @ Matrix.Rotation(-math.pi / 2, 4, "X")
    bpy.data.batch_remove([child for child in rig.children if child.type == "EMPTY"])
    for obj in (rig, *rig.children):
        obj.data.transform(inside)
    rig.parent = bpy.data.objects.new("Carrier", None)
    bpy.context.collection.objects.link(rig.parent)
    rig.parent.scale = (0.1, 0.1, 0.1)
    rig.matrix_basis = Matrix.Scale(10, 4) @ rig.matrix_basis @ inside.inverted()
    bpy.ops.lmaik.setup()
    assert_survives(bake_a_step(rig), tmp_path / f"take{suffix}")


@pytest.mark.parametrize("suffix", FORMATS)
def test_only_this_character_and_this_take_are_written(tmp_path, suffix):
    rig = mannequin()
    bpy.context.scene.render.fps = 30
    rig.pose.bones["Head"].keyframe_insert("location", frame=200)
    rig.animation_data.nla_tracks.new().strips.new("Earlier", 200, rig.animation_data.action)
    bake_a_step(rig, first=101)
    bpy.ops.lmaik.add_mannequin()
    bpy.data.objects.remove(skin_of(bpy.context.object))
    bpy.ops.mesh.primitive_cube_add(size=9)
    skin_of(rig).hide_select = True
    rig.hide_set(True)
    bpy.context.view_layer.objects.active = rig.lmaik.left_hand
    assert_survives(rig, tmp_path / f"take{suffix}")
    assert not {"Cube", "Left Hand"} & set(bpy.data.objects.keys())


@pytest.mark.parametrize("suffix", FORMATS)
def test_rigify_exports_its_deforming_bones_as_one_tree(rigify, tmp_path, suffix):
    rig = rigify
    for bone in ("DEF-hand.R", "head"):  # a skinned glove, and a hat parented to a control
        bpy.ops.mesh.primitive_cube_add(size=0.1, location=rig.data.bones[bone].tail_local)
        cube = bpy.context.object
        place, cube.parent = cube.matrix_world.copy(), rig
        if bone == "head":
            cube.parent_type, cube.parent_bone = "BONE", bone
        else:
            cube.vertex_groups.new(name=bone).add(range(8), 1, "REPLACE")
            cube.modifiers.new("Armature", "ARMATURE").object = rig
        cube.matrix_world = place
    bpy.context.view_layer.objects.active = rig
    bpy.ops.lmaik.setup()
    kept = [bone.name for bone in rig.data.bones if bone.use_deform] + ["root"] + ["head"] * (suffix != ".bvh")
    bones = assert_survives(bake_a_step(rig), tmp_path / f"take{suffix}", kept).data.bones
    assert [bone.name for bone in bones if bone.parent is None] == ["root"]
    assert bones["DEF-thigh.L"].parent.name == "DEF-spine"
    assert bones["DEF-upper_arm.R"].parent.name == "DEF-shoulder.R"


def test_fbx_from_a_centimetre_scene_arrives_in_metres(tmp_path):
    bpy.context.scene.unit_settings.scale_length = 0.01
    bpy.ops.lmaik.add_mannequin()
    assert_survives(bake_a_step(bpy.context.object), tmp_path / "take.fbx", metres_a_unit=0.01)


def test_bvh_has_position_channels_on_its_root_alone(tmp_path):
    bake_a_step(mannequin())
    bpy.ops.lmaik.export(filepath=str(tmp_path / "take.bvh"))
    assert (tmp_path / "take.bvh").read_text().count("Xposition") == 1


def test_a_gltf_clip_has_the_takes_name_and_starts_at_zero(tmp_path):
    bake_a_step(mannequin(), first=101).animation_data.action.name = "Sad Walk"
    bpy.ops.lmaik.export(filepath=str(tmp_path / "take.gltf"))
    gltf = json.loads((tmp_path / "take.gltf").read_text())
    (clip,) = gltf["animations"]
    assert clip["name"] == "Sad Walk"
    assert {gltf["accessors"][sampler["input"]]["min"][0] for sampler in clip["samplers"]} == {0}


def state():
    context, kinds = bpy.context, ("objects", "armatures", "actions", "collections", "scenes", "meshes")
    blocks = [(block.name, block.users) for kind in kinds for block in getattr(bpy.data, kind)]
    where = context.scene, context.scene.frame_current, context.mode, context.object, context.selected_objects
    pose = np.array([bone.matrix for bone in context.object.pose.bones]).round(5).tolist()
    return (
        blocks,
        where,
        pose,
        skin_bounds(context.scene.frame_current).tolist(),
        sorted(context.preferences.addons.keys()),
    )


@pytest.mark.parametrize(("suffix", "module"), [(".fbx", "io_scene_fbx"), (".glb", "io_scene_gltf2")])
def test_export_works_with_the_exporter_off_and_changes_nothing(tmp_path, suffix, module):
    bake_a_step(mannequin())
    bpy.context.scene.frame_set(7)
    bpy.ops.object.mode_set(mode="POSE")
    addon_utils.disable(module, default_set=True)
    try:
        before = state()
        bpy.ops.lmaik.export(filepath=str(tmp_path / f"take{suffix}"))
        assert state() == before
    finally:
        addon_utils.enable(module, default_set=True)
    assert len(frames_of(reimport(tmp_path / f"take{suffix}"))) == FRAMES


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("take.obj", "names no format"),
        ("gone/take.fbx", "no folder"),
        *((f"folder{s}", "Could not write") for s in FORMATS),
    ],
)
def test_a_bad_path_is_a_sentence_and_changes_nothing(tmp_path, name, message):
    bake_a_step(mannequin())
    for suffix in FORMATS:
        (tmp_path / f"folder{suffix}").mkdir()
    before = state()
    with pytest.raises(RuntimeError, match=message) as raised:
        bpy.ops.lmaik.export(filepath=str(tmp_path / name))
    assert "\n" not in str(raised.value).strip()
    assert state() == before


@pytest.mark.parametrize(("setting", "value"), [("hide_viewport", True), ("pose_position", "REST")])
def test_a_rig_that_would_stand_still_is_refused(tmp_path, setting, value):
    rig = bake_a_step(mannequin())
    setattr(rig if hasattr(rig, setting) else rig.data, setting, value)
    with pytest.raises(RuntimeError, match=r"disabled in viewports|rest pose"):
        bpy.ops.lmaik.export(filepath=str(tmp_path / "take.fbx"))


@pytest.mark.oldest
def test_gltf_is_safe_after_a_script_read_the_layer_collection_in_an_earlier_file(tmp_path):
    """Rigify does that. Blender 4.2 and 4.3 then crash, most often on the second change of the window's scene."""
    bake_a_step(mannequin())
    assert bpy.context.layer_collection
    rig = reopen(tmp_path)
    for _ in range(3):
        assert bpy.ops.lmaik.export(filepath=str(tmp_path / "take.glb")) == {"FINISHED"}
    assert bpy.context.id_data in (None, bpy.context.scene)
    assert_survives(rig, tmp_path / "take.glb")


def test_export_before_a_bake_says_to_bake(tmp_path):
    mannequin()
    with pytest.raises(RuntimeError, match="press Bake first"):
        bpy.ops.lmaik.export(filepath=str(tmp_path / "take.fbx"))


@pytest.mark.parametrize("suffix", FORMATS)
def test_the_stock_exporters_carry_a_bake(tmp_path, suffix):
    rig = bake_a_step(mannequin())
    names, take, path = rig.data.bones.keys(), rig.animation_data.action.name, tmp_path / f"take{suffix}"
    baked = joints(rig, names, frames_of(rig))
    bpy.context.scene.frame_end = FRAMES
    if suffix == ".bvh":
        bpy.ops.export_anim.bvh(filepath=str(path))
        back = reimport(path, axis_up="Z", axis_forward="Y")  # the exporter writes Blender's own axes
    else:
        # FBX's Simplify is lossy by design: at its default, it moves a foot by a few millimetres.
        options = {"bake_anim_simplify_factor": 0} if suffix == ".fbx" else {}
        getattr(bpy.ops.export_scene, "fbx" if options else "gltf")(filepath=str(path), **options)
        back = reimport(path)
        # These two also write the empties' actions as clips, so ours has to be picked.
        assign(back, next(a for a in bpy.data.actions if a.name.removeprefix(f"{back.name}|" * 2).startswith(take)))
    assert np.linalg.norm(joints(back, names, frames_of(back)) - baked, axis=-1).max() < MM


@pytest.mark.oldest
def test_paths_may_be_relative_to_the_blend_file(baked, tmp_path, recwarn):
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "hero.blend"))
    bpy.ops.lmaik.export(filepath="//walk.bvh")
    bpy.ops.lmaik.manner_from_file(filepath="//walk.bvh")
    bpy.ops.lmaik.restyle_file(filepath="//walk.bvh")
    assert baked.lmaik.base.name == "walk Base"
    assert not [warning for warning in recwarn if "blend relative" in str(warning.message)]
