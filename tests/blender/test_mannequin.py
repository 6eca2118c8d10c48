import bmesh
import bpy
import numpy as np
import pytest


def add():
    bpy.ops.lmaik.add_mannequin()
    rig = bpy.context.object
    (skin,) = (child for child in rig.children if child.type == "MESH")
    return rig, skin


def vertices(skin):
    return np.array([skin.matrix_world @ vertex.co for vertex in skin.data.vertices])


@pytest.mark.parametrize("metres_a_unit", [1, 0.01])
def test_it_stands_on_the_floor_1_75_m_tall_and_faces_minus_y(metres_a_unit):
    bpy.context.scene.unit_settings.scale_length = metres_a_unit
    rig, skin = add()
    points = vertices(skin) * metres_a_unit
    assert (points[:, 2].min(), points[:, 2].max()) == pytest.approx((0, 1.75), abs=1e-4)
    soles = points[points[:, 2] < 1e-6]
    assert soles[:, 1].min() < -0.15 < 0.04 < soles[:, 1].max() < 0.1
    assert rig.data.bones["LeftHand"].head_local.x > 0
    assert tuple(rig.scale) == (1, 1, 1)


def test_it_is_set_up_at_the_cursor():
    bpy.context.scene.cursor.location = (2, 3, 1)
    rig, _ = add()
    bpy.context.view_layer.update()
    assert tuple(rig.location) == (2, 3, 1)
    for target in ("left_hand", "right_hand", "left_foot", "right_foot"):
        joint = rig.matrix_world @ rig.data.bones[target.title().replace("_", "")].head_local
        assert (getattr(rig.lmaik, target).matrix_world.translation - joint).length < 1e-5


def test_its_skin_is_closed_faces_outward_and_follows_every_bone():
    rig, skin = add()
    assert not skin.data.validate()
    mesh = bmesh.new()
    mesh.from_mesh(skin.data)
    assert all(edge.is_contiguous for edge in mesh.edges)
    normals = np.array([face.normal for face in mesh.faces])
    bmesh.ops.recalc_face_normals(mesh, faces=mesh.faces)
    assert np.array([face.normal for face in mesh.faces]) == pytest.approx(normals, abs=1e-4)
    assert all([group.weight for group in vertex.groups] == [1] for vertex in skin.data.vertices)
    used = {skin.vertex_groups[vertex.groups[0].group].name for vertex in skin.data.vertices}
    assert used == set(rig.data.bones.keys())


def test_a_second_one_can_be_added_from_pose_mode_and_into_a_hidden_collection():
    first, _ = add()
    bpy.ops.object.mode_set(mode="POSE")
    hidden = bpy.data.collections.new("Hidden")
    bpy.context.scene.collection.children.link(hidden)
    layer = bpy.context.view_layer
    layer.active_layer_collection = layer.layer_collection.children["Hidden"]
    hidden.hide_viewport = True
    second, _ = add()
    assert second != first and second.visible_get()
    assert second.lmaik.left_hand not in (None, first.lmaik.left_hand)
    assert bpy.context.selected_objects == [second]
