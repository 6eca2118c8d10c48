"""Make the development environment, or bring it up to date. Argument: its folder."""

import subprocess
import sys
import venv
from pathlib import Path

from .wheels import ROOT


def python_in(home: Path) -> Path:
    return home / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")


def main(home: Path) -> None:
    python = python_in(home.absolute())
    if not (home / "lib" / "python{}.{}".format(*sys.version_info)).exists():
        venv.create(home, clear=(home / "pyvenv.cfg").exists(), with_pip=True, symlinks=sys.platform != "win32")
    subprocess.run([python, "-m", "pip", "install", "--quiet", "uv"], check=True)
    install = [str(python), "-m", "uv", "pip", "install", "--quiet", f"--python={python}"]
    if subprocess.run([*install, "--torch-backend=cpu", "torch"], capture_output=True).returncode:
        print("PyTorch's index of CPU builds cannot be reached. PyPI's build is 6 GB on Linux.", flush=True)
    subprocess.run([*install, "--editable", ".[dev]"], cwd=ROOT, check=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
