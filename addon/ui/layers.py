"""The buttons for work over existing animation: Restyle, Join, pose keys and polish."""

# mypy: disable-error-code="valid-type, no-untyped-call"
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import bpy
from bpy.props import CollectionProperty, StringProperty
from bpy.types import Action, Context, Object

from ...lmaik_core.errors import LmaikError
from ...lmaik_core.presets import PRESETS
from .. import live
from ..bake import from_clips
from ..bake.baking import layout_of
from ..bake.from_keys import STYLE_SETTINGS, clip_of, playing_clip
from ..bake.polish import cleared_around
from ..blender.bones import bone_path
from ..blender.frames import frame_rate
from ..blender.objects import require_editable
from ..blender.quiet import put
from ..blender.work import progress_on_pointer
from ..rigs.settings import settings_of
from ..takes import pose_keys
from ..takes.ownership import keep
from ..takes.settings import require_rig
from ..takes.upkeep import is_set_up, set_up, tidy
from .operator_base import BvhFileOperator, RigOperator
from .operators import bake_and_report, bake_poses, bake_what_is_made

_NO_MOOD = "Restyled"


def _chosen_clip(rig: Object) -> Action:
    """The Clip, or else what is playing, be it a take."""
    return settings_of(rig).clip or playing_clip(rig) or clip_of(rig)


def _start(operator: RigOperator, context: Context, begin: Callable[[Object], None]) -> None:
    """Make a take and bake it."""
    rig = require_rig(context)
    with live.suspended():
        begin(rig)
        context.view_layer.update()
    bake_what_is_made(operator, context, rig)


def _restyle_each(operator: RigOperator, context: Context, clips: Sequence[Action | Path]) -> None:
    """A take in the active one's style for each clip. A bad clip loses only itself."""
    settings, faults = settings_of(require_rig(context)), []
    style = {name: getattr(settings, name) for name in STYLE_SETTINGS}
    mood = PRESETS[settings.preset].label if settings.preset in PRESETS.keys() - {"neutral"} else _NO_MOOD

    def begin(clip: Action | Path, rig: Object) -> None:
        from_clips.start_over(context, rig, clip, mood)
        for setting, value in style.items():
            put(settings, setting, value)

    with progress_on_pointer() as show:
        for done, clip in enumerate(clips, 1):
            try:
                _start(operator, context, partial(begin, clip))
            except LmaikError as error:
                faults.append(str(error))
            show(done / len(clips))
    if len(faults) == len(clips):
        raise LmaikError(faults[0])
    if faults:
        operator.report({"WARNING"}, ". ".join(faults))


class LMAIK_OT_restyle(RigOperator):
    """Make a take over the clip. It is that clip until you change a slider or key an empty"""

    bl_idname = "lmaik.restyle"
    bl_label = "Restyle"

    def run(self, context: Context) -> None:
        clip = _chosen_clip(require_rig(context))
        _start(self, context, lambda rig: from_clips.start_over(context, rig, clip, _NO_MOOD))


class LMAIK_OT_restyle_file(BvhFileOperator):
    """Make a take over the clip in a BVH file, with its fingers. Several files all get the active take's style"""

    bl_idname = "lmaik.restyle_file"
    bl_label = "Restyle BVH File"

    files: CollectionProperty(type=bpy.types.OperatorFileListElement, options={"HIDDEN", "SKIP_SAVE"})

    def run(self, context: Context) -> None:
        path = self.chosen_file()
        if len(self.files) > 1:
            _restyle_each(self, context, [path.parent / file.name for file in self.files])
        else:
            _start(self, context, lambda rig: from_clips.start_over(context, rig, path, _NO_MOOD))


class LMAIK_OT_restyle_all(RigOperator):
    """Make a take over each of this character's clips, in the style of the active take"""

    bl_idname = "lmaik.restyle_all"
    bl_label = "Restyle Many"
    bl_options = {"UNDO"}

    containing: StringProperty(name="Names With", description="Only the clips whose names have this. Empty is all")

    def invoke(self, context: Context, _event: Any) -> set[Any]:
        return context.window_manager.invoke_props_dialog(self)

    def run(self, context: Context) -> None:
        rig = require_rig(context)
        if not (clips := from_clips.library(rig, self.containing)):
            raise LmaikError(
                f"'{rig.name}' has no clips" + f" with '{self.containing}' in their names" * bool(self.containing)
            )
        _restyle_each(self, context, clips)


class LMAIK_OT_join(RigOperator):
    """Make a take of what is playing and then the Clip, with new movement from one to the other"""

    bl_idname = "lmaik.join"
    bl_label = "Join"

    def run(self, context: Context) -> None:
        rig = require_rig(context)
        first, second = playing_clip(rig), settings_of(rig).clip
        if not (first and second):
            raise LmaikError("Play the first clip on the character, and choose the second as the Clip")
        _start(self, context, lambda rig: from_clips.start_joined(context, rig, first, second))
        keep(second)
        put(settings_of(rig), "clip", None)


class LMAIK_OT_key_pose(RigOperator):
    """Make the character's pose a whole-body key on this frame"""

    bl_idname = "lmaik.key_pose"
    bl_label = "Key Pose"

    def run(self, context: Context) -> None:
        require_editable(rig := require_rig(context))
        scene = context.scene
        with live.suspended():
            if not is_set_up(rig):
                set_up(context, rig)
            layout_of(rig)  # a rig that cannot be read is refused before anything changes
            tidy(rig, scene)
            pose_keys.key_pose(rig, scene)
            tidy(rig, scene)
        bones = {bone_path(bone.name) for bone in rig.pose.bones}
        take_in = partial(cleared_around, owners=bones, frame=scene.frame_current, fps=frame_rate(scene))
        bake_poses(self, context, rig, take_in if settings_of(rig).use_polish else None)


class LMAIK_OT_remove_pose(RigOperator):
    """Remove the pose key on this frame"""

    bl_idname = "lmaik.remove_pose"
    bl_label = "Remove Pose"

    def run(self, context: Context) -> None:
        require_editable(rig := require_rig(context))
        with live.suspended():
            pose_keys.remove_pose(rig, context.scene.frame_current)
        bake_poses(self, context, rig)


class LMAIK_OT_poses_from_action(RigOperator):
    """Make a take with a pose key on every frame that the clip has keys on"""

    bl_idname = "lmaik.poses_from_action"
    bl_label = "Poses From Action"

    def run(self, context: Context) -> None:
        rig = require_rig(context)
        with live.suspended():
            from_clips.start_from_poses(context, rig, _chosen_clip(rig))
        bake_poses(self, context, rig)


class LMAIK_OT_clear_polish(RigOperator):
    """Drop your edits to the baked curves, and bake again"""

    bl_idname = "lmaik.clear_polish"
    bl_label = "Clear Polish"

    def run(self, context: Context) -> None:
        rig = require_rig(context)
        if settings_of(rig).action is None:
            raise LmaikError("There is no take yet; press Bake first")
        bake_and_report(self, context, rig, lambda _: {})


CLASSES = (
    LMAIK_OT_restyle,
    LMAIK_OT_restyle_file,
    LMAIK_OT_restyle_all,
    LMAIK_OT_join,
    LMAIK_OT_key_pose,
    LMAIK_OT_remove_pose,
    LMAIK_OT_poses_from_action,
    LMAIK_OT_clear_polish,
)
