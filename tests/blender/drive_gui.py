"""Run by test_gui.py in a Blender with a window: real clicks, drags and key presses. The folder to save in is last."""

import sys
from pathlib import Path

import bpy

HERE = Path(__file__).parent
sys.path += [str(HERE), str(HERE.parents[1])]

from scenes import MM, contents, gap, key, key_shot, make_rig, module, scene_state  # noqa: E402

from tools.in_blender import gui_driver as gui  # noqa: E402


def rig():
    return bpy.data.objects["Hero"]


def state():
    """The slider, the curves, and the pose on screen."""
    return rig().lmaik.vertical, contents(rig().lmaik.action), [bone.head[:] for bone in rig().pose.bones]


def drag_and_rest(x, y, distance):
    yield from gui.drag(x, y, distance)
    while module("addon.live.dragging").is_dragged(rig()):
        yield
    yield from gui.wait()


def drag_on_a_long_take(x, y):
    dragging = module("addon.live.dragging")
    with gui.in_viewport():
        rig().lmaik.frame_end = 300
        bpy.ops.ed.undo_push()
    yield from gui.wait()
    before, dragging._REST_SECONDS = state(), float("inf")
    yield from gui.drag(x, y, -100)
    glimpsed, dragging._REST_SECONDS = state(), 0
    assert glimpsed[1] == before[1] and gap(glimpsed[2], before[2]) > 10 * MM
    yield from gui.wait(10)
    baked = state()
    assert baked[1] != before[1] and gap(glimpsed[2], baked[2]) < gap(before[2], baked[2]) / 2
    for shift, expected in ((False, before), (True, baked)):
        yield from gui.press_in_viewport("Z", ctrl=True, shift=shift)
        assert state() == expected, f"a long take is wrong after {'redo' if shift else 'undo'}"


def is_working():
    return any(operator.bl_idname.startswith("LMAIK") for operator in gui.window().modal_operators)


def start(operator, **options):
    """As a button does. An export asks for its file first."""
    with gui.in_viewport():
        assert operator("INVOKE_DEFAULT", True, **options) == {"RUNNING_MODAL"}
    if "filepath" in options:
        yield from gui.wait(10)
        browser = bpy.context.window_manager.windows[-1]
        with bpy.context.temp_override(window=browser, area=browser.screen.areas[0]):
            bpy.ops.file.execute()
    elif "restyle_all" in operator.idname().lower():  # its dialog lists the clips first
        yield from gui.wait()
        yield from gui.press_in_viewport("RET")
    yield from gui.wait(2)
    assert is_working()


def wait_for_work():
    while is_working():
        yield
    yield from gui.wait()


def cancel_and_finish_long_work(folder):
    def everything():
        files = {path.name: path.read_bytes() for path in folder.iterdir()}
        return scene_state(), bpy.data.scenes.keys(), rig().lmaik.take_index, state(), files

    module("addon.ui.long_operator")._SLICE_SECONDS = 0.002  # so that short takes are long work
    folder.mkdir()
    (path := folder / "hero.fbx").write_text("an earlier export")
    export = bpy.ops.lmaik.export, {"filepath": str(path), "takes": "ALL"}
    rig().lmaik.clip = clip = rig().lmaik.action.copy()
    module("addon.takes.record").Record(clip).erase()
    yield from gui.wait()
    before = everything()
    reading = (getattr(bpy.ops.lmaik, name) for name in ("keys_from_action", "match_style", "restyle", "join"))
    for operator, options in (export, *((operator, {}) for operator in reading), (bpy.ops.lmaik.restyle_all, {})):
        yield from start(operator, **options)
        yield from gui.press_in_viewport("Z", ctrl=True)  # is held back
        assert is_working()
        yield from gui.press_in_viewport("ESC")
        assert not is_working() and everything() == before, f"wrong after cancelling {operator.idname()}"

    yield from start(bpy.ops.lmaik.match_style)
    with gui.in_viewport():
        bpy.ops.wm.save_mainfile()  # as from another window
    yield from gui.wait()
    assert not is_working() and everything() == before

    module("addon.ui.long_operator")._SLICE_SECONDS = 0.005
    yield from start(export[0], **export[1])
    yield from wait_for_work()
    assert path.read_bytes().startswith(b"Kaydara") and everything()[:-1] == before[:-1]
    path.unlink()
    with gui.in_viewport():
        assert export[0](**export[1]) == {"FINISHED"} and path.exists(), "a script must not have to wait"
    (unnamed := folder / "hero_Idle.bvh").write_text("an earlier export")
    yield from start(export[0], filepath=str(path.with_suffix(".bvh")), takes="ALL")
    yield from wait_for_work()
    assert unnamed.read_text() == "an earlier export" and len(list(folder.glob("*.bvh"))) == 1
    yield from gui.press("R", 0, 0)  # the question's Replace
    yield from wait_for_work()
    assert unnamed.read_text().startswith("HIERARCHY") and len(list(folder.glob("*.bvh"))) == 2

    yield from start(bpy.ops.lmaik.keys_from_action)
    yield from wait_for_work()
    assert rig().lmaik.take_index == 2 and rig().lmaik.action
    yield from gui.press_in_viewport("Z", ctrl=True)
    assert len(rig().lmaik.takes) == 2 and state() == before[3]


def steps():
    bpy.context.preferences.system.viewport_aa = "OFF"  # software drawing is slow
    yield from gui.open_sidebar()
    with gui.in_viewport():
        bpy.ops.object.select_all(action="SELECT")
        bpy.ops.object.delete()
        key_shot(make_rig())
        bpy.context.scene.frame_set(25)
        gui.viewport().spaces.active.overlay.show_floor = False
        bpy.ops.ed.undo_push()
    yield from gui.wait()
    (x, y), (_, last_y) = yield from gui.find_properties("vertical", "regularity")

    yield from gui.press("LEFTMOUSE", x, last_y - 50)
    assert rig().lmaik.action, "the click missed Bake"
    baked = state()
    yield from drag_and_rest(x, y, -70)
    dragged = state()
    assert dragged[0] < 0.4 and dragged[1] != baked[1] and gap(dragged[2], baked[2]) > 10 * MM

    # Grab the right hand's empty, move it and key it, as an animator would.
    with gui.in_viewport():
        bpy.ops.lmaik.select_target("EXEC_DEFAULT", True, target="right_hand")
    for name, distance in (("G", 0), ("Z", 0), ("RET", -12)):
        if name == "RET":  # the body follows while the empty is held
            yield from gui.move(x - 400, y - 200 + distance)
            yield from gui.wait(10)
            off = gap(rig().lmaik.right_hand.location, rig().pose.bones["RightHand"].head)
            assert off < gap(state()[2], dragged[2]) / 4, f"the hand is {off} from its held empty"
        yield from gui.press(name, x - 400, y - 200 + distance)
    yield from gui.wait()
    moved_to, dropped = rig().lmaik.right_hand.location.copy(), state()
    assert state()[:2] == dragged[:2] and gap(moved_to, rig().pose.bones["RightHand"].head) < 5 * MM  # with no key yet
    assert gap(state()[2], dragged[2]) > 20 * MM
    yield from gui.press_in_viewport("I")
    yield from gui.wait()
    keyed = state()
    assert gap(moved_to, rig().pose.bones["RightHand"].head) < MM

    undone = [dropped, dragged, dragged, baked]
    for shift, expected in [*((False, one) for one in undone), *((True, one) for one in (*undone[-2::-1], keyed))]:
        yield from gui.press_in_viewport("Z", ctrl=True, shift=shift)
        assert state() == expected, f"wrong after {'redo' if shift else 'undo'}"

    path = str(Path(sys.argv[-1], "gui.blend"))
    with gui.in_viewport():
        bpy.ops.wm.save_as_mainfile(filepath=path)
        bpy.ops.wm.open_mainfile(filepath=path)
    yield from gui.wait(10)
    assert state() == keyed
    yield from gui.open_sidebar()
    yield from drag_and_rest(x, y, 120)
    assert state()[0] > 0.6 and state()[1] != keyed[1]

    yield from drag_on_a_long_take(x, y)

    # A second take, and then a click on the first one in the list.
    first = state()
    yield from gui.open_panels("Takes")
    with gui.in_viewport():
        bpy.ops.lmaik.new_take("EXEC_DEFAULT", True, name="Idle")
        bpy.ops.lmaik.bake("EXEC_DEFAULT", True)
    yield from gui.wait()
    assert state()[0] == 0.5 and gap(rig().lmaik.right_hand.location, rig().pose.bones["RightHand"].head) < MM
    ((x, y),) = yield from gui.find_properties("take_index")
    yield from gui.press("LEFTMOUSE", x, y - 4)
    assert rig().lmaik.take_index == 0 and state() == first

    yield from cancel_and_finish_long_work(Path(sys.argv[-1], "exports"))

    # Any fault in drawing prints a traceback, which the test looks for.
    key(rig().lmaik.left_hand, "location", {25: (2, 0, 1.4)})  # out of reach, for the overlay to draw
    for panel in module("addon.ui.panels").SECTIONS:
        yield from gui.open_panels(panel.bl_label)


gui.run(steps())
