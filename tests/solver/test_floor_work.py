"""Kneeling, crawling, lying down, falling and getting up, from a few keys."""

from dataclasses import replace

import numpy as np
import pytest
from shots import BODY, SKELETON, STAND, Take, length, track
from test_ground import FLOOR, box, ground

from lmaik_core.guide.floor_work import floor_cues
from lmaik_core.model import load_model
from lmaik_core.plan.plan import make_plan
from lmaik_core.plan.timeline import lay_out
from lmaik_core.rig.figure import HANDS
from lmaik_core.shot import Shot

SIDES = ("left", "right")
STANDING = {"hips": (0, 0.96, 0), "head": (0, 1.55, 0)}
ON_THE_BACK = {"hips": (0, 0.11, -0.65), "head": (0, 0.13, -1.23)}
ON_THE_FRONT = {"hips": (0, 0.12, 0.8), "head": (0, 0.15, 1.38)}
KNEELING = {"hips": (0, 0.52, 0.4), "head": (0, 1.1, 0.42)}
FEET = {f"{side}_foot": STAND[f"{side}_foot"] for side in SIDES}
PALMS = {"left_hand": (0.2, 0.035, 0.52), "right_hand": (-0.2, 0.035, 0.52)}
TRAILING = {name: np.add(place, (0, 0.01, -0.42)) for name, place in FEET.items()}
CRAWLING = {"hips": (0, 0.5, 0), "head": (0, 0.6, 0.57)}


def between(first, last, end, **options):
    return Shot({name: track({1: first[name], end: last[name]}) for name in first}, 1, end, floor=0, **options)


def moved(pose, ahead):
    return {name: np.add(place, (0, 0, ahead)) for name, place in pose.items()}


def crawl(pose, **options):
    return between(pose, moved(pose, 1.6), 100, **options)


SHOTS = {
    "lie down": between(STANDING | FEET, ON_THE_BACK | FEET, 100),
    "get up": between(ON_THE_BACK, STANDING, 100),
    "fall": between(STANDING, ON_THE_FRONT, 30),
    "push up and stand": between(ON_THE_FRONT, {name: np.add(at, (0, 0, 0.3)) for name, at in STANDING.items()}, 90),
    "kneel": between(STANDING | FEET, KNEELING | FEET, 50),
    "crawl": crawl({"hips": CRAWLING["hips"]} | PALMS | TRAILING),
    "crawl on free limbs": crawl(CRAWLING),
    "crawl on free feet": crawl({"hips": CRAWLING["hips"]} | PALMS),
    "crawl on a mesh": crawl(CRAWLING, ground=ground(FLOOR)),
    "crawl backwards": between(moved(CRAWLING, 1.6), CRAWLING, 100),
    "crawl on past a key": Shot(
        {
            name: track({1: at, 60: moved(CRAWLING, 1)[name], 120: moved(CRAWLING, 2)[name]})
            for name, at in CRAWLING.items()
        },
        1,
        120,
        floor=0,
    ),
    "cycle on all fours": between(CRAWLING, moved(CRAWLING, 0.5), 33, loop=True),
}
CRAWLS = [name for name in SHOTS if "crawl" in name]


def speeds(take, part):
    return np.array([length(np.diff(take[f"{side}_{part}"], axis=0)) * take.shot.fps for side in SIDES])


@pytest.mark.parametrize("name", SHOTS)
def test_keys_are_met_above_the_floor_and_nothing_flips(name):
    take = Take(SHOTS[name])
    assert not take.motion.misses
    assert take.joints[..., 1].min() > 0
    assert ((take.turns[1:] * take.turns[:-1]).sum(axis=(-1, -2)).min() - 1) / 2 > np.cos(np.radians(45))


@pytest.mark.parametrize("name", CRAWLS)
def test_in_a_crawl_the_hands_step_and_a_palm_and_a_knee_bear_the_weight(name):
    take = Take(SHOTS[name])
    resting = speeds(take, "hand") < 0.02
    assert resting.any(axis=0).mean() > 0.9
    assert (np.diff(resting.astype(int)) == 1).sum(axis=1).min() >= 3
    assert BODY.figure_pose(take.motion)[1:, HANDS, 1, 1].T[resting].mean() > 0.98
    assert np.minimum(take["left_shin"], take["right_shin"])[:, 1].mean() < 0.09
    assert speeds(take, "shin").min(axis=0).mean() < 0.1


@pytest.mark.parametrize(("name", "order"), [("lie down", 1), ("get up", -1)])
def test_the_way_to_the_back_is_by_a_squat_and_then_the_hands(name, order):
    take = Take(SHOTS[name])
    hips, hand = take["hips"][::order], take["left_hand"][::order]
    assert hips[hips[:, 1] > 0.42, 2].min() > -0.3
    propped = (hand[:, 1] < 0.05) & (take["head"][::order, 1] > 0.3)
    assert (propped[1:] & (length(np.diff(hand, axis=0)) < 1e-3)).sum() > 8


@pytest.mark.parametrize("poses", [(STANDING, ON_THE_BACK), (ON_THE_BACK, STANDING)])
def test_a_hand_that_is_put_down_does_not_jerk_the_trunk(poses):
    assert length(np.diff(Take(between(*poses, 60))["head"], n=2, axis=0)).max() < 0.08


def test_a_body_that_is_held_on_all_fours_rests_on_its_palms_and_has_its_knees_under_it():
    take = Take(between(CRAWLING, CRAWLING, 20))
    assert max(take[f"{side}_hand"][:, 1].max() for side in SIDES) < 0.06
    assert min((take[f"{side}_shin"] - take["hips"])[:, 2].min() for side in SIDES) > -0.15


@pytest.mark.parametrize(
    ("first", "last", "way"),
    [
        (ON_THE_BACK, ON_THE_BACK, (0.03, 0, 0)),
        (CRAWLING, CRAWLING, (0, 0.01, 0)),
        (CRAWLING, moved(CRAWLING, 1.3), (0, 0, 0.06)),
    ],
    ids=["lying", "on all fours", "crawling"],
)
def test_a_dragged_key_keeps_its_move(first, last, way):
    def chosen(shift):
        asked = between(first, {name: np.add(place, shift) for name, place in last.items()}, 100)
        gaits = load_model().gaits((timeline := lay_out(BODY, asked)).sliders)
        (cue,) = floor_cues(BODY, timeline, lambda timeline: make_plan(BODY, timeline, gaits))
        return tuple(cue.clip.rotations[0, :, 1].round(6).ravel())  # the tilts, which placing a clip keeps

    assert len({chosen(np.multiply(way, step)) for step in range(-8, 9)}) == 1


def test_the_head_leaves_a_held_kneel_without_a_jump():
    poses = {
        1: STANDING,
        40: KNEELING,
        50: KNEELING,
        75: {name: np.add(at, (0, 0, 0.42)) for name, at in CRAWLING.items()},
    }
    tracks = {name: track({frame: pose[name] for frame, pose in poses.items()}) for name in STANDING}
    assert length(np.diff(Take(Shot(tracks, 1, 80, floor=0))["head"], n=2, axis=0)).max() < 0.08


def test_free_feet_are_behind_a_body_as_soon_as_it_has_fallen():
    fallen = {name: np.add(at, (0, 0, 0.4)) for name, at in ON_THE_FRONT.items()}
    take = Take(Shot({name: track({1: STANDING[name], 30: at, 60: at}) for name, at in fallen.items()}, 1, 60, floor=0))
    assert np.ptp(take["left_foot"][29:], axis=0).max() < 0.01
    assert take["left_foot"][-1, 2] < take["hips"][-1, 2] - 0.6


@pytest.mark.parametrize("standing", [0, 0.45])
def test_a_body_that_gets_up_from_its_front_stays_on_a_hand_until_it_rocks_back_onto_its_feet(standing):
    lying = ON_THE_FRONT | FEET
    take = Take(between(lying, {name: np.add(at, (0, 0, standing)) for name, at in (STANDING | FEET).items()}, 100))
    ahead = take["hips"][:, 2] - np.minimum(take["left_foot"], take["right_foot"])[:, 2]
    hands_up = np.minimum(take["left_hand"], take["right_hand"])[:, 1] > 0.06
    # The performer pushes off with his hips 0.39 m ahead of his feet, and rocks back onto them.
    assert ahead[hands_up].max() < 0.45
    assert (ahead[hands_up] > 0.2).sum() < 0.25 * take.shot.fps
    slides = [length(np.diff(take[f"{side}_foot"][:, ::2], axis=0)) * take.shot.fps for side in SIDES]
    assert np.minimum(*slides).max() < 0.1


def fingertip_spread(take):
    tip = SKELETON.names.index(next(name for name in SKELETON.names[::-1] if "middle" in name.lower()))
    points = take.motion.carry([tip], SKELETON.heads[[tip]])[1][0, 0]
    return min(length(points - take[f"{side}_hand"][0]) for side in SIDES)


def test_a_palm_on_a_table_lies_flat_and_a_hand_just_over_it_keeps_its_grip():
    table, spreads = ground(FLOOR, box(0.2, 1, 0.95, 0.04)), []
    for height in (0.98, 1.02, 1.3):
        hands = {"left_hand": (0.2, height, 0.35), "right_hand": (-0.2, height, 0.35)}
        asked = between(hands, hands, 10, ground=table)
        spreads.append(fingertip_spread(Take(replace(asked, grip=dict.fromkeys(hands, 0.7)))))
    assert spreads[0] > 1.1 * spreads[1]
    assert spreads[1] == pytest.approx(spreads[2])


def test_free_feet_are_ahead_of_a_seat_and_not_in_it():
    seated = {"hips": (0, 0.56, 3)}
    take = Take(between(seated, seated, 10, ground=ground(FLOOR, box(2.8, 3.2, 0.46, half_width=0.25))))
    assert take["left_foot"][0, 1:] == pytest.approx((0.08, 3.4), abs=0.05)
