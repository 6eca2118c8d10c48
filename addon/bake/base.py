"""A take over a clip: it has all of the clip's curves, and the solver's difference on those of the body."""

import json

import numpy as np
from bpy.types import Action, FCurve, Object

from ...lmaik_core.errors import LmaikError
from ...lmaik_core.maths.rotations import Array, continuous
from ...lmaik_core.shot import RELAXED_GRIP, Shot
from ..blender import offsets
from ..blender.actions import Channel, by_channel, clip_curves
from ..blender.bones import bone_path
from ..blender.curves import BEZIER, Curve, is_constant, read_curve, sample
from ..blender.snapshots import REST
from ..blender.transforms import TRANSFORM_PATHS, rotation_property
from ..rigs.channels import Series, channel_values
from ..rigs.character import Character
from ..rigs.local_pose import Layout, LocalPose
from ..rigs.settings import settings_of
from ..takes.ranges import clip_range
from ..takes.record import Polish
from .polish import polished

MADE = "lmaik_base"  # in an action that was made to be a base
_UNCHANGED = 1e-5  # of a channel
_ON_FRAME = 0.01  # frames


def moves_any(rig: Object, clip: Action, bones: list[str]) -> bool:
    moved = {fcurve.data_path.rpartition(".")[0] + "." for fcurve in clip_curves(rig, clip) if not fcurve.is_empty}
    return not moved.isdisjoint(map(bone_path, bones))


def check_clip(rig: Object, clip: Action, bones: list[str]) -> None:
    if not moves_any(rig, clip, bones):
        raise LmaikError(f"'{clip.name}' does not move the body of '{rig.name}'; choose a clip of a humanoid")


def unheeded_over_base(shot: Shot) -> list[str]:
    is_gripping = any(np.any(grip != RELAXED_GRIP) for grip in shot.grip.values())
    unheeded = {
        "The grips do nothing over a base, whose fingers are kept": is_gripping,
        "The route does nothing over a base, whose travel is kept": shot.route is not None,
    }
    return [warning for warning, applies in unheeded.items() if applies]


def unkeyed_pose(rig: Object, clip: Action) -> str:
    """As JSON, what the bones are posed in and the clip has no curve for. It is part of how the clip looks."""
    keyed = by_channel(clip_curves(rig, clip))
    return json.dumps(
        [
            (*channel, value)
            for bone in rig.pose.bones
            for name in ("location", rotation_property(bone), "scale")
            for index, value in enumerate(getattr(bone, name))
            if value != REST[name][index] and (channel := (bone_path(bone.name) + name, index)) not in keyed
        ]
    )


def still_values(pose: str) -> dict[Channel, float]:
    """Those of an `unkeyed_pose`."""
    return {(path, index): value for path, index, value in json.loads(pose or "[]")}


def base_curves(rig: Object, layout: Layout, frames: Array) -> dict[Channel, Curve]:
    """The base's own, with one for every channel of the body, and with straight lines across a fill."""
    settings = settings_of(rig)
    check_clip(rig, settings.base, layout.keyed)
    fcurves = {
        channel: fcurve
        for channel, fcurve in by_channel(clip_curves(rig, settings.base)).items()
        # An importer may key a still object, and with those keys the character could not be moved.
        if not (fcurve.mute or fcurve.is_empty or channel[0].startswith("lmaik."))
        and not (channel[0] in TRANSFORM_PATHS and is_constant(fcurve))
    }
    still = {
        (bone_path(name) + transform, index): value
        for name in (*layout.keyed, *layout.quiet)
        for transform in ("location", rotation_property(rig.pose.bones[name]), "scale")
        for index, value in enumerate(REST[transform])
    }
    still |= still_values(settings.base_pose)
    start, end = clip_range(settings.base)
    is_longer = frames[0] < start or frames[-1] > end
    curves = {channel: _copied(fcurve, frames, is_longer=is_longer) for channel, fcurve in fcurves.items()}
    for channel in (channel for channel in still if channel not in curves):
        curves[channel] = offsets.as_curve("", frames[:1], np.array([still[channel]]))
    for path, indices in offsets.by_path(fcurves).items() if settings.use_fill else ():
        if not all(is_constant(fcurves[path, index]) for index in indices):
            values = np.stack([sample(fcurves[path, index], frames) for index in indices], axis=1)
            values = _bridged(path, values, (frames >= settings.fill_start) & (frames <= settings.fill_end))
            for index, column in zip(indices, values.T, strict=True):
                curves[path, index] = offsets.as_curve(curves[path, index].group, frames, column)
    return curves


def _copied(fcurve: FCurve, frames: Array, *, is_longer: bool) -> Curve:
    """Its keys, or its value on every frame if keys and handles are not all that shape it.

    An action lasts as long as its keys, so the same goes for a take that is shorter than the curve, or than the clip.
    """
    curve, group = read_curve(fcurve), fcurve.group.name if fcurve.group else ""
    if fcurve.modifiers or fcurve.extrapolation != "CONSTANT" or not len(curve.keys) or curve.modes.max() > BEZIER:
        return offsets.as_curve(group, frames, sample(fcurve, frames))
    first, last = fcurve.range()[:]
    if first < last and (is_longer or first < frames[0] - _ON_FRAME or last > frames[-1] + _ON_FRAME):
        frames = frames[:1] if is_constant(fcurve) else frames
        return offsets.as_curve(group, frames, sample(fcurve, frames))
    return curve._replace(group=group)


def _bridged(path: str, values: Array, gap: Array) -> Array:
    if gap.all():
        return values
    known, rows = values[~gap], np.arange(len(gap))
    if path.endswith("quaternion") and values.shape[1] == 4:
        known = continuous(known)
    return np.stack([np.interp(rows, rows[~gap], column) for column in known.T], axis=1)


def over_base(
    rig: Object, character: Character, clip: LocalPose, pose: LocalPose, frames: Array, polish: Polish
) -> tuple[list[Series], dict[Channel, Curve]]:
    """The values of the body's channels that differ from the base, and the curves of any others that are polished.

    The rig must be playing the base's curves. `clip` is those as a local pose, and `pose` is the solved one.
    """
    fcurves = by_channel(clip_curves(rig, settings_of(rig).action))
    indices = offsets.by_path(fcurves)

    def own(path: str) -> Array:
        return offsets.filled_out(
            path, {index: sample(fcurves[path, index], frames) for index in indices[path]}, len(frames)
        )

    old, new = ({one[:2]: one.values for one in channel_values(rig, character, each)} for each in (clip, pose))
    series, others = [], {path for path in indices if offsets.kind_of(path) in polish}
    for column, transform in sorted(old.keys() | new.keys()):
        path, at_rest = bone_path(pose.names[column]) + transform, np.tile(REST[transform], (len(frames), 1))
        change = offsets.difference(rig, path, *(each.get((column, transform), at_rest) for each in (old, new)))
        if abs(change).max() > _UNCHANGED * (
            character.body.leg_length / character.scale if transform == "location" else 1
        ):
            values = offsets.applied(rig, path, own(path), change)
            series.append(Series(column, transform, polished(rig, polish, path, frames, values)))
            others.discard(path)
    curves: dict[Channel, Curve] = {}
    for path in sorted(others):
        every = offsets.as_curves(path, "", frames, polished(rig, polish, path, frames, own(path)))
        curves |= {channel: curve for channel, curve in every.items() if channel in fcurves}
    return series, curves
