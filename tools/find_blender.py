"""Find a real Blender, 4.2 or later, or obtain one."""

import os
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass

from . import debian_root
from .official import BUILDS, official_python
from .wheels import CACHE, ROOT, this_platform

OLDEST = (4, 2)
# "4" is from before slotted actions (4.4), and "5" from after legacy actions were removed.
DEBIAN_SUITES = {"4": "trixie", "5": "sid"}
OFFICIAL_RELEASES = {"4": "4.2", "5": "5.0"}
_PROBE = ROOT / "tools" / "in_blender" / "probe.py"


@dataclass(frozen=True)
class Blender:
    program: list[str]  # takes Blender's own arguments
    wrapper: list[str]  # what every command line for it starts with
    version: tuple[int, ...]
    python: str


def _probe(program: list[str], wrapper: list[str]) -> Blender:
    command = [*wrapper, *program, "--background", "--factory-startup", "--python", str(_PROBE)]
    result = subprocess.run(command, capture_output=True, text=True)
    if not (found := re.search(r"^blender=(\S+) python=(\S+)", result.stdout, re.MULTILINE)):
        raise SystemExit(f"{program[0]} did not start as Blender:\n{result.stdout}{result.stderr}")
    return Blender(program, wrapper, tuple(map(int, found[1].split("."))), found[2])


def _official(release: str) -> Blender:
    return _probe([str(official_python(release)), str(_PROBE.with_name("bpy_as_blender.py"))], [])


def find_blender(series: str | None = None) -> Blender:
    """$BLENDER or the PATH's, else the `bpy` wheel, else Debian's.

    `series` asks for a major version, or as "4.2" for that release's official build.
    """
    if series and series in BUILDS:
        return _official(series)
    if program := os.environ.get("BLENDER") or shutil.which("blender"):
        blender = _probe([program], [])
        if blender.version >= OLDEST and series in (None, str(blender.version[0])):
            return blender
        print(f"Passing over {program}: it is Blender {'.'.join(map(str, blender.version))}", file=sys.stderr)
    if this_platform() != "linux-arm64":
        return _official(OFFICIAL_RELEASES[series or "4"])
    return _probe(["blender"], debian_root.enter(debian_root.make_root(CACHE, DEBIAN_SUITES[series or "4"])))
