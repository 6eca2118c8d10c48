"""Blender's official builds, as its `bpy` wheels. Linux arm64 has none, so there the x86-64 wheel is emulated."""

import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from . import debian_root
from .make_venv import python_with
from .wheels import CACHE, this_platform


class Build(NamedTuple):
    bpy: str
    python: str
    numpy: str  # as this release ships it, except that 5.3 is only known to need 2.2 or later


BUILDS = {
    "4.2": Build("4.2.23", "3.11", "1.24.3"),
    "4.5": Build("4.5.18", "3.11", "1.26.4"),
    "5.0": Build("5.0.1", "3.11", "1.26.4"),
    "5.3": Build("5.3.1", "3.13", "2.3.4"),
}
_SUITES = {"3.11": "bookworm", "3.13": "trixie"}  # the Debian release that has each Python


def official_python(release: str) -> Path:
    """A Python that can import this release's `bpy`, fetched on first use."""
    build = BUILDS[release]
    requirements = f"bpy=={build.bpy}", f"numpy=={build.numpy}"
    if this_platform() == "linux-arm64":
        return _emulated(build, requirements)
    if shutil.which("apt-get") and os.geteuid() == 0:  # a server image lacks the desktop libraries it links to
        debian_root.apt_install(*debian_root.DESKTOP_LIBRARIES)
    return python_with(build.python, *requirements)


def _emulated(build: Build, requirements: tuple[str, ...]) -> Path:
    """A script that stands in for the interpreter. Blender also starts it to install an extension."""
    home = CACHE / f"bpy-{build.bpy}-x64"
    if (launcher := home / "python").exists():
        return launcher
    qemu = debian_root.unpack(CACHE, "qemu", "trixie", "arm64", "qemu-user") / "usr/bin/qemu-x86_64"
    packages = f"python{build.python}", "libxt6", *debian_root.DESKTOP_LIBRARIES
    root = debian_root.unpack(CACHE, f"x64-python{build.python}", _SUITES[build.python], "amd64", *packages)
    # Debian's link to the loader is absolute or missing, and the emulator would look for its target on the host.
    (loader := root / "lib64" / "ld-linux-x86-64.so.2").parent.mkdir(exist_ok=True)
    loader.unlink(missing_ok=True)
    loader.symlink_to(next(root.glob("**/x86_64-linux-gnu/ld-linux-x86-64.so.2")))
    install = [sys.executable, "-m", "pip", "install", "--quiet", "--no-warn-conflicts", "--no-compile", "--upgrade"]
    platforms = [f"--platform=manylinux{glibc}_x86_64" for glibc in ("_2_28", "2014")]
    target = [f"--target={home / 'packages'}", f"--python-version={build.python}", "--only-binary=:all:", *platforms]
    subprocess.run([*install, *target, *requirements], check=True)
    settings = [f"PYTHONHOME={root}/usr", f"PYTHONPATH={home / 'packages'}", "OPENBLAS_NUM_THREADS=1"]
    # The oldest processor that Blender supports, as later vector instructions are slow to emulate.
    emulator = [str(qemu), "-cpu", "Nehalem", "-L", str(root), "-0", str(launcher)]
    command = shlex.join(["env", *settings, *emulator, f"{root}/usr/bin/python{build.python}"])
    launcher.write_text(f'#!/bin/sh\nexec {command} "$@"\n', encoding="utf-8")
    launcher.chmod(0o755)
    return launcher
