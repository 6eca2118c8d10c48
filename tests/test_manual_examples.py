"""The examples in the manual's pages on Python and shot files work as they are printed."""

import re
import shutil
from pathlib import Path

import pytest

from lmaik_core.cli import main

ROOT = Path(__file__).parent.parent


def examples(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(encoding="utf-8"), re.DOTALL)


def test_the_examples_run_in_order(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    exec("\n".join(examples("python.md", "python")), {})
    assert {path.name for path in tmp_path.glob("walk*")} == {"walk.bvh", "walks.png", "walks.gif"}

    assert main(["bake", "examples/walk.json", "examples/wave.json", "--out-dir", "out"]) == 0
    for number, shot in enumerate(examples("command-line.md", "json")):
        Path(f"{number}.json").write_text(shot)
    assert main(["bake", ".", "--jobs", "1"]) == 0


@pytest.mark.parametrize("page", ["floor-work.md", "ground.md", "moves.md"])
def test_a_pages_shot_file_bakes(page, tmp_path):
    (shot := tmp_path / "shot.json").write_text(examples(page, "json")[0])
    assert main(["bake", str(shot), "--out-dir", str(tmp_path)]) == 0
