"""Keys on a finished clip, as goals for the IK. Each is met with the whole body, and fades out around its frame."""

from dataclasses import dataclass, replace

import numpy as np

from ..ik import aim
from ..ik.aim import Aims, aim_ends, look_with_body, turn_trunk
from ..ik.goals import Place, Priority
from ..maths.layout import copy
from ..maths.rotations import Array, norm, to_yaw
from ..maths.signals import along_time, saturate, shortened, smooth, unwrap
from ..motion import Motion
from ..plan.keys import SHUFFLE, PathKeys
from ..plan.plan import Aim, Turn, stillness
from ..rig.body import Body
from ..rig.figure import CHEST, ENDS, FEET, HEAD, HIPS, JOINTS, LEGS, ON_FLOOR, SHOULDERS
from ..rig.pose import Pose
from ..shot import EFFECTORS, POLES, Track
from .clips import turned, unchanged
from .reach import bend_limbs, reach, reposed
from .spread import dense, spread

_SHOULDER_FOLLOWS, _FARTHEST_FOLLOW = 0.25, 0.12  # the share of its hand's move, and m
_HOLD = SHUFFLE / 10  # m between two keys
_HEADING_SECONDS = 0.2


@dataclass(frozen=True, eq=False)
class Asked:
    """What one target asks for, on each frame of a clip."""

    placed: Array  # booleans: on a key, or in a hold
    alone: Array  # booleans: on a key that is not one of a path with a key on every frame
    positions: Array
    turning: Array  # booleans
    rotations: Array
    influence: Array
    fixed: Array  # booleans: where nothing may change

    def spread(self, errors: Array, known: Array, fps: float, clock: Array | None = None) -> Array:
        """What is missing on the `known` frames, faded out around them.

        A hold or a path that runs into a fixed frame goes over to the clip's own place there, and comes back.
        """
        known = known & (self.influence > 0)
        if (clash := known & self.fixed).any():
            errors = errors - spread(errors * along_time(clash, errors), clash | self.alone, fps)
        known &= ~self.fixed
        spreading = spread(errors * along_time(known, errors), known | self.fixed, fps, clock)
        return spreading * along_time(self.influence, errors)

    def weights(self, fps: float) -> Array:
        return saturate(self.spread(np.ones(len(self.placed)), self.placed & ~self.fixed, fps))

    def repeated(self, rows: Array, moves: Array, travel: Array, near: int) -> "Asked":
        """On several turns of a loop, whose seam stays as it is unless a key is within `near` frames of it.

        So a punch that starts and ends in a guard still does, when it is aimed higher.
        """
        at_seam = np.flatnonzero(rows == 0)
        fixed, positions = self.fixed[rows], self.positions[rows] + moves
        fixed[at_seam] |= not (self.placed[: near + 1].any() or self.placed[-near - 1 :].any())
        if self.placed[-1] and not self.placed[0]:  # a key on the last frame stands for the first
            rows = np.where(rows == 0, -1, rows)
            positions[at_seam] = self.positions[-1] + moves[at_seam] - travel
        every = Asked(*(values[rows] for values in vars(self).values()))
        return replace(every, positions=positions, fixed=fixed)


def ask(body: Body, track: Track, frames: Array, influence: Array, fixed: Array) -> Asked:
    """`frames` are the clip's, in the track's numbers."""
    before = (track.frames.searchsorted(frames, "right") - 1).clip(min=0)
    after = track.frames.searchsorted(frames).clip(max=len(track.frames) - 1)
    on_key, rotations = track.frames[before] == frames, np.full((len(frames), 3, 3), np.nan)
    holds = norm(track.positions[after] - track.positions[before]) < _HOLD * body.scale
    placed = on_key | (holds & (before < after) & (track.path != "loose"))
    if track.rotations is not None:
        steady = abs(track.rotations[after] - track.rotations[before]).max(axis=(1, 2)) < _HOLD
        rotations[placed & steady] = track.rotations[before[placed & steady]]
    turning = np.isfinite(rotations[:, 0, 0])
    rotations[~turning] = np.eye(3)
    alone = on_key & ~np.isin(frames, dense(track.frames))
    return Asked(placed, alone, track.positions[before], turning, rotations, influence, fixed)


def meet_keys(body: Body, clip: Motion, keys: dict[str, Asked], free: Array) -> Motion:
    """Where no key is near, the clip is left as it is. So is its trunk where it is not `free` (frames,)."""
    if not keys:
        return clip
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


def _stepping_clock(body: Body, key: Asked, ankle: Array, fps: float) -> Array | None:
    """A foot that is put somewhere else on the ground stays there until it is lifted, and so does not skate."""
    if len(ankle) < 2:
        return None
    resting = stillness(ankle[:, None] / body.scale, fps)[:, 0]
    lifts = abs(key.positions - ankle)[key.placed, 1] / body.scale
    return (1.001 - resting).cumsum() if lifts.max(initial=0) < ON_FLOOR / 2 and resting.min() < 0.5 else None


def _trunk_places(joints: Array, keys: dict[str, Asked], fps: float) -> list[Place]:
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


def _aims(body: Body, clip: Motion, keys: dict[str, Asked]) -> Aims:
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
    yaws = unwrap(to_yaw(smooth(body.figure_pose(clip)[:, CHEST, :, 0], _HEADING_SECONDS * fps)))
    return Aims(turns, points, fps, yaws, np.zeros((count, 2)), np.zeros(count))


def _with_feet(aims: Aims, pose: Pose) -> Pose:
    rotations = copy(pose.rotations)
    for foot in aims.turns.keys() & range(FEET.start, FEET.stop):
        rotations[:, foot] = aim.turned(rotations[:, foot], aims.turns[foot])
    return Pose(rotations, pose.root)
