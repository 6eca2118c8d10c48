"""One bake, from the scene to the curves. If any step fails or is interrupted, the scene is put back as it was."""

from collections.abc import Callable, Container
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import bpy
import numpy as np
from bpy.types import Action, Object, Scene
from mathutils import Matrix

from ...lmaik_core.errors import LmaikError
from ...lmaik_core.maths.rotations import Array
from ...lmaik_core.misses import describe_groundless
from ...lmaik_core.motion import Motion
from ...lmaik_core.shot import Shot
from ..blender.actions import Channel, show_changes
from ..blender.bones import bone_path
from ..blender.curves import Curve, digest
from ..blender.frames import frame_range, frame_rate
from ..blender.objects import require_editable
from ..blender.quiet import put
from ..blender.snapshots import REST, remember
from ..blender.transforms import Timeline, to_blender
from ..rigs import control_rig, direct
from ..rigs.channels import Series, channel_values, dense_curves
from ..rigs.character import Character, character_of, path_joints
from ..rigs.constraints import check_overrides
from ..rigs.local_pose import Layout, LocalPose
from ..rigs.settings import settings_of, stored_map
from ..rigs.skin import fit_shape
from ..takes import losses
from ..takes.empties import hang_waiting
from ..takes.nla import lifted
from ..takes.ownership import adopt_take, is_playing_take, keep_earlier, replace_curves, store_curves
from ..takes.ranges import follow_keys
from ..takes.record import Polish, Sources, StoredMiss, Trace, baked_digest, write_record, write_sources
from ..takes.settings import CLIPS, empties_of
from ..takes.targets import carries_its_keys
from ..takes.upkeep import is_set_up, tidy
from . import long_takes, measures
from .base import base_curves, over_base, unheeded_over_base
from .clips import read_base, read_pose_keys
from .extras import bent_to_poses
from .fingerprint import fingerprint
from .fingers import share_fingers, store_fingers, unheeded_grips
from .misses import describe_misses, find_misses
from .polish import Edits, polished, read_edits, seam_warnings
from .reduction import allowed_errors, reduced_curves
from .shots import read_shot

Repolish = Callable[[Polish], Polish]


def bake(scene: Scene, rig: Object, *, live: bool = False, repolish: Repolish | None = None) -> list[str]:
    """Solve the shot and write the rig's take. Returns warnings. `repolish` changes the polish that it carries."""
    require_editable(rig)
    if not is_set_up(rig):
        raise LmaikError(f"'{rig.name}' has no empties yet; press Set Up first")
    tidy(rig, scene)
    settings, empties = settings_of(rig), empties_of(rig, scene)
    if (lost := losses.describe_losses(rig, scene)) and not empties:
        raise LmaikError(f"{lost}; press Restore first")
    character = character_of(rig)
    warnings, layout = check_overrides(rig, character), controls_of(character).layout(rig, character)

    with lifted(rig) as is_layered, ExitStack() as undo:
        undo.callback(remember(rig))
        was_playing = is_playing_take(rig)
        earlier = adopt_take(rig, layout, undo, must_keep=bool(lost), is_layered=is_layered)
        edits = read_edits(rig)
        edits = edits._replace(polish=repolish(edits.polish)) if repolish else edits
        if not settings.volumes and not live:  # set up by a release before 0.3.0
            fit_shape(scene, rig, character)
        if not was_playing:
            hang_waiting(rig, empties.values(), undo)
        for end in ("frame_start", "frame_end"):
            undo.callback(put, settings, end, getattr(settings, end))
        follow_keys(rig, scene)
        job = _Job(scene, rig, character, layout, edits, undo, live, was_playing, earlier)
        warnings += job.over_base() if settings.base else job.from_keys()
        undo.pop_all()

    write_sources(settings.action, _sources(scene, rig, layout))
    losses.note_inputs(rig, scene)
    if job.earlier:
        keep_earlier(rig, job.earlier)
        kept = f"earlier take is kept as the action '{job.earlier.name}'"
        warnings.insert(0, f"{lost}, and the {kept}" if lost else f"The {kept}")
    if settings.manner_fault:
        warnings.append(f"The manner is as it was. {settings.manner_fault}")
    return warnings


def controls_of(character: Character) -> Any:
    """The module that knows which bones to key, and how."""
    return control_rig if character.wiring else direct


def layout_of(rig: Object) -> Layout:
    character = character_of(rig)
    return controls_of(character).layout(rig, character)


@dataclass
class _Job:
    """The part of a bake in which the rig plays its take."""

    scene: Scene
    rig: Object
    character: Character
    layout: Layout
    edits: Edits
    undo: ExitStack
    live: bool
    was_playing: bool
    earlier: Action | None  # what the take was, if that has to be kept

    def from_keys(self) -> list[str]:
        rig = self.rig
        fingers = share_fingers(rig, self.character, self.layout.keyed, was_playing=self.was_playing)
        timeline, shot = self._read_shot()
        with_fingers = self._solve(shot)
        motion = with_fingers.only(self.character.body.bones)

        pose = controls_of(self.character).local_pose(rig, self.character, motion, timeline)
        series = []
        for one in channel_values(rig, self.character, pose):
            path = bone_path(pose.names[one.column]) + one.transform
            series.append(one._replace(values=polished(rig, self._polish, path, timeline.frames, one.values)))
        curves = self._curves(pose, series, shot, motion)
        self._store(curves)
        written = curves.keys() | store_fingers(rig, self.character, fingers, with_fingers, self.undo)
        _quieten(rig, self.layout, pose)
        return unheeded_grips(fingers, shot) + self._finish(timeline, shot, motion, curves, written)

    def over_base(self) -> list[str]:
        """The take is first made the clip itself, so that its roots and its object are where the clip has them."""
        rig, settings = self.rig, settings_of(self.rig)
        frames = frame_range(settings.frame_start, settings.frame_end)
        curves = bent_to_poses(rig, self.layout, base_curves(rig, self.layout, frames), frames, frame_rate(self.scene))
        self._store(curves)
        timeline, shot = self._read_shot()
        base = read_base(rig, self.character, timeline, digest(curves.values()), live=self.live)
        shot = replace(shot, base=base, fill=(settings.fill_start, settings.fill_end) if settings.use_fill else None)
        motion = self._solve(shot)

        local_pose = partial(controls_of(self.character).local_pose, rig, self.character, timeline=timeline)
        pose = local_pose(motion)
        series, changed = over_base(rig, self.character, local_pose(base), pose, timeline.frames, self._polish)
        changed |= self._curves(pose, series, shot, motion) if series else {}
        changed = {channel: curve for channel, curve in changed.items() if channel in curves}
        replace_curves(rig, changed, [])
        return unheeded_over_base(shot) + self._finish(timeline, shot, motion, curves | changed, curves.keys())

    @property
    def _polish(self) -> Polish:
        return self.edits.polish if settings_of(self.rig).use_polish else {}

    @property
    def _model_path(self) -> str:
        return bpy.path.abspath(settings_of(self.rig).model_path)

    def _solve(self, shot: Shot) -> Motion:
        return long_takes.solve(self.rig, self.character, shot, self._model_path, live=self.live)

    def _read_shot(self) -> tuple[Timeline, Shot]:
        rig, settings, empties = self.rig, settings_of(self.rig), empties_of(self.rig, self.scene)
        frames = frame_range(settings.frame_start, settings.frame_end)
        timeline = Timeline(self.scene, frames, [rig, *empties.values()], self._vehicle)
        self.character = self.character.placed(rig, timeline.world(rig)[0], stored_map(rig))  # as on the first frame
        poses = read_pose_keys(rig, self.character, timeline, live=self.live)
        return timeline, replace(read_shot(rig, empties, timeline), poses=poses)

    @property
    def _vehicle(self) -> Object | None:
        return self.rig if carries_its_keys(self.rig, empties_of(self.rig, self.scene)) else None

    def _curves(self, pose: LocalPose, series: list[Series], shot: Shot, motion: Motion) -> dict[Channel, Curve]:
        settings, frames = settings_of(self.rig), frame_range(shot.frame_start, shot.frame_end)
        if not settings.use_reduce:
            return dense_curves(pose.names, series, frames)
        tolerance = settings.tolerance / 1000 / self.scene.unit_settings.scale_length
        allowed = allowed_errors(self.character, pose, shot, motion, tolerance)
        return reduced_curves(self.rig, self.character, pose, series, allowed, frames)

    def _store(self, curves: dict[Channel, Curve]) -> None:
        kept = store_curves(self.rig, curves, self.edits, self.undo, is_spare=self.earlier is not None)
        self.earlier = self.earlier or kept

    def _finish(
        self, timeline: Timeline, shot: Shot, motion: Motion, curves: dict[Channel, Curve], solved: Container[Channel]
    ) -> list[str]:
        rig, take, span = self.rig, settings_of(self.rig).action, (shot.frame_start, shot.frame_end)
        misses = find_misses(rig, self.character, timeline, shot, motion, () if self._polish else solved)
        trace = _trace(self.character, motion, misses, timeline.world(rig)[0] if self._vehicle else None)
        write_record(take, curves, self.edits.polish, trace)
        is_loop = shot.loop or (shot.base is not None and settings_of(rig).base.use_cyclic)
        if (take.use_frame_range, take.frame_range[:], take.use_cyclic) != (True, span, is_loop):
            take.use_frame_range, take.frame_range, take.use_cyclic = True, span, is_loop
        show_changes(take)
        measures.offer(baked_digest(take), self.character.body, shot, self._model_path)
        seam = seam_warnings(self._polish, *span) if is_loop else []
        return seam + describe_groundless(motion) + describe_misses(self.scene, misses)[:1]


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
    clips = [clip.name if (clip := getattr(settings_of(rig), name)) else "" for name in CLIPS]
    ground = collection.name if (collection := settings_of(rig).ground) else ""
    return Sources(fingerprint(rig, scene, roots), roots, losses.present_props(rig, scene), clips, ground)


def _trace(character: Character, motion: Motion, misses: list[StoredMiss], rig_world: Array | None) -> Trace:
    contacts = np.zeros((len(motion.heads), 2)) if motion.contacts is None else motion.contacts
    return Trace(motion.frame_start, to_blender(path_joints(character.body, motion)), contacts, misses, rig_world)
