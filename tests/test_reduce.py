"""Key reduction against an independent rebuild: scipy's Hermite splines and exact forward kinematics."""

import numpy as np
import pytest
from scipy.interpolate import CubicHermiteSpline

from lmaik_core.edit.reduce import Curves, reduce_keys

LINKS = 4


def chain_heads(values):
    """A flat chain of unit links. Group 0 slides its root along X, and each later group turns one link."""
    headings = values[1:, :, 0].cumsum(axis=0).T
    links = np.stack([np.cos(headings), np.sin(headings), 0 * headings], axis=-1)
    return links.cumsum(axis=1) - links + values[0, :, :, None] * (1, 0, 0)


def reduce(values, allowed):
    effects = np.zeros((*values.shape[:2], 3, 1))
    effects[0, :, 0] = effects[1:, :, 2] = 1
    curves = Curves(values, effects, np.array([0, *range(LINKS)]), np.arange(LINKS + 1) == 0)
    keep, slopes = reduce_keys(curves, list(range(-1, LINKS - 1)), chain_heads(values), allowed, tip=0.2)
    frames = np.arange(values.shape[1])
    if len(frames) == 1:
        return keep, values
    splines = (CubicHermiteSpline(frames[k], v[k], s[k]) for k, v, s in zip(keep, values, slopes, strict=True))
    return keep, np.array([spline(frames) for spline in splines])


@pytest.mark.parametrize("frames", [1, 2, 3, 50, 2000])
@pytest.mark.parametrize("seed", range(4))
def test_no_joint_strays_past_its_allowance(frames, seed):
    dice = np.random.default_rng(seed)
    rates, phases = dice.uniform(0.02, 0.2, (2, LINKS + 1, 1, 3))
    values = np.sin(np.arange(frames)[:, None] * rates + 30 * phases).mean(axis=-1, keepdims=True)
    allowed = np.full((frames, LINKS), 0.03)
    allowed[10:25, -1], allowed[frames // 2, -1] = 0.001, 0
    keep, rebuilt = reduce(values, allowed)
    assert (np.linalg.norm(chain_heads(rebuilt) - chain_heads(values), axis=-1) <= allowed + 1e-12).all()
    assert frames < 50 or keep.mean() < 0.35


def test_a_still_take_keeps_only_its_ends():
    keep, _ = reduce(np.full((LINKS + 1, 100, 1), 0.3), np.full((100, LINKS), 1e-4))
    assert keep.sum(axis=1).tolist() == [2] * (LINKS + 1)


def test_bones_with_no_curves_at_or_above_them_are_let_be():
    values, effects = np.sin(np.arange(60) / 9).reshape(1, 60, 1), np.zeros((1, 60, 3, 1))
    effects[:, :, 2] = 1
    last_alone = Curves(values, effects, np.array([2]), np.array([False]))
    keep, _ = reduce_keys(last_alone, [-1, 0, 1], np.zeros((60, 3, 3)), np.full((60, 3), 0.001), tip=0.2)
    assert 2 < keep.sum() < 20
