"""The room that a character's body takes up, as a few capsules in the figure's metres."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ..maths.layout import outer, pick_columns
from ..maths.rotations import IDENTITY, LEVEL, MIRROR, Array, Y, dot, inverse, norm, rotate
from ..maths.signals import saturate
from .body import Body
from .figure import CHEST, ENDS, HEAD, HIPS, KNEES, LOWER, NECK, SEGMENTS, SHOULDERS, SPINE, THIGHS

# An ordinary adult's, in metres.
_THIGH_RADIUS, _SHIN_RADIUS, _HAND_RADIUS, _FOREARM_RADIUS = 0.07, 0.05, 0.025, 0.035
_HEEL_OF_THE_HAND = 0.005
_NARROWEST_CHEST = 0.125  # half its width; some skeletons put their shoulder joints well inside the body
_HEAD_HALF_SIZES, _HEAD_CENTRE = np.array([0.08, 0.11, 0.095]), np.array([0, 0.06, 0.015])


@dataclass(frozen=True, eq=False)
class Volumes:
    """Capsules that ride on the figure's segments. An end is at `joint + rotation @ offset`, those of its segment."""

    segments: Array  # (capsules,) HIPS, SPINE, CHEST, HEAD, a thigh or a shin; a segment may carry several
    ends: Array  # (capsules, 2, 3) offsets
    radii: Array  # (capsules,)
    hand_radius: float  # half the thickness of a hand, through the palm
    forearm_radius: float
    sole: float  # how far a flat foot's sole is under its ankle

    def on(self, segments: slice) -> "Volumes":
        """Only the capsules that some segments carry."""
        own = (self.segments >= segments.start) & (self.segments < segments.stop)
        return replace(self, segments=self.segments[own], ends=self.ends[own], radii=self.radii[own])

    def girth(self, pair: slice) -> float:
        """The radius of the thighs or the shins."""
        return float(self.on(pair).radii.max(initial=0))

    @property
    def palm_depth(self) -> float:
        """How far a wrist is over the ground that its palm lies on."""
        return self.hand_radius + _HEEL_OF_THE_HAND


class Capsule(NamedTuple):
    segment: int
    ends: Array  # (2, 3) in the space of `rest_joints`
    radius: float


def place_capsules(volumes: Volumes, joints: Array, rotations: Array) -> Array:
    """The capsules' ends (frames, capsules, 2, 3), from joints (frames, JOINTS, 3) and the figure's rotations."""
    return joints[:, volumes.segments, None] + rotate(
        pick_columns(rotations, volumes.segments)[:, :, None], volumes.ends
    )


def penetration(volumes: Volumes, placed: Array, points: Array) -> tuple[Array, Array]:
    """For points (frames, ..., 3) and placed capsules: the vector to each point from the nearest place on each
    capsule's axis (frames, ..., capsules, 3), and its depth inside that capsule, negative outside.
    """
    placed = placed.reshape(len(placed), *[1] * (points.ndim - 2), *placed.shape[1:])
    away = from_axis(points[..., None, :], placed[..., 0, :], placed[..., 1, :])
    return away, volumes.radii - norm(away)


def from_axis(points: Array, start: Array, end: Array) -> Array:
    """The vector to each point from the nearest place on a line segment, which may have no length."""
    axis, away = end - start, np.subtract(points, start, order="F")
    shares = saturate(dot(away, axis / (dot(axis, axis) + 1e-12)[..., None]))
    away -= outer(shares, axis)
    return away


@lru_cache(maxsize=16)
def usual_volumes(body: Body) -> Volumes:
    """An ordinary build for these bones, which hanging hands and elbows just clear."""
    capsules = [*(capsule for block in usual_blocks(body) for capsule in block.capsules()), *usual_legs(body)]
    return gather(body, capsules, _HAND_RADIUS, _FOREARM_RADIUS, body.ankle_height / body.scale)


class Block(NamedTuple):
    """A rounded upright part of the body, in the space of `rest_joints`. It is never lower than it is thick."""

    segment: int
    centre: Array
    half_sizes: Array  # across, up and forwards

    def capsules(self) -> list[Capsule]:
        """Two upright capsules, side by side along whichever way the block is longer."""
        radius, inner = rounding(self.half_sizes)
        ends = np.array([-inner * Y, inner * Y])
        return [Capsule(self.segment, self.centre + sign * inner * LEVEL + ends, float(radius)) for sign in MIRROR]


def rounding(half_sizes: Array) -> tuple[Array, Array]:
    """The radius (...) of blocks (..., 3), and what it leaves of their half sizes."""
    radius = half_sizes[..., ::2].min(axis=-1)
    return radius, np.maximum(half_sizes - radius[..., None], 0)


def usual_blocks(body: Body) -> list[Block]:
    """The pelvis, belly, chest and head."""
    joints = rest_joints(body)
    chest = max(float(norm(joints[SHOULDERS][0] - joints[SHOULDERS][1])) / 2 - _FOREARM_RADIUS, _NARROWEST_CHEST)
    pelvis = max(float(abs(joints[THIGHS, 0]).mean()) + _THIGH_RADIUS, 0.9 * chest)
    belly, depth = min(chest, pelvis) - 0.005, 0.36 * (chest + pelvis)
    neck = joints[NECK]

    def block(segment: int, low: float, high: float, width: float) -> Block:
        # The neck's joint is towards the back, so the trunk leans less than the line to it.
        centre = (low + high) / 2 * neck * (0, 1, 0.5)
        return Block(segment, centre, np.array([width, (high - low) / 2 * neck[1], min(depth, width)]))

    # They run on into each other, so that the trunk has no grooves.
    return [
        block(HIPS, -0.22, 0.37, pelvis),
        block(SPINE, 0.13, 0.67, belly),
        block(CHEST, 0.4, 1, chest),
        Block(HEAD, joints[HEAD] + _HEAD_CENTRE, _HEAD_HALF_SIZES),
    ]


def usual_legs(body: Body) -> list[Capsule]:
    """Both thighs, then both shins. Each stops short of its lower joint, as a leg tapers."""
    joints, capsules = rest_joints(body), []
    for segment in (*range(THIGHS.start, THIGHS.stop), *range(KNEES.start, KNEES.stop)):
        start, end = joints[segment], joints[segment + ENDS.start - LOWER.start]
        radius = _THIGH_RADIUS if segment < KNEES.start else _SHIN_RADIUS
        capsules.append(Capsule(segment, np.array([start, start + 0.85 * (end - start)]), radius))
    return capsules


def to_figure(body: Body, points: Array) -> Array:
    """Points of the rig's rest pose in metres from the middle of its thighs, facing +Z."""
    return (points - body.root) @ body.facing / body.scale


def rest_joints(body: Body) -> Array:
    return to_figure(body, body.rest)


def rest_axes(body: Body) -> Array:
    """The figure's rotations (SEGMENTS, 3, 3) in that space."""
    return inverse(body.facing) @ np.array([body.figure_rotation(segment, IDENTITY) for segment in range(SEGMENTS)])


def gather(body: Body, capsules: Iterable[Capsule], hand_radius: float, forearm_radius: float, sole: float) -> Volumes:
    """Hang capsules of the rest pose from their segments."""
    segments, ends, radii = map(np.array, zip(*capsules, strict=True))
    offsets = rotate(inverse(rest_axes(body)[segments, None]), ends - rest_joints(body)[segments, None])
    return Volumes(segments, offsets, radii, hand_radius, forearm_radius, sole)
