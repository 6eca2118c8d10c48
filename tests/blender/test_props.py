"""Targets that go with the body, and props that are picked up and put down."""

import bpy
import numpy as np
import pytest
from mathutils import Matrix
from scenes import (
    BODY,
    MM,
    activate,
    add_clip,
    bring_in,
    gap,
    heads,
    key,
    make_rig,
    matrices,
    module,
    push_down,
    record_of,
    reopen,
    reset,
    scene_state,
    select_only,
    set_keys,
    update,
    walk_keys,
)

TABLE, SHELF = (-0.25, -0.45, 0.95), (0.05, -0.45, 1.25)
FRAMES = range(1, 101, 3)


def add_prop(rig, name="Cup", place=TABLE, size=(0.07, 0.07, 0.1)):
    bpy.ops.mesh.primitive_cube_add(size=1, location=place, scale=size)
    prop = bpy.context.object
    prop.name = name
    select_only(rig)
    return prop


def hang(child, parent, place, bone=""):
    child.parent, child.parent_type, child.parent_bone = parent, "BONE" if bone else "OBJECT", bone
    update()
    child.matrix_world = Matrix.Translation(place)
    update()


def carry(prop, first=25, last=70, location=SHELF, **options):
    bpy.context.scene.frame_set(first)
    bpy.ops.lmaik.pick_up(prop=prop.name, **options)
    bpy.context.scene.frame_set(last)
    bpy.ops.lmaik.put_down(prop=prop.name, location=location)
    return prop


def worlds(obj, frames):
    return np.array([bpy.context.scene.frame_set(frame) or obj.matrix_world.copy() for frame in frames])


def place(obj, frame):
    return worlds(obj, [frame])[0, :3, 3]


def slip(rig, prop, hand, frames):
    """How much the prop's matrix changes, as the hand sees it."""
    return np.ptp(np.linalg.inv(matrices(rig, [hand], frames)[:, 0]) @ worlds(prop, frames), axis=0).max()


@pytest.mark.builds
@pytest.mark.parametrize("role", ["chest", "head", "right_hand"])
def test_an_empty_under_an_own_bone_is_met_and_a_second_bake_changes_nothing(walking, role):
    empty, rifle = walking.lmaik.left_hand, add_prop(walking, "Rifle")
    walking.lmaik.live = False
    set_keys(walking, {"right_hand": {1: (-0.1, -0.25, 1.2), 50: (-0.1, -2.25, 1.2)}})
    bpy.ops.lmaik.bake()
    hang(rifle, walking, (0, -0.3, 1.25), getattr(walking.lmaik.bones, role))
    hang(empty, rifle, (0.12, -0.3, 1.3))
    walking.lmaik.preset = "sadness"
    bpy.ops.lmaik.bake()
    first = heads(walking, BODY, FRAMES[:17])
    assert gap(heads(walking, ["left_hand"], FRAMES[:17])[:, 0], worlds(empty, FRAMES[:17])[:, :3, 3]) < 2 * MM
    assert not record_of(walking.lmaik.action).misses
    bpy.ops.lmaik.bake()
    assert gap(heads(walking, BODY, FRAMES[:17]), first) == 0


def test_a_control_of_a_control_rig_carries_a_hand(rigify):
    bpy.ops.lmaik.setup()
    hang(rigify.lmaik.right_hand, rigify, (-0.12, -0.25, 1.65), "head")
    rigify.lmaik.preset = "sadness"
    bpy.ops.lmaik.bake()
    assert gap(heads(rigify, ["right_hand"], [30])[0, 0], place(rigify.lmaik.right_hand, 30)) < 3 * MM


@pytest.mark.builds
def test_a_prop_neither_jumps_nor_slips_after_any_change(standing):
    cup = carry(add_prop(standing))

    def check(first, last, home=TABLE):
        assert gap(place(cup, first - 1), home) < 0.1 * MM and gap(place(cup, first), home) < 0.1 * MM
        assert slip(standing, cup, "right_hand", range(first, last + 1, 5)) < 1e-4
        assert gap(place(cup, last), SHELF) < 2 * MM and gap(place(cup, last + 20), place(cup, last)) == 0
        assert gap(heads(standing, ["right_hand"], [first])[0, 0], home) < 0.16
        assert slip(standing, cup, "right_hand", [last, last + 24]) > 0.1 and standing.lmaik.frame_end == last + 24

    check(25, 70)
    standing.lmaik.preset = "fear"
    check(25, 70)
    bpy.ops.lmaik.retime(first=5, last=15, new_last=35)
    check(45, 90)
    cup.location.x += 0.1
    bpy.ops.lmaik.bake()
    check(45, 90, cup.location[:])


def test_a_control_rig_that_is_turned_and_scaled_carries_a_prop(rigify):
    rigify.location, rigify.rotation_euler, rigify.scale = (0.4, -0.4, 0), (0, 0, -1.5), [0.9] * 3
    update()
    bpy.ops.lmaik.setup()
    cup = carry(add_prop(rigify), location=(-0.1, -0.2, 1.1), hands="BOTH")
    assert gap(place(cup, 25), TABLE) < 0.1 * MM and gap(place(cup, 90), (-0.1, -0.2, 1.1)) < 3 * MM
    assert slip(rigify, cup, "left_hand", range(25, 71, 15)) < 3e-3


def test_moving_a_prop_is_an_edit_and_a_new_frame_is_none(standing):
    cup, read = carry(add_prop(standing)), module("addon.takes.reading").read_scene
    for frame in (1, 50, 90):
        bpy.context.scene.frame_set(frame)
        assert read(standing, bpy.context.scene) == record_of(standing.lmaik.action).reading
    cup.location.z += 0.1
    assert read(standing, bpy.context.scene) != record_of(standing.lmaik.action).reading


def test_both_hands_fetch_a_heavy_box_and_carry_it_away(standing):
    box, goal = add_prop(standing, "Box", (1.5, -1, 0.15), (0.4, 0.3, 0.3)), (-1, -2, 0.9)
    carry(box, 70, 170, goal, hands="BOTH")
    light = heads(standing, ["hips", "head"], [120])[0]
    standing.lmaik.carries[0].kilograms = 25
    assert gap(place(box, 190), goal) < 2 * MM and not record_of(standing.lmaik.action).misses
    assert max(slip(standing, box, hand, range(70, 171, 10)) for hand in ("left_hand", "right_hand")) < 2e-3
    assert gap(heads(standing, ["left_foot"], [1])[0, 0], (0.09, 0.015, 0.08)) < MM
    heavy, ahead = heads(standing, ["hips", "head"], [120])[0], (place(box, 120) - light[0]) * (1, 1, 0)
    assert (np.diff(heavy, axis=0) - np.diff(light, axis=0))[0] @ ahead / np.linalg.norm(ahead) < -0.02


def test_a_prop_is_taken_again_from_where_it_was_put(standing):
    cup = carry(carry(add_prop(standing)), 110, 150, TABLE, hands="LEFT")
    assert gap(place(cup, 110), place(cup, 109)) < 0.1 * MM and gap(place(cup, 109), SHELF) < 2 * MM
    assert slip(standing, cup, "left_hand", range(110, 151, 10)) < 1e-4 and gap(place(cup, 170), TABLE) < 3 * MM
    standing.lmaik.frame_start = 130
    assert gap(place(cup, 170), TABLE) < 3 * MM


@pytest.mark.parametrize("order", [1, -1])
def test_two_characters_hand_a_prop_to_and_fro_whichever_was_directed_first(standing, order):
    other, cup, far = make_rig(), add_prop(standing), (0.3, -0.8, 0.9)
    other.location.y, other.rotation_euler.z = -1.2, np.pi
    turns = [(standing, 25, 70, SHELF), (other, 110, 150, far), (standing, 190, 230, TABLE)]
    for rig, *turn in turns[::order]:
        update()
        select_only(rig)
        carry(cup, *turn)

    def check():
        for rig in (other, standing):  # as Live does in a window
            if module("addon.takes.reading").read_scene(rig, bpy.context.scene) != record_of(rig.lmaik.action).reading:
                select_only(rig)
                bpy.ops.lmaik.bake()
        for rig, first, last, goal in turns:
            assert gap(place(cup, first), place(cup, first - 1)) < MM and gap(place(cup, last + 9), goal) < 3 * MM
            assert gap(heads(rig, ["right_hand"], [first + 20])[0, 0], place(cup, first + 20)) < 0.16

    check()
    turns[0] = (standing, 25, 70, (-0.3, -0.6, 1.0))
    standing.lmaik.carries[order == -1].location = turns[0][-1]
    check()
    other.lmaik.carries[0].frame_start = 60
    assert "'Hero' still holds 'Cup' on frame 60" in module("addon.live.watch").problem(other)


def test_only_the_take_moves_only_its_own_prop(standing, capfd):
    cup = carry(add_prop(standing))
    bpy.context.scene.collection.objects.link(copy := cup.copy())
    update()
    assert cup.constraints and not copy.constraints
    add_clip(standing, "Other")
    standing.update_tag()
    update()
    assert gap(place(cup, 40), TABLE) < 1e-6
    bpy.ops.lmaik.bake()
    assert gap(place(cup, 90), SHELF) < 2 * MM
    bpy.ops.lmaik.restyle()
    assert "does not carry 'Cup'" in capfd.readouterr().out


def test_an_overridden_prop_follows_the_takes(walking, tmp_path):
    bpy.data.collections["Cast"].objects.link(carry(add_prop(walking)))
    goal = place(bpy.data.objects["Cup"], 90)
    bpy.ops.wm.save_as_mainfile(filepath=(path := str(tmp_path / "cast.blend")))
    reset()
    bring_in(path, "Cast", "override")
    bpy.ops.lmaik.new_take()
    settings = reopen(tmp_path).lmaik
    cup = settings.takes[0].carries[0].prop
    assert gap(place(cup, 90), TABLE) < 1e-6
    settings.take_index = 0
    assert gap(place(cup, 90), goal) < MM


def test_a_carry_that_goes_wrong_says_why(standing):
    cup, problem = carry(add_prop(standing)), module("addon.live.watch").problem
    key(cup, "location", {25: TABLE, 60: SHELF})
    bpy.ops.lmaik.bake()
    assert "'Cup' moves by itself" in record_of(standing.lmaik.action).get("notes", ())[0]
    standing.lmaik.carries[0].location = (np.nan, 0, 0)
    assert "The places of 'Cup' must be" in problem(standing)
    standing.lmaik.carries[0].location = SHELF
    hang(standing.lmaik.left_hand, cup, TABLE)
    with pytest.raises(RuntimeError, match="follows 'Cup', which the take picks up"):
        bpy.ops.lmaik.bake()


def test_a_cup_goes_to_the_lips_in_any_style_and_back_to_its_place(standing):
    bpy.ops.lmaik.add_move(name="drink", frame_start=45, frame_end=145)
    cup, seen = carry(add_prop(standing), 25, 170, TABLE), []
    for preset in ("neutral", "fear"):
        standing.lmaik.preset = preset
        seen.append((np.linalg.inv(matrices(standing, ["head"], [100])[0, 0]) @ worlds(cup, [100])[0])[:3, 3])
        wrist = heads(standing, ["right_hand"], range(1, 194))[:, 0]
        assert np.linalg.norm(np.diff(wrist, 2, axis=0), axis=1).max() < 0.06
    assert np.linalg.norm(seen[0]) < 0.2 and gap(*seen) < 2 * MM and gap(place(cup, 190), TABLE) < 2 * MM


def test_a_key_still_aims_a_move_beside_a_carry(standing):
    set_keys(standing, {"right_hand": {20: (-0.1, -0.55, 1.4)}})
    standing.lmaik.frame_end = 160
    bpy.ops.lmaik.add_move(name="punch", frame_start=10, frame_end=35)
    punch = heads(standing, ["right_hand"], range(10, 36))
    carry(add_prop(standing), 90, 130)
    assert gap(heads(standing, ["right_hand"], range(10, 36)), punch) < 5 * MM


def test_a_heavy_bag_hangs_from_one_hand(standing):
    bag = carry(add_prop(standing, "Bag", (-1, -1, 0.2), (0.15, 0.4, 0.4)), 70, 170, (1.5, -1, 0.2), kilograms=15)
    wrist, hips = heads(standing, ["right_hand", "hips"], [120])[0]
    assert place(bag, 120)[2] + 0.2 < wrist[2] < hips[2] and gap(place(bag, 190), (1.5, -1, 0.2)) < 2 * MM


def test_put_down_stands_a_prop_on_the_cursor(standing):
    cup, bpy.context.scene.cursor.location = add_prop(standing), SHELF
    bpy.context.scene.frame_set(25)
    bpy.ops.lmaik.pick_up(prop="Cup")
    standing.lmaik.frame_end = 100
    assert slip(standing, cup, "right_hand", [25, 100]) < 1e-4
    bpy.context.scene.frame_set(70)
    bpy.ops.lmaik.put_down()
    assert gap(place(cup, 90), np.add(SHELF, (0, 0, 0.05))) < 10 * MM


@pytest.mark.builds
def test_a_carry_belongs_to_its_take_and_is_exported(standing, tmp_path):
    carry(add_prop(standing))
    bpy.ops.lmaik.new_take(name="Idle")
    set_keys(standing, walk_keys(0))
    bpy.ops.lmaik.bake()
    rig, cup = reopen(tmp_path), bpy.data.objects["Cup"]
    assert not cup.constraints and gap(place(cup, 90), TABLE) < 1e-6
    bpy.ops.lmaik.export(filepath=str(tmp_path / "all.glb"), takes="ALL")
    rig.lmaik.take_index = 0
    assert gap(place(cup, 90), SHELF) < 2 * MM and not module("addon.live.watch").problem(rig)
    bpy.ops.lmaik.export(filepath=str(tmp_path / "one.glb"))
    bpy.ops.lmaik.remove_take()
    assert not cup.constraints and not cup.animation_data.drivers

    assert b"Cup_bone" in (tmp_path / "all.glb").read_bytes()
    reset()
    bpy.ops.import_scene.gltf(filepath=str(tmp_path / "one.glb"))
    assert gap(place(bpy.data.objects["Cup"], 90), SHELF) < 2 * MM


def test_a_prop_that_leads_a_hand_is_exported_and_a_rail_is_not(standing, tmp_path):
    rifle, rail = add_prop(standing, "Rifle"), add_prop(standing, "Rail", SHELF)
    key(rifle, "location", {1: TABLE, 50: SHELF})
    hang(standing.lmaik.right_hand, rifle, TABLE)
    hang(standing.lmaik.left_hand, rail, SHELF)
    bpy.ops.lmaik.export(filepath=str(tmp_path / "take.glb"))
    written = (tmp_path / "take.glb").read_bytes()
    assert b"Rifle" in written and b"Rail" not in written


def test_a_prop_keeps_time_with_a_strip_and_stays_with_the_original_character(standing):
    cup = carry(add_prop(standing))
    push_down(standing, 21)
    update()
    assert gap(place(cup, 44), TABLE) < 0.1 * MM and slip(standing, cup, "right_hand", [45, 70, 90]) < 1e-4
    select_only(standing)
    bpy.ops.object.duplicate()
    update()
    assert {one.target for one in cup.constraints} == {standing}


def test_a_deleted_prop_leaves_the_take_as_it_is(standing):
    cup = carry(add_prop(standing))
    before = heads(standing, BODY, [50])
    bpy.data.objects.remove(cup)
    update()
    assert module("addon.takes.inputs").describe_missing(standing, bpy.context.scene) == "'Cup' is missing"
    assert gap(heads(standing, BODY, [50]), before) == 0


def test_what_cannot_be_carried_is_refused(standing):
    carry(add_prop(standing))
    add_prop(standing, "Book")
    bpy.context.scene.frame_set(40)
    before, ops = scene_state(), bpy.ops.lmaik
    for operator, options, message in (
        (ops.pick_up, {"prop": "Mug"}, "no object 'Mug'"),
        (ops.pick_up, {"prop": standing.name}, "part of the character"),
        (ops.pick_up, {"prop": "Book", "hands": "BOTH"}, "'Cup' is still held on frame 40"),
        (ops.put_down, {"prop": "Book"}, "'Book' is not picked up"),
        (ops.mirror_take, {}, "cannot be mirrored"),
    ):
        with pytest.raises(RuntimeError, match=message):
            operator(**options)
    assert scene_state() == before and len(activate(standing).lmaik.carries) == 1
