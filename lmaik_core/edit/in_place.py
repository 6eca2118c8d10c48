"""Clips that walk in place, as on a treadmill. A fill has to see them travel, or it brings them to a stand."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ..maths.rotations import Array
from ..motion import Motion
from ..rig.body import Body
from ..shot import Shot
from ..treadmill import belt_velocity
from .clips import rows_of

_MEASURED_SECONDS = 1.0  # on either side of a fill


def filled_on_the_move(body: Body, shot: Shot, clip: Motion, fill: Callable[[Shot, Motion], Motion]) -> Motion:
    """Give the clip the travel that its planted feet imply, `fill` the shot's range, and take the travel out again."""
    assert shot.fill
    first, last = (frame - clip.frame_start for frame in shot.fill)
    span, rows = round(_MEASURED_SECONDS * clip.fps), np.arange(len(clip.heads))
    sides = rows[max(first - span, 0) : first], rows[last + 1 : last + 1 + span]
    steps = [-belt_velocity(body.joints(rows_of(clip, side)) / body.scale, clip.fps) for side in sides if len(side) > 2]
    if not np.any(steps):
        return fill(shot, clip)
    travel = np.column_stack([np.interp(rows, (first, last), ends) for ends in zip(steps[0], steps[-1], strict=True)])
    travel = (travel.cumsum(axis=0) - travel[: first + 1].sum(axis=0)) * body.scale / clip.fps

    def on(frames: Array) -> Array:
        return travel[np.clip(frames - clip.frame_start, 0, len(travel) - 1)]

    tracks = {name: replace(track, positions=track.positions + on(track.frames)) for name, track in shot.tracks.items()}
    poses = (
        replace(one, heads=one.heads + on(one.frame_start + np.arange(len(one.heads)))[:, None]) for one in shot.poses
    )
    made = fill(replace(shot, tracks=tracks, poses=tuple(poses)), replace(clip, heads=clip.heads + travel[:, None]))
    return replace(made, heads=made.heads - travel[:, None])
