import hashlib
import os
import re
import subprocess
import sys
import tomllib
import zipfile

import pytest

import build_addon
from tools import wheels
from tools.wheels import PLATFORMS, ROOT, BuildError

WHEEL = "tiny-1.0-py3-none-any.whl"
TAGS = {"windows-x64": "win_amd64", "macos-arm64": "macosx.*arm64", "linux-x64": "x86_64", "linux-arm64": "aarch64"}


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    """pip sees no index and one tiny wheel, whose hash this is; the wheel cache is empty."""
    with zipfile.ZipFile(tmp_path / WHEEL, "w") as wheel:
        wheel.writestr("tiny-1.0.dist-info/METADATA", "Metadata-Version: 2.1\nName: tiny\nVersion: 1.0\n")
        wheel.writestr("tiny-1.0.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(tmp_path))
    monkeypatch.setattr(wheels, "WHEELS", tmp_path / "cache")
    return hashlib.sha256((tmp_path / WHEEL).read_bytes()).hexdigest()


@pytest.mark.parametrize("python", build_addon.BLENDERS)
@pytest.mark.parametrize("platform", PLATFORMS)
def test_each_zip_pins_wheels_for_its_own_platform_and_python(platform, python):
    pinned = wheels.pins(platform, python)
    names = {filename.partition("-")[0]: filename for filename in pinned}
    assert names.keys() == {"torch", "typing_extensions"}
    assert re.search(f"-cp{python.replace('.', '')}-.*{TAGS[platform]}", names["torch"])
    assert not any("-abi3-" in filename for filename in pinned)  # Blender 4.3.0 would pass over it
    assert all(re.fullmatch("[0-9a-f]{64}", sha256) for filename, sha256 in pinned.items() if "+cpu" not in filename)


def test_a_wheel_with_another_hash_is_refused_whether_downloaded_or_cached(mirror):
    with pytest.raises(BuildError, match=f"has SHA-256 {mirror}"):
        wheels.fetch(WHEEL, "0" * 64, "3.11")
    assert not list(wheels.WHEELS.iterdir())
    wheels.fetch(WHEEL, mirror, "3.11").write_bytes(b"cut short")
    with pytest.raises(BuildError, match=f"pins {mirror}"):
        wheels.fetch(WHEEL, mirror, "3.11")


def test_a_build_says_what_it_could_not_download_and_leaves_no_zip(mirror, tmp_path, monkeypatch, capsys):
    out = tmp_path / "out"
    monkeypatch.setattr(sys, "argv", ["build_addon.py", "--platform=macos-arm64", "--python=3.13", f"--out={out}"])
    assert build_addon.main() == 1
    assert re.match("Not built: macos-arm64, Python 3.13: could not download typing_ext", capsys.readouterr().err)
    assert not out.exists()


def test_a_zip_names_its_blenders_and_lists_its_wheels(mirror, tmp_path):
    path = build_addon.write_zip("windows-x64", "3.11", [tmp_path / WHEEL], tmp_path / "out")
    with zipfile.ZipFile(path) as archive:
        manifest = tomllib.loads(archive.read("blender_manifest.toml").decode())
        assert {
            "__init__.py",
            "LICENSE",
            "lmaik_core/models/lmaik.safetensors",
            "lmaik_core/models/library.moves.npz",
            "lmaik_core/models/library.npz",
            "lmaik_core/models/NOTICES.md",
            f"wheels/{WHEEL}",
        } <= set(archive.namelist())
    assert path.name == f"lmaik-{manifest['version']}-windows-x64-blender4.2-5.0-py3.11.zip"
    assert (manifest["platforms"], manifest["wheels"]) == (["windows-x64"], [f"./wheels/{WHEEL}"])


def test_the_portable_zip_is_small_and_for_every_system_and_needs_no_download(mirror, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "argv", ["build_addon.py", "--platform=any", f"--out={tmp_path / 'out'}"])
    assert build_addon.main() == 0
    (path,) = (tmp_path / "out").iterdir()
    with zipfile.ZipFile(path) as archive:
        manifest = tomllib.loads(archive.read("blender_manifest.toml").decode())
        kinds = {name.rpartition(".")[2] for name in archive.namelist()}
    assert path.name == f"lmaik-{manifest['version']}-portable.zip" and path.stat().st_size < 30e6
    assert not manifest.keys() & {"platforms", "wheels"}
    assert kinds <= {"py", "toml", "md", "json", "png", "safetensors", "npz", "LICENSE"}


def test_the_installed_package_bakes_outside_the_checkout(tmp_path):
    """pip builds the wheel from the checkout as it does from a git URL; its dependencies are this environment's."""
    site = tmp_path / "site"
    install = ["install", "--quiet", "--no-deps", "--no-index", "--no-build-isolation", f"--target={site}", ROOT]
    subprocess.run([sys.executable, "-m", "pip", *install], check=True)
    (tmp_path / "walk.json").write_bytes((ROOT / "examples" / "walk.json").read_bytes())
    elsewhere = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(site)}, "text": True}
    where = subprocess.check_output(
        [sys.executable, "-c", "import lmaik_core; print(lmaik_core.__file__)"], **elsewhere
    )
    assert where.startswith(str(site))
    subprocess.check_output([site / "bin" / "lmaik", "bake", "walk.json", "--out-dir", "out"], **elsewhere)
    assert (tmp_path / "out" / "walk.bvh").read_text().startswith("HIERARCHY")
