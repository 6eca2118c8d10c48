"""Give the `bpy` wheel the part of Blender's command line that the tools use: `--python SCRIPT -- ARGUMENTS`."""

import runpy
import sys

import bpy

if "--background" not in sys.argv:
    sys.exit("The bpy wheel has no window. Set $BLENDER to a full Blender.")
if "--factory-startup" not in sys.argv:
    bpy.ops.wm.read_userpref()  # the wheel starts without the profile's add-ons
runpy.run_path(sys.argv[sys.argv.index("--python") + 1], run_name="__main__")
