"""Turning the footsteps that a bake planned into keys on the feet's empties."""

import numpy as np
from bpy.types import Object, Scene

from ...lmaik_core.edit.footsteps import footstep_keys
from ...lmaik_core.errors import LmaikError
from ...lmaik_core.maths.rotations import norm, rotate
from ...lmaik_core.shot import EFFECTORS
from ..blender.objects import is_linked
from ..blender.transforms import is_plain
from ..rigs.settings import settings_of
from ..takes.record import Record
from ..takes.settings import empties_of
from ..takes.targets import is_on_prop, key_times, label, uses_own_curve
from .shots import take_timeline

_FEET = EFFECTORS[2:]


def check_feet(scene: Scene, rig: Object) -> None:
    empties = empties_of(rig, scene)
    for foot in _FEET:
        if not (empty := empties.get(foot)):
            raise LmaikError(f"The {label(foot)} has no empty; add one under Keys")
        if not is_plain(empty) or is_on_prop(rig, empty) or uses_own_curve(rig, foot, empty) or is_linked(empty):
            raise LmaikError(f"'{empty.name}' is linked, or follows something other than keys, so it cannot take steps")


def key_footsteps(scene: Scene, rig: Object) -> int:
    """Two equal keys for each time that a foot rests in the baked take; keys that are there stay. Returns how many."""
    empties, trace, count = empties_of(rig, scene), Record(settings_of(rig).action).trace, 0
    for side, foot in enumerate(_FEET):
        ankles, hips = trace.paths[:, EFFECTORS.index(foot)], trace.paths[:, -1]
        keys = footstep_keys(ankles, trace.contacts[:, side], norm(hips - ankles).max())
        empty, frames = empties[foot], trace.frame_start + keys.frames
        undo = np.linalg.inv(take_timeline(scene, rig, frames).carrier(empty))
        locations = rotate(undo[:, :3, :3], keys.positions) + undo[:, :3, 3] - np.array(empty.delta_location)
        new = ~np.isin(frames, np.floor(key_times(empty, {"location"}) + 0.5))
        for frame, location in zip(frames[new].tolist(), locations[new].tolist(), strict=True):
            empty.location = location
            empty.keyframe_insert("location", frame=frame, group="Object Transforms")
        count += int(new.sum())
    return count
