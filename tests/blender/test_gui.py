"""The real interface, on a virtual screen."""

import shutil
import subprocess
from pathlib import Path

import bpy
import pytest


@pytest.mark.skipif(not bpy.app.binary_path, reason="the bpy wheel has no window")
@pytest.mark.parametrize("name", ["drive_gui.py", "drive_handles.py"])
def test_a_script_of_clicks_drags_and_keys(name, tmp_path):
    screen = ["xvfb-run", "--auto-servernum", "--server-args=-screen 0 1024x700x24"] if shutil.which("xvfb-run") else []
    script = Path(__file__).with_name(name)
    command = [*screen, bpy.app.binary_path, "--enable-event-simulate", "--python", script, "--", tmp_path]
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, timeout=300)
    assert "GUI steps finished" in done.stdout and "Traceback" not in done.stdout, done.stdout[-3000:]
