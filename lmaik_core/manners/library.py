"""The manners that come with LMA-IK. `tools/make_manners.py` measures them from the clips in `clips.toml`."""

import tomllib
from functools import cache
from pathlib import Path
from typing import Any

from ..spelling import unknown
from .manner import Manner

FOLDER = Path(__file__).parent / "built_in"

CLIPS: dict[str, Any] = tomllib.loads((FOLDER / "clips.toml").read_text(encoding="utf-8"))
MANNERS: dict[str, str] = {name: entry["description"] for name, entry in CLIPS["manners"].items()}
"""Each name, with a line about it."""


@cache
def built_in_manner(name: str) -> Manner:
    if name not in MANNERS:
        raise unknown("manner", name, MANNERS)
    return Manner.from_json((FOLDER / f"{name}.json").read_text(encoding="utf-8"))
