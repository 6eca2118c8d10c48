"""What goes into the file, in its own axes and units: local transforms, and a scene for Blender's exporter."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import bpy
import numpy as np
from bpy.types import Context, Scene
from mathutils import Matrix

from ...lmaik_core.maths.rotations import Array, inverse, norm
from ...lmaik_core.rig.skeleton import Skeleton
from ..blender.new_armature import add_armature
from ..blender.transforms import TO_CORE
from .clips import Clip
from .joints import Joints
from .options import Options, track_names, unique_name
from .rest import Piece, Rest, unscaled
from .stage import new_scene, working_on

_ROUNDING = 2e-5  # of a scale, or of the skeleton's size: Blender's own noise
_SHEAR = 1e-3


class Transforms(NamedTuple):
    """Of each joint relative to its parent: (frames, joints, ...)."""

    places: Array
    turns: Array
    scales: Array


@dataclass(frozen=True, eq=False)
class Track:
    name: str
    fps: float
    transforms: Transforms
    shapes: dict[int, dict[str, Array]]  # by piece


@dataclass(frozen=True, eq=False)
class Model:
    name: str
    bones: list[str]
    parents: list[int]
    rest: Rest
    at_rest: Transforms
    piece_names: list[str]
    tracks: list[Track]

    @property
    def skeleton(self) -> Skeleton:
        heads, ways = self.rest.frames[:, :3, 3], self.rest.frames[:, :3, 1]
        return Skeleton(tuple(self.bones), tuple(self.parents), heads, heads + ways * self.rest.lengths[:, None])

    # A channel that any clip needs is in all of them, or an engine would keep the last clip's value.
    @cached_property
    def slides(self) -> Array:
        """Which joints need translation curves. An engine looks for root motion on the first."""
        size = np.ptp(self.rest.frames[:, :3, 3], axis=0).max()
        strays = [abs(track.transforms.places - self.at_rest.places).max(axis=(0, 2)) for track in self.tracks]
        return (np.max(strays, axis=0) > _ROUNDING * size) | (np.arange(len(self.bones)) == 0)

    @cached_property
    def grows(self) -> Array:
        """Which joints need scale curves."""
        return np.any([(track.transforms.scales != 1).any(axis=(0, 2)) for track in self.tracks], axis=0)

    def stand_in_name(self, piece: int) -> str:
        """Blender would number a copy that had its original's name, so the file gets those names afterwards."""
        return f"lmaik-export-{piece + 1}-"

    def renamed(self, text: str) -> str:
        """Any name from the exporter's file, with the user's in place of a stand-in's."""
        for piece, name in enumerate([self.name, *self.piece_names], -1) if "lmaik-export-" in text else ():
            text = text.replace(self.stand_in_name(piece), name)
        return text


def build_model(scene: Scene, name: str, joints: Joints, rest: Rest, clips: list[Clip], options: Options) -> Model:
    """Every node comes out with a scale of 1 at rest, and the armature's own with no turn."""
    engine, is_fbx = options.target, options.suffix == ".fbx"
    size = 1 if options.suffix == ".bvh" else scene.unit_settings.scale_length / (engine.fbx_unit if is_fbx else 1)
    is_y_up = options.suffix == ".bvh" or (is_fbx and not engine.is_fbx_z_up)  # glTF's exporter turns it by itself
    space = np.diag([size, size, size, 1]) @ (TO_CORE if is_y_up else np.eye(4))
    rest, unsize = rest.moved(space), np.diag([1 / size] * 3 + [1])
    poses = [space @ clip.poses @ unsize for clip in clips]
    # A root has the file's own axes, as engines read its turn as a heading, and its travel along those axes.
    if options.is_for_game or joints.items[0].source is None:
        square = np.linalg.inv(rest.frames[0]) @ (TO_CORE.T if options.suffix.startswith(".gl") else np.eye(4))
        # Blender's FBX importer would connect hips that are exactly over it, and then ignore their travel.
        square[0, 3] += _ROUNDING * rest.lengths[0]
        rest.frames[0] = rest.frames[0] @ square
        for one in poses:
            one[:, 0] = one[:, 0] @ square

    taken = {joint.name.casefold() for joint in joints.items} if options.is_for_game else set()
    names = [
        unique_name(given, taken) for given in (engine.armature_name or name, *(one.source.name for one in rest.pieces))
    ]
    clip_names = track_names(options, [(clip.name, clip.is_loop) for clip in clips])
    tracks = [
        Track(
            clip_name,
            clip.fps,
            _local(pose, joints.parents, may_scale=options.suffix != ".bvh"),
            {place: clip.shapes[one.source] for place, one in enumerate(rest.pieces) if one.source in clip.shapes},
        )
        for clip, pose, clip_name in zip(clips, poses, clip_names, strict=True)
    ]
    at_rest = _local(rest.frames[None], joints.parents, may_scale=False)
    return Model(names[0], [joint.name for joint in joints.items], joints.parents, rest, at_rest, names[1:], tracks)


def _local(poses: Array, parents: list[int], *, may_scale: bool) -> Transforms:
    """A file has no shear, so a bone's uneven scale is kept only where its children inherit that."""
    sizes, rigid = norm(inverse(poses[..., :3, :3])), unscaled(poses)[..., :3, :3]
    is_gone = sizes.min(axis=-1) < 1e-6
    rigid[is_gone], sizes = np.eye(3), np.maximum(sizes, 1e-6)
    keeps_shape = np.ptp(sizes, axis=-1).max(axis=0) > _SHEAR
    above = np.array(parents)
    for child in np.flatnonzero(keeps_shape[above] & (above >= 0)):
        linear = inverse(rigid[:, above[child]]) @ poses[:, child, :3, :3] / sizes[:, above[child], :, None]
        squares = inverse(linear) @ linear
        keeps_shape[above[child]] &= abs(squares[:, (0, 0, 1), (1, 2, 2)]).max() < _SHEAR
    even = sizes.prod(axis=-1, keepdims=True) ** (1 / 3)
    held = rigid * np.where(keeps_shape[:, None], sizes, even)[..., None, :] if may_scale else rigid
    inherits = may_scale & keeps_shape[above] & (above >= 0)
    for joint in np.flatnonzero(inherits):
        held[:, joint] = poses[:, joint, :3, :3]  # the shear that it has is what its parent gives it

    is_top = (above < 0)[:, None]
    undo = np.where(is_top[..., None], np.eye(3), np.linalg.inv(held)[:, above])
    heads = poses[..., :3, 3]
    places = (undo @ (heads - np.where(is_top, 0, heads[:, above]))[..., None])[..., 0]
    linear = undo @ held
    scales = norm(inverse(linear))
    return Transforms(places, unscaled(linear), np.where(abs(scales - 1) < _ROUNDING, 1, scales))


def stand_in_scene(context: Context, model: Model) -> Scene:
    """The model at rest. It uses up the model's meshes."""
    scene = new_scene(context.scene, [])
    scene.render.fps = max(round(model.tracks[0].fps), 1)
    scene.render.fps_base = scene.render.fps / model.tracks[0].fps
    with working_on(context, scene, mode="OBJECT"):
        armature = add_armature(context, model.stand_in_name(-1), model.skeleton, model.rest.frames[:, :3, 2])
    for place, piece in enumerate(model.rest.pieces):
        scene.collection.objects.link(_stand_in(model, armature, piece, model.stand_in_name(place)))
    return scene


def _stand_in(model: Model, armature: Any, piece: Piece, name: str) -> Any:
    obj: Any = bpy.data.objects.new(name, piece.mesh)
    obj.parent, frame = armature, np.eye(4)
    if piece.joint >= 0:
        frame, bone = unscaled(piece.world), armature.data.bones[model.bones[piece.joint]]
        obj.parent_type, obj.parent_bone = "BONE", bone.name
        tail = bone.matrix_local @ Matrix.Translation((0, bone.length, 0))
        obj.matrix_basis = tail.inverted() @ Matrix(frame.tolist())
    else:
        obj.modifiers.new("Armature", "ARMATURE").object = armature
    if piece.mesh:
        piece.mesh.name = name
        piece.mesh.transform(Matrix((np.linalg.inv(frame) @ piece.world).tolist()), shape_keys=True)
        if np.linalg.det(piece.world) < 0:
            piece.mesh.flip_normals()
        groups = list(obj.vertex_groups)
        for index, group in enumerate(groups):  # an exporter takes any group that has a bone's name for weights
            if index not in piece.groups or group.name != model.bones[piece.groups[index]]:
                group.name = f"{name}{index}"
        for index, joint in piece.groups.items():
            groups[index].name = model.bones[joint]
    return obj
