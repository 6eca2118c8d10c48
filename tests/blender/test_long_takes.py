"""Live on a take that is long enough to be solved in excerpts."""

import bpy
import numpy as np
import pytest
from scenes import BODY, MM, contents, gap, heads, key, make_rig, set_keys

END = 1000
LOOKED_AT = range(1, END, 13)


@pytest.fixture
def talking():
    rig = make_rig()
    bpy.ops.lmaik.setup()
    reaches = np.random.default_rng(0).uniform((-0.35, -0.35, 1), (-0.2, -0.15, 1.4), (END + 1, 3))
    feet = {"left_foot": {1: (0.09, 0.015, 0.08)}, "right_foot": {1: (-0.09, 0.015, 0.08)}}
    set_keys(rig, feet | {"right_hand": {frame: tuple(reaches[frame]) for frame in (1, *range(25, END + 1, 25))}})
    bpy.ops.lmaik.bake()
    return rig


@pytest.mark.parametrize("on_a_ground", [False, True])
def test_a_key_edit_solves_an_excerpt_and_equals_a_bake(talking, solved_frames, on_a_ground):
    if on_a_ground:
        ground, mesh = bpy.data.collections.new("Set"), bpy.data.meshes.new("Floor")
        mesh.from_pydata([(-2, -2, 0), (2, -2, 0), (2, 2, 0), (-2, 2, 0)], [], [(0, 1, 2, 3)])
        ground.objects.link(bpy.data.objects.new("Floor", mesh))
        bpy.context.scene.collection.children.link(ground)
        talking.lmaik.ground = ground
        solved_frames.clear()
    far = heads(talking, BODY, frames=[1, 100, 900])
    key(talking.lmaik.right_hand, "location", {500: (-0.3, -0.3, 1.6)})
    bpy.context.view_layer.update()
    assert 0 < sum(solved_frames) < END / 2
    assert np.array_equal(heads(talking, BODY, frames=[1, 100, 900]), far)
    assert gap(heads(talking, ["RightHand"], frames=[500])[0], [(-0.3, -0.3, 1.6)]) < MM
    spliced = heads(talking, BODY, frames=LOOKED_AT)
    bpy.ops.lmaik.bake()
    assert solved_frames[-1] == END and gap(heads(talking, BODY, frames=LOOKED_AT), spliced) < MM


def test_a_script_that_sets_a_slider_has_the_whole_take_on_its_next_line(talking, solved_frames):
    before = contents(talking.lmaik.action)
    talking.lmaik.vertical = 0.1
    assert solved_frames == [END] and contents(talking.lmaik.action) != before
