"""Run the Blender tests, or any script, in a real Blender with the extension installed.

    python -m tools.blender test [PYTEST ARGUMENTS]
    python -m tools.blender run SCRIPT [ITS ARGUMENTS]
    python -m tools.blender gui SCRIPT [ITS ARGUMENTS]
    python -m tools.blender fetch

By default the torch zip is built and installed into a clean profile, which is then thrown away. `fetch` only obtains
Blender and pytest, so that runs which start side by side do not both try to.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import build_addon

from . import wheels
from .find_blender import Blender, find_blender
from .official import BUILDS
from .wheels import CACHE, ROOT, BuildError

SCRIPTS = ROOT / "tools" / "in_blender"
TESTS = ROOT / "tests" / "blender"
PYTEST = "pytest==9.2.0"  # pure Python, so one copy serves every Blender


def _wheels(target: str, python: str) -> list[Path]:
    pinned = wheels.pins(target, python)
    try:
        return wheels.fetch_all(pinned, python)
    except BuildError:
        if (target, python) != ("linux-x64", "3.11"):
            raise
    # Where PyTorch's index cannot be reached, a mirror or a wheel folder may still have this CPU build to test with.
    pinned = {name: sha256 for name, sha256 in pinned.items() if not name.startswith("torch-")}
    return wheels.fetch_all(pinned | {"torch-2.13.0+cpu-cp311-cp311-manylinux_2_28_x86_64.whl": ""}, python)


@dataclass(frozen=True)
class Profile:
    """A Blender with a user folder of its own."""

    blender: Blender
    folder: Path
    portable: bool = False  # which zip is built for it

    def run(self, script: Path, *arguments: str, gui: bool = False, log: IO[str] | None = None) -> int:
        """Run a script; an exception in it is a non-zero status. With `gui`, the script must quit Blender itself."""
        options = ["--offline-mode", "-noaudio", "--python-exit-code", "1", "--python", str(script), "--", *arguments]
        with tempfile.TemporaryDirectory() as screen:
            xvfb = ["xvfb-run", "--auto-servernum", f"--server-args=-screen 0 1600x1000x24 -fbdir {screen}"]
            program = self.blender.program
            start = [*xvfb, *program, "--enable-event-simulate"] if gui else [*program, "--background"]
            environment = {
                "BLENDER_USER_RESOURCES": str(self.folder),
                "LMAIK_BLENDER": json.dumps(program),  # for a script that starts a second Blender
                "LMAIK_SCREEN": f"{screen}/Xvfb_screen0",
            }
            return subprocess.run(
                [*self.blender.wrapper, *start, *options], env=os.environ | environment, stdout=log, stderr=log
            ).returncode

    def install(self, archive: Path | None) -> None:
        with tempfile.TemporaryDirectory() as folder:
            target, python = wheels.this_platform(), self.blender.python
            if self.portable:
                archive = archive or build_addon.write_portable_zip(Path(folder))
            archive = archive or build_addon.write_zip(target, python, _wheels(target, python), Path(folder))
            if self.run(SCRIPTS / "install.py", str(archive.resolve())):
                raise SystemExit("The extension could not be installed")

    def refresh_code(self) -> None:
        """Replace the installed code and weights with the work tree's, and leave the wheels."""
        home = self.folder / "extensions" / "user_default" / "lmaik"
        for package in ("addon", "lmaik_core"):
            shutil.rmtree(home / package, ignore_errors=True)
        for name, content in build_addon.extension_files(self.portable).items():
            (home / name).parent.mkdir(parents=True, exist_ok=True)
            (home / name).write_bytes(content)


@contextmanager
def installed(
    blender: Blender, keep: str | None = None, archive: Path | None = None, *, portable: bool = False
) -> Iterator[Profile]:
    """A profile with the extension enabled: a clean one, or the one kept under a name, brought up to date."""
    if keep:
        name = f"{keep}-{'.'.join(map(str, blender.version))}{'-portable' * portable}"
        profile = Profile(blender, CACHE / "profiles" / name, portable)
        if (profile.folder / "config" / "userpref.blend").exists():
            profile.refresh_code()
        else:
            profile.folder.mkdir(parents=True, exist_ok=True)
            profile.install(archive)
        yield profile
    else:
        # Users' folders have spaces and accents, so every clean run has them too.
        with tempfile.TemporaryDirectory(prefix="lmaik profilé ") as folder:
            profile = Profile(blender, Path(folder), portable)
            profile.install(archive)
            yield profile


def run_tests(profile: Profile, arguments: list[str]) -> int:
    options = [
        "-p",
        "no:cacheprovider",
        f"--confcutdir={TESTS}",
        "-o",
        f"testpaths={TESTS.relative_to(ROOT).as_posix()}",
    ]
    return profile.run(SCRIPTS / "run_pytest.py", str(wheels.package_folder(PYTEST)), *options, *arguments)


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--series", choices=["4", "5", *BUILDS], help="a major version of Blender, or an official build (default: any)"
    )
    parser.add_argument(
        "--keep", metavar="NAME", help="reuse the profile of this name, copying in the work tree's code"
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add_options(parser)
    parser.add_argument("--zip", type=Path, help="install this zip, and build none")
    parser.add_argument("--portable", action="store_true", help="build the portable zip, and not the one with torch")
    parser.add_argument("action", choices=["test", "run", "gui", "fetch"])
    parser.add_argument("rest", nargs=argparse.REMAINDER)
    arguments = parser.parse_args()
    if arguments.action in ("run", "gui") and not arguments.rest:
        parser.error(f"{arguments.action} needs a script")
    blender = find_blender(arguments.series)
    if arguments.action == "fetch":
        wheels.package_folder(PYTEST)
        return 0
    try:
        with installed(blender, arguments.keep, arguments.zip, portable=arguments.portable) as profile:
            if arguments.action == "test":
                return run_tests(profile, arguments.rest)
            script, *rest = arguments.rest
            return profile.run(Path(script).resolve(), *rest, gui=arguments.action == "gui")
    except BuildError as error:
        raise SystemExit(str(error)) from None


if __name__ == "__main__":
    sys.exit(main())
