"""Scenes and data that exist only during an export."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import addon_utils
import bpy
from bpy.app.handlers import persistent
from bpy.types import Context, Scene

from ...lmaik_core.errors import LmaikError

_KINDS = ("objects", "meshes", "curves", "metaballs", "armatures", "node_groups", "scenes")


@contextmanager
def scratch_data(context: Context) -> Iterator[None]:
    """Whatever is made inside is removed afterwards."""
    before = {block for kind in _KINDS for block in getattr(bpy.data, kind)}
    try:
        yield
    finally:
        for kind in _KINDS:
            bpy.data.batch_remove({*getattr(bpy.data, kind)} - before)
        context.view_layer.update()


def new_scene(like: Scene, objects: Iterable[Any]) -> Scene:
    scene = bpy.data.scenes.new("LMA-IK")
    scene.render.fps, scene.render.fps_base = like.render.fps, like.render.fps_base
    scene.frame_current = like.frame_current
    for obj in objects:
        scene.collection.objects.link(obj)
    return scene


def working_on(context: Context, scene: Scene, **more: Any) -> Any:
    """A context for operators in that scene, with nothing active or selected."""
    layer = scene.view_layers[0]
    layer.update()
    nothing: dict[str, Any] = {"object": None, "active_object": None, "edit_object": None, "selected_objects": []}
    return context.temp_override(scene=scene, view_layer=layer, collection=scene.collection, **nothing, **more)


@persistent
def _mend_context(*_: Any) -> None:
    """Up to 4.3, `bpy.context` goes on pointing at the scene of whoever last read this, as Rigify does.

    Once that file is closed, a glTF export or import would write to freed memory. Reading it again mends the pointer.
    """
    bpy.context.layer_collection  # noqa: B018


@contextmanager
def exporting(context: Context, scene: Scene, exporter: str) -> Iterator[None]:
    """Operators work on this scene, and the exporter's add-on is on."""
    _mend_context()
    if _mend_context not in bpy.app.handlers.load_post:  # for the rest of this run, as it now points at this scene
        bpy.app.handlers.load_post.append(_mend_context)
    window, home, view_layer = bpy.context.window, context.scene, context.view_layer
    was_on = addon_utils.check(exporter)[1]
    if not was_on:
        addon_utils.enable(exporter, default_set=True)
    if not addon_utils.check(exporter)[1]:
        raise LmaikError(f"This Blender lacks its exporter '{exporter}'; choose another format")
    try:
        with working_on(context, scene):
            yield
    finally:
        if window.scene != home:
            window.scene, window.view_layer = home, view_layer
        if not was_on:
            addon_utils.disable(exporter, default_set=True)
