"""BVH: a skeleton whose joints all have the world's axes, and one clip."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from bpy.types import Context

from ...lmaik_core.formats.bvh_frames import format_bvh
from ...lmaik_core.formats.bvh_hierarchy import USUAL_ROTATIONS, Hierarchy
from ...lmaik_core.maths.euler import to_euler
from ...lmaik_core.maths.rotations import inverse, rotate
from .model import Model
from .options import Options, plain_names

_DECIMALS = 6


def write(context: Context, model: Model, options: Options, folder: Path, files: dict[str, list[int]]) -> None:
    names = plain_names(model.bones, r"[\s{}]")
    hierarchy = _hierarchy(model, names)
    joints, channels = hierarchy.columns
    bones = np.array([names.index(name) if name in names else -1 for name in hierarchy.names])
    axes, order = model.rest.frames[:, :3, :3], tuple(channel - 3 for channel in USUAL_ROTATIONS)
    parent_axes = np.concatenate([axes, [np.eye(3)]])[model.parents]
    for name, (take,) in files.items():
        track = model.tracks[take]
        angles = np.degrees(to_euler(parent_axes @ track.transforms.turns @ inverse(axes), order))
        table = np.concatenate([rotate(parent_axes, track.transforms.places), angles[..., np.argsort(order)]], axis=-1)
        values = table[:, bones[joints], channels].round(_DECIMALS)
        (folder / name).write_bytes(format_bvh(hierarchy, values, track.fps))


def _hierarchy(model: Model, names: list[str]) -> Hierarchy:
    hierarchy = Hierarchy.from_skeleton(replace(model.skeleton, names=tuple(names)))
    offsets = hierarchy.offsets.round(_DECIMALS)
    offsets[0] = 0  # readers disagree on whether a root's position adds to any other offset
    # They also expect position channels on the root alone, or on every joint.
    channels = tuple(hierarchy.channels[0] if own and model.slides[1:].any() else own for own in hierarchy.channels)
    return replace(hierarchy, offsets=offsets, channels=channels)
