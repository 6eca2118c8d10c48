"""Reading evaluated meshes in bulk."""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from bpy.types import Object

from ...lmaik_core.maths.rotations import Array
from .objects import ancestors


@contextmanager
def mesh_of(evaluated: Any) -> Iterator[Any]:
    """A curve, a text or a mesh in Edit Mode is converted, and may give None."""
    if evaluated.type == "MESH" and not evaluated.data.is_editmode:
        yield evaluated.data
        return
    try:
        yield evaluated.to_mesh()
    finally:
        evaluated.to_mesh_clear()


def read_vertices(mesh: Any) -> Array:
    values = np.empty((len(mesh.vertices), 3), np.float32)
    if len(values):
        mesh.attributes["position"].data.foreach_get("vector", values.reshape(-1))
    return values


def read_triangles(mesh: Any) -> Array:
    values = np.empty((len(mesh.loop_triangles), 3), np.int32)
    mesh.loop_triangles.foreach_get("vertices", values.reshape(-1))
    return values


def checksum(mesh: Any) -> tuple[int, int, int]:
    return zlib.crc32(read_vertices(mesh).data), len(mesh.polygons), len(mesh.loops)


def transformed(matrix: Array, points: Array) -> Array:
    return points @ matrix[:3, :3].T + matrix[:3, 3]


def carrying_rigs(obj: Object) -> list[Object]:
    """The armatures that deform an object, or that it hangs from."""
    deformers = [getattr(modifier, "object", None) for modifier in obj.modifiers if modifier.type == "ARMATURE"]
    return [rig for rig in (*deformers, *ancestors(obj)) if rig and rig.type == "ARMATURE"]
