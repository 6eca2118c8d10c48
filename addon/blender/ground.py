"""Ground from the evaluated meshes of a collection. Each shape has one tree, which moving it does not outdate."""

from collections.abc import Iterator
from itertools import repeat
from typing import Any, NamedTuple

import numpy as np
from bpy.types import Collection, Object, Scene
from mathutils import Vector
from mathutils.bvhtree import BVHTree

from ...lmaik_core.errors import LmaikError
from ...lmaik_core.limits import MAX_GROUND_TRIANGLES
from ...lmaik_core.maths.rotations import Array, Y, norm, unit
from ..blender.meshes import checksum, mesh_of, read_triangles, read_vertices, transformed
from ..blender.playback import evaluated_scene
from ..blender.transforms import TO_CORE, Timeline
from .session import session

_SOLID = {"MESH", "CURVE", "SURFACE", "FONT", "META"}
_INSTANCING = {"NODES", "PARTICLE_SYSTEM"}
_ON_SURFACE = 1e-6  # of a mesh's coordinates, which Blender rounds; a point that lies on a face stands on it
_FLATTENED = 1e4  # an object scaled this unevenly has no usable space of its own


class _Shape(NamedTuple):
    tree: Any
    corners: Array  # (8, 3) of its box


class _Piece(NamedTuple):
    owner: Object
    mesh: Any  # valid only until the next piece is read
    checksum: tuple[int, ...]
    place: Array  # (4, 4) in its owner's space


class SceneGround:
    """Shapes, each with the matrix from its own space to the core's world. It holds none of Blender's data."""

    def __init__(self, shapes: list[_Shape], places: Array) -> None:
        self._trees, self._places, self._inverses = [shape.tree for shape in shapes], places, np.linalg.inv(places)
        corners = np.array([transformed(place, shape.corners) for shape, place in zip(shapes, places, strict=True)])
        self._margins = _ON_SURFACE * abs(corners).max(axis=(1, 2))
        self._lows = corners.min(axis=1) - self._margins[:, None]
        self._highs = corners.max(axis=1) + self._margins[:, None]

    def __eq__(self, other: object) -> bool:
        is_alike = isinstance(other, SceneGround) and self._trees == other._trees
        return is_alike and np.array_equal(self._places, other._places)  # type: ignore[attr-defined]

    def height_at(self, points: Array) -> Array:
        return self._below(points, with_normals=False)[0]

    def normal_at(self, points: Array) -> Array:
        """Straight up where there is no ground."""
        return self._below(points, with_normals=True)[1]

    def _below(self, points: Array, *, with_normals: bool) -> tuple[Array, Array]:
        flat = np.asarray(points, float).reshape(-1, 3)
        heights, normals = np.full(len(flat), np.nan), np.tile(Y, (len(flat), 1))
        least, most = np.fmin.reduce(flat, initial=np.inf), np.fmax.reduce(flat, initial=-np.inf)
        for piece in np.flatnonzero((self._lows <= most).all(axis=1) & (self._highs >= least)[:, ::2].all(axis=1)):
            low, high, undo = self._lows[piece], self._highs[piece], self._inverses[piece]
            over = (flat >= low).all(axis=1) & (flat <= high)[:, ::2].all(axis=1) & ~(heights >= high[1])
            starts = flat[over]
            starts[:, 1] = np.minimum(starts[:, 1], high[1]) + self._margins[piece]
            down = -undo[:3, 1]
            rays = [
                *map(self._trees[piece].ray_cast, transformed(undo, starts).tolist(), repeat(Vector(down.tolist())))
            ]
            levels = starts[:, 1] - np.array([ray[3] for ray in rays], float) / norm(down)  # a miss is None, so NaN
            higher = np.flatnonzero(np.isfinite(levels) & ~(heights[over] >= levels))
            asked = np.flatnonzero(over)[higher]
            heights[asked] = levels[higher]
            if with_normals and len(higher):
                ups = unit(np.array([rays[hit][1][:] for hit in higher.tolist()]) @ undo[:3, :3])
                normals[asked] = ups * np.copysign(1, ups[:, 1:2])
        return heights.reshape(points.shape[:-1]), normals.reshape(points.shape)


def read_ground(scene: Scene, collection: Collection, objects: list[Object], frame: int) -> SceneGround:
    """With each of those objects where it is on that frame."""
    timeline = Timeline(scene, np.array([frame]), objects)
    worlds = {obj: TO_CORE @ timeline.world(obj)[0] for obj in objects}
    known: dict[object, _Shape] = session.cached((read_ground, collection.session_uid), None, dict)
    used: dict[object, _Shape] = {}
    shapes, places, triangles = [], [], 0
    for piece in _pieces(scene, objects, strict=True):
        place, squash = worlds[piece.owner] @ piece.place, np.eye(4)
        if not np.linalg.cond(place[:3, :3]) < _FLATTENED:
            place, squash = squash, place
        if (key := (piece.checksum, squash.tobytes())) not in used:
            triangles += len(piece.mesh.loops) - 2 * len(piece.mesh.polygons)
            if triangles > MAX_GROUND_TRIANGLES:
                raise LmaikError(
                    f"The ground '{collection.name}' has over {MAX_GROUND_TRIANGLES:,} triangles, the limit"
                )
            used[key] = known.get(key) or _shape(piece.mesh, squash)
        shapes.append(used[key])
        places.append(place)
    known.clear()
    known |= used
    if not shapes:
        raise LmaikError(f"The ground '{collection.name}' has no faces to stand on; put a mesh in it, or clear Ground")
    return SceneGround(shapes, np.array(places))


def solid_objects(collection: Collection) -> list[Object]:
    return [obj for obj in collection.all_objects if obj.type in _SOLID or _has_instances(obj)]


def ground_shapes(scene: Scene, objects: list[Object]) -> list[Any]:
    """Something that changes when these objects' meshes or instances do, wherever the objects are."""
    return [(piece.checksum, (piece.place.round(4) + 0.0).tobytes()) for piece in _pieces(scene, objects, strict=False)]


def _shape(mesh: Any, matrix: Array) -> _Shape:
    vertices, triangles = transformed(matrix, read_vertices(mesh)), read_triangles(mesh)
    tree = BVHTree.FromPolygons(vertices.tolist(), triangles.tolist(), all_triangles=True)
    return _Shape(tree, np.where([*np.ndindex(2, 2, 2)], vertices.max(axis=0), vertices.min(axis=0)))


def _has_instances(obj: Object) -> bool:
    return obj.instance_type != "NONE" or any(modifier.type in _INSTANCING for modifier in obj.modifiers)


def _pieces(scene: Scene, objects: list[Object], *, strict: bool) -> Iterator[_Piece]:
    """When `strict`, a hidden object that has instances is refused: Blender lists only those that show."""
    depsgraph, checksums = evaluated_scene(scene), dict[int, tuple[int, ...]]()
    instancers = {obj: np.linalg.pinv(np.array(obj.matrix_world)) for obj in objects if _has_instances(obj)}

    def read(owner: Object, evaluated: Any, place: Array) -> Iterator[_Piece]:
        with mesh_of(evaluated) as mesh:
            if mesh and len(mesh.polygons):
                if mesh != evaluated.data or mesh.as_pointer() not in checksums:
                    checksums[mesh.as_pointer()] = checksum(mesh)
                yield _Piece(owner, mesh, checksums[mesh.as_pointer()], place)

    for obj in objects:
        if strict and obj in instancers and not obj.visible_get():
            raise LmaikError(f"The ground's '{obj.name}' is hidden, so Blender leaves out its instances; show it")
        if obj.type in _SOLID:
            yield from read(obj, obj.evaluated_get(depsgraph), np.eye(4))
    for instance in depsgraph.object_instances if instancers else ():
        if (
            instance.is_instance
            and instance.object.type == "MESH"
            and (owner := instance.parent.original) in instancers
        ):
            yield from read(owner, instance.object, instancers[owner] @ np.array(instance.matrix_world))
