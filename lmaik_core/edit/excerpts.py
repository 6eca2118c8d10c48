"""Some frames of a solved take, cut out as a shot of their own."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ..maths.rotations import Array, norm
from ..motion import Motion
from ..plan.timeline import FOOT_NAMES
from ..rig.body import Body
from ..rig.figure import HIPS, JOINTS
from ..shot import SLIDERS, Shot, Style, Track
from .clips import rows_of

Solver = Callable[[Body, Shot], Motion]
Span = tuple[int, int]  # a first and a last frame

ANKLES = [*map(JOINTS.index, FOOT_NAMES)]
LEFT_BEHIND, _UNMOVED = 1.2, 1e-3  # m that the body goes from a last key, for it surely to be let go, or still held


class Solved(NamedTuple):
    body: Body
    shot: Shot
    motion: Motion


def is_divisible(shot: Shot) -> bool:
    """A base clip, pose keys, moves and keys that go with the body are fitted to the take as a whole."""
    return not (shot.base or shot.poses or shot.moves or shot.starts_on or shot.ends_on or shot.relative_to)


def cut_out(take: Solved, shot: Shot, span: Span) -> Shot:
    tracks = {name: track for name, track in shot.tracks.items() if not _is_let_go(take, name, track, span)}
    return replace(over_frames(shot, *span), tracks=tracks)


def over_frames(shot: Shot, first: int, last: int) -> Shot:
    """The shot over other frames. Whatever has a value for each frame holds its first and its last."""
    rows = (np.arange(first, last + 1) - shot.frame_start).clip(0, shot.frame_end - shot.frame_start)
    cut = with_curves(shot, lambda value: np.asarray(value)[rows] if np.ndim(value) else value)
    return replace(cut, frame_start=int(first), frame_end=int(last))


def with_curves(shot: Shot, change: Callable[[Any], Any]) -> Shot:
    """The shot with each setting changed that may have a value for every frame."""
    return replace(
        shot,
        style=Style(*(change(getattr(shot.style, slider)) for slider in SLIDERS)),
        influence={name: change(value) for name, value in sorted(shot.influence.items())},
        grip={name: change(value) for name, value in sorted(shot.grip.items())},
        load={name: change(value) for name, value in sorted(shot.load.items())},
        carried={name: change(value) for name, value in sorted(shot.carried.items())},
        seed=change(shot.seed),
        manner_strength=change(shot.manner_strength),
        route_progress=change(shot.route_progress),
        facing=change(shot.facing),
    )


def is_certain(take: Solved, name: str, track: Track, span: Span) -> bool:
    """Whether an excerpt can tell how firmly a target holds. Outside its keys, that depends on every frame since."""
    if name == "look_at" or _is_let_go(take, name, track, span):
        return True
    return (_gone_since_keys(take, track, span, ANKLES) or 0) < _UNMOVED


def _is_let_go(take: Solved, name: str, track: Track, span: Span) -> bool:
    """The feet set the floor, and a gaze holds at any distance, so those are kept."""
    return name not in (*FOOT_NAMES, "look_at") and (_gone_since_keys(take, track, span, [HIPS]) or 0) > LEFT_BEHIND


def _gone_since_keys(take: Solved, track: Track, span: Span, joints: list[int]) -> float | None:
    """For a target whose keys are all on one side of a span: how far, in m, some joints have got on the way there."""
    if track.frames[0] <= span[1] and span[0] <= track.frames[-1]:
        return None
    ends = (track.frames[-1], span[0]) if track.frames[-1] < span[0] else (track.frames[0], span[1])
    places = joints_on(take, joints, np.linspace(*ends, 32).round().astype(int))
    return float(norm((places - places[0])[..., ::2]).max()) / take.body.scale


def joints_on(take: Solved, joints: list[int], frames: Array) -> Array:
    motion = take.motion
    rows = (frames - motion.frame_start).clip(0, len(motion.heads) - 1)
    return take.body.joint_poses(rows_of(motion, rows), joints)[1]
