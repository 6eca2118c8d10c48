"""Control rigs. Each control is given the move of the bone that it stands for, and no constraint is touched.

Both the FK and the IK controls are keyed, so the take plays the same in either mode.
"""

from dataclasses import replace
from math import cos, sin
from typing import Any

import numpy as np
from bpy.types import Object

from ...lmaik_core.maths.rotations import (
    Array,
    between,
    cross,
    dot,
    from_axes,
    from_rotvec,
    inverse,
    norm,
    reject,
    unit,
)
from ...lmaik_core.motion import Motion
from ..blender.transforms import Timeline, carry, rigid, turn_of
from .character import Character
from .controls import Controls, Limb, find_controls
from .ik_squash import unsquashing_scales
from .local_pose import Layout, LocalPose
from .mechanism import Mechanism
from .wiring import Wiring


def layout(rig: Object, character: Character) -> Layout:
    controls = find_controls(character)
    keyed = [name for name, stand in controls.keyed.items() if stand.bone in character.posed]
    return Layout(keyed, controls.quiet, controls.roots)


def local_pose(rig: Object, character: Character, motion: Motion, timeline: Timeline) -> LocalPose:
    controls, wiring = find_controls(character), character.wiring
    assert wiring is not None
    rest = dict(zip(character.names, character.heads, strict=True))
    body = _body_moves(motion)
    stands = {name: stand for name, stand in (controls.carried | controls.keyed).items() if stand.bone in body}
    controls = replace(controls, keyed={name: stand for name, stand in controls.keyed.items() if name in stands})
    moves = body | {name: body[stand.bone] @ stand.fit for name, stand in stands.items()}
    posed, reaches = dict(moves), {}
    for limb in (limb for limb in controls.limbs if limb.end in stands):
        joints = _joints(character, limb, posed, body[stands[limb.end].bone])
        moves |= _steer(rig, character, limb, posed, joints)
        if not limb.is_seeded and limb.link.chain[0] in controls.keyed:
            length = _length(joints)
            size = length / _length(_rest_joints(character, limb))
            reaches[limb.link.chain] = limb, norm(joints[2] - joints[0]) / length, size
    names = list(controls.keyed)
    above = {name: _control_above(wiring, controls, name) for name in names}
    moves |= _torso(controls, above, character.body.bone_map["hips"], rest, moves)

    mechanism = Mechanism(rig, character, timeline, moves, controls.roots)
    own = np.stack([mechanism.own_move(name, moves[name]) for name in names], axis=1)
    shifts = np.stack([carry(own[:, column], rest[name]) - rest[name] for column, name in enumerate(names)], axis=1)
    shifts[:, [_is_pinned(wiring, name) for name in names]] = 0
    return LocalPose(
        names,
        turn_of(own),
        shifts,
        np.stack([moves[name][:, :3, :3] for name in names], axis=1),
        np.stack([carry(moves[name], rest[name]) for name in names], axis=1),
        [names.index(above[name]) if above[name] else -1 for name in names],
        [stand.bone for stand in controls.keyed.values()],
        unsquashing_scales(rig, list(reaches.values())),
    )


def _body_moves(motion: Motion) -> dict[str, Array]:
    """Of the posed bones, and of those between them, such as a palm's."""
    skeleton = motion.skeleton
    moves = rigid(motion.turns, skeleton.heads[list(motion.bones)], motion.heads)
    bones = list({above for bone in motion.bones for above in skeleton.lineage(bone)})
    columns = zip(bones, motion.carriers(bones), strict=True)
    return {skeleton.names[bone]: moves[:, column] for bone, column in columns if column >= 0}


def _is_pinned(wiring: Wiring, name: str) -> bool:
    return any(link.kind == "COPY_LOCATION" and link.certain for link in wiring.bones[name].links)


def _control_above(wiring: Wiring, controls: Controls, name: str) -> str:
    """The nearest keyed control that carries a control, directly or through a bone that it poses."""
    for parent in wiring.carriers(name):
        if parent in controls.keyed:
            return parent
        if stand := controls.carried.get(parent):
            posers = [other for other, keyed in controls.keyed.items() if keyed.bone == stand.bone]
            if posers and name not in posers:
                return posers[-1]
    return ""


def _torso(
    controls: Controls, above: dict[str, str], hips: str, rest: dict[str, Array], moves: dict[str, Array]
) -> dict[str, Array]:
    """Where the spine bends away from a pivot in its middle, the top control carries that pivot and not the hips."""
    for name in (name for name, stand in controls.keyed.items() if stand.bone == hips):
        pivot, passed = name, {name}
        while (torso := above[pivot]) and torso not in passed and controls.keyed[torso].bone != hips:
            passed.add(pivot := torso)
        if pivot != name and torso and torso not in passed:
            return {torso: rigid(moves[torso][:, :3, :3], rest[pivot], carry(moves[pivot], rest[pivot]))}
    return {}


def _rest_joints(character: Character, limb: Limb) -> Array:
    chain = limb.link.chain
    return np.array([*character.heads[[character.index[chain[0]], character.index[chain[-1]]]], limb.tip])


def _joints(character: Character, limb: Limb, moves: dict[str, Array], end: Array) -> list[Array]:
    """In a pose that was read from the rig, a limb that stretches is not as long as at rest."""
    first, last = _chain_moves(limb, moves)
    root, middle, tip = _rest_joints(character, limb)
    return [carry(first, root), carry(last, middle), carry(end if limb.link.stretches else last, tip)]


def _length(joints: Any) -> Array:
    return norm(joints[1] - joints[0]) + norm(joints[2] - joints[1])


def _chain_moves(limb: Limb, moves: dict[str, Array]) -> tuple[Array, Array]:
    known = [moves[name] for name in limb.link.chain if name in moves]
    return known[0], known[-1]


def _swivel(lower: Any, character: Character, rest: Array, joints: list[Array], upper_turn: Array) -> Array:
    """The turn of a two-bone chain at rest from which folding it gives the solved joints."""
    upper, forearm = rest[1] - rest[0], rest[2] - rest[1]
    hinge = unit(cross(upper, forearm))
    if len(free := [axis for axis, name in enumerate("xyz") if not getattr(lower, f"lock_ik_{name}")]) == 1:
        axis = character.axes[character.index[lower.name], :, free[0]]  # which need not be square to the limb
        hinge = axis * np.copysign(1, axis @ hinge)
    flat = [reject(bone, hinge) for bone in (upper, forearm)]
    cosine = dot(unit(joints[1] - joints[0]), unit(joints[2] - joints[1]))
    along = cosine * norm(upper) * norm(forearm) - (upper @ hinge) * (forearm @ hinge)
    bend = np.arccos(np.clip(along / norm(flat[0]) / norm(flat[1]), -1, 1))
    fold = bend - np.arctan2(cross(*flat) @ hinge, flat[0] @ flat[1])
    folded = from_rotvec(fold[:, None] * hinge) @ forearm
    # A straight limb has no plane, so there the upper bone's own turn decides.
    solved_plane = cross(unit(joints[1] - joints[0]), unit(joints[2] - joints[1])) + 0.01 * upper_turn @ hinge
    folded_plane = cross(unit(upper), unit(folded)) + 0.01 * hinge
    turn = from_axes(joints[2] - joints[0], solved_plane) @ inverse(from_axes(upper + folded, folded_plane))
    return turn @ between(unit(upper + forearm), unit(upper + folded))


def _steer(
    rig: Object, character: Character, limb: Limb, moves: dict[str, Array], joints: list[Array]
) -> dict[str, Array]:
    """The moves of an IK's first bone and its pole that put the knee or elbow on the solved side."""
    root = limb.link.chain[0]
    rest = _rest_joints(character, limb)
    turn = _chain_moves(limb, moves)[0][:, :3, :3]
    steered = {}
    if limb.is_seeded:
        line = unit(joints[2] - joints[0])
    else:  # the chain, bent as at rest, is laid along the solved line, and Blender's IK only folds it
        turn = _swivel(rig.pose.bones[limb.link.chain[1]], character, rest, joints, turn)
        line = turn @ unit(rest[2] - rest[0])
        if root in find_controls(character).keyed:
            steered[root] = rigid(turn, rest[0], joints[0])
    if limb.pole:
        # Blender turns the chain about its line until this axis of its first bone points at the pole.
        constraint: Any = rig.pose.bones[limb.holder].constraints[limb.link.name]
        axis = character.axes[character.index[root]] @ (cos(constraint.pole_angle), 0, sin(constraint.pole_angle))
        pole = character.heads[character.index[limb.link.pole]]
        distance = max(norm(reject(pole - rest[0], unit(rest[2] - rest[0]))), norm(rest[1] - rest[0]))
        place = (joints[0] + joints[2]) / 2 + distance * unit(reject(turn @ axis, line))
        steered[limb.pole] = rigid(turn, pole, place)
    return steered
