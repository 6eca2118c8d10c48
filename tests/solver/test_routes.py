"""Travelling along a route."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from shots import STAND, Take, length, shot

from lmaik_core.edit.footsteps import footstep_keys
from lmaik_core.shot import Style

FREE = tuple(STAND)


def bend(radius, metres):
    """To the left, round (radius, 0, 0)."""
    angles = np.linspace(0, metres / radius, 60)
    return radius * np.stack([1 - np.cos(angles), 0 * angles, np.sin(angles)], axis=1)


def with_footsteps_keyed(routed):
    tracks = {}
    for side, foot in enumerate(FREE[2:]):
        keys = footstep_keys(routed[foot], routed.motion.contacts[:, side], 0.83)
        tracks[foot] = replace(keys, frames=keys.frames + 1)
    return Take(replace(routed.shot, tracks=tracks, route=None))


def test_a_walk_keeps_to_its_route_at_an_even_pace():
    take = Take(shot(145, free=FREE, route=(route := bend(3, 7))))
    hips = take["hips"][:, ::2]
    assert abs(length(hips - (3, 0)) - 3).max() < 0.16
    assert length(hips[-1] - route[-1, ::2]) < 0.15
    speeds = length(hips[48:-36] - hips[36:-48])
    assert speeds.max() < 1.25 * speeds.min()
    assert take.slide() < 0.04


def test_a_run_leans_into_a_bend():
    take = Take(shot(97, free=FREE, route=bend(3, 14)))
    inwards, trunk = ((3, 0, 0) - take["hips"]) * (1, 0, 1), take["neck"] - take["hips"]
    leans = np.degrees(np.arctan2((trunk * inwards).sum(axis=1) / length(inwards), trunk[:, 1]))
    assert 5 < leans[30:70].mean() < 30


def test_foot_keys_win_over_a_route_and_end_it_early():
    arrived = {foot: {70: (0.3, 0, 3)} for foot in FREE[2:]}
    take = Take(shot(120, free=FREE[:2], route=np.array([(0, 0, 0), (0, 0, 3.0)]), **arrived))
    assert take.key_miss() < 1e-4
    assert np.ptp(take["left_foot"][69:], axis=0).max() < 1e-3
    assert take["hips"][0, ::2] == pytest.approx((0, 0), abs=0.1)


def test_a_closed_route_loops_without_a_seam():
    take = Take(shot(193, free=FREE, route=bend(1.5, 3 * np.pi), loop=True))
    assert length(take.joints[-1] - take.joints[0]).max() < 1e-3
    across_the_seam = take.joints[-2] - 2 * take.joints[0] + take.joints[1]
    assert length(across_the_seam).max() <= take.jolt()


def test_a_bend_is_still_walked_forwards_once_its_footsteps_are_keys():
    routed = Take(shot(130, free=FREE, route=bend(1.1, 4.5)))
    keyed = with_footsteps_keyed(routed)
    assert (routed.turn("hips")[..., 2] * keyed.turn("hips")[..., 2]).sum(axis=1).min() > np.cos(np.radians(40))


@pytest.mark.parametrize(
    ("speed", "fps", "manner"), [(1, 30, None), (1.4, 24, None), (1.9, 60, None), (1, 30, "catwalk")]
)
def test_keyed_footsteps_swing_as_they_did_on_the_route(speed, fps, manner):
    routed = Take(shot(6 * fps, free=FREE, fps=fps, route=bend(20, 6 * speed), manner=manner))
    keyed = with_footsteps_keyed(routed)
    for foot in FREE[2:]:
        assert length(keyed[foot] - routed[foot]).mean() < 0.06
        assert length(np.diff(keyed[foot], axis=0)).max() < 1.35 * length(np.diff(routed[foot], axis=0)).max()


def test_a_foot_that_pivots_on_landing_is_keyed_where_it_lands():
    along = np.cumsum([0] * 4 + [0.1] * 8 + [0.003] * 9 + [0] * 4)
    keys = footstep_keys(along[:, None] * (0, 0, 1), np.zeros(len(along), bool), 0.83)
    assert {0, 3, 11, 20, 24} <= set(keys.frames)


@pytest.mark.parametrize("vertical", [0.5, 0.9])
@pytest.mark.parametrize("speed", [0.7, 1.0, 1.4])
def test_a_knee_does_not_flick_as_its_heel_leaves_the_ground(speed, vertical):
    take = Take(shot(181, free=FREE, fps=30, route=bend(100, 6 * speed), style=Style(vertical=vertical)))
    for side, planted in zip(("left", "right"), take.motion.contacts.T, strict=True):
        jolts = abs(np.diff(take.bend(f"{side}_thigh", f"{side}_shin", f"{side}_foot"), n=2))
        toe_offs = 30 + np.flatnonzero(planted[30:150] & ~planted[31:151])
        assert len(toe_offs) > 1
        assert max(jolts[frame - 8 : frame].max() for frame in toe_offs) < 9


@pytest.mark.parametrize(("beat", "rest"), [(12, 8), (16, 9), (20, 12)])
def test_slow_footsteps_that_are_keyed_one_by_one_turn_the_body_with_them(beat, rest):
    keys = {foot: {} for foot in FREE[2:]}
    for step in range(16):
        foot, radius, angle = FREE[2 + step % 2], (2.92, 3.08)[step % 2], 0.2 * step
        place = np.array([3 - radius * np.cos(angle), 0, radius * np.sin(angle)]) - STAND[foot] * (1, 0, 1)
        keys[foot] |= {1 + beat * step: place, 1 + beat * step + rest: place}
    take = Take(shot(15 * beat, free=FREE[:2], **keys))
    left = (take["left_thigh"] - take["right_thigh"])[3 * beat : -3 * beat, ::2]
    inwards = (3, 0) - take["hips"][3 * beat : -3 * beat, ::2]
    assert ((left * inwards).sum(axis=1) / length(left) / length(inwards)).min() > np.cos(np.radians(20))


def line(*corners):
    return np.array([(x, 0, z) for x, z in corners], float)


@pytest.mark.parametrize("route", [bend(2, 4 * np.pi), line((0, 0), (0, 3), (3, 3), (3, 0), (0, 0))])
def test_a_closed_route_is_walked_all_the_way_round(route):
    take = Take(shot(240, free=FREE, route=route))
    assert length(take["hips"][:, None, ::2] - route[:, ::2]).min(axis=0).max() < 0.3
    assert take.yaw()[-1] > 250 and take.slide() < 0.05


def test_a_run_sets_off_and_arrives_facing_along_the_straight_ends_of_a_bend():
    route = np.concatenate([line((0, -6)), bend(2, np.pi), line((8, 2))])
    assert Take(shot(104, free=FREE, route=route)).yaw()[[0, -1]] == pytest.approx((0, 90), abs=12)


def test_a_loop_on_an_arc_comes_round_with_its_keys_and_carries_on_without_a_seam():
    route, turn = bend(2, np.pi), Rotation.from_euler("y", 90, degrees=True).as_matrix()
    take = Take(shot(61, free=FREE, route=route, loop=True, right_hand={31: (0.9, 0.4, 1.75)}))
    again = (take.joints - route[0]) @ turn.T + route[-1]
    assert length(again[0] - take.joints[-1]).max() < 1e-3 and take.key_miss() < 1e-4
    # The seam may fall on a footfall, and no two of those jolt quite alike.
    assert length(take.joints[-2] - 2 * again[0] + again[1]).max() <= 1.05 * take.jolt()


@pytest.mark.parametrize("arrival", [None, 90, 160])
@pytest.mark.parametrize("feet", [FREE[2:], FREE[3:]])
def test_a_foot_that_is_keyed_past_the_end_of_a_route_stays_there(feet, arrival):
    route = np.concatenate([bend(2, np.pi), line((3, 2))])
    progress = arrival and np.interp(range(170), (0, arrival), (0, 1))
    take = Take(
        shot(170, free=FREE, route=route, route_progress=progress, **{foot: {120: (4.5, 0, 2)} for foot in feet})
    )
    assert np.ptp(take[feet[0]][119:], axis=0).max() < 1e-3
    assert take["hips"][-1, ::2] == pytest.approx((4.5, 2), abs=0.25)
    assert length(take["hips"][:, None, ::2] - route[:, ::2]).min(axis=0).max() < 0.25


def test_a_timed_route_is_kept_to_and_the_body_stands_at_its_stops():
    progress = np.interp(range(200), (10, 70, 110, 190), (0, 0.4, 0.4, 1))
    take = Take(shot(200, free=FREE, route=line((0, 0), (0, 7)), route_progress=progress))
    assert abs(take["hips"][:, 2] - 7 * progress).max() < 0.25
    for foot in FREE[2:]:
        assert np.ptp(take[foot][70:111], axis=0).max() < 1e-3 and take[foot][90, 2] == pytest.approx(2.8, abs=0.03)
    assert take.slide() < 0.04


@pytest.mark.parametrize("frame", [9, 27, 54, 84])
def test_a_lone_hips_key_on_a_walk_does_not_throw_the_head_aside(frame):
    route = np.array([(0, 0, 0), (0, 0, 4.0)])
    plain = Take(shot(120, free=FREE, route=route))
    take = Take(shot(120, free=FREE, route=route, hips={frame: plain["hips"][frame - 1]}))
    assert take.key_miss() < 1e-4
    assert length(np.diff(take["head"], 2, axis=0)).max() < 0.06
