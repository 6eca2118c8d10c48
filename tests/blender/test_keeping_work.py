"""No everyday step loses a take: Live answers edits, and nothing else."""

from pathlib import Path

import bpy
import pytest
from scenes import (
    EFFECTORS,
    MM,
    activate,
    add_clip,
    add_empty,
    bring_in,
    contents,
    gap,
    heads,
    key,
    key_miss,
    module,
    play_action,
    reopen,
    reset,
    scene_state,
    select_only,
    take_contents,
    update,
)


def press_x(objects):
    select_only(*objects)
    bpy.ops.object.delete()


def unlink(objects):
    for obj in objects:
        obj.users_collection[0].objects.unlink(obj)


def remove(objects):
    bpy.data.batch_remove(objects)


@pytest.mark.parametrize("targets", [EFFECTORS, ["left_foot"]], ids=["all", "one"])
@pytest.mark.parametrize("lose", [press_x, unlink, remove])
def test_a_take_outlives_its_empties_and_gets_them_back(two_takes, tmp_path, drawn, lose, targets):
    before = take_contents(two_takes)
    lose([getattr(two_takes.lmaik, target) for target in targets])
    activate(two_takes)
    two_takes.lmaik.vertical = 0.1
    assert take_contents(two_takes) == before
    rig = reopen(tmp_path)
    for index in (0, 1):
        rig.lmaik.take_index, rig.lmaik.pace = index, 0.9
        assert take_contents(rig) == before
        assert "Left Foot" in drawn("LMAIK_PT_main") and "lmaik.restore" in drawn("LMAIK_PT_main")
        rig.lmaik.pace = 0.5
    rig.lmaik.vertical = 0.8
    bpy.ops.lmaik.restore()
    for index in (1, 0):
        rig.lmaik.take_index = index
        assert "missing" not in drawn("LMAIK_PT_main")
        bpy.ops.lmaik.bake()
    assert take_contents(rig) == before and len(bpy.context.scene.objects) == 5


def test_a_free_empty_is_no_loss(walking):
    before = take_contents(walking)
    remove([walking.lmaik.left_hand])
    assert take_contents(walking) == before
    walking.lmaik.vertical = 0.1
    assert take_contents(walking) != before


def test_baking_without_an_empty_keeps_the_earlier_take_and_the_keys(two_takes, tmp_path, drawn):
    before, keys = take_contents(two_takes), contents(two_takes.lmaik.right_hand.animation_data.action)
    remove([two_takes.lmaik.right_hand])
    bpy.ops.lmaik.bake()
    assert "missing" not in drawn("LMAIK_PT_main") and take_contents(two_takes)["Reach"] != before["Reach"]
    reopen(tmp_path)
    assert contents(bpy.data.actions["Reach Earlier"]) == before["Reach"] and keys in map(contents, bpy.data.actions)


def test_baking_with_no_empties_left_is_refused(walking):
    remove([getattr(walking.lmaik, effector) for effector in EFFECTORS])
    before = scene_state()
    with pytest.raises(RuntimeError, match="Left Foot and Right Foot are missing; press Restore"):
        bpy.ops.lmaik.bake()
    assert scene_state() == before


def test_clearing_an_empties_field_is_an_edit(two_takes):
    before = take_contents(two_takes)
    two_takes.lmaik.right_hand = None
    assert take_contents(two_takes) != before


@pytest.mark.parametrize("lose", [press_x, remove])
def test_a_deleted_prop_is_a_loss_and_a_renamed_or_dropped_one_is_not(two_takes, drawn, lose):
    rig, cup, tray = two_takes, add_empty("Mug", (0, 0, 0.1)), add_empty("Tray", (0, 0, 0.1))
    rig.lmaik.right_hand.parent, cup.parent = cup, tray
    before = take_contents(rig)
    cup.name = "Cup"
    assert take_contents(rig) == before
    cup.parent = None
    assert "missing" not in drawn("LMAIK_PT_main") and take_contents(rig) != before
    before = take_contents(rig)
    lose([cup])
    activate(rig).lmaik.vertical = 0.1
    assert take_contents(rig) == before and "'Cup' is missing" in drawn("LMAIK_PT_main")
    bpy.ops.lmaik.restore()
    assert (take_contents(rig) != before) == (lose is press_x)


@pytest.mark.parametrize("how", ["append", "link", "override"])
def test_bringing_a_character_into_another_file_rewrites_nothing(two_takes, tmp_path, bakes, how):
    before, poses = take_contents(two_takes), heads(two_takes)
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "cast.blend"))
    reset()
    bpy.context.scene.render.fps = 60
    rig = bring_in(tmp_path / "cast.blend", "Cast", how)
    assert take_contents(rig) == before and gap(heads(rig), poses) < 1e-6
    assert rig.lmaik.left_foot in bpy.context.scene.objects.values()
    rig = reopen(tmp_path)
    if how != "link":
        rig.lmaik.take_index = 0
        assert key_miss(rig) < MM
    assert take_contents(rig) == before and not bakes and not module("addon.live.watch").problem(rig)


def test_an_override_has_takes_of_its_own(two_takes, tmp_path):
    library = take_contents(two_takes)
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "cast.blend"))
    reset()
    rig = bring_in(tmp_path / "cast.blend", "Cast", "override")
    rig.lmaik.take_index = 0
    rig.lmaik.vertical = 0.2
    with pytest.raises(RuntimeError, match="comes from the linked file"):
        bpy.ops.lmaik.remove_take()
    bpy.ops.lmaik.new_take(name="Local", copy=True)
    key(rig.lmaik.right_hand, "location", {25: (-0.3, -1.3, 1.3)})
    before = take_contents(rig)
    assert before["Reach"] == library["Reach"] and library["Take"] != before["Take"] != before["Local"]
    for _ in range(2):
        rig = reopen(tmp_path)
        for index, vertical in ((0, 0.2), (2, 0.2), (1, 0.8)):
            rig.lmaik.take_index = index
            assert rig.lmaik.vertical == pytest.approx(vertical) and key_miss(rig) < MM
            bpy.ops.lmaik.bake()
        assert take_contents(rig) == before


@pytest.mark.parametrize("release", ["0.1", "0.2"])
@pytest.mark.parametrize("link", [False, True])
def test_an_earlier_character_arrives_without_its_empties_and_keeps_its_take(release, link, tmp_path):
    path = str(Path(__file__).parent / "fixtures" / f"release-{release}.blend")
    with bpy.data.libraries.load(path, link=link) as (_, wanted):
        wanted.objects = ["Hero"]
    bpy.context.scene.collection.objects.link(rig := wanted.objects[0])
    before = contents(rig.lmaik.action)
    if link:
        rig = rig.override_create(remap_local_usages=True)
        rig.override_library.is_system_override = False
    activate(rig).lmaik.live = True
    rig.lmaik.horizontal = 0.9
    assert take_contents(rig) == {"Take": before}
    bpy.ops.lmaik.restore()
    assert take_contents(rig) == {"Take": before}
    bpy.ops.lmaik.bake()
    rig = reopen(tmp_path)
    assert gap(heads(rig, ["right_hand"], [25]), rig.lmaik.right_hand.matrix_world.translation) < MM


def test_edits_that_were_saved_with_live_off_are_not_baked_on_opening(walking, tmp_path, bakes):
    walking.lmaik.live, walking.lmaik.vertical = False, 0.1
    rig = reopen(tmp_path)
    add_empty()
    update()
    assert not bakes
    rig.lmaik.live = True
    assert bakes


def test_a_take_that_is_chosen_while_out_of_date_says_so(two_takes, drawn):
    settings, before = two_takes.lmaik, take_contents(two_takes)
    settings.live, settings.use_floor, settings.take_index = False, True, 0
    settings.live, settings.take_index = True, 1
    assert take_contents(two_takes) == before and "older than its keys" in drawn("LMAIK_PT_main")


def test_the_frame_rate_is_an_edit_only_when_it_is_changed(walking, bakes):
    other = bpy.data.scenes.new("Render")
    other.render.fps = 60
    other.collection.children.link(bpy.data.collections["Cast"])
    for _ in range(2):
        walking.update_tag()
        other.view_layers[0].update()
    assert not bakes
    bpy.context.scene.render.fps = 30
    walking.update_tag()
    update()
    assert bakes == [1]


@pytest.mark.parametrize(("name", "protected"), [("Walk FINAL", True), ("Walk FINAL", False), ("Hero LMA-IK", True)])
@pytest.mark.parametrize("playing", [None, "Idle"])
def test_a_take_that_was_set_aside_is_never_baked_over(walking, tmp_path, name, protected, playing):
    final, before = walking.lmaik.action, contents(walking.lmaik.action)
    final.name, final.use_fake_user = name, protected
    play_action(walking, None)
    if playing:
        add_clip(walking, playing)
    bpy.ops.lmaik.bake()
    walking.lmaik.vertical = 0.1
    rig = reopen(tmp_path)
    assert contents(bpy.data.actions[name]) == before != contents(rig.lmaik.action)


def test_an_action_that_was_picked_from_another_take_is_left_alone(two_takes):
    before = take_contents(two_takes)
    play_action(two_takes, two_takes.lmaik.takes[0].action)
    two_takes.lmaik.pace = 0.9
    bpy.ops.lmaik.bake()
    assert take_contents(two_takes)["Take"] == before["Take"] and key_miss(two_takes) < MM


def test_a_library_that_has_changed_rewrites_no_take_on_opening(two_takes, tmp_path, bakes):
    cast, shot = str(tmp_path / "cast.blend"), str(tmp_path / "shot.blend")
    bpy.ops.wm.save_as_mainfile(filepath=cast)
    reset()
    rig = bring_in(cast, "Cast", "override")
    rig.lmaik.vertical = 0.2
    bpy.ops.lmaik.new_take(name="Local", copy=True)
    before = take_contents(rig)
    bpy.ops.wm.save_as_mainfile(filepath=shot)

    bpy.ops.wm.open_mainfile(filepath=cast)
    rig = select_only(bpy.data.objects["Hero"])
    rig.lmaik.live = False
    bpy.ops.object.mode_set(mode="EDIT")
    rig.data.edit_bones.new("Cape").tail = (0, 1, 0)
    bpy.ops.object.mode_set(mode="OBJECT")
    rig.lmaik.live = True
    bpy.ops.lmaik.new_take(name="Later")
    bpy.ops.wm.save_mainfile()
    bakes.clear()

    bpy.ops.wm.open_mainfile(filepath=shot)
    rig = bpy.context.scene.objects["Hero"]
    update()
    add_empty()
    after = take_contents(rig)
    assert not bakes and (after["Local"], after["Reach"]) == (before["Local"], before["Reach"])
    assert rig.lmaik.takes[rig.lmaik.take_index].name == "Local" and key_miss(rig) < MM


def test_a_full_copy_of_the_scene_shares_no_take(two_takes):
    before = take_contents(two_takes)
    bpy.ops.scene.new(type="FULL_COPY")
    twin = select_only(next(obj for obj in bpy.context.scene.objects if obj.type == "ARMATURE"))
    for index in (0, 1):
        twin.lmaik.take_index = index
        key(twin.lmaik.left_foot, "location", {15: (0.2, -0.3, 0.2)})
        assert take_contents(twin) != before
    bpy.context.window.scene = bpy.data.scenes[0]
    for index in (0, 1):
        activate(two_takes).lmaik.take_index = index
        bpy.ops.lmaik.bake()
    assert take_contents(two_takes) == before


def test_deleting_the_action_of_an_empty_is_a_loss(walking, drawn):
    before = take_contents(walking)
    bpy.data.actions.remove(walking.lmaik.left_foot.animation_data.action)
    walking.lmaik.vertical = 0.1
    assert take_contents(walking) == before and "Left Foot's action is missing" in drawn("LMAIK_PT_main")
    bpy.ops.lmaik.bake()
    assert "missing" not in drawn("LMAIK_PT_main") and before["Take"] in map(contents, bpy.data.actions)


@pytest.mark.parametrize("use", ["replaced", "joined", "clip", "manner_clip", "base", "poses", "keyed from"])
def test_an_action_that_was_stopped_or_pointed_at_outlives_a_save(walking, tmp_path, use):
    settings, clip = walking.lmaik, add_clip(walking, "Mine", 0.1)
    kept = contents(clip)
    if use in {"clip", "manner_clip", "base", "poses"}:
        setattr(settings, use, clip)
        play_action(walking, settings.action)
        setattr(settings, use, None)
    elif use == "keyed from":
        bpy.ops.lmaik.keys_from_action()
    else:
        settings.clip = clip if use == "joined" else None
        bpy.ops.lmaik.bake()
    if use == "joined":
        bpy.ops.lmaik.join()
    bpy.ops.lmaik.remove_take()
    reopen(tmp_path)
    assert contents(bpy.data.actions["Mine"]) == kept
