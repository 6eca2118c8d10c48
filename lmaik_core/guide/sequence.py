"""Which clip plays when. Between two poses that are far apart goes the built-in move that links them best."""

from dataclasses import dataclass, replace

import numpy as np

from ..maths.rotations import Array, norm
from ..maths.signals import changes, fade, wrap
from ..plan.keys import PathKeys
from ..plan.timeline import FOOT_NAMES, Timeline
from ..rig.body import Body
from ..rig.figure import ARMS, AT_EASE, HIPS_PATH, LEGS, PATH_NAMES
from ..shot import Move
from .capture import captured, finished
from .clip import BLEND_SECONDS, STANDING, Clip
from .moves import built_in_moves, clips_named, frames_of

_LOW = 0.75  # of their standing height: hips that are lower stay down when a move ends
_UNLIKE = 0.3  # m between postures: too far to blend from one to the other
_PACE_SAY = 0.2  # m of that for a link that is played e times too fast or too slow
_CLEAR_TURN = np.radians(40), np.radians(70)
_BUSY_HAND = 0.2, 0.35  # m from hanging
_GESTURE, _GOES_AWAY = 0.2, 0.5  # m that the hips and feet move: at most in a gesture, and at least to leave a seat


@dataclass(frozen=True, eq=False)
class Cue:
    clip: Clip
    first: int
    last: int
    end: int  # until which its last pose stays
    upper: bool = False
    held: bool = False  # the body does not leave that pose, unless for the next cue
    implied: bool = False  # keys called for it, and its clip is already placed on them
    left_alone: tuple[int, ...] = ()  # the paths that keep the animator's keys, and take none from it

    def headings(self, placed: Clip) -> Array:
        """The yaws in which the body comes to its clip and leaves it. Less than a clear turn is undone."""
        turn = wrap(np.array(placed.yaw(-1) - placed.yaw(0)))
        coming = placed.yaw(0) - (0 if self.implied else self.clip.yaw(0))
        return coming + np.array([0, turn * fade(abs(turn), *_CLEAR_TURN)])


def is_low(posture: Array) -> bool:
    return bool(posture[0] < _LOW * STANDING[0])


def cues_of(body: Body, timeline: Timeline, implied: list[Cue]) -> list[Cue]:
    """Those for the whole body in order, then those for the upper body. A move wins over what keys have `implied`."""
    whole: list[Cue] = []
    upper = []
    for move in sorted(timeline.moves, key=lambda move: move.frame_start):
        if move.part == "whole":
            whole += _unopposed(implied, whole, move.frame_start)
            whole += _rise(timeline, whole, move.frame_start)
        now = whole[-1].clip.postures[-1] if whole else STANDING
        cue = _cue(body, move, now, timeline.fps)
        are_legs_taken = _sits_up(now) if is_low(now) else _walks_on(timeline, cue)
        if move.part == "upper" or (are_legs_taken and _is_gesture(cue.clip)):
            idle = tuple(np.flatnonzero(busy_hands(cue.clip) == 0).tolist())
            upper.append(replace(cue, upper=True, left_alone=idle))
            continue
        if (free := max(whole[-1].last if whole else -1, last_led(timeline, cue.first))) >= 0:
            whole += link(now, cue.clip.postures[0], free, cue.first, timeline.fps)
        whole.append(cue)
    whole += _unopposed(implied, whole, timeline.frames)
    whole += _rise(timeline, whole, timeline.frames)
    # A low pose stays, and so does any other if there is no time to stand at ease before the next move.
    nexts = [*(cue.first for cue in whole[1:]), timeline.frames - 1]
    for index, (cue, then) in enumerate(zip(whole, nexts, strict=False)):
        is_hurried = cue is not whole[-1] and then - cue.last < 2 * BLEND_SECONDS * timeline.fps
        if cue.end >= then if cue.implied else is_low(cue.clip.postures[-1]) or is_hurried:
            whole[index] = replace(cue, end=then, held=True)
    return whole + upper


def busy_hands(clip: Clip) -> Array:
    """(2,): 0 for a hand that only hangs, and 1 for one that takes part."""
    hands = clip.points[:, ARMS] - clip.points[:, HIPS_PATH, None] + AT_EASE[HIPS_PATH]
    return fade(norm(hands - AT_EASE[ARMS]).max(axis=0), *_BUSY_HAND)


def _walks_on(timeline: Timeline, cue: Cue) -> bool:
    """Whether both feet are keyed to arrive somewhere else during a cue."""

    def arrives(keys: PathKeys | None) -> bool:
        if not keys:
            return False
        during = (keys.times[1:] > cue.first) & (keys.times[1:] <= cue.last)
        return bool((during & (norm(changes(keys.positions)) > _GESTURE)).any())

    return all(arrives(timeline.keys(name)) for name in FOOT_NAMES)


def _unopposed(implied: list[Cue], cues: list[Cue], before: int) -> list[Cue]:
    """Those after some cues and before a frame. Keys that follow a low pose only aim that pose, or end it."""
    free = cues[-1].last if cues else -1
    due = [cue for cue in implied if free <= cue.first and cue.last <= before]
    if cues and is_low(cues[-1].clip.postures[-1]) and not cues[-1].implied:
        return [cue for cue in due if cue.first > free and is_low(cue.clip.postures[0])]
    return due


def haste(own: Array | float, given: float) -> Array:
    """How much it counts against a move, in m between poses, that it is given another time than its own."""
    return _PACE_SAY * abs(np.log(own / given))


def last_led(timeline: Timeline, frame: int) -> int:
    """The last frame before this one on which a key or the start of a route says where the body is, or else -1."""
    keyed = [track.frames for name, track in timeline.tracks.items() if name in PATH_NAMES[LEGS.start :]]
    frames = np.concatenate([[-1 if timeline.route is None else 0], *keyed])
    return int(frames[frames < max(frame, 1)].max())


def link(start: Array, end: Array, earliest: int, latest: int, fps: float) -> list[Cue]:
    """The way from one posture to another, as late as may be between two frames. None if a blend will do."""
    apart = norm(end - start) * (is_low(start) or is_low(end))
    if apart < _UNLIKE or latest - earliest < BLEND_SECONDS * fps:
        return []

    def cost(clip: Clip) -> float:
        own = frames_of(clip, fps)
        return float(norm(clip.postures[[0, -1]] - (start, end)).sum() + haste(own, min(latest - earliest, 2 * own)))

    clip = min((move.clip for move in built_in_moves()), key=cost)
    return [Cue(clip, max(latest - frames_of(clip, fps), earliest), latest, latest)] * bool(cost(clip) < apart)


def _cue(body: Body, move: Move, posture: Array, fps: float) -> Cue:
    clips = clips_named(move.name) if isinstance(move.name, str) else [finished(captured(body, move.name))]
    clip = min(clips, key=lambda clip: float(norm(clip.postures[0] - posture))) if is_low(posture) else clips[0]
    last = move.frame_start + frames_of(clip, fps) if move.frame_end is None else move.frame_end
    return Cue(clip.mirrored() if move.side == "left" else clip, move.frame_start, last, last)


def _sits_up(posture: Array) -> bool:
    return bool(posture[1] - posture[0] > _LOW * (STANDING[1] - STANDING[0]))


def _is_gesture(clip: Clip) -> bool:
    still = np.ptp(clip.points[:, LEGS.start : HIPS_PATH + 1], axis=0).max() < _GESTURE
    return still and not is_low(clip.postures[0])


def _rise(timeline: Timeline, cues: list[Cue], before: int) -> list[Cue]:
    """After a move that ends low, the way up for a key before some frame that stands the body or takes it away."""
    if not cues or cues[-1].implied or not is_low(posture := cues[-1].clip.postures[-1]):
        return []
    last, times, low = cues[-1].last, list[int](), list[int]()
    for path, name in reversed([*enumerate(PATH_NAMES)]):  # the trunk first
        frames, places, _ = timeline.keys_between(path, last + 1, before - 1)
        if len(frames) and name in FOOT_NAMES:  # half of the time is left for the walk
            track = timeline.tracks[name]
            gone = norm(places - track.position_at(cues[-1].first)) > _GOES_AWAY
            gone |= (track.frames[0] > last) & ~np.isin(frames, low)
            times += ((frames[gone] + last) // 2).tolist()
        elif len(frames) and path >= HIPS_PATH:
            heights = places[:, 1] - np.nan_to_num(timeline.terrain.level_near(places, AT_EASE[path, 1]))
            standing = heights > AT_EASE[path, 1] - (1 - _LOW) * STANDING[0]
            times, low = times + frames[standing].tolist(), low + frames[~standing].tolist()
    return link(posture, STANDING, last, min(times), timeline.fps) if times else []
