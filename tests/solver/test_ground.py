"""Standing, walking and sitting on meshes."""

from dataclasses import replace

import numpy as np
import pytest
import trimesh
from shots import BODY, STAND, Take, apart, length, shot, travel

from lmaik_core.formats.ground_file import MeshGround
from lmaik_core.misses import describe_groundless
from lmaik_core.rig.volumes import usual_volumes

HANDS, FEET, FREE = ("left_hand", "right_hand"), ("left_foot", "right_foot"), tuple(STAND)
ANKLE, RISER, TREAD = 0.08, 0.18, 0.31


def box(near, far, top, thickness=2.0, half_width=3.0):
    return trimesh.creation.box(bounds=[(-half_width, top - thickness, near), (half_width, top, far)]).triangles


def ground(*parts):
    return MeshGround(np.concatenate(parts))


def tilted(degrees, axis):
    return box(-9, 9, 0) @ trimesh.transformations.rotation_matrix(np.radians(degrees), axis)[:3, :3].T


FLOOR = box(-9, 9, 0)
STAIRS = ground(FLOOR, *(box(1 + TREAD * step, 9, RISER * (step + 1)) for step in range(6)))


def routed(points, on, end=110, **options):
    return Take(shot(end, free=FREE, route=np.array(points, float), ground=on, **options))


def heights(take, joint):
    """Over the topmost surface."""
    return take[joint][:, 1] - take.shot.ground.height_at(take[joint] + (0, 9, 0))


def footfalls(take):
    """(frame, foot) in the middle of each time that a foot rests."""
    found = []
    for foot in FEET:
        resting = length(np.diff(take[foot], axis=0)) < 1e-5
        found += [(sum(run) // 2, foot) for run in np.flatnonzero(np.diff(resting, prepend=0, append=0)).reshape(-1, 2)]
    return sorted(found)


@pytest.mark.parametrize("way", [1, -1])
def test_stairs_are_taken_one_at_a_time_with_each_foot_whole_on_its_tread(way):
    take = routed([(0, 0, 0), (0, 6 * RISER, 3.8)][::way], STAIRS, 130)
    treads = []
    for frame, foot in footfalls(take):
        ankle, toe = take[foot][frame], take[foot.replace("foot", "toe")][frame]
        assert STAIRS.height_at(np.array([ankle, toe])) == pytest.approx([ankle[1] - ANKLE] * 2, abs=1e-3)
        treads.append(round((ankle[1] - ANKLE) / RISER))
    assert [tread for tread in treads if 0 < tread < 6] == [1, 2, 3, 4, 5][::way]
    assert min(heights(take, toe).min() for toe in ("left_toe", "right_toe")) > 0
    assert take.slide() < 0.03
    assert take.jolt() < 0.18


@pytest.mark.parametrize(("degrees", "axis"), [(-18, (1, 0, 0)), (18, (1, 0, 0)), (15, (0, 0, 1))])
def test_feet_lie_flat_on_a_slope(degrees, axis):
    slope = ground(tilted(degrees, axis))
    take = routed([(0, 0, 0), (0, 0, 4)], slope)
    for frame, foot in footfalls(take):
        assert take.turn(foot)[frame][:, 1] @ slope.normal_at(take[foot][frame]) > np.cos(np.radians(4))
        assert heights(take, foot)[frame] == pytest.approx(ANKLE, abs=0.01)
    assert take.slide() < 0.03
    assert not take.motion.groundless


def test_a_run_takes_stairs_several_at_a_time_and_is_no_leap():
    stairs = ground(box(-2, 1, 0), *(box(1 + 0.28 * stair, 8, 0.17 * (stair + 1)) for stair in range(8)))
    take = routed([(0, 0, 0), (0, 0, 4.6)], stairs, 36)
    assert take["hips"][-1, 1] - 8 * 0.17 > 0.77 and (take["left_hand"] - take["hips"])[:, 1].max() < 0.4


def test_the_trunk_leans_into_a_climb():
    def lean(on):
        take = routed([(0, 0, 0), (0, 0, 3.8)], on, 130)
        _, up, ahead = (take["neck"] - take["hips"])[45:85].mean(axis=0)
        return np.degrees(np.arctan2(ahead, up))

    assert 6 < lean(STAIRS) - lean(ground(FLOOR)) < 25


def test_a_loop_climbs_as_its_ground_does():
    take = routed([(0, 0, 0), (0, 0, 1.3)], ground(tilted(-10, (1, 0, 0))), 27, loop=True)
    assert take["hips"][-1, 1] - take["hips"][0, 1] == pytest.approx(1.3 * np.tan(np.radians(10)), abs=1e-3)
    assert abs(np.minimum(*(heights(take, toe) for toe in ("left_toe", "right_toe")))).max() < 0.05


@pytest.mark.parametrize("way", [1, -1])
def test_a_loop_on_stairs_takes_them_one_at_a_time(way):
    ends = [(0, RISER * (step + 1), 1.1 + TREAD * step) for step in (0, 4)]
    take = routed(ends[::way], STAIRS, 57, loop=True)
    treads = [round((take[foot][frame, 1] - ANKLE) / RISER) for frame, foot in footfalls(take)]
    assert np.diff(treads).tolist() == [way] * 4


@pytest.mark.parametrize("height", [-40, 0, 25])
def test_a_level_mesh_at_any_height_is_like_a_floor_there(height):
    on_mesh = routed([(0, 0, 0), (0, 0, 3)], ground(box(-9, 9, height)), 70)
    on_floor = Take(replace(on_mesh.shot, ground=None, floor=height))
    assert apart(on_mesh, on_floor).max() < 0.04


def test_a_walk_goes_under_a_bridge_and_over_a_crack():
    bridged = ground(box(-9, 1.5, 0), box(1.6, 9, 0), box(-9, 9, -1.5), box(1, 3, 2.2, 0.1))
    take = routed([(0, 0, 0), (0, 0, 4)], bridged)
    assert all(take[foot][frame, 1] == pytest.approx(ANKLE, abs=1e-3) for frame, foot in footfalls(take))


def test_past_the_edge_the_last_height_holds_and_a_warning_says_so():
    take = routed([(0, 0, 0), (0, 0, 4)], ground(box(-9, 1, 0), box(1, 2, 0.15)))
    assert take["left_foot"][-1, 1] == pytest.approx(0.15 + ANKLE, abs=1e-3)
    assert take["hips"][take.motion.groundless[0] - 1, 2] > 1.5
    assert "no ground under" in describe_groundless(take.motion)[0]


def test_keys_are_met_wherever_the_ground_is():
    assert Take(travel((0, 0.5, 2.1), 80, free=HANDS, ground=STAIRS)).key_miss() < 1e-4


@pytest.mark.parametrize("under", [{"floor": 0}, {"ground": ground(FLOOR)}])
def test_soles_rest_on_the_ground_by_the_mesh(under):
    take = Take(shot(10, free=FREE, volumes=replace(usual_volumes(BODY), sole=0.13 / BODY.scale), **under))
    assert take["left_foot"][:, 1] == pytest.approx(0.13, abs=1e-4)


def test_a_seat_stops_the_hips():
    asked = shot(60, free=HANDS, head={1: (0, 1.56, 0), 40: (0, 1.17, -0.3)})
    bench = ground(FLOOR, box(-0.9, -0.08, 0.55))
    sunk, seated = Take(asked), Take(replace(asked, ground=bench))
    assert sunk["hips"][-1, 1] < 0.6 < seated["hips"][-1, 1]
    assert seated.key_miss() < 1e-3


def test_a_table_stops_a_free_hand():
    asked = shot(40, free=HANDS, hips={1: (0, 0.86, 0)})
    table = ground(FLOOR, box(-0.3, 0.6, 0.9, 0.04, 0.4) - (0.57, 0, 0))
    assert Take(asked)["right_hand"][:, 1].max() < 0.9 < Take(replace(asked, ground=table))["right_hand"][:, 1].min()
