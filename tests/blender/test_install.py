"""The installed zip, as a Blender that has just started sees it."""

import json
import os
import subprocess
import sys
import tomllib
from pathlib import Path

import bpy
import pytest
from scenes import EXTENSION, in_another_blender, module

EXTENSIONS = Path(os.environ["BLENDER_USER_RESOURCES"], "extensions")
MANIFEST = module("addon.bake.engine").MANIFEST.read_text(encoding="utf-8")
HAS_TORCH = "wheels" in tomllib.loads(MANIFEST)
with_torch = pytest.mark.skipif(not HAS_TORCH, reason="the portable zip has no torch")
FIRST_BAKE = """
import json, sys
import addon_utils, bpy, numpy

seen = {"numpy": numpy.__file__, "at_start": "torch" in sys.modules}
if "--factory-startup" not in sys.argv:
    class OnlyTheZipsLibraries:
        '''The system's packages must not stand in for one that the zip lacks.'''
        def find_spec(self, name, path, target=None):
            if name.partition(".")[0] not in {*sys.stdlib_module_names, *LIBRARIES} and name[0] != "_":
                raise ModuleNotFoundError(f"No module named {name!r}", name=name)

    LIBRARIES = "bl_ext numpy torch torchgen typing_extensions".split()
    bpy.ops.lmaik.add_mannequin()
    rig = bpy.context.object
    rig.lmaik.left_hand.keyframe_insert("location", frame=1)
    seen["before_bake"] = "torch" in sys.modules
    sys.meta_path.insert(0, OnlyTheZipsLibraries())
    bpy.ops.lmaik.bake()
    del sys.meta_path[0]
    seen["frames"] = list(rig.animation_data.action.frame_range)
    seen["torch"] = "torch" in sys.modules and sys.modules["torch"].__file__
    addon_utils._extensions_warnings_get._is_first = True
    seen["violations"] = addon_utils._extensions_warnings_get()
print("SEEN", json.dumps(seen))
"""
ROOT = Path(__file__).parents[2]
NEWEST_TORCH = ROOT / ".venv" / "lib" / f"python3.{sys.version_info.minor}" / "site-packages" / "torch"
WITH_NEWEST_TORCH = """
import importlib.util, sys
import bpy

folder, name, path = sys.argv[-3:]
sys.path.insert(0, folder)
spec = importlib.util.spec_from_file_location(name, path)  # the one module in which the two zips differ
sys.modules[name] = importlib.util.module_from_spec(spec)
spec.loader.exec_module(sys.modules[name])
bpy.ops.lmaik.add_mannequin()
bpy.context.object.lmaik.left_hand.keyframe_insert("location", frame=1)
bpy.ops.lmaik.bake()
print("BAKED", bpy.context.object.lmaik.action.frame_range[:], sys.modules["torch"].__file__)
"""


def start_blender(folder, *options, **environment):
    script = folder / "first_bake.py"
    script.write_text(FIRST_BAKE)
    command = [*json.loads(os.environ["LMAIK_BLENDER"]), "--background", "--offline-mode", *options, "--python", script]
    result = subprocess.run(command, capture_output=True, encoding="utf-8", env=os.environ | environment)
    assert "SEEN" in result.stdout, result.stdout + result.stderr
    return json.loads(result.stdout.partition("SEEN")[2].splitlines()[0])


@pytest.fixture(scope="module")
def seen(tmp_path_factory):
    return start_blender(tmp_path_factory.mktemp("start"))


def test_it_bakes_offline_with_only_the_libraries_in_the_zip(seen):
    assert seen["frames"] == [1, 50]
    assert Path(seen["torch"]).resolve().is_relative_to(EXTENSIONS.resolve()) if HAS_TORCH else not seen["torch"]


def test_torch_waits_for_the_first_bake(seen):
    assert not seen["at_start"] and not seen["before_bake"]


@pytest.mark.builds
def test_it_keeps_to_blenders_policy_for_extensions(seen):
    assert seen["violations"] == {}


def test_blenders_numpy_is_unchanged(seen, tmp_path):
    without = start_blender(tmp_path, "--factory-startup", BLENDER_USER_RESOURCES=str(tmp_path))
    assert seen["numpy"] == without["numpy"] == sys.modules["numpy"].__file__


@pytest.mark.skipif(not NEWEST_TORCH.exists(), reason="the project's environment is for another Python")
def test_it_bakes_with_the_newest_torch_as_another_extension_may_bring(tmp_path):
    (script := tmp_path / "newest.py").write_text(WITH_NEWEST_TORCH)
    for name in ("torch", "torchgen", "typing_extensions.py"):
        (tmp_path / name).symlink_to(NEWEST_TORCH.with_name(name))
    arrays = f"{EXTENSION}.lmaik_core.learned.arrays", ROOT / "lmaik_core" / "learned" / "arrays.py"
    assert f"BAKED (1.0, 50.0) {tmp_path / 'torch'}" in in_another_blender(script, tmp_path, *arrays)


@pytest.fixture
def refusal(rig, monkeypatch, tmp_path, drawn):
    """What Bake and the panel say when `tmp_path` is all that is installed. With torch put back, both recover."""

    def bake():
        with monkeypatch.context() as patch:
            for name in ("torch", "bl_ext.user_default.lmaik.lmaik_core.learned.arrays"):
                patch.delitem(sys.modules, name, raising=False)
            patch.setattr(sys, "path", [str(tmp_path), *(path for path in sys.path if "site-packages" not in path)])
            with pytest.raises(RuntimeError) as raised:
                bpy.ops.lmaik.bake()
        message = module("addon.blender.session").session.state(module("addon.bake.engine").Loading).failure
        assert message in str(raised.value) and message[:30] in drawn("LMAIK_PT_main")
        bpy.ops.lmaik.bake()
        assert "PyTorch" not in drawn("LMAIK_PT_main")
        return message

    return bake


@with_torch
def test_a_torch_that_does_not_start_is_quoted(refusal, tmp_path):
    (tmp_path / "torch.py").write_text("raise OSError('[WinError 1114] A DLL failed to start')")
    assert refusal().startswith("PyTorch could not be loaded ([WinError 1114]")


@with_torch
@pytest.mark.parametrize("left_behind", ["", "torch/lib"])
def test_a_deleted_torch_is_not_blamed_on_the_zip(refusal, tmp_path, left_behind):
    (tmp_path / left_behind).mkdir(parents=True, exist_ok=True)
    assert refusal().startswith("PyTorch's files are missing")


@with_torch
def test_a_zip_for_another_python_is_named(refusal, tmp_path, monkeypatch):
    (tmp_path / "manifest.toml").write_text(MANIFEST.replace(f"-cp3{sys.version_info.minor}-", "-cp39-"))
    monkeypatch.setattr(module("addon.bake.engine"), "MANIFEST", tmp_path / "manifest.toml")
    assert "with Python 3.9, and this Blender is" in refusal()
