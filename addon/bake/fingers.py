"""The fingers' curves. A finger that the animator has keyed or posed is theirs, and no bake touches it.

These curves have a record apart from the body's, as editing one takes over that finger.
"""

from contextlib import ExitStack
from functools import lru_cache
from itertools import groupby
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np
from bpy.types import FCurve, Object

from ...lmaik_core.edit.clips import rows_of
from ...lmaik_core.ik.fingers import finger_turns, pose_fingers
from ...lmaik_core.maths.layout import pick
from ...lmaik_core.maths.rotations import IDENTITY, Array, compose, inverse, norm, unit
from ...lmaik_core.maths.signals import changes, larger_step
from ...lmaik_core.motion import Motion
from ...lmaik_core.rig.hands import find_hands
from ...lmaik_core.rig.skeleton import SIDES
from ...lmaik_core.shot import GRIPPING, RELAXED_GRIP, Shot
from ..blender.actions import Channel, Curves, bound_curves, by_channel, curve_bag, driven_paths, playing_strips
from ..blender.bones import bone_path, read_matrices
from ..blender.curves import Curve, digest, read_curve, write_curves
from ..rigs.channels import channel_values, dense_curves
from ..rigs.character import Character
from ..rigs.controls import find_controls
from ..rigs.local_pose import LocalPose
from ..rigs.wiring import MILD
from ..takes.ownership import is_hold, replace_curves

GRIPPED = "lmaik_fingers"  # in the action: the checksum of each digit's curves as they were written
_SAME_JOINT = 0.002  # m
# The most that a rotation matrix's entries may be off the rest pose, and off the nearest of these grips.
_AT_REST, _AS_GRIPPED, _GRIPS = 1e-3, 0.025, np.linspace(0, 1, 101)


class Digit(NamedTuple):
    side: int
    bones: tuple[int, ...]  # in the skeleton
    controls: tuple[str, ...]  # the bones to key for them


class Fingers(NamedTuple):
    """Who has which digits. Those that constraints or drivers move are nobody's."""

    ours: list[Digit]
    theirs: list[Digit]
    stale: dict[Channel, Curve]  # of an earlier bake, to be replaced or removed


def share_fingers(rig: Object, character: Character, keyed: list[str], *, was_playing: bool) -> Fingers:
    """The rig must be playing its take. Unless it `was_playing` it, the take's fingers may be left in any pose."""
    found = Fingers([], [], {})
    if not (digits := find_digits(rig, character)):
        return found
    curves, written = _by_bone(curve_bag(rig).fcurves), rig.animation_data.action.get(GRIPPED, "").split()
    layers = [_by_bone(bound_curves(strip)).keys() for strip in playing_strips(rig)]
    layered = {path for layer in layers if layer.isdisjoint(map(bone_path, keyed)) for path in layer}
    rows = {name: row for row, name in enumerate(rig.pose.bones.keys())}
    bases = read_matrices(rig.pose.bones, "matrix_basis")[[rows[name] for name in character.names], :3, :3]
    poses = inverse(unit(inverse(bases)))
    is_turned, is_posed = (abs(matrices - IDENTITY).max(axis=(1, 2)) > _AT_REST for matrices in (poses, bases))

    for digit in digits:
        controls, others, gripped = _surroundings(character, digit)
        paths = [*map(bone_path, digit.controls)]
        own = {
            key: _read(one) for path in paths for key, one in curves.get(path, {}).items() if "].rotation_" in key[0]
        }
        is_baked = bool(own) and digest(own.values()) in written
        paths += [bone_path(character.names[bone]) for bone in others]
        present = (one for path in paths for key, one in curves.get(path, {}).items() if not (is_baked and key in own))
        is_keyed = not layered.isdisjoint(paths) or not all(is_hold(_read(fcurve)) for fcurve in present)
        # What an earlier grip left on the bones is no pose of the animator's.
        is_bent = is_turned[controls].any() and abs(gripped - poses[controls]).max(axis=(1, 2, 3)).min() > _AS_GRIPPED
        if is_keyed or is_posed[others].any() or (is_bent and (was_playing or not is_baked)):
            found.theirs.append(digit)
            found.stale.update(own if is_baked else {})
        else:
            found.ours.append(digit)
            found.stale.update(own)
    return found


def store_fingers(rig: Object, character: Character, fingers: Fingers, motion: Motion, undo: ExitStack) -> set[Channel]:
    """Returns the channels that it writes."""
    if not fingers.ours and not fingers.stale:
        return set()
    curves, before = _curves(rig, character, fingers.ours, motion), fingers.stale
    fresh = {key: one for key, one in curves.items() if key not in before or not _is_same(one, before[key])}
    action = rig.animation_data.action
    if fresh or len(before) > len(curves):
        undo.callback(replace_curves, rig, before, [*curves])
        existing = by_channel(curve_bag(rig).fcurves)
        for channel, curve in before.items():
            if channel not in curves or is_hold(curve):
                curve_bag(rig).fcurves.remove(existing.pop(channel))
        write_curves(curve_bag(rig), existing, fresh)
    undo.callback(action.__setitem__, GRIPPED, action.get(GRIPPED, ""))
    by_bone = {name: [*own] for name, own in groupby(curves.values(), attrgetter("group"))}
    action[GRIPPED] = " ".join(
        digest(one for name in digit.controls for one in by_bone[name]) for digit in fingers.ours
    )
    return set(curves)


def unheeded_grips(fingers: Fingers, shot: Shot) -> list[str]:
    """A warning for each hand whose grip is set, though the animator has all of its fingers."""
    sides = {digit.side for digit in fingers.theirs} - {digit.side for digit in fingers.ours}
    return [
        f"The grip of the {SIDES[side]} hand does nothing, as its fingers are keyed or posed; clear them to use it"
        for side, hand in enumerate(GRIPPING)
        if side in sides and np.any(shot.grip[hand] != RELAXED_GRIP)
    ]


def _by_bone(fcurves: Any) -> dict[str, Curves]:
    """By the start of their data paths."""
    grouped: dict[str, Curves] = {}
    for channel, fcurve in sorted(by_channel(fcurves).items()):
        grouped.setdefault(channel[0].rpartition(".")[0] + ".", {})[channel] = fcurve
    return grouped


def _read(fcurve: FCurve) -> Curve:
    return read_curve(fcurve, group.name if (group := fcurve.group) else "")


def _is_same(new: Curve, old: Curve) -> bool:
    return new.keys.tobytes() == old.keys.tobytes() and not is_hold(old)


def find_digits(rig: Object, character: Character) -> list[Digit]:
    bones = rig.pose.bones
    names, driven = character.body.skeleton.names, {path.rpartition(".")[0] + "." for path in driven_paths(rig)}
    if character.wiring:
        controls = {stand.bone: name for name, stand in find_controls(character).keyed.items()}
    else:
        bound = {name for name in character.fingers for one in bones[name].constraints if one.type not in MILD}
        controls = {name: name for name in character.fingers if name not in bound}
    digits = [
        Digit(side, finger.bones, tuple(controls.get(names[bone], "") for bone in finger.bones))
        for side, hand in enumerate(find_hands(character.body))
        for finger in hand.fingers
    ]
    return [digit for digit in digits if all(digit.controls) and driven.isdisjoint(map(bone_path, digit.controls))]


@lru_cache(maxsize=64)
def _surroundings(character: Character, digit: Digit) -> tuple[list[int], list[int], Array]:
    """Its controls; the other controls on its joints, such as one that curls it whole; and its pose at each grip."""
    body, controls = character.body, [character.index[name] for name in digit.controls]
    gaps = norm(character.heads[:, None] - character.heads[controls]).min(axis=1)
    wrist = character.heads[character.index[body.bone_map[GRIPPING[digit.side]]]]
    on_joints = (gaps < _SAME_JOINT * body.scale) & (norm(character.heads - wrist) > _SAME_JOINT * body.scale)
    on_joints[controls] = False
    if character.wiring:
        on_joints &= [character.wiring.bones[name].is_control for name in character.names]
    axes = character.axes[controls]
    turns = finger_turns(body, digit.side, _GRIPS)
    gripped = inverse(axes) @ np.stack([turns[bone] for bone in digit.bones], axis=1) @ axes
    return controls, np.flatnonzero(on_joints).tolist(), gripped


def _curves(rig: Object, character: Character, digits: list[Digit], motion: Motion) -> dict[Channel, Curve]:
    """Keys only where a hand's grip is changing, so a constant grip is one key."""
    curves: dict[Channel, Curve] = {}
    times = motion.frame_start + np.arange(len(motion.heads))
    if motion.grips is not None:
        rows = _changing(motion.grips)
        motion, times = pose_fingers(character.body, rows_of(motion, rows)), times[rows]
    for side in {digit.side for digit in digits}:
        bones = [bone for digit in digits if digit.side == side for bone in digit.bones]
        names = [name for digit in digits if digit.side == side for name in digit.controls]
        columns, above = motion.carriers(bones), motion.carriers([motion.skeleton.parents[bone] for bone in bones])
        rows = _changing(compose(inverse(motion.turns[:, above[-1]]), motion.turns[:, columns[-1]]))
        world = pick(motion.turns, rows)
        # Rounded, so that what the body does leaves no trace in them.
        turns = compose(inverse(world[:, above]), world[:, columns]).round(8) + 0.0
        still = np.zeros(turns.shape[:-1])
        pose = LocalPose(names, turns, still, turns, still, above, names)
        curves |= dense_curves(names, channel_values(rig, character, pose), times[rows])
    return curves


def _changing(values: Array) -> Array:
    """The frames on either side of each change, or else the first."""
    moves = abs(changes(values)).max(axis=tuple(range(1, values.ndim))) > 1e-7
    return np.flatnonzero(larger_step(moves)) if moves.any() else np.array([0])
