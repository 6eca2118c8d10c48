"""What all drawing shares: the take that is shown, its colours, and the way between the scene and the screen."""

from typing import Any, NamedTuple

import blf
import bpy
import gpu
import numpy as np
from bpy.types import Object
from gpu_extras.batch import batch_for_shader

from ...lmaik_core.maths.rotations import Array
from ..blender.session import session
from ..rigs.settings import settings_of
from ..takes.layers import is_playing_take, take_frame
from ..takes.record import Record, Trace
from ..takes.settings import active_rig

Colour = tuple[float, float, float, float]

# Blue is left and orange is right, which also tells them apart for colour-blind eyes.
_SIDES = {"left": (0.2, 0.6, 1.0, 1.0), "right": (1.0, 0.6, 0.1, 1.0)}
_MIDDLE = (0.9, 0.9, 0.9, 0.5)
_NEAR, _NEAR_STEP = 100, 20  # frames on either side of the playhead, and how far it goes before they move on


class Shown(NamedTuple):
    """The active rig's baked take."""

    rig: Object
    record: Record
    version: tuple[Any, ...]  # changes with each bake
    frame: int  # of the take, on screen

    @property
    def trace(self) -> Trace:
        return self.cached(Trace, lambda: self.record.trace)

    @property
    def row(self) -> int:
        return min(max(self.frame - self.trace.frame_start, 0), len(self.trace.joints) - 1)

    @property
    def near(self) -> slice:
        """The rows whose paths are drawn. All those of a long take would be a tangle, and slow to draw."""
        middle = round(self.row / _NEAR_STEP) * _NEAR_STEP
        return slice(max(middle - _NEAR, 0), middle + _NEAR + 1)

    @property
    def world(self) -> Array:
        """From the trace's space to the scene's."""
        return self.trace.to_world(np.array(self.rig.matrix_world))

    def cached(self, key: Any, make: Any, *more: Any) -> Any:
        """What `make` gave, until the next bake or until `more` is different."""
        return session.cached((Shown, key), (self.version, more), make)


def shown_take(context: Any) -> Shown | None:
    if (rig := active_rig(context)) and is_playing_take(rig) and (record := Record(take := settings_of(rig).action)):
        return Shown(rig, record, (take.session_uid, record.digest, record.reading), take_frame(rig, context.scene))
    return None


def colour_of(target: str) -> Colour:
    return _SIDES.get(target.partition("_")[0], _MIDDLE)


def viewport_theme() -> Any:
    return bpy.context.preferences.themes[0].view_3d


def pixels(count: Any) -> Any:
    return count * (bpy.context.preferences.system.ui_scale or 1)


def on_screen(context: Any, world: Array, points: Array) -> Array:
    """Pixels (..., 2) of a 3D view's region. Those of a point behind the eye are NaN."""
    matrix = np.array(context.region_data.perspective_matrix) @ world
    clip = points @ matrix[:, :3].T + matrix[:, 3]
    depths = np.where(clip[..., 3:] > 1e-6, clip[..., 3:], np.nan)
    return (clip[..., :2] / depths + 1) / 2 * (context.region.width, context.region.height)


def triangles(points: Array, colours: Array, corners: Array) -> Any:
    """A batch for `draw_triangles`, from points (n, 3), their colours (n, 4) and indices (triangles, 3)."""
    content: Any = {"pos": np.ascontiguousarray(points, np.float32), "color": np.ascontiguousarray(colours, np.float32)}
    indices: Any = np.ascontiguousarray(corners, np.int32)
    return batch_for_shader(gpu.shader.from_builtin("SMOOTH_COLOR"), "TRIS", content, indices=indices)


def draw_triangles(batch: Any) -> None:
    gpu.state.blend_set("ALPHA")
    batch.draw(gpu.shader.from_builtin("SMOOTH_COLOR"))
    gpu.state.blend_set("NONE")


def draw_text(text: str, x: float, y: float, *, align: float = 0, room: float = np.inf) -> None:
    """`align` is the share of it that lies left of x. If it is wider than the `room`, it is left out."""
    blf.size(0, pixels(bpy.context.preferences.ui_styles[0].widget.points))
    if (width := blf.dimensions(0, text)[0]) < room and np.isfinite(x):
        red, green, blue = viewport_theme().space.text_hi
        blf.color(0, red, green, blue, 1)
        blf.position(0, round(x - align * width), round(y), 0)
        blf.draw(0, text)
