"""Targets that go with the body, as a rifle goes with the chest and a cup with the lips.

The body is solved without them. That says where they are in the world, and it is solved again with them there. Last,
each hand makes up for how far its carrier has moved in between.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ..ik.aim import turning
from ..maths.layout import copy
from ..maths.rotations import Array, blend, compose, identities, inverse, rotate
from ..maths.signals import eased, keys_around, mix, smoothstep
from ..motion import Motion
from ..rig.body import Body
from ..rig.figure import ENDS, HANDS, JOINTS
from ..shot import GRIPPING, WORLD, Shot, Track
from .clips import turned, unchanged
from .reach import bend_limbs


def solve_relative(body: Body, shot: Shot, solve: Callable[[Shot], Motion]) -> tuple[Motion, Shot]:
    """The take, and the shot with its keys where that take has them in the world. `solve` knows only such keys."""
    carriers = {name: np.array(shot.carriers(name)) for name in shot.relative_to.keys() & shot.tracks.keys()}
    carriers = {name: own for name, own in sorted(carriers.items()) if (own != WORLD).any()}
    frames, plain = np.arange(shot.frame_start, shot.frame_end + 1), replace(shot, relative_to={})
    shares = {name: _shares(shot.tracks[name], own != WORLD, frames) for name, own in carriers.items()}
    for name, own in carriers.items():
        plain = _without_relative_keys(plain, name, own == WORLD, shares[name])
    motion = solve(plain)

    # A hand that goes with the other waits for that one, if it goes with the body itself.
    late = [name for name, own in carriers.items() if carriers.keys() & set(own)]
    seen: dict[str, Motion] = {}
    for names in filter(None, ([name for name in carriers if name not in late], late)):
        seen |= dict.fromkeys(names, motion)
        plain = replace(
            plain,
            tracks=plain.tracks | {name: _path(body, motion, shot.tracks[name], carriers[name]) for name in names},
            influence=plain.influence | {name: shot.influence.get(name, 1.0) for name in names},
        )
        motion = solve(plain)
        for name in (name for name in seen if name in GRIPPING):
            motion = _followed(body, shot, name, seen[name], motion)
    return motion, keys_in_world(body, shot, motion)


def keys_in_world(body: Body, shot: Shot, motion: Motion) -> Shot:
    """The shot with its keys where a take of it has them."""
    names = shot.relative_to.keys() & shot.tracks.keys()
    keys = {name: _in_world(body, motion, shot.tracks[name], np.array(shot.carriers(name))) for name in names}
    return replace(shot, tracks=shot.tracks | keys, relative_to={})


def _shares(track: Track, chosen: Array, frames: Array) -> Array:
    """(frames,): 1 on and between the `chosen` keys, easing to 0 on the others."""
    return smoothstep(np.interp(frames, track.frames, chosen))


def _without_relative_keys(shot: Shot, name: str, is_in_world: Array, shares: Array) -> Shot:
    tracks = dict(shot.tracks)
    track = tracks.pop(name)
    if is_in_world.any():
        tracks[name] = track.only(is_in_world)
    influence = shot.influence | {name: shot.influence.get(name, 1.0) * (1 - shares)}
    carried = shot.carried | {name: np.maximum(shot.carried.get(name, 0), shares)}
    return replace(shot, tracks=tracks, influence=influence, carried=carried)


def _carrier(body: Body, motion: Motion, name: str) -> tuple[Array, Array]:
    """The turn and then the shift that take a point of the rest pose along with a joint, on each frame."""
    joint = JOINTS.index(name)
    turns, places = (values[:, 0] for values in body.joint_poses(motion, [joint]))
    return turns, places - rotate(turns, body.rest[joint])


def _in_world(body: Body, motion: Motion, track: Track, carriers: Array) -> Track:
    positions, turns = track.positions.astype(float), identities(len(carriers))
    for name in set(carriers) - {WORLD}:
        keys = carriers == name
        rows = (track.frames[keys] - motion.frame_start).clip(0, len(motion.heads) - 1).astype(int)
        turns[keys], shifts = (values[rows] for values in _carrier(body, motion, name))
        positions[keys] = rotate(turns[keys], positions[keys]) + shifts
    return replace(track, positions=positions, rotations=None if track.rotations is None else turns @ track.rotations)


def _path(body: Body, motion: Motion, track: Track, carriers: Array) -> Track:
    """In the world, with a key on every frame between two keys that have one carrier, and outside them all."""
    keyed = track.frames.astype(int)
    frames = np.union1d(keyed, motion.frame_start + np.arange(len(motion.heads)))
    before, after = keys_around(keyed, frames)
    rides = (carriers[before] == carriers[after]) & (carriers[before] != WORLD)
    kept, rotations = rides | (keyed[before] == frames), None
    if given := track.rotation_keys():
        rotations = turning(frames.searchsorted(given[0]), given[1], frames)
        rotations[np.isnan(track.turns[before, 0, 0] + track.turns[after, 0, 0])] = np.nan
    path = Track(frames, eased(frames.searchsorted(keyed), track.positions, frames), rotations, track.path)
    return _in_world(body, motion, path.only(kept), carriers[before][kept])


def _followed(body: Body, shot: Shot, hand: str, seen: Motion, motion: Motion) -> Motion:
    """With a hand that was solved for its carriers as they were `seen`, moved as they have moved since."""
    track, carriers, side = shot.tracks[hand], np.array(shot.carriers(hand)), GRIPPING.index(hand)
    frames, ends = np.arange(shot.frame_start, shot.frame_end + 1), copy(body.joints(motion)[:, ENDS])
    wanted, turn = copy(ends[:, side]), identities(len(frames))
    for name in sorted(set(carriers) - {WORLD}):
        (then, was), (now, shifts) = _carrier(body, seen, name), _carrier(body, motion, name)
        since, shares = compose(now, inverse(then)), _shares(track, carriers == name, frames)
        shares *= shot.influence.get(hand, 1.0)
        wanted = mix(wanted, rotate(since, wanted - was) + shifts, shares)
        turn = blend(turn, compose(since, turn), shares)
    ends[:, side], joint, changes = wanted, HANDS.start + side, unchanged(len(frames))
    bent = bend_limbs(body, motion, ends)
    before, after = (body.joint_poses(take, [joint])[0][:, 0] for take in (motion, bent))
    changes[:, joint] = compose(compose(turn, before), inverse(after))
    return turned(body, bent, changes)
