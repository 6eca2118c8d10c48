"""Rigs as they really come. Each is built here, as a change to one plain humanoid."""

import random
from math import radians

import bpy
import numpy as np
import pytest
from mathutils import Euler, Matrix, Vector
from scenes import (
    EFFECTORS,
    MM,
    activate,
    add_clip,
    add_empty,
    bake_and_miss,
    both,
    curves,
    degrees,
    gap,
    heads,
    human,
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
    with_root,
    without,
)

LIMBS = [
    f"{side}_{part}" for side in ("left", "right") for part in ("upper_arm", "forearm", "hand", "thigh", "shin", "foot")
]
BODY = ["hips", "chest", "head", *LIMBS]


@pytest.fixture
def plain(rig):
    """The keys, joints and turns of the shot on the plain humanoid, and then an empty scene."""
    keys = key_shot(rig)
    bpy.ops.lmaik.bake()
    result = keys, heads(rig, BODY), turns(rig, BODY)
    reset()
    return result


def bake_same_shot(rig, keys, transform=None):
    activate(rig)
    bpy.ops.lmaik.setup()
    move = transform or Matrix()
    set_keys(rig, {name: {frame: move @ Vector(at) for frame, at in track.items()} for name, track in keys.items()})
    bpy.ops.lmaik.bake()
    undo = np.array(move.inverted())
    return heads(rig, BODY) @ undo[:3, :3].T + undo[:3, 3]


def rest_data(rig):
    return [(np.array(bone.matrix_local).tolist(), bone.tail_local[:], bone.use_connect) for bone in rig.data.bones]


def test_an_a_pose_moves_as_a_t_pose_does(plain):
    bones = human()
    for side, angle in (("Left", 45), ("Right", -45)):
        shoulder = bones[f"{side}Arm"][1].copy()
        for part in ("Arm", "ForeArm", "Hand", "HandIndex1"):
            bone = bones[side + part]
            bone[1:] = [shoulder + Matrix.Rotation(radians(angle), 3, "Y") @ (point - shoulder) for point in bone[1:]]
    assert gap(bake_same_shot(make_rig(bones), plain[0]), plain[1]) < 5 * MM


def test_a_pose_left_by_an_import_changes_nothing(plain):
    bones = with_root(human())
    bones["LeftForeArmTwist"] = ["LeftForeArm", Vector((0.6, 0.015, 1.42)), Vector((0.7, 0.01, 1.42))]
    rig = make_rig(bones)
    before, dice = rest_data(rig), random.Random(1)
    for bone in rig.pose.bones:
        bone.rotation_quaternion = Euler([dice.uniform(-1, 1) for _ in range(3)]).to_quaternion()
        bone.location = [dice.uniform(-0.1, 0.1) for _ in range(3)]
    rig.pose.bones["Spine"].scale = (1.2, 0.8, 1)
    finger = rig.pose.bones["LeftHandIndex1"].matrix_basis.copy()
    assert gap(bake_same_shot(rig, plain[0]), plain[1]) < 0.1 * MM
    assert rest_data(rig) == before
    assert rig.pose.bones["LeftForeArmTwist"].matrix_basis == Matrix()
    assert rig.pose.bones["LeftHandIndex1"].matrix_basis == finger


def random_roll(bone):
    bone.roll = random.Random(bone.name).uniform(-3, 3)


def stray_tail(bone):
    bone.tail = bone.head + Vector([random.Random(bone.name + axis).uniform(-0.2, 0.2) for axis in "xyz"])


def connect(bone):
    bone.use_connect = bool(bone.parent) and (bone.parent.tail - bone.head).length < 1e-6


def no_inheritance(bone):
    bone.use_inherit_rotation = bone.use_local_location = False
    random_roll(bone)


@pytest.mark.parametrize("edit", [random_roll, stray_tail, connect, no_inheritance])
def test_bone_axes_and_flags_do_not_change_the_deformation(plain, edit):
    bones = with_root(human())
    bones["Root"][2] = bones["Hips"][1]  # as a BVH import has it
    rig = make_rig(bones, edit=edit)
    assert gap(bake_same_shot(rig, plain[0]), plain[1]) < 0.1 * MM
    assert degrees(turns(rig, BODY), plain[2]).max() < 0.2


TURN_AND_MOVE = Matrix.Translation((5, -3, 2)) @ Matrix.Rotation(2, 4, "Z")
Y_UP_CENTIMETRES = Matrix.Rotation(radians(-90), 4, "X") @ Matrix.Scale(100, 4)
PLACEMENTS = {
    "facing +Y": (Matrix.Rotation(radians(180), 4, "Z"), Matrix()),
    "facing +X": (Matrix.Rotation(radians(90), 4, "Z"), Matrix()),
    "object moved and turned": (Matrix(), TURN_AND_MOVE),
    "Mixamo's import": (Y_UP_CENTIMETRES, Y_UP_CENTIMETRES.inverted()),
    "tiny": (Matrix(), Matrix.Scale(0.01, 4)),
    "150 units tall": (Matrix.Scale(86, 4), Matrix()),
}


@pytest.mark.parametrize("parented", [False, True])
@pytest.mark.parametrize("placement", PLACEMENTS)
def test_where_the_rig_stands_and_its_units_do_not_matter(plain, placement, parented):
    inner, outer = PLACEMENTS[placement]
    bpy.context.scene.unit_settings.scale_length = 0.01 if parented else 1
    rig = make_rig(transform=inner)
    rig.parent = add_empty() if parented else None
    (rig.parent or rig).matrix_basis = outer
    assert gap(bake_same_shot(rig, plain[0], outer @ inner), plain[1]) < MM


def test_a_tilted_object_stands_up(plain):
    rig = make_rig()
    rig.rotation_euler = (0.3, 0, 0)
    assert gap(bake_same_shot(rig, plain[0]), plain[1]) < MM


def test_a_scaled_root_bone_sizes_the_character(plain):
    rig = make_rig(with_root(human()))
    rig.pose.bones["Root"].scale = (2, 2, 2)
    assert gap(bake_same_shot(rig, plain[0], Matrix.Scale(2, 4)), plain[1]) < MM


def sided(pattern, **parts):
    """A renaming of the limbs: `pattern` takes the side, in one of several spellings, and the part."""

    def rename(name):
        side = next((side for side in ("Left", "Right") if name.startswith(side)), "")
        part = parts.get(name.removeprefix(side), name.removeprefix(side))
        return pattern.format(side=side, s=side[0], jp="左右"[side == "Right"], part=part) if side else part

    return rename


NAMINGS = {
    "mixamorig:": "mixamorig:{}".format,
    "mixamorig7:": "mixamorig7:{}".format,
    "Hero_": "Hero_{}".format,
    "Left leg is a thigh": sided(
        "{side} {part}", Arm="arm", ForeArm="elbow", Hand="wrist", UpLeg="leg", Leg="knee", Foot="ankle"
    ),
    "MMD": sided(
        "{jp}{part}",
        Hips="下半身",
        Spine="上半身",
        Spine1="上半身2",
        Spine2="上半身3",
        Neck="首",
        Head="頭",
        Shoulder="肩",
        Arm="腕",
        ForeArm="ひじ",
        Hand="手首",
        HandIndex1="人指１",
        UpLeg="足",
        Leg="ひざ",
        Foot="足首",
        ToeBase="つま先",
    ),
    "SMPL": sided(
        "{side}_{part}",
        Hips="Pelvis",
        Shoulder="collar",
        Arm="shoulder",
        ForeArm="elbow",
        Hand="wrist",
        HandIndex1="hand",
        UpLeg="hip",
        Leg="knee",
        Foot="ankle",
        ToeBase="foot",
    ),
    "Character Creator": sided(
        "CC_Base_{s}_{part}",
        Hips="CC_Base_Hip",
        Neck="CC_Base_NeckTwist01",
        Shoulder="Clavicle",
        Arm="Upperarm",
        UpLeg="Thigh",
        Leg="Calf",
    ),
    "numbers": lambda name: f"Node_{sorted(human()).index(name)}",
}


@pytest.mark.parametrize("naming", NAMINGS)
def test_names_do_not_matter(plain, naming):
    rename = NAMINGS[naming]
    rig = make_rig(rename=rename)
    assert gap(bake_same_shot(rig, plain[0]), plain[1]) < 0.1 * MM
    bones = rig.lmaik.bones
    assert [bones.left_upper_arm, bones.right_shin, bones.neck] == [
        rename(name) for name in ("LeftArm", "RightLeg", "Neck")
    ]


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
    assert not [name for name in keyed_bones(rig) if name.startswith(("ik_", "Prop")) or "Twist" in name]


def test_a_missing_hand_is_the_end_of_the_forearm(plain):
    rig = make_rig(without(human(), *both("HandIndex1", "Hand")))
    bpy.ops.lmaik.setup()
    assert gap(rig.lmaik.left_hand.location, rig.data.bones["LeftForeArm"].tail_local) < MM
    set_keys(rig, plain[0])
    bpy.ops.lmaik.bake()
    bpy.context.scene.frame_set(25)
    assert gap(rig.pose.bones["RightForeArm"].tail, plain[0]["right_hand"][25]) < MM


@pytest.mark.parametrize(("bone", "kind"), [("LeftForeArm", "IK"), ("LeftHandIndex1", "IK"), ("Head", "COPY_ROTATION")])
def test_a_constraint_that_would_override_the_bake_is_named(rig, bone, kind):
    constraint = rig.pose.bones[bone].constraints.new(kind)
    constraint.name, constraint.target = "Grip", add_empty()
    with pytest.raises(RuntimeError, match=f"constraint 'Grip' on bone '{bone}'"):
        bpy.ops.lmaik.bake()
    constraint.enabled = False
    assert bake_and_miss(rig) < MM


def test_helper_bones_keep_their_drivers_and_constraints():
    bones = human()
    twist_bones(bones)
    rig = make_rig(bones)
    constraint = rig.pose.bones["LeftForeArmTwist"].constraints.new("COPY_ROTATION")
    constraint.target, constraint.subtarget = rig, "LeftHand"
    rig.pose.bones["LeftArmTwist"].driver_add("location", 1).driver.expression = "0.02"
    key_shot(rig)
    assert bake_and_miss(rig) < MM
    assert not [name for name in keyed_bones(rig) if "Twist" in name]
    assert rig.pose.bones["LeftArmTwist"].location.y == pytest.approx(0.02)
    assert gap(rig.pose.bones["LeftForeArmTwist"].y_axis, rig.pose.bones["LeftHand"].y_axis) < 1e-4


@pytest.mark.parametrize("how", ["object", "parent", "root", "constrained root"])
def test_keys_are_met_while_something_else_moves_the_rig(plain, how):
    rig = make_rig(with_root(human()))
    bake_same_shot(rig, plain[0])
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
