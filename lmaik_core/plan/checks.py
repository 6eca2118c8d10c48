"""What a shot must satisfy before any work is spent on it."""

import numpy as np

from ..errors import LmaikError
from ..limits import (
    MAX_DEGREES,
    MAX_FPS,
    MAX_FRAMES,
    MAX_KILOGRAMS,
    MAX_LEGS_AWAY,
    MAX_MOVES,
    MAX_SECONDS,
    MAX_SEED,
    MIN_FPS,
    check_length,
)
from ..maths.rotations import Array
from ..rig.body import Body
from ..shot import CARRIED, CARRIERS, GRIPPING, MOVE_PARTS, MOVE_SIDES, SLIDERS, TARGETS, Shot, Track


def check_shot(body: Body, shot: Shot) -> None:
    frames = shot.frame_end - shot.frame_start + 1
    if not MIN_FPS <= shot.fps <= MAX_FPS:
        raise LmaikError(f"The frame rate is {shot.fps:g}; it must be from {MIN_FPS} to {MAX_FPS}")
    if frames < 1 + shot.loop:
        raise LmaikError(f"The end frame ({shot.frame_end}) must come after the start frame ({shot.frame_start})")
    check_length(frames, shot.fps)
    farthest = MAX_LEGS_AWAY * body.leg_length
    if shot.floor is not None and not abs(shot.floor - body.root[1]) < farthest:
        raise LmaikError(f"The floor must be a number within {MAX_LEGS_AWAY:,} leg lengths of the rig")
    if np.min(shot.seed, initial=0) < 0 or np.any(np.mod(shot.seed, 1)):
        raise LmaikError("The seed must be a whole number, and not negative")
    _check_slider("The seed", shot.seed, frames, 0, MAX_SEED)
    for slider in SLIDERS:
        _check_slider(f"The {slider} slider", getattr(shot.style, slider), frames)
    _check_slider("The manner's strength", shot.manner_strength, frames)
    for name in (*shot.tracks, *shot.influence):
        if name not in TARGETS:
            raise LmaikError(f"There is no target '{name}'; choose from {', '.join(TARGETS)}")
    for name, influence in shot.influence.items():
        _check_slider(f"The influence of {name}", influence, frames)
    for kind, values, most in (("grip", shot.grip, 1), ("load", shot.load, MAX_KILOGRAMS)):
        for hand, value in values.items():
            if hand not in GRIPPING:
                raise LmaikError(f"'{hand}' has no {kind}; choose from {', '.join(GRIPPING)}")
            _check_slider(f"The {kind} of {hand}", value, frames, 0, most)
    for name, track in shot.tracks.items():
        if fault := _track_fault(track):
            raise LmaikError(f"The keys of {name} {fault}")
    if shot.route is not None and (shot.route.shape[1:] != (3,) or len(shot.route) < 2):
        raise LmaikError("The route needs at least two points of three numbers")
    if shot.route_progress is not None:
        _check_slider("The route's progress", shot.route_progress, frames)
    if shot.facing is not None:
        _check_slider("The facing", shot.facing, frames, -MAX_DEGREES, MAX_DEGREES)
    if not 0 <= shot.strides <= frames // 2:
        raise LmaikError(f"A loop of {frames} frames has room for {frames // 2} strides at most")
    places = {f"keys of {name}": track.positions for name, track in shot.tracks.items()}
    for name, points in (places | {"points of the route": shot.route}).items():
        if points is not None and not abs(points - body.root).max() < farthest:
            raise LmaikError(f"The {name} must be numbers within {MAX_LEGS_AWAY:,} leg lengths of the rig")
    _check_layers(body, shot)
    _check_moves(shot)
    _check_carriers(shot)


def _check_carriers(shot: Shot) -> None:
    if others := sorted(shot.relative_to.keys() - CARRIED):
        raise LmaikError(f"'{others[0]}' cannot go with the body; only these can: {', '.join(CARRIED)}")
    carriers = {name: shot.carriers(name) for name in shot.relative_to if name in shot.tracks}
    for name, own in carriers.items():
        if len(own) != len(shot.tracks[name].frames):
            raise LmaikError(f"{name} needs one thing to go with, or one for each of its keys")
        choices = [carrier for carrier in CARRIERS if carrier != name]
        if others := sorted(set(own).difference(choices)):
            raise LmaikError(f"{name} cannot go with '{others[0]}'; choose from {', '.join(choices)}")
    if all(other in carriers.get(hand, ()) for hand, other in zip(GRIPPING, GRIPPING[::-1], strict=True)):
        raise LmaikError("The hands cannot both go with each other; let one of them lead")


def _check_layers(body: Body, shot: Shot) -> None:
    cycles = [("The cycle to start on", shot.starts_on), ("The cycle to end on", shot.ends_on)]
    moves = [("A move", move.name) for move in shot.moves]
    for name, clip in [("The base", shot.base), *cycles, *(("A pose key", pose) for pose in shot.poses), *moves]:
        if clip is None or isinstance(clip, str):
            continue
        if clip.skeleton.names != body.skeleton.names:
            raise LmaikError(f"{name} is on another skeleton; retarget it to this one first")
        if not len(clip.heads) or not abs(clip.frame_start - shot.frame_start) < MAX_FRAMES:
            raise LmaikError(f"{name} has no frames within {MAX_FRAMES:,} of the shot's")
        if not (abs(clip.heads - body.root).max() < MAX_LEGS_AWAY * body.leg_length and np.isfinite(clip.turns).all()):
            raise LmaikError(f"{name} must stay within {MAX_LEGS_AWAY:,} leg lengths of the rig")
    if shot.fill:
        first, last = shot.fill
        if shot.base is None:
            raise LmaikError("Fill needs a base clip, to take the frames around the range from")
        if not shot.frame_start <= first <= last <= shot.frame_end:
            raise LmaikError(f"Fill frames {first} to {last} must rise, within {shot.frame_start} to {shot.frame_end}")
        if (first, last) == (shot.frame_start, shot.frame_end):
            raise LmaikError("Fill covers the whole base; leave a frame before it or after it")


def _check_moves(shot: Shot) -> None:
    if len(shot.moves) > MAX_MOVES:
        raise LmaikError(f"{len(shot.moves):,} moves are past the limit of {MAX_MOVES}")
    if shot.moves and shot.base and not shot.fill:
        raise LmaikError("A move cannot be played over a base clip; fill the frames that it is to take")
    starts = [move.frame_start for move in shot.moves if move.part == "whole"]
    for move in shot.moves:
        name, start = f"The move on frame {move.frame_start}", move.frame_start
        if move.side not in MOVE_SIDES or move.part not in MOVE_PARTS:
            raise LmaikError(f"{name} needs the side {' or '.join(MOVE_SIDES)}, and the part {' or '.join(MOVE_PARTS)}")
        if move.frame_end is not None and not 0 < move.frame_end - start < MAX_FRAMES:
            raise LmaikError(f"{name} must end after it starts, and within {MAX_FRAMES:,} frames")
        if shot.frame_end - start > min(MAX_FRAMES, MAX_SECONDS * shot.fps):
            raise LmaikError(f"{name} is more than {MAX_FRAMES:,} frames or {MAX_SECONDS:,} seconds before the end")
        if move.part == "whole" and starts.count(start) > 1:
            raise LmaikError(f"Two moves start on frame {start}; shift one, or give it to the upper body")


def _check_slider(name: str, value: float | Array, frames: int, low: float = 0, high: float = 1) -> None:
    values = np.asarray(value)
    if values.shape not in ((), (frames,)):
        raise LmaikError(f"{name} needs one value, or one for each of the {frames} frames")
    if not low <= values.min() <= values.max() <= high:
        raise LmaikError(f"{name} must stay between {low:,} and {high:,}")


def _track_fault(track: Track) -> str | None:
    frames = track.frames
    if not len(frames) or track.positions.shape != (len(frames), 3):
        return "need one position of three numbers for each frame"
    if (frames.dtype.kind == "f" and np.count_nonzero(frames % 1)) or np.count_nonzero(frames[1:] <= frames[:-1]):
        return "must be on whole frames, in rising order"
    if track.rotations is not None and track.rotations.shape != (len(frames), 3, 3):
        return "need one 3 by 3 rotation for each frame, or none"
    return None
