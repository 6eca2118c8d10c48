"""Which of many rectangles each of many points is in. An R-tree takes several times as long over a batch of points."""

import numpy as np

from .rotations import Array

_GROWTH = 3  # from one size of cell to the next
_MOST_CELLS = 2**24  # along an axis, so that a cell's number fits in an integer


class BoxGrid:
    """Each box is filed in a grid whose cells are about its own size, so it lies in four cells at most."""

    def __init__(self, lows: Array, highs: Array) -> None:
        """The corners (boxes, 2) of boxes that have some size."""
        self._lows, self._highs, self._origin, self._end = lows, highs, lows.min(axis=0), highs.max(axis=0)
        smallest = 1.01 * np.maximum(np.percentile(highs - lows, 60, axis=0), (self._end - self._origin) / _MOST_CELLS)
        levels = np.ceil(np.log((highs - lows) / smallest) / np.log(_GROWTH)).clip(0).astype(int)
        _, examples, grids = np.unique(levels @ (_MOST_CELLS, 1), return_index=True, return_inverse=True)
        self._sizes = smallest * float(_GROWTH) ** levels[examples]
        first, last = (self._cells(corner, grids) for corner in (lows, highs))
        keys, boxes = [], []
        for step in np.ndindex(2, 2):
            boxes.append(np.flatnonzero((first + step <= last).all(axis=1)))
            keys.append(_keys(first[boxes[-1]] + step, grids[boxes[-1]]))
        order = np.argsort(np.concatenate(keys))
        self._keys, self._boxes = np.concatenate(keys)[order], np.concatenate(boxes)[order]

    def containing(self, points: Array) -> tuple[Array, Array]:
        """For points (n, 2): the index of the point and of the box in every pair where one is in the other."""
        within, grids = np.flatnonzero(_is_in(points, self._origin, self._end)), np.arange(len(self._sizes))
        keys = _keys(self._cells(points[within, None], grids), grids).ravel()
        starts, stops = self._keys.searchsorted(keys), self._keys.searchsorted(keys, "right")
        counts = stops - starts
        boxes = self._boxes[np.arange(counts.sum()) + (stops - counts.cumsum()).repeat(counts)]
        asked = within.repeat(len(grids)).repeat(counts)
        inside = _is_in(points.take(asked, 0), self._lows.take(boxes, 0), self._highs.take(boxes, 0))
        return asked[inside], boxes[inside]

    def _cells(self, points: Array, grids: Array) -> Array:
        return ((points - self._origin) / self._sizes[grids]).astype(np.int64)


def _keys(cells: Array, grids: Array) -> Array:
    return (grids * _MOST_CELLS + cells[..., 0]) * _MOST_CELLS + cells[..., 1]


def _is_in(points: Array, lows: Array, highs: Array) -> Array:
    return np.logical_and(*((points >= lows) & (points <= highs)).T)
