"""In the viewport: the active rig's empties in colour, its solved paths, its contacts and its keys out of reach."""

from contextlib import ExitStack
from typing import Any

import bpy
import gpu
import numpy as np
from gpu_extras.batch import batch_for_shader
from mathutils import Matrix

from ...lmaik_core.maths.rotations import Array, norm
from ...lmaik_core.maths.signals import runs
from ..bake.shots import STEERED
from ..blender.session import session
from ..rigs.settings import settings_of
from ..takes.layers import is_playing_take
from ..takes.record import Record, Trace
from ..takes.settings import active_rig, empties_of

Colour = tuple[float, float, float, float]
Strokes = list[tuple[Array, Colour, float]]
"""Line segments (pairs of points), their colour and their width."""

# Blue is left and orange is right, which also tells them apart for colour-blind eyes.
_LEFT, _RIGHT, _HIPS, _MISS = (0.2, 0.6, 1.0, 1.0), (1.0, 0.6, 0.1, 1.0), (0.9, 0.9, 0.9, 0.5), (1.0, 0.1, 0.15, 1.0)

_Batches = list[tuple[Any, Colour, float]]


def strokes(trace: Trace, size: float) -> Strokes:
    """`size` is that of the marks, in world units."""
    found = []
    for path, target in zip(trace.paths.swapaxes(0, 1), STEERED, strict=True):
        found.append((np.stack([path[:-1], path[1:]], axis=1), _colour(target), 2.0))
    for foot, planted in zip(STEERED[2:4], trace.contacts.T, strict=True):
        middles = runs(planted).sum(axis=1) // 2
        found.append((_rings(trace.paths[middles, STEERED.index(foot)], size), _colour(foot), 2.0))
    if trace.misses:
        keys = np.array([position for *_, position, _ in trace.misses])
        reached = np.array([_reached(trace, target, frame, key) for target, frame, _, key, _ in trace.misses])
        arms = 0.4 * size * np.array([[1, 1, 1], [-1, 1, 1], [1, -1, 1], [1, 1, -1]])
        crosses = keys[:, None, None] + np.stack([arms, -arms], axis=1)
        found.append((np.concatenate([np.stack([keys, reached], axis=1), crosses.reshape(-1, 2, 3)]), _MISS, 3.0))
    return [stroke for stroke in found if len(stroke[0])]


def _reached(trace: Trace, target: str, frame: int, key: list[float]) -> Any:
    """The head and chest have no path, and so no line to their cross."""
    row = np.clip(frame - trace.frame_start, 0, len(trace.paths) - 1)
    return trace.paths[row, STEERED.index(target)] if target in STEERED else key


def _colour(target: str) -> Colour:
    return {"left": _LEFT, "right": _RIGHT}.get(target.partition("_")[0], _HIPS)


def _rings(centres: Array, radius: float) -> Array:
    angles = np.linspace(0, 2 * np.pi, 17)
    ring = radius * np.column_stack([np.cos(angles), np.sin(angles), 0 * angles])
    return (centres[:, None, None] + np.stack([ring[:-1], ring[1:]], axis=1)).reshape(-1, 2, 3)


def _batch(shader: Any, segments: Array) -> Any:
    points: Any = segments.reshape(-1, 3).astype(np.float32)
    return batch_for_shader(shader, "LINES", {"pos": points})


def _draw() -> None:
    context: Any = bpy.context
    rig = active_rig(context) if context.space_data.overlay.show_overlays else None
    if rig is None or not settings_of(rig).show_paths:
        return
    shader = gpu.shader.from_builtin("POLYLINE_UNIFORM_COLOR")
    batches, facing = [], np.array(context.region_data.view_rotation.to_matrix()).T
    for target, empty in empties_of(rig, context.scene).items():
        if empty.type == "EMPTY" and empty.visible_get():
            ring = _rings(np.zeros((1, 3)), 1.2 * empty.empty_display_size) @ facing + empty.matrix_world.translation
            batches.append((_batch(shader, ring), _colour(target), 2.0))
    _draw_batches(shader, batches)
    if is_playing_take(rig) and (record := Record(take := settings_of(rig).action)):
        source = take.session_uid, record.digest, record.reading
        batches, to_rig = session.cached(_paths, source, lambda: _paths(shader, record.trace))
        with gpu.matrix.push_pop():  # type: ignore[attr-defined]
            gpu.matrix.multiply_matrix(Matrix() if to_rig is None else rig.matrix_world @ to_rig)
            _draw_batches(shader, batches)


def _paths(shader: Any, trace: Trace) -> tuple[_Batches, Matrix | None]:
    """With what takes them from the world into the rig that carries them."""
    size = 0.08 * float(norm(trace.paths[:, 4] - trace.paths[:, 2]).max())
    batches = [(_batch(shader, lines), colour, width) for lines, colour, width in strokes(trace, size)]
    return batches, None if trace.rig_world is None else Matrix(trace.rig_world.tolist()).inverted_safe()


def _draw_batches(shader: Any, batches: _Batches) -> None:
    gpu.state.blend_set("ALPHA")
    shader.uniform_float("viewportSize", gpu.state.viewport_get()[2:])
    for batch, colour, width in batches:
        shader.uniform_float("color", colour)
        shader.uniform_float("lineWidth", width * bpy.context.preferences.system.ui_scale)
        batch.draw(shader)
    gpu.state.blend_set("NONE")


def install_overlay(registered: ExitStack) -> None:
    handler = bpy.types.SpaceView3D.draw_handler_add(_draw, (), "WINDOW", "POST_VIEW")
    registered.callback(bpy.types.SpaceView3D.draw_handler_remove, handler, "WINDOW")
