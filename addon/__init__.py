"""LMA-IK in Blender. Each folder imports only those before it: blender, rigs, takes, bake, live, export, ui.

torch is imported by `bake.engine` alone, on first use.
"""

from contextlib import ExitStack

import bpy

from .live.hooks import install_hooks
from .ui import (
    blocks,
    export,
    handles,
    layers,
    mannequin,
    manners,
    moves,
    operators,
    panels,
    presets,
    properties,
    props,
    retime,
    sets,
    travel,
    variations,
)
from .ui import takes as take_list
from .ui.long_operator import stop_work
from .ui.overlay import install_overlay

_MODULES = (
    properties,
    presets,
    manners,
    operators,
    layers,
    take_list,
    travel,
    sets,
    moves,
    props,
    retime,
    variations,
    handles,
    blocks,
    mannequin,
    export,
    panels,
)
_registered = ExitStack()  # closing it undoes all of `register`


def register() -> None:
    manners.load_pictures(_registered)
    moves.load_pictures(_registered)
    for cls in (cls for module in _MODULES for cls in module.CLASSES):
        bpy.utils.register_class(cls)
        _registered.callback(bpy.utils.unregister_class, cls)
    properties.attach(_registered)
    install_hooks(_registered)
    install_overlay(_registered)
    blocks.install_blocks(_registered)
    _registered.callback(stop_work)


def unregister() -> None:
    _registered.close()
