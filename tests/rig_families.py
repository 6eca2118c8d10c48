"""Skeletons in the naming and structure of each rig family, on bodies of any proportions.

A family is a list of chains: `parent > bone > bone ...`. A bone is `name @place`, with `=role` if it plays one. A place
is a landmark, or `a/b` for halfway between two. In names, `#` is the side's mark, and `~` is a space.
"""

from dataclasses import dataclass

import numpy as np

from lmaik_core.maths.rotations import from_yaw, rotate
from lmaik_core.rig.skeleton import LIMB_PARTS, Skeleton


@dataclass(frozen=True)
class Build:
    """Sizes as shares of an average adult's, and how far the arms hang, in degrees."""

    legs: float = 1.0
    arms: float = 1.0
    trunk: float = 1.0
    width: float = 1.0
    head: float = 1.0
    arm_drop: float = 0.0
    elbow_bend: float = 0.01

    def landmarks(self):
        hip, wide = 0.08 + 0.83 * self.legs, self.width
        top = hip + 0.52 * self.trunk
        out = np.array([np.cos(np.radians(self.arm_drop)), -np.sin(np.radians(self.arm_drop)), 0])
        shoulder = np.array([0.18 * wide, top, -0.01])
        wrist = shoulder + 0.53 * self.arms * out
        places = {
            "floor": (0, 0, 0),
            "centre": (0, 0.72 * hip, 0),
            "hips": (0, hip + 0.06 * self.trunk, 0),
            "spine": (0, hip + 0.16 * self.trunk, -0.01),
            "ribs": (0, hip + 0.27 * self.trunk, -0.015),
            "chest": (0, hip + 0.39 * self.trunk, -0.015),
            "neck": (0, top + 0.06, -0.02),
            "head": (0, top + 0.15, 0),
            "crown": (0, top + 0.15 + 0.19 * self.head, 0),
            "eye": (0.03 * self.head, top + 0.15 + 0.07 * self.head, 0.08 * self.head),
            "clavicle": (0.03, top + 0.01, 0),
            "shoulder": shoulder,
            "elbow": shoulder + 0.28 * self.arms * out - (0, 0, self.elbow_bend),
            "wrist": wrist,
            "palm": wrist + 0.07 * out,
            "fingertip": wrist + 0.18 * out,
            "buttock": (0.085 * wide, hip + 0.02, 0.02),
            "thigh": (0.09 * wide, hip, 0),
            "knee": (0.095 * wide, 0.08 + 0.41 * self.legs, 0.01),
            "ankle": (0.1 * wide, 0.08, -0.02),
            "heel": (0.1 * wide, 0, -0.07),
            "ball": (0.1 * wide, 0.02, 0.11),
            "toetip": (0.1 * wide, 0.02, 0.18),
            "knee_pole": (0.1, 0.5, 0.6),
            "elbow_pole": (0.45, top, -0.6),
        }
        for finger, z in enumerate((0.04, 0.02, 0, -0.02)):
            places |= {f"{part}{finger}": wrist + far * out + (0, 0, z) for part, far in (("a", 0.09), ("b", 0.14))}
        return {name: np.array(place, float) for name, place in places.items()}


def _fingers(parent, pattern):
    names = ("Thumb", "Index", "Middle", "Ring")
    return [f"{parent} > {pattern.format(n, 1)} @a{k} > {pattern.format(n, 2)} @b{k}" for k, n in enumerate(names)]


_ARM = "@clavicle =clavicle > {} @shoulder =upper_arm > {} @elbow =forearm > {} @wrist =hand"
_LEG = "@thigh =thigh > {} @knee =shin > {} @ankle =foot > {} @ball =toe"
_TRUNK = "@hips =hips > {} @spine =spine > {} @ribs > {} @chest =chest > {} @neck =neck > {} @head =head"


def _plain(trunk, arm, leg):
    trunk, arm, leg = trunk.split(), arm.split(), leg.split()
    return [
        f"- > {trunk[0]} {_TRUNK.format(*trunk[1:])}",
        f"{trunk[3]} > {arm[0]} {_ARM.format(*arm[1:])}",
        f"{trunk[0]} > {leg[0]} {_LEG.format(*leg[1:])}",
    ]


_MIXAMO = [
    *_plain("Hips Spine Spine1 Spine2 Neck Head", "#Shoulder #Arm #ForeArm #Hand", "#UpLeg #Leg #Foot #ToeBase"),
    *("Head > HeadTop_End @crown", "#ToeBase > #Toe_End @toetip", *_fingers("#Hand", "#Hand{}{}")),
]
_UNREAL_LIMBS = [
    f"pelvis > thigh_# {_LEG.format('calf_#', 'foot_#', 'ball_#')}",
    *("upperarm_# > upperarm_twist_01_# @shoulder/elbow", "lowerarm_# > lowerarm_twist_01_# @elbow/wrist"),
    *("thigh_# > thigh_twist_01_# @thigh/knee", "calf_# > calf_twist_01_# @knee/ankle"),
    *("root > ik_foot_root @floor > ik_foot_# @ankle", "root > ik_hand_root @floor > ik_hand_# @wrist"),
    *_fingers("hand_#", "{}_0{}_#"),
]
_RIGIFY_TRUNK = (
    "- > DEF-spine @hips =hips > DEF-spine.001 @spine =spine > DEF-spine.002 @ribs > DEF-spine.003 @chest =chest"
    " > DEF-spine.004 @neck =neck > DEF-spine.005 @neck/head > DEF-spine.006 @head =head"
)
_RIGIFY_ARM = (
    "DEF-upper_arm.# @shoulder =upper_arm > DEF-upper_arm.#.001 @shoulder/elbow > DEF-forearm.# @elbow =forearm"
    " > DEF-forearm.#.001 @elbow/wrist > DEF-hand.# @wrist =hand"
)
_RIGIFY_LEG = (
    "DEF-thigh.# @thigh =thigh > DEF-thigh.#.001 @thigh/knee > DEF-shin.# @knee =shin > DEF-shin.#.001 @knee/ankle"
    " > DEF-foot.# @ankle =foot > DEF-toe.# @ball =toe"
)
_LEFT_RIGHT, _L_R, _LOWER = ("Left", "Right"), ("L", "R"), ("l", "r")

FAMILIES = {
    "mixamo": (_LEFT_RIGHT, _MIXAMO),
    "unreal4": (_LOWER, [
        "- > root @floor > pelvis " + _TRUNK.format("spine_01", "spine_02", "spine_03", "neck_01", "head"),
        "spine_03 > clavicle_# " + _ARM.format("upperarm_#", "lowerarm_#", "hand_#"),
        *_UNREAL_LIMBS,
    ]),
    "unreal5": (_LOWER, [
        "- > root @floor > pelvis @hips =hips > spine_01 @hips/spine =spine > spine_02 @spine > spine_03 @ribs"
        " > spine_04 @ribs/chest > spine_05 @chest =chest > neck_01 @neck =neck > neck_02 @neck/head"
        " > head @head =head",
        "spine_05 > clavicle_# " + _ARM.format("upperarm_#", "lowerarm_#", "hand_#"),
        *_UNREAL_LIMBS,
        *("hand_# > wrist_inner_# @wrist/palm", "foot_# > ankle_fwd_# @ankle/ball"),
        *("calf_# > calf_correctiveRoot_# @knee > calf_knee_# @knee", "clavicle_# > clavicle_out_# @shoulder"),
    ]),
    "unity": (_LEFT_RIGHT, _plain(
        "Hips Spine Chest UpperChest Neck Head", "#Shoulder #UpperArm #LowerArm #Hand",
        "#UpperLeg #LowerLeg #Foot #Toes"
    )),
    "vrm": (_L_R, _plain(
        "J_Bip_C_Hips J_Bip_C_Spine J_Bip_C_Chest J_Bip_C_UpperChest J_Bip_C_Neck J_Bip_C_Head",
        "J_Bip_#_Shoulder J_Bip_#_UpperArm J_Bip_#_LowerArm J_Bip_#_Hand",
        "J_Bip_#_UpperLeg J_Bip_#_LowerLeg J_Bip_#_Foot J_Bip_#_ToeBase",
    )),
    "vrchat": (_LEFT_RIGHT, _plain(
        "Hips Spine Chest Upper~Chest Neck Head", "#~shoulder #~arm #~elbow #~wrist", "#~leg #~knee #~ankle #~toe"
    )),
    "rigify": (_L_R, [
        _RIGIFY_TRUNK, f"DEF-spine.003 > DEF-shoulder.# @clavicle =clavicle > {_RIGIFY_ARM}",
        f"DEF-spine > {_RIGIFY_LEG}", "DEF-foot.# > DEF-heel.02.# @heel", "DEF-spine > DEF-pelvis.# @hips",
        *_fingers("DEF-hand.#", "DEF-f_{}.0{}.#"),
    ]),
    "rigify_def_gltf": (_L_R, [
        _RIGIFY_TRUNK, "- > DEF-shoulder.# @clavicle =clavicle", f"- > {_RIGIFY_ARM}", f"- > {_RIGIFY_LEG}",
        "- > DEF-breast.# @chest/clavicle", "- > DEF-eye.# @eye", *_fingers("DEF-hand.#", "DEF-f_{}.0{}.#"),
    ]),
    "rigify_def_fbx": (_L_R, [
        "- > root @floor", _RIGIFY_TRUNK.replace("-", "root", 1),
        "- > torso @hips > ORG-spine @hips", "torso > MCH-spine.003 @chest > ORG-shoulder.# @clavicle",
        "ORG-shoulder.# > DEF-shoulder.# @clavicle =clavicle", f"ORG-shoulder.# > {_RIGIFY_ARM}",
        f"ORG-spine > {_RIGIFY_LEG}",
    ]),
    "character_creator": (_L_R, [
        "- > CC_Base_BoneRoot @floor > CC_Base_Hip @hips =hips > CC_Base_Waist @spine =spine > CC_Base_Spine01 @ribs"
        " > CC_Base_Spine02 @chest =chest > CC_Base_NeckTwist01 @neck =neck > CC_Base_NeckTwist02 @neck/head"
        " > CC_Base_Head @head =head > CC_Base_#_Eye @eye",
        "CC_Base_Spine02 > CC_Base_#_Clavicle "
        + _ARM.format("CC_Base_#_Upperarm", "CC_Base_#_Forearm", "CC_Base_#_Hand"),
        "CC_Base_Hip > CC_Base_Pelvis @hips > CC_Base_#_Thigh "
        + _LEG.format("CC_Base_#_Calf", "CC_Base_#_Foot", "CC_Base_#_ToeBase"),
        "CC_Base_#_Foot > CC_Base_#_ToeBaseShareBone @ball", "CC_Base_#_Calf > CC_Base_#_KneeShareBone @knee",
        "CC_Base_#_Forearm > CC_Base_#_ElbowShareBone @elbow",
        "CC_Base_#_Thigh > CC_Base_#_ThighTwist01 @thigh > CC_Base_#_ThighTwist02 @thigh/knee",
        "CC_Base_#_Forearm > CC_Base_#_ForearmTwist01 @elbow > CC_Base_#_ForearmTwist02 @elbow/wrist",
        *_fingers("CC_Base_#_Hand", "CC_Base_#_{}{}"),
    ]),
    "biped": (_L_R, [
        "- > Bip01~Pelvis @hips =hips > Bip01~Spine @spine > Bip01~Spine1 @ribs =spine > Bip01~Spine2 @chest =chest"
        " > Bip01~Neck @neck =neck > Bip01~Head @head =head > Bip01~HeadNub @crown",
        "Bip01~Neck > Bip01~#~Clavicle " + _ARM.format("Bip01~#~UpperArm", "Bip01~#~Forearm", "Bip01~#~Hand"),
        "Bip01~Spine > Bip01~#~Thigh " + _LEG.format("Bip01~#~Calf", "Bip01~#~Foot", "Bip01~#~Toe0"),
        "- > Bip01~Footsteps @floor",
    ]),
    "daz": (_LOWER, [
        "- > hip " + _TRUNK.format("abdomen", "abdomen2", "chest", "neck", "head"),
        "chest > #Collar " + _ARM.format("#Shldr", "#ForeArm", "#Hand"),
        "hip > #Buttock @buttock > #Thigh " + _LEG.format("#Shin", "#Foot", "#Foot_end"),
    ]),
    "genesis8": (_LOWER, [
        "- > hip " + _TRUNK.format("abdomenLower", "chestLower", "chestUpper", "neckLower", "head"),
        "chestUpper > #Collar @clavicle =clavicle > #ShldrBend @shoulder =upper_arm > #ShldrTwist @shoulder/elbow"
        " > #ForearmBend @elbow =forearm > #ForearmTwist @elbow/wrist > #Hand @wrist =hand",
        "hip > pelvis @hips > #ThighBend @thigh =thigh > #ThighTwist @thigh/knee > #Shin @knee =shin"
        " > #Foot @ankle =foot > #Toe @ball =toe",
        "#Foot > #Metatarsals @ankle/ball", *_fingers("#Hand", "#{}{}"),
    ]),
    "makehuman": (_L_R, [
        "- > root " + _TRUNK.format("spine05", "spine03", "spine01", "neck01", "head"),
        "spine01 > clavicle.# @clavicle =clavicle > shoulder01.# @clavicle/shoulder > upperarm01.# @shoulder =upper_arm"
        " > upperarm02.# @shoulder/elbow > lowerarm01.# @elbow =forearm > lowerarm02.# @elbow/wrist"
        " > wrist.# @wrist =hand",
        "root > pelvis.# @hips > upperleg01.# @thigh =thigh > upperleg02.# @thigh/knee > lowerleg01.# @knee =shin"
        " > lowerleg02.# @knee/ankle > foot.# @ankle =foot",
        *(f"foot.# > toe{toe}-1.# @ball" for toe in range(5)), *_fingers("wrist.#", "finger{}-{}.#"),
    ]),
    "mmd": (("左", "右"), [
        "- > 全ての親 @floor > センター @centre =hips > 上半身 @spine =spine > 上半身2 @chest =chest > 首 @neck =neck"
        " > 頭 @head =head > #目 @eye",
        "上半身2 > #肩P @clavicle > #肩 @clavicle =clavicle > #肩C @shoulder > #腕 @shoulder =upper_arm"
        " > #腕捩 @shoulder/elbow > #ひじ @elbow =forearm > #手捩 @elbow/wrist > #手首 @wrist =hand > #中指１ @a2",
        "センター > 下半身 @spine > #足 " + _LEG.format("#ひざ", "#足首", "#つま先"),
        "下半身 > #足D @thigh > #ひざD @knee > #足首D @ankle > #足先EX @ball",
        "全ての親 > #足\uff29\uff2b @ankle > #つま先\uff29\uff2b @ball",
    ]),
    "smpl": (_LEFT_RIGHT, [
        *_plain("Pelvis Spine1 Spine2 Spine3 Neck Head", "#_collar #_shoulder #_elbow #_wrist",
                "#_hip #_knee #_ankle #_foot"),
        "#_wrist > #_hand @palm",
    ]),
    "cmu": (_LEFT_RIGHT, [
        "- > Hips @hips =hips > LowerBack @hips > Spine @ribs =spine > Spine1 @chest =chest > Neck @chest"
        " > Neck1 @neck =neck > Head @head =head > Head_end @crown",
        "Spine1 > #Shoulder " + _ARM.replace("@clavicle", "@chest").format("#Arm", "#ForeArm", "#Hand"),
        "Hips > #HipJoint @hips > #UpLeg " + _LEG.format("#Leg", "#Foot", "#ToeBase"),
        "#Hand > #FingerBase @wrist > #HandIndex1 @palm", "#Hand > #Thumb @wrist",
    ]),
    "acclaim": (_LOWER, _plain(
        "root lowerback upperback thorax lowerneck head", "#clavicle #humerus #radius #wrist",
        "#femur #tibia #foot #toes"
    )),
    "game_with_controls": (_LOWER, [
        "- > root @floor > hips @hips =hips > spine @spine =spine > chest @chest =chest > head @neck =head",
        "chest > upperarm.# @shoulder =upper_arm > lowerarm.# @elbow =forearm > wrist.# @wrist =hand > hand.# @palm",
        "hips > upperleg.# " + _LEG.format("lowerleg.#", "foot.#", "toes.#"),
        "root > control-toe-roll.# @toetip > control-heel-roll.# @heel > IK-foot.# @ankle",
        "root > kneeIK.# @knee_pole", "root > elbowIK.# @elbow_pole", "root > handIK.# @wrist",
    ]),
    "feet_under_the_root": (_L_R, [
        "- > Root @floor > Body @hips =hips > Torso @chest =chest > Neck @neck =neck > Head @head =head",
        "Torso > UpperArm.# @shoulder =upper_arm > LowerArm.# @elbow =forearm > Palm.# @wrist =hand",
        "Body > UpperLeg.# @thigh =thigh > LowerLeg.# @knee =shin", "Root > Foot.# @ankle =foot",
        "Root > PoleTarget.# @knee_pole",
    ]),
    "no_hands_or_feet": (_L_R, [
        "- > Hips @hips =hips > Chest @chest =chest",
        "Chest > Arm.# @shoulder =upper_arm > Forearm.# @elbow =forearm",
        "Hips > Thigh.# @thigh =thigh > Shin.# @knee =shin",
    ]),
    "numbered_limbs": (_L_R, _plain(
        "torso1 torso2 torso3 torso4 neck1 neck2", "arm0_# arm1_# arm2_# arm3_#", "leg1_# leg2_# leg3_# leg4_#"
    )),
}  # fmt: skip

_NEXT = {"elbow": "wrist", "wrist": "palm", "knee": "ankle", "ankle": "ball", "ball": "toetip", "head": "crown"}


def build_rig(family, build=Build()):
    """A skeleton facing +Z, and the bone map that is right for it."""
    marks, chains = FAMILIES[family]
    landmarks, bones, roles = build.landmarks(), {}, {}
    for chain in chains:
        for side, mark, mirror in zip(("left", "right"), marks, (1, -1), strict=True):
            parent, *links = (link.split() for link in chain.replace("#", mark).split(" > "))
            parent = parent[0].replace("~", " ")
            for name, place, *role in links:
                name = name.replace("~", " ")
                head = np.mean([landmarks[part] for part in place[1:].split("/")], axis=0)
                tail = landmarks.get(_NEXT.get(place[1:]), head + np.array([0, 0.05, 0]))
                bones.setdefault(name, (parent, head * (mirror, 1, 1), tail * (mirror, 1, 1)))
                roles |= {f"{side}_{r[1:]}" if r[1:] in LIMB_PARTS else r[1:]: name for r in role}
                parent = name
    names = tuple(bones)
    parents, heads, tails = zip(*bones.values(), strict=True)
    return Skeleton(
        names, tuple(names.index(p) if p != "-" else -1 for p in parents), *map(np.array, (heads, tails))
    ), roles


def with_chain(skeleton, name, parent, points):
    """The skeleton with a further chain of bones through some points."""
    count, first = len(points) - 1, len(skeleton.names)
    return Skeleton(
        (*skeleton.names, *(f"{name}_{link}" for link in range(count))),
        (*skeleton.parents, skeleton.names.index(parent), *range(first, first + count - 1)),
        np.vstack([skeleton.heads, points[:-1]]),
        np.vstack([skeleton.tails, points[1:]]),
    )


def with_costume(skeleton, roles, panels=8):
    """Long twin tails, a floor-length skirt, a cape, wings, ears and a tail."""
    at = {role: skeleton.heads[skeleton.names.index(name)] for role, name in roles.items()}
    waist, top = (at["left_thigh"] + at["right_thigh"]) / 2, at["left_upper_arm"] * (0, 1, 1)
    head, chest = roles.get("head", roles["chest"]), roles["chest"]
    chains = [("Tail", roles["hips"], waist + (0, 0, -0.1), (0, -0.6, -0.5), 6)]  # noqa: RUF005 (arrays)
    for panel, angle in enumerate(np.linspace(0, 2 * np.pi, panels, endpoint=False)):
        out = np.array([np.cos(angle), 0, np.sin(angle)])
        chains.append((f"Skirt{panel}", roles["hips"], waist + 0.16 * out, 0.2 * out - (0, 0.95 * waist[1], 0), 4))
    for mark, x in (("L", 1), ("R", -1)):
        chains += [
            (f"Hair_{mark}", head, np.add(top, (0.12 * x, 0.3, -0.05)), (0.3 * x, -1.1, -0.1), 7),
            (f"Ear_{mark}", head, np.add(top, (0.07 * x, 0.3, 0)), (0.1 * x, 0.3, 0), 3),
            (f"Wing_{mark}", chest, np.add(top, (0.08 * x, -0.05, -0.12)), (0.8 * x, 0.25, -0.5), 4),
            (f"Cape_{mark}", chest, np.add(top, (0.15 * x, 0, -0.13)), (0.05 * x, -1.0, -0.2), 5),
        ]
    for name, parent, start, span, count in chains:
        skeleton = with_chain(
            skeleton, name, parent, np.linspace(start, np.maximum(start + span, (-9, 0.05, -9)), count + 1)
        )
    return skeleton


def renamed(skeleton, roles, rename):
    names = tuple(rename(bone, name) for bone, name in enumerate(skeleton.names))
    new_roles = {role: names[skeleton.names.index(name)] for role, name in roles.items()}
    return Skeleton(names, skeleton.parents, skeleton.heads, skeleton.tails), new_roles


def nameless(skeleton, roles):
    return renamed(skeleton, roles, lambda bone, _: f"Node_{bone}")


def placed(skeleton, degrees=0.0, scale=1.0, shift=(0, 0, 0)):
    turn = from_yaw(np.radians(degrees))
    heads, tails = (scale * rotate(turn, points) + shift for points in (skeleton.heads, skeleton.tails))
    return Skeleton(skeleton.names, skeleton.parents, heads, tails)
