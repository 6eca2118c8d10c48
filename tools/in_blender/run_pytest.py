"""Run pytest in this Blender. Arguments: the folder that holds pytest, then pytest's own."""

import importlib
import sys

folder, *arguments = sys.argv[sys.argv.index("--") + 1 :]
sys.path.insert(0, folder)
if status := importlib.import_module("pytest").main(arguments):
    sys.exit(status)
