"""A take's moves: placing one, and reading them for a shot."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import bpy
from bpy.types import Action, Context, Object, Scene

from ...lmaik_core.limits import check_length
from ...lmaik_core.shot import Move
from ..blender.frames import frame_rate, whole_range
from ..blender.groups import put_all
from ..blender.work import Work
from ..rigs.character import Character
from ..rigs.settings import settings_of
from ..takes.ownership import keep
from . import engine
from .clips import read_clip
from .from_clips import own_clip


def built_in_moves(words: str = "") -> list[Any]:
    """The core's `BuiltIn` of each name that the words find."""
    return engine.core("guide.moves").search_moves(words)


def find_move(name: str) -> str | Action | Path:
    """A built-in move's name, or else the action or the BVH file that is meant."""
    if all(move.name != name for move in built_in_moves()):
        if name in bpy.data.actions:
            return bpy.data.actions[name]
        if name.lower().endswith(".bvh"):
            return Path(bpy.path.abspath(name))
    return name


def place_move(context: Context, rig: Object, played: str | Action | Path, frame: int, **chosen: Any) -> Work[None]:
    """Add a move to the active take. What is not `chosen` is as the move has it."""
    if isinstance(played, str):
        end = _own_end(Move(played, frame), context.scene)  # which refuses an unknown name
        own = {"name": played, "source": next(move.source for move in built_in_moves() if move.name == played)}
    else:
        keep(clip := (yield from own_clip(context, rig, played)))
        first, last = whole_range(rig, clip)
        end = frame + last - first
        own = {"name": played.stem if isinstance(played, Path) else played.name, "clip": clip, "is_clip": True}
    settings, values = settings_of(rig), own | {"frame_start": frame, "frame_end": end} | chosen
    first, last = min(frame, settings.frame_start), max(values["frame_end"], settings.frame_end)
    check_length(last - first + 1, frame_rate(context.scene))
    put_all(settings.moves.add(), values)


def read_moves(scene: Scene, rig: Object, character: Character, *, live: bool) -> Work[tuple[Move, ...]]:
    """Without those whose action has been deleted."""
    moves = []
    for item in (item for item in settings_of(rig).moves if item.clip or not item.is_clip):
        played = (yield from read_clip(scene, rig, character, item.clip, live=live)) if item.clip else item.name
        move = Move(played, item.frame_start, None, item.side.lower(), item.part.lower())
        # A move with several clips is as long as the one that is played, unless it was stretched.
        moves.append(move if item.frame_end == _own_end(move, scene) else replace(move, frame_end=item.frame_end))
    return tuple(moves)


def _own_end(move: Move, scene: Scene) -> int:
    return engine.core("guide.moves").last_frame(move, frame_rate(scene))
