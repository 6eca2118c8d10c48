"""The character at rest, in Blender's world: its joints, and its meshes with every modifier applied."""

from contextlib import ExitStack
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import bpy
import numpy as np
from bpy.types import Depsgraph, Mesh, Object, Scene

from ...lmaik_core.maths.rotations import Array, from_axes
from ..blender.meshes import read_vertices
from ..blender.transforms import TO_CORE
from .cast import Cast, cage_of, has_geometry
from .joints import Joints
from .stage import new_scene

_USUAL_LENGTH = 0.1  # of an added bone, as a share of the skeleton's size


class Start(NamedTuple):
    """How a take begins. What is keyed rests as it does there, so that a file does not depend on the playhead."""

    frame: int
    world: Array  # (4, 4) of the rig
    shapes: dict[Object, dict[str, float]]  # the values of the shape keys of meshes where those are animated


@dataclass(frozen=True, eq=False)
class Piece:
    """A mesh or a socket."""

    source: Object
    mesh: Mesh | None  # a copy
    world: Array  # (4, 4)
    joint: int  # that carries it, or -1 if it is skinned
    groups: dict[int, int]  # the joint of each vertex group that deforms it
    lost_keys: list[str]  # shape keys under which the modifiers give another number of vertices


@dataclass(frozen=True, eq=False)
class Rest:
    frames: Array  # (joints, 4, 4), unscaled
    lengths: Array
    sources: Array  # (joints, 4, 4): the same as Blender has them, with their objects' scale
    pieces: list[Piece]

    def moved(self, move: Array) -> "Rest":
        pieces = [replace(piece, world=move @ piece.world) for piece in self.pieces]
        size = abs(np.linalg.det(move)) ** (1 / 3)
        return Rest(unscaled(move @ self.frames), self.lengths * size, move @ self.sources, pieces)


def unscaled(matrices: Array) -> Array:
    """Without scale, shear or mirroring, and with the Y axis, along which a bone lies, kept true."""
    result = matrices.copy()
    result[..., :3, :3] = from_axes(matrices[..., :3, 1], matrices[..., :3, 2])[..., [2, 0, 1]]
    return result


def key_vertices(block: Any) -> Array:
    values = np.empty(3 * len(block.data), np.float32)
    block.data.foreach_get("co", values)
    return values.reshape(-1, 3)


def read_rest(scene: Scene, cast: Cast, joints: Joints, start: Start) -> Rest:
    """Makes copies, which the caller removes."""
    copies = {obj: _copy(obj) for obj in (*cast.skins, *cast.props)}
    armatures = {cast.rig, *cast.armatures, *(mount.armature for mount in cast.props.values())}
    stage = new_scene(scene, [*armatures, *copies.values()])
    with ExitStack() as undo:
        for data in {armature.data for armature in armatures}:
            undo.callback(setattr, data, "pose_position", data.pose_position)
            data.pose_position = "REST"
        stage.frame_set(start.frame)  # updating its view layer would also pose the originals
        depsgraph = stage.view_layers[0].depsgraph
        worlds = {
            obj: np.array(copies.get(obj, obj).evaluated_get(depsgraph).matrix_world) for obj in (*armatures, *copies)
        }
        pieces = [_piece(cast, joints, obj, copy, worlds[obj], depsgraph) for obj, copy in copies.items()]
    for piece in (piece for piece in pieces if piece.source in start.shapes and piece.mesh.shape_keys):
        for block in piece.mesh.shape_keys.key_blocks:
            block.value = start.shapes[piece.source][block.name]

    sources, lengths = np.tile(worlds[cast.rig], (len(joints.items), 1, 1)), np.zeros(len(joints.items))
    for (obj, name), joint in joints.index.items():
        sources[joint] = worlds[obj] @ np.array(obj.data.bones[name].matrix_local) if name else worlds[obj]
        lengths[joint] = obj.data.bones[name].length * np.linalg.norm(sources[joint, :3, 1]) if name else 0
        if abs(np.linalg.det(sources[joint])) < 1e-18:  # a prop that is scaled away on this frame
            sources[joint, :3, :3] = np.eye(3)
    lengths[lengths == 0] = _USUAL_LENGTH * np.ptp(sources[:, :3, 3], axis=0).max() or 1
    rest = Rest(unscaled(sources), lengths, sources, pieces)
    if cast.character is None:
        return rest
    # As the solver stands it: sized by its root bone, and without the tilt that a clip left on the object.
    return rest.moved(TO_CORE.T @ cast.character.standing @ np.linalg.inv(worlds[cast.rig]))


def _copy(obj: Object) -> Object:
    copy: Any = obj.copy()
    if obj.type == "EMPTY" and has_geometry(obj):
        copy = bpy.data.objects.new(obj.name, bpy.data.meshes.new(obj.name))
        copy.constraints.new("COPY_TRANSFORMS").target = obj
    elif obj.type == "MESH":
        obj.update_from_editmode()
        copy.data = obj.data.copy()
        if copy.data.shape_keys:
            copy.data.shape_keys.animation_data_clear()
            copy.show_only_shape_key = False
    if copy.animation_data and obj.hide_viewport:
        copy.animation_data_clear()  # which may be what hides it
    copy.hide_viewport = False
    if copy.type == "MESH" and (obj.type == "EMPTY" or any(one.type == "NODES" for one in obj.modifiers)):
        _realize_instances(copy, obj.instance_collection if obj.type == "EMPTY" else None)
    if (cage := cage_of(obj)) and not obj.find_armature():
        _borrow_weights(copy, cage)
    return copy


def _realize_instances(obj: Any, collection: Any) -> None:
    """A mesh that is made from an object holds none of its instances, unless they are made real first."""
    tree: Any = bpy.data.node_groups.new("LMA-IK", "GeometryNodeTree")
    for way in ("INPUT", "OUTPUT"):
        tree.interface.new_socket("Geometry", in_out=way, socket_type="NodeSocketGeometry")
    first = "GeometryNodeCollectionInfo" if collection else "NodeGroupInput"
    source, realize, output = map(tree.nodes.new, (first, "GeometryNodeRealizeInstances", "NodeGroupOutput"))
    if collection:
        source.inputs[0].default_value = collection
    tree.links.new(source.outputs[0], realize.inputs[0])
    tree.links.new(realize.outputs[0], output.inputs[0])
    obj.modifiers.new("Realize", "NODES").node_group = tree


def _borrow_weights(obj: Any, cage: Object) -> None:
    for group in cage.vertex_groups:
        if group.name not in obj.vertex_groups:
            obj.vertex_groups.new(name=group.name)
    transfer = obj.modifiers.new("Weights", "DATA_TRANSFER")
    transfer.object, transfer.use_vert_data, transfer.data_types_verts = cage, True, {"VGROUP_WEIGHTS"}
    transfer.vert_mapping = "POLYINTERP_NEAREST"


def _piece(cast: Cast, joints: Joints, obj: Object, copy: Object, world: Array, depsgraph: Depsgraph) -> Piece:
    if not has_geometry(obj):
        return Piece(obj, None, world, joints.carriers[obj], {}, [])
    mesh, lost_keys = _applied(obj, copy, depsgraph)
    for index, slot in enumerate(obj.material_slots):
        if slot.link == "OBJECT" and index < len(mesh.materials):
            mesh.materials[index] = slot.material
    holder = bpy.data.objects.new(obj.name, mesh)  # only an object shows a mesh's vertex groups
    names, armature = [group.name for group in holder.vertex_groups], cast.skins.get(obj)
    deforming = {bone.name for bone in armature.data.bones if bone.use_deform} if armature else set()
    groups = {group: joints.index[armature, name] for group, name in enumerate(names) if armature and name in deforming}
    return Piece(obj, mesh, world, joints.carriers.get(obj, -1), groups, lost_keys)


def _applied(obj: Object, copy: Object, depsgraph: Depsgraph) -> tuple[Mesh, list[str]]:
    """Blender applies no modifier to a mesh with shape keys, so the stack is run once for each key."""

    def evaluated() -> Any:
        depsgraph.update()
        return copy.evaluated_get(depsgraph)

    keys: Any = copy.data.shape_keys if obj.type == "MESH" else None
    blocks = list(keys.key_blocks[1:]) if keys and keys.use_relative else []
    for block in blocks:
        block.slider_min, block.slider_max, block.value, block.mute = 0, 1, 0, False
    mesh = bpy.data.meshes.new_from_object(evaluated(), preserve_all_data_layers=True, depsgraph=depsgraph)
    holder, lost = bpy.data.objects.new(obj.name, mesh), []
    if mesh.shape_keys:
        holder.shape_key_clear()
    if blocks:
        holder.shape_key_add(name=keys.key_blocks[0].name)
    for block in blocks:
        block.value = 1
        shape, original = read_vertices(evaluated().data), obj.data.shape_keys.key_blocks[block.name]
        block.value = 0
        if len(shape) != len(mesh.vertices):
            lost.append(block.name)
            continue
        new = holder.shape_key_add(name=block.name, from_mix=False)
        new.data.foreach_set("co", shape.reshape(-1))
        new.slider_min, new.slider_max = original.slider_min, original.slider_max
        new.value = original.value * (not original.mute)
    return mesh, lost
