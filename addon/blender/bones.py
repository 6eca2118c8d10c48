"""An armature's bones, read in bulk."""

import zlib
from functools import lru_cache
from typing import Any

import bpy
import numpy as np
from bpy.types import Object

from ...lmaik_core.maths.rotations import Array


@lru_cache(maxsize=4096)
def bone_path(name: str) -> str:
    """The start of a pose bone's data paths."""
    return f'pose.bones["{bpy.utils.escape_identifier(name)}"].'


def read_matrices(bones: Any, name: str) -> Array:
    values = np.empty((len(bones), 4, 4), np.float32)
    bones.foreach_get(name, values.reshape(-1))
    return values.swapaxes(1, 2)  # Blender stores columns


def mode_numbers(rig: Object) -> list[int]:
    """Blender's number for the rotation mode of each pose bone."""
    modes = np.empty(len(rig.pose.bones), np.int32)
    rig.pose.bones.foreach_get("rotation_mode", modes)
    return modes.tolist()


def rest_checksum(rig: Object) -> int:
    return zlib.crc32(rounded(read_matrices(rig.data.bones, "matrix_local")).tobytes())


def rounded(values: Any) -> Any:
    """Blender rounds matrices anew on leaving Edit Mode."""
    return values.round(4) + 0.0  # no minus zero


def owner_path(path: str) -> str:
    """The `bone_path` that a transform's data path starts with."""
    return path.rpartition(".")[0] + "."
