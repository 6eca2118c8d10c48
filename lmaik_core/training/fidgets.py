"""How a body moves while it merely stands: the main ways in which idle capture departs from its own slow posture."""

import numpy as np

from ..learned.features import RATE
from ..learned.networks import CHANGES
from ..learned.style import FIDGETS, ROOT
from ..maths.rotations import Array, from_axes, from_yaw, inverse, norm, to_rotvec
from ..maths.signals import slope, smooth, widen
from ..rig.figure import FEET, HANDS, HEAD, HIPS, SHOULDERS
from .capture import Takes
from .examples import TICKS, heading

# The blurs, in seconds, between which lie shifts of weight and breath; and how many ways to keep of each.
_BANDS = ((0.6, 3.0, 3), (0.25, 0.7, FIDGETS - 3))
_IDLE_SPEED, _HANGING, _UPRIGHT = 0.25, 0.4, 1.25  # m/s of any joint, m under the shoulder, and m for the head
_RESTING = 0.04  # m/s
_MARGIN_SECONDS = 0.7


def learn_fidgets(takes: Takes, models: int) -> tuple[Array, Array]:
    """Changes (FIDGETS, CHANGES, 3), each for a sine of height one, and those sines' frequencies."""
    found: list[list[tuple[Array, Array, Array]]] = [[] for _ in _BANDS]
    for stop, length in np.stack([takes.lengths.cumsum(), takes.lengths], axis=1)[takes.sources < models]:
        axes, joints, ground = (
            values[stop - length : stop][TICKS] for values in (takes.axes, takes.joints, takes.ground)
        )
        speeds = norm(slope(joints)) * RATE
        busy = (
            (speeds.max(axis=1) > _IDLE_SPEED)
            | (speeds[:, FEET].max(axis=1) > _RESTING)
            | (joints[:, HEAD, 1] - ground < _UPRIGHT)
        )
        idle = ~widen(
            busy | ((joints[:, SHOULDERS] - joints[:, HANDS])[..., 1] < _HANGING).any(axis=1), _MARGIN_SECONDS * RATE
        )
        if idle.sum() < RATE:
            continue
        facing = from_yaw(np.array(np.median(heading(axes, joints, RATE)[idle])))
        joints, rotations = joints[idle] @ facing, inverse(facing) @ from_axes(axes[idle, :, 0], axes[idle, :, 1])
        for band, (short, long, _) in zip(found, _BANDS, strict=True):
            moves = smooth(joints, short * RATE) - smooth(joints, long * RATE)
            turns = to_rotvec(smooth(rotations, short * RATE) @ inverse(smooth(rotations, long * RATE)))
            band.append((moves, slope(moves), np.concatenate([turns, moves[:, HIPS, None]], axis=1)))
    if not found[0]:
        return np.zeros((FIDGETS, CHANGES, 3)), np.full(FIDGETS, 0.25)
    ways = [_main_ways(band, count) for band, (*_, count) in zip(found, _BANDS, strict=True)]
    changes, hertz = (np.concatenate(part) for part in zip(*ways, strict=True))
    changes[:, FEET] = changes[:, ROOT, 1] = 0
    return changes, hertz


def _main_ways(band: list[tuple[Array, Array, Array]], count: int) -> tuple[Array, Array]:
    moves, speeds, changes = (np.concatenate(part).reshape(sum(map(len, part)), -1) for part in zip(*band, strict=True))
    axes = np.linalg.eigh(moves.T @ moves)[1][:, ::-1][:, :count]
    amounts = moves @ axes
    spreads = np.sqrt((amounts**2).mean(axis=0)) + 1e-9
    hertz = np.sqrt(((speeds @ axes) ** 2).mean(axis=0)) / spreads * RATE / (2 * np.pi)
    ways = (amounts / spreads).T @ changes / len(amounts) * np.sqrt(2)
    return ways.reshape(count, CHANGES, 3), np.maximum(hertz, 0.05)
