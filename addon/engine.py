"""The parts of the core that need torch. They are imported on first use, as torch takes seconds to load."""

from importlib import import_module
from types import ModuleType

from ..lmaik_core.errors import LmaikError
from ..lmaik_core.motion import Motion
from ..lmaik_core.rig.body import Body
from ..lmaik_core.shot import Shot

failure = ""
"""Why torch did not load when it was last tried, for the panel to show."""


def core(name: str) -> ModuleType:
    """A module of `lmaik_core` that imports torch."""
    global failure
    try:
        for library in ("torch", "safetensors"):
            import_module(library)
    except Exception as error:  # a torch built for another system fails in many ways, OSError among them
        cause = str(error).strip().partition("\n")[0]
        failure = f"PyTorch could not be loaded ({cause}). Install the LMA-IK zip for this system and this Blender"
        raise LmaikError(failure) from error
    failure = ""
    return import_module(f"..lmaik_core.{name}", __package__)


def solve(body: Body, shot: Shot, model_path: str) -> Motion:
    """An empty `model_path` is the shipped model."""
    return core("solve").solve(body, shot, core("model").load_model(model_path))
