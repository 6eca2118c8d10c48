"""Build the Blender extension's zip, with the weights inside. Needs only Python and pip."""

import argparse
import json
import sys
import tomllib
import zipfile
from pathlib import Path

from tools.wheels import PLATFORMS, ROOT, BuildError, fetch_all, pins, this_platform

BLENDERS = {"3.11": "blender4.2-5.0", "3.13": "blender5.1+"}  # the official releases that embed each Python
COMMAND_LINE_ONLY = {"cli", "evaluate", "formats", "preview", "training", "__main__"}
SHARED_FORMATS = ("__init__.py", "files.py", "bvh*.py")  # the part of `formats` that Blender needs too
PORTABLE = "any"  # the platform of the zip that runs on Blender's own numpy, and has no torch
ARRAYS, NUMPY_ARRAYS = "lmaik_core/learned/arrays.py", "lmaik_core/learned/arrays_numpy.py"
ENTRY_POINT = '''"""LMA-IK: stylized inverse kinematics for Blender."""

from .addon import register, unregister

__all__ = ["register", "unregister"]
'''


def extension_files(portable: bool = False) -> dict[str, bytes]:
    """The extension's code and data, by path in the zip. `addon` and `lmaik_core` are sibling sub-packages."""
    core = [
        path
        for path in (ROOT / "lmaik_core").rglob("*.py")
        if Path(path.relative_to(ROOT).parts[1]).stem not in COMMAND_LINE_ONLY
    ]
    core += [path for pattern in SHARED_FORMATS for path in (ROOT / "lmaik_core/formats").glob(pattern)]
    manners = [*(ROOT / "lmaik_core/manners/built_in").iterdir(), *(ROOT / "addon").rglob("*.png")]
    sources = [*(ROOT / "addon").rglob("*.py"), *core, *manners, ROOT / "LICENSE"]
    files = {path.relative_to(ROOT).as_posix(): path.read_bytes() for path in sorted(sources)}
    twin = files.pop(NUMPY_ARRAYS)
    if portable:
        files[ARRAYS] = twin
    weights = {f"lmaik_core/models/{path.name}": path.read_bytes() for path in sorted((ROOT / "models").glob("*.*"))}
    return {"__init__.py": ENTRY_POINT.encode()} | files | weights


def write_zip(target: str, python: str, wheels: list[Path], folder: Path) -> Path:
    """The portable zip is for every Python, and has no wheels."""
    manifest, portable = (ROOT / "blender_manifest.toml").read_text(encoding="utf-8"), target == PORTABLE
    if not portable:
        manifest += f"platforms = {json.dumps([target])}\n"
        manifest += f"wheels = {json.dumps([f'./wheels/{wheel.name}' for wheel in wheels])}\n"
    kind = ["portable"] if portable else [target, BLENDERS.get(python), f"py{python}"]
    path = folder / f"{'-'.join(filter(None, ['lmaik', tomllib.loads(manifest)['version'], *kind]))}.zip"
    folder.mkdir(parents=True, exist_ok=True)
    unfinished = path.with_suffix(".partial")
    with zipfile.ZipFile(unfinished, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in ({"blender_manifest.toml": manifest.encode()} | extension_files(portable)).items():
            archive.writestr(name, content)
        for wheel in wheels:
            archive.write(wheel, f"wheels/{wheel.name}", zipfile.ZIP_STORED)
    return unfinished.replace(path)


def write_portable_zip(folder: Path) -> Path:
    return write_zip(PORTABLE, "", [], folder)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--platform",
        choices=[PORTABLE, *PLATFORMS, "all"],
        default=this_platform(),
        help=f"'{PORTABLE}' is the portable zip, and the others bundle torch (default: %(default)s)",
    )
    parser.add_argument(
        "--python", help="Blender's Python: 3.11 for 4.2 to 5.0, 3.13 from 5.1 (default: a zip for each)"
    )
    parser.add_argument("--out", type=Path, default=ROOT / "dist", help="default: dist")
    arguments = parser.parse_args()
    failed = False
    for target in [PORTABLE, *PLATFORMS] if arguments.platform == "all" else [arguments.platform]:
        for python in [""] if target == PORTABLE else [arguments.python] if arguments.python else BLENDERS:
            try:
                wheels = [] if target == PORTABLE else fetch_all(pins(target, python), python)
                print(write_zip(target, python, wheels, arguments.out))
            except (BuildError, OSError) as error:
                print(f"Not built: {target}{python and f', Python {python}'}: {error}", file=sys.stderr)
                failed = True
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
