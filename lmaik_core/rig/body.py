"""A user's rig seen as the canonical figure: its measurements, and retargeting in both directions."""

from collections.abc import Iterable
from itertools import pairwise

import numpy as np

from ..errors import LmaikError
from ..maths.layout import pick_columns
from ..maths.rotations import (
    Array,
    Y,
    between,
    blend,
    compose,
    cross,
    dot,
    from_axes,
    inverse,
    norm,
    reject,
    rotate,
    unit,
)
from ..motion import Motion
from ..shot import POLES
from . import figure
from .figure import (
    ARMS,
    CHEST,
    ENDS,
    FEET,
    HEAD,
    HIPS,
    JOINT_PARENTS,
    JOINTS,
    LEGS,
    LOWER,
    NECK,
    SEGMENTS,
    SHOULDERS,
    SPINE,
    THIGHS,
    TOES,
    UPPER,
)
from .mapping.strays import stray_bones
from .skeleton import REQUIRED_ROLES, BoneMap, Skeleton

__all__ = ["JOINTS", "JOINT_PARENTS", "Body"]

# Where the middle of the figure's hips, spine and chest segments lie, as shares of the height from thighs to neck.
_TRUNK_MIDDLES = (0.17, 0.46, 0.78)
# Legs further apart than this (the sine of 15 degrees) were swung out whole, so the feet are not flat at rest.
_SPLAYED = 0.26


class Body:
    """Everything about a skeleton and its bone map that does not change from one bake to the next."""

    def __init__(self, skeleton: Skeleton, bone_map: BoneMap) -> None:
        self.skeleton, self.bone_map = skeleton, bone_map
        self._bone_of = _role_bones(skeleton, bone_map)
        self.parent_of, self._segment_of = self._link_bones()
        self.carriers = [self._nearest_bone(joint) for joint in range(len(JOINTS))]

        self.rest = skeleton.heads[self.carriers].astype(float)
        self._measure_limbs()
        self._place_missing_joints()
        self._spread_spine()
        for stray, carrier in stray_bones(skeleton, self.parent_of).items():
            self.parent_of[stray], self._segment_of[stray] = carrier, self._segment_of[carrier]
        self.bones = tuple(sorted(self.parent_of))
        self._to_figure = self._rest_rotations()

        self._segments = np.array([self._segment_of[bone] for bone in self.bones])
        self._blended = np.flatnonzero(self._segments % 1)
        self._lower_segments = self._segments.astype(int)
        self._blend_from, self._blend_shares = self._lower_segments[self._blended], self._segments[self._blended] % 1
        self._from_figure = inverse(self._to_figure[self._lower_segments])
        self._joint_levers = self._fold(self._levers(self.carriers, self.rest)) / self.scale
        self._head_levers = self._levers(list(self.bones), skeleton.heads[list(self.bones)])

    def rest_position(self, target: str) -> Array:
        """Where a target of a shot is on the rest pose, or a good place to start from if it is no joint."""
        if target == "look_at":
            return self.rest[HEAD] + 1.5 * self.leg_length * self.forward
        if target in POLES:
            limb = POLES.index(target)
            return self.rest[LOWER][limb] + (0.5 if limb >= LEGS.start else -0.5) * self.leg_length * self.forward
        return self.rest[JOINTS.index(target)].copy()

    def joints(self, motion: Motion) -> Array:
        """World positions (frames, JOINTS, 3) in any motion of this skeleton."""
        return self.joint_poses(motion)[1]

    def joint_poses(self, motion: Motion, joints: Iterable[int] = range(len(JOINTS))) -> tuple[Array, Array]:
        """The world turn (frames, joints, 3, 3) and position of each joint, or of some."""
        chosen = list(joints)
        return motion.carry([self.carriers[joint] for joint in chosen], self.rest[chosen])

    def figure_pose(self, motion: Motion) -> Array:
        """The figure's rotations (frames, SEGMENTS, 3, 3) that match a motion of this skeleton."""
        turns, joints = self.joint_poses(motion)
        rotations = compose(turns[:, :SEGMENTS], self._to_figure[:SEGMENTS])
        upper, lower = unit(joints[:, LOWER] - joints[:, UPPER]), unit(joints[:, ENDS] - joints[:, LOWER])
        hinges = cross(upper, lower) + 0.3 * rotate(rotations[:, UPPER], figure.HINGES)
        rotations[:, UPPER], rotations[:, LOWER] = _along_limbs(upper, hinges), _along_limbs(lower, hinges)
        return rotations

    def figure_rotation(self, joint: int, turns: Array) -> Array:
        """The rotation of one of the figure's segments, from the world turn of this rig's bone for it."""
        return turns @ self._to_figure[joint]

    def pose_joints(self, rotations: Array) -> Array:
        """This rig's joints (frames, JOINTS, 3) in a pose of the figure: in its metres, from between the thighs."""
        with_blends = np.concatenate([rotations, self._blends(rotations)], axis=1)
        return figure.forward_kinematics(with_blends, self._joint_levers)

    def pose_bones(self, rotations: Array, root: Array) -> tuple[Array, Array]:
        """The turns and heads of `bones`, in a pose of the figure's segments and toes."""
        turns = pick_columns(rotations, self._lower_segments)
        turns[:, self._blended] = self._blends(rotations)
        turns = compose(turns, self._from_figure)
        return turns, root[:, None] + figure.forward_kinematics(turns, self._head_levers)

    def _blends(self, rotations: Array) -> Array:
        """The rotations of the spine bones that lie between two of the figure's segments."""
        if not len(self._blended):
            return rotations[:, :0]
        below, above = rotations[:, self._blend_from], rotations[:, self._blend_from + 1]
        return blend(below, above, self._blend_shares)

    def _fold(self, levers: Array) -> Array:
        """Levers on this rig's bones, as levers on the figure's segments followed by the blended bones."""
        slots = np.minimum(self._lower_segments, SEGMENTS - 1)  # toes carry no joint
        slots[self._blended] = SEGMENTS + np.arange(len(self._blended))
        folded = np.zeros((SEGMENTS + len(self._blended), *levers.shape[1:]))
        np.add.at(folded, slots, self._from_figure @ levers)
        return folded

    def _nearest_bone(self, joint: int) -> int:
        """The bone that carries a joint: its own, or else the nearest one towards the hips."""
        while JOINTS[joint] not in self._bone_of:
            joint = JOINT_PARENTS[joint]
        return self._bone_of[JOINTS[joint]]

    def _link_bones(self) -> tuple[dict[int, int], dict[int, float]]:
        """Each posed bone's parent in the body, which a split hierarchy may not give, and its figure segment."""
        parent_of = {self._bone_of["hips"]: -1}
        segment_of: dict[int, float] = {}
        for joint, name in enumerate(JOINTS):
            if name in self._bone_of:
                segment_of.setdefault(self._bone_of[name], joint)
        for joint, name in enumerate(JOINTS):
            if (bone := self._bone_of.get(name)) is None or bone in parent_of:
                continue
            above = self._nearest_bone(JOINT_PARENTS[joint])
            line = self.skeleton.lineage(bone)
            chain = line[: line.index(above) + 1] if above in line else [bone, above]
            for child, parent in pairwise(chain):
                parent_of.setdefault(child, parent)
                segment_of.setdefault(child, segment_of[above])
        return parent_of, segment_of

    def _measure_limbs(self) -> None:
        rest = self.rest
        for limb, joint in enumerate(range(ENDS.start, ENDS.stop)):
            if JOINTS[joint] not in self._bone_of:
                rest[joint] += _limb_end(
                    rest[joint] - rest[UPPER][limb], self.skeleton.tails[self.carriers[joint]] - rest[joint]
                )
        self.upper_lengths, self.lower_lengths = norm(rest[LOWER] - rest[UPPER]), norm(rest[ENDS] - rest[LOWER])
        self.limb_lengths = self.upper_lengths + self.lower_lengths
        self.leg_length = float(self.limb_lengths[LEGS].mean())
        self.arm_length, self.shoulder_height = float(self.limb_lengths[ARMS].mean()), float(rest[SHOULDERS, 1].mean())
        self.scale = self.leg_length / figure.LEG_LENGTH  # this rig's units in one of the figure's metres
        for name, length in zip(JOINTS[UPPER] + JOINTS[LOWER], [*self.upper_lengths, *self.lower_lengths], strict=True):
            if not length > 0.01 * self.leg_length:
                raise LmaikError(
                    f"The {name.replace('_', ' ')} ('{self.bone_map[name]}') has no length; map another bone"
                )
        across = reject(rest[THIGHS][0] - rest[THIGHS][1], Y) + reject(rest[SHOULDERS][0] - rest[SHOULDERS][1], Y)
        self.root = rest[THIGHS].mean(axis=0)
        if self.root[1] - rest[FEET, 1].mean() < 0.5 * self.leg_length or norm(across) < 0.01 * self.leg_length:
            raise LmaikError("The rig does not stand upright at rest; turn it so that its feet are under its hips")
        self.half_width = float(norm(rest[SHOULDERS][0] - rest[SHOULDERS][1])) / 2
        self.stance = rest[FEET].mean(axis=0)
        self.facing = from_axes(across, Y)
        self.forward = self.facing[:, 2]

    def _place_missing_joints(self) -> None:
        rest = self.rest
        if norm(rest[HIPS] - self.root) > 0.3 * self.leg_length:
            rest[HIPS] = self.root  # a root bone on the floor is playing the hips
        shoulders = rest[SHOULDERS].mean(axis=0)
        stand_ins = {
            "spine": self.root + 0.35 * (shoulders - self.root),
            "chest": self.root + 0.6 * (shoulders - self.root),
            "neck": shoulders,
            "left_clavicle": shoulders,
            "right_clavicle": shoulders,
        }
        for joint, name in enumerate(JOINTS):
            if name not in self._bone_of and name not in JOINTS[ENDS]:
                usual = rest[JOINT_PARENTS[joint]] + self.scale * self.facing @ figure.OFFSETS[joint]
                rest[joint] = stand_ins.get(name, usual)

        ankles, lowest = rest[FEET, 1].mean(), min(rest[FEET, 1].min(), rest[TOES, 1].min())
        stands_on_zero = 0 <= lowest < 0.15 * self.leg_length
        self.ankle_height = float(ankles - (0 if stands_on_zero else lowest - 0.02 * self.scale))

    def _spread_spine(self) -> None:
        """Give each spine bone the bend that the figure has at its height."""
        top = self.carriers[CHEST]
        chain = []
        while self._segment_of[top] != HIPS:
            chain.append(top)
            top = self.parent_of[top]
        heights = np.array([self.rest[NECK, 1], *self.skeleton.heads[chain, 1]]) - self.root[1]
        middles = (heights[1:] + heights[:-1]) / (2 * max(heights[0], 0.01 * self.leg_length))
        segments = np.interp(middles, _TRUNK_MIDDLES, (HIPS, SPINE, CHEST)).round(1)
        if len(chain) > 1:
            segments[0] = CHEST
        self._segment_of.update(zip(chain, segments.tolist(), strict=True))

    def _rest_rotations(self) -> Array:
        """The pose of the figure, toes included, that looks like this rig's rest pose."""
        rest, facing = self.rest, self.facing
        upper, lower = unit(rest[LOWER] - rest[UPPER]), unit(rest[ENDS] - rest[LOWER])
        # A clear bend shows the hinge. A straight limb bends as the figure's does, once swung into place.
        swung = between(figure.LIMB_DIRECTIONS @ facing.T, upper)
        usual, bend = rotate(swung, figure.HINGES @ facing.T), cross(upper, lower)
        trust = np.clip((norm(bend) - 0.15) / 0.3, 0, 1) * (dot(bend, usual) > 0)
        trust[LEGS] = 0  # bow legs and knock knees still bend forwards
        hinges = usual + trust[:, None] * (unit(bend) - usual)

        rotations = np.tile(facing, (TOES.stop, 1, 1))
        rotations[UPPER], rotations[LOWER] = _along_limbs(np.array([upper, lower]), hinges)
        rotations[figure.HANDS] = rotations[figure.ELBOWS]
        legs = unit(reject(rest[FEET] - rest[THIGHS], self.forward))
        if (abs(legs @ facing[:, 0]) > _SPLAYED).all():
            rotations[FEET] = rotations[TOES] = between(-Y, legs) @ facing
        self.toe_offsets = rotate(inverse(rotations[FEET]), rest[TOES] - rest[FEET])
        return rotations

    def _levers(self, carriers: list[int], points: Array) -> Array:
        levers = np.zeros((len(self.bones), 3, len(points)))
        for column, (bone, point) in enumerate(zip(carriers, points, strict=True)):
            while bone >= 0:
                pivot = self.skeleton.heads[bone] if self.parent_of[bone] >= 0 else self.root
                levers[self.bones.index(bone), :, column] = point - pivot
                bone, point = self.parent_of[bone], pivot
        return levers


def _along_limbs(directions: Array, hinges: Array) -> Array:
    return figure.limb_rotations(directions, unit(reject(hinges, directions)))


def _limb_end(upper: Array, tail: Array) -> Array:
    """From the elbow or knee to the end of a limb that has no bone there. Importers often only guess at tails."""
    if dot(unit(upper), unit(tail)) < 0.3:
        return upper
    return tail if 0.5 < norm(tail) / norm(upper) < 1.6 else unit(tail) * norm(upper)


def _role_bones(skeleton: Skeleton, bone_map: BoneMap) -> dict[str, int]:
    if missing := [role.replace("_", " ") for role in REQUIRED_ROLES if not bone_map.get(role)]:
        raise LmaikError(f"No bone is mapped to the {', '.join(missing)}")
    index = {name: bone for bone, name in enumerate(skeleton.names)}
    roles: dict[str, str] = {}
    for role, name in bone_map.items():
        if name and name not in index:
            raise LmaikError(f"The rig has no bone '{name}' for the {role.replace('_', ' ')}; map it again")
        # One trunk bone may play several roles on a simple rig.
        if name in roles and not {role, roles[name]} <= set(JOINTS[: HEAD + 1]):
            raise LmaikError(f"Bone '{name}' is mapped to both {roles[name]} and {role}; map one of them again")
        if name:
            roles[name] = role
    return {role: index[name] for role, name in bone_map.items() if name}
