"""The strength of a rig's constraints over time, where keys or drivers change it: IK parents, follow sliders."""

from collections.abc import Callable, Iterable
from functools import cache
from typing import Any

import numpy as np
from bpy.types import FCurve, Object

from ...lmaik_core.maths.rotations import Array
from ..blender.actions import bound_curves, playing_strips
from ..blender.bones import bone_path
from ..blender.curves import sample
from ..blender.playback import play
from ..blender.transforms import Timeline

_Index = dict[str, list[tuple[str, FCurve | None]]]  # data paths and their curves, by the bone that they start with


def read_switches(rig: Object, timeline: Timeline) -> Callable[[Any], Array]:
    """A function from a constraint to (frames, 1 + targets): its influence, then any weights of its targets."""
    frames = timeline.frames
    drivers = _by_holder((fcurve.data_path, fcurve) for fcurve in rig.animation_data.drivers)
    keys_of = cache(_keys_by_path)

    def values(constraint: Any) -> list[float]:
        weights = [user.weight for user in constraint.targets] if constraint.type == "ARMATURE" else []
        return [constraint.influence * constraint.enabled, *weights]

    @cache
    def read(constraint: Any) -> Array:
        path = constraint.path_from_id()
        inputs: list[tuple[Any, str]] = [(rig, path + ".")]
        for fcurve in _under(drivers, path):
            for target in (target for variable in fcurve.driver.variables for target in variable.targets if target.id):
                inputs.append((target.id, target.data_path or bone_path(target.bone_target)))
        keyed = [fcurve for owner, start in inputs for fcurve in _under(keys_of(owner), start)]
        if not keyed:
            return np.array([values(constraint)])
        changes = np.ones(len(frames), bool)
        if all(keyed):  # Blender is asked only on the frames where an input changes
            changes[1:] = np.diff([sample(fcurve, frames) for fcurve in keyed if fcurve]).any(axis=0)
        (rows,) = play(timeline.scene, frames[changes], [rig], lambda at: values(at.path_resolve(path)))
        return rows[np.cumsum(changes) - 1]

    return read


def _keys_by_path(owner: Any) -> _Index:
    """The keyed paths of a data block. An NLA strip's come without their curve, as they play in its own time."""
    if not getattr(owner, "animation_data", None):
        return {}
    layered = [(fcurve.data_path, None) for strip in playing_strips(owner) for fcurve in bound_curves(strip)]
    return _by_holder([*((fcurve.data_path, fcurve) for fcurve in bound_curves(owner.animation_data)), *layered])


def _by_holder(curves: Iterable[tuple[str, FCurve | None]]) -> _Index:
    index: _Index = {}
    for path, fcurve in curves:
        index.setdefault(path.partition('"]')[0], []).append((path, fcurve))
    return index


def _under(index: _Index, start: str) -> list[Any]:
    return [fcurve for path, fcurve in index.get(start.partition('"]')[0], ()) if path.startswith(start)]
