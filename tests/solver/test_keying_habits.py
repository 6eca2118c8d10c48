"""The many ways in which animators key the same thing."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from shots import BODY, SKELETON, STAND, Take, apart, length, random_shot, shot, track, travel

from lmaik_core.rig.body import JOINTS, Body
from lmaik_core.shot import EFFECTORS, Shot, Style

HERE = (0, 0, 0)
HANDS, FEET = EFFECTORS[:2], EFFECTORS[2:]


def poses(places, names=EFFECTORS):
    """The standing pose, moved whole to {frame: (x, y, z, degrees of yaw)}."""

    def keys(name):
        return {f: Rotation.from_euler("y", p[3], degrees=True).apply(STAND[name]) + p[:3] for f, p in places.items()}

    return Shot({name: track(keys(name)) for name in names}, min(places), max(places))


def hips_only(keys, end, **options):
    return shot(end, free=EFFECTORS, hips={f: np.add(p, (0, 0.95, 0)) for f, p in keys.items()}, **options)


def turned(base, name, *yaws):
    turns = [
        np.full((3, 3), np.nan) if y is None else Rotation.from_euler("y", y, degrees=True).as_matrix() for y in yaws
    ]
    return replace(base, tracks=base.tracks | {name: replace(base.tracks[name], rotations=np.array(turns))})


def degrees_between(a, b):
    return np.degrees(np.arccos((((a * b).sum((-1, -2)) - 1) / 2).clip(-1, 1)))


@pytest.mark.parametrize("seed", [25, 63, 70, 85, 106, 136, 143])
def test_raised_arms_do_not_flip(seed):
    take = Take(replace(random_shot(seed), style=Style(), seed=0))
    assert degrees_between(take.turns[1:], take.turns[:-1]).max() < 50


@pytest.mark.parametrize("every", [8, 12, 14])
def test_standing_poses_close_in_time_are_stepped_between(every):
    take = Take(poses({1 + every * i: (0, 0, every / 24 * i, 0) for i in range(5)}))
    assert len(take.steps()) == 8
    assert take.slide() < 0.1


@pytest.mark.parametrize("free", [(), FEET])
def test_folded_arms_do_not_turn_the_body_round(free):
    take = Take(shot(free=free, left_hand={1: (-0.39, 0.3, 0.2)}, right_hand={1: (0.39, 0.25, 0.22)}))
    assert degrees_between(take.turn("hips"), np.eye(3)).max() < 25


def test_footfalls_alone_are_one_step_each():
    left = {1: HERE} | {25 + 48 * i: (0, 0, 0.6 + 1.2 * i) for i in range(3)}
    right = {1: HERE} | {49 + 48 * i: (0, 0, 1.2 + 1.2 * i) for i in range(3)}
    assert len(Take(shot(145, free=HANDS, left_foot=left, right_foot=right)).steps()) == 6


def test_a_millimetre_does_not_swap_the_leading_foot():
    def walk(nudge):
        return Take(
            shot(81, free=HANDS, left_foot={1: (0, 0, nudge), 81: (0, 0, 3)}, right_foot={1: HERE, 81: (0, 0, 3)})
        )

    assert max(apart(walk(0), walk(nudge)).max() for nudge in (-0.001, 0.001)) < 0.01


@pytest.mark.parametrize(
    ("asked", "way"),
    [
        (
            shot(
                25,
                free=HANDS,
                left_foot={1: HERE, 13: HERE, 25: (0, 0, 1.2)},
                right_foot={13: (0, 0, 0.6), 25: (0, 0, 0.6)},
            ),
            (0, 0, 1.2),
        ),
        (travel((0, 0.36, 0.56), 31, free=HANDS), (0, 0.36, 0.56)),
        (shot(29, free=EFFECTORS, hips={1: (0, 0.9, 0), 29: (0, 0.9, 1.2)}), (0, 0, 1.2)),
    ],
)
def test_a_loop_travels_as_its_keys_do(asked, way):
    take = Take(replace(asked, loop=True))
    assert length(take.joints[-1] - take.joints[0] - way).max() < 1e-3
    assert take.key_miss() < 1e-3
    assert take.slide() < 0.06


def test_a_walk_keyed_in_place_slides_back_on_the_floor_and_swings_forward_above_it():
    ahead, behind = (0, 0, 0.3), (0, 0, -0.3)
    left, right = {1: ahead, 17: behind, 33: ahead}, {1: behind, 17: ahead, 33: behind}
    take = Take(shot(33, free=HANDS, loop=True, left_foot=left, right_foot=right))
    assert take.key_miss() < 1e-4
    assert length(take.joints[-1] - take.joints[0]).max() < 1e-4
    assert np.ptp(take["left_foot"][:17, 1]) < 1e-4
    assert np.ptp(take["left_foot"][16:, 1]) > 0.05
    assert np.ptp(take["hips"][:, 2]) < 0.15


@pytest.mark.parametrize(
    "asked",
    [
        travel((0, 0, 4), 97, free=HANDS, hips={f: (0, 0.95, (f - 1) / 24) for f in range(1, 98, 12)}),
        hips_only({f: (0, -0.03, 0.04 * (f - 1)) for f in range(1, 101)}, 100),
        hips_only({1: HERE, 100: (0, 1.4, 2.4)}, 100),
        hips_only({1: HERE, 20: HERE, 32: (0, 0, 1), 60: (0, 0, 1)}, 60),
        turned(hips_only({1: HERE, 50: HERE}, 60), "hips", 0, 170),
        turned(hips_only({1: HERE, 80: (0, 0, -3)}, 80), "hips", 0, 0),
        poses({1: (0, 0, 0, 0), 50: (0, 0, 0, 180)}, HANDS),
    ],
)
def test_the_feet_step_to_stay_under_the_keys_that_lead(asked):
    take = Take(asked)
    assert take.key_miss() < 1e-3
    assert len(take.steps()) >= 2
    assert take.slide() < 0.08
    assert length(take["left_foot"] - take["right_foot"]).min() > 0.06


@pytest.mark.parametrize(
    "asked",
    [
        travel((0, 0, 2), 97, free=HANDS, hips={f: (0, 0.97, (f - 1) / 48) for f in range(1, 98, 24)}),
        travel((0, 0, 4), 97, free=HANDS, hips={f: (0, 0.96, (f - 1) / 24) for f in range(1, 98)}),
        hips_only({f: (0, 0, (f - 1) / 48) for f in range(1, 98)}, 97),
        hips_only({1: HERE, 25: (0, 0, 1.2)}, 25, loop=True),
    ],
)
def test_the_heels_rise_under_hips_that_are_keyed_too_high_for_the_stride(asked):
    take = Take(asked)
    assert take.key_miss() < 1e-3
    assert take.slide() < 0.08
    assert min(take["left_toe"][:, 1].min(), take["right_toe"][:, 1].min()) > 0


@pytest.mark.parametrize("raised", [(0, 0.03, 0), (0, 0.05, 0.02), (0, 0.07, 0.035)])
@pytest.mark.parametrize("frames", [(1, 25, 60, 90), (1, 30, 31, 60)], ids=["held", "passing"])
def test_feet_that_rise_where_they_stand_go_on_tiptoe_together(raised, frames):
    keys = dict(zip(frames, (HERE, raised, raised, HERE), strict=True))
    take = Take(shot(frames[-1], free=HANDS, **dict.fromkeys(FEET, keys)))
    assert take.key_miss() < 1e-4
    assert abs(take["left_foot"][:, 1] - take["right_foot"][:, 1]).max() < 0.005
    assert abs(take["left_toe"][:, 1] - BODY.rest[JOINTS.index("left_toe"), 1]).max() < 0.01


@pytest.mark.parametrize("beat", [12, 16, 20])
def test_contact_poses_with_the_back_heel_up_make_an_even_walk(beat):
    keys = {foot: {} for foot in FEET}
    for step in range(9):
        keys[FEET[step % 2]][1 + step * beat] = (0, 0, 0.55 * step)
        keys[FEET[1 - step % 2]][1 + step * beat] = (0, 0.05, 0.55 * step - 0.52)
    speeds = np.diff(Take(shot(8 * beat + 1, free=HANDS, **keys))["hips"][2 * beat : -2 * beat, 2])
    assert speeds.max() < 1.5 * speeds.min()


def test_a_held_foot_does_not_rise_for_the_hips():
    take = Take(shot(free=HANDS, hips={1: (0, 0.99, 0)}, left_foot={10: HERE, 30: (0, 0, 0.4)}))
    assert np.ptp(take["right_foot"], axis=0).max() < 1e-4


def test_kneeling_knees_stay_on_the_floor():
    feet = {name: {1: (0, 0.02, -0.4)} for name in FEET}
    take = Take(shot(70, free=HANDS, hips={1: (0, 0.52, 0), 55: (0, 0.3, -0.25)}, **feet))
    assert take.key_miss() < 1e-3
    for knee in (take["left_shin"], take["right_shin"]):
        assert 0.02 < knee[:, 1].min() <= knee[:, 1].max() < 0.11
    assert (take["left_shin"] - take["right_shin"])[:, 0].min() > 0.1


def test_a_knee_that_goes_down_inwards_stays_on_that_side():
    feet = {name: {1: (0, 0.02, -0.4)} for name in FEET}
    take = Take(shot(70, free=HANDS, hips={1: (0, 0.4, -0.2), 70: (0.4, 0.2, -0.35)}, **feet))
    for knee in (take["left_shin"], take["right_shin"]):
        assert knee[:, 1].min() > 0
        assert length(np.diff(knee, axis=0)).max() < 0.06


def test_lifted_feet_do_not_lift_the_knees_off_the_floor():
    take = Take(shot(floor=0.0, free=HANDS, hips={1: (0, 0.53, 0)}, **{name: {1: (0, 0.22, -0.33)} for name in FEET}))
    assert take["left_shin"][:, 1].max() < 0.15


@pytest.mark.filterwarnings("error")
def test_a_toe_on_its_ankle_still_bakes():
    heads = SKELETON.heads.copy()
    for side in ("Left", "Right"):
        heads[SKELETON.names.index(f"{side}Toes")] = heads[SKELETON.names.index(f"{side}Foot")]
    assert Take(travel((0, 0, 1), 50), Body(replace(SKELETON, heads=heads), BODY.bone_map)).key_miss() < 1e-3


def test_a_hand_goes_round_its_shoulder_and_not_through_it():
    shoulder = BODY.rest_position("left_upper_arm") - STAND["left_hand"]
    take = Take(shot(40, left_hand={1: np.add(shoulder, (0, -0.4, 0.03)), 40: np.add(shoulder, (0, 0.4, 0.03))}))
    assert length(take["left_hand"] - take["left_upper_arm"]).min() > 0.15
    assert degrees_between(take.turn("left_upper_arm")[1:], take.turn("left_upper_arm")[:-1]).max() < 30


def test_a_last_key_at_odds_with_a_loop_is_not_called_out_of_reach():
    (miss,) = Take(shot(25, loop=True, left_hand={1: HERE, 25: (0, 0.1, 0)})).motion.misses
    assert (miss.frame, miss.cause) == (25, "off the loop's first pose")
    far = Take(shot(25, loop=True, left_hand={1: (2, 0, 0), 25: (2.01, 0, 0)})).motion.misses
    assert {miss.cause for miss in far} == {"out of reach"}


def test_free_feet_leave_the_floor_in_a_jump_of_the_hips():
    take = Take(hips_only({1: HERE, 15: (0, -0.25, 0), 25: (0, 0.45, 0), 35: (0, -0.2, 0), 50: HERE}, 50))
    assert take.key_miss() < 1e-3
    assert take["left_foot"][24, 1] > 0.4


@pytest.mark.parametrize(
    "asked",
    [
        shot(free=(*HANDS, "left_foot"), right_foot={1: HERE, 25: (0, 0.9, 0.7), 50: HERE}),
        hips_only({1: HERE, 40: (0, -0.42, -0.42)}, 60),
    ],
)
def test_a_free_foot_stays_to_bear_a_kick_or_a_seat(asked):
    assert np.ptp(Take(asked)["left_foot"], axis=0).max() < 1e-4


def test_hands_keyed_with_a_jump_do_not_go_up_ahead_of_it():
    take = Take(poses({1: (0, 0, 0, 0), 25: (0, 0.7, 0.3, 0), 50: (0, 0.5, 0.6, 0)}))
    assert (take["left_hand"] - take["hips"])[:, 1].max() < 0.45


def test_a_keyed_hand_rotation_turns_with_the_body():
    angles = np.arange(9) * np.pi / 4
    circle = poses({1 + 30 * i: (2 - 2 * np.cos(a), 0, 2 * np.sin(a), np.degrees(a)) for i, a in enumerate(angles)})
    take = Take(turned(circle, "left_hand", 0, *[None] * 7, 0))
    assert degrees_between(take.turn("left_hand"), take.turn("left_forearm")).max() < 100


def test_fingers_stay_above_the_floor():
    take = Take(shot(free=(*FEET, "left_hand"), right_hand={1: HERE, 25: (0, -0.85, 0.4), 50: HERE}))
    hand = SKELETON.names.index(BODY.bone_map["right_hand"])
    assert take.motion.carry([hand], SKELETON.tails[[hand]])[1][..., 1].min() > 0


def test_wide_hips_walk_on_a_wide_track():
    wide = Body(replace(SKELETON, heads=SKELETON.heads * (3, 1, 1)), BODY.bone_map)
    feet = {name: {1: (x, 0, 0), 100: (x, 0, 4)} for name, x in zip(FEET, (0.16, -0.16), strict=True)}
    take = Take(shot(100, free=HANDS, **feet), wide)
    assert (take["left_foot"] - take["right_foot"])[:, 0].min() > 0.3
