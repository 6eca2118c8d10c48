"""The file of release 0.3.0, with all that it could store. Never save it again: it stands for those that users have."""

from pathlib import Path

import bpy
import numpy as np
import pytest
from scenes import activate, contents, degrees, key, matrices, module, play_action, push_down, reopen, turns, update

FRAMES = [1, 8, 15, 20, 28]
TAKES = ["Polished", "Posed", "Posed Copy", "Filled", "Uphill", "Walk", "Layered"]


@pytest.fixture
def hero():
    bpy.ops.wm.open_mainfile(filepath=str(Path(__file__).parent / "fixtures" / "release-0.3.blend"))
    return activate(bpy.data.objects["Hero"])


def choose(rig, name):
    rig.lmaik.take_index = TAKES.index(name)
    return rig.lmaik


@pytest.mark.builds
def test_every_take_plays_as_it_was_saved_and_is_up_to_date(hero, bakes, drawn, tmp_path):
    actions = {action.name: contents(action) for action in bpy.data.actions}
    for _ in range(2):
        assert [take.name for take in hero.lmaik.takes] == TAKES
        for name in reversed(TAKES):
            choose(hero, name)
            saved = np.reshape(bpy.context.scene["played"][name], (len(FRAMES), -1, 3, 4))
            assert abs(matrices(hero, frames=FRAMES)[..., :3, :] - saved).max() < 1e-5, name
            assert not any(word in drawn("LMAIK_PT_main") for word in ("older", "missing", "Another"))
        hero = reopen(tmp_path)
    assert not bakes and {name: contents(bpy.data.actions[name]) for name in actions} == actions


def test_every_take_has_its_settings_and_bakes_again_into_its_own_action(hero):
    filled = choose(hero, "Filled")
    assert (filled.base.name, filled.use_fill, filled.fill_start, filled.fill_end) == ("Clip", True, 15, 35)
    uphill = choose(hero, "Uphill")
    assert (uphill.route.name, uphill.ground.name, uphill.use_reduce) == ("Route", "Ground", True)
    assert (uphill.manner, uphill.manner_source, uphill.manner_clip.name) == ("CLIP", "Clip", "Clip")
    for name in TAKES:
        choose(hero, name)
        bpy.ops.lmaik.bake()
        assert hero.lmaik.action.name == name
    assert not [action for action in bpy.data.actions if "Earlier" in action.name]


def test_its_polish_grips_and_poses_still_work(hero):
    settings = choose(hero, "Polished")
    settings.vertical = 0.41
    polished, finger = turns(hero, ["right_hand"], [20]), turns(hero, ["RightHandIndex1"], [40])
    settings.use_polish, settings.right_grip = False, 0
    assert degrees(turns(hero, ["right_hand"], [20]), polished).max() == pytest.approx(40, abs=1)
    assert degrees(turns(hero, ["RightHandIndex1"], [40]), finger).max() > 20

    choose(hero, "Posed")
    posed = matrices(hero, frames=[15])
    settings.vertical = 0.3
    assert abs(matrices(hero, frames=[15]) - posed).max() < 1e-3
    bent = hero.pose.bones["LeftHandIndex1"].matrix_basis.to_quaternion()
    bpy.ops.lmaik.remove_pose()
    bpy.context.scene.frame_set(15)
    assert hero.pose.bones["LeftHandIndex1"].matrix_basis.to_quaternion().rotation_difference(bent).angle > 0.5
    choose(hero, "Posed Copy")
    assert module("addon.takes.pose_keys").pose_frames(hero) == [15]


def test_keys_that_held_an_nla_clip_still_give_way_to_a_muted_track(walking):
    """The fixture has none, so they are made here as release 0.3.0 made them."""
    before, take, actions = matrices(walking, frames=FRAMES), walking.lmaik.action, module("addon.blender.actions")
    with module("addon.live.watch").suspended():
        play_action(walking, None)
        key(walking, "location", {20: (1, 0, 0), 1: (0, 0, 0)})
        push_down(walking)
        play_action(walking, take)
        for index in range(3):
            actions.new_curve(actions.curve_bag(walking), ("location", index), "Held Still").keyframe_points.insert(
                1, 0
            )
        walking.lmaik.takes[0].armature.state = ""
    update()
    walking.location.x += 2
    assert abs(matrices(walking, frames=FRAMES) - before)[..., :3, 3] == pytest.approx(
        np.full((*before.shape[:2], 3), (2, 0, 0)), abs=1e-5
    )
