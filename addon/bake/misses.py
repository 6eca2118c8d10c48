"""The keys and holds that a take misses, measured on the rig as Blender plays it."""

from collections.abc import Container
from math import ceil
from typing import Any

import numpy as np
from bpy.types import Object, Scene

from ...lmaik_core.maths.layout import stack
from ...lmaik_core.maths.rotations import Array, norm
from ...lmaik_core.motion import OUT_OF_REACH, Motion
from ...lmaik_core.rig.figure import JOINTS
from ...lmaik_core.shot import ROTATED, Shot
from ..blender.actions import Channel, bound_curves, driven_paths
from ..blender.playback import can_evaluate, play
from ..blender.transforms import Timeline, to_blender
from ..rigs.character import Character
from ..rigs.poses import pose_reader, posed_motion
from ..takes.record import StoredMiss
from ..takes.targets import label

_OFF_HOLD, _OVERRULED = "off its hold", "off its key as the rig plays it"
_TOLERANCE = 0.002  # metres, on a body with 83 cm legs
_EQUAL = 1e-5  # the same metres: keys as close as this are a hold
_HOLD_SECONDS = 0.25  # between the frames of a hold that are played
_MOST_PLAYED = 300  # frames; a longer take is played at its worst ones and at even steps


def find_misses(
    rig: Object, character: Character, timeline: Timeline, shot: Shot, motion: Motion, baked: Container[Channel]
) -> list[StoredMiss]:
    """Call it with the `baked` curves written. Of each hold, only the worst frame is returned."""
    body = character.body
    tolerance = _TOLERANCE * body.scale
    asked = {target: _asked(shot, target, _EQUAL * body.scale) for target in ROTATED if target in shot.tracks}
    if not asked:
        return []
    wanted = stack([places for places, _ in asked.values()])
    joints = [JOINTS.index(target) for target in asked]
    solved = np.nan_to_num(norm(body.joint_poses(motion, joints)[1] - wanted))
    gaps = solved.copy()
    if not _plays_as_solved(rig, baked) and can_evaluate() and not rig.hide_viewport:
        rows = _rows_to_play(wanted, stack([holds for _, holds in asked.values()]) >= 0, solved, shot.fps)
        (poses,) = play(timeline.scene, timeline.frames[rows], [rig], pose_reader(rig, character))
        worlds = np.broadcast_to(timeline.world(rig), (len(wanted), 4, 4))[rows]
        gaps[rows] = np.nan_to_num(norm(body.joints(posed_motion(character, worlds, poses))[:, joints] - wanted[rows]))

    causes = {(miss.effector, miss.frame): miss.cause for miss in motion.misses}
    misses = []
    for column, (target, (_, holds)) in enumerate(asked.items()):
        missed = np.flatnonzero(gaps[:, column] > tolerance)
        on_keys = missed[holds[missed] < 0].tolist()
        worst = {holds[row]: row for row in sorted(missed[holds[missed] >= 0], key=lambda row: gaps[row, column])}
        for row in (*on_keys, *worst.values()):
            frame, gap = shot.frame_start + int(row), float(gaps[row, column])
            cause = _OFF_HOLD if holds[row] >= 0 else causes.get((target, frame), OUT_OF_REACH)
            cause = _OVERRULED if gap > solved[row, column] + tolerance else cause
            misses.append((target, frame, gap, to_blender(wanted[row, column]).tolist(), cause))
    return misses


def describe_misses(scene: Scene, misses: list[Any]) -> list[str]:
    """A sentence for the worst miss of each target that has any, the worst of all first."""
    sentences: dict[str, str] = {}
    for target, frame, distance, _, cause in sorted(misses, key=lambda miss: -miss[2]):
        centimetres = 100 * distance * scene.unit_settings.scale_length
        sentences.setdefault(target, f"{label(target)} is {centimetres:.1f} cm {cause} on frame {frame}")
    return list(sentences.values())


def _asked(shot: Shot, target: str, equal: float) -> tuple[Array, Array]:
    """On each baked frame: where the joint must be, or NaN; and between equal keys the number of the hold, or -1."""
    track, frames = shot.tracks[target], np.arange(shot.frame_start, shot.frame_end + 1)
    before = track.frames.searchsorted(frames, "right") - 1
    holding = np.append(norm(np.diff(track.positions, axis=0)) <= equal, False) & (track.path != "loose")
    on_key = track.frames[before] == frames
    held = (before >= 0) & holding[before] & ~on_key
    obeyed = (on_key | held) & (np.asarray(shot.influence.get(target, 1)) >= 1)
    return np.where(obeyed[:, None], track.positions[before], np.nan), np.where(held, before, -1)


def _rows_to_play(wanted: Array, held: Array, solved: Array, fps: float) -> Array:
    passed_over = held & (np.arange(len(held)) % ceil(_HOLD_SECONDS * fps) > 0)[:, None]
    rows = np.flatnonzero((np.isfinite(wanted[..., 0]) & ~passed_over).any(axis=1))
    return np.union1d(rows[:: 1 + len(rows) // _MOST_PLAYED], solved.argmax(axis=0))


def _plays_as_solved(rig: Object, baked: Container[Channel]) -> bool:
    """Whether the baked curves are all that poses the bones. Playing the scene takes longer than solving it."""
    if rig.data.pose_position == "REST":
        return True  # it has a warning of its own
    if any(path.startswith("pose.") for path in driven_paths(rig)) or any(bone.constraints for bone in rig.pose.bones):
        return False
    return not any(
        fcurve.mute or fcurve.modifiers or (fcurve.group and fcurve.group.mute) or channel not in baked
        for fcurve in bound_curves(rig.animation_data)
        if (channel := (fcurve.data_path, fcurve.array_index))[0].startswith("pose.")
    )
