"""Free empties ride on their joints, and influence frees a keyed one."""

import bpy
import numpy as np
import pytest
from scenes import (
    MM,
    add_empty,
    contents,
    degrees,
    gap,
    heads,
    key,
    module,
    record_of,
    reopen,
    take_contents,
    turns,
    update,
)

OPTIONAL = ("hips", "head", "chest", "look_at", "left_elbow", "right_knee")


def off_joint(rig, target, frame):
    return gap(heads(rig, [target], [frame]), getattr(rig.lmaik, target).matrix_world.translation)


@pytest.fixture
def shots(monkeypatch):
    """Each shot that is solved."""
    engine, seen = module("addon.bake.engine"), []
    solve = engine.solve
    monkeypatch.setattr(engine, "solve", lambda body, shot, *rest: seen.append(shot) or solve(body, shot, *rest))
    return seen


def test_new_empties_ride_and_change_nothing(walking, bakes, tmp_path):
    before = take_contents(walking)
    walking.location, walking.rotation_euler.z = (1, 2, 0), 1
    bpy.context.scene.frame_set(12)
    for target in OPTIONAL:
        bpy.ops.lmaik.select_target(target=target)
    for _ in range(2):
        for frame in (30, 5, 50):
            assert all(off_joint(walking, target, frame) < MM for target in ("right_hand", *OPTIONAL[:3]))
            assert gap(heads(walking, ["right_shin"], [frame]), walking.lmaik.right_knee.matrix_world.translation) < 0.5
            update()
        reopen(tmp_path)
        walking = bpy.data.objects["Hero"]
    assert take_contents(walking) == before and not bakes


@pytest.mark.parametrize("target", OPTIONAL)
def test_a_moved_empty_stops_riding_and_is_read(standing, shots, target):
    bpy.ops.lmaik.select_target(target=target)
    empty = getattr(standing.lmaik, target)
    empty.location.y -= 0.05
    place = empty.location.copy()
    update()
    bpy.context.scene.frame_set(20)
    assert empty.location == place and [target in shot.tracks for shot in shots] == [True]


def test_a_hand_follows_the_sliders_and_is_keyed_where_it_was_grabbed(walking):
    hand = walking.lmaik.right_hand
    bpy.context.scene.frame_set(30)
    walking.lmaik.vertical = 0.1
    update()
    assert gap(walking.pose.bones["RightHand"].head, hand.matrix_world.translation) < MM
    hand.location.z += 0.3
    place = hand.location.copy()
    walking.lmaik.vertical = 0.4
    update()
    hand.keyframe_insert("location")
    update()
    assert gap(heads(walking, ["right_hand"], [30]), place) < MM


def test_keying_a_riding_rotation_changes_no_turn(walking):
    walking.lmaik.right_hand_use_rotation = True
    turn = turns(walking, ["right_hand"], [30])
    for path in ("location", "rotation_euler"):
        walking.lmaik.right_hand.keyframe_insert(path)
    update()
    assert degrees(turns(walking, ["right_hand"], [30]), turn) < 0.5


def test_a_keyed_hand_rides_only_where_the_body_has_let_go(walking, bakes):
    hand, place = walking.lmaik.right_hand, (-0.3, -0.1, 1.0)
    key(hand, "location", {1: place, 5: place})
    update()
    keys = contents(hand.animation_data.action)
    bakes.clear()
    assert off_joint(walking, "right_hand", 50) < MM and gap(hand.location, place) > 0.3
    update()
    bpy.context.scene.frame_set(3)
    assert gap(hand.location, place) < 1e-6
    assert contents(hand.animation_data.action) == keys and not bakes


@pytest.mark.parametrize("how", ["parent", "constraint"])
def test_an_empty_that_something_follows_stays_put(walking, bakes, how):
    hand, walking.lmaik.look_at = walking.lmaik.right_hand, add_empty("Gaze", (0, -9, 1))
    if how == "parent":
        walking.lmaik.look_at.parent = hand
    else:
        walking.lmaik.look_at.constraints.new("CHILD_OF").target = hand
    bpy.ops.lmaik.bake()
    place = hand.location.copy()
    bakes.clear()
    bpy.context.scene.frame_set(40)
    update()
    assert hand.location == place and not bakes


def test_influence_and_the_head_and_chest_reach_the_solver(standing, shots):
    for target in ("head", "chest"):
        bpy.ops.lmaik.select_target(target=target)
        bpy.context.object.keyframe_insert("location", frame=50)
    standing.lmaik.head_use_rotation, standing.lmaik.chest_influence = True, 0.5
    key(standing.lmaik, "head_influence", {1: 0, 50: 1})
    update()
    shot = shots[-1]
    assert shot.tracks["head"].rotations is not None and shot.tracks["chest"].rotations is None
    assert shot.influence["chest"] == 0.5 and np.array_equal(shot.influence["head"][[0, -1]], [0, 1])


@pytest.mark.parametrize("reduced", [False, True])
@pytest.mark.parametrize("target", ["head", "chest"])
def test_the_head_and_chest_meet_their_keys(standing, target, reduced):
    bpy.context.scene.frame_set(25)
    bpy.ops.lmaik.select_target(target=target)
    place = np.add(bpy.context.object.location, (0.05, -0.15, -0.1))
    standing.lmaik.frame_end, standing.lmaik.use_reduce = 50, reduced
    key(bpy.context.object, "location", {25: place})
    update()
    assert gap(heads(standing, [target], [25]), place) < 2 * MM


def test_a_keyed_influence_lets_go_and_the_empty_rides(standing):
    place = (-0.25, -0.35, 1.4)
    key(standing.lmaik.right_hand, "location", {1: place, 50: place})
    key(standing.lmaik, "right_hand_influence", {15: 1, 35: 0})
    update()
    held, free = heads(standing, ["right_hand"], [10, 45])
    assert gap(held, place) < MM and gap(free, place) > 0.3 and off_joint(standing, "right_hand", 45) < MM
    assert not record_of(standing.lmaik.action).misses
