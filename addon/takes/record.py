"""What a take remembers of its bake. It lives in the action, so it is saved, copied and undone with the curves."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from bpy.types import Action

from ...lmaik_core.maths.rotations import Array
from ...lmaik_core.motion import OUT_OF_REACH
from ..bake.fingerprint import Fingerprint
from ..blender.actions import Channel
from ..blender.curves import BEZIER, Curve, digest

_KEY = "lmaik_bake"

StoredMiss = tuple[str, int, float, list[float], str]
"""The target, the frame, the distance, the key's position and the cause."""

Polish = dict[str, tuple[int, Array]]
"""By `offsets.kind_of` a data path: a first frame, and from there an offset (frames, n) for each."""


@dataclass(frozen=True, eq=False)
class Trace:
    """The solved paths in Blender's world, for the viewport."""

    frame_start: int
    paths: Array  # (frames, 5, 3): the hands, the feet and the hips
    contacts: Array  # (frames, 2) booleans
    misses: list[StoredMiss]
    rig_world: Array | None = None  # (4, 4): where a rig that carries its keys stood, as the paths go along with it


class Sources(NamedTuple):
    """What a take was baked from."""

    inputs: Fingerprint
    roots: list[int]  # the pose bones in that fingerprint
    props: list[str]  # the objects that the empties followed
    clips: list[str]  # the actions that were its base and its pose keys
    ground: str  # the collection that it stood on


def _stored(action: Action | None) -> Any:
    return action.get(_KEY, {}) if action else {}


def _curve_fields(curves: dict[Channel, Curve], polish: Polish) -> dict[str, Any]:
    return {
        "channels": json.dumps(list(curves)),
        "digest": digest(curves.values()),
        "counts": [len(curve.keys) for curve in curves.values()],
        "keys": b"".join(curve.keys.tobytes() for curve in curves.values()),
        "modes": b"".join(curve.modes.tobytes() for curve in curves.values()),
        "handles": b"".join(curve.handles.tobytes() for curve in curves.values() if curve.handles is not None),
        "polish": json.dumps({kind: (start, values.round(6).tolist()) for kind, (start, values) in polish.items()}),
    }


def write_record(action: Action, curves: dict[Channel, Curve], polish: Polish, trace: Trace) -> None:
    action[_KEY] = {
        **_curve_fields(curves, polish),
        "frame_start": trace.frame_start,
        "paths": trace.paths.astype(np.float32).reshape(-1),
        "contacts": trace.contacts.astype(np.int32).reshape(-1),
        "misses": json.dumps(trace.misses),
        "rig_world": json.dumps(None if trace.rig_world is None else trace.rig_world.tolist()),
    }


def rewrite_curves(action: Action, curves: dict[Channel, Curve], polish: Polish) -> None:
    action[_KEY] = _stored(action).to_dict() | _curve_fields(curves, polish)


def write_sources(action: Action, sources: Sources) -> None:
    record = _stored(action)
    record["inputs"] = " ".join(sources.inputs)
    for name in ("roots", "props", "clips", "ground"):
        record[name] = json.dumps(getattr(sources, name))


def rename_paths(action: Action, new_path: Callable[[str], str]) -> None:
    if record := _stored(action):
        record["channels"] = json.dumps([(new_path(path), index) for path, index in baked_channels(action)])
        polish = json.loads(record.get("polish", "{}"))
        record["polish"] = json.dumps({new_path(kind): found for kind, found in polish.items()})


def rename_props(action: Action, props: list[str]) -> None:
    _stored(action)["props"] = json.dumps(props)


def erase_record(action: Action) -> None:
    action.pop(_KEY, None)


def baked_channels(action: Action) -> list[Channel]:
    """The curves that the last bake wrote. Every other curve is the animator's."""
    return [(path, index) for path, index in json.loads(_stored(action).get("channels", "[]"))]


def baked_curves(action: Action) -> dict[Channel, Curve]:
    """Those curves as they were written, to tell the animator's edits from."""
    if "counts" not in (record := _stored(action)):
        return {}
    keys, handles = (np.frombuffer(record[name], np.float32).reshape(-1, 2) for name in ("keys", "handles"))
    modes, curves = np.frombuffer(record["modes"], np.uint8), {}
    for channel, count in zip(baked_channels(action), record["counts"], strict=True):
        curves[channel], keys, modes = Curve("", keys[:count], modes[:count]), keys[count:], modes[count:]
        if BEZIER in curves[channel].modes:
            curves[channel] = curves[channel]._replace(handles=handles[: 2 * count].reshape(2, count, 2))
            handles = handles[2 * count :]
    return curves


def stored_polish(action: Action | None) -> Polish:
    found = json.loads(_stored(action).get("polish", "{}"))
    return {kind: (start, np.array(values)) for kind, (start, values) in found.items()}


def baked_digest(action: Action | None) -> str:
    """The checksum of those curves as they were written."""
    return _stored(action).get("digest", "")


def baked_inputs(action: Action | None) -> Fingerprint:
    """Of the keys and settings that they were made from. Before 0.3.0 it had one part, which nothing matches now."""
    return Fingerprint(*_stored(action).get("inputs", "").split())


def baked_roots(action: Action | None) -> list[int]:
    return json.loads(_stored(action).get("roots", "[]"))


def baked_props(action: Action | None) -> list[str]:
    return json.loads(_stored(action).get("props", "[]"))


def baked_clips(action: Action | None) -> list[str]:
    return json.loads(_stored(action).get("clips", "[]"))


def baked_ground(action: Action | None) -> str:
    return json.loads(_stored(action).get("ground", '""'))


def baked_misses(action: Action | None) -> list[Any]:
    # The first release stored no cause.
    return [[*miss, OUT_OF_REACH][:5] for miss in json.loads(_stored(action).get("misses", "[]"))]


def baked_span(action: Action) -> tuple[int, int] | None:
    """The first and the last frame that were baked."""
    record = _stored(action)
    return (record["frame_start"], record["frame_start"] + len(record["contacts"]) // 2 - 1) if record else None


def baked_trace(action: Action) -> Trace:
    record = _stored(action)
    paths, contacts = np.array(record["paths"]).reshape(-1, 5, 3), np.array(record["contacts"]).reshape(-1, 2) > 0
    rig_world = json.loads(record.get("rig_world", "null"))
    return Trace(record["frame_start"], paths, contacts, baked_misses(action), rig_world and np.array(rig_world))
