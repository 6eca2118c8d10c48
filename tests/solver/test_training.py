"""Training on capture that the tests bake themselves."""

import subprocess
import sys
import time

import numpy as np
import pytest
import torch
from safetensors.torch import load_file
from shots import BODY, example, shot

from lmaik_core.errors import LmaikError
from lmaik_core.formats.bvh import write_bvh
from lmaik_core.formats.shot_file import mannequin_rig
from lmaik_core.learned.model import Model
from lmaik_core.learned.paths import Interpolation
from lmaik_core.learned.sketch import synthesize
from lmaik_core.learned.ticks import Ticks
from lmaik_core.model import load_model, shipped_model_path
from lmaik_core.plan.plan import make_plan
from lmaik_core.plan.timeline import lay_out
from lmaik_core.rig.figure import MIRRORED
from lmaik_core.shot import Style
from lmaik_core.solve import solve
from lmaik_core.training import train as training
from lmaik_core.training.capture import prepare
from lmaik_core.training.examples import Examples

OUT = "synthesizer.out.weight"
# The command line with small batches and a checkpoint on every step.
QUICK = """
import sys
from lmaik_core.cli import main
from lmaik_core.training import train
train.BATCH, train.STYLE_STEPS, train.SECONDS_BETWEEN_CHECKPOINTS = 4, 3, 0
sys.exit(main())
"""


@pytest.fixture(scope="module")
def capture(tmp_path_factory):
    folder, rig = tmp_path_factory.mktemp("capture"), mannequin_rig()
    for name in ("walk", "wave", "pick_up"):
        write_bvh(folder / f"{name}.bvh", rig, solve(rig.body, example(name)))
    return folder


@pytest.fixture(autouse=True)
def quick(monkeypatch):
    monkeypatch.setattr(training, "BATCH", 4)
    monkeypatch.setattr(training, "STYLE_STEPS", 3)


def command(tmp_path, capture, steps):
    script = tmp_path / "quick.py"
    script.write_text(QUICK)
    return [str(script), "train", str(capture), "--out", str(tmp_path / "m.safetensors"), "--steps", str(steps)]


def total_loss(model, capture, tmp_path):
    batch = Examples(prepare([capture], tmp_path), 1).batch(np.random.default_rng(9), 16)
    with torch.no_grad():
        return sum(training.Learner(model, 1)(batch).values())


def test_training_learns_and_writes_a_model_that_bakes(capture, tmp_path):
    training.train([capture], tmp_path / "m.safetensors", steps=45, device="cpu")
    model = load_model(tmp_path / "m.safetensors")
    assert total_loss(model, capture, tmp_path) < 0.8 * total_loss(None, capture, tmp_path)
    assert not solve(BODY, example("walk"), model).misses


def test_new_networks_give_a_mirrored_shot_the_mirrored_pose():
    shipped, untrained = load_model(), training.Learner(None, 1)
    model = Model(untrained.sizes, shipped.weights | {name: w.detach() for name, w in untrained.weights().items()})

    def joints(side, x):
        limbs = {"hand": {1: (0, 0, 0), 30: (x, 0.4, 0.2)}, "foot": {5: (0, 0, 0), 25: (x, 0, 0.3)}}
        keys = {f"{side}_{limb}": keys for limb, keys in limbs.items()}
        timeline = lay_out(BODY, shot(style=Style(0.8, 0.2, 0.9), head={20: (x, 1.5, 0.1)}, **keys))
        plan, ticks = make_plan(BODY, timeline, model.gaits(timeline.sliders)), Ticks.over(timeline)
        sliders = ticks.sample(timeline.sliders)
        paths = Interpolation(model.interpolator, BODY, plan, ticks).paths(sliders)
        return synthesize(model.synthesizer, plan, paths, ticks, sliders)[0].joints(BODY)

    left, right = joints("left", 0.1), joints("right", -0.1)
    assert abs(left - right).max() > 0.01
    assert abs(left - right[:, MIRRORED] * (-1, 1, 1)).max() < 1e-4


def test_only_the_folders_for_variety_get_an_accent(capture, tmp_path):
    training.train([capture], tmp_path / "m.safetensors", steps=4, variety=[capture], init=shipped_model_path())
    accents = torch.load(tmp_path / "m-training" / "checkpoint.pt")["model"]["accents.1"]
    assert accents.any(dim=1).tolist() == [False, True]


def test_fine_tuning_starts_from_the_given_model_and_leaves_it_alone(capture, tmp_path):
    before = {name: values.clone() for name, values in load_model().weights.items()}
    training.train([capture], tmp_path / "m.safetensors", steps=2, init=shipped_model_path(), device="cpu")
    tuned = load_model(tmp_path / "m.safetensors").weights
    assert 0 < (tuned[OUT] - before[OUT]).abs().max() < 0.01
    assert torch.equal(tuned["synthesizer.style.out.weight"], before["synthesizer.style.out.weight"])
    assert torch.equal(load_model().weights[OUT], before[OUT])


def test_a_killed_run_resumes_to_the_same_weights(capture, tmp_path):
    run = subprocess.Popen([sys.executable, *command(tmp_path, capture, 8)], stderr=subprocess.DEVNULL)
    checkpoint = tmp_path / "m-training" / "checkpoint.pt"
    while not checkpoint.exists() and run.poll() is None:
        time.sleep(0.02)
    time.sleep(0.05)
    run.kill()
    run.wait()
    assert 0 < torch.load(checkpoint)["done"] < 8
    training.train([capture], tmp_path / "m.safetensors", steps=8)
    training.train([capture], tmp_path / "unbroken.safetensors", steps=8)
    resumed, unbroken = (load_file(tmp_path / f"{name}.safetensors") for name in ("m", "unbroken"))
    assert max((resumed[name] - unbroken[name]).abs().max() for name in resumed) < 1e-4


def test_a_checkpoint_of_other_capture_is_not_taken_for_this_run(capture, tmp_path):
    other = tmp_path / "other"
    other.mkdir()
    (other / "walk.bvh").write_bytes((capture / "walk.bvh").read_bytes())
    training.train([other], tmp_path / "m.safetensors", steps=1)
    with pytest.raises(LmaikError, match="other capture"):
        training.train([capture], tmp_path / "m.safetensors", steps=1)


def test_two_processes_train_together_on_loopback(capture, tmp_path):
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node", "2", "--local-addr", "127.0.0.1"]
    torchrun += ["--rdzv-backend", "c10d", "--rdzv-endpoint", "127.0.0.1:0"]
    subprocess.run([*torchrun, *command(tmp_path, capture, 3)], check=True, timeout=300)
    training.train([capture], tmp_path / "alone.safetensors", steps=3)
    together, alone = (load_model(tmp_path / f"{name}.safetensors").weights[OUT] for name in ("m", "alone"))
    assert not torch.equal(together, alone)  # the second process's examples counted


def test_preparing_reports_what_it_dropped(capture, tmp_path):
    folder = tmp_path / "mixed"
    folder.mkdir()
    lines = (capture / "walk.bvh").read_text().splitlines()
    lines[-50] = " ".join(["0"] * len(lines[-50].split()))
    (folder / "glitch.BVH").write_text("\n".join(lines))
    (folder / "empty.bvh").write_text("")
    takes = prepare([folder], tmp_path)
    report = (tmp_path / "dropped.txt").read_text()
    assert len(takes.lengths) == 2
    assert "empty.bvh: unusable" in report
    assert "s of glitches" in report


def test_a_folder_without_capture_is_refused(tmp_path):
    with pytest.raises(LmaikError, match="no BVH files"):
        prepare([tmp_path], tmp_path)


def test_a_solve_leaves_torch_s_settings_as_they_were():
    threads = torch.get_num_threads()
    torch.set_num_threads(2)
    solve(BODY, example("wave"))
    assert (torch.get_num_threads(), torch.backends.mkldnn.enabled) == (2, True)
    torch.set_num_threads(threads)
