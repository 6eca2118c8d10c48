"""A character's fingers: the bones to key for each, and the curves of a grip."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from bpy.types import Object

from ...lmaik_core.edit.clips import rows_of
from ...lmaik_core.ik.fingers import finger_turns, pose_fingers
from ...lmaik_core.maths.layout import pick
from ...lmaik_core.maths.rotations import IDENTITY, Array, compose, inverse, norm
from ...lmaik_core.maths.signals import changes, larger_step
from ...lmaik_core.motion import Motion
from ...lmaik_core.rig.hands import find_hands
from ...lmaik_core.shot import GRIPPING
from ..blender.actions import Channel, driven_paths
from ..blender.bones import bone_path, owner_path
from ..blender.curves import Curve
from .channels import channel_values, dense_curves
from .character import Character
from .controls import find_controls
from .local_pose import LocalPose
from .wiring import MILD

_SAME_JOINT = 0.002  # m
_DIGITS_KEPT = 160  # those of as many characters as the other caches hold

# The most that a rotation matrix's entries may be off the rest pose, and off the nearest of these grips.
_AT_REST, _AS_GRIPPED, _GRIPS = 1e-3, 0.025, np.linspace(0, 1, 101)
AS_IMPORTED = 0.35  # the same for a pose with no keys: about 20 degrees, as an import may leave a hand slightly posed


class Digit(NamedTuple):
    side: int
    bones: tuple[int, ...]  # in the skeleton
    controls: tuple[str, ...]  # the bones to key for them


def find_digits(rig: Object, character: Character) -> list[Digit]:
    bones = rig.pose.bones
    names, driven = character.body.skeleton.names, {owner_path(path) for path in driven_paths(rig)}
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


def is_bent(character: Character, digit: Digit, turns: Array, slack: float = _AT_REST) -> bool:
    """Whether any of its controls' turns (poses, controls, 3, 3) is neither their rest nor what some grip gives."""
    is_turned = abs(turns - IDENTITY).max(axis=(1, 2, 3)) > slack
    gaps = abs(_gripped(character, digit) - turns[is_turned, None]).max(axis=(2, 3, 4)).min(axis=1)
    return bool((gaps > _AS_GRIPPED).any())


@lru_cache(maxsize=_DIGITS_KEPT)
def _gripped(character: Character, digit: Digit) -> Array:
    axes = character.axes[[character.index[name] for name in digit.controls]]
    turns = finger_turns(character.body, digit.side, _GRIPS)
    return inverse(axes) @ np.stack([turns[bone] for bone in digit.bones], axis=1) @ axes


@lru_cache(maxsize=_DIGITS_KEPT)
def other_controls(character: Character, digit: Digit) -> list[str]:
    """Those on its joints that a grip does not key, such as one that curls it whole."""
    body, controls = character.body, [character.index[name] for name in digit.controls]
    gaps = norm(character.heads[:, None] - character.heads[controls]).min(axis=1)
    wrist = character.heads[character.index[body.bone_map[GRIPPING[digit.side]]]]
    on_joints = (gaps < _SAME_JOINT * body.scale) & (norm(character.heads - wrist) > _SAME_JOINT * body.scale)
    names = [character.names[bone] for bone in np.flatnonzero(on_joints) if bone not in controls]
    return [name for name in names if not character.wiring or character.wiring.bones[name].is_control]


def grip_curves(rig: Object, character: Character, digits: list[Digit], motion: Motion) -> dict[Channel, Curve]:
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
        rows = _changing(compose(inverse(motion.turns[:, above]), motion.turns[:, columns]))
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
