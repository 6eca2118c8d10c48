"""Live: the take follows the sliders and the keys, through undo and redo."""

import bpy
import pytest
from scenes import MM, add_clip, add_empty, contents, gap, heads, key, key_miss, module, reopen, update


def take():
    bpy.context.view_layer.update()
    return contents(bpy.data.objects["Hero"].animation_data.action)


def test_nothing_is_baked_before_the_first_bake_or_with_live_off(rig, bakes):
    rig.lmaik.vertical = 0.2
    assert rig.animation_data is None
    bpy.ops.lmaik.bake()
    rig.lmaik.live, rig.lmaik.vertical = False, 0.9
    before = take()
    assert not bakes
    rig.lmaik.live = True
    assert take() != before


@pytest.mark.parametrize(
    ("setting", "value"),
    [
        ("vertical", 0.1),
        ("horizontal", 0.9),
        ("pace", 0.9),
        ("regularity", 1),
        ("seed", 3),
        ("frame_end", 60),
        ("preset", "fear"),
    ],
)
def test_a_change_bakes_once_and_gives_what_bake_gives(baked, bakes, setting, value):
    before = take()
    setattr(baked.lmaik, setting, value)
    after = take()
    assert after != before and len(bakes) == 1
    bpy.ops.lmaik.bake()
    assert take() == after


def test_keying_an_empty_or_its_prop_rebakes(baked):
    key(baked.lmaik.right_hand, "location", {25: (-0.3, -0.3, 1.2)})
    bpy.context.view_layer.update()
    assert key_miss(baked) < MM
    baked.lmaik.right_hand.parent = prop = add_empty()
    bpy.context.view_layer.update()
    prop.location.z = 0.1
    bpy.context.view_layer.update()
    assert gap(heads(baked, ["right_hand"], [25]), (-0.3, -0.3, 1.3)) < MM


def test_playing_selecting_and_reopening_do_not_rebake(baked, bakes, tmp_path):
    key(baked.lmaik, "pace", {1: 0.1, 50: 0.9})
    baked.lmaik.left_hand.constraints.new("CHILD_OF").target = prop = add_empty()
    key(prop, "location", {1: (0, 0, 0), 50: (0, 0, 0.1)})
    take()  # playing the scene from inside this update could crash Blender
    bpy.ops.lmaik.bake()
    bakes.clear()
    for frame in (5, 20, 44):
        bpy.context.scene.frame_set(frame)
        add_empty().select_set(True)
        take()
    baked.lmaik.pace = 0.3  # a keyed slider is being dragged to its next key, and must stay there
    baked.lmaik.right_hand.location.x += 0.1
    take()
    assert baked.lmaik.pace == pytest.approx(0.3)
    reopen(tmp_path).update_tag()
    take()
    assert not bakes


def test_live_waits_while_another_action_plays(baked, drawn):
    clip = add_clip(baked, "Other")
    before = contents(clip)
    baked.lmaik.vertical = 0.1
    assert take() == before
    assert "Another action is playing" in drawn("LMAIK_PT_main")


def test_a_failure_is_shown_and_not_retried(baked, bakes, drawn):
    before = take()
    baked.lmaik.frame_end = 50
    baked.lmaik.frame_start = 99
    for _ in range(3):
        baked.update_tag()
        assert take() == before
    assert len(bakes) == 1 and "before the first" in drawn("LMAIK_PT_main")
    baked.lmaik.frame_start = 1
    assert "before the first" not in drawn("LMAIK_PT_main")


def test_undo_and_redo_bring_back_each_take(baked):
    takes = [take()]
    bpy.ops.ed.undo_push()
    baked.lmaik.vertical = 0.1
    bpy.ops.ed.undo_push()
    takes.append(take())
    key(baked.lmaik.right_hand, "location", {25: (-0.3, -0.3, 1.2)})
    bpy.ops.ed.undo_push()  # before Live has seen the key, as in the interface
    takes.append(take())
    assert takes[0] != takes[1] != takes[2]
    for step, expected in (("undo", 1), ("undo", 0), ("redo", 1), ("redo", 2), ("undo", 1)):
        getattr(bpy.ops.ed, step)()
        assert take() == takes[expected]


@pytest.mark.parametrize("exporter", ["fbx", "gltf"])
def test_a_stock_export_does_not_disturb_the_take(baked, bakes, tmp_path, exporter):
    before = take()
    getattr(bpy.ops.export_scene, exporter)(filepath=str(tmp_path / "take"))
    assert take() == before and not bakes


def test_a_scene_that_only_shows_the_rig_does_not_rebake_it(baked, bakes):
    other = bpy.data.scenes.new("Render")
    other.render.fps = 60
    other.collection.objects.link(baked)
    other.view_layers[0].update()
    assert not bakes


@pytest.mark.parametrize("over_a_clip", [False, True])
def test_the_frame_on_screen_shows_a_bake_at_once(walking, over_a_clip):
    if over_a_clip:
        bpy.ops.lmaik.restyle()
    bpy.context.scene.frame_set(25)
    walking.lmaik.vertical = 0.1
    bpy.context.view_layer.update()
    seen = [bone.head[:] for bone in walking.pose.bones]
    bpy.context.scene.frame_set(25)
    assert seen == [bone.head[:] for bone in walking.pose.bones]


def test_the_driver_of_a_slider_and_what_it_reads_are_edits_and_a_new_frame_is_none(baked, bakes):
    dial, driver = add_empty("Dial"), baked.driver_add("lmaik.vertical").driver
    dial["mood"], driver.expression = 0.5, "mood + height"
    for name, path in (("mood", '["mood"]'), ("height", "location.z")):
        variable = driver.variables.new()
        variable.name, variable.targets[0].id, variable.targets[0].data_path = name, dial, path
    watch, scene = module("addon.live.watch"), bpy.context.scene

    def key_the_mood():
        for frame, dial["mood"] in ((1, 0.9), (50, 0.1)):
            dial.keyframe_insert('["mood"]', frame=frame)

    edits = (
        lambda: setattr(driver, "expression", "mood + height / 2"),
        lambda: setattr(dial, '["mood"]', 0.2),
        lambda: setattr(dial, "location", (0, 0, 0.2)),
        key_the_mood,
    )
    for count, edit in enumerate(edits, 1):
        with watch.suspended():  # as in a window, where Live waits for a timer and can then play the scene
            edit()
            dial.update_tag()
            update()
        for frame in (10, 30):
            watch.refresh(scene, baked)
            scene.frame_set(frame)
        assert len(bakes) == count and not watch.problem(baked)
