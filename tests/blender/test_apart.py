"""A take is what it was when you left it, whatever was done to other takes and wherever the playhead is."""

import bpy
import numpy as np
import pytest
from mathutils import Quaternion
from scenes import (
    activate,
    add_clip,
    contents,
    gap,
    heads,
    key,
    make_rig,
    matrices,
    play_action,
    push_down,
    reopen,
    select_only,
    set_keys,
    skin_of,
    take_contents,
    update,
    walk_clip,
    walk_keys,
)

FRAMES = [1, 12, 30, 50]
TAIL = "Tail"
SWITCH, SWITCH_PATH = 'Wag "it"', r'["Wag \"it\""]'


@pytest.fixture
def actor():
    """The mannequin, with a tail, a switch that turns it, and a shape key, in a baked walk."""
    bpy.ops.lmaik.add_mannequin()
    rig = bpy.context.object
    bpy.ops.object.mode_set(mode="EDIT")
    tail = rig.data.edit_bones.new(TAIL)
    tail.parent, tail.head, tail.tail = rig.data.edit_bones["Hips"], (0, 0.15, 0.95), (0, 0.5, 0.95)
    bpy.ops.object.mode_set(mode="OBJECT")
    tail = rig.pose.bones[TAIL]
    tail[SWITCH] = 0.0
    driver = tail.driver_add("location", 2).driver
    driver.type, variable = "SUM", driver.variables.new()
    variable.targets[0].id, variable.targets[0].data_path = rig, tail.path_from_id() + SWITCH_PATH
    for name in ("Basis", "Smile"):
        skin_of(rig).shape_key_add(name=name).value = 0
    set_keys(rig, walk_keys(2))
    bpy.ops.lmaik.bake()
    return rig


def smile(rig):
    return skin_of(rig).data.shape_keys.key_blocks["Smile"]


def playing(rig):
    """Every bone and the shape key, on some frames."""
    return np.array([[*matrices(rig, frames=[frame]).flat, smile(rig).value] for frame in FRAMES])


def drive_a_slider(rig):
    rig.driver_add("lmaik.vertical").driver.expression = "frame / 60"


def drive_a_bone(rig):
    rig.pose.bones[TAIL].driver_add("location", 0).driver.expression = "frame / 100"


def add_a_track_above(rig):
    push_down(rig)
    key(rig.pose.bones[TAIL], "rotation_quaternion", {1: Quaternion((1, 0, 0), 0.5), 50: Quaternion((1, 0, 0), 1)})
    push_down(rig).blend_type = "COMBINE"


def add_a_track_below(rig):
    play_action(rig, None)
    key(rig.pose.bones[TAIL], "scale", {1: (1.2, 1.2, 1.2), 50: (2, 2, 2)})
    push_down(rig)
    play_action(rig, rig.lmaik.action)


def key_a_switch(rig):
    for frame, value in ((1, 0.1), (50, 0.4)):
        rig.pose.bones[TAIL][SWITCH] = value
        rig.pose.bones[TAIL].keyframe_insert(SWITCH_PATH, frame=frame)


def set_a_switch(rig):
    rig.pose.bones[TAIL][SWITCH] = 0.3
    rig.update_tag()


def key_a_shape(rig):
    key(smile(rig), "value", {1: 0.5, 50: 1})


def key_the_object(rig):
    rig.location.x = 2  # which is a move of the whole character, until it is keyed
    update()
    key(rig, "location", {1: (2, 0, 0), 50: (5, 0, 0)})


def pose_with_no_keys(rig):
    rig.pose.bones[TAIL].rotation_quaternion = Quaternion((1, 0, 0), 0.5)
    rig.pose.bones["RightIndexProximal"].rotation_quaternion = Quaternion((0.9, 0.1, 0.3, 0.3))
    rig.pose.bones["Head"].scale = 1.4, 1.4, 1.4


EDITS = [
    drive_a_slider,
    drive_a_bone,
    add_a_track_above,
    add_a_track_below,
    key_a_switch,
    set_a_switch,
    key_a_shape,
    key_the_object,
    pose_with_no_keys,
]


@pytest.mark.parametrize("edit", EDITS)
def test_what_is_done_in_one_take_stays_in_it(actor, edit, tmp_path):
    rig, first = actor, playing(actor)
    bpy.ops.lmaik.new_take(name="Second", copy=True)
    edit(rig)
    bpy.ops.lmaik.bake()
    second = playing(rig)
    assert abs(second - first).max() > 0.05
    for _ in range(2):
        for index, expected in ((0, first), (1, second)):
            rig.lmaik.take_index = index
            assert abs(playing(rig) - expected).max() < 1e-5
            bpy.ops.lmaik.bake()
            assert abs(playing(rig) - expected).max() < 1e-4
        rig = reopen(tmp_path)


@pytest.mark.parametrize("edit", [one for one in EDITS if one not in {set_a_switch, pose_with_no_keys, key_the_object}])
def test_a_new_take_has_none_of_what_the_last_one_animates(actor, edit):
    first = playing(actor)
    edit(actor)
    bpy.ops.lmaik.bake()
    playing(actor)
    bpy.ops.lmaik.new_take()
    set_keys(actor, walk_keys(2))
    bpy.ops.lmaik.bake()
    assert abs(playing(actor) - first).max() < 1e-4


@pytest.mark.parametrize("edit", [add_a_track_above, add_a_track_below, key_a_shape])
@pytest.mark.parametrize("whole", ["take", "character"])
def test_a_duplicate_is_whole_and_shares_no_action(actor, edit, whole):
    edit(actor)
    bpy.ops.lmaik.key_pose()
    before, actions, copy = playing(actor), set(bpy.data.actions), actor
    if whole == "take":
        bpy.ops.lmaik.new_take(copy=True)
    else:
        select_only(actor, skin_of(actor))
        bpy.ops.object.duplicate()
        copy = bpy.context.object
    update()
    assert abs(playing(copy) - before).max() < 1e-5
    datas = [data for block in (copy, skin_of(copy).data.shape_keys) if (data := block.animation_data)]
    strips = [strip for data in datas for track in data.nla_tracks if not track.mute for strip in track.strips]
    assert actions.isdisjoint([copy.lmaik.action, copy.lmaik.poses, *(player.action for player in (*datas, *strips))])
    activate(copy).lmaik.vertical = 0.1
    assert abs(playing(copy) - before).max() > 0.01
    actor.lmaik.take_index = 0
    assert abs(playing(actor) - before).max() < 1e-5


def test_a_duplicate_has_its_own_route(actor):
    bpy.ops.lmaik.new_cycle(gait="WALK")
    before = playing(actor)
    bpy.ops.lmaik.new_take(copy=True)
    actor.lmaik.route.data.splines[0].points[1].co.y *= 1.5
    update()
    assert abs(playing(actor) - before).max() > 0.1
    actor.lmaik.take_index = 1
    bpy.ops.lmaik.bake()
    assert abs(playing(actor) - before).max() < 1e-4


def test_an_unkeyed_pose_outlives_a_retargeted_clip(actor):
    pose_with_no_keys(actor)
    bpy.ops.lmaik.bake()
    before, actor.lmaik.clip = playing(actor), walk_clip(make_rig(rename="my{}".format))
    select_only(actor)
    bpy.ops.lmaik.restyle()
    actor.lmaik.take_index = 0
    assert abs(playing(actor) - before).max() < 1e-5


@pytest.mark.parametrize("live", [False, True])
@pytest.mark.parametrize("back", ["assign", "bake", "choose"])
def test_a_look_at_another_action_leaves_nothing_behind(actor, back, live):
    key(actor.lmaik, "vertical", {1: 0.05})
    key_the_object(actor)
    key_a_switch(actor)
    first = actor.lmaik.action
    bpy.ops.lmaik.new_take()
    set_keys(actor, walk_keys(1))
    bpy.ops.lmaik.bake()
    actor.lmaik.vertical = 0.9
    before, actor.lmaik.live = playing(actor), live
    play_action(actor, first)
    bpy.context.scene.frame_set(30)
    if back == "assign":
        play_action(actor, actor.lmaik.action)
        update()
        assert abs(playing(actor) - before).max() < 1e-5
    elif back == "choose":
        for index in (0, 1):
            actor.lmaik.take_index = index
    bpy.ops.lmaik.bake()
    assert abs(playing(actor) - before).max() < 1e-4


@pytest.mark.parametrize("name", ["A long walk " * 7, "歩く" * 14])
def test_a_take_with_a_long_name_has_one_action(walking, name):
    bpy.ops.lmaik.rename_take(name=name)
    clip = add_clip(walking, "Other")
    count = len(bpy.data.actions)
    for _ in range(2):
        play_action(walking, clip)
        bpy.ops.lmaik.bake()
        bpy.ops.lmaik.bake()
    assert len(bpy.data.actions) == count


def test_export_all_holds_what_choosing_each_take_shows(two_takes, tmp_path):
    stale = take_contents(two_takes)["Take"]
    bpy.ops.object.mode_set(mode="EDIT")
    for name in ("LeftUpLeg", "RightUpLeg"):
        two_takes.data.edit_bones[name].head.z += 0.08
    bpy.ops.object.mode_set(mode="OBJECT")
    bpy.ops.lmaik.export(filepath=str(tmp_path / "all.bvh"), takes="ALL")
    two_takes.lmaik.take_index = 0
    bpy.ops.lmaik.export(filepath=str(tmp_path / "one.bvh"))
    assert contents(two_takes.lmaik.action) != stale
    assert (tmp_path / "all_Take.bvh").read_text() == (tmp_path / "one.bvh").read_text()


def test_a_cycle_keeps_its_speed_at_another_frame_rate(actor):
    bpy.ops.lmaik.new_cycle(gait="RUN", speed=3.5)
    frames = actor.lmaik.frame_end
    for fps in (60, 24):
        bpy.context.scene.render.fps = fps
        actor.update_tag()
        update()
        first, last = heads(actor, ["hips"], [1, end := actor.lmaik.frame_end])
        assert gap(first, last) * fps / (end - 1) == pytest.approx(3.5, abs=0.15)
    assert end == frames


def test_undo_does_not_bake_a_take_that_was_found_out_of_date(two_takes, bakes):
    settings = two_takes.lmaik
    settings.live, settings.vertical, settings.take_index = False, 0.1, 0
    settings.live, settings.take_index = True, 1
    for _ in range(2):
        bpy.ops.ed.undo_push()
        bpy.context.scene.frame_set(9)
    bpy.ops.ed.undo()
    update()
    assert not bakes
