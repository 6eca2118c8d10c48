"""A model's own straight walk, measured as a clip is. A manner is what differs from it."""

from functools import cache, lru_cache

import numpy as np

from ..manners.cycle import Cycle, fit_cycle, stride_phase
from ..manners.manner import Manner
from ..maths.rotations import Array, Z
from ..plan.plan import make_plan
from ..plan.timeline import FOOT_NAMES, lay_out
from ..rig.body import Body
from ..rig.figure import LEGS
from ..rig.mannequin import mannequin_skeleton
from ..rig.mapping import map_bones
from ..shot import Shot, Track
from .features import RATE
from .model import Model
from .paths import Interpolation
from .sketch import synthesize
from .ticks import Ticks

_PLAIN_SPEEDS = np.array([0, 0.5, 0.9, 1.3, 1.8, 2.8, 4.5])  # m/s: the plain walk is measured at these
_PLAIN_SECONDS, _STEADY_SECONDS = 8, 2  # its length, and how long after its start and before its end it is steady


def plain_walks(model: Model, manner: Manner, speeds: Array) -> Cycle:
    """The plain walk with the manner's footsteps, with a first axis for the speeds."""
    shares = np.stack([np.interp(speeds, _PLAIN_SPEEDS, one) for one in np.eye(len(_PLAIN_SPEEDS))], axis=1)
    used = shares.any(axis=0)
    cycles = [_plain_walk(model, manner, speed) for speed in _PLAIN_SPEEDS[used].tolist()]
    return Cycle(*(np.tensordot(shares[:, used], np.array(parts), 1) for parts in zip(*cycles, strict=True)))


@lru_cache(maxsize=8 * len(_PLAIN_SPEEDS))
def _plain_walk(model: Model, manner: Manner, speed: float) -> Cycle:
    body, frames = _mannequin(), np.array([0, _PLAIN_SECONDS * 2 * RATE])
    ways = np.array([[0], [speed * _PLAIN_SECONDS * body.scale]]) * Z
    tracks = {name: Track(frames, body.rest_position(name) + ways) for name in FOOT_NAMES}
    timeline = lay_out(body, Shot(tracks, 0, int(frames[1]), 2 * RATE, manner=manner))
    plan, ticks = make_plan(body, timeline, model.gaits(timeline.sliders)), Ticks.over(timeline)
    sliders = ticks.sample(timeline.sliders)
    paths = Interpolation(model.interpolator, body, plan, ticks).likeliest
    pose, _, view, _ = synthesize(model.synthesizer, plan, paths, ticks, sliders)
    ankles = ticks.sample(paths.points[:, LEGS])
    steady = abs(ticks.times / timeline.fps - _PLAIN_SECONDS / 2) < _PLAIN_SECONDS / 2 - _STEADY_SECONDS
    return fit_cycle(pose.rotations, view.to_local(ankles), stride_phase(ankles, view), steady * 1.0)[0]


@cache
def _mannequin() -> Body:
    skeleton = mannequin_skeleton()
    return Body(skeleton, map_bones(skeleton))
