"""Reading the ground, the route and the character's own shape."""

import bpy
import numpy as np
import pytest
from scenes import activate, add_empty, key, module, reopen, scene_state


@pytest.fixture
def shots(monkeypatch):
    """Every shot that is solved from now on."""
    engine, solved = module("addon.bake.engine"), []
    solve = engine.solve
    monkeypatch.setattr(engine, "solve", lambda body, shot, path: solved.append(shot) or solve(body, shot, path))
    return solved


def in_ground(rig, *objects):
    ground = rig.lmaik.ground or bpy.data.collections.new("Set")
    for obj in objects:
        for collection in obj.users_collection:
            collection.objects.unlink(obj)
        ground.objects.link(obj)
    if not rig.lmaik.ground:
        bpy.context.scene.collection.children.link(ground)
        rig.lmaik.ground = ground
    activate(rig)
    return objects[0]


def cube(location=(0, 0, -0.5), scale=(1, 1, 1)):
    bpy.ops.mesh.primitive_cube_add(size=1, location=location)
    bpy.context.object.scale = scale
    return bpy.context.object


def core(points):
    return np.array(points, float)[..., [0, 2, 1]] * (1, 1, -1)


def heights(shots, *points):
    return pytest.approx(shots[-1].ground.height_at(core(points)).tolist(), abs=1e-4, nan_ok=True)


def test_the_first_surface_below_is_found_on_turned_mirrored_and_flattened_meshes(rig, shots):
    bpy.ops.mesh.primitive_plane_add(size=2, location=(5, 0, 1), rotation=(0.3, 0, 0))
    slope = bpy.context.object
    slope.scale = (-1, 2, 5)
    in_ground(rig, cube(scale=(6, 6, 1)), cube((1, 1, 0.7), (1, 1, 0.1)), slope, cube((-5, 0, 0.2), (1, 1, 0)))
    bpy.ops.lmaik.bake()
    assert heights(shots, (1, 1, 2), (1, 1, 0.5), (0, 0, 0), (-5, 0, 1)) == [0.75, 0, 0, 0.2]
    assert heights(shots, (5, 1, 9), (9, 0, 1), (0, 0, -2), (np.nan, 0, 0)) == [1 + np.tan(0.3), *[np.nan] * 3]
    normals = shots[-1].ground.normal_at(core([[(5, 1, 9), (0, 0, -0.5), (9, 0, 1)]]))
    np.testing.assert_allclose(normals, core([[(0, -np.sin(0.3), np.cos(0.3)), (0, 0, 1), (0, 0, 1)]]), atol=1e-5)
    assert shots[-1].ground.height_at(np.zeros((0, 3))).shape == (0,)


def test_modifiers_and_instances_count_and_characters_do_not(shots):
    bpy.ops.lmaik.add_mannequin()
    rig, step, crate, hat = bpy.context.object, cube((2, 0, 0)), cube(), cube((0, 0, 2))
    step.modifiers.new("Array", "ARRAY").relative_offset_displace = (1, 0, 0.2)
    kit = bpy.data.collections.new("Kit")
    kit.objects.link(crate)
    bpy.context.scene.collection.objects.unlink(crate)
    copy = add_empty(location=(-3, 0, 1))
    copy.instance_type, copy.instance_collection = "COLLECTION", kit
    in_ground(rig, step, copy, hat, bpy.data.objects["Mannequin Body"], rig)
    hat.parent = rig
    bpy.ops.lmaik.bake()
    assert heights(shots, (2, 0, 9), (3, 0, 9), (-3, 0, 9), (0, 0, 9)) == [0.5, 0.7, 1, np.nan]
    crate.location.z += 0.25
    bpy.context.view_layer.update()
    assert heights(shots, (-3, 0, 9)) == [1.25]
    copy.hide_set(True)
    with pytest.raises(RuntimeError, match="'Prop' is hidden"):
        bpy.ops.lmaik.bake()


def test_live_follows_a_mesh_that_is_moved_or_edited_and_builds_a_tree_only_for_a_new_shape(baked, shots):
    slab = in_ground(baked, cube(scale=(6, 6, 1)))
    (tree,) = shots[-1].ground._trees
    slab.location.z += 0.05
    bpy.context.view_layer.update()
    assert heights(shots, (0, 0, 1)) == [0.05] and shots[-1].ground._trees[0] is tree
    for vertex in slab.data.vertices:
        vertex.co.z -= 0.1
    slab.data.update()
    bpy.context.view_layer.update()
    assert heights(shots, (0, 0, 1)) == [-0.05]


@pytest.mark.parametrize("modifier", [None, "TRIANGULATE"])
def test_live_follows_a_ground_while_it_is_in_edit_mode(baked, shots, modifier):
    slab = in_ground(baked, cube(scale=(6, 6, 1)))
    if modifier:
        slab.modifiers.new("", modifier)
    baked.select_set(False)
    activate(slab)
    bpy.ops.object.mode_set(mode="EDIT")
    bpy.ops.transform.translate(value=(0, 0, 0.05))
    assert heights(shots, (0, 0, 1)) == [0.05]


def test_an_animated_ground_is_read_on_the_first_frame_and_scrubbing_bakes_nothing(baked, shots, tmp_path):
    slab = cube(scale=(6, 6, 1))
    key(slab, "location", {1: (0, 0, -0.5), 50: (0, 0, 3)})
    bpy.context.scene.frame_set(30)
    in_ground(baked, slab)
    assert heights(shots, (0, 0, 9)) == [0]
    count = len(shots)
    bpy.context.scene.frame_set(40)
    reopen(tmp_path).update_tag()
    bpy.context.view_layer.update()
    assert len(shots) == count


@pytest.mark.parametrize("hiding", ["exclude", "hide_viewport", "disable"])
@pytest.mark.builds
def test_a_hidden_ground_keeps_its_modifiers_and_an_empty_one_is_refused(rig, shots, hiding):
    slab = in_ground(rig, cube(scale=(6, 6, 1)))
    if hiding == "disable":
        slab.hide_viewport = True
    else:
        setattr(bpy.context.view_layer.layer_collection.children["Set"], hiding, True)
    bpy.context.view_layer.update()
    slab.modifiers.new("Array", "ARRAY")
    bpy.ops.lmaik.bake()
    assert heights(shots, (0, 0, 1), (6, 0, 1)) == [0, 0]
    bpy.data.objects.remove(slab)
    before = scene_state()
    with pytest.raises(RuntimeError, match="no faces to stand on"):
        bpy.ops.lmaik.bake()
    assert scene_state() == before


@pytest.mark.parametrize("bevel", [0, 0.1])
@pytest.mark.parametrize("kind", ["bezier_curve", "nurbs_path", "poly"])
@pytest.mark.builds
def test_a_route_is_a_curves_centre_line_in_the_world_and_live_follows_it(baked, shots, kind, bevel):
    getattr(bpy.ops.curve, f"primitive_{kind.replace('poly', 'nurbs_path')}_add")(location=(0, -2, 0))
    curve = bpy.context.object
    curve.rotation_euler.z, curve.data.bevel_depth = -np.pi / 2, bevel
    if kind == "poly":
        curve.data.splines[0].type = "POLY"
    curve.scale = [2 if kind == "bezier_curve" else 1] * 3
    before = len(bpy.data.objects), len(bpy.data.curves)
    baked.lmaik.route = curve
    np.testing.assert_allclose(shots[-1].route[[0, -1]], core([(0, 0, 0), (0, -4, 0)]), atol=1e-4)
    assert (np.diff(shots[-1].route[:, 2]) > 0).all()
    curve.location.x = 0.5
    bpy.context.view_layer.update()
    spline = curve.data.splines[0]
    (spline.bezier_points or spline.points)[-1].co.y += 0.5 / curve.scale.x
    bpy.context.view_layer.update()
    np.testing.assert_allclose(shots[-1].route[[0, -1]], core([(0.5, 0, 0), (1, -4, 0)]), atol=1e-4)
    assert (len(bpy.data.objects), len(bpy.data.curves)) == before
    bpy.ops.object.delete()
    activate(baked)
    bpy.ops.lmaik.bake()
    assert shots[-1].route is None


def test_a_nurbs_route_is_up_to_date_in_a_blender_that_divides_it_otherwise(rig, monkeypatch, tmp_path, drawn):
    bpy.ops.curve.primitive_nurbs_path_add()
    rig.lmaik.route = bpy.context.object
    activate(rig)
    bpy.ops.lmaik.bake()
    monkeypatch.setattr(module("addon.blender.route"), "checksum", lambda _: "other points")
    reopen(tmp_path)
    bpy.context.view_layer.update()
    assert "older than" not in drawn("LMAIK_PT_main")


def test_a_closed_route_ends_where_it_starts_and_two_splines_are_refused(rig, shots):
    bpy.ops.curve.primitive_bezier_circle_add(radius=0.5)
    rig.lmaik.route = bpy.context.object
    activate(rig)
    bpy.ops.lmaik.bake()
    assert (shots[-1].route[0] == shots[-1].route[-1]).all()
    assert np.linalg.norm(shots[-1].route, axis=1) == pytest.approx(0.5, abs=0.002)
    rig.lmaik.route.data.splines.new("POLY").points.add(1)
    with pytest.raises(RuntimeError, match="must be one spline"):
        bpy.ops.lmaik.bake()


def head_radius(shots):
    return shots[-1].volumes.radii[shots[-1].volumes.segments == 4].max()


def test_the_shape_is_fitted_at_rest_with_shape_keys_and_kept_in_the_file(shots, tmp_path):
    bpy.ops.lmaik.add_mannequin()
    rig = bpy.context.object
    bpy.ops.lmaik.bake()
    usual = shots[-1].volumes
    assert 0.07 < head_radius(shots) < 0.11 and usual.sole == pytest.approx(0.08, abs=0.002)
    rig.scale, rig.rotation_euler.z = (3, 3, 3), 1
    bpy.ops.lmaik.fit_shape()
    bpy.ops.lmaik.bake()
    np.testing.assert_allclose(shots[-1].volumes.radii, usual.radii, atol=0.01)

    skin = bpy.data.objects["Mannequin Body"]
    skin.shape_key_add()
    swollen, group = skin.shape_key_add(), skin.vertex_groups["Head"].index
    swollen.value = 1
    for vertex, point in zip(skin.data.vertices, swollen.data, strict=True):
        if vertex.groups[0].group == group:
            point.co = 3 * np.array(vertex.co) - (0, 0, 2 * 1.52)
    rig.select_set(False)
    activate(skin)
    bpy.ops.object.mode_set(mode="EDIT")
    bpy.ops.lmaik.fit_shape()
    bpy.ops.object.mode_set(mode="OBJECT")
    bpy.ops.lmaik.fit_shape()
    assert skin.modifiers[0].show_viewport
    reopen(tmp_path)
    bpy.ops.lmaik.bake()
    assert 0.21 < head_radius(shots) < 0.33


def test_a_part_on_a_posed_bone_counts_and_a_rig_without_meshes_has_an_ordinary_build(rig, shots):
    bpy.ops.lmaik.bake()
    assert shots[-1].volumes is None
    bpy.ops.mesh.primitive_uv_sphere_add(radius=0.3)
    ball = bpy.context.object
    ball.parent, ball.parent_type, ball.parent_bone = rig, "BONE", rig.lmaik.bones.head
    ball.location.y = 0.1
    activate(rig)
    bpy.context.scene.frame_set(25)
    bpy.ops.lmaik.setup()
    bpy.ops.lmaik.bake()
    assert head_radius(shots) == pytest.approx(0.3, abs=0.03)


def test_deleting_the_grounds_collection_is_a_loss_and_clearing_the_field_is_an_edit(baked, shots):
    bpy.context.scene.collection.objects.link(in_ground(baked, cube()))
    bpy.ops.lmaik.bake()
    ground, baked.lmaik.ground = baked.lmaik.ground, None
    assert shots[-1].ground is None
    baked.lmaik.ground, name = ground, ground.name
    bpy.data.collections.remove(ground)
    baked.lmaik.pace = 0.7
    assert shots[-1].ground is not None
    assert module("addon.takes.inputs").describe_missing(baked, bpy.context.scene) == f"'{name}' is missing"
    bpy.ops.lmaik.bake()
    assert shots[-1].ground is None
    assert f"{baked.lmaik.action.name} Earlier" in bpy.data.actions
