"""The installed zip, as a Blender that has just started sees it."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

EXTENSIONS = Path(os.environ["BLENDER_USER_RESOURCES"], "extensions")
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

    LIBRARIES = "bl_ext numpy torch torchgen safetensors typing_extensions".split()
    bpy.ops.lmaik.add_mannequin()
    rig = bpy.context.object
    rig.lmaik.left_hand.keyframe_insert("location", frame=1)
    seen["before_bake"] = "torch" in sys.modules
    sys.meta_path.insert(0, OnlyTheZipsLibraries())
    bpy.ops.lmaik.bake()
    del sys.meta_path[0]
    seen["frames"] = list(rig.animation_data.action.frame_range)
    seen["torch"] = sys.modules["torch"].__file__
    addon_utils._extensions_warnings_get._is_first = True
    seen["violations"] = addon_utils._extensions_warnings_get()
print("SEEN", json.dumps(seen))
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
    assert Path(seen["torch"]).resolve().is_relative_to(EXTENSIONS.resolve())


def test_torch_waits_for_the_first_bake(seen):
    assert not seen["at_start"] and not seen["before_bake"]


def test_it_keeps_to_blenders_policy_for_extensions(seen):
    assert seen["violations"] == {}


def test_blenders_numpy_is_unchanged(seen, tmp_path):
    without = start_blender(tmp_path, "--factory-startup", BLENDER_USER_RESOURCES=str(tmp_path))
    assert seen["numpy"] == without["numpy"] == sys.modules["numpy"].__file__
