"""Curves that play right, and an animator's other work that is never lost."""

import json
from math import cos, pi, sin

import bpy
import numpy as np
import pytest
from humanoid import human, with_root
from scenes import (
    MM,
    action_curves,
    activate,
    add_clip,
    bake_and_miss,
    contents,
    curves,
    degrees,
    gap,
    heads,
    in_another_blender,
    key,
    key_miss,
    key_shot,
    make_rig,
    matrices,
    play_action,
    reopen,
    reset,
    set_keys,
    turns,
)
from test_export import reimport

MODES = ("QUATERNION", "ZYX", "AXIS_ANGLE", "XYZ", "XZY", "YXZ", "YZX", "ZXY")
FINGER = 'pose.bones["LeftHandIndex1"].rotation_quaternion'


def test_rotation_modes_survive_and_older_actions_still_play(baked):
    expected = matrices(baked)
    for number, bone in enumerate(baked.pose.bones):
        bone.rotation_mode = MODES[number % len(MODES)]
    play_action(baked, None)
    key(baked.pose.bones["Spine"], "rotation_euler", {1: (0, 0, 0), 50: (1, 0.5, 0)})
    older = baked.animation_data.action
    bpy.ops.lmaik.bake()
    assert [bone.rotation_mode for bone in baked.pose.bones] == [
        MODES[n % len(MODES)] for n in range(len(baked.pose.bones))
    ]
    assert abs(matrices(baked) - expected).max() < 1e-4
    assert ('pose.bones["Spine"].rotation_quaternion', 0) not in curves(baked)
    play_action(baked, older)
    bpy.context.scene.frame_set(50)
    assert baked.pose.bones["Spine"].matrix_basis.to_euler("ZYX")[:] == pytest.approx((1, 0.5, 0), abs=1e-5)


@pytest.mark.parametrize(
    ("mode", "suffix"),
    [("QUATERNION", ".fbx"), ("QUATERNION", ".bvh"), ("XYZ", ".glb"), ("YXZ", ""), ("AXIS_ANGLE", "")],
)
def test_two_full_turns_never_flip_between_frames_or_after_export(rig, tmp_path, mode, suffix):
    for bone in rig.pose.bones:
        bone.rotation_mode = mode
    places = {
        "left_hand": (0.3, 1.0),
        "right_hand": (-0.3, 1.0),
        "left_foot": (0.12, 0.08),
        "right_foot": (-0.12, 0.08),
    }
    angles = {1 + 12 * step: step * pi / 4 for step in range(17)}
    set_keys(
        rig, {name: {f: (r * cos(a), r * sin(a), z) for f, a in angles.items()} for name, (r, z) in places.items()}
    )
    rig.lmaik.frame_end = 193
    assert bake_and_miss(rig) < MM
    if suffix:
        bpy.ops.lmaik.export(filepath=str(tmp_path / f"turns{suffix}"))
        rig = reimport(tmp_path / f"turns{suffix}")
    start = rig.animation_data.action.frame_range[0]
    poses = turns(rig, ["Hips", "Head", "LeftForeArm", "RightFoot"], start + np.arange(0, 192.1, 0.5))
    assert degrees(poses[1:], poses[:-1]).max() < 30
    heading = np.unwrap(np.arctan2(poses[:, 0, 1, 0], poses[:, 0, 0, 0]))
    assert heading[-1] - heading[0] == pytest.approx(4 * pi, abs=1)


def test_a_rebake_plays_and_piles_up_nothing(baked):
    baked.lmaik.live = False
    actions, count, upright = bpy.data.actions.keys(), len(curves(baked)), heads(baked, ["head"])
    baked.lmaik.vertical = 0.1
    assert gap(heads(baked, ["head"]), upright) == 0
    assert bake_and_miss(baked) < MM
    assert (heads(baked, ["head"]) - upright)[..., 2].mean() < -0.02
    assert (bpy.data.actions.keys(), len(curves(baked))) == (actions, count)


@pytest.mark.parametrize("tracks", [0, 76])
def test_earlier_actions_survive_a_save_and_do_not_bleed(tmp_path, tracks):
    rig = make_rig(with_root(human()))
    keys = key_shot(rig)
    bpy.ops.lmaik.bake()
    clean = matrices(rig)
    reset()
    rig = make_rig(with_root(human()))
    bpy.ops.lmaik.setup()
    set_keys(rig, keys)
    clip = add_clip(rig, "Imported")
    key(rig, "location", {1: (0, 0, 0), 20: (1, 0, 0)})
    bpy.context.scene.frame_set(1)
    for _ in range(tracks):
        rig.animation_data.nla_tracks.new().strips.new("Clip", 1, clip.copy())
    rig.animation_data.action_blend_type = "COMBINE" if tracks else "REPLACE"
    earlier = {action.name: contents(action) for action in bpy.data.actions if action.users}
    bpy.ops.lmaik.bake()
    rig = reopen(tmp_path)
    assert {name: contents(bpy.data.actions[name]) for name in earlier} == earlier
    assert abs(matrices(rig) - clean).max() < 1e-4
    assert [track.mute for track in rig.animation_data.nla_tracks] == [True] * tracks
    actions = len(bpy.data.actions)
    assert bake_and_miss(rig) < MM and len(bpy.data.actions) == actions


@pytest.mark.parametrize("first", [True, False], ids=["before the first bake", "after it"])
def test_keyed_sliders_and_fingers_stay(rig, first):
    if not first:
        bpy.ops.lmaik.bake()
    key(rig.lmaik, "vertical", {1: 0.9, 50: 0.1})
    key(rig.pose.bones["LeftHandIndex1"], "rotation_quaternion", {1: (1, 0, 0, 0), 30: (1, 0.5, 0, 0)})
    curves(rig)[FINGER, 1].modifiers.new("NOISE").strength = 0.25
    theirs = {channel: keys for channel, keys in contents(rig.animation_data.action).items() if len(keys) == 2}
    for _ in range(2):
        bpy.ops.lmaik.bake()
    assert len(theirs) == 5 and theirs.items() <= contents(rig.animation_data.action).items()
    assert curves(rig)[FINGER, 1].modifiers[0].strength == 0.25
    assert not [action for action in bpy.data.actions if "Earlier" in action.name]


@pytest.mark.builds
def test_a_take_pushed_down_to_the_nla_is_left_alone(baked):
    take, before = baked.lmaik.action, contents(baked.lmaik.action)
    baked.animation_data.nla_tracks.new().strips.new("Take", 1, take)
    play_action(baked, None)
    baked.lmaik.vertical = 0.1
    assert bake_and_miss(baked) < MM
    assert contents(take) == before and baked.animation_data.action != take


def test_a_deleted_empty_frees_its_effector_and_a_renamed_one_does_not(baked):
    baked.lmaik.right_hand.name = "Anything"
    assert bake_and_miss(baked) < MM
    reach = heads(baked, ["right_hand"], [25])
    bpy.ops.object.select_all(action="DESELECT")
    activate(baked.lmaik.right_hand)
    bpy.ops.object.delete()
    activate(baked)
    bpy.ops.lmaik.bake()
    assert gap(heads(baked, ["right_hand"], [25]), reach) > 0.2
    bpy.ops.lmaik.setup()
    assert baked.lmaik.right_hand.name in bpy.context.scene.objects


@pytest.mark.parametrize("linked", [False, True])
def test_a_duplicate_and_its_original_never_write_to_each_other(baked, linked):
    bpy.ops.object.select_all(action="DESELECT")
    activate(baked)
    bpy.ops.object.duplicate(linked=linked)
    twin = bpy.context.object
    for changed, other in ((twin, baked), (baked, twin)):
        before = contents(other.animation_data.action)
        changed.lmaik.vertical -= 0.3
        assert bake_and_miss(changed) < MM
        assert contents(other.animation_data.action) == before
    activate(twin)
    bpy.ops.lmaik.setup()
    key(twin.lmaik.left_hand, "location", {25: (0.3, -0.3, 1.3)})
    assert len(curves(baked.lmaik.left_hand)["location", 0].keyframe_points) == 2


def test_another_file_with_the_same_names_starts_afresh(baked):
    reset()
    rig = make_rig()
    rig.scale = (2, 2, 2)
    key_shot(rig)
    rig.lmaik.vertical = 0.2
    assert rig.animation_data is None
    assert bake_and_miss(rig) < MM


@pytest.mark.skipif(not bpy.app.binary_path, reason="the bpy wheel has no languages")
def test_blender_in_japanese():
    view = bpy.context.preferences.view
    before = view.language, view.use_translate_new_dataname
    view.language, view.use_translate_new_dataname = "ja_JP", True
    try:
        bpy.ops.lmaik.add_mannequin()
        rig = bpy.context.object
        key_shot(rig)
        assert bake_and_miss(rig) < MM
        rig.lmaik.preset = "sadness"
        assert key_miss(rig) < MM and len(action_curves(rig.lmaik.action)) > 80
    finally:
        view.language, view.use_translate_new_dataname = before


@pytest.mark.parametrize(("fps", "base"), [(30, 1.001), (60, 1)])
def test_the_frame_rate_does_not_change_the_motion(rig, fps, base):
    def gesture(fps, base):
        bpy.context.scene.render.fps, bpy.context.scene.render.fps_base = fps, base
        hand = {0: (-0.3, 0, 0.95), fps: (-0.3, -0.35, 1.5), 2 * fps: (-0.3, 0, 0.95)}
        set_keys(
            rig,
            {
                "right_hand": hand,
                "left_hand": {},
                "left_foot": {0: (0.09, 0, 0.08)},
                "right_foot": {0: (-0.09, 0, 0.08)},
            },
        )
        rig.lmaik.frame_start, rig.lmaik.frame_end = 0, 2 * fps
        bpy.ops.lmaik.bake()
        return heads(rig, frames=np.linspace(0, 2 * fps, 13))

    reference = gesture(24, 1)
    same, slower = (np.linalg.norm(gesture(fps, base * k) - reference, axis=-1).mean() for k in (1, fps / 24))
    assert same < 5 * MM and same < slower / 2


def test_a_baked_file_plays_without_the_add_on(baked, tmp_path):
    key(baked.lmaik, "pace", {1: 0.2, 50: 0.9})
    bpy.ops.lmaik.bake()
    expected = heads(baked)
    reopen(tmp_path)
    script = (
        "import bpy, json; rig = bpy.data.objects['Hero']; assert not hasattr(rig, 'lmaik');"
        "bpy.context.scene.frame_set(25); bpy.ops.wm.save_mainfile();"
        "print('HEADS', json.dumps([bone.head[:] for bone in rig.pose.bones]))"
    )
    (tmp_path / "play.py").write_text(f"import bpy; bpy.ops.wm.open_mainfile(filepath={bpy.data.filepath!r})\n{script}")
    output = in_another_blender(tmp_path / "play.py", BLENDER_USER_RESOURCES=str(tmp_path / "another profile"))
    assert gap(json.loads(output.partition("HEADS")[2].splitlines()[0]), expected[24]) < 1e-6

    bpy.ops.wm.open_mainfile(filepath=bpy.data.filepath)  # saved there, and still ours to rebake
    actions = len(bpy.data.actions)
    assert bake_and_miss(bpy.context.object) < MM and len(bpy.data.actions) == actions
