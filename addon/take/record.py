"""What a take remembers of its bake. It lives in the action, so it is saved, copied and undone with the curves."""

import json
from dataclasses import dataclass
from typing import Any

import numpy as np
from bpy.types import Action

from ...lmaik_core.maths.rotations import Array
from ...lmaik_core.motion import OUT_OF_REACH
from ..scene.actions import Channel

_KEY = "lmaik_bake"


@dataclass(frozen=True, eq=False)
class Trace:
    """The solved paths in Blender's world, for the viewport."""

    frame_start: int
    paths: Array  # (frames, 5, 3): the hands, the feet and the hips
    contacts: Array  # (frames, 2) booleans
    misses: list[tuple[str, int, float, list[float], str]]  # the target, frame, distance, key's position and cause


def _stored(action: Action | None) -> Any:
    return action.get(_KEY, {}) if action else {}


def write_record(action: Action, channels: list[Channel], digest: str, inputs: str, trace: Trace) -> None:
    action[_KEY] = {
        "channels": json.dumps(channels),
        "digest": digest,
        "inputs": inputs,
        "frame_start": trace.frame_start,
        "paths": trace.paths.astype(np.float32).reshape(-1),
        "contacts": trace.contacts.astype(np.int32).reshape(-1),
        "misses": json.dumps(trace.misses),
    }


def erase_record(action: Action) -> None:
    action.pop(_KEY, None)


def baked_channels(action: Action) -> list[Channel]:
    """The curves that the last bake wrote. Every other curve is the animator's."""
    return [(path, index) for path, index in json.loads(_stored(action).get("channels", "[]"))]


def baked_digest(action: Action | None) -> str:
    """The checksum of those curves as they were written."""
    return _stored(action).get("digest", "")


def baked_inputs(action: Action | None) -> str:
    """The fingerprint of the keys and settings that they were made from."""
    return _stored(action).get("inputs", "")


def baked_misses(action: Action | None) -> list[Any]:
    # The first release stored no cause.
    return [[*miss, OUT_OF_REACH][:5] for miss in json.loads(_stored(action).get("misses", "[]"))]


def baked_trace(action: Action) -> Trace:
    record = _stored(action)
    paths, contacts = np.array(record["paths"]).reshape(-1, 5, 3), np.array(record["contacts"]).reshape(-1, 2) > 0
    return Trace(record["frame_start"], paths, contacts, baked_misses(action))
