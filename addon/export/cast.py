"""Everything that goes with a character: the armatures that follow it, its meshes, props and sockets."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from bpy.types import Context, Object

from ...lmaik_core.maths.rotations import Array
from ...lmaik_core.shot import GRIPPING, TARGETS
from ..blender.actions import bound_curves, driven_paths, playing_strips
from ..blender.meshes import mesh_of
from ..blender.objects import active_constraints, ancestors, direct_movers
from ..blender.transforms import TRANSFORM_PATHS, still_world
from ..rigs.character import Character, read_character
from ..rigs.settings import settings_of, stored_map

_GEOMETRY = {"MESH", "CURVE", "SURFACE", "FONT", "META"}
_CAGES = {"SURFACE_DEFORM": "target", "MESH_DEFORM": "object"}


class Mount(NamedTuple):
    """What an object hangs from."""

    armature: Object
    bone: str  # or "" for the armature itself
    is_rigid: bool


@dataclass(frozen=True, eq=False)
class Cast:
    rig: Object
    character: Character | None  # of a rig that has been set up
    armatures: list[Object]  # those with bones in the file; the first is the body's
    skins: dict[Object, Object]  # each deformed mesh's armature
    props: dict[Object, Mount]  # sockets too
    left_out: list[Object]

    @property
    def meshes(self) -> list[Object]:
        return [*self.skins, *filter(has_geometry, self.props)]

    def placed(self, world: Array) -> "Cast":
        """With the character standing where the rig has this world matrix."""
        return replace(self, character=self.character and self.character.placed(self.rig, world, stored_map(self.rig)))


def find_cast(context: Context, rig: Object, *, with_meshes: bool) -> Cast:
    """Deformed meshes count even if they are hidden while animating, and props only if they are visible."""
    objects: list[Any] = list(context.view_layer.objects)
    family = [rig]
    others = [
        obj for obj in objects if obj.type == "ARMATURE" and not settings_of(obj).action and not obj.hide_viewport
    ]
    for leader in family:  # grows as it is read
        family += [obj for obj in others if obj not in family and _follows(obj, leader)]

    shapes = {bone.custom_shape for armature in family for bone in armature.pose.bones}
    settings = settings_of(rig)
    routes = {settings.route, *(take.stored.route for take in settings.takes)}
    controls = shapes | routes | {getattr(settings, target) for target in TARGETS}
    skins, props, left_out, handled = {}, {}, [], _handled(rig)
    for obj in (obj for obj in objects if obj.type != "ARMATURE" and not obj.hide_render and obj not in controls):
        if obj.type == "MESH" and (armature := skinned_to(obj)) in family:
            skins[obj] = armature
        elif (
            (mount := mount_of(obj, family) or _if_handled(obj, rig, handled))
            and obj.visible_get()
            and not _is_bare_curve(context, obj)
        ):
            if has_geometry(obj) or (obj.type == "EMPTY" and mount.bone and mount.is_rigid):
                props[obj] = mount
            elif obj.type not in {"EMPTY", "LATTICE", "CAMERA"}:
                left_out.append(obj)

    deforming = sorted(set(skins.values()), key=lambda obj: (obj != rig, -len(obj.data.bones), obj.name))
    body = deforming[0] if deforming and 2 * len(deforming[0].data.bones) > len(stored_map(rig)) else rig
    armatures = list(dict.fromkeys([body, *deforming]))
    character = read_character(rig, np.array(rig.matrix_world), stored_map(rig)) if stored_map(rig) else None
    return Cast(rig, character, armatures, *((skins, props, left_out) if with_meshes else ({}, {}, [])))


def _handled(rig: Object) -> set[Object]:
    """The props that any take picks up, and those that move and lead a hand. What the character rides on is none."""
    settings = settings_of(rig)
    leading = {getattr(take.targets, hand).parent for take in settings.takes for hand in GRIPPING}
    leading |= {mover for hand in GRIPPING if (empty := getattr(settings, hand)) for mover in direct_movers(empty)}
    lines = ([obj, *ancestors(obj)] for obj in leading - {None} if still_world(obj) is None)
    props = {next(filter(has_geometry, line), line[0]) for line in lines if all(one.type != "ARMATURE" for one in line)}
    return (props - {*ancestors(rig)}) | {carry.prop for take in settings.takes for carry in take.carries}


def _if_handled(obj: Object, rig: Object, handled: set[Object]) -> Mount | None:
    return None if handled.isdisjoint((obj, *ancestors(obj))) else Mount(rig, "", False)


def has_geometry(obj: Object) -> bool:
    return obj.type in _GEOMETRY or (obj.instance_type == "COLLECTION" and obj.instance_collection is not None)


def _is_bare_curve(context: Context, obj: Object) -> bool:
    """One with no faces is a guide, such as the route of a cycle that was removed."""
    if obj.type != "CURVE" or obj.modifiers:
        return False
    with mesh_of(obj.evaluated_get(context.evaluated_depsgraph_get())) as mesh:
        return not (mesh and mesh.polygons)


def cage_of(obj: Object) -> Object | None:
    """The mesh that deforms this one, as a body does its clothes."""
    cages = (getattr(one, _CAGES[one.type]) for one in obj.modifiers if one.type in _CAGES and one.show_viewport)
    return next((cage for cage in cages if cage and cage.find_armature()), None)


def skinned_to(obj: Object) -> Object | None:
    skins: list[Any] = [
        one for one in obj.modifiers if one.type == "ARMATURE" and (one.show_viewport or one.show_render)
    ]
    if armature := next((one.object for one in skins if one.object), None):
        return armature
    if obj.parent and obj.parent_type == "ARMATURE":
        return obj.parent
    return cage.find_armature() if (cage := cage_of(obj)) else None


def followed(holder: Any) -> list[tuple[Object, str]]:
    """The objects and bones that the constraints of an object or a pose bone follow."""
    users = [user for one in active_constraints(holder) for user in getattr(one, "targets", [one])]
    return [(user.target, getattr(user, "subtarget", "")) for user in users if getattr(user, "target", None)]


def _follows(obj: Object, leader: Object) -> bool:
    by_bones = any(target == leader for bone in obj.pose.bones for target, _ in followed(bone))
    return by_bones or mount_of(obj, [leader]) is not None


def mount_of(obj: Object, armatures: list[Object], passed: tuple[Object, ...] = ()) -> Mount | None:
    if obj in passed or not (obj.parent or obj.constraints):
        return None
    is_rigid = not obj.constraints and obj.parent_type in {"OBJECT", "BONE"} and not _is_moved(obj)
    links = [(obj.parent, obj.parent_bone if obj.parent_type == "BONE" else "")] if obj.parent else []
    carrying = {"CHILD_OF", "ARMATURE", "COPY_TRANSFORMS", "COPY_LOCATION"}
    if any(one.type in carrying for one in active_constraints(obj)):
        links = followed(obj) + links
    for target, bone in links:
        if target in armatures:
            return Mount(target, bone if bone in target.data.bones else "", is_rigid)
        if target.type == "MESH" and (armature := skinned_to(target)) in armatures:
            return Mount(armature, "", False)
        if target.type != "ARMATURE" and (mount := mount_of(target, armatures, (*passed, obj))):
            return mount._replace(is_rigid=mount.is_rigid and is_rigid)
    return None


def animated_paths(obj: Object) -> set[str]:
    return {fcurve.data_path for fcurve in bound_curves(obj.animation_data)} | driven_paths(obj)


def _is_moved(obj: Object) -> bool:
    return bool(animated_paths(obj) & TRANSFORM_PATHS or playing_strips(obj) or obj.rigid_body)
