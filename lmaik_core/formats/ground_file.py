"""Ground from a mesh file: Y up, in the rig's units. trimesh is imported on first use, as few shots have one."""

import io
from functools import lru_cache
from pathlib import Path

import numpy as np

from ..errors import LmaikError
from ..limits import MAX_GROUND_TRIANGLES
from ..maths.box_grid import BoxGrid
from ..maths.rotations import Array, X, Y, Z, cross, dot, unit
from .files import blame, read_bytes

FILE_TYPES = ("obj", "stl", "ply", "glb")  # those that can be whole in one file

_LARGEST = 1e9
_WALL = 1e-6  # a face whose unit normal rises less than this has nothing to stand on
_ON_EDGE = 1e-9  # of a triangle's size; without it, a point could fall between two that share an edge
_ON_SURFACE = 1e-7  # of the ground's size; a point that lies on a face stands on it


class MeshGround:
    """Triangles (n, 3, 3) to stand on, whichever way they face, indexed by the level boxes round them."""

    def __init__(self, triangles: Array) -> None:
        normals = unit(unit(cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0])))
        standable = abs(normals[:, 1]) > _WALL
        if not standable.any():
            raise LmaikError("it has no face to stand on; the ground must be Y up")
        self._triangles, self._normals = triangles[standable], normals[standable] * np.sign(normals[standable, 1:2])
        self._margin = _ON_SURFACE * float(np.ptp(triangles, axis=(0, 1)).max())
        level = self._triangles[..., ::2]
        self._grid = BoxGrid(level.min(axis=1) - self._margin, level.max(axis=1) + self._margin)

    def height_at(self, points: Array) -> Array:
        return self._below(points)[0]

    def normal_at(self, points: Array) -> Array:
        """Straight up where there is no ground."""
        return self._below(points)[1]

    def _below(self, points: Array) -> tuple[Array, Array]:
        flat = np.asarray(points, float).reshape(-1, 3)
        heights, normals = np.full(len(flat), np.nan), np.tile(Y, (len(flat), 1))
        asked, faces = self._grid.containing(flat[:, ::2])
        corners = self._triangles[faces] - (flat[asked] * (X + Z))[:, None]
        # The areas that the point makes with each edge, seen from above, are its barycentric weights.
        weights = cross(np.roll(corners, 1, axis=1), np.roll(corners, 2, axis=1))[..., 1]
        weights /= weights.sum(axis=1, keepdims=True)
        levels = dot(weights, corners[..., 1])
        hits = np.flatnonzero((weights.min(axis=1) >= -_ON_EDGE) & (levels <= flat[asked, 1] + self._margin))
        hits = hits[np.argsort(-levels[hits], kind="stable")]
        hits = hits[np.unique(asked[hits], return_index=True)[1]]
        heights[asked[hits]], normals[asked[hits]] = levels[hits], self._normals[faces[hits]]
        return heights.reshape(points.shape[:-1]), normals.reshape(points.shape)


def read_ground(path: Path | str) -> MeshGround:
    """Shots that share a file read it once."""
    path = Path(path)
    with blame(path):
        if path.suffix[1:].lower() not in FILE_TYPES:
            raise LmaikError(f"the ground must be a mesh file that ends in .{', .'.join(FILE_TYPES)}")
        status = path.stat()
        return _unchanged_ground(path, (status.st_ino, status.st_mtime_ns, status.st_size))


@lru_cache(maxsize=2)
def _unchanged_ground(path: Path, _stamp: object) -> MeshGround:
    triangles = _triangles(read_bytes(path), path.suffix[1:].lower())
    if not abs(triangles).max() < _LARGEST:
        raise LmaikError("it has NaN or absurdly large coordinates")
    return MeshGround(triangles)


def _triangles(data: bytes, kind: str) -> Array:
    import trimesh

    if kind == "obj":
        _check_count(data.count(b"\nf "))
        data = data.decode("utf-8-sig", errors="replace").encode()  # names may be in any encoding, and are not needed
    try:
        # From memory, so that no file that this one names is opened.
        scene = trimesh.load_scene(io.BytesIO(data), file_type=kind, process=False, skip_materials=True)
        placed = [(matrix, scene.geometry[name]) for matrix, name in map(scene.graph.get, scene.graph.nodes_geometry)]
        meshes = [(matrix, mesh) for matrix, mesh in placed if isinstance(mesh, trimesh.Trimesh) and len(mesh.faces)]
        _check_count(sum(len(mesh.faces) for _, mesh in meshes))
        parts = [trimesh.transform_points(mesh.vertices, matrix)[mesh.faces] for matrix, mesh in meshes]
    except LmaikError:
        raise
    except Exception as error:  # its parsers fail in many ways on a damaged file
        raise LmaikError(f"this is not a valid {kind.upper()} file; export it again") from error
    if not parts:
        raise LmaikError("it has no faces")
    return np.concatenate(parts)


def _check_count(triangles: int) -> None:
    if triangles > MAX_GROUND_TRIANGLES:
        raise LmaikError(f"it has more than the limit of {MAX_GROUND_TRIANGLES:,} triangles")
