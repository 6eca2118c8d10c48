"""A guide from the library: what the whole body did in the examples that are most like the keys."""

import numpy as np

from ..learned.features import RATE
from ..learned.paths import Interpolation
from ..manners.cycle import travel
from ..maths.layout import chunks, outer
from ..maths.rotations import Array, Y, dot, from_axes, identities, inverse, norm, rotate
from ..maths.signals import fade, mix, saturate, shortened, slope, smooth
from ..rig.figure import ARMS, HEAD_PATH, HIPS_PATH, LEGS, PATHS, SEGMENTS, TRUNK
from .guide import Guide
from .library import Library, shipped_library
from .search import Asked, nearest
from .windows import AXES, OFFSETS, POINTS, TAPER, WAVES, carried, centres, speeds

# How much each indexed vector counts in a search: where it is free, and where it is keyed. The chest has only its
# mean place indexed, which keeps a body that sits or lies from being the example for one that stands.
_SAYS = np.array([[0.002, 0.002, 0.6, 0.6, 0.02, 0.08, 0.02, 0.04], [1, 1, 0.6, 0.6, 1, 1, 1, 0.04]])
_STRIDE = 6  # ticks from one asked window to the next
_AT_ONCE = 8  # windows whose distances fit the cache

_TRUNK_JOINS = 0.2, 0.65  # m/s of the keys' vigour
_HAND_JOINS = 0.21, 0.4  # that vigour times the speed of the examples' trunks
_HAND_STIRS = 0.07, 0.16  # m/s of a hand on its likeliest path
_FREE_HAND_SPEEDS = (0.45, 1.3), (0.05, 1.5)  # at those vigours, examples are sought whose free hands move so fast
_FACING_ALIKE = 0.4, 0.7  # the cosine between the examples' hips and the planned facing
_ARM_SWING = 0.4  # of the speed of travel
_RAISED_FOOT, _KICK = (0.2, 0.6), 2  # m, higher than a stair, and how many times the speed of its rise counts
_LATELY_SECONDS, _POSTURE_SECONDS = 0.35, 0.7
_NETWORK_SHARE = 0.25  # of the paths: two guesses together are nearer the truth than either
# For the limbs, the trunk's paths, the hips' axes and the other axes: how much livelier a performance is than its
# nearest examples, as measured on performers who were left out, and the most metres or radians that reviving adds.
_LIVELIER, _MOST_ADDED = np.repeat([[1.5, 1.45, 1.4, 1.8], [0.4, 0.05, 0.15, 0.25]], [4, 3, 2, 12], axis=1)
_MOST_REVIVED = 3
_SHARPENED, _STROKE_SECONDS = 0.8, 0.25  # averages and ticks both blunt a keyed hand's quickest moments


def find_examples(library: Library | None, read: Interpolation) -> Guide | None:
    """The Interpolator's likeliest paths are what is searched for. Calm keys get no guide, and cost no search."""
    plan, ticks, view, likeliest = read.plan, read.ticks, read.view, read.likeliest.points
    points, keyed = ticks.sample(likeliest), ticks.sample(plan.weights)
    vigour = _vigour(read, keyed)
    if not (lively := fade(vigour, *_TRUNK_JOINS)).any():
        return None
    ground = outer(ticks.sample(plan.level), Y)[:, None]
    upright = np.tile(inverse(view.axes)[:, :2], (1, TRUNK.stop, 1))
    own = np.concatenate([points - ground, upright], axis=1)
    says = _SAYS[0] + (_SAYS[1] - _SAYS[0]) * np.pad(keyed, [(0, 0), (0, 1)])
    library = library or shipped_library()
    blend, captured, added = _blended(library, own, says, vigour, ticks.first, ticks.seeds)
    blend[:, POINTS] += _NETWORK_SHARE * (own - blend)[:, POINTS]
    hand_speeds = _lately(_over_walking(speeds(own)[:, ARMS], read))
    leading = keyed[:, ARMS] * fade(hand_speeds, *_TRUNK_JOINS)  # a calm hand, though keyed, only joins in
    found = _revived(blend, captured, own, leading, added)

    def on_frames(vectors: Array) -> Array:
        return ticks.curve(rotate(view.axes[:, None], ticks.closed(view.facing(vectors))))

    axes, rotations = on_frames(found[:, AXES]), identities(len(likeliest), SEGMENTS)
    rotations[:, TRUNK] = from_axes(axes[:, ::2], axes[:, 1::2])
    # Examples that face away from the footsteps, or from each other, would wring the body.
    lively *= _lately(fade(dot(blend[:, AXES.start], own[:, AXES.start]), *_FACING_ALIKE))
    weights = outer(lively, np.ones(len(PATHS)))
    # Beside a wave, an example's other hand is often making a gesture of its own. So a hand joins in only where
    # the trunk is busy, or the networks move that hand too, or the example is a clip that the user has added.
    busy = fade(vigour * _lately(captured[:, HIPS_PATH] + captured[:, HEAD_PATH]), *_HAND_JOINS)
    weights[:, ARMS] *= np.maximum(np.maximum(busy, added)[:, None], fade(hand_speeds, *_HAND_STIRS))
    weights[:, LEGS] = 0
    weights = saturate(ticks.curve(ticks.closed(weights)))
    trunk = outer(weights[:, -1], np.arange(SEGMENTS) < TRUNK.stop)
    return Guide(likeliest + on_frames((found - own)[:, POINTS]), weights, rotations, trunk)


def _lately(values: Array) -> Array:
    return smooth(values, _LATELY_SECONDS * RATE)


def _over_walking(speeds: Array, read: Interpolation) -> Array:
    return np.maximum(speeds - _ARM_SWING * norm(travel(read.view))[:, None], 0)


def _vigour(read: Interpolation, keyed: Array) -> Array:
    """(ticks,) in m/s: how fast the keys move against the body. Kicks and jumps count, and what a walk does not."""
    parts = _over_walking(norm(slope(read.lines)) * RATE * keyed, read)
    lifts = read.ticks.sample(read.plan.lines[:, LEGS, 1] - read.plan.level[:, None])
    lifts = lifts + lifts.min(axis=1, keepdims=True)  # a jump counts from half the height
    parts[:, LEGS] = _KICK * slope(lifts) * RATE * fade(lifts, *_RAISED_FOOT)
    return np.sqrt(_lately((parts**2).sum(axis=1) * read.ticks.sample(1.0 * (read.plan.played == 0))))


def _blended(library: Library, own: Array, says: Array, vigour: Array, first: int, seeds: Array) -> tuple[Array, ...]:
    """The examples' mean ticks (ticks, vectors, 3) and mean speeds, and the share of them that the user has added.

    Each window is faded into the next. Far from anything lively, the ticks are the shot's `own`.
    """
    rows = np.arange(-(first % _STRIDE), len(own) + _STRIDE - 1, _STRIDE)[:, None] + OFFSETS
    rows = rows[vigour[rows.clip(0, len(own) - 1)].max(axis=1) > _TRUNK_JOINS[0]]
    inside, hand_speeds = rows.clip(0, len(own) - 1), np.interp(vigour, *_FREE_HAND_SPEEDS)
    totals, added = np.full(len(own), 1e-9), np.zeros(len(own))
    sums, paces = own * totals[:, None, None], speeds(own) * totals[:, None]
    for part in chunks(len(rows), _AT_ONCE):
        at, taper = inside[part], TAPER * (rows[part] == inside[part])
        asked = Asked(own[at, : len(WAVES)], TAPER @ says[at], hand_speeds[at] @ TAPER)
        found = nearest(library, asked, seeds[at[:, len(OFFSETS) // 2]])
        blends, captured = found.blend(library)
        blends[:, :, POINTS] += centres(asked.windows)
        are_added = found.numbers >= len(shipped_library().middles)
        np.add.at(sums, at, taper[..., None, None] * blends)
        np.add.at(paces, at, taper[..., None] * captured)
        np.add.at(totals, at, taper)
        np.add.at(added, at, taper * (found.shares * are_added).sum(axis=1)[:, None])
    return sums / totals[:, None, None], paces / totals[:, None], added / totals


def _revived(blend: Array, captured: Array, own: Array, leading: Array, added: Array) -> Array:
    """An average moves less than its examples do, so each part's movement is scaled up to their `captured` speeds."""
    wanted, present = _lately(captured), _lately(speeds(blend))
    for values in (wanted, present):  # a segment's two axes must stay square
        values[:, AXES] = (values[:, AXES][:, ::2] + values[:, AXES][:, 1::2]).repeat(2, axis=1)
    gains = (wanted / (present + 1e-6)).clip(1, _MOST_REVIVED)
    gains *= 1 + outer(1 - added, _LIVELIER - 1)  # the user's own clips are as lively as they are meant to be
    apart = blend - carried(blend)
    moving = apart - smooth(apart, _POSTURE_SECONDS * RATE)
    moving[:, ARMS] = mix(moving[:, ARMS], apart[:, ARMS] - smooth(apart[:, ARMS], _STROKE_SECONDS * RATE), leading)
    gains[:, ARMS] *= 1 + _SHARPENED * leading
    apart += shortened((gains - 1)[..., None] * moving, _MOST_ADDED, _MOST_ADDED / 2)
    # Most capture stands on bent knees, and the networks were trained not to. So they may hold the hips higher.
    apart[:, HIPS_PATH, 1] += _lately(np.maximum(_lately((own - apart)[:, HIPS_PATH, 1]), 0))
    return apart + carried(apart)
