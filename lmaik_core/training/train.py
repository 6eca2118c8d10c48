"""The training loop: resumable, on a CPU or CUDA, alone or under `torchrun`."""

import io
import os
import pickle
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, distributed, nn
from tqdm import tqdm

from ..errors import LmaikError
from ..formats.files import blame, write_bytes
from ..learned.model import first_pass_shapes
from ..learned.networks import Interpolator, Sizes, Synthesizer
from ..model import Model, load_model, model_bytes
from .capture import prepare
from .examples import Examples
from .fidgets import learn_fidgets
from .flourishes import learn_flourishes
from .habits import learn_habits
from .losses import Batch, losses
from .muon import Muon
from .second_pass import gait_of_sliders, learn_poses
from .stroke_pass import learn_strokes
from .symmetry import symmetric
from .weights import random_weights

BATCH = 64
_LEARNING_RATE = 5e-3
_FINE_TUNING_SHARE = 0.2  # of that rate
# The Synthesizer would otherwise learn each performer's habits by heart.
_WEIGHT_DECAY = {"interpolator": 0.06, "synthesizer": 0.12}
_WARM_UP_STEPS = 100
_COOLING_SHARE = 0.7  # of the steps, over which the rate falls to zero
STYLE_STEPS = 900
SECONDS_BETWEEN_CHECKPOINTS = 60


class Learner(nn.Module):
    """The networks' weights as parameters, with an accent for each source. Accents are not kept in the model.

    A new model is kept symmetric. One that is fine-tuned may not have been, and is taken as it is.
    """

    def __init__(self, start: Model | None, sources: int) -> None:
        super().__init__()
        sizes = start.sizes if start else Sizes()
        shapes = first_pass_shapes(sizes)
        weights = start.weights if start else {name: symmetric(name, w) for name, w in random_weights(shapes).items()}
        self.sizes, self.names, self.is_symmetric = sizes, list(shapes), not start
        self.values = nn.ParameterList(weights[name].clone() for name in self.names)
        widths = sizes.interpolator_width, sizes.synthesizer_width
        self.accents = nn.ParameterList(torch.zeros(sources, width) for width in widths)

    def weights(self) -> dict[str, Tensor]:
        named = zip(self.names, self.values, strict=True)
        return {name: symmetric(name, values) if self.is_symmetric else values for name, values in named}

    def forward(self, batch: Batch) -> Batch:
        weights = self.weights()
        return losses(Interpolator(self.sizes, weights), Synthesizer(self.sizes, weights), list(self.accents), batch)


def train(
    folders: list[Path],
    out: Path,
    *,
    steps: int,
    variety: Sequence[Path] = (),
    init: Path | None = None,
    device: str | None = None,
    work_dir: Path | None = None,
) -> None:
    """Train on folders of BVH, from scratch or from the model `init`, and write the model to `out`.

    The folders in `variety` teach their movements and not their posture. `work_dir` holds the prepared capture and a
    checkpoint, from which the same call resumes.
    """
    work_dir = work_dir or out.with_name(f"{out.stem}-training")
    with blame(work_dir):
        work_dir.mkdir(parents=True, exist_ok=True)
        out.parent.mkdir(parents=True, exist_ok=True)
    torch.manual_seed(0)
    sources, start = [*folders, *variety], load_model(init) if init else None
    learner = Learner(start, len(sources))
    with _processes(device) as (where, rank, local_rank):
        if local_rank == 0:
            takes = prepare(sources, work_dir)
        if distributed.is_initialized():
            distributed.barrier()
        if local_rank != 0:
            takes = prepare(sources, work_dir)
        examples = Examples(takes, len(folders))

        optimizers = _optimizers(learner.to(where), where)
        checkpoint = work_dir / "checkpoint.pt"
        run = f"{takes.joints.sum(dtype=float):.3f} with {len(folders)} models from {init and init.name}"
        done = _resume(checkpoint, learner, optimizers, run) if checkpoint.exists() else 0
        objective = nn.parallel.DistributedDataParallel(learner) if distributed.is_initialized() else learner

        saved_at, running = time.monotonic(), dict[str, float]()
        for step in (bar := tqdm(range(done, steps), "Training", steps, initial=done, disable=rank > 0, mininterval=1)):
            # Seeded by the step, so a resumed run sees what an unbroken one would.
            random = np.random.default_rng([step, rank])
            torch.manual_seed(random.integers(2**32))
            batch = {name: values.to(where) for name, values in examples.batch(random, BATCH).items()}
            rate = _LEARNING_RATE * min((step + 1) / _WARM_UP_STEPS, (steps - step) / (_COOLING_SHARE * steps), 1)
            for name, value in _step(objective, optimizers, batch, rate * (_FINE_TUNING_SHARE if init else 1)).items():
                running[name] = 0.99 * running.get(name, value) + 0.01 * value
            bar.set_postfix({name: f"{100 * running[name]:.2f} cm" for name in ("path", "pose")}, refresh=False)
            if local_rank == 0 and (step + 1 == steps or time.monotonic() - saved_at > SECONDS_BETWEEN_CHECKPOINTS):
                _save(checkpoint, learner, optimizers, run, step + 1)
                saved_at = time.monotonic()
        if rank == 0:
            weights = {name: values.detach().cpu() for name, values in learner.weights().items()}
            style = start.weights if start else learn_style(Model(learner.sizes, weights), examples)
            write_bytes(out, model_bytes(Model(learner.sizes, {**style, **weights})))


def learn_style(model: Model, examples: Examples) -> dict[str, Tensor]:
    """All that the first pass leaves out. It needs many kinds of take, so fine-tuning keeps what the model has."""
    habits = learn_habits(examples.takes)
    fidgets, hertz = learn_fidgets(examples.takes, examples.models)
    tables = {"fidgets": fidgets, "fidget_hertz": hertz, "gait": gait_of_sliders(habits)}
    return (
        learn_poses(
            model.synthesizer, examples, habits, learn_flourishes(examples.takes, STYLE_STEPS // 3), STYLE_STEPS
        )
        | learn_strokes(model.interpolator, examples, 2 * STYLE_STEPS)
        | {name: torch.from_numpy(values) for name, values in tables.items()}
    )


@contextmanager
def _processes(device: str | None) -> Iterator[tuple[torch.device, int, int]]:
    """This process's device, its rank, and its rank on this machine."""
    rank, local_rank = int(os.environ.get("RANK", 0)), int(os.environ.get("LOCAL_RANK", 0))
    device = device or ("cuda" if torch.cuda.is_available() else "cpu")
    try:
        where = torch.device("cuda", local_rank) if device == "cuda" else torch.device(device)
        torch.zeros(1, device=where)
    except (RuntimeError, AssertionError) as error:
        raise LmaikError(f"Cannot train on device '{device}' here; try 'cpu'") from error
    if "RANK" in os.environ:
        if where.type == "cuda":
            torch.cuda.set_device(where)
        distributed.init_process_group("nccl" if where.type == "cuda" else "gloo")
    try:
        yield where, rank, local_rank
    finally:
        if distributed.is_initialized():
            distributed.destroy_process_group()


def _precision(device: torch.device) -> torch.dtype:
    # A CPU without bfloat16 instructions emulates them, far slower than float32.
    fast = device.type == "cuda" or (device.type == "cpu" and torch.ops.mkldnn._is_mkldnn_bf16_supported())
    return torch.bfloat16 if fast else torch.float32


def _optimizers(learner: Learner, device: torch.device) -> list[torch.optim.Optimizer]:
    """Muon for the hidden matrices, and AdamW for the rest."""
    matrices: dict[str, list[Tensor]] = {network: [] for network in _WEIGHT_DECAY}
    others: list[Tensor] = list(learner.accents)
    for name, weights in zip(learner.names, learner.values, strict=True):
        hidden = weights.ndim == 2 and min(weights.shape) >= 32 and name != "synthesizer.out.weight"
        (matrices[name.partition(".")[0]] if hidden else others).append(weights)
    precision = _precision(device)
    return [
        *(Muon(matrices[network], decay, precision) for network, decay in _WEIGHT_DECAY.items()),
        torch.optim.AdamW(others, betas=(0.9, 0.98), weight_decay=0.02),
    ]


def _step(objective: nn.Module, optimizers: list[torch.optim.Optimizer], batch: Batch, rate: float) -> dict[str, float]:
    device = batch["paths"].device
    with torch.autocast(device.type, torch.bfloat16, enabled=_precision(device) == torch.bfloat16):
        terms = objective(batch)
    objective.zero_grad()
    torch.stack(list(terms.values())).sum().backward()  # type: ignore[no-untyped-call]
    nn.utils.clip_grad_norm_(objective.parameters(), 1.0)
    for optimizer in optimizers:
        optimizer.param_groups[0]["lr"] = rate
        optimizer.step()
    return {name: term.item() for name, term in terms.items()}


def _save(path: Path, model: Learner, optimizers: list[torch.optim.Optimizer], run: str, done: int) -> None:
    packed = io.BytesIO()
    torch.save(
        {"run": run, "done": done, "model": model.state_dict(), "optimizers": [o.state_dict() for o in optimizers]},
        packed,
    )
    write_bytes(path, packed.getvalue())


def _resume(path: Path, model: Learner, optimizers: list[torch.optim.Optimizer], run: str) -> int:
    try:
        state = torch.load(path, map_location="cpu", weights_only=True)
        if state["run"] != run:
            raise LmaikError(f"{path}: left by a run on other capture or from another model; delete it to start afresh")
        model.load_state_dict(state["model"])
        for optimizer, stored in zip(optimizers, state["optimizers"], strict=True):
            optimizer.load_state_dict(stored)
        return int(state["done"])
    except (RuntimeError, KeyError, ValueError, EOFError, pickle.UnpicklingError) as error:
        raise LmaikError(f"{path}: not a checkpoint of this model; delete it, or choose another work folder") from error
