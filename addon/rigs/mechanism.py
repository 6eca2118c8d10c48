"""The bones between a rig's controls: parent switches, follow hinges and limb swings.

They are worked out from their constraints for all frames at once, as having Blender evaluate the rig on every frame
would take a hundred times as long. A move here is (frames, 4, 4), from the core's rest pose to its world.
"""

from typing import Any

import numpy as np
from bpy.types import Object

from ...lmaik_core.maths.euler import from_euler, to_euler
from ...lmaik_core.maths.rotations import Array, between, from_rotvec, inverse, norm, to_rotvec, unit
from ..blender.offsets import euler_order
from ..blender.playback import play
from ..blender.transforms import TO_CORE, Timeline, carry, rigid, turn_of
from .character import Character
from .local_pose import root_move
from .switches import read_switches
from .wiring import COPYING, PARENTING, TRACKING, Link

_ROUNDS = 24  # to undo a constraint at part strength; one is enough at full strength


class Mechanism:
    def __init__(
        self, rig: Object, character: Character, timeline: Timeline, known: dict[str, Array], roots: list[str]
    ) -> None:
        assert character.wiring is not None
        self._rig, self._character, self._timeline, self._wiring = rig, character, timeline, character.wiring
        self._known, self._roots = dict(known), roots
        self._unparented = TO_CORE @ timeline.world(rig) @ np.linalg.inv(character.standing)
        self._switches = read_switches(rig, timeline)

    def own_move(self, name: str, wanted: Array) -> Array:
        """What a control's own channels must do for it to make a move."""
        links = [link for link in self._wiring.bones[name].links if self._adds_to(name, link)]
        inherited = self._inherited(name)
        before = wanted
        for _ in range(_ROUNDS if links else 0):
            after = before
            for link in links:
                after = self._constrain(name, after, link)
            if abs(after - wanted).max() < 1e-6:
                break
            before = before @ np.linalg.inv(after) @ wanted
        return np.linalg.inv(inherited) @ before

    def _adds_to(self, name: str, link: Link) -> bool:
        """Whether a constraint moves a bone on from where its own channels put it, so that those can make up for it."""
        if link.kind not in COPYING or not link.targets:
            return link.kind in PARENTING
        constraint = self._rig.pose.bones[name].constraints[link.name]
        return link.space == "MIXED" or bool(self._switches(constraint).max() < 1)

    def _inherited(self, name: str) -> Array:
        parent = self._wiring.bones[name].parent
        move = self._move(parent) if parent else self._unparented
        if parent and not self._rig.data.bones[name].use_inherit_rotation:
            head = self._head(name)
            return rigid(turn_of(self._unparented), head, carry(move, head))
        return move

    def _move(self, name: str) -> Array:
        if name in self._roots and name not in self._known:
            self._known[name] = root_move(self._rig, self._character, self._timeline, name)
        if name not in self._known:
            self._known[name] = move = self._inherited(name)  # which a constraint that leads back here will find
            for link in self._wiring.bones[name].links:
                move = self._constrain(name, move, link)
            self._known[name] = move
        return self._known[name]

    def _constrain(self, name: str, move: Array, link: Link) -> Array:
        """Other kinds than these are taken to be idle, as they are while the controls that they read are at rest."""
        is_placing = link.targets and link.space == "WORLD" and link.kind in {*COPYING, *TRACKING, "COPY_LOCATION"}
        is_copying = link.targets and link.kind in COPYING and link.targets[0] in self._known
        if not (is_placing or is_copying or link.kind in PARENTING):
            return move
        constraint = self._rig.pose.bones[name].constraints[link.name]
        strength, *weights = self._switches(constraint).T
        if not strength.any():
            return move
        if link.kind == "ARMATURE":
            full = self._armature(constraint, weights) @ move
        elif link.kind == "CHILD_OF":
            full = self._child_of(constraint) @ move
        else:
            full = self._placed(name, move, link) if is_placing else self._mixed(name, move, constraint)
        if (strength == 1).all():
            return full
        head, turn = self._head(name), turn_of(move)
        turn = from_rotvec(strength[:, None] * to_rotvec(turn_of(full) @ inverse(turn))) @ turn
        size = _size(move) + strength * (_size(full) - _size(move))
        place = carry(move, head) + strength[:, None] * (carry(full, head) - carry(move, head))
        return rigid(turn * size[:, None, None], head, place)

    def _armature(self, constraint: Any, weights: list[Array]) -> Array:
        total = np.sum(weights, axis=0)
        mixed = (total == 0)[:, None, None] * np.eye(4)
        for user, weight in zip(constraint.targets, weights, strict=True):
            if weight.any() and user.target and user.subtarget in user.target.data.bones:
                rest = np.array(user.target.data.bones[user.subtarget].matrix_local)
                at_rest = TO_CORE @ self._world(user.target) @ rest
                share = weight / np.maximum(total, 1e-9)
                mixed = mixed + share[:, None, None] * (self._pose(user) @ np.linalg.inv(at_rest))
        return mixed

    def _child_of(self, constraint: Any) -> Array:
        own_space = TO_CORE @ self._world(self._rig) if constraint.owner_space == "POSE" else TO_CORE
        return self._pose(constraint) @ np.array(constraint.inverse_matrix) @ np.linalg.inv(own_space)

    def _placed(self, name: str, move: Array, link: Link) -> Array:
        character, target = self._character, self._move(link.targets[0])
        bone, other = character.index[name], character.index[link.targets[0]]
        head, aim = character.heads[bone], character.heads[other]
        aim = aim + link.along * (character.tails[other] - aim)
        linear, place = move[:, :3, :3], carry(move, head)
        if link.kind in TRACKING:
            linear = between(unit(linear @ (aim - head)), unit(carry(target, aim) - place)) @ linear
        if link.kind in COPYING:
            size = _size(target if link.kind == "COPY_TRANSFORMS" else move)
            linear = size[:, None, None] * turn_of(target) @ character.axes[other] @ character.axes[bone].T
        if link.kind in {"COPY_TRANSFORMS", "COPY_LOCATION"} and not self._wiring.bones[name].is_connected:
            place = carry(target, aim)
        return rigid(linear, head, place)

    def _mixed(self, name: str, move: Array, constraint: Any) -> Array:
        """A copy of a rotation in local space, of some axes, or added to the bone's own."""
        axes = self._character.axes[self._character.index[name]]
        own_space = self._space(name, constraint.owner_space)
        copied_axes = self._character.axes[self._character.index[constraint.subtarget]]
        own = inverse(own_space) @ turn_of(move) @ axes
        copied = turn_of(self._move(constraint.subtarget)) @ copied_axes
        copied = inverse(self._space(constraint.subtarget, constraint.target_space)) @ copied
        if constraint.target_space == "LOCAL_OWNER_ORIENT":
            copied = axes.T @ copied_axes @ copied @ copied_axes.T @ axes
        mode = constraint.mix_mode.partition("_")[0]
        if constraint.type == "COPY_ROTATION":
            euler = (
                self._rig.pose.bones[name].rotation_mode if constraint.euler_order == "AUTO" else constraint.euler_order
            )
            order = euler_order(euler if len(euler) == 3 else "XYZ")
            used, inverted = (
                np.array([getattr(constraint, f"{flag}_{'xyz'[i]}") for i in order]) for flag in ("use", "invert")
            )
            angles = to_euler(copied, order) * used * np.where(inverted, -1, 1)
            kept = 1 if mode == "ADD" else ~used * (mode == "REPLACE")
            copied = from_euler(angles + kept * to_euler(own, order), order)
        mixed = {"BEFORE": copied @ own, "AFTER": own @ copied, "OFFSET": own @ copied}.get(mode, copied)
        head = self._head(name)
        return rigid(_size(move)[:, None, None] * own_space @ mixed @ axes.T, head, carry(move, head))

    def _space(self, name: str, space: str) -> Array:
        """Its axes in the core's world."""
        if space.startswith("LOCAL"):
            return turn_of(self._inherited(name)) @ self._character.axes[self._character.index[name]]
        return turn_of(TO_CORE @ self._world(self._rig) if space == "POSE" else TO_CORE)

    def _pose(self, user: Any) -> Array:
        """The matrices, in the core's world, of what a constraint follows."""
        target, bone, character = user.target, user.subtarget, self._character
        if target == self._rig and bone in character.index:
            return self._move(bone) @ character.standing @ character.rest[character.index[bone]]
        if not (target.pose and bone in target.pose.bones):
            return TO_CORE @ self._world(target)
        scene, frames = self._timeline.scene, self._timeline.frames
        return TO_CORE @ play(scene, frames, [target], lambda at: at.matrix_world @ at.pose.bones[bone].matrix)[0]

    def _world(self, obj: Object) -> Array:
        timeline = self._timeline
        return (timeline if obj == self._rig else Timeline(timeline.scene, timeline.frames, [obj])).world(obj)

    def _head(self, name: str) -> Array:
        return self._character.heads[self._character.index[name]]


def _size(move: Array) -> Array:
    return norm(move[..., :3, 0])
