"""Python environments. As a script it makes or updates the one for development, in the folder that it is given."""

import subprocess
import sys
import venv
from pathlib import Path

from .wheels import CACHE, ROOT


def python_in(home: Path) -> Path:
    return home / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")


def python_with(version: str, *requirements: str) -> Path:
    """A Python of another version with some pinned packages, kept in the cache. uv finds or fetches it."""
    home = CACHE / "-".join([f"python{version}", *requirements]).replace("==", "-")
    if not (ready := home / "ready").exists():
        uv = [sys.executable, "-m", "uv", "--quiet"]
        subprocess.run([*uv, "venv", "--clear", f"--python={version}", home], check=True)
        subprocess.run([*uv, "pip", "install", f"--python={python_in(home)}", *requirements], check=True)
        ready.touch()
    return python_in(home)


def main(home: Path) -> None:
    python = python_in(home.absolute())
    if not (home / "lib" / "python{}.{}".format(*sys.version_info)).exists():
        venv.create(home, clear=(home / "pyvenv.cfg").exists(), with_pip=True, symlinks=sys.platform != "win32")
    subprocess.run([python, "-m", "pip", "install", "--quiet", "uv"], check=True)
    # Unlike pip, uv follows the override in pyproject.toml, so nothing has to be compiled.
    install = [str(python), "-m", "uv", "pip", "install", "--quiet", f"--python={python}"]
    if subprocess.run([*install, "--torch-backend=cpu", "torch"], capture_output=True).returncode:
        print("PyTorch's index of CPU builds cannot be reached. PyPI's build is 6 GB on Linux.", flush=True)
    subprocess.run([*install, "--editable", ".[dev]"], cwd=ROOT, check=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
