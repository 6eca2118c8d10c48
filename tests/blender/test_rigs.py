"""Rest poses, axes, placements and names: the same shot gives the same motion on each."""

import random
from math import radians

import bpy
import numpy as np
import pytest
from humanoid import human, with_root
from mathutils import Euler, Matrix, Vector
from scenes import (
    BODY,
    MM,
    add_empty,
    bake_same_shot,
    degrees,
    gap,
    make_rig,
    turns,
)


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
    twist = rig.pose.bones["LeftForeArmTwist"]
    assert gap([twist.location, twist.y_axis], [Vector(), twist.parent.y_axis]) < 0.02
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


def test_set_up_on_a_rig_in_mid_stride_puts_both_foot_empties_on_the_floor():
    rig = make_rig()
    rig.pose.bones["LeftUpLeg"].rotation_quaternion = rig.pose.bones["LeftArm"].rotation_quaternion = (1, 0.5, 0, 0)
    bpy.ops.lmaik.setup()
    assert gap(rig.lmaik.left_hand.location, rig.pose.bones["LeftHand"].head) < MM
    assert gap(rig.lmaik.left_foot.location, (*rig.pose.bones["LeftFoot"].head[:2], 0.08)) < MM
