"""What is timed in Blender."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

import addon_utils
import bpy
from bl_ext.user_default.lmaik.addon.take.record import baked_trace
from bl_ext.user_default.lmaik.addon.ui import overlay

from ..timing import (
    LENGTHS,
    PAPER,
    SLIDER_VALUES,
    Comparison,
    Feature,
    Rows,
    duration,
    faster,
    scaling,
    side_by_side,
    start_up,
    timed,
    typical,
    without_torch,
)
from .scenes import heavy, key_stroll, mannequin, ops, plain_ik, rigify, skinned_rigify

EXTENSION = "bl_ext.user_default.lmaik"
# Rigify is last: once it has generated a rig, Blender 4.2 and 4.3 can crash on a glTF export from another file.
SCENES = {"Mannequin": mannequin, "Heavy scene": heavy, "Rigify": rigify}


def drag(rig: Any) -> None:
    rig.lmaik.vertical = next(SLIDER_VALUES)


def rebake(rig: Any) -> None:
    drag(rig)
    bpy.context.view_layer.objects.active = rig
    ops.lmaik.bake()


def bake() -> Rows:
    from .. import paper  # imports torch, which the start-up rows must not have loaded

    rig = key_stroll(mannequin(), 50)
    ours, theirs = side_by_side(partial(rebake, rig), paper.fastest_run(), repeats=60)
    yield faster("The whole Bake operator, 50 frames", ours, PAPER, theirs, 2)


def against_ik() -> Rows:
    for frames, repeats in zip(LENGTHS, (30, 3), strict=True):
        rig = key_stroll(mannequin(), frames)
        ours, theirs = side_by_side(partial(rebake, rig), plain_ik(rig), repeats=repeats)
        what = f"Bake on the meshed mannequin, {frames:,} frames"
        yield faster(what, ours, "Four IK constraints and `nla.bake`", theirs, 2)


def long_bake() -> Rows:
    def short() -> Callable[[], None]:
        ops.lmaik.add_mannequin()
        return partial(rebake, key_stroll(bpy.context.object, 2_000))

    yield scaling("Bake, 20,000 frames", partial(rebake, key_stroll(mannequin(), 20_000)), short)


def first_bake() -> Rows:
    yield Feature("", "", timed(partial(rebake, key_stroll(mannequin(), 50))))


def first_import() -> Rows:
    key_stroll(mannequin(), 50)
    yield Feature("", "", timed(partial(import_module, "torch")))


def _in_a_fresh_blender(name: str) -> float:
    with tempfile.TemporaryDirectory() as folder:
        out, script = Path(folder, "rows.json"), Path(__file__).with_name("worker.py")
        command = [*json.loads(os.environ["LMAIK_BLENDER"]), "--background", "--python", script, "--", name, out]
        subprocess.run(command, check=True, capture_output=True)
        return json.loads(out.read_text())[0]["seconds"]


def start() -> Rows:
    turns = [[_in_a_fresh_blender(name) for name in ("first-bake", "first-import")] for _ in range(6)]
    yield start_up(
        "First Bake in a fresh Blender", *(statistics.median(times) for times in zip(*turns[1:], strict=True))
    )

    def forget() -> None:
        addon_utils.disable(EXTENSION)
        for name in [name for name in sys.modules if name.startswith(EXTENSION)]:
            del sys.modules[name]

    seconds = typical(partial(addon_utils.enable, EXTENSION), before=forget)
    assert addon_utils.check(EXTENSION)[1]
    yield without_torch("Enabling the add-on", seconds, "torch" in sys.modules)


def playback() -> Rows:
    rig, scene = key_stroll(mannequin(), 50), bpy.context.scene
    rebake(rig)
    rig.lmaik.live = True

    def play(switch: Callable[[str], object]) -> float:
        switch(EXTENSION)
        scene.frame_set(50)
        return sum(timed(partial(scene.frame_set, frame)) for frame in range(1, 51)) / 50

    turns = [(play(addon_utils.disable), play(addon_utils.enable)) for _ in range(30)]
    off, on = (statistics.median(times) for times in zip(*turns, strict=True))
    against, result = f"The add-on off: {duration(off)}", f"{on / off - 1:+.0%}"
    yield Comparison(
        "Playing a frame, Live on", duration(on), against, result, "no slower (within 5%)", on < 1.05 * off
    )


def _features(rig: Any) -> dict[str, float]:
    settings = rig.lmaik

    def drop_take() -> None:
        if settings.action:
            bpy.data.actions.remove(settings.action)

    times = {"Bake a new action": typical(partial(rebake, rig), before=drop_take)}
    times["Bake again"] = typical(partial(rebake, rig))
    settings.live = True
    times["Live, one slider change"] = typical(partial(drag, rig))
    settings.live = False
    times["Overlay geometry, once a bake"] = typical(lambda: overlay.strokes(baked_trace(settings.action), 0.1))
    settings.clip = settings.action.copy()
    settings.use_reduce = True
    times["Bake with Reduce Keys"] = typical(partial(rebake, rig))
    settings.use_reduce = False
    times["Match Style"] = typical(ops.lmaik.match_style)
    times["Keys From Action, with its bake"] = typical(ops.lmaik.keys_from_action)
    return times


def _set_up(rig: Any) -> float:
    def undo() -> None:
        for name in ("left_hand", "right_hand", "left_foot", "right_foot"):
            bpy.data.objects.remove(getattr(rig.lmaik, name))
        rig.lmaik.property_unset("bones")
        rig.location.x += 0.01  # so that no cache knows the rig

    return typical(ops.lmaik.setup, before=undo)


def features() -> Rows:
    rebake(key_stroll(mannequin(), 50))  # loads torch
    for name, build in SCENES.items():
        for frames in LENGTHS:
            rig = build()
            times = {"Set Up": _set_up(rig)} | _features(key_stroll(rig, frames))
            yield from (Feature(what, f"{name}, {frames:,}", seconds) for what, seconds in times.items())


def export(frames: int) -> Rows:
    for name, build in SCENES.items():
        rebake(key_stroll(build(), frames))
        with tempfile.TemporaryDirectory() as folder:
            for suffix in ("fbx", "glb", "bvh"):
                seconds = typical(partial(ops.lmaik.export, filepath=f"{folder}/take.{suffix}"))
                yield Feature(f"Export .{suffix}", f"{name}, {frames:,}", seconds)


def against_fbx() -> Rows:
    rig = key_stroll(skinned_rigify(), 500)
    rebake(rig)
    bpy.context.scene.frame_end = 500
    with tempfile.TemporaryDirectory() as folder:
        stock = partial(
            ops.export_scene.fbx,
            filepath=f"{folder}/stock.fbx",
            object_types={"ARMATURE", "MESH"},
            use_armature_deform_only=True,
            add_leaf_bones=False,
            bake_anim_use_all_actions=False,
            bake_anim_use_nla_strips=False,
            bake_anim_simplify_factor=0,
        )
        ours, theirs = side_by_side(partial(ops.lmaik.export, filepath=f"{folder}/take.fbx"), stock, repeats=3)
    yield faster("Export of Rigify, 500 frames", ours, "Blender's FBX export of its deforming bones", theirs, 2)


BENCHMARKS: dict[str, Callable[[], Rows]] = {
    "bake": bake,
    "ik": against_ik,
    "long-bake": long_bake,
    "start": start,
    "first-bake": first_bake,
    "first-import": first_import,
    "playback": playback,
    "features": features,
    "fbx": against_fbx,
    "export": partial(export, 50),
    "long-export": partial(export, 2_000),
}
