"""A small file beside a game's export, with each clip's speed and footfalls. No format has a place for those."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from ...lmaik_core.maths.rotations import on_ground, to_yaw
from ..blender.transforms import TO_CORE
from ..rigs.character import Character
from .clips import Clip
from .options import Options, track_names
from .root_motion import travel_of


def write_footfalls(
    folder: Path, options: Options, character: Character, clips: list[Clip], files: dict[str, list[int]], unit: float
) -> None:
    """`unit` is the metres in one of the scene's."""
    names = track_names(options, [(clip.name, clip.is_loop) for clip in clips])
    entries = [
        {"name": names[index], "file": file, **_described(character, clips[index], unit)}
        for file, indices in files.items()
        for index in indices
    ]
    (folder / f"{options.path.stem}.footfalls.json").write_text(json.dumps({"clips": entries}, indent=1), "utf-8")


def _described(character: Character, clip: Clip, unit: float) -> dict[str, Any]:
    root, seconds = TO_CORE @ travel_of(character, clip) @ TO_CORE.T, (len(clip.poses) - 1) / clip.fps
    way = on_ground(root[:, :3, 3])
    numbers = {
        "seconds": seconds,
        "speed": abs(np.diff(way)).sum() * unit / (seconds or 1),
        "direction": np.degrees(np.angle(way[-1])),
        "turn": np.degrees(np.unwrap(to_yaw(root[:, :3, 0]))[-1]),
    }
    times = (((frame - clip.start.frame) / clip.fps, side) for frame, side in clip.footfalls)
    return {
        "loop": clip.is_loop,
        **{name: round(float(value), 3) for name, value in numbers.items()},
        "footfalls": [{"foot": side, "seconds": round(time, 4)} for time, side in times if 0 <= time <= seconds],
    }
