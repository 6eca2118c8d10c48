"""Remake the README's animation in a real Blender: python -m tools.readme_animation [OPTIONS OF tools.blender]"""

import subprocess
import sys
import tempfile
from pathlib import Path

from PIL import Image

ROOT = Path(__file__).parent.parent
MILLISECONDS = 40


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        script = str(ROOT / "tools/in_blender/readme_picture.py")
        subprocess.run([sys.executable, "-m", "tools.blender", *sys.argv[1:], "run", script, folder], check=True)
        frames = [Image.open(path).convert("RGB") for path in sorted(Path(folder).glob("*.png"))]
    palette = frames[0].quantize(96)
    first, *rest = (frame.quantize(palette=palette, dither=Image.Dither.NONE) for frame in frames)
    first.save(ROOT / "docs/images/acting.gif", save_all=True, append_images=rest, duration=MILLISECONDS, loop=0)


if __name__ == "__main__":
    main()
