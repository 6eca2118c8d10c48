"""Left and right exchanged, about the plane that divides the rest pose."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import TypeVar

import numpy as np

from ..ground import Floor, Ground
from ..maths.rotations import IDENTITY, Array, X, norm
from ..motion import Motion
from ..rig.body import Body
from ..rig.figure import MIRRORED
from ..rig.skeleton import SIDES
from ..shot import Move, Shot, Track
from .clips import with_bones

_SYMMETRICAL = 0.002  # m by which a bone may be off its twin's image

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Mirror:
    origin: Array
    matrix: Array  # (3, 3)

    @staticmethod
    def of(body: Body) -> "Mirror":
        return Mirror(body.root, IDENTITY - 2 * np.outer(body.facing[:, 0], body.facing[:, 0]))

    def points(self, points: Array) -> Array:
        return self.origin + (points - self.origin) @ self.matrix

    def turns(self, turns: Array) -> Array:
        return self.matrix @ turns @ self.matrix


def other_side(name: str) -> str:
    """Of a target or a role."""
    side, _, part = name.partition("_")
    return f"{SIDES[1 - SIDES.index(side)]}_{part}" if side in SIDES else name


def mirrored(body: Body, shot: Shot) -> Shot:
    """The shot whose take is the mirror image of this one's. The ground stays where it is."""
    return _exchanged(Mirror.of(body), shot, lambda clip: mirrored_clip(body, clip))


def mirrored_clip(body: Body, clip: Motion) -> Motion:
    """Exact on a symmetrical rig, and retargeted on any other."""
    from .retarget import retarget  # it imports torch, which the add-on loads on first use

    mirror, twins, image = Mirror.of(body), twin_bones(body), _image_of(body)
    if (twins[list(body.bones)] < 0).any():
        return retarget(image, _seen_in(mirror, clip, image), body)
    twins = np.where(twins < 0, np.arange(len(twins)), twins)
    clip = with_bones(clip, tuple(twins[list(clip.bones)].tolist()))
    turns, heads = clip.carry(twins[list(clip.bones)].tolist(), mirror.points(body.skeleton.heads[list(clip.bones)]))
    return _seen_in(mirror, replace(clip, turns=turns, heads=heads), body)


@lru_cache(maxsize=16)
def twin_bones(body: Body) -> Array:
    """For each bone, the one that lies on its image under its parent's twin, or -1."""
    skeleton, mirror = body.skeleton, Mirror.of(body)
    twins, parents = np.full(len(skeleton.names), -1), np.array(skeleton.parents)
    for bone, parent in enumerate(skeleton.parents):
        heads, tails = (
            norm(ends - mirror.points(ends[bone])) / body.scale for ends in (skeleton.heads, skeleton.tails)
        )
        fits = (heads < _SYMMETRICAL) & ~np.isin(np.arange(len(twins)), twins)
        if fits.any():
            twins[bone] = np.where(fits, tails + (parents != (twins[parent] if parent >= 0 else -1)), np.inf).argmin()
    return twins


def solve_reflected(body: Body, shot: Shot, solve: Callable[[Body, Shot], Motion]) -> Motion:
    """The image of the body performs the image of the shot, so keys and ground are met on a lopsided rig too."""
    mirror, image = Mirror.of(body), _image_of(body)
    seen = _exchanged(mirror, shot, lambda clip: _seen_in(mirror, clip, image))
    if shot.ground and not isinstance(shot.ground, Floor):
        seen = replace(seen, ground=_GroundImage(mirror, shot.ground))
    if volumes := shot.volumes:
        segments, ends = np.array(MIRRORED)[volumes.segments], volumes.ends * (1 - 2 * X)
        seen = replace(seen, volumes=replace(volumes, segments=segments, ends=ends))
    return _seen_in(mirror, solve(image, seen), body)


@dataclass(frozen=True, eq=False)
class _GroundImage:
    mirror: Mirror
    ground: Ground

    def height_at(self, points: Array) -> Array:
        return self.ground.height_at(self.mirror.points(points))

    def normal_at(self, points: Array) -> Array:
        return self.ground.normal_at(self.mirror.points(points)) @ self.mirror.matrix


@lru_cache(maxsize=16)
def _image_of(body: Body) -> Body:
    """It has the same bones, and each plays its role on the other side."""
    mirror, skeleton = Mirror.of(body), body.skeleton
    image = replace(skeleton, heads=mirror.points(skeleton.heads), tails=mirror.points(skeleton.tails))
    return Body(image, _by_other_side(body.bone_map))


def _seen_in(mirror: Mirror, clip: Motion, image: Body) -> Motion:
    return replace(
        clip,
        skeleton=image.skeleton,
        turns=np.asfortranarray(mirror.turns(clip.turns)),
        heads=np.asfortranarray(mirror.points(clip.heads)),
        contacts=None if clip.contacts is None else clip.contacts[:, ::-1],
        grips=None if clip.grips is None else clip.grips[:, ::-1],
        misses=tuple(replace(miss, effector=other_side(miss.effector)) for miss in clip.misses),
    )


def _exchanged(mirror: Mirror, shot: Shot, of_clip: Callable[[Motion], Motion]) -> Shot:
    def of_track(track: Track) -> Track:
        rotations = None if track.rotations is None else mirror.turns(track.rotations)
        return replace(track, positions=mirror.points(track.positions), rotations=rotations)

    def of_move(move: Move) -> Move:
        if isinstance(move.name, str):
            return replace(move, side="left" if move.side == "right" else "right")
        return replace(move, name=of_clip(move.name))

    return replace(
        shot,
        tracks={other_side(name): of_track(track) for name, track in shot.tracks.items()},
        influence=_by_other_side(shot.influence),
        grip=_by_other_side(shot.grip),
        load=_by_other_side(shot.load),
        carried=_by_other_side(shot.carried),
        relative_to={
            other_side(name): tuple(map(other_side, shot.carriers(name)))
            for name in shot.relative_to
            if name in shot.tracks
        },
        route=None if shot.route is None else mirror.points(shot.route),
        facing=None if shot.facing is None else -shot.facing,
        base=shot.base and of_clip(shot.base),
        starts_on=shot.starts_on and of_clip(shot.starts_on),
        ends_on=shot.ends_on and of_clip(shot.ends_on),
        poses=tuple(map(of_clip, shot.poses)),
        moves=tuple(map(of_move, shot.moves)),
        reflected=not shot.reflected,
    )


def _by_other_side(values: dict[str, T]) -> dict[str, T]:
    return {other_side(name): value for name, value in values.items()}
