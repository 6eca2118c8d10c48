"""A take that starts on one cycle or ends on another, as a start, a stop or a turn does in a game."""

from dataclasses import replace

import numpy as np

from ..maths.rotations import LEVEL, on_ground, to_yaw
from ..motion import Motion
from ..plan.routes import end_shares, points_at, way_at
from ..rig.body import Body
from ..rig.figure import HIPS
from ..shot import Shot
from .clips import placed, rows_of

LEAD_SECONDS = 0.3  # of each cycle lie outside the take, so that the speeds agree and not only the poses


def with_joins(body: Body, shot: Shot) -> Shot:
    """With pose keys from those cycles, at the ends of its route and its facing. A cycle begins where the rig rests."""
    poses = [_at_end(body, shot, cycle, end) for end, cycle in ((0, shot.starts_on), (-1, shot.ends_on)) if cycle]
    return replace(shot, poses=(*poses, *shot.poses), starts_on=None, ends_on=None)


def _at_end(body: Body, shot: Shot, cycle: Motion, end: int) -> Motion:
    hips, lead = body.joints(rows_of(cycle, [0, -1 - end]))[:, HIPS], round(LEAD_SECONDS * shot.fps)
    place, yaw = body.stance, np.array(0.0)
    if shot.route is not None:
        share = end_shares(shot.route_progress)[end]
        place = points_at(shot.route, share)
        yaw = np.angle(way_at(on_ground(shot.route), share)) - to_yaw(body.facing[:, 0])
    if shot.facing is not None:
        yaw = np.radians(np.ravel(shot.facing)[end])
    part = rows_of(cycle, slice(lead + 1) if end else slice(-lead - 1, None))
    part = placed(part, yaw, (body.stance + hips[1] - hips[0]) * LEVEL, place * LEVEL)
    return replace(part, frame_start=shot.frame_end if end else shot.frame_start + 1 - len(part.heads))
