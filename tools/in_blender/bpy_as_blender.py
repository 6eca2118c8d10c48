"""Give the `bpy` wheel the part of Blender's command line that the tools use: `--python SCRIPT -- ARGUMENTS`."""

import os
import runpy
import sys
import traceback
from pathlib import Path

import bpy

if "--background" not in sys.argv:
    sys.exit("The bpy wheel has no window. Set $BLENDER to a full Blender.")
# The wheel always starts with factory settings, and crashes when told to read the saved ones.
if "--factory-startup" not in sys.argv and Path(bpy.utils.user_resource("EXTENSIONS"), "user_default/lmaik").exists():
    bpy.ops.preferences.addon_enable(module="bl_ext.user_default.lmaik")
status = 0
try:
    runpy.run_path(sys.argv[sys.argv.index("--python") + 1], run_name="__main__")
except BaseException as error:
    if status := int(not isinstance(error, SystemExit) or bool(error.code)):
        traceback.print_exc()
sys.stdout.flush()
sys.stderr.flush()
os._exit(status)  # after glTF or Rigify has run, the wheel crashes or hangs while Python shuts down
