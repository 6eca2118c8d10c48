"""Edits to baked curves, NLA layers and pose keys, through later bakes."""

import bpy
import numpy as np
import pytest
from mathutils import Euler, Quaternion
from scenes import (
    action_curves,
    contents,
    curves,
    degrees,
    gap,
    heads,
    key,
    matrices,
    module,
    play_action,
    push_down,
    reopen,
    turns,
    update,
)

HIPS = 'pose.bones["Hips"].location'
FRAMES = range(1, 51, 7)


def values(rig, channel=(HIPS, 1)):
    return np.array([curves(rig)[channel].evaluate(frame) for frame in range(1, 51)])


def turn(rig, name, frame, angles):
    bpy.context.scene.frame_set(frame)
    bone = rig.pose.bones[name]
    bone.matrix_basis = bone.matrix_basis @ Euler(angles).to_matrix().to_4x4()
    update()
    return bone


def move_a_key(curve):
    curve.keyframe_points[1].co.y += 0.05


def move_a_handle_or_all_keys(curve):
    for point in curve.keyframe_points:
        if point.interpolation == "BEZIER":
            point.handle_right.y += 0.05
        else:
            point.co.y += 0.05


@pytest.mark.parametrize("reduced", [False, True])
@pytest.mark.parametrize("edit", [move_a_key, move_a_handle_or_all_keys])
def test_edits_are_carried_as_offsets_and_can_be_muted_and_cleared(baked, tmp_path, edit, reduced):
    baked.lmaik.use_reduce, baked.lmaik.tolerance = reduced, 2
    before, actions = values(baked), len(bpy.data.actions)
    edit(curves(baked)[HIPS, 1])
    offsets = values(baked) - before
    baked.lmaik.vertical = 0.3
    rig = reopen(tmp_path)
    rig.lmaik.vertical = 0.1
    polished = values(rig)
    rig.lmaik.use_polish = False
    muted = values(rig)
    assert abs(muted - before).max() > 0.01 < abs(offsets).max()
    assert abs(polished - muted - offsets).max() < (0.005 if reduced else 1e-5)
    rig.lmaik.use_polish = True
    assert np.array_equal(values(rig), polished)
    bpy.ops.lmaik.clear_polish()
    assert np.array_equal(values(rig), muted) and len(bpy.data.actions) == actions


def test_a_polished_wrist_outlives_a_new_rotation_mode_a_new_name_and_a_shorter_range(baked):
    plain = turns(baked, ["right_hand"], [40])
    turn(baked, "RightHand", 40, (0.7, 0, 0)).keyframe_insert("rotation_quaternion")
    baked.lmaik.frame_end = 30
    baked.pose.bones["RightHand"].rotation_mode = "ZXY"
    baked.data.bones["RightHand"].name = "Wrist"
    update()
    baked.lmaik.frame_end = 50
    assert degrees(turns(baked, ["right_hand"], [40]), plain).max() == pytest.approx(40, abs=0.5)


def test_a_modifier_is_no_edit_and_a_deleted_curve_is_baked_anew(baked):
    before = contents(baked.lmaik.action)
    curves(baked)[HIPS, 0].modifiers.new("NOISE")
    module("addon.blender.actions").curve_bag(baked).fcurves.remove(curves(baked)[HIPS, 2])
    bpy.ops.lmaik.bake()
    assert contents(baked.lmaik.action) == before and curves(baked)[HIPS, 0].modifiers


def test_a_modifier_on_an_edited_curve_does_not_become_polish(baked):
    (curve := curves(baked)[HIPS, 0]).modifiers.new("NOISE")
    move_a_key(curve)
    edited = values(baked)
    bpy.ops.lmaik.bake()
    assert abs(values(baked) - edited).max() < 1e-4 and not curve.modifiers[0].mute


def test_a_retimed_take_is_no_offset_and_is_kept_whole(baked):
    name, before = baked.lmaik.action.name, values(baked)
    for curve in curves(baked).values():
        for point in reversed(curve.keyframe_points):
            point.co.x *= 2
    retimed = contents(baked.lmaik.action)
    baked.lmaik.vertical = 0.501
    assert contents(bpy.data.actions[f"{name} Earlier"]) == retimed
    assert abs(values(baked) - before).max() < 0.005


def test_edits_to_a_take_of_an_earlier_release_are_kept_whole(baked):
    del baked.lmaik.action["lmaik_bake"]["counts"]  # those did not remember the curves as they were baked
    move_a_key(curves(baked)[HIPS, 1])
    name, edited = baked.lmaik.action.name, contents(baked.lmaik.action)
    baked.lmaik.vertical = 0.1
    assert contents(bpy.data.actions[f"{name} Earlier"]) == edited != contents(baked.lmaik.action)


@pytest.mark.parametrize("pushed_down", [False, True])
@pytest.mark.builds
def test_a_layer_above_the_take_keeps_playing(baked, bakes, pushed_down, tmp_path):
    take, data = baked.lmaik.action, baked.animation_data
    key(baked.lmaik, "pace", {1: 0.3, 50: 0.7})
    update()
    strip = data.nla_tracks.new().strips.new("Take", 1, take)
    play_action(baked, None)
    key(baked.pose.bones["Head"], "rotation_quaternion", {1: Quaternion((0, 1, 0), 0.5)})
    layer, data.action_blend_type = data.action, "COMBINE"
    if pushed_down:
        above = data.nla_tracks.new().strips.new("Layer", 1, layer)
        above.blend_type = "COMBINE"
        play_action(baked, None)
    before, kept = heads(baked, ["head"], FRAMES), contents(layer)
    baked.lmaik.vertical = 0.1
    count = len(bakes)
    layered = turns(baked, ["head"], FRAMES)
    update()
    assert gap(heads(baked, ["head"], FRAMES), before) > 0.02 and len(bakes) == count
    assert (baked.lmaik.action, strip.action, contents(layer)) == (take, take, kept)
    baked.lmaik.frame_end = 70
    assert (strip.frame_start, strip.frame_end) == (1, 70)
    baked.lmaik.frame_end = 50
    bpy.ops.lmaik.new_take(name="Other", copy=True)
    assert degrees(turns(baked, ["head"], FRAMES), layered).max() < 0.1
    baked.lmaik.horizontal = 0.9
    bpy.ops.lmaik.export(filepath=str(tmp_path / "all.bvh"), takes="ALL")
    baked.lmaik.take_index = 0
    assert degrees(turns(baked, ["head"], FRAMES), layered).max() < 0.1
    bpy.ops.lmaik.export(filepath=str(tmp_path / "one.bvh"))
    texts = [(tmp_path / f"{name}.bvh").read_text() for name in ("one", "all_Take", "all_Other")]
    assert "Frames: 50" in texts[0] and texts[0] == texts[1] != texts[2]
    data.use_nla = False
    play_action(baked, take)
    data.action_blend_type = "REPLACE"
    assert degrees(turns(baked, ["head"], FRAMES), layered) == pytest.approx(np.degrees(0.5), abs=0.5)


@pytest.mark.parametrize("auto_keyed", [False, True])
def test_a_keyed_pose_is_met_through_the_sliders_and_can_be_removed(walking, tmp_path, auto_keyed):
    before = heads(walking, ["right_hand"])
    bpy.context.scene.frame_set(25)
    for name in ("RightArm", "Head", "LeftHandIndex1"):
        bone = walking.pose.bones[name]
        bone.matrix_basis = bone.matrix_basis @ Euler((0.6, 0, 0)).to_matrix().to_4x4()
        if auto_keyed:
            bone.keyframe_insert("rotation_quaternion")
    update()
    wanted = [walking.matrix_world @ bone.matrix for bone in walking.pose.bones]
    bpy.ops.lmaik.key_pose()
    rig = reopen(tmp_path)
    rig.lmaik.vertical = 0.2
    assert abs(matrices(rig, frames=[25])[0] - wanted).max() < 1e-3
    assert np.linalg.norm(np.diff(heads(rig, ["right_hand"], [24, 25, 26]), 2, axis=0)).max() < 0.04
    bpy.context.scene.frame_set(25)
    bpy.ops.lmaik.remove_pose()
    rig.lmaik.vertical = 0.5
    if auto_keyed:  # those keys were polish, which the pose gives back
        before[24, 0] = wanted[rig.pose.bones.find("RightHand")].translation
    assert gap(heads(rig, ["right_hand"]), before) < 1e-3


def test_a_duplicate_take_has_its_own_poses(walking):
    turn(walking, "Head", 10, (0.5, 0, 0))
    bpy.ops.lmaik.key_pose()
    bpy.ops.lmaik.new_take(copy=True)
    turn(walking, "Head", 30, (0.5, 0, 0))
    bpy.ops.lmaik.key_pose()
    frames = module("addon.takes.pose_keys").pose_frames
    assert frames(walking) == [10, 30]
    walking.lmaik.take_index = 0
    assert frames(walking) == [10]


def test_blocked_poses_become_pose_keys(rig):
    key(rig.pose.bones["RightArm"], "rotation_quaternion", {1: (1, -0.5, 0, 0), 15: (1, 0.4, 0, 0), 40: (1, 0, 0, 0.5)})
    key(rig.pose.bones["LeftHandIndex1"], "rotation_quaternion", {1: (1, 0, 0, 0), 40: (1, 0.5, 0, 0)})
    rig.pose.bones["LeftArm"].rotation_quaternion = Quaternion((1, 0, 0), -1.1)
    posed = [bone.name for bone in rig.pose.bones if bone.name != "RightHandIndex1"]  # with no keys, it takes the grip
    blocked, wanted, between = rig.animation_data.action, matrices(rig, posed, [1, 15, 40]), heads(rig, frames=[28])
    kept = contents(blocked)
    bpy.ops.lmaik.poses_from_action()
    rig.lmaik.preset = "happiness"
    assert abs(matrices(rig, posed, [1, 15, 40]) - wanted).max() < 1e-3
    assert gap(heads(rig, frames=[28]), between) > 0.02
    assert (rig.lmaik.frame_start, rig.lmaik.frame_end) == (1, 40) and contents(blocked) == kept


@pytest.mark.parametrize("over_base", [False, True])
def test_a_removed_pose_takes_its_fingers_along_and_leaves_those_of_other_poses(walking, over_base):
    if over_base:
        bpy.ops.lmaik.restyle()
    before = matrices(walking, frames=FRAMES)
    for name, frame in (("LeftHandIndex1", 8), ("RightHandIndex1", 43)):
        turn(walking, name, frame, (0.6, 0, 0))
        bpy.ops.lmaik.key_pose()
    second = matrices(walking, frames=[43])
    bpy.ops.lmaik.clear_polish()
    bpy.context.scene.frame_set(8)
    bpy.ops.lmaik.remove_pose()
    assert abs(matrices(walking, frames=[43]) - second).max() < 1e-3
    walking.data.bones["RightHandIndex1"].name = "Index"
    update()
    bpy.ops.lmaik.remove_pose()
    assert abs(matrices(walking, frames=FRAMES) - before).max() < 1e-3
    if not over_base:
        walking.lmaik.right_grip = 1
        finger = walking.pose.bones.find("Index")
        assert abs(matrices(walking, frames=FRAMES) - before)[:, finger].max() > 0.1


def test_a_pose_that_is_keyed_under_layers_looks_as_it_was_posed(walking):
    data = walking.animation_data
    data.nla_tracks.new().strips.new("Take", 1, walking.lmaik.action)
    play_action(walking, None)
    for name in ("Head", "LeftHandIndex1"):
        key(walking.pose.bones[name], "rotation_quaternion", {1: Quaternion((0, 1, 0), 0.5)})
    key(walking.pose.bones["Hips"], "location", {1: (0, -0.03, 0)})
    data.action_blend_type = "COMBINE"
    turn(walking, "Head", 25, (0.4, 0, 0))
    wanted = [walking.matrix_world @ bone.matrix for bone in walking.pose.bones]
    bpy.ops.lmaik.key_pose()
    assert abs(matrices(walking, frames=[25])[0] - wanted).max() < 1e-3


@pytest.mark.parametrize(("setting", "value", "frame"), [("frame_end", 30, 5), ("use_polish", False, 45)])
def test_a_pose_key_leaves_the_polish_that_it_does_not_show(walking, setting, value, frame):
    turn(walking, "RightHand", 45, (0.5, 0, 0)).keyframe_insert("rotation_quaternion")
    polished, before = turns(walking, ["right_hand"], [45]), getattr(walking.lmaik, setting)
    setattr(walking.lmaik, setting, value)
    bpy.context.scene.frame_set(frame)
    bpy.ops.lmaik.key_pose()
    setattr(walking.lmaik, setting, before)
    assert degrees(turns(walking, ["right_hand"], [45]), polished).max() < 3


def test_polish_that_breaks_a_loop_is_reported(walking):
    walking.lmaik.loop = True
    for frame, jumps in ((50, True), (1, False)):
        turn(walking, "RightHand", frame, (0.5, 0, 0)).keyframe_insert("rotation_quaternion")
        with module("addon.live.watch").suspended():
            warnings = module("addon.bake.baking").bake(bpy.context.scene, walking)
        assert any("the loop jumps" in warning for warning in warnings) == jumps


@pytest.mark.parametrize("over_base", [False, True])
@pytest.mark.parametrize("frame", [4, 50])
def test_a_pose_near_one_end_of_a_loop_leaves_it_a_loop(walking, over_base, frame):
    walking.lmaik.loop = True
    if over_base:
        bpy.ops.lmaik.restyle()
        walking.lmaik.loop = True
    names = ["Head", "LeftHandIndex1"]
    plain = turns(walking, names, [frame])
    turn(walking, names[0], frame, (0.5, 0, 0))
    walking.pose.bones[names[1]].rotation_quaternion = (0.8, 0.6, 0, 0)
    bpy.ops.lmaik.key_pose()
    assert degrees(*turns(walking, names, [1, 50])).max() < 0.5
    assert degrees(turns(walking, names, [frame]), plain).min() > 20


def test_fingers_keyed_on_a_poses_frame_outlive_other_poses(walking):
    bpy.context.scene.frame_set(8)
    bpy.ops.lmaik.key_pose()
    turn(walking, "LeftHandIndex1", 8, (0.6, 0, 0)).keyframe_insert("rotation_quaternion")
    keyed = turns(walking, ["LeftHandIndex1"], [8])
    turn(walking, "LeftHandIndex1", 16, (-0.3, 0, 0))
    for operator in (bpy.ops.lmaik.key_pose, bpy.ops.lmaik.remove_pose):
        bpy.context.scene.frame_current = 16
        operator()
        assert degrees(turns(walking, ["LeftHandIndex1"], [8]), keyed).max() < 0.1


def test_fingers_are_retimed_with_their_pose(walking):
    turn(walking, "LeftHandIndex1", 20, (0.6, 0, 0))
    bpy.ops.lmaik.key_pose()
    play_action(walking, walking.lmaik.poses)
    for curve in curves(walking).values():
        curve.keyframe_points[0].co_ui.x = 40
    bpy.ops.lmaik.bake()
    keys = contents(walking.lmaik.action)['pose.bones["LeftHandIndex1"].rotation_quaternion', 1]
    assert [frame for frame, _ in keys] == [1, 40]


def step(rig):
    for curve in curves(rig).values():
        for point in curve.keyframe_points:
            point.interpolation = "CONSTANT"


def key_between_frames(rig):
    curves(rig)[HIPS, 1].keyframe_points.insert(20.5, 0.3)


def speed_up(rig, snap=False):
    for curve in curves(rig).values():
        keys = {(round if snap else float)(1 + 0.8 * (point.co.x - 1)): point.co.y for point in curve.keyframe_points}
        curve.keyframe_points.clear()
        for frame, value in keys.items():
            curve.keyframe_points.insert(frame, value).interpolation = "LINEAR"


@pytest.mark.parametrize("edit", [step, key_between_frames, speed_up, lambda rig: speed_up(rig, snap=True)])
def test_an_edit_that_is_no_offset_is_set_aside_whole_and_the_panel_says_so(walking, edit, drawn, tmp_path):
    def keys(action):
        return [
            [(*point.co, point.interpolation) for point in one.keyframe_points]
            for one in action_curves(action).values()
        ]

    before, name = heads(walking), walking.lmaik.action.name
    edit(walking)
    edited = keys(walking.lmaik.action)
    for value in (0.501, 0.5):
        walking.lmaik.vertical = value
    assert gap(heads(walking), before) < 1e-5 and f"kept as the action '{name} Earlier'" in drawn("LMAIK_PT_main")
    bpy.ops.lmaik.bake()
    assert "Earlier" not in drawn("LMAIK_PT_main")
    reopen(tmp_path)
    assert keys(bpy.data.actions[f"{name} Earlier"]) == edited


@pytest.mark.parametrize("whole_group", [False, True])
def test_a_locked_curve_stays_as_it_is_and_its_edit_is_polish_once_unlocked(baked, drawn, whole_group):
    curve, plain = curves(baked)[HIPS, 1], values(baked)
    move_a_key(curve)
    edited, holder = values(baked), curve.group if whole_group else curve
    holder.lock, baked.lmaik.vertical = True, 0.1
    assert np.array_equal(values(baked), edited) and "Locked curves" in drawn("LMAIK_PT_main")
    holder.lock, baked.lmaik.vertical = False, 0.5
    assert abs(values(baked) - edited).max() < 1e-5 < abs(edited - plain).max()


def test_an_edit_while_polish_is_muted_shows_and_joins_the_rest(baked):
    plain = values(baked)
    curves(baked)[HIPS, 1].keyframe_points[10].co.y += 0.1
    baked.lmaik.use_polish = False
    curves(baked)[HIPS, 1].keyframe_points[20].co.y += 0.2
    bpy.ops.lmaik.bake()
    assert (values(baked) - plain)[[10, 20]] == pytest.approx((0, 0.2), abs=1e-5)
    baked.lmaik.use_polish = True
    assert (values(baked) - plain)[[10, 20]] == pytest.approx((0.1, 0.2), abs=1e-5)


@pytest.mark.parametrize(("keys", "beyond"), [(slice(-1, None), 0), (slice(None), 0.1)], ids=["last", "all"])
def test_polish_on_the_last_frame_stays_there_in_a_longer_take(baked, keys, beyond):
    for point in curves(baked)[HIPS, 1].keyframe_points[keys]:
        point.co.y += 0.1
    baked.lmaik.frame_end = 70
    polished = [curves(baked)[HIPS, 1].evaluate(frame) for frame in (50, 51, 70)]
    baked.lmaik.use_polish = False
    plain = [curves(baked)[HIPS, 1].evaluate(frame) for frame in (50, 51, 70)]
    assert np.subtract(polished, plain) == pytest.approx((0.1, beyond, beyond), abs=1e-5)


def test_a_manual_frame_range_and_cyclic_animation_stay_as_they_were_set(baked):
    take = baked.lmaik.action
    take.frame_range, take.use_cyclic = (10, 30), True
    baked.lmaik.vertical, baked.lmaik.frame_end = 0.2, 60
    assert (take.frame_range[:], take.use_cyclic) == ((10, 30), True)


def test_a_pose_is_keyed_on_the_frame_that_a_slid_strip_shows(walking):
    push_down(walking, start=21)
    key(walking.pose.bones["Head"], "rotation_quaternion", {1: Quaternion((0, 1, 0), 0.5)})
    walking.animation_data.action_blend_type = "COMBINE"
    turn(walking, "RightArm", 45, (0.6, 0, 0))
    wanted = [walking.matrix_world @ bone.matrix for bone in walking.pose.bones]
    bpy.ops.lmaik.key_pose()
    assert abs(matrices(walking, frames=[45])[0] - wanted).max() < 1e-3
    bpy.ops.lmaik.remove_pose()


def test_poses_between_frames_are_met_and_two_on_one_frame_are_reported(walking, drawn):
    for frame in (20, 22):
        turn(walking, "Head", frame, (0.5, 0, 0))
        bpy.ops.lmaik.key_pose()
    wanted = turns(walking, ["head"], [22])
    for curve in action_curves(walking.lmaik.poses).values():
        curve.keyframe_points[0].co_ui.x, curve.keyframe_points[1].co_ui.x = 20.7, 21.4
    bpy.ops.lmaik.bake()
    assert degrees(turns(walking, ["head"], [21]), wanted).max() < 0.1
    assert "two poses on frame 21" in drawn("LMAIK_PT_main")
