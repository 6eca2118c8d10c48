"""The example shots act: each has what a performer would add to its few keys."""

import numpy as np
import pytest
from shots import Take, example, length

NAMES = ("wave", "pick_up", "walk", "half_turn", "jump", "punch", "bow", "table")


def lean(take):
    spine = take["neck"] - take["hips"]
    return np.degrees(np.arccos(spine[:, 1] / length(spine)))


def yaw(take, joint):
    forward = take.turn(joint)[:, :, 2]
    return np.degrees(np.unwrap(np.arctan2(forward[:, 0], forward[:, 2])))


def knees(take):
    return take.bend("left_thigh", "left_shin", "left_foot")


@pytest.mark.parametrize("name", NAMES)
def test_keys_are_met_smoothly_and_without_skating(name):
    take = Take(example(name))
    assert take.key_miss() < 1e-3
    assert take.jolt() < (0.2 if name in ("jump", "punch") else 0.1)
    assert name == "jump" or take.slide() < 0.02


def test_a_wave_shifts_the_weight_and_takes_the_chest_and_head_along():
    take = Take(example("wave"))
    assert length(np.ptp(take["hips"][:, ::2], axis=0)) > 0.015
    for joint in ("chest", "head"):
        assert np.degrees(abs(take.turn(joint) - take.turn(joint)[0]).max()) > 4


def test_knees_and_spine_share_a_pick_up_over_the_feet():
    take = Take(example("pick_up"))
    assert knees(take)[30] > 45
    assert lean(take)[30] > 45
    weight = np.mean([take[joint][30] for joint in ("hips", "spine", "chest", "left_shin", "right_shin")], axis=0)
    assert -0.12 < weight[2] < 0.28


def test_a_walk_takes_natural_steps_from_heel_to_toe_with_swinging_arms():
    take = Take(example("walk"))
    strides = [distance for _, _, distance in take.steps()[1:-1]]
    assert 1.0 < min(strides) <= max(strides) < 1.5
    pitch = np.degrees(np.arcsin(take.turn("left_foot")[:, 1, 2]))
    assert pitch.max() > 8
    assert pitch.min() < -25
    assert np.ptp((take["left_hand"] - take["hips"])[20:80, 2]) > 0.2


def test_a_plain_walk_looks_ahead():
    take = Take(example("walk"))
    assert take.turn("head")[:, 1, 2].min() > -0.25
    assert lean(take).max() < 10


def test_a_half_turn_steps_round_without_crossing_the_legs():
    take = Take(example("half_turn"))
    assert len(take.steps()) >= 3
    assert abs(yaw(take, "hips")[-1] - yaw(take, "hips")[0]) == pytest.approx(180, abs=30)
    for part in ("shin", "foot", "toe"):
        assert length(take[f"left_{part}"] - take[f"right_{part}"]).min() > 0.09


def test_a_jump_crouches_before_and_after():
    hips = Take(example("jump"))["hips"][:, 1]
    assert hips[10:23].min() < hips[0] - 0.06
    assert hips[35:48].min() < hips[-1] - 0.06
    assert hips[28] > hips[0] + 0.2


def test_a_punch_comes_from_the_body():
    take = Take(example("punch"))
    assert yaw(take, "chest")[19] - yaw(take, "chest")[11] > 15


def test_a_bow_bends_at_the_hips_and_lowers_the_gaze():
    take = Take(example("bow"))
    assert lean(take)[25:38].min() > 35
    assert knees(take).max() < 35
    assert take.turn("head")[30, 1, 2] < -0.6


def test_a_hand_rests_on_a_table_while_the_feet_step():
    take = Take(example("table"))
    assert np.ptp(take["right_hand"], axis=0).max() < 1e-4
    assert len(take.steps()) == 3
    assert take["hips"][-1, 2] - take["hips"][0, 2] > 0.35
