"""Checksums of everything that a bake reads, so that Live can tell a real change from a new frame or a selection."""

import json
import zlib
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from bpy.types import Action, Collection, FCurve, Object, Scene

from ...lmaik_core.shot import TARGETS
from ..blender.actions import all_curves, driven_paths, playing_curves, playing_strips, reading
from ..blender.bones import bone_path, mode_numbers, read_matrices
from ..blender.curves import read_interpolations, read_keys
from ..blender.frames import frame_rate
from ..blender.objects import is_present
from ..blender.snapshots import REST
from ..blender.transforms import active_constraints, rotation_property, still_world
from ..rigs.settings import settings_of, stored_map
from ..takes.settings import empties_of, take_settings
from ..takes.targets import carries_its_keys, directing
from .ground import ground_objects, ground_shapes
from .route import route_shape

# These only set other settings, and the empties are read through their keys.
_UNREAD = {"preset", "strength", "start_follows", "end_follows", "last_clip", *TARGETS}
_UNREAD |= {"manner_clip", "manner_source", "manner_fault", "manner_is_presets"}
_ANYWHERE = "anywhere"
_DECIMALS = 4  # of a matrix: Blender rounds them anew on leaving Edit Mode


class Fingerprint(NamedTuple):
    """The same for the same inputs, whatever their names, and also after undo and in a reopened file."""

    shot: str = ""  # the take's own keys and settings
    character: str = ""  # the bones, the shape, and how the rig stands
    place: str = ""  # where it stands, if that matters to this take
    rate: str = ""

    def has_other_rig(self, earlier: "Fingerprint") -> bool:
        """Whether the rig has been edited or moved since, whatever was done to the take itself."""
        moved = self.place != earlier.place and _ANYWHERE not in {self.place, earlier.place}
        return bool(earlier.character) and (moved or self.character != earlier.character)


@reading()
def fingerprint(rig: Object, scene: Scene, roots: Sequence[int]) -> Fingerprint:
    """`roots` index the bones that the animator may pose, and that a bake makes up for."""
    empties = empties_of(rig, scene)
    shot = [
        *_settings(rig, scene),
        *((target, _placement(empty, {rig})) for target, empty in directing(rig, empties).items()),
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
    return Fingerprint(_checksum(shot), _checksum(character), _place(rig, empties), f"{frame_rate(scene):g}")


def rest_checksum(rig: Object) -> int:
    return zlib.crc32(_rounded(read_matrices(rig.data.bones, "matrix_local")).tobytes())


def followed(rig: Object, scene: Scene) -> set[Object]:
    """The other objects that a bake depends on, such as the prop that a hand is on."""
    empties = empties_of(rig, scene)
    scenery = {
        obj
        for chosen in _scenery(rig)
        for obj in (ground_objects(chosen) if isinstance(chosen, Collection) else [chosen])
    }
    return (scenery | movers_of([*scenery, *directing(rig, empties).values()], short_of=rig)) - {*empties.values()}


def movers_of(objects: Iterable[Object], short_of: Object | None = None) -> set[Object]:
    """Every object that places these, however indirectly."""
    found, waiting = set(), list(objects)
    while waiting:
        for mover in _movers(waiting.pop()):
            if mover != short_of and mover not in found:
                found.add(mover)
                waiting.append(mover)
    return found


def _scenery(rig: Object) -> list[Any]:
    """The objects and collections that the take's settings point at, other than its empties."""
    names = (prop.identifier for prop in take_settings(rig) if prop.type == "POINTER")
    values = (getattr(settings_of(rig), name) for name in names if name not in _UNREAD)
    return [value for value in values if isinstance(value, Object | Collection)]


def _settings(rig: Object, scene: Scene) -> list[Any]:
    """Defaults are left out, so that a release with more settings gives an earlier take the same checksum."""
    settings, curves, driven = settings_of(rig), playing_curves(rig), driven_paths(rig)
    parts = []
    for prop in take_settings(rig):
        name = prop.identifier
        if name in _UNREAD or f"lmaik.{name}" in driven:
            continue
        if fcurve := curves.get((f"lmaik.{name}", 0)):
            parts.append((name, _curve(fcurve)))
        elif name == "base_pose":  # without its bones' names
            parts += [value for _, _, value in json.loads(settings.base_pose or "[]")]
        elif (value := getattr(settings, name)) != getattr(prop, "default", None):
            parts.append((name, _content(value, rig, scene)))
    return parts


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
    return _checksum([(_curve(fcurve), fcurve.mute) for fcurve in all_curves(action)])


def _standing(rig: Object) -> list[Any]:
    """Its tilt and any uneven scale, or else what animates it."""
    if (world := still_world(rig)) is None:
        return _placement(rig, set())
    axes = np.array(world.to_3x3()) / (max(map(abs, world.to_scale()[:])) or 1)
    return _rounded(np.array([axes[2], *(axes.T @ axes)])).tolist()


def _place(rig: Object, empties: dict[str, Object]) -> str:
    """A rig that carries all that its take reads can be moved, turned and resized with no change to the take."""
    loose = any(_movers(empty) != [rig] for empty in directing(rig, empties).values())
    matters = loose or settings_of(rig).use_floor or _scenery(rig) or not carries_its_keys(rig, empties)
    world = still_world(rig) if matters else None
    return _ANYWHERE if world is None else _checksum(_rounded(np.array(world)).tolist())


def _root_pose(rig: Object, root: int) -> list[Any]:
    bone, curves, driven = rig.pose.bones[root], playing_curves(rig, bones=True), driven_paths(rig)
    parts: list[Any] = [_placement(target, {rig}) for target in _constraint_targets(bone)]
    for name in REST:
        if (path := bone_path(bone.name) + name) not in driven:
            values = enumerate(getattr(bone, name))
            parts += [_curve(curves[path, index]) if (path, index) in curves else value for index, value in values]
    return parts


def _placement(obj: Object, seen: set[Object]) -> list[Any]:
    """What places an object over the whole shot. Values that change with the current frame are left out."""
    if obj in seen:
        return []
    # Two baked characters may follow each other, and must not rebake each other for ever.
    curves = playing_curves(obj, bones=settings_of(obj).action is None)
    parts: list[Any] = [(channel, _curve(fcurve)) for channel, fcurve in curves.items() if channel[0][:6] != "lmaik."]
    if not (playing_strips(obj) or driven_paths(obj) or obj.rigid_body):
        for name in ("location", rotation_property(obj), "scale", "delta_location"):
            parts += [value for index, value in enumerate(getattr(obj, name)) if (name, index) not in curves]
    if obj.parent:
        on_bone = obj.parent.pose.bones.find(obj.parent_bone) if obj.parent.pose else -1
        parts += [np.array(obj.matrix_parent_inverse).tolist(), on_bone]
    parts += [constraint.type for constraint in active_constraints(obj)]
    parts += [fcurve.driver.expression for fcurve in _drivers(obj)]
    return parts + [_placement(mover, seen | {obj}) for mover in _movers(obj)]


def _movers(obj: Object) -> list[Object]:
    """Its parent, and what its constraints and drivers read."""
    variables = (variable for fcurve in _drivers(obj) for variable in fcurve.driver.variables)
    read = [target.id for variable in variables for target in variable.targets]
    return [mover for mover in (obj.parent, *_constraint_targets(obj), *read) if isinstance(mover, Object)]


def _constraint_targets(holder: Any) -> list[Object]:
    users = (user for constraint in active_constraints(holder) for user in getattr(constraint, "targets", [constraint]))
    return [target for user in users if (target := getattr(user, "target", None))]


def _drivers(obj: Object) -> list[FCurve]:
    drivers = obj.animation_data.drivers if obj.animation_data and obj.type != "ARMATURE" else ()
    return [fcurve for fcurve in drivers if not fcurve.mute]


def _curve(fcurve: FCurve) -> int:
    points = b"".join(read_keys(fcurve, point).tobytes() for point in ("co", "handle_left", "handle_right"))
    return zlib.crc32(points + read_interpolations(fcurve).tobytes(), len(fcurve.modifiers))


def _rounded(values: Any) -> Any:
    return values.round(_DECIMALS) + 0.0  # no minus zero


def _checksum(parts: list[Any]) -> str:
    return f"{zlib.crc32(repr(parts).encode()):08x}"
