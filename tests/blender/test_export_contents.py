"""An export holds what the viewport shows, vertex by vertex, or a warning names what it cannot hold."""

import bpy
import pytest
from bpy_extras.node_shader_utils import PrincipledBSDFWrapper
from control_rigs import stretchy, switchable
from exports import clip_frames, export, farthest, reimport, shown_vertices
from humanoid import human
from scenes import MM, add_empty, curves, heads, key, key_shot, make_rig, play_action, reset

ROWS = (0, 24, 49)


def cube(name, location=(0, 0, 0)):
    bpy.ops.mesh.primitive_cube_add(size=0.1, location=location)
    bpy.context.object.name = name
    return bpy.context.object


def skinned(rig, name, bone, location=None):
    obj = cube(name, location or rig.data.bones[bone].head_local)
    bpy.ops.object.transform_apply()
    obj.vertex_groups.new(name=bone).add(range(8), 1, "REPLACE")
    obj.parent = obj.modifiers.new("Skin", "ARMATURE").object = rig
    return obj


def on_bone(obj, rig, bone="RightHand"):
    obj.parent, obj.parent_type, obj.parent_bone = rig, "BONE", bone
    return obj


def with_smile(obj):
    obj.shape_key_add(name="Basis")
    smile = obj.shape_key_add(name="Smile")
    smile.data[0].co.z -= 0.08
    return smile


def modifiers(rig):
    ears = skinned(rig, "Ears", "Head", (0.2, 0, 1.65))
    for kind in ("MIRROR", "SOLIDIFY", "SUBSURF"):
        ears.modifiers.new(kind, kind)
        ears.modifiers.move(len(ears.modifiers) - 1, len(ears.modifiers) - 2)
    key(with_smile(ears), "value", {1: 0, 25: 1, 50: 0.3})
    glove = skinned(rig, "Glove", "LeftHand")
    glove.modifiers.new("Smooth", "SUBSURF")
    driver = with_smile(glove).driver_add("value").driver
    driver.type, variable = "SUM", driver.variables.new()
    variable.type, (target,) = "TRANSFORMS", variable.targets
    target.id, target.bone_target, target.transform_type = rig, "RightHand", "LOC_Z"
    with_smile(boot := skinned(rig, "Boot", "LeftFoot")).value = 0.5
    boot.scale.x = -1


def props(rig):
    cube("Torch", (0, 0.2, 0)).parent = on_bone(add_empty("Socket"), rig)
    child_of = cube("Shield", (0.7, 0, 1.4)).constraints.new("CHILD_OF")
    child_of.target, child_of.subtarget = rig, "LeftHand"
    key(child_of, "influence", {10: 0, 40: 1})
    key(spinning := on_bone(cube("Spinner"), rig, "Head"), "rotation_euler", {1: (0, 0, 0), 50: (1, 2, 0)})
    key(spinning, "scale", {1: (1, 1, 1), 50: (2, 1, 1)})
    badge = cube("Badge", (0, 0, 0.1))
    badge.parent, badge.parent_type = skinned(rig, "Vest", "Spine2"), "VERTEX"
    cube("Shadow").parent = rig
    bpy.ops.object.text_add(radius=0.1)
    # Off the bone's tail, where Blender's FBX importer would connect it and then ignore its travel.
    key(on_bone(bpy.context.object, rig, "Spine"), "location", {1: (0, 0, 0.1), 50: (0, 0, 1)})
    bpy.context.object.name = "名" * 21
    sword, blade = on_bone(add_empty("Sword"), rig, "LeftFoot"), cube("Blade", (0, 0.3, 0))
    sword.instance_type, sword.instance_collection = "COLLECTION", bpy.data.collections.new("Sword")
    blade.users_collection[0].objects.unlink(blade)
    sword.instance_collection.objects.link(blade)


def clothes_on_a_cage(rig):
    cage, shirt = skinned(rig, "Cage", "RightForeArm"), cube("Shirt", rig.data.bones["RightForeArm"].head_local)
    shirt.modifiers.new("Follow", "SURFACE_DEFORM").target = cage
    bpy.ops.object.surfacedeform_bind(modifier="Follow")


def scaled_bones(rig):
    for bone, scale in (("Head", (1.5, 1.5, 1.5)), ("LeftHand", (1, 2, 1)), ("RightToeBase", (2, 1, 1))):
        skinned(rig, f"On {bone}", bone)
        rig.pose.bones[bone].scale = scale


def deform_armature(rig):
    deform = make_rig()
    for bone in deform.pose.bones:
        copy = bone.constraints.new("COPY_TRANSFORMS")
        copy.target, copy.subtarget = rig, bone.name
    skinned(deform, "Body", "RightHand")
    on_bone(cube("Torch"), rig, "LeftHand")


def hat_with_its_own_armature(rig):
    skinned(rig, "Face", "Head")
    hat = on_bone(make_rig({"Head": [None, *human()["Hips"][1:]]}), rig, "Head")
    key(hat.pose.bones["Head"], "location", {1: (0, 0, 0), 50: (0, 0.3, 0)})
    skinned(hat, "Hat", "Head")


def assert_shown(rig, path, **options):
    shown = [shown_vertices(1 + row) for row in ROWS]
    assert not export(rig, path, **options)
    frames = clip_frames(back := reimport(path))
    for row, points in zip(ROWS, shown, strict=True):
        assert farthest(points, shown_vertices(frames[row])) < MM
    return back


@pytest.mark.parametrize("suffix", [".fbx", ".glb"])
@pytest.mark.parametrize(
    "build", [modifiers, props, clothes_on_a_cage, scaled_bones, deform_armature, hat_with_its_own_armature]
)
def test_the_file_holds_what_the_viewport_shows(baked, tmp_path, build, suffix):
    baked.lmaik.live = False
    baked.data.pose_position = "REST"
    build(baked)
    baked.data.pose_position = "POSE"
    names = {obj.name for obj in bpy.context.scene.objects if obj.type == "MESH"}
    assert_shown(baked, tmp_path / f"take{suffix}")
    assert names <= set(bpy.data.objects.keys())


@pytest.mark.parametrize("build", [switchable, stretchy])
def test_a_control_rig_gives_its_deforming_bones_as_one_tree(tmp_path, build):
    key_shot(rig := build())
    bpy.ops.lmaik.bake()
    for bone in ("RightHand", "LeftLeg", "Head"):
        skinned(rig, f"On {bone}", bone)
    bones = assert_shown(rig, tmp_path / "take.glb").data.bones
    parents = {bone.name: bone.parent and bone.parent.name for bone in bones if bone.name != "Master"}
    assert parents | {"Hips": None} == {name: parent for name, (parent, *_) in human().items()}


@pytest.mark.oldest
def test_a_bendy_bone_keeps_the_twist_that_its_handles_give(tmp_path):
    key_shot(rig := stretchy())
    hand = rig.data.bones["RightHand"]
    hand.bbone_segments, hand.bbone_handle_type_start, hand.bbone_handle_type_end = 4, "TANGENT", "TANGENT"
    hand.bbone_custom_handle_start = hand.bbone_custom_handle_end = rig.data.bones["fk RightHand"]
    skinned(rig, "Glove", "RightHand")
    bpy.ops.lmaik.bake()
    rig.lmaik.live = False
    rig.pose.bones["start RightHand"].rotation_quaternion = (1, 0.7, 0, 0)
    assert_shown(rig, tmp_path / "take.glb")


def test_what_a_file_cannot_hold_is_named(baked, tmp_path):
    skinned(baked, "Cape", "Spine2").modifiers.new("Flutter", "CLOTH")
    skinned(baked, "Jelly", "Head").modifiers.new("Wobble", "WAVE")
    face = skinned(baked, "Face", "Head", (0.05, 0, 1.6))
    face.modifiers.new("Mirror", "MIRROR")
    with_smile(face).data[0].co.x += 0.02
    bpy.ops.object.light_add()
    on_bone(bpy.context.object, baked).name = "Lantern"
    warnings = export(baked, tmp_path / "take.glb")
    for name in ("Cape", "Flutter", "Jelly", "Wobble", "Smile", "Lantern"):
        assert f"'{name}'" in warnings


def textured(rig, name, colour):
    """A mesh whose image is packed and has no path, as those from a GLB or a VRM."""
    obj, material, image = skinned(rig, name, "Head"), bpy.data.materials.new(name), bpy.data.images.new(name, 4, 4)
    image.pixels = colour * 16
    image.pack()
    image.filepath_raw, material.use_nodes = "", True
    PrincipledBSDFWrapper(material, is_readonly=False).base_color_texture.image = image
    obj.data.materials.append(material)
    return image


@pytest.mark.parametrize("path", ["", "//textures/diffuse.png"])
@pytest.mark.builds
def test_each_material_keeps_its_own_packed_texture_in_fbx(baked, tmp_path, path):
    colours = {"Skin": (1, 0, 0, 1), "Coat": (0, 0, 1, 1)}
    images = [textured(baked, name, colour) for name, colour in colours.items()]
    for image in images:
        image.filepath_raw = path
    assert not export(baked, tmp_path / "take.fbx")
    assert [image.filepath_raw for image in images] == [path, path]
    reimport(tmp_path / "take.fbx")
    for name, colour in colours.items():
        assert PrincipledBSDFWrapper(bpy.data.materials[name]).base_color_texture.image.pixels[:4] == colour


@pytest.mark.builds
@pytest.mark.parametrize("is_unlit", [False, True], ids=["tinted", "unlit"])
def test_a_texture_reaches_fbx_through_other_nodes(baked, tmp_path, is_unlit):
    def wiring():
        return sorted((link.from_node.name, link.to_node.name) for link in tree.links), tree.nodes.keys()

    textured(baked, "Skin", (1, 0, 0, 1))
    tree = (wrapper := PrincipledBSDFWrapper(bpy.data.materials["Skin"])).material.node_tree
    between = tree.nodes.new("ShaderNodeEmission" if is_unlit else "ShaderNodeGamma")
    tree.links.new(wrapper.base_color_texture.node_image.outputs[0], between.inputs[0])
    tree.links.new(between.outputs[0], (wrapper.node_out if is_unlit else wrapper.node_principled_bsdf).inputs[0])
    before = wiring()
    export(baked, tmp_path / "take.fbx")
    assert wiring() == before
    reimport(tmp_path / "take.fbx")
    assert PrincipledBSDFWrapper(bpy.data.materials["Skin"]).base_color_texture.image.pixels[:4] == (1, 0, 0, 1)


@pytest.mark.parametrize("suffix", [".fbx", ".glb"])
def test_a_texture_whose_file_is_missing_is_named(baked, tmp_path, suffix):
    image = textured(baked, "Coat", (1, 0, 0, 1))
    image.filepath_raw = str(tmp_path / "moved.png")
    image.unpack(method="REMOVE")
    assert "their files are missing: moved.png" in export(baked, tmp_path / f"take{suffix}")


@pytest.mark.builds
def test_a_gltf_set_is_replaced_whole_and_its_other_files_only_with_leave(baked, tmp_path):
    def files():
        return {path.name: path.is_file() and path.read_bytes() for path in tmp_path.iterdir()}

    textured(baked, "Coat", (1, 0, 0, 1))
    for name in ("Coat.png", "take.gltf"):
        (tmp_path / name).write_text("earlier")
    (tmp_path / "take.bin").mkdir()
    before = files()
    with pytest.raises(Exception, match=r"would also replace Coat\.png$"):
        export(baked, tmp_path / "take.gltf", replace_others=False)
    with pytest.raises(Exception, match=r"Could not write .*take\.bin"):
        export(baked, tmp_path / "take.gltf")
    assert files() == before


def test_a_file_for_each_take_replaces_one_that_was_not_named_only_with_leave(baked, tmp_path):
    export(baked, tmp_path / "hero.bvh", takes="ALL")
    (written,) = tmp_path.iterdir()
    written.write_text("earlier")
    with pytest.raises(Exception, match=f"would also replace {written.name}"):
        export(baked, tmp_path / "hero.bvh", takes="ALL", replace_others=False)
    assert written.read_text() == "earlier"


def retime(rig, factor, shift=0):
    for curve in curves(rig).values():
        for point in curve.keyframe_points:
            point.co.x = factor * (point.co.x - 1) + 1 + shift
        curve.update()


def into_a_slow_strip(rig):
    strip = rig.animation_data.nla_tracks.new().strips.new("Slow", 11, rig.animation_data.action)
    strip.scale = 2
    play_action(rig, None)


def trim(rig):
    rig.animation_data.action.frame_range = (10, 30)


@pytest.mark.parametrize(
    ("edit", "first", "last"),
    [
        (lambda rig: retime(rig, 2), 1, 99),
        (lambda rig: retime(rig, 3 / 7, -30), -29, -8),
        (into_a_slow_strip, 11, 109),
        (trim, 10, 30),
    ],
    ids=["slowed", "quickened and moved", "in the NLA", "trimmed"],
)
def test_a_retimed_take_is_exported_whole(baked, tmp_path, edit, first, last):
    baked.lmaik.live = False
    edit(baked)
    played = heads(baked, ["RightHand", "RightFoot"], range(first, last + 1))
    export(baked, tmp_path / "take.bvh")
    back = reimport(tmp_path / "take.bvh")
    assert heads(back, ["RightHand", "RightFoot"], clip_frames(back)) == pytest.approx(played, abs=MM)


def test_keys_of_a_finger_lengthen_a_clip_only_until_its_end_is_set(baked, tmp_path):
    key(baked.pose.bones["LeftHandIndex1"], "rotation_quaternion", {1: (1, 0, 0, 0), 60: (1, 0.7, 0, 0)})
    export(baked, tmp_path / "following.bvh")
    baked.lmaik.frame_end = 25
    export(baked, tmp_path / "set.bvh")
    assert [len(clip_frames(reimport(tmp_path / f"{name}.bvh"))) for name in ("following", "set")] == [60, 25]


@pytest.mark.parametrize("suffix", [".fbx", ".glb"])
def test_a_mesh_in_edit_mode_goes_with_its_edits(baked, tmp_path, suffix):
    glove = skinned(baked, "Glove", "LeftHand")
    bpy.ops.object.mode_set(mode="EDIT")
    bpy.ops.mesh.subdivide()
    bpy.ops.lmaik.export(filepath=str(tmp_path / f"take{suffix}"))
    assert glove.mode == "EDIT"
    reimport(tmp_path / f"take{suffix}")
    assert len({vertex.co[:] for vertex in bpy.data.objects["Glove"].data.vertices}) == 26


def test_a_linked_character_is_exported(baked, tmp_path):
    modifiers(baked)
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "library.blend"))
    reset()
    with bpy.data.libraries.load(str(tmp_path / "library.blend"), link=True) as (_, wanted):
        wanted.objects = ["Hero", "Ears", "Glove"]
    for obj in wanted.objects:
        bpy.context.scene.collection.objects.link(obj)
    assert_shown(wanted.objects[0], tmp_path / "take.glb", takes="ALL")
