"""BVH and shot files. May import numpy, bvhio, orjson and `rig`; only restyling a clip imports torch."""
