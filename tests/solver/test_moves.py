"""Named moves and clips, played from where the body is."""

import json
from dataclasses import replace

import numpy as np
import pytest
from shots import BODY, STAND, Take, length, track

from lmaik_core.cli import main
from lmaik_core.edit.mirror import Mirror, mirrored
from lmaik_core.errors import LmaikError
from lmaik_core.formats.shot_file import read_shot
from lmaik_core.guide.moves import built_in_moves, clips_named, search_moves
from lmaik_core.ik.fingers import pose_fingers
from lmaik_core.rig.figure import HANDS, HEAD, MIRRORED
from lmaik_core.rig.hands import INDEX, find_hands
from lmaik_core.rig.volumes import place_capsules, usual_volumes
from lmaik_core.shot import Move, Shot, Style
from lmaik_core.solve import solve
from lmaik_core.training.moves import listed_moves

FIXED = """wave point shrug nod clap cheer bow drink knock push sit_down stand_up crouch kneel lie_down crawl get_up
fall_back fall_forward roll jump punch kick throw slash dodge""".split()  # noqa: SIM905


def played(end, *moves, keys=None, **options):
    tracks = {name: track(keyed) for name, keyed in (keys or {}).items()}
    return Take(Shot(tracks, 1, end, floor=0, moves=moves, **options))


def feet(places):
    return {name: {frame: STAND[name] + way for frame, way in places.items()} for name in ("left_foot", "right_foot")}


def jolt(joints):
    return length(np.diff(joints, n=2, axis=0)).max()


def test_there_are_eighty_moves_with_the_fixed_names_and_each_has_a_source():
    names = {move.name for move in built_in_moves()}
    assert len(names) >= 80 and names >= set(FIXED)
    assert all(move.source and move.words for move in built_in_moves())
    assert {"knock", "try_door"} <= {move.name for move in search_moves("Doo")} < names


@pytest.mark.parametrize("name", FIXED)
def test_a_move_is_entered_without_a_pop_and_played_as_captured_above_the_floor(name):
    take = played(12 + len(clips_named(name)[0]), Move(name, 13))
    assert take.joints[..., 1].min() > -0.005
    assert jolt(take.joints[:13]) < 0.06
    own = BODY.figure_pose(take.motion)[20:40, :3]
    assert min(abs(own - clip.rotations[8:28, :3]).mean() for clip in clips_named(name) if len(clip) >= 28) < 0.1


@pytest.mark.parametrize("name", ["spin_kick", "pitch", "backflip", "jump_for_joy", "fall_forward"])
def test_no_bone_flips_in_a_move_that_spins_or_rolls_a_hand_nor_on_the_way_out(name):
    take = played(40 + len(clips_named(name)[0]), Move(name, 13))
    assert ((take.turns[1:] * take.turns[:-1]).sum(axis=(-1, -2)).min() - 1) / 2 > np.cos(np.radians(85))
    assert jolt(take.joints[-26:]) < 0.06


def test_a_move_is_played_where_the_body_has_got_to_and_the_way_that_it_faces():
    take = played(150, Move("jump_forward", 75), route=np.array([[0, 0, 0], [4, 0, 0.0]]))
    way = take["hips"][134] - take["hips"][74]
    assert take["hips"][74, 0] > 1.5 and way[0] > 0.5 and abs(way[2]) < way[0] / 4
    assert take["hips"][-1, 0] == pytest.approx(4, abs=0.2)


def test_a_gesture_leaves_the_feet_where_they_are():
    take = played(90, Move("shrug", 13), keys=feet({1: (1, 0, 2), 90: (1, 0, 2)}))
    assert np.ptp(take["left_foot"], axis=0).max() < 0.01


@pytest.mark.parametrize(("frame", "place"), [(20, (0.2, 1.2, 0.6)), (36, (-0.5, 1.5, 0.4))])
def test_a_hand_key_is_where_and_when_a_punch_lands(frame, place):
    take = played(60, Move("punch", 13, 50), keys={"right_hand": {frame: place}})
    hand = take["right_hand"]
    assert length(hand[frame - 1] - place) < 1e-3 and length(hand[-1] - place) > 0.2
    assert 0 <= frame - 1 - length(np.diff(hand[:frame], axis=0)).argmax() <= 5


@pytest.mark.parametrize("height", [0.52, 0.72])
def test_a_hips_key_is_the_seat_and_the_body_walks_there_and_stays(height):
    take = played(170, Move("sit_down", 70), keys=feet({1: (0, 0, 0)}) | {"hips": {130: (1, height, 1.2)}})
    assert not take.motion.misses and abs(take["hips"][0, 0]) < 0.1
    assert length(take["hips"][-1] - (1, height, 1.2)) < 0.04


def test_a_held_hand_stays_held():
    place = (0.3, 1, 0.25)
    take = played(80, Move("bow", 13, 70), keys={"left_hand": {1: place, 80: place}})
    assert length(take["left_hand"] - place).max() < 1e-3 and np.ptp(take["head"][:, 1]) > 0.15


def test_a_seated_body_gestures_in_its_seat():
    take = played(170, Move("sit_down", 5), Move("wave", 85))
    assert np.ptp(take["hips"][80:], axis=0).max() < 0.04 and take["right_hand"][:, 1].max() > 1.3


@pytest.mark.parametrize("fall", ["fall_back", "fall_forward"])
@pytest.mark.parametrize("then", [Move("get_up", 90), Move("nod", 200)])
def test_a_body_gets_up_from_how_it_lies_whether_or_not_it_is_told_to(fall, then):
    take = played(230, Move(fall, 13), then)
    assert take["head"][80, 1] < 0.35 and take["head"][-1, 1] > 1.45
    assert jolt(take["hips"][75:]) < 0.04 and take.joints[..., 1].min() > -0.005


def test_an_upper_move_leaves_the_steps_and_the_other_arm_alone():
    walk = played(100, route=np.array([[0, 0, 0], [0, 0, 5.0]]))
    take = Take(replace(walk.shot, moves=(Move("wave", 20, 80, "left", "upper"),)))
    assert length(take["left_foot"] - walk["left_foot"]).max() < 0.02
    assert take["left_hand"][:, 1].max() > 1.6 > 1.2 > take["right_hand"][:, 1].max()


def test_sliders_style_a_move_and_its_fingers_follow_unless_a_grip_is_set():
    plain = played(50, Move("punch", 13))
    assert length(Take(replace(plain.shot, style=Style(vertical=0))).joints - plain.joints)[15:35].mean() > 0.02
    motions = [Take(replace(plain.shot, grip={"right_hand": grip})).motion for grip in (1, 0)]
    spans = [length(motion.heads[25] - plain.motion.heads[25]).max() for motion in motions]
    assert spans[0] < 0.01 < 0.04 < spans[1]


def test_a_point_singles_out_the_first_finger():
    motion = solve(BODY, Shot({}, 1, 40, moves=(Move("point", 13),)), fingers=False)
    assert motion.grips[32, 1, INDEX] < 0.2 < 0.8 < motion.grips[32, 1, INDEX + 1 :].min()
    posed, tips = pose_fingers(BODY, motion), [finger.bones[-1] for finger in find_hands(BODY)[1].fingers[1:3]]
    index, middle = length(posed.heads[32, posed.carriers(tips)] - BODY.joints(posed)[32, HANDS.start + 1])
    assert index > middle + 0.03


@pytest.mark.parametrize("name", ["fall_back", "fall_forward", "crawl"])
def test_a_bulky_body_rests_on_its_shape(name):
    usual = usual_volumes(BODY)
    bulky = replace(usual, radii=3 * usual.radii, hand_radius=0.08)
    take = played(70, Move(name, 5), volumes=bulky)
    joints, trunk = take.joints / BODY.scale, bulky.on(slice(0, HEAD + 1))
    axes = place_capsules(trunk, joints, BODY.figure_pose(take.motion))
    assert (axes[-1, ..., 1].min(axis=1) - trunk.radii).min() > -0.045  # flesh gives a little
    assert joints[-1, HANDS, 1].min() > 0.075


def test_a_hand_that_comes_down_fast_is_tipped_up_gradually():
    turns = played(100, Move("cartwheel", 5)).turns[:, HANDS]
    assert ((turns[1:] * turns[:-1]).sum(axis=(-1, -2)).min() - 1) / 2 > np.cos(np.radians(55))


def test_a_body_that_kneels_gets_straight_up():
    take = played(120, Move("kneel", 5), Move("get_up", 70))
    assert take["head"][40:, 1].min() > take["head"][40, 1] - 0.1 and take["head"][-1, 1] > 1.45


def test_a_mirrored_shot_mirrors_its_moves():
    take = played(50, Move("kick", 13))
    image = Take(mirrored(BODY, take.shot))
    assert length(Mirror.of(BODY).points(image.joints[:, MIRRORED]) - take.joints).max() < 1e-3


def test_any_clip_is_a_move_in_a_shot_file_or_a_row_in_a_list(tmp_path, capsys):
    def bake(name, move):
        (tmp_path / f"{name}.json").write_text(json.dumps({"moves": [{"name": move, "frame_start": 1}]}))
        assert main(["bake", str(tmp_path / f"{name}.json"), "--out-dir", str(tmp_path)]) == 0
        file = read_shot(tmp_path / f"{name}.json")
        return file.body.joints(solve(file.body, file.shot)) / file.body.scale

    first, second = bake("first", "jump"), bake("second", "first.bvh")
    assert length(first - second).mean() < 0.04
    listing = tmp_path / "list.toml"
    listing.write_text('[[move]]\nname = "a"\nwords = "b"\nsource = "c"\nclip = "first.bvh"\nseconds = [1, 0]')
    assert len(listed_moves(listing, None)[0].clip) == 25
    listing.write_text('[[move]]\nname = "a"')
    with pytest.raises(LmaikError, match="needs a name, words"):
        listed_moves(listing, None)
    assert main(["moves", "chair"]) == 0 and "sit_down" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("moves", "message"),
    [
        ([Move("wvae", 1)], "did you mean 'wave'"),
        ([Move("hello", 1)], "did you mean 'wave' or"),
        ([Move("wave", 5, 5)], "must end after it starts"),
        ([Move("wave", 5, side="up")], "needs the side"),
        ([Move("wave", 5), Move("bow", 5)], "Two moves start on frame 5"),
        ([Move("wave", -(10**6))], "before the end"),
    ],
)
def test_a_bad_move_is_explained(moves, message):
    with pytest.raises(LmaikError, match=message):
        played(20, *moves)


WALK = {foot: {1: STAND[foot], 50: STAND[foot] + (0, 0, 2)} for foot in ("left_foot", "right_foot")}


@pytest.mark.parametrize("name", ["nod", "wave"])
def test_a_hand_that_an_upper_move_leaves_idle_meets_its_key(name):
    take = played(60, Move(name, 31, 55, part="upper"), keys=WALK | {"left_hand": {41: (0.3, 1.3, 2)}})
    assert take.key_miss() < 1e-4


def test_a_gesture_that_starts_before_a_keyed_walk_ends_is_made_on_the_way():
    take = played(150, Move("wave", 40), keys=WALK)
    assert take.key_miss() < 1e-4 and take.slide() < played(150, keys=WALK).slide() + 1e-3
    assert length(take["left_foot"][49:] - take["left_foot"][49]).max() < 1e-3
    assert take["right_hand"][:, 1].max() > 1.5


def test_a_move_plays_on_a_route_of_no_length():
    on_route, alone = (
        solve(BODY, Shot({}, 1, 60, route=route, moves=(Move("bow", 10),))) for route in (np.zeros((2, 3)), None)
    )
    assert abs(BODY.joints(on_route) - BODY.joints(alone)).max() < 0.05


@pytest.mark.parametrize(("name", "end"), [("roll", 60), ("sit_down", 130), ("wave", 140)])
def test_a_loop_with_a_move_closes_without_a_jump(name, end):
    looped, plain = (played(end, Move(name, 10), loop=loop).joints for loop in (True, False))
    assert length(np.diff(looped, axis=0)).max() < 1.2 * length(np.diff(plain, axis=0)).max() + 0.05
    assert np.ptp(looped[-1] - looped[0], axis=0).max() < 1e-3 and looped[..., 1].min() > -0.05


def test_a_move_that_its_fill_would_cut_off_is_refused():
    with pytest.raises(LmaikError, match="widen the fill"):
        played(60, Move("roll", 10), base=played(60, keys=WALK).motion, fill=(10, 30))


@pytest.mark.parametrize("part", ["whole", "upper"])
@pytest.mark.parametrize("frame", [10, 19, 24, 30, 75, 122, 133, 139])
def test_a_key_on_the_idle_hand_makes_no_pop_wherever_it_falls_round_a_move(frame, part):
    wave, route = Move("wave", 30, part=part), np.array([(0, 0, 0), (0, 0, 3.0)])
    plain = played(200, wave, route=route)
    take = played(200, wave, route=route, keys={"left_hand": {frame: plain["left_hand"][frame - 1] + (0, 0.1, 0.05)}})
    assert take.key_miss() < 1e-3
    assert jolt(take.joints[:, HANDS]) < 1.5 * jolt(plain.joints[:, HANDS])
    assert length(take["right_hand"] - plain["right_hand"])[45:110].max() < 0.1


def test_a_key_at_the_very_end_of_a_move_does_not_hurry_the_rest_of_it():
    plain = played(140, wave := Move("wave", 20))
    take = played(140, wave, keys={"right_hand": {114: plain["right_hand"][113] + (0, 0.1, 0.05)}})
    assert length(take["right_hand"] - plain["right_hand"])[:100].max() < 0.1
