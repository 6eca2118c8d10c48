"""The mannequin's shape: turned wooden parts and ball joints, each rigid on one bone. In metres, Y up, facing +Z."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ...lmaik_core.maths.rotations import Array, X, Y, Z, from_axes, norm, unit
from ...lmaik_core.rig.mannequin import PHALANGES
from ...lmaik_core.rig.skeleton import Skeleton

Profile = Sequence[tuple[float, float, float, float]]
"""Cross-sections along an axis: the distance along it, the half width, the half depth, and the shift to the front."""


@dataclass(frozen=True, eq=False)
class Part:
    bone: str
    rings: Array  # (rings, points, 3), anticlockwise about the axis; the first and last ring are each one point
    dark: bool = False


# fmt: off
_TRUNK: dict[str, Profile] = {  # by height above the floor
    "Hips": [(0.852, 0, 0, 0), (0.855, 0.045, 0.06, 0), (0.91, 0.125, 0.105, -0.012), (0.965, 0.172, 0.118, -0.012),
             (1.035, 0.142, 0.095, -0.002), (1.062, 0.128, 0.088, 0), (1.062, 0, 0, 0)],
    "Chest": [(1.135, 0, 0, 0), (1.135, 0.118, 0.085, 0), (1.165, 0.132, 0.097, 0.003), (1.25, 0.146, 0.107, 0.004),
              (1.33, 0.135, 0.09, 0), (1.33, 0, 0, 0)],
    "UpperChest": [(1.238, 0, 0, 0), (1.238, 0.148, 0.11, 0.004), (1.27, 0.156, 0.119, 0.007),
                   (1.36, 0.171, 0.124, 0.008), (1.435, 0.165, 0.085, -0.012), (1.475, 0.09, 0.06, -0.02),
                   (1.49, 0.05, 0.045, -0.02), (1.49, 0, 0, -0.02)],
    "Head": [(1.524, 0, 0, 0.05), (1.524, 0.032, 0.028, 0.048), (1.565, 0.068, 0.076, 0.02), (1.63, 0.083, 0.1, 0.002),
             (1.695, 0.085, 0.102, -0.002), (1.75, 0.042, 0.052, -0.005), (1.75, 0, 0, -0.005)],
}
_WAIST: Profile = [(1, 0, 0, 0), (1, 0.11, 0.075, 0), (1.1, 0.122, 0.087, 0), (1.2, 0.11, 0.075, 0), (1.2, 0, 0, 0)]
_NECK: Profile = [(1.45, 0, 0, -0.022), (1.45, 0.048, 0.048, -0.022), (1.53, 0.04, 0.042, -0.013),
                  (1.61, 0.044, 0.046, 0), (1.61, 0, 0, 0)]
_NOSE: Profile = [(1.593, 0, 0, 0.094), (1.595, 0.017, 0.024, 0.096), (1.62, 0.011, 0.018, 0.096),
                  (1.66, 0.006, 0.008, 0.093), (1.66, 0, 0, 0.093)]
_LIMBS: dict[str, Profile] = {  # by distance from the bone's head
    "Shoulder": [(0, 0, 0, 0), (0, 0.04, 0.045, -0.01), (0.09, 0.046, 0.062, 0), (0.135, 0.043, 0.05, 0),
                 (0.135, 0, 0, 0)],
    "UpperArm": [(0.03, 0, 0, 0), (0.03, 0.044, 0.046, 0), (0.09, 0.05, 0.054, 0), (0.19, 0.041, 0.046, 0.002),
                 (0.268, 0.033, 0.034, 0), (0.268, 0, 0, 0)],
    "LowerArm": [(0.018, 0, 0, 0), (0.018, 0.033, 0.034, 0), (0.07, 0.042, 0.045, 0), (0.16, 0.028, 0.032, 0),
                 (0.233, 0.02, 0.025, 0), (0.233, 0, 0, 0)],
    "Hand": [(0.012, 0, 0, 0), (0.012, 0.016, 0.024, 0), (0.045, 0.019, 0.043, 0.002), (0.085, 0.015, 0.043, 0),
             (0.106, 0.012, 0.04, 0), (0.106, 0, 0, 0)],
    "UpperLeg": [(0.03, 0, 0, 0), (0.03, 0.068, 0.073, 0), (0.11, 0.083, 0.09, 0.005), (0.27, 0.066, 0.073, 0.006),
                 (0.395, 0.047, 0.049, 0), (0.395, 0, 0, 0)],
    "LowerLeg": [(0.024, 0, 0, 0), (0.024, 0.045, 0.047, 0), (0.125, 0.06, 0.067, -0.013), (0.27, 0.036, 0.04, -0.003),
                 (0.394, 0.028, 0.031, 0), (0.394, 0, 0, 0)],
}
_FEET: dict[str, Profile] = {  # from heel to toe; the depth and the shift are upward, and the floor cuts the sole flat
    "Foot": [(-0.072, 0, 0, 0.025), (-0.072, 0.027, 0.034, 0.025), (-0.03, 0.037, 0.05, 0.024),
             (0.025, 0.039, 0.053, 0.022), (0.08, 0.048, 0.034, 0.015), (0.118, 0.048, 0.026, 0.013),
             (0.118, 0, 0, 0.013)],
    "Toes": [(0.113, 0, 0, 0.013), (0.113, 0.048, 0.025, 0.012), (0.155, 0.047, 0.023, 0.01),
             (0.19, 0.028, 0.016, 0.01), (0.19, 0, 0, 0.01)],
}
# fmt: on
_BALLS = {"UpperArm": 0.051, "LowerArm": 0.034, "Hand": 0.022, "UpperLeg": 0.068, "LowerLeg": 0.047, "Foot": 0.031}
_FINGER_RADII = {"Thumb": 0.012, "Index": 0.0098, "Middle": 0.0098, "Ring": 0.0096, "Little": 0.009}
_FINGER_TAPER = 0.92  # from one bone to the next


def _turn(profile: Profile, start: Array, axis: Array, front: Array = Z, points: int = 20, boxy: float = 0) -> Array:
    """A profile swept about an axis, its corners cut twice as Chaikin's curve does. `boxy` squares the section."""
    rows = np.array(profile)
    for _ in range(2):
        cuts = np.stack([0.75 * rows[:-1] + 0.25 * rows[1:], 0.25 * rows[:-1] + 0.75 * rows[1:]], axis=1)
        rows = np.vstack([rows[0], cuts.reshape(-1, 4)[1:-1], rows[-1]])
    along, width, depth, shift = rows.T[..., None]
    angles = np.linspace(0, 2 * np.pi, points, endpoint=False)
    cos, sin = np.cos(angles), np.sin(angles)
    swell = (abs(cos) ** (2 + boxy) + abs(sin) ** (2 + boxy)) ** (-1 / (2 + boxy))
    local = np.stack(np.broadcast_arrays(along, shift + depth * swell * cos, width * swell * sin), axis=-1)
    return start + local @ from_axes(axis, front).T


def _ball(centre: Array, radius: float) -> Array:
    corner = radius * np.tan(np.pi / 8)  # an octagon, whose cut corners leave a circle
    outline = [(-radius, 0), (-radius, corner), (-corner, radius), (corner, radius), (radius, corner), (radius, 0)]
    return _turn([(along, girth, girth, 0) for along, girth in outline], centre, Y, points=16)


def _phalanx(head: Array, tail: Array, radius: float, is_last: bool) -> Array:
    """Its round ends reach past the joints, so that a bent finger has no gaps."""
    end, narrow = float(norm(tail - head)) + (0 if is_last else 0.6 * radius), _FINGER_TAPER * radius
    profile = [(-radius, 0, 0, 0), (-radius, radius, radius, 0), (0.4 * end, radius, radius, 0)]
    return _turn([*profile, (end, narrow, narrow, 0), (end, 0, 0, 0)], head, tail - head, points=10)


def _left_side(skeleton: Skeleton) -> Iterator[Part]:
    heads = dict(zip(skeleton.names, skeleton.heads, strict=True))
    axes = dict(zip(skeleton.names, unit(skeleton.tails - skeleton.heads), strict=True))
    for name, radius in _BALLS.items():
        yield Part(f"Left{name}", _ball(heads[f"Left{name}"], radius), dark=True)
    for name, profile in _LIMBS.items():
        yield Part(f"Left{name}", _turn(profile, heads[f"Left{name}"], axes[f"Left{name}"], boxy=name == "Hand"))
    for name, profile in _FEET.items():
        rings = _turn(profile, heads["LeftFoot"] * X, Z, Y, boxy=0.5)
        yield Part(f"Left{name}", np.maximum(rings, [-np.inf, 0, -np.inf]))
    for digit, radius in _FINGER_RADII.items():
        for place, phalanx in enumerate(PHALANGES):
            bone = skeleton.names.index(f"Left{digit}{phalanx}")
            head, tail, is_last = skeleton.heads[bone], skeleton.tails[bone], bone not in skeleton.parents
            yield Part(skeleton.names[bone], _phalanx(head, tail, radius * _FINGER_TAPER**place, is_last))
    yield Part("Head", _ball(np.array([0.032, 1.648, 0.084]), 0.012), dark=True)


def mannequin_parts(skeleton: Skeleton) -> list[Part]:
    floor = np.zeros(3)
    middle = [
        Part(name, _turn(profile, floor, Y, points=28, boxy=0.4 * (name != "Head"))) for name, profile in _TRUNK.items()
    ]
    middle += [
        Part("Spine", _turn(_WAIST, floor, Y, boxy=0.3), dark=True),
        Part("Neck", _turn(_NECK, floor, Y), dark=True),
        Part("Head", _turn(_NOSE, floor, Y, points=12)),
    ]
    left = list(_left_side(skeleton))
    # A mirror image turns inside out unless each ring is also reversed.
    right = [
        replace(part, bone=part.bone.replace("Left", "Right"), rings=part.rings[:, ::-1] * [-1, 1, 1]) for part in left
    ]
    return middle + left + right


def surface(rings: Array, first: int) -> tuple[Array, list[list[int]]]:
    """A part's vertices, and its closed skin of faces with vertex numbers from `first`."""
    grid = first + 2 + np.arange(rings[1:-1, :, 0].size).reshape(len(rings) - 2, -1)
    beside = np.roll(grid, -1, axis=1)
    quads = np.stack([grid[:-1], beside[:-1], beside[1:], grid[1:]], axis=-1).reshape(-1, 4)
    fans = np.stack(np.broadcast_arrays([[first], [first + 1]], [beside[0], grid[-1]], [grid[0], beside[-1]]), axis=-1)
    return np.vstack([rings[[0, -1], 0], *rings[1:-1]]), quads.tolist() + fans.reshape(-1, 3).tolist()
