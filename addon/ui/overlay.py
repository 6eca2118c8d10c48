"""In the viewport: the active rig's empties in colour, its paths with their keys and contacts, and its ghosts."""

from contextlib import ExitStack
from typing import Any

import bpy
import gpu
import numpy as np
from gpu_extras.batch import batch_for_shader
from mathutils import Matrix

from ...lmaik_core.maths.rotations import Array
from ...lmaik_core.maths.signals import runs
from ...lmaik_core.rig.figure import JOINTS
from ..bake.footsteps import FEET
from ..bake.pulls import PULLED, Grab, key_points
from ..live.dragging import dragged_trace
from ..rigs.settings import settings_of
from ..takes.record import Record, Trace
from ..takes.settings import active_rig, empties_of
from .figures import draw_ghosts
from .variations import draw_names, draw_variations, shown_variations
from .view import Colour, Shown, colour_of, pixels, shown_take, viewport_theme

Strokes = list[tuple[Array, Colour, float]]
"""Line segments (pairs of points), their colour and their width."""

PULLED_JOINTS = [JOINTS.index(target) for target in PULLED]
FOOTPRINT = 0.08  # its radius, in leg lengths

_ALL = slice(None)
_MISS = (1.0, 0.1, 0.15, 1.0)
_AXES = np.concatenate([np.eye(3), -np.eye(3)])
_DIAMOND = np.array([(_AXES[one], _AXES[other]) for one in range(6) for other in range(one) if one - other != 3])
_CROSS = np.array([[1, 1, 1], [-1, 1, 1], [1, -1, 1], [1, 1, -1]])[:, None] * np.array([[1], [-1]])
_ANGLES = np.linspace(0, 2 * np.pi, 17)[np.arange(16)[:, None] + (0, 1)]
_RING = np.stack([np.cos(_ANGLES), np.sin(_ANGLES), 0 * _ANGLES], axis=-1)


def marks(record: Record, trace: Trace, near: slice = _ALL) -> list[Grab]:
    """The keys and the footprints."""
    found = [Grab("key", target, *key) for target in PULLED for key in key_points(record, trace, target).items()]
    for foot, planted in zip(FEET, trace.contacts.T, strict=True):
        rows, path = (runs(planted).sum(axis=1) // 2).tolist(), trace.paths[:, PULLED.index(foot)]
        found += [Grab("footprint", foot, trace.frame_start + row, path[row]) for row in rows]
    frames = range(trace.frame_start, trace.frame_start + len(trace.joints))[near]
    return [mark for mark in found if mark.frame in frames]


def strokes(trace: Trace, marked: list[Grab], near: slice = _ALL) -> Strokes:
    size, found = FOOTPRINT * trace.leg_length, []
    shapes = {"key": 0.35 * size * _DIAMOND, "footprint": size * _RING}
    for path, target in zip(trace.joints[near][:, PULLED_JOINTS].swapaxes(0, 1), PULLED, strict=True):
        lines = [mark.point + shapes[mark.kind] for mark in marked if mark.target == target]
        found.append((np.concatenate([np.stack([path[:-1], path[1:]], axis=1), *lines]), colour_of(target), 2.0))
    for target, frame, _, key, _ in trace.misses:
        reached = trace.joints[np.clip(frame - trace.frame_start, 0, len(trace.joints) - 1), JOINTS.index(target)]
        found.append((np.concatenate([[[key, reached]], key + 0.4 * size * _CROSS]), _MISS, 3.0))
    return found


def _batches(found: Strokes) -> list[tuple[Any, Colour, float]]:
    """One for each colour and width."""
    shader, batches = gpu.shader.from_builtin("POLYLINE_UNIFORM_COLOR"), []
    for look in dict.fromkeys(stroke[1:] for stroke in found):
        lines = np.concatenate([stroke[0] for stroke in found if stroke[1:] == look])
        points: Any = lines[np.isfinite(lines).all(axis=(1, 2))].reshape(-1, 3).astype(np.float32)
        batches += [(batch_for_shader(shader, "LINES", {"pos": points}), *look)] if len(points) else []
    return batches


def _draw_batches(batches: list[tuple[Any, Colour, float]]) -> None:
    shader = gpu.shader.from_builtin("POLYLINE_UNIFORM_COLOR")
    gpu.state.blend_set("ALPHA")
    shader.uniform_float("viewportSize", gpu.state.viewport_get()[2:])
    for batch, colour, width in batches:
        shader.uniform_float("color", colour)
        shader.uniform_float("lineWidth", pixels(width))
        batch.draw(shader)
    gpu.state.blend_set("NONE")


def draw_ring(x: float, y: float, radius: float) -> None:
    """In pixels, and in the colour of the active object."""
    colour: Any = (*viewport_theme().object_active, 1)
    _draw_batches(_batches([(radius * _RING + (x, y, 0), colour, 3.0)]))


def _draw_paths(shown: Shown, facing: Array) -> None:
    """A small ring on each is the frame on screen."""
    trace, near = dragged_trace(shown.rig) or shown.trace, shown.near

    def batches() -> Any:
        return _batches(strokes(trace, marks(shown.record, trace, near), near))

    _draw_batches(shown.cached(strokes, batches, trace, near))
    ring = 0.45 * FOOTPRINT * shown.trace.leg_length * _RING @ facing @ np.linalg.pinv(shown.world[:3, :3]).T
    points = trace.joints[shown.row, PULLED_JOINTS]
    _draw_batches(_batches([(at + ring, colour_of(name), 3.0) for name, at in zip(PULLED, points, strict=True)]))


def _draw() -> None:
    context: Any = bpy.context
    rig = active_rig(context) if context.space_data.overlay.show_overlays else None
    if rig is None:
        return
    settings, varied = settings_of(rig), shown_variations(context)
    has_paths, facing = settings.show_paths and not varied, np.array(context.region_data.view_rotation.to_matrix()).T
    rings = [
        (1.2 * empty.empty_display_size * _RING @ facing + empty.matrix_world.translation, colour_of(target), 2.0)
        for target, empty in (empties_of(rig, context.scene).items() if has_paths else ())
        if empty.type == "EMPTY" and empty.visible_get()
    ]
    _draw_batches(_batches(rings))
    if (has_paths or varied or settings.ghosts != "NONE") and (shown := shown_take(context)):
        with gpu.matrix.push_pop():  # type: ignore[attr-defined]
            gpu.matrix.multiply_matrix(Matrix(shown.world.tolist()))
            if varied:
                draw_variations(varied, shown)
            elif settings.ghosts != "NONE":
                draw_ghosts(context, shown)
            if has_paths:
                _draw_paths(shown, facing)


def install_overlay(registered: ExitStack) -> None:
    for draw, step in ((_draw, "POST_VIEW"), (draw_names, "POST_PIXEL")):
        handler = bpy.types.SpaceView3D.draw_handler_add(draw, (), "WINDOW", step)
        registered.callback(bpy.types.SpaceView3D.draw_handler_remove, handler, "WINDOW")
