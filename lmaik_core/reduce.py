"""Key reduction: the few frames from which cubic curves rebuild a baked take within a distance."""

import numpy as np

from .rotations import Array, norm


def error_budgets(parents: list[int], heads: Array, allowed: Array, tip: float) -> tuple[Array, Array]:
    """How far each bone may stray on each frame so that no joint strays further than is `allowed` for it.

    `parents` index the bones, with -1 for none; `heads` is (frames, bones, 3) and `allowed` (frames, bones). A bone
    counts as reaching `tip` past its head. Returns shifts and angles in radians, each (frames, bones). A joint's
    allowance is shared among the bones that carry it, so the bound holds even when all of their errors add up.
    """
    shifts, angles = np.full(allowed.shape, np.inf), np.full(allowed.shape, np.inf)
    for joint in range(len(parents)):
        chain = [joint]
        while parents[chain[-1]] >= 0:
            chain.append(parents[chain[-1]])
        share = allowed[:, joint, None] / (len(chain) + 1)  # the first bone both shifts and turns
        levers = norm(heads[:, chain] - heads[:, joint, None]) + tip
        shifts[:, chain] = np.minimum(shifts[:, chain], share)
        angles[:, chain] = np.minimum(angles[:, chain], share / levers)
    return shifts, angles


def reduce_keys(values: Array, allowed: Array) -> tuple[Array, Array]:
    """Which frames to keep, and the slope per frame at each, for Hermite curves that stay near `values`.

    `values` is (groups, frames, channels), and a group's channels share their keys. `allowed` (groups, frames) bounds
    the length of the error; where it is zero the frame is kept. Returns (groups, frames) booleans and the slopes.
    """
    slopes = _slopes(values)
    keep = allowed <= 0
    keep[:, [0, -1]] = True
    kept, limits = keep.reshape(-1), allowed.reshape(-1)
    points, tangents = values.reshape(len(kept), -1), slopes.reshape(len(kept), -1)

    pending = np.flatnonzero(~kept)
    while len(pending):
        keys = np.flatnonzero(kept)
        spans = np.searchsorted(keys, pending)
        left, right = keys[spans - 1], keys[spans]
        t = ((pending - left) / (right - left))[:, None]
        bulge = (right - left)[:, None] * t * (1 - t) * ((1 - t) * tangents[left] - t * tangents[right])
        rebuilt = points[left] + t * t * (3 - 2 * t) * (points[right] - points[left]) + bulge
        excess = norm(rebuilt - points[pending]) / limits[pending]
        too_far = _span_maxima(excess, spans) > 1
        # Favouring the middle of a span keeps the number of rounds logarithmic on a long, repeating take.
        merit = excess * (t * (1 - t))[:, 0]
        split = too_far & (merit == _span_maxima(merit, spans))
        kept[pending[split]] = True
        pending = pending[too_far & ~split]
    return kept.reshape(keep.shape), slopes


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
