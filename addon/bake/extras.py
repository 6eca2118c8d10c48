"""What pose keys do to the extras: fingers, props, tails and all other bones that are no part of the body.

Those that a base has curves for are bent to the poses on each bake. The others get ordinary keys in the take, which
remembers them, so that they can go again with their pose.
"""

import json
import zlib
from collections.abc import Callable, Iterator
from math import ceil
from typing import Any

import numpy as np
from bpy.types import Action, FCurve, Object

from ...lmaik_core.edit.spread import REACH_SECONDS, spread
from ...lmaik_core.maths.rotations import Array
from ..blender.actions import Channel, action_bag, by_channel, clip_curves, curve_bag, new_curve
from ..blender.bones import bone_path
from ..blender.curves import Curve, read_keys, sample, sampling
from ..blender.offsets import as_curve, by_path
from ..rigs.local_pose import Layout
from ..rigs.settings import settings_of
from ..takes.ownership import put_at_rest
from ..takes.ranges import pose_frames, posed_frames
from ..takes.record import baked_channels
from .fingers import GRIPPED

_KEY = "lmaik_extras"  # in the action: the poses, each key that they changed, and which fingers the grip had before
_SAME = 1e-4  # of a channel


def bent_to_poses(
    rig: Object, layout: Layout, curves: dict[Channel, Curve], frames: Array, fps: float
) -> dict[Channel, Curve]:
    """A base's curves on the take's frames, with those of the extras passing through the poses."""
    if not len(posed := np.array(pose_frames(rig))):
        return curves
    bent = dict(curves)
    with sampling() as evaluate:
        for channel, _, changes in _changes(
            rig, layout, lambda one: evaluate(curves[one], posed) if one in curves else None, {}
        ):
            values = evaluate(curves[channel], frames)
            is_cycle = settings_of(rig).loop and len(frames) > 1
            steps, keyed = _round_loop(changes, posed, frames) if is_cycle else (changes, posed)
            values = values + _eased(steps, keyed, frames, fps)
            bent[channel] = as_curve(curves[channel].group, frames, values)
    return bent


def key_extras(rig: Object, layout: Layout, fps: float, frame: int) -> None:
    """Take back the keys of earlier poses, and key the present ones. The rig must be playing its take, on `frame`."""
    take, bag, posed = settings_of(rig).action, curve_bag(rig), np.array(pose_frames(rig))
    checksums = pose_checksums(rig, settings_of(rig).poses)
    # On the frame of a pose that has not changed, the take may have been worked on since, and stays as it is.
    is_old = np.array([one in _record(take).get("poses", ()) for one in checksums], bool)
    curves = by_channel(bag.fcurves).items() if is_old.any() else ()
    settled = {channel: np.where(is_old, sample(fcurve, posed), np.nan) for channel, fcurve in curves}
    _take_back(rig, take, frame)
    if not len(posed):
        return
    own, baked, changed = by_channel(bag.fcurves), set(baked_channels(take)), []

    def now(channel: Channel) -> Array | None:
        if channel in own:
            return None if channel in baked else sample(own[channel], posed)
        return np.full(len(posed), rig.path_resolve(channel[0])[channel[1]])  # type: ignore[index]

    for channel, bone, changes in _changes(rig, layout, now, settled):
        values, fcurve = changes + now(channel), own.get(channel) or new_curve(bag, channel, bone)
        before = _keys(fcurve)
        # The keys nearby go part of the way along, or a curve with one on every frame would jump for a single frame.
        shifts = _eased(changes, posed, read_keys(fcurve)[:, 0], fps)
        for point, shift in zip(fcurve.keyframe_points, shifts.tolist(), strict=True):
            point.co_ui.y += shift
        for time, value in zip(posed.tolist(), values.tolist(), strict=True):
            if not np.isclose(before.get(time, np.nan), value):
                fcurve.keyframe_points.insert(time, value)
        if settings_of(rig).loop:
            _close(fcurve, posed, settings_of(rig).frame_start, settings_of(rig).frame_end)
        changed.append((*channel, _changed_keys(before, fcurve)))
    take[_KEY] = json.dumps({"curves": changed, "gripped": take.get(GRIPPED, ""), "poses": checksums})


def has_stale_extras(rig: Object) -> bool:
    """Whether the poses were retimed or edited as an action, since the extras were keyed."""
    return pose_checksums(rig, settings_of(rig).poses) != _record(settings_of(rig).action).get("poses", [])


def rename_extras(take: Action, new_path: Callable[[str], str]) -> None:
    if record := _record(take):
        take[_KEY] = json.dumps(record | {"curves": [(new_path(path), *rest) for path, *rest in record["curves"]]})


def posed_paths(take: Action) -> set[str]:
    return {path for path, *_ in _record(take).get("curves", ())}


def rewrite_extras(rig: Object, take: Action, unposed: Action, paths: set[str], checksums: dict[str, str]) -> None:
    """After the take's curves were converted. `unposed` is the take without the keys that poses gave those `paths`."""

    def followed(old: list[str]) -> list[str]:
        return [checksums.get(one, one) for one in old]

    take[GRIPPED] = " ".join(followed(take.get(GRIPPED, "").split()))
    if record := _record(take):
        before = {channel: _keys(one) for channel, one in by_channel(clip_curves(rig, unposed)).items()}
        posed = [(channel, one) for channel, one in by_channel(clip_curves(rig, take)).items() if channel[0] in paths]
        changed = [(*channel, _changed_keys(before.get(channel, {}), fcurve)) for channel, fcurve in posed]
        gripped = " ".join(followed(record["gripped"].split()))
        take[_KEY] = json.dumps({"curves": changed, "gripped": gripped, "poses": followed(record["poses"])})


def pose_checksums(rig: Object, poses: Action | None) -> list[str]:
    """One for each pose, with its frame."""
    if not (frames := posed_frames(rig, poses)):
        return []
    values = np.array([sample(fcurve, np.array(frames)) for fcurve in clip_curves(rig, poses)])
    return [f"{frame} {zlib.crc32(pose.tobytes())}" for frame, pose in zip(frames, values.T, strict=True)]


def take_back_keys(rig: Object, take: Action) -> list[Channel]:
    """Those of the poses. A key that the animator has changed since is theirs, and stays. Returns their channels."""
    bag = action_bag(rig, take)
    own, channels = by_channel(bag.fcurves), []
    for path, index, keys in _record(take).get("curves", ()):
        if (fcurve := own.get((path, index))) is None:
            continue
        channels.append((path, index))
        earlier = {(time, new): old for time, old, new in keys}
        for number in reversed(range(len(points := fcurve.keyframe_points))):
            time, value = points[number].co[:]
            if (old := earlier.get((time, value), value)) is None:
                points.remove(points[number])
            else:
                points[number].co_ui.y = old
        if len(points):
            fcurve.update()
        else:
            bag.fcurves.remove(fcurve)
    return channels


def _record(take: Action) -> dict[str, Any]:
    return json.loads(take.get(_KEY, "{}"))


def _take_back(rig: Object, take: Action, frame: int) -> None:
    """The poses' keys, and what those left on the bones."""
    if not (record := _record(take)):
        return
    channels = take_back_keys(rig, take)
    left = by_channel(curve_bag(rig).fcurves)
    for path, index in channels:
        if put_at_rest(rig, (path, index)) and (path, index) in left:
            rig.path_resolve(path)[index] = left[path, index].evaluate(frame)  # type: ignore[index]
    del take[_KEY]
    take[GRIPPED] = " ".join(sorted({*take.get(GRIPPED, "").split(), *record["gripped"].split()}))


def _changes(
    rig: Object, layout: Layout, now: Callable[[Channel], Array | None], settled: dict[Channel, Array]
) -> Iterator[tuple[Channel, str, Array]]:
    """Each channel that the poses have otherwise than it is `now`, with its bone and its change on their frames.

    A `settled` value, which is not NaN, stands in for the pose's.
    """
    frames, posed = np.array(pose_frames(rig)), by_channel(clip_curves(rig, settings_of(rig).poses))
    bones = {bone_path(name): name for name in {*rig.pose.bones.keys()} - {*layout.keyed, *layout.quiet}}
    for path, indices in by_path(posed).items():
        if (bone := bones.get(path.rpartition(".")[0] + ".")) is None:
            continue
        if not (known := {index: values for index in indices if (values := now((path, index))) is not None}):
            continue
        old, new = np.array([*known.values()]), np.array([sample(posed[path, index], frames) for index in known])
        kept = np.array([settled.get((path, index), np.full(len(frames), np.nan)) for index in known])
        new = np.where(np.isnan(kept), new, kept)
        if path.endswith("quaternion") and len(known) == 4:  # the short way round
            new *= np.copysign(1, (new * old).sum(axis=0))
        if abs(new - old).max() > _SAME:
            yield from (((path, index), bone, change) for index, change in zip(known, new - old, strict=True))


def _close(fcurve: FCurve, posed: Array, first: int, last: int) -> None:
    """A loop ends as it begins, and a pose on one end stands for the other."""
    value = fcurve.evaluate(last if last in posed and first not in posed else first)
    for end in {first, last} - {*posed.tolist()}:
        fcurve.keyframe_points.insert(end, value)


def _round_loop(changes: Array, posed: Array, frames: Array) -> tuple[Array, Array]:
    """With the changes inside a loop's frames on the turns before and after it too."""
    inside, period = np.isin(posed, frames), len(frames) - 1
    times = np.concatenate([posed[inside] + turn * period for turn in (0, -1, 1)])
    times, picks = np.unique(times, return_index=True)
    return (np.tile(changes[inside], 3)[picks], times) if inside.any() else (changes, posed)


def _eased(changes: Array, posed: Array, times: Array, fps: float) -> Array:
    """Changes on the posed frames, as they show at other times."""
    reach = ceil(REACH_SECONDS * fps)
    around = np.arange(posed[0] - reach, posed[-1] + reach + 1)
    is_posed, values = np.isin(around, posed), np.zeros(len(around))
    values[is_posed] = changes
    return np.interp(times, around, spread(values, is_posed, fps), left=0, right=0)


def _changed_keys(before: dict[float, float], fcurve: FCurve) -> list[tuple[float, float | None, float]]:
    return [(time, before.get(time), new) for time, new in _keys(fcurve).items() if new != before.get(time)]


def _keys(fcurve: FCurve) -> dict[float, float]:
    return dict(read_keys(fcurve).tolist())
