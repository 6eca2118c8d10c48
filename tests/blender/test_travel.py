"""Cycles, and footsteps as keys."""

import bpy
import numpy as np
import pytest
from exports import export, gltf_document
from scenes import (
    activate,
    add_clip,
    contents,
    curves,
    gap,
    heads,
    key,
    key_miss,
    make_rig,
    play_action,
    scene_state,
    update,
)

FEET = ["left_foot", "right_foot"]


@pytest.fixture
def mannequin():
    bpy.ops.lmaik.add_mannequin()
    return bpy.context.object


def baked_frames(rig):
    return range(rig.lmaik.frame_start, rig.lmaik.frame_end + 1)


@pytest.mark.parametrize(("gait", "speed", "expected"), [("IDLE", 2, 0), ("WALK", 0, 1.25), ("RUN", 4.5, 4.5)])
def test_a_cycle_loops_at_its_speed(mannequin, gait, speed, expected):
    bpy.ops.lmaik.new_cycle(gait=gait, speed=speed)
    assert [take.name for take in mannequin.lmaik.takes] == [gait.title()]
    frames = baked_frames(mannequin)
    first, last = heads(mannequin, ["hips", "head", *FEET], [frames[0], frames[-1]])
    assert gap(last - first, (0, -expected * (len(frames) - 1) / 24, 0)) < 2e-3
    assert mannequin.lmaik.action.use_cyclic


def test_a_cycle_leaves_the_take_before_it_alone_and_a_bad_speed_changes_nothing(walking):
    action = walking.lmaik.action
    before, state = contents(action), scene_state()
    with pytest.raises(RuntimeError, match="units a second"):
        bpy.ops.lmaik.new_cycle(speed=50)
    assert scene_state() == state
    bpy.ops.lmaik.new_cycle(gait="RUN")
    assert (len(walking.lmaik.takes), contents(action)) == (2, before)
    walking.lmaik.take_index = 0
    assert (walking.lmaik.route, walking.lmaik.loop) == (None, False)


def test_footsteps_become_keys_that_keep_the_walk_and_can_be_moved(walking):
    walking.location.x, walking.rotation_euler.z = 2, 1
    update()
    frames, empty = baked_frames(walking), walking.lmaik.left_foot
    before, own = heads(walking, ["hips", *FEET], frames), curves(empty)["location", 1].evaluate(frames[-1])
    bpy.ops.lmaik.key_footsteps()
    points = curves(empty)["location", 0].keyframe_points
    assert len(points) >= 5
    assert curves(empty)["location", 1].evaluate(frames[-1]) == own
    assert key_miss(walking) < 1e-3
    assert gap(heads(walking, ["hips", *FEET], frames), before) < 0.1

    for point in points[2:4]:
        point.co.y += 0.1
    activate(walking)
    bpy.ops.lmaik.bake()
    frame = int(points[2].co.x)
    assert gap(heads(walking, FEET[:1], [frame])[0, 0], before[frame - frames[0], 1]) == pytest.approx(0.1, abs=2e-3)


@pytest.mark.parametrize("gait", ["WALK", "RUN"])
def test_a_cycle_still_loops_with_its_footsteps_keyed(mannequin, gait):
    bpy.ops.lmaik.new_cycle(gait=gait)
    before = heads(mannequin, ["hips", *FEET], baked_frames(mannequin))
    bpy.ops.lmaik.key_footsteps()
    after = heads(mannequin, ["hips", *FEET], baked_frames(mannequin))
    assert np.ptp(after[-1] - after[0], axis=0).max() < 1e-3
    assert gap(after, before) < 0.2


def test_a_foot_that_follows_something_is_not_keyed(walking):
    walking.lmaik.left_foot.constraints.new("LIMIT_LOCATION")
    update()
    state = scene_state()
    with pytest.raises(RuntimeError, match="other than keys"):
        bpy.ops.lmaik.key_footsteps()
    assert scene_state() == state


def test_a_duplicated_character_walks_its_cycle_where_it_is_put(mannequin):
    bpy.ops.lmaik.new_cycle(gait="WALK")
    before = heads(mannequin, FEET, [1, 9])
    bpy.ops.object.duplicate()
    copy = activate(next(obj for obj in bpy.data.objects if obj.type == "ARMATURE" and obj != mannequin))
    copy.location.x += 3
    update()
    bpy.ops.lmaik.bake()
    assert gap(heads(copy, FEET, [1, 9]), before + np.array([3, 0, 0])) < 1e-3


@pytest.mark.parametrize("setting", ["base", "poses"])
def test_a_new_cycle_leaves_a_take_that_has_a_clip_and_no_bake(setting):
    clip = add_clip(rig := make_rig(), "Wave")
    bpy.ops.lmaik.setup()
    play_action(rig, None)
    setattr(rig.lmaik, setting, clip)
    bpy.ops.lmaik.new_cycle()
    assert [getattr(take.stored, setting) for take in rig.lmaik.takes] == [clip, None]


def test_keys_only_widen_the_range_of_a_take_on_a_route(mannequin):
    bpy.ops.curve.primitive_nurbs_path_add(radius=0.5)
    settings, route = mannequin.lmaik, bpy.context.object
    activate(mannequin)
    settings.route = route
    bpy.ops.lmaik.bake()
    key(settings.right_hand, "location", {20: (-0.2, 0, 1.4), 30: (0.2, 0, 1.4)})
    update()
    assert baked_frames(mannequin) == range(1, 51)
    key(settings.right_hand, "location", {70: (1, 0.2, 1)})
    update()
    assert baked_frames(mannequin) == range(1, 71)


def test_a_cycle_in_a_new_take_is_level_whatever_ground_the_last_take_had(walking):
    bpy.ops.mesh.primitive_plane_add(size=20, rotation=(-0.2, 0, 0))
    hill = bpy.data.collections.new("Hill")
    hill.objects.link(bpy.context.object)
    activate(walking).lmaik.ground = hill
    bpy.ops.lmaik.new_cycle(gait="WALK")
    hips = heads(walking, ["hips"], baked_frames(walking))[:, 0]
    assert hips[-1, 2] == pytest.approx(hips[0, 2], abs=1e-3)
    walking.lmaik.take_index = 0
    assert walking.lmaik.ground == hill


@pytest.mark.parametrize("then", ["kept", "bevelled", "removed"])
def test_a_cycles_route_is_not_exported(mannequin, tmp_path, then):
    def nodes():
        export(mannequin, tmp_path / "take.glb", engine="GODOT")
        return [node["name"] for node in gltf_document(tmp_path / "take.glb")["nodes"]]

    bpy.ops.lmaik.new_cycle(gait="IDLE")
    before = nodes()
    bpy.ops.lmaik.new_cycle(gait="WALK")
    mannequin.lmaik.route.data.bevel_depth = 0.01 * (then == "bevelled")
    if then == "removed":
        bpy.ops.lmaik.remove_take()
    mannequin.lmaik.take_index = 0
    assert nodes() == before
