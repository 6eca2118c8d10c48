"""A take over a clip: it has all of the clip's curves, and the solver's difference on those of the body."""

import numpy as np
from bpy.types import Action, FCurve, Object

from ...lmaik_core.errors import LmaikError
from ...lmaik_core.maths.rotations import Array, continuous
from ..blender import offsets
from ..blender.actions import Channel, Curves, bound_curves, by_channel, clip_curves
from ..blender.bones import bone_path, owner_path
from ..blender.curves import BEZIER, Curve, as_curve, group_of, is_constant, read_curve, sample
from ..blender.frames import whole_range
from ..blender.transforms import TRANSFORM_PATHS
from ..blender.values import REST, Values, posed_values, rotation_property, unpack_values
from ..rigs.channels import Series, channel_values
from ..rigs.character import Character
from ..rigs.local_pose import Layout, LocalPose
from ..rigs.settings import settings_of

_UNCHANGED = 1e-5  # of a channel
_ON_FRAME = 0.01  # frames


def moves_any(rig: Object, clip: Action, bones: list[str]) -> bool:
    moved = {owner_path(fcurve.data_path) for fcurve in clip_curves(rig, clip) if not fcurve.is_empty}
    return not moved.isdisjoint(map(bone_path, bones))


def check_clip(rig: Object, clip: Action, bones: list[str]) -> None:
    if not moves_any(rig, clip, bones):
        raise LmaikError(f"'{clip.name}' does not move the body of '{rig.name}'; choose a clip of a humanoid")


def unkeyed_pose(rig: Object, clip: Action) -> Values:
    """What the bones are posed in and the clip has no curve for. It is part of how the clip looks."""
    keyed = by_channel(clip_curves(rig, clip))
    return {channel: value for channel, value in posed_values(rig).items() if channel not in keyed}


def played_curves(rig: Object, clip: Action) -> Curves:
    """Those of a clip that a take over it gets."""
    return {
        channel: fcurve
        for channel, fcurve in by_channel(clip_curves(rig, clip)).items()
        # An importer may key a still object, and with those keys the character could not be moved.
        if not (fcurve.mute or fcurve.is_empty or channel[0].startswith("lmaik."))
        and not (channel[0] in TRANSFORM_PATHS and is_constant(fcurve))
    }


def body_at_rest(rig: Object, layout: Layout) -> Values:
    return {
        (bone_path(name) + transform, index): value
        for name in (*layout.keyed, *layout.quiet)
        for transform in ("location", rotation_property(rig.pose.bones[name]), "scale")
        for index, value in enumerate(REST[transform])
    }


def base_curves(rig: Object, layout: Layout, frames: Array) -> dict[Channel, Curve]:
    """The base's own, with one for every channel of the body, and with straight lines across a fill."""
    settings = settings_of(rig)
    check_clip(rig, settings.base, layout.keyed)
    fcurves, still = played_curves(rig, settings.base), body_at_rest(rig, layout) | unpack_values(settings.base_pose)
    start, end = whole_range(rig, settings.base)
    is_longer = frames[0] < start or frames[-1] > end
    curves = {channel: _copied(fcurve, frames, is_longer=is_longer) for channel, fcurve in fcurves.items()}
    for channel in (channel for channel in still if channel not in curves):
        curves[channel] = as_curve("", frames[:1], np.array([still[channel]]))
    for path, indices in offsets.by_path(fcurves).items() if settings.use_fill else ():
        if not all(is_constant(fcurves[path, index]) for index in indices):
            values = np.stack([sample(fcurves[path, index], frames) for index in indices], axis=1)
            values = _bridged(path, values, (frames >= settings.fill_start) & (frames <= settings.fill_end))
            for index, column in zip(indices, values.T, strict=True):
                curves[path, index] = as_curve(curves[path, index].group, frames, column)
    return curves


def _copied(fcurve: FCurve, frames: Array, *, is_longer: bool) -> Curve:
    """Its keys, or its value on every frame if keys and handles are not all that shape it.

    An action lasts as long as its keys, so the same goes for a take that is shorter than the curve, or than the clip.
    """
    curve, group = read_curve(fcurve), group_of(fcurve)
    if fcurve.modifiers or fcurve.extrapolation != "CONSTANT" or not len(curve.keys) or curve.modes.max() > BEZIER:
        return as_curve(group, frames, sample(fcurve, frames))
    first, last = fcurve.range()[:]
    if first < last and (is_longer or first < frames[0] - _ON_FRAME or last > frames[-1] + _ON_FRAME):
        frames = frames[:1] if is_constant(fcurve) else frames
        return as_curve(group, frames, sample(fcurve, frames))
    return curve._replace(group=group)


def _bridged(path: str, values: Array, gap: Array) -> Array:
    if gap.all():
        return values
    known, rows = values[~gap], np.arange(len(gap))
    if path.endswith("quaternion") and values.shape[1] == 4:
        known = continuous(known)
    return np.stack([np.interp(rows, rows[~gap], column) for column in known.T], axis=1)


def changed_series(rig: Object, character: Character, old: LocalPose, new: LocalPose, frames: Array) -> list[Series]:
    """The playing curves, whose pose is `old`, with the difference to `new`. Those that stay are left out."""
    before, after = ({one[:2]: one.values for one in channel_values(rig, character, pose)} for pose in (old, new))
    series, fcurves = [], by_channel(bound_curves(rig.animation_data))
    for column, transform in sorted(before.keys() | after.keys()):
        path, at_rest = bone_path(new.names[column]) + transform, np.tile(REST[transform], (len(frames), 1))
        change = offsets.difference(rig, path, *(each.get((column, transform), at_rest) for each in (before, after)))
        unit_length = character.body.leg_length / character.scale if transform == "location" else 1
        if abs(change).max() > _UNCHANGED * unit_length:
            values = offsets.applied(rig, path, offsets.sampled(path, fcurves, frames), change)
            series.append(Series(column, transform, values))
    return series
