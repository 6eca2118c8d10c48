"""Generated Rigify rigs: the controls are keyed, and the deforming bones do what was solved."""

import bpy
import numpy as np
import pytest
from mathutils import Vector
from scenes import (
    MM,
    curves,
    degrees,
    gap,
    heads,
    key,
    key_miss,
    key_shot,
    keyed_bones,
    module,
    set_keys,
    turns,
    walk_keys,
)

PARTS = (("upper_arm", "forearm", "hand"), ("thigh", "shin", "foot"))
CHAINS = [f"DEF-{part}.{side}" for parts in PARTS for side in "LR" for part in parts]
ENDS = CHAINS[2::3]
SWITCHES = [f"{limb}_parent.{side}" for limb in ("upper_arm", "thigh") for side in "LR"]
FRAMES = range(1, 51, 7)


def switch(rig, **values):
    for name in SWITCHES:
        for setting, value in values.items():
            rig.pose.bones[name][setting] = value
    rig.update_tag()
    bpy.context.view_layer.update()


def stretch(rig):
    rest = np.array([rig.data.bones[name].head_local for name in CHAINS])
    posed, at_rest = (
        np.linalg.norm(np.diff(at.reshape(-1, 4, 3, 3), axis=2), axis=-1).sum(-1)
        for at in (heads(rig, CHAINS, FRAMES), rest)
    )
    return abs(posed - at_rest).max()


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"IK_FK": 1.0},
        {"pole_vector": True, "IK_parent": 2},
        {"IK_Stretch": 0.0},
        {"IK_FK": 1.0, "FK_limb_follow": 0.6},
    ],
    ids=str,
)
def test_the_deforming_hands_and_feet_meet_the_keys(rigify, settings):
    switch(rigify, **settings)
    key_shot(rigify)
    rigify.lmaik.vertical = 0.1
    bpy.ops.lmaik.bake()
    assert key_miss(rigify, ENDS) < MM
    assert stretch(rigify) < MM
    assert {"torso", "hand_ik.L", "hand_fk.L", "foot_ik.R", "shin_fk.R", "head"} <= keyed_bones(rigify)
    assert not [name for name in keyed_bones(rigify) if name.startswith(("ORG", "DEF", "MCH", "root"))]
    assert all(rigify.pose.bones[name][setting] == value for name in SWITCHES for setting, value in settings.items())
    assert not [path for path, _ in curves(rigify) if "_fk" in path and path.endswith("location")]


def test_switching_between_ik_and_fk_afterwards_keeps_the_pose(rigify):
    key_shot(rigify)
    bpy.ops.lmaik.bake()
    tips = [*ENDS, "DEF-toe.R"]
    in_ik = heads(rigify, CHAINS, FRAMES), turns(rigify, tips, FRAMES)
    for settings in ({"pole_vector": True}, {"IK_FK": 1.0}):
        switch(rigify, **settings)
        assert gap(heads(rigify, CHAINS, FRAMES), in_ik[0]) < 5 * MM
        assert degrees(turns(rigify, tips, FRAMES), in_ik[1]).max() < 3


@pytest.mark.parametrize("fk", [0.0, 1.0])
def test_posed_controls_and_a_moving_root_do_not_spoil_it(rigify, fk):
    switch(rigify, IK_FK=fk)
    key_shot(rigify)
    bpy.ops.lmaik.bake()
    watched = [*CHAINS, "DEF-spine.006"]
    before = heads(rigify, watched, FRAMES), turns(rigify, ["DEF-spine.006"], FRAMES)
    for name in ("chest", "hips", "foot_heel_ik.L", "hand_tweak.R", "tweak_spine.002", "shin_tweak.L"):
        rigify.pose.bones[name].location = rigify.pose.bones[name].rotation_euler = (0.1, 0.2, 0.1)
        rigify.pose.bones[name].rotation_quaternion = (1, 0.2, 0, 0)
    rigify.pose.bones["torso"]["neck_follow"] = 0.2
    key(rigify.pose.bones["root"], "location", {1: (0, 0, 0), 50: (1, 1, 0)})
    key(rigify.pose.bones["root"], "rotation_quaternion", {1: (1, 0, 0, 0), 50: (1, 0, 0, 0.5)})
    rigify.update_tag()
    bpy.ops.lmaik.bake()
    assert gap(heads(rigify, watched, FRAMES), before[0]) < MM
    assert degrees(turns(rigify, ["DEF-spine.006"], FRAMES), before[1]).max() < 0.5


@pytest.mark.parametrize("fk", [0.0, 1.0])
def test_reduced_keys_keep_the_keys_and_the_planted_foot(rigify, fk):
    switch(rigify, IK_FK=fk)
    keys = key_shot(rigify)
    rigify.lmaik.use_reduce = True
    bpy.ops.lmaik.bake()
    assert key_miss(rigify, ENDS) < MM
    assert gap(heads(rigify, ["DEF-foot.L"]), keys["left_foot"][1]) < MM


@pytest.mark.parametrize("fk", [0.0, 1.0])
def test_the_rig_takes_the_pose_that_was_solved(rigify, monkeypatch, fk):
    switch(rigify, IK_FK=fk)
    key_shot(rigify)
    rigify.lmaik.preset = "disgust"
    engine, solved = module("addon.bake.engine"), []
    solve = engine.solve
    monkeypatch.setattr(engine, "solve", lambda *arguments: solved.append(solve(*arguments)) or solved[0])
    bpy.ops.lmaik.bake()
    motion, y_up = solved[0], np.array([[1, 0, 0], [0, 0, 1], [0, -1, 0]])
    names = [motion.skeleton.names[bone] for bone in motion.bones]
    played, wanted = heads(rigify, names, FRAMES), motion.heads[::7] @ y_up
    assert gap(played, wanted) < 2 * MM
    tips = [
        getattr(rigify.lmaik.bones, role) for role in ("hips", "chest", "head", "left_hand", "right_foot", "right_toe")
    ]
    wanted = y_up.T @ motion.turns[::7, [names.index(name) for name in tips]] @ y_up
    assert degrees(turns(rigify, tips, FRAMES), wanted).max() < 0.5


def crouch_and_reach(bones):
    bones["torso"].location.z -= 0.15
    bones["hand_ik.R"].location += Vector((0, -0.15, 0.3))


def twist_and_pull_the_limbs_straight(bones):
    bones["chest"].rotation_quaternion, bones["hips"].rotation_quaternion = (1, 0.15, 0.1, 0), (1, 0, 0.05, 0.1)


def lift_a_heel(bones):
    bones["foot_heel_ik.L"].rotation_euler.x = 0.4


@pytest.mark.parametrize("over_base", [False, True])
@pytest.mark.parametrize("pose", [crouch_and_reach, twist_and_pull_the_limbs_straight, lift_a_heel])
def test_a_pose_key_is_met_with_the_limbs_as_long_as_the_rig_showed_them(rigify, pose, over_base):
    bpy.ops.lmaik.setup()
    set_keys(rigify, walk_keys(1.5))
    bpy.ops.lmaik.bake()
    if over_base:
        bpy.ops.lmaik.restyle()
    bpy.context.scene.frame_set(25)
    pose(rigify.pose.bones)
    bpy.context.view_layer.update()
    watched = [*CHAINS, "DEF-spine.006"]
    wanted = [rigify.pose.bones[name].head.copy() for name in watched]
    bpy.ops.lmaik.key_pose()
    assert gap(heads(rigify, watched, [25])[0], wanted) < MM


def test_keys_from_an_action_on_the_controls(rigify):
    key_shot(rigify)
    bpy.ops.lmaik.bake()
    original = heads(rigify, CHAINS, FRAMES)
    rigify.lmaik.clip = rigify.lmaik.action
    bpy.ops.lmaik.keys_from_action()
    assert rigify.lmaik.action != rigify.lmaik.clip
    assert np.linalg.norm(heads(rigify, CHAINS, FRAMES) - original, axis=-1).mean() < 0.05


def test_a_keyed_ik_parent_is_allowed_for(rigify):
    key_shot(rigify)
    key(rigify.pose.bones["root"], "location", {1: (0, 0, 0), 50: (0.5, 0, 0)})
    for name in SWITCHES:
        for frame, parent in ((1, 1), (20, 2), (40, 0)):
            rigify.pose.bones[name]["IK_parent"] = parent
            rigify.pose.bones[name].keyframe_insert('["IK_parent"]', frame=frame)
    bpy.context.scene.frame_set(1)
    bpy.ops.lmaik.bake()
    assert key_miss(rigify, ENDS) < MM
