"""Generated Rigify rigs. Both the FK and the IK controls are keyed, so the take plays the same in either mode.

The motion poses the ORG bones. Each control is given the move of its ORG bone, and what the mechanism above it does
is worked out from the constraints, as evaluating the rig on every frame would take a hundred times as long.
"""

import re
from typing import Any, NamedTuple

import numpy as np
from bpy.types import Object

from ...lmaik_core.errors import LmaikError
from ...lmaik_core.maths.rotations import Array, between, cross, from_axes, from_rotvec, inverse, norm, to_rotvec, unit
from ...lmaik_core.motion import Motion
from ...lmaik_core.rig.skeleton import SIDES
from ..scene.character import RIGIFY_PREFIX, Character
from ..scene.transforms import Timeline, active_constraints
from .ik_squash import IkLimb, unsquashing_scales
from .local_pose import Layout, LocalPose, Move, root_move

ROOT, TORSO = "root", "torso"
_LIMBS = [
    [f"{side}_{part}" for part in parts]
    for parts in (("upper_arm", "forearm", "hand"), ("thigh", "shin", "foot"))
    for side in SIDES
]


class _Limb(NamedTuple):
    bones: list[str]  # the three ORG bones
    ik: IkLimb
    pole: str


def layout(rig: Object, character: Character) -> Layout:
    keyed = list(_controls(rig, character))
    bones = rig.pose.bones
    # Whatever the body's bones depend on, and is no mechanism, is a control that would bend the result.
    pending: list[Any] = [
        bones.get(prefix + name.removeprefix(RIGIFY_PREFIX)) for name in character.posed for prefix in ("ORG-", "DEF-")
    ]
    reached = set()
    while pending:
        if (bone := pending.pop()) and bone.name not in reached:
            reached.add(bone.name)
            names = [getattr(constraint, "subtarget", "") for constraint in bone.constraints]
            pending += [bone.parent, *map(bones.get, names)]
    quiet = [name for name in reached - {ROOT, *keyed} if not name.startswith(("ORG-", "DEF-", "MCH-"))]
    return Layout(keyed, quiet, [ROOT])


def local_pose(rig: Object, character: Character, motion: Motion, timeline: Timeline) -> LocalPose:
    controls, limbs = _controls(rig, character), _limbs(rig, character)
    rest = dict(zip(character.names, character.heads, strict=True))
    moves = {
        name: Move.about(motion.turns[:, column], rest[name], motion.heads[:, column])
        for column, name in enumerate(character.posed)
    }
    moves |= {control: moves[bone] for control, bone in controls.items()}
    reaches = []
    for limb in limbs:
        joints = [moves[bone].carry(rest[bone]) for bone in limb.bones]
        moves[limb.ik.upper] = moves[limb.pole] = _swivel(character, limb, moves[limb.bones[0]].turn, joints)
        reaches.append(norm(joints[2] - joints[0]) / (norm(joints[1] - joints[0]) + norm(joints[2] - joints[1])))
    # The spine bends away from a pivot in its middle, both up and down, and the torso control carries that pivot.
    pivot = next((name for name in controls if name != TORSO and _control_above(rig, name, controls) == TORSO), TORSO)
    moves[TORSO] = Move.about(moves[TORSO].turn, rest[pivot], moves[pivot].carry(rest[pivot]))
    moves[ROOT] = root_move(rig, character, timeline, ROOT)

    mechanism = _Mechanism(rig, character, moves, root_move(rig, character, timeline, None))
    names = list(controls)
    heads = [moves[name].carry(rest[name]) for name in names]
    relative = [
        mechanism.parent_of(name).relative(moves[name].turn, rest[name], head)
        for name, head in zip(names, heads, strict=True)
    ]
    turns, shifts = (np.stack(values, axis=1) for values in zip(*relative, strict=True))
    parents = [names.index(above) if (above := _control_above(rig, name, controls)) else -1 for name in names]
    scales = unsquashing_scales(rig, [limb.ik for limb in limbs], reaches)
    world_turns = np.stack([moves[name].turn for name in names], axis=1)
    return LocalPose(
        names, turns, shifts, world_turns, np.stack(heads, axis=1), parents, list(controls.values()), scales
    )


def _derived(bone: str, suffix: str) -> str:
    """Rigify puts a suffix before a name's side and number: ORG-thigh.L gives thigh_fk.L."""
    return re.sub(r"([._-][lLrR])?(\.\d+)?$", lambda end: suffix + end[0], bone.removeprefix(RIGIFY_PREFIX), count=1)


def _limbs(rig: Object, character: Character) -> list[_Limb]:
    limbs = []
    for roles in _LIMBS:
        bones = [character.body.bone_map.get(role, role) for role in roles]
        limb = _Limb(
            bones, IkLimb(_derived(bones[0], "_ik"), _derived(bones[2], "_ik")), _derived(bones[0], "_ik_target")
        )
        for control in (ROOT, TORSO, *limb.ik, limb.pole, *(_derived(bone, "_fk") for bone in bones)):
            if control not in character.index:
                raise LmaikError(f"'{rig.name}' has no Rigify control '{control}'; generate it from a human metarig")
        limbs.append(limb)
    return limbs


def _controls(rig: Object, character: Character) -> dict[str, str]:
    """Each control to key, and the ORG bone that it poses."""
    bone_map, skeleton = character.body.bone_map, character.body.skeleton
    controls = {TORSO: bone_map["hips"]}
    # The neck control poses the whole neck, however many bones it has.
    to_head = [
        skeleton.names[bone] for bone in skeleton.lineage(skeleton.names.index(bone_map.get("head", bone_map["hips"])))
    ]
    neck_and_head = to_head[: to_head.index(bone_map["neck"]) + 1] if bone_map.get("neck") in to_head else to_head[:1]
    named = {bone_map.get(role): role for role in ("neck", "head")}
    for bone in character.posed:
        plain = bone.removeprefix(RIGIFY_PREFIX)
        choices = [named.get(bone, "")] if bone in neck_and_head else [_derived(bone, "_fk"), f"tweak_{plain}"]
        if control := next((name for name in (*choices, plain) if name in character.index), None):
            controls[control] = bone
    for limb in _limbs(rig, character):
        controls |= {limb.ik.upper: limb.bones[0], limb.ik.end: limb.bones[2], limb.pole: limb.bones[1]}
    for toe in filter(None, (bone_map.get(f"{side}_toe") for side in SIDES)):
        if _derived(toe, "_ik") in character.index:
            controls[_derived(toe, "_ik")] = toe
    return controls


def _control_above(rig: Object, name: str, controls: dict[str, str]) -> str | None:
    """The nearest keyed control that carries a control, directly or through an ORG bone that it poses."""
    posers = {bone: control for control, bone in reversed(controls.items()) if control != TORSO}
    for parent in rig.data.bones[name].parent_recursive:
        if parent.name in controls or parent.name in posers:
            return posers.get(parent.name, parent.name)
    return None


def _swivel(character: Character, limb: _Limb, upper_turn: Array, joints: list[Array]) -> Move:
    """The move that lays the limb, bent as at rest, along its posed line with its knee or elbow on the posed side."""
    rest = character.heads[[character.index[bone] for bone in limb.bones]]
    rest_hinge = unit(
        cross(unit(rest[1] - rest[0]), unit(rest[2] - rest[1]))
        + 1e-6 * character.axes[character.index[limb.bones[0]], :, 0]
    )
    # A straight limb has no plane, so there the upper bone's own turn decides.
    hinge = cross(unit(joints[1] - joints[0]), unit(joints[2] - joints[1])) + 0.01 * upper_turn @ rest_hinge
    turn = from_axes(joints[2] - joints[0], hinge) @ inverse(from_axes(rest[2] - rest[0], rest_hinge))
    return Move.about(turn, rest[0], joints[0])


class _Mechanism:
    """The moves of the bones between controls: parent switches, follow hinges and limb swings."""

    def __init__(self, rig: Object, character: Character, known: dict[str, Move], unparented: Move) -> None:
        self._bones, self._character, self._known, self._unparented = rig.pose.bones, character, known, unparented

    def parent_of(self, name: str) -> Move:
        parent = self._bones[name].parent
        return self._move(parent.name) if parent else self._unparented

    def _move(self, name: str) -> Move:
        if name not in self._known:
            move = self.parent_of(name)
            # Constraints in other spaces copy from quiet controls, which are at rest.
            for constraint in active_constraints(self._bones[name]):
                if constraint.influence > 0 and constraint.owner_space == "WORLD":
                    move = self._constrain(name, move, constraint)
            self._known[name] = move
        return self._known[name]

    def _constrain(self, name: str, move: Move, constraint: Any) -> Move:
        index = self._character.index
        rest_head = self._character.heads[index[name]]
        head = move.carry(rest_head)
        if constraint.type == "ARMATURE":
            return next((self._move(target.subtarget) for target in constraint.targets if target.weight > 0.5), move)
        if (
            constraint.type not in {"COPY_TRANSFORMS", "COPY_ROTATION", "DAMPED_TRACK"}
            or constraint.subtarget not in index
        ):
            return move
        target = self._move(constraint.subtarget)
        if constraint.type == "DAMPED_TRACK":
            aim = unit(target.carry(self._character.heads[index[constraint.subtarget]]) - head)
            return Move.about(
                between(move.turn @ self._character.axes[index[name], :, 1], aim) @ move.turn, rest_head, head
            )
        turn = target.turn
        if constraint.influence < 1:
            turn = from_rotvec(constraint.influence * to_rotvec(turn @ inverse(move.turn))) @ move.turn
        if constraint.type == "COPY_TRANSFORMS":
            head = head + constraint.influence * (target.carry(rest_head) - head)
        return Move.about(turn, rest_head, head)
