"""Keys laid out on every frame, and curves made to pass through them."""

from functools import cached_property

import numpy as np

from ..rotations import Array, norm
from .signals import saturate, slope, smoothstep

_FREE_FROM = 0.04  # metres between two keys
_EASE_SECONDS = 0.4
_AWAY_SECONDS = 0.45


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

    @cached_property
    def lines(self) -> Array:
        """Straight lines from key to key, on every frame."""
        before, after, share = self.around(np.arange(len(self.mask), dtype=float))
        start = self.at(before)
        return start + share[..., None] * (self.at(after) - start)


class Pin:
    """Bends smooth curves so that they pass through keys, and stay still between equal ones.

    A gap's freedom to leave the straight line grows with the distance between its keys, so that nudging one key of a
    hold changes the motion a little and not all at once.
    """

    def __init__(self, keys: Keys, fps: float, loose: Array) -> None:
        self.keys = keys
        frames = np.arange(len(keys.mask))[:, None]
        before, after = keys.before, keys.after
        span = np.maximum(after - before, 1)
        self.share = ((frames - before) / span)[..., None]
        self._ease = smoothstep(self.share)
        apart = norm(keys.at(after) - keys.at(before))
        freedom = np.maximum(saturate(apart / _FREE_FROM), loose) * ~keys.mask
        self.freedom = np.where(keys.keyed, freedom, 1)[..., None]

        seconds = np.stack([frames - before, after - frames])[..., None] / fps
        easing = np.minimum(span[..., None] / fps, _EASE_SECONDS)
        near = saturate(seconds / easing)
        self._bends = fps * easing * near * (1 - near) ** 2 * saturate(20 * self.freedom)
        # How far anything may be added to a path: not at all on a key or in a hold, and fully well away from them.
        away = smoothstep(seconds / _AWAY_SECONDS)
        self.slack = np.where(keys.keyed[:, None], away[0] * away[1] * self.freedom, 1)

    def through(self, curves: Array, positions: Array) -> Array:
        """`curves` (frames, paths, 3), changed as little as will take them through `positions` on the keyed frames."""
        keys = self.keys
        start, end = keys.at(keys.before, positions), keys.at(keys.after, positions)
        line = start + self.share * (end - start)
        errors = positions - curves
        first = keys.at(keys.before, errors)
        pinned = curves + first + self._ease * (keys.at(keys.after, errors) - first)

        # Where a free gap meets a stiffer one, it adopts that one's velocity, so a hand eases into a hold.
        own, steps = slope(curves), line[1:] - line[:-1]
        freedom = np.maximum(self.freedom[1:], self.freedom[:-1])
        leaving, arriving = own.copy(), own.copy()
        leaving[:-1] = steps + freedom * (own[:-1] - steps)
        arriving[1:] = steps + freedom * (own[1:] - steps)
        yields = np.concatenate(
            [freedom[:1] * 0, freedom[:-1] / (freedom[:-1] + freedom[1:] + 1e-9), freedom[:1] * 0 + 1]
        )
        kinks = leaving - arriving
        kinks[0] = kinks[-1] = 0
        bend = self._bends[0] * keys.at(keys.before, kinks * (yields - 1)) - self._bends[1] * keys.at(
            keys.after, kinks * yields
        )
        return np.where(keys.keyed[:, None], line + self.freedom * (pinned - line) + bend, curves)
