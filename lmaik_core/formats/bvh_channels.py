"""From a motion to the channel values of a BVH hierarchy."""

from dataclasses import replace
from functools import lru_cache

import numpy as np

from ..errors import LmaikError
from ..maths.euler import to_euler
from ..maths.rotations import IDENTITY, Array, inverse, rotate
from ..motion import Motion
from ..rig.skeleton import subtree
from .bvh_hierarchy import LARGEST_NUMBER, USUAL_ROTATIONS, Hierarchy
from .bvh_rest import Rest

_ANGLE_DECIMALS = 4  # moves a fingertip by under a millionth of the body's height
_POSITION_DIGITS = 7  # the same for positions, whatever the rig's unit


def channel_values(hierarchy: Hierarchy, rest: Rest, motion: Motion) -> tuple[Hierarchy, Array]:
    """The rounded values (frames, columns), and the hierarchy with any channels that it lacked for this motion."""
    bones, size = list(motion.bones), float(np.ptp(rest.skeleton.heads, axis=0).max())
    to_parent, _, rest_offsets = _local_rest(hierarchy, rest)
    turns, shifts = motion.local()
    if not (abs(shifts).max() < LARGEST_NUMBER and np.isfinite(turns).all()):
        raise LmaikError("the motion has NaN or absurdly large values")

    moves = {bones[column]: shifts[:, column] for column in np.flatnonzero(abs(shifts).max(axis=(0, 2)) > 1e-6 * size)}
    if bones[0] in moves:
        moves[_carrier_of_travel(hierarchy, motion.bones)] = moves.pop(bones[0])
    hierarchy, resting = _resting_values(hierarchy, rest, motion.bones, tuple(moves))
    values = np.tile(resting, (len(turns), 1))

    joints, channels = hierarchy.columns
    for order, picks, columns in _rotation_columns(hierarchy, motion.bones):
        local = turns[:, picks]
        if not (rest.rotations == IDENTITY).all():
            posed = np.array(bones)[picks]
            local = to_parent[posed] @ local @ rest.rotations[posed]
        values[:, columns] = np.degrees(to_euler(local, order)).round(_ANGLE_DECIMALS)
    for joint, shift in moves.items():
        columns = np.flatnonzero((joints == joint) & (channels < 3))
        positions = rest_offsets[joint] + shift @ to_parent[joint].T
        values[:, columns] = positions[:, channels[columns]].round(_decimals(size))
    return hierarchy, values


def _decimals(size: float) -> int:
    return _POSITION_DIGITS - int(np.ceil(np.log10(size)))


@lru_cache(maxsize=64)
def _local_rest(hierarchy: Hierarchy, rest: Rest) -> tuple[Array, Array, Array]:
    """For each joint: the rotation from world axes to its parent's, and its rotation and position in those."""
    parents, heads = list(hierarchy.parents), rest.skeleton.heads
    to_parent = inverse(np.concatenate([rest.rotations, [IDENTITY]])[parents])
    return to_parent, to_parent @ rest.rotations, rotate(to_parent, heads - np.vstack([heads, np.zeros(3)])[parents])


@lru_cache(maxsize=64)
def _carrier_of_travel(hierarchy: Hierarchy, bones: tuple[int, ...]) -> int:
    """The first posed bone, unless it has no position channels and a dummy root above the whole body has."""
    joint, below = bones[0], set(subtree(hierarchy.parents, bones[0]))
    while joint >= 0 and below.issuperset(bones):
        if {0, 1, 2} <= set(hierarchy.channels[joint]):
            return joint
        joint = hierarchy.parents[joint]
    return bones[0]


@lru_cache(maxsize=64)
def _resting_values(
    hierarchy: Hierarchy, rest: Rest, turning: tuple[int, ...], moving: tuple[int, ...]
) -> tuple[Hierarchy, Array]:
    """The hierarchy with all the channels that these joints and the rest pose need, and that pose as one row."""
    _, turns, offsets = _local_rest(hierarchy, rest)
    size = float(np.ptp(rest.skeleton.heads, axis=0).max())
    turned = {*turning, *np.flatnonzero(abs(turns - IDENTITY).max(axis=(1, 2)) > 1e-6)}
    moved = {*moving, *np.flatnonzero(abs(offsets - hierarchy.offsets).max(axis=1) > 1e-6 * size)}
    completed = list(hierarchy.channels)
    for joint in set(range(len(completed))) - hierarchy.end_sites:
        given = completed[joint]
        positions = [channel for channel in range(3) if joint in moved and channel not in given]
        angles = [channel for channel in USUAL_ROTATIONS if joint in turned and channel not in given]
        completed[joint] = (*positions, *given, *angles)
    hierarchy = replace(hierarchy, channels=tuple(completed))

    table = np.hstack([offsets.round(_decimals(size)), np.zeros_like(offsets)])
    for order, joints in hierarchy.orders.items():
        if len(order) == 3:
            angles = np.degrees(to_euler(turns[None, joints], order))[0]
            table[np.array(joints)[:, None], np.add(order, 3)] = np.round(angles, _ANGLE_DECIMALS)
    return hierarchy, table[hierarchy.columns]


@lru_cache(maxsize=64)
def _rotation_columns(hierarchy: Hierarchy, bones: tuple[int, ...]) -> list[tuple[tuple[int, ...], Array, Array]]:
    """For each rotation order: which of the posed bones have it, and their columns (bones, 3)."""
    joints, channels = hierarchy.columns
    groups = []
    for order, members in hierarchy.orders.items():
        if len(picks := np.flatnonzero(np.isin(bones, members))):
            columns = np.flatnonzero(np.isin(joints, np.array(bones)[picks]) & (channels >= 3))
            groups.append((order, picks, columns.reshape(-1, 3)))
    return groups
