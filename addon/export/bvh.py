"""BVH: a skeleton whose joints all have the world's axes, and one clip."""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from bpy.types import Context

from ...lmaik_core.maths.euler import to_euler
from ...lmaik_core.maths.rotations import inverse, rotate
from .model import Model, Track
from .options import Options

_POSITIONS, _ROTATIONS, _ORDER = "Xposition Yposition Zposition ", "Zrotation Xrotation Yrotation", (2, 0, 1)


def write(context: Context, model: Model, options: Options, folder: Path, files: dict[str, list[int]]) -> None:
    # Readers expect position channels on the root alone, or on every joint.
    all_slide, order = bool(model.slides[1:].any()), list[int]()
    hierarchy = "\n".join(["HIERARCHY", *_joint(model, 0, all_slide, order)])
    for name, (take,) in files.items():
        _write_file(folder / name, hierarchy, model, model.tracks[take], order, all_slide)


def _joint(model: Model, joint: int, all_slide: bool, order: list[int]) -> Iterator[str]:
    """Its lines and those of the joints under it, which are added to `order` as they come."""
    order.append(joint)
    frames, parent = model.rest.frames, model.parents[joint]
    # Readers disagree on whether a root's position adds to its offset, unless that is zero.
    offset = frames[joint, :3, 3] - frames[parent if parent >= 0 else joint, :3, 3]
    positions = _POSITIONS * (all_slide or parent < 0)
    yield f"{'JOINT' if parent >= 0 else 'ROOT'} " + re.sub(r"[\s{}]", "_", model.bones[joint])
    yield from ("{", "\tOFFSET {:.6f} {:.6f} {:.6f}".format(*offset))
    yield f"\tCHANNELS {6 if positions else 3} {positions}{_ROTATIONS}"
    children = [child for child, above in enumerate(model.parents) if above == joint]
    for child in children:
        yield from (f"\t{line}" for line in _joint(model, child, all_slide, order))
    if not children:
        tail = frames[joint, :3, 1] * model.rest.lengths[joint]
        yield from ("\tEnd Site", "\t{", "\t\tOFFSET {:.6f} {:.6f} {:.6f}".format(*tail), "\t}")
    yield "}"


def _write_file(path: Path, hierarchy: str, model: Model, track: Track, order: list[int], all_slide: bool) -> None:
    axes = model.rest.frames[:, :3, :3]
    parent_axes = np.concatenate([axes, [np.eye(3)]])[model.parents]
    angles = np.degrees(to_euler(parent_axes @ track.transforms.turns @ inverse(axes), _ORDER))
    channels = np.concatenate([rotate(parent_axes, track.transforms.places), angles], axis=-1)
    rows = np.hstack([channels[:, joint, 0 if all_slide or not joint else 3 :] for joint in order])
    header = f"{hierarchy}\nMOTION\nFrames: {len(rows)}\nFrame Time: {1 / track.fps:.7f}"
    np.savetxt(path, rows, "%.6f", header=header, comments="", encoding="utf-8")
