"""Reading the empties and the sliders as a shot."""

from math import floor
from operator import attrgetter
from typing import Any

import numpy as np
from bpy.types import Object, Scene

from ...lmaik_core.errors import LmaikError
from ...lmaik_core.limits import MAX_FRAMES
from ...lmaik_core.maths.rotations import Array, from_axes
from ...lmaik_core.shot import EFFECTORS, SLIDERS, Shot, Style, Track
from .actions import Curves, driven_paths, playing_curves, read_keys
from .playback import play
from .rigs import ancestors, settings_of
from .transforms import TO_CORE, Timeline, is_plain, local_matrices, rotation_property, sample

STEERED = (*EFFECTORS, "hips")
"""The targets that have a choice of path, and can take their rotation from the empty."""


def frame_rate(scene: Scene) -> float:
    return scene.render.fps / scene.render.fps_base


def frame_range(start: int, end: int) -> Array:
    if end < start:
        raise LmaikError(f"The last frame ({end}) is before the first ({start}); change the frame range")
    if end - start >= MAX_FRAMES:
        raise LmaikError(f"{end - start + 1} frames are more than the limit of {MAX_FRAMES}; use a shorter range")
    return np.arange(start, end + 1)


def read_shot(rig: Object, empties: dict[str, Object], timeline: Timeline) -> Shot:
    settings = settings_of(rig)
    tracks = {target: _track(rig, target, empty, timeline) for target, empty in empties.items()}
    return Shot(
        {target: track for target, track in tracks.items() if track},
        settings.frame_start,
        settings.frame_end,
        frame_rate(timeline.scene),
        _style(rig, timeline),
        settings.floor if settings.use_floor else None,
        settings.seed,
        settings.loop,
    )


def describe(rig: Object, target: str, empty: Object | None) -> str:
    """In a few words, how a bake will treat a target."""
    if empty is None:
        return "Free (no empty)"
    curves = playing_curves(empty)
    keys = len(_key_times(curves, {"location", *_rotation_paths(rig, target, empty)}))
    if not is_plain(empty):
        return f"Follows {empty.parent.name}" if empty.parent and not empty.constraints else "Follows its empty"
    if _is_on_prop(rig, empty):
        return f"Follows {empty.parent.name}"
    if _uses_own_curve(rig, target, curves):
        return "Own curve"
    if keys:
        return f"{keys} {'key' if keys == 1 else 'keys'}, {_path_mode(rig, target).lower()}"
    return "Free (no keys)" if target in EFFECTORS else "Holds its place"


def _style(rig: Object, timeline: Timeline) -> Style:
    settings, curves, driven = settings_of(rig), playing_curves(rig), driven_paths(rig)
    values: dict[str, Any] = {}
    for slider in SLIDERS:
        if f"lmaik.{slider}" in driven:
            (values[slider],) = play(timeline.scene, timeline.frames, [rig], attrgetter(f"lmaik.{slider}"))
        elif fcurve := curves.get((f"lmaik.{slider}", 0)):
            values[slider] = sample(fcurve, timeline.frames).clip(0, 1)  # Bezier keys overshoot
        else:
            values[slider] = getattr(settings, slider)
    return Style(**values)


def _track(rig: Object, target: str, empty: Object, timeline: Timeline) -> Track | None:
    curves = playing_curves(empty)
    rotation_paths = _rotation_paths(rig, target, empty)
    carrier = timeline.carrier(empty)
    rotation_times = None
    if len(carrier) > 1 or _uses_own_curve(rig, target, curves):
        times, matrices = timeline.frames, timeline.world(empty)
        times = times[: len(matrices)]
    else:
        times = _key_times(curves, {"location", *rotation_paths})
        if not len(times):
            if target in EFFECTORS and is_plain(empty) and not _is_on_prop(rig, empty):
                return None
            times = timeline.frames[:1]
        rotation_times = _key_times(curves, rotation_paths)
        used = {channel: curve for channel, curve in curves.items() if channel[0] in {"location", *rotation_paths}}
        matrices = carrier @ local_matrices(empty, used, times)
        matrices = np.broadcast_to(matrices, (len(times), 4, 4))

    matrices = TO_CORE @ matrices
    rotations = None
    if rotation_paths:
        rotations = from_axes(matrices[:, :3, 0], matrices[:, :3, 1]) @ TO_CORE[:3, :3].T
        if rotation_times is not None and len(rotation_times):
            rotations[~np.isin(times, rotation_times)] = np.nan
    path = "loose" if _path_mode(rig, target) == "LOOSE" else "generated"
    return Track(_whole(times), matrices[:, :3, 3], rotations, path)  # type: ignore[arg-type]


def _whole(times: Array) -> Array:
    return np.floor(times + 0.5).astype(int)


def _key_times(curves: Curves, paths: set[str]) -> Array:
    """The times of the keys, at most one for each whole frame: scaling keys in the Dope Sheet leaves them between."""
    keyed = (read_keys(curve)[:, 0].tolist() for (path, _), curve in curves.items() if path in paths)
    return np.array([*{floor(time + 0.5): time for time in sorted(set().union(*keyed))}.values()])


def _path_mode(rig: Object, target: str) -> str:
    return getattr(settings_of(rig), f"{target}_path") if target in STEERED else "GENERATED"


def _rotation_paths(rig: Object, target: str, empty: Object) -> set[str]:
    turned = target in STEERED and getattr(settings_of(rig), f"{target}_use_rotation")
    return {rotation_property(empty)} if turned else set()


def _uses_own_curve(rig: Object, target: str, curves: Curves) -> bool:
    """Noise, cycles and baked samples have no keys to read."""
    shaped = any(curve.modifiers or curve.sampled_points for (path, _), curve in curves.items() if path == "location")
    return shaped or _path_mode(rig, target) == "CURVE"


def _is_on_prop(rig: Object, empty: Object) -> bool:
    """Hanging the empties from the character, or from what carries it, only groups them."""
    return empty.parent not in [None, rig, *ancestors(rig)]
