"""BVH and shot files. The BVH modules and `files` are in the Blender zips, so they need only numpy."""
