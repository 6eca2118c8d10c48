"""A pose of the figure, over time."""

from dataclasses import dataclass

from ..maths.rotations import Array
from .body import Body


@dataclass(frozen=True, eq=False)
class Pose:
    rotations: Array  # (time, SEGMENTS, 3, 3) in the world
    root: Array  # (time, 3): the middle of the thighs

    def joints(self, body: Body) -> Array:
        """(time, JOINTS, 3) on a rig's own proportions, in the figure's metres."""
        return self.root[:, None] + body.pose_joints(self.rotations)
