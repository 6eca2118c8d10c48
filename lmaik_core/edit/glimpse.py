"""A quick look at a few frames of a take, while a slider or a key is dragged."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..maths.rotations import Array, norm
from ..motion import Motion
from ..plan.timeline import FOOT_NAMES, beginning
from ..rig.body import Body
from ..shot import Shot, Track
from .excerpts import LEFT_BEHIND, Solver
from .footsteps import footstep_keys
from .spread import spread

_STRIDE_SECONDS = 1.5  # at most


class Travelled(NamedTuple):
    """The way that a baked take goes, on each of its frames."""

    frame_start: int
    ankles: Array  # (frames, 2, 3)
    hips: Array  # (frames, 3)
    contacts: Array  # (frames, 2) booleans

    def rows(self, frames: Array) -> Array:
        return (frames - self.frame_start).clip(0, len(self.hips) - 1)


class Glimpse:
    """Some frames of a take solved alone, on the take's own footsteps, at a cost that does not grow with the take.

    They are not quite the take's frames. But what a change to the shot does to them, it does to the take as well.
    """

    def __init__(self, body: Body, shot: Shot, travelled: Travelled, solve: Solver) -> None:
        """`shot` is the take's over just those frames, with all of its keys."""
        self._body, self._shot, self._travelled, self._solve = body, shot, travelled, solve
        self._frames = np.arange(shot.frame_start, shot.frame_end + 1)
        self._beginning = min(beginning(shot), travelled.frame_start)
        self._steps = [self._footsteps(side) for side in (0, 1)]

    def of(self, shot: Shot) -> Motion:
        tracks = {name: track for name, track in shot.tracks.items() if name == "look_at" or self._is_near(track)}
        influence = shot.influence
        if shot.base is None:
            tracks |= {name: self._with_moved_keys(side, shot.tracks.get(name)) for side, name in enumerate(FOOT_NAMES)}
            influence = {name: value for name, value in influence.items() if name not in FOOT_NAMES}
        alone = replace(shot, tracks=tracks, influence=influence, route=None, loop=False, cut_from=self._beginning)
        return self._solve(self._body, alone)

    def _is_near(self, track: Track) -> bool:
        """A target lets go of keys that the body has left behind."""
        frame = int(np.clip(self._frames[0], track.frames[0], track.frames[-1]))
        way = self._travelled.hips[
            self._travelled.rows(np.linspace(frame, np.clip(frame, *self._frames[[0, -1]]), 32).astype(int))
        ]
        return bool(norm((way - way[0])[:, ::2]).max() <= LEFT_BEHIND * self._body.scale)

    def _footsteps(self, side: int) -> Track:
        """As keys. A key on every frame would ask the body to balance on the other foot."""
        way, (first, last) = (
            self._travelled,
            self._frames[[0, -1]] + round(_STRIDE_SECONDS * self._shot.fps) * np.array([-1, 1]),
        )
        rows = np.unique(way.rows(np.arange(first, last + 1)))
        steps = footstep_keys(way.ankles[rows, side], way.contacts[rows, side], self._body.leg_length)
        return Track(steps.frames + rows[0] + way.frame_start, steps.positions)

    def _with_moved_keys(self, side: int, track: Track | None) -> Track:
        """A foot's steps, bent through those of its keys that are new or have moved."""
        steps, old = self._steps[side], self._shot.tracks.get(FOOT_NAMES[side])
        if track is None or track is old:
            return steps
        known = {} if old is None else dict(zip(old.frames.tolist(), old.positions.tolist(), strict=True))
        keys = zip(track.frames.tolist(), track.positions.tolist(), strict=True)
        moved = {frame: place for frame, place in keys if frame in self._frames and known.get(frame) != place}
        shifts, is_moved = np.zeros((len(self._frames), 3)), np.isin(self._frames, [*moved])
        path = self._travelled.ankles[self._travelled.rows(self._frames), side]
        shifts[is_moved] = np.reshape([*moved.values()], (-1, 3)) - path[is_moved]
        shifts = spread(shifts, is_moved, self._shot.fps)[(steps.frames - self._frames[0]).clip(0, len(shifts) - 1)]
        places = dict(zip(steps.frames.tolist(), (steps.positions + shifts).tolist(), strict=True)) | moved
        return Track(np.array(sorted(places)), np.array([places[frame] for frame in sorted(places)]))
