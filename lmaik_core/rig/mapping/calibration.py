"""The T-pose or A-pose that capture often has as its first frame."""

from ...maths.rotations import Array, norm
from ..skeleton import BoneMap, Skeleton
from .stance import landmarks

# In leg lengths: the least jump of a hand or foot out of such a pose, and the least span of the hands in a T-pose.
_JUMP, _SPREAD = 0.15, 1.3
_LOPSIDED = (0.2, 0.05)  # the same unit: how unequal the heights of the hands, and of the feet, may be
_TIMES_THE_NEXT_STEPS, _FROM_A_T_POSE = 4.0, 2.0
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
    is_even = all(abs(end[0, 0, 1] - end[0, 1, 1]) < limit for end, limit in zip(ends, _LOPSIDED, strict=True))
    is_straight = (norm(at["thigh"][0] - at["foot"][0]) > _STRAIGHT_LEG * legs).all()
    times = _FROM_A_T_POSE if norm(ends[0][0, 0] - ends[0][0, 1]) > _SPREAD else _TIMES_THE_NEXT_STEPS
    return bool(is_even and is_straight and jump > max(_JUMP, times * max(steps)))
