"""The controls beyond four keys and four sliders."""

from math import radians

import bpy
import numpy as np
import pytest
from mathutils import Euler
from scenes import (
    EFFECTORS,
    MM,
    activate,
    add_empty,
    contents,
    curves,
    degrees,
    gap,
    heads,
    key,
    key_miss,
    make_rig,
    module,
    play_action,
    record_of,
    reopen,
    rest_head,
    set_keys,
    turns,
    walk_keys,
)

SLIDERS = ("vertical", "horizontal", "pace", "regularity")


def sliders(rig):
    return [getattr(rig.lmaik, slider) for slider in SLIDERS]


def add_target(rig, target, location):
    bpy.ops.lmaik.select_target(target=target)
    assert bpy.context.object == getattr(rig.lmaik, target)
    bpy.context.object.location = location
    bpy.ops.lmaik.bake()


def test_the_first_view_is_a_preset_four_sliders_and_bake(rig, drawn):
    shown = drawn("LMAIK_PT_main").split(" | ")
    assert [word for word in shown if word.islower()] == ["preset", *SLIDERS, "lmaik.bake"]
    sections = [panel for panel in module("addon.ui.panels").CLASSES if hasattr(panel, "bl_parent_id")]
    assert len(sections) <= 6 and all("DEFAULT_CLOSED" in panel.bl_options for panel in sections)


@pytest.mark.parametrize("how", ["keyed", "driven"])
def test_an_animated_slider_slumps_and_recovers(standing, how):
    standing.lmaik.frame_start, standing.lmaik.frame_end = -20, 100
    if how == "keyed":
        key(standing.lmaik, "vertical", {-20: 1, 40: 0, 100: 1})
    else:
        standing.lmaik.driver_add("vertical").driver.expression = "abs(frame - 40) / 60"
    bpy.ops.lmaik.bake()
    start, middle, end = heads(standing, ["head"], [-20, 40, 100])[:, 0, 2]
    assert middle < min(start, end) - 0.05


def test_presets_set_the_sliders_by_their_strength(baked):
    presets = module("lmaik_core.presets")
    for name in presets.PRESETS:
        baked.lmaik.preset = name
        assert sliders(baked) == pytest.approx([getattr(presets.PRESETS[name].style, slider) for slider in SLIDERS])
    baked.lmaik.preset = "sadness"
    full = sliders(baked)
    baked.lmaik.strength = 0.5
    assert sliders(baked) == pytest.approx(np.mean([full, (0.5, 0.5, 0.5, 0)], axis=0))
    baked.lmaik.pace = 0.9
    assert baked.lmaik.preset == "CUSTOM"


def test_a_users_own_preset_is_saved_loaded_and_removed(baked):
    baked.lmaik.vertical, baked.lmaik.pace = 0.25, 0.75
    mine, take = sliders(baked), contents(baked.lmaik.action)
    activate(baked.lmaik.left_hand)
    bpy.ops.lmaik.add_preset(name="Old Sailor")
    path = bpy.utils.preset_find("Old_Sailor", "lmaik")
    baked.lmaik.preset = "fear"
    bpy.ops.lmaik.load_preset(filepath=path)
    assert sliders(baked) == mine and contents(baked.lmaik.action) == take
    bpy.ops.lmaik.add_preset(remove_active=True)
    assert not bpy.utils.preset_find("Old_Sailor", "lmaik")


def test_a_seed_varies_the_take_and_keep_take_sets_it_aside(baked, tmp_path):
    first, first_heads = contents(baked.lmaik.action), heads(baked)
    bpy.ops.lmaik.keep_take()
    baked.lmaik.seed = 1
    assert np.linalg.norm(heads(baked) - first_heads, axis=-1).mean() > 0.01
    assert key_miss(baked) < MM
    rig = reopen(tmp_path)
    play_action(rig, bpy.data.actions["Hero Take"])
    bpy.ops.lmaik.bake()
    assert contents(bpy.data.actions["Hero Take"]) == first


@pytest.mark.parametrize("distance", [0, 1.3])
def test_a_loop_ends_in_its_first_pose(standing, distance):
    set_keys(standing, walk_keys(distance))
    standing.lmaik.loop = True
    first, last = heads(standing, frames=[1, 50])
    assert gap(last - first, (0, -distance, 0)) < MM
    assert standing.lmaik.action.use_cyclic


@pytest.mark.parametrize("effector", ["right_hand", "right_foot"])
def test_rotation_comes_from_the_empty_when_asked(baked, effector):
    turn = Euler((0.2, -0.1, radians(40)))
    key(getattr(baked.lmaik, effector), "rotation_euler", {1: (0, 0, 0), 50: turn})
    bpy.ops.lmaik.bake()
    assert degrees(turns(baked, [effector], [50]), turn.to_matrix()) > 5
    setattr(baked.lmaik, f"{effector}_use_rotation", True)
    assert degrees(turns(baked, [effector], [50]), turn.to_matrix()) < 0.2
    assert key_miss(baked) < MM


def test_a_hips_empty_seats_the_character(standing):
    add_target(standing, "hips", (0, 0.35, 0.55))
    assert gap(heads(standing, ["hips"]), (0, 0.35, 0.55)) < MM
    assert key_miss(standing) < MM


@pytest.mark.parametrize("point", [(2, -2, 1.6), (-1, -2, 0.3)])
def test_the_head_looks_at_its_empty(standing, point):
    add_target(standing, "look_at", point)
    gaze = turns(standing, ["head"], [25])[0, 0] @ (0, -1, 0)
    line = point - heads(standing, ["head"], [25])[0, 0]
    assert gaze @ line / np.linalg.norm(line) > np.cos(radians(8))


@pytest.mark.parametrize(("pole", "joint"), [("right_elbow", "right_forearm"), ("right_knee", "right_shin")])
def test_elbows_and_knees_point_at_their_empties(standing, pole, joint):
    set_keys(standing, {"right_hand": {1: (-0.2, -0.3, 1.1)}, "hips": {1: (0, 0, 0.75)}})
    places = []
    for location in ((0.2, -0.3, 0.5), (-1.5, 0, 1)):
        add_target(standing, pole, location)
        places.append(heads(standing, [joint], [25])[0, 0])
    assert places[1][0] < places[0][0] - 0.05
    assert key_miss(standing) < MM


def test_feet_above_a_set_floor_step_down_to_it(standing):
    set_keys(standing, {"left_foot": {}, "right_foot": {}, "right_hand": {1: (-0.3, -0.2, 1.5)}})
    for floor in (0.4, 0.1):
        standing.lmaik.use_floor, standing.lmaik.floor = True, floor
        assert heads(standing, ["left_foot"])[..., 2].min() == pytest.approx(floor + 0.08, abs=0.01)


def test_path_modes(standing, drawn):
    hand = standing.lmaik.right_hand
    key(hand, "location", {1: (-0.3, -0.3, 1.1), 25: (-0.3, -0.3, 1.1), 50: (-0.2, -0.3, 1.6)})
    bpy.ops.lmaik.bake()
    assert gap(heads(standing, ["right_hand"], range(1, 26)), (-0.3, -0.3, 1.1)) < 0.1 * MM
    assert "Left Hand | Free (no keys) | lmaik.select_target | Right Hand | 3 keys, generated" in drawn(
        "LMAIK_PT_targets"
    )
    standing.lmaik.right_hand_path = "LOOSE"
    assert 2 * MM < gap(heads(standing, ["right_hand"], range(1, 26)), (-0.3, -0.3, 1.1)) < 0.15
    assert "3 keys, loose" in drawn("LMAIK_PT_targets")
    standing.lmaik.right_hand_path = "CURVE"
    assert follow_gap(standing, hand) < MM
    assert "Own curve" in drawn("LMAIK_PT_targets")


def follow_gap(rig, empty):
    return max(gap(heads(rig, ["right_hand"], [frame]), empty.matrix_world.translation) for frame in range(1, 51))


def test_keying_only_the_feet_gives_a_walk_with_swinging_arms(standing):
    set_keys(standing, walk_keys(2))
    bpy.ops.lmaik.bake()
    hand, hips = heads(standing, ["left_hand", "hips"]).swapaxes(0, 1)
    assert np.ptp((hand - hips)[:, 1]) > 0.1 and hand[:, 2].max() < 1.15


@pytest.mark.parametrize("how", ["still parent", "parent", "grandparent", "bone", "constraint", "driver", "modifier"])
def test_an_empty_follows_what_moves_it(standing, how):
    hand, prop = standing.lmaik.right_hand, add_empty("Cup", (-0.25, -0.3, 1.1))
    if how != "still parent":
        key(prop, "location", {1: (-0.25, -0.3, 1.1), 30: (-0.1, -0.35, 1.4)})
        key(prop, "rotation_euler", {1: (0, 0, 0), 50: (1, 0, 1)})
    hand.location = (0.05, 0, 0)
    if how.endswith("parent"):
        hand.parent = prop
    if how == "grandparent":
        hand.parent = add_empty("Handle", (0, 0.05, 0))
        hand.parent.parent = prop
    elif how == "bone":
        other = make_rig({"Bone": [None, prop.location * 0, prop.location * 0.01]})
        other.parent, hand.parent, hand.parent_type, hand.parent_bone = prop, other, "BONE", "Bone"
    elif how == "constraint":
        hand.constraints.new("COPY_LOCATION").target = prop
    elif how in {"driver", "modifier"}:
        key(hand, "location", {1: (-0.3, -0.3, 1.2)})
        if how == "driver":
            hand.driver_add("location", 2).driver.expression = "1.2 + 0.2 * sin(frame / 8)"
        else:
            curves(hand)["location", 2].modifiers.new("NOISE").strength = 0.1
    activate(standing)
    bpy.context.scene.frame_set(17)
    standing.lmaik.live, steps = False, []
    bpy.app.handlers.frame_change_post.append(lambda *_: steps.append(1))
    bpy.ops.lmaik.bake()
    bpy.app.handlers.frame_change_post.pop()
    assert bool(steps) == (how in {"bone", "constraint", "driver"})
    assert bpy.context.scene.frame_current == 17
    assert follow_gap(standing, hand) < MM


def test_keys_under_a_still_parent_stay_sparse(baked):
    expected = heads(baked)
    group = add_empty("Group", (1, 2, 3))
    group.rotation_euler, group.scale = (1, 2, 3), (2, 2, 2)
    for effector in EFFECTORS:
        empty = getattr(baked.lmaik, effector)
        empty.parent, empty.matrix_parent_inverse = group, group.matrix_basis.inverted()
    bpy.ops.lmaik.bake()
    assert gap(heads(baked), expected) < MM


def test_the_overlay_shows_paths_contacts_and_misses_in_a_reopened_file(rig, tmp_path):
    key(rig.lmaik.left_hand, "location", {25: (3, 0, 1.4)})
    bpy.ops.lmaik.bake()
    rig = reopen(tmp_path)
    record, overlay = record_of(rig.lmaik.action), module("addon.ui.overlay")
    marks = overlay.marks(record, record.trace)
    *paths, miss = (lines for lines, *_ in overlay.strokes(record.trace, marks))
    assert gap(np.swapaxes([path[:49, 0] for path in paths], 0, 1), heads(rig, [*EFFECTORS, "hips", "head"])[:-1]) < MM
    prints = {mark.target: mark.point for mark in marks if mark.kind == "footprint"}  # the last of each foot
    assert gap(prints["left_foot"], rest_head(rig, "left_foot")) < MM
    assert gap(prints["right_foot"][:2], rig.lmaik.right_foot.location[:2]) < 0.1  # where it lands
    assert gap(miss[0, 0], (3, 0, 1.4)) < MM and gap(marks[1].point, (3, 0, 1.4)) < MM


def test_the_panel_measures_the_take_only_when_asked(rig, drawn, monkeypatch):
    descriptors, calls = module("lmaik_core.descriptors"), []
    measure = descriptors.measure
    monkeypatch.setattr(descriptors, "measure", lambda *arguments: calls.append(1) or measure(*arguments))
    bpy.ops.lmaik.bake()
    assert not calls

    def shown():
        words = drawn("LMAIK_PT_result").split(" | ")
        return [float(words[words.index(slider.title()) + 1].rstrip("°cm/s ")) for slider in SLIDERS]

    assert shown()[3] == 0 and len(calls) == 1
    for number, slider in enumerate(SLIDERS):
        before = shown()[number]
        setattr(rig.lmaik, slider, 0.9)
        assert shown()[number] > before


@pytest.mark.parametrize("mode", ["QUATERNION", "ZXY", "AXIS_ANGLE"])
@pytest.mark.parametrize("tolerance", [2, 20])
def test_key_reduction_keeps_its_tolerance_the_keys_and_the_planted_foot(rig, tolerance, mode):
    for bone in rig.pose.bones:
        bone.rotation_mode = mode
    bpy.ops.lmaik.bake()
    dense, count = heads(rig), sum(map(len, contents(rig.lmaik.action).values()))
    rig.lmaik.tolerance, rig.lmaik.use_reduce = tolerance, True
    assert sum(map(len, contents(rig.lmaik.action).values())) < count * (0.75 if tolerance == 2 else 0.5)
    assert gap(heads(rig), dense) < tolerance * MM
    assert key_miss(rig) < 0.1 * MM
    assert gap(heads(rig, ["left_foot"]), rest_head(rig, "left_foot")) < MM
    rig.lmaik.use_reduce = False
    assert gap(heads(rig), dense) == 0


def test_following_a_constraint_leaves_the_scene_and_its_unkeyed_changes_alone(baked):
    baked.lmaik.live = False
    baked.lmaik.right_hand.constraints.new("COPY_LOCATION").target = prop = add_empty()
    key(prop, "location", {1: (-0.25, -0.3, 1.1), 30: (-0.1, -0.35, 1.4)})
    bpy.context.view_layer.update()
    baked.lmaik.left_hand.location.z = 5
    bpy.ops.lmaik.bake()
    assert baked.lmaik.left_hand.location.z == 5 and len(bpy.data.scenes) == 1
    assert follow_gap(baked, prop) < MM
