"""Targets that go with the body, loads, and seeds that change on the way."""

import json
from dataclasses import replace

import numpy as np
import pytest
from shots import BODY, STAND, Take, apart, length, shot, track

from lmaik_core.edit.mirror import mirrored
from lmaik_core.errors import LmaikError
from lmaik_core.formats.shot_file import read_shot
from lmaik_core.maths.rotations import from_rotvec
from lmaik_core.rig.figure import JOINTS, MASS_SHARES
from lmaik_core.shot import EFFECTORS, GRIPPING, Move, Shot

LEFT, RIGHT = np.array([0.1, 1.25, 0.4]), np.array([-0.12, 1.2, 0.25])
TWIST = from_rotvec(np.array([0.0, 1.2, 0.0]))
RUN = Shot({}, 1, 60, floor=0, route=np.array([[0.0, 0, 0], [0, 0, 4], [2, 0, 7]]))
STANDING = shot(60, free=GRIPPING)


def at_rest(take, joint, carrier):
    """A joint's path as on the body at rest."""
    return np.einsum("tji,tj->ti", take.turn(carrier), take[joint] - take[carrier]) + BODY.rest[JOINTS.index(carrier)]


def holding(asked, **carriers):
    keys = {"left_hand": track({1: LEFT}), "right_hand": track({1: RIGHT}, rotations=TWIST[None])}
    return replace(asked, tracks=asked.tracks | {hand: keys[hand] for hand in carriers}, relative_to=carriers)


@pytest.mark.parametrize(
    "asked",
    [
        RUN,
        replace(RUN, manner="dejected", reflected=True),
        replace(RUN, frame_end=25, route=RUN.route[:2] / 3, loop=True),
        replace(STANDING, frame_end=90, moves=(Move("sit_down", 10),)),
    ],
    ids=["run", "manner", "loop", "move"],
)
def test_hands_go_with_the_chest_and_leave_the_steps_alone(asked):
    take = Take(holding(asked, left_hand="chest", right_hand="chest"))
    assert length(at_rest(take, "left_hand", "chest") - LEFT).max() < 1e-3
    assert abs(take.turn("chest") @ TWIST - take.turn("right_hand")).max() < 1e-3
    assert length(take["left_toe"] - Take(asked)["left_toe"])[take.motion.contacts[:, 0]].mean() < 0.02
    assert not take.motion.misses


def test_hands_go_with_the_chest_of_a_base_clip():
    take = Take(holding(Shot({}, 1, 60, base=Take(RUN).motion), right_hand="chest"))
    assert length(at_rest(take, "right_hand", "chest") - RIGHT).max() < 1e-3


def test_one_hand_goes_with_the_other_which_goes_with_the_head():
    beside = BODY.rest_position("right_hand") + np.array([0.02, 0.1, 0])
    asked = holding(RUN, right_hand="head")
    asked = replace(asked, tracks=asked.tracks | {"left_hand": track({1: beside})})
    asked = replace(asked, relative_to=asked.relative_to | {"left_hand": "right_hand"})
    take = Take(asked)
    assert length(at_rest(take, "right_hand", "head") - RIGHT).max() < 1e-3
    assert length(at_rest(take, "left_hand", "right_hand") - beside).max() < 1e-3
    assert length(Take(mirrored(BODY, asked))["left_hand"] * (-1, 1, 1) - take["right_hand"]).max() < 2e-3


def test_a_thing_is_fetched_from_the_floor_carried_and_put_on_a_shelf():
    floor, shelf = (-0.2, 0.15, 2.0), (-0.2, 1.4, 5.0)
    keys = track({60: floor, 85: RIGHT, 150: RIGHT, 175: shelf})
    carriers = ("world", "chest", "chest", "world")
    take = Take(Shot({"right_hand": keys}, 1, 190, floor=0, relative_to={"right_hand": carriers}))
    assert length(take["right_hand"][[59, 174]] - (floor, shelf)).max() < 1e-3
    assert length(at_rest(take, "right_hand", "chest")[84:150] - RIGHT).max() < 1e-3
    assert take.lean()[59] > 35 and take.lean()[100:150].max() < 15
    assert length(np.diff(take["right_hand"], n=2, axis=0)).max() < 0.03


@pytest.mark.parametrize("place", [(-0.2, 0.1, 0.45), (-0.3, 0.9, 1.3), (0.2, 0.12, 1.6), (-1.2, 0.4, -0.4)])
def test_the_body_bends_or_steps_for_one_key_of_a_hand(place):
    take = Take(Shot({"right_hand": track({60: place})}, 1, 70, floor=0))
    assert take.key_miss() < 1e-3
    assert take.slide() < 0.05


def test_the_body_leans_against_a_load_from_when_it_is_taken_up():
    kilograms = np.where(np.arange(60) < 30, 0, 20)
    plain, laden = Take(STANDING), Take(replace(STANDING, load={"right_hand": kilograms}))
    centre = (70 * MASS_SHARES @ laden.joints[-1] + 20 * laden["right_hand"][-1]) / 90
    assert apart(plain, laden)[:8].max() < 2e-3
    assert (laden["neck"] - laden["hips"])[-1, 0] > 0.03
    assert abs(centre[0] - (MASS_SHARES @ plain.joints[-1])[0]) < 0.02
    assert laden.jolt() < 0.01


def test_a_load_shortens_the_steps_stills_its_arm_and_leans_a_base_clip_too():
    walk = replace(RUN, frame_end=150, route=RUN.route[:2] * 1.7)
    plain, laden = Take(walk), Take(replace(walk, load={"left_hand": 25}))
    swings = [np.ptp((take["left_hand"] - take["left_upper_arm"])[30:120, 2]) for take in (plain, laden)]
    assert len(laden.steps()) > len(plain.steps())
    assert swings[1] < swings[0] / 2
    over = Take(Shot({}, 1, 150, base=plain.motion, load={"left_hand": 25}))
    assert (over["neck"] - over["hips"])[:, 0].mean() < -0.03


def test_a_keyed_seed_varies_one_gesture_and_leaves_the_rest():
    out = {0: (0, 0, 0), 12: (0, 0.5, 0.35), 24: (0, 0, 0)}
    keys = {start + frame: place for start in (1, 80, 160) for frame, place in out.items()}
    asked, frames = shot(190, free=("left_hand",), right_hand=keys), np.arange(190)
    plain, other = Take(asked), Take(replace(asked, seed=5))
    varied = Take(replace(asked, seed=np.where((frames > 62) & (frames < 122), 5, 0)))
    assert apart(varied, plain)[np.r_[:30, 158:190]].max() < 0.005
    assert apart(varied, other)[82:100].mean() < apart(plain, other)[82:100].mean() / 5


def test_a_keyed_seed_leaves_a_body_that_stood_before_it_as_it_was():
    asked, frames = shot(200, free=GRIPPING), np.arange(200)
    moved = apart(Take(asked), Take(replace(asked, seed=np.where((frames > 80) & (frames < 120), 2, 0))))
    assert moved[np.r_[:45, 155:200]].max() < 1e-3 < 0.02 < moved[100].max()


def test_a_shot_file_has_all_three(tmp_path):
    keys = [{"frame": 9, "position": [0, 1, 0], "relative_to": "world"}, {"frame": 1, "position": [0, 1, 0]}]
    given = {
        "keys": {"right_hand": keys, "left_hand": keys[1:]},
        "relative_to": {"right_hand": "chest", "left_hand": "right_hand"},
        "load": {"right_hand": [{"frame": 1, "value": 0}, {"frame": 9, "value": 20}]},
        "seed": [{"frame": 3, "value": 7}, {"frame": 6, "value": 2}],
    }
    (tmp_path / "shot.json").write_text(json.dumps(given))
    read = read_shot(tmp_path / "shot.json").shot
    assert read.relative_to == {"right_hand": ("chest", "world"), "left_hand": "right_hand"}
    assert read.seed.tolist() == [7] * 5 + [2] * 4
    assert read.load["right_hand"][[0, 4, 8]].tolist() == [0, 10, 20]


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"relative_to": {"left_foot": "hips"}}, "cannot go with the body"),
        ({"relative_to": {"left_hand": "left_hand"}}, "cannot go with 'left_hand'"),
        ({"relative_to": {"left_hand": ("chest", "head")}}, "one for each of its keys"),
        ({"relative_to": dict(zip(GRIPPING, GRIPPING[::-1], strict=True))}, "let one of them lead"),
        ({"load": {"head": 1}}, "has no load"),
        ({"load": {"left_hand": -1}}, "between 0 and 200"),
        ({"seed": np.arange(3)}, "one for each of the 9 frames"),
        ({"seed": np.full(9, 0.5)}, "whole number"),
    ],
)
def test_mistakes_are_named(fields, message):
    with pytest.raises(LmaikError, match=message):
        Take(Shot({name: track({1: STAND[name]}) for name in EFFECTORS}, 1, 9, **fields))
