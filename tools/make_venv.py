"""Make the development environment, or bring it up to date. Argument: its folder."""

import subprocess
import sys
import venv
from pathlib import Path

from .wheels import ROOT, TORCH_INDEX, this_platform

# PyPI's torch is a CUDA build of several GB on Linux x64, and on Linux arm64 too after 2.9.
CPU_TORCH = "2.9.1"
LOCAL_CPU_TORCH = "2.13.0+cpu"


def python_in(home: Path) -> Path:
    return home / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")


def main(home: Path) -> None:
    python = python_in(home)
    if not python.exists():
        venv.create(home, with_pip=True, symlinks=sys.platform != "win32")
    install = [str(python), "-m", "pip", "install", "--quiet"]
    if subprocess.run([python, "-m", "pip", "show", "torch"], capture_output=True).returncode:
        print("Installing a CPU build of torch", flush=True)
        if this_platform() != "linux-x64":
            subprocess.run([*install, f"torch=={CPU_TORCH}"], check=True)
        elif subprocess.run([*install, f"torch=={LOCAL_CPU_TORCH}"], capture_output=True).returncode:
            # Only a machine with a mirror or a wheel folder has that one without PyTorch's own index.
            subprocess.run([*install, f"--extra-index-url={TORCH_INDEX}", f"torch=={CPU_TORCH}+cpu"], check=True)
    subprocess.run([*install, "--editable", f"{ROOT}[dev]"], check=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
