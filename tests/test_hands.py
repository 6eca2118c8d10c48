from dataclasses import replace

import numpy as np
import pytest
from rig_families import FAMILIES, build_rig, nameless, placed, with_chain

from lmaik_core.errors import LmaikError
from lmaik_core.formats.bvh import read_bvh, write_bvh
from lmaik_core.formats.shot_file import mannequin_rig
from lmaik_core.ik.fingers import hand_grips, pose_fingers
from lmaik_core.maths.rotations import from_rotvec, norm, unit
from lmaik_core.motion import Motion
from lmaik_core.rig import hand_shapes
from lmaik_core.rig.body import Body
from lmaik_core.rig.hands import find_hands
from lmaik_core.shot import Shot
from lmaik_core.solve import solve
from lmaik_core.training.hand_shapes import hand_poses, measure_shapes

DIGITS = {1: [2], 2: [0, 2], 3: [0, 2, 3], 4: [0, 1, 2.5, 4], 5: [0, 1, 2, 3, 4]}


def handed(count, *, bones=3, metacarpals=False, curl=0.0, roll=0.0):
    """A T-posed rig whose hands have a thumb and fingers, in no order, and the name of each digit's first bone."""
    skeleton, roles = build_rig("unity")
    for side, sign in (("left", 1), ("right", -1)):
        wrist = skeleton.heads[skeleton.names.index(roles[f"{side}_hand"])]
        for digit in reversed(range(count)):
            angles = curl * np.arange(1, bones + 1)
            steps = (
                np.column_stack([np.cos(angles), -np.sin(angles), 0 * angles]) * np.c_[[0.042, 0.026, 0.022][:bones]]
            )
            start = np.array([0.1, 0, 0.045 - 0.02 * digit])
            if digit == 0 and count > 1:
                start, steps = np.array([0.02, -0.01, 0.025]), np.tile((0.07, -0.03, 0.055), (bones, 1)) / bones
            points = np.cumsum([start, *steps], axis=0)
            if metacarpals and digit:
                points = np.vstack([0.3 * start, points])
            points = points @ from_rotvec(np.array([roll, 0, 0])).T * (sign, 1, 1)
            skeleton = with_chain(skeleton, f"{side}_d{digit}", roles[f"{side}_hand"], wrist + points)
    return skeleton, roles


def at_rest(body, frames=1):
    turns = np.tile(np.eye(3), (frames, len(body.bones), 1, 1))
    return Motion(body.skeleton, body.bones, turns, np.tile(body.skeleton.heads[list(body.bones)], (frames, 1, 1)), 24)


def gripped(body, grip, bearing=0.0, motion=None):
    motion = motion or at_rest(body, np.size(grip))
    grips = hand_grips({"left_hand": grip, "right_hand": grip}, np.full((len(motion.heads), 2), bearing))
    return pose_fingers(body, replace(motion, grips=grips))


def tip(body, motion, side="left", digit=2):
    """From the knuckle."""
    bones = [body.skeleton.names.index(f"{side}_d{digit}_{link}") for link in (0, 2)]
    ends = motion.carry(bones, np.array([body.skeleton.heads[bones[0]], body.skeleton.tails[bones[1]]]))[1]
    return ends[:, 1] - ends[:, 0]


@pytest.mark.parametrize("count", DIGITS)
@pytest.mark.parametrize("options", [{}, {"metacarpals": True}, {"curl": 0.3}, {"roll": -1.5}, {"roll": 3}])
def test_one_to_five_digits_are_found_from_structure_alone(count, options):
    skeleton, roles = handed(count, **options)
    bare, bare_roles = nameless(placed(skeleton, 130, 100, (5, 0, 7)), roles)
    for side, hand in zip(("left", "right"), find_hands(Body(bare, bare_roles)), strict=True):
        assert [finger.digit for finger in hand.fingers] == DIGITS[count]
        for digit, finger in enumerate(hand.fingers):
            first = int(digit > 0 and "metacarpals" in options)
            assert [skeleton.names[bone] for bone in finger.bones] == [f"{side}_d{digit}_{first + k}" for k in range(3)]


@pytest.mark.parametrize("bones", [1, 3])
@pytest.mark.parametrize("stretch", [15, 100])
def test_the_length_of_a_fingertip_bone_does_not_matter(bones, stretch):
    skeleton, roles = handed(5, bones=bones)
    is_tip = np.array([name.endswith(f"_{bones - 1}") and "_d" in name for name in skeleton.names])[:, None]
    long = replace(skeleton, tails=skeleton.heads + (skeleton.tails - skeleton.heads) * np.where(is_tip, stretch, 1))
    usual, found = (gripped(Body(one, roles), 1.0) for one in (skeleton, long))
    assert found.bones == usual.bones and is_tip[list(found.bones)].sum() == 10
    np.testing.assert_allclose(found.turns, usual.turns, atol=1e-9)


@pytest.mark.parametrize("family", FAMILIES)
def test_only_finger_bones_are_taken_in_every_family(family):
    skeleton, roles = build_rig(family)
    for hand in find_hands(Body(skeleton, roles)):
        names = [skeleton.names[bone] for finger in hand.fingers for bone in finger.bones]
        assert all(any(word in name for word in ("Thumb", "Index", "Middle", "Ring", "指")) for name in names)
        if any("Ring" in name for name in skeleton.names):
            assert [len(finger.bones) for finger in hand.fingers] == [2, 2, 2, 2]


@pytest.mark.parametrize(
    ("name", "length", "links"), [("Sword", 0.3, 3), ("Node", 1.2, 4), ("Node", 0.05, 1), ("Node", 9, 1500)]
)
def test_what_a_hand_holds_is_no_finger(name, length, links):
    for skeleton, roles in (handed(0), handed(4)):
        wrist = skeleton.heads[skeleton.names.index("LeftHand")]
        points = wrist + np.linspace((0.07, -0.02, 0), (0.07, -0.02, length), links + 1)
        left, right = find_hands(Body(with_chain(skeleton, name, "LeftHand", points), roles))
        assert len(left.fingers) == len(right.fingers)


@pytest.mark.parametrize("curl", [0, 0.4])
@pytest.mark.parametrize("roll", [0, -1.5, 3])
def test_a_grip_runs_from_flat_to_a_fist_towards_the_palm_whatever_the_rest_pose(curl, roll):
    body = Body(*handed(5, curl=curl, roll=roll))
    motion = gripped(body, np.linspace(0, 1, 9))
    np.testing.assert_allclose(tip(body, motion, "right") * (-1, 1, 1), tip(body, motion), atol=1e-9)
    tips = tip(body, motion) @ from_rotvec(np.array([roll, 0, 0]))
    assert tips[0] == pytest.approx((0.09, 0, 0), abs=0.01)
    assert (np.diff(norm(tips)) < 0).all() and norm(tips[-1]) < 0.04
    assert (tips[1:, 1] < -0.005).all()
    assert abs(motion.local()[1][:, 1:]).max() < 1e-9  # fingers only turn


def test_fingers_are_relaxed_by_default_and_flat_under_weight():
    body = Body(*handed(5))
    relaxed = tip(body, pose_fingers(body, replace(at_rest(body), grips=hand_grips({}, np.zeros((1, 2))))))[0]
    assert 20 < np.degrees(np.arcsin(-unit(relaxed)[1])) < 50
    np.testing.assert_allclose(gripped(body, 1.0, bearing=1).turns, gripped(body, 0.0).turns)


def test_fingers_ride_on_a_moving_hand_and_a_constant_grip_matches_a_keyed_one():
    body = Body(*handed(3, bones=2))
    still, turns = at_rest(body, 4), from_rotvec(np.random.default_rng(0).normal(size=(4, 1, 3)))
    moved = replace(still, turns=turns @ still.turns, heads=still.heads @ turns[:, 0].swapaxes(1, 2))
    constant, keyed = gripped(body, 0.7, motion=moved), gripped(body, np.array([0.7, 0.7, 0.7, 0]))
    np.testing.assert_allclose(constant.heads[:3], (keyed.heads @ turns[:, 0].swapaxes(1, 2))[:3], atol=1e-9)
    np.testing.assert_allclose(constant.turns[:3], (turns @ keyed.turns)[:3], atol=1e-9)
    np.testing.assert_array_equal(constant.only(body.bones).turns, moved.turns)
    assert pose_fingers(body, constant) is constant


@pytest.mark.parametrize("grip", [{"left_foot": 1}, {"left_hand": 1.5}, {"left_hand": np.nan}, {"left_hand": [0, 1]}])
def test_a_bad_grip_is_refused(grip):
    body = Body(*handed(0))
    with pytest.raises(LmaikError, match="grip"):
        solve(body, Shot({}, 1, 3, grip=grip))


def test_measuring_a_clip_of_the_shapes_gives_them_back(tmp_path):
    rig = mannequin_rig()
    write_bvh(tmp_path / "hands.bvh", rig, gripped(rig.body, np.repeat([0, 0.25, 1], [12, 60, 12])))
    for name, shape in measure_shapes(np.concatenate(hand_poses(read_bvh(tmp_path / "hands.bvh")))).items():
        np.testing.assert_allclose(shape, getattr(hand_shapes, name), atol=0.002)
