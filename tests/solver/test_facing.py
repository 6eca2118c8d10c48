"""Facing apart from travel, and mirror images."""

import json
from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from shots import BODY, SKELETON, STAND, Take, length, random_shot, shot, track

from lmaik_core.edit.mirror import mirrored
from lmaik_core.errors import LmaikError
from lmaik_core.formats.shot_file import read_shot
from lmaik_core.rig.body import Body
from lmaik_core.rig.figure import MIRRORED
from lmaik_core.shot import Shot, Style
from lmaik_core.solve import solve


def going(degrees, speed, seconds=4, **options):
    way = speed * seconds * np.array([np.sin(np.radians(degrees)), 0, np.cos(np.radians(degrees))])
    return Shot(options.pop("tracks", {}), 1, 24 * seconds + 1, route=np.array([0 * way, way]), **options)


def turning(degrees, first, last, frames):
    return np.interp(range(frames), (first, last), (0, degrees))


@pytest.mark.parametrize("speed", [0.5, 1, 3])
@pytest.mark.parametrize("degrees", [45, 90, 115, 135, 180, -100, -20])
def test_the_body_keeps_its_facing_whichever_way_it_goes(degrees, speed):
    take = Take(going(degrees, speed, facing=0))
    assert abs(take.yaw("upper_arm").mean()) < 22 and abs(take.turn("head")[:, 0, 2].mean()) < 0.35
    assert take.legs_apart() > 0.08 and (speed > 2 or take.slide() < 0.08)  # a runner is often in the air
    assert take.lean().max() < (17 if speed < 2 else 30)


@pytest.mark.parametrize("degrees", [35, -200, 360])
def test_it_turns_on_the_spot_by_any_angle_when_it_is_told_to(degrees):
    facing = turning(degrees, 30, 30 + max(abs(degrees) // 5, 15), 130)
    take = Take(Shot({}, 1, 130, facing=facing))
    assert abs(take.yaw("upper_arm") - facing).max() < 30 and take.yaw()[-1] == pytest.approx(degrees, abs=8)
    assert min(step[0] for step in take.steps()) > 25 and length(take["hips"][:, ::2]).max() < 0.15
    assert take.legs_apart() > 0.08 and take.slide() < 0.02


def test_it_turns_while_it_walks():
    facing = turning(180, 40, 70, 97)
    take = Take(going(0, 1, facing=facing))
    assert abs(take.yaw("upper_arm") - facing).max() < 30 and take.legs_apart() > 0.08


def test_a_loop_can_turn_on_the_spot():
    take = Take(Shot({}, 1, 31, loop=True, facing=turning(90, 0, 30, 31)))
    assert np.diff(take.yaw()[[0, -1]]) == pytest.approx(90) and len(take.steps()) >= 2 and take.slide() < 0.03


def test_keyed_feet_win_and_the_chest_turns_over_them():
    take = Take(shot(40, free=tuple(STAND)[:2], facing=60))
    assert not take.steps() and abs(take.yaw()).max() < 25 and 40 < take.yaw("upper_arm").min() < 65


@pytest.mark.parametrize("names", [("hips",), ("left_foot", "right_foot")])
@pytest.mark.parametrize("way", [(3, 0, 0), (0, 0, -4)])
def test_a_keyed_rotation_sets_the_facing(names, way):
    ahead = np.tile(np.eye(3), (2, 1, 1))
    places = {name: BODY.rest_position(name) - (0, 0.02 * (name == "hips"), 0) for name in names}
    take = Take(Shot({name: track({1: at, 97: at + way}, rotations=ahead) for name, at in places.items()}, 1, 97))
    assert abs(take.yaw("upper_arm")).max() < 25 and take.legs_apart() > 0.08


def test_the_facing_is_from_the_rigs_own_rest_direction_and_a_degree_changes_little():
    turn = Rotation.from_euler("y", 2).as_matrix()
    body = Body(replace(SKELETON, heads=SKELETON.heads @ turn.T, tails=SKELETON.tails @ turn.T), BODY.bone_map)
    asked = going(0, 1, facing=70)
    ours, theirs = Take(asked), Take(replace(asked, route=asked.route @ turn.T), body)
    assert length(ours.joints @ turn.T - theirs.joints).max() < 2e-3
    assert length(ours.joints - Take(replace(asked, facing=70.1)).joints).max() < 0.01


def test_a_mirrored_shot_gives_the_mirror_image_with_its_manner_seed_and_poses():
    posed = solve(BODY, replace(random_shot(5), frame_start=30, frame_end=30))
    for asked in (
        going(60, 1, facing=turning(90, 20, 60, 97), manner="limping", seed=3, style=Style(regularity=0.6)),
        replace(random_shot(1), poses=(posed,), grip={"left_hand": 1}),
    ):
        assert length(Take(asked).joints[:, MIRRORED] * (-1, 1, 1) - Take(mirrored(BODY, asked)).joints).max() < 1e-3


def test_a_lopsided_rig_meets_its_mirrored_keys():
    heads = SKELETON.heads + np.outer(
        [name.startswith("Left") and "Leg" not in name for name in SKELETON.names], (0.02, 0, 0)
    )
    body = Body(replace(SKELETON, heads=heads), BODY.bone_map)
    assert Take(mirrored(body, random_shot(2)), body).key_miss() < 1e-4


def test_a_shot_file_has_them_all_and_refuses_what_makes_no_sense(tmp_path):
    def read(**fields):
        (tmp_path / "shot.json").write_text(json.dumps({"frame_start": 1, "frame_end": 9, **fields}))
        return read_shot(tmp_path / "shot.json").shot

    keys, route = [{"frame": 1, "value": 0}, {"frame": 9, "value": 1}], [[0, 0, 0], [1, 0, 0]]
    asked = read(facing=-400, route=route, route_progress=keys, strides=2, mirror=True)
    assert (asked.facing, asked.route[1, 0], asked.route_progress[4], asked.strides) == (400, -1, 0.5, 2)
    for fields, message in (
        ({"facing": "left"}, "facing"),
        ({"route_progress": keys}, "needs a 'route'"),
        ({"route": route, "route_progress": 2}, "route_progress"),
        ({"strides": 5}, "room for 4 strides"),
    ):
        with pytest.raises(LmaikError, match=message):
            solve(BODY, read(**fields))
    with pytest.raises(LmaikError, match="facing must stay between"):
        solve(BODY, shot(facing=np.nan))
