"""The pictures by which manners and moves are chosen."""

from contextlib import ExitStack
from pathlib import Path

import bpy
import bpy.utils.previews


def load_icons(registered: ExitStack, folder: str) -> dict[str, int]:
    """By the stem of each file's name. Blender reads the file when it is first drawn."""
    previews = bpy.utils.previews.new()
    registered.callback(bpy.utils.previews.remove, previews)
    paths = Path(__file__).with_name(folder).glob("*.png")
    return {path.stem: previews.load(path.stem, str(path), "IMAGE").icon_id for path in paths}
