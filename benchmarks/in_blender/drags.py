"""One step of a drag with the mouse, in each kind of scene, against the same on the mannequin's 50 frames."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import bpy
from bl_ext.user_default.lmaik.addon.live import dragging, watch

from ..timing import SLIDER_VALUES, Rows, at_most, duration, side_by_side, timed
from .scenes import drag, heavy, key_stroll, mannequin, ops, rigify, route

Step = Callable[[], object]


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


def _steps(rig: Any, frames: int, then: Callable[[Any], None] | None) -> dict[str, Step]:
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

    def lift() -> None:
        hand.location.z = height + 0.3 * next(SLIDER_VALUES)
        with watch.suspended():
            dragging.follow_empties(scene, rig)
        assert dragging.is_dragged(rig)

    def in_its_scene(step: Step) -> None:
        with bpy.context.temp_override(scene=scene, view_layer=layer):
            step()

    return {"a slider": partial(in_its_scene, partial(drag, rig)), "an empty": partial(in_its_scene, lift)}


def drags() -> Rows:
    dragging.is_scripted = lambda: False  # as if the mouse set the sliders
    for name, build, frames, then in CASES:
        ours = _steps(rig := build(), frames, then)
        bpy.context.window.scene = bpy.data.scenes.new("Mannequin")
        ops.lmaik.add_mannequin()
        theirs = _steps(bpy.context.object, 50, None)
        for what, step in ours.items():
            dragging.end_drag(rig)
            first = timed(step)
            seconds, plain = side_by_side(step, theirs[what], repeats=20)
            row = at_most(f"A drag step of {what}: {name}", seconds, "The mannequin, 50 frames", plain, 1.5)
            yield replace(row, result=f"{row.result}; the first step {duration(first)}")
