"""Key reduction: the few frames from which cubic curves rebuild a baked take within a distance."""

from dataclasses import dataclass

import numpy as np

from ..maths.rotations import Array, cross, norm, rotate
from ..maths.signals import hermite

# Errors are added up to first order, and this leaves room for the rest.
_MARGIN = 0.9
# First order holds only while a rotation's channels stray less than this.
_SMALL = 0.05


@dataclass(frozen=True, eq=False)
class Curves:
    """Groups of curves that share their keys: one bone's location, or its rotation."""

    values: Array  # (groups, frames, channels)
    effects: Array  # (groups, frames, 3, channels): a bone's world shift or rotation vector for a small change in each
    bones: Array  # (groups,) the bone that each moves
    shifts: Array  # (groups,) booleans: it shifts its bone, and does not turn it


def reduce_keys(curves: Curves, parents: list[int], heads: Array, allowed: Array, tip: float) -> tuple[Array, Array]:
    """Which frames to keep (groups, frames), and the slopes per frame there, for Hermite curves.

    `parents` index the bones, with -1 for none, and `heads` (frames, bones, 3) are where they should be. No head, and
    no point within `tip` of one, strays further than `allowed` (frames, bones). Where that is zero, the frame is kept.

    Each group first gets a joint's whole allowance. Where the errors then add up to too much, the worst are halved.
    """
    chains = [np.flatnonzero(np.isin(curves.bones, _lineage(parents, bone))) for bone in range(len(parents))]
    arms = [heads[:, bone] - heads[:, curves.bones[chain]].swapaxes(0, 1) for bone, chain in enumerate(chains)]
    levers = [np.where(curves.shifts[chain, None], 1, norm(arm) + tip) for chain, arm in zip(chains, arms, strict=True)]
    limits = _MARGIN * allowed.T
    budgets = np.full(curves.values.shape[:2], np.inf)
    for chain, lever, limit in zip(chains, levers, limits, strict=True):
        budgets[chain] = np.minimum(budgets[chain], limit / lever)

    splines = _Splines(curves, budgets <= 0)
    while len(frames := splines.refine(budgets)):
        for chain, arm, lever, limit in zip(chains, arms, levers, limits, strict=True):
            errors, shifts = splines.errors[chain[:, None], frames], curves.shifts[chain]
            turns = errors[~shifts]
            strays = norm(errors[shifts].sum(axis=0) + cross(turns, arm[~shifts][:, frames]).sum(axis=0))
            over = strays + tip * norm(turns.sum(axis=0)) > limit[frames]
            sizes, spots = norm(errors[:, over]), (chain[:, None], frames[over])
            blame = sizes * lever[:, frames[over]]
            is_worst = blame > 0.6 * blame.max(axis=0, initial=0)  # over a clip, a bone may have no curves above it
            budgets[spots] = np.minimum(budgets[spots], np.where(is_worst, sizes / 2, np.inf))
    return splines.keep, splines.slopes


class _Splines:
    """Hermite curves that only ever gain keys."""

    def __init__(self, curves: Curves, keep: Array) -> None:
        self._curves, self.keep, self.slopes = curves, keep.copy(), _slopes(curves.values)
        self.keep[:, [0, -1]] = True
        self.errors = np.zeros((*keep.shape, 3))  # in the world
        self._drifts = np.zeros(keep.size)  # in the channels of a rotation, over what is small
        self._changed = np.ones(keep.shape, bool)
        self._rebuild(np.flatnonzero(~self.keep))

    def refine(self, budgets: Array) -> Array:
        """Add keys until each error is within its budget. Returns the frames whose errors are new."""
        keep, errors, budgets = self.keep.reshape(-1), self.errors.reshape(-1, 3), budgets.reshape(-1)
        pending = np.flatnonzero(~keep)
        while len(pending):
            spans, _, _, t = self._locate(pending)
            excess = np.maximum(norm(errors[pending]) / budgets[pending], self._drifts[pending])
            too_far = _span_maxima(excess, spans) > 1
            # Favouring the middle of a span keeps the number of rounds logarithmic on a long, repeating take.
            merit = excess * t * (1 - t)
            split = too_far & (merit == _span_maxima(merit, spans))
            keep[pending[split]], errors[pending[split]] = True, 0
            self._changed.reshape(-1)[pending[too_far]] = True
            pending = pending[too_far & ~split]
            self._rebuild(pending)
        frames = np.flatnonzero(self._changed.any(axis=0))
        self._changed[:] = False
        return frames

    def _locate(self, points: Array) -> tuple[Array, Array, Array, Array]:
        """For flat indices of unkeyed frames: the span, its two keys, and how far along it each is."""
        keys = np.flatnonzero(self.keep)
        spans = np.searchsorted(keys, points)
        left, right = keys[spans - 1], keys[spans]
        return spans, left, right, (points - left) / (right - left)

    def _rebuild(self, points: Array) -> None:
        values, slopes = (array.reshape(self.keep.size, -1) for array in (self._curves.values, self.slopes))
        _, left, right, along = self._locate(points)
        curve = hermite(
            (values[left], values[right]), (slopes[left], slopes[right]), (right - left)[:, None], along[:, None]
        )
        drifts = curve - values[points]
        effects = self._curves.effects.reshape(self.keep.size, 3, -1)
        self.errors.reshape(-1, 3)[points] = rotate(effects[points], drifts)
        self._drifts[points] = norm(drifts) / _SMALL * ~self._curves.shifts[points // self.keep.shape[1]]


def _lineage(parents: list[int], bone: int) -> list[int]:
    return [bone, *_lineage(parents, parents[bone])] if bone >= 0 else []


def _slopes(values: Array) -> Array:
    """Central differences, flat beside a hold so that the hold stays still."""
    if values.shape[1] < 2:
        return np.zeros_like(values)
    slopes = np.gradient(values, axis=1)
    still = norm(np.diff(values, axis=1)) < 1e-9
    slopes[:, 1:][still] = slopes[:, :-1][still] = 0
    return slopes


def _span_maxima(numbers: Array, spans: Array) -> Array:
    """For each number, the largest among its neighbours in the same span."""
    starts = np.flatnonzero(np.diff(spans, prepend=-1))
    return np.repeat(np.maximum.reduceat(numbers, starts), np.diff(starts, append=len(spans)))
