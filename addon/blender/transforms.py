"""Where objects and bones are over time, as (frames, 4, 4) matrices; one that stays still has a single frame.

Plain keys and parents are computed here, which is far faster than having Blender step through the frames.
"""

from collections.abc import Iterable
from copy import copy
from typing import Any

import numpy as np
from bpy.types import Object, Scene
from mathutils import Euler, Matrix, Quaternion

from ...lmaik_core.maths.rotations import Array, from_axes
from .actions import Curves, bound_curves, driven_paths, playing_curves, playing_strips
from .curves import is_constant, sample
from .objects import active_constraints
from .playback import play
from .values import REST, rotation_property

TO_CORE = np.array([[1.0, 0, 0, 0], [0, 0, 1, 0], [0, -1, 0, 0], [0, 0, 0, 1]])
"""From Blender's Z-up world to the core's Y-up one."""

_DELTAS = ("delta_location", "delta_rotation_quaternion", "delta_rotation_euler", "delta_scale")
TRANSFORM_PATHS = frozenset((*REST, *_DELTAS))


def to_blender(points: Array) -> Array:
    return points @ TO_CORE[:3, :3]


def rigid(turn: Array, rest_point: Array, point: Array) -> Array:
    """The move that turns by `turn` and takes a point of the rest pose to `point`."""
    origin = point - (turn @ rest_point[..., None])[..., 0]
    move = np.zeros((*origin.shape[:-1], 4, 4))
    move[..., :3, :3], move[..., :3, 3], move[..., 3, 3] = turn, origin, 1
    return move


def carry(move: Array, rest_point: Array) -> Array:
    return move[..., :3, :3] @ rest_point + move[..., :3, 3]


def turn_of(move: Array) -> Array:
    return from_axes(move[..., :3, 0], move[..., :3, 1])


def is_plain(obj: Object) -> bool:
    """Whether its own keys and its parent's matrix are all that place the object."""
    if is_steered(obj) or (
        obj.parent and (obj.parent_type not in {"OBJECT", "ARMATURE"} or obj.parent.type == "CURVE")
    ):
        return False
    data = obj.animation_data
    mixed = [*playing_strips(obj), *([data] if data and data.action_influence < 1 else [])]
    return not any(fcurve.data_path in TRANSFORM_PATHS for player in mixed for fcurve in bound_curves(player))


def is_steered(obj: Object) -> bool:
    return bool(active_constraints(obj) or obj.rigid_body or driven_paths(obj) & TRANSFORM_PATHS)


def still_world(obj: Object) -> Matrix | None:
    """The world matrix of an object that nothing animates, which is right even before the scene has been updated."""
    fcurves = (fcurve for player in (obj.animation_data, *playing_strips(obj)) for fcurve in bound_curves(player))
    if is_steered(obj) or any(one.data_path in TRANSFORM_PATHS and not is_constant(one) for one in fcurves):
        return None
    if obj.parent is None:
        return obj.matrix_basis.copy()
    above = still_world(obj.parent) if obj.parent_type in {"OBJECT", "ARMATURE"} else None
    return None if above is None else above @ obj.matrix_parent_inverse @ obj.matrix_basis


def local_matrices(holder: Any, curves: Curves, frames: Array, prefix: str = "") -> Array:
    """The `matrix_basis` of an object, or of the pose bone whose data paths start with `prefix`."""

    def values(name: str) -> Array | None:
        fcurves = [curves.get((prefix + name, index)) for index in range(len(REST[name]))]
        if not any(fcurves):
            return None
        now = getattr(holder, name)
        return np.array(
            [sample(c, frames) if c else np.full(len(frames), v) for c, v in zip(fcurves, now, strict=True)]
        ).T

    basis = np.array(holder.matrix_basis)[None]
    rotation_name = rotation_property(holder)
    locations, rotations, scales = values("location"), values(rotation_name), values("scale")
    if locations is None and rotations is None and scales is None:
        return basis
    matrices = basis.repeat(len(frames), axis=0)
    if locations is not None:
        matrices[:, :3, 3] = locations + getattr(holder, "delta_location", 0)
    if rotations is not None or scales is not None:
        rows = [getattr(holder, rotation_name)] if rotations is None else rotations
        turns = [rotation_of(holder, row).to_matrix() for row in rows]
        sizes = np.array([holder.scale] if scales is None else scales) * getattr(holder, "delta_scale", 1)
        matrices[:, :3, :3] = np.array(turns) * sizes[:, None]
    return matrices


def rotation_of(holder: Any, values: Any) -> Quaternion:
    """Of an object or a bone that had these values in its own rotation mode."""
    if holder.rotation_mode == "AXIS_ANGLE":
        return Quaternion(values[1:], values[0])
    if holder.rotation_mode == "QUATERNION":
        return (getattr(holder, "delta_rotation_quaternion", Quaternion()) @ Quaternion(values)).normalized()
    delta = Euler(getattr(holder, "delta_rotation_euler", (0, 0, 0)), holder.rotation_mode)
    return delta.to_quaternion() @ Euler(values, holder.rotation_mode).to_quaternion()


def rotation_values(bone: Any, turn: Quaternion) -> Any:
    """In the bone's own rotation mode."""
    if bone.rotation_mode == "AXIS_ANGLE":
        return turn.angle, *turn.axis[:]
    return turn if bone.rotation_mode == "QUATERNION" else turn.to_euler(bone.rotation_mode)


def settle(matrices: Array) -> Array:
    """A single frame, if the matrices do not change by more than Blender's rounding."""
    still = len(matrices) > 1 and np.ptp(matrices, axis=0).max() <= 1e-6 * max(1, abs(matrices[0]).max())
    return matrices[:1] if still else matrices


class Timeline:
    """World matrices on a range of frames. `objects` are those that will be asked for, so that one pass serves all.

    With a `vehicle`, the world is seen from that object, as if it stayed where it is on the first frame.
    Objects that are `pinned` have that `carrier`, whatever their parent does.
    """

    def __init__(
        self,
        scene: Scene,
        frames: Array,
        objects: Iterable[Object],
        vehicle: Object | None = None,
        pinned: dict[Object, Array] | None = None,
    ) -> None:
        self.scene, self.frames, self._pinned = scene, frames, pinned or {}
        stepped = list({source for obj in objects if (source := _first_to_step(obj))} - self._pinned.keys())
        matrices = play(scene, frames, stepped, lambda obj: obj.matrix_world)
        self._stepped = dict(zip(stepped, matrices, strict=True))
        self._view, self._parked = np.eye(4)[None], dict[Object, Array]()
        if vehicle and len(travel := self.world(vehicle)) > 1:
            self._view, self._parked = travel[0] @ np.linalg.pinv(travel), {vehicle: travel[:1]}

    def rows(self, rows: list[int]) -> "Timeline":
        """The same on only some of its frames."""
        part = copy(self)
        part.frames, part._stepped = self.frames[rows], {obj: one[rows] for obj, one in self._stepped.items()}
        part._view = self._view[rows] if len(self._view) > 1 else self._view
        return part

    def world(self, obj: Object) -> Array:
        if obj in self._parked:
            return self._parked[obj]
        if obj in self._stepped:
            return settle(self._view @ self._stepped[obj])
        return settle(self.carrier(obj) @ local_matrices(obj, playing_curves(obj), self.frames))

    def carrier(self, obj: Object) -> Array:
        """What takes the object's own transform into the world: its parent, and any constraints and drivers."""
        if obj in self._pinned:
            return self._pinned[obj]
        if obj in self._stepped:
            own = local_matrices(obj, playing_curves(obj), self.frames)
            return settle(self._view @ self._stepped[obj] @ np.linalg.pinv(own))
        if obj.parent is None:
            return self._view
        return self.world(obj.parent) @ np.array(obj.matrix_parent_inverse)


def _first_to_step(obj: Object | None) -> Object | None:
    """The object, or its nearest ancestor, whose place only stepping the scene can tell."""
    while obj and is_plain(obj):
        obj = obj.parent
    return obj
