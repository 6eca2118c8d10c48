"""The script that Blender is given. Blender's Python does not have the checkout on its path."""

import sys
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[2]))

from benchmarks.in_blender.features import features
from benchmarks.in_blender.rows import BENCHMARKS
from benchmarks.timing import report

report(BENCHMARKS | {"features": features})
