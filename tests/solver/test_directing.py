"""Sliders, presets, seeds, loops, free effectors and the optional targets."""

from dataclasses import replace
from itertools import combinations, product

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from shots import BODY, STAND, Take, apart, example, length, random_shot, shot, styled, track, travel

from lmaik_core.descriptors import measure
from lmaik_core.presets import PRESETS, preset_style
from lmaik_core.restyle import keys_from_motion, match_style
from lmaik_core.shot import SLIDERS, Style

HERE = (0, 0, 0)
HANDS, FEET = ("left_hand", "right_hand"), ("left_foot", "right_foot")
GESTURE = shot(right_hand={1: HERE, 25: (0, 0.5, 0.3), 50: (0, 0.05, 0.1)}, left_hand={1: HERE, 50: (0, 0.1, 0.15)})
SHOTS = {"gesture": GESTURE, "walk": example("walk"), "wave": example("wave"), "jump": example("jump")}


@pytest.mark.parametrize("slider", SLIDERS)
@pytest.mark.parametrize("name", SHOTS)
def test_each_slider_raises_its_descriptor_all_the_way_and_can_be_seen(name, slider):
    takes = [Take(styled(SHOTS[name], **{slider: level})) for level in np.linspace(0, 1, 6)]
    plain = Take(SHOTS[name]).motion
    values = np.array([getattr(measure(BODY, take.motion, plain), slider) for take in takes])
    # A walk's P cannot fall under its speed, and levels off just above that.
    assert np.diff(values).min() > -0.001 * values[0] * ((name, slider) == ("walk", "pace"))
    assert apart(takes[0], takes[-1]).mean() > 0.025


@pytest.mark.parametrize("sliders", list(product((0, 1), repeat=4)))
@pytest.mark.parametrize("name", ["gesture", "walk"])
def test_every_corner_of_the_sliders_is_clean(name, sliders):
    take = Take(replace(SHOTS[name], style=Style(*sliders)))
    assert take.key_miss() < 1e-4
    assert take.slide() < 0.045
    # A high Pace strikes. A captured punch goes 0.3 m in a frame, and stops in two.
    assert take.jolt() < (0.18 if name == "gesture" and sliders[2] else 0.15)
    assert length(take["left_upper_arm"] - take["right_upper_arm"]).min() > 0.29  # of 0.36 at rest
    hips, spine = take["hips"], take["neck"] - take["hips"]
    for joint in (*HANDS, "left_forearm", "right_forearm"):
        along = (((take[joint] - hips) * spine).sum(-1) / length(spine) ** 2).clip(0, 1)
        assert length(take[joint] - hips - along[:, None] * spine).min() > 0.09


def test_a_keyed_slider_slumps_and_recovers():
    head = Take(shot(100, free=HANDS, style=Style(vertical=np.interp(range(100), (10, 50, 90), (0.5, 0, 0.5)))))["head"]
    assert head[50, 1] < min(head[0, 1], head[-1, 1]) - 0.1
    assert abs(head[0, 1] - head[-1, 1]) < 0.02


def test_presets_differ_from_each_other_and_fade_to_neutral():
    takes = {
        name: Take(replace(SHOTS["walk"], style=one.style, manner=one.manner, manner_strength=one.manner_strength))
        for name, one in PRESETS.items()
    }
    for a, b in combinations(takes, 2):
        assert apart(takes[a], takes[b]).mean() > 0.025, (a, b)
    assert vars(preset_style("fear", 0)) == vars(Style())


def test_seeds_differ_even_with_three_effectors_held():
    takes = [Take(shot(right_hand={1: HERE, 25: (0, 0.5, 0.3), 50: HERE}, seed=seed)) for seed in range(5)]
    distances = [apart(a, b).mean() for a, b in combinations(takes, 2)]
    assert np.mean(distances) > 0.015
    assert min(distances) > 0.01


STRIDE = {"left_foot": {1: (0, 0, 0.3), 29: (0, 0, 1.5)}, "right_foot": {1: (0, 0, -0.3), 29: (0, 0, 0.9)}}


@pytest.mark.parametrize(
    ("asked", "way"),
    [
        (shot(right_hand={1: HERE, 25: (0, 0.5, 0.3), 50: HERE}, style=Style(regularity=0.7), seed=2), 0),
        (shot(right_hand={12: (0, 0.2, 0.3), 33: (-0.2, 0.6, 0)}), 0),
        (shot(29, free=HANDS, **STRIDE), 1.2),
    ],
)
def test_a_loop_ends_as_it_began_without_a_jolt(asked, way):
    take = Take(replace(asked, loop=True))
    assert length(take.joints[-1] - take.joints[0] - (0, 0, way)).max() < 1e-4
    assert abs(take.turns[-1] - take.turns[0]).max() < 1e-3
    assert take.key_miss() < 1e-4
    speeds = np.diff(take.joints, axis=0)
    assert length(speeds[0] - speeds[-1]).max() < 1.2 * take.jolt()


def test_keying_only_the_feet_gives_a_walk_with_swinging_arms():
    take = Take(travel((0, 0, 4), free=HANDS))
    swing, stride = ((take[f"left_{part}"] - take[f"right_{part}"])[20:80, 2] for part in ("hand", "foot"))
    assert np.ptp(swing) > 0.3
    assert np.corrcoef(swing, stride)[0, 1] < -0.7


def test_a_free_hand_hangs_while_the_other_waves():
    take = Take(example("wave"))
    assert (take["left_upper_arm"] - take["left_hand"])[:, 1].min() > 0.35


def test_free_feet_stay_until_the_hands_carry_the_body_away():
    assert (
        np.ptp(Take(replace(GESTURE, tracks={"right_hand": GESTURE.tracks["right_hand"]}))["left_foot"], axis=0).max()
        < 1e-4
    )
    for keyed in (HANDS, HANDS[:1], FEET[:1]):
        take = Take(travel((0, 0, 3), free=tuple(set(STAND) - set(keyed))))
        assert take.key_miss() < 1e-4
        assert len(take.steps()) >= 4
        assert take.slide() < 0.03


def test_no_keys_at_all_is_standing():
    take = Take(shot(free=tuple(STAND)))
    assert length(take["left_foot"] - BODY.rest_position("left_foot")).max() < 1e-4
    assert take["head"][:, 1].min() > 1.5


def test_loose_equal_keys_are_a_moving_hold():
    keys = {frame: STAND["right_hand"] + (0, 0.2, 0.2) for frame in (1, 50)}
    asked = shot(left_hand={1: HERE, 25: (0, 0.6, 0.3), 50: HERE})
    take = Take(replace(asked, tracks=asked.tracks | {"right_hand": track(keys, path="loose")}))
    assert take.key_miss() < 1e-4
    assert 0.005 < length(take["right_hand"] - keys[1]).max() < 0.2


@pytest.mark.parametrize("name", ["left_hand", "right_foot"])
def test_rotation_keys_are_met(name):
    asked, turns = random_shot(3), Rotation.from_euler("yx", [(10, 0), (40, -20)], degrees=True).as_matrix()
    keys = track(dict.fromkeys((5, 30), asked.tracks[name].positions[0]), rotations=turns)
    take = Take(replace(asked, tracks=asked.tracks | {name: keys}))
    assert abs(take.turn(name)[[4, 29]] - turns).max() < 1e-6


def test_hips_keys_sit_the_character_down():
    take = Take(shot(60, hips={1: (0, 0.96, 0), 35: (0, 0.55, -0.38)}, free=HANDS))
    assert take.key_miss() < 1e-3
    assert np.ptp(take["hips"][34:], axis=0).max() < 1e-4
    assert take.bend("left_thigh", "left_shin", "left_foot")[-1] > 70


def test_the_head_follows_the_look_at_target():
    take = Take(shot(look_at={1: (2, 1.6, 1), 50: (-1, 0.5, 2)}))
    for frame, target in zip((0, -1), take.shot.tracks["look_at"].positions, strict=True):
        way = target - take["head"][frame]
        assert take.turn("head")[frame] @ BODY.forward @ way / length(way) > 0.999


def test_a_pole_turns_the_elbow():
    def elbow(pole):
        return Take(shot(right_hand={1: (0.05, 0.35, 0.3)}, right_elbow={1: pole}))["right_forearm"][10]

    assert elbow((-2, 1.6, 0))[1] > elbow((-0.2, 0, 0))[1] + 0.1


def test_free_feet_stand_on_the_floor_that_is_set():
    take = Take(shot(free=tuple(STAND), floor=-1.5))
    assert take["left_foot"][:, 1] == pytest.approx(-1.42, abs=1e-4)


def test_keys_from_a_take_are_sparse_keep_its_contacts_and_bake_it_again():
    original = Take(styled(SHOTS["walk"], horizontal=0.7))
    tracks = keys_from_motion(BODY, original.motion)
    again = Take(replace(SHOTS["walk"], tracks=tracks))
    assert max(len(keys.frames) for keys in tracks.values()) <= 100 / 6
    assert apart(again, original).mean() < 0.04
    assert again.slide() < 0.04


@pytest.mark.parametrize("slider", SLIDERS[:3])
def test_match_style_finds_which_way_a_slider_was_set(slider):
    low, high = (match_style(BODY, Take(styled(SHOTS["walk"], **{slider: level})).motion) for level in (0.15, 0.85))
    assert getattr(high, slider) - getattr(low, slider) > 0.3


def reach_between_holds(**sliders):
    """The hand's way from key to key, and how far along the straight line it is, from 0 to 1."""
    far = np.array([0.05, 0.45, 0.4])
    keys = {1: (0, 0, 0), 20: (0, 0, 0), 42: far, 60: far}
    way = Take(shot(60, right_hand=keys, style=Style(**sliders)))["right_hand"][19:42]
    return way, (way - way[0]) @ far / (far @ far)


def test_a_high_pace_winds_up_strikes_and_overshoots_and_a_low_one_is_even():
    (_, even), (_, sudden) = (reach_between_holds(pace=pace) for pace in (0.1, 0.9))
    assert sudden.min() < -0.04 and sudden.max() > 1.02 and np.diff(sudden).max() > 2 * np.diff(even).max()
    assert np.diff(even).min() >= 0 and np.diff(even).max() < 1.7 * np.diff(even).mean()


@pytest.mark.parametrize(("slider", "way"), [("horizontal", (-1, 0, 0)), ("vertical", (0, 0.66, -0.75))])
def test_horizontal_bows_a_hands_way_and_vertical_arcs_it(slider, way):
    low, high = (reach_between_holds(**{slider: value})[0][11] for value in (0.1, 0.9))
    assert (high - low) @ way > 0.06
