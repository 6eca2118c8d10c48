"""Captured movement on the figure, standing on level ground."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..maths.rotations import LEVEL, Array, X, blend, from_axes, from_yaw, identities, on_ground, to_yaw
from ..maths.signals import along_time, mix, spline
from ..rig.figure import (
    AT_EASE,
    CHEST,
    HEAD,
    HIPS,
    HIPS_PATH,
    KNEES,
    MIRRORED,
    NECK,
    PATHS,
    SEGMENTS,
    forward_kinematics,
)
from ..rig.hands import DIGITS
from ..shot import RELAXED_GRIP
from .windows import OTHER_SIDE

FPS = 24
BLEND_SECONDS = 0.5  # from one movement into another
PALM = -0.05  # m from a standing ankle up to a wrist that bears weight
STANDING = np.array([0.82, 1.4, 0.45, 0])  # as `Clip.postures` has it

_BEARING = 0.3  # m of height, over which a joint counts for less in a fit


@dataclass(frozen=True, eq=False)
class Clip:
    rotations: Array  # (frames, SEGMENTS, 3, 3)
    points: Array  # (frames, PATHS, 3); the wrists and ankles are the performer's own
    grips: Array  # (frames, 2, DIGITS)
    palms: Array  # (frames, 2): 1 where a hand is on the floor, or on its way to it or from it

    @staticmethod
    def standing(frames: int) -> "Clip":
        grips, palms = np.full((frames, 2, DIGITS), RELAXED_GRIP), np.zeros((frames, 2))
        return Clip(identities(frames, SEGMENTS), np.tile(AT_EASE, (frames, 1, 1)), grips, palms)

    def __len__(self) -> int:
        return len(self.points)

    @cached_property
    def joints(self) -> Array:
        return forward_kinematics(self.rotations) + self.points[:, HIPS_PATH, None]

    @cached_property
    def postures(self) -> Array:
        """(frames, 4), alike wherever a pose is: the heights of the hips, head and lower knee, and the belly's rise."""
        heights = self.joints[..., 1]
        belly = self.rotations[:, HIPS, 1, 2] / 4
        return np.column_stack([heights[:, HIPS], heights[:, HEAD], heights[:, KNEES].min(axis=1), belly])

    def yaw(self, frame: int) -> float:
        """The way that the clip faces. The head counts most, since a fighter stands side on."""
        return float(to_yaw(self.rotations[frame, CHEST, :, 0] + 3 * self.rotations[frame, HEAD, :, 0]))

    def at(self, times: Array) -> "Clip":
        """At rising fractional frames. The first pose and the last hold."""
        columns, points, grips, palms = (spline(part, times.clip(0, len(self) - 1)) for part in self._parts())
        return Clip(from_axes(columns[..., 0], columns[..., 1]), points, grips.clip(0, 1), palms.clip(0, 1))

    def rows(self, rows: slice | Array) -> "Clip":
        return Clip(*(part[rows] for part in self._parts()))

    def followed_by(self, other: "Clip") -> "Clip":
        return Clip(*map(np.concatenate, zip(self._parts(), other._parts(), strict=True)))

    def moved(self, yaw: float | Array, shift: Array) -> "Clip":
        """Turned about the origin and then shifted: all of it, or each frame in its own way."""
        turn = from_yaw(np.asarray(yaw))
        points = self.points @ turn.swapaxes(-1, -2) + shift[..., None, :]
        return replace(self, rotations=turn[..., None, :, :] @ self.rotations, points=points)

    def mirrored(self) -> "Clip":
        flip = 1 - 2 * X
        rotations = self.rotations[:, MIRRORED[:SEGMENTS]] * np.outer(flip, flip)
        points = self.points[:, OTHER_SIDE[: len(PATHS)]] * flip
        return Clip(rotations, points, self.grips[:, ::-1], self.palms[:, ::-1])

    def mixed(self, other: "Clip", shares: Array) -> "Clip":
        # Each move is mixed into a whole take, and shares only a few frames with the others.
        rotations = np.where(along_time(shares > 0, self.rotations), other.rotations, self.rotations)
        both = (shares > 0) & (shares < 1)
        rotations[both] = blend(self.rotations[both], other.rotations[both], shares[both, None])
        pairs = zip(self._parts()[1:], other._parts()[1:], strict=True)
        return Clip(rotations, *(mix(ours, theirs, shares) for ours, theirs in pairs))

    def fit(self, other: "Clip", frame: int) -> tuple[float, Array]:
        """The turn and the level shift that bring its first pose nearest to one of another clip, low joints most."""
        ours, theirs = self.joints[0], other.joints[frame]
        lines, lefts = (on_ground(joints - joints.mean(axis=0)) for joints in (ours, theirs)), self.rotations[0]
        lefts = on_ground(np.array([lefts, other.rotations[frame]])[:, :NECK, :, 0])
        yaw = float(np.angle(np.vdot(*lines) + np.vdot(*lefts)))
        bearing = np.exp(-(ours + theirs)[:, 1] / _BEARING)
        return yaw, bearing @ (theirs - ours @ from_yaw(np.array(-yaw))) / bearing.sum() * LEVEL

    def _parts(self) -> tuple[Array, ...]:
        return self.rotations, self.points, self.grips, self.palms
