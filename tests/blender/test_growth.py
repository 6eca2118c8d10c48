"""Work grows in proportion to the poses, takes and characters. It is counted in calls, as a time would vary."""

import sys
from itertools import count

import bpy
from mathutils import Quaternion
from scenes import activate, add_empty, contents, key, key_shot, make_rig, module, update


def calls(work):
    counter = count()
    sys.setprofile(lambda *_: next(counter) and None)
    try:
        work()
    finally:
        sys.setprofile(None)
    return next(counter)


def assert_proportional(add_some, work):
    """The third batch adds as much work as the second did. If each item looked at all others, it would add more."""
    counts = []
    for _ in range(3):
        add_some()
        work()  # fills the caches
        counts.append(calls(work))
    assert (counts[2] - counts[1]) - (counts[1] - counts[0]) < 0.02 * counts[2]  # a solve's own branches vary so much


def test_key_pose_among_poses_that_move_fingers(rig):
    frames, finger = count(1, 2), rig.pose.bones["RightHandIndex1"]
    rig.lmaik.live, rig.lmaik.frame_end = False, 50

    def add_poses():
        for _ in range(8):
            bpy.context.scene.frame_set(frame := next(frames))
            finger.rotation_quaternion = Quaternion((0, 1, 0), 0.5 + frame % 2)
            module("addon.takes.pose_keys").key_pose(rig, bpy.context.scene)

    assert_proportional(add_poses, bpy.ops.lmaik.key_pose)


def test_export_of_all_takes(baked, tmp_path):
    def add_takes():
        for _ in range(5):
            bpy.ops.lmaik.new_take(copy=True)

    baked.lmaik.frame_end = 10
    assert_proportional(add_takes, lambda: bpy.ops.lmaik.export(filepath=str(tmp_path / "all.glb"), takes="ALL"))


def test_baking_each_character():
    rigs = []

    def add_characters():
        for _ in range(2):
            rigs.append(make_rig())
            key_shot(rigs[-1])

    def bake_each():
        for rig in rigs:
            activate(rig)
            bpy.ops.lmaik.bake()

    assert_proportional(add_characters, bake_each)


def test_live_misses_no_edit_to_a_character_that_it_has_passed_over(baked):
    key_shot(other := make_rig())
    bpy.ops.lmaik.bake()
    baked.lmaik.right_hand.parent = prop = add_empty()

    def move_a_prop():
        prop.location.z += 0.05

    def key_unnoticed():
        key(baked.lmaik.left_hand, "location", {25: (0.3, -0.2, 1.2)})
        bpy.context.scene.frame_set(2)  # which takes in the update

    def key_and_bake_the_other():
        key(baked.lmaik.left_hand, "location", {25: (0.3, -0.2, 1.3)})
        bpy.ops.lmaik.bake()

    for edit in (move_a_prop, key_unnoticed, key_and_bake_the_other):
        update()
        update()
        before = contents(baked.lmaik.action)
        edit()
        other.lmaik.vertical += 0.1
        update()
        assert contents(baked.lmaik.action) != before, edit.__name__
