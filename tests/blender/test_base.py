"""Takes over a clip: Restyle, Fill and Join."""

import bpy
import numpy as np
import pytest
from exports import clip_frames, export, reimport
from humanoid import human, with_root
from mathutils import Matrix
from scenes import (
    action_curves,
    activate,
    add_clip,
    add_route,
    contents,
    curves,
    gap,
    heads,
    key,
    key_miss,
    make_rig,
    matrices,
    module,
    play_action,
    reopen,
    set_keys,
    update,
    walk_clip,
    walk_keys,
)

FRAMES = range(1, 51, 7)
SOLES = ["left_foot", "right_foot", "left_toe", "right_toe"]


def eulers(rig):
    for bone in rig.pose.bones:
        bone.rotation_mode = "XYZ" if "Index" not in bone.name else "QUATERNION"
    return rig


@pytest.mark.parametrize("build", [make_rig, lambda: eulers(make_rig(with_root(human())))], ids=["plain", "rooted"])
def test_a_restyled_clip_is_the_clip_until_a_slider_moves_and_keeps_its_feet(build, tmp_path):
    clip = walk_clip(rig := build())
    if root := next((bone for bone in rig.pose.bones if bone.name != "Hips" and not bone.parent), None):
        key(root, "location", {1: (0, 0, 0), 50: (0.4, 0.3, 0)})
        key(root, "rotation_euler", {1: (0, 0, 0), 50: (0, 0.1, 0)})
    between, kept = [*FRAMES, 20.5], contents(clip)
    before, soles = matrices(rig, frames=between), heads(rig, SOLES, FRAMES)
    bpy.ops.lmaik.restyle()
    assert abs(matrices(rig, frames=between) - before).max() < 1e-5
    rig = reopen(tmp_path)
    rig.lmaik.preset = "sadness"
    assert gap(heads(rig, frames=between), before[..., :3, 3]) > 0.05
    assert gap(heads(rig, SOLES, FRAMES), soles) < 0.002
    extras = {channel: keys for channel, keys in kept.items() if "Index" in channel[0] or "scale" in channel[0]}
    assert extras.items() <= contents(rig.lmaik.action).items()
    rig.lmaik.preset = "neutral"
    assert abs(matrices(rig, frames=between) - before).max() < 1e-5
    assert contents(bpy.data.actions["Walk"]) == kept


def test_a_key_edits_the_clip_around_its_frame_and_polish_stays():
    walk_clip(rig := make_rig())
    before = heads(rig, frames=[1, 50])
    bpy.ops.lmaik.restyle()
    finger = curves(rig)['pose.bones["LeftHandIndex1"].rotation_quaternion', 1]
    finger.keyframe_points[-1].co.y = 0.2
    wanted = heads(rig, ["right_hand"], [25])[0, 0] + (0, -0.3, 0.5)
    set_keys(rig, {"right_hand": {25: wanted}})
    update()
    assert gap(heads(rig, ["right_hand"], [25])[0, 0], wanted) < 0.002
    assert gap(heads(rig, frames=[1])[0], before[0]) < 1e-4
    quaternion = [curves(rig)[finger.data_path, index].evaluate(50) for index in (0, 1)]
    assert quaternion[1] / quaternion[0] == pytest.approx(0.2, abs=1e-3)


def test_a_finger_in_a_pose_key_eases_into_a_clip_with_a_key_on_every_frame():
    walk_clip(rig := make_rig())
    finger = rig.pose.bones["RightHandIndex1"]
    key(finger, "rotation_quaternion", dict.fromkeys(range(1, 51), (1, 0, 0, 0)))
    bpy.ops.lmaik.restyle()
    bpy.context.scene.frame_set(25)
    finger.rotation_quaternion = 0.8, 0.6, 0, 0
    bpy.ops.lmaik.key_pose()
    curls = [curves(rig)[finger.path_from_id("rotation_quaternion"), 1].evaluate(frame) for frame in range(1, 51)]
    assert (curls[0], curls[24]) == pytest.approx((0, 0.6), abs=1e-3) and abs(np.diff(curls)).max() < 0.1


def test_part_of_a_finished_take_is_made_anew(walking):
    take, kept, before = walking.lmaik.action, contents(walking.lmaik.action), heads(walking, frames=range(1, 51))
    bpy.ops.lmaik.restyle()
    settings = walking.lmaik
    settings.fill_start, settings.fill_end, settings.use_fill, settings.vertical = 15, 40, True, 0.1
    after = heads(walking, frames=range(1, 51))
    assert gap(after[np.r_[:14, 40:50]], before[np.r_[:14, 40:50]]) < 1e-4 < 0.02 < gap(after, before)
    assert contents(take) == kept and settings.takes[0].action == take


def test_a_control_rig_is_restyled_on_its_feet(rigify):
    bpy.ops.lmaik.setup()
    set_keys(rigify, walk_keys(1.5))
    bpy.ops.lmaik.bake()
    before, soles = heads(rigify, ["head", "left_hand"], FRAMES), heads(rigify, SOLES, FRAMES)
    bpy.ops.lmaik.restyle()
    assert gap(heads(rigify, ["head", "left_hand"], FRAMES), before) < 1e-4
    rigify.lmaik.preset = "sadness"
    assert gap(heads(rigify, SOLES, FRAMES), soles) < 0.005
    assert gap(heads(rigify, ["head", "left_hand"], FRAMES), before) > 0.05


@pytest.mark.parametrize("from_file", [False, True])
def test_a_clip_comes_from_another_rig_with_its_fingers(from_file, tmp_path):
    clip = walk_clip(source := make_rig())
    theirs = heads(source, ["left_foot", "right_hand"], FRAMES)
    curl = matrices(source, ["LeftHand", "LeftHandIndex1"], [50])[0, :, :3, 1]
    path = str(tmp_path / "walk.bvh")
    bpy.ops.export_anim.bvh(filepath=path, frame_start=1, frame_end=50)
    rig = make_rig(rename="my{}".format, transform=Matrix.Scale(2, 4))
    bpy.ops.lmaik.setup()
    objects = len(bpy.data.objects)
    rig.lmaik.clip = clip
    assert (bpy.ops.lmaik.restyle_file(filepath=path) if from_file else bpy.ops.lmaik.restyle()) == {"FINISHED"}
    assert gap(heads(rig, ["left_foot", "right_hand"], FRAMES), 2 * theirs) < 0.06
    own = matrices(rig, ["myLeftHand", "myLeftHandIndex1"], [50])[0, :, :3, 1]
    assert own[0] @ own[1] == pytest.approx(curl[0] @ curl[1], abs=0.1) and len(bpy.data.objects) == objects


def test_many_clips_are_restyled_and_two_are_joined():
    rig = make_rig()
    first, second = walk_clip(rig), walk_clip(rig, "Stroll", 1.2)
    bpy.ops.lmaik.restyle()
    rig.lmaik.preset = "sadness"
    bpy.ops.lmaik.restyle_all()
    assert [take.name for take in rig.lmaik.takes] == ["Stroll Restyled", "Stroll Sad", "Walk Sad"]
    assert all(take.action for take in rig.lmaik.takes) and rig.lmaik.preset == "sadness"

    play_action(rig, first)
    rig.lmaik.clip = second
    bpy.ops.lmaik.join()
    path = heads(rig, ["hips"], range(1, rig.lmaik.frame_end + 1))[:, 0]
    assert len(path) == 112 and path[-1, 1] < -3.1 and abs(np.diff(path, axis=0)).max() < 0.1


def test_the_clips_of_another_rig_and_of_several_files_are_restyled_but_for_a_bad_one(tmp_path):
    walk_clip(make_rig())
    bpy.ops.export_anim.bvh(filepath=str(tmp_path / "good.bvh"), frame_start=1, frame_end=20)
    (tmp_path / "bad.bvh").write_text("")
    rig = make_rig(rename="my{}".format)
    bpy.ops.lmaik.setup()
    rig.lmaik.preset = "sadness"
    bpy.ops.lmaik.restyle_all()
    bpy.ops.lmaik.restyle_file(filepath=str(tmp_path / "bad.bvh"), files=[{"name": "bad.bvh"}, {"name": "good.bvh"}])
    assert [take.name for take in rig.lmaik.takes if take.action] == ["Walk Sad", "good Sad"]


def test_a_clip_of_no_body_is_refused_and_a_deleted_base_loses_nothing(baked, drawn):
    takes, baked.lmaik.clip = len(baked.lmaik.takes), bpy.data.actions.new("Empty")
    with pytest.raises(RuntimeError, match="'Empty' moves the bones of no armature"):
        bpy.ops.lmaik.restyle()
    assert len(baked.lmaik.takes) == takes and key_miss(baked) < 0.001
    baked.lmaik.clip = None
    bpy.ops.lmaik.restyle()
    kept = contents(baked.lmaik.action)
    baked.lmaik.base = bpy.data.actions["Empty"]
    assert "does not move the body" in module("addon.live.watch").problem(baked)
    baked.lmaik.base = next(action for action in bpy.data.actions if action.name.endswith("Base"))
    bpy.data.actions.remove(baked.lmaik.base)
    baked.lmaik.vertical = 0.1
    update()
    assert contents(baked.lmaik.action) == kept and "Base' is missing" in drawn("LMAIK_PT_main")


def test_a_bone_that_is_renamed_keeps_its_unkeyed_pose_and_spares_the_base_of_a_duplicate():
    rig = make_rig()
    key(rig.pose.bones["RightArm"], "rotation_quaternion", {1: (1, -0.5, 0, 0), 50: (1, 0.4, 0, 0)})
    rig.pose.bones["LeftArm"].rotation_quaternion = (0.8, -0.6, 0, 0)
    bpy.ops.lmaik.restyle()
    before = matrices(rig, frames=FRAMES)
    bpy.ops.object.duplicate()
    copy = bpy.context.object
    update()
    for name in ("LeftArm", "RightArm"):
        copy.data.bones[name].name = f"My {name}"
    update()
    for each in (copy, rig):
        activate(each)
        bpy.ops.lmaik.bake()
        assert abs(matrices(each, frames=FRAMES) - before).max() < 1e-4


@pytest.mark.parametrize("preset", ["neutral", "sadness"])
@pytest.mark.parametrize(("first", "last"), [(10, 34), (1, 60)], ids=["trimmed", "held"])
def test_a_take_over_a_clip_has_its_own_range_and_is_exported_so(tmp_path, preset, first, last):
    walk_clip(rig := make_rig())
    bones, frames = ["RightHand", "RightFoot", "Head"], range(first, last + 1)
    clip = heads(rig, bones, frames)
    bpy.ops.lmaik.restyle()
    rig.lmaik.frame_start, rig.lmaik.frame_end, rig.lmaik.preset = first, last, preset
    played = heads(rig, bones, frames)
    assert preset != "neutral" or gap(played, clip) < 1e-5
    assert gap(heads(rig, bones, [first - 5, last + 5]), played[[0, -1]]) < 1e-5
    export(rig, tmp_path / "take.bvh")
    back = reimport(tmp_path / "take.bvh")
    assert heads(back, bones, clip_frames(back)) == pytest.approx(played, abs=1e-3)


def join(rig, first, second):
    play_action(rig, first)
    rig.lmaik.clip = second
    bpy.ops.lmaik.join()
    return rig.lmaik.fill_end


@pytest.mark.parametrize("carrier", ["Root", "object"])
def test_join_keeps_the_root_scales_and_custom_properties(carrier):
    rig, clips = make_rig(with_root(human())), []
    holder, hips = rig.pose.bones.get(carrier, rig), rig.pose.bones["Hips"]
    for name in ("Walk", "Stroll"):
        holder.location = 0, 0, 0
        clips.append(walk_clip(rig, name, 1))
        key(holder, "location", {50: (0.3, 0, 0), 1: (0, 0, 0)})
        for frame, value in ((1, 0.0), (50, len(name) / 10)):
            hips["glow"] = value
            hips.keyframe_insert('["glow"]', frame=frame)
        own = matrices(rig, ["Root", "Hips", "Head", "LeftFoot"], [1, 25, 50])
        bpy.context.scene.frame_set(1)
    start = join(rig, *clips)
    joined = matrices(rig, ["Root", "Hips", "Head", "LeftFoot"], start + np.array([1, 25, 50]))
    assert hips["glow"] == pytest.approx(0.6) and gap(joined[0, 0, :3, 3], own[0, 0, :3, 3]) > 0.9
    assert abs(np.linalg.inv(joined[0, 0]) @ joined - np.linalg.inv(own[0, 0]) @ own).max() < 2e-3
    assert abs(np.diff(heads(rig, ["hips"], range(45, 70)), axis=0)).max() < 0.1


def test_join_keeps_a_control_rigs_tweaks(rigify):
    bpy.ops.lmaik.setup()
    set_keys(rigify, walk_keys(1, 30))
    bpy.ops.lmaik.bake()
    clip, bones = rigify.lmaik.action, ["DEF-spine", "DEF-forearm.L", "DEF-foot.R"]
    bpy.ops.lmaik.remove_take()
    play_action(rigify, clip)
    key(rigify.pose.bones["forearm_tweak.L"], "location", {1: (0, 0, 0), 15: (0.08, 0, 0), 30: (0, 0, 0)})
    own = matrices(rigify, bones, [15])[0]
    start = join(rigify, clip, clip)
    for joined in matrices(rigify, bones, [15, start + 15]):
        assert abs(np.linalg.inv(joined[0]) @ joined - np.linalg.inv(own[0]) @ own)[:, :3, 3].max() < 3e-3


def test_two_walks_in_place_walk_on_through_their_join_as_if_they_travelled():
    rig = make_rig()
    bpy.ops.lmaik.setup()
    bpy.ops.lmaik.new_cycle(gait="WALK")
    clip, last = rig.lmaik.action, rig.lmaik.frame_end
    bpy.ops.lmaik.remove_take()

    def joined():
        later = clip.copy()
        later.frame_range = 8, last
        points = heads(rig, ["hips", *SOLES], range(last, join(rig, clip, later) + 2))
        return points[:, 0], points[:, 1:] - points[:, :1]

    _, travelling = joined()
    for index in range(3):
        points = action_curves(clip)['pose.bones["Hips"].location', index].keyframe_points
        travel = points[-1].co.y - points[0].co.y
        for point in points:
            point.co.y -= travel * (point.co.x - 1) / (last - 1)
    hips, in_place = joined()
    assert gap(in_place, travelling) < 0.03 and abs(hips[:, :2]).max() < 0.15


@pytest.mark.parametrize("frame", [1, 10])
def test_a_base_of_one_frame_takes_a_foot_key(frame):
    rig, place = make_rig(), (0.1, -0.05, 0.08)
    key(rig.pose.bones["RightArm"], "rotation_quaternion", {1: (1, -0.5, 0, 0)})
    bpy.ops.lmaik.restyle()
    before = heads(rig, ["left_foot"], [1])
    set_keys(rig, {"left_foot": {frame: place}})
    bpy.ops.lmaik.bake()
    assert gap(heads(rig, ["left_foot"], [1]), place if frame == 1 else before) < 0.002


def test_many_clips_takes_the_animators_clips_and_none_of_the_leftovers():
    walk_clip(make_rig(rename="my{}".format), "Downloaded")
    walk_clip(rig := make_rig(), "Own")
    set_keys(rig, walk_keys(1))
    bpy.ops.lmaik.bake()
    bpy.ops.lmaik.keep_take()
    bpy.ops.lmaik.key_pose()
    bpy.ops.lmaik.restyle()
    for _ in range(2):
        bpy.ops.lmaik.remove_take()
    assert [clip.name for clip in module("addon.bake.from_clips").library(rig, "")] == ["Downloaded", "Own"]
    bpy.ops.lmaik.restyle_all()
    assert [take.name for take in rig.lmaik.takes] == ["Downloaded Restyled", "Own Restyled"]


@pytest.mark.skipif(bpy.app.version < (4, 4), reason="actions have no slots")
@pytest.mark.parametrize("is_playing", [False, True])
@pytest.mark.builds
def test_restyle_takes_the_characters_own_slot_of_a_shared_action(is_playing):
    other, rig = make_rig(), make_rig()
    clip = add_clip(other, "Duet", 0.2)
    data = rig.animation_data_create()
    data.action, data.action_slot = clip, clip.slots.new("OBJECT", rig.name)
    key(rig.pose.bones["RightArm"], "rotation_quaternion", {30: (1, -0.5, 0, 0), 60: (1, 0.4, 0, 0)})
    other.name, rig.name = "Understudy", other.name
    before = heads(rig, frames=[30, 45, 60])
    if not is_playing:
        data.action, rig.lmaik.clip = None, clip
    bpy.ops.lmaik.restyle()
    assert (rig.lmaik.frame_start, rig.lmaik.frame_end) == (30, 60)
    assert gap(heads(rig, frames=[30, 45, 60]), before) < 1e-5


def test_a_setting_that_cannot_act_says_so_in_the_panel(walking, drawn):
    key(walking.lmaik, "vertical", {1: 0.4, 50: 0.6})
    walking.lmaik.preset = "sadness"
    assert "The preset cannot set sliders that are keyed or driven: Vertical" in drawn("LMAIK_PT_main")
    bpy.ops.lmaik.restyle()
    assert "cannot" not in drawn("LMAIK_PT_main") and "nothing" not in drawn("LMAIK_PT_main")
    walking.lmaik.left_grip = 1
    assert "The grips do nothing over a base" in drawn("LMAIK_PT_main")


def test_a_route_carries_a_base():
    rig = make_rig()
    bpy.ops.lmaik.setup()
    bpy.ops.lmaik.new_cycle(gait="WALK")
    bpy.ops.lmaik.restyle()
    rig.lmaik.frame_end, rig.lmaik.route = 60, add_route((0, 0, 0), (3, 0, 0))
    assert gap(heads(rig, ["hips"], [60])[..., :2], (3, 0)) < 0.4  # a stride need not end where the route does
