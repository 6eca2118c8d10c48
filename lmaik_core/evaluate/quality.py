"""How near a bake of a few keys comes to the capture that they were taken from. Lengths are on 83 cm legs."""

from dataclasses import dataclass, replace

import numpy as np

from ..maths.rotations import Array, norm
from ..model import Model
from ..rig.figure import ENDS, FEET, JOINTS, TOES
from ..shot import EFFECTORS, Track
from ..solve import solve
from .experiment import Case

KEY_COUNTS = {"ends": 2, "five": 5, "dense": None}  # of each wrist and ankle; None is every frame


@dataclass(frozen=True)
class Quality:
    key_miss_cm: float  # the mean distance from a key to its joint
    pose_error_cm: float  # the joints' mean distance from the capture
    slide_cm_s: float  # the speed of whichever ankle or toe is stillest
    captured_slide_cm_s: float
    jerk_cm: float  # the joints' mean third difference
    captured_jerk_cm: float


def judge(case: Case, captured: Array, model: Model) -> dict[str, Quality]:
    """For each way of keying a case whose `captured` joints (frames, JOINTS, 3) are known."""
    shot, to_cm, results = case.shot, 100 / case.body.scale, {}
    for name, count in KEY_COUNTS.items():
        keyed = np.unique(np.linspace(0, len(captured) - 1, count or len(captured)).round().astype(int))
        tracks = {end: Track(keyed + shot.frame_start, captured[keyed, JOINTS.index(end)]) for end in EFFECTORS}
        baked = case.body.joints(solve(case.body, replace(shot, tracks=tracks), model))
        errors = norm(baked - captured)[:, : TOES.stop] * to_cm
        slides = (_slide(joints * to_cm) * shot.fps for joints in (baked, captured))
        jerks = (_jerk(joints * to_cm) for joints in (baked, captured))
        results[name] = Quality(float(errors[keyed, ENDS].mean()), float(errors.mean()), *slides, *jerks)
    return results


def _slide(joints: Array) -> float:
    return float(norm(np.diff(joints[:, FEET.start : TOES.stop], axis=0)).min(axis=1).mean())


def _jerk(joints: Array) -> float:
    return float(norm(np.diff(joints[:, : TOES.stop], n=3, axis=0)).mean())
