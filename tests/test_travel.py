"""The path that a game moves a character along."""

import numpy as np
import pytest

from lmaik_core.maths.rotations import from_yaw
from lmaik_core.maths.signals import wrap
from lmaik_core.travel import ground_path

FPS = 30
STANDING = np.array([[0.1, 0.08, 0], [-0.1, 0.08, 0], [0.1, 0.02, 0.13], [-0.1, 0.02, 0.13]])


def stepping(cycles, stride=(0, 0, 1.4), turn=0.0, swing=0.4, frames=FPS):
    """Cycles of some frames, of which each foot swings for a share. Returns the feet, and the turns of all parts."""
    times = np.arange(cycles * frames + 1)[:, None] / frames + (0, 0.5)
    swings = np.clip(times % 1 / swing, 0, 1)
    done = times // 1 + (1 - np.cos(np.pi * swings)) / 2 - (0, 0.5)
    moves = done[..., None] * stride + np.sin(np.pi * swings)[..., None] * (0, 0.1, 0)
    yaws = np.hstack([done, done, np.tile(times[:, :1], 3)]) * turn
    return STANDING + np.tile(moves, (1, 2, 1)), from_yaw(yaws)


def on_the_spot(first, last):
    """The root's headings, in degrees, when the feet, hips, chest and head go from some headings to others."""
    turns = from_yaw(np.radians(np.linspace(first, last, FPS))[:, [0, 0, 0, 0, 1, 2, 3]])
    return np.degrees(ground_path(np.tile(STANDING, (FPS, 1, 1)), STANDING, turns, FPS, is_loop=False)[1])


def test_a_cycle_travels_at_an_even_speed():
    feet, turns = stepping(1)
    path, yaws = ground_path(feet, STANDING, turns, FPS, is_loop=True)
    assert np.diff(path, axis=0) * FPS == pytest.approx(np.tile((0, 0, 1.4), (FPS, 1)), abs=0.02)
    assert not path[:, 1].any() and not yaws.any()


def test_it_climbs_stairs_and_turns_with_the_feet():
    feet, turns = stepping(4, stride=(0, 0.36, 0.6), turn=0.4)
    path, yaws = ground_path(feet, STANDING, turns, FPS, is_loop=False)
    assert path[-1] - path[0] == pytest.approx([0, 1.44, 2.4], abs=0.02)
    assert yaws[-1] - yaws[0] == pytest.approx(1.6)
    assert (np.diff(path[:, 1]) > 0).all() and (np.diff(yaws) > 0).all()


@pytest.mark.parametrize("frames", [13, 16, 19])
def test_it_climbs_under_a_run_whose_feet_rest_for_a_single_frame(frames):
    feet, turns = stepping(4, stride=(0, 0.72, 1.3), swing=1 - 1 / frames, frames=frames)
    path, _ = ground_path(feet, STANDING, turns, FPS, is_loop=False)
    assert path[-1, 1] - path[0, 1] == pytest.approx(4 * 0.72, abs=0.2)


def test_it_goes_over_a_hill_that_ends_as_low_as_it_began():
    feet, turns = stepping(6)
    feet[..., 1] += 0.5 * np.sin(np.pi * (feet[..., 2] - STANDING[:, 2]).clip(0, 8) / 8)
    path, _ = ground_path(feet, STANDING, turns, FPS, is_loop=False)
    assert path[:, 1].max() == pytest.approx(0.5, abs=0.06)


def test_a_loop_turns_however_gentle_its_bend():
    feet, turns = stepping(1, turn=0.1)
    _, yaws = ground_path(feet, STANDING, turns, FPS, is_loop=True)
    assert yaws[-1] - yaws[0] == pytest.approx(0.1)


@pytest.mark.parametrize("degrees", [5, 30, 90, 179, -135])
def test_a_walk_faces_along_its_way_though_its_trunk_is_held_askew(degrees):
    feet, turns = stepping(2)
    turns[:, 4:] = from_yaw(np.radians(2))
    way = from_yaw(np.radians(degrees))
    _, yaws = ground_path(feet @ way.T, STANDING, way @ turns, FPS, is_loop=True)
    assert np.degrees(wrap(yaws - np.radians(degrees))) == pytest.approx(0, abs=0.1)


@pytest.mark.parametrize(
    ("first", "last", "headings"),
    [
        ((-25, -13, -13, -4), (-3, -10, -12, -4), (0, 0)),
        ((-25, -13, -13, -2), (-2, 0, 0, 11), (0, 0)),
        ((0, 0, 0, 0), (0, 40, 80, 90), (0, 0)),
        ((40, 45, 35, 0), (40, 45, 35, 0), (0, 0)),
        ((0, 0, 0, 0), (90, 90, 90, 0), (0, 90)),
        ((45, 45, 45, 45), (0, 0, 0, 0), (45, 0)),
    ],
    ids=["feet squared", "sitting down", "looking round", "side on", "turning under a fixed gaze", "from aside"],
)
def test_the_root_faces_and_turns_as_the_whole_body_does(first, last, headings):
    assert on_the_spot(first, last)[[0, -1]] == pytest.approx(headings, abs=0.01)


@pytest.mark.parametrize(
    ("lifted", "reach"), [([0, 1, 2, 3], (0, 0.5, 0)), ([0, 2], (0, 0.8, 0.7))], ids=["jump", "kick"]
)
def test_what_ends_where_it_began_goes_nowhere(lifted, reach):
    feet, times = np.tile(STANDING, (2 * FPS, 1, 1)), np.linspace(-3, 3, 2 * FPS)
    feet[:, lifted] += np.maximum(1 - times**2, 0)[:, None, None] * reach
    path, _ = ground_path(feet, STANDING, from_yaw(np.zeros((2 * FPS, 7))), FPS, is_loop=False)
    assert path == pytest.approx(0)


@pytest.mark.parametrize("count", [1, 2, 3])
def test_a_take_of_a_frame_or_two(count):
    feet, turns = stepping(1)
    path, yaws = ground_path(feet[:count], STANDING, turns[:count], FPS, is_loop=False)
    assert (path.shape, yaws.shape) == ((count, 3), (count,)) and np.isfinite(path).all()
