"""Two clips as one action. It has every curve of both, and the second carries on from where the first ends."""

from dataclasses import replace
from typing import Any

import numpy as np
from bpy.types import Action, Object, Scene

from ...lmaik_core.edit.clips import rows_of
from ...lmaik_core.maths.rotations import Array
from ..blender import offsets
from ..blender.actions import Channel, action_bag, by_channel, playing_curves
from ..blender.bones import bone_path
from ..blender.curves import Curve, as_curve, as_curves, group_of, is_constant, sample, write_curves
from ..blender.frames import action_frames
from ..blender.transforms import TO_CORE, Timeline, local_matrices, rigid, turn_of
from ..blender.values import put_at_rest, read_value, rotation_property
from ..blender.work import Work
from ..rigs.channels import dense_curves
from ..rigs.character import character_of
from ..rigs.keying import keyed_pose, layout_of
from ..rigs.local_pose import Layout
from ..rigs.poses import playing_alone, read_action
from . import engine
from .base import body_at_rest, changed_series, played_curves


def join_clips(scene: Scene, rig: Object, clips: list[Action], gap: int, joined: Action) -> Work[None]:
    """Fill the empty action `joined`, with no keys on the `gap` frames between the clips."""
    character, bag = character_of(rig), action_bag(rig, joined)
    layout, fcurves = layout_of(rig, character), [played_curves(rig, clip) for clip in clips]
    spans = [action_frames(rig, clip) for clip in clips]
    times, cut = np.concatenate([spans[0], spans[1] - spans[1][0] + spans[0][-1] + gap + 1]), len(spans[0])
    showing = playing_curves(rig, bones=True).keys()

    def write(curves: dict[Channel, Curve]) -> None:
        write_curves(bag, by_channel(bag.fcurves), curves)

    with playing_alone(rig, joined):
        put_at_rest(rig, [*showing, *fcurves[0], *fcurves[1]])  # where a clip has no curve
        motions = []
        for clip, span in zip(clips, spans, strict=True):
            motions.append((yield from read_action(scene, rig, character, clip, span)))
        motions = [rows_of(motion, slice(len(span))) for motion, span in zip(motions, spans, strict=True)]
        wanted = rows_of(engine.core("edit.retarget").join(character.body, *motions, gap), times - times[0])
        turns, heads = (np.concatenate([getattr(one, part) for one in motions]) for part in ("turns", "heads"))
        apart = replace(wanted, turns=turns, heads=heads)
        for span, motion in zip(spans, motions, strict=True):
            if len(span) > 1 and np.array_equal(*motion.heads[:2]):  # a calibration pose was left out
                span[0] = span[1]
        for channel in dict.fromkeys([*body_at_rest(rig, layout), *fcurves[0], *fcurves[1]]):
            if isinstance(now := read_value(rig, channel), int | float):
                parts = (
                    sample(own[channel], span) if channel in own else span * 0 + now
                    for own, span in zip(fcurves, spans, strict=True)
                )
                values, group = (
                    np.concatenate([*parts]),
                    next((group_of(own[channel]) for own in fcurves if channel in own), ""),
                )
                rows = slice(None if np.ptp(values) else 1)
                write_curves(bag, {}, {channel: as_curve(group, times[rows], values[rows])})

        old = keyed_pose(rig, character, apart, Timeline(scene, times, [rig]))
        move = rigid(wanted.turns[cut, 0] @ apart.turns[cut, 0].T, apart.heads[cut, 0], wanted.heads[cut, 0])
        write(_carried_on(rig, layout, times, cut, move))
        new = keyed_pose(rig, character, wanted, Timeline(scene, times, [rig]))
        if series := changed_series(rig, character, old, new, times):
            write(dense_curves(new.names, series, times))


def _carried_on(rig: Object, layout: Layout, times: Array, cut: int, move: Array) -> dict[Channel, Curve]:
    """If the clips move the object or a root bone, the curves that give the topmost of those a `move` after the cut."""
    fcurves, world = playing_curves(rig, bones=True), TO_CORE @ np.array(rig.matrix_world)
    roots = sorted((rig.pose.bones[name] for name in layout.roots), key=lambda bone: len(bone.parent_recursive))
    carriers: list[Any] = [(rig, "", world @ np.linalg.inv(np.array(rig.matrix_basis)))]
    carriers += [(bone, bone_path(bone.name), world @ np.array(bone.bone.matrix_local)) for bone in roots]
    for holder, start, space in carriers:
        location, rotation = start + "location", start + rotation_property(holder)
        if any(path in {location, rotation} and not is_constant(one) for (path, _), one in fcurves.items()):
            bases = local_matrices(holder, fcurves, times, start)
            bases[cut:] = np.linalg.inv(space) @ move @ space @ bases[cut:]
            turns = offsets.in_mode(
                holder.rotation_mode, turn_of(bases), near=offsets.sampled(rotation, fcurves, times)[0]
            )
            return as_curves(location, "", times, bases[:, :3, 3]) | as_curves(rotation, "", times, turns)
    return {}
