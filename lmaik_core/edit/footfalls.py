"""When each foot of a finished take comes down, for a game's sounds and its blends."""

from typing import NamedTuple

import numpy as np

from ..maths.rotations import norm
from ..maths.signals import changes, runs
from ..motion import Motion
from ..rig.body import Body
from ..rig.figure import FEET, HIPS, TOES
from ..rig.skeleton import SIDES
from ..treadmill import travelling

_DOWN = 0.15, 0.35  # m/s, with a share of the hips' speed: a slower foot is down
_LEAST_STEP = 0.35  # seconds: a step goes further than that speed does in this time


class Footfall(NamedTuple):
    frame: int
    side: str  # "left" or "right"


def footfalls(body: Body, motion: Motion, loop: bool = False) -> list[Footfall]:
    """When a heel or a toe comes to rest after a step, also in a walk in place. A loop's last frame has none."""
    if (period := len(motion.heads) - 1) < 2:
        return []
    moves = changes(body.joints(travelling(body, motion))) / body.scale
    moves = np.concatenate([moves] * (1 + loop))
    speeds = np.minimum(norm(moves[:, FEET]), norm(moves[:, TOES])) * motion.fps
    down = _DOWN[0] + _DOWN[1] * norm(moves[:, HIPS, None]) * motion.fps
    found = [
        Footfall(motion.frame_start + stop % period if loop else motion.frame_start + stop, side)
        for foot, side in enumerate(SIDES)
        for start, stop in runs((speeds > down)[:, foot]).tolist()
        if (speeds / down)[start:stop, foot].sum() > _LEAST_STEP * motion.fps and stop < len(moves)
    ]
    return sorted(set(found))
