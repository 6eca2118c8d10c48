"""Directing a new take as a cycle, or as one take of a locomotion set."""

from dataclasses import replace
from math import radians
from typing import Any

import bpy
import numpy as np
from bpy.types import Context, Object, Scene
from mathutils import Vector

from ...lmaik_core.locomotion import GAITS, IDLE_SECONDS, Speeds, checked_speed, straight_route, stride_frames
from ...lmaik_core.maths.rotations import Array
from ...lmaik_core.shot import Shot
from ..blender.actions import active_action, new_action
from ..blender.frames import frame_rate
from ..blender.groups import put, put_all
from ..blender.objects import link_beside
from ..blender.transforms import to_blender
from ..rigs.character import Character
from ..rigs.settings import settings_of, stored_map
from .empties import add_empty, hang, map_rig
from .ownership import action_name, set_action, switch_action
from .ranges import FIRST, cycle_frames
from .settings import active_take
from .takes import is_untouched, new_take, rename_take

CYCLES = ("IDLE", "WALK", "RUN")
_SLOWEST, _FASTEST = 0.3, 9.0  # m/s of the figure: a lone cycle is a walk or a run as its speed says


def start_cycle(context: Context, rig: Object, gait: str, speed: float) -> None:
    """In a new take, unless the active one is untouched. A `speed` of 0 is the usual one for the character's size."""
    character, fps = map_rig(context, rig, stored_map(rig)), frame_rate(context.scene)
    shot = Shot({}, FIRST, FIRST + cycle_frames(IDLE_SECONDS, fps), fps, loop=True)
    if gait in GAITS:
        pace = checked_speed(character.body, speed, Speeds(_SLOWEST, GAITS[gait].usual, _FASTEST), "A character")
        frames = stride_frames(pace, shot)
        shot = replace(shot, frame_end=FIRST + frames, route=straight_route(character.body, pace * frames / fps))
    if is_untouched(context.scene, rig) and not active_action(rig):  # which a bake would replace
        rename_take(rig, active_take(rig), gait.title())
    else:
        new_take(context, rig, gait.title())
        put(settings_of(rig), "ground", None)  # the set's stairs or furniture would become part of the cycle
    direct_as(context.scene, rig, character, shot)


def direct_as(scene: Scene, rig: Object, character: Character, shot: Shot) -> None:
    """Give the active take, which has no keys, a shot's range, straight route, facing and keys."""
    settings = settings_of(rig)
    chosen = {name: getattr(shot, name) for name in ("loop", "strides", "frame_start", "frame_end")}
    chosen |= {"route": None if shot.route is None else _line(scene, rig, shot.route)}
    chosen |= {"use_facing": shot.facing is not None, "start_follows": False, "end_follows": False}
    put_all(settings, chosen)
    if len(turning := np.flatnonzero(np.diff(facing := np.ravel(shot.facing)))):
        set_action(rig, new_action(action_name(rig, active_take(rig).name), rig))
        switch_action(rig, settings.action)
        for row in (int(turning[0]), int(turning[-1]) + 1):
            put(settings, "facing", radians(facing[row]))
            settings.keyframe_insert("facing", frame=shot.frame_start + row)
    for target, track in shot.tracks.items():
        empty = getattr(settings, target) or add_empty(scene, rig, character, target)
        undo = (empty.parent.matrix_world @ empty.matrix_parent_inverse).inverted() if empty.parent else None
        for frame, place in zip(track.frames.tolist(), to_blender(track.positions).tolist(), strict=True):
            empty.location = undo @ Vector(place) if undo else place
            empty.keyframe_insert("location", frame=frame, group="Object Transforms")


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
