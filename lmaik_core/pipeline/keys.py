"""Keys laid out on every frame, and curves made to pass through them."""

from functools import cached_property

import numpy as np

from ..maths.rotations import Array, norm
from ..maths.signals import smoothstep

_FREE_FROM = 0.04  # metres between two keys
_EASE_SECONDS = 0.4
_AWAY_SECONDS = 0.45


class Keys:
    """`positions` (frames, paths, 3) count where `mask` (frames, paths) is set.

    A path is keyed on both the first and the last frame, or on none. An array whose first axis is 2 is for the key
    before and the key after.
    """

    def __init__(self, positions: Array, mask: Array) -> None:
        self.positions, self.mask = positions, mask
        self.keyed = mask[0]
        last, paths = len(mask) - 1, mask.shape[1]
        frames = np.arange(last + 1)[:, None]
        self.before = np.maximum.accumulate(frames * mask)
        self.after = last - np.maximum.accumulate(frames * mask[::-1])[::-1]
        self._frames, self._paths = frames, np.arange(paths)

    def around(self, times: Array) -> Array:
        """The key frames (2, times, paths) on either side of fractional frames."""
        return np.array([self.before.take(times.astype(int), 0), self.after.take(np.ceil(times).astype(int), 0)])

    def at(self, frames: Array) -> Array:
        """Each path's position on its own frame: `frames` is (..., paths)."""
        return self.positions.reshape(-1, 3).take(frames * len(self._paths) + self._paths, 0)

    def at_ends(self, values: Array) -> Array:
        """Of values (frames, paths, n), those (2, frames, paths, n) on the keys around each frame."""
        return values.reshape(self.mask.size, -1).take(self._flat_ends, 0)

    @cached_property
    def _flat_ends(self) -> Array:
        return np.array([self.before, self.after]) * len(self._paths) + self._paths

    @cached_property
    def ends(self) -> Array:
        return self.at_ends(self.positions)

    @cached_property
    def away(self) -> Array:
        """(2, frames, paths, 1): how many frames away those keys are."""
        return np.array([self._frames - self.before, self.after - self._frames], float)[..., None]

    @cached_property
    def span(self) -> Array:
        return np.maximum(self.away[0] + self.away[1], 1.0)

    @cached_property
    def share(self) -> Array:
        """(frames, paths, 1): how much of the way between those keys is behind."""
        return self.away[0] / self.span

    @cached_property
    def lines(self) -> Array:
        """Straight lines from key to key, on every frame."""
        start, end = self.ends
        return start + self.share * (end - start)


class Pin:
    """Bends smooth curves so that they pass through keys, and stay still between equal ones.

    A gap's freedom to leave the straight line grows with the distance between its keys, so that nudging one key of a
    hold changes the motion a little and not all at once.
    """

    def __init__(self, keys: Keys, fps: float, loose: Array) -> None:
        self.keys = keys
        keyed = keys.keyed[:, None]
        apart = norm(keys.ends[1] - keys.ends[0])
        freedom = (np.maximum(np.minimum(apart / _FREE_FROM, 1.0), loose) * ~keys.mask)[..., None]
        self.freedom = np.where(keyed, freedom, 1.0)
        self.step_freedom = np.maximum(self.freedom[1:], self.freedom[:-1])  # from each frame to the next
        # How far anything may be added to a path: not at all on a key or in a hold, and fully well away from them.
        away = smoothstep(keys.away / (_AWAY_SECONDS * fps))
        self.slack = np.where(keyed, away[0] * away[1] * freedom, 1.0)

        ease = smoothstep(keys.share)
        self._pulls = np.array([1 - ease, ease]) * (freedom * keyed)
        # Where a free gap meets a stiffer one, it adopts that one's velocity, so a hand eases into a hold.
        arriving, leaving = self.step_freedom[:-1], self.step_freedom[1:]
        self._loosening = leaving - arriving
        yields = np.zeros(freedom.shape)
        yields[1:-1] = arriving / (arriving + leaving + 1e-9)
        yields = keys.at_ends(yields)
        yields[0] = 1 - yields[0]
        easing = np.minimum(keys.span, _EASE_SECONDS * fps)
        near = np.minimum(keys.away / easing, 1.0)
        self._bends = near * (1 - near) ** 2 * yields * (easing * np.minimum(20 * freedom, 1.0) * keyed)

    def through(self, curves: Array, positions: Array) -> Array:
        """`curves` (frames, paths, 3), changed as little as will take them through `positions` on the keyed frames."""
        keys = self.keys
        start, end = keys.at_ends(positions)
        line = start + keys.share * (end - start)
        held_steps = (1 - self.step_freedom) * (line[1:] - line[:-1])
        kinks = np.zeros(curves.shape)
        kinks[1:-1] = held_steps[1:] - held_steps[:-1] + self._loosening * (curves[2:] - curves[:-2]) / 2
        changes = self._pulls * keys.at_ends(positions - curves) - self._bends * keys.at_ends(kinks)
        return line + self.freedom * (curves - line) + changes[0] + changes[1]
