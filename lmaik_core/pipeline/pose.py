"""What the stages hand to each other, from paths to a finished pose."""

from dataclasses import dataclass

from ..rig.body import Body
from ..rotations import Array


@dataclass(frozen=True, eq=False)
class Paths:
    points: Array  # (frames, PATHS, 3), on the figure
    planted: Array  # (frames, 2): 1 where an ankle is at rest


@dataclass(frozen=True, eq=False)
class Sketch:
    """The Synthesizer's pose of the figure, at each tick."""

    rotations: Array  # (ticks, SEGMENTS, 3, 3)
    root: Array  # (ticks, 3)
    toe_logits: Array  # (ticks, 2)


@dataclass(eq=False)
class Pose:
    """Later stages change it in place. Until `limbs` has run, the limbs' rotations only hint at their targets."""

    rotations: Array  # (frames, SEGMENTS, 3, 3)
    root: Array  # (frames, 3): the middle of the thighs
    targets: Array  # (frames, 4, 3): where the wrists and ankles are to be
    planted: Array  # (frames, 2): 1 where an ankle is at rest
    toes_planted: Array  # (frames, 2)

    def joints(self, body: Body) -> Array:
        return self.root[:, None] + body.pose_joints(self.rotations) / body.scale
