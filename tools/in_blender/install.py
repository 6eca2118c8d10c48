"""Validate a zip, then install and enable it as Install from Disk does. Argument: the zip."""

import sys

import bpy
from bl_pkg import bl_extension_cli

archive = sys.argv[-1]
# The function behind `blender --command extension`, which the bpy wheel has no command line for.
if bl_extension_cli.cli_extension_handler(["validate", archive]):
    sys.exit(f"{archive} is not a valid extension")
bpy.ops.extensions.package_install_files(filepath=archive, repo="user_default", enable_on_install=True)
if "bl_ext.user_default.lmaik" not in bpy.context.preferences.addons:
    sys.exit("The extension did not enable")
bpy.context.preferences.view.show_splash = False
bpy.ops.wm.save_userpref()
