"""`Object.lmaik`: a rig's settings. Names and enum numbers are stored in .blend files, so they never change.

A property of `TakeSettings` needs nothing else: each take stores its own, and Live answers it.
"""

# mypy: disable-error-code="valid-type, no-untyped-call"
from contextlib import ExitStack
from functools import partial
from typing import Any

import bpy
from bpy.props import (
    BoolProperty,
    CollectionProperty,
    EnumProperty,
    FloatProperty,
    FloatVectorProperty,
    IntProperty,
    PointerProperty,
    StringProperty,
)

from ...lmaik_core.rig.skeleton import ROLES
from ...lmaik_core.shot import RELAXED_GRIP, ROTATED, TARGETS
from ..blender.groups import Callback, when_edited
from ..live.watch import on_change
from ..rigs.settings import settings_of
from ..takes.ownership import keep
from ..takes.ranges import FIRST, LAST
from ..takes.settings import require_rig
from ..takes.targets import label
from . import manners
from .operator_base import RELATIVE_PATH
from .presets import PRESET_ITEMS, on_preset_change, on_slider_change
from .takes import on_empty_chosen, on_range_set, on_take_index, on_take_renamed

_STORED: dict[str, Any] = {"override": {"LIBRARY_OVERRIDABLE"}, "options": set()}
_HIDDEN: dict[str, Any] = {**_STORED, "options": {"HIDDEN"}}
_LIST: dict[str, Any] = {"override": {"LIBRARY_OVERRIDABLE", "USE_INSERTION", "NO_PROPERTY_NAME"}, "options": set()}
_BAKED: dict[str, Any] = {**_STORED, "update": when_edited(on_change)}


def _keeping(name: str, then: Callback | None = None) -> Callback:
    """The update of a setting that points at an action."""

    def update(settings: Any, context: bpy.types.Context) -> None:
        keep(getattr(settings, name))
        if then:
            then(settings, context)

    return when_edited(update)


_PATH_MODES = [
    ("GENERATED", "Generated", "A performed path through the keys. Equal keys hold still", 0),
    ("LOOSE", "Loose", "A performed path through the keys. Equal keys are a moving hold", 1),
    ("CURVE", "Own Curve", "Follow the empty on every frame", 2),
]


def _slider(name: str, description: str, default: float, update: Callback = on_change) -> Any:
    """A keyable setting from 0 to 1, which `bake.shots` reads."""
    return FloatProperty(
        name=name,
        description=description,
        default=default,
        min=0,
        max=1,
        subtype="FACTOR",
        precision=2,
        override={"LIBRARY_OVERRIDABLE"},
        update=when_edited(update),
    )


_style_slider = partial(_slider, update=on_slider_change)


class Bones(bpy.types.PropertyGroup):
    """The name of the bone that plays each role."""

    __annotations__ = {
        role: StringProperty(name=label(role), description="The bone that starts at this part's joint", **_BAKED)
        for role in ROLES
    }


class TakeSettings:
    vertical: _style_slider("Vertical", "From sinking and bent to rising and upright. 0.5 is natural for the keys", 0.5)
    horizontal: _style_slider("Horizontal", "From enclosing to spreading out. 0.5 is natural for the keys", 0.5)
    pace: _style_slider("Pace", "From sustained and even to sudden, with swing. 0.5 is natural for the keys", 0.5)
    regularity: _style_slider("Regularity", "From typical to unusual movement", 0.0)
    left_grip: _slider("Left Grip", "From a flat hand to a fist. 0.25 is relaxed", RELAXED_GRIP)
    right_grip: _slider("Right Grip", "From a flat hand to a fist. 0.25 is relaxed", RELAXED_GRIP)
    preset: EnumProperty(
        name="Preset",
        description="A personality or emotion that sets the four sliders, and for an emotion a manner",
        items=PRESET_ITEMS,
        update=when_edited(on_preset_change),
        **_STORED,
    )
    strength: FloatProperty(
        name="Strength",
        description="How far the preset moves the sliders",
        default=1,
        min=0,
        max=1,
        subtype="FACTOR",
        precision=2,
        update=when_edited(on_preset_change),
        **_STORED,
    )
    manner: EnumProperty(
        name="Manner",
        description="A way of standing and walking, on top of which the sliders act",
        items=manners.MANNER_ITEMS,
        update=when_edited(manners.on_manner_change),
        **_STORED,
    )
    manner_strength: _slider("Strength", "From no manner at 0 to all of it at 1", 1)
    manner_clip: PointerProperty(
        type=bpy.types.Action,
        name="Clip",
        description="An action, of this rig or another, to move like. The take keeps the manner if it is deleted",
        update=_keeping("manner_clip", manners.on_manner_clip),
        **_STORED,
    )
    manner_data: StringProperty(description="The manner that was taken from a clip, as JSON", **_HIDDEN)
    manner_source: StringProperty(description="The name of that clip", **_HIDDEN)
    manner_fault: StringProperty(description="Why the chosen clip cannot serve", **_HIDDEN)
    manner_is_presets: BoolProperty(description="The manner came with a preset, and goes with it", **_HIDDEN)

    frame_start: IntProperty(
        name="Start",
        description="The first frame to bake. It follows the keys until you set it",
        default=FIRST,
        update=when_edited(partial(on_range_set, "start_follows")),
        **_STORED,
    )
    frame_end: IntProperty(
        name="End",
        description="The last frame to bake. It follows the keys until you set it",
        default=LAST,
        update=when_edited(partial(on_range_set, "end_follows")),
        **_STORED,
    )
    start_follows: BoolProperty(name="Follow Keys", description="Start at the first key", default=True, **_BAKED)
    end_follows: BoolProperty(name="Follow Keys", description="End at the last key", default=True, **_BAKED)
    seed: IntProperty(
        name="Seed", description="0 is the plainest take, and other seeds are variations", min=0, **_BAKED
    )
    loop: BoolProperty(name="Loop", description="Bake a cycle, whose last frame repeats its first pose", **_BAKED)
    last_clip: PointerProperty(type=bpy.types.Action, description="What Keys From Action read", **_HIDDEN)
    base: PointerProperty(
        type=bpy.types.Action,
        name="Base",
        description="The clip that this take restyles. It is never changed",
        update=_keeping("base", on_change),
        **_STORED,
    )
    base_pose: StringProperty(description="The pose of the bones that the base has no curves for, as JSON", **_HIDDEN)
    use_fill: BoolProperty(
        name="Fill", description="Make a range of the base anew, and change nothing outside it", **_BAKED
    )
    fill_start: IntProperty(name="Fill Start", description="The first frame to make anew", default=10, **_BAKED)
    fill_end: IntProperty(name="Fill End", description="The last frame to make anew", default=20, **_BAKED)
    poses: PointerProperty(
        type=bpy.types.Action,
        name="Poses",
        description="The action that holds this take's pose keys",
        update=_keeping("poses", on_change),
        **_STORED,
    )
    use_polish: BoolProperty(
        name="Polish", description="Carry your edits to the baked curves over each bake", default=True, **_BAKED
    )
    use_floor: BoolProperty(
        name="Floor", description="Set the floor's height. Otherwise the lowest foot key is standing", **_BAKED
    )
    floor: FloatProperty(name="Floor", description="The height of the floor in the world", subtype="DISTANCE", **_BAKED)
    ground: PointerProperty(
        type=bpy.types.Collection, name="Ground", description="Meshes to stand on. It wins over Floor", **_BAKED
    )
    route: PointerProperty(
        type=bpy.types.Object,
        name="Route",
        description="A curve to travel along, from the first frame to the last",
        poll=lambda _, obj: obj.type == "CURVE",
        **_BAKED,
    )
    use_reduce: BoolProperty(
        name="Reduce Keys", description="Write few keys on Bezier curves, for editing by hand", **_BAKED
    )
    tolerance: FloatProperty(
        name="Tolerance (mm)",
        description="How far key reduction may move a joint, in millimetres",
        default=10,
        min=0.1,
        soft_max=50,
        step=100,
        precision=1,
        **_BAKED,
    )
    model_path: StringProperty(
        name="Model",
        description="A model file from 'lmaik train'. Leave it empty for the one that comes with LMA-IK",
        subtype="FILE_PATH",
        **{**_BAKED, "options": RELATIVE_PATH},
    )


def _is_not_the_rig(settings: Any, obj: bpy.types.Object) -> bool:
    return obj != settings.id_data


for _target in TARGETS:
    TakeSettings.__annotations__[_target] = PointerProperty(
        type=bpy.types.Object,
        name=label(_target),
        description="The empty whose location keys this follows",
        poll=_is_not_the_rig,
        update=when_edited(partial(on_empty_chosen, _target)),
        **_STORED,
    )
    TakeSettings.__annotations__[f"{_target}_influence"] = _slider(
        "Influence", "0 frees the target and 1 obeys it. Key it to let go and take hold", 1
    )
for _target in ROTATED:
    TakeSettings.__annotations__[f"{_target}_path"] = EnumProperty(
        name="Path", description="How it moves between its keys", items=_PATH_MODES, **_BAKED
    )
    TakeSettings.__annotations__[f"{_target}_use_rotation"] = BoolProperty(
        name="Use Rotation", description="Turn it from its rest pose as the empty is turned", **_BAKED
    )


class StoredSettings(TakeSettings, bpy.types.PropertyGroup):
    """Those of a take that is put away."""


class Part(bpy.types.PropertyGroup):
    """An empty, the armature or a mesh's shape keys as a take has them, for `takes.parts`."""

    action: PointerProperty(type=bpy.types.Action, **_HIDDEN)
    parent: PointerProperty(type=bpy.types.Object, **_HIDDEN)
    is_carried: BoolProperty(description="Its parent is the rig", **_HIDDEN)
    state: StringProperty(**_HIDDEN)
    is_baked: BoolProperty(description="The take's last bake read this empty", **_HIDDEN)
    tag: StringProperty(description="Which shape keys these are", **_HIDDEN)
    held: StringProperty(description="What its channels are when nothing animates them, as JSON", **_HIDDEN)
    animated: StringProperty(description="The character's channels that this take animates, as JSON", **_HIDDEN)


class Targets(bpy.types.PropertyGroup):
    __annotations__ = {target: PointerProperty(type=Part, **_HIDDEN) for target in TARGETS}


class Take(bpy.types.PropertyGroup):
    name: StringProperty(name="Name", update=when_edited(on_take_renamed), **_STORED)
    action: PointerProperty(type=bpy.types.Action, name="Action", description="What Bake wrote", **_STORED)
    is_in_strip: BoolProperty(description="An NLA strip plays the action, and the rig a layer or none", **_HIDDEN)
    armature: PointerProperty(type=Part, description="Its action is the draft before any bake, or a layer", **_HIDDEN)
    shapes: CollectionProperty(type=Part, **_LIST)
    # Only release 0.3.0 wrote these three.
    draft: PointerProperty(type=bpy.types.Action, **_HIDDEN)
    draft_blend: StringProperty(default="REPLACE", **_HIDDEN)
    draft_influence: FloatProperty(default=1, **_HIDDEN)
    stored: PointerProperty(type=StoredSettings, **_HIDDEN)
    targets: PointerProperty(type=Targets, **_HIDDEN)


class Settings(TakeSettings, bpy.types.PropertyGroup):
    """The active take's settings, and those of the character."""

    takes: CollectionProperty(type=Take, name="Takes", **_LIST)
    take_index: IntProperty(
        name="Take", description="The take to play and edit", min=0, update=when_edited(on_take_index), **_STORED
    )
    loaded_take: IntProperty(description="The take whose settings these are", **_HIDDEN)
    action: PointerProperty(type=bpy.types.Action, name="Take", description="The action that Bake writes", **_STORED)
    manner_picture: EnumProperty(
        name="Manner",
        description="A way of standing and walking, on top of which the sliders act",
        items=manners.pictured_items,
        get=manners.pictured_number,
        set=manners.choose_pictured,
        **{**_STORED, "options": {"SKIP_SAVE"}},
    )
    live: BoolProperty(
        name="Live", description="After the first bake, bake again on every edit", default=True, **_BAKED
    )
    show_paths: BoolProperty(
        name="Show Paths",
        description="Draw the solved paths, the contacts and keys out of reach",
        default=True,
        **_STORED,
    )
    clip: PointerProperty(
        type=bpy.types.Action,
        name="Clip",
        description="The action to read. Leave it empty for the one that the rig is playing",
        update=_keeping("clip"),
        **_STORED,
    )
    bones: PointerProperty(type=Bones, **_STORED)
    volumes: StringProperty(description="Capsules fitted to the character's meshes, as JSON", **_HIDDEN)
    last_seen: StringProperty(description="The armature's bones and place, to notice edits to them", **_HIDDEN)
    last_rest: StringProperty(description="Its bones' matrices at that time", **_HIDDEN)
    watched: StringProperty(description="What Live has seen of the rig in this run of Blender", **_HIDDEN)
    shows_drag: BoolProperty(description="The pose is a drag's, and not the curves'", **_HIDDEN)
    identity: StringProperty(description="Two rigs that have the same are a character and its duplicate", **_HIDDEN)
    waits_to_hang: BoolProperty(description="On an empty: its rig was animated when it was added", **_HIDDEN)
    put_at: FloatVectorProperty(
        description="On an empty: where the add-on last put it", size=7, default=[1e30] * 7, **_HIDDEN
    )

    def of_active_rig(self) -> Any:
        """For preset files, which can only start from the active object, and that may be an empty."""
        return settings_of(require_rig(bpy.context))


CLASSES = (Bones, StoredSettings, Part, Targets, Take, Settings)


def attach(registered: ExitStack) -> None:
    registered.callback(delattr, bpy.types.Object, "lmaik")
    bpy.types.Object.lmaik = PointerProperty(type=Settings, name="LMA-IK", override={"LIBRARY_OVERRIDABLE"})  # type: ignore[attr-defined]
