"""An armature as the core sees it: a standing, Y-up skeleton in world space, and which bone plays which role."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from bpy.types import Object

from ...lmaik_core.errors import LmaikError
from ...lmaik_core.limits import MAX_JOINTS
from ...lmaik_core.maths.rotations import IDENTITY, Array, between, norm, unit
from ...lmaik_core.rig.body import Body
from ...lmaik_core.rig.figure import HIPS_PATH, JOINT_PARENTS, JOINTS, PATHS
from ...lmaik_core.rig.hands import find_hands
from ...lmaik_core.rig.mapping import map_bones
from ...lmaik_core.rig.mapping.stance import is_shrugged
from ...lmaik_core.rig.skeleton import ROLES, SIDES, BoneMap, Skeleton
from ..blender.bones import read_matrices
from ..blender.transforms import TO_CORE
from .settings import stored_map
from .skeletons import joined_tree, parents_first
from .stance import adopt_stance, in_stance, stored_stance
from .wiring import Wiring, read_wiring

RIGIFY_PREFIX = "ORG-"


@dataclass(frozen=True)
class _RestPose:
    """An armature's bones as plain values, to key the caches: references to Blender's data go stale on undo."""

    names: tuple[str, ...]
    parents: tuple[str, ...]
    matrices: bytes
    tails: bytes
    wiring: Wiring | None
    is_rigify: bool
    stance: bytes  # see `stance.stored_stance`


@dataclass(frozen=True, eq=False)
class Character:
    """Arrays cover all of the armature's bones, in its own order. The body's skeleton may have fewer."""

    body: Body
    source: _RestPose
    rest: Array  # (bones, 4, 4) in the armature's space
    standing: Array  # (4, 4) from the armature's space to the core's
    wiring: Wiring | None  # if the body is posed through controls
    stance: Array | None  # (bones, 3, 3): the turn from each bone's rest to the body's, if those differ

    @property
    def names(self) -> tuple[str, ...]:
        return self.source.names

    def placed(self, rig: Object, world: Array, chosen: BoneMap) -> "Character":
        """The same armature under another world matrix."""
        return _place(self.source, rig, world, chosen)

    def rest_matrix(self, name: str) -> Array:
        """(4, 4): a bone on the body at rest, in the core's space."""
        matrix, skeleton = self.standing @ self.rest[self.index[name]], self.body.skeleton
        if self.stance is not None:
            matrix[:3, :3] = self.stance[self.index[name]] @ matrix[:3, :3]
            matrix[:3, 3] = skeleton.heads[skeleton.names.index(name)]
        return matrix

    @cached_property
    def index(self) -> dict[str, int]:
        return {name: bone for bone, name in enumerate(self.names)}

    @cached_property
    def scale(self) -> float:
        return float(norm(self.standing[:3, 0]))

    @cached_property
    def axes(self) -> Array:
        """Each bone's own axes (bones, 3, 3) at rest, in the core's space."""
        return self.standing[:3, :3] @ self.rest[:, :3, :3] / self.scale

    @cached_property
    def heads(self) -> Array:
        return (self.standing @ self.rest)[:, :3, 3]

    @cached_property
    def tails(self) -> Array:
        return _tails(self.source, self.standing)

    @cached_property
    def deforming_twins(self) -> list[str]:
        """Rigify's body is its ORG bones, and these move the mesh for them."""
        twins = (name.replace(RIGIFY_PREFIX, "DEF-", 1) for name in self.posed if self.source.is_rigify)
        return [name for name in twins if name in self.index]

    @cached_property
    def posed(self) -> tuple[str, ...]:
        """The bones that a solve poses."""
        return tuple(self.body.skeleton.names[bone] for bone in self.body.bones)

    @cached_property
    def fingers(self) -> tuple[str, ...]:
        """The bones that a solve may pose besides."""
        fingers = (finger for hand in find_hands(self.body) for finger in hand.fingers)
        return tuple(self.body.skeleton.names[bone] for finger in fingers for bone in finger.bones)


_STEERED = PATHS[: HIPS_PATH + 1]


def path_bones(body: Body) -> list[str]:
    """The bones that carry the hands, the feet and the hips. A missing hand or foot is the end of the bone above."""
    return [body.bone_map.get(JOINTS[joint]) or body.bone_map[JOINTS[JOINT_PARENTS[joint]]] for joint in _STEERED]


def character_of(rig: Object) -> Character:
    """Where it stands now, with its stored bone map."""
    return read_character(rig, np.array(rig.matrix_world), stored_map(rig))


def read_character(rig: Object, world: Array, chosen: BoneMap) -> Character:
    """`world` is the rig's world matrix. Roles that `chosen` leaves out, or gives a bone that is gone, are mapped."""
    bones = rig.data.bones
    if len(bones) > MAX_JOINTS:
        raise LmaikError(f"'{rig.name}' has {len(bones)} bones, and the limit is {MAX_JOINTS}")
    if not bones:
        raise LmaikError(f"'{rig.name}' has no bones; it needs hips, two arms and two legs")
    tails = np.empty(3 * len(bones), np.float32)
    bones.foreach_get("tail_local", tails)
    parents = tuple(parent.name if (parent := bone.parent) else "" for bone in bones)
    matrices = read_matrices(bones, "matrix_local").tobytes()
    wiring = read_wiring(rig)
    rest = _RestPose(
        tuple(bones.keys()), parents, matrices, tails.tobytes(), wiring, _is_rigify(rig), stored_stance(rig)
    )
    if not rest.stance and wiring is None and not _stands(rest, rig, world, chosen):
        skeleton = _skeleton(rest, _evenly_scaled(rig, TO_CORE @ world), _own_parents(rest))
        rest = replace(rest, stance=adopt_stance(rig, skeleton, TO_CORE @ world, _overrides(chosen, skeleton)))
    return _place(rest, rig, world, chosen)


def _stands(rest: _RestPose, rig: Object, world: Array, chosen: BoneMap) -> bool:
    """With the chosen bones or without them, so that a wrong choice is not taken for a wrong rest pose."""
    for bones in (chosen, {}):
        with suppress(LmaikError):
            body = _place(rest, rig, world, bones).body
            return not is_shrugged(body.skeleton, body.bone_map)
    return False


def _evenly_scaled(rig: Object, placed: Array) -> Array:
    sizes = np.linalg.svd(placed[:3, :3], compute_uv=False) if np.isfinite(placed).all() else np.zeros(3)
    if not sizes[2] > 0.999 * sizes[0]:
        raise LmaikError(f"'{rig.name}': It is not scaled equally on all axes; use Object > Apply > Scale on it")
    return placed


def _place(rest: _RestPose, rig: Object, world: Array, chosen: BoneMap) -> Character:
    placed = TO_CORE @ world
    placed[:3, :3] *= _root_scale(rig, rest.wiring, chosen.get("hips", ""))
    _evenly_scaled(rig, placed)
    try:
        return _character(rest, placed.tobytes(), tuple(chosen.items()))
    except LmaikError as error:
        raise LmaikError(f"'{rig.name}': {error}") from error


def _is_rigify(rig: Object) -> bool:
    """An export of a Rigify rig keeps its names, but nothing drives its bones any more."""
    originals = (bone for bone in rig.pose.bones if bone.name.startswith(RIGIFY_PREFIX))
    return rig.data.get("rig_id") is not None and any(bone.constraints for bone in originals)


def _root_scale(rig: Object, wiring: Wiring | None, hips: str) -> float:
    """Scaling a root bone sizes a character just as scaling the object does."""
    bone: Any = rig.pose.bones.get(hips)
    if bone is None:
        return 1.0
    roots = bone.parent_recursive
    if wiring and any(map(wiring.is_rigged, wiring.lineage(hips))):
        roots = [rig.pose.bones[name] for name in list(wiring.carriers(hips))[-1:]]
    return float(np.prod([root.scale[0] for root in roots]))


@lru_cache(maxsize=16)
def _character(rest: _RestPose, placed: bytes, chosen: tuple[tuple[str, str], ...]) -> Character:
    standing = np.frombuffer(placed).reshape(4, 4)
    parents = _body_parents(rest, {name for _, name in chosen})
    skeleton, stance = _skeleton(rest, standing, parents), None
    if rest.stance:
        skeleton, stance = in_stance(skeleton, rest.names, rest.stance, standing)
    overrides = _overrides(dict(chosen), skeleton)
    complete = len(overrides) == len(ROLES)
    bone_map = {role: name for role, name in overrides.items() if name} if complete else map_bones(skeleton, overrides)
    wiring = rest.wiring
    if wiring and not any(wiring.is_rigged(above) for name in bone_map.values() for above in wiring.lineage(name)):
        wiring, parents = None, _own_parents(rest)  # its constraints only move helper bones
    if stance is None:
        standing = _stand_up(standing, skeleton, bone_map)
        skeleton = _skeleton(rest, standing, parents)
    return Character(Body(skeleton, bone_map), rest, _matrices(rest), standing, wiring, stance)


def _overrides(chosen: BoneMap, skeleton: Skeleton) -> BoneMap:
    return {role: name for role, name in chosen.items() if not name or name in skeleton.names}


def _matrices(rest: _RestPose) -> Array:
    return np.frombuffer(rest.matrices, np.float32).reshape(-1, 4, 4).astype(float)


def _tails(rest: _RestPose, standing: Array) -> Array:
    return np.frombuffer(rest.tails, np.float32).reshape(-1, 3) @ standing[:3, :3].T + standing[:3, 3]


def _own_parents(rest: _RestPose) -> dict[str, str]:
    return dict(zip(rest.names, rest.parents, strict=True))


def _body_parents(rest: _RestPose, chosen: set[str]) -> dict[str, str]:
    """The bones to look for the body among. On a control rig those deform, or are Rigify's copies of its metarig."""
    wiring = rest.wiring
    if wiring is None:
        return _own_parents(rest)
    members = deforming = [name for name, bone in wiring.items if bone.deforms]
    twins = set(rest.names)
    if rest.is_rigify:
        members, twins = [name for name in rest.names if name.startswith(RIGIFY_PREFIX)], set(deforming)
    elif not members or not chosen.intersection(rest.names).issubset(members):
        return _own_parents(rest)
    return joined_tree(wiring, members, _matrices(rest)[:, :3, 3], _tails(rest, np.eye(4)), twins)


def _skeleton(rest: _RestPose, standing: Array, parents: dict[str, str]) -> Skeleton:
    index = {name: bone for bone, name in enumerate(rest.names)}
    names = parents_first(parents)
    place, rows = {"": -1} | {name: bone for bone, name in enumerate(names)}, [index[name] for name in names]
    heads = (standing @ _matrices(rest))[rows, :3, 3]
    return Skeleton(names, tuple(place[parents[name]] for name in names), heads, _tails(rest, standing)[rows])


def _stand_up(standing: Array, skeleton: Skeleton, bone_map: BoneMap) -> Array:
    """Undo a tilt of the object, such as a Biped is left with by the clip that it last played."""
    ends = [[bone_map.get(f"{side}_{part}", "") for side in SIDES] for part in ("upper_arm", "shin")]
    if not all(map(all, ends)):
        return standing
    top, bottom = (skeleton.heads[[skeleton.names.index(name) for name in pair]].mean(axis=0) for pair in ends)
    length = unit(top - bottom)
    axes = unit(standing[:3, :3].T)
    axis = axes[abs(axes[:, 1]).argmax()]
    axis = axis * np.sign(axis[1])
    if axis[1] > 1 - 1e-9 or axis @ length <= length[1]:
        return standing
    turn = np.eye(4)
    turn[:3, :3] = between(axis, IDENTITY[1])
    turn[:3, 3] = (IDENTITY - turn[:3, :3]) @ (top + bottom) / 2
    return turn @ standing
