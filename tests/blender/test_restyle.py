"""Keys From Action and Match Style."""

import bpy
import numpy as np
import pytest
from scenes import (
    EFFECTORS,
    MM,
    contents,
    curves,
    heads,
    key_miss,
    play_action,
    reopen,
    scene_state,
    set_keys,
    walk_keys,
)


def make_clip(rig, **style):
    """A walk baked on the rig, kept as a clip, and left playing."""
    set_keys(rig, {**walk_keys(2.5), "right_hand": {}, "left_hand": {}})
    for slider, value in style.items():
        setattr(rig.lmaik, slider, value)
    bpy.ops.lmaik.bake()
    bpy.ops.lmaik.keep_take()
    rig.lmaik.vertical = 0.5
    play_action(rig, bpy.data.actions[f"{rig.name} Take"])
    return rig.animation_data.action


def test_keys_from_action_rebuilds_a_clip_from_few_keys(standing, tmp_path):
    clip = make_clip(standing)
    original, before = heads(standing), contents(clip)
    earlier = standing.lmaik.left_foot.animation_data.action
    earlier = earlier.name, contents(earlier)
    standing.lmaik.frame_end = 10
    bpy.ops.lmaik.keys_from_action()
    assert standing.animation_data.action == standing.lmaik.action and standing.lmaik.frame_end == 50
    assert np.linalg.norm(heads(standing) - original, axis=-1).mean() < 0.05
    assert key_miss(standing) < MM
    assert all(0 < len(curves(getattr(standing.lmaik, e))["location", 0].keyframe_points) <= 50 / 5 for e in EFFECTORS)
    assert contents(clip) == before
    reopen(tmp_path)
    assert contents(bpy.data.actions[earlier[0]]) == earlier[1]


def test_match_style_reads_the_sliders_and_disturbs_nothing(standing):
    found = []
    for vertical in (0.1, 0.9):
        standing.lmaik.clip = make_clip(standing, vertical=vertical)
        standing.lmaik.clip.name = "Reference"
        bpy.context.scene.frame_set(7)
        before = scene_state()
        bpy.ops.lmaik.match_style()
        assert scene_state() == before
        found.append(standing.lmaik.vertical)
    assert found[0] < 0.35 and found[1] > 0.65


@pytest.mark.parametrize("operator", ["keys_from_action", "match_style"])
def test_a_missing_or_foreign_clip_is_explained(baked, operator):
    play_action(baked, None)
    with pytest.raises(RuntimeError, match="choose the action"):
        getattr(bpy.ops.lmaik, operator)()
    baked.lmaik.clip = baked.lmaik.left_hand.animation_data.action
    before = scene_state()
    with pytest.raises(RuntimeError, match="does not move the bones"):
        getattr(bpy.ops.lmaik, operator)()
    assert scene_state() == before
