"""The clips that a shot file works over: its base, the range of it to fill, its pose keys and its moves."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from ..errors import LmaikError
from ..limits import MAX_FRAMES, MAX_MOVES
from ..motion import Motion
from ..shot import MOVE_PARTS, MOVE_SIDES, Move
from .bvh import Bvh
from .json_fields import choice, fields, text, whole, wrong

JOINS = ("starts_on", "ends_on")

_JOIN_SECONDS = 0.5

Reader = Callable[[str], Bvh]


def clip_names(given: dict[str, Any]) -> list[Any]:
    """What the shot gives as the names of the clips of its base, poses and moves, whatever their types."""
    base, poses = given.get("base", []), given.get("poses")
    posed = [pose.get("clip") for pose in poses if isinstance(pose, dict)] if isinstance(poses, list) else []
    moves = given.get("moves")
    moved = [move.get("name") for move in moves if isinstance(move, dict)] if isinstance(moves, list) else []
    bases = base if isinstance(base, list) else [base]
    return [*bases, *posed, *map(given.get, JOINS), *filter(names_a_file, moved)]


def names_a_file(name: Any) -> bool:
    return isinstance(name, str) and ("." in name or "/" in name)


def base_names(given: dict[str, Any]) -> list[str]:
    if "base" not in given:
        return []
    names = given["base"] if isinstance(given["base"], list) else [given["base"]]
    if not 1 <= len(names) <= 2:
        raise LmaikError("'base' must name a BVH file, or a list of two to join")
    return [text("base", name) for name in names]


def read_base(given: dict[str, Any], rig: Bvh, read: Reader) -> tuple[Motion | None, tuple[int, int] | None]:
    """The base on the shot's rig, and the frames to fill. Of two clips, the second begins after those frames."""
    clips, fill = [read(name) for name in base_names(given)], _fill(given["fill"]) if "fill" in given else None
    if len(clips) < 2:
        return (on_rig(clips[0], rig) if clips else None), fill
    from ..edit.retarget import join

    if abs(clips[0].fps / clips[1].fps - 1) > 0.01:
        raise LmaikError(
            f"the clips of 'base' must have one frame rate, and have {clips[0].fps:g} and {clips[1].fps:g}"
        )
    if fill and fill[0] < 2:
        raise LmaikError("'fill' must start after frame 1, to leave some of the first clip")
    first = on_rig(clips[0], rig, None, fill and fill[0] - 1)
    fill = fill or (len(first.heads) + 1, len(first.heads) + max(round(_JOIN_SECONDS * first.fps), 1))
    return join(rig.body, first, on_rig(clips[1], rig), fill[1] - fill[0] + 1), fill


def read_poses(value: Any, rig: Bvh, read: Reader) -> tuple[Motion, ...]:
    if not isinstance(value, list):
        raise LmaikError('\'poses\' must be a list, such as [{"frame": 1, "clip": "pose.bvh"}]')
    poses = []
    for index, item in enumerate(value):
        name = f"poses[{index}]"
        pose = fields(name, item, ("frame", "clip", "clip_frame"), ("frame", "clip"))
        row = whole(f"{name}.clip_frame", pose.get("clip_frame", 1), 1, MAX_FRAMES)
        motion = on_rig(read(text(f"{name}.clip", pose["clip"])), rig, row, row)
        poses.append(replace(motion, frame_start=whole(f"{name}.frame", pose["frame"])))
        if any(other.frame_start == poses[-1].frame_start for other in poses[:-1]):
            raise LmaikError(f"{name} is a second pose on frame {pose['frame']}; give each pose a frame of its own")
    return tuple(poses)


def read_join(given: dict[str, Any], name: str, rig: Bvh, read: Reader) -> Motion | None:
    return on_rig(read(text(name, given[name])), rig) if name in given else None


def read_moves(value: Any, rig: Bvh, read: Reader) -> tuple[Move, ...]:
    if not isinstance(value, list) or len(value) > MAX_MOVES:
        raise wrong("moves", f'a list of {MAX_MOVES} at most, such as [{{"name": "wave", "frame_start": 13}}]', value)
    moves = []
    for index, item in enumerate(value):
        where = f"moves[{index}]"
        move = fields(where, item, ("name", "frame_start", "frame_end", "side", "part"), ("name", "frame_start"))
        name = text(f"{where}.name", move["name"])
        moves.append(
            Move(
                on_rig(read(name), rig) if names_a_file(name) else name,
                whole(f"{where}.frame_start", move["frame_start"]),
                whole(f"{where}.frame_end", move["frame_end"]) if "frame_end" in move else None,
                choice(f"{where}.side", move.get("side", "right"), MOVE_SIDES),
                choice(f"{where}.part", move.get("part", "whole"), MOVE_PARTS),
            )
        )
    return tuple(moves)


def on_rig(clip: Bvh, rig: Bvh, first: int | None = None, last: int | None = None) -> Motion:
    """Some frames of a clip, retargeted unless its skeleton is the rig's."""
    motion, ours, theirs = clip.motion(first, last), rig.skeleton, clip.skeleton
    if ours.names == theirs.names and abs(ours.heads - theirs.heads).max() < 1e-4 * rig.body.leg_length:
        return replace(motion, skeleton=ours)
    from ..edit.retarget import retarget

    return retarget(clip.body, motion, rig.body)


def _fill(value: Any) -> tuple[int, int]:
    if not isinstance(value, list) or len(value) != 2:
        raise LmaikError("'fill' must be the first and the last frame, such as [100, 130]")
    first, last = (whole("fill", frame, -MAX_FRAMES, MAX_FRAMES) for frame in value)
    if last < first:
        raise LmaikError(f"'fill' would end on frame {last}, before it starts on frame {first}")
    return first, last
