"""Redraw the pictures by which moves are chosen in Blender: python -m tools.move_pictures"""

import numpy as np

from lmaik_core.guide.moves import last_frame, search_moves
from lmaik_core.maths.rotations import LEVEL, Array, norm
from lmaik_core.preview import save_png
from lmaik_core.preview.puppet import build_puppet
from lmaik_core.preview.render import Framing, camera_axes, render
from lmaik_core.rig.figure import AT_EASE, HIPS, LEGS, PATHS
from lmaik_core.shot import Move, Shot
from lmaik_core.solve import solve

from .manner_pictures import BODY, FPS, ROOT, THREE_QUARTER

ICONS, SIZE = ROOT / "addon/ui/move_pictures", 96
STANDING = 0.25  # m from at ease: legs that stay nearer are left out of the picture


def telling_frame(away: Array) -> int:
    """The one that is furthest from standing at ease. Of a move that starts from there, one half way up."""
    total = away.sum(axis=1)
    return int(np.argmax(total < total[0] / 2) if total[0] > 0.8 * total.max() > 3 * total[-1] else total.argmax())


def main() -> None:
    ICONS.mkdir(exist_ok=True)
    for path in ICONS.glob("*.png"):
        path.unlink()
    axes = camera_axes(np.radians(THREE_QUARTER))
    for name in (move.name for move in search_moves()):
        move = Move(name, 0)
        puppet = build_puppet(BODY, solve(BODY, Shot({}, 0, last_frame(move, FPS), FPS, moves=(move,))), 0)
        below = puppet.joints[:, HIPS] * LEVEL
        away = norm(puppet.joints[:, PATHS] - below[:, None] - AT_EASE - (0, 0.08, 0))
        frame = telling_frame(away)
        ends = puppet.ends[frame].reshape(-1, 3)
        seen = (ends[ends[:, 1] > 0.8] if away[frame, LEGS.start :].max() < STANDING else ends) @ axes.T
        low, high = seen.min(axis=0), seen.max(axis=0)
        half = float((high - low)[:2].max()) / 2 + 0.14
        icon = render(puppet, frame, (low + high) / 2 @ axes, axes, Framing(half, -half, half, SIZE), 0)
        save_png(ICONS / f"{name}.png", icon.quantize(64))


if __name__ == "__main__":
    main()
