"""A shot in the pipeline's own terms: frames from 0, lengths in the figure's metres, standing ankles at y = 0."""

from dataclasses import dataclass
from math import ceil

import numpy as np

from ..maths.rotations import Array
from ..maths.signals import lerp, resample, resample_smoothly, smoothstep
from ..rig.body import Body
from ..rig.figure import FEET, JOINTS, ON_FLOOR, PATHS
from ..shot import SLIDERS, Shot, Track
from . import loops
from .features import tick_frames

PATH_NAMES = tuple(JOINTS[joint] for joint in PATHS)
FOOT_NAMES = JOINTS[FEET]
SHUFFLE = 0.015  # a foot that moves less than this does not leave the floor

_REST_SECONDS = 0.17
_CONTEXT_SECONDS = 1.5  # how far the networks look
_FARTHEST_KEY_SECONDS = 20
_SLIDER_TRAVEL = np.array([2.0, 2.0, 2.0, 1.0])


@dataclass(frozen=True, eq=False)
class Timeline:
    """It may run on past the baked frames, to take in keys outside them or further turns of a loop."""

    frames: int
    fps: float
    baked: slice
    ticks: Array  # the fractional frames at which the networks run
    tracks: dict[str, Track]  # each has a key on the first and the last frame
    sliders: Array  # (ticks, 4): V, H and P from -1 to 1, and R from 0 to 1
    seed: int
    floor: float  # the height of the soles
    travel: Array | None  # how far one turn of a loop goes
    belt: Array  # a walk in place is solved going forwards by this much a frame, which is then taken off again
    origin: Array  # in the rig's world and units

    @property
    def period(self) -> int:
        return self.baked.stop - 1 - self.baked.start

    def at_ticks(self, per_frame: Array) -> Array:
        return resample(per_frame, len(self.ticks))

    def at_frames(self, per_tick: Array) -> Array:
        return resample(per_tick, self.frames)

    def curve(self, per_tick: Array) -> Array:
        """On every frame, like `at_frames`, but with no corners."""
        return resample_smoothly(per_tick, self.frames)


def lay_out(body: Body, shot: Shot) -> Timeline:
    start, end = shot.frame_start, shot.frame_end
    origin, floor = _origin(body, shot)
    tracks = {
        name: Track(track.frames, (track.positions - origin) / body.scale, track.rotations, track.path)
        for name, track in shot.tracks.items()
    }
    travel, belt = None, np.zeros(3)
    if shot.loop:
        period, travel = end - start, loops.loop_travel(tracks, start, end)
        margin = ceil(_CONTEXT_SECONDS * shot.fps)
        first, last = start - margin, end + period + margin
        turns = np.arange(-ceil(margin / period) - 1, ceil(margin / period) + 4)
        tracks = {name: loops.repeat(track, start, period, travel, turns) for name, track in tracks.items()}
        if not travel.any() and (belt := loops.treadmill(tracks, body.forward, shot.fps)).any():
            tracks, travel = {name: loops.carried(track, belt, start) for name, track in tracks.items()}, belt * period
    else:
        early = [start - track.frames[::-1] for track in tracks.values() if track.frames[0] < start]
        late = [track.frames - end for track in tracks.values() if track.frames[-1] > end]
        first = start - _overhang(early, shot.fps)
        last = max(end + _overhang(late, shot.fps), first + 2)
        # A character that stands starts from rest and comes to rest; one in mid-stride is already on its way.
        rest = round(_REST_SECONDS * shot.fps)
        first, last = first - rest * _stands(tracks, first, rest), last + rest * _stands(tracks, last - rest, rest)

    frames = last - first + 1
    ticks = tick_frames(frames, shot.fps)
    return Timeline(
        frames=frames,
        fps=shot.fps,
        baked=slice(start - first, end - first + 1),
        ticks=ticks,
        tracks={name: _crop(track, first, last) for name, track in tracks.items()},
        sliders=_sliders(shot, ticks + (first - start)),
        seed=shot.seed,
        floor=floor,
        travel=travel,
        belt=belt,
        origin=origin,
    )


def _sliders(shot: Shot, times: Array) -> Array:
    """`times` are in frames from the first baked one."""
    sliders, last = np.empty((len(times), len(SLIDERS))), shot.frame_end - shot.frame_start
    for column, name in enumerate(SLIDERS):
        values = np.asarray(getattr(shot.style, name))
        if values.size > 1:
            values = lerp(values, times % last if shot.loop else times.clip(0, last))
        sliders[:, column] = values
    return sliders * _SLIDER_TRAVEL + (1 - _SLIDER_TRAVEL)


def _origin(body: Body, shot: Shot) -> tuple[Array, float]:
    """The point between the rig's ankles when it stands on this shot's floor, and the floor's height from there."""
    origin = body.stance.copy()
    heights = [shot.tracks[name].positions[:, 1].min() for name in FOOT_NAMES if name in shot.tracks]
    if shot.floor is None:
        # A free foot stands where the rig does, unless the keyed one goes lower.
        origin[1] = min(heights if len(heights) == 2 else [*heights, origin[1]])
        return origin, -body.ankle_height / body.scale
    origin[1] = shot.floor + body.ankle_height
    if len(heights) == 2:
        above = min(heights) - origin[1]
        origin[1] += above * (1 - smoothstep(above / (ON_FLOOR * body.scale) - 1))
    return origin, (shot.floor - origin[1]) / body.scale


def _overhang(distances: list[Array], fps: float) -> int:
    """How many frames past one end of the bake still shape it, given how far past that end each track's keys are."""
    outside = [track[track >= 0] for track in distances]
    needed = max((max(track[0], min(track[-1], _CONTEXT_SECONDS * fps)) for track in outside), default=0)
    return ceil(min(needed, _FARTHEST_KEY_SECONDS * fps))


def _stands(tracks: dict[str, Track], frame: int, frames: int) -> bool:
    """Whether both feet are free, or are held from `frame` for some `frames`."""
    for name in FOOT_NAMES:
        if track := tracks.get(name):
            after = track.frames.searchsorted(frame, "right")
            nearby = track.positions[max(after - 1, 0) : track.frames.searchsorted(frame + frames) + 1]
            if abs(nearby - nearby[0]).max() > SHUFFLE / 2:
                return False
    return True


def _crop(track: Track, first: int, last: int) -> Track:
    """The track from `first`, now frame 0, to `last`, with a key on both."""
    if track.frames[0] == first and track.frames[-1] == last:
        return Track((track.frames - first).astype(int), track.positions, track.rotations, track.path)
    frames = np.concatenate([[first], track.frames[(track.frames > first) & (track.frames < last)], [last]])
    # Fractional indices of keys: whole ones, but where the range ends between two.
    places = np.interp(frames, track.frames, np.arange(len(track.frames)))
    positions = lerp(np.concatenate([track.positions, track.positions[-1:]]), places)
    rotations = None if track.rotations is None else track.rotations[np.ceil(places - 0.5).astype(int)]
    return Track((frames - first).astype(int), positions, rotations, track.path)
