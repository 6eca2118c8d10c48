"""The benchmarks that run inside Blender, with the extension installed."""
