"""A drag poses the frame on screen, and the take follows when it rests. test_gui.py drags with the mouse."""

import bpy
import numpy as np
import pytest
from mathutils import Quaternion
from scenes import (
    MM,
    add_route,
    contents,
    gap,
    heads,
    key,
    make_rig,
    module,
    push_down,
    select_only,
    set_keys,
    update,
    walk_keys,
)

END, FRAME = 240, 100
SHOWN = ["head", "chest", "hips"]  # the limbs may differ, as a slider can change the number of steps


@pytest.fixture
def dragging(monkeypatch):
    """As if the mouse set the properties, and no timer had come round yet."""
    monkeypatch.setattr(dragging := module("addon.live.dragging"), "is_scripted", lambda: False)
    monkeypatch.setattr(dragging, "_REST_SECONDS", np.inf)
    return dragging


def on_screen(rig, roles=SHOWN):
    update()
    return np.array([rig.matrix_world @ rig.pose.bones[getattr(rig.lmaik.bones, role)].head for role in roles])


def let_go(dragging, rig):
    dragging.end_drag(rig)
    update()
    return on_screen(rig)


def stroll(kind, request):
    rig = request.getfixturevalue("rigify") if kind == "rigify" else make_rig()
    bpy.ops.lmaik.setup()
    if kind == "move":
        bpy.ops.lmaik.add_move(name="punch", frame_start=FRAME - 10)
    elif kind == "route":
        rig.lmaik.frame_end, rig.lmaik.route = END, add_route((0, 0, 0), (0, -4, 0), (3, -7, 0))
    else:
        set_keys(rig, walk_keys(8, END))
    bpy.ops.lmaik.bake()
    if kind in {"base", "fill"}:
        bpy.ops.lmaik.restyle()
        rig.lmaik.fill_start, rig.lmaik.fill_end, rig.lmaik.use_fill = FRAME - 30, FRAME + 30, kind == "fill"
    elif kind == "layers":
        push_down(rig, start=21)
        key(rig.pose.bones["Spine"], "rotation_quaternion", {1: Quaternion((0, 0, 1), 0.4)})
        rig.animation_data.action_blend_type = "COMBINE"
    elif kind == "polish":
        key(rig.pose.bones["Spine"], "rotation_quaternion", {FRAME: Quaternion((0, 0, 1), 0.4)})
    elif kind == "carried":
        key(rig, "location", {1: (0, 0, 0), END: (5, 0, 1)})
        key(rig, "rotation_euler", {1: (0, 0, 0), END: (0, 0, 2)})
    update()
    bpy.context.scene.frame_set(FRAME)
    return rig


@pytest.mark.parametrize("kind", ["keys", "rigify", "route", "base", "fill", "layers", "polish", "carried", "move"])
def test_a_dragged_slider_shows_most_of_what_the_bake_will(request, kind, bakes):
    rig = stroll(kind, request)
    dragging = request.getfixturevalue("dragging")
    curves, before = contents(rig.lmaik.action), on_screen(rig)
    bakes.clear()
    for value in (0.4, 0.2, 0.05):
        rig.lmaik.vertical = value
        seen = on_screen(rig)
    assert contents(rig.lmaik.action) == curves and not bakes
    baked = let_go(dragging, rig)
    assert len(bakes) == 1 and gap(seen, baked) < gap(before, baked) / 2


@pytest.mark.parametrize("mode", ["QUATERNION", "ZXY", "AXIS_ANGLE"])
def test_a_slider_is_solved_at_a_few_stops_and_glides_between_them_on_planted_feet(standing, request, mode):
    for bone in standing.pose.bones:
        bone.rotation_mode = mode
    standing.lmaik.vertical = 0.43
    bpy.context.scene.frame_set(25)
    roles = ["head", "left_foot", "right_foot"]
    seen, _ = [on_screen(standing, roles)], request.getfixturevalue("dragging")
    solved = request.getfixturevalue("solved_frames")
    for value in np.linspace(0.42, 0, 43):
        standing.lmaik.vertical = value
        seen.append(on_screen(standing, roles))
    head, feet = np.array(seen)[:, 0], np.array(seen)[:, 1:]
    assert len(solved) == 5  # as baked, and four stops
    assert gap(head[1:], head[:-1]) < gap(head[0], head[-1]) / 20
    assert gap(feet, feet[0]) < 3 * MM


def test_a_drag_follows_playback_and_can_be_taken_back(request, bakes):
    rig, scene = stroll("keys", request), bpy.context.scene
    plain, dragging = heads(rig, SHOWN, [FRAME + 5, 200, FRAME]), request.getfixturevalue("dragging")
    bakes.clear()
    rig.lmaik.vertical = 0.05
    for frame, before in zip((FRAME + 5, 200), plain, strict=False):
        scene.frame_set(frame)
        dragging.continue_drag(scene, rig)
        assert before[0, 2] - on_screen(rig)[0, 2] > 0.05
    rig.lmaik.vertical = 0.5
    assert gap(let_go(dragging, rig), plain[1]) < 1e-5 and not bakes


def test_a_dragged_grip_closes_the_hand_and_a_pose_key_does_not_yield(request):
    rig = stroll("keys", request)
    bpy.ops.lmaik.key_pose()
    request.getfixturevalue("dragging")
    before, finger = on_screen(rig), rig.pose.bones["RightHandIndex1"]
    rig.lmaik.vertical = 0.05
    assert gap(on_screen(rig), before) < 1e-4
    bpy.context.scene.frame_set(FRAME + 40)
    relaxed, rig.lmaik.right_grip = finger.rotation_quaternion.copy(), 1
    assert finger.rotation_quaternion.rotation_difference(relaxed).angle > 0.5


@pytest.mark.parametrize("target", ["right_hand", "left_foot"])
@pytest.mark.parametrize("kind", ["keys", "rigify", "base", "carried"])
def test_the_body_follows_an_empty_while_it_is_held(request, kind, target, bakes):
    rig, dragging = stroll(kind, request), module("addon.live.dragging")
    curves, before, empty = (
        contents(rig.lmaik.action),
        on_screen(rig, [target])[0],
        select_only(getattr(rig.lmaik, target)),
    )
    bakes.clear()
    for lift in (0.05, 0.2):
        placed = empty.matrix_world.copy()
        placed.translation = before + np.array([0, 0, lift])
        empty.matrix_world = placed
        dragging.follow_empties(bpy.context.scene, rig)
        assert gap(on_screen(rig, [target]), placed.translation) < 0.04
    dragging.continue_drag(bpy.context.scene, rig)  # it is dropped with no key
    assert gap(on_screen(rig, [target]), before) < 1e-5 and contents(rig.lmaik.action) == curves and not bakes
