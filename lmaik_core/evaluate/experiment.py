"""Baking each shot with each slider low and high, and measuring the takes."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ..descriptors import Descriptors, measure
from ..errors import LmaikError
from ..formats.bvh import read_bvh
from ..formats.shot_file import read_shot
from ..learned.model import PARTS
from ..maths.rotations import Array, norm
from ..model import Model
from ..motion import Motion
from ..rig.body import JOINTS, Body
from ..shot import EFFECTORS, SLIDERS, Shot, Style, Track
from ..solve import solve

LEVELS = {"low": 0.1, "high": 0.9}
ABLATIONS = {"networks": PARTS[:2]} | {part: (part,) for part in PARTS}
SHOTS = Path(__file__).with_name("shots")

_WINDOW_SECONDS = 49 / 24  # the paper's 50 frames

Setting = tuple[str, str]  # a slider, and "low" or "high"
Scores = dict[Setting, Descriptors]


@dataclass(frozen=True, eq=False)
class Case:
    name: str
    body: Body
    shot: Shot
    captured: Array | None = None  # (frames, JOINTS, 3), if the keys were taken from a clip


def case_from_shot(path: Path) -> Case:
    file = read_shot(path)
    return Case(path.stem, file.body, file.shot)


def case_from_clip(path: Path, name: str) -> Case:
    """The middle two seconds of a clip, keyed as in the paper: the wrists and ankles, first frame and last."""
    clip = read_bvh(path)
    joints = clip.body.joints(clip.motion())[1:]  # the first frame of capture is often a calibration pose
    span = min(round(_WINDOW_SECONDS * clip.fps), len(joints) - 1)
    if span < clip.fps / 2:
        raise LmaikError(f"{path}: shorter than half a second")
    frames = (len(joints) - 1 - span) // 2 + np.array([0, span])
    tracks = {effector: Track(frames + 2, joints[frames, JOINTS.index(effector)]) for effector in EFFECTORS}
    return Case(
        name,
        clip.body,
        Shot(tracks, int(frames[0]) + 2, int(frames[1]) + 2, clip.fps),
        joints[frames[0] : frames[1] + 1],
    )


def run_case(case: Case, model: Model) -> tuple[dict[Setting, Motion], Scores]:
    """The eight takes, each with one slider moved, and their descriptors. R is measured from the default take."""
    plain, takes = solve(case.body, replace(case.shot, style=Style()), model), _takes(case, model)
    return takes, {setting: measure(case.body, take, plain) for setting, take in takes.items()}


def shifts(case: Case, takes: dict[Setting, Motion], model: Model) -> Array:
    """(sliders, 1 + ABLATIONS): the cm by which each moves the joints, and the same through some parts alone."""

    def apart(takes: dict[Setting, Motion], slider: str) -> float:
        low, high = (case.body.joints(takes[slider, level]) for level in LEVELS)
        return float(norm(high - low).mean()) * 100 / case.body.scale

    alone = [_takes(case, model.styled_only_by(*parts)) for parts in ABLATIONS.values()]
    return np.array([[apart(each, slider) for each in (takes, *alone)] for slider in SLIDERS])


def _takes(case: Case, model: Model) -> dict[Setting, Motion]:
    return {
        (slider, level): solve(case.body, replace(case.shot, style=Style(**{slider: value})), model)
        for slider in SLIDERS
        for level, value in LEVELS.items()
    }
