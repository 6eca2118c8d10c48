"""Model files: safetensors, with the networks' sizes and the format version in the metadata."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from functools import cache, lru_cache
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import nn

from .errors import LmaikError
from .limits import MAX_FILE_BYTES
from .pipeline.networks import Model, Sizes

__all__ = ["Model", "Sizes", "load_model", "model_bytes", "shipped_model_path"]

FORMAT = 2
# Format 1 stored only the widths.
_FORMAT_1_BLOCKS = {
    "interpolator_trunk": (1, 2, 4, 8, 3),
    "interpolator_head": (2, 1),
    "synthesizer_trunk": (0, 1),
    "synthesizer_head": (0, 0),
}
_MAX_SIZE, _MAX_BLOCKS = 1024, 16


@cache
def shipped_model_path() -> Path:
    """Inside the package when it is installed, and beside it in a checkout."""
    package = Path(__file__).parent
    return (package if (package / "models").is_dir() else package.parent) / "models" / "lmaik.safetensors"


def load_model(path: Path | str | None = None) -> Model:
    """The model in a file, by default the shipped one. A file of your own is read again when it has changed."""
    if not path:
        return _shipped_model()
    path = Path(path)
    try:
        stat = path.stat()
        if stat.st_size > MAX_FILE_BYTES:
            raise LmaikError(f"{path}: larger than the limit of {MAX_FILE_BYTES >> 20} MB for a model")
        return _read(path, stat.st_mtime_ns)
    except OSError as error:
        raise LmaikError(f"{path}: cannot read the model ({error.strerror or error})") from error
    except (SafetensorError, KeyError, ValueError, TypeError, AttributeError, RuntimeError) as error:
        raise LmaikError(f"{path}: not an LMA-IK model, or a damaged one") from error


@cache
def _shipped_model() -> Model:
    return load_model(shipped_model_path())


@lru_cache(maxsize=4)
def _read(path: Path, _modified: int) -> Model:
    with safe_open(path, framework="pt") as file:  # type: ignore[no-untyped-call,unused-ignore]
        header = json.loads(file.metadata()["lmaik"])
        if header["format"] > FORMAT:
            raise LmaikError(f"{path}: made by a newer LMA-IK (model format {header['format']}); update LMA-IK")
        weights = {name: file.get_tensor(name).float() for name in file.keys()}  # noqa: SIM118 (it is no dict)
    sizes = header["sizes"] | (_FORMAT_1_BLOCKS if header["format"] == 1 else {})
    if not all(map(_possible, sizes.values())) or not all(tensor.isfinite().all() for tensor in weights.values()):
        raise ValueError("impossible sizes or weights")
    # Building the layers draws random numbers, which must not disturb whoever else uses this torch.
    with torch.random.fork_rng(devices=[]):
        model = Model(Sizes(**sizes))
    model.load_state_dict(weights)
    for layer in model.modules():
        if isinstance(layer, nn.Linear):
            # Stored by columns, a matrix multiplies a short shot faster.
            layer.weight.data = layer.weight.data.T.contiguous().T
    return model.eval().requires_grad_(False)


def _possible(size: int | Sequence[int]) -> bool:
    numbers = size if isinstance(size, Sequence) else [size]
    return len(numbers) <= _MAX_BLOCKS and all(type(number) is int and 0 <= number <= _MAX_SIZE for number in numbers)


def model_bytes(model: Model) -> bytes:
    """The contents of a model file. Half precision halves it, and moves no joint by a visible amount."""
    weights = {name: tensor.detach().cpu().half().contiguous() for name, tensor in model.state_dict().items()}
    return save(weights, metadata={"lmaik": json.dumps({"format": FORMAT, "sizes": asdict(model.sizes)})})
