"""Bone mapping, on skeletons of every family and build."""

from dataclasses import replace

import numpy as np
import pytest
from rig_families import FAMILIES, Build, build_rig, nameless, placed, renamed, with_chain, with_costume

from lmaik_core.errors import LmaikError
from lmaik_core.limits import MAX_JOINTS
from lmaik_core.maths.rotations import X, from_rotvec, rotate
from lmaik_core.rig.body import Body
from lmaik_core.rig.mannequin import mannequin_skeleton
from lmaik_core.rig.mapping import map_bones
from lmaik_core.rig.mapping.strays import stray_bones
from lmaik_core.rig.skeleton import ROLES, Skeleton

BUILDS = {
    "t_pose": Build(),
    "a_pose": Build(arm_drop=45),
    "arms_hanging": Build(arm_drop=85),
    "chibi": Build(legs=0.45, arms=0.7, trunk=0.8, head=2.5, width=1.1, arm_drop=20),
    "lanky": Build(legs=1.3, arms=1.3, width=0.8, arm_drop=40, elbow_bend=0.06),
}
IN_PIECES = ("rigify_def_gltf", "rigify_def_fbx", "feet_under_the_root")
# Without names, nothing tells Biped's pelvis from the spine bone that carries the legs, or MMD's two clavicles apart.
NAMES_DECIDE = {"biped": {"hips"}, "mmd": {"left_clavicle", "right_clavicle"}}


def swap_sides(name):
    return name.replace("Left", "@").replace("Right", "Left").replace("@", "Right")


@pytest.mark.parametrize("family", FAMILIES)
def test_every_family_in_every_build_with_hair_skirt_cape_wings_and_tail(family):
    for turn, build in enumerate(BUILDS.values()):
        skeleton, roles = build_rig(family, build)
        for rig in (skeleton, with_costume(skeleton, roles)):
            rig = placed(rig, degrees=77 * turn, scale=10.0 ** (turn - 2), shift=(3, -1, 2))
            assert map_bones(rig) == roles
        assert Body(rig, roles).leg_length == pytest.approx(0.83 * build.legs * 10.0 ** (turn - 2), rel=0.02)


@pytest.mark.parametrize("family", [family for family in FAMILIES if family not in IN_PIECES])
def test_structure_alone_finds_the_same_bones(family):
    for turn, build in enumerate(BUILDS.values()):
        skeleton, roles = nameless(*build_rig(family, build))
        found = map_bones(placed(skeleton, degrees=77 * turn))
        assert {role for role in ROLES if found.get(role) != roles.get(role)} <= NAMES_DECIDE.get(family, set())


@pytest.mark.parametrize("build", BUILDS)
def test_a_nameless_costume_is_not_taken_for_limbs(build):
    skeleton, roles = build_rig("unity", BUILDS[build])
    skeleton, roles = nameless(with_costume(skeleton, roles), roles)
    assert map_bones(skeleton) == roles


@pytest.mark.parametrize(
    "pattern", ["mixamorig:{}", "mixamorig7:{}", "Hero_{}", "Wing_Commander_{}", "Shin {}", "{}_Armature", "rig|{}_012"]
)
def test_prefixes_and_suffixes_change_nothing(pattern):
    skeleton, roles = renamed(*build_rig("mixamo"), lambda _, name: pattern.format(name))
    assert map_bones(skeleton) == roles


OTHER_NAMES = {
    "xsens": "Hips Chest Chest2 Chest3 Neck Head #Collar #Shoulder #Elbow #Wrist #Hip #Knee #Ankle #Toe",
    "mocopi": "root torso_1 torso_2 torso_3 neck_1 head #_shoulder #_up_arm #_low_arm #_hand #_up_leg #_low_leg #_foot"
    " #_toes",
    "second life": "mPelvis mTorso mSpine3 mChest mNeck mHead mCollar# mShoulder# mElbow# mWrist# mHip# mKnee# mAnkle#"
    " mFoot#",
    "advanced skeleton": "Root_M Spine1_M Spine2_M Chest_M Neck_M Head_M Scapula_# Shoulder_# Elbow_# Wrist_# Hip_#"
    " Knee_# Ankle_# Toes_#",
    "auto-rig pro": "root.x spine_01.x spine_02.x spine_03.x neck.x head.x shoulder.# arm_stretch.# forearm_stretch.#"
    " hand.# thigh_stretch.# leg_stretch.# foot.# toes_01.#",
    "spanish": "cadera columna1 columna2 pecho cuello cabeza hombro.# brazo.# antebrazo.# mano.# muslo.# pierna.# pie.#"
    " dedos.#",
}


@pytest.mark.parametrize("family", OTHER_NAMES)
def test_names_from_elsewhere(family):
    skeleton, roles = build_rig("unity", BUILDS["a_pose"])
    words = OTHER_NAMES[family].split()
    sided = [
        word.replace("#", side) for part in (words[6:10], words[10:]) for side in ("Left", "Right") for word in part
    ]
    skeleton, roles = renamed(skeleton, roles, lambda bone, _: (words[:6] + sided)[bone])
    assert map_bones(with_costume(skeleton, roles)) == roles


@pytest.mark.parametrize("spell", [str.lower, str.upper])
def test_case_changes_nothing(spell):
    skeleton, roles = renamed(*build_rig("smpl"), lambda _, name: spell(name))
    assert map_bones(skeleton) == roles


def test_the_mannequin_has_every_role():
    found = map_bones(mannequin_skeleton())
    assert tuple(found) == ROLES
    assert (found["chest"], found["left_hand"], found["right_toe"]) == ("UpperChest", "LeftHand", "RightToes")


def test_toes_outvote_names_that_have_left_and_right_swapped():
    skeleton, roles = renamed(*build_rig("mixamo"), lambda _, name: swap_sides(name))
    assert map_bones(skeleton) == roles
    assert roles["left_hand"] == "RightHand"


def test_knees_and_elbows_show_the_facing_without_feet_or_names():
    skeleton, roles = nameless(*build_rig("no_hands_or_feet"))
    assert map_bones(placed(skeleton, degrees=180)) == roles


def test_names_hold_against_knees_that_bend_backwards():
    skeleton, roles = build_rig("no_hands_or_feet")
    heads = skeleton.heads.copy()
    heads[[skeleton.names.index(roles[f"{side}_shin"]) for side in ("left", "right")], 2] = -0.15
    assert map_bones(replace(skeleton, heads=heads)) == roles


def test_a_twist_bone_called_wrist_is_passed_over():
    skeleton, roles = renamed(*build_rig("genesis8"), lambda _, name: name.replace("ForearmTwist", "Wrist"))
    assert map_bones(skeleton) == roles


@pytest.mark.parametrize("family", ["unreal5", "makehuman", "no_hands_or_feet"])
def test_tails_may_point_anywhere(family):
    skeleton, roles = build_rig(family)
    for length in (0.001, 3.0):
        assert map_bones(replace(skeleton, tails=skeleton.heads + (0, length, 0))) == roles  # noqa: RUF005 (an array)


def test_a_thousand_bones():
    skeleton, roles = build_rig("vrm")
    skeleton = with_costume(skeleton, roles, panels=240)
    assert len(skeleton.names) > 1000
    assert map_bones(skeleton) == roles


def test_an_override_wins_and_an_empty_one_unmaps():
    skeleton, roles = build_rig("smpl")
    expected = roles | {"left_hand": "Left_hand", "chest": "Spine2"}
    del expected["neck"]
    assert map_bones(skeleton, {"left_hand": "Left_hand", "chest": "Spine2", "neck": ""}) == expected


def test_one_override_settles_the_sides():
    skeleton, roles = build_rig("unity")
    found = map_bones(skeleton, {"left_hand": "RightHand"})
    assert found == {role: swap_sides(name) for role, name in roles.items()}


def test_wings_are_the_arms_of_a_figure_that_has_no_others():
    skeleton, roles = renamed(*build_rig("unity"), lambda _, name: name.replace("Arm", "Wing"))
    assert map_bones(skeleton) == roles


def test_two_overrides_bring_the_rest_of_the_arms_with_them():
    skeleton, roles = build_rig("unity")
    found = map_bones(with_costume(skeleton, roles), {"left_forearm": "Wing_L_1", "right_forearm": "Wing_R_1"})
    assert (found["left_upper_arm"], found["right_hand"]) == ("Wing_L_0", "Wing_R_2")


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"left_hnad": "LeftHand"}, "did you mean 'left_hand'"),
        ({"left_hand": "lefthand"}, "did you mean 'LeftHand'"),
        ({"left_shin": ""}, "No bone found for the left shin"),
    ],
)
def test_bad_overrides(overrides, message):
    with pytest.raises(LmaikError, match=message):
        map_bones(build_rig("unity")[0], overrides)


def one_bone():
    return Skeleton(("Root",), (-1,), np.zeros((1, 3)), np.array([[0, 1.0, 0]]))


def quadruped(front, hind):
    rig = with_chain(one_bone(), "spine", "Root", np.linspace((0, 0.8, -0.5), (0, 0.8, 0.8), 5))
    rig = with_chain(rig, "neck", "spine_3", np.linspace((0, 0.9, 0.6), (0, 1.4, 0.9), 4))
    for mark, x in (("L", 0.12), ("R", -0.12)):
        for name, parent, z in ((front, "spine_3", 0.5), (hind, "spine_0", -0.5)):
            points = np.array(
                [(x, 0.78, z), (x, 0.42, z + 0.04), (x, 0.07, z), (x, 0.02, z + 0.1), (x, 0.02, z + 0.15)]
            )
            rig = with_chain(rig, f"{name}.{mark}", parent, points)
    return rig


@pytest.mark.parametrize(
    "skeleton",
    [quadruped("front_leg", "hind_leg"), quadruped("arm", "leg"), nameless(quadruped("a", "b"), {})[0]],
    ids=["four legs", "named as a biped", "nameless"],
)
def test_a_quadruped_is_refused(skeleton):
    with pytest.raises(LmaikError, match=r"four legs|shoulders are not above its hips"):
        map_bones(skeleton)


@pytest.mark.parametrize(
    "skeleton",
    [
        one_bone(),
        with_chain(one_bone(), "rope", "Root", np.linspace((0, 2, 0), (0, 0, 0), 30)),
        Skeleton(tuple("abcdefgh"), (-1, 0, 1, 2, 0, 4, 5, 6), np.zeros((8, 3)), np.zeros((8, 3))),
        Skeleton((), (), np.zeros((0, 3)), np.zeros((0, 3))),
    ],
    ids=["one bone", "rope", "all in one place", "no bones"],
)
def test_a_prop_is_refused(skeleton):
    with pytest.raises(LmaikError, match=r"No bone found for the hips, left upper arm.*right shin"):
        map_bones(skeleton)


def test_a_centaur_can_be_mapped_by_hand():
    skeleton, roles = build_rig("unity")
    for mark, x in (("L", 0.1), ("R", -0.1)):
        hind = np.array([(x, 0.9, -0.9), (x, 0.5, -0.88), (x, 0.08, -0.9), (x, 0.02, -0.8)])
        skeleton = with_chain(skeleton, f"HindLeg_{mark}", "Hips", hind)
    with pytest.raises(LmaikError, match="four legs"):
        map_bones(skeleton)
    assert map_bones(skeleton, roles) == roles


def test_a_rig_that_lies_down_is_refused():
    skeleton, turn = build_rig("mixamo")[0], from_rotvec(np.pi / 2 * X)
    with pytest.raises(LmaikError, match="its feet are not under its hips"):
        map_bones(replace(skeleton, heads=rotate(turn, skeleton.heads), tails=rotate(turn, skeleton.tails)))


def test_too_many_bones_are_refused():
    rope = with_chain(one_bone(), "rope", "Root", np.linspace((0, 2, 0), (0, 0, 0), MAX_JOINTS + 1))
    with pytest.raises(LmaikError, match="the limit is 4,096"):
        map_bones(rope)


def strays_of(family):
    skeleton, roles = build_rig(family)
    index = {role: skeleton.names.index(name) for role, name in roles.items()}
    lines = [skeleton.lineage(bone) for bone in index.values()]
    parents = {bone: skeleton.parents[bone] for line in lines for bone in line if bone >= index["hips"]}
    parents |= {bone: index["chest"] for bone, parent in parents.items() if parent < 0} | {index["hips"]: -1}
    return {skeleton.names[a]: skeleton.names[b] for a, b in stray_bones(skeleton, parents).items()}


def test_loose_bones_follow_the_nearest_part_of_a_rig_in_pieces():
    assert strays_of("rigify_def_gltf") == {
        **{f"DEF-breast.{mark}": "DEF-spine.003" for mark in "LR"},
        **{f"DEF-eye.{mark}": "DEF-spine.006" for mark in "LR"},
    }
    assert strays_of("biped") == {}
