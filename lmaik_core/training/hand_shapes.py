"""Measuring a flat hand, a relaxed one and a fist in capture with moving fingers.

python -m lmaik_core.training.hand_shapes FOLDER... > lmaik_core/rig/hand_shapes.py
"""

import sys
from pathlib import Path

import numpy as np

from ..errors import LmaikError
from ..formats.bvh import BVH_FILES, Bvh, read_bvh
from ..maths.rotations import Array, dot, inverse, rotate, unit
from ..rig.hands import LITTLE, PHALANGES, find_hands
from ..rig.skeleton import SIDES

_SAMPLES_A_SECOND = 4
_FLAT_SHARE, _RELAXED_SHARE, _FIST_SHARE = 0.01, 0.1, 0.05  # of all hands, those that are averaged into each shape

_HEADER = '''"""The shapes of a hand, measured in capture. `training/hand_shapes.py` writes this file.

For each digit from the thumb, the direction of each of its three bones, in the axes of `Hand`.
"""
'''


def hand_poses(clip: Bvh) -> list[Array]:
    """For each hand that has five whole digits, their bones' directions (samples, 5, PHALANGES, 3) in its own axes."""
    poses, names = [], clip.skeleton.names
    for side, hand in zip(SIDES, find_hands(clip.body), strict=True):
        bones = [bone for finger in hand.fingers for bone in finger.bones]
        if len(bones) == (LITTLE + 1) * PHALANGES:
            turns = clip.motion().turns[:: max(round(clip.fps / _SAMPLES_A_SECOND), 1)]
            in_hand = inverse(turns[:, [names.index(clip.bone_map[f"{side}_hand"])]]) @ turns[:, bones]
            directions = rotate(in_hand, np.concatenate([finger.directions for finger in hand.fingers])) @ hand.axes
            poses.append(directions.reshape(len(turns), -1, PHALANGES, 3))
    return poses


def measure_shapes(poses: Array) -> dict[str, Array]:
    """The mean of the flattest hands, of those with the usual curl, and of those with every finger most curled."""
    fingers = poses[:, 1:]
    joints = np.arccos(dot(fingers[:, :, 1:], fingers[:, :, :-1]).clip(-1, 1)).sum(axis=-1)
    curls = np.arctan2(-fingers[:, :, 0, 1], fingers[:, :, 0, 0]) + joints
    unevenness = abs(curls - np.median(curls, axis=0)).max(axis=1)
    # Flat is in the plane of the palm, and that goes for the thumb too.
    off_the_palm = abs(poses[..., 1]).mean(axis=(1, 2)) + curls.max(axis=1).clip(0) / np.pi

    def lowest(costs: Array, share: float) -> Array:
        return unit(poses[costs <= np.quantile(costs, share)].mean(axis=0))

    return {
        "FLAT": lowest(off_the_palm, _FLAT_SHARE),
        "RELAXED": lowest(unevenness, _RELAXED_SHARE),
        "FIST": lowest(-curls.min(axis=1), _FIST_SHARE),
    }


def module_text(folders: list[Path]) -> str:
    paths = sorted(path for folder in folders for path in folder.rglob(BVH_FILES))
    if not (poses := [pose for path in paths for pose in hand_poses(read_bvh(path))]):
        raise LmaikError("No clip here has five fingers with three bones each")
    lines = [_HEADER]
    for name, shape in measure_shapes(np.concatenate(poses)).items():
        lines += [f"{name} = [", *(f"    {digit}," for digit in (shape.round(3) + 0.0).tolist()), "]"]
    return "\n".join(lines)


if __name__ == "__main__":
    print(module_text([Path(folder) for folder in sys.argv[1:]]))
