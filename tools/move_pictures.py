"""Redraw the pictures by which moves are chosen in Blender: python -m tools.move_pictures"""

import numpy as np

from lmaik_core.guide.moves import last_frame, search_moves
from lmaik_core.maths.rotations import norm
from lmaik_core.preview import save_png
from lmaik_core.preview.render import Framing
from lmaik_core.rig.figure import HIPS, PATHS
from lmaik_core.shot import Move, Shot
from lmaik_core.solve import solve

from .manner_pictures import BODY, FPS, ROOT, THREE_QUARTER, poses

ICONS, SIZE = ROOT / "addon/ui/move_pictures", 96


def main() -> None:
    ICONS.mkdir(exist_ok=True)
    for path in ICONS.glob("*.png"):
        path.unlink()
    for name in (move.name for move in search_moves()):
        move = Move(name, 0)
        motion = solve(BODY, Shot({}, 0, last_frame(move, FPS), FPS, moves=(move,)))
        # The telling pose is the one furthest from the first. A rise is shown half way, as standing tells nothing.
        joints = BODY.joints(motion)
        shapes = joints[:, PATHS] - joints[:, HIPS, None] * (1, 0, 1)
        away = norm(shapes - shapes[0]).sum(axis=1)
        rises = joints[-1, HIPS, 1] > 1.3 * joints[0, HIPS, 1]
        frame = int(np.argmax(away > away.max() / 2) if rises else away.argmax())
        (icon,) = poses(motion, [frame], THREE_QUARTER, Framing(1.1, -0.15, 2.05, SIZE))
        save_png(ICONS / f"{name}.png", icon.quantize(64))


if __name__ == "__main__":
    main()
