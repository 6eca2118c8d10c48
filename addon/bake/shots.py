"""Reading the empties and the sliders as a shot."""

from collections.abc import Container
from dataclasses import replace
from functools import lru_cache, partial
from math import degrees
from operator import attrgetter
from typing import Any

import bpy
import numpy as np
from bpy.types import Object, Scene

from ...lmaik_core.manners.manner import Manner
from ...lmaik_core.maths.rotations import Array, from_axes
from ...lmaik_core.shot import CARRIED, EFFECTORS, GRIPPING, POLES, SLIDERS, Shot, Style, Track
from ..blender.actions import Curves, driven_paths, playing_curves, reading
from ..blender.curves import sample
from ..blender.frames import frame_rate
from ..blender.ground import read_ground
from ..blender.objects import is_present
from ..blender.playback import play
from ..blender.route import read_route
from ..blender.transforms import TO_CORE, Timeline, is_plain, local_matrices
from ..rigs.character import read_character
from ..rigs.mounts import Mount, mount_of, on_own_bone
from ..rigs.settings import settings_of, stored_map
from ..rigs.skin import stored_volumes
from ..takes.inputs import ground_objects
from ..takes.settings import empties_of
from ..takes.targets import (
    carries_its_keys,
    directing,
    is_free,
    is_on_prop,
    key_times,
    path_mode,
    rotation_paths,
    uses_own_curve,
)

STEERED = (*EFFECTORS, "hips")
"""The targets whose paths a take records."""
GRIPS = ("left_grip", "right_grip")
NO_MANNER, FROM_CLIP = "NONE", "CLIP"

_stored_manner = lru_cache(maxsize=8)(Manner.from_json)  # a solve keeps what it has worked out for the same value


def take_timeline(scene: Scene, rig: Object, frames: Array) -> Timeline:
    """The world as a take sees it. A rig that carries its keys stays where it is on the first of the frames."""
    empties, pinned = empties_of(rig, scene), {one.top: one.at_rest for one in _mounts(scene, rig, frames).values()}
    return Timeline(scene, frames, [rig, *empties.values()], rig if carries_its_keys(rig, empties) else None, pinned)


def _mounts(scene: Scene, rig: Object, frames: Array) -> dict[str, Mount]:
    """Of the targets that go with the body. They are read as on the rest pose, so no earlier bake has a say."""
    empties = empties_of(rig, scene).items()
    if not (
        tops := {target: top for target, empty in empties if target in CARRIED and (top := on_own_bone(rig, empty))}
    ):
        return {}
    character = read_character(rig, Timeline(scene, frames[:1], [rig]).world(rig)[0], stored_map(rig))
    return {target: mount for target, top in tops.items() if (mount := mount_of(character, top))}


@reading()
def read_shot(rig: Object, timeline: Timeline) -> Shot:
    """Over the timeline's frames, without a base or pose keys."""
    settings, scene, start = settings_of(rig), timeline.scene, int(timeline.frames[0])
    empties, ground = directing(rig, empties_of(rig, scene)), settings.ground
    read = partial(_read_slider, rig, timeline, playing_curves(rig), driven_paths(rig))
    shot = Shot(
        {target: read_track(rig, target, empty, timeline) for target, empty in empties.items()},
        start,
        int(timeline.frames[-1]),
        frame_rate(scene),
        Style(**{slider: read(slider) for slider in SLIDERS}),
        seed=np.maximum(read("seed", is_share=False), 0).astype(int),
        loop=settings.loop,
        influence={target: read(f"{target}_influence") for target in empties},
        route=read_route(scene, settings.route, start) if is_present(settings.route) else None,
        route_progress=progress if np.ndim(progress := read("route_progress")) else None,
        facing=np.degrees(read("facing", is_share=False)) if settings.use_facing else None,
        strides=settings.strides * settings.loop,
        reflected=settings.reflected,
        ground=ground and read_ground(scene, ground, ground_objects(ground), start),
        grip={hand: read(grip) for hand, grip in zip(GRIPPING, GRIPS, strict=True)},
        volumes=stored_volumes(rig),
        manner_strength=read("manner_strength"),
        library=bpy.path.abspath(settings.library_path) or None,
        relative_to={target: mount.carrier for target, mount in _mounts(scene, rig, timeline.frames).items()},
    )
    return with_settings(shot, settings)


def with_settings(shot: Shot, settings: Any) -> Shot:
    """The shot with those of a take's settings that are quick to read. Sliders that are keyed or driven stay."""

    def read(name: str, value: Any) -> Any:
        return value if np.ndim(value) else getattr(settings, name)

    return replace(
        shot,
        style=Style(*(read(name, getattr(shot.style, name)) for name in SLIDERS)),
        influence={target: read(f"{target}_influence", value) for target, value in shot.influence.items()},
        grip={hand: read(name, shot.grip[hand]) for hand, name in zip(GRIPPING, GRIPS, strict=True)},
        manner=manner_of(settings),
        manner_strength=read("manner_strength", shot.manner_strength),
        facing=shot.facing if shot.facing is None or np.ndim(shot.facing) else degrees(settings.facing),
        floor=settings.floor if settings.use_floor else None,
        seed=read("seed", shot.seed),
    )


def describe(rig: Object, target: str, empty: Object | None) -> str:
    """In a few words, how a bake will treat a target."""
    if empty is None:
        return "Free (no empty)"
    if is_free(rig, target, empty):
        return "Free (no keys)"
    if target in CARRIED and (top := on_own_bone(rig, empty)):
        return f"Goes with {top.parent_bone}"
    if not is_plain(empty):
        return f"Follows {empty.parent.name}" if empty.parent and not empty.constraints else "Follows its empty"
    if is_on_prop(rig, empty):
        return f"Follows {empty.parent.name}"
    if uses_own_curve(rig, target, empty):
        return "Own curve"
    if keys := len(key_times(empty, {"location", *rotation_paths(rig, target, empty)})):
        return f"{keys} {'key' if keys == 1 else 'keys'}, {path_mode(rig, target).lower()}"
    return "Holds its place"


def _read_slider(
    rig: Object, timeline: Timeline, curves: Curves, driven: Container[str], name: str, *, is_share: bool = True
) -> Any:
    """A keyable setting: one value, or one for every frame if it is keyed or driven."""
    path = f"lmaik.{name}"
    if path in driven:
        return play(timeline.scene, timeline.frames, [rig], attrgetter(path))[0]
    if fcurve := curves.get((path, 0)):
        values = sample(fcurve, timeline.frames)
        return values.clip(0, 1) if is_share else values  # Bezier keys overshoot
    return getattr(settings_of(rig), name)


def manner_of(settings: Any) -> Manner | str | None:
    """From Clip is no manner until a clip has been read."""
    if settings.manner == FROM_CLIP:
        return _stored_manner(settings.manner_data) if settings.manner_data else None
    return None if settings.manner == NO_MANNER else settings.manner


def read_track(rig: Object, target: str, empty: Object, timeline: Timeline, held_on: int | None = None) -> Track:
    """With `held_on`, as if the empty were keyed on that frame just as it is now."""
    turning = rotation_paths(rig, target, empty)
    carrier = timeline.carrier(empty)
    rotation_times = None
    if len(carrier) > 1 or uses_own_curve(rig, target, empty):
        times, matrices = timeline.frames, timeline.world(empty)
        times = times if len(matrices) > 1 else _held_times(rig, target, timeline)
    else:
        times = key_times(empty, {"location", *turning})
        rotation_times = key_times(empty, turning)
        if held_on is not None:
            times, rotation_times = (
                np.union1d(one[abs(one - held_on) > 0.5], held_on) for one in (times, rotation_times)
            )
        times = times if len(times) else _held_times(rig, target, timeline)
        used = {channel: c for channel, c in playing_curves(empty).items() if channel[0] in {"location", *turning}}
        matrices = np.broadcast_to(local_matrices(empty, used, times), (len(times), 4, 4))
        matrices = carrier @ np.where(np.equal(times, held_on)[:, None, None], np.array(empty.matrix_basis), matrices)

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
