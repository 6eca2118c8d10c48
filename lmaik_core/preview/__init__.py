"""Pictures of motion, without Blender. May import numpy, Pillow, `rig` and `formats`, never torch.

The figure's left limbs are blue and its right ones orange. The floor's squares are 25 cm on a body with 83 cm legs.
"""

import io
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from ..errors import LmaikError
from ..formats.files import write_bytes
from ..motion import Motion
from ..rig.body import Body
from ..spelling import unknown
from .puppet import build_puppet
from .render import BACKGROUND, Framing, camera_axes, camera_targets, render

VIEWS = {"three-quarter": -40, "front": 0, "side": -90, "back": 180}  # degrees from the figure's front
MAX_PIXELS = 200_000_000
INK = (70, 74, 84)

_TRAIL_SECONDS = 0.35
_FASTEST_GIF = 30  # pictures a second


@dataclass(frozen=True, eq=False)
class Take:
    body: Body
    motion: Motion
    label: str = ""
    floor: float | None = None  # by default, where the feet mostly come down


class _Sheet:
    """Takes under one framing, so that they can be compared."""

    def __init__(self, takes: list[Take], view: str, height: int) -> None:
        if view not in VIEWS:
            raise unknown("view", view, VIEWS)
        self.takes = takes
        self.puppets = [build_puppet(take.body, take.motion, take.floor) for take in takes]
        self.targets = [camera_targets(puppet) for puppet in self.puppets]
        # Rounded, so that takes of one shot get the same camera.
        facings = [45 * round(np.degrees(np.arctan2(*puppet.facing[::2])) / 45) for puppet in self.puppets]
        self.axes = [camera_axes(np.radians(facing + VIEWS[view])) for facing in facings]
        extents = []
        for puppet, targets, axes in zip(self.puppets, self.targets, self.axes, strict=True):
            seen = (puppet.ends - targets[:, None, None]) @ axes.T
            # A calibration pose in the first frame should not set the framing.
            extents.append(abs(seen[min(1, len(seen) - 1) :]).max(axis=(0, 1, 2)))
        across, up, _ = np.max(extents, axis=0)
        top = max(up + 0.24, 1.95)
        self.framing = Framing(float(np.clip(across + 0.1, 0.5, top)), -0.26, top, height)
        self.font = ImageFont.load_default(max(height // 22, 10))

    def check_size(self, pictures: int, advice: str) -> None:
        if pictures * self.framing.width * self.framing.height > MAX_PIXELS:
            raise LmaikError(f"the preview would pass the limit of {MAX_PIXELS // 10**6} million pixels; {advice}")

    def draw(self, cells: list[list[tuple[int, int]]]) -> Image.Image:
        """A grid of (take, frame) pictures, each with its frame number, and each take's label on its first."""
        width, height = self.framing.width, self.framing.height
        sheet = Image.new("RGB", (width * len(cells[0]), height * len(cells)), BACKGROUND)
        texts, labelled = [], set()
        for row, line in enumerate(cells):
            for column, (take, frame) in enumerate(line):
                motion, x, y = self.takes[take].motion, column * width, row * height
                trail = round(_TRAIL_SECONDS * motion.fps)
                target = self.targets[take][frame]
                sheet.paste(render(self.puppets[take], frame, target, self.axes[take], self.framing, trail), (x, y))
                texts.append(((x + width // 2, y + height - 2), str(motion.frame_start + frame), "md"))
                if take not in labelled:
                    labelled.add(take)
                    texts.append(((x + 6, y + 3), " ".join(self.takes[take].label.split()), "la"))
        for place, text, anchor in texts:
            ImageDraw.Draw(sheet).text(place, text, INK, self.font, anchor)
        return sheet


def draw_strip(takes: list[Take], *, view: str = "three-quarter", count: int = 8, height: int = 300) -> Image.Image:
    """A row of `count` evenly spaced poses for each take."""
    sheet = _Sheet(takes, view, height)
    sheet.check_size(count * len(takes), "ask for fewer or smaller poses")
    lengths = [len(take.motion.heads) for take in takes]
    spread = np.linspace(0, 1, min(count, max(lengths)))
    return sheet.draw([[(row, round(share * (n - 1))) for share in spread] for row, n in enumerate(lengths)])


def save_strip(
    path: Path, takes: list[Take], *, view: str = "three-quarter", count: int = 8, height: int = 300
) -> None:
    save_png(path, draw_strip(takes, view=view, count=count, height=height))


def save_png(path: Path, picture: Image.Image) -> None:
    packed = io.BytesIO()
    picture.save(packed, "PNG")
    write_bytes(path, packed.getvalue())


def save_animation(path: Path, takes: list[Take], *, view: str = "three-quarter", height: int = 300) -> None:
    """A looping GIF of the takes side by side, at their real speed."""
    sheet, motions = _Sheet(takes, view, height), [take.motion for take in takes]
    rate = min(max(motion.fps for motion in motions), _FASTEST_GIF)
    count = max(round(max(len(motion.heads) / motion.fps for motion in motions) * rate), 1)
    sheet.check_size(count * len(takes), "ask for a range of frames or a smaller height")

    def picture(step: int) -> Image.Image:
        frames = [min(round(step / rate * motion.fps), len(motion.heads) - 1) for motion in motions]
        return sheet.draw([list(enumerate(frames))])

    palette = picture(count // 2).quantize(128, Image.Quantize.MAXCOVERAGE, kmeans=2)
    first, *rest = (picture(step).quantize(palette=palette, dither=Image.Dither.NONE) for step in range(count))
    # GIF counts in hundredths of a second, so the delays vary to keep the total right.
    delays = (10 * np.diff(np.round(np.arange(count + 1) * 100 / rate))).astype(int).tolist()
    packed = io.BytesIO()
    first.save(packed, "GIF", save_all=True, append_images=rest, duration=delays if rest else delays[0], loop=0)
    write_bytes(path, packed.getvalue())
