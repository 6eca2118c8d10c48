"""`lmaik measure`: the descriptors of a clip."""

import json
from dataclasses import asdict, replace
from pathlib import Path

from ..descriptors import measure
from ..errors import LmaikError
from ..evaluate.report import UNITS
from ..formats.bvh import Bvh, read_bvh
from ..formats.files import blame
from ..maths.rotations import inverse
from ..motion import Motion
from .report import say


def run(clip: Path, reference: Path | None, frames: tuple[int | None, int | None], as_json: bool) -> None:
    take = read_bvh(clip)
    motion, body = take.motion(*frames), take.body
    plain = _on_skeleton_of(take, read_bvh(reference), frames) if reference else None
    with blame(clip):
        values = {name: value for name, value in asdict(measure(body, motion, plain)).items() if value is not None}
    if as_json:
        say(json.dumps(values))
        return
    for name, value in values.items():
        say(f"{name[0].upper()} {name:<11}{value:8.2f} {UNITS[name]}")


def _on_skeleton_of(take: Bvh, reference: Bvh, frames: tuple[int | None, int | None]) -> Motion:
    """The reference's motion, turned from the take's rest pose: each file may have found its own among its frames."""
    if (reference.skeleton.names, reference.skeleton.parents) != (take.skeleton.names, take.skeleton.parents):
        raise LmaikError(f"{reference.source}: the reference must have the same joints as {take.source}")
    motion = reference.motion(*frames)
    turns = motion.turns @ reference.rest.rotations @ inverse(take.rest.rotations)
    return replace(motion, skeleton=take.skeleton, turns=turns)
