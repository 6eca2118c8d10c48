"""The main job, and what happens when it cannot be done."""

from pathlib import Path

import bpy
import numpy as np
import pytest
from scenes import (
    EFFECTORS,
    MM,
    activate,
    add_clip,
    add_empty,
    bake_and_miss,
    contents,
    curves,
    gap,
    heads,
    key,
    key_miss,
    keyed_bones,
    make_rig,
    module,
    record_of,
    reopen,
    rest_head,
    scene_state,
)


def test_set_up_puts_an_empty_on_each_wrist_and_ankle_once():
    rig = make_rig()
    rig.location, rig.rotation_euler.z = (3, 2, 1), 1
    for _ in range(2):
        bpy.ops.lmaik.setup()
    assert len(bpy.data.objects) == 5
    for effector in EFFECTORS:
        assert gap(getattr(rig.lmaik, effector).location, rest_head(rig, effector)) < 1e-5


def test_bake_meets_the_keys_and_holds_the_planted_foot(rig):
    assert bake_and_miss(rig) < 0.1 * MM
    assert gap(heads(rig, ["left_foot"]), rest_head(rig, "left_foot")) < 0.1 * MM
    assert [path for path, index in curves(rig) if path.endswith("location") and not index] == [
        'pose.bones["Hips"].location'
    ]


def test_operators_work_from_an_empty_and_in_pose_mode(rig):
    activate(rig.lmaik.left_foot)
    bpy.ops.lmaik.bake()
    assert key_miss(rig) < MM
    activate(rig)
    bpy.ops.object.mode_set(mode="POSE")
    rig.lmaik.live, rig.lmaik.vertical = False, 0.1
    assert bake_and_miss(rig) < MM


@pytest.mark.parametrize(("start", "end"), [(-20, 10), (25, 25), (24, 26), (1000, 1100)])
def test_any_frame_range(baked, start, end):
    baked.lmaik.frame_start, baked.lmaik.frame_end = start, end
    bpy.ops.lmaik.bake()
    spans = {(keys[0][0], keys[-1][0], len(keys)) for keys in contents(baked.lmaik.action).values()}
    assert spans == {(start, end, end - start + 1), (start, start, 1)}  # the body's, and the fingers'


def test_keys_between_frames_and_on_one_axis_are_met(rig):
    hand = rig.lmaik.right_hand
    for curve in curves(hand).values():
        curve.keyframe_points[1].co.x = 25.3
    hand.location.z = 1.1
    hand.keyframe_insert("location", index=2, frame=38)
    bpy.ops.lmaik.bake()
    for frame, time in ((25, 25.3), (38, 38)):
        assert gap(heads(rig, ["right_hand"], [frame]), [curve.evaluate(time) for curve in curves(hand).values()]) < MM


def test_a_key_out_of_reach_bakes_with_a_warning(rig):
    key(rig.lmaik.right_hand, "location", {25: (-3, 0, 1.4)})
    (warning,) = module("addon.bake.baking").bake(bpy.context.scene, rig)
    assert warning.startswith("Right Hand is ") and warning.endswith("cm out of reach on frame 25")


def test_a_miss_that_was_stored_without_its_cause_is_out_of_reach(rig):
    bpy.ops.lmaik.bake()
    rig.lmaik.action["lmaik_bake"]["misses"] = '[["left_hand", 25, 0.5, [1, 2, 3]]]'
    trace = record_of(rig.lmaik.action).trace
    assert module("addon.bake.misses").describe_misses(bpy.context.scene, trace.misses) == [
        "Left Hand is 50.0 cm out of reach on frame 25"
    ]
    assert module("addon.ui.overlay").strokes(trace, [])


def test_a_corrected_mapping_is_used_and_saved(rig, tmp_path):
    rig.lmaik.bones.left_toe, rig.lmaik.bones.left_hand = "", "LeftHandIndex1"
    rig = reopen(tmp_path)
    bpy.ops.lmaik.setup()
    assert bake_and_miss(rig) < MM
    assert "LeftHandIndex1" in keyed_bones(rig) and "LeftToeBase" not in keyed_bones(rig)
    bpy.ops.lmaik.remap()
    assert (rig.lmaik.bones.left_toe, rig.lmaik.bones.left_hand) == ("LeftToeBase", "LeftHand")


def test_a_renamed_bone_is_found_again(baked):
    baked.data.bones["LeftForeArm"].name = 'Left "Fore" Arm\\'
    assert bake_and_miss(baked) < MM


def test_a_chosen_model_file_is_read(rig, tmp_path):
    (tmp_path / "ours.safetensors").write_bytes(module("lmaik_core.model").shipped_model_path().read_bytes())
    (tmp_path / "broken.safetensors").write_bytes(b"not a model")
    rig = reopen(tmp_path)
    rig.lmaik.model_path = "//broken.safetensors"
    with pytest.raises(RuntimeError, match=r"broken\.safetensors: not an LMA-IK model"):
        bpy.ops.lmaik.bake()
    rig.lmaik.model_path = "//ours.safetensors"
    assert bake_and_miss(rig) < MM


def reverse_range(rig):
    rig.lmaik.frame_start, rig.lmaik.frame_end = 60, 50


def huge_range(rig):
    rig.lmaik.frame_end = 2_000_000_000


def squash(rig):
    rig.scale.z = 2


def solo_a_track(rig):
    rig.animation_data.nla_tracks.new().is_solo = True


def edit_mode(rig):
    bpy.ops.object.mode_set(mode="EDIT")


def map_twice(rig):
    rig.lmaik.bones.left_shin = "RightLeg"


def disable_constrained_empty(rig):
    rig.lmaik.left_hand.constraints.new("COPY_LOCATION").target = add_empty()
    rig.lmaik.left_hand.hide_viewport = True


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (reverse_range, "before the first"),
        (huge_range, "limit"),
        (squash, "Apply > Scale"),
        (solo_a_track, "soloed"),
        (edit_mode, "Edit Mode"),
        (map_twice, "RightLeg"),
        (disable_constrained_empty, "disabled in viewports"),
    ],
)
def test_bad_input_gets_a_sentence_and_changes_nothing(rig, spoil, message):
    add_clip(rig, "Imported")
    spoil(rig)
    before = scene_state()
    with pytest.raises(RuntimeError, match=message) as error:
        bpy.ops.lmaik.bake()
    assert "Traceback" not in str(error.value)
    assert scene_state() == before


def test_bake_before_set_up_says_so():
    make_rig()
    with pytest.raises(RuntimeError, match="press Set Up"):
        bpy.ops.lmaik.bake()


@pytest.mark.parametrize("step", ["read_shot", "channel_values", "_quieten", "find_misses"])
@pytest.mark.parametrize("history", ["imported", "baked", "edited", "reduced", "elsewhere"])
def test_an_interrupted_bake_leaves_the_scene_as_it_was(rig, monkeypatch, step, history):
    rig.lmaik.live, rig.lmaik.use_reduce = False, history == "reduced"
    if history != "imported":
        bpy.ops.lmaik.bake()
    if history in {"imported", "elsewhere"}:
        add_clip(rig, "Imported")
        key(rig.lmaik, "pace", {1: 0.2, 50: 0.8})
    if history == "edited":
        next(iter(curves(rig).values())).keyframe_points[3].co.y += 0.1
    rig.lmaik.vertical, rig.lmaik.frame_end, rig.pose.bones["Neck"].rotation_mode = 0.1, 70, "XYZ"
    rig.lmaik.bones.left_toe = ""  # so that the bake has curves to remove
    bpy.context.view_layer.update()  # the take is converted to the new mode here, which is no part of a bake
    bpy.context.scene.frame_set(7)
    before = scene_state()

    def interrupt(*_):
        raise KeyboardInterrupt

    baking = module("addon.bake.baking")
    monkeypatch.setattr(baking, step, interrupt)
    with pytest.raises(KeyboardInterrupt):
        baking.bake(bpy.context.scene, rig)
    assert scene_state() == before
    monkeypatch.undo()
    baking.bake(bpy.context.scene, rig)
    assert bool(record_of(rig.lmaik.action).polish[""]) == (history == "edited")
    assert ('pose.bones["LeftToeBase"].rotation_quaternion', 0) not in curves(rig)


@pytest.mark.builds
def test_bake_is_one_undo_step(rig):
    add_clip(rig, "Imported")
    bpy.ops.ed.undo_push()
    before = scene_state()
    bpy.ops.lmaik.bake("EXEC_DEFAULT", True)
    after = heads(rig, frames=[25])
    bpy.ops.ed.undo()
    assert scene_state() == before
    bpy.ops.ed.redo()
    assert np.array_equal(heads(bpy.data.objects["Hero"], frames=[25]), after)


def test_a_bone_chosen_before_set_up_guides_the_rest():
    rig = make_rig()
    rig.lmaik.bones.chest = "Spine1"
    bpy.ops.lmaik.setup()
    assert (rig.lmaik.bones.chest, rig.lmaik.bones.left_toe) == ("Spine1", "LeftToeBase")


def test_a_file_from_the_first_release_opens_whole():
    """Never save this file again: it stands for the ones that users have."""
    bpy.ops.wm.open_mainfile(filepath=str(Path(__file__).parent / "fixtures" / "release-0.1.blend"))
    rig = bpy.data.objects["Hero"]
    stored = {
        "preset": "sadness",
        "strength": 0.75,
        "frame_start": 2,
        "frame_end": 40,
        "seed": 3,
        "loop": False,
        "live": False,
    }
    stored |= {"use_floor": True, "floor": 0, "use_reduce": True, "tolerance": 20, "show_paths": False}
    stored |= {"left_hand_path": "LOOSE", "left_foot_path": "CURVE", "right_hand_use_rotation": True}
    assert {name: getattr(rig.lmaik, name) for name in stored} == stored
    assert [take.action for take in rig.lmaik.takes] == [rig.animation_data.action]
    assert (rig.lmaik.bones.left_toe, rig.lmaik.bones.right_toe, rig.lmaik.look_at.name) == (
        "",
        "RightToeBase",
        "Look At",
    )
    assert gap(heads(rig, ["right_hand"], [25]), rig.lmaik.right_hand.location) < MM
    assert record_of(rig.lmaik.action).trace.paths.shape == (39, 5, 3)
    actions = bpy.data.actions.keys()
    activate(rig)
    bpy.ops.lmaik.bake()
    assert bpy.data.actions.keys() == actions and ("lmaik.pace", 0) in curves(rig)
