"""Moves on a take: built in, or from an action or a file."""

import bpy
import pytest
from scenes import BODY, MM, contents, gap, heads, key, module, play_action, reopen, scene_state, update


def add(name, frame=20, **options):
    bpy.context.scene.frame_set(frame)
    assert bpy.ops.lmaik.add_move(name=name, **options) == {"FINISHED"}
    return bpy.context.object.lmaik.moves[-1]


def raised(rig, side="right"):
    """The frames on which a wrist is above its shoulder."""
    frames = range(rig.lmaik.frame_start, rig.lmaik.frame_end + 1, 2)
    wrist, shoulder = heads(rig, [f"{side}_hand", f"{side}_upper_arm"], frames)[..., 2].T
    return [frame for frame, is_up in zip(frames, wrist > shoulder, strict=True) if is_up]


@pytest.mark.builds
def test_a_move_is_played_from_its_frame_and_live_follows_it(standing, drawn):
    move = add("wave")
    length, first = move.frame_end - move.frame_start, raised(standing)[0]
    assert standing.lmaik.frame_end == move.frame_end > 50 and 20 < first < 50 and not raised(standing, "left")
    assert f"Source: {move.source}" in drawn("LMAIK_PT_staging") and move.source

    move.frame_start, move.side = 60, "LEFT"
    assert standing.lmaik.frame_end == 60 + length and abs(raised(standing, "left")[0] - first - 40) <= 2
    move.frame_end = 60 + 2 * length
    assert raised(standing, "left")[-1] > 60 + length
    bpy.ops.lmaik.remove_move()
    assert standing.lmaik.frame_end == 50 and not raised(standing, "left")


def test_moves_belong_to_their_take(standing, tmp_path):
    add("wave")
    bpy.ops.lmaik.new_take(name="Copy", copy=True)
    standing.lmaik.moves[0].frame_start = 30
    bpy.ops.lmaik.mirror_take()
    assert raised(standing, "left") and not raised(standing)
    bpy.ops.lmaik.new_take(name="Empty")
    rig = reopen(tmp_path)
    assert not rig.lmaik.moves
    for index, wanted in enumerate([("wave", 20, "RIGHT"), ("wave", 30, "RIGHT"), ("wave", 30, "LEFT")]):
        rig.lmaik.take_index = index
        assert [(move.name, move.frame_start, move.side) for move in rig.lmaik.moves] == [wanted]
        assert not module("addon.live.watch").problem(rig)


@pytest.mark.builds
def test_an_action_of_one_pose_is_a_move(standing):
    play_action(standing, None)
    key(standing.pose.bones["RightArm"], "rotation_quaternion", {1: (1, 0.8, 0, 0)})
    standing.animation_data.action.name = "Salute"
    bpy.ops.lmaik.bake()
    before = heads(standing, BODY, [20])
    bpy.ops.lmaik.add_move(name="Salute", frame_start=10, frame_end=30)
    bpy.ops.lmaik.bake()
    assert gap(heads(standing, BODY, [20]), before) > 0.1


def test_an_action_or_a_file_is_a_move(standing, tmp_path):
    add("wave")
    waved, clip = raised(standing), standing.lmaik.action
    bpy.ops.lmaik.export(filepath=str(tmp_path / "hello.bvh"))
    bpy.ops.lmaik.remove_take()
    clip.name, keys = "Hello", contents(clip)
    for name in (str(tmp_path / "hello.bvh"), "Hello"):
        bpy.ops.lmaik.new_take()
        move = add(name, 41)
        assert abs(raised(standing)[0] - waved[0] - 40) <= 4
        played = heads(standing, BODY, [80])
        bpy.ops.lmaik.bake()
        assert gap(heads(standing, BODY, [80]), played) < 0.1 * MM
    assert move.clip == clip and contents(clip) == keys

    bpy.data.actions.remove(clip)
    update()
    assert module("addon.takes.inputs").describe_missing(standing, bpy.context.scene) == "'Hello' is missing"
    assert gap(heads(standing, BODY, [80]), played) < 0.1 * MM


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"name": "wav"}, "wave"),
        ({"name": "wave", "frame_start": 9, "frame_end": 9}, "must end after frame 9"),
        ({"name": "nowhere.bvh"}, "nowhere.bvh"),
        ({"name": "wave", "frame_start": 2**31 - 2}, "past the limit"),
    ],
)
def test_a_bad_move_changes_nothing(standing, options, message):
    before = scene_state()
    with pytest.raises(RuntimeError, match=message):
        bpy.ops.lmaik.add_move(**options)
    assert scene_state() == before and not standing.lmaik.moves


def test_a_take_uses_the_library_that_it_names(standing, tmp_path):
    (tmp_path / "mine.npz").write_text("no library")
    standing.lmaik.library_path = str(tmp_path / "mine.npz")
    assert "mine.npz: not an LMA-IK library" in module("addon.live.watch").problem(standing)
