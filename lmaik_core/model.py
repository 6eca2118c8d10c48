"""Model files: safetensors, with the networks' sizes and the format version in the metadata."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from functools import cache, lru_cache
from pathlib import Path

import numpy as np

from .errors import LmaikError
from .learned import arrays, tensor_file
from .learned.migrations import FORMAT, migrate
from .learned.model import Model, weight_shapes
from .learned.networks import Sizes
from .limits import MAX_FILE_BYTES
from .maths.rotations import Array

__all__ = ["Model", "Sizes", "load_model", "model_bytes", "shipped_model_path"]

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
        if not path.is_file():
            raise LmaikError(f"{path}: cannot read the model (it is not a file)")
        return _read(path, stat.st_mtime_ns)
    except OSError as error:
        raise LmaikError(f"{path}: cannot read the model ({error.strerror or error})") from error
    except (LookupError, ValueError, TypeError, AttributeError, OverflowError, RecursionError) as error:
        raise LmaikError(f"{path}: not an LMA-IK model, or a damaged one") from error


@cache
def _shipped_model() -> Model:
    return load_model(shipped_model_path())


def _shipped_weights() -> dict[str, Array]:
    return {name: _shipped_model().table(name) for name in _shipped_model().weights}


@lru_cache(maxsize=4)
def _read(path: Path, _modified: int) -> Model:
    metadata, stored = tensor_file.unpack(path.read_bytes())
    header = json.loads(metadata["lmaik"])
    if header["format"] > FORMAT:
        raise LmaikError(f"{path}: made by a newer LMA-IK (model format {header['format']}); update LMA-IK")
    given, weights = migrate(header, stored, _shipped_weights)
    if not all(map(_possible, given.values())) or not all(np.isfinite(values).all() for values in weights.values()):
        raise ValueError("impossible sizes or weights")
    sizes = Sizes(**given)
    if {name: values.shape for name, values in weights.items()} != weight_shapes(sizes):
        raise ValueError("the weights are not those of the sizes")
    return Model(sizes, {name: arrays.weight(values) for name, values in weights.items()})


def _possible(size: int | Sequence[int]) -> bool:
    numbers = size if isinstance(size, Sequence) else [size]
    return len(numbers) <= _MAX_BLOCKS and all(type(number) is int and 0 <= number <= _MAX_SIZE for number in numbers)


def model_bytes(model: Model) -> bytes:
    """The contents of a model file. Half precision halves it, and moves no joint by a visible amount."""
    metadata = {"lmaik": json.dumps({"format": FORMAT, "sizes": asdict(model.sizes)})}
    return tensor_file.pack_halves(metadata, {name: model.table(name) for name in model.weights})
