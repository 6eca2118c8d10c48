"""The one form in which captured movement reaches the networks, wherever it came from."""

from dataclasses import dataclass

from ..maths.rotations import Array


@dataclass(frozen=True, eq=False)
class Guide:
    """For every frame of a timeline, on the figure and in the world. A weight of 0 leaves a part to the networks."""

    points: Array  # (frames, PATHS, 3)
    point_weights: Array  # (frames, PATHS)
    rotations: Array  # (frames, SEGMENTS, 3, 3)
    rotation_weights: Array  # (frames, SEGMENTS)
