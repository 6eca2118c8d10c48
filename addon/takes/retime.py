"""Changing the timing of all that the active take has keyed, on request or because its keys were all scaled."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from bpy.types import Action, FCurve, Object, Scene

from ...lmaik_core.errors import LmaikError
from ...lmaik_core.limits import check_length
from ...lmaik_core.maths.rotations import Array
from ..blender.actions import (
    action_bag,
    active_action,
    bound_curves,
    by_channel,
    clip_curves,
    clip_range,
    copy_clip,
    new_curve,
    playing_curves,
    show_changes,
)
from ..blender.curves import Curve, move_keys, read_curve, read_keys
from ..blender.frames import LAST_FRAME, frame_rate
from ..blender.groups import put
from ..rigs.settings import settings_of
from .ownership import MADE_BASE, is_foreign, keep, make_base
from .parts import is_own_empty, shape_keys_of
from .pose_keys import own_poses, pose_frames
from .ranges import set_range
from .record import Record
from .settings import active_take, empties_of
from .targets import directing, key_frames

_PROGRESS = ("lmaik.route_progress", 0)


class Warp(NamedTuple):
    """Takes some rising times to others, with straight lines between them. Beyond them, it only shifts."""

    old: Any
    new: Any

    def __call__(self, times: Any) -> Array:
        return times + np.interp(times, self.old, np.subtract(self.new, self.old))

    def frames(self, times: Any) -> list[int]:
        return np.floor(self(times) + 0.5).astype(int).tolist()

    def sources(self, first: int, last: int) -> Array:
        """The old time of each frame in what a span becomes."""
        start, end = self.frames([first, last])
        return Warp(self.new, self.old)(np.arange(start, end + 1))


def retime(scene: Scene, rig: Object, first: int, last: int, new_last: int) -> None:
    """The take must have been baked just now, so that its record holds all of the polish."""
    take, warp = settings_of(rig).action, Warp([first, last], [first, new_last])
    start, end = warp.frames(Record(take).span)
    check_length(end - start + 1, frame_rate(scene))
    if max(map(abs, (start, end, new_last))) > LAST_FRAME:
        raise LmaikError(f"The take must stay within Blender's {LAST_FRAME:,} frames on either side of 0")
    empties = [empty for empty in empties_of(rig, scene).values() if is_own_empty(rig, empty)]
    blocks = [block for block in (*empties, *shape_keys_of(rig)) if active_action(block)]
    if linked := next((block for block in blocks if active_action(block).library), None):
        raise LmaikError(f"The keys of '{linked.name}' are linked, so they cannot be retimed; make them local first")
    _key_progress(rig, first, last)
    baked = set(Record(take).channels)
    fcurves = {fcurve for channel, fcurve in by_channel(clip_curves(rig, take)).items() if channel not in baked}
    _warp_keys(fcurves.union(*(bound_curves(block.animation_data) for block in blocks)), warp)
    for action in (take, *map(active_action, blocks)):
        show_changes(action)
    _warp_the_rest(scene, rig, warp)


def note_timing(rig: Object, scene: Scene) -> None:
    """After a bake: the frames that were keyed, by which a retime can be told from other edits."""
    take, empties = settings_of(rig).action, directing(rig, empties_of(rig, scene))
    keyed = {target: key_frames(rig, target, empty) for target, empty in empties.items()}
    Record(take).update(keyed=keyed, posed_on=pose_frames(rig), base_span=_base_span(rig), ends=_ends(take))


def follow_scaled_keys(rig: Object, scene: Scene) -> None:
    """If the baked keys and those of the empties were scaled or slid alike, what no Dope Sheet shows goes with them."""
    record = Record(take := settings_of(rig).action)
    if not take or take != active_action(rig) or record.get("ends", _ends(take)) == _ends(take):
        return
    fcurves = by_channel(bound_curves(rig.animation_data))
    written = {channel: curve for channel, curve in record.curves.items() if channel in fcurves}
    present = {channel: read_curve(fcurves[channel]) for channel in written}
    if not (warp := _warp_between([*written.values()], [*present.values()])) or not _keys_follow(rig, scene, warp):
        return
    _warp_the_rest(scene, rig, warp)
    # The record is retimed too, so that other edits are still told apart. If it cannot be, Bake keeps the take whole.
    retimed = {channel: _as_retimed(curve, present[channel], warp) for channel, curve in written.items()}
    if None not in retimed.values():
        record.write_curves(retimed)
    span, trace = record.span, record.trace
    rows = (warp.sources(*span) - span[0]).round().astype(int).clip(0, span[1] - span[0])
    record.write_trace(trace.on_rows(rows, warp.frames(span)[0]))
    if take.frame_range[:] == span:
        take.frame_range = record.span
    note_timing(rig, scene)


def _warp_the_rest(scene: Scene, rig: Object, warp: Warp) -> None:
    """All but the keys on the rig and its empties. Poses or a base that were scaled along with those stay."""
    settings = settings_of(rig)
    record = Record(take := settings.action)
    if settings.poses and pose_frames(rig) == record.get("posed_on", None):
        _warp_keys(clip_curves(rig, own_poses(rig)), warp)
    if settings.base and not settings.route and _base_span(rig) == record.get("base_span", None):
        _warp_keys(clip_curves(rig, base := _own_base(rig)), warp)
        if base.use_frame_range:
            base.frame_range = warp(base.frame_range[:]).tolist()
    spans = (*settings.moves, *settings.carries)
    for holder, name in [*((span, "frame") for span in spans), *[(settings, "fill")] * settings.use_fill]:
        ends = (f"{name}_start", f"{name}_end")
        for end, frame in zip(ends, warp.frames([getattr(holder, end) for end in ends]), strict=True):
            put(holder, end, frame)
    for marker in take.pose_markers:
        marker.frame = warp.frames([marker.frame])[0]
    record.update(footfalls=[(*warp.frames([frame]), side) for frame, side in record.get("footfalls", ())])
    record.write_polish(
        {
            _layer_name(name, warp): {kind: _warped_offsets(*found, warp) for kind, found in polish.items()}
            for name, polish in record.polish.items()
        }
    )
    set_range(rig, scene, *warp.frames(record.span))


def _warp_keys(fcurves: Iterable[FCurve], warp: Warp) -> None:
    """Keys land on whole frames, unless some would meet there or they are a clip's, with one on every frame."""
    for fcurve in fcurves:
        old = read_keys(fcurve)[:, 0]
        frames, is_dense = warp.frames(old), len(old) > 2 and np.ptp(old) < len(old)
        move_keys(fcurve, warp.__call__, warp(old) if is_dense or len({*frames}) < len(old) else frames)


def _warped_offsets(start: int, values: Array, warp: Warp) -> tuple[int, Array]:
    rows = warp.sources(start, start + len(values) - 1) - start
    warped = np.column_stack([np.interp(rows, np.arange(len(values)), one) for one in values.T])
    return warp.frames([start])[0], warped


def _layer_name(name: str, warp: Warp) -> str:
    """The polish under a pose key is named after its frame."""
    return f"pose {warp.frames([int(name[5:])])[0]}" if name.startswith("pose ") else name


def _key_progress(rig: Object, first: int, last: int) -> None:
    """An even pace along a route would spread the change over the whole take.

    With a move of the whole body, it must: the route is walked in the time that the moves leave.
    """
    settings = settings_of(rig)
    start, end = settings.frame_start, settings.frame_end
    is_part = max(first, start) < min(last, end) and (start < first or last < end)
    stops = any(move.part == "WHOLE" for move in settings.moves)
    if settings.route and is_part and not stops and _PROGRESS not in playing_curves(rig):
        bag = action_bag(rig, settings.action)
        keys = (by_channel(bag.fcurves).get(_PROGRESS) or new_curve(bag, _PROGRESS, "")).keyframe_points
        for frame in {start, max(first, start), min(last, end), end}:
            keys.insert(frame, (frame - start) / (end - start)).interpolation = "LINEAR"


def _own_base(rig: Object) -> Action:
    """The animator's clip is never changed, and neither is another take's."""
    settings, take = settings_of(rig), active_take(rig)
    base, others = settings.base, [other.stored.base for other in settings.takes if other != take]
    if not base.get(MADE_BASE) or base in others or is_foreign(rig, base):
        keep(base)
        put(settings, "base", make_base(copy_clip(rig, base), f"{take.name} Base"))
    return settings.base


def _base_span(rig: Object) -> list[float] | None:
    return (base := settings_of(rig).base) and [*clip_range(rig, base)]


def _ends(take: Any) -> list[float]:
    return [*take.curve_frame_range]


def _warp_between(written: list[Curve], present: list[Curve]) -> Warp | None:
    """What has moved the keys of most curves in time, and kept their values."""
    pairs = [pair for pair in zip(written, present, strict=True) if len(pair[1].keys) and np.ptp(pair[0].keys[:, 1])]
    if not pairs:
        return None
    old, new = (curve.keys[:, 0].astype(float) for curve in max(pairs, key=lambda pair: len(pair[0].keys)))
    warp = Warp(old, new) if len(old) == len(new) else Warp(old[[0, -1]], new[[0, -1]])
    is_moved = (old[0], old[-1]) != (new[0], new[-1]) and (np.diff(warp.new) > 0).all()
    return warp if is_moved and 2 * sum(_has_same_values(*pair, warp) for pair in pairs) > len(pairs) else None


def _has_same_values(written: Curve, present: Curve, warp: Warp) -> bool:
    """Where Blender snaps several keys onto one frame, it leaves their mean."""
    times, values = present.keys.T
    reach = 1 + 2 * len(written.keys) // len(times)
    rows = warp(written.keys[:, 0]).searchsorted(times)[:, None] + np.arange(-reach, reach + 1)
    near = written.keys[rows.clip(0, len(written.keys) - 1), 1]
    return np.allclose(values, values.clip(near.min(axis=1), near.max(axis=1)), atol=1e-5)


def _as_retimed(written: Curve, present: Curve, warp: Warp) -> Curve | None:
    """What the present curve would be with no other edit, if that can be told."""
    if len(present.keys) != len(written.keys):
        return present if not len(present.keys) or _has_same_values(written, present, warp) else None
    keys, handles = written.keys.copy(), None if written.handles is None else written.handles.copy()
    keys[:, 0] = present.keys[:, 0]
    if handles is not None and present.handles is not None:
        handles[..., 0] = present.handles[..., 0]
    return written._replace(keys=keys, handles=handles)


def _keys_follow(rig: Object, scene: Scene, warp: Warp) -> bool:
    record, empties = Record(settings_of(rig).action), empties_of(rig, scene)
    for target, frames in record.get("keyed", {}).items():
        now = key_frames(rig, target, empties[target]) if target in empties else []
        wanted = warp(np.array([frame for frame in frames if warp.old[0] <= frame <= warp.old[-1]]))
        if not (abs(wanted[:, None] - now) < 1).any(axis=1).all():
            return False
    return True
