"""Pulling on the drawn take, ghosts, variations and blocks. drive_handles.py does the same with the mouse."""

import bpy
import numpy as np
import pytest
from scenes import (
    MM,
    add_empty,
    contents,
    curves,
    gap,
    heads,
    key,
    make_rig,
    module,
    record_of,
    set_keys,
    update,
    walk_keys,
)


def marks(rig, kind, target):
    record = record_of(rig.lmaik.action)
    return [mark for mark in module("addon.ui.overlay").marks(record, record.trace) if mark[:2] == (kind, target)]


def path_point(rig, target, frame):
    joint = module("lmaik_core.rig.figure").JOINTS.index(target)
    return module("addon.bake.pulls").Grab(
        "path", target, frame, record_of(rig.lmaik.action).trace.joints[frame - 1, joint]
    )


def pull(rig, grab, shift, *, is_level=False):
    """Returns where the joint was shown while it was held."""
    pulls, dragging, scene = module("addon.bake.pulls"), module("addon.live.dragging"), bpy.context.scene
    scene.frame_set(grab.frame)
    held = pulls.Pull(scene, rig, grab)
    keys = held.keys(held.along_ground(np.array(shift)) if is_level else np.array(shift))
    dragging.follow_pull(scene, rig, keys)
    update()
    shown = rig.matrix_world @ rig.pose.bones[getattr(rig.lmaik.bones, grab.target)].head
    dragging.end_drag(rig)
    with module("addon.live.watch").suspended():
        pulls.put_keys(scene, rig, keys)
    bpy.ops.lmaik.bake()
    return shown


def keyed(empty):
    return [point.co.x for point in curves(empty)["location", 0].keyframe_points]


@pytest.mark.parametrize("end", [50, 400])
@pytest.mark.parametrize("target", ["right_hand", "hips", "head"])
def test_a_pulled_point_is_followed_and_keyed_wherever_the_character_stands(walking, target, end):
    walking.lmaik.frame_end, walking.location, walking.rotation_euler.z = end, (3, 1, 0.5), np.pi
    update()
    wanted = heads(walking, [target], [20])[0, 0] + (-0.04, 0, -0.08 if target != "right_hand" else 0.2)
    shown = pull(walking, path_point(walking, target, 20), (0.04, 0, -0.08 if target != "right_hand" else 0.2))
    assert gap(shown, wanted) < 0.04 and gap(heads(walking, [target], [20]), wanted) < MM
    assert keyed(getattr(walking.lmaik, target)) == [20]


def test_the_first_pull_starts_from_where_the_character_stands_and_a_later_one_lengthens_the_take():
    rig = make_rig()
    bpy.ops.lmaik.setup()
    bpy.ops.lmaik.bake()
    start = heads(rig, ["hips"], [1])[0, 0]
    pull(rig, path_point(rig, "hips", 40), (0, -1.5, 0))
    assert gap(heads(rig, ["hips"], [1]), start) < MM and heads(rig, ["left_foot"], [50])[0, 0, 1] < -1.2
    assert (rig.lmaik.frame_start, rig.lmaik.frame_end) == (1, 50)
    beyond = path_point(rig, "hips", 50)._replace(frame=90)
    shown = pull(rig, beyond, (0.3, -0.3, 0))
    assert (
        rig.lmaik.frame_end == 90
        and gap([shown, heads(rig, ["hips"], [90])[0, 0]], np.add(beyond.point, (0.3, -0.3, 0))) < 0.02
    )


def test_a_key_takes_its_hold_along_and_deleting_it_frees_the_target(standing):
    before = heads(standing)
    bpy.ops.lmaik.select_target(target="hips")
    key(hips := standing.lmaik.hips, "location", {1: (0, 0, 0.8), 20.4: (0, 0, 0.8), 50: (0, 0, 0.7)})
    bpy.ops.lmaik.bake()
    pull(standing, marks(standing, "key", "hips")[1], (0.05, 0, 0))
    assert gap(heads(standing, ["hips"], range(1, 21)), (0.05, 0, 0.8)) < MM and len(keyed(hips)) == 3
    for _ in range(2):
        module("addon.bake.pulls").delete_keys(bpy.context.scene, standing, marks(standing, "key", "hips")[0])
        bpy.ops.lmaik.bake()
    assert gap(heads(standing), before) < 1e-5


def test_a_footprint_goes_onto_the_ground_and_the_others_stay(walking):
    prints = {foot: marks(walking, "footprint", foot) for foot in ("left_foot", "right_foot")}
    grab, before = prints["left_foot"][1], heads(walking, prints)
    with pytest.raises(module("lmaik_core.errors").LmaikError, match="no keys to delete"):
        module("addon.bake.pulls").delete_keys(bpy.context.scene, walking, grab)
    ground = bpy.data.collections.new("Ground")
    bpy.context.scene.collection.children.link(ground)
    for size, place in ((9, (0, 0, 0)), (0.3, (grab.point[0] + 0.25, grab.point[1] - 0.05, 0.1))):
        bpy.ops.mesh.primitive_plane_add(size=size, location=place)
        ground.objects.link(bpy.context.object)
    bpy.context.view_layer.objects.active = walking
    with module("addon.live.watch").suspended():
        walking.lmaik.ground = ground
    pull(walking, grab, (0.25, 0, 0.5), is_level=True)
    after = heads(walking, prints)
    for side, mark in ((side, mark) for side, foot in enumerate(prints) for mark in prints[foot]):
        shift = (0.25, 0, 0.1) if mark is grab else 0
        assert gap(after[mark.frame - 1, side], before[mark.frame - 1, side] + shift) < 0.02


@pytest.mark.parametrize("why", ["locked", "follows"])
def test_an_empty_that_cannot_take_keys_is_refused(walking, why):
    if why == "locked":
        curves(walking.lmaik.left_foot)["location", 1].lock = True
    else:
        walking.lmaik.left_foot.parent = add_empty()
    with pytest.raises(module("lmaik_core.errors").LmaikError, match=why):
        pull(walking, path_point(walking, "left_foot", 20), (0, 0, 0.1))


def test_ghosts_are_on_the_other_keyed_frames_or_round_the_playhead(baked):
    def frames(ghosts, frame):
        baked.lmaik.ghosts = ghosts
        bpy.context.scene.frame_set(frame)
        shown = module("addon.ui.view").shown_take(bpy.context)
        return [row + 1 for row in module("addon.ui.figures").ghost_rows(shown, 24)]

    assert frames("KEYS", 25) == [1, 12, 32, 50] and frames("AROUND", 10) == [4, 16, 22]


@pytest.mark.parametrize("kind", ["SEEDS", "PRESETS"])
def test_a_variation_changes_nothing_until_it_is_taken_and_then_is_what_was_shown(walking, kind):
    variations, before = module("addon.ui.variations"), contents(walking.lmaik.action)
    names = []
    for _ in range(2):
        bpy.ops.lmaik.variations(kind=kind)
        items = variations.shown_variations(bpy.context).items
        names += [item.name for item in items]
    update()
    assert len({*names}) == 8 and contents(walking.lmaik.action) == before and walking.lmaik.preset == "CUSTOM"
    bpy.ops.lmaik.take_variation(number=2)
    offsets = items[2].joints - record_of(walking.lmaik.action).trace.joints
    assert gap(offsets, offsets[0, 0]) < MM and contents(walking.lmaik.action) != before
    assert not variations.shown_variations(bpy.context)


def test_a_seed_is_varied_in_the_preview_range_or_from_key_to_key(walking):
    scene = bpy.context.scene
    set_keys(walking, walk_keys(9, 200))
    bpy.ops.lmaik.bake()
    before = heads(walking, frames=[20, 100, 180])
    scene.use_preview_range, scene.frame_preview_start, scene.frame_preview_end = True, 80, 120
    for seed in (1, 2):
        scene.frame_set(100)
        bpy.ops.lmaik.variations(kind="SEEDS")
        bpy.ops.lmaik.take_variation(number=0)
        assert contents(walking.lmaik.action)["lmaik.seed", 0] == [(1, 0), (80, seed), (121, 0)]
        scene.use_preview_range = False
    after = heads(walking, frames=[20, 100, 180])
    assert gap(after[::2], before[::2]) < MM and gap(after[1], before[1]) > 5 * MM


def test_a_key_of_the_seed_holds_until_the_next(standing):
    key(standing.lmaik, "seed", {1: 0, 40: 9})
    update()
    bpy.context.scene.frame_set(30)
    assert standing.lmaik.seed == 0


def test_the_thin_blocks_are_contacts_and_holds(rig):
    key(rig.lmaik.right_hand, "location", {25: (-0.3, -0.3, 1.1), 35: (-0.3, -0.3, 1.1)})
    bpy.ops.lmaik.bake()
    lanes = module("addon.ui.blocks").thin_lanes(module("addon.ui.view").shown_take(bpy.context))
    assert [*lanes] == ["left_foot", "right_foot", "right_hand"] and len(lanes["right_foot"]) == 2
    assert lanes["left_foot"].tolist() == [[1, 50]] and lanes["right_hand"].tolist() == [[25, 35]]
