"""The geometry of a route. A line is complex places, as `on_ground` gives them, and a share is of its length."""

import numpy as np

from ..maths.rotations import Array, on_ground
from ..maths.signals import changes, fade, summed, unwrap

_CORNER = np.radians(45), np.radians(25)  # a sharper bend between two points is a corner, and a milder one is a curve
_CLOSED = 0.01  # of its length, between the ends of a route


def along_line(line: Array, shares: Array) -> Array:
    return np.interp(shares, _shares(line), line)


def points_at(route: Array, shares: Array) -> Array:
    """`along_line` for points (n, 3), with their heights."""
    own = _shares(on_ground(route))
    return np.stack([np.interp(shares, own, axis) for axis in route.T], axis=-1)


def end_shares(progress: float | Array | None) -> Array:
    """Where on its route a shot with that progress starts and ends."""
    return np.ravel([0.0, 1.0] if progress is None else progress)[[0, -1]]


def traced(line: Array) -> tuple[Array, Array]:
    """Many even shares, and the place at each."""
    shares = np.linspace(0, 1, 4 * len(line) + 200)
    return shares, along_line(line, shares)


def way_at(line: Array, shares: Array) -> Array:
    """Directions of length 1. The points of a curve are taken as the curve, and not as its chords."""
    line = line[np.append(True, abs(changes(line)) > 0)]
    if len(line) < 2:
        return np.ones(shares.shape, complex)
    own, lengths, yaws = _shares(line), abs(changes(line)), unwrap(np.angle(changes(line)))
    bends = changes(yaws) * fade(abs(changes(yaws)), *_CORNER) / (lengths[1:] + lengths[:-1])
    bends = np.pad(bends, 1, "edge") if len(bends) else np.zeros(2)
    ends = np.column_stack([yaws - bends[:-1] * lengths, yaws + bends[1:] * lengths])
    return np.exp(1j * np.interp(shares, own.repeat(2)[1:-1], ends.ravel()))


def turn_between(line: Array, shares: Array) -> float:
    """The yaw from the direction at one share to that at another. A route that comes back there does not turn."""
    places, ways = along_line(line, shares), way_at(line, shares)
    is_closed = abs(places[1] - places[0]) <= _CLOSED * abs(changes(line)).sum()
    return 0.0 if is_closed else float(np.angle(ways[1] / ways[0]))


def stretch_between(line: Array, centres: Array, due: Array) -> Array:
    """From the nearest place to one centre to the nearest to the other, going straight on past the line's ends.

    Where the line passes twice, the share that is `due` for each decides.
    """
    shares, places = traced(line)
    first, last = (abs(places - centres[:, None]) + abs(shares - due[:, None])).argmin(axis=1)
    if last <= first:
        return places[[first, last]]
    stretch, ways = places[first : last + 1], way_at(line, shares[[first, last]]) * (-1, 1)
    ends = stretch[[0, -1]]
    ends = ends + ways * np.maximum(((centres - ends) / ways).real, 0) * (first == 0, last == len(places) - 1)
    return np.concatenate([ends[:1], stretch, ends[1:]])


def _shares(line: Array) -> Array:
    distances = summed(abs(changes(line)))
    return distances / (distances[-1] or 1)
