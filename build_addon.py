"""Build the Blender extension's zip, with torch and the weights inside. Needs only Python 3.11 or later with pip."""

import argparse
import json
import sys
import tomllib
import zipfile
from pathlib import Path

from tools.wheels import PLATFORMS, ROOT, BuildError, fetch_all, pins, this_platform

BLENDERS = {"3.11": "blender4.2-5.0", "3.13": "blender5.1+"}  # the official releases that embed each Python
COMMAND_LINE_ONLY = {"cli", "evaluate", "formats", "preview", "training", "__main__"}
ENTRY_POINT = '''"""LMA-IK: stylized inverse kinematics for Blender."""

from .addon import register, unregister

__all__ = ["register", "unregister"]
'''


def extension_files() -> dict[str, bytes]:
    """The extension's code and data, by path in the zip. `addon` and `lmaik_core` are sibling sub-packages."""
    core = [
        path
        for path in (ROOT / "lmaik_core").rglob("*.py")
        if Path(path.relative_to(ROOT).parts[1]).stem not in COMMAND_LINE_ONLY
    ]
    sources = [*(ROOT / "addon").rglob("*.py"), *core, ROOT / "LICENSE"]
    files = {path.relative_to(ROOT).as_posix(): path.read_bytes() for path in sorted(sources)}
    weights = {f"lmaik_core/models/{path.name}": path.read_bytes() for path in sorted((ROOT / "models").glob("*.*"))}
    return {"__init__.py": ENTRY_POINT.encode()} | files | weights


def write_zip(target: str, python: str, wheels: list[Path], folder: Path) -> Path:
    manifest = (ROOT / "blender_manifest.toml").read_text(encoding="utf-8")
    manifest += f"platforms = {json.dumps([target])}\nwheels = {json.dumps([f'./wheels/{w.name}' for w in wheels])}\n"
    parts = ["lmaik", tomllib.loads(manifest)["version"], target, BLENDERS.get(python), f"py{python}"]
    path = folder / f"{'-'.join(filter(None, parts))}.zip"
    folder.mkdir(parents=True, exist_ok=True)
    unfinished = path.with_suffix(".partial")
    with zipfile.ZipFile(unfinished, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in ({"blender_manifest.toml": manifest.encode()} | extension_files()).items():
            archive.writestr(name, content)
        for wheel in wheels:
            archive.write(wheel, f"wheels/{wheel.name}", zipfile.ZIP_STORED)
    return unfinished.replace(path)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--platform", choices=[*PLATFORMS, "all"], default=this_platform(), help="default: %(default)s")
    parser.add_argument(
        "--python", help="Blender's Python: 3.11 for 4.2 to 5.0, 3.13 from 5.1 (default: a zip for each)"
    )
    parser.add_argument("--out", type=Path, default=ROOT / "dist", help="default: dist")
    arguments = parser.parse_args()
    failed = False
    for target in PLATFORMS if arguments.platform == "all" else [arguments.platform]:
        for python in [arguments.python] if arguments.python else BLENDERS:
            try:
                print(write_zip(target, python, fetch_all(pins(target, python), python), arguments.out))
            except (BuildError, OSError) as error:
                print(f"Not built: {target}, Python {python}: {error}", file=sys.stderr)
                failed = True
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
