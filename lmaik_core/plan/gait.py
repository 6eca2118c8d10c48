"""How people step at each speed. The table is the median of straight, steady strides in the cleanest capture."""

from math import sqrt
from typing import NamedTuple

import numpy as np

from ..maths.rotations import MIRROR, Array
from ..rig.figure import LEG_LENGTH, OFFSETS, THIGHS

_SPEEDS, _STEP_LENGTHS, _RESTS, _HALF_WIDTHS = np.array(
    [
        # m/s, m, the share of a stride for which an ankle rests, and m from the body's line to each foot
        (0.0, 0.40, 0.55, 0.100),
        (0.4, 0.44, 0.50, 0.070),
        (0.8, 0.57, 0.44, 0.050),
        (1.2, 0.72, 0.39, 0.046),
        (1.8, 0.87, 0.34, 0.046),
        (2.3, 0.92, 0.15, 0.046),
        (2.8, 1.08, 0.105, 0.044),
        (4.2, 1.50, 0.085, 0.042),
        (6.0, 1.90, 0.085, 0.042),
        (9.0, 2.40, 0.085, 0.042),
    ]
).T
# Shares of a forward step at the same speed. ACCAD has 3 walks and 3 runs backwards, and 8 clips of side steps.
_BACKWARD_SHARES = (1.3, 2.8), (0.92, 0.79)  # by m/s
_SIDEWAYS_SHARE = 0.6
RUNNING = 1.9, 2.3  # m/s: between these a walk becomes a run, and side steps give way to a run with the hips turned
TURN_PER_STEP = np.radians(60)
QUICKEST_BEAT, SLOWEST_BEAT = 0.22, 0.72  # seconds from one step to the next
_SHORTEST_SHARES = (0.36, 1.25, 2.8), (0.45, 0.76, 0.8)  # m/s, and of the usual step: a shorter one would be a blur
_LONGEST_WALKING_STEP, _LONGEST_SHARE = 0.82, 1.15  # m, and of the usual step
_HIPS_OVER_THIGHS, _SHORTEST_STEP = 0.06, 0.3  # m
_HEEL_GAIN = 0.3  # s/m: with speed the heels rise, and a step can be this much longer than straight legs allow


def as_forwards(moves: Array, speeds: Array) -> Array:
    """How far forwards the body would go with as many steps. `moves` are complex, and 1 is straight ahead."""
    along = moves.real / np.where(moves.real < 0, np.interp(speeds, *_BACKWARD_SHARES), 1)
    return np.hypot(along, moves.imag / _SIDEWAYS_SHARE)


class Gait(NamedTuple):
    """A walker's own way of stepping, as factors on the table."""

    habit: float = 1.0  # on a step's length, as far as suits the speed
    breadth: float = 1.0
    pelvis: float = 1.0  # on the figure's width between the hip joints
    stride: float = 1.0  # on its length at any speed
    patience: float = 1.0  # on the slowest beat
    left_swing: float = 1.0  # on the time that the left foot takes over a step; the right takes as much less
    left_step: float = 1.0  # the same for the step's length

    def step_length(self, speeds: Array | float) -> Array:
        usual = np.interp(speeds, _SPEEDS, _STEP_LENGTHS)
        # A long or a short step at a stroll is no licence for the splits, or a blur, at a run.
        if self.habit < 1:
            return self.stride * usual * np.maximum(self.habit, np.interp(speeds, *_SHORTEST_SHARES))
        return self.stride * np.minimum(usual * self.habit, np.maximum(_LONGEST_SHARE * usual, _LONGEST_WALKING_STEP))

    def under_hips(self, height: float, speed: float) -> "Gait":
        """Keyed hips cannot dip into a long step. `height` is of the rig's hips joint over a standing ankle."""
        straddle = 2 * sqrt(max(LEG_LENGTH**2 - (height - _HIPS_OVER_THIGHS) ** 2, 0))
        longest = max(straddle, _SHORTEST_STEP) * (1 + _HEEL_GAIN * speed)
        return self._replace(stride=self.stride * min(longest / float(self.step_length(speed)), 1))

    def half_width(self, speeds: Array) -> Array:
        return np.interp(speeds, _SPEEDS, _HALF_WIDTHS) * self.breadth + (self.pelvis - 1) * OFFSETS[THIGHS.start, 0]

    def swing_share(self, speeds: Array) -> Array:
        """The share of a stride, which is two beats, for which an ankle moves."""
        return 1 - np.interp(speeds, _SPEEDS, _RESTS)

    def limping(self, shares: Array, feet: Array) -> Array:
        """Swing shares, each for one of those feet. A limp is mostly one hurried swing, which spares the other leg."""
        return shares * self.left_swing ** MIRROR[feet] * sqrt(min(self.left_swing, 1 / self.left_swing))

    def uneven(self, efforts: Array, feet: Array, sideways: Array) -> Array:
        """Evenly spaced supports of those feet, with the left ones moved on and the right ones back.

        Side steps stay even, or one foot would close past the other.
        """
        return efforts + (1 - sideways) ** 2 * (self.left_step - 1) / 2 * MIRROR[feet] * (efforts[1] - efforts[0])
