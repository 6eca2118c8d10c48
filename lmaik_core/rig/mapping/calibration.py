"""The T-pose or A-pose that capture often has as its first frame."""

from ...maths.rotations import Array, norm
from ..skeleton import BoneMap, Skeleton
from .stance import landmarks

# In leg lengths: the least jump of a hand or foot out of such a pose, and how unequal its two sides' heights may be.
_JUMP, _LOPSIDED = 0.15, 0.05
_TIMES_THE_NEXT_STEP = 4.0
_STRAIGHT_LEG = 0.97  # its span over its length

FRAMES_TO_TELL = 4


def starts_with_calibration(skeleton: Skeleton, bone_map: BoneMap, heads: Array) -> bool:
    """Whether the first of frames (frames, bones, 3), Y up, is an even, straight stance that the second jumps from."""
    if len(heads) < FRAMES_TO_TELL:
        return False
    at = landmarks(skeleton, bone_map, heads[:FRAMES_TO_TELL])
    legs = norm(at["thigh"][0] - at["shin"][0]) + norm(at["shin"][0] - at["foot"][0])
    ends = [at["hand"] / legs.mean(), at["foot"] / legs.mean()]
    jump, *steps = (max(norm(end[frame + 1] - end[frame]).max() for end in ends) for frame in range(FRAMES_TO_TELL - 1))
    is_even = all(abs(end[0, 0, 1] - end[0, 1, 1]) < _LOPSIDED for end in ends)
    is_straight = (norm(at["thigh"][0] - at["foot"][0]) > _STRAIGHT_LEG * legs).all()
    return bool(is_even and is_straight and jump > max(_JUMP, _TIMES_THE_NEXT_STEP * max(steps)))
