"""Root motion, all takes at once, and what each engine expects."""

import bpy
import numpy as np
import pytest
from exports import clip_frames, export, gltf_document, reimport
from humanoid import human, with_root
from mathutils import Matrix, Vector
from scenes import MM, bake_same_shot, contents, degrees, gap, heads, key, make_rig, matrices, set_keys, walk_keys

WATCHED = ["Hips", "LeftFoot", "RightHand"]


def walker(bones=None, placed=None):
    rig = make_rig(bones)
    rig.matrix_world = placed or Matrix()
    bake_same_shot(rig, walk_keys(), placed)
    return rig


def add_take(rig, name, distance, end, loop=False):
    bpy.ops.lmaik.new_take(name=name)
    set_keys(rig, walk_keys(distance, end))
    rig.lmaik.loop = loop
    bpy.ops.lmaik.bake()


def fbx_header_and_nodes(path):
    from io_scene_fbx.parse_fbx import parse

    def properties(node):
        (found,) = (child for child in node.elems if child.id == b"Properties70")
        return {one.props[0].decode(): one.props[4:] for one in found.elems}

    sections = {node.id: node for node in parse(str(path))[0].elems}
    models = [node for node in sections[b"Objects"].elems if node.id in {b"Model", b"AnimationStack"}]
    nodes = {node.props[1].partition(b"\0")[0].decode(): properties(node) for node in models}
    return properties(sections[b"GlobalSettings"]), nodes


@pytest.mark.parametrize(
    ("bones", "root", "suffix"),
    [(human(), "root", ".fbx"), (with_root(human()), "Root", ".glb"), (human(), "root", ".bvh")],
)
@pytest.mark.builds
def test_the_root_travels_smoothly_on_the_ground_or_stays(tmp_path, bones, root, suffix):
    placed = Matrix.Translation((3, 1, 0)) @ Matrix.Rotation(2, 4, "Z")
    rig = walker(bones, placed)
    undo = np.array(placed.inverted())
    walked = heads(rig, WATCHED) @ undo[:3, :3].T + undo[:3, 3]
    for mode in ("ROOT", "IN_PLACE"):
        export(rig, tmp_path / f"{mode}{suffix}", root_motion=mode)

    back = reimport(tmp_path / f"ROOT{suffix}")
    assert [bone.name for bone in back.data.bones if not bone.parent] == [root]
    assert gap(heads(back, WATCHED, clip_frames(back)), walked) < MM
    roots = matrices(back, [root], clip_frames(back))[:, 0]
    path = roots[:, :3, 3]
    assert gap(path[[0, -1]], [(0, 0, 0), (0, -2, 0)]) < 0.02
    assert abs(path[:, 2]).max() < MM and abs(path[:, 0]).max() < 0.02
    assert (np.diff(path[:, 1]) < 0).all() and abs(np.diff(path[:, 1], 2)).max() < 4 * MM
    assert degrees(roots[:, :3, :3], roots[0, :3, :3]).max() < 0.1

    back = reimport(tmp_path / f"IN_PLACE{suffix}")
    assert gap(heads(back, [root], clip_frames(back)), 0) < MM
    assert gap(heads(back, WATCHED, clip_frames(back)) + path[:, None], walked) < MM


@pytest.mark.parametrize("options", [{}, {"root_motion": "ROOT", "engine": "GODOT"}])
def test_a_file_does_not_depend_on_the_playhead(tmp_path, options):
    rig = walker()
    rig.lmaik.live = False
    key(rig, "location", {1: (0, 0, 0), 50: (0, -3, 0)})
    key(rig, "rotation_euler", {1: (0, 0, 0), 50: (0, 0, 1.5)})
    bpy.ops.mesh.primitive_cube_add()
    prop = bpy.context.object
    prop.parent, prop.parent_type, prop.parent_bone = rig, "BONE", "RightHand"
    key(prop, "location", {1: (0, 0, 0), 50: (0, 1, 0)})
    prop.shape_key_add()
    key(prop.shape_key_add(name="Open"), "value", {1: 0, 50: 1})
    for frame in (1, 40):
        bpy.context.scene.frame_set(frame)
        export(rig, tmp_path / f"{frame}.glb", **options)
    assert (tmp_path / "1.glb").read_bytes() == (tmp_path / "40.glb").read_bytes()


@pytest.mark.parametrize("angle", [90, 180, -40])
def test_a_clip_starts_facing_the_front_whichever_way_it_sets_off(tmp_path, angle):
    rig = make_rig()
    bpy.ops.lmaik.setup()
    line = (curve := bpy.data.curves.new("Route", "CURVE")).splines.new("POLY")
    line.points.add(1)
    line.points[1].co = (4 * np.sin(np.radians(angle)), -4 * np.cos(np.radians(angle)), 0, 1)
    bpy.context.scene.collection.objects.link(route := bpy.data.objects.new("Route", curve))
    rig.lmaik.frame_end, rig.lmaik.route = 77, route
    bpy.ops.lmaik.bake()
    for mode in ("ROOT", "IN_PLACE"):
        export(rig, tmp_path / f"{mode}.glb", root_motion=mode)
    for mode, way in (("ROOT", (0, -4, 0)), ("IN_PLACE", (0, 0, 0))):
        back = reimport(tmp_path / f"{mode}.glb")
        left, right, root = heads(back, ["LeftUpLeg", "RightUpLeg", "root"], clip_frames(back)).swapaxes(0, 1)
        assert (left - right).mean(axis=0) == pytest.approx((0.18, 0, 0), abs=0.02)
        assert gap(root[-1] - root[0], way) < 0.15


@pytest.mark.parametrize("tail", [(0, 0.3, 0), (0, 0, 0.3), (0.3, 0, 0)])
def test_a_rigs_own_root_has_the_files_axes(tmp_path, tail):
    bones = with_root(human())
    bones["Root"][2] = Vector(tail)
    rig = walker(bones)
    export(rig, tmp_path / "walk.glb", root_motion="ROOT", engine="GODOT")
    export(rig, tmp_path / "walk.fbx", root_motion="ROOT", engine="UNITY")
    root = next(node for node in gltf_document(tmp_path / "walk.glb")["nodes"] if node["name"] == "Root")
    assert abs(root.get("rotation", [1])[-1]) == pytest.approx(1)
    turn = fbx_header_and_nodes(tmp_path / "walk.fbx")[1]["Root"].get("Lcl Rotation", [0] * 3)
    assert turn == pytest.approx([0] * 3, abs=1e-3)


def test_names_are_distinct_and_fit_for_an_engine(tmp_path):
    bones = human() | {name: ["Head", Vector((x, 0, 1.7)), Vector((x, 0, 1.8))] for name, x in (("x y", 0), ("x_y", 1))}
    rig = walker(bones)
    rig.lmaik.takes[0].name = "Armature|mixamo.com|Layer0"
    add_take(rig, "Walk", 1, 20, loop=True)
    add_take(rig, "Walk-loop", 1, 20)
    export(rig, tmp_path / "set.glb", takes="ALL", engine="GODOT")
    names = [one["name"] for one in gltf_document(tmp_path / "set.glb")["animations"]]
    assert names == ["Armature_mixamo.com_Layer0", "Walk-loop", "Walk_2-loop"]
    export(rig, tmp_path / "one.bvh")
    assert sorted(set(reimport(tmp_path / "one.bvh").data.bones.keys()) - set(human())) == ["x_y", "x_y_2"]


def test_a_gesture_on_the_spot_leaves_the_root_still(standing, tmp_path):
    set_keys(standing, {"right_hand": {1: (-0.3, 0, 0.9), 25: (0.1, -0.7, 0.6), 50: (-0.3, 0, 0.9)}})
    bpy.ops.lmaik.bake()
    export(standing, tmp_path / "reach.glb", root_motion="ROOT")
    back = reimport(tmp_path / "reach.glb")
    assert gap(heads(back, ["root"], clip_frames(back)), 0) < 0.1 * MM


@pytest.mark.builds
def test_all_takes_go_under_their_names_and_the_scene_is_left_alone(tmp_path):
    rig = walker()
    rig.lmaik.takes[0].name = "Walk"
    add_take(rig, "Idle/Calm", 0, 20, loop=True)
    add_take(rig, "Dash", 2, 25)
    rig.lmaik.take_index = 1
    before = {action.name: contents(action) for action in bpy.data.actions}
    for name, options in (
        ("set.glb", {"engine": "GODOT"}),
        ("set.fbx", {}),
        ("hero.fbx", {"engine": "UNITY", "separate_files": True}),
    ):
        assert bpy.ops.lmaik.export(filepath=str(tmp_path / name), takes="ALL", **options) == {"FINISHED"}
    assert {action.name: contents(action) for action in bpy.data.actions} == before
    assert (rig.lmaik.take_index, rig.animation_data.action) == (1, rig.lmaik.takes[1].action)

    files = {"set.glb", "set.fbx", "hero.fbx", "hero@Walk.fbx", "hero@Idle_Calm.fbx", "hero@Dash.fbx"}
    assert {path.name for path in tmp_path.iterdir()} == files | {"set.footfalls.json", "hero.footfalls.json"}
    assert [one["name"] for one in gltf_document(tmp_path / "set.glb")["animations"]] == [
        "Walk",
        "Idle_Calm-loop",
        "Dash",
    ]
    reimport(tmp_path / "set.fbx")
    lengths = {action.name.split("|")[1]: round(np.ptp(action.frame_range)) for action in bpy.data.actions}
    assert lengths == {"Walk": 49, "Idle_Calm": 19, "Dash": 24}
    back = reimport(tmp_path / "hero@Dash.fbx")
    assert heads(back, ["LeftFoot"], clip_frames(back))[-1, 0, 1] == pytest.approx(-1.985, abs=MM)


@pytest.mark.parametrize(
    ("engine", "name", "unit", "up_axis", "hips"),
    [("UNITY", "Hero", 100, 1, (0, 0.97, 0)), ("UNREAL", "Armature", 1, 2, (0, 0, 97))],
)
def test_an_fbx_has_the_engines_names_units_and_axes(tmp_path, engine, name, unit, up_axis, hips):
    walked = heads(rig := walker(), WATCHED)
    export(rig, tmp_path / "walk.fbx", engine=engine)
    header, nodes = fbx_header_and_nodes(tmp_path / "walk.fbx")
    assert header["UnitScaleFactor"] == pytest.approx([unit])
    assert (header["UpAxis"], header["UpAxisSign"], header["CoordAxisSign"]) == ([up_axis], [1], [1])
    assert {"LocalStart", "LocalStop"} <= nodes["Hero LMA-IK"].keys()  # without both, Godot finds the clip empty
    for node in (name, "root"):
        assert nodes[node].get("Lcl Rotation", [0] * 3) == pytest.approx([0] * 3, abs=1e-3)
    assert all(node.get("Lcl Scaling", [1] * 3) == pytest.approx([1] * 3, abs=1e-4) for node in nodes.values())
    assert nodes["Hips"]["Lcl Translation"] == pytest.approx(hips, abs=1e-3)
    back = reimport(tmp_path / "walk.fbx")
    assert gap(heads(back, WATCHED, clip_frames(back)), walked) < MM


def test_unreals_ik_bones_follow_their_limbs(tmp_path):
    bones = with_root(human())
    limbs = {"ik_foot_l": "LeftFoot", "ik_foot_r": "RightFoot", "ik_hand_gun": "RightHand", "ik_hand_l": "LeftHand"}
    bones |= {f"ik_{part}_root": ["Root", Vector(), Vector((0, 0.1, 0))] for part in ("foot", "hand")}
    for name, limb in limbs.items():
        bones[name] = ["ik_hand_gun" if name == "ik_hand_l" else f"{name[:7]}_root", *bones[limb][1:]]
    export(walker(bones), tmp_path / "walk.fbx", engine="UNREAL", root_motion="ROOT")
    frames = clip_frames(back := reimport(tmp_path / "walk.fbx"))
    assert matrices(back, [*limbs], frames) == pytest.approx(matrices(back, [*limbs.values()], frames), abs=MM)
    assert gap(heads(back, ["ik_foot_root"], frames), heads(back, ["Root"], frames)) < MM
