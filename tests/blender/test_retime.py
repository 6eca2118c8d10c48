"""Retime, and scaling every key in the Dope Sheet, which does the same."""

import bpy
import numpy as np
import pytest
from mathutils import Quaternion
from scenes import MM, action_curves, add_route, contents, curves, gap, heads, key, module, record_of

SHELF = (-0.3, -1.7, 1.4)


@pytest.fixture
def directed(walking):
    """A walk with a key of a hand and a slider, a pose key, a move and polish that no bake has read yet."""
    key(walking.lmaik.right_hand, "location", {41: SHELF})
    key(walking.lmaik, "pace", {1: 0.5, 45: 0.6})
    bpy.ops.lmaik.add_move(name="nod", frame_start=31, frame_end=47, part="UPPER")
    bpy.context.scene.frame_set(7)
    bpy.ops.lmaik.key_pose()
    for index, value in enumerate(Quaternion((0, 0, 1), 0.8)):
        points = curves(walking)['pose.bones["Head"].rotation_quaternion', index].keyframe_points
        for point in points[18:23]:
            point.co.y = value
    return walking


def timing(rig):
    """The frames of the slider's keys, the pose key, the move and the range, and the middle of the polish."""
    settings, (start, values) = rig.lmaik, record_of(rig.lmaik.action).polish[""]['pose.bones["Head"].rotation']
    polished = start + np.flatnonzero(np.linalg.norm(values, axis=1) > 0.4)
    return [
        [frame for frame, _ in contents(settings.action)["lmaik.pace", 0]],
        module("addon.takes.pose_keys").pose_frames(rig),
        [settings.moves[0].frame_start, settings.moves[0].frame_end],
        [settings.frame_start, settings.frame_end],
        round(polished.mean()),
    ]


def scale_keys(objects, factor):
    """As the Dope Sheet does with snapping on: keys that meet on a frame leave their mean."""
    for curve in (curve for obj in objects for curve in curves(obj).values()):
        keys, mode = np.array([point.co for point in curve.keyframe_points]), curve.keyframe_points[0].interpolation
        frames = np.floor(1.5 + factor * (keys[:, 0] - 1))
        curve.keyframe_points.clear()
        for frame in np.unique(frames):
            curve.keyframe_points.insert(frame, keys[frames == frame, 1].mean()).interpolation = mode
        curve.id_data.update_tag()
    bpy.ops.lmaik.bake()


def test_all_that_is_keyed_goes_with_a_span(directed):
    names, pose = bpy.data.actions.keys(), heads(directed, frames=[7])
    bpy.ops.lmaik.retime(first=5, last=35, new_last=65)
    assert timing(directed) == [[1, 75], [9], [57, 77], [1, 80], 37]
    assert gap(heads(directed, ["right_hand"], [71]), SHELF) < MM and gap(heads(directed, frames=[9]), pose) < MM
    assert bpy.data.actions.keys() == names and directed.lmaik.end_follows
    bpy.ops.lmaik.retime(first=5, last=65, new_last=35)
    assert timing(directed) == [[1, 45], [7], [31, 47], [1, 50], 21]


@pytest.mark.parametrize(
    ("factor", "expected"), [(2, [[1, 89], [13], [61, 93], [1, 99], 41]), (0.5, [[1, 23], [4], [16, 24], [1, 26], 11])]
)
def test_scaling_every_key_is_a_retime(directed, factor, expected):
    if factor < 1:  # merged keys can tell of no new polish
        bpy.ops.lmaik.bake()
    names = bpy.data.actions.keys()
    scale_keys(bpy.data.objects, factor)
    assert timing(directed) == expected and bpy.data.actions.keys() == names
    assert gap(heads(directed, ["right_hand"], [1 + 40 * factor]), SHELF) < MM
    assert directed.lmaik.action.frame_range[:] == tuple(expected[3])
    assert [*record_of(directed.lmaik.action).polish[""]] == ['pose.bones["Head"].rotation']


def test_polish_that_squeezed_keys_hide_is_kept_in_an_action_of_its_own(directed):
    name = directed.lmaik.action.name
    scale_keys(bpy.data.objects, 0.5)
    assert f"{name} Earlier" in bpy.data.actions and directed.lmaik.moves[0].frame_start == 16


def test_a_span_of_a_route_is_walked_more_slowly_and_cutting_its_keys_is_no_retime(standing):
    bpy.ops.lmaik.new_take()
    standing.lmaik.route = add_route((0, 0, 0), (0, -2.5, 0))
    bpy.ops.lmaik.bake()
    before = heads(standing, ["hips"], [15, 35, 50])
    bpy.ops.lmaik.retime(first=15, last=35, new_last=55)
    assert standing.lmaik.frame_end == 70 and gap(heads(standing, ["hips"], [15, 55, 70]), before) < 0.15
    for curve in action_curves(standing.lmaik.action).values():
        while curve.data_path.startswith("pose") and curve.range()[1] > 40:
            curve.keyframe_points.remove(curve.keyframe_points[-1])
    bpy.ops.lmaik.bake()
    assert standing.lmaik.frame_end == 70


def test_a_route_still_waits_for_a_move(walking):
    for foot in (walking.lmaik.left_foot, walking.lmaik.right_foot):
        foot.animation_data_clear()
    walking.lmaik.route = add_route((0, 0, 0), (0, -3, 0))
    bpy.ops.lmaik.add_move(name="bow", frame_start=80)
    before = heads(walking, ["hips"], [100])
    bpy.ops.lmaik.retime(first=20, last=40, new_last=50)
    assert gap(heads(walking, ["hips"], [110]), before) < 0.03


def test_a_base_is_retimed_in_a_copy_with_its_fill(walking):
    bpy.ops.lmaik.keep_take()
    walking.lmaik.clip = clip = next(action for action in bpy.data.actions if action.name == "Hero Take")
    bpy.ops.lmaik.restyle()
    walking.lmaik.use_fill, keys, before = True, contents(clip), heads(walking, frames=[5, 40])
    for last in (50, 99):
        bpy.ops.lmaik.retime(first=1, last=last, new_last=2 * last - 1)
    assert contents(clip) == keys and sum("Base" in action.name for action in bpy.data.actions) == 1
    assert (walking.lmaik.fill_start, walking.lmaik.fill_end) == (37, 77)
    assert gap(heads(walking, frames=[17, 157]), before) < MM


@pytest.mark.parametrize(
    ("first", "last", "new_last", "words"),
    [(11, 11, 30, "must end"), (11, 30, 5, "must end"), (11, 30, 10**7, "limit"), (-9, 0, 10**9, "Blender's")],
)
def test_a_bad_span_changes_nothing(walking, first, last, new_last, words):
    before = [*map(contents, bpy.data.actions)]
    with pytest.raises(RuntimeError, match=words):
        bpy.ops.lmaik.retime(first=first, last=last, new_last=new_last)
    assert [*map(contents, bpy.data.actions)] == before
