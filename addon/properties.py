"""`Object.lmaik`: a rig's settings. Names and enum numbers are stored in .blend files, so they never change."""

# mypy: disable-error-code="valid-type, no-untyped-call"
from typing import Any

import bpy
from bpy.props import BoolProperty, EnumProperty, FloatProperty, IntProperty, PointerProperty, StringProperty

from ..lmaik_core.rig.skeleton import ROLES
from ..lmaik_core.shot import TARGETS
from .live import on_change
from .scene.empties import label
from .scene.rigs import require_rig, settings_of
from .scene.shots import STEERED
from .ui.presets import PRESET_ITEMS, on_preset_change, on_slider_change

_STORED: dict[str, Any] = {"override": {"LIBRARY_OVERRIDABLE"}, "options": set()}
_BAKED: dict[str, Any] = {**_STORED, "update": on_change}
_PATH_MODES = [
    ("GENERATED", "Generated", "A performed path through the keys. Equal keys hold still", 0),
    ("LOOSE", "Loose", "A performed path through the keys. Equal keys are a moving hold", 1),
    ("CURVE", "Own Curve", "Follow the empty on every frame", 2),
]
# Blender 4.2 to 4.4 allow relative paths everywhere, and have no option for it.
_RELATIVE = {"PATH_SUPPORTS_BLEND_RELATIVE"} if bpy.app.version >= (4, 5) else set()


def _slider(name: str, description: str, default: float) -> Any:
    return FloatProperty(
        name=name,
        description=description,
        default=default,
        min=0,
        max=1,
        subtype="FACTOR",
        precision=2,
        override={"LIBRARY_OVERRIDABLE"},
        update=on_slider_change,
    )


class Bones(bpy.types.PropertyGroup):
    """The name of the bone that plays each role."""

    __annotations__ = {
        role: StringProperty(name=label(role), description="The bone that starts at this part's joint", **_BAKED)
        for role in ROLES
    }


class Settings(bpy.types.PropertyGroup):
    vertical: _slider("Vertical", "From sinking and bent to rising and upright. 0.5 is natural for the keys", 0.5)
    horizontal: _slider("Horizontal", "From enclosing to spreading out. 0.5 is natural for the keys", 0.5)
    pace: _slider("Pace", "From sustained and even to sudden, with swing. 0.5 is natural for the keys", 0.5)
    regularity: _slider("Regularity", "From typical to unusual movement", 0.0)
    preset: EnumProperty(
        name="Preset",
        description="A personality or emotion that sets the four sliders",
        items=PRESET_ITEMS,
        update=on_preset_change,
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
        update=on_preset_change,
        **_STORED,
    )

    frame_start: IntProperty(name="Start", description="The first frame to bake", default=1, **_BAKED)
    frame_end: IntProperty(name="End", description="The last frame to bake", default=50, **_BAKED)
    seed: IntProperty(
        name="Seed", description="0 is the plainest take, and other seeds are variations", min=0, **_BAKED
    )
    loop: BoolProperty(name="Loop", description="Bake a cycle, whose last frame repeats its first pose", **_BAKED)
    live: BoolProperty(
        name="Live", description="After the first bake, bake again on every change", default=True, **_BAKED
    )
    use_floor: BoolProperty(
        name="Floor", description="Set the floor's height. Otherwise the lowest foot key is standing", **_BAKED
    )
    floor: FloatProperty(name="Floor", description="The height of the floor in the world", subtype="DISTANCE", **_BAKED)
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
        **{**_BAKED, "options": _RELATIVE},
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
        **_STORED,
    )
    action: PointerProperty(type=bpy.types.Action, name="Take", description="The action that Bake writes", **_STORED)
    bones: PointerProperty(type=Bones, **_STORED)

    def of_active_rig(self) -> Any:
        """For preset files, which can only start from the active object, and that may be an empty."""
        return settings_of(require_rig(bpy.context))


def _is_not_the_rig(settings: Settings, obj: bpy.types.Object) -> bool:
    return obj != settings.id_data


for _target in TARGETS:
    Settings.__annotations__[_target] = PointerProperty(
        type=bpy.types.Object,
        name=label(_target),
        description="The empty whose location keys this follows",
        poll=_is_not_the_rig,
        **_BAKED,
    )
for _target in STEERED:
    Settings.__annotations__[f"{_target}_path"] = EnumProperty(
        name="Path", description="How it moves between its keys", items=_PATH_MODES, **_BAKED
    )
    Settings.__annotations__[f"{_target}_use_rotation"] = BoolProperty(
        name="Use Rotation", description="Turn it from its rest pose as the empty is turned", **_BAKED
    )

CLASSES = (Bones, Settings)


def attach() -> None:
    bpy.types.Object.lmaik = PointerProperty(type=Settings, name="LMA-IK", override={"LIBRARY_OVERRIDABLE"})  # type: ignore[attr-defined]


def detach() -> None:
    del bpy.types.Object.lmaik  # type: ignore[attr-defined]
