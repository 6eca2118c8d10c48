"""Solving only those frames of a long take that an edit reaches."""

from collections.abc import Iterator
from dataclasses import replace
from math import ceil
from typing import Any

import numpy as np

from ..maths.layout import copy
from ..maths.rotations import Array, norm
from ..maths.signals import along_time, widen
from ..misses import find_misses
from ..motion import Motion
from ..plan.checks import check_shot
from ..plan.keys import SHUFFLE
from ..plan.timeline import beginning, lay_out
from ..rig.body import Body
from ..shot import Shot, Track
from .excerpts import Solved, Solver, Span, cut_out, is_certain, is_divisible, with_curves

# An edit is felt for about half of this, and so is a cut. The second is for when the first is too short.
_MARGIN_SECONDS = 6.5, 12.0
_SEAM_SECONDS = 0.35  # on either side of a seam, the old frames and the new must agree
# m by which they may differ, at a joint or so far from one. Two edits may share a seam, and stay within a millimetre.
_SEAM_GAP, _BONE_LENGTH = 4e-4, 0.15
_LARGEST_SHARE = 0.6  # of a take: a longer excerpt saves too little to be worth the risk of solving twice


def solve_edit(before: Solved, shot: Shot, solve: Solver) -> Motion | None:
    """The take after an edit, within a millimetre of a whole solve; or None if the edit may be felt too far.

    An excerpt is solved round the edit, and spliced in only where it has come to agree with the take on both sides.
    """
    body, old = before.body, before.shot
    check_shot(body, shot)
    if any(not is_divisible(one) or one.loop or one.route is not None or one.facing is not None for one in (old, shot)):
        return None
    if not (edit := _edited_frames(old, shot)):
        return None
    whole, origin = _setting(body, shot)
    if (whole, origin) != _setting(body, old) or beginning(shot) != beginning(old):
        return None
    for seconds in _MARGIN_SECONDS:
        half = seconds * shot.fps / 2
        first, last = np.clip(_widened(_with_whole_gaps(body, shot, _widened(edit, half)), half), *whole).tolist()
        is_known = all(is_certain(before, name, track, (first, last)) for name, track in shot.tracks.items())
        if not is_known or last - first > _LARGEST_SHARE * (shot.frame_end - shot.frame_start):
            break
        excerpt = solve(body, replace(cut_out(before, shot, (first, last)), cut_from=beginning(shot)))
        if motion := _spliced(before, excerpt, edit, whole):
            return replace(motion, misses=find_misses(body, shot, motion))
    return None


def _widened(span: Span, frames: float) -> Span:
    return span[0] - ceil(frames), span[1] + ceil(frames)


def _setting(body: Body, shot: Shot) -> tuple[Span, list[float]]:
    """What every frame depends on: the frames that are solved, which may exceed those that are baked, and the floor."""
    timeline = lay_out(body, shot)
    first = shot.frame_start - timeline.baked.start
    return (first, first + timeline.frames - 1), timeline.terrain.origin.tolist()


def _edited_frames(old: Shot, new: Shot) -> Span | None:
    """From the key before the first difference to the key after the last. None if it is not of some frames only."""
    curves: list[Any] = []
    bare = [
        vars(with_curves(shot, curves.append)) | {"tracks": shot.tracks.keys(), "style": None} for shot in (old, new)
    ]
    if bare[0] != bare[1]:
        return None
    frames = np.arange(new.frame_start, new.frame_end + 1)
    pairs = zip(curves[: len(curves) // 2], curves[len(curves) // 2 :], strict=True)
    edited = [frames[np.broadcast_to(np.not_equal(*pair), frames.shape)] for pair in pairs]
    edited += [_edited_keys(old.tracks[name], track) for name, track in new.tracks.items()]
    found = np.concatenate(edited)
    return (int(found.min()), int(found.max())) if len(found) else None


def _edited_keys(old: Track, new: Track) -> Array:
    """The frames of keys that differ, and of their neighbours."""
    frames = np.union1d(old.frames, new.frames)
    table = np.full((2, len(frames), 12), np.inf)
    for rows, track in zip(table, (old, new), strict=True):
        keys = frames.searchsorted(track.frames)
        rows[keys, :3] = track.positions
        if track.rotations is not None:
            rows[keys, 3:] = np.nan_to_num(track.rotations.reshape(-1, 9), nan=np.inf)
    differs = (table[0] != table[1]).any(axis=1) | (old.path != new.path)
    return frames[widen(differs * 1.0, 1) > 0]


def _with_whole_gaps(body: Body, shot: Shot, span: Span) -> Span:
    """A movement from one key to the next cannot be cut in two, though a hold can."""
    ends = [*span]
    for track in shot.tracks.values():
        for start, end, moves in _gaps(track, body.scale):
            crossing = moves & (start < span[1]) & (end > span[0])
            ends += [*start[crossing], *end[crossing]]
    return int(min(ends)), int(max(ends))


def _gaps(track: Track, scale: float) -> Iterator[tuple[Array, Array, Array | bool]]:
    moves = (norm(np.diff(track.positions, axis=0)) > SHUFFLE * scale) | (track.path == "loose")
    yield track.frames[:-1], track.frames[1:], moves
    if turned := track.rotation_keys():
        yield turned[0][:-1], turned[0][1:], True


def _spliced(before: Solved, excerpt: Motion, edit: Span, whole: Span) -> Motion | None:
    old, first, last = before.motion, excerpt.frame_start, excerpt.frame_start + len(excerpt.heads) - 1
    frames = np.arange(max(first, old.frame_start), min(last + 1, old.frame_start + len(old.heads)))
    theirs, ours = (slice(frames[0] - start, frames[-1] + 1 - start) for start in (old.frame_start, first))
    gaps = norm(old.heads[theirs] - excerpt.heads[ours]).max(axis=1) / before.body.scale
    turned = abs(old.turns[theirs] - excerpt.turns[ours]).max(axis=(1, 2, 3))
    gaps = widen(np.maximum(gaps, _BONE_LENGTH * turned), _SEAM_SECONDS * old.fps)

    # An end of the take needs no seam.
    kept = np.ones(len(frames), bool)
    for way, outside, is_cut in ((1, frames < edit[0], first > whole[0]), (-1, frames > edit[1], last < whole[1])):
        if is_cut:
            if gaps[outside].min(initial=np.inf) > _SEAM_GAP:
                return None
            kept &= way * (frames - frames[outside][gaps[outside].argmin()]) >= 0
    spliced: dict[str, Any] = {}
    for name in ("turns", "heads", "contacts", "grips"):
        if (values := getattr(old, name)) is not None:
            spliced[name] = copy(values)
            np.copyto(spliced[name][theirs], getattr(excerpt, name)[ours], where=along_time(kept, values))
    return replace(old, **spliced)
