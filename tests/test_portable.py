"""The portable zip's numpy gives what torch gives."""

import re
import shutil
import subprocess
import sys
import zipfile

import numpy as np
import pytest

import build_addon
from lmaik_core.learned import arrays, arrays_numpy
from tools.make_venv import python_with
from tools.official import BUILDS
from tools.wheels import ROOT

OLDEST = BUILDS["4.2"]
# Run beside either `lmaik_core`. Arguments: the folder of shots, and the file for the answers.
ANSWERS = """
import sys
from dataclasses import astuple, replace
from pathlib import Path
import numpy as np
from lmaik_core.descriptors import measure
from lmaik_core.shot import Style
from lmaik_core.solve import solve
from lmaik_core.formats.shot_file import read_shot

answers = {}
for path in sorted(Path(sys.argv[1]).glob("*.json")):
    file = read_shot(path)
    plain = solve(file.body, file.shot)
    styled = solve(file.body, replace(file.shot, style=Style(0.1, 0.9, 0.8, 0.6), seed=3))
    answers[path.stem] = np.stack([plain.heads, styled.heads]) / file.body.scale
    answers[path.stem + " descriptors"] = astuple(measure(file.body, styled, plain))
np.savez(sys.argv[2], **answers, library=[np.__version__, "torch" in sys.modules])
"""


def answers(python, folder, out):
    command = [python, "-W", "error::RuntimeWarning", "-c", ANSWERS, ROOT / "examples", out]
    subprocess.run(command, cwd=folder, check=True)
    return dict(np.load(out))


def oldest_python():
    return python_with(OLDEST.python, f"numpy=={OLDEST.numpy}")


@pytest.fixture(scope="module")
def with_torch(tmp_path_factory):
    return answers(sys.executable, ROOT, tmp_path_factory.mktemp("torch") / "answers.npz")


@pytest.fixture(scope="module")
def unpacked(tmp_path_factory):
    """The portable zip, and the reader of shot files, which no zip has."""
    folder = tmp_path_factory.mktemp("portable")
    with zipfile.ZipFile(build_addon.write_portable_zip(folder)) as archive:
        archive.extractall(folder)
    shutil.copytree(ROOT / "lmaik_core" / "formats", folder / "lmaik_core" / "formats", dirs_exist_ok=True)
    return folder


def test_every_file_of_the_zip_compiles_on_the_oldest_python(unpacked):
    subprocess.run([oldest_python(), "-W", "error", "-m", "compileall", "-q", unpacked], check=True)


@pytest.mark.parametrize("is_oldest", [False, True], ids=["installed", "as in Blender 4.2"])
def test_both_zips_give_the_same_motion_within_a_tenth_of_a_millimetre(with_torch, unpacked, tmp_path, is_oldest):
    found = answers(oldest_python() if is_oldest else sys.executable, unpacked, tmp_path / "answers.npz")
    assert found.pop("library").tolist() == [OLDEST.numpy if is_oldest else np.__version__, "False"]
    assert with_torch["library"][1] == "True" and len(found) >= 16
    for name, values in found.items():
        if name.endswith("descriptors"):
            assert values == pytest.approx(with_torch[name], rel=1e-4), name
        else:
            assert np.linalg.norm(values - with_torch[name], axis=-1).max() < 1e-4, name


def test_the_twin_has_every_operation_that_the_zip_uses():
    sources = [content.decode() for name, content in build_addon.extension_files().items() if name.endswith(".py")]
    used = set(re.findall(r"\barrays\.(\w+)\(", "".join(sources)))
    assert "bidirectional_lstm" in used and used <= vars(arrays).keys() & vars(arrays_numpy).keys()
