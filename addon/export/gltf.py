"""glTF. Blender's exporter writes the character at rest, and the clips are added to its file from arrays."""

import json
import struct
from copy import deepcopy
from pathlib import Path
from typing import Any
from urllib.parse import quote

import bpy
import numpy as np
from bpy.types import Context

from ...lmaik_core.maths.rotations import Array, continuous, rotate, to_quaternion
from ..blender.transforms import TO_CORE
from .model import Model, Track, stand_in_scene
from .options import Options
from .stage import exporting

_SETTINGS: dict[str, Any] = {
    "use_active_scene": True,
    "export_animations": False,
    "export_influence_nb": 8,  # as many as Godot reads; a subdivided skin has more than the usual four
}
_FLOAT = 5126
_TYPES = {1: "SCALAR", 3: "VEC3", 4: "VEC4"}
_HEADER, _CHUNK = struct.Struct("<4sII"), struct.Struct("<I4s")


def write(context: Context, model: Model, options: Options, folder: Path, files: dict[str, list[int]]) -> None:
    is_binary, base = options.suffix == ".glb", folder / f"{model.stand_in_name(-1)}{options.suffix}"
    with exporting(context, stand_in_scene(context, model), "io_scene_gltf2"):
        container = "GLB" if is_binary else "GLTF_SEPARATE"
        bpy.ops.export_scene.gltf(filepath=str(base), export_format=container, **_SETTINGS)
    still, data = _take_glb(base) if is_binary else _take_gltf(base)
    for name, takes in files.items():
        clips = _Clips(deepcopy(still), data, model)
        document = clips.document | {"animations": [clips.add(model.tracks[take]) for take in takes]}
        document["buffers"] = [{"byteLength": len(clips.data)}]
        _tidy(document, model)
        (_write_glb if is_binary else _write_gltf)(folder / name, document, bytes(clips.data))


def _tidy(document: Any, model: Model) -> None:
    for item in (item for kind in ("nodes", "meshes", "skins") for item in document.get(kind, ())):
        item["name"] = model.renamed(item["name"])
    nodes, (scene,) = document["nodes"], document["scenes"]
    scene["name"] = model.name
    # A skinned mesh ignores its parents, so the validator wants it to have none.
    skinned = [index for index, node in enumerate(nodes) if "skin" in node and index not in scene["nodes"]]
    scene["nodes"] += skinned
    for node in (node for node in nodes if "children" in node):
        node["children"] = [child for child in node["children"] if child not in skinned]


class _Clips:
    def __init__(self, document: Any, data: bytes, model: Model) -> None:
        self.document, self.data, self._model = document, bytearray(data + bytes(-len(data) % 4)), model
        self._nodes = {node["name"]: index for index, node in enumerate(document["nodes"])}

    def add(self, track: Track) -> dict[str, Any]:
        model, (places, turns, scales) = self._model, (values.copy() for values in track.transforms)
        tops, y_up = np.array(model.parents) < 0, TO_CORE[:3, :3]
        places[:, tops], turns[:, tops] = rotate(y_up, places[:, tops]), y_up @ turns[:, tops]
        quaternions = continuous(to_quaternion(turns))[..., [1, 2, 3, 0]]
        channels = []
        for joint, node in enumerate(self._nodes[bone] for bone in model.bones):
            channels.append((node, "rotation", quaternions[:, joint]))
            channels += [(node, "translation", places[:, joint])] * int(model.slides[joint])
            channels += [(node, "scale", scales[:, joint])] * int(model.grows[joint])
        for piece, shapes in track.shapes.items():
            node = self._nodes[model.stand_in_name(piece)]
            mesh = self.document["meshes"][self.document["nodes"][node]["mesh"]]
            if names := mesh.get("extras", {}).get("targetNames"):
                channels.append((node, "weights", np.column_stack([shapes[name] for name in names])))

        times, ends = np.arange(len(places))[:, None] / track.fps, [0, -1][: len(places)]
        inputs: dict[int, int] = {}
        samplers = []
        for _, path, values in channels:
            rows = ends if np.ptp(values, axis=0).max() < 1e-6 else slice(None)
            if len(times[rows]) not in inputs:
                inputs[len(times[rows])] = self._accessor(times[rows], bounded=True)
            output = self._accessor(values[rows].reshape(-1, 1) if path == "weights" else values[rows])
            samplers.append({"input": inputs[len(times[rows])], "output": output})
        targets = [{"sampler": n, "target": {"node": node, "path": path}} for n, (node, path, _) in enumerate(channels)]
        return {"name": track.name, "channels": targets, "samplers": samplers}

    def _accessor(self, values: Array, *, bounded: bool = False) -> int:
        values = values.astype("<f4")
        views, accessors = (self.document.setdefault(kind, []) for kind in ("bufferViews", "accessors"))
        views.append({"buffer": 0, "byteOffset": len(self.data), "byteLength": values.nbytes})
        self.data += values.tobytes()
        kind = {"componentType": _FLOAT, "count": len(values), "type": _TYPES[values.shape[1]]}
        bounds = {"min": values.min(axis=0).tolist(), "max": values.max(axis=0).tolist()} if bounded else {}
        accessors.append({"bufferView": len(views) - 1, **kind, **bounds})
        return len(accessors) - 1


def _take_glb(path: Path) -> tuple[Any, bytes]:
    """Read it and remove it."""
    content, start = path.read_bytes(), _HEADER.size + _CHUNK.size
    path.unlink()
    stop = start + _CHUNK.unpack_from(content, _HEADER.size)[0]
    return json.loads(content[start:stop]), content[stop + _CHUNK.size :]


def _take_gltf(path: Path) -> tuple[Any, bytes]:
    buffer = path.with_suffix(".bin")
    document, data = json.loads(path.read_bytes()), buffer.read_bytes() if buffer.exists() else b""
    path.unlink()
    buffer.unlink(missing_ok=True)
    return document, data


def _write_glb(path: Path, document: Any, data: bytes) -> None:
    text = json.dumps(document, separators=(",", ":")).encode()
    text += b" " * (-len(text) % 4)
    chunks = _CHUNK.pack(len(text), b"JSON") + text + _CHUNK.pack(len(data), b"BIN\0") + data
    path.write_bytes(_HEADER.pack(b"glTF", 2, _HEADER.size + len(chunks)) + chunks)


def _write_gltf(path: Path, document: Any, data: bytes) -> None:
    buffer = path.with_suffix(".bin")
    document["buffers"][0]["uri"] = quote(buffer.name)
    buffer.write_bytes(data)
    path.write_text(json.dumps(document, indent=1), encoding="utf-8")
