"""`lmaik bake`: a batch of shots, in which a bad one loses only itself."""

import os
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from signal import SIG_IGN, SIGINT, signal

import torch

from ..errors import LmaikError
from ..formats.bvh import write_bvh
from ..formats.bvh_frames import check_size
from ..formats.files import blame
from ..formats.shot_file import files_named_by, read_shot
from ..misses import describe_groundless
from ..model import load_model
from ..motion import Miss
from ..solve import solve
from .outputs import Inputs, distinct_stems, make_folder
from .report import complain, say

_SHOTS_TO_REPAY_A_PROCESS = 100
_MOST_PROCESSES = 16  # each holds its own torch


@dataclass(frozen=True)
class _Outcome:
    written: Path | None = None
    messages: list[str] = field(default_factory=list)


def run(shots: list[Path], out_dir: Path, model: Path | None, jobs: int | None) -> int:
    shots = [shot for path in shots for shot in _shots_at(path)]
    shots = list({os.path.abspath(shot): shot for shot in shots}.values())
    outputs = [out_dir / f"{stem}.bvh" for stem in distinct_stems(shots)]
    # One shot's output may be another's rig, so every input is known before anything is written.
    at_risk = any(os.path.exists(output) for output in outputs)
    inputs = Inputs([*shots, *(named for shot in shots for named in files_named_by(shot))] if at_risk else [])
    jobs = jobs or min(_cores(), len(shots) // _SHOTS_TO_REPAY_A_PROCESS, _MOST_PROCESSES)
    if jobs > 1:
        torch.set_num_threads(1)  # a forked process would hang on the parent's thread pool
    load_model(model)

    failed = 0
    for outcome in _bake_all(partial(_bake, inputs=inputs, model=model), shots, outputs, jobs):
        for message in outcome.messages:
            complain(message)
        if outcome.written:
            say(str(outcome.written))
        failed += not outcome.written
    return 1 if failed else 0


def _shots_at(path: Path) -> list[Path]:
    """A folder stands for its shots, since Windows' shells do not expand *.json."""
    return (sorted(path.glob("*.json")) if os.path.isdir(path) else []) or [path]


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _bake_all(bake: partial[_Outcome], shots: list[Path], outputs: list[Path], jobs: int) -> Iterator[_Outcome]:
    if jobs <= 1:
        yield from map(bake, shots, outputs)
        return
    # On Ctrl+C the workers finish the shots that they hold, and the rest are cancelled.
    pool = ProcessPoolExecutor(min(jobs, len(shots)), initializer=signal, initargs=(SIGINT, SIG_IGN))
    try:
        yield from pool.map(bake, shots, outputs, chunksize=16)
    except BrokenProcessPool as error:
        raise LmaikError("a baking process was killed, perhaps for lack of memory; try --jobs 1") from error
    finally:
        pool.shutdown(cancel_futures=True)


def _bake(path: Path, output: Path, inputs: Inputs, model: Path | None) -> _Outcome:
    try:
        weights = load_model(model)
        file = read_shot(path, weights)
        with blame(path):
            inputs.protect_from(output)
            check_size(file.shot.frame_end - file.shot.frame_start + 1, file.rig.hierarchy)
            motion = solve(file.body, file.shot, weights)
            make_folder(output.parent)
            write_bvh(output, file.rig, motion)
    except LmaikError as error:
        return _Outcome(messages=[str(error)])
    warnings = _describe_misses(motion.misses) + describe_groundless(motion)
    if output.stem != path.stem:
        warnings.append(f"another shot has this name, so it is written as {output.name}")
    return _Outcome(output, [f"{path}: warning: {warning}" for warning in warnings])


def _describe_misses(misses: tuple[Miss, ...]) -> list[str]:
    """One line for each effector, about its worst key."""
    lines = []
    for effector in dict.fromkeys(miss.effector for miss in misses):
        own = [miss for miss in misses if miss.effector == effector]
        worst = max(own, key=lambda miss: miss.distance)
        others = f" (the worst of {len(own)} keys)" if len(own) > 1 else ""
        lines.append(f"{effector} is {worst.cause} on frame {worst.frame} by {worst.distance:.3g} units{others}")
    return lines
