"""Working with clips: their bones as one tree, their frames at any time, and whether they loop."""

from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from ..ik.time_scales import SLOW
from ..maths.layout import Frames, copy, pick, pick_columns, zeros
from ..maths.rotations import IDENTITY, Array, compose, from_yaw, identities, inverse, norm, rotate, to_yaw
from ..maths.signals import smooth, unwrap
from ..motion import Motion
from ..rig.body import Body
from ..rig.figure import HIPS, TOES

_SAME_POSE = 0.01  # m by which a joint may end a loop away from where it began
TURNED = TOES.stop  # the figure's segments, and its toes


@dataclass(frozen=True, eq=False)
class Tree:
    """Some bones, each under the one that carries it: the body's by its anatomy, and the others by the hierarchy."""

    parents: Array  # (bones,) columns, or -1
    levels: list[Array]  # the columns at each depth

    def local(self, clip: Motion) -> tuple[Array, Array]:
        """Each bone's turn and head as its parent sees them."""
        undo, origins = inverse(pick_columns(clip.turns, self.parents)), pick_columns(clip.heads, self.parents)
        undo[:, self.levels[0]], origins[:, self.levels[0]] = IDENTITY, 0
        return compose(undo, clip.turns), rotate(undo, clip.heads - origins)

    def world(self, clip: Motion, turns: Array, offsets: Array) -> Motion:
        """The clip with the pose that `local` would give these for."""
        turns, heads = copy(turns), copy(offsets)
        for level in self.levels[1:]:
            above = turns[:, self.parents[level]]
            heads[:, level] = heads[:, self.parents[level]] + rotate(above, offsets[:, level])
            turns[:, level] = compose(above, turns[:, level])
        return replace(clip, turns=turns, heads=heads)


@lru_cache(maxsize=16)
def tree_of(body: Body, bones: tuple[int, ...]) -> Tree:
    columns = {bone: column for column, bone in enumerate(bones)} | {-1: -1}

    def carrier(bone: int) -> int:
        above = [body.parent_of[bone]] if bone in body.parent_of else body.skeleton.lineage(bone)[1:]
        return next((columns[other] for other in above if other in columns), -1)

    parents = np.array([carrier(bone) for bone in bones])
    levels = [np.flatnonzero(parents < 0)]
    while len(level := np.flatnonzero(np.isin(parents, levels[-1]))):
        levels.append(level)
    return Tree(parents, levels)


def with_bones(clip: Motion, *more: tuple[int, ...]) -> Motion:
    """The same motion, with more bones posed."""
    if (bones := tuple(sorted(set(clip.bones).union(*more)))) == clip.bones:
        return clip
    turns, heads = clip.carry(list(bones), clip.skeleton.heads[list(bones)])
    return replace(clip, bones=bones, turns=turns, heads=heads)


def turned(body: Body, clip: Motion, changes: Array, shift: Array | float = 0.0) -> Motion:
    """The clip with a further world turn (frames, TURNED, 3, 3) on each segment, and its hips moved by `shift`.

    Bones keep their own offsets, and fingers and props their own poses.
    """
    nowhere, tree = zeros(len(changes), 3), tree_of(body, clip.bones)
    at_rest = body.pose_bones(unchanged(1), nowhere[:1])[0]
    own = np.searchsorted(clip.bones, body.bones)
    of_bones, moves = identities(*clip.heads.shape[:2]), zeros(*clip.heads.shape)
    of_bones[:, own] = compose(body.pose_bones(changes, nowhere)[0], inverse(at_rest))
    pelvis = clip.bones.index(body.skeleton.names.index(body.bone_map["hips"]))
    lever = clip.heads[:, pelvis] - body.joint_poses(clip, [HIPS])[1][:, 0]
    moves[:, pelvis] = shift + rotate(of_bones[:, pelvis], lever) - lever
    for level in tree.levels[1:]:
        carried, above = np.setdiff1d(level, own), tree.parents[level]
        of_bones[:, carried] = of_bones[:, tree.parents[carried]]
        levers = clip.heads[:, level] - clip.heads[:, above]
        moves[:, level] = moves[:, above] + rotate(of_bones[:, above], levers) - levers
    return replace(clip, turns=compose(of_bones, clip.turns), heads=clip.heads + moves)


def unchanged(frames: int) -> Array:
    """Changes for `turned` that do nothing."""
    return identities(frames, TURNED)


def headings(lefts: Array, fps: float) -> Array:
    """Steady yaws (frames,), from vectors that point to a clip's left."""
    return unwrap(to_yaw(smooth(lefts, SLOW * fps)))


def loop_travel(body: Body, clip: Motion, within: float = _SAME_POSE) -> Array | None:
    """How far the clip goes, if it ends in the pose in which it began, to `within` so many metres."""
    first, last = body.joints(rows_of(clip, [0, -1]))
    travel = last[HIPS] - first[HIPS]
    closes = len(clip.heads) > 2 and norm(last - first - travel).max() < within * body.scale
    return travel if closes else None


def rows_of(clip: Motion, rows: Frames | list[int]) -> Motion:
    rows = np.array(rows) if isinstance(rows, list) else rows
    grips = None if clip.grips is None else pick(clip.grips, rows)
    return replace(
        clip, turns=pick(clip.turns, rows), heads=pick(clip.heads, rows), grips=grips, contacts=None, misses=()
    )


def placed(clip: Motion, yaw: Array, pivot: Array, place: Array) -> Motion:
    """The clip, turned about a point which is then taken to a place."""
    turn = from_yaw(yaw)
    return replace(clip, turns=turn @ clip.turns, heads=(clip.heads - pivot) @ turn.T + place)


def played(clip: Motion, frames: Array, travel: Array | None) -> Motion:
    """The clip on some frames. Beyond its ends it holds its pose, or repeats if it is a loop with that `travel`."""
    rows, period = frames - clip.frame_start, len(clip.heads) - 1
    laps = np.zeros_like(rows) if travel is None else np.where(rows == period, 0, rows // period)
    part = replace(rows_of(clip, (rows - laps * period).clip(0, period)), frame_start=int(frames[0]))
    return part if travel is None else replace(part, heads=part.heads + laps[:, None, None] * travel)
