"""A free empty rides on its joint, so that it can be grabbed and keyed on any frame. No bake reads where it is."""

from typing import Any, NamedTuple

import numpy as np
from bpy.types import Object, Scene
from mathutils import Matrix, Vector

from ...lmaik_core.errors import LmaikError
from ...lmaik_core.rig.figure import JOINT_PARENTS, JOINTS
from ...lmaik_core.shot import POLES, TARGETS
from .character import read_character, stored_map
from .empties import joint_of
from .fingerprint import rest_checksum
from .rigs import empties_of, in_scene, is_linked, settings_of
from .targets import is_free, is_moved, rotation_paths, stance


class _Seat(NamedTuple):
    bone: str
    point: Vector  # in the bone's own space


# By each rig's session_uid: what the seats were worked out from, and the seat of each target.
_seats: dict[int, tuple[Any, dict[str, _Seat]]] = {}


def ride(rig: Object, scene: Scene, *, new_frame: bool) -> None:
    """A hand or foot that was grabbed waits for its key until the frame changes, as any animated object does."""
    riders = {
        target: empty
        for target, empty in empties_of(rig, scene).items()
        if empty.type == "EMPTY" and not is_linked(empty) and in_scene(empty, scene) and is_free(rig, target, empty)
        if new_frame or not is_moved(rig, target, empty)
    }
    seats = _seats_of(rig) if riders else {}
    for target in riders.keys() & seats.keys():
        _sit(rig, target, riders[target], seats[target])


def forget_seats() -> None:
    _seats.clear()


def _sit(rig: Object, target: str, empty: Object, seat: _Seat) -> None:
    bone = rig.pose.bones[seat.bone]
    carrier = empty.parent.matrix_world @ empty.matrix_parent_inverse if empty.parent else Matrix()
    to_empty = carrier.inverted_safe() @ rig.matrix_world
    location, rotation = to_empty @ bone.matrix @ seat.point - empty.delta_location, None
    if rotation_paths(rig, target, empty):
        rotation = (to_empty @ bone.matrix @ (to_empty @ bone.bone.matrix_local).inverted_safe()).to_quaternion()
    wanted = (*location, *(rotation or stance(empty)[3:]))
    if not np.allclose(wanted, stance(empty), rtol=1e-5, atol=1e-5):  # each move starts another update
        if rotation:
            empty.matrix_basis = Matrix.LocRotScale(location, rotation, empty.scale)
        empty.location = location
    if is_moved(rig, target, empty):
        settings_of(empty).put_at = stance(empty)


def _seats_of(rig: Object) -> dict[str, _Seat]:
    """Reading the character on every frame would slow down playback."""
    source = (stored_map(rig), rest_checksum(rig))
    if _seats.get(rig.session_uid, (None,))[0] != source:
        _seats[rig.session_uid] = (source, _find_seats(rig))
    seats = _seats[rig.session_uid][1]
    return {target: seat for target, seat in seats.items() if seat.bone in rig.pose.bones}


def _find_seats(rig: Object) -> dict[str, _Seat]:
    try:
        character = read_character(rig, np.array(rig.matrix_world), stored_map(rig))
    except LmaikError:  # Live and Bake say what is wrong with it
        return {}
    body, seats = character.body, {}
    for target in TARGETS:
        joint = JOINT_PARENTS[joint_of(target)] if target in POLES else joint_of(target)
        while not body.bone_map.get(JOINTS[joint]):
            joint = JOINT_PARENTS[joint]
        bone = body.bone_map[JOINTS[joint]]
        to_bone = np.linalg.inv(character.standing @ character.rest[character.index[bone]])
        seats[target] = _Seat(bone, Vector((to_bone @ [*body.rest_position(target), 1])[:3]))
    return seats
