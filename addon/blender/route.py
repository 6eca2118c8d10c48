"""A curve object as the points of a route."""

from contextlib import ExitStack
from typing import Any

import bpy
import numpy as np
from bpy.types import Object, Scene

from ...lmaik_core.errors import LmaikError
from ...lmaik_core.limits import MAX_ROUTE_POINTS
from ...lmaik_core.maths.rotations import Array
from ..blender.meshes import checksum, mesh_of, read_vertices, transformed
from ..blender.playback import evaluated_scene
from ..blender.transforms import TO_CORE, Timeline

_NURBS_SETTINGS = ("order_u", "resolution_u", "use_cyclic_u", "use_endpoint_u", "use_bezier_u")


def read_route(scene: Scene, curve: Object, frame: int) -> Array:
    """(points, 3) in the core's world, with the curve where it is on that frame. A closed one ends where it starts."""
    if curve.type != "CURVE":
        raise LmaikError(f"The route '{curve.name}' is not a curve; pick a Bezier, NURBS or poly curve")
    with mesh_of(curve.evaluated_get(evaluated_scene(scene))) as mesh:
        points = _line(mesh)
    if points is None:
        points = _centre_line(curve)
    if points is None:
        raise LmaikError(f"The route '{curve.name}' must be one spline of two or more points")
    if len(points) > MAX_ROUTE_POINTS:
        raise LmaikError(f"The route '{curve.name}' has over {MAX_ROUTE_POINTS:,} points; lower its resolution")
    return transformed(TO_CORE @ Timeline(scene, np.array([frame]), [curve]).world(curve)[0], points)


def route_shape(scene: Scene, curve: Object) -> object:
    """Something that changes when the curve's shape or direction does, wherever the curve is."""
    if curve.type != "CURVE":
        return None
    splines = curve.data.splines
    if [one.type for one in splines] == ["NURBS"] and not (curve.modifiers or curve.data.shape_keys):
        # Each release of Blender divides a NURBS into points in its own way.
        return [point.co[:] for point in splines[0].points], [getattr(splines[0], name) for name in _NURBS_SETTINGS]
    with mesh_of(curve.evaluated_get(evaluated_scene(scene))) as mesh:
        return mesh and (checksum(mesh), len(mesh.edges))


def _line(mesh: Any) -> Array | None:
    """The mesh's vertices, if they are joined in one line."""
    if not mesh or len(mesh.polygons) or not 1 <= len(mesh.vertices) - 1 <= len(mesh.edges) <= len(mesh.vertices):
        return None
    edges = np.empty((len(mesh.edges), 2), np.int32)
    mesh.edges.foreach_get("vertices", edges.reshape(-1))
    return read_vertices(mesh)[[edges[0, 0], *edges[:, 1]]] if (edges[1:, 0] == edges[:-1, 1]).all() else None


def _centre_line(curve: Object) -> Array | None:
    """Of a curve that is drawn as a tube, a ribbon or a filled shape."""
    with ExitStack() as tidy:
        bare: Any = curve.data.copy()
        tidy.callback(bpy.data.curves.remove, bare)
        bare.bevel_mode, bare.bevel_depth, bare.extrude, bare.dimensions = "ROUND", 0, 0, "3D"
        holder = bpy.data.objects.new(bare.name, bare)
        tidy.callback(bpy.data.objects.remove, holder)
        with mesh_of(holder) as mesh:
            return _line(mesh)
