"""One bake, from the scene to the curves. If any step fails or is interrupted, the scene is put back as it was."""

from collections.abc import Callable, Iterable
from contextlib import ExitStack
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from bpy.types import Object, Scene
from mathutils import Matrix

from ...lmaik_core.edit.clips import rows_of
from ...lmaik_core.edit.footfalls import Footfall, footfalls
from ...lmaik_core.errors import LmaikError
from ...lmaik_core.limits import check_length
from ...lmaik_core.maths.rotations import Array
from ...lmaik_core.misses import describe_groundless
from ...lmaik_core.motion import Motion
from ...lmaik_core.shot import Shot
from ..blender import offsets
from ..blender.actions import Channel, by_channel, curve_bag, show_changes
from ..blender.bones import bone_path, owner_path
from ..blender.curves import Curve, as_curves, digest
from ..blender.frames import frame_range, frame_rate, whole_range
from ..blender.groups import put
from ..blender.objects import require_editable
from ..blender.snapshots import remember
from ..blender.transforms import Timeline, to_blender
from ..blender.values import REST, put_at_rest
from ..blender.work import Work, finish
from ..rigs.channels import Series, channel_values, dense_curves
from ..rigs.character import Character, character_of
from ..rigs.constraints import check_base, check_overrides, switching_curves
from ..rigs.digits import grip_curves
from ..rigs.keying import keyed_pose, layout_of
from ..rigs.local_pose import Layout, LocalPose
from ..rigs.settings import settings_of, stored_map
from ..rigs.skin import fit_shape
from ..takes.empties import hang_waiting
from ..takes.holding import show_carries
from ..takes.inputs import describe_missing, note_inputs
from ..takes.layers import is_playing_take, lifted
from ..takes.ranges import follow_frame_rate, follow_keys
from ..takes.reading import read_scene
from ..takes.record import Polish, Record, Trace
from ..takes.retime import note_timing
from ..takes.settings import empties_of, is_set_up
from ..takes.targets import carries_its_keys
from ..takes.upkeep import tidy
from . import engine
from .base import base_curves, changed_series
from .clips import read_base, read_join, read_pose_keys
from .extras import bent_to_poses, extra_poses, grip_notes, posed_curves, rotation_paths_of, share_hands
from .footfalls import mark_footfalls
from .misses import describe_misses, find_misses
from .moves import read_moves
from .notes import idle_settings, pose_notes
from .polish import Edits, Layers, polished, read_edits, seam_notes, switched
from .props import Carrying
from .reduction import allowed_errors, reduced_curves
from .shots import read_shot, take_timeline
from .solves import offer_measures, solve_take
from .writer import TakeWriter

Revise = Callable[[Edits, Layout], Layers]
"""Is called with the rig playing its take, and gives the polish to carry."""


def bake(scene: Scene, rig: Object, *, live: bool = False) -> list[str]:
    return finish(baking(scene, rig, live=live))


def baking(scene: Scene, rig: Object, *, live: bool = False, revise: Revise | None = None) -> Work[list[str]]:
    """Solve the shot and write the rig's take. Returns warnings."""
    require_editable(rig)
    if not is_set_up(rig):
        raise LmaikError(f"'{rig.name}' has no empties yet; press Set Up first")
    tidy(rig, scene)
    settings, empties = settings_of(rig), empties_of(rig, scene)
    if (missing := describe_missing(rig, scene)) and not empties:
        raise LmaikError(f"{missing}; press Restore first")
    character = character_of(rig)
    warnings, layout = check_overrides(rig, character), layout_of(rig, character)

    with lifted(rig) as strip:
        with ExitStack() as undo:
            undo.callback(remember(rig))
            for name in ("frame_start", "frame_end"):
                undo.callback(put, settings, name, getattr(settings, name))
            was_playing, writer = is_playing_take(rig), TakeWriter(rig, undo)
            writer.claim(layout, strip, must_keep=bool(missing))
            edits = read_edits(rig, layout)
            writer.ours, writer.locked = dict(edits.present), edits.locked
            if not edits.is_whole:
                writer.branch()
            polish = switched(revise(edits, layout) if revise else edits.polish, is_on=settings.use_polish)
            if not settings.volumes and not live:  # set up by a release before 0.3.0
                fit_shape(scene, rig, character)
            if not was_playing:
                hang_waiting(rig, empties.values(), undo)
            follow_keys(rig, scene)
            follow_frame_rate(rig, scene)
            check_length(settings.frame_end - settings.frame_start + 1, frame_rate(scene))  # before any is played
            job = _Job(scene, rig, character, layout, writer, polish[""], live, Carrying(scene, rig))
            result = yield from job.over_base() if settings.base else job.from_keys()
            undo.pop_all()
        _write_record(rig, job, result, polish)

    show_carries(anew=True)
    record, kept = Record(settings.action), writer.finish()
    if kept:
        what = "The earlier take" if edits.is_whole else "Your edit cannot be carried as polish, so the edited take"
        kept = f"{what} is kept as the action '{kept}'"
    if kept or not live:  # Live may bake again before anyone has read it
        record.update(kept=kept)
    record.update(roots=sorted(map(rig.pose.bones.find, layout.roots)), notes=result.notes)
    record.write_reading(read_scene(rig, scene))
    note_inputs(rig, scene)
    note_timing(rig, scene)
    warnings += [*idle_settings(rig), *result.notes, *describe_misses(scene, result.trace.misses)[:1]]
    warnings += [f"The manner is as it was. {settings.manner_fault}"] * bool(settings.manner_fault)
    return [*filter(None, (missing, kept)), *warnings]


class _Result(NamedTuple):
    shot: Shot
    trace: Trace
    is_loop: bool
    footfalls: list[Footfall]
    posed: Iterable[Channel]  # the extras that have a key on each pose
    notes: list[str]


@dataclass
class _Job:
    """The part of a bake in which the rig plays its take."""

    scene: Scene
    rig: Object
    character: Character
    layout: Layout
    writer: TakeWriter
    polish: Polish
    live: bool
    carrying: Carrying

    def from_keys(self) -> Work[_Result]:
        rig, writer, frames = self.rig, self.writer, self._frames
        poses = extra_poses(rig, self.layout)
        hands = share_hands(rig, self.character, poses, writer.ours)
        handed_over, bent = rotation_paths_of(rig, hands.keyed), rotation_paths_of(rig, hands.bent)
        writer.ours = {channel: curve for channel, curve in writer.ours.items() if channel[0] not in handed_over}
        body = {*map(bone_path, self.layout.keyed)}
        writer.drop(channel for channel in writer.ours if channel[0] in bent or not channel[0].startswith("pose."))

        timeline, shot = yield from self._read_shot()
        shot, with_fingers = self._solve(shot)
        motion = with_fingers.only(self.character.body.bones)

        grips = grip_curves(rig, self.character, hands.gripped + hands.posed, with_fingers)
        posed = posed_curves(rig, poses, frames, grips, self._their_paths() | rotation_paths_of(rig, hands.gripped))
        self._replace(posed, (one for one in writer.ours if owner_path(one[0]) not in body and one not in grips))
        pose = keyed_pose(rig, self.character, motion, timeline)  # under the roots, which are extras too
        curves = self._curves(pose, channel_values(rig, self.character, pose), shot, motion)
        self._replace(curves | grips | posed | switching_curves(self.character, frames), writer.ours)
        _quieten(rig, self.layout, pose)
        return self._result(timeline, shot, motion, posed, grip_notes(hands, shot))

    def over_base(self) -> Work[_Result]:
        """The take is first made the clip itself, so that its roots and its object are where the clip has them."""
        rig, settings, frames = self.rig, settings_of(self.rig), self._frames
        poses, curves = extra_poses(rig, self.layout), base_curves(rig, self.layout, frames)
        check_base(self.character, curves)
        posed = posed_curves(rig, poses, frames, {}, self._their_paths() | {path for path, _ in curves})
        curves |= posed | bent_to_poses(rig, poses, curves, frames, frame_rate(self.scene))
        self._replace(curves, self.writer.ours)

        timeline, shot = yield from self._read_shot()
        base = yield from read_base(rig, self.character, timeline, digest(curves.values()), live=self.live)
        own = base
        if shot.route is not None:  # it repeats the clip itself
            first, last = np.clip(whole_range(rig, settings.base) - frames[0], 0, len(frames) - 1).tolist()
            own = rows_of(base, slice(first, last + 1))
        shot = replace(shot, base=own, fill=(settings.fill_start, settings.fill_end) if settings.use_fill else None)
        shot, motion = self._solve(shot)

        clip, pose = (keyed_pose(rig, self.character, one, timeline) for one in (base, motion))
        series = changed_series(rig, self.character, clip, pose, frames)
        changed = self._curves(pose, series, shot, motion) if series else {}
        fcurves = by_channel(curve_bag(rig).fcurves)
        for path in {path for path, _ in curves.keys() - changed.keys() if offsets.kind_of(path) in self.polish}:
            values = polished(rig, self.polish, path, frames, offsets.sampled(path, fcurves, frames))
            changed |= as_curves(path, "", frames, values)
        self.writer.write({channel: curve for channel, curve in changed.items() if channel in curves})
        return self._result(timeline, shot, motion, posed, [])

    @property
    def _frames(self) -> Array:
        return frame_range(settings_of(self.rig).frame_start, settings_of(self.rig).frame_end)

    def _read_shot(self) -> Work[tuple[Timeline, Shot]]:
        rig, timeline = self.rig, take_timeline(self.scene, self.rig, self._frames)
        self.character = self.character.placed(rig, timeline.world(rig)[0], stored_map(rig))  # as on the first frame
        poses = yield from read_pose_keys(rig, self.character, timeline, live=self.live)
        starts_on = yield from read_join(rig, self.character, timeline, "starts_on", live=self.live)
        ends_on = yield from read_join(rig, self.character, timeline, "ends_on", live=self.live)
        moves = yield from read_moves(self.scene, rig, self.character, live=self.live)
        shot = replace(read_shot(rig, timeline), poses=poses, starts_on=starts_on, ends_on=ends_on, moves=moves)
        return timeline, shot

    def _solve(self, shot: Shot) -> tuple[Shot, Motion]:
        shot = self.carrying.added_to(self.character, shot)
        return shot, solve_take(self.rig, self.character.body, shot, live=self.live)

    def _their_paths(self) -> set[str]:
        return {channel[0] for channel in by_channel(curve_bag(self.rig).fcurves) if channel not in self.writer.ours}

    def _replace(self, curves: dict[Channel, Curve], old: Iterable[Channel]) -> None:
        """Write some curves in place of those of the `old` channels."""
        self.writer.drop(unneeded := set(old) - curves.keys())
        was_posed = Record(settings_of(self.rig).action).get("posed", ())
        # What a pose key left on a finger must not pass for the animator's own pose.
        put_at_rest(
            self.rig, [*unneeded, *(one for one in curves if was_posed and offsets.kind_of(one[0]) in was_posed)]
        )
        self.writer.write(curves)

    def _curves(self, pose: LocalPose, series: list[Series], shot: Shot, motion: Motion) -> dict[Channel, Curve]:
        """With their polish."""
        rig, settings, frames = self.rig, settings_of(self.rig), self._frames
        paths = (bone_path(pose.names[one.column]) + one.transform for one in series)
        series = [
            one._replace(values=polished(rig, self.polish, path, frames, one.values))
            for one, path in zip(series, paths, strict=True)
        ]
        if not settings.use_reduce:
            return dense_curves(pose.names, series, frames)
        tolerance = settings.tolerance / 1000 / self.scene.unit_settings.scale_length
        allowed = allowed_errors(self.character, pose, shot, motion, tolerance)
        return reduced_curves(rig, self.character, pose, series, allowed, frames)

    def _result(
        self, timeline: Timeline, shot: Shot, motion: Motion, posed: Iterable[Channel], notes: list[str]
    ) -> _Result:
        rig, writer = self.rig, self.writer
        solved = () if self.polish or writer.locked else writer.ours
        in_world = engine.core("edit.relative").keys_in_world(self.character.body, shot, motion)
        misses = find_misses(rig, self.character, timeline, in_world, motion, solved)
        notes += self.carrying.hold(self.character, shot)
        is_carried = carries_its_keys(rig, empties_of(rig, self.scene))
        contacts = np.zeros((len(motion.heads), 2)) if motion.contacts is None else motion.contacts
        joints = to_blender(self.character.body.joints(motion))
        trace = Trace(motion.frame_start, joints, contacts, misses, timeline.world(rig)[0] if is_carried else None)
        is_loop = shot.loop or (shot.base is not None and settings_of(rig).base.use_cyclic)
        notes += ["Locked curves stay as they are; unlock them to have them baked"] * bool(writer.locked)
        notes += seam_notes(self.polish, shot.frame_start, shot.frame_end) if is_loop else []
        falls = footfalls(self.character.body, motion, is_loop)
        return _Result(shot, trace, is_loop, falls, posed, notes + pose_notes(rig) + describe_groundless(motion))


def _write_record(rig: Object, job: _Job, result: _Result, polish: Layers) -> None:
    """The action's Manual Frame Range and Cyclic Animation follow the bake until the animator sets them."""
    take, span = settings_of(rig).action, (result.shot.frame_start, result.shot.frame_end)
    record = Record(take)
    if not record or job.writer.earlier or (take.use_frame_range and take.frame_range[:] == record.span):
        put(take, "use_frame_range", True)
        if take.frame_range[:] != span:
            take.frame_range = span
    if result.is_loop != record.get("is_loop", take.use_cyclic):
        take.use_cyclic = result.is_loop
    record.write_curves(job.writer.ours | job.writer.locked)
    record.write_polish(polish)
    record.write_trace(result.trace)
    mark_footfalls(take, result.footfalls)
    posed = sorted({offsets.kind_of(path) for path, _ in result.posed})
    record.update(posed=posed, over_base=result.shot.base is not None, is_loop=result.is_loop)
    show_changes(take)
    offer_measures(rig, job.character.body, result.shot)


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
