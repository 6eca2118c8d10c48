"""Facing, timed routes, locomotion sets, footfalls and Mirror Take."""

import json
from itertools import pairwise
from math import radians

import bpy
import numpy as np
import pytest
from exports import export
from mathutils import Matrix
from scenes import (
    action_curves,
    add_empty,
    add_route,
    contents,
    curves,
    gap,
    heads,
    key,
    module,
    scene_state,
    update,
    walk_clip,
)

ops = bpy.ops.lmaik
WAYS = ("F", "FL", "L", "BL", "B", "BR", "R", "FR")
LIMBS = ("upper_arm", "forearm", "hand", "thigh", "shin", "foot")
LEFT, RIGHT = ([f"{side}_{part}" for part in LIMBS] for side in ("left", "right"))


@pytest.fixture
def mannequin():
    ops.add_mannequin()
    return bpy.context.object


def choose(rig, name):
    rig.lmaik.take_index = rig.lmaik.takes.find(name)
    assert rig.lmaik.takes[rig.lmaik.take_index].name == name
    return range(rig.lmaik.frame_start, rig.lmaik.frame_end + 1)


def joints(rig, roles, frames):
    return heads(rig, [getattr(rig.lmaik.bones, role) for role in roles], frames)


def markers(rig):
    return sorted((marker.frame, marker.name) for marker in rig.lmaik.action.pose_markers)


def assert_joined(rig, *names):
    def pose(name, end):
        (found,) = joints(rig, ["hips", *LEFT, *RIGHT], [choose(rig, name)[end]])
        return found - found[0] * (1, 1, 0)

    for before, after in pairwise(names):
        assert gap(pose(before, -1), pose(after, 0)) < 5e-3, (before, after)


def assert_in_step(rig, gait):
    found = [(len(choose(rig, f"{gait} {way}")), *markers(rig)) for way in WAYS]
    assert {(count, left[1], right[1]) for count, left, right in found} == {(found[0][0], "Footfall L", "Footfall R")}


def test_the_facing_and_the_routes_progress_are_keyed_and_belong_to_the_take(mannequin):
    settings = mannequin.lmaik
    settings.route, settings.frame_end, settings.use_facing = add_route((0, 0, 0), (0, -4, 0)), 150, True
    key(settings, "route_progress", {1: 0, 50: 0.5, 100: 0.5, 150: 1})
    key(settings, "facing", {60: 0, 90: radians(-200)})
    ops.bake()
    left, right = np.moveaxis(joints(mannequin, ["left_thigh", "right_thigh"], [50, 100]), 1, 0)
    assert gap(((left + right) / 2)[:, :2], (0, -2)) < 0.15
    assert np.degrees(np.arctan2((left - right)[:, 1], (left - right)[:, 0])) == pytest.approx((0, 160), abs=20)
    ops.new_take()
    assert not settings.use_facing and settings.facing == 0


def test_a_cycle_that_turns_keeps_its_frames_at_another_rate(mannequin):
    ops.new_cycle(gait="WALK")
    mannequin.lmaik.use_facing, end = True, mannequin.lmaik.frame_end
    key(mannequin.lmaik, "facing", {1: 0, end: radians(45)})
    ops.bake()
    bpy.context.scene.render.fps = 30
    ops.bake()
    assert mannequin.lmaik.frame_end == end


def test_a_route_carries_the_base(mannequin):
    ops.new_cycle(gait="WALK")
    ops.restyle()
    mannequin.lmaik.route, mannequin.lmaik.frame_end = add_route((0, 0, 0), (0, -2, 0), (3, -3, 0)), 100
    ops.bake()
    assert gap(joints(mannequin, ["hips"], [100])[0, 0, :2], (3, -3)) < 0.1 and len(markers(mannequin)) > 5


@pytest.mark.parametrize("gait", ["WALK", "CROUCH"])
def test_a_set_is_in_step_and_joined_and_stays_so_in_another_style(mannequin, gait):
    mannequin.location, mannequin.rotation_euler.z, mannequin.lmaik.manner = (3, 1, 0.5), 0.7, "proud"
    update()
    ops.new_set(gait=gait)
    title, idle = gait.title(), "Crouch Idle" if gait == "CROUCH" else "Idle"
    assert len(mannequin.lmaik.takes) == len([one for one in bpy.data.actions if one.use_frame_range]) == 15
    for manner in ("proud", "dejected"):
        assert_in_step(mannequin, title)
        assert_joined(mannequin, idle, f"{title} Start", f"{title} F", f"{title} Stop", idle)
        assert {take.stored.manner for take in mannequin.lmaik.takes} == {manner}
        assert (joints(mannequin, ["hips"], [1])[0, 0, 2] < 1.3) == (gait == "CROUCH")
        mannequin.lmaik.preset = "sadness"
        mannequin.lmaik.manner = "dejected"
        ops.style_takes()


def test_a_second_set_shares_the_idle_and_the_turns_only_if_they_are_in_its_style(mannequin):
    ops.new_set(gait="WALK")
    mannequin.lmaik.takes["Walk F"].name = "Stroll"
    assert mannequin.lmaik.takes["Walk Start"].stored.ends_on == "Stroll"
    ops.new_set(gait="RUN")
    assert len(mannequin.lmaik.takes) == 25
    mannequin.lmaik.vertical = 0.2
    ops.new_set(gait="RUN", suffix="Low")
    assert len(mannequin.lmaik.takes) == 40
    assert_joined(mannequin, "Idle Low", "Run Start Low", "Run F Low")


def test_a_refused_or_cancelled_set_or_style_changes_nothing(walking):
    bpy.context.scene.frame_set(2)
    state, before = scene_state(), contents(walking.lmaik.action)
    with pytest.raises(RuntimeError, match="units a second"):
        ops.new_set(gait="CROUCH", speed=5)
    with pytest.raises(RuntimeError, match="unknown take 'Wlak'"):
        ops.style_takes(takes=[{"name": "Wlak", "use": True}])
    assert scene_state() == state

    def stop_in_the_third(operator, **values):
        stand_in = type("Stopped", (), {"report": print, **values})()
        work = getattr(module("addon.ui.sets"), operator).work(stand_in, bpy.context)
        next(doing for doing in work if doing.startswith("take 3"))
        work.close()

    stop_in_the_third("LMAIK_OT_new_set", gait="WALK", speed=0, suffix="")
    assert (scene_state(), contents(walking.lmaik.action)) == (state, before)
    ops.new_set()
    idle = contents(walking.lmaik.takes["Idle"].action)
    walking.lmaik.horizontal = 0.9
    stop_in_the_third("LMAIK_OT_style_takes", takes=[])
    assert contents(walking.lmaik.takes["Idle"].action) == idle and walking.lmaik.horizontal == pytest.approx(0.9)
    ops.style_takes()
    assert contents(walking.lmaik.takes[0].action) == before != contents(walking.lmaik.takes["Idle"].action) != idle


def test_a_join_stays_with_its_cycle_and_tells_when_that_has_changed(mannequin, tmp_path, capfd):
    settings = mannequin.lmaik
    bpy.ops.lmaik.new_cycle(gait="WALK")
    bpy.ops.lmaik.new_take(name="Start")
    settings.ends_on = "Walk"
    bpy.ops.lmaik.bake()
    settings.take_index = 0
    bpy.ops.lmaik.new_take(copy=True)
    bpy.ops.lmaik.rename_take(name="Limp")
    bpy.ops.lmaik.new_take()
    settings.takes[-1].name = "Walk"
    assert settings.takes["Start"].stored.ends_on == "Walk"

    settings.take_index, settings.vertical = 0, 0.1
    bpy.ops.lmaik.export(filepath=str(tmp_path / "set.bvh"), takes="ALL")
    assert "The last bake of 'Start' is older" in capfd.readouterr().out
    settings.take_index = 1
    bpy.ops.lmaik.bake()
    settings.starts_on = "Idel"
    assert "'Idel' is not" in module("addon.live.watch").problem(mannequin)


def test_a_set_on_a_control_rig_is_joined(rigify):
    ops.setup()
    ops.new_set(gait="RUN")
    assert_joined(rigify, "Idle", "Run Start", "Run F", "Run Stop", "Idle")


@pytest.mark.builds
def test_footfalls_follow_the_bake_until_they_are_edited_and_reach_a_games_export(mannequin, tmp_path):
    ops.new_set(gait="WALK", speed=1.5)
    mannequin.lmaik.action.pose_markers.new("Shout").frame = 3
    plain, mannequin.lmaik.frame_end = markers(mannequin), mannequin.lmaik.frame_end + 6
    ops.bake()
    assert markers(mannequin) != plain and len(markers(mannequin)) == 3
    mannequin.lmaik.action.pose_markers["Footfall L"].frame = 5
    ops.bake()
    assert (5, "Footfall L") in markers(mannequin)

    export(mannequin, tmp_path / "set.glb", takes="ALL", engine="GODOT", root_motion="IN_PLACE")
    clips = {clip["name"]: clip for clip in json.loads((tmp_path / "set.footfalls.json").read_text())["clips"]}
    assert clips["Walk F-loop"]["footfalls"][0] == {"foot": "left", "seconds": pytest.approx(4 / 24, abs=1e-3)}
    assert [clips["Walk BR-loop"][name] for name in ("speed", "direction")] == pytest.approx([0.9, -135], rel=0.01)
    assert clips["Turn L 90"]["turn"] == pytest.approx(90, abs=3) and not clips["Idle-loop"]["footfalls"]


def assert_mirrored(rig, frames, within=3e-3):
    """About the plane x = 0 of the armature's own space."""
    world = np.array(rig.matrix_world)
    mirror = world @ np.diag([-1, 1, 1, 1]) @ np.linalg.inv(world)
    first, index = joints(rig, LEFT + RIGHT, frames), rig.lmaik.take_index
    ops.mirror_take()
    assert gap(joints(rig, RIGHT + LEFT, frames), first @ mirror[:3, :3].T + mirror[:3, 3]) < within
    mirrored, rig.lmaik.take_index = rig.lmaik.take_index, index
    assert gap(joints(rig, LEFT + RIGHT, frames), first) < 1e-5
    rig.lmaik.take_index = mirrored


@pytest.mark.parametrize("askew", [0, 0.6])
def test_a_mirrored_take_has_the_keys_route_facing_poses_and_polish_on_the_other_side(askew):
    ops.add_mannequin()
    rig, settings = bpy.context.object, bpy.context.object.lmaik
    rig.location, rig.rotation_euler.z = (2, 1, 0), askew
    update()
    settings.route, settings.use_facing = add_route((2, 1, 0), (3, -1, 0)), True
    settings.manner, settings.right_hand_use_rotation = "limping", True
    key(settings, "facing", {1: 0, 50: 1})
    key(settings, "right_hand_influence", {30: 1, 45: 0})
    key(settings.right_hand, "location", {20: (0.1, -1.2, 1.4)})
    key(settings.right_hand, "rotation_euler", {20: (0.3, 0.5, 0.2)})
    ops.bake()
    bpy.context.scene.frame_set(40)
    rig.pose.bones[settings.bones.left_upper_arm].matrix_basis @= Matrix.Rotation(0.6, 4, "X")
    ops.key_pose()
    bone = rig.pose.bones[settings.bones.left_forearm]
    for point in curves(rig)[bone.path_from_id("rotation_quaternion"), 3].keyframe_points[5:10]:
        point.co.y += 0.2
    ops.bake()
    assert_mirrored(rig, range(1, 51))
    assert settings.takes[1].name == "Take Mirrored" and settings.left_hand_use_rotation
    assert action_curves(settings.left_hand.animation_data.action) and not curves(settings.right_hand)
    assert_mirrored(rig, range(1, 51))


def test_a_base_is_mirrored_on_bones_with_any_roll_and_the_clip_stays(rig):
    ops_mode = bpy.ops.object.mode_set
    ops_mode(mode="EDIT")
    for number, bone in enumerate(rig.data.edit_bones):
        bone.roll = number
    ops_mode(mode="OBJECT")
    clip = walk_clip(rig)
    before, rig.lmaik.clip = contents(clip), clip
    ops.restyle()
    assert_mirrored(rig, range(1, 51, 7))
    assert contents(clip) == before


def test_a_control_rig_is_mirrored_with_a_pose(rigify):
    ops.setup()
    key(rigify.lmaik.right_hand, "location", {20: (-0.3, -0.4, 1.4)})
    ops.bake()
    bpy.context.scene.frame_set(35)
    rigify.pose.bones["torso"].location.x += 0.1
    ops.key_pose()
    assert_mirrored(rigify, range(1, 36, 2), 0.01)


def test_an_empty_on_a_prop_is_not_mirrored(walking):
    walking.lmaik.right_hand.parent = add_empty()
    update()
    bpy.context.scene.frame_set(2)
    state = scene_state()
    with pytest.raises(RuntimeError, match="cannot be mirrored"):
        ops.mirror_take()
    assert scene_state() == state
