"""A quick look at a few frames of a long take, while a slider is dragged."""

from dataclasses import replace

import numpy as np

from ..maths.rotations import compose, inverse
from ..motion import Motion
from ..plan.timeline import FOOT_NAMES, beginning
from ..shot import Shot, Track
from .excerpts import ANKLES, Solved, Solver, Span, cut_out, joints_on


class Glimpse:
    """Roughly how some frames of a take look with other sliders, at a cost that does not grow with the take.

    Those frames are solved alone, on the take's own footsteps, and what the sliders change there is added to the take.
    """

    def __init__(self, take: Solved, span: Span, solve: Solver) -> None:
        first, last = np.clip(span, take.shot.frame_start, take.shot.frame_end).tolist()
        self._take, self._span, self._solve, self._frames = take, (first, last), solve, np.arange(first, last + 1)
        self._unchanged = self._alone(take.shot)

    def of(self, shot: Shot) -> Motion:
        motion, before, after = self._take.motion, self._unchanged, self._alone(shot)
        rows = self._frames - motion.frame_start
        turns = compose(compose(after.turns, inverse(before.turns)), motion.turns[rows])
        return replace(after, turns=turns, heads=motion.heads[rows] + after.heads - before.heads)

    def _alone(self, shot: Shot) -> Motion:
        cut = cut_out(self._take, shot, self._span)
        ankles = joints_on(self._take, ANKLES, self._frames)
        feet = {name: Track(self._frames, ankles[:, side]) for side, name in enumerate(FOOT_NAMES)}
        influence = {name: value for name, value in cut.influence.items() if name not in feet}
        cut = replace(cut, tracks=cut.tracks | feet, influence=influence, route=None, loop=False)
        return self._solve(self._take.body, replace(cut, cut_from=beginning(shot)))
