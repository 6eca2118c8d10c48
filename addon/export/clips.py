"""Takes as Blender plays them: with their constraints, NLA layers, drivers and any edits."""

from contextlib import ExitStack
from dataclasses import dataclass, replace
from math import ceil, floor
from typing import Any

import numpy as np
from bpy.types import Action, Context, Depsgraph, Object, Scene

from ...lmaik_core.edit.footfalls import Footfall
from ...lmaik_core.errors import LmaikError
from ...lmaik_core.maths.rotations import Array, from_yaw
from ...lmaik_core.rig.figure import JOINTS
from ...lmaik_core.travel import FEET, TRUNK
from ..bake.footfalls import marked_footfalls
from ..blender.actions import active_action, assign, bound_curves, playing_strips
from ..blender.bones import read_matrices
from ..blender.frames import frame_range, frame_rate
from ..blender.meshes import mesh_of, read_vertices, transformed
from ..blender.nla import scene_frame
from ..blender.objects import is_linked
from ..blender.playback import keeping_stages, stepping
from ..blender.snapshots import remember
from ..blender.work import Work, finish
from ..live.watch import show_take
from ..rigs.settings import settings_of
from ..takes.holding import show_carries
from ..takes.inputs import describe_missing
from ..takes.layers import is_playing_take, layered_strip
from ..takes.ownership import FIRST_TAKE
from ..takes.reading import read_scene
from ..takes.record import Record
from ..takes.settings import active_take
from .cast import Cast
from .joints import Joints
from .rest import Rest, Start

_SNAPSHOTS, _SNAPSHOT_VERTICES = 3, 1000  # of each mesh in each take, to compare with the file's


@dataclass(frozen=True, eq=False)
class Clip:
    name: str
    fps: float
    is_loop: bool
    start: Start
    poses: Array  # (frames, joints, 4, 4) in the world
    part_bones: list[str]  # those of the rig that carry FEET and TRUNK, which tell how it travels
    parts: Array  # (frames, parts, 4, 4): their world matrices
    shapes: dict[Object, dict[str, Array]]  # the values (frames,) of the shape keys of meshes where those are animated
    snapshots: dict[int, dict[Object, tuple[int, Array]]]  # by row: each mesh's vertex count, and some of them
    footfalls: list[Footfall]  # on the frames of the scene
    is_stale: bool  # it is a take that is older than its keys or settings

    def relative_to(self, rest: Rest) -> "Clip":
        """With the poses on the unscaled joints of a rest pose, so that a scale of 1 is a bone's size at rest."""
        return replace(self, poses=self.poses @ (np.linalg.inv(rest.sources) @ rest.frames))


def snapshot_rows(count: int) -> slice:
    return slice(None, None, 1 + count // _SNAPSHOT_VERTICES)


def play_takes(context: Context, cast: Cast, joints: Joints, which: str) -> Work[list[Clip]]:
    rig, settings = cast.rig, settings_of(cast.rig)
    baked = [index for index, take in enumerate(settings.takes) if take.action]
    if which != "ALL" or not baked:
        return [(yield from _play(context, cast, joints, _active_name(rig)))]
    clips = []
    with ExitStack() as undo, keeping_stages():
        undo.callback(context.view_layer.update)
        undo.callback(remember(rig))
        undo.callback(show_take, context, rig, settings.loaded_take)
        for index in baked:
            show_take(context, rig, index)
            if not is_playing_take(rig):
                assign(rig, settings.action)
            clips.append((yield from _play(context, cast, joints, settings.takes[index].name)))
    return clips


def _main_action(rig: Object) -> Action | None:
    """The take, if what is active is only a layer over it."""
    return strip.action if (strip := layered_strip(rig)) else active_action(rig)


def _active_name(rig: Object) -> str:
    """The action's, without the number that Blender adds when two characters have a take of one name."""
    action, take = _main_action(rig), active_take(rig)
    if (
        take
        and action
        and action == take.action
        and take.name != FIRST_TAKE
        and action.name.startswith(take.name + ".")
    ):
        return take.name
    return action.name if action else next((strip.name for strip in playing_strips(rig)), "")


def _span(rig: Object) -> tuple[float, float]:
    """The frames that the animation covers now, however it has been retimed."""
    data: Any = rig.animation_data
    if strip := layered_strip(rig):
        return strip.frame_start, strip.frame_end
    if (action := active_action(rig)) is None:
        if not (strips := playing_strips(rig)):
            raise LmaikError(f"'{rig.name}' has no take to export; press Bake first")
        return min(strip.frame_start for strip in strips), max(strip.frame_end for strip in strips)
    moving = [one for one in bound_curves(data) if one.data_path[:5] == "pose." and len(one.keyframe_points) > 1]
    start, end = action.frame_range[:]
    if moving and _is_left_by_a_bake(action, moving):
        spans = np.array([fcurve.range() for fcurve in _giving_length(rig, action, moving)])
        start, end = spans[:, 0].min(), spans[:, 1].max()
    return data.nla_tweak_strip_time_to_scene(start), data.nla_tweak_strip_time_to_scene(end)


def _giving_length(rig: Object, action: Action, fcurves: list[Any]) -> list[Any]:
    """Once the animator has set a take's range, keys of fingers or props outside it no longer lengthen the clip."""
    settings = settings_of(rig)
    if action != settings.action or (settings.start_follows and settings.end_follows):
        return fcurves
    baked = set(Record(action).channels)
    return [fcurve for fcurve in fcurves if (fcurve.data_path, fcurve.array_index) in baked] or fcurves


def _is_left_by_a_bake(action: Action, fcurves: list[Any]) -> bool:
    """Whether the action's Manual Frame Range is the bake's, which does not follow the keys, and not the animator's."""
    start, end = action.frame_range[:]
    return (start, end) == Record(action).span or any(len(one.keyframe_points) == end - start + 1 for one in fcurves)


def _play(context: Context, cast: Cast, joints: Joints, name: str) -> Work[Clip]:
    scene, (start, end) = context.scene, _span(cast.rig)
    show_carries()  # another action may have been playing
    frames = frame_range(floor(start + 0.01), max(ceil(end - 0.01), floor(start + 0.01)))
    shown = [obj for obj in cast.meshes if obj.type == "MESH" and not obj.hide_viewport]
    morphing = [obj for obj in shown if obj.data.shape_keys and obj.data.shape_keys.animation_data]
    objects = dict.fromkeys(obj for obj, _ in joints.index)
    owners = {obj: _Reader(obj, [bone for owner, bone in joints.index if owner == obj]) for obj in objects}
    body = cast.character.body if cast.character else None
    parts = _Reader(cast.rig, [body.skeleton.names[body.carriers[JOINTS.index(one)]] for one in FEET + TRUNK if body])
    values: dict[Object, list[Array]] = {obj: [] for obj in morphing}

    def read(depsgraph: Depsgraph) -> None:
        for reader in (*owners.values(), parts):
            reader.read(depsgraph)
        for obj, found in values.items():
            blocks = obj.data.shape_keys.evaluated_get(depsgraph).key_blocks
            found.append(np.array([block.value * (not block.mute) for block in blocks]))

    yield from stepping(scene, frames, list({cast.rig, *owners, *morphing}), read, name)
    poses = np.tile(np.eye(4), (len(frames), len(joints.items), 1, 1))
    for obj, reader in owners.items():
        poses[:, [joints.index[obj, bone] for bone in reader.bones]] = reader.poses()

    rows = np.unique(np.linspace(0, len(frames) - 1, 2 * _SNAPSHOTS + 1)[1::2].round().astype(int))
    seen = stepping(scene, frames[rows], shown, lambda depsgraph: {obj: _snapshot(obj, depsgraph) for obj in shown})
    snapshots = dict(zip(rows.tolist(), finish(seen), strict=True)) if shown else {}
    shapes = {
        obj: dict(zip(obj.data.shape_keys.key_blocks.keys(), np.array(found).T, strict=True))
        for obj, found in values.items()
    }
    action = _main_action(cast.rig)
    fps = frame_rate(scene) * scene.render.frame_map_old / scene.render.frame_map_new
    first_values = {obj: {key: float(values[0]) for key, values in keys.items()} for obj, keys in shapes.items()}
    first = Start(int(frames[0]), parts.worlds[0], first_values)
    is_loop = bool(action and action.use_cyclic)
    falls, is_stale = _footfalls(cast.rig), _is_stale(cast.rig, scene)
    return Clip(name, fps, is_loop, first, poses, parts.bones, parts.poses(), shapes, snapshots, falls, is_stale)


def _is_stale(rig: Object, scene: Scene) -> bool:
    """A take from before 0.3.0 cannot tell. One that is linked, or has lost an input, is best left as it is."""
    baked = Record(settings_of(rig).action).reading
    if not (baked.character and is_playing_take(rig)) or is_linked(rig) or describe_missing(rig, scene):
        return False
    return read_scene(rig, scene)._replace(rate=baked.rate) != baked


def _footfalls(rig: Object) -> list[Footfall]:
    """The markers of the action that plays, in a strip that may have been moved or scaled."""
    found, strip = marked_footfalls(action) if (action := _main_action(rig)) else [], layered_strip(rig)
    return [one._replace(frame=round(scene_frame(strip, one.frame))) for one in found]


def _snapshot(obj: Object, depsgraph: Depsgraph) -> tuple[int, Array]:
    evaluated = obj.evaluated_get(depsgraph)
    with mesh_of(evaluated) as mesh:
        points, world = read_vertices(mesh), np.array(evaluated.matrix_world)
    return len(points), transformed(world, points[snapshot_rows(len(points))])


class _Reader:
    """Gathers the world matrices of some of an armature's bones, or with the bone "" of any object, frame by frame."""

    def __init__(self, obj: Object, bones: list[str]) -> None:
        self.bones, self._object = bones, obj
        self._columns = [obj.pose.bones.find(name) for name in bones if name]
        self.worlds: list[Array] = []
        self._poses: list[Array] = []
        self._segments: list[Any] = []
        self._bendy = [
            place for place, name in enumerate(bones) if name and _is_twisted_by_handles(obj.pose.bones[name])
        ]
        self._middles = [
            (self._columns[place], obj.data.bones[bones[place]].bbone_segments // 2) for place in self._bendy
        ]

    def read(self, depsgraph: Depsgraph) -> None:
        evaluated = self._object.evaluated_get(depsgraph)
        self.worlds.append(np.array(evaluated.matrix_world))
        self._poses.append(
            read_matrices(evaluated.pose.bones, "matrix")[self._columns] if self._columns else np.eye(4)[None]
        )
        bones: Any = evaluated.pose.bones[:] if self._bendy else []
        self._segments.append([bones[bone].bbone_segment_matrix(middle).col[2][:3] for bone, middle in self._middles])

    def poses(self) -> Array:
        poses = np.array(self._poses, float)
        if self._bendy:
            bones: Any = self._object.pose.bones[:]
            at_rest = np.array(
                [bones[bone].bbone_segment_matrix(middle, rest=True).col[2][:3] for bone, middle in self._middles]
            )
            now = np.array(self._segments)
            twists = np.arctan2(now[..., 0], now[..., 2]) - np.arctan2(at_rest[:, 0], at_rest[:, 2])
            poses[:, self._bendy, :3, :3] = poses[:, self._bendy, :3, :3] @ from_yaw(twists)  # NumPy 1.24 has no @=
        return np.array(self.worlds)[:, None] @ poses


def _is_twisted_by_handles(bone: Any) -> bool:
    """A Bendy Bone that is only aimed takes its twist from its handles. The file's bone gets that of its middle."""
    kinds = {constraint.type for constraint in bone.constraints}
    return bone.bone.bbone_segments > 1 and bool(kinds) and kinds.isdisjoint({"COPY_TRANSFORMS", "COPY_ROTATION"})
