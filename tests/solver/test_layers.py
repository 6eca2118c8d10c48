"""Work over existing animation: a base clip, fills, pose keys, and clips from other rigs."""

import json
from dataclasses import replace

import numpy as np
import pytest
from rig_families import build_rig, placed
from scipy.spatial.transform import Rotation
from shots import BODY, length, shot, travel

from lmaik_core.cli import main
from lmaik_core.edit.clips import rows_of, tree_of, turned, unchanged, with_bones
from lmaik_core.edit.retarget import retarget
from lmaik_core.errors import LmaikError
from lmaik_core.formats.bvh import read_bvh, write_bvh
from lmaik_core.formats.shot_file import mannequin_rig, read_shot
from lmaik_core.presets import preset_style
from lmaik_core.rig.body import JOINTS, Body
from lmaik_core.rig.figure import FEET, HEAD, HIPS, TOES
from lmaik_core.rig.hands import find_hands
from lmaik_core.shot import Move, Shot, Style, Track
from lmaik_core.solve import solve

SAD = preset_style("sadness")
SOLES = slice(FEET.start, TOES.stop)
FINGERS = [bone for hand in find_hands(BODY) for finger in hand.fingers for bone in finger.bones]


def whole(motion):
    return with_bones(motion, tuple(range(len(motion.skeleton.names))))


WALK = whole(solve(BODY, replace(travel((0, 0, 4)), grip={"left_hand": np.linspace(0, 1, 100)}, seed=3)))
CYCLE = whole(solve(BODY, travel((0, 0, 1.3), 27, loop=True)))
IDLE = whole(solve(BODY, shot(40, loop=True)))


def over(base, **options):
    last = base.frame_start + len(base.heads) - 1
    return solve(BODY, Shot(options.pop("tracks", {}), base.frame_start, last, base.fps, base=base, **options))


def moved(take, base):
    return length(BODY.joints(take) - BODY.joints(base))


def jolts(take):
    return length(np.diff(BODY.joints(take), 2, axis=0)).max(axis=1)


def key(base, name, frame, shift, turn=None):
    position = BODY.joints(base)[frame - 1, JOINTS.index(name)] + shift
    return {name: Track(np.array([frame]), position[None], None if turn is None else turn[None])}


def pose(base, frame, at=None, **turns):
    changes = unchanged(1)
    for name, vector in turns.items():
        changes[0, JOINTS.index(name)] = Rotation.from_rotvec(vector).as_matrix()
    return replace(turned(BODY, rows_of(base, [frame - 1]), changes), frame_start=at or frame)


def local(motion):
    return tree_of(BODY, motion.bones).local(motion)


def test_defaults_give_the_clip_exactly():
    take = over(WALK)
    assert np.array_equal(take.turns, WALK.turns)
    assert np.array_equal(take.heads, WALK.heads)


@pytest.mark.parametrize("options", [{"style": SAD}, {"style": Style(1, 1, 1, 1)}, {"manner": "dejected"}])
def test_a_mood_keeps_the_feet_the_fingers_and_the_bones_lengths(options):
    take = over(WALK, **options)
    assert moved(take, WALK).mean() > 0.02
    assert moved(take, WALK)[:, SOLES].max() < 0.002
    assert jolts(take).max() < 2 * jolts(WALK).max()  # a knee that the clip locks bends quickly when the hips drop
    (turns, offsets), (own_turns, own_offsets) = local(take), local(WALK)
    assert np.allclose(turns[:, FINGERS], own_turns[:, FINGERS])
    assert (abs(offsets - own_offsets).max(axis=(0, 2)) > 1e-6).sum() == 1  # the hips


def test_a_clip_that_is_bowed_already_is_not_doubled_up():
    def bows(clip):
        return np.degrees(np.arcsin(-BODY.figure_pose(clip)[:, HEAD, 1, 2]))

    once = over(WALK, style=SAD, manner="dejected")
    assert bows(WALK).mean() + 20 < bows(once).mean() < 50
    assert bows(over(once, style=SAD, manner="dejected")).mean() < 65


def test_a_cycle_that_misses_its_first_pose_misses_it_by_no_more():
    changes = unchanged(len(CYCLE.heads))
    changes[-1, JOINTS.index("left_forearm")] = Rotation.from_rotvec((0.1, 0, 0)).as_matrix()
    joints = BODY.joints(over(turned(BODY, CYCLE, changes), style=SAD, manner="drunk"))
    assert length(joints[-1] - joints[0] - (0, 0, 1.3))[[HIPS, HEAD]].max() < 0.002


def test_a_slider_nudge_changes_little():
    assert 0 < moved(over(WALK, style=Style(0.502)), WALK).max() < 0.01


@pytest.mark.parametrize("frame", [1, 3, 14, 27])
def test_a_loop_stays_a_loop(frame):
    take = over(CYCLE, style=Style(0.2, 0.7, 0.8, 0.6), tracks=key(CYCLE, "left_hand", frame, (0, 0.3, 0.15)))
    joints = BODY.joints(take)
    assert not take.misses
    assert length(joints[-1] - joints[0] - (0, 0, 1.3)).max() < 0.002


def test_loop_closes_a_clip_that_is_none():
    joints = BODY.joints(over(rows_of(WALK, slice(20, 52)), loop=True))
    assert np.ptp(joints[-1] - joints[0], axis=0).max() < 0.002


@pytest.mark.parametrize(
    ("name", "shift"),
    [
        ("right_hand", (0, 0.75, 0.4)),
        ("left_foot", (0.1, 0.3, 0)),
        ("hips", (0.04, -0.15, 0)),
        ("chest", (0, -0.05, 0.1)),
        ("head", (0.1, -0.05, 0.1)),
    ],
)
def test_a_key_is_met_and_acts_only_nearby(name, shift):
    turn = Rotation.from_rotvec((0.3, 0.2, 0)).as_matrix()
    take = over(WALK, tracks=key(WALK, name, 50, shift, turn))
    assert not take.misses
    assert abs(BODY.joint_poses(take, [JOINTS.index(name)])[0][49, 0] - turn).max() < 0.02
    assert moved(take, WALK)[np.r_[:25, 75:100]].max() < 1e-6
    assert jolts(take).max() < jolts(WALK).max() + 0.05
    assert moved(take, WALK)[:, FEET.start + 1].max() < 0.002


def test_a_hand_key_takes_the_body_along_and_equal_keys_hold():
    place = BODY.joints(IDLE)[0, JOINTS.index("right_hand")] + (0, 0.6, 0.4)
    take = over(IDLE, tracks={"right_hand": Track(np.array([18, 24]), np.array([place, place]))})
    assert length(BODY.joints(take)[17:24, JOINTS.index("right_hand")] - place).max() < 1e-4
    assert moved(take, IDLE)[20, HEAD] > 0.02
    assert moved(take, IDLE)[[0, -1]].max() < 0.002


def test_gaze_and_poles_turn_a_clip():
    head, elbow = BODY.joints(IDLE)[19, [HEAD, JOINTS.index("left_forearm")]]
    targets = {"look_at": head + np.array([2, 0, 2]), "left_elbow": elbow + np.array([1, 0, 0])}
    take = over(IDLE, tracks={name: Track(np.array([20]), place[None]) for name, place in targets.items()})
    assert BODY.figure_pose(take)[19, HEAD, :, 2] == pytest.approx([0.707, 0, 0.707], abs=0.03)
    assert BODY.joints(take)[19, JOINTS.index("left_forearm"), 0] > elbow[0] + 0.01


@pytest.mark.parametrize("fill", [(41, 70), (25, 85), (50, 50), (1, 20), (80, 100)])
def test_a_fill_ignores_what_was_there_and_changes_nothing_outside(fill):
    gap = np.arange(fill[0] - 1, fill[1])
    wiped = replace(WALK, turns=WALK.turns.copy(), heads=WALK.heads.copy())
    wiped.turns[gap], wiped.heads[gap] = IDLE.turns[0], IDLE.heads[0] - (0, 1, 0)
    take = over(wiped, fill=fill, style=SAD)
    assert np.array_equal(np.delete(take.heads, gap, axis=0), np.delete(WALK.heads, gap, axis=0))
    assert np.allclose(take.heads, over(WALK, fill=fill, style=SAD).heads)
    assert jolts(take).max() < 2 * jolts(WALK).max()
    soles = length(np.diff(BODY.joints(take)[:, SOLES], axis=0)).min(axis=1)
    assert soles.mean() * take.fps < 0.08


def test_a_fill_meets_the_keys_inside_it():
    take = over(WALK, fill=(41, 70), tracks=key(WALK, "right_hand", 47, (0, 0.3, 0.2)))
    assert not take.misses
    assert moved(take, WALK)[np.r_[:40, 70:100]].max() < 1e-4


def test_pose_keys_are_met_exactly_and_the_sliders_perform_between():
    poses = pose(IDLE, 1), pose(WALK, 30, 30, right_upper_arm=(0, 0, -1), right_forearm=(0, 0, -2)), pose(WALK, 60)
    takes = [solve(BODY, Shot({}, 1, 70, style=style, poses=poses)) for style in (Style(), SAD)]
    for take in takes:
        for wanted in poses:
            assert np.allclose(take.heads[wanted.frame_start - 1], wanted.heads[0], atol=1e-6)
            assert np.allclose(take.turns[wanted.frame_start - 1], wanted.turns[0], atol=1e-4)
        assert jolts(take).max() < 2 * jolts(WALK).max()
    assert moved(*takes)[[14, 44]].mean() > 0.01


@pytest.mark.parametrize("base", [None, WALK])
def test_a_pose_key_joins_other_keys(base):
    wanted = pose(WALK, 50, chest=(0.4, 0, 0), left_upper_arm=(0, 0, 0.8), left_forearm=(0, 0, 0.8))
    walk = travel((0, 0, 4))
    tracks = (walk.tracks if base is None else {}) | key(WALK, "right_hand", 60, (0, 0.3, 0.2))
    take = solve(BODY, replace(walk, tracks=tracks, base=base, poses=(wanted,)))
    assert not take.misses
    assert np.allclose(take.heads[49], wanted.heads[0], atol=1e-6)
    assert jolts(take).max() < 2 * jolts(WALK).max()


@pytest.mark.parametrize("base", [None, IDLE], ids=["generated", "base"])
@pytest.mark.parametrize("frames", [np.array([1, 40]), np.arange(1, 41)], ids=["hold", "path"])
@pytest.mark.parametrize(
    ("name", "place"),
    [("right_hand", (-0.3, 1.1, 0.35)), ("left_foot", (0.25, 0.2, 0.2)), ("hips", (0, 0.8, 0)), ("look_at", (2, 1, 1))],
)
def test_a_hold_goes_over_to_a_pose_key_inside_it_and_comes_back(name, place, frames, base):
    wanted, turn = pose(IDLE, 20, chest=(0.5, 0, 0)), Rotation.from_rotvec((0, 0.7, 0)).as_matrix()
    held = Track(frames, np.tile(place, (len(frames), 1)), np.tile(turn, (len(frames), 1, 1)) if "_h" in name else None)
    take = solve(BODY, Shot({name: held}, 1, 40, floor=0, base=base, poses=(wanted,)))
    assert np.allclose(take.heads[19], wanted.heads[0], atol=1e-5)
    assert jolts(take).max() < 0.07
    assert abs(np.diff(BODY.joint_poses(take)[0], axis=0)).max() < 0.3
    assert name not in JOINTS or length(BODY.joints(take)[np.r_[1:5, 35:39], JOINTS.index(name)] - place).max() < 1e-3


def test_a_hold_stays_exact_round_a_pose_key_that_keeps_to_it():
    hand, wanted = JOINTS.index("right_hand"), pose(IDLE, 20, head=(0.5, 0, 0))
    place = BODY.joints(wanted)[0, hand]
    take = solve(BODY, Shot({"right_hand": Track(np.array([1, 40]), np.array([place] * 2))}, 1, 40, poses=(wanted,)))
    assert length(BODY.joints(take)[:, hand] - place).max() < 1e-3


@pytest.mark.parametrize(("name", "frame"), [("wave", 25), ("wave", 60), ("punch", 24), ("sit_down", 30)])
def test_a_pose_key_in_a_move_changes_only_the_frames_round_it(name, frame):
    asked = Shot({}, 1, 100, floor=0, moves=(Move(name, 15),))
    plain = solve(BODY, asked)
    wanted = pose(plain, frame, left_upper_arm=(0, 0, 0.6), left_forearm=(0, 0, 0.6))
    take = solve(BODY, replace(asked, poses=(wanted,)))
    assert np.allclose(BODY.joints(take)[frame - 1], BODY.joints(wanted)[0], atol=1e-5)
    assert moved(take, plain)[abs(np.arange(1, 101) - frame) > 15].max() < 1e-3


def test_held_feet_give_way_to_a_kick_in_a_take_with_a_pose_key():
    asked = replace(shot(140, free=("left_hand", "right_hand")), moves=(Move("kick", 30),))
    plain = solve(BODY, asked)
    take = solve(BODY, replace(asked, poses=(pose(plain, 130, head=(0.3, 0, 0)),)))
    assert BODY.joints(take)[:, FEET, 1].max() > 0.8
    assert moved(take, plain)[30:70, FEET].max() < 0.05


def test_a_body_that_kneels_does_not_get_up_for_a_kneeling_pose_key():
    asked = Shot({}, 1, 200, floor=0, moves=(Move("kneel", 30),))
    plain = solve(BODY, asked)
    take = solve(BODY, replace(asked, poses=(pose(plain, 190, head=(0.3, 0, 0)),)))
    assert moved(take, plain)[60:, HIPS].max() < 0.05
    assert BODY.joints(take)[..., 1].min() > -0.005


def test_a_move_goes_to_where_its_pose_key_stands():
    asked = Shot({}, 1, 140, floor=0, moves=(Move("bow", 60),))
    own = pose(solve(BODY, asked), 90)
    wanted = replace(own, heads=own.heads + np.array([1, 0, 0]))
    take = solve(BODY, replace(asked, poses=(wanted,)))
    # The move is placed by its hips, which the networks have moved by some centimetres in the pose.
    assert length(BODY.joints(take)[70:110, FEET] - BODY.joints(wanted)[:, FEET]).max() < 0.05


@pytest.mark.parametrize("frame", [12, 20, 148, 152])
def test_a_pose_key_in_mid_step_leaves_a_route_its_start_and_its_end(frame):
    asked = Shot({}, 1, 160, floor=0, route=np.array([(0, 0, 0), (0, 0, 7.0)]))
    plain = solve(BODY, asked)
    take = solve(BODY, replace(asked, poses=(pose(plain, frame),)))
    assert moved(take, plain)[[0, -1], FEET].max() < 0.02


def test_pose_keys_make_a_loop():
    poses = pose(IDLE, 1, head=(0, 0.5, 0)), pose(IDLE, 20, chest=(0.3, 0, 0))
    take = solve(BODY, Shot({}, 1, 40, loop=True, poses=poses))
    assert np.allclose(take.heads[[0, -1]], poses[0].heads, atol=1e-4)


def test_a_clip_goes_to_another_rig_on_planted_feet_and_with_its_fingers():
    skeleton, roles = build_rig("mixamo")
    other = Body(placed(skeleton, 90, 100), roles)
    there = retarget(BODY, WALK, other)
    steps, own = (
        length(np.diff(body.joints(m)[:, FEET], axis=0)) / body.scale for body, m in ((other, there), (BODY, WALK))
    )
    assert abs(steps - own).max() < 0.002
    back = whole(retarget(other, there, BODY))
    assert moved(back, WALK).mean() < 0.02
    same = whole(retarget(BODY, WALK, BODY))
    assert length(same.heads - WALK.heads).max() < 0.015


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"fill": (5, 9)}, "needs a base"),
        ({"base": WALK, "fill": (1, 100)}, "whole base"),
        ({"base": WALK, "fill": (90, 120)}, "within 1 to 100"),
        ({"base": replace(WALK, heads=WALK.heads * np.nan)}, "must stay within"),
        ({"base": rows_of(WALK, slice(0))}, "no frames"),
        ({"base": replace(WALK, skeleton=build_rig("mixamo")[0])}, "another skeleton"),
    ],
)
def test_bad_layers_are_refused(options, message):
    with pytest.raises(LmaikError, match=message):
        solve(BODY, Shot({}, 1, 100, **options))


@pytest.fixture
def folder(tmp_path):
    rig = mannequin_rig()
    for name, clip in (("walk", rows_of(WALK, slice(50))), ("idle", IDLE)):
        write_bvh(tmp_path / f"{name}.bvh", rig, retarget(BODY, clip, rig.body))
    (tmp_path / "empty.bvh").write_text("")
    return tmp_path


def read(folder, **fields):
    (folder / "shot.json").write_text(json.dumps(fields))
    return read_shot(folder / "shot.json")


def test_a_shot_file_joins_two_clips(folder):
    file = read(folder, base=["walk.bvh", "idle.bvh"], fill=[45, 65])
    joints = file.body.joints(solve(file.body, file.shot))
    assert len(joints) == 65 + 40
    assert length(np.diff(joints, 2, axis=0)).max() < 2 * jolts(WALK).max()
    assert joints[-1, HIPS, 2] > joints[43, HIPS, 2] + 0.2


def test_a_shot_file_takes_poses_from_clips(folder):
    file = read(folder, poses=[{"frame": 5, "clip": "idle.bvh"}, {"frame": 45, "clip": "walk.bvh", "clip_frame": 30}])
    take = solve(file.body, file.shot)
    assert (take.frame_start, len(take.heads)) == (5, 41)
    assert length(take.heads[-1] - read_bvh(folder / "walk.bvh").motion().heads[29]).max() < 1e-5


@pytest.mark.parametrize(
    "fields",
    [
        {"base": "gone.bvh"},
        {"base": "empty.bvh"},
        {"base": []},
        {"base": "walk.bvh", "fill": [9, 3]},
        {"poses": [{}]},
        {"base": "walk.bvh", "fps": 97},
        {"poses": [{"frame": 5, "clip": "walk.bvh"}] * 2},
    ],
)
def test_a_shot_file_refuses_a_bad_base(folder, fields):
    with pytest.raises(LmaikError):
        read(folder, **fields)


def test_many_clips_are_restyled_in_one_step_and_a_bad_one_loses_only_itself(folder):
    assert main(["restyle", str(folder), "--preset", "sadness", "neutral", "--out-dir", str(folder / "out")]) == 1
    assert len(list((folder / "out").iterdir())) == 4
    own, same, sad = (read_bvh(folder / f"{n}.bvh").motion() for n in ("walk", "out/walk_neutral", "out/walk_sadness"))
    assert length(same.heads - own.heads).max() < 1e-4 < 0.03 < length(sad.heads - own.heads).mean()
    file = read(folder, base="walk.bvh", preset="sadness")
    assert length(solve(file.body, file.shot).heads - sad.heads).max() < 1e-4
