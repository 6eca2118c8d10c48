"""Other hierarchies, constraints and ways of moving a rig; and rigs that cannot be used."""

import bpy
import numpy as np
import pytest
from humanoid import both, human, with_root, without
from mathutils import Matrix, Vector
from scenes import (
    BODY,
    EFFECTORS,
    LIMBS,
    MM,
    activate,
    add_clip,
    add_empty,
    bake_and_miss,
    bake_same_shot,
    curves,
    gap,
    heads,
    key,
    key_miss,
    key_shot,
    keyed_bones,
    make_rig,
    play_action,
    reopen,
    reset,
    rest_head,
    scene_state,
    set_keys,
    turns,
)


def thighs_under_the_spine(bones):
    bones["LeftUpLeg"][0] = bones["RightUpLeg"][0] = "Spine"


def pelvis_beside_the_spine(bones):
    bones["Pelvis"] = ["Hips", Vector((0, 0, 0.96)), Vector((0, 0, 0.9))]
    bones["LeftUpLeg"][0] = bones["RightUpLeg"][0] = "Pelvis"


def several_roots(bones):
    bones["Spine"][0] = None
    bones["Prop"] = [None, Vector((1, 0, 0)), Vector((1, 0, 1))]


def decoy_bones(bones):
    bones["ik_foot_root"] = [None, Vector(), Vector((0, 0, 0.1))]
    for side in ("Left", "Right"):
        for part in ("Foot", "Hand"):
            bones[f"ik_{part.lower()}_{side[0].lower()}"] = ["ik_foot_root", *bones[side + part][1:]]


def bare(bones):
    without(bones, "Neck", *both("Shoulder", "ToeBase", "HandIndex1"))


def split(bones, name):
    _, head, tail = bones[name]
    for bone in bones.values():
        bone[0] = f"{name}.001" if bone[0] == name else bone[0]
    bones[name][2] = (head + tail) / 2
    bones[f"{name}.001"] = [name, (head + tail) / 2, tail]


def five_spine_bones(bones):
    split(bones, "Spine")
    split(bones, "Spine1")


def limbs_in_two(bones):
    for name in both("Arm", "ForeArm", "UpLeg", "Leg"):
        split(bones, name)


def twist_bones(bones):
    for name in both("Arm", "ForeArm", "UpLeg"):
        bones[f"{name}Twist"] = [name, (bones[name][1] + bones[name][2]) / 2, bones[name][2]]


def big_head_and_short_limbs(bones):
    for bone in bones.values():
        bone[1:] = [
            Vector((x if abs(x) < 0.2 else x / abs(x) * (0.1 + abs(x) / 2), y, z / 3 if z < 0.92 else z - 0.6))
            for x, y, z in bone[1:]
        ]
    bones["Head"][2].z += 0.6


@pytest.mark.parametrize(
    "change",
    [
        thighs_under_the_spine,
        pelvis_beside_the_spine,
        several_roots,
        decoy_bones,
        bare,
        five_spine_bones,
        limbs_in_two,
        twist_bones,
        big_head_and_short_limbs,
    ],
)
def test_other_hierarchies_and_proportions_bake(change):
    bones = human()
    change(bones)
    rig = make_rig(bones)
    key_shot(rig)
    mapped = [getattr(rig.lmaik.bones, role) for role in LIMBS]
    assert mapped == [
        side + part for side in ("Left", "Right") for part in ("Arm", "ForeArm", "Hand", "UpLeg", "Leg", "Foot")
    ]
    assert bake_and_miss(rig) < MM
    feet = heads(rig, EFFECTORS[2:])
    assert gap(feet[:, 0], rest_head(rig, "left_foot")) < MM
    assert feet[..., 2].min() > rest_head(rig, "left_foot")[2] - MM
    assert not [name for name in keyed_bones(rig) if name.startswith(("ik_", "Prop"))]


def test_a_missing_hand_is_the_end_of_the_forearm(plain):
    rig = make_rig(without(human(), *both("HandIndex1", "Hand")))
    bpy.ops.lmaik.setup()
    assert gap(rig.lmaik.left_hand.location, rig.data.bones["LeftForeArm"].tail_local) < MM
    set_keys(rig, plain[0])
    bpy.ops.lmaik.bake()
    bpy.context.scene.frame_set(25)
    assert gap(rig.pose.bones["RightForeArm"].tail, plain[0]["right_hand"][25]) < MM


@pytest.mark.parametrize(("bone", "kind"), [("LeftForeArm", "DAMPED_TRACK"), ("Head", "COPY_ROTATION")])
def test_a_constraint_that_would_override_the_bake_is_named(rig, bone, kind):
    constraint = rig.pose.bones[bone].constraints.new(kind)
    constraint.name, constraint.target = "Grip", add_empty()
    with pytest.raises(RuntimeError, match=f"constraint 'Grip' on bone '{bone}'"):
        bpy.ops.lmaik.bake()
    constraint.enabled = False
    assert bake_and_miss(rig) < MM


def test_twist_bones_that_nothing_drives_share_the_twist_of_a_palm_that_turns_over():
    bones = human()
    for limb in ("RightArm", "RightForeArm"):
        _, head, tail = bones[limb]
        bones[f"{limb}Twist01"] = [limb, head, head.lerp(tail, 0.5)]
        bones[f"{limb}Twist02"] = [f"{limb}Twist01", head.lerp(tail, 0.5), tail]
        bones[f"{limb}Socket"] = [limb, head.lerp(tail, 0.5), tail]
    rig = make_rig(bones)
    bpy.ops.lmaik.setup()
    set_keys(rig, {"right_hand": {1: (-0.66, -0.05, 1.4)}})
    rig.lmaik.right_hand_use_rotation = True
    key(rig.lmaik.right_hand, "rotation_euler", {1: (0, 0, 0), 50: (-2.6, 0, 0)})
    bpy.ops.lmaik.bake()

    def twist(name, under):
        """Degrees about the limb, which lies along X at rest."""
        above, own = turns(rig, [under, name], [50])[0]
        turn = Matrix(above.T @ own).to_quaternion()
        return np.degrees(2 * np.arctan(turn.x / turn.w))

    wrist, shoulder = twist("RightHand", "RightForeArm"), twist("RightShoulder", "RightArm")
    assert abs(wrist) > 30
    shares = [twist(f"{limb}{part}", limb) for limb in ("RightArm", "RightForeArm") for part in ("Twist01", "Twist02")]
    assert shares == pytest.approx([shoulder, shoulder / 2, 0, wrist / 2], abs=2)
    assert not [name for name in keyed_bones(rig) if "Socket" in name]


def test_helper_bones_keep_their_drivers_and_constraints():
    bones = human()
    twist_bones(bones)
    rig = make_rig(bones)
    constraint = rig.pose.bones["LeftForeArmTwist"].constraints.new("COPY_ROTATION")
    constraint.target, constraint.subtarget = rig, "LeftHand"
    rig.pose.bones["LeftArmTwist"].driver_add("location", 1).driver.expression = "0.02"
    key_shot(rig)
    assert bake_and_miss(rig) < MM
    assert not [name for name in keyed_bones(rig) if name in ("LeftForeArmTwist", "LeftArmTwist")]
    assert rig.pose.bones["LeftArmTwist"].location.y == pytest.approx(0.02)
    assert gap(rig.pose.bones["LeftForeArmTwist"].y_axis, rig.pose.bones["LeftHand"].y_axis) < 1e-4


@pytest.mark.parametrize("how", ["object", "parent", "root", "constrained root"])
def test_keys_are_met_while_something_else_moves_the_rig(plain, how):
    rig = make_rig(with_root(human()))
    bake_same_shot(rig, plain[0])
    for effector in EFFECTORS:
        getattr(rig.lmaik, effector).parent = None  # leaves the keys in the world
    mover = {"object": rig, "root": rig.pose.bones["Root"]}.get(how) or add_empty()
    if how == "parent":
        rig.parent = mover
    if how == "constrained root":
        rig.pose.bones["Root"].constraints.new("COPY_TRANSFORMS").target = mover
    mover.rotation_mode = "XYZ"
    key(mover, "location", {1: (0, 0, 0), 50: (1, -2, 0.3)})
    key(mover, "rotation_euler", {1: (0, 0, 0), 50: (0.2, 0, 1)})
    bpy.ops.lmaik.bake()
    assert gap(heads(rig, BODY), plain[1]) < MM


def test_a_keyed_object_does_not_jump_when_its_clip_is_replaced(tmp_path):
    rig = make_rig()
    clip = add_clip(rig, "Biped")
    key(rig, "location", {1: (1, 2, 0), 20: (4, 2, 0)})
    key(rig, "rotation_euler", {1: (0, 0, 1), 20: (0.2, 0, 2)})
    bpy.context.scene.frame_set(1)
    key_shot(rig)
    assert bake_and_miss(rig) < MM
    assert gap(rig.location, (1, 2, 0)) < 1e-6
    play_action(rig, clip)
    bpy.context.scene.frame_set(20)
    play_action(rig, rig.lmaik.action)
    assert key_miss(reopen(tmp_path)) < MM


@pytest.mark.builds
def test_a_linked_character_bakes_once_it_is_overridden(tmp_path):
    add_clip(make_rig(), "Imported")
    library = str(tmp_path / "library.blend")
    bpy.ops.wm.save_as_mainfile(filepath=library)
    reset()
    with bpy.data.libraries.load(library, link=True) as (_, wanted):
        wanted.objects = ["Hero"]
    bpy.context.scene.collection.objects.link(linked := wanted.objects[0])
    activate(linked)
    with pytest.raises(RuntimeError, match="Library Override"):
        bpy.ops.lmaik.setup()
    rig = linked.override_hierarchy_create(bpy.context.scene, bpy.context.view_layer, do_fully_editable=True)
    key_shot(rig)
    rig.lmaik.vertical = 0.2
    assert bake_and_miss(rig) < MM
    rig = reopen(tmp_path)
    assert (rig.lmaik.vertical, rig.lmaik.bones.hips) == (pytest.approx(0.2), "Hips")
    assert key_miss(rig) < MM
    actions = len(bpy.data.actions)
    assert bake_and_miss(rig) < MM
    assert len(bpy.data.actions) == actions and curves(rig)


def quadruped():
    bones = {"Body": [None, Vector((0, 0.5, 0.8)), Vector((0, -0.5, 0.8))]}
    bones["Chest"] = ["Body", Vector((0, -0.5, 0.8)), Vector((0, -0.7, 0.9))]
    bones["Head"] = ["Chest", Vector((0, -0.7, 0.9)), Vector((0, -1, 1))]
    for end, parent, y in (("Front", "Chest", -0.5), ("Hind", "Body", 0.5)):
        for side, x in (("L", 0.15), ("R", -0.15)):
            for link, z in enumerate((0.75, 0.4, 0.05)):
                above = f"{end}{link - 1}.{side}" if link else parent
                bones[f"{end}{link}.{side}"] = [above, Vector((x, y, z)), Vector((x, y - 0.02, z - 0.35))]
    return bones


@pytest.mark.parametrize(
    "bones",
    [
        quadruped(),
        {f"Link{n}": [f"Link{n - 1}", Vector((0, 0, n)), Vector((0, 0, n + 1))] for n in range(12)},
        {"Bone": [None, Vector(), Vector((0, 0, 1))]},
        without(human(), "LeftHandIndex1", "LeftHand", "LeftForeArm", "LeftArm"),
    ],
    ids=["quadruped", "prop", "one bone", "one arm"],
)
def test_an_unusable_rig_is_told_what_it_lacks(bones):
    rig = make_rig(bones)
    before = scene_state()
    with pytest.raises(RuntimeError, match=r"'Hero': .*(arm|leg|hips|hand)"):
        bpy.ops.lmaik.setup()
    assert scene_state() == before
    assert not rig.lmaik.bones.hips
