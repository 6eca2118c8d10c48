"""Reading the empties and the sliders as a shot."""

from collections.abc import Container
from functools import lru_cache, partial
from operator import attrgetter
from typing import Any

import numpy as np
from bpy.types import Object

from ...lmaik_core.manners.manner import Manner
from ...lmaik_core.maths.rotations import Array, from_axes
from ...lmaik_core.shot import EFFECTORS, GRIPPING, POLES, SLIDERS, Shot, Style, Track
from ..blender.actions import Curves, driven_paths, playing_curves, reading
from ..blender.curves import sample
from ..blender.frames import frame_rate
from ..blender.playback import play
from ..blender.transforms import TO_CORE, Timeline, is_plain, local_matrices
from ..rigs.settings import settings_of
from ..rigs.skin import stored_volumes
from ..takes.targets import directing, is_free, is_on_prop, key_times, path_mode, rotation_paths, uses_own_curve
from .ground import read_ground
from .route import read_route, route_of

STEERED = (*EFFECTORS, "hips")
"""The targets whose paths a take records."""
GRIPS = ("left_grip", "right_grip")
NO_MANNER, FROM_CLIP = "NONE", "CLIP"

_stored_manner = lru_cache(maxsize=8)(Manner.from_json)  # a solve keeps what it has worked out for the same value


@reading()
def read_shot(rig: Object, empties: dict[str, Object], timeline: Timeline) -> Shot:
    settings, scene, start = settings_of(rig), timeline.scene, int(timeline.frames[0])
    tracks = {target: _track(rig, target, empty, timeline) for target, empty in directing(rig, empties).items()}
    read = partial(_read_slider, rig, timeline, playing_curves(rig), driven_paths(rig))
    return Shot(
        tracks,
        settings.frame_start,
        settings.frame_end,
        frame_rate(timeline.scene),
        Style(**{slider: read(slider) for slider in SLIDERS}),
        settings.floor if settings.use_floor else None,
        settings.seed,
        settings.loop,
        influence={target: read(f"{target}_influence") for target in tracks},
        route=read_route(scene, route, start) if (route := route_of(rig)) else None,
        ground=read_ground(scene, settings.ground, start) if settings.ground else None,
        grip={hand: read(grip) for hand, grip in zip(GRIPPING, GRIPS, strict=True)},
        volumes=stored_volumes(rig),
        manner=_manner(settings),
        manner_strength=read("manner_strength"),
    )


def describe(rig: Object, target: str, empty: Object | None) -> str:
    """In a few words, how a bake will treat a target."""
    if empty is None:
        return "Free (no empty)"
    if is_free(rig, target, empty):
        return "Free (no keys)"
    if not is_plain(empty):
        return f"Follows {empty.parent.name}" if empty.parent and not empty.constraints else "Follows its empty"
    if is_on_prop(rig, empty):
        return f"Follows {empty.parent.name}"
    if uses_own_curve(rig, target, empty):
        return "Own curve"
    if keys := len(key_times(empty, {"location", *rotation_paths(rig, target, empty)})):
        return f"{keys} {'key' if keys == 1 else 'keys'}, {path_mode(rig, target).lower()}"
    return "Holds its place"


def _read_slider(rig: Object, timeline: Timeline, curves: Curves, driven: Container[str], name: str) -> Any:
    """A keyable setting from 0 to 1: one value, or one for every frame if it is keyed or driven."""
    path = f"lmaik.{name}"
    if path in driven:
        return play(timeline.scene, timeline.frames, [rig], attrgetter(path))[0]
    if fcurve := curves.get((path, 0)):
        return sample(fcurve, timeline.frames).clip(0, 1)  # Bezier keys overshoot
    return getattr(settings_of(rig), name)


def _manner(settings: Any) -> Manner | str | None:
    """From Clip is no manner until a clip has been read."""
    if settings.manner == FROM_CLIP:
        return _stored_manner(settings.manner_data) if settings.manner_data else None
    return None if settings.manner == NO_MANNER else settings.manner


def _track(rig: Object, target: str, empty: Object, timeline: Timeline) -> Track:
    turning = rotation_paths(rig, target, empty)
    carrier = timeline.carrier(empty)
    rotation_times = None
    if len(carrier) > 1 or uses_own_curve(rig, target, empty):
        times, matrices = timeline.frames, timeline.world(empty)
        times = times if len(matrices) > 1 else _held_times(rig, target, timeline)
    else:
        times = key_times(empty, {"location", *turning})
        times = times if len(times) else _held_times(rig, target, timeline)
        rotation_times = key_times(empty, turning)
        used = {channel: c for channel, c in playing_curves(empty).items() if channel[0] in {"location", *turning}}
        matrices = carrier @ local_matrices(empty, used, times)

    matrices = TO_CORE @ np.broadcast_to(matrices, (len(times), 4, 4))
    rotations = None
    if turning:
        # Turning the character turns its rest pose along with the empties that it carries.
        at_rest = TO_CORE @ (carrier[0] if empty.parent == rig and is_plain(empty) else np.eye(4))
        rotations = _axes(matrices) @ _axes(at_rest).T
        if rotation_times is not None and len(rotation_times):
            rotations[~np.isin(times, rotation_times)] = np.nan
    path = "loose" if path_mode(rig, target) == "LOOSE" else "generated"
    return Track(np.floor(times + 0.5).astype(int), matrices[:, :3, 3], rotations, path)  # type: ignore[arg-type]


def _held_times(rig: Object, target: str, timeline: Timeline) -> Array:
    """The keys of an empty that stays put. A pole is let go when the body leaves it, and a loop repeats its one key."""
    return timeline.frames[:1] if target in POLES or settings_of(rig).loop else np.unique(timeline.frames[[0, -1]])


def _axes(matrices: Array) -> Array:
    return from_axes(matrices[..., :3, 0], matrices[..., :3, 1])
