"""The buttons for work over existing animation: Restyle, Join, pose keys and polish."""

# mypy: disable-error-code="valid-type, no-untyped-call"
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

import bpy
from bpy.props import CollectionProperty, StringProperty
from bpy.types import Action, Context, Object

from ...lmaik_core.errors import LmaikError
from ...lmaik_core.presets import PRESETS
from ..bake.extras import key_own_curves
from ..bake.from_clips import adding_takes, library, start_from_poses, start_joined, start_over
from ..bake.from_keys import clip_of, playing_clip
from ..bake.polish import Edits, Layers, given_back, taken_in
from ..blender.frames import frame_rate
from ..blender.groups import put
from ..blender.objects import require_editable
from ..blender.work import Work, finish, progress_on_pointer
from ..rigs.character import character_of
from ..rigs.keying import layout_of
from ..rigs.local_pose import Layout
from ..rigs.settings import settings_of
from ..takes.layers import take_frame
from ..takes.ownership import keep
from ..takes.pose_keys import key_pose, remove_pose
from ..takes.settings import require_rig, style_of
from .long_operator import LongOperator
from .operator_base import BvhFileOperator, RigOperator
from .operators import bake_and_report, bake_what_is_made, ready_rig

_NO_MOOD = "Restyled"
_MOST_LISTED = 25


def _chosen_clip(rig: Object) -> Action:
    """The Clip, or else what is playing, be it a take."""
    return settings_of(rig).clip or playing_clip(rig) or clip_of(rig)


def _make(operator: RigOperator, context: Context, rig: Object, start: Work[None], *clips: Any) -> Work[None]:
    """Start a take from some clips, and bake it."""
    carried = {
        one.prop.name for take in settings_of(rig).takes if take.action in clips for one in take.carries if one.prop
    }
    yield from start
    if carried:
        names = "', '".join(sorted(carried))
        operator.report({"WARNING"}, f"The new take does not carry '{names}'; to keep that, duplicate the take instead")
    context.view_layer.update()
    yield from bake_what_is_made(operator, context, rig)


def _restyle_one(operator: RigOperator, context: Context, clip: Action | Path) -> Work[None]:
    with adding_takes(context, rig := require_rig(context)):
        yield from _make(operator, context, rig, start_over(context, rig, clip, _NO_MOOD), clip)


def _restyle_each(operator: RigOperator, context: Context, clips: Sequence[Action | Path]) -> Work[None]:
    """A take in the active one's style for each clip. A bad clip loses only itself."""
    settings, faults = settings_of(rig := require_rig(context)), []
    style = style_of(settings)
    mood = PRESETS[settings.preset].label if settings.preset in PRESETS.keys() - {"neutral"} else _NO_MOOD
    with adding_takes(context, rig), progress_on_pointer() as show:
        for done, clip in enumerate(clips, 1):
            try:
                with closing(_make(operator, context, rig, start_over(context, rig, clip, mood, **style))) as work:
                    for doing in work:
                        yield f"clip {done} of {len(clips)}, {doing}"
            except LmaikError as error:
                faults.append(str(error))
            show(done / len(clips))
        if len(faults) == len(clips):
            raise LmaikError(faults[0])
    if faults:
        operator.report({"WARNING"}, ". ".join(faults))


class LMAIK_OT_restyle(LongOperator):
    """Make a take over the clip. It is that clip until you change a slider or key an empty"""

    bl_idname = "lmaik.restyle"
    bl_label = "Restyle"

    def work(self, context: Context) -> Work[None]:
        return _restyle_one(self, context, _chosen_clip(require_rig(context)))


class LMAIK_OT_restyle_file(BvhFileOperator, LongOperator):
    """Make a take over the clip in a BVH file, with its fingers. Several files all get the active take's style"""

    bl_idname = "lmaik.restyle_file"
    bl_label = "Restyle BVH File"

    files: CollectionProperty(type=bpy.types.OperatorFileListElement, options={"HIDDEN", "SKIP_SAVE"})

    def work(self, context: Context) -> Work[None]:
        path = self.chosen_file()
        if len(self.files) > 1:
            return _restyle_each(self, context, [path.parent / file.name for file in self.files])
        return _restyle_one(self, context, path)


class LMAIK_OT_restyle_all(LongOperator):
    """Make a take over each of your clips, in the style of the active take"""

    bl_idname = "lmaik.restyle_all"
    bl_label = "Restyle Many"
    bl_options = {"UNDO"}

    containing: StringProperty(
        name="Names With", description="Only the clips whose names have this. Empty is all", options={"TEXTEDIT_UPDATE"}
    )

    def invoke(self, context: Context, _event: Any) -> set[Any]:
        return context.window_manager.invoke_props_dialog(self)

    def draw(self, context: Context) -> None:
        self.layout.prop(self, "containing")
        try:
            names = [clip.name for clip in library(require_rig(context), self.containing)]
            lines = [*names[:_MOST_LISTED], *[f"and {len(names) - _MOST_LISTED} more"] * (len(names) > _MOST_LISTED)]
        except LmaikError as error:
            lines = [str(error)]
        column = self.layout.box().column(align=True)
        for line in lines or ["No clips"]:
            column.label(text=line, translate=False)

    def work(self, context: Context) -> Work[None]:
        if not (clips := library(require_rig(context), self.containing)):
            raise LmaikError("There are no clips" + f" with '{self.containing}' in their names" * bool(self.containing))
        yield from _restyle_each(self, context, clips)


class LMAIK_OT_join(LongOperator):
    """Make a take of what is playing and then the Clip, with new movement from one to the other"""

    bl_idname = "lmaik.join"
    bl_label = "Join"

    def work(self, context: Context) -> Work[None]:
        rig = require_rig(context)
        first, second = playing_clip(rig), settings_of(rig).clip
        if not (first and second):
            raise LmaikError("Play the first clip on the character, and choose the second as the Clip")
        with adding_takes(context, rig):
            yield from _make(self, context, rig, start_joined(context, rig, first, second), first, second)
        keep(second)
        put(settings_of(rig), "clip", None)


class LMAIK_OT_key_pose(RigOperator):
    """Make the character's pose a whole-body key on this frame"""

    bl_idname = "lmaik.key_pose"
    bl_label = "Key Pose"

    def run(self, context: Context) -> None:
        scene, frame = context.scene, take_frame(rig := ready_rig(context), context.scene)
        layout_of(rig, character_of(rig))  # a rig that cannot be read is refused before anything changes
        pose = key_pose(rig, scene)

        def take_in(edits: Edits, layout: Layout) -> Layers:
            key_own_curves(rig, layout, pose, frame, edits.present)
            return taken_in(edits.polish, f"pose {frame}", frame, frame_rate(scene))

        finish(bake_what_is_made(self, context, rig, take_in))


class LMAIK_OT_remove_pose(RigOperator):
    """Remove the pose key on this frame"""

    bl_idname = "lmaik.remove_pose"
    bl_label = "Remove Pose"

    def run(self, context: Context) -> None:
        require_editable(rig := require_rig(context))
        remove_pose(rig, frame := take_frame(rig, context.scene))
        finish(bake_what_is_made(self, context, rig, lambda edits, _: given_back(edits.polish, f"pose {frame}")))


class LMAIK_OT_poses_from_action(RigOperator):
    """Make a take with a pose key on every frame that the clip has keys on"""

    bl_idname = "lmaik.poses_from_action"
    bl_label = "Poses From Action"

    def run(self, context: Context) -> None:
        clip = _chosen_clip(rig := require_rig(context))
        with adding_takes(context, rig):
            start_from_poses(context, rig, clip)
        finish(bake_what_is_made(self, context, rig))


class LMAIK_OT_clear_polish(RigOperator):
    """Drop your edits to the baked curves, and bake again"""

    bl_idname = "lmaik.clear_polish"
    bl_label = "Clear Polish"

    def run(self, context: Context) -> None:
        rig = require_rig(context)
        if settings_of(rig).action is None:
            raise LmaikError("There is no take yet; press Bake first")
        finish(bake_and_report(self, context, rig, lambda *_: {"": {}}))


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
