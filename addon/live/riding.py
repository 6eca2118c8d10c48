"""A free empty rides on its joint, so that it can be grabbed and keyed on any frame. No bake reads where it rides."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from bpy.types import Object, Scene
from mathutils import Matrix, Vector

from ...lmaik_core.errors import LmaikError
from ...lmaik_core.rig.figure import JOINT_PARENTS, JOINTS
from ...lmaik_core.shot import POLES, ROTATED, TARGETS
from ..blender.actions import playing_curves
from ..blender.bones import rest_checksum
from ..blender.objects import armatures, is_editable, is_linked, movers_of
from ..blender.session import session
from ..blender.transforms import is_plain
from ..rigs.character import character_of
from ..rigs.settings import settings_of, stored_map
from ..takes.empties import joint_of
from ..takes.layers import is_playing_take
from ..takes.settings import empties_of
from ..takes.targets import is_free, is_moved, is_on_prop, is_same_stance, rotation_paths, stance, uses_own_curve

_LET_GO = 0.02  # leg lengths: a joint nearer than this to its key is still holding it


class _Seat(NamedTuple):
    bone: str
    point: Vector  # in the bone's own space
    leg_length: float  # in the armature's space


@dataclass
class _SinceEdit:
    """What holds from one edit of the scene to the next, as playback asks on every frame."""

    seats: dict[int, dict[str, _Seat]] = field(default_factory=dict)  # by each rig's session_uid
    leaned_on: set[int] | None = None


def note_edit() -> None:
    known = session.state(_SinceEdit)
    known.seats, known.leaned_on = {}, None


def ride(rig: Object, scene: Scene, *, new_frame: bool, is_current: bool) -> None:
    """An empty that was grabbed waits for its key until the frame changes, as any animated object does.

    A keyed one rides where the body has let go of it, which only a take that `is_current` can tell.
    """
    for target, empty in empties_of(rig, scene).items() if is_playing_take(rig) and is_editable(rig) else ():
        if empty.type != "EMPTY" or not (new_frame or not is_moved(rig, target, empty)):
            continue
        is_keyed = not is_free(rig, target, empty)
        if is_keyed and not (
            is_current and settings_of(rig).live and _may_let_go(rig, target, empty, scene.frame_current)
        ):
            continue
        if not is_linked(empty) and (seat := _seat(rig, target)) and not _is_leaned_on(empty, scene):
            _sit(rig, target, empty, seat, is_keyed=is_keyed)


def _may_let_go(rig: Object, target: str, empty: Object, frame: int) -> bool:
    settings, curves = settings_of(rig), playing_curves(empty)
    # An axis with no keys is read from where the empty is, so riding would be an edit.
    if target not in ROTATED or any(("location", axis) not in curves for axis in range(3)):
        return False
    frame = min(max(frame, settings.frame_start), settings.frame_end)
    paths = {"location", *rotation_paths(rig, target, empty)}
    times = [time for (path, _), curve in curves.items() if path in paths for time in curve.range()[:]]
    if getattr(settings, f"{target}_influence") > 0 and round(min(times)) <= frame <= round(max(times)):
        return False
    return is_plain(empty) and not (is_on_prop(rig, empty) or uses_own_curve(rig, target, empty))


def _sit(rig: Object, target: str, empty: Any, seat: _Seat, *, is_keyed: bool) -> None:
    bone = rig.pose.bones[seat.bone]
    carrier = empty.parent.matrix_world @ empty.matrix_parent_inverse if empty.parent else Matrix()
    to_empty = carrier.inverted_safe() @ rig.matrix_world
    posed = to_empty @ bone.matrix
    location, rotation = posed @ seat.point - empty.delta_location, empty.matrix_basis.to_quaternion()
    if is_keyed and (location - empty.location).length < _LET_GO * seat.leg_length * to_empty.median_scale:
        return
    if turns := bool(rotation_paths(rig, target, empty)) and not is_keyed:
        rotation = (posed @ (to_empty @ bone.bone.matrix_local).inverted_safe()).to_quaternion()
    if not is_same_stance((*location, *rotation), stance(empty)):  # each move starts another update
        if turns:
            empty.matrix_basis = Matrix.LocRotScale(location, rotation, empty.scale)
        empty.location = location
    if is_moved(rig, target, empty):
        settings_of(empty).put_at = stance(empty)


def _is_leaned_on(empty: Object, scene: Scene) -> bool:
    """Whatever hangs from it or follows it would be dragged along, and another take might read that as an edit."""
    if (known := session.state(_SinceEdit)).leaned_on is None:
        targets = (empty for rig in armatures() for empty in empties_of(rig, scene).values())
        known.leaned_on = {obj.session_uid for obj in {obj.parent for obj in scene.objects} | movers_of(targets) if obj}
    return empty.session_uid in known.leaned_on


def _seat(rig: Object, target: str) -> _Seat | None:
    if (uid := rig.session_uid) not in (seats := session.state(_SinceEdit).seats):
        seats[uid] = session.cached((_Seat, uid), (stored_map(rig), rest_checksum(rig)), lambda: _find_seats(rig))
    seat = seats[uid].get(target)
    return seat if seat and seat.bone in rig.pose.bones else None


def _find_seats(rig: Object) -> dict[str, _Seat]:
    try:
        character = character_of(rig)
    except LmaikError:  # Live and Bake say what is wrong with it
        return {}
    body, seats = character.body, {}
    for target in TARGETS:
        joint = JOINT_PARENTS[joint_of(target)] if target in POLES else joint_of(target)
        while not body.bone_map.get(JOINTS[joint]):
            joint = JOINT_PARENTS[joint]
        bone = body.bone_map[JOINTS[joint]]
        to_bone = np.linalg.inv(character.standing @ character.rest[character.index[bone]])
        point = (to_bone @ [*body.rest_position(target), 1])[:3]
        seats[target] = _Seat(bone, Vector(point), body.leg_length / character.scale)
    return seats
