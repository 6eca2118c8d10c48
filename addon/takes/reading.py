"""The scene, read into one value. A take is up to date while that equals the one in its record.

A new frame or a selection does not change it. Saved files hold these checksums, so their recipe must stay as it is.
"""

import zlib
from collections.abc import Iterator
from typing import Any

import numpy as np
from bpy.types import Action, Collection, Object, Scene

from ...lmaik_core.shot import TARGETS
from ..blender.actions import all_curves, driven_paths, playing_curves, playing_strips, reading
from ..blender.bones import bone_path, mode_numbers, rest_checksum, rounded
from ..blender.curves import curve_checksum
from ..blender.frames import frame_rate
from ..blender.ground import ground_shapes
from ..blender.groups import fields
from ..blender.objects import active_constraints, constraint_targets, direct_movers, is_present, placing_drivers
from ..blender.route import route_shape
from ..blender.transforms import TRANSFORM_PATHS, still_world
from ..blender.values import REST, read_value, rotation_property, unpack_values
from ..rigs.settings import settings_of, stored_map
from ..takes.settings import JOINS, empties_of, take_settings
from ..takes.targets import carries_its_keys, directing
from .holding import carries_of, earlier_hold
from .inputs import ground_objects, scenery
from .record import ANYWHERE, Reading, Record

# These only set other settings, and the empties are read through their keys.
_UNREAD = {"preset", "strength", "start_follows", "end_follows", "last_clip", "set_id", *TARGETS}
_UNREAD |= {"manner_clip", "manner_source", "manner_fault", "manner_is_presets"}
_OF_THE_PROP = {"prop", "location", "holds"}


@reading()
def read_scene(rig: Object, scene: Scene) -> Reading:
    empties = empties_of(rig, scene)
    roots = Record(settings_of(rig).action).get("roots", ())  # the bones whose pose a bake makes up for
    shot = [
        *_settings(rig, scene),
        *((target, _placement(empty, {rig})) for target, empty in directing(rig, empties).items()),
        *_moves_and_carries(rig, scene),
    ]
    bones, pose = rig.data.bones, rig.pose.bones
    character = [
        rest_checksum(rig),
        mode_numbers(rig),
        [bones.find(name) for name in stored_map(rig).values()],
        _standing(rig),
        [_root_pose(rig, root) for root in roots if root < len(pose)],
        settings_of(rig).volumes,
    ]
    return Reading(_checksum(shot), _checksum(character), _place(rig, empties), f"{frame_rate(scene):g}")


def _settings(rig: Object, scene: Scene) -> list[Any]:
    """Defaults are left out, so that a release with more settings gives an earlier take the same checksum."""
    settings, curves, driven = settings_of(rig), playing_curves(rig), driven_paths(rig)
    parts: list[Any] = []
    for prop in take_settings(rig):
        name = prop.identifier
        if name in _UNREAD:
            continue
        if f"lmaik.{name}" in driven:
            driver = rig.animation_data.drivers.find(f"lmaik.{name}").driver
            parts.append((name, driver.expression, [_read_by(one, rig) for v in driver.variables for one in v.targets]))
        elif fcurve := curves.get((f"lmaik.{name}", 0)):
            parts.append((name, curve_checksum(fcurve)))
        elif name in JOINS:
            if joined := getattr(settings, name):
                parts.append((name, (take := settings.takes.get(joined)) and Record(take.action).digest))
        elif name == "base_pose":  # without its bones' names
            parts += unpack_values(settings.base_pose).values()
        elif (value := getattr(settings, name)) != getattr(prop, "default", None):
            parts.append((name, _content(value, rig, scene)))
    return parts


def _read_by(target: Any, rig: Object) -> Any:
    """What a target of a driver's variable gives over the whole shot: a custom property, or an object's place."""
    block, path = target.id, target.data_path
    if not (path.endswith('"]') and hasattr(block, "animation_data")):
        return isinstance(block, Object) and _placement(block, {rig})
    if fcurve := playing_curves(block, bones=True).get((path, 0)):
        return curve_checksum(fcurve)
    value = path not in driven_paths(block) and read_value(block, (path, 0))
    return isinstance(value, int | float) and value


def _moves_and_carries(rig: Object, scene: Scene) -> Iterator[list[Any]]:
    for item in (*settings_of(rig).moves, *settings_of(rig).carries):
        values = (getattr(item, prop.identifier) for prop in fields(item) if prop.identifier not in _OF_THE_PROP)
        yield [*(_content(value, rig, scene) for value in values), item.name]
    for carry in carries_of(rig):  # without the constraints that carry it
        prop, is_driven = carry.prop, not driven_paths(carry.prop).isdisjoint(TRANSFORM_PATHS)
        yield [
            carry.location[:],
            *_own_place(prop, is_driven=is_driven),
            prop.parent and _placement(prop.parent, {rig}),
            (hold := earlier_hold(rig, carry)) and (hold.bone or rounded(hold.shift).tolist()),
        ]


def _content(value: Any, rig: Object, scene: Scene) -> Any:
    if isinstance(value, Object):
        return is_present(value) and [_placement(value, {rig}), route_shape(scene, value)]
    if isinstance(value, Collection):
        objects = ground_objects(value)
        return [sorted(_checksum(_placement(obj, {rig})) for obj in objects), sorted(ground_shapes(scene, objects))]
    if isinstance(value, Action):
        return action_checksum(value)
    return value


def action_checksum(action: Action) -> str:
    return _checksum([(curve_checksum(fcurve), fcurve.mute) for fcurve in all_curves(action)])


def _standing(rig: Object) -> list[Any]:
    """Its tilt and any uneven scale, or else what animates it."""
    if (world := still_world(rig)) is None:
        return _placement(rig, set())
    axes = np.array(world.to_3x3()) / (max(map(abs, world.to_scale()[:])) or 1)
    return rounded(np.array([axes[2], *(axes.T @ axes)])).tolist()


def _place(rig: Object, empties: dict[str, Object]) -> str:
    """A rig that carries all that its take reads can be moved, turned and resized with no change to the take."""
    loose = any(direct_movers(empty) != [rig] for empty in directing(rig, empties).values())
    matters = loose or settings_of(rig).use_floor or scenery(rig) or not carries_its_keys(rig, empties)
    world = still_world(rig) if matters else None
    return ANYWHERE if world is None else _checksum(rounded(np.array(world)).tolist())


def _root_pose(rig: Object, root: int) -> list[Any]:
    bone, curves, driven = rig.pose.bones[root], playing_curves(rig, bones=True), driven_paths(rig)
    parts: list[Any] = [_placement(target, {rig}) for target in constraint_targets(bone)]
    for name in REST:
        if (path := bone_path(bone.name) + name) not in driven:
            values = enumerate(getattr(bone, name))
            parts += [
                curve_checksum(curves[path, index]) if (path, index) in curves else value for index, value in values
            ]
    return parts


def _placement(obj: Object, seen: set[Object]) -> list[Any]:
    """What places an object over the whole shot. Values that change with the current frame are left out."""
    if obj in seen:
        return []
    parts = _own_place(obj, is_driven=bool(driven_paths(obj)))
    parts += [constraint.type for constraint in active_constraints(obj)]
    parts += [fcurve.driver.expression for fcurve in placing_drivers(obj)]
    return parts + [_placement(mover, seen | {obj}) for mover in direct_movers(obj)]


def _own_place(obj: Object, *, is_driven: bool) -> list[Any]:
    # Two baked characters may follow each other, and must not rebake each other for ever.
    curves = playing_curves(obj, bones=settings_of(obj).action is None)
    parts: list[Any] = [
        (channel, curve_checksum(fcurve)) for channel, fcurve in curves.items() if channel[0][:6] != "lmaik."
    ]
    if not (playing_strips(obj) or is_driven or obj.rigid_body):
        for name in ("location", rotation_property(obj), "scale", "delta_location"):
            parts += [value for index, value in enumerate(getattr(obj, name)) if (name, index) not in curves]
    if obj.parent:
        on_bone = obj.parent.pose.bones.find(obj.parent_bone) if obj.parent.pose else -1
        parts += [np.array(obj.matrix_parent_inverse).tolist(), on_bone]
    return parts


def _checksum(parts: list[Any]) -> str:
    return f"{zlib.crc32(repr(parts).encode()):08x}"
