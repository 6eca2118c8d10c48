"""The script that Blender is given. Blender's Python does not have the checkout on its path."""

import sys
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[2]))

from benchmarks.in_blender.drags import drags
from benchmarks.in_blender.features import features
from benchmarks.in_blender.growth import growth
from benchmarks.in_blender.rows import BENCHMARKS
from benchmarks.timing import report

report(BENCHMARKS | {"drag": drags, "growth": growth, "features": features})
