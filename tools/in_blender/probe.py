"""Say which Blender this is."""

import sys

import bpy

print(f"blender={'.'.join(map(str, bpy.app.version))} python={sys.version_info.major}.{sys.version_info.minor}")
