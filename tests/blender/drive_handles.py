"""Run by test_gui.py in a Blender with a window: dragging paths, keys, footprints and blocks, and a variation."""

import sys
from pathlib import Path

import bpy
import numpy as np
from mathutils import Euler

HERE = Path(__file__).parent
sys.path += [str(HERE), str(HERE.parents[1])]

from scenes import MM, contents, curves, gap, heads, make_rig, module, record_of, set_keys, walk_keys  # noqa: E402

from tools.in_blender import gui_driver as gui  # noqa: E402


def rig():
    return bpy.data.objects["Hero"]


def state():
    """The baked curves, and every object with its keys."""
    keys = {obj.name: contents(obj.animation_data and obj.animation_data.action) for obj in bpy.data.objects}
    return keys, [(move.frame_start, move.frame_end) for move in rig().lmaik.moves]


def joint(role, frame):
    """As the baked curves play it."""
    now = bpy.context.scene.frame_current
    point = heads(rig(), [role], [frame])[0, 0]
    bpy.context.scene.frame_set(now)
    return point


def undo_to(expected):
    yield from gui.press_in_viewport("Z", ctrl=True)
    assert state() == expected, "one undo does not take it back"


def drag_a_path():
    before, start = state(), gui.pixel_of(joint("right_hand", 38))
    end = start[0] - 10, start[1] + 40
    yield from gui.hold(start, end)
    yield from gui.wait(2)
    assert bpy.context.scene.frame_current == 38 and state() == before
    assert gap(gui.pixel_of(rig().pose.bones["RightHand"].head), end) < 3, "the hand does not follow the pointer"
    yield from gui.press("ESC", *end)
    yield from gui.let_go(*end)
    assert bpy.context.scene.frame_current == 1 and state() == before
    assert gap(gui.pixel_of(joint("right_hand", 38)), start) < 1

    yield from gui.drag(*start, -10, 40)
    keyed = state()
    assert gap(gui.pixel_of(joint("right_hand", 38)), end) < 2 and keyed[0]["Right Hand"]["location", 0][0][0] == 38
    yield from undo_to(before)
    yield from gui.press_in_viewport("Z", ctrl=True, shift=True)
    assert state() == keyed

    # The key itself, straight up, and then deleted.
    bpy.context.scene.frame_set(5)
    place = joint("right_hand", 38)
    yield from gui.hold(end, (end[0] + 30, end[1] + 12))
    yield from gui.press("Z", end[0] + 30, end[1] + 12)
    yield from gui.let_go(end[0] + 30, end[1] + 12)
    shift = joint("right_hand", 38) - place
    assert gap(shift[:2], 0) < MM and shift[2] > 0.05 and len(state()[0]["Right Hand"]["location", 0]) == 1
    yield from gui.press("X", *gui.pixel_of(joint("right_hand", 38)))
    assert not curves(rig().lmaik.right_hand)["location", 0].keyframe_points and state()[0]["Hero"] == before[0]["Hero"]


def drag_a_footprint():
    record, before = record_of(rig().lmaik.action), state()
    first, *_, grab, last = (
        mark
        for mark in module("addon.ui.overlay").marks(record, record.trace)
        if mark[:2] == ("footprint", "right_foot")
    )
    shift = np.array([-0.12, -0.1, 0])
    start, end = gui.pixel_of(grab.point), gui.pixel_of(grab.point + shift)
    yield from gui.drag(*start, end[0] - start[0], end[1] - start[1])
    assert gap(joint("right_foot", grab.frame), grab.point + shift) < 0.03
    assert all(gap(joint("right_foot", mark.frame), mark.point) < 0.02 for mark in (first, last))
    yield from undo_to(before)


def drag_a_block():
    def raised():
        return int(np.flatnonzero(heads(rig(), ["right_hand"], range(1, 120))[:, 0, 2] > 1.45)[0])

    with gui.in_viewport():
        bpy.ops.lmaik.add_move("EXEC_DEFAULT", True, name="wave", frame_start=11, frame_end=71, part="UPPER")
    before, first = state(), raised()
    yield from gui.raise_timeline()
    for frame, by, expected in ((40, 20, (31, 91)), (71, 30, (11, 101))):
        (x, y), (to, _) = gui.timeline_pixel(frame, block=0), gui.timeline_pixel(frame + by)
        yield from gui.drag(x, y, to - x)
        (span,) = state()[1]
        assert span == expected, f"the move is on {span}"
        assert rig().lmaik.frame_end == span[1] and raised() > first + 2, f"the hand rises on {raised()}, not {first}"
        yield from undo_to(before)
    yield from gui.hold((x, y), (to, y))
    yield from gui.press("ESC", to, y)
    yield from gui.let_go(to, y)
    assert state() == before


def take_a_variation():
    before = state()
    with gui.in_viewport():
        bpy.ops.lmaik.variations(kind="PRESETS")
        bpy.ops.screen.animation_cancel()
        item = module("addon.ui.variations").shown_variations(bpy.context).items[2]
    yield from gui.wait()
    yield from gui.press("LEFTMOUSE", *gui.pixel_of(item.joints[bpy.context.scene.frame_current - 1, 0]))
    assert rig().lmaik.preset == item.value and state() != before
    yield from undo_to(before)


def steps():
    bpy.context.preferences.system.viewport_aa = "OFF"  # software drawing is slow
    with gui.in_viewport():
        bpy.data.batch_remove(bpy.data.objects)
        make_rig()
        bpy.ops.lmaik.setup()
        set_keys(rig(), walk_keys(2.4))
        bpy.ops.lmaik.bake()
        rig().lmaik.ghosts, space = "AROUND", gui.viewport().spaces.active
        space.overlay.show_floor, space.region_3d.view_rotation = False, Euler((1.1, 0, -1.4)).to_quaternion()
        space.region_3d.view_location, space.region_3d.view_distance = (0, -1.2, 0.8), 5
        bpy.ops.ed.undo_push()
    yield from gui.wait(10)
    yield from gui.press_in_viewport("ESC")  # closes the splash screen
    for part in (drag_a_path, drag_a_footprint, drag_a_block, take_a_variation):
        yield from part()


gui.run(steps())
