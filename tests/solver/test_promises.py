"""What a user can rely on, on seeded random shots."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from shots import BODY, SKELETON, STAND, Take, apart, length, random_shot, shot, styled, track, travel

from lmaik_core.errors import LmaikError
from lmaik_core.rig.body import Body
from lmaik_core.shot import Style, Track
from lmaik_core.solve import solve

seeds = pytest.mark.parametrize("seed", range(12))
HERE = (0, 0, 0)


@seeds
def test_keys_are_met(seed):
    take = Take(random_shot(seed))
    assert take.key_miss() < 1e-4
    assert not take.motion.misses


@seeds
def test_effectors_hold_before_their_first_key_and_after_their_last(seed):
    take = Take(random_shot(seed))
    for name, keys in take.shot.tracks.items():
        assert length(take[name][: keys.frames[0]] - keys.positions[0]).max() < 1e-4
        assert length(take[name][keys.frames[-1] - 1 :] - keys.positions[-1]).max() < 1e-4
    assert np.ptp(take["right_toe"], axis=0).max() < 1e-3


def test_equal_keys_hold_and_are_eased_into():
    up = (0, 0.5, 0.25)
    hand = Take(shot(70, right_hand={1: HERE, 20: up, 45: up, 70: HERE}, style=Style(0.2, 0.9, 0.9, 0.8)))["right_hand"]
    assert length(hand[19:45] - STAND["right_hand"] - up).max() < 1e-4
    speeds = length(np.diff(hand, axis=0))
    assert max(speeds[18], speeds[44]) < 0.4 * speeds.max()


@pytest.mark.parametrize("far", [(0, 0.4, 1.6), (0, 1.9, 0), (-2.5, 0.5, 0), (0, 0.3, 5)])
def test_a_key_out_of_reach_straightens_the_arm_and_is_reported_and_holds_win(far):
    holds = dict.fromkeys(("left_hand", "left_foot", "right_foot"), {1: HERE, 50: HERE})  # noqa: RUF024
    take = Take(shot(right_hand={1: HERE, 25: far, 50: HERE}, **holds))
    (miss,) = take.motion.misses
    assert (miss.effector, miss.frame) == ("right_hand", 25)
    assert miss.distance == pytest.approx(length(take["right_hand"][24] - STAND["right_hand"] - far))
    assert take.bend("right_upper_arm", "right_forearm", "right_hand")[24] < 12
    for held in ("left_hand", "left_foot", "right_foot"):
        assert length(take[held] - STAND[held]).max() < 1e-3
    assert take.jolt() < 0.25


def test_a_held_foot_wins_over_a_kick_out_of_reach():
    take = Take(shot(right_foot={10: HERE, 22: (0, 1, 2), 34: HERE}, free=("left_hand", "right_hand")))
    assert [miss.effector for miss in take.motion.misses] == ["right_foot"]
    assert length(take["left_foot"] - STAND["left_foot"]).max() < 1e-4


def test_keys_outside_the_range_shape_it():
    whole = travel((0, 0, 3))
    assert apart(Take(replace(whole, frame_start=31, frame_end=60)), _cut(Take(whole), 30, 60)).max() < 1e-6


def _cut(take, start, stop):
    take.joints = take.joints[start:stop]
    return take


@seeds
def test_nothing_sinks_through_the_floor_or_slides(seed):
    take = Take(random_shot(seed))
    assert min(take[name][:, 1].min() for name in ("left_toe", "right_toe")) > 0.01
    assert min(take[name][:, 1].min() for name in ("left_foot", "right_foot")) > 0.079
    assert take.slide() < 0.002


def test_the_lift_of_a_step_fades_in_with_its_length():
    lifts = [
        np.ptp(Take(shot(left_foot={12: HERE, 32: (0, 0, distance)}))["left_foot"][:, 1])
        for distance in (0.005, 0.06, 0.25, 0.6)
    ]
    assert lifts[0] < 1e-6
    assert 0.005 < lifts[1] < 0.04
    assert 0.02 < lifts[2] < 0.1
    assert lifts == sorted(lifts)


@pytest.mark.parametrize("way", [(0, 0, 3), (0, 0, -1.5), (1, 0, 0), (-3, 0, 1), (0, 0.7, 1.5), (0, 0, 9)])
def test_a_long_way_takes_alternating_steps(way):
    take = Take(travel(way))
    feet = [foot for _, foot, _ in take.steps()]
    assert len(feet) >= 4
    assert all(a != b for a, b in zip(feet, feet[1:], strict=False))  # noqa: RUF007
    assert take.key_miss() < 1e-4
    assert length(take["left_foot"] - take["right_foot"]).min() > 0.07
    if length(np.array(way)) < 5:
        assert take.slide() < 0.03


def test_a_high_hold_is_a_stair():
    take = Take(shot(left_foot={10: HERE, 26: (0, 0.2, 0.3)}, free=("left_hand", "right_hand")))
    assert take["left_toe"][-1, 1] - take["right_toe"][-1, 1] == pytest.approx(0.2, abs=0.005)


@seeds
def test_the_same_input_gives_the_same_output(seed):
    assert not apart(Take(random_shot(seed)), Take(random_shot(seed))).any()


@seeds
def test_knees_and_elbows_are_hinges_that_do_not_flip(seed):
    take = Take(random_shot(seed))
    for side in ("left", "right"):
        thigh = take[f"{side}_shin"] - take[f"{side}_thigh"]
        shin = take[f"{side}_foot"] - take[f"{side}_shin"]
        axis = np.einsum("fji,fj->fi", take.turn(f"{side}_thigh"), np.cross(thigh, shin))
        assert (axis[:, 0] / length(axis)).min() > 0.99
    turned = Rotation.from_matrix((take.turns[1:] @ take.turns[:-1].swapaxes(-1, -2)).reshape(-1, 3, 3))
    assert np.degrees(turned.magnitude().max()) < 45


@seeds
def test_place_heading_and_units_do_not_matter(seed):
    random, asked = np.random.default_rng(seed), random_shot(seed)
    turn = Rotation.from_euler("y", random.uniform(0, 360), degrees=True).as_matrix()
    scale, shift = 10 ** random.uniform(-2, 2), random.uniform(-50, 50, 3)

    def moved(points):
        return (points @ turn.T + shift) * scale

    # Only the keys turn and move, so the rig's own place and facing cannot help.
    body = Body(replace(SKELETON, heads=SKELETON.heads * scale, tails=SKELETON.tails * scale), BODY.bone_map)
    tracks = {name: replace(keys, positions=moved(keys.positions)) for name, keys in asked.tracks.items()}
    assert length(Take(replace(asked, tracks=tracks), body).joints - moved(Take(asked).joints)).max() < 1e-3 * scale


@pytest.mark.parametrize("fps", [12, 29.97, 60, 120])
def test_the_frame_rate_does_not_matter(fps):
    def at_rate(rate):
        def frames(keys):
            return {1 + round(seconds * rate): offset for seconds, offset in keys.items()}

        hand, foot = frames({0: HERE, 1: (0, 0.5, 0.3), 2: (0, 0, 0.1)}), frames({0.5: HERE, 1.5: (0, 0, 0.3)})
        return Take(shot(1 + round(2 * rate), right_hand=hand, left_foot=foot, fps=rate, style=Style(pace=0.7)))

    times = np.arange(0, 2.01, 0.5)
    ours, theirs = (at_rate(rate).joints[np.round(times * rate).astype(int)] for rate in (24, fps))
    assert length(ours - theirs).mean() < 0.01


@seeds
def test_a_millimetre_on_a_key_moves_no_joint_a_centimetre(seed):
    asked, random = random_shot(seed), np.random.default_rng(seed)
    take = Take(asked)
    for name, keys in asked.tracks.items():
        nudge = np.zeros_like(keys.positions)
        nudge[random.integers(len(nudge))] = Rotation.random(random_state=seed).apply((0.001, 0, 0))
        nudged = replace(asked, tracks=asked.tracks | {name: replace(keys, positions=keys.positions + nudge)})
        assert apart(Take(nudged), take).max() < 0.01


@pytest.mark.parametrize("direction", [(0, 0, 1), (-0.6, 0.8, 0), (0, 1, 0)])
def test_nothing_snaps_as_a_target_leaves_reach(direction):
    def reaching(distance):
        key = np.array([0.06, 0.49, -0.07]) + distance * np.array(direction)
        return Take(shot(30, right_hand={1: HERE, 20: key}))

    for distance in np.arange(0.45, 1.3, 0.03):
        assert apart(reaching(distance), reaching(distance + 0.001)).max() < 0.012


def test_nudging_one_key_of_a_hold_changes_little():
    def held(gap):
        return Take(shot(right_hand={1: (0, 0.3, 0.2), 50: (0, 0.3 + gap, 0.2)}, style=Style(horizontal=0.9)))

    assert apart(held(0), held(0.001)).max() < 0.01


def test_a_long_walk_has_no_seams():
    take = Take(travel((0, 0, 60), end=1500))
    jolts = length(np.diff(take["head"], n=2, axis=0))[50:-50]
    assert jolts.max() < 2 * jolts[:200].max()
    assert np.ptp(take["hips"][50:-50, 1]) < 0.1


@pytest.mark.parametrize("end", [1, 2, 3, 7])
def test_the_shortest_shots_bake(end):
    take = Take(shot(end, right_hand={end: (0, 0.3, 0.2)}))
    assert len(take.joints) == end
    assert take.key_miss() < 1e-4


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (shot(fps=0), "frame rate"),
        (shot(0), "end frame"),
        (shot(10**9), "limit"),
        (shot(floor=float("nan")), "floor"),
        (shot(seed=-1), "seed"),
        (styled(shot(), pace=1.2), "pace slider"),
        (styled(shot(), pace=np.full(3, 0.5)), "each of the 50 frames"),
        (shot(left_hand={1: (0, np.nan, 0)}), "left_hand must be numbers"),
        (shot(left_hand={5: HERE, 2: HERE}), "rising order"),
        (shot(tail={1: HERE}), "no target 'tail'"),
        (replace(shot(), tracks={"hips": Track(np.array([]), np.zeros((0, 3)))}), "one position"),
        (replace(shot(), tracks={"hips": track({1: HERE}, rotations=np.eye(3))}), "rotation"),
    ],
)
def test_a_bad_shot_is_refused_with_its_cause(bad, cause):
    with pytest.raises(LmaikError, match=cause):
        solve(BODY, bad)
