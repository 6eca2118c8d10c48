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
from bpy.types import Action, Object, PropertyGroup

from ...lmaik_core.limits import MAX_KILOGRAMS
from ...lmaik_core.rig.skeleton import ROLES
from ...lmaik_core.shot import RELAXED_GRIP, ROTATED, TARGETS
from ..blender.groups import Callback, when_edited
from ..live.watch import on_change
from ..rigs.settings import settings_of
from ..takes.ownership import keep
from ..takes.ranges import FIRST, LAST
from ..takes.settings import active_take, require_rig
from ..takes.targets import label
from . import manners
from .figures import GHOST_ITEMS
from .moves import PART_ITEMS, SIDE_ITEMS
from .operator_base import RELATIVE_PATH
from .presets import PRESET_ITEMS, on_preset_change, on_slider_change
from .props import ABOUT_WEIGHT, HAND_ITEMS, is_loose_prop
from .takes import on_empty_chosen, on_range_set, on_take_index, on_take_renamed

_PATH_MODES = [
    ("GENERATED", "Generated", "A performed path through the keys. Equal keys hold still", 0),
    ("LOOSE", "Loose", "A performed path through the keys. Equal keys are a moving hold", 1),
    ("CURVE", "Own Curve", "Follow the empty on every frame", 2),
]


def _setting(kind: Any, name: str, about: str, update: Callback | None = on_change, **more: Any) -> Any:
    """One that is saved, also in a library override, and cannot be keyed."""
    more = {"options": set(), "override": {"LIBRARY_OVERRIDABLE"}, **more}
    return kind(name=name, description=about, **more, **({"update": when_edited(update)} if update else {}))


def _action(setting: str, name: str, about: str, then: Callback | None = on_change) -> Any:
    def update(settings: Any, context: bpy.types.Context) -> None:
        keep(getattr(settings, setting))
        if then:
            then(settings, context)

    return _setting(PointerProperty, name, about, update, type=Action)


_hidden = partial(_setting, name="", update=None, options={"HIDDEN"})
_text, _flag, _pointer = (partial(_hidden, kind) for kind in (StringProperty, BoolProperty, PointerProperty))
_list = partial(_hidden, CollectionProperty, override={"LIBRARY_OVERRIDABLE", "USE_INSERTION", "NO_PROPERTY_NAME"})
_switch, _whole, _choice = (partial(_setting, kind) for kind in (BoolProperty, IntProperty, EnumProperty))
_factor = partial(_setting, FloatProperty, min=0, max=1, subtype="FACTOR", precision=2)
_slider = partial(_factor, options={"ANIMATABLE"})  # which `bake.shots` reads on every frame if it is keyed
_style = partial(_slider, update=on_slider_change, default=0.5)
_angle = partial(_setting, FloatProperty, subtype="ANGLE", step=500, precision=1, options={"ANIMATABLE"})
_ABOUT_MANNER = "A way of standing and walking, on top of which the sliders act"


class Bones(PropertyGroup):
    """The name of the bone that plays each role."""

    __annotations__ = {
        role: _setting(StringProperty, label(role), "The bone that starts at this part's joint") for role in ROLES
    }


class TakeSettings:
    vertical: _style("Vertical", "From sinking and bent to rising and upright. 0.5 is natural for the keys")
    horizontal: _style("Horizontal", "From enclosing to spreading out. 0.5 is natural for the keys")
    pace: _style("Pace", "From sustained and even to sudden, with swing. 0.5 is natural for the keys")
    regularity: _style("Regularity", "From typical to unusual movement", default=0.0)
    left_grip: _slider("Left Grip", "From a flat hand to a fist. 0.25 is relaxed", default=RELAXED_GRIP)
    right_grip: _slider("Right Grip", "From a flat hand to a fist. 0.25 is relaxed", default=RELAXED_GRIP)
    preset: _choice(
        "Preset",
        "A personality or emotion that sets the four sliders, and for an emotion a manner",
        on_preset_change,
        items=PRESET_ITEMS,
    )
    strength: _factor("Strength", "How far the preset moves the sliders", on_preset_change, default=1)
    manner: _choice("Manner", _ABOUT_MANNER, manners.on_manner_change, items=manners.MANNER_ITEMS)
    manner_strength: _slider("Strength", "From no manner at 0 to all of it at 1", default=1)
    manner_clip: _action(
        "manner_clip",
        "Clip",
        "An action, of this rig or another, to move like. The take keeps the manner if it is deleted",
        manners.on_manner_clip,
    )
    manner_data: _text(about="The manner that was taken from a clip, as JSON")
    manner_source: _text(about="The name of that clip")
    manner_fault: _text(about="Why the chosen clip cannot serve")
    manner_is_presets: _flag(about="The manner came with a preset, and goes with it")
    frame_start: _whole(
        "Start",
        "The first frame to bake. It follows the keys until you set it",
        partial(on_range_set, "start_follows"),
        default=FIRST,
    )
    frame_end: _whole(
        "End",
        "The last frame to bake. It follows the keys until you set it",
        partial(on_range_set, "end_follows"),
        default=LAST,
    )
    start_follows: _switch("Follow Keys", "Start at the first key", default=True)
    end_follows: _switch("Follow Keys", "End at the last key", default=True)
    seed: _whole(
        "Seed",
        "0 is the plainest take, and others are variations. Key it to vary a part",
        min=0,
        options={"ANIMATABLE"},
    )
    loop: _switch("Loop", "Bake a cycle, whose last frame repeats its first pose")
    last_clip: _pointer(type=Action, about="What Keys From Action read")
    base: _action("base", "Base", "The clip that this take restyles. It is never changed")
    base_pose: _text(about="The pose of the bones that the base has no curves for, as JSON")
    use_fill: _switch("Fill", "Make a range of the base anew, and change nothing outside it")
    fill_start: _whole("Fill Start", "The first frame to make anew", default=10)
    fill_end: _whole("Fill End", "The last frame to make anew", default=20)
    poses: _action("poses", "Poses", "The action that holds this take's pose keys")
    use_polish: _switch("Polish", "Carry your edits to the baked curves over each bake", default=True)
    use_floor: _switch("Floor", "Set the floor's height. Otherwise the lowest foot key is standing")
    floor: _setting(FloatProperty, "Floor", "The height of the floor in the world", subtype="DISTANCE")
    ground: _setting(PointerProperty, "Ground", "Meshes to stand on. It wins over Floor", type=bpy.types.Collection)
    route: _setting(
        PointerProperty,
        "Route",
        "A curve to travel along, from the first frame to the last",
        type=Object,
        poll=lambda _, obj: obj.type == "CURVE",
    )
    route_progress: _slider("Progress", "Key it to say when the body is where on the route. Equal keys are a stop")
    use_facing: _switch("Facing", "Face a set way, whichever way the body travels")
    facing: _angle("Facing", "To the left of the rest direction. Key it to turn, by any angle")
    strides: _whole("Strides", "How many the loop has. At 0, as many as suit its speed", min=0)
    reflected: _switch("Other Side", "Lead with the other foot, and have every habit on the other side")
    starts_on: _setting(StringProperty, "Starts On", "A take that loops, and leads into this one")
    ends_on: _setting(StringProperty, "Ends On", "A take that loops, and follows this one")
    set_id: _text(about="The takes of one locomotion set have the same")
    use_reduce: _switch("Reduce Keys", "Write few keys on Bezier curves, for editing by hand")
    tolerance: _setting(
        FloatProperty,
        "Tolerance (mm)",
        "How far key reduction may move a joint, in millimetres",
        default=10,
        min=0.1,
        soft_max=50,
        step=100,
        precision=1,
    )
    model_path: _setting(
        StringProperty,
        "Model",
        "A model file from 'lmaik train'. Leave it empty for the one that comes with LMA-IK",
        subtype="FILE_PATH",
        options=RELATIVE_PATH,
    )
    library_path: _setting(
        StringProperty,
        "Library",
        "A file from 'lmaik library', whose examples join those that come with LMA-IK",
        subtype="FILE_PATH",
        options=RELATIVE_PATH,
    )


_empty = partial(_setting, PointerProperty, type=Object, poll=lambda settings, obj: obj != settings.id_data)
for _target in TARGETS:
    TakeSettings.__annotations__ |= {
        _target: _empty(
            label(_target), "The empty whose location keys this follows", partial(on_empty_chosen, _target)
        ),
        f"{_target}_influence": _slider(
            "Influence", "0 frees the target and 1 obeys it. Key it to let go and take hold", default=1
        ),
    }
for _target in ROTATED:
    TakeSettings.__annotations__ |= {
        f"{_target}_path": _choice("Path", "How it moves between its keys", items=_PATH_MODES),
        f"{_target}_use_rotation": _switch("Use Rotation", "Turn it from its rest pose as the empty is turned"),
    }


class StoredSettings(TakeSettings, PropertyGroup):
    """Those of a take that is put away."""


class Part(PropertyGroup):
    """An empty, the armature or a mesh's shape keys as a take has them, for `takes.parts`."""

    action: _pointer(type=Action, about="What plays on it")
    state: _text(about="What else plays on it, and an empty's place, as JSON")
    parent: _pointer(type=Object, about="An empty's parent, if that is not the rig")
    is_carried: _flag(about="An empty's parent is the rig")
    is_baked: _flag(about="The take's last bake read this empty")
    tag: _text(about="Which shape keys these are")
    held: _text(about="What its channels are when nothing animates them, as JSON")
    animated: _text(about="The character's channels that this take animates, as JSON")


class Targets(PropertyGroup):
    __annotations__ = {target: _pointer(type=Part, about="Its empty") for target in TARGETS}


def _on_item_change(item: Any, context: bpy.types.Context) -> None:
    on_change(settings_of(item.id_data), context)


class Span:
    """Moving the start takes the end along."""

    frame_start: _whole("Start", "The frame on which it begins", _on_item_change)
    frames: _hidden(IntProperty, about="From its start to its end", min=1, default=1)
    frame_end: _whole(
        "End",
        "The frame on which it is over",
        _on_item_change,
        get=lambda item: item.frame_start + item.frames,
        set=lambda item, frame: setattr(item, "frames", frame - item.frame_start),
        override=set(),
    )


class Move(Span, PropertyGroup):
    side: _choice("Side", "Left mirrors the move", _on_item_change, items=SIDE_ITEMS)
    part: _choice("Part", "Upper plays it over whatever the legs do", _on_item_change, items=PART_ITEMS)
    source: _text(about="Whose capture a built-in move is")
    clip: _action("clip", "Clip", "The action that is played", _on_item_change)
    is_clip: _flag(about="It is no built-in move, even if its action has been deleted")


class Carry(Span, PropertyGroup):
    prop: _setting(PointerProperty, "Prop", "What is picked up", _on_item_change, type=Object, poll=is_loose_prop)
    hands: _choice("Hands", "Those that hold it", _on_item_change, items=HAND_ITEMS)
    kilograms: _setting(FloatProperty, "Kilograms", ABOUT_WEIGHT, _on_item_change, min=0, max=MAX_KILOGRAMS)
    is_put_down: _switch("Put Down", "Let go of it at the end", _on_item_change)
    location: _setting(
        FloatVectorProperty,
        "Put At",
        "Where its origin comes to be, in the world",
        _on_item_change,
        subtype="TRANSLATION",
    )
    holds: _text(about="What it goes with from one frame to another, as JSON for `takes.holding`")


class Take(PropertyGroup):
    name: _setting(StringProperty, "Name", "Also that of its action", on_take_renamed)
    joined_as: _text(about="The name by which other takes start or end on it")
    action: _setting(PointerProperty, "Action", "What Bake wrote", None, type=Action)
    is_in_strip: _flag(about="An NLA strip plays the action, and the rig a layer or none")
    armature: _pointer(type=Part, about="Its action is the draft before any bake, or a layer")
    shapes: _list(type=Part, about="The shape keys of the character's meshes")
    stored: _pointer(type=StoredSettings, about="Its settings")
    targets: _pointer(type=Targets, about="Its empties")
    moves: _list(type=Move, name="Moves", about="Its moves")
    move_index: _whole("Move", "The move to edit", None, min=0)
    carries: _list(type=Carry, name="Carries", about="The props that it picks up")
    carry_index: _whole("Carry", "The carry to edit", None, min=0)
    draft: _pointer(type=Action, about="In 0.3.0: the draft or the layer")
    draft_blend: _text(about="In 0.3.0: that layer's blending", default="REPLACE")
    draft_influence: _hidden(FloatProperty, about="In 0.3.0: that layer's influence", default=1)


class Settings(TakeSettings, PropertyGroup):
    """The active take's settings, and those of the character."""

    takes: _list(type=Take, name="Takes", about="The character's takes", options=set())
    take_index: _whole("Take", "The take to play and edit", on_take_index, min=0)
    loaded_take: _hidden(IntProperty, about="The take whose settings these are")
    action: _setting(PointerProperty, "Take", "The action that Bake writes", None, type=Action)
    manner_picture: _choice(
        "Manner",
        _ABOUT_MANNER,
        None,
        items=manners.pictured_items,
        get=manners.pictured_number,
        set=manners.choose_pictured,
        options={"SKIP_SAVE"},
    )
    live: _switch("Live", "After the first bake, bake again on every edit", default=True)
    show_paths: _switch("Show Paths", "Draw the paths, keys and footprints, which can be dragged", None, default=True)
    show_blocks: _switch("Show Blocks", "Draw moves, holds and foot contacts in the Timeline", None, default=True)
    ghosts: _choice("Ghosts", "Draw the body on other frames", None, items=GHOST_ITEMS)
    clip: _action("clip", "Clip", "The action to read. Leave it empty for the one that the rig is playing", None)
    bones: _setting(PointerProperty, "Bones", "The bone of each role", None, type=Bones)
    volumes: _text(about="Capsules fitted to the character's meshes, as JSON")
    last_seen: _text(about="The armature's bones and place, to notice edits to them")
    last_rest: _text(about="Its bones' matrices at that time")
    watched: _text(about="What Live has seen of the rig in this run of Blender")
    shows_drag: _flag(about="The pose is a drag's, and not the curves'")
    identity: _text(about="Two rigs that have the same are a character and its duplicate")
    waits_to_hang: _flag(about="On an empty: its rig was animated when it was added")
    put_at: _hidden(FloatVectorProperty, about="On an empty: where the add-on last put it", size=7, default=[1e30] * 7)

    @property
    def moves(self) -> Any:
        """Those of the active take."""
        return take.moves if (take := active_take(self.id_data)) else ()  # type: ignore[arg-type]

    @property
    def carries(self) -> Any:
        return take.carries if (take := active_take(self.id_data)) else ()  # type: ignore[arg-type]

    def of_active_rig(self) -> Any:
        """For preset files, which can only start from the active object, and that may be an empty."""
        return settings_of(require_rig(bpy.context))


CLASSES = (Bones, StoredSettings, Part, Targets, Move, Carry, Take, Settings)


def attach(registered: ExitStack) -> None:
    registered.callback(delattr, bpy.types.Object, "lmaik")
    bpy.types.Object.lmaik = PointerProperty(type=Settings, name="LMA-IK", override={"LIBRARY_OVERRIDABLE"})  # type: ignore[attr-defined]
