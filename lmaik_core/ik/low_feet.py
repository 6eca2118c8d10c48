"""The feet of a body that is on the floor. They go with the shins, and point back in kneeling and up in lying."""

from dataclasses import replace

import numpy as np

from ..maths.rotations import (
    LEVEL,
    MIRROR,
    Array,
    X,
    between,
    blend,
    from_rotvec,
    from_yaw,
    middle,
    norm,
    raised,
    rotate,
    to_yaw,
    unit,
)
from ..maths.signals import fade, slope, smooth, widen
from ..plan.plan import Plan
from ..rig.body import Body
from ..rig.figure import KNEES
from ..rig.pose import Pose
from .feet import Feet
from .slopes import keyed_turns, stand_feet
from .time_scales import GENTLE

_LOW_HIPS = 0.62, 0.5  # m over a standing ankle
_CROUCHED_RUN = 2.4, 1.8  # m/s: feet that go faster are running, however low the hips
_ON_ITS_SIDE = 0.8, 0.5  # the sine of a shin's roll
_LEAD_SECONDS = 0.5
_KNEELING, _POINTED = np.radians([52, 88]), np.radians(140)  # a shin's tilt forwards, and then its foot's
_STRETCHED_OUT, _TOES_UP = np.radians([-42, -80]), np.radians(-60)  # the same backwards
_ASIDE = 2.0  # how far a toe goes outwards, against how deep it would be in the floor


def lay_feet(body: Body, plan: Plan, pose: Pose, ankles: Array, sketched: Array, planted: Array, rest: Array) -> Feet:
    """`stand_feet`, for a body in that pose. `rest` (frames, 2) is how firmly the Synthesizer has the toes rest."""
    if not (low := fade(pose.root[:, 1] - plan.level, *_LOW_HIPS)).any():
        return stand_feet(body, plan, ankles, sketched, planted, rest)
    fps, shins = plan.timeline.fps, pose.rotations[:, KNEES]
    speeds = norm(slope(smooth(middle(ankles) * LEVEL, GENTLE * fps))) * fps
    low = low * fade(widen(speeds, _LEAD_SECONDS * fps), *_CROUCHED_RUN)
    low = smooth(widen(low, _LEAD_SECONDS * fps)[:, None] * fade(abs(shins[..., 1, 0]), *_ON_ITS_SIDE), GENTLE * fps)
    low *= fade(ankles[..., 1] - plan.level[:, None], *_LOW_HIPS)  # a crouch may be for a flip
    flat = blend(sketched, from_yaw(to_yaw(smooth(shins[..., 0], GENTLE * fps))), low)
    feet = stand_feet(body, plan, ankles, flat, planted, rest * (1 - low))

    tilts = np.arctan2(-shins[..., 1, 2], shins[..., 1, 1])
    pitches = _POINTED * fade(tilts, *_KNEELING) + _TOES_UP * fade(tilts, *_STRETCHED_OUT)
    pitches = smooth(pitches, GENTLE * fps) * low * (1 - keyed_turns(plan))
    levels = plan.level[:, None] if feet.footing is None else feet.footing[0]
    turns = _toes_clear(body.toe_offsets / body.scale, from_rotvec(pitches[..., None] * X), feet, levels)
    return replace(feet, rotations=feet.rotations @ turns)


def _toes_clear(offsets: Array, turns: Array, feet: Feet, levels: Array) -> Array:
    """Turns (frames, 2, 3, 3) in each foot's own axes, changed so that a toe goes round and not into the floor."""
    length, toes = norm(offsets) + 1e-12, unit(rotate(turns, offsets))
    lowest = np.maximum((offsets[:, 1] - np.maximum(feet.ankles[..., 1] - levels, 0)) / length, -1)
    rise = np.maximum(toes[..., 1], lowest)
    aside = (MIRROR * _ASIDE * (rise - toes[..., 1]))[..., None] * X
    return between(toes, raised(toes + aside, rise)) @ turns
