"""How long each feature takes in Blender, on small and large takes."""

import tempfile
from collections.abc import Iterator
from functools import partial
from typing import Any

import bpy

from ..timing import Feature, Rows, timed, typical
from .scenes import drag, ground, heavy, key_stroll, mannequin, move_a_key, ops, rebake, rigify, route

Times = Iterator[tuple[str, float]]

# Rigify is last: once it has generated a rig, Blender 4.2 and 4.3 can crash on a glTF export from another file.
CASES = (
    ("Mannequin", mannequin, 50),
    ("Mannequin", mannequin, 2_000),
    ("Heavy scene", heavy, 50),
    ("Rigify", rigify, 500),
)


def _set_up(rig: Any) -> float:
    def undo() -> None:
        for name in ("left_hand", "right_hand", "left_foot", "right_foot"):
            bpy.data.objects.remove(getattr(rig.lmaik, name))
        rig.lmaik.property_unset("bones")
        rig.location.x += 0.01  # so that no cache knows the rig

    return typical(ops.lmaik.setup, before=undo)


def _bake_with(rig: Any, **changes: object) -> float:
    before = {name: getattr(rig.lmaik, name) for name in changes}
    for name, value in changes.items():
        setattr(rig.lmaik, name, value)
    seconds = typical(partial(rebake, rig))
    for name, value in before.items():
        setattr(rig.lmaik, name, value)
    return seconds


def _baking(rig: Any, frames: int) -> Times:
    yield "Bake a new action", timed(partial(rebake, rig))
    yield "Bake with Reduce Keys", _bake_with(rig, use_reduce=True)
    yield "Bake on a ground", _bake_with(rig, ground=ground(frames))
    yield "Bake again", _bake_with(rig)
    rig.lmaik.live = True
    yield "Live, one key edit", typical(partial(move_a_key, rig))
    yield "Live, one slider change", typical(partial(drag, rig))
    rig.lmaik.live = False


def _takes(rig: Any, frames: int) -> Times:
    settings = rig.lmaik
    yield "New take", timed(partial(ops.lmaik.new_take, name="Route"))
    settings.frame_end, settings.route = frames, route(frames)
    yield "Bake along a route", _bake_with(rig)
    yield "Choose a take", typical(lambda: setattr(settings, "take_index", 1 - settings.take_index))
    settings.take_index = 0


def _exports() -> Times:
    with tempfile.TemporaryDirectory() as folder:
        for suffix in ("fbx", "glb", "bvh"):
            yield f"Export .{suffix}", typical(partial(ops.lmaik.export, filepath=f"{folder}/take.{suffix}"))
        yield "Export both takes to .fbx", typical(partial(ops.lmaik.export, filepath=f"{folder}/all.fbx", takes="ALL"))


def _clips(rig: Any, frames: int) -> Times:
    rig.lmaik.clip = rig.lmaik.action.copy()
    yield "Match Style", typical(ops.lmaik.match_style)
    yield "Keys From Action, with its bake", typical(ops.lmaik.keys_from_action)
    yield "Restyle, with its bake", timed(ops.lmaik.restyle)
    rig.lmaik.live = True
    yield "Live, one slider change over a clip", typical(partial(drag, rig))
    rig.lmaik.live = False
    yield "Fill 30 frames", _bake_with(rig, use_fill=True, fill_start=frames // 2 - 14, fill_end=frames // 2 + 15)


def _staging(rig: Any, frames: int) -> Times:
    ops.lmaik.new_take(name="Staged")
    rig.lmaik.frame_end, rig.lmaik.live = frames, True
    yield "Add Move, with its bake", timed(partial(ops.lmaik.add_move, name="nod", frame_start=5))
    ops.mesh.primitive_cube_add(size=0.08, location=(-0.2, -0.45, 1))
    name, bpy.context.view_layer.objects.active = bpy.context.object.name, rig
    bpy.context.scene.frame_set(25)
    yield "Pick Up, with its bake", timed(partial(ops.lmaik.pick_up, prop=name))
    rig.lmaik.live = False


def _sets(rig: Any) -> Times:
    yield "Mirror Take", timed(ops.lmaik.mirror_take)
    ops.lmaik.new_take(name="Plain")
    yield "New Set, 15 takes", timed(ops.lmaik.new_set)
    rig.lmaik.preset = "sadness"
    yield "Style Takes, 15 takes", timed(ops.lmaik.style_takes)


def features() -> Rows:
    rebake(key_stroll(mannequin(), 50))  # loads the networks
    for name, build, frames in CASES:
        rig, case = build(), f"{name}, {frames:,}"
        yield Feature("Set Up", case, _set_up(rig))
        key_stroll(rig, frames)
        groups = _baking(rig, frames), _takes(rig, frames), _exports(), _clips(rig, frames)
        for times in (*groups, _sets(rig), _staging(rig, frames)):
            yield from (Feature(what, case, seconds) for what, seconds in times)
