"""The one form in which captured movement reaches the networks, wherever it came from."""

from dataclasses import dataclass

from ..maths.rotations import Array, blend
from ..maths.signals import mix


@dataclass(frozen=True, eq=False)
class Guide:
    """For every frame of a timeline, on the figure and in the world. A weight of 0 leaves a part to the networks."""

    points: Array  # (frames, PATHS, 3)
    point_weights: Array  # (frames, PATHS)
    rotations: Array  # (frames, SEGMENTS, 3, 3)
    rotation_weights: Array  # (frames, SEGMENTS)

    def over(self, under: "Guide | None") -> "Guide":
        """The other shows only as far as this one's weights leave room."""
        if not under:
            return self
        points = self.point_weights + (1 - self.point_weights) * under.point_weights
        rotations = self.rotation_weights + (1 - self.rotation_weights) * under.rotation_weights
        return Guide(
            mix(under.points, self.points, self.point_weights / (points + 1e-12)),
            points,
            blend(under.rotations, self.rotations, self.rotation_weights / (rotations + 1e-12)),
            rotations,
        )
