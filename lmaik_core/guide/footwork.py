"""Fitting a placed clip's feet and hips to where the body was, and to their keys, without a slide."""

from dataclasses import replace

import numpy as np

from ..maths.layout import outer
from ..maths.rotations import LEVEL, Array, Y, from_yaw, middle, norm
from ..maths.signals import changes, fade, saturate, summed
from ..plan.keys import PathKeys
from ..plan.stances import footprint_of
from ..plan.timeline import Timeline
from ..rig.body import Body
from ..rig.figure import ARMS, HIPS_PATH, LEGS, ON_FLOOR, PATHS
from .aiming import corrections, rig_points
from .clip import BLEND_SECONDS, Clip
from .sequence import Cue, is_low

FOOT_PATHS = range(LEGS.start, LEGS.stop)

_OTHER_STANCE = 0.15  # m: a foot that is further from its place steps there
_SWING = 0.4  # m of its own travel, over which a joint makes up any less


def on_the_ground(own: Timeline, ankle: Array, levels: Array) -> Array:
    """A clip's ankle, where the body stands at some levels. On a mesh, each foot has a level of its own."""
    if not own.terrain.is_level:
        under = own.terrain.level_under(ankle * LEVEL + outer(levels, Y))
        levels = np.where(np.isnan(under), levels, under)
    return ankle + outer(levels, Y)


def on_its_feet(
    body: Body, own: Timeline, clip: Clip, cue: Cue, frames: Array, entry: Array | None, levels: Array
) -> Clip:
    """The clip with feet that start at `entry`, pass through their keys, and end at ease. They shift only in steps."""
    lead, ankles = min(BLEND_SECONDS * own.fps, (len(frames) - 1) / 2), clip.points[:, LEGS]
    rows, shifts = np.arange(len(frames)), np.zeros_like(ankles)
    travel = summed(norm(changes(ankles))) / _SWING

    def askew(places: Array, yaw: float) -> Array:
        """From each foot to its place at ease, about the other."""
        at_ease = footprint_of(body) @ from_yaw(np.array(-yaw))
        return (places[::-1] + at_ease - at_ease[::-1] - places) * LEVEL

    mover, (coming, leaving) = int(travel[-1].argmax()), cue.headings(clip)
    if entry is not None:
        misses = (entry - ankles[0]) * LEVEL
        steps = np.zeros(2, bool)
        if min(norm(askew(ankles[0], coming)[0]), norm(misses[0] - misses[1])) > _OTHER_STANCE:
            steps[mover] = True
            if not is_low(cue.clip.postures[0]):  # the move is taken to the foot that stays
                clip, misses = clip.moved(0.0, misses[1 - mover]), misses - misses[1 - mover]
                ankles = clip.points[:, LEGS]
        stepped, lifts = _steps(rows / lead, steps)
        shifts += misses * np.minimum(1 - stepped, fade(travel, 1, 0))[..., None] + lifts
        shifts[..., 1] += (entry - ankles[0])[:, 1] * fade(rows, lead, 0)[:, None] * own.terrain.is_level
    keys = [own.keys_between(path, frames[0] + (entry is not None), frames[-1]) for path in FOOT_PATHS]
    if not cue.held and not cue.implied:
        ends = ankles[-1] + shifts[-1]
        ways = askew(ends, leaving) * (np.arange(2) == mover)[:, None]
        ways *= min(norm(ways[mover]), norm(askew(ankles[-1], leaving)[0])) > _OTHER_STANCE
        for side, foot in enumerate(keys):
            if frames[-1] in foot.times:
                ways[side] = (foot.positions[-1] - ends[side]) * LEVEL
        stepped, lifts = _steps((rows - rows[-1]) / lead + 1, norm(ways) > 1e-3)
        shifts += ways * stepped[..., None] + lifts * saturate(norm(ways) / _OTHER_STANCE)[:, None]
    points = clip.points + middle(shifts * LEVEL)[:, None] * (np.arange(len(PATHS)) >= HIPS_PATH)[:, None]
    points[:, ARMS] += middle(shifts * LEVEL)[:, None] * (1 - clip.palms[..., None])
    points[:, LEGS] = ankles + shifts
    for side, (times, places, _) in enumerate(keys):
        path, at = points[:, LEGS.start + side], times - frames[0]
        clock = summed(norm(changes(path))) / _SWING + np.maximum(rows / lead * (travel[-1, side] < 1), rows * 1e-6)
        path += corrections(PathKeys(at, places - on_the_ground(own, path, levels)[at]), clock)
    return replace(clip, points=points)


def _steps(shares: Array, steps: Array) -> tuple[Array, Array]:
    """How far (frames, 2) each foot has stepped, one after the other, at shares of the time; and their lifts."""
    done = saturate(shares[:, None] * steps.sum() - (steps.cumsum() - 1)) * steps
    return fade(done, 0, 1), outer(ON_FLOOR * np.sin(np.pi * done) ** 2, Y)


def on_hips_keys(body: Body, own: Timeline, clip: Clip, cue: Cue, frames: Array, levels: Array) -> Clip:
    """The clip through the hips' keys. It is corrected only while they travel, so a seated body stays put."""
    times, places, _ = own.keys_between(HIPS_PATH, cue.first, frames[-1])
    hips, rows = rig_points(body, own, clip)[:, HIPS_PATH] + outer(levels, Y), times - frames[0]
    clock = summed(norm(changes(hips))) / _SWING + (frames - frames[0]) / own.fps * (1e-6 if cue.held else 1)
    clock = np.minimum(clock, clock[rows[-1]] if cue.held and len(rows) else np.inf)
    shifts = corrections(PathKeys(rows, places - hips[rows]), clock)
    carried = np.column_stack([1 - clip.palms, np.zeros((len(frames), 2)), np.ones((len(frames), 3))])
    return replace(clip, points=clip.points + carried[..., None] * shifts[:, None])
