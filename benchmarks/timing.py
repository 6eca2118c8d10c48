"""Timing, and the rows that a benchmark reports."""

import itertools
import json
import os
import statistics
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import asdict, dataclass
from pathlib import Path


def cpu_time() -> float:
    """Of this process and its finished children."""
    times = os.times()
    return time.process_time() + times.children_user + times.children_system


clock = cpu_time if os.environ.get("LMAIK_BENCH_CPU_TIME") else time.perf_counter
LENGTHS = (50, 2_000)
SLIDER_VALUES = (0.2 + 0.6 * (step * 0.618 % 1) for step in itertools.count())
"""Never the same twice, so that no cache answers."""


@dataclass(frozen=True)
class Comparison:
    what: str
    ours: str
    against: str
    result: str
    target: str
    met: bool


@dataclass(frozen=True)
class Feature:
    what: str
    case: str
    seconds: float


Rows = Iterator[Comparison | Feature]


def timed(work: Callable[[], object]) -> float:
    start = clock()
    work()
    return clock() - start


def side_by_side(*works: Callable[[], object], repeats: int) -> list[float]:
    """The median seconds of each. They take turns, after one turn to warm up, so that a busy spell slows all alike."""
    turns = [[timed(work) for work in works] for _ in range(1 + repeats)]
    return [statistics.median(times) for times in zip(*turns[1:], strict=True)]


def typical(work: Callable[[], object], before: Callable[[], object] = lambda: None) -> float:
    """The median seconds of up to five runs, as many as start within 0.3 s. `before` is not timed."""
    times: list[float] = []
    while len(times) < 5 and sum(times) < 0.3:
        before()
        times.append(timed(work))
    return statistics.median(times)


def duration(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds >= 1 else f"{seconds * 1000:.{(seconds < 0.1) + (seconds < 0.001)}f} ms"


def faster(what: str, ours: float, baseline: str, theirs: float, factor: int) -> Comparison:
    against, ratio = f"{baseline}: {duration(theirs)}", theirs / ours
    return Comparison(what, duration(ours), against, f"{ratio:.1f}x faster", f"{factor}x faster", ratio >= factor)


def at_most(what: str, ours: float, baseline: str, theirs: float, factor: float) -> Comparison:
    against, ratio = f"{baseline}: {duration(theirs)}", ours / theirs
    return Comparison(what, duration(ours), against, f"{ratio:.2f}x the time", f"At most {factor}x", ratio <= factor)


def scaling(what: str, run_long: Callable[[], object], make_short: Callable[[], Callable[[], object]]) -> Comparison:
    """The memory is this process's peak over two long runs, before the short shot exists."""
    import resource  # not on Windows, where the other rows still run

    for _ in range(2):
        run_long()
    gigabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9
    long, short = side_by_side(run_long, make_short(), repeats=2)
    result, met = f"{long / short:.1f}x the time; {gigabytes:.2f} GB", long <= 11 * short and gigabytes < 1
    return Comparison(what, duration(long), f"2,000 frames: {duration(short)}", result, "At most 11x; under 1 GB", met)


def report(benchmarks: Mapping[str, Callable[[], Rows]]) -> None:
    """The body of a worker process, whose last two arguments name a benchmark and the file for its rows."""
    name, out = sys.argv[-2:]
    Path(out).write_text(json.dumps([asdict(row) for row in benchmarks[name]()]), encoding="utf-8")
