"""Save Rigify's generated human to the path after "--". Its face is left out, which would triple the time."""

import sys

import addon_utils
import bpy

bpy.ops.wm.read_homefile(use_empty=True)
addon_utils.enable("rigify", default_set=True)
bpy.ops.object.armature_human_metarig_add()
bpy.ops.object.mode_set(mode="EDIT")
bones = bpy.context.object.data.edit_bones
for bone in [bones["face"], *bones["face"].children_recursive]:
    bones.remove(bone)
bpy.ops.object.mode_set(mode="OBJECT")
bpy.ops.pose.rigify_generate()
bpy.ops.wm.save_as_mainfile(filepath=sys.argv[-1])
