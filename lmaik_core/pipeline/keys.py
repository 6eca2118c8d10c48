"""Keys laid out on every frame, and curves made to pass through them."""

import numpy as np

from ..rotations import Array


class Keys:
    """`positions` (frames, paths, 3) count where `mask` (frames, paths) is set.

    A path is keyed on both the first and the last frame, or on none.
    """

    def __init__(self, positions: Array, mask: Array) -> None:
        self.positions, self.mask = positions, mask
        self.keyed = mask[0]
        last = len(mask) - 1
        frames = np.arange(last + 1)[:, None]
        self.before = np.maximum.accumulate(frames * mask)
        self.after = last - np.maximum.accumulate(frames * mask[::-1])[::-1]
        self._paths = np.arange(mask.shape[1])

    def around(self, times: Array) -> tuple[Array, Array, Array]:
        """The key frames (times, paths) on either side of fractional frames, and the share of the way between them."""
        before, after = self.before[times.astype(int)], self.after[np.ceil(times).astype(int)]
        return before, after, (times[:, None] - before) / np.maximum(after - before, 1)

    def at(self, frames: Array, values: Array | None = None) -> Array:
        """Each path's position, or other value, on its own frame: `frames` is (..., paths)."""
        return (self.positions if values is None else values)[frames, self._paths]

    def line(self, times: Array) -> Array:
        """Straight lines from key to key, at fractional frames."""
        before, after, share = self.around(times)
        start = self.at(before)
        return start + share[..., None] * (self.at(after) - start)
