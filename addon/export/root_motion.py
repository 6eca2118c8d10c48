"""A character as a game moves it: at the origin, with its travel on a root bone or taken out."""

from dataclasses import replace

import numpy as np

from ...lmaik_core.errors import LmaikError
from ...lmaik_core.maths.rotations import Array, from_yaw, norm, to_yaw, unit
from ...lmaik_core.rig.figure import JOINTS
from ...lmaik_core.travel import FEET, ground_path
from ..blender.transforms import TO_CORE
from ..rigs.character import Character
from .cast import Cast
from .clips import Clip
from .joints import Joints, unreal_followers
from .options import Options
from .rest import Rest

_NEAR = 0.35  # in leg lengths: an origin this near the feet is theirs, and so is a take that starts there
_SQUARE = np.cos(np.radians(8))  # a character that faces this near an axis of its object faces along it


def for_game(cast: Cast, joints: Joints, rest: Rest, clips: list[Clip], options: Options) -> tuple[Rest, list[Clip]]:
    place = np.eye(4)
    if options.is_for_game:
        if cast.character is None:
            raise LmaikError(f"The feet of '{cast.rig.name}' are not known yet; press Set Up first")
        place = _to_origin(cast.character)
    rest = rest.moved(place)
    if joints.items[0].source is None:
        rest.frames[0] = np.eye(4)
    followers = unreal_followers(cast, joints) if options.engine == "UNREAL" else {}
    finished = []
    for clip in clips:
        poses = place @ clip.poses
        if joints.items[0].source is None:
            poses[:, 0] = np.eye(4)
        if cast.character and options.root_motion != "HIPS":
            start, travel = _travel(cast.character, place, clip)
            poses = _on_root(joints, rest, start @ poses, travel)
            poses = np.linalg.inv(travel)[:, None] @ poses if options.root_motion == "IN_PLACE" else poses
        for bone, limb in followers.items():
            poses[:, bone] = poses[:, limb] @ np.linalg.inv(rest.frames[limb]) @ rest.frames[bone]
        finished.append(replace(clip, poses=poses))
    return rest, finished


def travel_of(character: Character, clip: Clip) -> Array:
    """The move (frames, 4, 4) of a game's root."""
    return _travel(character, _to_origin(character), clip)[1]


def _to_origin(character: Character) -> Array:
    """The move, in Blender's world, that stands the rest pose on the origin and facing the front view."""
    body, origin = character.body, character.standing[:3, 3]
    floor = body.stance - (0, body.ankle_height, 0)
    axes = unit(character.standing[:3, :3].T)
    nearest = max((*axes, *-axes), key=lambda axis: axis @ body.facing[:, 0])
    move = np.eye(4)
    move[:3, :3] = from_yaw(-to_yaw(nearest if nearest @ body.facing[:, 0] > _SQUARE else body.facing[:, 0]))
    move[:3, 3] = -move[:3, :3] @ (origin if norm(origin - floor) < _NEAR * body.leg_length else floor)
    return TO_CORE.T @ move @ TO_CORE


def _travel(character: Character, place: Array, clip: Clip) -> tuple[Array, Array]:
    """The move that starts a take at the origin and facing the front, and then the root's move (frames, 4, 4)."""
    body, to_core = character.body, TO_CORE @ place @ TO_CORE.T
    bones = [character.index[name] for name in clip.part_bones]
    rests = character.standing @ character.rest[bones]
    if character.stance is not None:
        rests[:, :3, :3] = character.stance[bones] @ rests[:, :3, :3]
        rests[:, :3, 3] = body.skeleton.heads[[body.skeleton.names.index(name) for name in clip.part_bones]]
    moves = to_core @ TO_CORE @ clip.parts @ np.linalg.inv(to_core @ rests)
    standing = body.rest[[JOINTS.index(role) for role in FEET]] @ to_core[:3, :3].T + to_core[:3, 3]
    feet = moves[:, : len(FEET)]
    points = (feet[..., :3, :3] @ standing[..., None])[..., 0] + feet[..., :3, 3]
    path, yaws = ground_path(points / body.scale, standing / body.scale, moves[..., :3, :3], clip.fps, clip.is_loop)

    path, start = path * body.scale, np.eye(4)
    start[:3, :3] = from_yaw(-yaws[0])
    path = path @ start[:3, :3].T
    offset = path[0] - standing[:2].mean(axis=0) * (1, 0, 1)
    start[:3, 3] = -offset if norm(offset) > _NEAR * body.leg_length else -offset * (0, 1, 0)
    path += start[:3, 3]
    travel = np.tile(np.eye(4), (len(path), 1, 1))
    travel[:, :3, :3] = from_yaw(yaws - yaws[0])
    travel[:, :3, 3] = path - travel[:, :3, :3] @ path[0]
    return TO_CORE.T @ start @ TO_CORE, TO_CORE.T @ travel @ TO_CORE


def _on_root(joints: Joints, rest: Rest, poses: Array, travel: Array) -> Array:
    """The root travels, with the bones that only ever hung still from it. Every other bone stays where it was."""
    hung = np.linalg.inv(poses[:, :1]) @ poses - np.linalg.inv(rest.frames[0]) @ rest.frames
    is_still = abs(hung).max(axis=(0, 2, 3)) < 1e-4 * max(1, rest.lengths.max())
    skinning = {joint for piece in rest.pieces for joint in piece.groups.values()}
    riders = [0]
    for joint, parent in enumerate(joints.parents):
        if parent in riders and is_still[joint] and joint not in skinning:
            riders.append(joint)
    poses[:, riders] = travel[:, None] @ rest.frames[riders]
    return poses
