"""Making the way between known poses: across a gap in a clip, or from one pose key to the next.

The networks are given all seven paths on the known frames. What their take then lacks of those poses, bone by bone, is
carried across from both sides, and the hands and feet are put back on their paths.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ..guide.moves import in_moves
from ..maths.rotations import Array, compose, from_rotvec, inverse, norm, to_rotvec
from ..maths.signals import fade, runs
from ..motion import Motion
from ..plan.keys import PathKeys
from ..rig.body import Body
from ..rig.figure import ENDS, FEET, JOINTS, LEGS, PATH_NAMES, TOES, TRUNK_PATHS
from ..shot import Shot, Track
from .clips import tree_of, turned, unchanged, with_bones
from .reach import reach
from .spread import REACH_SECONDS, dense, freedom, spread, spread_turns

Generate = Callable[[Shot], Motion]

_TURNED = ("left_foot", "right_foot", "hips", "chest", "head")  # a hand turns with its forearm
_STANCE = np.isin(PATH_NAMES, (*JOINTS[FEET], "hips"))  # the paths that say where the body is
_WALKED_OFF = 0.7, 0.1  # m that a foot has moved since a pose: none of that pose is left, and all of it
_LONGEST_UNPLANNED_SECONDS = 1.5
_STEPPING, _ON_THE_SPOT = 0.2, 0.15  # m/s of an ankle at either seam, and m that the stiller one goes


def perform_between(body: Body, shot: Shot, poses: Motion, known: Array, generate: Generate) -> Motion:
    """A take of the shot that has `poses` on the `known` frames. Both are for every frame of the shot."""
    steering = (known & ~in_moves(shot, "whole"))[:, None] & ~np.outer(in_moves(shot, "upper"), ~_STANCE)
    take = generate(_with_poses(body, shot, poses, steering))
    if (planned := steering.all(axis=1)).sum() == known.sum():
        return _carried_across(body, shot, take, poses, known)

    # As keys, a pose would time and aim its move anew. It only adjusts the move, unless it stands somewhere else.
    apart = norm(body.joints(take)[:, FEET] - body.joints(poses)[:, FEET]).min(axis=1) / body.scale
    if (elsewhere := known & ~planned & (apart > _ON_THE_SPOT)).any():
        steering[elsewhere] |= _STANCE
        take = generate(_with_poses(body, shot, poses, steering))
    if planned.any():
        take = _carried_across(body, shot, take, poses, planned)
    return pass_through(body, take, poses, known)


def _carried_across(body: Body, shot: Shot, take: Motion, poses: Motion, known: Array) -> Motion:
    """What the take lacks of a pose lasts until the next one, until a move, or until the body walks off."""
    feet, rows, ones = body.joints(take)[:, FEET] / body.scale, np.flatnonzero(known), np.ones(len(known))
    lasting = np.maximum(1 - spread(ones, in_moves(shot, "whole"), shot.fps), spread(ones, known, shot.fps)).clip(0, 1)
    for outside in (np.arange(rows[0], -1, -1), np.arange(rows[-1], len(known))):
        walked = np.maximum.accumulate(norm(feet[outside] - feet[outside[0]]).mean(axis=1))
        lasting[outside] = np.minimum.accumulate(lasting[outside]) * fade(walked, *_WALKED_OFF)
    return pass_through(body, take, poses, known, lasting)


def _with_poses(body: Body, shot: Shot, poses: Motion, steering: Array) -> Shot:
    """The shot with a key wherever a pose is `steering` (frames, PATHS) a path. On its frame, a pose replaces a key."""
    (turns, joints), trunk = body.joint_poses(poses), set(PATH_NAMES[TRUNK_PATHS])
    tracks, influence = dict(shot.tracks), dict(shot.influence)
    for name, known in zip(PATH_NAMES, steering.T, strict=True):
        if not known.any():
            continue
        positions, rotations = joints[known, JOINTS.index(name)], turns[known, JOINTS.index(name)]
        track = Track(shot.frame_start + np.flatnonzero(known), positions, rotations if name in _TURNED else None)
        if (own := shot.tracks.get(name)) and np.any(obeyed := influence.get(name, 1)):
            track = track.over(_bent_through_poses(own, shot, joints[:, JOINTS.index(name)], known))
            influence[name] = np.maximum(obeyed, spread(np.ones(len(known)), known, shot.fps)).clip(max=1)
        elif name in trunk and shot.tracks.keys() & trunk:  # a head that held on would drag keyed hips after it
            spanned = np.maximum.accumulate(known) & np.maximum.accumulate(known[::-1])[::-1]
            influence[name] = spread(np.ones(len(known)), spanned, shot.fps)
        else:
            influence.pop(name, None)
        tracks[name] = track
    ankles, is_led = joints[:, FEET] / body.scale, shot.route is not None or shot.facing is not None
    if not is_led and _is_in_mid_stride(ankles, steering[:, LEGS.start], shot.fps):
        tracks |= {name: replace(tracks[name], path="unplanned") for name in JOINTS[FEET]}
    return replace(shot, tracks=tracks, influence=influence)


def _is_in_mid_stride(ankles: Array, known: Array, fps: float) -> bool:
    """Whether to leave the steps to the networks. Across a short gap, they continue a stride better than the planner.

    Between two standing poses they cannot tell which foot goes first, and would glide.
    """
    gaps = runs(~known)
    if len(gaps) != 1 or not 2 <= gaps[0, 0] < gaps[0, 1] <= len(known) - 2:
        return False
    start, stop = gaps[0]
    speed = norm(ankles[[start - 1, stop + 1]] - ankles[[start - 2, stop]]).max() * fps
    stays = norm(ankles[stop] - ankles[start - 1]).min() < _ON_THE_SPOT
    return stop - start <= _LONGEST_UNPLANNED_SECONDS * fps and (stays or speed > _STEPPING)


def _bent_through_poses(track: Track, shot: Shot, posed: Array, known: Array) -> Track:
    """A path with a key on every frame eases into each pose and out again, since a lone spike would jolt the body."""
    rows, on_path = track.frames.astype(int) - shot.frame_start, np.isin(track.frames, dense(track.frames))
    inside = (rows >= 0) & (rows < len(known))
    misses, pinned, rows = np.zeros((len(known), 4)), np.zeros_like(known), rows[inside]
    clash = known[rows] & on_path[inside]
    misses[rows] = np.column_stack([posed[rows] - track.positions[inside], clash]) * clash[:, None]
    pinned[rows] = clash | ~on_path[inside]
    shifts = np.zeros((len(inside), 4))
    shifts[inside] = spread(misses, pinned, shot.fps)[rows]
    # Near a pose, the path's rotations are left for when its keys are met again.
    rotations = np.where(shifts[:, 3, None, None] > 0, np.nan, track.turns)
    return replace(track, positions=track.positions + shifts[:, :3], rotations=rotations)


def pass_through(body: Body, take: Motion, poses: Motion, known: Array, lasting: Array | None = None) -> Motion:
    """The take, changed so that it has `poses` on the `known` frames.

    The change fades out around those, unless it is told how much of it is `lasting` on each frame.
    """
    given, fps = poses.bones, take.fps
    take = with_bones(take, given)
    tree, exact = tree_of(body, take.bones), with_bones(poses, take.bones)
    poses, pinned = _coasted(body, exact, known)
    (turns, offsets), (wanted_turns, wanted_offsets) = tree.local(take), tree.local(poses)
    # Fingers that the poses say nothing of keep the take's grip.
    unsaid = ~np.isin(take.bones, (*given, *body.bones))
    wanted_turns[:, unsaid], wanted_offsets[:, unsaid] = turns[:, unsaid], offsets[:, unsaid]
    # A root above the body has no part in the take, and goes straight from pose to pose.
    for root in [root for root in tree.levels[0] if take.bones[root] not in body.bones and lasting is not None]:
        offsets[:, root] = PathKeys(np.flatnonzero(known), wanted_offsets[known, root]).at(np.arange(len(known)))

    def moved(values: Array, wanted: Array) -> Array:
        change = spread(wanted - values, pinned, fps, reach=REACH_SECONDS if lasting is None else np.inf)
        return values + change * (1 if lasting is None else lasting[:, None, None])

    turns = compose(turns, spread_turns(compose(inverse(turns), wanted_turns), pinned, fps, lasting))
    blended = tree.world(take, turns, moved(offsets, wanted_offsets))

    # Turning the bones above them has moved the hands and feet, and tipped the soles.
    (own_turns, own), (pose_turns, posed) = body.joint_poses(take), body.joint_poses(poses)
    soles, changes = slice(FEET.start, TOES.stop), unchanged(len(known))
    needed = spread_turns(compose(pose_turns[:, soles], inverse(own_turns[:, soles])), pinned, fps, lasting)
    changes[:, soles] = compose(compose(needed, own_turns[:, soles]), inverse(body.joint_poses(blended)[0][:, soles]))
    ends = moved(own[:, ENDS], posed[:, ENDS])
    return reach(body, turned(body, blended, changes), ends, np.ones_like(ends[..., 0]), freedom(pinned, fps))


def _coasted(body: Body, poses: Motion, known: Array) -> tuple[Motion, Array]:
    """With each known stretch going on for one more frame as it was going, so that no speed changes at a seam."""
    tree, pinned = tree_of(body, poses.bones), known.copy()
    turns, offsets = tree.local(poses)
    for start, stop in runs(~known).tolist():
        for edge, way in ((start - 1, 1), (stop, -1)) if stop - start > 2 else ():
            if 0 <= edge - way < len(known) and 0 <= edge < len(known) and known[edge - way]:
                step = to_rotvec(inverse(turns[edge - way]) @ turns[edge])
                turns[edge + way] = turns[edge] @ from_rotvec(step)
                offsets[edge + way], pinned[edge + way] = 2 * offsets[edge] - offsets[edge - way], True
    return tree.world(poses, turns, offsets), pinned
