"""What a pull on the drawn take does to the keys. Points are in the space of the take's `Trace`."""

from typing import Literal, NamedTuple

import numpy as np
from bpy.types import Object, Scene

from ...lmaik_core.errors import LmaikError
from ...lmaik_core.maths.rotations import Array, Y, norm
from ...lmaik_core.maths.signals import runs
from ...lmaik_core.rig.figure import JOINTS
from ..blender.actions import playing_curves, show_changes
from ..blender.frames import nearest_frame
from ..blender.ground import read_ground
from ..blender.transforms import TO_CORE
from ..rigs.character import character_of
from ..rigs.settings import settings_of
from ..takes.empties import add_empty
from ..takes.inputs import describe_missing, ground_objects
from ..takes.ranges import set_range
from ..takes.record import Record, Trace
from ..takes.settings import empties_of
from ..takes.takes import has_direction
from ..takes.targets import label, rotation_paths, stance
from .footsteps import FEET, Keys, check_feet, check_keyable, planned_steps, write_keys
from .shots import STEERED

PULLED = (*STEERED, "head")
"""The targets whose paths are drawn."""

_FOOTPRINT, _SAME_PLACE = 0.12, 1e-4  # of a leg's length
_HIGHEST_STEP = 0.6  # of a leg's length: ground above that is a ceiling


class Grab(NamedTuple):
    kind: Literal["path", "key", "footprint"]
    target: str
    frame: int
    point: Array


def key_points(record: Record, trace: Trace, target: str) -> dict[int, Array]:
    """Where the keys within the take are. That is at their joint, unless they are missed."""
    path, start = trace.joints[:, JOINTS.index(target)].astype(float), trace.frame_start
    frames = (frame for frame in record.get("keyed", {}).get(target, ()) if 0 <= frame - start < len(path))
    missed = {frame: np.array(place) for name, frame, _, place, _ in trace.misses if name == target}
    return {frame: missed.get(frame, path[frame - start]) for frame in frames}


def holds(keys: dict[int, Array], leg_length: float) -> list[list[int]]:
    """The frames of each run of equal keys."""
    frames, is_equal = [*keys], norm(np.diff(np.reshape([*keys.values()], (-1, 3)), axis=0)) < _SAME_PLACE * leg_length
    return [frames[start : stop + 1] for start, stop in runs(is_equal)]


class Pull:
    """A grab in the hand. A key takes its hold along, and a footprint its whole step, while the other steps stay."""

    def __init__(self, scene: Scene, rig: Object, grab: Grab) -> None:
        settings, empties = settings_of(rig), empties_of(rig, scene)
        record = Record(settings.action)
        if lost := describe_missing(rig, scene):
            raise LmaikError(f"{lost}; press Restore first")
        if grab.target in empties:
            check_keyable(rig, grab.target, empties[grab.target])
        self.grab, self._trace, self._staying = grab, (trace := record.trace), Keys()
        keyed = key_points(record, trace, grab.target)
        if grab.kind == "footprint":
            check_feet(scene, rig)
            self._staying = planned_steps(scene, rig)
            steps = self._staying[grab.target] | keyed
            self._moving = {frame: steps[frame] for frame in _stay_of(trace, grab) if frame in steps}
        else:
            hold = next((hold for hold in holds(keyed, trace.leg_length) if grab.frame in hold), [])
            self._moving = dict.fromkeys([grab.frame, *hold], grab.point)
        if not has_direction(scene, rig) and grab.kind == "path":  # a lone key would carry the whole take along
            self._staying = {grab.target: {trace.frame_start: trace.joints[0, JOINTS.index(grab.target)]}}
        self.keyed = [frame for frame in self._moving if frame in keyed]
        self.is_planted = grab.kind != "path" and grab.target in FEET and self._is_down()
        ground = settings.ground
        self._ground = ground and read_ground(scene, ground, ground_objects(ground), trace.frame_start)

    def keys(self, shift: Array) -> Keys:
        """All that it adds or moves."""
        moved = {frame: point + shift for frame, point in self._moving.items()}
        return self._staying | {self.grab.target: self._staying.get(self.grab.target, {}) | moved}

    def along_ground(self, shift: Array) -> Array:
        """The level part of a shift, and as much height as the ground gains over it."""
        level, rise = shift * (1, 1, 0), 0.0
        if self._ground:
            ends = np.array([self.grab.point, self.grab.point + level]) @ TO_CORE[:3, :3].T
            heights = self._ground.height_at(ends + _HIGHEST_STEP * self._trace.leg_length * Y)
            rise = np.nan_to_num(heights[1] - heights[0])
        return level + np.array([0, 0, rise])

    def _is_down(self) -> bool:
        return bool(self._trace.contacts[self.grab.frame - self._trace.frame_start, FEET.index(self.grab.target)])


def put_keys(scene: Scene, rig: Object, keys: Keys) -> None:
    """Missing empties are added. The take grows to hold the keys, and never shrinks to them."""
    frames = [*Record(settings_of(rig).action).span, *(frame for points in keys.values() for frame in points)]
    for target in keys.keys() - empties_of(rig, scene).keys():
        add_empty(scene, rig, character_of(rig), target)
    write_keys(scene, rig, keys)
    set_range(rig, scene, min(frames), max(frames))


def delete_keys(scene: Scene, rig: Object, grab: Grab) -> None:
    """Those that a pull would move."""
    if not (frames := Pull(scene, rig, grab).keyed):
        raise LmaikError(f"This step of the {label(grab.target)} is planned, and has no keys to delete")
    empty = getattr(settings_of(rig), grab.target)
    paths = {"location", *rotation_paths(rig, grab.target, empty)}
    for fcurve in (fcurve for (path, _), fcurve in playing_curves(empty).items() if path in paths):
        for point in reversed([point for point in fcurve.keyframe_points if nearest_frame(point.co.x) in frames]):
            fcurve.keyframe_points.remove(point)
        show_changes(fcurve.id_data)  # type: ignore[arg-type]
    settings_of(empty).put_at = stance(empty)  # or it would pass for one that was moved to where the key was
    set_range(rig, scene, *Record(settings_of(rig).action).span)


def _stay_of(trace: Trace, grab: Grab) -> range:
    """The frames for which a foot stays on a footprint."""
    is_near = norm(trace.paths[:, STEERED.index(grab.target)] - grab.point) < _FOOTPRINT * trace.leg_length
    return next(range(*run) for run in runs(is_near) + trace.frame_start if grab.frame < run[1])
