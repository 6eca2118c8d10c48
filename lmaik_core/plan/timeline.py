"""A shot in the solver's own terms: frames from 0, lengths in the figure's metres, standing ankles at y = 0."""

from dataclasses import dataclass, replace
from math import ceil

import numpy as np

from ..manners.library import built_in_manner
from ..manners.manner import Manner
from ..maths.layout import stack
from ..maths.rotations import Array, from_yaw, on_ground, to_yaw
from ..maths.signals import lerp, smooth, wrap
from ..rig.body import Body
from ..rig.figure import FEET, JOINTS, PATH_NAMES
from ..rig.volumes import Volumes, usual_volumes
from ..shot import GRIPPING, SLIDERS, Move, Shot, Track
from . import loops, routes
from .keys import SHUFFLE, PathKeys
from .loops import Loop
from .terrain import Terrain, survey

FOOT_NAMES = JOINTS[FEET]
OBEYED = 0.5  # the influence from which a target has a say in where the body goes
HIGHEST_HIPS = 0.6  # m over a standing ankle, for a body that sits, lies or crawls

_REST_SECONDS = 0.17  # before and after a shot that starts or ends standing
_CONTEXT_SECONDS = 1.5  # how far the networks look
_LOOP_CONTEXT_SECONDS = 0.8  # a loop is closed afterwards, so it needs less
_FARTHEST_KEY_SECONDS = 20
_BODY_KILOGRAMS, _LOAD_SECONDS = 70, 0.15  # a load is taken up over a few times this
_SLIDER_TRAVEL = np.array([2.0, 2.0, 2.0, 1.0])


@dataclass(frozen=True, eq=False)
class Timeline:
    """It may run on past the baked frames, to take in keys outside them or further turns of a loop."""

    frames: int
    fps: float
    baked: slice
    elapsed: int  # frames from the shot's `beginning` to the first of these; ticks and waves keep time with that
    tracks: dict[str, Track]  # with no key outside the timeline; one that is never obeyed is left out
    influence: dict[str, Array]  # (frames,) for each of those
    sliders: Array  # (frames, 4): V, H and P from -1 to 1, and R from 0 to 1
    seeds: Array  # (frames,)
    route: Array | None
    progress: Array | None  # (frames,) the share of the route that is behind, if the animator has timed it
    facing: Array | None  # (frames,) the yaw, if the animator has set it
    terrain: Terrain
    volumes: Volumes
    loop: Loop | None
    manner: Manner | None
    manner_strength: Array  # (frames,)
    moves: tuple[Move, ...]  # on its own frames
    loads: Array  # (frames, 2): each hand's, as a share of all that the legs bear
    carried: dict[str, Array]  # (frames,) booleans, for the targets that go with the body
    # (frames,) once the ground is taken out of the keys: its level where they tell, or -inf
    relief: Array | None = None

    def leading(self) -> "Timeline":
        """With only the influence that has a say in where the body goes."""
        if not self.carried:
            return self
        influence = {name: value * ~self.carried.get(name, np.False_) for name, value in self.influence.items()}
        tracks = {name: track for name, track in self.tracks.items() if influence[name].any()}
        return replace(self, tracks=tracks, influence=influence, carried={})

    def keys(self, name: str) -> PathKeys | None:
        track = self.tracks.get(name)
        return PathKeys(track.frames, track.positions, track.path == "loose") if track else None

    def keys_between(self, path: int, first: float, last: float) -> PathKeys:
        """The obeyed keys of a path from one frame to another."""
        if not (keys := self.keys(name := PATH_NAMES[path])):
            return PathKeys(np.zeros(0, int), np.zeros((0, 3)))
        span = slice(keys.times.searchsorted(first), keys.times.searchsorted(last, "right"))
        obeyed = self.influence[name][keys.times[span]] >= OBEYED
        return PathKeys(keys.times[span][obeyed], keys.positions[span][obeyed])

    def keyed(self, name: str) -> Array:
        """(frames,): whether a target is obeyed and between its first key and its last."""
        keyed = np.zeros(self.frames, bool)
        if track := self.tracks.get(name):
            keyed[track.frames[0] : track.frames[-1] + 1] = True
            keyed &= self.influence[name] >= OBEYED
        return keyed

    def is_keyed(self, name: str, frame: int) -> bool:
        """`keyed`, on one frame."""
        track = self.tracks.get(name)
        return bool(track and track.frames[0] <= frame <= track.frames[-1] and self.influence[name][frame] >= OBEYED)


def lay_out(body: Body, shot: Shot) -> Timeline:
    start, end = shot.frame_start, shot.frame_end
    obeyed = {name: track for name, track in shot.tracks.items() if np.any(shot.influence.get(name, 1))}
    terrain = survey(body, shot, obeyed)
    tracks = {name: replace(track, positions=terrain.to_figure(track.positions)) for name, track in obeyed.items()}
    route = None if shot.route is None else terrain.draped(terrain.to_figure(shot.route))
    loop = None
    if shot.loop:
        tracks, loop = _looped(body, shot, tracks, route)
        terrain = terrain.levelled() if loop.belt.any() else terrain  # a treadmill goes over no ground
        first, last = start - loop.start, end + _loop_margin(tracks, end, 1, shot.fps)
    else:
        first, last = _extent(shot, tracks) if shot.cut_from is None else (start, end)

    since_start = np.arange(first - start, last - start + 1)
    samples = since_start % loop.period if loop else since_start.clip(0, end - start)

    def on_timeline(value: float | Array) -> Array:
        return np.asarray(value, float)[samples] if np.ndim(value) else np.full(len(samples), value, float)

    sliders = stack([on_timeline(getattr(shot.style, name)) for name in SLIDERS])
    manner = built_in_manner(shot.manner) if isinstance(shot.manner, str) else shot.manner
    kilograms = stack([on_timeline(shot.load.get(hand, 0)) for hand in GRIPPING])
    loads = kilograms / (_BODY_KILOGRAMS + kilograms.sum(axis=1, keepdims=True))
    facing = None
    if shot.facing is not None:
        laps = since_start // loop.period if loop else 0
        facing = to_yaw(body.facing[:, 0]) + np.radians(on_timeline(shot.facing)) + laps * _turned(shot.facing)
    return Timeline(
        frames=last - first + 1,
        fps=shot.fps,
        baked=slice(start - first, end - first + 1),
        elapsed=first - beginning(shot),
        tracks={name: _crop(track, first, last) for name, track in tracks.items()},
        influence={name: on_timeline(shot.influence.get(name, 1)) for name in tracks},
        sliders=sliders * _SLIDER_TRAVEL + (1 - _SLIDER_TRAVEL),
        seeds=on_timeline(shot.seed).astype(int),
        route=route,
        progress=None if shot.route_progress is None else on_timeline(shot.route_progress),
        facing=facing,
        terrain=terrain,
        volumes=shot.volumes or usual_volumes(body),
        loop=loop,
        manner=manner if np.any(shot.manner_strength) else None,
        manner_strength=on_timeline(shot.manner_strength),
        moves=tuple(_earlier(move, first) for move in shot.moves if first <= move.frame_start < last),
        loads=smooth(loads, _LOAD_SECONDS * shot.fps) if shot.load else loads,
        carried={name: on_timeline(shares) > 0 for name, shares in shot.carried.items()},
    )


def _earlier(move: Move, frames: int) -> Move:
    end = None if move.frame_end is None else move.frame_end - frames
    return replace(move, frame_start=move.frame_start - frames, frame_end=end)


def beginning(shot: Shot) -> int:
    """The first frame that is baked or keyed. It goes along with the keys, and stays when a range is cut short."""
    if shot.cut_from is not None:
        return shot.cut_from
    return min([shot.frame_start, *(int(track.frames[0]) for track in shot.tracks.values())])


def _looped(body: Body, shot: Shot, tracks: dict[str, Track], route: Array | None) -> tuple[dict[str, Track], Loop]:
    start, period = shot.frame_start, shot.frame_end - shot.frame_start
    yaw = 0.0 if shot.facing is None else _turned(shot.facing)
    if route is None:
        travel = loops.loop_travel(tracks, start, shot.frame_end, from_yaw(np.array(yaw)))
    else:
        shares = routes.end_shares(shot.route_progress)
        first, last = routes.points_at(route, shares)
        yaw = routes.turn_between(on_ground(route), shares) if shot.facing is None else yaw
        travel = last - from_yaw(np.array(yaw)) @ first
    loop = Loop(0, period, travel, float(wrap(yaw)), np.zeros(3), shot.strides)
    context = ceil(_LOOP_CONTEXT_SECONDS * shot.fps)
    turns = loops.turns_over(-context - period, 2 * period + context, period)
    tracks = {name: loops.repeat(track, start, loop, turns) for name, track in tracks.items()}
    if not travel.any() and (belt := loops.treadmill(tracks, body.forward, shot.fps)).any():
        tracks = {name: loops.carried(track, belt, start) for name, track in tracks.items()}
        loop = replace(loop, travel=belt * period, belt=belt)
    return tracks, replace(loop, start=_loop_margin(tracks, start, -1, shot.fps))


def _turned(facing: float | Array) -> float:
    """Radians from a shot's first frame to its last."""
    return float(np.radians(np.ravel(facing)[-1] - np.ravel(facing)[0]))


def _loop_margin(tracks: dict[str, Track], seam: int, way: int, fps: float) -> int:
    """How many frames past a loop's seam are needed, to hold some context and every gap that crosses the seam."""
    beyond = [way * (track.frames - seam) for track in tracks.values()]
    if (hips := tracks.get("hips")) and hips.positions[:, 1].min() < HIGHEST_HIPS:
        beyond.append(way * (hips.frames[hips.frames != seam] - seam))  # on the floor, one gap leads into the next
    return int(max([ceil(_LOOP_CONTEXT_SECONDS * fps), *(frames[frames >= 0].min() for frames in beyond)]))


def _extent(shot: Shot, tracks: dict[str, Track]) -> tuple[int, int]:
    """The first and the last frame that shape a shot which is no loop."""
    start, end = shot.frame_start, shot.frame_end
    early = [start - track.frames[::-1] for track in tracks.values() if track.frames[0] < start]
    late = [track.frames - end for track in tracks.values() if track.frames[-1] > end]
    first = start - _overhang(early, shot.fps)
    last = max(end + _overhang(late, shot.fps), first + 2)
    # Where a move is played depends on those before it. One that comes soon is already being led into.
    starts = [move.frame_start for move in shot.moves if move.frame_start < end + _CONTEXT_SECONDS * shot.fps]
    first, last = min([first, *starts]), max([last, *(frame + 1 for frame in starts)])
    # A character that stands starts from rest and comes to rest; one in mid-stride is already on its way.
    rest = round(_REST_SECONDS * shot.fps)
    return first - rest * _stands(tracks, first, rest), last + rest * _stands(tracks, last - rest, rest)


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
    """The track from `first`, now frame 0, to `last`. Keys beyond an end leave one key on that end."""
    if first <= track.frames[0] and track.frames[-1] <= last:
        return replace(track, frames=(track.frames - first).astype(int))
    frames = np.unique(track.frames.clip(first, last))
    # Fractional indices of keys: whole ones, but where the range ends between two.
    places = np.interp(frames, track.frames, np.arange(len(track.frames)))
    positions = lerp(np.concatenate([track.positions, track.positions[-1:]]), places)
    rotations = None if track.rotations is None else track.rotations[np.ceil(places - 0.5).astype(int)]
    return Track((frames - first).astype(int), positions, rotations, track.path)
