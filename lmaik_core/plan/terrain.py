"""The ground in the figure's metres, and how high the body stands on it."""

from dataclasses import dataclass, replace

import numpy as np

from ..ground import Floor, Ground
from ..maths.rotations import LEVEL, Array, Y, norm, off_ground
from ..maths.signals import fade, lerp, smooth, widen
from ..rig.body import Body
from ..rig.figure import AT_EASE, FEET, JOINTS, ON_FLOOR, PATH_NAMES, TRUNK_PATHS
from ..shot import Shot, Track

HIGHEST_STEP = 0.35  # m: a surface further above a foot than this is a seat or a table, and is not stepped on
TRACE_SPACING = 0.05  # m

_LEVEL_SECONDS = 0.2
_STAIR_HEIGHTS = 0.75 * ON_FLOOR, 1.75 * ON_FLOOR  # between these, a resting foot goes from the floor to a stair
_MOST_TRACED, _TRACED_AT_ONCE = 50_000, 32  # points
_WIDEST_CRACK = 0.4  # m: a walk finds its height again on the far side
_SURE_RISE = 0.1  # m that the ground may rise in a trace before it is looked for from higher up
_ROUND_A_SEAT = off_ground(0.55 * np.exp(2j * np.pi * np.arange(8) / 8))
_SEATED = 0.2, 0.25  # m: a trunk that is so much nearer to a surface than standing, with a floor so far under that
_SKY = 1e4  # m


@dataclass(frozen=True, eq=False)
class Terrain:
    """A level is the height of an ankle that stands on the ground."""

    ground: Ground  # in the rig's world
    origin: Array  # the point of that world which is the solver's zero: between standing ankles
    scale: float  # the rig's units in a metre of the figure
    ankle_height: float  # m over the ground, standing

    @property
    def is_level(self) -> bool:
        """A level floor knows of no stairs, so there a foot that rests high is taken to be on one."""
        return isinstance(self.ground, Floor)

    def levelled(self) -> "Terrain":
        return replace(self, ground=Floor(self.origin[1] - self.ankle_height * self.scale))

    def to_figure(self, points: Array) -> Array:
        return (points - self.origin) / self.scale

    def to_world(self, points: Array) -> Array:
        return points * self.scale + self.origin

    def ankles_at(self, places: Array, levels: Array) -> Array:
        """Standing at places on the ground, at the expected levels. A mesh knows better, and is put under later."""
        return off_ground(places) + self.is_level * levels[:, None] * Y

    def height_under(self, points: Array, otherwise: Array | float, headroom: Array | float) -> Array:
        """The surface under points, or up to `headroom` over them. Where there is none, `otherwise`."""
        eyes = self.to_world(points + np.multiply.outer(headroom, Y))
        heights = (self.ground.height_at(eyes) - self.origin[1]) / self.scale
        return np.where(np.isnan(heights), otherwise, heights)

    def level_under(self, ankles: Array) -> Array:
        """Up to a step higher than they are, and NaN where there is no ground."""
        return self.height_under(ankles, np.nan, HIGHEST_STEP - self.ankle_height) + self.ankle_height

    def normal_under(self, points: Array, headroom: float) -> Array:
        normals = self.ground.normal_at(self.to_world(points + headroom * Y))
        return np.where(np.isnan(normals), Y, normals)

    def level_near(self, points: Array, standing: float) -> Array:
        """Under a joint of the trunk (n, 3) that stands so high: the floor's, and not a seat's. NaN without one."""
        levels = self.level_under(points - (HIGHEST_STEP - ON_FLOOR) * Y)
        if len(low := np.flatnonzero(points[:, 1] - levels < standing - _SEATED[0])):
            around = self.level_under(points[low, None] * LEVEL + levels[low, None, None] * Y + _ROUND_A_SEAT)
            floors = np.sort(around, axis=1)[:, len(_ROUND_A_SEAT) // 4]
            levels[low] = np.where(floors < levels[low] - _SEATED[1], floors, levels[low])
        return levels

    def trace(self, places: Array, hints: Array | float) -> tuple[Array, Array, Array]:
        """Follow the ground along a line (n, 3), up one step at a time. Where there is none, the last level holds.

        `hints` (n,) are levels known to be within a step of it or over it, and one number is the first place's. Returns
        the distance to each place, and the distance to each of some evenly spaced points and the level there.
        """
        known = np.pad(np.atleast_1d(hints), (0, len(places) - np.size(hints)), constant_values=-np.inf)
        distances = np.append(0, (norm(np.diff(places * LEVEL, axis=0)) + 1e-9).cumsum())
        along = np.linspace(0, distances[-1], min(int(distances[-1] / TRACE_SPACING) + 2, _MOST_TRACED))
        indices = np.interp(along, distances, np.arange(len(places)))
        points, known = lerp(places * LEVEL, indices), known[indices.round().astype(int)]
        levels, done, memory = np.append(known[0], along), 0, round(_WIDEST_CRACK / TRACE_SPACING)
        while done < len(along):
            ahead = slice(done, done + _TRACED_AT_ONCE)
            eyes = np.maximum(levels[max(done - memory, 0) : done + 1].max(), known[ahead])
            found = self.level_under(points[ahead] + eyes[:, None] * Y)
            count = int(np.append(found > eyes + _SURE_RISE, True).argmax()) + 1
            for level in found[:count].tolist():
                done += 1
                levels[done] = levels[done - 1] if np.isnan(level) else level
        return distances, along, levels[1:]

    def levels_along(self, places: Array, hints: Array | float) -> Array:
        """What `trace` finds at each place."""
        return np.interp(*self.trace(places, hints))

    def draped(self, route: Array) -> Array:
        """A route from the solver's zero, at the level of the ground."""
        if self.is_level:
            return route
        return route * LEVEL + self.levels_along(route, 0.0)[:, None] * Y


def survey(body: Body, shot: Shot, tracks: dict[str, Track]) -> Terrain:
    """The shot's ground, its floor, or else a floor under the lowest of the feet's keys. `tracks` are those obeyed."""
    sole = _sole(body, shot)
    if shot.ground is not None:
        terrain = Terrain(shot.ground, body.stance, body.scale, sole / body.scale)
        return replace(terrain, origin=terrain.to_world(_first_level(terrain, shot, tracks) * Y))
    origin = body.stance.copy()
    heights = [tracks[foot].positions[:, 1].min() for foot in JOINTS[FEET] if foot in tracks]
    # A free foot stands where the rig does, unless the keyed one goes lower.
    origin[1] = min(heights if len(heights) == 2 else [*heights, origin[1]])
    floor = origin[1] - sole
    if shot.floor is not None:
        floor, above = shot.floor, origin[1] - shot.floor - sole
        # Keys a little off the floor say better than the rig how high its standing ankles are.
        standing = len(heights) == 2 and fade(above / body.scale, 2 * ON_FLOOR, ON_FLOOR)
        origin[1] = floor + sole + above * standing
    return Terrain(Floor(floor), origin, body.scale, (origin[1] - floor) / body.scale)


def _sole(body: Body, shot: Shot) -> float:
    """How far the soles are under standing ankles: by the mesh if it is known, but never above the toes' joints."""
    if shot.volumes is None:
        return body.ankle_height
    return max(shot.volumes.sole * body.scale, -float(body.toe_offsets[:, 1].min()))


def _first_level(terrain: Terrain, shot: Shot, tracks: dict[str, Track]) -> float:
    """Where the shot starts: on the ground under its first key or its route, or else on whatever is over that."""
    leaders = [name for name in (*JOINTS[FEET], *PATH_NAMES[TRUNK_PATHS]) if name in tracks]
    name = min(leaders, key=lambda name: max(tracks[name].frames[0], shot.frame_start), default="")
    place = terrain.to_figure(tracks[name].position_at(shot.frame_start)) if name else np.zeros(3)
    if shot.route is not None and not (name and tracks[name].frames[0] <= shot.frame_start):
        name, place = "", terrain.to_figure(shot.route[0]) + terrain.ankle_height * Y
    standing = AT_EASE[PATH_NAMES.index(name), 1] if name else 0
    level = terrain.level_near(place[None], standing)[0] if standing else terrain.level_under(place)
    if np.isnan(level):
        level = terrain.level_under(place + _SKY * Y)
    return float(place[1] - standing if np.isnan(level) else level)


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
