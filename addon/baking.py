"""One bake, from the scene to the curves. If any step fails or is interrupted, the scene is put back as it was."""

from contextlib import ExitStack
from typing import Any

import bpy
import numpy as np
from bpy.types import Object, Scene
from mathutils import Matrix

from ..lmaik_core.errors import LmaikError
from ..lmaik_core.motion import Motion
from ..lmaik_core.shot import Shot
from . import engine, measures
from .scene.actions import Channel
from .scene.character import Character, path_joints, read_character, stored_map
from .scene.constraints import check_overrides
from .scene.empties import label
from .scene.fingerprint import fingerprint
from .scene.rigs import empties_of, require_editable, settings_of
from .scene.shots import STEERED, frame_range, read_shot
from .scene.snapshots import REST, remember
from .scene.transforms import Timeline, to_blender
from .take import direct, rigify
from .take.channels import channel_values, dense_curves
from .take.curves import Curve, digest
from .take.local_pose import Layout, LocalPose
from .take.ownership import adopt_take, keep_edits, store_curves
from .take.record import Trace, write_record
from .take.reduction import allowed_errors, reduced_curves


def bake(scene: Scene, rig: Object, *, live: bool = False) -> list[str]:
    """Solve the shot and write the rig's take. Returns warnings. A `live` bake refuses to replace edited curves."""
    require_editable(rig)
    settings, empties = settings_of(rig), empties_of(rig, scene)
    frames = frame_range(settings.frame_start, settings.frame_end)
    if not (chosen := stored_map(rig)) and not empties:
        raise LmaikError(f"'{rig.name}' has no empties yet; press Set Up first")
    character = read_character(rig, np.array(rig.matrix_world), chosen)
    warnings = check_overrides(rig, character)
    controls = rigify if character.is_rigify else direct
    layout = controls.layout(rig, character)

    with ExitStack() as undo:
        undo.callback(remember(rig))
        adopt_take(rig, layout, undo)
        timeline = Timeline(scene, frames, [rig, *empties.values()])
        character = character.placed(rig, timeline.world(rig)[0], chosen)  # as it stands on the first frame
        shot = read_shot(rig, empties, timeline)
        model_path = bpy.path.abspath(settings.model_path)
        motion = engine.solve(character.body, shot, model_path).only(character.body.bones)

        pose = controls.local_pose(rig, character, motion, timeline)
        curves = _curves(scene, rig, character, pose, shot, motion)
        kept = store_curves(rig, curves, undo, live=live)
        _quieten(rig, layout, pose)
        checksum, trace = digest(curves.values()), _trace(character, shot, motion)
        write_record(settings.action, list(curves), checksum, fingerprint(rig, scene), trace)
        undo.pop_all()

    _finish(settings.action, shot)
    measures.remember(checksum, character.body, shot, model_path)
    if kept:
        keep_edits(rig, kept)
        warnings.append(f"Your edits are kept in the action '{kept.name}'")
    return warnings + describe_misses(scene, trace.misses)[:1]


def describe_misses(scene: Scene, misses: list[Any]) -> list[str]:
    """A sentence for the worst key of each target that has any unmet, the worst of all first."""
    sentences: dict[str, str] = {}
    for target, frame, distance, _, cause in sorted(misses, key=lambda miss: -miss[2]):
        centimetres = 100 * distance * scene.unit_settings.scale_length
        sentences.setdefault(target, f"{label(target)} is {centimetres:.1f} cm {cause} on frame {frame}")
    return list(sentences.values())


def _curves(
    scene: Scene, rig: Object, character: Character, pose: LocalPose, shot: Shot, motion: Motion
) -> dict[Channel, Curve]:
    settings, series = settings_of(rig), channel_values(rig, character, pose)
    frames = frame_range(shot.frame_start, shot.frame_end)
    if not settings.use_reduce:
        return dense_curves(pose.names, series, frames)
    tolerance = settings.tolerance / 1000 / scene.unit_settings.scale_length
    return reduced_curves(
        rig, character, pose, series, allowed_errors(character, pose, shot, motion, tolerance), frames
    )


def _quieten(rig: Object, layout: Layout, pose: LocalPose) -> None:
    """Clear what is left of an earlier pose where it would move the joints. A big head or hand stays big."""
    bones, carriers = rig.pose.bones, set(pose.parents)
    for name in layout.quiet:
        if bones[name].matrix_basis != Matrix():
            bones[name].matrix_basis = Matrix()
    for column, name in enumerate(pose.names):
        for transform in ("location", "scale") if column in carriers else ("location",):
            if getattr(bones[name], transform)[:] != REST[transform]:
                setattr(bones[name], transform, REST[transform])


def _trace(character: Character, shot: Shot, motion: Motion) -> Trace:
    def key_position(target: str, frame: int) -> list[float]:
        track = shot.tracks[target]
        return to_blender(track.positions[np.searchsorted(track.frames, frame)]).tolist()

    misses = [
        (miss.effector, int(miss.frame), float(miss.distance), key_position(miss.effector, miss.frame), miss.cause)
        for miss in motion.misses
        if miss.effector in STEERED
    ]
    contacts = np.zeros((len(motion.heads), 2)) if motion.contacts is None else motion.contacts
    return Trace(shot.frame_start, to_blender(path_joints(character.body, motion)), contacts, misses)


def _finish(take: Any, shot: Shot) -> None:
    span = (shot.frame_start, shot.frame_end)
    if (take.use_frame_range, take.frame_range[:], take.use_cyclic) != (True, span, shot.loop):
        take.use_frame_range, take.frame_range, take.use_cyclic = True, span, shot.loop
    take.update_tag()  # without it, the pose on screen is stale
