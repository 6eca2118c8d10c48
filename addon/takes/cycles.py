"""Starting a take as an idle, a walk or a run that loops."""

from typing import Any

import bpy
import numpy as np
from bpy.types import Context, Object, Scene

from ...lmaik_core.errors import LmaikError
from ...lmaik_core.maths.rotations import Array, Y
from ...lmaik_core.plan.gait import Gait
from ..blender.actions import active_action
from ..blender.frames import frame_rate
from ..blender.groups import put
from ..blender.objects import link_beside
from ..blender.transforms import to_blender
from ..rigs.settings import settings_of, stored_map
from .empties import hang, map_rig
from .ranges import FIRST, cycle_frames
from .settings import active_take
from .takes import is_untouched, new_take, rename_take

USUAL_SPEEDS = {"IDLE": 0.0, "WALK": 1.25, "RUN": 3.5}  # m/s of the figure
_SLOWEST, _FASTEST = 0.3, 9.0
_IDLE_SECONDS = 4


def start_cycle(context: Context, rig: Object, gait: str, speed: float) -> None:
    """In a new take, unless the active one is untouched. A `speed` of 0 is the usual one for the character's size."""
    body, fps = map_rig(context, rig, stored_map(rig)).body, frame_rate(context.scene)
    pace = USUAL_SPEEDS[gait] and (speed / body.scale or USUAL_SPEEDS[gait])
    if pace and not _SLOWEST <= pace <= _FASTEST:
        slowest, fastest = _SLOWEST * body.scale, _FASTEST * body.scale
        raise LmaikError(f"A character of this size goes at {slowest:.3g} to {fastest:.3g} units a second")
    if is_untouched(context.scene, rig) and not active_action(rig):  # which a bake would replace
        rename_take(rig, active_take(rig), gait.title())
    else:
        new_take(context, rig, gait.title())
        put(settings_of(rig), "ground", None)  # the set's stairs or furniture would become part of the cycle

    seconds = 2 * float(Gait().step_length(np.array(pace))) / pace if pace else _IDLE_SECONDS
    frames = cycle_frames(seconds, fps)
    route = None
    if pace:
        start = body.stance - body.ankle_height * Y
        route = _line(context.scene, rig, np.array([start, start + body.forward * pace * body.scale * frames / fps]))
    chosen = {"route": route, "loop": True, "frame_start": FIRST, "frame_end": FIRST + frames}
    for name, value in (chosen | {"start_follows": False, "end_follows": False}).items():
        put(settings_of(rig), name, value)


def _line(scene: Scene, rig: Object, ends: Array) -> Object:
    """A route that the character carries, as it does its empties."""
    curve: Any = bpy.data.curves.new(f"{active_take(rig).name} Route", "CURVE")
    curve.dimensions, points = "3D", curve.splines.new("POLY").points
    points.add(1)
    points[0].co, points[1].co = (0, 0, 0, 1), (*to_blender(ends[1] - ends[0]), 1)
    route = bpy.data.objects.new(curve.name, curve)
    route.location = to_blender(ends[0]).tolist()
    link_beside(scene, rig, route)
    hang(route, rig)
    return route
