"""Where the body stands when no foot key says: it stays put until the other keys carry it away, and then follows."""

from bisect import bisect_left
from dataclasses import dataclass, replace

import numpy as np

from ..maths.rotations import LEVEL, Array, Y, cross, from_yaw, norm, off_ground, on_ground, to_yaw
from ..maths.signals import changes, mix, runs, widen, wrap
from ..rig.body import Body
from ..rig.figure import ARMS, AT_EASE, FEET, HIPS, HIPS_PATH, LEGS, ON_FLOOR, PATH_NAMES, PATHS, TRUNK_PATHS
from .keys import SHUFFLE, PathKeys
from .postures import posture_at
from .routes import along_line, traced, way_at
from .timeline import FOOT_NAMES, OBEYED, Timeline

# How far (m) each path's key may be from the middle of the stance before the feet follow: free feet, and feet that
# hold a key of their own. A hand has its arm's length more.
_SLACKS = np.array([[0.15, 0.15, 0.55, 0.55, 0.3, 0.4, 0.55], [0.7, 0.7, 1.15, 1.15, 0.5, 0.7, 0.95]])
_SINKING_SLACKS = np.array([0, 0, 0, 0, 0.5, 0.8, 1.0])  # m more for a trunk that sinks, to a seat or the floor
_SINKS_FROM = 0.06  # m under its standing height
_SAT_DOWN = 0.2  # m that a trunk sinks or rises from one key to the next
_AWKWARD = 0.35  # m: a shot that starts low leaves its feet where the rig stands, unless their place is so far off
_ON_THE_SPOT = 0.6  # m: a foot's first or last key that is so near the route's end is where it starts or stops
_TURN_SLACK = np.radians(55)
_UNFOLDED_HANDS = 0.36  # m: hands nearer than this may be folded, and say nothing of the heading
_FACES_TRAVEL_FROM = 1.5  # m
_TIPTOE = 0.9  # m: the highest that hips can be with the feet on the floor
_AT_HAND = np.array([[0.2, 0, 0.28], [-0.2, 0, 0.28]])
_SAMPLE_SECONDS, _LONE_KEY_SECONDS = 0.7, 0.2
_EASY_SPEED, _TOP_SPEED = 1.1, 3.5  # m/s: at which a body sets off for a key, and past which held feet do not try
_SETTING_OFF_SECONDS, _TURN_LEAD_SECONDS = 0.9, 0.3


@dataclass(frozen=True, eq=False)
class Stance:
    time: float
    centre: Array
    yaw: float
    passing: bool = False  # the body goes through it without a stop


@dataclass(frozen=True, eq=False)
class _Leaders:
    """The keys of every path, on every frame."""

    points: Array  # (frames, PATHS, 3)
    keyed: Array  # (frames, PATHS): obeyed, and between its first key and its last
    on_key: Array  # (frames, PATHS)


def key_free_feet(body: Body, timeline: Timeline, left: Array) -> tuple[list[PathKeys], list[Stance]]:
    """Both feet's keys over the whole timeline, and the stances that the body passes through between them.

    `left` (frames, 3) points to the body's left where rotation keys say so, and is zero elsewhere.
    """
    own, last = [timeline.keys(name) for name in FOOT_NAMES], timeline.frames - 1
    feet_keyed = np.array([timeline.keyed(name) for name in FOOT_NAMES]).T
    others_keyed = np.any([timeline.keyed(name) for name in PATH_NAMES], axis=0)
    fully_obeyed = all(timeline.influence[name].min() == 1 for name in FOOT_NAMES if name in timeline.tracks)
    is_led = timeline.route is not None or timeline.facing is not None
    if own[0] and own[1] and fully_obeyed and feet_keyed[others_keyed].all() and not is_led:
        return [own[0].spanning(last), own[1].spanning(last)], []

    footprint = footprint_of(body)
    if timeline.route is None:
        stances = _follow(body, timeline, _leaders(body, timeline), left, footprint)
    else:
        stances = _route_stops(timeline, timeline.route, left, footprint)
    if timeline.facing is not None:
        stances = _facing(timeline, timeline.facing, stances)
    stops = [stance for stance in stances if not stance.passing]
    feet = [
        _foot_keys(timeline, name, stops, offset).spanning(last)
        for name, offset in zip(FOOT_NAMES, footprint, strict=True)
    ]
    return feet, [stance for stance in stances if stance.passing]


def footprint_of(body: Body) -> Array:
    """(2, 3): the ankles at rest, from their middle and as the body sees them."""
    return (body.rest[FEET] - body.stance) @ body.facing * LEVEL / body.scale


def _leaders(body: Body, timeline: Timeline) -> _Leaders:
    frames = np.arange(timeline.frames)
    points, on_key = np.zeros((len(frames), len(PATHS), 3)), np.zeros((len(frames), len(PATHS)), bool)
    for path, name in enumerate(PATH_NAMES):
        if keys := timeline.keys(name):
            points[:, path], on_key[keys.times, path] = keys.at(frames), True
    points[:, HIPS_PATH, 1] -= (body.rest[HIPS, 1] - body.root[1]) / body.scale
    keyed = np.array([timeline.keyed(name) for name in PATH_NAMES]).T
    # Where an influence comes or goes, a target acts as if it had a key.
    edges = np.diff(keyed, axis=0, prepend=False) | np.diff(keyed, axis=0, append=False)
    return _Leaders(points, keyed, (on_key | edges) & keyed)


def _telling_frames(leaders: _Leaders, fps: float) -> list[int]:
    """Every key that stands alone, the top of every jump, and a sample of any denser keys."""
    keyed = np.flatnonzero(leaders.on_key.any(axis=1)).tolist() or [0]
    heights = leaders.points[:, HIPS_PATH, 1] * leaders.keyed[:, HIPS_PATH]
    frames = keyed[:1]
    for before, frame, after in zip(keyed, keyed[1:], keyed[2:], strict=False):
        apex = heights[frame] > max(heights[before], heights[after], _TIPTOE)
        sampled = min(frame - frames[-1], keyed[-1] - frame) >= _SAMPLE_SECONDS * fps
        if apex or sampled or max(frame - before, after - frame) >= _LONE_KEY_SECONDS * fps:
            frames.append(frame)
    return sorted({*frames, keyed[-1]})


def _follow(body: Body, timeline: Timeline, leaders: _Leaders, keyed_left: Array, footprint: Array) -> list[Stance]:
    """The stance at each telling frame."""
    frames, fps = _telling_frames(leaders, timeline.fps), timeline.fps
    holding = [name in timeline.tracks for name in FOOT_NAMES]
    slacks = _SLACKS.copy()
    slacks[:, ARMS] += body.limb_lengths[ARMS] / body.scale
    now = Stance(0, np.zeros(3), float(to_yaw(body.facing[:, 0])))
    if any(holding):
        now = _standing_on(now, leaders.points[0, LEGS], np.array(holding), footprint)
    stances: list[Stance] = []
    moving, held, depth = False, all(holding), 0.0
    for frame in frames:
        points, leads = leaders.points[frame], leaders.keyed[frame].copy()
        # A raised foot is kicking and not leading.
        leads[LEGS] &= leads[LEGS].all() | (points[LEGS, 1] - now.centre[1] < 2 * ON_FLOOR)
        sunk = np.maximum(AT_EASE[:, 1] - _SINKS_FROM - (points[:, 1] - now.centre[1]), 0)
        slack = slacks[int(held)] + np.minimum(sunk, _SINKING_SLACKS)
        strain = (norm((points - now.centre) * LEVEL) / slack)[leads].max(initial=0)
        # A body that arrives and sits leaves its feet where they are, and one that gets up brings them under it.
        before, depth = depth, sunk[TRUNK_PATHS][leads[TRUNK_PATHS]].max(initial=0)
        was_moving, moving = moving, strain > (0.5 if depth - before < (_SAT_DOWN if moving else -_SAT_DOWN) else 1)
        posture = posture_at(
            timeline, frame, points - now.centre[1] * Y, leads, _turned(now, keyed_left[frame], False).yaw
        )
        if posture and not stances and not any(holding):
            moving = bool(norm((posture.feet - now.centre) * LEVEL) > _AWKWARD)
        elif posture and moving:  # a body that lies still is far from its feet, and is not on its way
            moving = bool(norm((posture.feet - now.centre) * LEVEL) > SHUFFLE)

        if leads[LEGS].all():
            then, moving, held = _standing_on(now, points[LEGS], leads[LEGS], footprint), False, True
        else:
            left = keyed_left[frame] if keyed_left[frame].any() else _left_of_hands(points, leads, now.yaw, moving)
            if moving and posture:
                then = Stance(now.time, posture.feet * LEVEL + Y * now.centre[1], posture.yaw)
            elif moving:
                then = _moved(now, points, leads, left, footprint)
            else:
                then = _turned(now, left, bool(stances) or held)
            hurry = norm(then.centre - now.centre) * fps > _TOP_SPEED * max(frame - now.time, 1)
            if held and hurry and not leads[LEGS.start :].any() and (stances or leaders.keyed[0, LEGS].any()):
                then, moving = now, False
            held &= then is now
        if moving and stances:
            lone = not (leads & leaders.keyed[int(now.time)]).any()
            setting_off = frame - (float(norm(then.centre - now.centre)) / _EASY_SPEED + _SETTING_OFF_SECONDS) * fps
            if lone and setting_off > now.time:
                stances.append(replace(now, time=setting_off))
            elif was_moving and len(stances) > 1:
                stances[-1] = replace(stances[-1], passing=not leaders.keyed[int(now.time), LEGS].all())
        now = replace(then, time=frame)
        stances.append(_lifted(now, points, leads, moving))
    return stances


def _standing_on(before: Stance, feet: Array, known: Array, footprint: Array) -> Stance:
    across = (feet[0] - feet[1]) * LEVEL
    side_by_side = known.all() and norm(across) < _UNFOLDED_HANDS
    yaw = before.yaw + float(wrap(to_yaw(across) - before.yaw)) if side_by_side else before.yaw
    centre = (feet - footprint @ from_yaw(np.array(yaw)).T)[known].mean(axis=0)
    return Stance(before.time, centre * LEVEL + Y * feet[:, 1].min() * known.all(), yaw)


def _left_of_hands(points: Array, leads: Array, yaw: float, moving: bool) -> Array:
    left = (points[0] - points[1]) * LEVEL
    # One hand ahead of the other twists the chest, and is no reason to step.
    reversed_ = left @ from_yaw(np.array(yaw))[:, 0] < -_UNFOLDED_HANDS / 3
    return left * (leads[ARMS].all() and norm(left) > _UNFOLDED_HANDS and (moving or reversed_))


def _turned(stance: Stance, left: Array, reluctant: bool) -> Stance:
    turn = float(wrap(to_yaw(left) - stance.yaw)) if left.any() else 0.0
    return replace(stance, yaw=stance.yaw + turn) if abs(turn) > _TURN_SLACK * reluctant else stance


def _moved(stance: Stance, points: Array, leads: Array, left: Array, footprint: Array) -> Stance:
    way = (_place_under(points, leads, footprint, stance.yaw) - stance.centre) * LEVEL
    if not left.any() and not leads[ARMS].all() and stance.time and norm(way) > _FACES_TRAVEL_FROM:
        left = cross(Y, way)
    yaw = _turned(stance, left, reluctant=False).yaw
    return Stance(stance.time, _place_under(points, leads, footprint, yaw) * LEVEL + Y * stance.centre[1], yaw)


def _lifted(stance: Stance, points: Array, leads: Array, moving: bool) -> Stance:
    """Under hips that are too high to stand, the feet jump or climb."""
    hips = points[HIPS_PATH, 1]
    if leads[HIPS_PATH] and not leads[LEGS].all() and hips - stance.centre[1] > _TIPTOE:
        return replace(stance, centre=stance.centre * LEVEL + Y * (hips - AT_EASE[HIPS_PATH, 1]))
    return stance


def _place_under(points: Array, leads: Array, footprint: Array, yaw: float) -> Array:
    """The middle of a comfortable stance for the points that lead the body."""
    if leads[TRUNK_PATHS].any():
        return points[TRUNK_PATHS][leads[TRUNK_PATHS]][0]
    limbs, offsets = (LEGS, footprint) if leads[LEGS].any() else (ARMS, _AT_HAND)
    return (points[limbs] - offsets @ from_yaw(np.array(yaw)).T)[leads[limbs]].mean(axis=0)


def _route_stops(timeline: Timeline, route: Array, left: Array, footprint: Array) -> list[Stance]:
    """Standing wherever the body sets off or stops on a route, and facing along it unless a rotation is keyed."""
    line, start, progress = on_ground(route), timeline.baked.start, _progress(timeline)
    walks = runs(abs(changes(progress)) > 1e-9)
    rows = walks.ravel() if len(walks) else np.array([0])
    ways = way_at(line, progress[rows])
    if len(walks):
        ways *= np.sign(changes(progress))[(walks - (0, 1)).ravel()]
        ways[2::2] = ways[1:-1:2]  # a body that stops stays as it arrived
    yaws = np.where(left[start + rows].any(axis=1), to_yaw(left[start + rows]), np.angle(ways))
    stops = [*map(Stance, (start + rows).tolist(), off_ground(along_line(line, progress[rows])), yaws.tolist())]
    outer = [_under_outer_keys(timeline, stops[key], key, line, footprint) for key in (0, -1)]
    by_time = {stop.time: stop for stop in stops + [one for one in outer if one not in stops]}
    return [by_time[time] for time in sorted(by_time)]


def _progress(timeline: Timeline) -> Array:
    """The share of the route that is behind on each baked frame."""
    baked = timeline.baked
    return np.linspace(0, 1, baked.stop - baked.start) if timeline.progress is None else timeline.progress[baked]


def _is_on_its_way(timeline: Timeline, time: int, stop: Stance) -> bool:
    """Whether a foot is keyed in mid-step on a frame: in the air, and nearer than a stop to where the route then is."""
    assert timeline.route is not None
    feet = np.array([keys.at(time) for name in FOOT_NAMES if (keys := timeline.keys(name)) and time in keys.times])
    share = _progress(timeline).take(time - timeline.baked.start, mode="clip")
    due = along_line(on_ground(timeline.route), share)
    return bool(((feet[:, 1] > ON_FLOOR / 2) & (abs(on_ground(feet) - due) < abs(on_ground(stop.centre) - due))).any())


def _under_outer_keys(timeline: Timeline, stop: Stance, key: int, line: Array, footprint: Array) -> Stance:
    """A foot's first or last `key` is where the body starts or stops, if the route comes no nearer to it elsewhere.

    If that key lies outside the route's own time, the stance is at the key's time, and the body walks between the two.
    """
    feet, known, places, time = np.zeros((2, 3)), np.zeros(2, bool), traced(line)[1], stop.time
    outermost = max if key else min
    for side, name in enumerate(FOOT_NAMES):
        if (own := timeline.keys(name)) and timeline.influence[name][own.times[key]] >= OBEYED:
            feet[side] = own.positions[key]
            away, nearest = norm((feet[side] - stop.centre) * LEVEL), abs(places - on_ground(feet[side])).min()
            is_in_time = outermost(own.times[key], stop.time) == stop.time
            if is_in_time and _is_on_its_way(timeline, own.times[key], stop):
                continue
            is_walked_to = away > _ON_THE_SPOT and feet[side, 1] < ON_FLOOR
            known[side] = away - nearest < _ON_THE_SPOT / 2 and (is_in_time or is_walked_to)
            time = outermost(time, own.times[key]) if known[side] else time
    return Stance(time, _standing_on(stop, feet, known, footprint).centre * LEVEL, stop.yaw) if known.any() else stop


def _facing(timeline: Timeline, facing: Array, stances: list[Stance]) -> list[Stance]:
    """The stances turned to the facing. A body that stands steps round, from just before a turn to just after it."""
    turning = widen(abs(changes(facing)) > 1e-9, _TURN_LEAD_SECONDS * timeline.fps)
    for first, last in runs(turning).clip(timeline.baked.start, timeline.baked.stop - 1).tolist():
        edges = []
        for edge in (first, last):
            after = bisect_left([stance.time for stance in stances], edge)
            around = stances[max(after - 1, 0)], stances[min(after, len(stances) - 1)]
            if around[1].time != edge and norm(around[1].centre - around[0].centre) < SHUFFLE:
                edges.append(replace(around[0], time=edge, passing=False))
        # A jump keeps its stance.
        stances = [
            replace(one, passing=True) if first < one.time < last and not one.centre[1] else one for one in stances
        ]
        stances = sorted(stances + edges, key=lambda stance: stance.time)
    return [replace(stance, yaw=float(facing[int(stance.time)])) for stance in stances]


def _foot_keys(timeline: Timeline, name: str, stances: list[Stance], offset: Array) -> PathKeys:
    """A foot's own keys where they are obeyed, and elsewhere its place in each stance."""
    times = np.array([stance.time for stance in stances], float)
    places = np.array([stance.centre + from_yaw(np.array(stance.yaw)) @ offset for stance in stances])
    if not (own := timeline.keys(name)):
        return PathKeys(times, places)

    # A foot holds its first key and its last for as long as the stance stays as it is there.
    moves = np.concatenate([[0], (norm(np.diff(places, axis=0)) > SHUFFLE).cumsum()])
    for key in (0, -1):
        same = moves == moves[abs(times - own.times[key]).argmin()]
        outside = times < own.times[0] if key == 0 else times > own.times[-1]
        if timeline.route is not None:
            same = norm((places - own.positions[key]) * LEVEL) < _ON_THE_SPOT
            same[same] = [not _is_on_its_way(timeline, own.times[key], stances[near]) for near in np.flatnonzero(same)]
        if timeline.influence[name][own.times[key]] >= OBEYED:
            places[same & outside] = own.positions[key]
    free = ~timeline.keyed(name)[times.astype(int)]
    influence = timeline.influence[name]
    if influence.min() == 1:
        return own.plus(times[free], places[free])

    # Where its influence is less, it is that much nearer to standing beside the other.
    corners = np.flatnonzero(np.diff(np.diff(influence, prepend=influence[0], append=influence[-1]) != 0))
    own = own.plus(corners, own.at(corners))
    free_places = PathKeys(times[free], places[free]) if free.any() else PathKeys(times, places)
    weights = influence[own.times.astype(int)]
    eased = PathKeys(own.times, mix(free_places.at(own.times), own.positions, weights))
    return eased.plus(times[free], places[free])
