"""Polish: the animator's edits to baked curves, which every later bake carries as offsets.

Polish has layers. The one named "" shows, and the others are put by: while it is muted, or under a pose key.
"""

from math import ceil
from typing import NamedTuple

import numpy as np
from bpy.types import FCurve, Object

from ...lmaik_core.edit.spread import REACH_SECONDS, spread
from ...lmaik_core.maths.rotations import Array
from ..blender import offsets
from ..blender.actions import Channel, by_channel, curve_bag
from ..blender.bones import bone_path, owner_path
from ..blender.curves import BEZIER, LINEAR, Curve, digest, is_same, read_curve, sample, sampling
from ..rigs.local_pose import Layout
from ..rigs.settings import settings_of
from ..takes.record import Polish, Record

Layers = dict[str, Polish]

_NOTHING, _SEAM = 1e-5, 0.005  # of a channel
_ON_FRAME = 0.01  # frames
_MUTED = "muted"


class Edits(NamedTuple):
    present: dict[Channel, Curve]  # the curves that are still the bake's, as they are now
    locked: dict[Channel, Curve]  # those of them that no bake may write, as they were written
    polish: Layers
    is_whole: bool  # whether the polish holds all of the edits


def read_edits(rig: Object, layout: Layout) -> Edits:
    """The polish so far, with what was edited since the last bake. A curve that was deleted is simply baked anew.

    Unless the take has a base, a finger's or a prop's curve that was edited becomes the animator's, just as it is.
    """
    record, bag = Record(settings_of(rig).action), curve_bag(rig)
    fcurves, polish = by_channel(bag.fcurves), record.polish
    present = {channel: read_curve(fcurves[channel]) for channel in record.channels if channel in fcurves}
    locks = [*(one for one in fcurves.values() if one.lock), *(one for g in bag.groups if g.lock for one in g.channels)]
    locked = {channel: present[channel] for channel in by_channel(locks).keys() & present.keys()}
    if not present or digest(present.values()) == record.digest:
        return Edits(present, locked, polish, True)
    if not (written := record.curves) or not (span := record.span):  # before 0.3.0, none were remembered
        return Edits(present, locked, polish, False)
    locked = {channel: written[channel] for channel in locked}
    edited = [one for one, curve in present.items() if len(curve.keys) and not is_same(curve, written[one])]
    moved = sum(not np.isin(written[one].keys[:, 0], present[one].keys[:, 0]).all() for one in edited)
    if moved > max(sum(len(curve.keys) > 1 for curve in written.values()) / 2, 1):  # the take was retimed
        return Edits(present, locked, polish, False)

    body, is_over_base = {*map(bone_path, layout.keyed)}, record.get("over_base", any(record.get("clips", ())[:1]))
    frames, indices, is_whole = np.arange(span[0], span[1] + 1), offsets.by_path(written), True
    with sampling() as evaluate:
        for path, changed in offsets.by_path(one for one in edited if one not in locked).items():
            if not is_over_base and owner_path(path) not in body:
                present = {channel: curve for channel, curve in present.items() if channel[0] != path}
            elif all(_is_offset(present[path, index], written[path, index], span) for index in changed):
                old = {index: evaluate(written[path, index], frames) for index in indices[path]}
                new = old | {index: _keyed_values(fcurves[path, index], frames) for index in changed}
                edit = offsets.difference(
                    rig, path, *(offsets.filled_out(path, one, len(frames)) for one in (old, new))
                )
                polish[""] = _merged(polish[""], {offsets.kind_of(path): _with_ends(span[0], edit)})
            else:
                is_whole = False
    return Edits(present, locked, polish, is_whole)


def polished(rig: Object, polish: Polish, path: str, frames: Array, values: Array) -> Array:
    found = polish.get(offsets.kind_of(path))
    return offsets.applied(rig, path, values, _on(found, frames)) if found else values


def seam_notes(polish: Polish, first: int, last: int) -> list[str]:
    """For a loop over those frames."""
    jumps = any(np.ptp(_on(found, np.array([first, last])), axis=0).max() > _SEAM for found in polish.values())
    return [f"Your polish differs on frames {first} and {last}, so the loop jumps; edit both alike"] * jumps


def switched(layers: Layers, *, is_on: bool) -> Layers:
    """Muting puts by what shows then. An edit that is made meanwhile shows, and unmuting adds the rest to it."""
    if is_on == (_MUTED not in layers):
        return layers
    return given_back(layers, _MUTED) if is_on else layers | {"": {}, _MUTED: layers[""]}


def taken_in(layers: Layers, name: str, frame: int, fps: float) -> Layers:
    """With the bones' polish round a frame put by under a name, as a pose key there now holds it."""
    shown, hidden, reach = dict(layers[""]), {}, ceil(REACH_SECONDS * fps)
    for kind, (start, values) in layers[""].items():
        if kind.startswith("pose."):
            frames = np.arange(min(start, frame - reach), max(start + len(values), frame + reach + 1))
            share, whole = spread(np.ones(len(frames)), frames == frame, fps)[:, None], _on((start, values), frames)
            shown[kind], hidden[kind] = (int(frames[0]), whole * (1 - share)), (int(frames[0]), whole * share)
    return layers | {"": _trimmed(shown), name: _merged(layers.get(name, {}), hidden)}


def given_back(layers: Layers, name: str) -> Layers:
    others = {other: polish for other, polish in layers.items() if other != name}
    home = _MUTED if _MUTED in others else ""
    return others | {home: _merged(layers.get(name, {}), others[home])}


def _is_offset(curve: Curve, written: Curve, span: tuple[int, int]) -> bool:
    """Whether a value on each baked frame is all there is to an edit: no steps, and no keys between or beyond them."""
    times = np.setdiff1d(curve.keys[:, 0], written.keys[:, 0])
    is_on_frames = (abs(times - times.round().clip(*span)) < _ON_FRAME).all()
    return bool(is_on_frames and np.isin(curve.modes, [LINEAR, BEZIER, *set(written.modes)]).all())


def _with_ends(start: int, edit: Array) -> tuple[int, Array]:
    """An edit of a whole curve holds past its ends. Any other goes out there as quickly as it came in."""
    if len(untouched := np.flatnonzero(abs(edit).max(axis=1) <= _NOTHING)) == 0:
        return start, edit
    lead, trail = (np.linspace(0, 1, count + 1)[:-1, None] for count in (untouched[0], len(edit) - 1 - untouched[-1]))
    return start - len(lead), np.concatenate([lead * edit[0], edit, trail[::-1] * edit[-1]])


def _merged(first: Polish, second: Polish) -> Polish:
    merged = first | second
    for kind in first.keys() & second.keys():
        both = first[kind], second[kind]
        frames = np.arange(min(start for start, _ in both), max(start + len(values) for start, values in both))
        merged[kind] = int(frames[0]), offsets.added(kind, *(_on(found, frames) for found in both))
    return _trimmed(merged)


def _keyed_values(fcurve: FCurve, frames: Array) -> Array:
    """Without its modifiers, which stay on the curve through a bake."""
    modifiers = [modifier for modifier in fcurve.modifiers if not modifier.mute]
    for modifier in modifiers:
        modifier.mute = True
    values = sample(fcurve, frames)
    for modifier in modifiers:
        modifier.mute = False
    return values


def _on(found: tuple[int, Array], frames: Array) -> Array:
    """Offsets hold their first value and their last."""
    start, values = found
    return values[(frames - start).clip(0, len(values) - 1)]


def _trimmed(polish: Polish) -> Polish:
    """Only from where each begins to change to where it stops."""
    kept = {}
    for kind, (start, values) in polish.items():
        if abs(values).max() > _NOTHING:
            changes = np.flatnonzero(abs(np.diff(values, axis=0)).max(axis=1) > _NOTHING / 10)
            first, last = (int(changes[0]), int(changes[-1]) + 1) if len(changes) else (0, 0)
            kept[kind] = start + first, values[first : last + 1]
    return kept
