"""Keys on a finished clip. The IK meets each with the whole body, and the change fades out around its frame."""

from dataclasses import dataclass, replace

import numpy as np

from ..guide.moves import in_moves
from ..ik import aim
from ..ik.aim import Aims, aim_ends, look_with_body, turn_trunk
from ..ik.goals import Place, Priority
from ..maths.layout import copy
from ..maths.rotations import Array, norm
from ..maths.signals import along_time, keys_around, saturate, shortened
from ..motion import Motion
from ..plan.keys import SHUFFLE, PathKeys
from ..plan.plan import Aim, Turn, stillness
from ..rig.body import Body
from ..rig.figure import CHEST, ENDS, FEET, HEAD, HIPS, JOINTS, LEGS, ON_FLOOR, SHOULDERS
from ..rig.pose import Pose
from ..shot import EFFECTORS, POLES, Shot
from .clips import headings, loop_travel, played, rows_of, turned, unchanged
from .reach import bend_limbs, reach, reposed
from .spread import dense, freedom, spread

_SHOULDER_FOLLOWS, _FARTHEST_FOLLOW = 0.25, 0.12  # the share of its hand's move, and m
_HOLD = SHUFFLE / 10  # m between two keys
_LOOP_MARGIN_SECONDS, _NEAR_THE_SEAM_SECONDS = 1.0, 0.2


@dataclass(frozen=True, eq=False)
class _KeyedFrames:
    """What one target asks for, on each frame of a clip."""

    placed: Array  # booleans: on a key, or in a hold
    alone: Array  # booleans: on a key that is not one of a path with a key on every frame
    positions: Array
    turning: Array  # booleans
    rotations: Array  # NaN where it is not turning
    influence: Array
    fixed: Array  # booleans: where nothing may change

    def spread(self, errors: Array, known: Array, fps: float, clock: Array | None = None) -> Array:
        """What is missing on the `known` frames, faded out around them.

        Where a hold or a path crosses a fixed frame, it eases into the clip's own place and out again.
        """
        known = known & (self.influence > 0)
        if (clash := known & self.fixed).any():
            errors = errors - spread(errors * along_time(clash, errors), clash | self.alone, fps)
        known &= ~self.fixed
        spreading = spread(errors * along_time(known, errors), known | self.fixed, fps, clock)
        return spreading * along_time(self.influence, errors)

    def weights(self, fps: float) -> Array:
        return saturate(self.spread(np.ones(len(self.placed)), self.placed & ~self.fixed, fps))

    def repeated(self, rows: Array, moves: Array, travel: Array, near: int) -> "_KeyedFrames":
        """On several turns of a loop, whose seam stays as it is unless a key is within `near` frames of it.

        So a punch that is aimed higher still starts and ends in its guard.
        """
        at_seam = np.flatnonzero(rows == 0)
        fixed, positions = self.fixed[rows], self.positions[rows] + moves
        fixed[at_seam] |= not (self.placed[: near + 1].any() or self.placed[-near - 1 :].any())
        if self.placed[-1] and not self.placed[0]:  # a key on the last frame stands for the first
            rows = np.where(rows == 0, -1, rows)
            positions[at_seam] = self.positions[-1] + moves[at_seam] - travel
        every = _KeyedFrames(*(values[rows] for values in vars(self).values()))
        return replace(every, positions=positions, fixed=fixed)


def meet_keys(body: Body, shot: Shot, clip: Motion, fixed: Array) -> Motion:
    """The clip through the shot's keys, but for its `fixed` frames. In a loop, a key at the seam acts on both sides."""
    if not shot.tracks:
        return clip
    count, travel = len(clip.heads), loop_travel(body, clip)
    margin = 0 if travel is None else round(_LOOP_MARGIN_SECONDS * shot.fps)
    since_start = np.arange(-margin, count + margin)
    laps, rows = (0 * since_start, since_start) if travel is None else np.divmod(since_start, count - 1)
    keys = {name: _keyed_frames(body, shot, name, fixed) for name in shot.tracks}
    if travel is not None:
        near = round(_NEAR_THE_SEAM_SECONDS * shot.fps)
        keys = {name: key.repeated(rows, laps[:, None] * travel, travel, near) for name, key in keys.items()}
    met = _met(body, played(clip, since_start + clip.frame_start, travel), keys, freedom(fixed[rows], shot.fps))
    return replace(rows_of(met, slice(margin, margin + count)), frame_start=clip.frame_start)


def _keyed_frames(body: Body, shot: Shot, name: str, fixed: Array) -> _KeyedFrames:
    track, frames = shot.tracks[name], shot.frame_start + np.arange(len(fixed))
    before, after = keys_around(track.frames, frames)
    on_key, turns = track.frames[before] == frames, track.turns[before]
    holds = norm(track.positions[after] - track.positions[before]) < _HOLD * body.scale
    if name in (*JOINTS[FEET], "hips"):  # they give way to a move
        holds &= ~np.isin(before, before[in_moves(shot, "whole")])
    placed = on_key | (holds & (before < after) & (track.path != "loose"))
    turning = placed & (abs(track.turns[after] - turns).max(axis=(1, 2)) < _HOLD)
    alone, influence = on_key & ~np.isin(frames, dense(track.frames)), shot.influence.get(name, 1.0) + 0 * frames
    return _KeyedFrames(placed, alone, track.positions[before], turning, turns, influence, fixed)


def _met(body: Body, clip: Motion, keys: dict[str, _KeyedFrames], free: Array) -> Motion:
    """The trunk moves only near a key, and only as far as it is `free` (frames,)."""
    own, fps = body.joints(clip), clip.fps
    ends, firmness = copy(own[:, ENDS]), np.ones((len(own), 4), order="F")
    for limb, name in enumerate(EFFECTORS):
        if key := keys.get(name):
            errors = key.positions - ends[:, limb]
            clock = _stepping_clock(body, key, ends[:, limb], fps) if limb >= LEGS.start else None
            ends[:, limb] += key.spread(errors, key.placed, fps, clock)
        if limb < LEGS.start:
            firmness[:, limb] = saturate(3 * key.weights(fps)) if key else 0

    asked = [norm(ends - own[:, ENDS]).max(axis=1) / body.scale / SHUFFLE, *(key.weights(fps) for key in keys.values())]
    free = free * saturate(3 * np.max(asked, axis=0))
    aims = _aims(body, clip, keys)
    if aims.turns or aims.points:
        clip = reposed(body, clip, lambda pose: look_with_body(body, aims, turn_trunk(aims, pose)))
    places = _trunk_places(own, keys, fps)
    if hips := next((place for place in places if place.joint == HIPS), None):
        clip = turned(body, clip, unchanged(len(own)), hips.targets - own[:, HIPS])
    leans = _leans(body, body.joints(clip), ends - own[:, ENDS], firmness)
    clip = reach(body, clip, ends, firmness, free, [*places, *leans])
    if places:  # a second pass takes out what the figure's spine does differently from the clip's
        clip = reach(body, reposed(body, clip, lambda pose: turn_trunk(aims, pose)), ends, firmness, free, places)
    if aims.points.keys() & set(POLES):
        clip = bend_limbs(body, clip, body.joints(clip)[:, ENDS], aims.points)
    if aims.turns or aims.points:
        clip = reposed(body, clip, lambda pose: _with_feet(aims, aim_ends(body, aims, pose)))
    return clip


def _stepping_clock(body: Body, key: _KeyedFrames, ankle: Array, fps: float) -> Array | None:
    """A foot that is put somewhere else on the ground stays there until it is lifted, and so does not skate."""
    if len(ankle) < 2:
        return None
    resting = stillness(ankle[:, None] / body.scale, fps)[:, 0]
    lifts = abs(key.positions - ankle)[key.placed, 1] / body.scale
    return (1.001 - resting).cumsum() if lifts.max(initial=0) < ON_FLOOR / 2 and resting.min() < 0.5 else None


def _trunk_places(joints: Array, keys: dict[str, _KeyedFrames], fps: float) -> list[Place]:
    places = []
    for joint, priority in ((HIPS, Priority.HOLD), (CHEST, Priority.HEAD), (HEAD, Priority.HEAD)):
        if key := keys.get(JOINTS[joint]):
            targets = joints[:, joint] + key.spread(key.positions - joints[:, joint], key.placed, fps)
            places.append(Place(joint, targets, key.weights(fps)[:, None].repeat(3, axis=1), priority))
    return places


def _leans(body: Body, joints: Array, moves: Array, firmness: Array) -> list[Place]:
    """A shoulder goes part of the way with its hand."""
    follows = shortened(_SHOULDER_FOLLOWS * moves, _FARTHEST_FOLLOW * body.scale, _FARTHEST_FOLLOW * body.scale / 2)
    return [
        Place(joint, joints[:, joint] + follows[:, arm], firmness[:, [arm] * 3], Priority.WISH)
        for arm, joint in enumerate(range(SHOULDERS.start, SHOULDERS.stop))
        if firmness[:, arm].any()
    ]


def _aims(body: Body, clip: Motion, keys: dict[str, _KeyedFrames]) -> Aims:
    turns, points, fps, count = {}, {}, clip.fps, len(clip.heads)
    for name, key in keys.items():
        known = key.turning if name in JOINTS else key.placed
        if not len(rows := np.flatnonzero(known & ~key.fixed & (key.influence > 0))):
            continue
        weights = saturate(key.spread(np.ones(count), known, fps))
        if name in JOINTS:
            segment = JOINTS.index(name)
            turns[segment] = Turn(rows, body.figure_rotation(segment, key.rotations[rows]), weights)
        else:
            points[name] = Aim(PathKeys(rows, key.positions[rows] / body.scale), weights)
    yaws = headings(body.figure_pose(clip)[:, CHEST, :, 0], fps)
    return Aims(turns, points, fps, yaws, np.zeros((count, 2)), np.zeros(count))


def _with_feet(aims: Aims, pose: Pose) -> Pose:
    rotations = copy(pose.rotations)
    for foot in aims.turns.keys() & range(FEET.start, FEET.stop):
        rotations[:, foot] = aim.turned(rotations[:, foot], aims.turns[foot])
    return Pose(rotations, pose.root)
