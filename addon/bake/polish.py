"""Polish: the animator's edits to baked curves, which every later bake carries as offsets."""

from collections.abc import Container
from math import ceil
from typing import NamedTuple

import numpy as np
from bpy.types import FCurve, Object

from ...lmaik_core.edit.spread import REACH_SECONDS, spread
from ...lmaik_core.maths.rotations import Array
from ..blender import offsets
from ..blender.actions import Channel, by_channel, curve_bag
from ..blender.curves import Curve, digest, is_same, read_curve, sample, sampling
from ..rigs.settings import settings_of
from ..takes.record import Polish, baked_channels, baked_curves, baked_digest, baked_span, stored_polish

_NOTHING, _SEAM = 1e-5, 0.005  # of a channel


class Edits(NamedTuple):
    present: dict[Channel, Curve]  # the curves of the last bake, as they are now
    polish: Polish
    is_whole: bool  # whether the polish holds all of the edits


def read_edits(rig: Object) -> Edits:
    """The polish so far, with what was edited since the last bake. A curve that was deleted is simply baked anew."""
    take, fcurves = settings_of(rig).action, by_channel(curve_bag(rig).fcurves)
    present = {channel: read_curve(fcurves[channel]) for channel in baked_channels(take) if channel in fcurves}
    polish = stored_polish(take)
    if not present or digest(present.values()) == baked_digest(take):
        return Edits(present, polish, True)
    if not (written := baked_curves(take)) or not (span := baked_span(take)):  # before 0.3.0, none were remembered
        return Edits(present, polish, False)
    edited = [channel for channel, curve in present.items() if len(curve.keys) and not is_same(curve, written[channel])]
    overflowing = [channel for channel in edited if _overflows(present[channel], written[channel], span)]
    if len(overflowing) > len(present) / 2:  # the whole take was moved or stretched in time
        return Edits(present, polish, False)

    frames, indices = np.arange(span[0], span[1] + 1), offsets.by_path(written)
    with sampling() as evaluate:
        for path, changed in offsets.by_path(edited).items():
            old = {index: evaluate(written[path, index], frames) for index in indices[path]}
            new = old | {index: _keyed_values(fcurves[path, index], frames) for index in changed}
            edit = offsets.difference(rig, path, *(offsets.filled_out(path, each, len(frames)) for each in (old, new)))
            kind = offsets.kind_of(path)
            polish[kind] = _with_edit(kind, polish.get(kind), frames, edit)
    return Edits(present, _trimmed(polish), not overflowing)


def polished(rig: Object, polish: Polish, path: str, frames: Array, values: Array) -> Array:
    found = polish.get(offsets.kind_of(path))
    return offsets.applied(rig, path, values, _on(found, frames)) if found else values


def seam_warnings(polish: Polish, first: int, last: int) -> list[str]:
    """For a loop over those frames."""
    if any(np.ptp(_on(found, np.array([first, last])), axis=0).max() > _SEAM for found in polish.values()):
        return [f"Your polish differs on frames {first} and {last}, so the loop jumps; edit both alike"]
    return []


def cleared_around(polish: Polish, owners: Container[str], frame: int, fps: float) -> Polish:
    """Without the polish of some bones on a frame, where a pose key has taken it in."""
    cleared, reach = dict(polish), ceil(REACH_SECONDS * fps)
    for kind, (start, values) in polish.items():
        if kind.rpartition(".")[0] + "." in owners:
            frames = np.arange(min(start, frame - reach), max(start + len(values), frame + reach + 1))
            left = 1 - spread(np.ones(len(frames)), frames == frame, fps)[:, None]
            cleared[kind] = int(frames[0]), _on(polish[kind], frames) * left
    return _trimmed(cleared)


def _keyed_values(fcurve: FCurve, frames: Array) -> Array:
    """Without its modifiers, which stay on the curve through a bake."""
    modifiers = [modifier for modifier in fcurve.modifiers if not modifier.mute]
    for modifier in modifiers:
        modifier.mute = True
    values = sample(fcurve, frames)
    for modifier in modifiers:
        modifier.mute = False
    return values


def _overflows(curve: Curve, written: Curve, span: tuple[int, int]) -> bool:
    times = curve.keys[:, 0]
    return times.min() < min(span[0], written.keys[0, 0]) - 0.5 or times.max() > max(span[1], written.keys[-1, 0]) + 0.5


def _on(found: tuple[int, Array], frames: Array) -> Array:
    """Offsets hold their first value and their last."""
    start, values = found
    return values[(frames - start).clip(0, len(values) - 1)]


def _with_edit(kind: str, found: tuple[int, Array] | None, frames: Array, edit: Array) -> tuple[int, Array]:
    if found is None:
        return int(frames[0]), edit
    both = np.arange(min(found[0], frames[0]), max(found[0] + len(found[1]), frames[-1] + 1))
    return int(both[0]), offsets.added(kind, _on(found, both), _on((frames[0], edit), both))


def _trimmed(polish: Polish) -> Polish:
    """Only from where each begins to change to where it stops."""
    kept = {}
    for kind, (start, values) in polish.items():
        if abs(values).max() > _NOTHING:
            changes = np.flatnonzero(abs(np.diff(values, axis=0)).max(axis=1) > _NOTHING / 10)
            first, last = (int(changes[0]), int(changes[-1]) + 1) if len(changes) else (0, 0)
            kept[kind] = start + first, values[first : last + 1]
    return kept
