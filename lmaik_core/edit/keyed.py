"""Keys on a finished clip. Each is met with the whole body, and fades out around its frame."""

from dataclasses import dataclass

import numpy as np

from ..ik.goals import Place, Priority
from ..maths.layout import copy
from ..maths.rotations import Array, Z, between, cross, dot, from_rotvec, inverse, norm, reject, to_rotvec, unit
from ..maths.signals import along_time, fade, saturate, shortened, unwrap
from ..motion import Motion
from ..plan.keys import SHUFFLE
from ..plan.plan import stillness
from ..rig.body import Body
from ..rig.figure import (
    CHEST,
    CLAVICLES,
    ELBOWS,
    ENDS,
    FEET,
    HANDS,
    HEAD,
    HIPS,
    JOINTS,
    LEGS,
    LOWER,
    NECK,
    ON_FLOOR,
    SHOULDERS,
    SPINE,
    TOES,
    UPPER,
)
from ..shot import EFFECTORS, POLES, Track
from .clips import TURNED, turned, unchanged
from .reach import reach
from .spread import spread

_SHOULDER_FOLLOWS, _FARTHEST_FOLLOW = 0.25, 0.12  # the share of its hand's move, and m
_FARTHEST_GAZE = np.radians(75)
_HOLD = SHUFFLE / 10  # m between two keys


def _shares(*parts: tuple[int | slice, float]) -> Array:
    shares = np.zeros((TURNED, 1))
    for segments, share in parts:
        shares[segments] = share
    return shares


_ARMS = (CLAVICLES, SHOULDERS, ELBOWS, HANDS)
_TURNS_WITH = {
    "hips": _shares((HIPS, 1), (SPINE, 0.7), (CHEST, 0.5), (NECK, 0.4), (HEAD, 0.3), *((arm, 0.5) for arm in _ARMS)),
    "chest": _shares((SPINE, 0.6), (CHEST, 1), (NECK, 0.9), (HEAD, 0.8), *((arm, 1) for arm in _ARMS)),
    "head": _shares((HEAD, 1)),
    **{name: _shares((JOINTS.index(name), 1)) for name in EFFECTORS[:2]},
    **{name: _shares((JOINTS.index(name), 1), (TOES.start + side, 1)) for side, name in enumerate(EFFECTORS[2:])},
}
_WITH_NECK = _shares((NECK, 0.55), (HEAD, 1))


@dataclass(frozen=True, eq=False)
class Asked:
    """What one target asks for, on each frame of a clip."""

    placed: Array  # booleans: on a key, or in a hold
    positions: Array
    turning: Array  # booleans
    rotations: Array
    influence: Array
    fixed: Array  # booleans: where nothing may change

    def spread(self, errors: Array, known: Array, fps: float, clock: Array | None = None) -> Array:
        """What is missing on the `known` frames, faded out around them."""
        known = known & ~self.fixed & (self.influence > 0)
        spreading = spread(errors * along_time(known, errors), known | self.fixed, fps, clock)
        return spreading * along_time(self.influence, errors)

    def weights(self, fps: float) -> Array:
        return saturate(self.spread(np.ones(len(self.placed)), self.placed, fps))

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
        return Asked(
            self.placed[rows], positions, self.turning[rows], self.rotations[rows], self.influence[rows], fixed
        )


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
    return Asked(placed, track.positions[before], turning, rotations, influence, fixed)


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
    clip = _turn(body, _turn(body, clip, keys, ("hips", "chest")), keys, ("head",), _WITH_NECK)
    places = _trunk_places(own, keys, fps)
    if hips := next((place for place in places if place.joint == HIPS), None):
        clip = turned(body, clip, unchanged(len(own)), hips.targets - own[:, HIPS])
    leans = _leans(body, body.joints(clip), ends - own[:, ENDS], firmness)
    clip = reach(body, clip, ends, firmness, free, [*places, *leans])
    if places:  # a second pass takes out what the figure's spine does differently from the clip's
        clip = reach(body, _turn(body, clip, keys, ("hips", "chest")), ends, firmness, free, places)
    return _turn(body, _look(body, _swivel(body, clip, keys), keys), keys, ("head", *EFFECTORS))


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


def _turn(
    body: Body, clip: Motion, keys: dict[str, Asked], names: tuple[str, ...], shares: Array | None = None
) -> Motion:
    for name in names:
        if (key := keys.get(name)) and key.turning.any():
            errors = to_rotvec(key.rotations @ inverse(body.joint_poses(clip, [JOINTS.index(name)])[0][:, 0]))
            turns = key.spread(errors, key.turning, clip.fps)
            clip = turned(body, clip, from_rotvec(turns[:, None] * (_TURNS_WITH[name] if shares is None else shares)))
    return clip


def _look(body: Body, clip: Motion, keys: dict[str, Asked]) -> Motion:
    if not (key := keys.get("look_at")):
        return clip
    # The neck would move a keyed head from its place.
    for shares in (_WITH_NECK,) * ("head" not in keys) + (_TURNS_WITH["head"],):
        rotations, to_target = body.figure_pose(clip), unit(key.positions - body.joints(clip)[:, HEAD])
        in_view = fade(dot(to_target, rotations[:, CHEST] @ Z), np.cos(2 * _FARTHEST_GAZE), np.cos(_FARTHEST_GAZE))
        errors = to_rotvec(between(rotations[:, HEAD] @ Z, to_target)) * in_view[:, None]
        clip = turned(body, clip, from_rotvec(key.spread(errors, key.placed, clip.fps)[:, None] * shares))
    return clip


def _swivel(body: Body, clip: Motion, keys: dict[str, Asked]) -> Motion:
    if keys.keys().isdisjoint(POLES):
        return clip
    joints, changes = body.joints(clip), unchanged(len(clip.heads))
    for limb, name in enumerate(POLES):
        if key := keys.get(name):
            start, middle, end = (joints[:, part][:, limb] for part in (UPPER, LOWER, ENDS))
            aim = unit(end - start)
            side, wanted = reject(middle - start, aim), reject(key.positions - start, aim)
            angles = np.zeros(len(aim))
            angles[key.placed] = unwrap(np.arctan2(dot(cross(side, wanted), aim), dot(side, wanted))[key.placed])
            turn = from_rotvec(key.spread(angles, key.placed, clip.fps)[:, None] * aim)
            for part in (UPPER, LOWER, ENDS):
                changes[:, part.start + limb] = turn
    changes[:, FEET] = np.eye(3)
    return turned(body, clip, changes)
