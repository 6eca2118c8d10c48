"""What happens with nothing set: the range, copies, moved and edited rigs, and missed keys."""

import bpy
import numpy as np
import pytest
from humanoid import human, with_root
from mathutils import Euler, Matrix
from scenes import (
    BODY,
    MM,
    activate,
    add_clip,
    curves,
    gap,
    heads,
    key,
    key_miss,
    key_shot,
    make_rig,
    module,
    select_only,
    set_keys,
    take_contents,
    turns,
    update,
    walk_keys,
)

SOME = [1, 15, 30]


def span(rig):
    update()
    assert rig.lmaik.action.frame_range[:] == (rig.lmaik.frame_start, rig.lmaik.frame_end)
    return rig.lmaik.frame_start, rig.lmaik.frame_end


def test_the_range_follows_the_keys_until_it_is_set(standing):
    assert span(standing) == (1, 50)
    key(standing.lmaik.left_hand, "location", {30: (0.3, 0, 1)})
    assert span(standing) == (1, 30)
    key(standing.lmaik.left_hand, "location", {-10: (0.3, 0, 1), 80: (0.3, 0, 1)})
    assert span(standing) == (-10, 80)
    standing.lmaik.frame_end = 80
    key(standing.lmaik.left_hand, "location", {-20: (0.3, 0, 1), 90: (0.3, 0, 1)})
    assert span(standing) == (-20, 80)
    standing.lmaik.end_follows = True
    assert span(standing) == (-20, 90)
    standing.lmaik.frame_start = 200
    assert span(standing) == (200, 249)


def stays_on_a_touch(rig):
    """Whether the take is already what the next bake gives."""
    update()
    before = heads(rig, BODY, SOME)
    rig.lmaik.pace += 1e-4
    return gap(heads(rig, BODY, SOME), before) < 2 * MM


@pytest.mark.parametrize("linked", [False, True])
@pytest.mark.parametrize("with_empties", [False, True])
def test_a_duplicate_stays_where_it_was_put_with_its_own_keys_in_every_take(two_takes, linked, with_empties):
    rig, before, poses = two_takes, take_contents(two_takes), heads(two_takes, BODY, SOME)
    select_only(rig, *(rig.children if with_empties else ()))
    bpy.ops.object.duplicate(linked=linked)
    twin = bpy.context.object
    twin.location.x += 3
    assert stays_on_a_touch(twin) and gap(heads(twin, BODY, SOME), np.add(poses, (3, 0, 0))) < 2 * MM
    for index in (0, 1):
        twin.lmaik.take_index = index
        key(twin.lmaik.left_foot, "location", {15: (0.2, -0.5 + 0.4 * index, 0.2)})
        update()
        assert key_miss(twin) < MM
    for index in (0, 1):
        activate(rig).lmaik.take_index = index
        bpy.ops.lmaik.bake()
    assert take_contents(rig) == before and len(bpy.context.scene.objects) == 10


@pytest.mark.parametrize("end", [(0, 0, 0), (1, 0, 0)], ids=["still", "travelling"])
def test_a_character_whose_clip_keyed_its_object_can_be_moved(end):
    rig = make_rig()
    if any(end):
        add_clip(rig, "Imported")
    key(rig, "location", {20: end, 1: (0, 0, 0)})
    key_shot(rig)
    bpy.ops.lmaik.bake()
    bpy.ops.lmaik.new_take(copy=True)
    select_only(rig)
    bpy.ops.object.duplicate()
    update()
    twin = bpy.context.object
    twin.location.x += 3
    for index in (1, 0):
        update()
        twin.lmaik.take_index = index
        assert stays_on_a_touch(twin)
        assert gap(heads(twin, BODY, SOME) - heads(rig, BODY, SOME), (3, 0, 0)) < 2 * MM


def test_a_moved_character_takes_its_keys_along_with_no_bake(two_takes, bakes):
    rig = two_takes
    key(rig.lmaik.right_hand, "rotation_euler", {30: (0.3, 0.2, 0.6)})
    rig.lmaik.right_hand_use_rotation = True
    poses, turn = heads(rig, BODY, SOME), turns(rig, ["right_hand"], [30])
    bakes.clear()
    rig.matrix_basis = placed = Matrix.LocRotScale((3, 1, 2), Euler((0, 0, 2)), (1.5, 1.5, 1.5))
    update()
    rig.lmaik.take_index = 0
    rig.lmaik.take_index = 1
    assert not bakes and stays_on_a_touch(rig)
    assert gap(heads(rig, BODY, SOME), poses @ np.array(placed)[:3, :3].T + placed.translation) < 2 * MM
    spin = np.array(placed.to_quaternion().to_matrix())
    assert abs(spin.T @ turns(rig, ["right_hand"], [30]) @ spin - turn).max() < 0.01


def test_an_animated_character_carries_its_take(walking):
    local = heads(walking, BODY, [50])
    key(walking, "location", {1: (0, 0, 0), 50: (5, 0, 1)})
    assert stays_on_a_touch(walking) and key_miss(walking) < MM
    assert gap(heads(walking, BODY, [50]), np.add(local, (5, 0, 1))) < 2 * MM


def tilt(rig):
    rig.rotation_euler.x = 0.15


def lift_off_a_set_floor(rig):
    rig.lmaik.use_floor = True
    rig.location.z = 0.3


def move_away_from_loose_keys(rig):
    rig.lmaik.left_foot.parent = rig.lmaik.right_foot.parent = None
    update()
    rig.location.x = 0.3


def move_the_root_bone(rig):
    rig.pose.bones["Root"].location.x = 1


def key_the_root_bone(rig):
    key(rig.pose.bones["Root"], "location", {1: (0, 0, 0), 50: (1, 0, 0)})


def lengthen_the_legs(rig):
    bpy.ops.object.mode_set(mode="EDIT")
    for name in ("LeftUpLeg", "RightUpLeg"):
        rig.data.edit_bones[name].head.z += 0.08
    bpy.ops.object.mode_set(mode="OBJECT")


def change_a_rotation_mode(rig):
    rig.pose.bones["LeftUpLeg"].rotation_mode = "XYZ"


def scale_and_apply(rig):
    rig.location.x, rig.rotation_euler.z, rig.scale = 2, 1, (1.5, 1.5, 1.5)
    update()
    before = heads(rig, BODY, SOME)
    select_only(rig)
    bpy.ops.object.transform_apply()
    update()
    assert gap(heads(rig, BODY, SOME), before) < 2 * MM


@pytest.mark.parametrize(
    "edit",
    [
        tilt,
        lift_off_a_set_floor,
        move_away_from_loose_keys,
        move_the_root_bone,
        key_the_root_bone,
        lengthen_the_legs,
        change_a_rotation_mode,
        scale_and_apply,
    ],
)
def test_no_take_jumps_on_a_touch_after_the_rig_was_edited(edit):
    rig = make_rig(with_root(human()))
    bpy.ops.lmaik.setup()
    set_keys(rig, walk_keys(1))
    bpy.ops.lmaik.bake()
    bpy.ops.lmaik.new_take(copy=True)
    edit(rig)
    assert stays_on_a_touch(rig) and key_miss(rig) < MM
    start = heads(rig, ["left_foot"], [1])
    rig.lmaik.take_index = 0
    assert stays_on_a_touch(rig) and key_miss(rig) < MM
    assert edit is not scale_and_apply or gap(heads(rig, ["left_foot"], [1]), start) < MM


@pytest.mark.parametrize("mode", ["OBJECT", "EDIT"])
def test_renamed_bones_are_followed_in_every_take(two_takes, bakes, mode):
    rig, poses = two_takes, []
    for index in (0, 1):
        rig.lmaik.take_index = index
        poses.append(heads(rig, BODY, SOME))
    actions = bpy.data.actions.keys()
    bpy.ops.object.mode_set(mode=mode)
    bones = rig.data.edit_bones if mode == "EDIT" else rig.data.bones
    for old, new in (("Hips", 'Pel"vis'), ("LeftArm", "Spare"), ("RightArm", "LeftArm"), ("Spare", "RightArm")):
        bones[old].name = new
    bpy.ops.object.mode_set(mode="OBJECT")
    update()
    assert (rig.lmaik.bones.hips, rig.lmaik.bones.left_upper_arm) == ('Pel"vis', "RightArm")
    for index in (0, 1):
        rig.lmaik.take_index = index
        assert gap(heads(rig, BODY, SOME), poses[index]) < 1e-5
    assert not bakes
    for index in (0, 1):
        rig.lmaik.take_index = index
        assert stays_on_a_touch(rig) and not module("addon.live.watch").problem(rig)
    assert bpy.data.actions.keys() == actions


def warnings_of(rig):
    with module("addon.live.watch").suspended():
        return module("addon.bake.baking").bake(bpy.context.scene, rig)


def test_a_hold_that_the_body_walks_away_from_is_reported(walking, drawn):
    hold = (-0.3, -0.1, 1.0)
    there_and_back = {foot: {1: keys[1], 25: keys[50], 50: keys[1]} for foot, keys in walk_keys(2).items()}
    set_keys(walking, {**there_and_back, "right_hand": {1: hold, 50: hold}})
    (warning,) = warnings_of(walking)
    gaps = np.linalg.norm(heads(walking, ["right_hand"])[:, 0] - hold, axis=-1)
    assert warning == f"Right Hand is {100 * gaps.max():.1f} cm off its hold on frame {gaps.argmax() + 1}"
    assert warning in drawn("LMAIK_PT_main")
    walking.lmaik.right_hand_influence = 0
    assert not warnings_of(walking)


@pytest.mark.parametrize("how", ["constraint", "muted curve", "keyed scale"])
def test_a_key_that_only_the_played_rig_misses_is_reported(baked, how):
    assert not warnings_of(baked)
    arm = baked.pose.bones["RightArm"]
    if how == "constraint":
        limit = arm.constraints.new("LIMIT_ROTATION")
        limit.use_limit_x = limit.use_limit_z = True
        limit.owner_space = "LOCAL"
    elif how == "muted curve":
        for index in range(4):
            curves(baked)['pose.bones["RightArm"].rotation_quaternion', index].mute = True
    else:
        key(arm, "scale", {1: (1, 1, 1), 25: (1.5, 1.5, 1.5)})
    warning = warnings_of(baked)[-1]
    assert warning.startswith(f"Right Hand is {100 * key_miss(baked):.1f} cm off its key as the rig plays it")


def test_the_empties_live_in_the_characters_collection(walking):
    bpy.ops.lmaik.select_target(target="head")
    assert len(bpy.data.collections["Cast"].objects) == 6 and not bpy.context.scene.collection.objects
