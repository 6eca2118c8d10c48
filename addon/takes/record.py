"""What a take remembers of its bake. It lives in the action, so it is saved, copied and undone with the curves."""

import json
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from bpy.types import Action

from ...lmaik_core.maths.rotations import Array, norm
from ...lmaik_core.motion import OUT_OF_REACH
from ...lmaik_core.rig.figure import HIPS_PATH, JOINTS, PATHS
from ..blender.actions import Channel
from ..blender.curves import BEZIER, Curve, digest

_KEY = "lmaik_bake"
_STEERED = PATHS[: HIPS_PATH + 1]
ANYWHERE = "anywhere"

StoredMiss = tuple[str, int, float, list[float], str]
"""The target, the frame, the distance, the key's position and the cause."""


Polish = dict[str, tuple[int, Array]]
"""By `offsets.kind_of` a data path: a first frame, and from there an offset (frames, n) for each."""


@dataclass(frozen=True, eq=False)
class Trace:
    """The solved joints in Blender's world, for the viewport."""

    frame_start: int
    joints: Array  # (frames, JOINTS, 3). Before 0.4.0 only `paths` were stored, so the others are NaN.
    contacts: Array  # (frames, 2) booleans
    misses: list[StoredMiss]
    rig_world: Array | None = None  # (4, 4): where a rig that carries its keys stood, as the paths go along with it

    @cached_property
    def paths(self) -> Array:
        """(frames, 5, 3): the hands, the feet and the hips."""
        return self.joints[:, _STEERED].astype(float)

    @cached_property
    def leg_length(self) -> float:
        """Roughly: the furthest that the hips are from a foot."""
        return float(norm(self.paths[:, 4] - self.paths[:, 2]).max())

    def to_world(self, rig_world: Array) -> Array:
        """The matrix that takes it to where the rig stands now."""
        return np.eye(4) if self.rig_world is None else rig_world @ np.linalg.pinv(self.rig_world)

    def on_rows(self, rows: Array, frame_start: int) -> "Trace":
        return replace(self, frame_start=frame_start, joints=self.joints[rows], contacts=self.contacts[rows], misses=[])


class Reading(NamedTuple):
    """Checksums of all that a bake reads. They are the same after an undo, a renaming and in a reopened file."""

    shot: str = ""  # the take's own keys and settings
    character: str = ""  # the bones, the shape, and how the rig stands
    place: str = ""  # where it stands, if that matters to this take
    rate: str = ""

    def has_other_rig(self, earlier: "Reading") -> bool:
        """Whether the rig has been edited or moved since, whatever was done to the take itself."""
        moved = self.place != earlier.place and ANYWHERE not in {self.place, earlier.place}
        return bool(earlier.character) and (moved or self.character != earlier.character)


class Record:
    """A view of an action's record, which is false if it has none. What an earlier release did not store is empty."""

    def __init__(self, action: Action | None) -> None:
        self._action: Any = action
        self._stored: Any = action.get(_KEY, {}) if action else {}

    def __bool__(self) -> bool:
        return bool(self._stored)

    def get(self, name: str, default: Any) -> Any:
        """A value that was given to `update`."""
        return json.loads(self._stored[name]) if name in self._stored else default

    @property
    def reading(self) -> Reading:
        """What it was baked from. Before 0.3.0 that had one part, which nothing matches now."""
        return Reading(*self._stored.get("inputs", "").split())

    @property
    def channels(self) -> list[Channel]:
        """Those that the last bake wrote. Every other curve is the animator's."""
        return [(path, index) for path, index in self.get("channels", ())]

    @property
    def digest(self) -> str:
        """The checksum of their curves as they were written."""
        return self._stored.get("digest", "")

    @property
    def curves(self) -> dict[Channel, Curve]:
        """Those curves, to tell the animator's edits from."""
        if "counts" not in (stored := self._stored):
            return {}
        keys, handles = (np.frombuffer(stored[name], np.float32).reshape(-1, 2) for name in ("keys", "handles"))
        modes, curves = np.frombuffer(stored["modes"], np.uint8), {}
        for channel, count in zip(self.channels, stored["counts"], strict=True):
            curves[channel], keys, modes = Curve("", keys[:count], modes[:count]), keys[count:], modes[count:]
            if BEZIER in curves[channel].modes:
                curves[channel] = curves[channel]._replace(handles=handles[: 2 * count].reshape(2, count, 2))
                handles = handles[2 * count :]
        return curves

    @property
    def polish(self) -> dict[str, Polish]:
        """What shows, under "", and what is put by under the name of whatever has hidden it."""
        layers = {"": self.get("polish", {}), **self.get("hidden_polish", {})}
        return {name: {kind: (at, np.array(one)) for kind, (at, one) in each.items()} for name, each in layers.items()}

    @property
    def span(self) -> tuple[int, int] | None:
        """The first and the last frame that were baked."""
        start = self._stored.get("frame_start")
        return None if start is None else (start, start + len(self._stored["contacts"]) // 2 - 1)

    @property
    def misses(self) -> list[Any]:
        return [[*miss, OUT_OF_REACH][:5] for miss in self.get("misses", ())]  # the first release stored no cause

    @property
    def trace(self) -> Trace:
        stored, world = self._stored, self.get("rig_world", None)
        contacts = np.array(stored["contacts"]).reshape(-1, 2) > 0
        if "paths" in stored:
            joints = np.full((len(contacts), len(JOINTS), 3), np.nan)
            joints[:, _STEERED] = np.reshape(stored["paths"], (-1, 5, 3))
        else:
            joints = np.frombuffer(stored["joints"], np.float32).reshape(len(contacts), -1, 3)
        return Trace(stored["frame_start"], joints, contacts, self.misses, world and np.array(world))

    def update(self, **values: Any) -> None:
        """Store values that JSON can hold."""
        self._write({name: json.dumps(value) for name, value in values.items()})

    def write_reading(self, reading: Reading) -> None:
        self._write({"inputs": " ".join(reading)})

    def write_curves(self, curves: dict[Channel, Curve]) -> None:
        self.update(channels=list(curves))
        handles = (curve.handles for curve in curves.values() if curve.handles is not None)
        self._write(
            {
                "digest": digest(curves.values()),
                "counts": [len(curve.keys) for curve in curves.values()],
                "keys": b"".join(curve.keys.tobytes() for curve in curves.values()),
                "modes": b"".join(curve.modes.tobytes() for curve in curves.values()),
                "handles": b"".join(points.tobytes() for points in handles),
            }
        )

    def write_polish(self, layers: dict[str, Polish]) -> None:
        plain = {
            name: {kind: (start, values.round(6).tolist()) for kind, (start, values) in polish.items()}
            for name, polish in layers.items()
        }
        self.update(polish=plain.pop(""), hidden_polish=plain)

    def write_trace(self, trace: Trace) -> None:
        joints, contacts = trace.joints.astype(np.float32).tobytes(), trace.contacts.astype(np.int32).reshape(-1)
        self._write({"frame_start": trace.frame_start, "joints": joints, "contacts": contacts})
        self._stored.pop("paths", None)
        self.update(misses=trace.misses, rig_world=None if trace.rig_world is None else trace.rig_world.tolist())

    def erase(self) -> None:
        self._action.pop(_KEY, None)

    def _write(self, values: dict[str, Any]) -> None:
        if _KEY not in self._action:
            self._action[_KEY] = {}
        self._stored = self._action[_KEY]
        for name, value in values.items():
            self._stored.pop(name, None)  # Blender would keep the old value's type and length
            self._stored[name] = value
