"""Keys that go down to the floor, rise from it or crawl take their way from the built-in move most like them."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ..maths.layout import outer
from ..maths.rotations import LEVEL, Array, Y, compose, from_axes, from_yaw, norm, off_ground, on_ground, unit
from ..maths.signals import changes, fade, mix, summed, wrap
from ..plan.keys import FREE_FROM
from ..plan.plan import Plan
from ..plan.postures import ON_THE_FLOOR, is_on_the_floor, keyed_spine
from ..plan.relief import flattened
from ..plan.stances import footprint_of
from ..plan.timeline import HIGHEST_HIPS, Timeline
from ..rig.body import Body
from ..rig.figure import ARMS, HEAD_PATH, HIPS, HIPS_PATH, LEGS, LIMB_PATHS, ON_FLOOR, PATH_NAMES, TRUNK_PATHS
from .aiming import rig_points
from .clip import BLEND_SECONDS, FPS, PALM, Clip
from .moves import built_in_moves
from .sequence import Cue, haste, is_low, last_led

_TRUNK = 0.6  # m from the hips to the head
_WEIGHTS = np.array([0.3, 0.3, 0.3, 0.3, 1, 0, 1])  # of each path, in how like the keys a move is
_FREE_FOOT_WEIGHT = 0.12  # where the plan would have them
_FARTHEST = 0.6  # m on average: keys that are further from every move are left to the networks
_SAME_POSE, _OF_THE_TRUNK = 0.15, [0, 1, 3]  # m between postures, in all but the knee, which keys seldom tell
_CARRIED = 0.3  # m: a hand or a move that goes less far along the floor does not crawl


class _Ends(NamedTuple):
    """What is asked of the body at both ends of a gap, as on level ground."""

    points: Array  # (2, PATHS, 3)
    known: Array  # (2, PATHS): keyed, or left there by what came before
    seen: Array  # the points, with the trunk on the figure's proportions
    weights: Array  # (2, PATHS)
    lefts: Array  # (2,) level, as complex numbers


def floor_cues(body: Body, own: Timeline, make_plan: Callable[[Timeline], Plan]) -> list[Cue]:
    """A cue for each gap between keys of the hips that has the body on the floor, already placed on those keys."""
    if "hips" not in own.tracks:
        return []
    flat = flattened(own)
    frames, places, _ = flat.keys_between(HIPS_PATH, 0, own.frames)
    down = {frame for frame in frames[places[:, 1] < HIGHEST_HIPS].tolist() if is_on_the_floor(flat, frame)}
    gaps = [gap for gap in pairwise(frames.tolist()) if gap[1] - gap[0] >= BLEND_SECONDS * own.fps and down & {*gap}]
    if not (gaps := [(frame, frame) for frame in down] if len(frames) == 1 else gaps):
        return []
    plan, cues = make_plan(own), list[Cue]()
    trunk = np.array([keys.at(frames) for name in PATH_NAMES[TRUNK_PATHS] if (keys := own.keys(name))])
    leaves = np.append(frames[:-1][norm(np.diff(trunk, axis=1)).max(axis=0) > FREE_FROM], own.frames - 1)
    for first, last in gaps:
        before = cues[-1] if cues and cues[-1].end >= first else None
        if (not before or before.end == first) and (cue := _cue(body, flat, plan, np.array([first, last]), before)):
            stays = is_low(cue.clip.postures[-1])  # until the trunk's keys leave that pose
            cues.append(replace(cue, end=int(leaves[leaves.searchsorted(last)])) if stays else cue)
    return cues


def _cue(body: Body, flat: Timeline, plan: Plan, gap: Array, before: Cue | None) -> Cue | None:
    ends, keyed_hands = _asked(body, flat, plan, gap, before)
    first, last = int(gap[0]), int(max(gap[1], gap[0] + 1))
    if not (clip := _best_match(ends, (last - first) / flat.fps)):
        return None
    left_alone = (*np.flatnonzero(keyed_hands).tolist(), *range(TRUNK_PATHS.start, TRUNK_PATHS.stop))
    return Cue(_through(body, flat, clip, ends), first, last, last, implied=True, left_alone=left_alone)


def _asked(body: Body, flat: Timeline, plan: Plan, gap: Array, before: Cue | None) -> tuple[_Ends, Array]:
    """The ends of a gap, and which hands (2,) follow the animator's keys: any that is keyed, unless it crawls."""
    points = plan.lines[gap] - outer(plan.level[gap], Y)[:, None]
    known = np.array([[flat.is_keyed(name, frame) for name in PATH_NAMES] for frame in gap])
    if before:
        left = rig_points(body, flat, before.clip)[-1]
        points[0, LIMB_PATHS] = mix(left, points[0], 1.0 * known[0])[LIMB_PATHS]
    crawls = (points[:, ARMS, 1].max(axis=0) < ON_THE_FLOOR / 2) & (norm(changes(points[:, ARMS])[0]) > _CARRIED)
    keyed_hands = plan.weights[gap[0] : gap[1] + 1, ARMS].any(axis=0) & ~(crawls & known[:, ARMS].all(axis=0))
    known[:, HIPS_PATH] = True
    known[0, LIMB_PATHS] |= bool(before)
    known[0, LEGS] |= last_led(flat, gap[0]) >= 0 or not is_on_the_floor(flat, gap[0])
    known[:, ARMS] &= ~keyed_hands

    seen, weights = points.copy(), _WEIGHTS * known
    seen[:, HIPS_PATH] -= (body.rest[HIPS] - body.root) / body.scale * Y
    seen[:, HEAD_PATH] = seen[:, HIPS_PATH] + _TRUNK * np.array([keyed_spine(flat, frame) for frame in gap])
    weights[:, LEGS], weights[:, HEAD_PATH] = np.maximum(weights[:, LEGS], _FREE_FOOT_WEIGHT), _WEIGHTS[HEAD_PATH]
    return _Ends(points, known, seen, weights, 1j * np.exp(1j * plan.yaws[gap])), keyed_hands


def _through(body: Body, flat: Timeline, clip: Clip, ends: _Ends) -> Clip:
    """The clip with both ends on their keys. A path is corrected only while it travels, so no contact slides."""
    poses, own = clip.points[[0, -1]], rig_points(body, flat, clip)[[0, -1]]
    yaw, shift, _ = _fit(poses, _lefts(clip), ends)
    yaws = _fit(poses[:, None], _lefts(clip)[:, None], _Ends(*(part[:, None] for part in ends)))[0]
    turned = own @ from_yaw(-yaws)  # a free limb keeps its place about the hips
    wanted = np.where(ends.known[..., None], ends.points, turned + (ends.points - turned)[:, HIPS_PATH, None] * LEVEL)
    if not (ends_low := is_low(clip.postures[-1])):
        under = ends.points[1, HIPS_PATH] * LEVEL + footprint_of(body) @ from_yaw(-yaws[1] - clip.yaw(-1))
        wanted[1, LEGS] = mix(under, wanted[1, LEGS], 1.0 * ends.known[1, LEGS])
    misses = wanted - own @ from_yaw(-yaw) - shift
    misses[:, TRUNK_PATHS] = misses[:, HIPS_PATH, None]

    clip = clip.moved(yaw, shift)
    gone, ways = _gone(clip), norm(changes(clip.points)).sum(axis=0)
    points = clip.points + misses[0] + gone[..., None] * (misses[1] - misses[0])
    # A limb takes its keys' heights only near them, and the floor's on the way.
    shares = np.array([1 - gone, gone])
    near = shares * fade((1 - shares) * ways, _CARRIED, 0)
    heights = clip.points[..., 1] + (near * misses[:, None, :, 1]).sum(axis=0)
    points[:, LIMB_PATHS, 1] = np.maximum(heights[:, LIMB_PATHS], (PALM, PALM, 0, 0))
    # A foot stays if its keys hold it, or if it is already about where a low pose would have it.
    stays = ends.known[0] & (norm(wanted[1] - wanted[0]) < np.where(ends.known[1], FREE_FROM, _CARRIED * ends_low))
    points[:, LEGS] = mix(points[:, LEGS], wanted[:1, LEGS], stays[None, LEGS])
    turning = from_yaw(np.interp(gone[:, HIPS_PATH], (0, 1), wrap(yaws - yaw)))
    return replace(clip, rotations=compose(turning[:, None], clip.rotations), points=points)


def _best_match(asked: _Ends, seconds: float) -> Clip | None:
    """The move whose ends and length are most like those asked for, or None if it does not go down to the floor."""
    clips, ends, own_lefts = _candidates()
    ways = (ends[:, 1, HIPS_PATH] - ends[:, 0, HIPS_PATH]) * LEVEL
    turns = (norm(changes(asked.seen)[0, HIPS_PATH] * LEVEL) / (norm(ways) + 1e-9)).clip(0.7, 2 * seconds + 1)
    is_cycle = (norm(ways) > _CARRIED) & (abs(ends[:, 1] - ends[:, 0])[:, TRUNK_PATHS, 1].max(axis=1) < ON_FLOOR)
    turns = np.where(is_cycle, turns, 1)
    repeats = np.ceil(turns - 0.1).astype(int)  # steps can be shortened more than they can be lengthened
    ends = ends + outer(turns - 1, np.arange(2))[..., None, None] * ways[:, None, None]
    apart = _fit(ends, own_lefts, asked)[2]
    lengths = np.array([len(clip) for clip in clips]) * repeats / FPS
    # A fall cannot be slowed down, so the faster the hips drop, the more that counts.
    drops = np.array([-changes(clip.points[:, HIPS_PATH, 1]).min() * FPS for clip in clips])
    mistimed = haste(lengths, seconds) * (lengths * FPS > 2) * (1 + drops.clip(0) * (lengths < seconds))
    best = int((apart + mistimed).argmin())
    is_down = clips[best].palms.max() > 0.5 or clips[best].postures[:, 0].min() < ON_THE_FLOOR
    return _repeated(clips[best], int(repeats[best])) if is_down and apart[best] < _FARTHEST else None


def _fit(own: Array, own_lefts: Array, asked: _Ends) -> tuple[Array, Array, Array]:
    """The yaw and the shift that take some poses (..., ends, PATHS, 3) nearest to those asked for, and how near."""
    seen, weights, lefts = asked.seen, asked.weights, asked.lefts

    def mean(values: Array) -> Array:
        return (values * weights).sum(axis=(-2, -1), keepdims=True) / weights.sum(axis=(-2, -1), keepdims=True)

    ours, theirs = on_ground(own), on_ground(seen)
    centres = mean(ours), mean(theirs)
    ours, theirs = ours - centres[0], theirs - centres[1]
    facing = (lefts * own_lefts.conj()).mean(axis=-1)[..., None, None] * _TRUNK**2 / 4
    turn = np.exp(1j * np.angle(mean(theirs * ours.conj()) + facing))
    squares = mean(abs(ours * turn - theirs) ** 2 + 3 * (own - seen)[..., 1] ** 2)  # heights tell poses apart best
    squares += _TRUNK**2 / 4 - (facing / turn).real
    shift = centres[1] - turn * centres[0]
    return np.angle(turn[..., 0, 0]), off_ground(shift[..., 0, 0]), np.sqrt(squares[..., 0, 0])


def _lefts(clip: Clip) -> Array:
    return unit(clip.rotations[[0, -1], HIPS, :, 0] * LEVEL) @ np.array([1j, 0, 1])


@cache
def _candidates() -> tuple[list[Clip], Array, Array]:
    """Every move with a low end, and each such end held; with their ends, and their lefts.

    Of those that hold one pose or repeat one crawl, only the shortest is kept. A dragged key would flick between them.
    """
    moves = [move.clip for move in built_in_moves() if any(map(is_low, move.clip.postures[[0, -1]]))]
    # Last poses come first, since those were chosen to be held.
    poses = [clip.rows(np.array([end, end])) for end in (-1, 0) for clip in moves if is_low(clip.postures[end])]
    clips: list[Clip] = []
    for clip in poses + sorted(moves, key=len):
        if not any(_is_alike(clip, kept) for kept in clips):
            clips.append(clip)
    return clips, np.array([clip.points[[0, -1]] for clip in clips]), np.array([*map(_lefts, clips)])


def _is_alike(clip: Clip, other: Clip) -> bool:
    """Whether both begin and end in one pose, and both go forwards, or backwards, or nowhere."""
    postures = np.concatenate([one.postures[[0, -1]] for one in (clip, other)])[:, _OF_THE_TRUNK]
    ahead = np.array([one.points[-1, HIPS_PATH, 2] - one.points[0, HIPS_PATH, 2] for one in (clip, other)])
    ways = np.sign(ahead) * (abs(ahead) > _CARRIED)
    return bool(ways[0] == ways[1] and norm(postures - postures[0]).max() < _SAME_POSE)


def _repeated(cycle: Clip, times: int) -> Clip:
    """A cycle played several times. Each path is corrected while it travels, so that the turns join."""
    if times == 1:
        return cycle
    turns, rows = np.divmod(np.arange(times * (len(cycle) - 1) + 1), len(cycle) - 1)
    ways, ramp = cycle.points[-1] - cycle.points[0], np.linspace(0, 1, len(cycle))[:, None, None, None]
    points = cycle.points + _gone(cycle)[..., None] * (ways[HIPS_PATH] * LEVEL - ways)
    columns = cycle.rotations + ramp * (cycle.rotations[0] - cycle.rotations[-1])
    closed = replace(cycle, rotations=from_axes(columns[..., 0], columns[..., 1]), points=points)
    return closed.rows(rows).moved(0.0, outer(turns, ways[HIPS_PATH] * LEVEL))


def _gone(clip: Clip) -> Array:
    """(frames, PATHS): the share of its way that each path has behind it."""
    gone = summed(norm(changes(clip.points)) + 1e-6)
    return gone / gone[-1]
