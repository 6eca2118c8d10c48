"""`lmaik train`."""

from pathlib import Path

from ..errors import LmaikError
from ..model import shipped_model_path
from ..training.train import train
from .outputs import Inputs, make_folder
from .report import say

_STEPS, _FINE_TUNING_STEPS = 8_000, 500


def run(
    folders: list[Path],
    variety: list[Path],
    out: Path,
    steps: int | None,
    fine_tune: bool,
    init: Path | None,
    device: str | None,
    work_dir: Path | None,
) -> None:
    init = shipped_model_path() if fine_tune else init
    if out.suffix != ".safetensors" or out.is_dir():
        raise LmaikError(f"{out}: the model must be a file whose name ends in .safetensors")
    Inputs([init] if init else []).protect_from(out)
    make_folder(out.parent)
    steps = steps or (_FINE_TUNING_STEPS if init else _STEPS)
    train(folders, out, steps=steps, variety=variety, init=init, device=device, work_dir=work_dir)
    say(str(out))
