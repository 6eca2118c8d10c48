"""One bake, from the scene to the curves. If any step fails or is interrupted, the scene is put back as it was."""

from contextlib import ExitStack
from typing import Any

import bpy
import numpy as np
from bpy.types import Object, Scene
from mathutils import Matrix

from ..lmaik_core.errors import LmaikError
from ..lmaik_core.maths.rotations import Array
from ..lmaik_core.misses import describe_groundless
from ..lmaik_core.motion import Motion
from ..lmaik_core.shot import Shot
from . import long_takes, measures
from .scene.actions import Channel
from .scene.character import Character, path_joints, read_character, stored_map
from .scene.constraints import check_overrides
from .scene.empties import hang_waiting
from .scene.fingerprint import fingerprint
from .scene.quiet import put
from .scene.ranges import follow_keys
from .scene.rigs import empties_of, require_editable, settings_of
from .scene.shots import frame_range, read_shot
from .scene.skin import fit_shape
from .scene.snapshots import REST, remember
from .scene.targets import carries_its_keys
from .scene.transforms import Timeline, to_blender
from .take import control_rig, direct, losses
from .take.channels import channel_values, dense_curves
from .take.curves import Curve, digest
from .take.fingers import share_fingers, store_fingers, unheeded_grips
from .take.local_pose import Layout, LocalPose
from .take.misses import describe_misses, find_misses
from .take.ownership import adopt_take, is_playing_take, keep_earlier, store_curves
from .take.record import Sources, StoredMiss, Trace, write_record
from .take.reduction import allowed_errors, reduced_curves
from .upkeep import is_set_up, tidy


def bake(scene: Scene, rig: Object, *, live: bool = False) -> list[str]:
    """Solve the shot and write the rig's take. Returns warnings. A `live` bake refuses to replace edited curves."""
    require_editable(rig)
    if not is_set_up(rig):
        raise LmaikError(f"'{rig.name}' has no empties yet; press Set Up first")
    tidy(rig, scene)
    settings, empties, chosen = settings_of(rig), empties_of(rig, scene), stored_map(rig)
    if (lost := losses.describe_losses(rig, scene)) and not empties:
        raise LmaikError(f"{lost}; press Restore first")
    character = read_character(rig, np.array(rig.matrix_world), chosen)
    warnings = check_overrides(rig, character)
    controls = control_rig if character.wiring else direct
    layout = controls.layout(rig, character)

    with ExitStack() as undo:
        undo.callback(remember(rig))
        was_playing = is_playing_take(rig)
        earlier = adopt_take(rig, layout, undo, keep=bool(lost))
        fingers = share_fingers(rig, character, layout.keyed, was_playing=was_playing)
        if not settings.volumes and not live:  # set up by a release before 0.3.0
            fit_shape(scene, rig, character)
        if not was_playing:
            hang_waiting(rig, empties.values(), undo)
        for end in ("frame_start", "frame_end"):
            undo.callback(put, settings, end, getattr(settings, end))
        follow_keys(rig, scene)
        frames = frame_range(settings.frame_start, settings.frame_end)
        vehicle = rig if carries_its_keys(rig, empties) else None
        timeline = Timeline(scene, frames, [rig, *empties.values()], vehicle)
        character = character.placed(rig, timeline.world(rig)[0], chosen)  # as it stands on the first frame
        shot = read_shot(rig, empties, timeline)
        model_path = bpy.path.abspath(settings.model_path)
        with_fingers = long_takes.solve(rig, character, shot, model_path, live=live)
        motion = with_fingers.only(character.body.bones)

        pose = controls.local_pose(rig, character, motion, timeline)
        curves = _curves(scene, rig, character, pose, shot, motion)
        edited = store_curves(rig, curves, undo, live=live, is_spare=earlier is not None)
        written = curves.keys() | store_fingers(rig, character, fingers, with_fingers, undo)
        _quieten(rig, layout, pose)
        misses = find_misses(rig, character, timeline, shot, motion, written)
        checksum = digest(curves.values())
        trace = _trace(character, motion, misses, timeline.world(rig)[0] if vehicle else None)
        write_record(settings.action, list(curves), checksum, _sources(scene, rig, layout), trace)
        undo.pop_all()

    _finish(settings.action, shot)
    losses.note_inputs(rig, scene)
    measures.remember(checksum, character.body, shot, model_path)
    if earlier:
        keep_earlier(rig, earlier, "Earlier")
        warnings.append(f"{lost + ', and the' if lost else 'The'} earlier take is kept as the action '{earlier.name}'")
    elif edited:
        keep_earlier(rig, edited, "Edited")
        warnings.append(f"Your edits are kept in the action '{edited.name}'")
    if settings.manner_fault:
        warnings.append(f"The manner is as it was. {settings.manner_fault}")
    return warnings + unheeded_grips(fingers, shot) + describe_groundless(motion) + describe_misses(scene, misses)[:1]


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


def _sources(scene: Scene, rig: Object, layout: Layout) -> Sources:
    roots = sorted(map(rig.pose.bones.find, layout.roots))
    return Sources(fingerprint(rig, scene, roots), roots, losses.present_props(rig, scene))


def _trace(character: Character, motion: Motion, misses: list[StoredMiss], rig_world: Array | None) -> Trace:
    contacts = np.zeros((len(motion.heads), 2)) if motion.contacts is None else motion.contacts
    return Trace(motion.frame_start, to_blender(path_joints(character.body, motion)), contacts, misses, rig_world)


def _finish(take: Any, shot: Shot) -> None:
    span = (shot.frame_start, shot.frame_end)
    if (take.use_frame_range, take.frame_range[:], take.use_cyclic) != (True, span, shot.loop):
        take.use_frame_range, take.frame_range, take.use_cyclic = True, span, shot.loop
    take.update_tag()  # without it, the pose on screen is stale
