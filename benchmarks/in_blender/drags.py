"""One step of a drag with the mouse, in each kind of scene, against the same on the mannequin's 50 frames."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from statistics import fmean
from typing import Any

import bpy
import numpy as np
from bl_ext.user_default.lmaik.addon.live import dragging, watch

from ..timing import Comparison, Rows, at_most, duration, faster, timed, typical
from .scenes import heavy, key_stroll, mannequin, ops, rebake, rigify, route

Drag = Callable[[], tuple[float, float]]
"""Makes a whole drag from a baked take, and gives the seconds of its first step and the mean of the others."""


def _over_a_base(rig: Any) -> None:
    ops.lmaik.restyle()


def _on_a_route(rig: Any) -> None:
    frames = rig.lmaik.frame_end
    ops.lmaik.new_take()
    rig.lmaik.frame_end, rig.lmaik.route = frames, route(frames)
    ops.lmaik.bake()


def _under_a_layer(rig: Any) -> None:
    data = rig.animation_data
    data.nla_tracks.new().strips.new("Take", 1, data.action)
    data.action, data.action_blend_type = None, "COMBINE"
    rig.pose.bones[0].keyframe_insert("location")


CASES: tuple[tuple[str, Callable[[], Any], int, Callable[[Any], None] | None], ...] = (
    ("2,000 frames", mannequin, 2_000, None),
    ("2,000 frames over a base", mannequin, 2_000, _over_a_base),
    ("2,000 frames on a route", mannequin, 2_000, _on_a_route),
    ("2,000 frames under a layer", mannequin, 2_000, _under_a_layer),
    ("the heavy scene", heavy, 50, None),
    ("Rigify, 500 frames", rigify, 500, None),
    ("Rigify, 500 frames over a base", rigify, 500, _over_a_base),
)


def _steps(rig: Any, frames: int, then: Callable[[Any], None] | None) -> dict[str, Drag]:
    """A slider's update callback, and the timer's answer to a held empty. Blender's own update is not in them."""
    scene, layer = bpy.context.scene, bpy.context.view_layer
    key_stroll(rig, frames)
    ops.lmaik.bake()
    if then:
        then(rig)
    rig.lmaik.live = True
    scene.frame_set(frames // 2)
    hand = rig.lmaik.right_hand
    height = hand.location.z
    rig.select_set(False)
    hand.select_set(True)

    def slide(step: int) -> None:
        rig.lmaik.vertical = 0.5 - step / 100

    def lift(step: int) -> None:
        hand.location.z = height + step / 50
        with watch.suspended():
            dragging.follow_empties(scene, rig)

    def drag(move: Callable[[int], None], steps: int) -> tuple[float, float]:
        with bpy.context.temp_override(scene=scene, view_layer=layer):
            first, *others = (timed(partial(move, step)) for step in range(1, steps + 1))
            assert dragging.is_dragged(rig)
            move(0)
            dragging.end_drag(rig)
        return first, fmean(others)

    return {"a slider": partial(drag, slide, 50), "an empty": partial(drag, lift, 8)}


def _in_turns(*works: Callable[[], Any]) -> Any:
    """The median of what each returns."""
    return np.median([[work() for work in works] for _ in range(3)], axis=0).tolist()


def _with_first(row: Comparison, first: float) -> Comparison:
    return replace(row, result=f"{row.result}; the first step {duration(first)}")


def _against_bake() -> Comparison:
    drag = _steps(mannequin(), 50, None)["a slider"]
    ops.lmaik.add_mannequin()
    bake = partial(rebake, key_stroll(bpy.context.object, 50))
    (first, step), (_, baking) = _in_turns(drag, lambda: (timed(bake), typical(bake)))
    return _with_first(faster("A drag step of a slider, 50 frames", step, "Bake", baking, 3), first)


def drags() -> Rows:
    dragging.is_scripted = lambda: False  # as if the mouse set the sliders
    yield _against_bake()
    for name, build, frames, then in CASES:
        ours = _steps(build(), frames, then)
        bpy.context.window.scene = bpy.data.scenes.new("Mannequin")
        ops.lmaik.add_mannequin()
        theirs = _steps(bpy.context.object, 50, None)
        for what, drag in ours.items():
            (first, step), (_, plain) = _in_turns(drag, theirs[what])
            row = at_most(f"A drag step of {what}: {name}", step, "The mannequin, 50 frames", plain, 1.5)
            yield _with_first(row, first)
