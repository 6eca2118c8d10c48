"""Time the product against its baselines, and print the tables of docs/speed.md. Each row runs in a new process."""

import argparse
import json
import os
import platform
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from contextlib import ExitStack
from importlib.metadata import version
from pathlib import Path
from typing import Any

from tools.blender import Profile, add_options, installed
from tools.find_blender import find_blender
from tools.wheels import ROOT

from .timing import duration

ROWS = (
    *("solve", "bake", "ik", "long-solve", "long-bake", "batch", "start", "command", "playback"),
    *("fbx", "features", "export", "long-export", "files"),
)
WITHOUT_BLENDER = {"solve", "long-solve", "batch", "command", "files"}


def measure(name: str, profile: Profile | None) -> list[dict[str, Any]]:
    print(f"Timing {name}", file=sys.stderr, flush=True)
    with tempfile.TemporaryDirectory() as folder, Path(folder, "log").open("w+") as log:
        out = Path(folder, "rows.json")
        if profile:
            profile.run(ROOT / "benchmarks" / "in_blender" / "worker.py", name, str(out), log=log)
        else:
            subprocess.run([sys.executable, "-m", "benchmarks.core", name, out], cwd=ROOT, stdout=log, stderr=log)
        if not out.exists():
            log.seek(0)
            raise SystemExit(f"{log.read()}\nThe benchmark '{name}' failed")
        return json.loads(out.read_text(encoding="utf-8"))


def print_table(header: list[str], rows: Iterable[list[str]]) -> None:
    print()
    for cells in (header, ["---"] * len(header), *rows):
        print(f"| {' | '.join(cells)} |")


def print_features(corner: str, features: list[dict[str, Any]]) -> None:
    times = {(feature["what"], feature["case"]): duration(feature["seconds"]) for feature in features}
    if times:
        whats, cases = (list(dict.fromkeys(names)) for names in zip(*times, strict=True))
        print_table([corner, *cases], ([what, *(times.get((what, case), "") for case in cases)] for what in whats))


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("rows", nargs="*", help=f"default: all of {', '.join(ROWS)}")
    parser.add_argument("--cpu-time", action="store_true", help="count CPU time, which a busy machine disturbs less")
    add_options(parser)
    arguments = parser.parse_args()
    if unknown := set(arguments.rows) - set(ROWS):
        parser.error(f"no row {unknown.pop()}; choose from {', '.join(ROWS)}")
    names = arguments.rows or ROWS
    os.environ["LMAIK_BENCH_CPU_TIME"] = "1" * arguments.cpu_time

    machine = f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores, torch {version('torch')}"
    with ExitStack() as stack:
        profile = None
        if set(names) - WITHOUT_BLENDER:
            profile = stack.enter_context(installed(find_blender(arguments.series), arguments.keep))
            machine += f", Blender {'.'.join(map(str, profile.blender.version))}"
        results = {name: measure(name, None if name in WITHOUT_BLENDER else profile) for name in names}

    print(f"\n{machine}; {'CPU' if arguments.cpu_time else 'wall-clock'} time.")
    comparisons = [row for rows in results.values() for row in rows if "met" in row]
    if comparisons:
        cells = ([*list(row.values())[:-1], "yes" if row["met"] else "**no**"] for row in comparisons)
        print_table(["What", "Ours", "Against", "Result", "Target", "Met"], cells)
    in_blender = [row for name in ("features", "export", "long-export") for row in results.get(name, ())]
    print_features("In Blender, by scene and frames", in_blender)
    print_features("In Python, on the mannequin", results.get("files", []))
    return int(not all(row["met"] for row in comparisons))


if __name__ == "__main__":
    sys.exit(main())
