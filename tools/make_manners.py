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


@cache
def measured(path: Path, *frames: int) -> Manner:
    clip = read_bvh(path)
    return manner_from_motion(clip.body, clip.motion(*frames))


def make(capture: Path, entry: dict[str, Any]) -> Manner:
    """What sets a clip apart from its performer's plain walk, put on the clean walk."""
    manner = measured(capture / entry["clip"], *entry.get("frames", ()))
    clean = measured(capture / CLIPS["clean"]).posture
    plain = measured(capture / entry["plain"]).posture if "plain" in entry else clean
    posture = posture_with(clean, entry.get("posture", 1) * posture_difference(manner.posture, plain))
    return replace(
        manner,
        posture=posture,
        swing=np.multiply(manner.swing, entry.get("swing", 1)),
        drifts=np.multiply(manner.drifts, entry.get("drift", 1)),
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
