"""A walk or a run that is taken along a route.

The clip is played as far as the body has gone, and then its straight way is bent onto the route. A planted foot has one
place along that way, so it has one place on the route too.
"""

from dataclasses import replace

import numpy as np

from ..errors import LmaikError
from ..maths.layout import copy, outer
from ..maths.rotations import LEVEL, Array, Y, from_axes, from_yaw, norm, off_ground, on_ground, rotate
from ..maths.signals import changes, lerp, slope, trend, unwrap
from ..motion import Motion
from ..plan.routes import along_line, way_at
from ..plan.terrain import TRACE_SPACING, survey
from ..rig.body import Body
from ..rig.figure import ENDS, FEET, HIPS, LEGS, TOES
from ..shot import Shot
from .clips import played, tree_of, turned, unchanged
from .reach import reach

_STRIDE_SCALES = 0.6, 1.12  # a longer stride would stretch the legs straight
_ROUNDING, _RUN_OUT = 0.2, 3.0  # m: of a corner or a stair, and past each end of the route for the feet
_PACE_SECONDS = 0.3
_LEAST_STRIDE = 0.1  # m in one turn of the clip


def carried(body: Body, shot: Shot, route: Array, cycle: Motion) -> Motion:
    """`cycle` travels, and ends in the pose in which it began. The result is on the shot's frames."""
    first, last = body.joints(cycle)[[0, -1], HIPS] * LEVEL
    if (stride := float(norm(last - first))) < _LEAST_STRIDE * body.scale:
        raise LmaikError("A route carries only a base clip that walks or runs; clear the route, or choose another clip")
    count, period, length = shot.frame_end - shot.frame_start + 1, len(cycle.heads) - 1, _length(route)
    shares = np.linspace(0, 1, count) if shot.route_progress is None else np.broadcast_to(shot.route_progress, count)
    gone, steps = length * (shares - shares[0]), abs(changes(shares)) * length

    # People go faster by longer steps and by quicker ones, about equally.
    scale = float(np.clip(np.sqrt((steps**2).sum() / (steps.sum() + 1e-9) * period / stride), *_STRIDE_SCALES))
    if shot.loop and gone[-1]:
        cycles = abs(gone[-1]) / stride
        scale = cycles / max(np.ceil(cycles / _STRIDE_SCALES[1]), round(cycles / scale))
    way, (laps, within) = on_ground(last - first) / stride, np.divmod(gone / scale, stride)
    # The clip's own pace may be uneven, as when it begins by standing.
    passed = trend((on_ground(body.joints(cycle)[:, HIPS] - first) / way).real, _PACE_SECONDS * cycle.fps)
    times = laps * period + np.interp(within, np.maximum.accumulate(passed), np.arange(period + 1))
    clip = _at_times(body, cycle, times, last - first)

    # As the clip's own way sees them, the real part of a place is how far along it is.
    joints = body.joints(clip)
    seen = on_ground(joints - first) / way
    along = np.column_stack([gone / scale, seen[:, FEET].real])
    places, yaws = _on_route(body, shot, route, length * shares[0] + scale * along)
    turns = from_yaw(yaws - np.angle(way))
    pivots = first + off_ground(along * way)

    def moved(points: Array, by: int | slice) -> Array:
        return places[:, by] + rotate(turns[:, by], points - pivots[:, by])

    bent = replace(
        clip, turns=turns[:, :1] @ clip.turns, heads=moved(clip.heads, slice(1)), frame_start=shot.frame_start
    )
    ends, feet = copy(body.joints(bent)[:, ENDS]), unchanged(count)
    ends[:, LEGS] = moved(joints[:, FEET], slice(1, None))
    feet[:, FEET] = feet[:, TOES] = from_yaw(yaws[:, 1:] - yaws[:, :1])
    return reach(body, turned(body, bent, feet), ends, np.broadcast_to([0.0, 0, 1, 1], (count, 4)), np.ones(count))


def _length(route: Array) -> float:
    return float(abs(changes(on_ground(route))).sum())


def _at_times(body: Body, cycle: Motion, times: Array, travel: Array) -> Motion:
    """At fractional frames from its first."""
    tree, whole = tree_of(body, cycle.bones), np.floor(times).astype(int)
    pairs = played(cycle, cycle.frame_start + np.column_stack([whole, whole + 1]).ravel(), travel)
    turns, offsets = (lerp(values, 2 * np.arange(len(times)) + times - whole) for values in tree.local(pairs))
    return tree.world(replace(pairs, grips=None), from_axes(turns[..., 0], turns[..., 1]), offsets)


def _on_route(body: Body, shot: Shot, route: Array, distances: Array) -> tuple[Array, Array]:
    """The places, as high as the ground has risen, and the yaws. Past its ends a route goes straight on, or repeats."""
    line, length, spacing = on_ground(route), _length(route) + 1e-9, TRACE_SPACING * body.scale
    ends, ways = line[[0, -1]], way_at(line, np.array([0, 1]))
    along = np.arange(-_RUN_OUT * body.scale, length + _RUN_OUT * body.scale, spacing)
    if shot.loop:
        laps, within = np.divmod(along / length, 1)
        turn, onwards = ways[1] / ways[0], along_line(line, within)
        turn = turn if abs(ends[1] - ends[0]) > spacing else 1
        places = np.where(laps < 0, ends[0] + (onwards - ends[1]) / turn, ends[1] + (onwards - ends[0]) * turn)
        places = np.where(laps == 0, onwards, places)
    else:
        places = along_line(line, along / length) + ways[0] * along.clip(max=0) + ways[1] * (along - length).clip(0)
    terrain, heights = survey(body, shot, {}), np.zeros(len(along))
    if not terrain.is_level:
        levels = terrain.draped(terrain.to_figure(off_ground(along_line(line, along / length))))[:, 1]
        heights = terrain.to_world(outer(levels, Y))[:, 1] - body.stance[1]
    places, heights = (trend(values, _ROUNDING / TRACE_SPACING) for values in (places, heights))
    yaws = unwrap(np.angle(slope(places)))
    places, heights, yaws = (np.interp(distances, along, values) for values in (places, heights, yaws))
    return off_ground(places) + outer(heights, Y), yaws
