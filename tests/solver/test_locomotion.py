"""Sets for games, the joins between their takes, footfalls, and a base clip on a route."""

import json
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from shots import BODY, Take, legs_apart, length
from test_routes import bend

from lmaik_core.edit.clips import tree_of
from lmaik_core.edit.footfalls import footfalls
from lmaik_core.errors import LmaikError
from lmaik_core.formats.bvh import write_bvh
from lmaik_core.formats.shot_file import files_named_by, mannequin_rig, read_shot
from lmaik_core.locomotion import WAYS, make_set, plan_set
from lmaik_core.maths.rotations import blend, from_yaw
from lmaik_core.rig.figure import FEET, TOES
from lmaik_core.shot import Shot, Style
from lmaik_core.solve import solve

SETS = [("WALK", None), ("RUN", None), ("CROUCH", None), ("WALK", "injured"), ("RUN", "proud")]


@cache
def made(gait, manner=None):
    like = Shot({}, 1, 1, 30, Style(horizontal=0.7) if manner else Style(), manner=manner)
    return {name.replace(f"{gait.title()} ", ""): motion for name, _, motion in make_set(BODY, gait, 0, like)}


def stillest(joints, fps=30):
    """On each frame, the speed over the ground of the stillest ankle or toe."""
    return length(np.diff(joints[:, FEET.start : TOES.stop, ::2], axis=0)).min(axis=1) * fps


def in_place(motion):
    return replace(
        motion,
        heads=motion.heads - np.linspace(0, motion.heads[-1, 0] - motion.heads[0, 0], len(motion.heads))[:, None],
    )


@pytest.mark.parametrize(("gait", "manner"), SETS)
def test_the_eight_loops_are_in_step_and_blend_without_crossing_or_skating(gait, manner):
    loops = [made(gait, manner)[way] for way in WAYS]
    tree, falls = tree_of(BODY, loops[0].bones), [footfalls(BODY, loop, loop=True) for loop in loops]
    assert all([fall.side for fall in own] == ["left", "right"] for own in falls)
    assert np.ptp([[fall.frame for fall in own] for own in falls], axis=0).max() <= 4  # a backward step slows sooner
    for number, (one, other) in enumerate(zip(loops, np.roll(loops, -1), strict=True)):
        x, _, z = one.heads[-1, 0] - one.heads[0, 0]
        assert np.cos(np.arctan2(x, z) - number * np.pi / 4) > 0.999
        (turns, offsets), (other_turns, other_offsets) = tree.local(one), tree.local(other)
        halves = blend(turns, other_turns, np.full(turns.shape[:2], 0.5)), (offsets + other_offsets) / 2
        joints = BODY.joints(tree.world(one, *halves))
        heights = (joints - BODY.rest)[:, FEET.start : TOES.stop, 1]
        speeds = length(np.diff(joints[:, FEET.start : TOES.stop, ::2], axis=0)) * 30
        slips = np.where(np.maximum(heights[1:], heights[:-1]) < 0.01, speeds, np.inf).min(axis=1)
        # By this measure, ACCAD's own walks slip by up to 0.12 m/s, and its runs by up to 0.55.
        assert slips[np.isfinite(slips)].mean() < (0.55 if gait == "RUN" else 0.12)
        assert legs_apart(joints) > 0.1 and heights.min() > -0.04


@pytest.mark.parametrize(("gait", "manner"), SETS)
def test_starts_stops_and_turns_join_the_cycles_in_pose_and_in_speed(gait, manner):
    takes = {name: BODY.joints(motion) for name, motion in made(gait, manner).items()}
    usual = length(np.diff(takes["F"], n=2, axis=0)).max()
    turns = [
        (f"Turn {side} {angle}", "Idle", sign * angle) for side, sign in (("L", 1), ("R", -1)) for angle in (90, 180)
    ]
    for before, after, degrees in [
        ("Idle", "Start", 0),
        ("Start", "F", 0),
        ("F", "Stop", 0),
        ("Stop", "Idle", 0),
        *turns,
    ]:
        ending, opening = takes[before][-2:], takes[after][:2] @ from_yaw(np.radians(np.array(degrees))).T
        opening = opening + (ending[1, 0] - opening[0, 0]) * (1, 0, 1)
        assert length(opening[0] - ending[1]).max() < 1e-3, (before, after)
        assert length(ending[0] - 2 * opening[0] + opening[1]).max() < 1.5 * usual, (before, after)
    assert all(legs_apart(joints) > 0.08 for joints in takes.values())
    assert all(stillest(takes[name]).mean() < 0.03 for name, _, _ in turns)


def test_a_set_has_its_names_and_its_speed_and_refuses_one_that_the_gait_cannot_have():
    members = plan_set(BODY, "RUN", 4)
    assert [member.name for member in members[:3] + members[-6:-3]] == [
        "Idle",
        "Run F",
        "Run FL",
        "Run Start",
        "Run Stop",
        "Turn L 90",
    ]
    cycle = members[1].shot
    assert length(cycle.route[1] - cycle.route[0]) * 24 / (cycle.frame_end - 1) == pytest.approx(4)
    assert max(BODY.joints(motion)[:, 0, 1].max() for motion in made("CROUCH").values()) < 0.8
    for gait, speed, message in (("WALK", 4, r"0\.3 to 2 units"), ("RUN", np.nan, r"2\.3 to 6"), ("HOP", 0, "WALK")):
        with pytest.raises(LmaikError, match=message):
            plan_set(BODY, gait, speed)


def test_footfalls_are_where_the_feet_land_also_in_place_and_standing_has_none():
    take = Take(Shot({}, 1, 97, route=bend(3, 4)))
    found = footfalls(BODY, take.motion)
    assert [f"{fall.side}_foot" for fall in found] == [foot for _, foot, _ in take.steps()][: len(found)]
    assert len(found) > 5 and all(
        0 <= step[0] + 1 - fall.frame <= 2 for fall, step in zip(found, take.steps(), strict=False)
    )
    assert footfalls(BODY, in_place(made("WALK")["F"]), True) == footfalls(BODY, made("WALK")["F"], True)
    assert not footfalls(BODY, made("WALK")["Idle"], True)


@pytest.mark.parametrize(("way", "metres", "loop"), [("F", 6, False), ("F", 3, False), ("B", 5, False), ("F", 5, True)])
def test_a_route_carries_a_walk_in_place_with_its_feet_planted(way, metres, loop):
    route = bend(2, metres)
    take = Take(Shot({}, 1, 121, 30, route=route, base=in_place(made("WALK")[way]), loop=loop))
    assert abs(length(take["hips"][:, ::2] - (2, 0)) - 2).max() < 0.1 and length(take["hips"][-1] - route[-1]) < 1
    assert take.yaw()[-1] - take.yaw()[0] == pytest.approx(np.degrees(metres / 2), abs=2 if loop else 20)
    assert np.median(stillest(take.joints)) < 0.03 and take.legs_apart() > 0.08


def test_a_route_does_not_carry_a_clip_that_stands():
    with pytest.raises(LmaikError, match="walks or runs"):
        solve(BODY, Shot({}, 1, 50, route=bend(2, 3), base=made("WALK")["Idle"]))


def test_a_shot_file_ends_on_a_cycle(tmp_path):
    rig, route = mannequin_rig(), [[0, 0, 0], [1.5, 0, 0]]
    write_bvh(tmp_path / "walk.bvh", rig, cycle := solve(rig.body, plan_set(rig.body, "WALK")[1].shot))
    (tmp_path / "go.json").write_text(
        json.dumps({"route": route, "frame_start": 1, "frame_end": 43, "ends_on": "walk.bvh"})
    )
    wanted = (rig.body.joints(cycle)[0] - rig.body.stance * (1, 0, 1)) @ from_yaw(np.array(np.pi / 2)).T + route[1]
    assert length(rig.body.joints(solve(rig.body, read_shot(tmp_path / "go.json").shot))[-1] - wanted).max() < 2e-3
    assert files_named_by(tmp_path / "go.json") == [tmp_path / "walk.bvh"]
