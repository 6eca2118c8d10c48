"""A way of moving, as a small value, and its text form."""

import json
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..errors import LmaikError
from ..maths.rotations import Array, from_rotvec, inverse, to_rotvec
from ..plan.gait import Gait
from ..rig.figure import SEGMENTS

HARMONICS, DRIFTS = 3, 6
# What is measured: the rotation vector of each segment, and then the places of the root and of both ankles.
PARTS, TURNS, ROOT, ANKLES = SEGMENTS + 3, slice(0, SEGMENTS), SEGMENTS, slice(SEGMENTS + 1, SEGMENTS + 3)

_FORMAT = 1
_SHAPES = {
    "posture": (PARTS, 3),
    "swing": (2 * HARMONICS, PARTS, 3),
    "drifts": (DRIFTS, PARTS, 3),
    "drift_hertz": (DRIFTS,),
}


@dataclass(frozen=True, eq=False)
class Manner:
    """The clip's own values, on the figure and seen from its heading. So it suits any rig and any model."""

    speed: float  # m/s, and 0 for a clip that does not travel
    gait: Gait
    posture: Array  # (PARTS, 3) on average
    swing: Array  # (2 * HARMONICS, PARTS, 3): what each harmonic of the stride adds
    drifts: Array  # (DRIFTS, PARTS, 3): the main ways in which one stride differs from the next
    drift_hertz: Array

    def to_json(self) -> str:
        arrays = {name: getattr(self, name).round(3).tolist() for name in _SHAPES}
        gait = {name: round(value, 3) for name, value in self.gait._asdict().items()}
        fields = {"format": _FORMAT, "speed": round(self.speed, 3), "gait": gait}
        return json.dumps(fields | arrays, separators=(",", ":"))

    @staticmethod
    def from_json(text: str) -> "Manner":
        try:
            given: Any = json.loads(text)
            if given["format"] > _FORMAT:
                raise LmaikError("This manner was made by a newer LMA-IK; update LMA-IK")
            tables = {name: np.array(given[name], float).reshape(shape) for name, shape in _SHAPES.items()}
            gait = Gait(**{name: float(value) for name, value in given["gait"].items()})
            manner = Manner(float(given["speed"]), gait, **tables)
            numbers = [manner.speed, *gait, *(table.sum() for table in tables.values())]
            if min(gait) <= 0 or not np.isfinite(numbers).all():
                raise ValueError("impossible numbers")
        except (KeyError, ValueError, TypeError, AttributeError) as error:
            raise LmaikError("This manner is damaged; take it from its clip again") from error
        return manner


def posture_difference(posture: Array, plain: Array) -> Array:
    """The turns and shifts (PARTS, 3) that take `plain` to `posture`."""
    turns = to_rotvec(from_rotvec(posture[TURNS]) @ inverse(from_rotvec(plain[TURNS])))
    return np.concatenate([turns, posture[ROOT:] - plain[ROOT:]])


def posture_with(plain: Array, difference: Array) -> Array:
    turns = to_rotvec(from_rotvec(difference[TURNS]) @ from_rotvec(plain[TURNS]))
    return np.concatenate([turns, plain[ROOT:] + difference[ROOT:]])
