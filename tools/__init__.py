"""Development tools. They run from a checkout and ship nowhere; only `in_blender/` imports bpy."""
