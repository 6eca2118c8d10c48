"""Named takes: each has its own action, keys and settings."""

from pathlib import Path

import bpy
import numpy as np
import pytest
from scenes import (
    BODY,
    EFFECTORS,
    MM,
    activate,
    add_clip,
    add_empty,
    contents,
    curves,
    gap,
    heads,
    key,
    key_miss,
    module,
    reopen,
    rest_head,
    scene_state,
    select_only,
    set_keys,
    take_contents,
    update,
    walk_keys,
)

OWN = {"preset": "fear", "strength": 0.5, "frame_end": 40, "loop": True, "seed": 3, "right_hand_path": "LOOSE"}
OWN |= {"left_hand_influence": 0.25}


def names(rig):
    return [take.name for take in rig.lmaik.takes]


def settings(rig):
    return {name: getattr(rig.lmaik, name) for name in (*OWN, "vertical", "pace", "end_follows")}


def test_choosing_a_take_brings_back_its_action_keys_and_settings_also_after_reopening(two_takes, tmp_path, bakes):
    rig = two_takes
    for name, value in OWN.items():
        setattr(rig.lmaik, name, value)
    reach, baked = (settings(rig), heads(rig)), take_contents(rig)
    bakes.clear()
    rig.lmaik.take_index = 0
    assert settings(rig)["preset"] == "CUSTOM" and (rig.lmaik.frame_end, rig.lmaik.loop) == (50, False)
    assert not curves(rig.lmaik.right_hand) and key_miss(rig) < MM
    rig = reopen(tmp_path)
    rig.lmaik.take_index = 1
    assert settings(rig) == reach[0] and gap(heads(rig), reach[1]) == 0
    assert take_contents(rig) == baked and not bakes
    for index in (0, 1):
        rig.lmaik.take_index = index
        bpy.ops.lmaik.bake()
    assert take_contents(rig) == baked and len(bpy.data.actions) == 7


def test_editing_one_take_leaves_the_other(two_takes):
    two_takes.lmaik.take_index = 0
    before = take_contents(two_takes)
    two_takes.lmaik.pace = 0.9
    key(two_takes.lmaik.right_hand, "location", {25: (-0.3, -1.3, 1.3)})
    after = take_contents(two_takes)
    assert after["Take"] != before["Take"] and after["Reach"] == before["Reach"]
    assert [(take.name, take.action) for take in two_takes.lmaik.takes] == [
        ("Take", bpy.data.actions["Hero LMA-IK"]),
        ("Reach", bpy.data.actions["Reach"]),
    ]


def test_a_new_take_starts_at_rest_with_no_keys(walking):
    walking.lmaik.vertical, walking.lmaik.use_floor = 0.1, True
    bpy.ops.lmaik.select_target(target="look_at")
    walking.lmaik.look_at.location = (2, -2, 1)
    bpy.context.scene.frame_set(30)
    bpy.ops.lmaik.new_take()
    assert names(walking) == ["Take", "Take 2"] and walking.lmaik.action is None
    assert (walking.lmaik.vertical, walking.lmaik.use_floor) == (0.5, True)
    for effector in EFFECTORS:
        assert gap(getattr(walking.lmaik, effector).matrix_world.translation, rest_head(walking, effector)) < MM
    assert module("addon.takes.targets").is_free(walking, "look_at", walking.lmaik.look_at)
    walking.lmaik.take_index = 0
    assert walking.lmaik.look_at.location[:] == (2, -2, 1)


def test_a_duplicate_starts_the_same_and_goes_its_own_way(walking, bakes):
    key(walking.lmaik, "pace", {1: 0.2, 50: 0.8})
    before = take_contents(walking)["Take"], contents(walking.lmaik.left_foot.animation_data.action)
    bakes.clear()
    bpy.ops.lmaik.new_take(name="Limp", copy=True)
    assert take_contents(walking)["Limp"] == before[0] and not bakes
    key(walking.lmaik.left_foot, "location", {50: (0.1, -1.8, 0.08)})
    assert take_contents(walking)["Limp"] != before[0]
    walking.lmaik.take_index = 0
    assert (take_contents(walking)["Take"], contents(walking.lmaik.left_foot.animation_data.action)) == before


@pytest.mark.parametrize("how", ["parent", "constraint", "driver", "stand-in"])
def test_what_moves_an_empty_belongs_to_its_take(two_takes, how):
    rig, hand = two_takes, two_takes.lmaik.left_hand
    bpy.ops.mesh.primitive_cube_add(size=0.1)
    cup = bpy.context.object
    key(cup, "location", {1: (0.3, -0.2, 1.0), 30: (0.2, -0.3, 1.3)})
    activate(rig)
    if how == "parent":
        hand.parent, hand.location = cup, (0, 0, 0)
    elif how == "constraint":
        hand.constraints.new("COPY_LOCATION").target = cup
    elif how == "driver":
        hand.location = (0.2, -0.3, 0)
        hand.driver_add("location", 2).driver.expression = "1 + frame / 100"
    else:
        rig.lmaik.left_hand = cup
    bpy.ops.lmaik.bake()
    before = take_contents(rig)
    for index in (0, 1, 0, 1):
        rig.lmaik.take_index = index
        bpy.ops.lmaik.bake()
        assert take_contents(rig) == before
    assert gap(heads(rig, ["left_hand"], [30]), (0.2, -0.3, 1.3)) < MM and curves(cup)


def test_sliders_that_were_keyed_before_any_bake_wait_in_their_take(walking):
    bpy.ops.lmaik.new_take(name="Slump")
    key(walking.lmaik, "vertical", {1: 0.9, 50: 0.1})
    walking.lmaik.take_index = 0
    bpy.ops.lmaik.bake()
    assert ("lmaik.vertical", 0) not in curves(walking)
    walking.lmaik.take_index = 1
    bpy.ops.lmaik.bake()
    assert ("lmaik.vertical", 0) in curves(walking)


def test_choosing_a_take_keeps_the_clip_that_was_playing(two_takes, tmp_path):
    before, clip = heads(two_takes), contents(add_clip(two_takes, "Imported"))
    two_takes.lmaik.take_index = 0
    two_takes.lmaik.take_index = 1
    assert gap(heads(two_takes), before) < 1e-6
    reopen(tmp_path)
    assert contents(bpy.data.actions["Imported"]) == clip


def test_renaming_keeps_names_apart_and_renames_the_action(two_takes):
    bpy.ops.lmaik.rename_take(name='Grab "it"')
    two_takes.lmaik.takes[0].name = 'grab "it"'
    assert names(two_takes) == ['grab "it" 2', 'Grab "it"']
    assert [take.action.name for take in two_takes.lmaik.takes] == names(two_takes)


@pytest.mark.parametrize("first", [0, 1])
def test_removing_takes_keeps_their_actions(two_takes, tmp_path, first):
    before = take_contents(two_takes)
    two_takes.lmaik.take_index = first
    bpy.ops.lmaik.remove_take()
    assert names(two_takes) == [["Reach", "Take"][first]] and key_miss(two_takes) < MM
    bpy.ops.lmaik.remove_take()
    assert len(two_takes.lmaik.takes) == 1
    bpy.ops.lmaik.bake()
    reopen(tmp_path)
    assert all(take in map(contents, bpy.data.actions) for take in before.values())


def test_a_choice_that_cannot_be_made_changes_nothing(two_takes, drawn):
    before = scene_state()
    two_takes.lmaik.take_index = 7
    assert two_takes.lmaik.take_index == 1
    bpy.ops.object.mode_set(mode="EDIT")
    two_takes.lmaik.take_index = 0
    assert two_takes.lmaik.take_index == 1 and "Edit Mode" in drawn("LMAIK_PT_main")
    with pytest.raises(RuntimeError, match="Edit Mode"):
        bpy.ops.lmaik.new_take()
    bpy.ops.object.mode_set(mode="OBJECT")
    assert scene_state() == before and len(two_takes.lmaik.takes) == 2


def test_a_deleted_character_is_gone(two_takes):
    select_only(two_takes)
    bpy.ops.object.delete()
    assert "Hero" not in bpy.data.objects


@pytest.mark.builds
def test_undo_takes_back_a_choice(two_takes, bakes):
    before = take_contents(two_takes)
    bpy.ops.ed.undo_push()
    two_takes.lmaik.take_index = 0
    bpy.ops.ed.undo_push()
    for step, vertical in (("undo", 0.8), ("redo", 0.5)):
        getattr(bpy.ops.ed, step)()
        rig = bpy.data.objects["Hero"]
        assert rig.lmaik.vertical == pytest.approx(vertical) and key_miss(rig) < MM
    assert take_contents(rig) == before and not bakes


def test_keys_from_a_clip_go_into_a_take_of_their_own(walking):
    before = take_contents(walking)["Take"]
    for name, end in (("Long", 50), ("Short", 30)):
        bpy.ops.lmaik.new_take(name="Scratch")
        set_keys(walking, walk_keys(1, end))
        bpy.ops.lmaik.bake()
        clip = walking.lmaik.action
        bpy.ops.lmaik.remove_take()
        clip.name = name
    for name, end in (("Long", 50), ("Short", 30)):
        module("addon.blender.actions").assign(walking, bpy.data.actions[name])
        bpy.ops.lmaik.keys_from_action()
        assert walking.lmaik.frame_end == end and walking.lmaik.clip is None
    assert names(walking) == ["Take", "Long Keyed", "Short Keyed"] and take_contents(walking)["Take"] == before
    assert module("addon.bake.from_keys").clip_of(walking).name == "Short"


def test_a_file_from_0_2_0_opens_as_one_take_that_plays_as_before(bakes):
    """Never save this file again: it stands for the ones that users have."""
    bpy.ops.wm.open_mainfile(filepath=str(Path(__file__).parent / "fixtures" / "release-0.2.blend"))
    rig, saved = activate(bpy.data.objects["Hero"]), np.reshape(bpy.context.scene["heads"], (5, -1, 3))
    actions = {action.name: contents(action) for action in bpy.data.actions}
    assert names(rig) == ["Take"] and rig.lmaik.live and rig.lmaik.frame_end == 50
    add_empty()
    update()
    bpy.ops.lmaik.new_take(name="Other")
    rig.lmaik.take_index = 0
    update()
    assert gap(heads(rig, BODY, [1, 13, 25, 38, 50]), saved) < 1e-5 and not bakes
    assert {action.name: contents(action) for action in bpy.data.actions} == actions
    assert (rig.lmaik.seed, rig.lmaik.right_hand_path, rig.lmaik.look_at.location[0]) == (2, "LOOSE", 1)
    rig.lmaik.vertical = 0.31
    assert bakes and bpy.data.actions.keys() == list(actions) and rig.lmaik.frame_end == 50
