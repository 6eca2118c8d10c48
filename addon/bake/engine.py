"""The parts of the core that run the networks. They are imported on first use, as torch takes seconds to load."""

import sys
import sysconfig
import tomllib
from dataclasses import dataclass
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType

from ...lmaik_core.errors import LmaikError
from ...lmaik_core.motion import Motion
from ...lmaik_core.rig.body import Body
from ...lmaik_core.shot import Shot
from ..blender.session import session

MANIFEST = Path(__file__).parents[2] / "blender_manifest.toml"
_WAY_OUT = "the portable LMA-IK zip, which needs no PyTorch"


@dataclass
class Loading:
    failure: str = ""  # why torch did not load when it was last tried, for the panel to show


def core(name: str) -> ModuleType:
    """A module of `lmaik_core` that imports the zip's array library."""
    loading = session.state(Loading)
    try:
        import_module("...lmaik_core.learned.arrays", __package__)
    except Exception as error:  # a torch that cannot run here fails in many ways, OSError among them
        loading.failure = _diagnose(error)
        raise LmaikError(loading.failure) from error
    loading.failure = ""
    return import_module(f"...lmaik_core.{name}", __package__)


def _diagnose(error: Exception) -> str:
    manifest = tomllib.loads(MANIFEST.read_text(encoding="utf-8"))
    tag = next(wheel for wheel in manifest["wheels"] if "/torch-" in wheel).split("-")[2]  # such as cp311
    built_for, running = f"{manifest['platforms'][0]} with Python 3.{tag[3:]}", _this_blender()
    if built_for != running:
        return f"This zip is for {built_for}, and this Blender is {running}. Install the zip for that, or {_WAY_OUT}"
    # Disabling the add-on deletes torch, but for the libraries that Windows has locked: a folder with no module in it.
    if not (found := find_spec("torch")) or not found.origin:
        return f"PyTorch's files are missing. Restart Blender and install this zip again, or install {_WAY_OUT}"
    cause = str(error).strip().partition("\n")[0]
    return f"PyTorch could not be loaded ({cause}). Install {_WAY_OUT}"


def _this_blender() -> str:
    system = {"win32": "windows", "darwin": "macos"}.get(sys.platform, sys.platform)
    processor = "arm64" if sysconfig.get_platform().endswith(("arm64", "aarch64")) else "x64"
    return f"{system}-{processor} with Python 3.{sys.version_info.minor}"


def solve(body: Body, shot: Shot, model_path: str) -> Motion:
    """An empty `model_path` is the shipped model. Fingers are left as grips, since few frames need a key for them."""
    return core("solve").solve(body, shot, core("model").load_model(model_path), fingers=False)
