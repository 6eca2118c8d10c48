"""Time the product against its baselines, and print the tables of docs/speed.md. Each row runs in a new process."""

import argparse
import json
import os
import platform
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from dataclasses import asdict
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from tools.blender import Profile, add_options, installed
from tools.find_blender import find_blender
from tools.wheels import ROOT

from .timing import duration, faster

COMPARISONS = ("solve", "bake", "live", "drag", "growth", "drawing", "first", "export", "loop", "long")
FEATURES = {"features": "In Blender, by scene and frames", "files": "Without Blender, on the mannequin"}
WITHOUT_BLENDER = {"solve", "loop", "files"}
PAGE = ROOT / "docs" / "speed.md"
_FRESH_STARTS = 3

Results = list[dict[str, Any]]


class BenchmarkError(Exception):
    """A worker failed; the message is all that it printed."""


def in_a_new_process(name: str, profile: Profile | None) -> Results:
    with tempfile.TemporaryDirectory() as folder, Path(folder, "log").open("w+") as log:
        out = Path(folder, "rows.json")
        if profile:
            script = ROOT / "benchmarks" / "in_blender" / ("drawing.py" if name == "drawing" else "worker.py")
            profile.run(script, name, str(out), gui=name == "drawing", log=log)
        else:
            subprocess.run([sys.executable, "-m", "benchmarks.core", name, out], cwd=ROOT, stdout=log, stderr=log)
        if not out.exists():
            log.seek(0)
            raise BenchmarkError(log.read())
        return json.loads(out.read_text(encoding="utf-8"))


def first_bake(portable: Profile, with_torch: Profile) -> Results:
    """The first turn, in which Python compiles the code, does not count."""
    sides = ("first-bake", portable), ("first-import", with_torch)
    turns = [[in_a_new_process(*side)[0]["seconds"] for side in sides] for _ in range(1 + _FRESH_STARTS)]
    ours, theirs = (statistics.median(times) for times in zip(*turns[1:], strict=True))
    return [asdict(faster("The first Bake in a fresh Blender, portable zip", ours, "`import torch` alone", theirs, 10))]


def measure(name: str, profile: Callable[[bool], Profile]) -> Results | None:
    """`profile` gives a Blender with the portable zip or the other. A row that fails does not cost the rest."""
    start = time.perf_counter()
    try:
        if name == "first":
            return first_bake(profile(True), profile(False))
        return in_a_new_process(name, None if name in WITHOUT_BLENDER else profile(False))
    except BenchmarkError as error:
        print(f"{error}\nThe benchmark '{name}' failed", file=sys.stderr)
        return None
    finally:
        print(f"{name}: {time.perf_counter() - start:.0f} s", file=sys.stderr, flush=True)


def table(header: list[str], rows: Iterable[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(cells)} |" for cells in (header, ["---"] * len(header), *rows))


def comparison_table(comparisons: Results) -> str:
    cells = ([*list(row.values())[:-1], "yes" if row["met"] else "**no**"] for row in comparisons)
    return table(["What", "Ours", "Against", "Result", "Target", "Met"], cells)


def feature_table(corner: str, features: Results) -> str:
    times = {(feature["what"], feature["case"]): duration(feature["seconds"]) for feature in features}
    whats, cases = (list(dict.fromkeys(names)) for names in zip(*times, strict=True))
    return table([corner, *cases], ([what, *(times.get((what, case), "") for case in cases)] for what in whats))


def write_page(figures: str) -> None:
    page = PAGE.read_text(encoding="utf-8")
    between_marks = re.compile(r"(?<=<!-- figures -->\n).*(?=<!-- end of figures -->)", re.DOTALL)
    PAGE.write_text(between_marks.sub(lambda _: f"\n{figures}\n\n", page), encoding="utf-8")


def main() -> int:
    known = (*COMPARISONS, *FEATURES)
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("rows", nargs="*", help=f"default: all of {', '.join(known)}")
    parser.add_argument("--cpu-time", action="store_true", help="count CPU time, which a busy machine disturbs less")
    parser.add_argument("--write", action="store_true", help="also put the tables in the place of docs/speed.md's")
    add_options(parser)
    arguments = parser.parse_args()
    if unknown := set(arguments.rows) - set(known):
        parser.error(f"no row {unknown.pop()}; choose from {', '.join(known)}")
    if arguments.write and arguments.rows:
        parser.error("--write needs every row")
    names = arguments.rows or known
    os.environ["LMAIK_BENCH_CPU_TIME"] = "1" * arguments.cpu_time

    machine = f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores, torch {version('torch')}"
    blender = cache(lambda: find_blender(arguments.series))
    with ExitStack() as stack:
        profile = cache(lambda portable: stack.enter_context(installed(blender(), arguments.keep, portable=portable)))
        results = {name: measure(name, profile) for name in names}
    if set(names) - WITHOUT_BLENDER:
        machine += f", Blender {'.'.join(map(str, blender().version))}"

    comparisons = [row for name in COMPARISONS for row in results.get(name) or ()]
    parts = [f"{machine}; {'CPU' if arguments.cpu_time else 'wall-clock'} time."]
    parts += [comparison_table(comparisons)] if comparisons else []
    parts += [feature_table(corner, rows) for name, corner in FEATURES.items() if (rows := results.get(name))]
    print(figures := "\n\n".join(parts))
    if arguments.write:
        write_page(figures)
    return int(None in results.values() or not all(row["met"] for row in comparisons))


if __name__ == "__main__":
    sys.exit(main())
