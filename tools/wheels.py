"""The pinned wheels of each zip: which they are, and fetching them."""

import hashlib
import os
import platform
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
CACHE = Path(os.environ.get("LMAIK_CACHE") or Path.home() / ".cache" / "lmaik")
WHEELS = CACHE / "wheels"
PLATFORMS = ("windows-x64", "macos-arm64", "linux-x64", "linux-arm64")
TORCH_INDEX = "https://download.pytorch.org/whl/cpu"


class BuildError(Exception):
    """A zip cannot be built; the message says why."""


def this_platform() -> str:
    system = {"win32": "windows", "darwin": "macos"}.get(sys.platform, sys.platform)
    return f"{system}-{'arm64' if platform.machine().lower() in ('arm64', 'aarch64') else 'x64'}"


def pins(target: str, python: str) -> dict[str, str]:
    """The file name and SHA-256 of each wheel for a platform and a Python version."""
    table = tomllib.loads((ROOT / "wheels.toml").read_text(encoding="utf-8"))
    if python not in table.get(target, {}):
        raise BuildError(f"wheels.toml pins no torch for {target} with Python {python}; build with --platform any")
    return table["any"] | table[target][python]


def _download(filename: str, python: str, folder: Path) -> Path:
    """One wheel, through pip so that the machine's own index and proxy settings apply."""
    name, version, _, _, tags = filename.removesuffix(".whl").split("-")
    command = [sys.executable, "-m", "pip", "download", "--quiet", "--no-deps", "--only-binary=:all:", "--retries=2"]
    command += [f"--python-version={python}", f"--platform={tags.split('.')[0]}", f"--dest={folder}"]
    from_pytorch = version.endswith("+cpu")  # PyPI has only the CUDA build for Linux x64
    for index in ([], [f"--index-url={TORCH_INDEX}"])[: 1 + from_pytorch]:
        result = subprocess.run([*command, *index, f"{name}=={version}"], capture_output=True, text=True)
        if (folder / filename).exists():
            return folder / filename
    errors = [line.removeprefix("ERROR: ") for line in result.stderr.splitlines() if line.startswith("ERROR: ")]
    reason = errors[0] if errors else "pip chose another file"
    raise BuildError(
        f"could not download {filename} from {TORCH_INDEX if from_pytorch else 'PyPI'} ({reason}). "
        f"To build offline, put that file in {WHEELS}"
    )


def _check(wheel: Path, sha256: str) -> Path:
    with wheel.open("rb") as file:
        found = hashlib.file_digest(file, "sha256").hexdigest()
    if not sha256:
        print(f"wheels.toml pins no hash for {wheel.name}; this copy's is {found}", file=sys.stderr)
    elif found != sha256:
        raise BuildError(f"{wheel} has SHA-256 {found}, but wheels.toml pins {sha256}")
    return wheel


def fetch(filename: str, sha256: str, python: str) -> Path:
    """A wheel from the cache, or else downloaded into it. Its hash is checked either way."""
    cached = WHEELS / filename
    if cached.exists():
        return _check(cached, sha256)
    WHEELS.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=WHEELS) as folder:
        return _check(_download(filename, python, Path(folder)), sha256).replace(cached)


def fetch_all(pinned: dict[str, str], python: str) -> list[Path]:
    return [fetch(filename, sha256, python) for filename, sha256 in pinned.items()]


def package_folder(requirement: str) -> Path:
    """A folder in the cache that holds one pinned package, for a test to put on its path."""
    folder = CACHE / requirement.replace("==", "-")
    if not folder.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
            unfinished = Path(scratch, "package")
            pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-warn-conflicts", f"--target={unfinished}"]
            subprocess.run([*pip, requirement], check=True)
            unfinished.rename(folder)
    return folder
