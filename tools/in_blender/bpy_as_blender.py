"""Give the `bpy` wheel the part of Blender's command line that the tools use: `--python SCRIPT -- ARGUMENTS`."""

import runpy
import sys
from pathlib import Path

import bpy

if "--background" not in sys.argv:
    sys.exit("The bpy wheel has no window. Set $BLENDER to a full Blender.")
# The wheel always starts with factory settings, and crashes when told to read the saved ones.
if "--factory-startup" not in sys.argv and Path(bpy.utils.user_resource("EXTENSIONS"), "user_default/lmaik").exists():
    bpy.ops.preferences.addon_enable(module="bl_ext.user_default.lmaik")
runpy.run_path(sys.argv[sys.argv.index("--python") + 1], run_name="__main__")
