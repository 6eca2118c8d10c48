"""A take over existing animation: a base clip, a range of it that is made anew, and whole poses as keys."""

from dataclasses import replace

import numpy as np

from ..errors import LmaikError
from ..guide.moves import last_frame
from ..learned.model import Model
from ..maths.layout import copy
from ..maths.rotations import LEVEL, Array, norm
from ..maths.signals import widen
from ..motion import Motion
from ..plan.timeline import lay_out
from ..rig.body import Body
from ..rig.figure import FEET, HIPS
from ..shot import SLIDERS, Shot, Style
from ..treadmill import travelling
from .between import Generate, pass_through, perform_between
from .carry import carried
from .clips import loop_travel, played, rows_of, with_bones
from .excerpts import over_frames
from .in_place import filled_on_the_move
from .keyed import meet_keys
from .mood import in_mood
from .spread import REACH_SECONDS

_CONTEXT_SECONDS = 1.0  # of the base on either side of a fill, which the networks see
_NEARLY_A_LOOP = 0.05  # m by which a cycle that was keyed by hand may miss its first pose


def layered(model: Model, body: Body, shot: Shot, generate: Generate) -> Motion:
    """`generate` solves a shot that has no base and no pose keys."""
    frames = np.arange(shot.frame_start, shot.frame_end + 1)
    if shot.base is None:
        return _posed(body, shot, generate)
    base = with_bones(replace(shot.base, fps=shot.fps), body.bones, *(pose.bones for pose in shot.poses))
    if shot.route is None:
        clip = played(base, frames, loop_travel(body, base))
    else:
        base = travelling(body, base)
        clip = carried(body, shot, shot.route, _closed(body, base) if loop_travel(body, base) is None else base)
        shot = replace(shot, route=None, route_progress=None, loop=shot.loop and loop_travel(body, clip) is not None)
    if shot.fill:
        clip = filled_on_the_move(body, shot, clip, lambda asked, moving: _filled(body, asked, moving, generate))
    if shot.loop and loop_travel(body, clip) is None:
        clip = _closed(body, clip)
    poses, known = _with_pose_keys(shot, clip, np.zeros(len(frames), bool))
    if not shot.fill:
        clip = _restyled(model, body, shot, clip)
    if known.any():
        travel = loop_travel(body, clip) if shot.loop or not shot.fill else None
        if travel is not None and known[0] != known[-1]:
            poses, known = _on_both_ends(poses, known, travel)
        clip = pass_through(body, clip, poses, known)
        if travel is not None and loop_travel(body, clip) is None:  # a pose near one end has moved that end
            clip = _closed(body, clip, known)
    if shot.fill:  # keys inside the range do not reach out of it
        outside = (frames < shot.fill[0]) | (frames > shot.fill[1])
        keyed = outside & np.isin(frames, [frame for track in shot.tracks.values() for frame in track.frames])
        known |= outside & ~widen(keyed, REACH_SECONDS * shot.fps)
    return meet_keys(body, shot, clip, known)


def looped_over_moves(body: Body, shot: Shot, generate: Generate) -> Motion:
    """A loop with moves. If one leaves no time to get back to the start, the loop travels as far as it does."""
    take = generate(shot)
    seam = np.diff(body.joints(take)[-3:, HIPS], n=2, axis=0)
    if (norm(seam) < _NEARLY_A_LOOP * body.scale).all():
        return take
    take = _closed(body, generate(replace(shot, loop=False)))
    return meet_keys(body, shot, take, np.isin(np.arange(len(take.heads)), (0, len(take.heads) - 1)))


def _posed(body: Body, shot: Shot, generate: Generate) -> Motion:
    """A take from pose keys, with no base. Poses outside the baked frames shape it too, as other keys do."""
    first = min(shot.frame_start, *(pose.frame_start for pose in shot.poses))
    last = max(shot.frame_end, *(pose.frame_start + len(pose.heads) - 1 for pose in shot.poses))
    whole = shot if shot.loop else over_frames(shot, first, last)
    frames = np.arange(whole.frame_start, whole.frame_end + 1)
    blank = with_bones(shot.poses[0], body.bones, *(pose.bones for pose in shot.poses))
    poses, known = _with_pose_keys(whole, played(blank, frames, None), np.zeros(len(frames), bool))
    if not known.any():
        return generate(shot)
    if shot.loop and known[0] != known[-1]:
        poses, known = _on_both_ends(poses, known, np.diff(body.joints(generate(shot))[[0, -1], HIPS], axis=0)[0])
    take = perform_between(body, whole, poses, known, generate)
    if shot.loop:
        take = _closed(body, take, known)
    baked = slice(shot.frame_start - frames[0], shot.frame_end - frames[0] + 1)
    contacts = None if take.contacts is None else take.contacts[baked]
    take = rows_of(meet_keys(body, whole, take, known), baked)
    return replace(take, frame_start=shot.frame_start, contacts=contacts)


def _with_pose_keys(shot: Shot, clip: Motion, known: Array) -> tuple[Motion, Array]:
    """A copy of a clip with the pose keys put in, and which frames are then known."""
    turns, heads, known = copy(clip.turns), copy(clip.heads), known.copy()
    for pose in shot.poses:
        rows = np.arange(len(pose.heads)) + pose.frame_start - clip.frame_start
        inside, pose = (rows >= 0) & (rows < len(known)), with_bones(pose, clip.bones).only(clip.bones)
        turns[rows[inside]], heads[rows[inside]], known[rows[inside]] = pose.turns[inside], pose.heads[inside], True
    return replace(clip, turns=turns, heads=heads), known


def _on_both_ends(poses: Motion, known: Array, travel: Array) -> tuple[Motion, Array]:
    """Copy a loop's pose key from the end that has one to the other."""
    given, other, way = (0, -1, 1) if known[0] else (-1, 0, -1)
    poses, known = rows_of(poses, np.arange(len(known))), known.copy()
    poses.turns[other], poses.heads[other], known[other] = poses.turns[given], poses.heads[given] + way * travel, True
    return poses, known


def _filled(body: Body, shot: Shot, clip: Motion, generate: Generate) -> Motion:
    assert shot.fill
    first, last = shot.fill
    for move in shot.moves:
        if not first <= (start := move.frame_start) < (end := last_frame(move, shot.fps)) <= last:
            raise LmaikError(
                f"A move takes frames {start} to {end}, and the fill only {first} to {last}; widen the fill"
            )
    context = round(_CONTEXT_SECONDS * shot.fps)
    frames = np.arange(max(first - context, shot.frame_start), min(last + context, shot.frame_end) + 1)
    gap = (frames >= first) & (frames <= last)
    inside = {name: track.only((track.frames >= first) & (track.frames <= last)) for name, track in shot.tracks.items()}
    part = replace(over_frames(shot, int(frames[0]), int(frames[-1])), loop=False, route=None)
    part = replace(part, tracks={name: track for name, track in inside.items() if len(track.frames)})
    if shot.floor is None:  # as the whole clip has it, since the frames around the gap may be in the air
        outside = np.delete(body.joints(clip)[:, FEET, 1], frames[gap] - clip.frame_start, axis=0)
        part = replace(part, floor=float(outside.min()) - body.ankle_height)
    poses, known = _with_pose_keys(part, played(clip, frames, None), ~gap)
    made = perform_between(body, part, poses, known, generate).only(clip.bones)
    turns, heads, rows = copy(clip.turns), copy(clip.heads), frames[gap] - clip.frame_start
    turns[rows], heads[rows] = made.turns[gap], made.heads[gap]
    return replace(clip, turns=turns, heads=heads)


def _closed(body: Body, clip: Motion, known: Array | None = None) -> Motion:
    """The clip, eased into its first pose at its end. Its `known` frames stay."""
    count = len(clip.heads)
    travel = np.diff(body.joints(clip)[[0, -1], HIPS], axis=0)[0]
    poses, known = rows_of(clip, np.arange(count)), np.zeros(count, bool) if known is None else known.copy()
    if known[-1]:
        return clip
    poses.turns[-1], poses.heads[-1], known[[0, -1]] = clip.turns[0], clip.heads[0] + travel * LEVEL, True
    return pass_through(body, clip, poses, known)


def _restyled(model: Model, body: Body, shot: Shot, clip: Motion) -> Motion:
    """The clip with the sliders, manner, seed and loads. A loop still closes if those end as they began."""
    values = [np.ravel(getattr(shot.style, name)) for name in SLIDERS]
    plain = all((value == getattr(Style(), name)).all() for name, value in zip(SLIDERS, values, strict=True))
    if plain and not shot.manner and not any(map(np.any, (shot.seed, *shot.load.values()))):
        return clip
    values += map(np.ravel, (shot.manner_strength, shot.seed, *shot.load.values()))
    ramps = any(value[0] != value[-1] for value in values) and not shot.loop
    travel = None if ramps else loop_travel(body, clip, _NEARLY_A_LOOP)
    timeline = lay_out(body, replace(shot, tracks={}, route=None, loop=travel is not None))
    frames = np.arange(timeline.frames) - timeline.baked.start + shot.frame_start
    long = played(clip, frames, travel)
    if travel is None and len(clip.heads) > 1:  # a body that is on its way does not stop dead at the clip's ends
        hips = body.joints(clip)[:, HIPS] * LEVEL
        going = np.pad(
            hips, [(timeline.baked.start, timeline.frames - timeline.baked.stop), (0, 0)], "reflect", reflect_type="odd"
        )
        long = replace(long, heads=long.heads + (going - body.joints(long)[:, HIPS] * LEVEL)[:, None])
    styled = in_mood(model, body, timeline, long)
    return replace(rows_of(styled, timeline.baked), frame_start=shot.frame_start)
