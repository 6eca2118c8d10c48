"""Any control rig: its controls are found and keyed, and its constraints are left as they are."""

import re

import bpy
import numpy as np
import pytest
from control_rigs import (
    beginners_chains,
    constrain,
    hidden_chains_on_empties,
    ik_on_empties,
    ik_on_the_deforming_bones,
    odd_chains,
    shared_bend,
    soles,
    spline_spine,
    stretchy,
    switchable,
    twin_hierarchy,
)
from humanoid import human
from mathutils import Matrix, Vector
from scenes import (
    BODY,
    MM,
    activate,
    add_empty,
    bake_and_miss,
    bake_same_shot,
    degrees,
    gap,
    heads,
    key,
    key_shot,
    keyed_bones,
    make_rig,
    module,
    scene_state,
    turns,
    walk_clip,
)

ENDS = ["head", "left_hand", "right_hand", "left_foot", "right_foot"]


def constraints(rig):
    return [(one.name, one.enabled, one.influence) for bone in rig.pose.bones for one in bone.constraints]


def warnings(rig):
    return ". ".join(module("addon.bake.baking").bake(bpy.context.scene, rig))


@pytest.mark.parametrize(
    "build",
    [ik_on_the_deforming_bones, switchable, stretchy, twin_hierarchy, shared_bend, odd_chains, beginners_chains, soles],
)
def test_it_moves_as_the_plain_skeleton_does(plain, build):
    rig = build()
    rig.matrix_world = placed = Matrix.Translation((2, 1, 0)) @ Matrix.Rotation(1, 4, "Z") @ Matrix.Scale(0.5, 4)
    bpy.context.view_layer.update()
    before = constraints(rig)
    assert gap(bake_same_shot(rig, plain[0], placed), plain[1]) < 2 * MM
    turned, ends = np.array(placed.to_quaternion().to_matrix()), [BODY.index(name) for name in ENDS]
    assert degrees(turned.T @ turns(rig, ENDS) @ turned, plain[2][:, ends]).max() < 0.75  # 2 mm at a fingertip
    assert constraints(rig) == before
    assert not warnings(rig)


@pytest.mark.parametrize("build", [ik_on_empties, hidden_chains_on_empties, spline_spine])
def test_bones_that_separate_objects_pose_are_taken_over_within_the_take(plain, build, drawn):
    rig = build()
    assert gap(bake_same_shot(rig, plain[0]), plain[1]) < 2 * MM
    assert "older than" not in drawn("LMAIK_PT_main").lower()
    assert "keys the influence of the constraint" in warnings(rig) and "Tail" not in warnings(rig)
    assert gap(heads(rig, BODY), plain[1]) < 2 * MM and len(rig.lmaik.takes) == 1
    bpy.ops.lmaik.remove_take()
    assert all(one.influence == 1 for bone in rig.pose.bones for one in bone.constraints if one.target != rig)


def test_such_a_rig_takes_the_clip_of_another_but_not_its_own_unbaked():
    clip = walk_clip(source := make_rig(rename="their{}".format))
    rig = ik_on_empties()
    key(rig.pose.bones["Hips"], "location", {1: (0, 0, 0), 20: (0, -0.2, 0)})
    bpy.ops.lmaik.setup()
    bpy.ops.lmaik.restyle()
    with pytest.raises(RuntimeError, match="Visual Keying"):
        bpy.ops.lmaik.bake()
    rig.lmaik.clip = clip
    bpy.ops.lmaik.restyle()
    assert gap(heads(rig, ENDS), heads(source, ENDS)) < 20 * MM


def test_a_mechanism_that_is_shown_is_not_in_the_way(plain):
    rig = stretchy()
    rig.data.collections["Mechanism"].is_visible = True
    assert gap(bake_same_shot(rig, plain[0]), plain[1]) < MM
    assert all(name.startswith("fk ") for name in keyed_bones(rig))


@pytest.mark.builds
def test_only_controls_are_keyed_and_the_switch_changes_nothing(plain):
    rig = switchable()
    bake_same_shot(rig, plain[0])
    keyed = keyed_bones(rig)
    assert {"Torso", "LeftFootTarget", "LeftLegPole", "fk LeftLeg", "fk Head"} <= keyed
    assert not keyed & {*human(), "Master", "m LeftLeg", "m LeftFoot", "LeftFootRoll"}
    rig["ik"] = 0.0
    rig.update_tag()
    assert gap(heads(rig, BODY), plain[1]) < MM


@pytest.mark.parametrize("size", [1, 2])
def test_a_moving_master_and_posed_controls_are_allowed_for(size):
    rig = switchable()
    key_shot(rig)
    master = rig.pose.bones["Master"]
    master.scale = [size] * 3
    key(master, "location", {1: (0, 0, 0), 50: (1, 1, 0)})
    key(master, "rotation_quaternion", {1: (1, 0, 0, 0), 50: (1, 0, 0, 0.5)})
    rig.pose.bones["LeftFootRoll"].rotation_quaternion = (1, 0.3, 0, 0)
    assert bake_and_miss(rig) < MM


def test_a_control_that_the_animator_parents_to_a_prop_meets_its_keys():
    rig, prop = switchable(), add_empty()
    key_shot(rig)
    key(prop, "location", {1: (0, 0, 0), 50: (1, 0, 1)})
    child_of = rig.pose.bones["RightHandTarget"].constraints.new("CHILD_OF")
    child_of.target = prop
    key(child_of, "influence", {20: 0, 30: 1})
    assert bake_and_miss(rig) < MM


def test_a_head_that_tracks_a_control_turns_as_solved(plain):
    bones = human() | {"Gaze": [None, Vector((0, -1, 1.57)), Vector((0, -1.1, 1.57))]}
    rig = make_rig(bones)
    constrain(rig, "Head", "DAMPED_TRACK", "Gaze", track_axis="TRACK_Z")
    bake_same_shot(rig, plain[0])
    assert degrees(turns(rig, ["head"]), plain[2][:, [BODY.index("head")]]).max() < 0.5


def test_a_constraint_that_pulls_a_control_away_is_named():
    rig = switchable()
    key_shot(rig)
    pin = rig.pose.bones["LeftHandTarget"].constraints.new("COPY_LOCATION")
    pin.name, pin.target = "Pin", add_empty()
    assert "constraint 'Pin' on bone 'LeftHandTarget'" in warnings(rig)


def test_a_rig_that_cannot_be_driven_gets_one_message_whose_advice_works():
    rig = switchable()
    for side in ("Left", "Right"):
        rig.pose.bones[f"{side}Leg"].constraints.new("DAMPED_TRACK").target = add_empty()
    rig.pose.bones["Spine2"].constraints.new("COPY_ROTATION").target = add_empty()
    key_shot(rig)
    before = scene_state()
    with pytest.raises(RuntimeError, match="disable them") as raised:
        bpy.ops.lmaik.bake()
    assert scene_state() == before
    for name, bone in re.findall(r"constraint '(.*?)' on bone '(.*?)'", str(raised.value)):
        rig.pose.bones[bone].constraints[name].enabled = False
    assert bake_and_miss(rig) < MM


def test_an_armature_that_follows_another_points_to_it():
    leader, follower = make_rig(), make_rig()
    for bone in follower.pose.bones:
        copy = bone.constraints.new("COPY_TRANSFORMS")
        copy.target, copy.subtarget = leader, bone.name
    key_shot(activate(follower))
    with pytest.raises(RuntimeError, match=f"follows the armature '{leader.name}'"):
        bpy.ops.lmaik.bake()
