"""The safetensors format: the length of a JSON header, the header, and then each array's bytes.

Its own package is compiled, which the portable zip may not be, and Blender 4.3.0 does not unpack that package's wheel.
"""

import json
from collections.abc import Mapping

import numpy as np

from ..maths.rotations import Array

_LENGTH_BYTES = 8
_METADATA = "__metadata__"
_TYPES = {"F16": "<f2", "F32": "<f4", "F64": "<f8"}


def unpack(contents: bytes) -> tuple[dict[str, str], dict[str, Array]]:
    """The metadata and the arrays. Other contents raise the built-in error of whichever step they fail."""
    header_end = _LENGTH_BYTES + int.from_bytes(contents[:_LENGTH_BYTES], "little")
    entries, data = json.loads(contents[_LENGTH_BYTES:header_end]), memoryview(contents)[header_end:]
    metadata, tensors, position = entries.pop(_METADATA), {}, 0
    for name, entry in sorted(entries.items(), key=lambda item: item[1]["data_offsets"]):
        start, end = entry["data_offsets"]
        if not position == start <= end:
            raise ValueError("the arrays overlap or leave a gap")
        tensors[name], position = np.frombuffer(data[start:end], _TYPES[entry["dtype"]]).reshape(entry["shape"]), end
    if position != len(data):
        raise ValueError("the file is not as long as its arrays")
    return metadata, tensors


def pack_halves(metadata: Mapping[str, str], tensors: Mapping[str, Array]) -> bytes:
    """A file that holds the arrays in half precision."""
    entries: dict[str, object] = {_METADATA: metadata}
    data = bytearray()
    for name, values in sorted(tensors.items()):
        start = len(data)
        data += values.astype(_TYPES["F16"]).tobytes()
        entries[name] = {"dtype": "F16", "shape": values.shape, "data_offsets": [start, len(data)]}
    header = json.dumps(entries, separators=(",", ":")).encode()
    header += b" " * (-len(header) % _LENGTH_BYTES)  # so that the arrays are aligned
    return len(header).to_bytes(_LENGTH_BYTES, "little") + header + data
