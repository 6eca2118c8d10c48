"""What the animator's keys do to a move: they time it, turn it, and bend its paths."""

from dataclasses import replace

import numpy as np

from ..maths.rotations import LEVEL, Array, Y, middle, norm, on_ground, to_yaw
from ..maths.signals import changes, eased, fade, keys_around, locked, mix, slope, smooth, summed, widen
from ..plan.keys import SHUFFLE, SLACK_SECONDS, PathKeys
from ..plan.plan import stillness
from ..plan.timeline import OBEYED, Timeline
from ..rig.body import Body
from ..rig.figure import ARMS, FEET, HIPS, HIPS_PATH, LEGS, PATH_NAMES, PATHS, SHOULDERS, TRUNK_PATHS
from ..shot import Track
from .clip import BLEND_SECONDS, FPS, PALM, Clip
from .sequence import Cue

_FOLLOW_THROUGH, _ARRIVED = 0.35, 0.25  # m past its fastest, and the share of that speed, at which a joint has arrived
_EASE_SECONDS = 0.1  # a clip that begins or ends in motion gathers its speed, and sheds it
_MOST_HURRIED = 3  # a key that would speed up a part of a move by more only bends its path
_REACHING = 0.25, 0.5  # m from the feet: a hand or foot that is further out says which way the move goes
_ARMS_SLACK = 0.15  # m of a miss that a limb makes up without the feet
_TOUCHING = 0.35, 0.2  # m between the wrists


def rig_points(body: Body, timeline: Timeline, clip: Clip) -> Array:
    """(frames, PATHS, 3) on a rig's proportions. Palms lie on level ground, and hands that touch still do."""
    joints = body.pose_joints(clip.rotations)
    joints += middle(clip.joints[:, FEET] - joints[:, FEET])[:, None]
    points = joints[:, PATHS]
    hands, theirs = points[:, ARMS], clip.points[:, ARMS]
    hands += touching(clip)[:, None, None] * (theirs - hands - middle(theirs - hands)[:, None])
    if clip.palms.any():
        # A palm goes as far as the rig's shoulder is from the figure's, but only while it moves.
        still, shifted = stillness(theirs, FPS), theirs + (joints - clip.joints)[:, SHOULDERS] * LEVEL
        palms = locked(shifted, np.minimum(still[1:], still[:-1]), BLEND_SECONDS * FPS / 2)
        palms += (timeline.volumes.palm_depth - timeline.terrain.ankle_height - PALM) * Y
        points[:, ARMS] = mix(hands, palms, clip.palms)
    points[:, LEGS] = clip.points[:, LEGS]
    return points


def touching(clip: Clip) -> Array:
    return fade(norm(clip.points[:, 0] - clip.points[:, 1]), *_TOUCHING) * (1 - clip.palms.max(axis=1))


def clip_times(timeline: Timeline, cue: Cue, frames: Array) -> Array:
    """The clip's own time on some frames. A path's only key is where that path arrives from its fastest movement."""
    known = [(cue.first, 0), (cue.last, len(cue.clip) - 1)]
    ranges = np.ptp(cue.clip.points, axis=0).sum(axis=1)
    for path in np.argsort(-ranges)[:2]:
        times = timeline.keys_between(path, cue.first + 1, cue.last - 1).times
        if len(times) != 1 or path in cue.left_alone or ranges[path] < ranges.max() / 2:
            continue
        arrival = np.clip(_arrival(cue.clip.points[:, path]), 0.5, len(cue.clip) - 1.5)
        own, asked = arrival / (len(cue.clip) - 1), (times[0] - cue.first) / (cue.last - cue.first)
        if max(own / asked, (1 - own) / (1 - asked)) <= _MOST_HURRIED:
            # The strike itself keeps its pace, however the rest is stretched.
            strike = min(BLEND_SECONDS, arrival / FPS, (times[0] - cue.first) / timeline.fps) / 2
            known[1:1] = (times[0] - strike * timeline.fps, arrival - strike * FPS), (times[0], arrival)
            break
    ours, clips = np.transpose(known)
    return smooth(np.interp(np.arange(timeline.frames + 1), ours, clips), _EASE_SECONDS * timeline.fps)[frames]


def _arrival(path: Array) -> int:
    speeds = norm(slope(path))
    # A hand may come back as fast as it went.
    fastest = int((speeds * (slope(norm(path - path[0])) > 0)).argmax())
    after = speeds[fastest:]
    done = (after < _ARRIVED * after[0]) | (summed(after[1:]) > _FOLLOW_THROUGH)
    return fastest + int((done | np.append((changes(after) > 0) & (after[1:] < after[0]), True)).argmax())


def aimed(body: Body, timeline: Timeline, clip: Clip, cue: Cue, begin: int) -> tuple[float, Array]:
    """The turn about its first stance, and then the level shift, that take a placed clip towards its keys.

    The trunk's last key counts, or else the first of a limb. The clip's rows are the frames from `begin`.
    """
    centre, points = middle(clip.points[:1, LEGS])[0], rig_points(body, timeline, clip)
    for path in (*range(TRUNK_PATHS.start, TRUNK_PATHS.stop), *range(LEGS.stop)[::-1]):
        times, places, _ = timeline.keys_between(path, cue.first, cue.end)
        if not len(times):
            continue
        key = -1 if path >= HIPS_PATH else 0
        row, track = times[key] - begin, timeline.tracks[PATH_NAMES[path]]
        own, asked = on_ground(points[row, path] - centre), on_ground(places[key] - centre)
        yaw = np.angle(asked * own.conj()) * fade(min(abs(own), abs(asked)), *_REACHING) * (path < HIPS_PATH)
        if path == HIPS_PATH and (keyed := track.rotation_keys()) and times[key] in keyed[0]:
            turn = body.figure_rotation(HIPS, keyed[1][keyed[0].searchsorted(times[key])])
            yaw = to_yaw(turn[:, 0]) - to_yaw(clip.rotations[row, HIPS, :, 0])
        miss = asked - own * np.exp(1j * yaw)
        miss *= max(1 - _ARMS_SLACK * (path < HIPS_PATH) / (abs(miss) + 1e-9), 0)
        return float(yaw), np.array([miss.imag, 0, miss.real])
    return 0.0, np.zeros(3)


def corrections(misses: PathKeys, clock: Array) -> Array:
    """Shifts (rows, 3) that make up some misses, and are gone from 1 away on the `clock`."""
    if not len(misses.times):
        return np.zeros((len(clock), 3))
    return eased(misses.times, misses.positions, clock) * nearness(misses.times, clock)[:, None]


def nearness(rows: Array, clock: Array) -> Array:
    """1 on some rows, and 0 from 1 away on the `clock`."""
    if not len(rows):
        return np.zeros(len(clock))
    before, after = (clock[rows[key]] for key in keys_around(rows, np.arange(len(clock))))
    return fade(np.minimum(abs(clock - before), abs(after - clock)), 1, 0)


def with_keys(timeline: Timeline, own: Timeline, name: str, keys: PathKeys, influence: Array) -> Timeline:
    """With other keys for a target. Those on the frames of the animator's `own` keep their rotations."""
    frames, keyed = keys.times.astype(int), own.tracks.get(name)
    track = keyed.with_positions(frames, keys.positions) if keyed else Track(frames, keys.positions)
    return replace(timeline, tracks=timeline.tracks | {name: track}, influence=timeline.influence | {name: influence})


def through_keys(
    timeline: Timeline, own: Timeline, path: int, points: Array, played: Array, firm: Array, attended: Array
) -> Timeline:
    """Keys for a hand or the trunk on every frame that is `played`: its points, bent through the animator's `own`.

    They count fully near the animator's keys, and elsewhere as far as the move is `firm`, as it is for a palm on the
    floor. A hand that the animator holds stays held. Between moves, a key counts as far as it is `attended`.
    """
    name, frames = PATH_NAMES[path], np.arange(timeline.frames)
    keys, claimed = own.keys_between(path, 0, timeline.frames), np.zeros(timeline.frames, bool)
    if not played.any() or not (len(keys.times) or (firm * played).any()):
        return timeline
    if name in own.carried and name in own.influence:  # a hand that goes with the body keeps to its own keys
        played = played * ~(own.carried[name] & (own.influence[name] > 0))
    claimed[keys.times] = True
    if path < ARMS.stop and name in own.tracks and own.tracks[name].path != "loose":
        for hold in np.flatnonzero(norm(changes(keys.positions)) < SHUFFLE):
            held = slice(keys.times[hold], keys.times[hold + 1])
            claimed[held] = own.influence[name][held] >= OBEYED
    times, clock = frames[claimed & (played > 0)], frames / (SLACK_SECONDS * timeline.fps)
    shifts = corrections(PathKeys(times, keys.at(times) - points[times] if len(times) else points[times]), clock)
    near = nearness(frames[claimed & (widen(played, 1) > 0)], clock)

    # Where there is a key between two moves, or on the way into or out of one, the path is drawn from that key.
    between = (played == 0) | (slope(played) != 0)
    stretches = summed(changes(between * 1.0) > 0)
    is_keyed = between & np.isin(stretches, stretches[claimed & between])
    if track := own.tracks.get(name):
        spanned = (frames >= track.frames[0]) & (frames <= track.frames[-1])
        attended = np.maximum(attended, spanned * own.influence[name] ** 2)
    # The plan's weight is the square of the influence.
    influence = np.max([nearness(frames[is_keyed], clock) * np.sqrt(attended), firm * played, np.sqrt(near)], axis=0)
    dense = (played > 0) & (claimed | ~is_keyed)
    laid = PathKeys(frames[dense], (points + shifts)[dense]).plus(keys.times, keys.positions)
    return with_keys(timeline, own, name, laid, influence)
