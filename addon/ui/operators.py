"""The buttons of the panel."""

# mypy: disable-error-code="valid-type, no-untyped-call"
from typing import Any

from bpy.props import EnumProperty, StringProperty
from bpy.types import Context, Object

from ...lmaik_core.errors import LmaikError
from ...lmaik_core.presets import PRESETS
from ...lmaik_core.shot import TARGETS
from ..bake.baking import Revise
from ..bake.from_keys import key_empties_from_clip, style_of_clip
from ..blender.objects import select_only
from ..blender.work import Work, finish
from ..live.watch import answer_edit, baking_by_hand, is_live, on_restore
from ..rigs.settings import settings_of, stored_map
from ..rigs.skin import fit_shape
from ..takes.empties import add_empty, map_rig
from ..takes.inputs import describe_missing, lost_targets
from ..takes.ownership import set_aside
from ..takes.settings import empties_of, require_rig
from ..takes.targets import label
from ..takes.upkeep import make_ready, restore_empties, set_up, tidy
from .long_operator import LongOperator
from .operator_base import ReportingOperator, RigOperator
from .presets import apply_style


def bake_and_report(
    operator: ReportingOperator, context: Context, rig: Object, revise: Revise | None = None
) -> Work[None]:
    if warnings := (yield from baking_by_hand(context.scene, rig, revise)):
        operator.report({"WARNING"}, ". ".join(warnings))


def bake_what_is_made(
    operator: ReportingOperator, context: Context, rig: Object, revise: Revise | None = None
) -> Work[None]:
    try:
        yield from bake_and_report(operator, context, rig, revise)
    except LmaikError as error:  # cancelling would leave what was made without an undo step
        operator.report({"WARNING"}, f"The take is not baked. {error}")


def bake_edit(operator: ReportingOperator, context: Context, rig: Object) -> None:
    """After an edit to the drawn take, which must show even if Live is off. Live solves less of a long take."""
    context.view_layer.update()
    if is_live(rig):
        answer_edit(settings_of(rig), context)
    else:
        finish(bake_what_is_made(operator, context, rig))


def ready_rig(context: Context) -> Object:
    make_ready(context, rig := require_rig(context))
    return rig


def show_result(operator: ReportingOperator, context: Context, rig: Object) -> None:
    """Bake, unless the animator has turned Live off or is playing something else."""
    tidy(rig, context.scene)
    if is_live(rig) or not settings_of(rig).action:
        finish(bake_what_is_made(operator, context, rig))


def remove_chosen(take: Any, listed: str, index: str) -> None:
    items = getattr(take, listed)
    if getattr(take, index) >= len(items):
        raise LmaikError(f"Choose one of the take's {listed} first")
    try:
        items.remove(getattr(take, index))
    except TypeError:
        raise LmaikError("That comes from the linked file; remove it there") from None
    setattr(take, index, min(getattr(take, index), len(items) - 1))


def _restore(context: Context, rig: Object) -> None:
    tidy(rig, context.scene)
    restore_empties(context, rig, map_rig(context, rig, stored_map(rig)))
    on_restore(context.scene, rig)


class LMAIK_OT_setup(RigOperator):
    """Find the character's bones, and add an empty at each wrist and ankle"""

    bl_idname = "lmaik.setup"
    bl_label = "Set Up"

    def run(self, context: Context) -> None:
        set_up(context, require_rig(context))


class LMAIK_OT_restore(RigOperator):
    """Bring back what the take was baked from: the deleted empties, with their keys"""

    bl_idname = "lmaik.restore"
    bl_label = "Restore"

    def run(self, context: Context) -> None:
        rig = require_rig(context)
        _restore(context, rig)
        if lost := describe_missing(rig, context.scene):
            self.report({"WARNING"}, f"{lost}, and only Undo can bring that back")


class LMAIK_OT_bake(RigOperator):
    """Write a full-body action that passes through the keys of the empties"""

    bl_idname = "lmaik.bake"
    bl_label = "Bake"

    def run(self, context: Context) -> None:
        finish(bake_and_report(self, context, require_rig(context)))


class LMAIK_OT_remap(RigOperator):
    """Forget all corrections, and find the bones again"""

    bl_idname = "lmaik.remap"
    bl_label = "Find Bones Again"

    def run(self, context: Context) -> None:
        rig = require_rig(context)
        fit_shape(context.scene, rig, map_rig(context, rig, {}))


class LMAIK_OT_fit_shape(RigOperator):
    """Measure the character's visible meshes again, after changing its body or its clothes"""

    bl_idname = "lmaik.fit_shape"
    bl_label = "Fit Shape Again"

    def run(self, context: Context) -> None:
        rig = require_rig(context)
        fit_shape(context.scene, rig, map_rig(context, rig, stored_map(rig)))


class LMAIK_OT_select_rig(ReportingOperator):
    """Animate this character"""

    bl_idname = "lmaik.select_rig"
    bl_label = "Select Character"
    bl_options = {"UNDO", "INTERNAL"}

    name: StringProperty()

    def run(self, context: Context) -> None:
        if self.name not in context.scene.objects:
            raise LmaikError(f"The scene has no object '{self.name}'")
        select_only(context, context.scene.objects[self.name])


class LMAIK_OT_select_target(RigOperator):
    """Select this empty, ready to move and key. It is added if there is none"""

    bl_idname = "lmaik.select_target"
    bl_label = "Select Empty"
    bl_options = {"UNDO"}

    target: EnumProperty(items=[(target, label(target), "") for target in TARGETS])

    def run(self, context: Context) -> None:
        rig = require_rig(context)
        if self.target in lost_targets(rig, context.scene):
            _restore(context, rig)
        elif self.target not in empties_of(rig, context.scene):
            add_empty(context.scene, rig, map_rig(context, rig, stored_map(rig)), self.target)
        context.view_layer.update()
        select_only(context, getattr(settings_of(rig), self.target))


class LMAIK_OT_keep_take(RigOperator):
    """Set a copy of this take aside as an action of its own, which no bake will change"""

    bl_idname = "lmaik.keep_take"
    bl_label = "Keep Take"

    def run(self, context: Context) -> None:
        rig = require_rig(context)
        settings = settings_of(rig)
        if settings.action is None:
            raise LmaikError("There is no take yet; press Bake first")
        kept = settings.action.copy()
        kept.name = f"{rig.name} {PRESETS[settings.preset].label if settings.preset in PRESETS else 'Take'}"
        set_aside(kept)
        self.report({"INFO"}, f"Kept as the action '{kept.name}'")


class LMAIK_OT_keys_from_action(LongOperator):
    """Put sparse keys on the empties from the clip, keeping its foot contacts, and bake them"""

    bl_idname = "lmaik.keys_from_action"
    bl_label = "Keys From Action"

    def work(self, context: Context) -> Work[None]:
        rig = require_rig(context)
        yield from key_empties_from_clip(context, rig)
        finish(bake_what_is_made(self, context, rig))


class LMAIK_OT_match_style(LongOperator):
    """Set the four sliders to the style of the clip"""

    bl_idname = "lmaik.match_style"
    bl_label = "Match Style"

    def work(self, context: Context) -> Work[None]:
        rig = require_rig(context)
        style = yield from style_of_clip(context, rig)
        apply_style(settings_of(rig), style, context)
        answer_edit(settings_of(rig), context)


CLASSES = (
    LMAIK_OT_setup,
    LMAIK_OT_restore,
    LMAIK_OT_bake,
    LMAIK_OT_remap,
    LMAIK_OT_fit_shape,
    LMAIK_OT_select_rig,
    LMAIK_OT_select_target,
    LMAIK_OT_keep_take,
    LMAIK_OT_keys_from_action,
    LMAIK_OT_match_style,
)
