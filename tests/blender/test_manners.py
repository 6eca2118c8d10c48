"""Built-in manners, and manners from an action or a BVH file."""

from pathlib import Path

import bpy
import numpy as np
import pytest
from scenes import (
    MM,
    activate,
    bring_in,
    contents,
    heads,
    key,
    key_miss,
    make_rig,
    module,
    play_action,
    reopen,
    reset,
    scene_state,
    set_keys,
    update,
    walk_keys,
)

FREE_HANDS = {"left_hand": {}, "right_hand": {}}


def hands_ahead(rig):
    """Of the hips, on each frame. The rig walks along -Y."""
    points = heads(rig, [rig.lmaik.bones.hips, rig.lmaik.bones.left_hand, rig.lmaik.bones.right_hand])[..., 1]
    return points[:, 0] - points[:, 1:].mean(axis=1)


def zombie_clip(**options):
    """Another armature, which plays a zombie's walk."""
    other = make_rig(**options)
    bpy.ops.lmaik.setup()
    set_keys(other, {**walk_keys(3, 120), **FREE_HANDS})
    other.lmaik.manner = "zombie"
    bpy.ops.lmaik.bake()
    other.lmaik.live = False
    return other


def test_a_picture_picks_a_manner_whose_strength_can_be_keyed(walking, bakes):
    rig, plain = walking, hands_ahead(walking)
    rig.lmaik.manner_picture = "zombie"
    assert (rig.lmaik.manner, rig.lmaik.manner_picture, len(bakes)) == ("zombie", "zombie", 1)
    assert hands_ahead(rig).min() > plain.max() + 0.25 and key_miss(rig) < MM
    key(rig.lmaik, "manner_strength", {15: 0, 35: 1})
    bpy.ops.lmaik.bake()
    assert abs(hands_ahead(rig)[0] - plain[0]) < 0.05 and hands_ahead(rig)[-1] > plain[-1] + 0.25


def test_every_manner_has_its_picture():
    manners = module("addon.ui.manners")
    names = {name.lower() for name, *_ in manners.pictured_items(None, None)} - {"clip"}
    pictures = Path(manners.__file__).with_name("manner_pictures").glob("*.png")
    assert names == {path.stem for path in pictures} and len(names) > 20


def test_a_take_keeps_the_manner_of_another_rigs_clip_when_that_is_deleted(walking, tmp_path, drawn):
    rig, name = walking, walking.name
    other = zombie_clip(rename=lambda bone: f'x"{bone}')
    clip, before = other.lmaik.action, contents(other.lmaik.action)
    activate(rig)
    rig.lmaik.manner_clip = clip
    assert rig.lmaik.manner == "CLIP" and hands_ahead(rig).min() > 0.3
    assert contents(clip) == before and clip.name in drawn("LMAIK_PT_manner")
    take = contents(rig.lmaik.action)
    bpy.data.batch_remove([clip, other])
    bpy.ops.lmaik.new_take(name="Other")
    assert rig.lmaik.manner == "NONE"
    rig.lmaik.take_index = 0
    reopen(tmp_path)
    rig = activate(bpy.data.objects[name])
    bpy.ops.lmaik.bake()
    assert rig.lmaik.manner_clip is None and contents(rig.lmaik.action) == take


def test_a_single_pose_gives_its_posture(walking):
    rig, take = walking, walking.lmaik.action
    upright = heads(rig, [rig.lmaik.bones.head])
    play_action(rig, None)
    for bone in rig.pose.bones:
        bone.matrix_basis.identity()
    spine = rig.pose.bones[rig.lmaik.bones.spine]
    spine.rotation_quaternion = (0.95, 0.3, 0, 0)
    spine.keyframe_insert("rotation_quaternion", frame=1)
    pose = rig.animation_data.action
    play_action(rig, take)
    rig.lmaik.manner_clip = pose
    assert np.linalg.norm(heads(rig, [rig.lmaik.bones.head]) - upright, axis=-1).min() > 0.15


def test_a_bvh_file_gives_its_manner_and_leaves_no_trace(walking, tmp_path):
    rig, path = walking, str(tmp_path / "shamble.bvh")
    zombie_clip()
    bpy.ops.export_anim.bvh(filepath=path, frame_start=1, frame_end=120)
    activate(rig)
    bpy.ops.object.mode_set(mode="POSE")
    counts = [len(blocks) for blocks in (bpy.data.objects, bpy.data.armatures, bpy.data.actions)]
    bpy.ops.lmaik.manner_from_file(filepath=path)
    assert counts == [len(blocks) for blocks in (bpy.data.objects, bpy.data.armatures, bpy.data.actions)]
    assert (bpy.context.object, rig.mode, rig.lmaik.manner_source) == (rig, "POSE", "shamble.bvh")
    assert hands_ahead(rig).min() > 0.3


def test_a_clip_that_cannot_serve_says_why_and_changes_nothing(walking, tmp_path, drawn):
    rig = walking
    rig.lmaik.manner = "proud"
    update()
    keys = rig.lmaik.left_foot.animation_data.action
    keys.use_fake_user = True  # as any action gets that a setting points at
    before = scene_state()
    rig.lmaik.manner_clip = keys
    assert "no armature" in drawn("LMAIK_PT_manner")
    with pytest.raises(RuntimeError, match="no armature"):
        bpy.ops.lmaik.read_manner()
    rig.lmaik.manner_clip = None
    (tmp_path / "notes.bvh").write_text("not a clip")
    (tmp_path / "cut.bvh").write_text("HIERARCHY\nROOT Hips\n{\nOFFSET 0")
    for name, message in (("notes.bvh", "in a BVH hierarchy"), ("cut.bvh", "cut short"), ("gone.bvh", "No such file")):
        with pytest.raises(RuntimeError, match=message):
            bpy.ops.lmaik.manner_from_file(filepath=str(tmp_path / name))
    assert rig.lmaik.manner == "proud" and scene_state() == before


def test_a_preset_brings_its_manner_and_never_replaces_the_animators(walking):
    settings = walking.lmaik
    settings.preset = "sadness"
    assert settings.manner == "dejected"
    settings.preset = "openness"
    assert (settings.manner, settings.manner_strength) == ("NONE", 1)
    settings.preset = "sadness"
    settings.manner = "elderly"
    for preset in ("fear", "neutral"):
        settings.preset = preset
        assert (settings.manner, settings.manner_strength) == ("elderly", 1)


def test_a_presets_manner_keeps_its_strength_on_an_override_that_is_reopened(walking, tmp_path):
    reopen(tmp_path)
    reset()
    settings = bring_in(tmp_path / "saved.blend", "Cast", "override").lmaik
    settings.preset = "sadness"
    strength = settings.manner_strength
    (tmp_path / "shot").mkdir()
    assert reopen(tmp_path / "shot").lmaik.manner_strength == strength < 1
