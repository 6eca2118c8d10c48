import bpy
import numpy as np
import pytest
from mathutils import Quaternion
from scenes import (
    activate,
    add_clip,
    contents,
    curves,
    degrees,
    gap,
    heads,
    key,
    key_shot,
    keyed_bones,
    play_action,
    reopen,
)

POINTING = Quaternion((0.9, 0.1, 0.3, 0.3))


@pytest.fixture
def mannequin():
    bpy.ops.lmaik.add_mannequin()
    key_shot(bpy.context.object)
    return bpy.context.object


def reach(rig, tip="RightMiddleDistal", wrist="right_hand", frames=(10,)):
    return np.linalg.norm(np.diff(heads(rig, [wrist, tip], frames), axis=1), axis=-1)[:, 0]


def basis(rig, bone, frame=10):
    bpy.context.scene.frame_set(frame)
    return np.array(rig.pose.bones[bone].matrix_basis)[:3, :3]


def is_pointing(rig, bone="RightIndexProximal"):
    return degrees(basis(rig, bone), np.array(POINTING.to_matrix())) < 0.1


@pytest.mark.parametrize("mode", ["QUATERNION", "ZYX", "AXIS_ANGLE"])
def test_live_follows_each_grip_and_a_constant_one_is_a_single_key(mannequin, mode):
    for bone in mannequin.pose.bones:
        bone.rotation_mode = mode
    bpy.ops.lmaik.bake()
    spans, left = [], reach(mannequin, "LeftMiddleDistal", "left_hand")
    for grip in (0, 0.25, 0.6, 1):
        mannequin.lmaik.right_grip = grip
        spans.append(reach(mannequin)[0])
    assert spans == sorted(spans, reverse=True) and spans[-1] < 0.6 * spans[0]
    assert reach(mannequin, "LeftMiddleDistal", "left_hand") == pytest.approx(left, abs=1e-5) == spans[1]
    assert {len(curve.keyframe_points) for (path, _), curve in curves(mannequin).items() if "Index" in path} == {1}


def test_a_keyed_grip_closes_the_hand_between_its_keys_also_after_reopening(mannequin, tmp_path):
    key(mannequin.lmaik, "right_grip", {10: 0, 20: 1})
    bpy.ops.lmaik.bake()
    rig = reopen(tmp_path)
    rig.lmaik.pace = 0.7
    first, opened, half, closed, last = reach(rig, frames=(1, 10, 15, 20, 50))
    assert first == pytest.approx(opened, abs=1e-5) and last == pytest.approx(closed, abs=1e-5)
    assert opened > half + 0.01 > closed + 0.02


@pytest.mark.parametrize("baked_first", [False, True])
@pytest.mark.parametrize("keyed", [False, True])
def test_a_finger_that_is_keyed_or_posed_stays_the_animators_and_the_others_still_grip(mannequin, baked_first, keyed):
    if baked_first:
        bpy.ops.lmaik.bake()
    bpy.context.scene.frame_set(10)
    mannequin.pose.bones["RightIndexProximal"].rotation_quaternion = POINTING
    if keyed:
        mannequin.pose.bones["RightIndexProximal"].keyframe_insert("rotation_quaternion", frame=10)
    tip = np.array(mannequin.pose.bones["RightIndexDistal"].matrix_basis)[:3, :3]
    bpy.ops.lmaik.bake()
    relaxed = reach(mannequin)
    mannequin.lmaik.right_grip = 1
    assert is_pointing(mannequin) and degrees(basis(mannequin, "RightIndexDistal"), tip) < 0.1
    assert reach(mannequin) < 0.7 * relaxed
    assert not any("Earlier" in action.name for action in bpy.data.actions)


def test_a_hand_that_an_import_left_slightly_posed_grips(mannequin):
    for bone in mannequin.pose.bones["RightHand"].children_recursive:
        bone.rotation_quaternion = Quaternion((1, 0.2, 1), 0.25)
    bpy.ops.lmaik.bake()
    relaxed = reach(mannequin)
    mannequin.lmaik.right_grip = 1
    assert reach(mannequin) < 0.7 * relaxed


def test_a_finger_that_is_cleared_follows_the_grip_again(mannequin):
    mannequin.pose.bones["RightIndexProximal"].rotation_quaternion = POINTING
    bpy.ops.lmaik.bake()
    assert "RightIndexDistal" not in keyed_bones(mannequin)
    mannequin.pose.bones["RightIndexProximal"].rotation_quaternion = Quaternion()
    bpy.ops.lmaik.bake()
    assert "RightIndexDistal" in keyed_bones(mannequin)


def test_a_finger_layer_in_the_nla_still_shows(mannequin):
    bpy.ops.lmaik.bake()
    take = mannequin.animation_data.action
    play_action(mannequin, None)
    key(mannequin.pose.bones["RightIndexProximal"], "rotation_quaternion", {1: POINTING, 50: POINTING})
    mannequin.animation_data.nla_tracks.new().strips.new("Point", 1, mannequin.animation_data.action)
    play_action(mannequin, take)
    bpy.ops.lmaik.bake()
    assert is_pointing(mannequin)


@pytest.mark.parametrize("in_nla", [False, True])
def test_the_fingers_of_a_replaced_clip_do_not_block_the_grip(mannequin, in_nla):
    clip = add_clip(mannequin, "Wave")
    before = contents(clip)
    if in_nla:
        mannequin.animation_data.nla_tracks.new().strips.new("Wave", 1, clip)
    mannequin.lmaik.right_grip = 1
    for _ in range(2):  # the second time, coming back from a look at the clip
        bpy.ops.lmaik.bake()
        assert reach(mannequin) < 0.1
        play_action(mannequin, clip)
        bpy.context.scene.frame_set(5)
    assert contents(clip) == before


def test_a_finger_with_a_constraint_or_a_driver_is_left_to_it(mannequin):
    constraint = mannequin.pose.bones["RightMiddleDistal"].constraints.new("COPY_ROTATION")
    constraint.target, constraint.subtarget = mannequin, "RightMiddleIntermediate"
    mannequin.pose.bones["RightRingDistal"].driver_add("rotation_quaternion", 1)
    mannequin.pose.bones["RightIndexDistal"].constraints.new("LIMIT_ROTATION")
    bpy.ops.lmaik.bake()
    assert "RightIndexDistal" in keyed_bones(mannequin)
    assert not any(name.startswith(("RightMiddle", "RightRing")) for name in keyed_bones(mannequin))


def test_rigifys_finger_controls_close_its_skin_unless_the_animator_curls_them(rigify):
    key_shot(rigify)
    rigify.pose.bones["f_ring.01_master.R"].scale.y = 0.9
    rigify.lmaik.right_grip = 0
    activate(rigify)
    bpy.ops.lmaik.bake()
    opened = reach(rigify, "DEF-f_middle.03.R", "DEF-hand.R")
    rigify.lmaik.right_grip = 1
    assert reach(rigify, "DEF-f_middle.03.R", "DEF-hand.R") < 0.7 * opened
    assert {"thumb.01.R", "f_index.03.L"} <= keyed_bones(rigify) and "f_ring.01.R" not in keyed_bones(rigify)
    assert not any(name.startswith(("ORG-", "DEF-", "MCH-")) for name in keyed_bones(rigify))


def test_each_take_has_its_own_grip_and_a_renamed_finger_still_follows_it(mannequin):
    mannequin.lmaik.right_grip = 1
    bpy.ops.lmaik.bake()
    fist = reach(mannequin)
    bpy.ops.lmaik.new_take(name="Open")
    bpy.ops.lmaik.bake()
    assert reach(mannequin) > 1.4 * fist
    mannequin.data.bones["RightMiddleProximal"].name = "A knuckle"
    bpy.context.view_layer.update()
    mannequin.lmaik.take_index = 0
    assert reach(mannequin) == pytest.approx(fist, abs=1e-5)
    mannequin.lmaik.right_grip = 0
    assert reach(mannequin) > 1.4 * fist


def test_a_rig_without_fingers_ignores_the_grip(baked):
    before = heads(baked)
    baked.lmaik.left_grip = 1
    assert gap(heads(baked), before) < 1e-6
