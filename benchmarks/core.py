"""The benchmarks that need no Blender."""

import json
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from lmaik_core import descriptors, restyle
from lmaik_core.formats.bvh import read_bvh, write_bvh
from lmaik_core.formats.shot_file import read_shot
from lmaik_core.motion import Motion
from lmaik_core.preview import Take, draw_strip
from lmaik_core.shot import Style
from lmaik_core.solve import solve

from . import paper
from .stroll import rough_ground, stroll, winding_route
from .timing import LENGTHS, SLIDER_VALUES, Feature, Rows, at_most, faster, report, side_by_side, typical

_FOLDER = tempfile.TemporaryDirectory()
FOLDER = Path(_FOLDER.name)


def shot_file(frames: int, keyed: bool = True, **fields: object) -> Path:
    """The stroll, with more fields of a shot file."""
    keys = {
        effector: [{"frame": frame, "position": position} for frame, position in track.items()]
        for effector, track in stroll(frames).items()
        if keyed
    }
    path = Path(tempfile.mkdtemp(dir=FOLDER), "stroll.json")
    shot = {"keys": keys, "frame_start": 1, "frame_end": frames, "style": {"vertical": next(SLIDER_VALUES)}}
    path.write_text(json.dumps(shot | fields))
    return path


def solver(path: Path) -> Callable[[], Motion]:
    file = read_shot(path)
    return lambda: solve(file.body, replace(file.shot, style=Style(vertical=next(SLIDER_VALUES))))


def bake_file(shot: Path) -> None:
    command = [sys.executable, "-m", "lmaik_core", "bake", str(shot), "--out-dir", tempfile.mkdtemp(dir=FOLDER)]
    subprocess.run(command, check=True, capture_output=True)


def one_solve() -> Rows:
    # The sides do not take turns, as numpy's idle threads would spin on the cores that torch's need.
    works = solver(shot_file(50)), *paper.runs()
    ours, *settings = (side_by_side(work, repeats=40)[0] for work in works)
    theirs = min(settings)
    yield faster("The whole solve, 50 frames", ours, "The paper's two networks alone", theirs, 2)


def loop() -> Rows:
    looped, plain = side_by_side(solver(shot_file(50, loop=True)), solver(shot_file(50)), repeats=30)
    yield at_most("The solve of a loop, 50 frames", looped, "The same shot not looped", plain, 1.3)


def ground_file(frames: int) -> str:
    points, faces = rough_ground(frames)
    lines = [f"v {x} {y} {z}" for x, y, z in points] + [f"f {a + 1} {b + 1} {c + 1}" for a, b, c in faces]
    path = FOLDER / f"ground{frames}.obj"
    path.write_text("\n".join(lines))
    return str(path)


def file_features(frames: int) -> dict[str, Callable[[], object]]:
    path, clip = shot_file(frames), Path(tempfile.mkdtemp(dir=FOLDER), "clip.bvh")
    file = read_shot(path)
    motion = solve(file.body, file.shot)
    write_bvh(clip, file.rig, motion)
    middle = [frames // 2 - 14, frames // 2 + 15]
    return {
        "Read a shot file": lambda: read_shot(path),
        "Solve": solver(path),
        "Solve along a route": solver(shot_file(frames, keyed=False, route=winding_route(frames))),
        "Solve on a ground": solver(shot_file(frames, ground=ground_file(frames))),
        "Write a BVH": lambda: write_bvh(clip, file.rig, motion),
        "Read a BVH": lambda: read_bvh(clip).motion(),
        "Measure the descriptors": lambda: descriptors.measure(file.body, motion, motion),
        "Choose keys from a clip": lambda: restyle.keys_from_motion(file.body, motion),
        "Restyle a clip": solver(shot_file(frames, keyed=False, base=str(clip))),
        "Fill 30 frames of a clip": solver(shot_file(frames, keyed=False, base=str(clip), fill=middle)),
        "Draw a preview strip": lambda: draw_strip([Take(file.body, motion)]),
        "`lmaik bake`, with its start-up": partial(bake_file, path),
    }


def files() -> Rows:
    for frames in LENGTHS:
        for what, work in file_features(frames).items():
            yield Feature(what, f"{frames:,} frames", typical(work))


if __name__ == "__main__":
    report({"solve": one_solve, "loop": loop, "files": files})
