"""Model files of every format, and bad ones."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors import safe_open
from safetensors.torch import load_file, save_file
from shots import BODY, example

from lmaik_core.errors import LmaikError
from lmaik_core.learned import features
from lmaik_core.model import load_model, model_bytes, shipped_model_path
from lmaik_core.plan.keys import Keys, PathKeys
from lmaik_core.rig.figure import AT_EASE
from lmaik_core.shot import Style
from lmaik_core.solve import solve

FIXTURES = Path(__file__).parents[1] / "fixtures"
releases = pytest.mark.parametrize("release", ["first_release", "second_release", "third_release"])


def released_model(release, folder):
    """That release's own file, or one with its header and shapes and with weights that need not be stored."""
    if (own := FIXTURES / release / "model.safetensors").exists():
        return load_model(own)
    stored = json.loads((FIXTURES / release / "model_header.json").read_text())
    weights = {
        name: torch.from_numpy(np.sin(np.arange(np.prod(shape)) ** 2.0 + len(name)).reshape(shape) / shape[-1] ** 0.5)
        for name, shape in stored["shapes"].items()
    }
    save_file({name: tensor.half() for name, tensor in weights.items()}, folder / "m.safetensors", stored["metadata"])
    return load_model(folder / "m.safetensors")


def answers(model):
    """What both networks make of one turning walk, at two of its ticks. Its chest and head are keyed anywhere."""
    frames, ticks = np.arange(49), np.arange(0, 49, 2.0)
    positions = AT_EASE + 0.15 * np.sin(frames[:, None, None] / 9 + np.arange(21).reshape(7, 3))
    positions[..., ::2] += (frames[:, None, None] / 40) ** np.array([2, 1])
    keys = [PathKeys(frames[::n], positions[::n, path]) for path, n in enumerate([48, 24, 16, 12, 48, 6, 8])]
    headings = np.array(json.loads((FIXTURES / "first_release" / "model_headings.json").read_text()))
    ground, style, weights = ticks / 500, torch.full((1, len(ticks), 3), 0.5), np.ones((len(ticks), 7))
    sparse = features.key_features(Keys.join(keys), weights, ticks, ground, headings[0])[0]
    dense = features.path_features(positions[::2], weights[:, :3], ground, headings[1])[0]
    paths, poses = model.interpolator, model.synthesizer
    offsets = paths.decode(paths.read(torch.tensor(sparse[None]).float()), style, torch.ones(1, len(ticks), 6))[0]
    root = poses.decode(poses.read(torch.tensor(dense[None]).float()), style)[1]
    return torch.cat([offsets[0, :, 0], root[0]], dim=1)[[3, 14]].flatten().tolist()


@releases
def test_a_released_model_answers_as_it_did(release, tmp_path):
    model = released_model(release, tmp_path)
    assert answers(model) == pytest.approx(
        json.loads((FIXTURES / release / "model_answers.json").read_text()), abs=1e-5
    )
    assert not solve(BODY, example("wave"), model).misses


@releases
def test_a_released_model_gains_the_learned_sliders(release, tmp_path):
    model, head = released_model(release, tmp_path), BODY.skeleton.names.index("Head")
    plain, sunk = (solve(BODY, replace(example("wave"), style=Style(vertical=v)), model) for v in (0.5, 0))
    assert (plain.heads - sunk.heads)[:, plain.bones.index(head), 1].mean() > 0.05


@releases
def test_a_released_model_survives_being_saved_again(release, tmp_path):
    model = released_model(release, tmp_path)
    (tmp_path / "again.safetensors").write_bytes(model_bytes(model))
    assert answers(load_model(tmp_path / "again.safetensors")) == answers(model)


def test_model_files_are_what_the_safetensors_package_reads_and_writes(tmp_path):
    (tmp_path / "ours.safetensors").write_bytes(model_bytes(load_model()))
    wide = rewritten(tmp_path, shipped_header(), lambda own: {name: own[name].float() for name in own})
    theirs, ours, read = load_file(shipped_model_path()), load_file(tmp_path / "ours.safetensors"), load_model(wide)
    assert theirs.keys() == ours.keys() == read.weights.keys()
    assert all(torch.equal(theirs[name], ours[name]) for name in theirs)
    assert all(torch.equal(theirs[name].float(), read.weights[name]) for name in theirs)


def shipped_header():
    with safe_open(shipped_model_path(), "pt") as file:
        return json.loads(file.metadata()["lmaik"])


def rewritten(tmp_path, header, change=lambda weights: weights):
    save_file(change(load_file(shipped_model_path())), tmp_path / "m.safetensors", {"lmaik": json.dumps(header)})
    return tmp_path / "m.safetensors"


@pytest.mark.parametrize("trunk", [[1, 3, -8], [1, 3, 10**9], [1, 3, 0.5], [1] * 10**5, "138", 3, None])
def test_impossible_blocks_are_refused(tmp_path, trunk):
    header = shipped_header()
    header["sizes"]["interpolator_trunk"] = trunk
    with pytest.raises(LmaikError, match="damaged"):
        load_model(rewritten(tmp_path, header))


def test_bad_model_files_are_refused(tmp_path):
    with pytest.raises(LmaikError, match="newer LMA-IK"):
        load_model(rewritten(tmp_path, {"format": 99}))
    with pytest.raises(LmaikError, match="damaged"):
        load_model(rewritten(tmp_path, shipped_header(), lambda own: own | {"fidgets": own["fidgets"] / 0}))
    whole, nested = shipped_model_path().read_bytes(), (10**5).to_bytes(8, "little") + b"[" * 10**5
    for contents in (b"", whole[:5000], whole[:-2], whole + b"..", whole.replace(b"F16", b"I16", 1), nested):
        (tmp_path / "cut.safetensors").write_bytes(contents)
        with pytest.raises(LmaikError, match="damaged"):
            load_model(tmp_path / "cut.safetensors")
    torch.save(dict(load_model().weights), tmp_path / "pickle.safetensors")
    with pytest.raises(LmaikError, match="damaged"):
        load_model(tmp_path / "pickle.safetensors")
    with pytest.raises(LmaikError, match="cannot read"):
        load_model(tmp_path / "absent.safetensors")


def test_a_model_of_the_third_release_keeps_its_own_style():
    stored, model = load_file(FIXTURES / "third_release" / "model.safetensors"), released_model("third_release", None)
    hidden, postures, swings = (torch.randn(5, *shape) for shape in ((128,), (118,), (20, 3)))
    change = model.synthesizer.restyle(hidden, postures, swings, torch.zeros(5, 12), torch.eye(6)[:5])
    assert torch.allclose(change, stored["flourishes"][:5].float())
    assert torch.equal(model.weights["synthesizer.style.out.weight"], stored["stylist.out.weight"].float())
    assert not model.weights["synthesizer.style.recall.weight"].any()
