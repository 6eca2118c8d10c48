"""FBX. Blender's exporter would step through every bone on every frame, so the clips are written here, from arrays."""

from collections import Counter
from collections.abc import Iterator
from importlib import import_module
from itertools import compress, count
from pathlib import Path
from typing import Any, NamedTuple

import bpy
import numpy as np
from bpy.types import Context

from ...lmaik_core.maths.euler import to_euler
from ...lmaik_core.maths.rotations import Array
from .model import Model, Track, stand_in_scene
from .options import Options
from .stage import exporting
from .textures import plain_colours

_EXPORTER = "io_scene_fbx"
_SETTINGS: dict[str, Any] = {
    "object_types": {"ARMATURE", "MESH", "EMPTY"},
    "apply_scale_options": "FBX_SCALE_ALL",  # the unit goes into the file's header, and no node is scaled
    "use_space_transform": False,  # the model is in the file's axes already
    "use_mesh_modifiers": False,
    "mesh_smooth_type": "FACE",  # Unreal warns of a file without smoothing groups
    "add_leaf_bones": False,
    "bake_anim": False,
    "path_mode": "COPY",
    "embed_textures": True,
}
_TICKS = 46_186_158_000  # in a second
_LINEAR_KEYS = 0x6104
_DEFAULT_TANGENTS = np.array([0, 0, 218434821, 0], np.int32).view(np.float32)  # two packed weights of a third
_CLASS = b"\x00\x01"  # between an object's name and its class
_ADD = {
    "B": "bool", "C": "char", "Z": "int8", "Y": "int16", "I": "int32", "L": "int64", "F": "float32", "D": "float64",
    "R": "bytes", "S": "string", "b": "bool_array", "c": "byte_array", "i": "int32_array", "l": "int64_array",
    "f": "float32_array", "d": "float64_array",
}  # fmt: skip


class _Node(NamedTuple):
    """The same fields as Blender's parser gives."""

    id: bytes
    props: list[Any]
    props_type: bytes
    elems: list[Any]


def _node(name: str, kinds: str, *values: Any, children: Any = ()) -> _Node:
    props = [value.encode() if isinstance(value, str) else value for value in values]
    return _Node(name.encode(), props, kinds.encode(), list(children))


def write(context: Context, model: Model, options: Options, folder: Path, files: dict[str, list[int]]) -> None:
    scene, base = stand_in_scene(context, model), folder / next(iter(files))
    scene.unit_settings.system, scene.unit_settings.scale_length = "METRIC", options.target.fbx_unit
    axes: Any = {"axis_up": "Z", "axis_forward": "Y"} if options.target.is_fbx_z_up else {}
    with exporting(context, scene, _EXPORTER), plain_colours(model.rest):
        bpy.ops.export_scene.fbx(filepath=str(base), **_SETTINGS, **axes)
    encoder = import_module(f"{_EXPORTER}.encode_bin")
    still, version = import_module(f"{_EXPORTER}.parse_fbx").parse(str(base))
    for name, takes in files.items():
        root = _animated(still, model, [model.tracks[take] for take in takes])
        encoder.write(str(folder / name), _encoded(encoder, root, model), version)


def _encoded(encoder: Any, node: Any, model: Model) -> Any:
    element = encoder.FBXElem(node.id)
    for value, kind in zip(node.props, node.props_type.decode(), strict=True):
        named = (
            model.renamed(value.decode("utf-8", "surrogateescape")).encode("utf-8", "surrogateescape")
            if kind == "S"
            else value
        )
        getattr(element, f"add_{_ADD[kind]}")(named)
    element.elems = [_encoded(encoder, child, model) for child in node.elems]
    return element


def _animated(still: Any, model: Model, tracks: list[Track]) -> _Node:
    sections = {node.id.decode(): _Node(node.id, node.props, node.props_type, list(node.elems)) for node in still.elems}
    clips = _Clips(sections["Objects"].elems, sections["Connections"].elems, model)
    for track in tracks:
        sections["Takes"].elems.append(clips.add(track))
    counts = Counter(node.id for node in clips.objects)
    definitions = sections["Definitions"].elems
    definitions[:] = [
        _node("Count", "I", node.props[0] + len(clips.objects)) if node.id == b"Count" else node for node in definitions
    ]
    definitions += [
        _node("ObjectType", "S", kind, children=[_node("Count", "I", number)]) for kind, number in counts.items()
    ]
    sections["Objects"].elems.extend(clips.objects)
    sections["Connections"].elems.extend(clips.connections)
    return _node("", "", children=sections.values())


class _Clips:
    """The objects and connections that animate a file's bones and shape keys."""

    def __init__(self, objects: list[Any], connections: list[Any], model: Model) -> None:
        self.objects: list[_Node] = []
        self.connections: list[_Node] = []
        self._model = model
        names = {node.props[0]: node.props[1].partition(_CLASS)[0].decode() for node in objects}
        self._ids = (number for number in count(1_000_000) if number not in names)
        self._bones = {
            names[node.props[0]]: node.props[0]
            for node in objects
            if node.id == b"Model" and node.props[2] == b"LimbNode"
        }
        parent = {link.props[1]: link.props[2] for link in connections}
        channels = [node.props[0] for node in objects if node.props[2] == b"BlendShapeChannel"]
        self._shapes = {(names[parent[parent[channel]]], names[channel]): channel for channel in channels}

    def add(self, track: Track) -> _Node:
        """Returns the clip's entry for the list of takes."""
        times = np.round(np.arange(len(track.transforms.places)) * (_TICKS / track.fps)).astype(np.int64)
        stop = int(times[-1])
        spans = {"LocalStart": 0, "LocalStop": stop, "ReferenceStart": 0, "ReferenceStop": stop}
        ends = [_node("P", "SSSSL", name, "KTime", "Time", "", time) for name, time in spans.items()]
        stack = self._object("AnimationStack", track.name, "AnimStack", [_node("Properties70", "", children=ends)])
        layer = self._object("AnimationLayer", track.name, "AnimLayer", [])
        self.connections.append(_node("C", "SLL", "OO", layer, stack))
        for target, path, name, curves in self._channels(track):
            defaults = [
                _node("P", "SSSSD", axis, "Number", "", "A", float(values[0])) for axis, values in curves.items()
            ]
            group = self._object(
                "AnimationCurveNode", name, "AnimCurveNode", [_node("Properties70", "", children=defaults)]
            )
            self.connections += [_node("C", "SLL", "OO", group, layer), _node("C", "SLLS", "OP", group, target, path)]
            for axis, values in curves.items():
                curve = self._object("AnimationCurve", "", "AnimCurve", _keys(times, values))
                self.connections.append(_node("C", "SLLS", "OP", curve, group, axis))
        lengths = [_node(name, "LL", 0, stop) for name in ("LocalTime", "ReferenceTime")]
        return _node("Take", "S", track.name, children=[_node("FileName", "S", f"{track.name}.tak"), *lengths])

    def _channels(self, track: Track) -> Iterator[tuple[int, str, str, dict[str, Array]]]:
        places, turns, scales = track.transforms
        angles = np.degrees(to_euler(turns, (2, 1, 0)))[..., ::-1]
        for joint, bone in enumerate(self._model.bones):
            needed = (self._model.slides[joint], True, self._model.grows[joint])
            for path, values in compress((("Translation", places), ("Rotation", angles), ("Scaling", scales)), needed):
                curves = {f"d|{axis}": values[:, joint, column] for column, axis in enumerate("XYZ")}
                yield self._bones[bone], f"Lcl {path}", path[0], curves
        for piece, shapes in track.shapes.items():
            for name, values in shapes.items():
                if channel := self._shapes.get((self._model.stand_in_name(piece), name)):
                    yield channel, "DeformPercent", "DeformPercent", {"d|DeformPercent": 100 * values}

    def _object(self, kind: str, name: str, class_name: str, children: list[_Node]) -> int:
        number = next(self._ids)
        self.objects.append(
            _node(kind, "LSS", number, name.encode() + _CLASS + class_name.encode(), "", children=children)
        )
        return number


def _keys(times: Array, values: Array) -> list[_Node]:
    rows = [0, -1][: len(values)] if np.ptp(values) < 1e-6 else slice(None)
    times = times[rows]
    return [
        _node("Default", "D", float(values[0])),
        _node("KeyVer", "I", 4008),
        _node("KeyTime", "l", times),
        _node("KeyValueFloat", "f", values[rows].astype(np.float32)),
        _node("KeyAttrFlags", "i", np.array([_LINEAR_KEYS], np.int32)),
        _node("KeyAttrDataFloat", "f", _DEFAULT_TANGENTS),
        _node("KeyAttrRefCount", "i", np.array([len(times)], np.int32)),
    ]
