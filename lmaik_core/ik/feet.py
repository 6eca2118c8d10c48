"""Feet that lie flat while they rest, and otherwise roll over toes that neither slide nor sink."""

from dataclasses import dataclass, replace
from math import radians

import numpy as np

from ..maths.layout import outer
from ..maths.rotations import (
    LEVEL,
    MIRROR,
    Array,
    Y,
    between,
    blend,
    compose,
    cross,
    dot,
    from_axes,
    from_rotvec,
    from_yaw,
    norm,
    on_ground,
    raised,
    rotate,
    to_yaw,
    unit,
)
from ..maths.signals import fade, locked, mix, saturate, shortened, slope, smooth, smoothstep, soft_limit, widen, wrap
from ..plan.plan import Plan
from ..rig.body import Body
from ..rig.figure import FEET, HIGHEST_HEEL, HIPS_PATH, LEGS, ON_FLOOR
from .aim import turned
from .time_scales import BRISK, GENTLE, INSTANT, QUICK, SLOW

STRAIGHTEST = 0.9985  # of the length of a leg that bears weight

_HEEL_PULL, _STANDING_PULL = 30, 300  # how firmly a toe keeps to its foot's own direction, against 1 in the air
_LOOSEST_LOCK = 0.035, 0.02  # m, and its margin: a moving foot is not wrenched round to keep its toe in place
_MOST_GIVE = 0.025, 0.015  # m, and its margin
_TOE_SINK, _TOE_CLEARANCE = 0.005, 0.003  # m: under its standing height, and over the floor
_STEEPEST_TOES = 0.9  # sine
_TOED_OUT = radians(5) * MIRROR
_ASKEW_TOGETHER, _ASKEW_ALONE = radians(64), radians(70)
_TOED_IN = radians(15), radians(45)
_SQUARING, _PARTING = 0.8, 0.35 * MIRROR  # shares of an angle that are put right
_STRAIGHTEST_ON_TIPTOE = 0.995  # of a leg's length
_STRAIGHT_MARGIN, _MOST_ROUNDED = 0.006, (0.02, 0.01)  # m, and m with its margin
_WALKING_SHARE = 0.7, 0.9  # of the time, a toe is on the ground
_LEAVING_SHARE = 0.25  # of the frames round one on which a heel may rise all the way, its ankle has left
_STEEPEST_HEEL = radians(65)
_KNEE_MARGIN = 0.008  # m
_FAST_FOOT = 1.5, 3.5  # m/s: it can be drawn in until just before it lands, and nobody will see
_ON_ITS_SIDE = 0.55, 0.2  # the sine of a foot's roll
_TOES_BEND_WITHIN = 0.08  # m of the ground
_HEEL_UP, _UPSIDE_DOWN = (0, -0.125), (-0.45, 0.3)  # the sine of a foot's pitch, and the cosine of its tilt
_SOLE_DOWN = 0.35, 0.7  # the cosine of its tilt
_TIPTOE_HEIGHT = 1.5 * ON_FLOOR  # m, give or take ON_FLOOR
_STAYING = 0.4, 0.2  # m/s
_FLATTENING_LEAD = 1.6  # a foot is flat by the time that it bears weight
_NO_LONGER_TOED_IN = 3, 2  # radians
_STEPPING_SHARE = 0.05, 0.3  # of the time, a foot is off the ground
_FULL_HIPS_SLACK, _FULL_HEEL_SLACK = 1 / 3, 1 / 6  # that count as wholly free
_LEAST_AIM = 0.95  # the cosine past which pointing a foot at its thigh gains nothing


@dataclass(frozen=True, eq=False)
class Feet:
    ankles: Array  # (frames, 2, 3)
    rotations: Array  # (frames, 2, 3, 3)
    planted: Array  # (frames, 2): 1 where an ankle rests
    toes_planted: Array  # (frames, 2)
    footing: tuple[Array, Array] | None = None  # on a mesh: the level (frames, 2) that each stands at, and its tilt


def roll_feet(body: Body, plan: Plan, ankles: Array, sketched: Array, planted: Array, toes_rest: Array) -> Feet:
    fps, offsets = plan.timeline.fps, body.toe_offsets / body.scale
    sketched = from_axes(sketched[..., 0], sketched[..., 1])
    heights, toes_planted = ankles[..., 1] - plan.level[:, None], np.maximum(toes_rest, planted)
    # A foot that rests a little above the ground is on its toes; any higher, it is on a stair.
    on_tiptoe = smoothstep(1 - abs(heights - _TIPTOE_HEIGHT) / ON_FLOOR)
    flat = np.maximum(planted, saturate(_FLATTENING_LEAD * smooth(planted, QUICK * fps)) ** 2)
    flat *= 1 - on_tiptoe
    # Nor is a foot laid flat that points its sole away from the ground, as in kneeling or lying.
    flat *= (sole_down := fade(sketched[..., 1, 1], *_SOLE_DOWN))
    yaws, standing = _square_up(ankles, to_yaw(sketched[..., 0]), planted, fps)
    rotations = blend(sketched, from_yaw(yaws), flat)

    to_toes = rotate(rotations, offsets)
    toes, pull = ankles + to_toes, 1 + _HEEL_PULL * planted + _STANDING_PULL * standing
    still = locked(toes, np.minimum(toes_planted[1:], toes_planted[:-1]), QUICK * fps, pull)
    toes = toes + shortened(still - toes, _LOOSEST_LOCK[0] + flat, _LOOSEST_LOCK[1])
    standing_toe = np.minimum(plan.level[:, None], ankles[..., 1]) + offsets[:, 1] - _TOE_SINK
    lowest = np.maximum(
        standing_toe, np.minimum(plan.level, 0)[:, None] - plan.timeline.terrain.ankle_height + _TOE_CLEARANCE
    )
    toes[..., 1] = np.maximum(toes[..., 1], lowest)

    # The rig's foot is not the figure's, so an unkeyed ankle gives way to keep the toe in its place.
    length, reach = norm(offsets) + 1e-12, toes - ankles
    yielding = (
        saturate(plan.gaps.nearest[:, LEGS] / (INSTANT * fps))
        * plan.gaps.freedom[:, LEGS]
        * (1 - planted)
        * smooth(toes_planted, INSTANT * fps) ** 2
    )
    ankles = ankles + yielding[..., None] * shortened(reach - length[:, None] * unit(reach), *_MOST_GIVE)
    ankles[..., 1] = np.maximum(ankles[..., 1], plan.level[:, None] + np.minimum(heights, 0))
    aim = unit(toes - ankles)
    rise = np.minimum(np.maximum(aim[..., 1], (lowest - ankles[..., 1]) / length), _STEEPEST_TOES)
    # Under a heel that is keyed up, toes that rest come down to the ground.
    down = np.maximum((standing_toe + _TOE_SINK - ankles[..., 1]) / length, -_STEEPEST_TOES)
    rise = mix(rise, down, _on_toes(ankles, heights, toes_rest, fps) * sole_down)
    # Round first and then up, or a flat foot would be rolled onto its edge.
    swivels = from_yaw(np.angle(on_ground(aim) * on_ground(to_toes).conj()) * flat)
    rotations = compose(
        between(rotate(swivels, to_toes) / length[:, None], raised(aim, rise)), compose(swivels, rotations)
    )

    for side, segment in enumerate(range(FEET.start, FEET.stop)):
        if turn := plan.turns.get(segment):
            # A foot turns while it is in the air, unless it is to turn on the spot.
            rotations[:, side] = turned(rotations[:, side], turn, (1.0001 - planted[:, side]).cumsum())
    return Feet(ankles, rotations, planted, toes_planted)


def _on_toes(ankles: Array, heights: Array, toes_rest: Array, fps: float) -> Array:
    """(frames, 2): 1 where a foot stays, and is low enough for its toes to bear it."""
    staying = fade(widen(norm(slope(ankles * LEVEL)) * fps, INSTANT * fps), *_STAYING)
    return smooth(toes_rest * staying, INSTANT * fps) * fade(heights, *HIGHEST_HEEL)


def _square_up(ankles: Array, yaws: Array, planted: Array, fps: float) -> tuple[Array, Array]:
    """Feet that stand side by side point the way that an animator drew them: square to their line, a little toed out.

    Returns the feet's yaws (frames, 2), and how much (frames, 1) they stand so.
    """
    off_square = wrap(yaws - to_yaw(ankles[:, 0] - ankles[:, 1])[:, None] - _TOED_OUT)
    askew = (off_square.sum(axis=1) / _ASKEW_TOGETHER) ** 4 + (abs(off_square).max(axis=1) / _ASKEW_ALONE) ** 4
    both = planted.min(axis=1)
    standing = (smooth(both, GENTLE * fps) ** 3 * np.exp(-askew))[:, None]
    # Nor do two planted feet point at each other, as a turn would leave them.
    toed_in = wrap(yaws[:, 1] - yaws[:, 0])
    awkward = (both * fade(toed_in, *_TOED_IN) * fade(toed_in, *_NO_LONGER_TOED_IN))[:, None]
    return yaws - _SQUARING * standing * off_square + outer(awkward[:, 0] * toed_in, _PARTING), standing + awkward


def swinging(plan: Plan, feet: Feet, seconds: float) -> Array:
    """(frames, 2): 1 where a foot is in the air, and at least so long from any key or footfall."""
    from_a_key = plan.gaps.nearest[:, LEGS] / plan.timeline.fps
    return fade(from_a_key, 0, seconds) * plan.gaps.freedom[:, LEGS] * (1 - feet.toes_planted)


def unlock_knees(plan: Plan, feet: Feet, thighs: Array, lengths: Array) -> Feet:
    """A swinging leg is hardly longer than the sketch's `lengths`. Its foot is drawn in, or its knee would snap."""
    legs = feet.ankles - thighs
    drawn_in = shortened(legs, lengths + _KNEE_MARGIN / 2, _KNEE_MARGIN) - legs
    fps = plan.timeline.fps
    fast = fade(norm(slope(feet.ankles)) * fps, *_FAST_FOOT)
    free = np.maximum(swinging(plan, feet, GENTLE), fast * swinging(plan, feet, INSTANT))
    # A foot that pushes off is drawn in gradually, and its heel rises meanwhile.
    free *= saturate(1 + slope(smooth(feet.toes_planted, INSTANT * fps)) * BRISK * fps)
    return replace(feet, ankles=feet.ankles + free[..., None] * drawn_in)


def raise_heels(body: Body, plan: Plan, feet: Feet, thighs: Array) -> Feet:
    """Tip a foot about its toe until its leg reaches, wherever the animator's keys leave the ankle free.

    A heel rises as its foot pushes off, and while it rests only under keyed hips, which cannot dip to spare it.
    """
    fps, whole = plan.timeline.fps, body.limb_lengths[LEGS] / body.scale
    to_ankles = -rotate(feet.rotations, body.toe_offsets / body.scale)
    back = unit((feet.rotations[..., 1] * feet.rotations[..., 1:2, 2] - feet.rotations[..., 2]) * LEVEL)
    to_thighs = thighs - feet.ankles + to_ankles
    foot, behind_toe = norm(to_ankles), dot(to_thighs, back)
    present, at_thigh = np.arctan2(to_ankles[..., 1], dot(to_ankles, back)), np.arctan2(to_thighs[..., 1], behind_toe)

    def tip_for(legs: Array) -> Array:
        """The ankle goes round the toe, so the law of cosines says how nearly it must point at the thigh."""
        in_plane = np.hypot(to_thighs[..., 1], behind_toe)
        cosine = (dot(to_thighs, to_thighs) + foot**2 - legs**2) / (2 * foot * in_plane + 1e-9)
        return np.maximum(np.minimum(at_thigh - np.arccos(cosine.clip(-1, _LEAST_AIM)), _STEEPEST_HEEL) - present, 0)

    leaving = np.maximum(fade(smooth(1 - feet.planted, BRISK * fps), 0, _LEAVING_SHARE), 1 - feet.planted)
    angles = tip_for(_unsnapped(feet, thighs, whole, fps)) * leaving * fade(behind_toe, 0, -ON_FLOOR)
    if (keyed_hips := 1 - saturate(plan.slack[:, HIPS_PATH, None] / _FULL_HIPS_SLACK)).any():
        lifted = smooth(1 - feet.planted.min(axis=1, keepdims=True), SLOW * fps)
        may_rise = keyed_hips * np.interp(lifted, _STEPPING_SHARE, (0, 1))
        # Widened before it is blurred, so that the blur takes nothing from the peak.
        needed = widen(tip_for(_STRAIGHTEST_ON_TIPTOE * whole) * may_rise, 2 * INSTANT * fps)
        angles = np.maximum(angles, smooth(needed, INSTANT * fps) * np.maximum(may_rise, 1 - feet.planted))
    angles *= saturate(plan.heel_slack / _FULL_HEEL_SLACK)
    turns = from_rotvec(angles[..., None] * cross(back, Y))
    return replace(
        feet, ankles=feet.ankles + rotate(turns, to_ankles) - to_ankles, rotations=compose(turns, feet.rotations)
    )


def _unsnapped(feet: Feet, thighs: Array, whole: Array, fps: float) -> Array:
    """The legs' lengths, with a walk's peaks rounded off. Near straight, a corner of millimetres flicks the knee."""
    lengths = norm(thighs - feet.ankles)
    walking = fade(smooth(feet.toes_planted.max(axis=1, keepdims=True), SLOW * fps), *_WALKING_SHARE)
    peaks = soft_limit(np.maximum(lengths - smooth(lengths, QUICK * fps), 0), *_MOST_ROUNDED)
    return soft_limit(lengths - walking * peaks, STRAIGHTEST * whole, _STRAIGHT_MARGIN)


def toe_rotations(body: Body, feet: Array, ankles: Array, level: Array, fps: float) -> Array:
    """(frames, 2, 3, 3): the toes stay level with the ground while the heel comes up behind them."""
    offsets = body.toe_offsets / body.scale
    clearance = ankles[..., 1] + dot(feet[..., 1, :], offsets) - offsets[:, 1] - level[:, None]
    bend = fade(clearance, _TOES_BEND_WITHIN, 0) * fade(feet[..., 1, 2], *_HEEL_UP)
    upright = fade(feet[..., 1, 1], *_UPSIDE_DOWN)
    bend *= upright * smooth(upright, BRISK * fps)
    bend *= fade(abs(feet[..., 1, 0]), *_ON_ITS_SIDE)
    return blend(feet, from_yaw(to_yaw(feet[..., 0])), bend)
