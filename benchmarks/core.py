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
from lmaik_core.training.capture import prepare

from . import paper
from .stroll import stroll
from .timing import (
    LENGTHS,
    PAPER,
    SLIDER_VALUES,
    Feature,
    Rows,
    faster,
    report,
    scaling,
    side_by_side,
    start_up,
    timed,
    typical,
    without_torch,
)

_FOLDER = tempfile.TemporaryDirectory()
FOLDER = Path(_FOLDER.name)


def shot_file(frames: int, name: str = "stroll") -> Path:
    keys = {
        effector: [{"frame": frame, "position": position} for frame, position in track.items()]
        for effector, track in stroll(frames).items()
    }
    path = FOLDER / f"{name}.json"
    path.write_text(json.dumps({"keys": keys, "style": {"vertical": next(SLIDER_VALUES)}}))
    return path


def solver(frames: int) -> Callable[[], Motion]:
    file = read_shot(shot_file(frames))
    return lambda: solve(file.body, replace(file.shot, style=Style(vertical=next(SLIDER_VALUES))))


def python(*arguments: str | Path) -> str:
    """Run a new Python, and return its standard error."""
    return subprocess.run([sys.executable, *arguments], check=True, capture_output=True, text=True).stderr


def bake_files(*shots: Path) -> None:
    python("-m", "lmaik_core", "bake", *shots, "--out-dir", tempfile.mkdtemp(dir=FOLDER))


def one_solve() -> Rows:
    ours, theirs = side_by_side(solver(50), paper.fastest_run(), repeats=60)
    yield faster("The whole solve, 50 frames", ours, PAPER, theirs, 4)


def long_solve() -> Rows:
    yield scaling("The whole solve, 20,000 frames", solver(20_000), partial(solver, 2_000))


def batch() -> Rows:
    shots, run = [shot_file(50, f"shot{number}") for number in range(1000)], paper.fastest_run()
    ours, theirs = timed(partial(bake_files, *shots)), sum(timed(run) for _ in shots)
    yield faster(
        "1,000 shots through `lmaik bake`, start-up and files included", ours, f"{PAPER}, 1,000 times", theirs, 4
    )


def command_start() -> Rows:
    times = side_by_side(partial(bake_files, shot_file(50)), partial(python, "-c", "import torch"), repeats=5)
    yield start_up("`lmaik bake` of one shot", *times)
    imports = python("-X", "importtime", "-m", "lmaik_core", "--help").split()
    assert "lmaik_core.cli" in imports
    yield without_torch("`lmaik --help`", typical(partial(python, "-m", "lmaik_core", "--help")), "torch" in imports)


def file_features(frames: int) -> dict[str, Callable[[], object]]:
    path, clip = shot_file(frames), Path(tempfile.mkdtemp(dir=FOLDER), "clip.bvh")
    file = read_shot(path)
    motion = solve(file.body, file.shot)
    return {
        "Read a shot file": lambda: read_shot(path),
        "Solve": solver(frames),
        "Write a BVH": lambda: write_bvh(clip, file.rig, motion),
        "Read a BVH": lambda: read_bvh(clip).motion(),
        "Measure the descriptors": lambda: descriptors.measure(file.body, motion, motion),
        "Choose keys from a clip": lambda: restyle.keys_from_motion(file.body, motion),
        "Match a clip's style": lambda: restyle.match_style(file.body, motion),
        "Draw a preview strip": lambda: draw_strip([Take(file.body, motion)]),
        "Prepare a clip for training": lambda: prepare([clip.parent], Path(tempfile.mkdtemp(dir=FOLDER))),
    }


def files() -> Rows:
    for frames in LENGTHS:
        for what, work in file_features(frames).items():
            yield Feature(what, f"{frames:,} frames", typical(work))


if __name__ == "__main__":
    report({"solve": one_solve, "long-solve": long_solve, "batch": batch, "command": command_start, "files": files})
