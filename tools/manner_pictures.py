"""Redraw the gallery of manners and the panel's pictures with the current weights: python -m tools.manner_pictures"""

from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from lmaik_core.formats.shot_file import mannequin_rig
from lmaik_core.manners.library import MANNERS, built_in_manner
from lmaik_core.maths.rotations import Z
from lmaik_core.motion import Motion
from lmaik_core.preview import INK, save_png
from lmaik_core.preview.puppet import build_puppet
from lmaik_core.preview.render import BACKGROUND, Framing, camera_axes, camera_targets, render
from lmaik_core.rig.figure import FEET, JOINTS
from lmaik_core.shot import Shot, Style, Track
from lmaik_core.solve import solve

ROOT = Path(__file__).parent.parent
ICONS, GALLERY = ROOT / "addon/ui/manner_pictures", ROOT / "docs/images/manners.png"
BODY = mannequin_rig().body
SECONDS, FPS = 8, 24
STROLL, BRISK = 0.8, 1.4  # m/s: for a manner whose clip stands, and the most for any
THREE_QUARTER, SIDE = -45, -90  # degrees from the front
COLUMNS, CELL_HEIGHT, ICON_SIZE = 5, 190, 128


def walk(manner: str | None, style: Style | None = None, strength: float = 1) -> Motion:
    """Straight on, at the speed of the manner's own clip."""
    speed = min((manner and built_in_manner(manner).speed) or STROLL, BRISK)
    frames, ways = np.array([0, SECONDS * FPS]), np.array([[0], [SECONDS * speed]]) * Z
    tracks = {foot: Track(frames, BODY.rest_position(foot) + ways) for foot in JOINTS[FEET]}
    return solve(BODY, Shot(tracks, 0, SECONDS * FPS, FPS, style or Style(), manner=manner, manner_strength=strength))


def stride(motion: Motion) -> list[int]:
    """The frames of a stride near the middle on which the left foot leads, the right passes, leads, and is passed."""
    lead = BODY.joints(motion)[:, FEET, 2] @ (1, -1)
    passes = np.flatnonzero(np.diff(lead > 0)) + 1
    first, second, third = passes[np.flatnonzero((lead[passes] > 0) & (passes > 2 * FPS))[0] :][:3].tolist()
    return [first + lead[first:second].argmax(), second, second + lead[second:third].argmin(), third]


def poses(motion: Motion, frames: list[int], view: float, framing: Framing) -> list[Image.Image]:
    puppet, axes = build_puppet(BODY, motion, 0), camera_axes(np.radians(view))
    return [render(puppet, frame, camera_targets(puppet)[frame], axes, framing, 0) for frame in frames]


def main() -> None:
    framing, square = Framing(0.62, -0.1, 2.05, CELL_HEIGHT), Framing(1, -0.1, 1.9, ICON_SIZE)
    gallery = Image.new("RGB", (COLUMNS * 2 * framing.width, -(-len(MANNERS) // COLUMNS) * CELL_HEIGHT), BACKGROUND)
    ICONS.mkdir(exist_ok=True)
    for path in ICONS.glob("*.png"):
        path.unlink()
    for number, name in enumerate([*MANNERS, None]):
        motion = walk(name)
        leading, passing = stride(motion)[:2]
        (icon,) = poses(motion, [(leading + 2 * passing) // 3], THREE_QUARTER, square)
        save_png(ICONS / f"{name or 'none'}.png", icon.quantize(128))
        if name:
            row, column = divmod(number, COLUMNS)
            x, y = 2 * column * framing.width, row * CELL_HEIGHT
            gallery.paste(poses(motion, [passing], THREE_QUARTER, framing)[0], (x, y))
            gallery.paste(poses(motion, [leading], SIDE, framing)[0], (x + framing.width, y))
            ImageDraw.Draw(gallery).text((x + framing.width, y + 2), name, INK, ImageFont.load_default(14), "ma")
    save_png(GALLERY, gallery.quantize(256, dither=Image.Dither.NONE))


if __name__ == "__main__":
    main()
