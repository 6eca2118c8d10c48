"""Measure the built-in manners from the clips that lmaik_core/manners/built_in/clips.toml lists.

python -m tools.make_manners CAPTURE_FOLDER
"""

import argparse
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from lmaik_core.formats.bvh import read_bvh
from lmaik_core.manners.clip import manner_from_motion
from lmaik_core.manners.library import CLIPS, FOLDER
from lmaik_core.manners.manner import Manner, posture_difference, posture_with
from lmaik_core.maths.rotations import from_rotvec, to_rotvec
from lmaik_core.rig.figure import CHEST, JOINT_PARENTS, JOINTS, SEGMENTS


def with_descendants(segment: int) -> list[int]:
    children = [child for child in range(SEGMENTS) if JOINT_PARENTS[child] == segment]
    return [segment, *(below for child in children for below in with_descendants(child))]


ARM_SEGMENTS = [*with_descendants(JOINTS.index("left_clavicle")), *with_descendants(JOINTS.index("right_clavicle"))]


@cache
def measured(path: Path, *frames: int) -> Manner:
    clip = read_bvh(path)
    return manner_from_motion(clip.body, clip.motion(*frames))


def make(capture: Path, entry: dict[str, Any]) -> Manner:
    """What sets a clip apart from its performer's plain walk, put on the clean walk."""
    manner = measured(capture / entry["clip"], *entry.get("frames", ()))
    if "steps" in entry:
        stepping = measured(capture / entry["steps"])
        swing = stepping.swing.copy()
        swing[:, ARM_SEGMENTS] = swing[:, [CHEST]]
        manner = replace(manner, speed=stepping.speed, gait=stepping.gait, swing=swing)
    clean = measured(capture / CLIPS["clean"])
    plain = measured(capture / entry["plain"]) if "plain" in entry else clean
    posture = posture_with(clean.posture, entry.get("posture", 1) * posture_difference(manner.posture, plain.posture))
    if entry.get("own_arms"):
        # Hands that touch each other or the body must keep their places against the chest.
        chests = from_rotvec(np.array([posture[CHEST], manner.posture[CHEST]]))
        posture[ARM_SEGMENTS] = to_rotvec(chests[0] @ chests[1].T @ from_rotvec(manner.posture[ARM_SEGMENTS]))
    for name, degrees in entry.get("turns", {}).items():
        carried = with_descendants(JOINTS.index(name))
        posture[carried] = to_rotvec(from_rotvec(np.radians(degrees)) @ from_rotvec(posture[carried]))
    wider = max(1 - plain.gait.breadth, 0) if manner.speed else 0
    return replace(
        manner,
        gait=manner.gait._replace(breadth=manner.gait.breadth + wider),
        posture=posture,
        swing=manner.swing * entry.get("swing", 1),
        drifts=manner.drifts * entry.get("drift", 1),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("capture", type=Path, help="the folder that the list's paths start from")
    capture = parser.parse_args().capture
    manners = {name: make(capture, entry) for name, entry in CLIPS["manners"].items()}
    for path in FOLDER.glob("*.json"):
        path.unlink()
    for name, manner in manners.items():
        (FOLDER / f"{name}.json").write_text(manner.to_json() + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
