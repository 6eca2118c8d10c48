"""What an animator asks for. Positions are in the skeleton's world space and units."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import numpy as np

from .ground import Ground
from .maths.rotations import Array

if TYPE_CHECKING:
    from .manners.manner import Manner
    from .motion import Motion
    from .rig.volumes import Volumes

EFFECTORS = ("left_hand", "right_hand", "left_foot", "right_foot")
POLES = ("left_elbow", "right_elbow", "left_knee", "right_knee")
TARGETS = (*EFFECTORS, "hips", "look_at", *POLES, "head", "chest")
ROTATED = (*EFFECTORS, "hips", "head", "chest")  # the targets that are joints, and whose keys may have a rotation
SLIDERS = ("vertical", "horizontal", "pace", "regularity")
GRIPPING = EFFECTORS[:2]
WORLD = "world"
CARRIERS = (WORLD, "hips", "chest", "head", *GRIPPING)  # what a key may be relative to
CARRIED = (*GRIPPING, "look_at", *POLES)  # the targets whose keys may be
RELAXED_GRIP = 0.25
MOVE_SIDES, MOVE_PARTS = ("right", "left"), ("whole", "upper")


@dataclass(frozen=True, eq=False)
class Track:
    """The keys of one target; there is at least one. A path to be followed as it is has a key on every frame."""

    frames: Array  # (keys,) whole numbers, rising
    positions: Array  # (keys, 3)
    rotations: Array | None = None  # (keys, 3, 3) world turns from rest, NaN on a key without
    # When loose, equal keys are a moving hold. When a foot's is unplanned, the Interpolator alone finds the steps.
    path: Literal["generated", "loose", "unplanned"] = "generated"

    @property
    def turns(self) -> Array:
        """The `rotations`, all NaN if there are none."""
        return np.full((len(self.frames), 3, 3), np.nan) if self.rotations is None else self.rotations

    def rotation_keys(self) -> tuple[Array, Array] | None:
        """The frames and the turns of the keys that have one, if any does."""
        if self.rotations is None or not (given := np.isfinite(self.rotations[:, 0, 0])).any():
            return None
        return self.frames[given], self.rotations[given]

    def only(self, keys: Array) -> "Track":
        """With the keys that a mask or some indices choose."""
        rotations = None if self.rotations is None else self.rotations[keys]
        return replace(self, frames=self.frames[keys], positions=self.positions[keys], rotations=rotations)

    def with_positions(self, frames: Array, positions: Array) -> "Track":
        """With other keys. One that is on the frame of an old key has that key's rotation."""
        old = self.frames.searchsorted(frames).clip(max=len(self.frames) - 1)
        turns = np.where((self.frames[old] == frames)[:, None, None], self.turns[old], np.nan)
        return Track(frames, positions, None if self.rotations is None else turns, self.path)

    def over(self, other: "Track") -> "Track":
        """The keys of both, with the other's kind of path. This one's win on their frames."""
        frames, picks = np.unique(np.concatenate([self.frames, other.frames]), return_index=True)
        positions, turns = np.concatenate([self.positions, other.positions]), np.concatenate([self.turns, other.turns])
        return Track(frames, positions[picks], turns[picks], other.path)

    def position_at(self, frame: int) -> Array:
        """On the straight line between the keys around a frame, or at the nearest key."""
        return np.array([np.interp(frame, self.frames, axis) for axis in self.positions.T])


@dataclass(frozen=True, eq=False)
class Style:
    """The sliders, from 0 to 1: each is one value, or one for every baked frame."""

    vertical: float | Array = 0.5
    horizontal: float | Array = 0.5
    pace: float | Array = 0.5
    regularity: float | Array = 0.0


@dataclass(frozen=True)
class Move:
    """Captured movement, played from where the body is."""

    name: "str | Motion"  # of a built-in move, or any motion of the shot's skeleton
    frame_start: int
    frame_end: int | None = None  # without it, the move has its own length
    side: str = "right"  # "left" mirrors it
    part: str = "whole"  # or "upper", over whatever the legs do


@dataclass(frozen=True, eq=False)
class Shot:
    tracks: dict[str, Track]  # by name in TARGETS; a target that is left out is free
    frame_start: int
    frame_end: int  # inclusive
    fps: float = 24.0
    style: Style = field(default_factory=Style)
    floor: float | None = None  # without it, the lowest foot key is standing
    seed: int | Array = 0  # one whole number, or one for every baked frame
    loop: bool = False
    # By target: 0 frees it and 1, the default, obeys it. One value, or one for every baked frame.
    influence: dict[str, float | Array] = field(default_factory=dict)
    route: Array | None = None  # (points, 3): the way to travel over the baked frames
    # The share of the route that is behind the body on every baked frame. Without it, the pace is even.
    route_progress: float | Array | None = None
    # Degrees to the left of the rest direction, whichever way the body travels: one value, or one for every frame.
    facing: float | Array | None = None
    strides: int = 0  # in one turn of a loop on planned steps; 0 is as many as suit the speed
    reflected: bool = False  # the same keys, performed with the other foot first and every habit on the other side
    ground: Ground | None = None  # wins over `floor`
    # By hand: from flat at 0 to a fist at 1, as one value or one for every baked frame. One left out is relaxed.
    grip: dict[str, float | Array] = field(default_factory=dict)
    volumes: "Volumes | None" = None  # the character's own shape; without it, an ordinary build
    manner: "Manner | str | None" = None  # one that was taken from a clip, or the name of a built-in one
    manner_strength: float | Array = 1.0  # from 0 to 1: one value, or one for every baked frame
    base: "Motion | None" = None  # a clip to work over: default sliders and no keys give the clip itself
    fill: tuple[int, int] | None = None  # the first and the last frame of the base to make anew
    poses: tuple["Motion", ...] = ()  # whole-body keys: each is met exactly, from its own `frame_start`
    starts_on: "Motion | None" = None  # a cycle that ends where this take begins
    ends_on: "Motion | None" = None  # and one that is to follow it
    # Of an excerpt: the first frame, baked or keyed, of the take that it is cut from. No frame past the range counts.
    cut_from: int | None = None
    library: Path | str | None = None  # a file from `lmaik library`, whose examples join the shipped ones
    moves: tuple[Move, ...] = ()
    # By target: what all of its keys go with, or what each does. Such a key is placed as on the body at rest.
    relative_to: dict[str, str | tuple[str, ...]] = field(default_factory=dict)
    # By hand: kilograms on a 70 kg adult, as one value or one for every baked frame.
    load: dict[str, float | Array] = field(default_factory=dict)
    # Above 0 on the frames where a target cannot lead the body. `relative_to` adds those where it goes with that.
    carried: dict[str, Array] = field(default_factory=dict)

    def carriers(self, target: str) -> tuple[str, ...]:
        """What each of a target's keys is relative to."""
        given = self.relative_to.get(target, WORLD)
        return (given,) * len(self.tracks[target].frames) if isinstance(given, str) else tuple(given)
