"""Object > Apply and new rotation modes, under takes that have a base, pose keys and polish."""

import bpy
import numpy as np
import pytest
from humanoid import human, with_root
from mathutils import Euler
from scenes import (
    MM,
    activate,
    add_clip,
    contents,
    curves,
    degrees,
    gap,
    heads,
    key,
    make_rig,
    play_action,
    reopen,
    select_only,
    set_keys,
    turns,
    update,
    walk_clip,
    walk_keys,
)

FRAMES = range(1, 51, 3)
FINGER = "LeftHandIndex1"


def motion(rig):
    """Every bone's head, and the skin's turn about it."""
    return heads(rig, frames=FRAMES), turns(rig, rig.pose.bones.keys(), FRAMES)


def assert_same(one, other, radians=0.01):
    assert gap(one[0], other[0]) < MM and (abs(one[1] - other[1]).max(axis=(2, 3)) < radians).all()


def key_pose(rig, frame, slide=0.02):
    bpy.context.scene.frame_set(frame)
    for bone in map(rig.pose.bones.get, ("RightArm", "Head", FINGER)):
        bone.matrix_basis = bone.matrix_basis @ Euler((0.5, 0.2, 0.3)).to_matrix().to_4x4()
    rig.pose.bones[FINGER].location.x += slide
    bpy.ops.lmaik.key_pose()


def restyled(rig):
    walk_clip(rig)
    if root := rig.pose.bones.get("Root"):
        root.location = 0.3, 0.2, 0  # which the clip has no keys for
    bpy.ops.lmaik.restyle()
    rig.lmaik.preset = "sadness"


def posed(rig):
    bpy.ops.lmaik.setup()
    set_keys(rig, walk_keys(2))
    bpy.ops.lmaik.bake()
    key_pose(rig, 25)


def polished(rig):
    """With one edit that a bake has taken in, and one that none has seen yet."""
    restyled(rig)
    key_pose(rig, 25)
    for axis in (0, 2):
        bpy.ops.lmaik.bake()
        for point in curves(rig)['pose.bones["Hips"].location', axis].keyframe_points:
            point.co.y += 0.05
    rig.lmaik.action.update_tag()


def resize(rig):
    rig.scale = 2.5, 2.5, 2.5


def place(rig):
    rig.location, rig.rotation_euler.z, rig.scale = (2, 1, 0.5), 1, (0.4, 0.4, 0.4)


def mirror(rig):
    rig.scale = -1.5, 1.5, 1.5


def apply(rig, **parts):
    select_only(rig)
    bpy.ops.object.transform_apply(**parts)
    update()


@pytest.mark.parametrize("move", [resize, place])
@pytest.mark.parametrize("start", [restyled, posed, polished])
def test_applying_the_transform_keeps_every_take_in_the_world(start, move, tmp_path):
    start(rig := make_rig(with_root(human())))
    clip = contents(bpy.data.actions.get("Walk"))
    bpy.ops.lmaik.new_take(copy=True)
    move(rig)
    update()
    before = motion(rig)
    apply(rig)
    assert_same(motion(rig), before)
    rig = reopen(tmp_path)
    rig.lmaik.live, rig.lmaik.take_index = False, 0
    assert_same(motion(rig), before)  # as an export of all takes finds it
    bpy.ops.lmaik.bake()
    assert_same(motion(rig), before)
    assert contents(bpy.data.actions.get("Walk")) == clip
    assert not [action for action in bpy.data.actions if "Earlier" in action.name]


def rename_bones(rig):
    for bone in rig.data.bones:
        bone.name = f"new {bone.name}"


def turn_to_euler(rig):
    for bone in rig.pose.bones:
        bone.rotation_mode = "ZXY"


@pytest.mark.parametrize("edit", [rename_bones, turn_to_euler, apply])
def test_a_move_from_an_action_is_baked_alike_after_an_edit_to_the_rig(edit):
    walk_clip(rig := make_rig())
    bpy.ops.lmaik.new_take()
    resize(rig)
    bpy.ops.lmaik.add_move(name="Walk", frame_start=1)
    bpy.ops.lmaik.bake()
    before = motion(rig)
    edit(rig)
    update()
    bpy.ops.lmaik.bake()
    assert_same(motion(rig), before)


def test_applying_a_turn_keeps_hips_whose_location_is_in_the_armatures_axes():
    restyled(rig := make_rig(edit=lambda bone: setattr(bone, "use_local_location", False)))
    place(rig)
    update()
    before = motion(rig)
    apply(rig)
    assert_same(motion(rig), before)


def test_applying_a_turn_leaves_the_take_on_the_animators_own_clip():
    restyled(rig := make_rig())
    rig.rotation_euler.z = 1
    update()
    apply(rig)
    assert rig.lmaik.base.name == "Walk"


def test_applying_a_mirror_keeps_the_clip():
    walk_clip(rig := make_rig())
    bpy.ops.lmaik.restyle()
    mirror(rig)
    update()
    before = motion(rig)
    apply(rig)
    assert_same(motion(rig), before)
    bpy.ops.lmaik.bake()
    assert_same(motion(rig), before)


def test_applying_the_scale_keeps_a_clip_that_moves_the_object_and_has_noise():
    walk_clip(rig := make_rig())
    key(rig, "location", {1: (0, 0, 0), 50: (1, 0, 0)})
    curves(rig)['pose.bones["Hips"].location', 0].modifiers.new("NOISE").strength = 0.1
    resize(rig)
    bpy.ops.lmaik.restyle()
    before = motion(rig)
    apply(rig, location=False, rotation=False)
    assert_same(motion(rig), before)


def test_applying_the_scale_of_a_duplicate_spares_the_original():
    polished(rig := make_rig())
    before = motion(rig)
    select_only(rig)
    bpy.ops.object.duplicate()
    resize(copy := bpy.context.object)
    update()
    apply(copy)
    activate(rig)
    bpy.ops.lmaik.bake()
    assert_same(motion(rig), before)
    assert gap(heads(copy, frames=FRAMES), 2.5 * before[0]) < 2.5 * MM


def set_modes(rig, mode):
    for bone in rig.pose.bones:
        bone.rotation_mode = mode
    update()


@pytest.mark.parametrize("start", [restyled, posed, polished])
def test_new_rotation_modes_keep_every_take(start):
    start(rig := make_rig())
    clip = contents(bpy.data.actions.get("Walk"))
    bpy.ops.lmaik.new_take(copy=True)
    before = motion(rig)
    for mode in ("XYZ", "ZXY", "AXIS_ANGLE", "QUATERNION", "YZX"):
        set_modes(rig, mode)
        assert_same(motion(rig), before)
    rig.lmaik.live, rig.lmaik.take_index = False, 0
    assert_same(motion(rig), before)
    bpy.ops.lmaik.bake()
    # Over a base, a finger is eased into its pose channel by channel, which takes another way in another mode.
    is_eased = np.outer(np.array(FRAMES) != 25, [bone.name == FINGER for bone in rig.pose.bones])
    assert_same(motion(rig), before, np.where(is_eased, 0.05, 0.01))
    assert contents(bpy.data.actions.get("Walk")) == clip
    assert not [action for action in bpy.data.actions if "Earlier" in action.name]


def test_a_new_rotation_mode_keeps_a_whole_turn_and_the_pose_that_the_clip_has_no_keys_for():
    set_modes(rig := make_rig(), "XYZ")
    key(rig.pose.bones["RightArm"], "rotation_euler", {1: (0, 0, 0), 50: (2 * np.pi, 0, 0)})
    rig.pose.bones["LeftArm"].rotation_euler = -1, 0.3, 0.2
    rig.pose.bones["Head"].rotation_euler = 0.2, 0.3, 0.2
    rig.pose.bones["Head"].keyframe_insert("rotation_euler", index=0, frame=1)
    bpy.ops.lmaik.restyle()
    before = motion(rig)
    set_modes(rig, "QUATERNION")
    assert_same(motion(rig), before)


def test_a_clip_that_was_keyed_in_other_modes_is_restyled_as_it_was_keyed():
    clip = add_clip(rig := make_rig(), "Wave", 0.1)
    before, kept = motion(rig), contents(clip)
    set_modes(rig, "ZYX")
    play_action(rig, None)
    rig.lmaik.clip = clip
    bpy.ops.lmaik.restyle()
    assert gap(heads(rig, frames=FRAMES[:7]), before[0][:7]) < MM and contents(clip) == kept


@pytest.mark.parametrize("edit", [lambda rig: set_modes(rig, "XYZ"), lambda rig: (resize(rig), update(), apply(rig))])
def test_a_converted_pose_still_takes_its_fingers_along_and_the_grip_still_works(walking, edit):
    plain = turns(walking, [FINGER], FRAMES)
    key_pose(walking, 25, slide=0)
    edit(walking)
    bpy.context.scene.frame_set(25)
    bpy.ops.lmaik.remove_pose()
    assert degrees(turns(walking, [FINGER], FRAMES), plain).max() < 0.2
    fingers = [FINGER, "RightHandIndex1"]
    relaxed = turns(walking, fingers, [25])
    walking.lmaik.left_grip = walking.lmaik.right_grip = 1
    assert degrees(turns(walking, fingers, [25]), relaxed).min() > 20
