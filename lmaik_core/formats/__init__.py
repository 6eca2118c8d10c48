"""BVH and shot files. May import numpy, bvhio and `rig`; torch is imported only to restyle a clip."""
