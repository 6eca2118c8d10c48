"""Turning points of a baked take, such as its footsteps, into keys on the empties."""

import numpy as np
from bpy.types import Object, Scene

from ...lmaik_core.edit.footsteps import footstep_keys
from ...lmaik_core.errors import LmaikError
from ...lmaik_core.maths.rotations import Array, rotate
from ...lmaik_core.shot import EFFECTORS
from ..blender.actions import active_action, playing_curves
from ..blender.frames import by_frame
from ..blender.objects import is_linked
from ..blender.transforms import is_plain
from ..rigs.settings import settings_of
from ..takes.record import Record
from ..takes.settings import empties_of
from ..takes.targets import is_on_prop, key_frames, key_times, label, uses_own_curve
from .shots import take_timeline

FEET = EFFECTORS[2:]

Keys = dict[str, dict[int, Array]]
"""By target and frame: a point in the space of the take's `Trace`."""


def check_keyable(rig: Object, target: str, empty: Object) -> None:
    if not is_plain(empty) or is_on_prop(rig, empty) or uses_own_curve(rig, target, empty):
        raise LmaikError(f"'{empty.name}' follows something other than keys, so it cannot take new ones")
    is_locked = any(fcurve.lock or (fcurve.group and fcurve.group.lock) for fcurve in playing_curves(empty).values())
    if is_locked or is_linked(empty) or ((action := active_action(empty)) and action.library):
        raise LmaikError(f"The keys of '{empty.name}' are linked or locked, so they cannot be changed")


def check_feet(scene: Scene, rig: Object) -> None:
    empties = empties_of(rig, scene)
    for foot in FEET:
        if foot not in empties:
            raise LmaikError(f"The {label(foot)} has no empty; add one under Keys")
        check_keyable(rig, foot, empties[foot])


def planned_steps(scene: Scene, rig: Object) -> Keys:
    """Two equal keys for each time that a foot rests in the baked take, but for frames that have a key."""
    empties, trace, steps = empties_of(rig, scene), Record(settings_of(rig).action).trace, Keys()
    for side, foot in enumerate(FEET):
        keys = footstep_keys(trace.paths[:, EFFECTORS.index(foot)], trace.contacts[:, side], trace.leg_length)
        places = zip((trace.frame_start + keys.frames).tolist(), keys.positions, strict=True)
        keyed = {*key_frames(rig, foot, empties[foot])}
        steps[foot] = {frame: place for frame, place in places if frame not in keyed}
    return steps


def write_keys(scene: Scene, rig: Object, keys: Keys) -> None:
    """A key that is there already is moved, even if it lies between frames."""
    trace = Record(settings_of(rig).action).trace
    for target, points in ((target, points) for target, points in keys.items() if points):
        empty, timeline = getattr(settings_of(rig), target), take_timeline(scene, rig, np.array([*points]))
        undo = np.linalg.inv(timeline.carrier(empty)) @ trace.to_world(timeline.world(rig)[0])
        locations = rotate(undo[:, :3, :3], np.array([*points.values()])) + undo[:, :3, 3] - empty.delta_location
        times = by_frame(key_times(empty, {"location"}).tolist())
        for frame, location in zip(points, locations.tolist(), strict=True):
            empty.location = location
            empty.keyframe_insert("location", frame=times.get(frame, frame), group="Object Transforms")
