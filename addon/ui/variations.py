"""Other seeds or presets, playing beside the character until a click takes one."""

# mypy: disable-error-code="valid-type, no-untyped-call"
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import bpy
import numpy as np
from bpy.props import EnumProperty
from bpy.types import Context, Event, Object

from ...lmaik_core.maths.rotations import Array, unit
from ...lmaik_core.presets import PRESETS
from ...lmaik_core.shot import Shot
from ..bake.baking import bake
from ..bake.shots import with_settings
from ..bake.solves import baked_shot, solver_of
from ..blender.groups import put
from ..blender.session import session
from ..blender.transforms import to_blender
from ..blender.work import Work
from ..live.watch import is_live
from ..rigs.settings import settings_of
from ..takes.layers import previewed_span
from ..takes.seeds import set_seed, varied_span
from ..takes.settings import STYLE_SETTINGS, require_rig
from ..takes.visits import store_settings
from .figures import draw_figures, figures
from .long_operator import LongOperator
from .operator_base import RigOperator, pointer
from .operators import bake_edit
from .view import Shown, draw_text, on_screen, pixels, shown_take, viewport_theme

_COUNT = 4
_APART = 1.3  # leg lengths
_GREY = (0.75, 0.75, 0.78, 1.0)


class _Variation(NamedTuple):
    name: str
    value: Any  # a seed, or the name of a preset
    joints: Array  # (frames, JOINTS, 3), already moved aside


@dataclass
class Variations:
    version: Any = None  # of the take that they vary
    kind: str = ""
    page: int = 0
    span: tuple[int, int] = (0, 0)  # of a seed
    items: list[_Variation] = field(default_factory=list)
    hovered: int | None = None


def shown_variations(context: Context) -> Variations | None:
    """They go when the take changes."""
    varied = session.state(Variations)
    return varied if varied.items and (shown := shown_take(context)) and shown.version == varied.version else None


def _poses(varied: Variations, shown: Shown) -> Array:
    return np.array([item.joints[shown.row] for item in varied.items])


def draw_variations(varied: Variations, shown: Shown) -> None:
    active = (*viewport_theme().object_active, 1)
    colours = [active if number == varied.hovered else _GREY for number in range(len(varied.items))]
    draw_figures(figures(_poses(varied, shown), colours, shown.trace.leg_length), is_solid=True)


def draw_names() -> None:
    context: Any = bpy.context
    if (varied := shown_variations(context)) and context.space_data.overlay.show_overlays:
        shown = shown_take(context)
        for item, joints in zip(varied.items, on_screen(context, shown.world, _poses(varied, shown)), strict=True):
            draw_text(item.name, joints[0, 0], joints[:, 1].max() + pixels(16), align=0.5)


def pick_variation(context: Context, mouse: Array, *, hover: bool = False) -> int | None:
    """The figure whose hips are nearest, of those whose box the pointer is in."""
    if not (varied := shown_variations(context)):
        return None
    shown = shown_take(context)
    away, margin = on_screen(context, shown.world, _poses(varied, shown)) - mouse, pixels(20)
    inside = np.flatnonzero(((away.min(axis=1) < margin) & (away.max(axis=1) > -margin)).all(axis=1))
    found = int(inside[abs(away[inside, 0]).sum(axis=1).argmin()]) if len(inside) else None
    if hover:
        varied.hovered = found
    return found


def _with_seeds(shot: Shot, span: tuple[int, int], page: int) -> list[tuple[str, Any, Shot]]:
    frames = np.arange(shot.frame_start, shot.frame_end + 1)
    is_varied, first = (frames >= span[0]) & (frames <= span[1]), int(np.max(shot.seed)) + 1 + page * _COUNT
    return [
        (f"Seed {seed}", seed, replace(shot, seed=seed if is_varied.all() else np.where(is_varied, seed, shot.seed)))
        for seed in range(first, first + _COUNT)
    ]


def _with_presets(rig: Object, shot: Shot, page: int) -> list[tuple[str, Any, Shot]]:
    """Each is tried on the settings themselves, so that it is just what a click will give."""
    settings, found = settings_of(rig), []
    own, names = {name: getattr(settings, name) for name in STYLE_SETTINGS}, [*PRESETS.keys()]
    others = [name for name in reversed(names) if name != settings.preset]  # the emotions first
    for preset in (others[number % len(others)] for number in range(page * _COUNT, (page + 1) * _COUNT)):
        settings.preset = preset
        found.append((PRESETS[preset].label, preset, with_settings(shot, settings)))
        for name, value in own.items():
            put(settings, name, value)
    store_settings(rig)
    return found


def _across(context: Context, shown: Shown) -> Array:
    """To the right of the view, and level."""
    view = getattr(context.space_data, "region_3d", None)
    right = np.array(view.view_matrix)[0, :3] if view else np.array([1.0, 0, 0])
    return unit(np.linalg.pinv(shown.world[:3, :3]) @ right * (1, 1, 0))


class LMAIK_OT_variations(LongOperator):
    """Play four variations beside the character, and click one to take it. Press again for four more"""

    bl_idname = "lmaik.variations"
    bl_label = "Variations"
    bl_options = set()

    kind: EnumProperty(items=[("SEEDS", "Seeds", ""), ("PRESETS", "Presets", ""), ("NONE", "Close", "")])

    def work(self, context: Context) -> Work[None]:
        rig, scene, earlier = require_rig(context), context.scene, shown_variations(context)
        page = earlier.page + 1 if earlier and earlier.kind == self.kind else 0
        session.forget((Variations, None))
        if context.area:
            context.area.tag_redraw()
        if self.kind == "NONE":
            return
        if not (shown_take(context) and is_live(rig) and baked_shot(settings_of(rig).action)):
            bake(scene, rig)
        (body, shot), shown = baked_shot(settings_of(rig).action), shown_take(context)
        span = previewed_span(rig, scene) or varied_span(rig, shown.frame)
        shots = _with_seeds(shot, span, page) if self.kind == "SEEDS" else _with_presets(rig, shot, page)
        step, items = _APART * shown.trace.leg_length * _across(context, shown), []
        for (name, value, other), place in zip(shots, (-2, -1, 1, 2), strict=True):
            items.append(_Variation(name, value, to_blender(body.joints(solver_of(rig)(body, other))) + place * step))
            yield name
        varied = session.state(Variations)
        varied.version, varied.kind, varied.page, varied.span, varied.items = (
            shown.version,
            self.kind,
            page,
            span,
            items,
        )
        if not (bpy.app.background or context.screen.is_animation_playing):
            bpy.ops.screen.animation_play()


class LMAIK_OT_take_variation(RigOperator):
    """Take this variation"""

    bl_idname = "lmaik.take_variation"
    bl_label = "Take Variation"
    bl_options = {"UNDO", "INTERNAL"}

    number: bpy.props.IntProperty(min=0, max=_COUNT - 1)

    @classmethod
    def poll(cls, context: Context) -> bool:
        return shown_variations(context) is not None

    def invoke(self, context: Context, event: Event) -> set[Any]:
        varied = shown_variations(context)  # the one that is lit, as it may have walked on from under the pointer
        if (number := pick_variation(context, pointer(event)) if varied.hovered is None else varied.hovered) is None:
            return {"PASS_THROUGH"}
        self.number = number
        return self.execute(context)

    def run(self, context: Context) -> None:
        rig, varied = require_rig(context), shown_variations(context)
        if varied.kind == "SEEDS":
            set_seed(rig, varied.items[self.number].value, *varied.span)
        else:
            settings_of(rig).preset = varied.items[self.number].value
        varied.items = []
        bake_edit(self, context, rig)


CLASSES = (LMAIK_OT_variations, LMAIK_OT_take_variation)
