"""How hands hold a prop, which is known only by its box: (4, 4), from a cube that reaches from -1 to 1.

A hand's pose is the rigid (4, 4) transform that takes it from the rest pose, as is a prop's change of place.
"""

from typing import NamedTuple

import numpy as np

from ..maths.rotations import MIRROR, Array, Y, from_yaw, norm, to_yaw
from ..maths.signals import fade
from ..rig.body import Body
from ..rig.figure import CHEST, HANDS, HIPS, SHOULDERS
from ..rig.hands import find_hands
from ..rig.volumes import Volumes, usual_volumes

_TO_PALM, _PALM_DEPTH = 0.36, 0.022  # forearms from the wrist along the hand, and m through it
_HEAVY, _BULKY = 3, 0.07  # kg, and m from its middle to its side: one hand lets such a prop hang
_HANDLE = 0.015  # m from the middle to the side of what a hanging prop is held by, and down from its top
_LOW = 0.65, 0.3  # m over the ankles, between which a hand comes to take a prop from above
_PITCHES = {1: np.radians([0, 65]), 2: np.radians([20, 60])}  # of the fingers, by hands: on a high prop, and a low one
_HANGING = np.radians(80)
_BELLY, _ELBOW_OUT = 0.15, 0.04  # m, at least
_GRIPS = (0.01, 0.04, 0.08), (0.9, 0.5, 0.33)  # by that half width


class Grasp(NamedTuple):
    taken: dict[int, Array]  # by side: the hand's pose on the prop
    carried: Array  # the first hand's pose on the way, as on the body at rest
    top: Array  # the prop's, as it is taken
    grip: float
    hangs: bool


def rigid(turn: Array, source: Array, target: Array) -> Array:
    """The transform that turns so, and takes one point to another."""
    return np.block([[turn, (target - turn @ source)[:, None]], [np.eye(4)[3]]])


def reach_of(box: Array, way: Array) -> float:
    """From its middle to its side. That is exact for a round prop, and square on to a square one."""
    return float(norm(way @ box[:3, :3]))


def front_of(body: Body, volumes: Volumes | None, segments: slice) -> float:
    """How far the shape of some segments reaches ahead of their joints."""
    own = (volumes or usual_volumes(body)).on(segments)
    return float((own.ends[..., 2].max(axis=1) + own.radii).max(initial=0)) * body.scale


def belly_depth(body: Body, volumes: Volumes | None) -> float:
    """Short arms sink a prop into a large belly, rather than lose hold."""
    return min(max(front_of(body, volumes, slice(HIPS, CHEST)), _BELLY * body.scale), 0.4 * body.arm_length)


def is_hung(body: Body, sides: list[int], box: Array, kilograms: float) -> bool:
    narrowest = np.linalg.svd(box[:3:2, :3], compute_uv=False).min()
    return len(sides) == 1 and bool(kilograms >= _HEAVY or narrowest > _BULKY * body.scale)


def grasp(body: Body, sides: list[int], box: Array, yaw: float, level: float, belly: float, *, hangs: bool) -> Grasp:
    """From the way that the body faces the prop, and the `level` of its ankles."""
    left, _, forward = from_yaw(np.array(yaw)).T
    centre, half_width, half_height = box[:3, 3], reach_of(box, left), reach_of(box, Y)
    low = fade(np.array((centre[1] - level) / body.scale), *_LOW)
    pitch, rise = float(np.interp(low, (0, 1), _PITCHES[len(sides)])), low * half_height / 2
    if hangs:
        pitch, half_width, rise = _HANGING, min(half_width, _HANDLE * body.scale), half_height - _HANDLE * body.scale
    taken = {}
    for side in sides:
        axes = _axes(side, yaw, pitch)
        inwards = axes @ (_TO_PALM * body.lower_lengths[side], -_PALM_DEPTH * body.scale - half_width, 0)
        taken[side] = _pose(body, side, axes, centre + rise * Y - inwards)

    carried = _at_ease(body, sides[0], pitch)
    if len(sides) == 2:  # against the belly, and clear of the thighs
        place = body.root + (belly + reach_of(box, forward)) * body.forward
        place[1] = max(body.shoulder_height - 0.85 * body.arm_length - rise, body.root[1] + 0.8 * half_height)
        carried = rigid(body.facing @ from_yaw(np.array(-yaw)), centre, place) @ taken[sides[0]]
    return Grasp(taken, carried, centre + half_height * Y, float(np.interp(half_width / body.scale, *_GRIPS)), hangs)


def _at_ease(body: Body, side: int, pitch: float) -> Array:
    """On the body at rest, with the elbow under the shoulder and the forearm pointing that far down."""
    axes = _axes(side, float(to_yaw(body.facing[:, 0])), pitch)
    elbow = body.rest[SHOULDERS][side] + _ELBOW_OUT * body.scale * axes[:, 1] - 0.95 * body.upper_lengths[side] * Y
    return _pose(body, side, axes, elbow + body.lower_lengths[side] * axes[:, 0])


def _axes(side: int, yaw: float, pitch: float) -> Array:
    """As a `Hand` has them, with the palm inwards."""
    sine, cosine = np.sin(pitch), np.cos(pitch)
    return from_yaw(np.array(yaw)) @ np.array([[0, MIRROR[side], 0], [-sine, 0, cosine], [cosine, 0, sine]])


def _pose(body: Body, side: int, axes: Array, wrist: Array) -> Array:
    return rigid(axes @ find_hands(body)[side].axes.T, body.rest[HANDS][side], wrist)
