"""A slider that is dragged on a long take. The frame on screen is posed at once, and Live bakes when the hand rests.

Only the pose is set, and no curve. So an undo step holds a take that is merely out of date, which Live then bakes.
"""

import inspect
import time
from dataclasses import dataclass, replace

import numpy as np
from bpy.types import Object, Scene

from ...lmaik_core.edit.excerpts import is_divisible
from ...lmaik_core.edit.glimpse import Glimpse
from ...lmaik_core.errors import LmaikError
from ...lmaik_core.motion import Motion
from ...lmaik_core.shot import SLIDERS, Shot, Style
from ..bake import long_takes
from ..bake.baking import controls_of
from ..bake.long_takes import LongTake
from ..bake.polish import polished
from ..blender.actions import playing_strips, show_changes
from ..blender.bones import bone_path
from ..blender.objects import armatures
from ..blender.transforms import Timeline, still_world
from ..rigs.channels import channel_values, channels_of
from ..rigs.settings import settings_of
from ..takes.record import Polish, baked_channels, stored_polish

_REST_SECONDS = 0.4  # for which a slider stays still before the whole take is baked
_CONTEXT_SECONDS, _AHEAD_SECONDS = 1.0, 0.6  # solved round the frame on screen, and after it for playback


@dataclass
class _Drag:
    sliders: dict[str, float]
    polish: Polish
    frames: range = range(0)  # those that the glimpse has context for
    glimpse: Glimpse | None = None
    motion: Motion | None = None


_drags: dict[int, _Drag] = {}  # by each rig's session_uid
_moved_at = -np.inf


def follow(scene: Scene, rig: Object) -> bool:
    """If a slider of a long take has just been moved by hand, show what it does, and say that a bake can wait."""
    global _moved_at
    take = long_takes.current(rig)
    if not take or not is_divisible(take.solved.shot) or _is_scripted():
        return False
    if playing_strips(rig) or still_world(rig) is None:  # the curves are then not all that makes the pose
        return False
    baked = _sliders(take.solved.shot)
    sliders = {name: getattr(settings_of(rig), name) for name in baked}
    polish = stored_polish(settings_of(rig).action) if settings_of(rig).use_polish else {}
    drag = _drags.get(rig.session_uid) or _Drag(baked, polish)
    if sliders == drag.sliders:
        return False
    _drags[rig.session_uid] = replace(drag, sliders=sliders, motion=None)
    show(scene, rig)
    _moved_at = time.monotonic()
    return rig.session_uid in _drags


def show(scene: Scene, rig: Object) -> None:
    """Pose the current frame, if a slider is being dragged."""
    if (drag := _drags.get(rig.session_uid)) and (take := long_takes.current(rig)):
        shot = take.solved.shot
        frame = min(max(scene.frame_current, shot.frame_start), shot.frame_end)
        try:
            if not drag.glimpse or frame not in drag.frames:
                context, last = round(_CONTEXT_SECONDS * shot.fps), frame + round(_AHEAD_SECONDS * shot.fps)
                drag.glimpse = Glimpse(take.solved, (frame - context, last + context), take.solver)
                drag.frames, drag.motion = range(frame, last + 1), None
            drag.motion = drag.motion or drag.glimpse.of(_with_sliders(shot, drag.sliders))
            _pose(scene, rig, take, drag.motion, frame, drag.polish)
        except LmaikError:  # the bake will say what is wrong
            end(rig)


def is_under_way() -> bool:
    return time.monotonic() - _moved_at < _REST_SECONDS


def end(rig: Object) -> None:
    """The curves pose the rig again, as they must if the drag was cancelled."""
    if _drags.pop(rig.session_uid, None) and settings_of(rig).action:
        show_changes(settings_of(rig).action)


def end_all() -> None:
    global _moved_at
    for rig in armatures() if _drags else ():
        end(rig)
    _drags.clear()
    _moved_at = -np.inf


def _is_scripted() -> bool:
    """A script may read the curves on its next line. With the mouse, no Python but ours is among the callers."""
    frame = inspect.currentframe()
    while frame and frame.f_globals.get("__name__", "").startswith(__name__.rsplit(".", 2)[0] + "."):
        frame = frame.f_back
    return frame is not None


def _sliders(shot: Shot) -> dict[str, float]:
    """Those that have no keys, by their settings' names."""
    values = {name: getattr(shot.style, name) for name in SLIDERS}
    values |= {f"{target}_influence": value for target, value in shot.influence.items()}
    return {name: value for name, value in values.items() if not np.ndim(value)}


def _with_sliders(shot: Shot, sliders: dict[str, float]) -> Shot:
    return replace(
        shot,
        style=Style(*(sliders.get(name, getattr(shot.style, name)) for name in SLIDERS)),
        influence={target: sliders.get(f"{target}_influence", value) for target, value in shot.influence.items()},
    )


def _pose(scene: Scene, rig: Object, take: LongTake, motion: Motion, frame: int, polish: Polish) -> None:
    character, row = take.character, [frame - motion.frame_start]
    motion = replace(motion, turns=motion.turns[row], heads=motion.heads[row]).only(character.body.bones)
    frames = np.array([frame])
    pose = controls_of(character).local_pose(rig, character, motion, Timeline(scene, frames, [rig]))
    keyed = set(baked_channels(settings_of(rig).action))  # nothing would put any other channel back
    for series in channel_values(rig, character, pose):
        if keyed.issuperset(channels_of(pose.names, series)):
            name = pose.names[series.column]
            values = polished(rig, polish, bone_path(name) + series.transform, frames, series.values)
            setattr(rig.pose.bones[name], series.transform, values[0])
