"""The path that a game moves a character along."""

import numpy as np
import pytest

from lmaik_core.maths.rotations import from_yaw
from lmaik_core.travel import ground_path

FPS = 30
STANDING = np.array([[0.1, 0.08, 0], [-0.1, 0.08, 0], [0.1, 0.02, 0.13], [-0.1, 0.02, 0.13]])


def stepping(cycles, stride=(0, 0, 1.4), turn=0.0):
    """A cycle a second, in which each foot swings for 0.4 s. Returns the feet and their leftward axes."""
    times = np.arange(cycles * FPS + 1)[:, None] / FPS + (0, 0.5)
    swings = np.clip(times % 1 / 0.4, 0, 1)
    done = times // 1 + (1 - np.cos(np.pi * swings)) / 2 - (0, 0.5)
    moves = done[..., None] * stride + np.sin(np.pi * swings)[..., None] * (0, 0.1, 0)
    return STANDING + np.tile(moves, (1, 2, 1)), from_yaw(done * turn)[..., 0]


def test_a_cycle_travels_at_an_even_speed():
    feet, lefts = stepping(1)
    path, yaws = ground_path(feet, STANDING, lefts, FPS, is_loop=True)
    assert np.diff(path, axis=0) * FPS == pytest.approx(np.tile((0, 0, 1.4), (FPS, 1)), abs=0.02)
    assert not path[:, 1].any() and not yaws.any()


def test_it_climbs_stairs_and_turns_with_the_feet():
    feet, lefts = stepping(4, stride=(0, 0.36, 0.6), turn=0.4)
    path, yaws = ground_path(feet, STANDING, lefts, FPS, is_loop=False)
    assert path[-1] - path[0] == pytest.approx([0, 1.44, 2.4], abs=0.02)
    assert yaws[-1] == pytest.approx(1.6)
    assert (np.diff(path[:, 1]) > 0).all() and (np.diff(yaws) > 0).all()


@pytest.mark.parametrize(
    ("lifted", "reach"), [([0, 1, 2, 3], (0, 0.5, 0)), ([0, 2], (0, 0.8, 0.7))], ids=["jump", "kick"]
)
def test_what_ends_where_it_began_goes_nowhere(lifted, reach):
    feet, times = np.tile(STANDING, (2 * FPS, 1, 1)), np.linspace(-3, 3, 2 * FPS)
    feet[:, lifted] += np.maximum(1 - times**2, 0)[:, None, None] * reach
    path, _ = ground_path(feet, STANDING, np.tile((1, 0, 0), (2 * FPS, 2, 1)), FPS, is_loop=False)
    assert path == pytest.approx(0)


@pytest.mark.parametrize("count", [1, 2, 3])
def test_a_take_of_a_frame_or_two(count):
    feet, lefts = stepping(1)
    path, yaws = ground_path(feet[:count], STANDING, lefts[:count], FPS, is_loop=False)
    assert (path.shape, yaws.shape) == ((count, 3), (count,)) and np.isfinite(path).all()
