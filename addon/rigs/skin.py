"""The character's own shape: fitted to its meshes at Set Up, and stored on the rig."""

import json
from contextlib import ExitStack
from dataclasses import asdict
from functools import lru_cache
from typing import Any

import numpy as np
from bpy.types import Object, Scene

from ...lmaik_core.maths.rotations import Array
from ...lmaik_core.rig.volume_fit import fit_volumes, surface_points
from ...lmaik_core.rig.volumes import Volumes
from ..blender.meshes import carrying_rigs, mesh_of, read_triangles, read_vertices, transformed
from ..blender.objects import ancestors
from ..blender.playback import evaluated_scene
from .character import Character
from .settings import settings_of


def stored_volumes(rig: Object) -> Volumes | None:
    """None for a rig without a mesh, which gets an ordinary build."""
    return _parse(settings_of(rig).volumes)


@lru_cache(maxsize=16)
def _parse(text: str) -> Volumes | None:
    if not (fields := json.loads(text or "{}")):
        return None
    values: dict[str, Any] = {name: np.array(it) if isinstance(it, list) else it for name, it in fields.items()}
    return Volumes(**values)


def fit_shape(scene: Scene, rig: Object, character: Character) -> None:
    meshes = [obj for obj in scene.objects if obj.type == "MESH" and rig in carrying_rigs(obj)]
    # Hidden ones are other outfits, unless the whole character is hidden.
    meshes = [obj for obj in meshes if obj.visible_get()] or meshes
    meshes = [obj for obj in meshes if _is_skinned(obj) or _parent_bone(obj, rig)]
    fields = asdict(fit_volumes(character.body, *_skin(scene, rig, character, meshes))) if meshes else {}
    settings_of(rig).volumes = json.dumps({name: np.round(value, 4).tolist() for name, value in fields.items()})


def _is_skinned(obj: Object) -> bool:
    return bool(obj.vertex_groups) and obj.find_armature() is not None


def _parent_bone(obj: Object, rig: Object) -> str:
    on_bones = (one for one in (obj, *ancestors(obj)) if one.parent == rig and one.parent_type == "BONE")
    return next((one.parent_bone for one in on_bones if one.parent_bone in rig.data.bones), "")


def _skin(scene: Scene, rig: Object, character: Character, objects: list[Object]) -> tuple[Array, Array]:
    """Points all over the meshes at rest, with their shape keys and other modifiers, and the bone of each."""
    with ExitStack() as restore:
        for modifier in (one for obj in objects for one in obj.modifiers if one.type == "ARMATURE"):
            restore.callback(setattr, modifier, "show_viewport", modifier.show_viewport)
            modifier.show_viewport = False
        depsgraph = evaluated_scene(scene)
        meshes: list[Any] = [restore.enter_context(mesh_of(obj.evaluated_get(depsgraph))) for obj in objects]
        starts = np.cumsum([0, *(len(mesh.vertices) for mesh in meshes)])
        places = [_rest_place(obj, rig, character) for obj in objects]
        points, vertices = surface_points(
            np.vstack([transformed(place, read_vertices(mesh)) for place, mesh in zip(places, meshes, strict=True)]),
            np.vstack([read_triangles(mesh) + start for mesh, start in zip(meshes, starts, strict=False)]),
            np.arange(starts[-1]),
        )
        # Weights can only be read one vertex at a time, so only those in use are.
        used, order = np.unique(vertices, return_inverse=True)
        bone_of = _skeleton_bones(rig, character)
        bones = [
            bone
            for obj, mesh, start, stop in zip(objects, meshes, starts, starts[1:], strict=False)
            for bone in _main_bones(obj, rig, mesh, used[(used >= start) & (used < stop)] - start, bone_of)
        ]
    return points, np.array(bones, int)[order]


def _rest_place(obj: Object, rig: Object, character: Character) -> Array:
    """From a mesh's own space to the core's rest pose."""
    place = np.linalg.inv(np.array(rig.matrix_world)) @ np.array(obj.matrix_world)
    if bone := _parent_bone(obj, rig):
        place = character.rest[character.index[bone]] @ np.linalg.pinv(np.array(rig.pose.bones[bone].matrix)) @ place
    return character.standing @ place


def _skeleton_bones(rig: Object, character: Character) -> dict[str, int]:
    """For each bone, the nearest that the core knows. Of a Rigify rig it knows only the ORG twins."""
    known = {name: bone for bone, name in enumerate(character.body.skeleton.names)}
    found = {}
    for bone in rig.data.bones:
        names = (name for one in (bone, *bone.parent_recursive) for name in (one.name, f"ORG-{one.name[4:]}"))
        found[bone.name] = next((known[name] for name in names if name in known), -1)
    return found


def _main_bones(obj: Object, rig: Object, mesh: Any, vertices: Array, bone_of: dict[str, int]) -> list[int]:
    carrier, bones = bone_of.get(_parent_bone(obj, rig), -1), rig.data.bones
    groups = [group for group in obj.vertex_groups if group.name in bones and bones[group.name].use_deform]
    group_bones = {group.index: bone_of[group.name] for group in groups}

    def main(vertex: Any) -> int:
        weights = ((one.weight, group_bones[one.group]) for one in vertex.groups if one.group in group_bones)
        return max(weights, default=(0, carrier))[1]

    return [main(mesh.vertices[vertex]) for vertex in vertices.tolist()]
