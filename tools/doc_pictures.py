"""Redraw the manual's frame strips with the current weights: python -m tools.doc_pictures"""

from dataclasses import replace
from pathlib import Path
from typing import Any

from lmaik_core.formats.shot_file import read_shot
from lmaik_core.presets import PRESETS
from lmaik_core.preview import Take, save_strip
from lmaik_core.shot import SLIDERS, Style
from lmaik_core.solve import solve

ROOT = Path(__file__).parent.parent
IMAGES = ROOT / "docs" / "images"


def take(
    example: str, label: str, style: Style | None = None, frames: tuple[int, int] | None = None, **fields: Any
) -> Take:
    file = read_shot(ROOT / "examples" / f"{example}.json")
    start, end = frames or (file.shot.frame_start, file.shot.frame_end)
    shot = replace(file.shot, style=style or file.shot.style, frame_start=start, frame_end=end, **fields)
    return Take(file.body, solve(file.body, shot), label)


def main() -> None:
    stride = (31, 59)
    examples = [take(path.stem, path.stem) for path in sorted((ROOT / "examples").glob("*.json"))]
    save_strip(IMAGES / "examples.png", examples, count=10, height=200)
    save_strip(IMAGES / "preview.png", [take("walk", "walk"), take("jump", "jump")])
    for slider in SLIDERS:
        ends = [take("walk", f"{slider} {level}", Style(**{slider: level}), stride) for level in (0.1, 0.9)]
        save_strip(IMAGES / f"{slider}.png", ends, height=220, view="side" if slider == "pace" else "three-quarter")
    presets = [
        take("walk", one.label, one.style, stride, manner=one.manner, manner_strength=one.manner_strength)
        for one in PRESETS.values()
    ]
    save_strip(IMAGES / "presets.png", presets, height=170)


if __name__ == "__main__":
    main()
