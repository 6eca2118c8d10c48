"""LMA-IK in Blender. May import bpy and `lmaik_core`; torch is imported by `engine` alone, on first use."""

import bpy

from . import live
from .ui import (
    export,
    layers,
    long_operator,
    mannequin,
    manners,
    operators,
    overlay,
    panels,
    presets,
    properties,
    takes,
    travel,
)

_MODULES = (properties, presets, manners, operators, layers, takes, travel, mannequin, export, panels)


def register() -> None:
    for module in _MODULES:
        for cls in module.CLASSES:
            bpy.utils.register_class(cls)
    properties.attach()
    live.start()
    overlay.start()


def unregister() -> None:
    long_operator.stop()
    overlay.stop()
    live.stop()
    properties.detach()
    manners.forget_pictures()
    for module in reversed(_MODULES):
        for cls in reversed(module.CLASSES):
            bpy.utils.unregister_class(cls)
