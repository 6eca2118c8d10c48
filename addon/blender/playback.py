"""Asking Blender to evaluate the scene, for what cannot be computed from curves."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

import bpy
import numpy as np
from bpy.types import Depsgraph, Object, Scene

from ...lmaik_core.errors import LmaikError
from ...lmaik_core.maths.rotations import Array
from .session import T, session
from .work import Work, finish, progress_on_pointer

inside_update = partial(session.during, "updating")
"""Marks a handler that Blender calls in the middle of an update. Starting another from there can crash it."""


def can_evaluate() -> bool:
    return not session.is_during("updating")


def require_evaluation() -> None:
    if not can_evaluate():
        raise LmaikError("Live cannot play the scene while a script updates it; call Bake")


def evaluated_scene(scene: Scene) -> Any:
    """The scene's dependency graph, up to date."""
    layer = bpy.context.view_layer if bpy.context.scene == scene else scene.view_layers[0]
    if can_evaluate():
        layer.update()
    return layer.depsgraph


def require_enabled(obj: Object) -> None:
    if obj.hide_viewport:
        raise LmaikError(f"'{obj.name}' is disabled in viewports, so Blender does not move it; enable it")


def play(scene: Scene, frames: Array, objects: list[Object], read: Callable[[Any], Any]) -> list[Array]:
    """For each object, what `read` returns for its evaluated copy on each frame."""
    return finish(playing(scene, frames, objects, read)) if objects else []


def playing(scene: Scene, frames: Array, objects: list[Object], read: Callable[[Any], Any]) -> Work[list[Array]]:
    for obj in objects:
        require_enabled(obj)
    rows = yield from stepping(
        scene, frames, objects, lambda graph: [np.array(read(obj.evaluated_get(graph))) for obj in objects]
    )
    return [np.array(column, float) for column in zip(*rows, strict=True)]


def stepping(
    scene: Scene, frames: Array, objects: list[Object], read: Callable[[Depsgraph], T], name: str = ""
) -> Work[list[T]]:
    """What `read` returns with these objects evaluated on each frame in turn. `name` is that of what they play."""
    require_evaluation()
    rows, of_what = [], f" in '{name}'" * bool(name)
    with _stage(scene, objects) as stage, progress_on_pointer() as show:
        for done, frame in enumerate(frames.tolist(), 1):
            stage.frame_set(int(frame // 1), subframe=frame % 1)
            rows.append(read(stage.view_layers[0].depsgraph))
            show(done / len(frames))
            yield f"frame {done:,} of {len(frames):,}{of_what}"
    return rows


@contextmanager
def _stage(scene: Scene, objects: list[Object]) -> Iterator[Scene]:
    """A scene with only these objects. Blender evaluates what they depend on, and none of the other meshes."""
    if scene.rigidbody_world:  # a simulation belongs to its own scene
        frame, subframe = scene.frame_current, scene.frame_subframe
        try:
            yield scene
        finally:
            scene.frame_set(frame, subframe=subframe)
        return
    with keeping_stages():
        stages = session.scratch("keeping stages")
        if (stage := stages.get(key := frozenset(objects))) is None:
            stage = stages[key] = bpy.data.scenes.new("LMA-IK")
            stage.render.fps, stage.render.fps_base = scene.render.fps, scene.render.fps_base
            for obj in objects:
                stage.collection.objects.link(obj)
        yield stage


@contextmanager
def keeping_stages() -> Iterator[None]:
    """For playing the same objects again and again. A new scene would copy every action that they point at."""
    with ExitStack() as ending:
        if not session.is_during("keeping stages"):
            ending.enter_context(session.during("keeping stages"))
            ending.callback(lambda: [*map(bpy.data.scenes.remove, session.scratch("keeping stages").values())])
        yield
