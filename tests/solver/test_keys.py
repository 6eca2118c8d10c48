"""What a key means: it acts on its own moment, as far as its influence says."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from shots import BODY, STAND, Take, apart, length, shot, track, travel

from lmaik_core.errors import LmaikError
from lmaik_core.shot import EFFECTORS

HERE = (0, 0, 0)
HANDS, FEET = EFFECTORS[:2], EFFECTORS[2:]
WALK = replace(travel((0, 0, 3), 70, free=HANDS), frame_end=110)


def keyed(base, **tracks):
    return replace(base, tracks=base.tracks | tracks)


def turn(axes, degrees):
    return Rotation.from_euler(axes, degrees, degrees=True).as_matrix()


def degrees_between(a, b):
    return np.degrees(np.arccos((((a * b).sum((-1, -2)) - 1) / 2).clip(-1, 1)))


LATE_KEYS = {
    "right_hand": track({85: (-0.25, 1.2, 3.35)}),
    "hips": track({80: (0, 0.95, 3), 110: (0, 0.55, 2.68)}),
    "head": track({90: (0.1, 1.4, 3.3)}),
    "chest": track({90: (0, 1.25, 3.1)}, rotations=turn("x", 20)[None]),
    "left_elbow": track({90: (1, 1.6, 3)}),
}


@pytest.mark.parametrize("name", LATE_KEYS)
def test_a_key_after_a_walk_is_met_and_leaves_its_start_alone(name):
    take = Take(keyed(WALK, **{name: LATE_KEYS[name]}))
    assert take.key_miss() < 1e-3
    assert apart(take, Take(WALK))[:12].max() < 0.01
    assert take.jolt() < 0.13


@pytest.mark.parametrize("name", ["left_hand", "hips", "head"])
def test_a_key_before_a_walk_lets_go(name):
    take = Take(keyed(WALK, **{name: track({1: Take(WALK)[name][0] + (0, -0.02, 0.02)})}))
    assert take.key_miss() < 1e-3
    assert apart(take, Take(WALK))[55:].max() < 0.02


def test_a_hand_holds_through_a_single_step():
    hand = Take(shot(right_hand={1: (0, 0.1, 0.25)}, left_foot={10: HERE, 28: (0, 0, 0.4)}))["right_hand"]
    assert np.ptp(hand, axis=0).max() < 1e-4


def test_feet_that_are_keyed_once_set_off_in_time_for_a_far_hand_key():
    take = Take(shot(200, free=HANDS, right_hand={200: (0, 0.3, 3)}))
    assert take.key_miss() < 1e-3
    assert np.ptp(take["left_foot"][:90], axis=0).max() < 1e-4
    assert take.slide() < 0.02


def test_a_foot_that_is_keyed_once_follows_the_other():
    take = Take(shot(90, free=HANDS, left_foot={1: HERE, 90: (0, 0, 3)}))
    assert take.key_miss() < 1e-3
    assert take["right_foot"][-1, 2] > 2.7


def test_a_gaze_lets_go_of_what_the_walk_has_passed():
    take = Take(keyed(WALK, look_at=track({1: (0.8, 1.6, 1)})))
    assert take.turn("head")[0, 0, 2] > 0.5
    assert degrees_between(take.turn("head")[-1], Take(WALK).turn("head")[-1]) < 1


def test_a_gaze_turns_at_a_human_speed():
    head = Take(shot(30, look_at={14: (3, 1.6, 0.5), 15: (-3, 1.6, 0.5)})).turn("head")
    assert 5 < degrees_between(head[1:], head[:-1]).max() < 30


@pytest.mark.parametrize(
    ("name", "keys"),
    [
        ("right_hand", track({1: (-0.3, 1.6, 0.2), 72: (-0.3, 1.6, 0.2)}, rotations=turn("x", [[90], [90]]))),
        ("hips", track({1: (0, 0.7, -0.1), 72: (0, 0.7, -0.1)})),
        ("head", track({1: (0, 1.35, 0.3), 72: (0, 1.35, 0.3)})),
        ("look_at", track({1: (2, 1, 1), 72: (2, 1, 1)})),
        ("left_knee", track({1: (2, 0.5, 0), 72: (2, 0.5, 0)})),
    ],
)
def test_influence_fades_a_target_out(name, keys):
    plain = shot(96, free=HANDS)
    obeyed = keyed(plain, **{name: keys})
    take = Take(replace(obeyed, influence={name: np.interp(range(96), (20, 44), (1, 0))}))
    assert apart(take, Take(obeyed))[:4].max() < 0.02
    assert apart(take, Take(plain))[-10:].max() < 0.02
    assert take.jolt() < 0.06
    assert not take.motion.misses
    assert not apart(Take(replace(obeyed, influence={name: 0})), Take(plain)).any()


def test_a_raised_foot_comes_down_as_its_influence_goes():
    raised = shot(72, free=HANDS, right_foot={1: (0, 0.35, 0.25), 72: (0, 0.35, 0.25)})
    foot = Take(replace(raised, influence={"right_foot": np.interp(range(72), (20, 40), (1, 0))}))["right_foot"]
    assert length(foot[:20] - STAND["right_foot"] - (0, 0.35, 0.25)).max() < 1e-3
    assert foot[45:, 1] == pytest.approx(STAND["right_foot"][1], abs=1e-3)


@pytest.mark.parametrize("name", ["hips", "chest", "head"])
def test_a_keyed_rotation_of_the_trunk_is_obeyed_beside_a_far_reach(name):
    wanted, place = turn("xy", (15, 25)), BODY.rest_position(name) - (0, 0.04, 0)
    take = Take(
        keyed(shot(free=HANDS, right_hand={25: (0, 0.45, 0.5)}), **{name: track({25: place}, rotations=wanted[None])})
    )
    assert degrees_between(take.turn(name)[24], wanted) < 0.5
    assert take.key_miss() < 1e-3


def test_the_trunk_does_not_jump_after_hands_that_are_too_low():
    swing = {1: (0, 0.02, -0.3), 12: (0, -0.16, -0.06), 24: (0, 0.02, 0.2)}
    take = Take(shot(24, left_hand=swing, right_hand=swing, hips={1: (0, 0.96, 0)}))
    assert length(np.diff(take["head"], axis=0)).max() < 0.08


@pytest.mark.parametrize("split", [0.2, 0.45, 0.7])
def test_a_split_stance_does_not_turn_the_body(split):
    take = Take(shot(free=HANDS, left_foot={1: (0, 0, split / 2)}, right_foot={1: (0, 0, -split / 2)}))
    assert degrees_between(take.turn("hips"), np.eye(3)).max() < 35


@pytest.mark.parametrize("degrees", range(0, 360, 45))
def test_a_walk_in_any_direction_starts_and_ends_as_its_stances_face(degrees):
    forward = Take(travel(turn("y", degrees) @ (0, 0, 2.4), 80, free=HANDS)).turn("hips")[:, :, 2]
    assert forward[[0, -1], 2].min() > 0.85
    assert abs(np.unwrap(np.arctan2(forward[:, 0], forward[:, 2]))[-1]) < 0.6


@pytest.mark.parametrize("period", [24, 26, 30])
def test_a_loop_does_not_limp(period):
    stride = {name: {1: (0, 0, z), period + 1: (0, 0, z + 1.3)} for name, z in zip(FEET, (0.325, -0.325), strict=True)}
    height = Take(shot(period + 1, free=HANDS, loop=True, **stride))["hips"][:-1, 1]
    assert abs(height - np.roll(height, period // 2)).max() < 0.01


@pytest.mark.parametrize(
    ("influence", "cause"),
    [({"tail": 1}, "no target 'tail'"), ({"hips": 1.5}, "between 0 and 1"), ({"head": np.ones(3)}, "each of the 50")],
)
def test_a_bad_influence_is_refused(influence, cause):
    with pytest.raises(LmaikError, match=cause):
        Take(replace(shot(), influence=influence))
