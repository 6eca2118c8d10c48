"""Pick Up and Put Down, and the list of what a take carries."""

# mypy: disable-error-code="valid-type, no-untyped-call"
from typing import Any

import bpy
import numpy as np
from bpy.props import EnumProperty, FloatProperty, FloatVectorProperty, StringProperty
from bpy.types import Context, Event, Object

from ...lmaik_core.errors import LmaikError
from ...lmaik_core.limits import MAX_KILOGRAMS
from ..bake.props import own_box
from ..blender.groups import put
from ..blender.meshes import carrying_rigs
from ..blender.objects import ancestors, is_linked
from ..takes.holding import carries_of
from ..takes.layers import take_frame
from ..takes.settings import active_take, empties_of, require_rig
from .operator_base import RigOperator
from .operators import ready_rig, remove_chosen, show_result

HAND_ITEMS = [(hands, hands.title(), "") for hands in ("RIGHT", "LEFT", "BOTH")]
ABOUT_WEIGHT = "Its weight, as a 70 kg adult would feel it"


def is_loose_prop(holder: Any, obj: Object) -> bool:
    """Whether it is no part of the character that some settings are of."""
    rig = holder.id_data
    own = (*ancestors(rig), *empties_of(rig, bpy.context.scene).values())
    return rig not in (obj, *carrying_rigs(obj)) and obj not in own


def _held_on(rig: Object, frame: int) -> list[Any]:
    return [
        one for one in carries_of(rig) if one.frame_start <= frame and not (one.is_put_down and one.frame_end < frame)
    ]


def _chosen_prop(context: Context, rig: Object, name: str) -> Object:
    prop: Object | None = context.scene.objects.get(name)
    if not prop:
        raise LmaikError(f"The scene has no object '{name}'" if name else "Choose the prop to pick up")
    if not is_loose_prop(rig, prop):
        raise LmaikError(f"'{name}' is part of the character; clear its parent, or choose another prop")
    if is_linked(prop):
        raise LmaikError(f"'{name}' is linked; use Object > Library Override > Make on it first")
    return prop


class LMAIK_OT_pick_up(RigOperator):
    """Take hold of a prop on the current frame, and carry it"""

    bl_idname = "lmaik.pick_up"
    bl_label = "Pick Up"
    bl_options = {"UNDO"}

    prop: StringProperty(name="Prop", options={"SKIP_SAVE"})
    hands: EnumProperty(name="Hands", items=HAND_ITEMS, options={"SKIP_SAVE"})
    kilograms: FloatProperty(
        name="Kilograms", description=ABOUT_WEIGHT, min=0, max=MAX_KILOGRAMS, options={"SKIP_SAVE"}
    )

    def invoke(self, context: Context, event: Event) -> set[Any]:
        others = (obj.name for obj in context.selected_objects if obj.type == "MESH" and not carrying_rigs(obj))
        self.prop = self.prop or next(others, "")
        return context.window_manager.invoke_props_dialog(self)

    def draw(self, context: Context) -> None:
        self.layout.prop_search(self, "prop", context.scene, "objects")
        self.layout.row().prop(self, "hands", expand=True)
        self.layout.prop(self, "kilograms")

    def run(self, context: Context) -> None:
        prop = _chosen_prop(context, require_rig(context), self.prop)
        take, frame = active_take(rig := ready_rig(context)), take_frame(rig, context.scene)
        for other in _held_on(rig, frame):
            if other.prop == prop or {other.hands, self.hands} != {"LEFT", "RIGHT"}:
                raise LmaikError(f"'{other.prop.name}' is still held on frame {frame}; put it down before that")
        take.carry_index, carry = len(take.carries), take.carries.add()
        for name, value in {
            "prop": prop,
            "hands": self.hands,
            "kilograms": self.kilograms,
            "frame_start": frame,
        }.items():
            put(carry, name, value)
        show_result(self, context, rig)


class LMAIK_OT_put_down(RigOperator):
    """Let go of a prop on the current frame, standing on the 3D cursor"""

    bl_idname = "lmaik.put_down"
    bl_label = "Put Down"
    bl_options = {"UNDO"}

    prop: StringProperty(description="By default, the one that was picked up last", options={"SKIP_SAVE"})
    location: FloatVectorProperty(description="Of the prop's origin, in the world", options={"SKIP_SAVE"})

    def run(self, context: Context) -> None:
        frame = take_frame(rig := ready_rig(context), context.scene)
        earlier = [one for one in carries_of(rig) if one.frame_start < frame and self.prop in {"", one.prop.name}]
        if not earlier:
            what = f"'{self.prop}' is not" if self.prop else "Nothing is"
            raise LmaikError(f"{what} picked up before frame {frame}; go to a later frame, or press Pick Up first")
        carry, location = ([one for one in earlier if not one.is_put_down] or earlier)[-1], self.location[:]
        if not self.properties.is_property_set("location"):
            box = np.array(carry.prop.matrix_world) @ own_box(carry.prop)
            location = context.scene.cursor.location.copy()
            location.z += carry.prop.matrix_world.translation.z - box[2, 3] + abs(box[2, :3]).sum()
        for name, value in {"location": location, "frame_end": frame, "is_put_down": True}.items():
            put(carry, name, value)
        show_result(self, context, rig)


class LMAIK_OT_remove_carry(RigOperator):
    """Leave the chosen prop where it was"""

    bl_idname = "lmaik.remove_carry"
    bl_label = "Remove Carry"
    bl_options = {"UNDO"}

    def run(self, context: Context) -> None:
        remove_chosen(active_take(rig := ready_rig(context)), "carries", "carry_index")
        show_result(self, context, rig)


class LMAIK_UL_carries(bpy.types.UIList):
    def draw_item(self, context: Any, layout: Any, data: Any, item: Any, icon: Any, holder: Any, index: Any) -> None:  # type: ignore[override]
        layout.label(text=item.prop.name if item.prop else "Deleted", icon="MESH_CUBE", translate=False)
        layout.label(text=f"{item.frame_start} to {item.frame_end}" if item.is_put_down else f"From {item.frame_start}")


def draw_carries(layout: Any, rig: Object) -> None:
    take, row = active_take(rig), layout.row(align=True)
    row.operator("lmaik.pick_up", icon="TRIA_UP")
    row.operator("lmaik.put_down", icon="TRIA_DOWN")
    if not (take and take.carries):
        return
    row.operator("lmaik.remove_carry", text="", icon="X")
    layout.template_list("LMAIK_UL_carries", "", take, "carries", take, "carry_index", rows=2)
    for carry in take.carries[take.carry_index : take.carry_index + 1]:
        for name in ("prop", "hands", "kilograms", "frame_start", *("frame_end", "location") * carry.is_put_down):
            layout.prop(carry, name)


CLASSES = (LMAIK_OT_pick_up, LMAIK_OT_put_down, LMAIK_OT_remove_carry, LMAIK_UL_carries)
