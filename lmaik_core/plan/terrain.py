"""The ground in the figure's metres, and how high the body stands on it."""

from dataclasses import dataclass

import numpy as np

from ..ground import Floor, Ground
from ..maths.rotations import Array, Y
from ..maths.signals import fade, smooth, widen
from ..rig.body import Body
from ..rig.figure import ON_FLOOR
from ..shot import Shot

HIGHEST_STEP = 0.45  # m: a surface further above a point than this is over it, like a table, and not under it
_LEVEL_SECONDS = 0.2
_STAIR_HEIGHTS = 0.75 * ON_FLOOR, 1.75 * ON_FLOOR  # between these, a resting foot goes from the floor to a stair


@dataclass(frozen=True, eq=False)
class Terrain:
    ground: Ground  # in the rig's world
    origin: Array  # the point of that world which is the solver's zero: between standing ankles
    scale: float  # the rig's units in a metre of the figure
    ankle_height: float  # m over the ground, standing

    @property
    def is_level(self) -> bool:
        """A level floor knows of no stairs, so there a foot that rests high is taken to be on one."""
        return isinstance(self.ground, Floor)

    def to_figure(self, points: Array) -> Array:
        return (points - self.origin) / self.scale

    def to_world(self, points: Array) -> Array:
        return points * self.scale + self.origin

    def height_under(self, points: Array, otherwise: Array | float, headroom: float = HIGHEST_STEP) -> Array:
        """The surface under points, or up to `headroom` over them. Where there is none, `otherwise`."""
        heights = (self.ground.height_at(self.to_world(points + headroom * Y)) - self.origin[1]) / self.scale
        return np.where(np.isnan(heights), otherwise, heights)

    def normal_under(self, points: Array) -> Array:
        normals = self.ground.normal_at(self.to_world(points + HIGHEST_STEP * Y))
        return np.where(np.isnan(normals), Y, normals)


def survey(body: Body, shot: Shot, feet: list[Array]) -> Terrain:
    """The shot's ground, its floor, or else a floor under the lowest of the keys of the `feet` that have any."""
    origin, heights = body.stance.copy(), [positions[:, 1].min() for positions in feet]
    # A free foot stands where the rig does, unless the keyed one goes lower.
    origin[1] = min(heights if len(heights) == 2 else [*heights, origin[1]])
    floor = origin[1] - body.ankle_height
    if shot.floor is not None and shot.ground is None:
        floor, above = shot.floor, origin[1] - shot.floor - body.ankle_height
        # Keys a little off the floor say better than the rig how high its standing ankles are.
        standing = len(heights) == 2 and fade(above / body.scale, 2 * ON_FLOOR, ON_FLOOR)
        origin[1] = floor + body.ankle_height + above * standing
    return Terrain(shot.ground or Floor(floor), origin, body.scale, (origin[1] - floor) / body.scale)


def standing_level(heights: Array, resting: Array, fps: float) -> Array:
    """The height of a standing ankle under the body, from the ankles' heights (frames, 2) and when each rests."""
    level = heights.min(axis=1)
    if len(standing := np.flatnonzero(resting.any(axis=1))):
        level = np.interp(np.arange(len(level)), standing, level[standing])
    return smooth(-widen(-level, _LEVEL_SECONDS * fps), _LEVEL_SECONDS * fps)


def level_under_feet(terrain: Terrain, heights: Array, resting: Array, fps: float) -> Array:
    """`standing_level`, which on a level floor is zero but where the feet clearly stand on something else."""
    if not terrain.is_level:
        return standing_level(heights, resting, fps)
    if abs(heights.min(axis=1)).max() < _STAIR_HEIGHTS[0]:
        return np.zeros(len(heights))
    level = standing_level(heights, resting, fps)
    return level * fade(abs(level), *_STAIR_HEIGHTS)
