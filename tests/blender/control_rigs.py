"""Control rigs as riggers make them by hand, each around the plain humanoid."""

import math

import bpy
from humanoid import human
from mathutils import Vector
from scenes import add_empty, make_rig

LIMBS = [
    [side + part for part in parts]
    for parts in (("Arm", "ForeArm", "Hand"), ("UpLeg", "Leg", "Foot"))
    for side in ("Left", "Right")
]
IN_LIMBS = {name for limb in LIMBS for name in limb}
BACK = Vector((0, 0.1, 0))


def constrain(rig, bone, kind, subtarget, **settings):
    constraint = rig.pose.bones[bone].constraints.new(kind)
    constraint.target, constraint.subtarget = rig, subtarget
    for name, value in settings.items():
        setattr(constraint, name, value)
    return constraint


def _finish(bones, deforming, hidden=()):
    def edit(bone):
        bone.use_deform = bone.name in deforming

    rig = make_rig(bones, edit=edit)
    mechanism = rig.data.collections.new("Mechanism")
    mechanism.is_visible = False
    for name in hidden:
        mechanism.assign(rig.data.bones[name])
    return rig


def _add_targets(bones, parent):
    bones["Master"] = [None, Vector(), 3 * BACK]
    for _, middle, end in LIMBS:
        pole = bones[middle][1] + (-5 if "Foot" in end else 5) * BACK
        bones[f"{end}Target"] = [parent, *bones[end][1:]]
        bones[f"{middle}Pole"] = [parent, pole, pole + BACK]


def ik_on_the_deforming_bones():
    """A first rig: every bone deforms, the pole angles are left at 0, and the feet's controls lie flat."""
    bones = human()
    _add_targets(bones, "Master")
    bones["Hips"][0] = "Master"
    for *_, end in LIMBS[2:]:
        bones[f"{end}Target"][2] = bones[end][1] + BACK
    rig = _finish(bones, bones)
    for _, middle, end in LIMBS:
        constrain(rig, middle, "IK", f"{end}Target", chain_count=2, pole_target=rig, pole_subtarget=f"{middle}Pole")
        constrain(rig, end, "COPY_ROTATION", f"{end}Target")
    return rig


def switchable():
    """Hidden IK chains and FK controls behind a slider, Child Of on the targets, and a reverse foot."""
    bones = human()
    deforming = list(bones)
    _add_targets(bones, None)
    bones["Torso"] = ["Master", Vector((0, 0, 1)), Vector((0, 0.3, 1))]
    for name in deforming:
        parent, *points = bones[name]
        bones[f"fk {name}"] = [f"fk {parent}" if parent else "Torso", *points]
        if name in IN_LIMBS:
            bones[f"m {name}"] = [f"m {parent}" if parent in IN_LIMBS else f"fk {parent}", *points]
    for *_, end in LIMBS:
        bones[f"{end}Roll"] = [f"{end}Target", bones[end][2], bones[end][1]]
        bones[f"m {end}"][0] = f"{end}Roll"
        bones[f"fk {end}"][0] = f"fk {bones[end][0]}"
    for name in [name for name in deforming if bones[name][0] in {end for *_, end in LIMBS}]:
        bones[f"fk {name}"][0] = bones[name][0]
    rig = _finish(bones, deforming, [name for name in bones if name.startswith("m ") or name in deforming])
    rig["ik"] = 1.0
    for name in deforming:
        constrain(rig, name, "COPY_TRANSFORMS", f"fk {name}")
        if name in IN_LIMBS:
            driver = constrain(rig, name, "COPY_TRANSFORMS", f"m {name}").driver_add("influence").driver
            driver.type, (target,) = "SUM", driver.variables.new().targets
            target.id, target.data_path = rig, '["ik"]'
    for _, middle, end in LIMBS:
        pole = {"pole_target": rig, "pole_subtarget": f"{middle}Pole", "pole_angle": -math.pi / 2 * ("Foot" in end)}
        constrain(rig, f"m {middle}", "IK", f"m {end}", chain_count=2, **pole)
        for control, parent in ((f"{end}Target", "Master"), (f"{middle}Pole", "Torso")):
            undo = rig.data.bones[parent].matrix_local.inverted()
            constrain(rig, control, "CHILD_OF", parent, set_inverse_pending=False, inverse_matrix=undo)
    return rig


def stretchy():
    """Deforming bones in pieces, each stretched between two hidden points that the controls carry."""
    bones = human()
    deforming = list(bones)
    for name in deforming:
        parent, head, tail = bones[name]
        bones[f"fk {name}"] = [parent and f"fk {parent}", head, tail]
        bones[f"start {name}"] = [f"fk {name}", head, head + BACK]
        bones[f"stop {name}"] = [f"fk {name}", tail, tail + BACK]
        bones[name][0] = f"start {name}"
    rig = _finish(bones, deforming, [name for name in bones if not name.startswith("fk ")])
    for name in deforming:
        constrain(rig, name, "STRETCH_TO", f"stop {name}", rest_length=rig.data.bones[name].length)
    return rig


def twin_hierarchy():
    """A game skeleton that copies a second one in local space."""
    bones = human()
    deforming = list(bones)
    bones |= {f"ctrl {name}": [parent and f"ctrl {parent}", *points] for name, (parent, *points) in bones.items()}
    rig = _finish(bones, deforming)
    for name in deforming:
        constrain(rig, name, "COPY_TRANSFORMS", f"ctrl {name}", owner_space="LOCAL", target_space="LOCAL")
    return rig


def shared_bend():
    """The middle of the spine and the neck each take a part of a control's turn, on top of their own."""
    bones = human()
    deforming = list(bones)
    bones["Torso"] = [None, *bones["Hips"][1:]]
    bones["Chest"], bones["Gaze"] = ["Torso", *bones["Spine2"][1:]], ["Chest", *bones["Head"][1:]]
    rig = _finish(bones, deforming)
    for bone, control in (("Hips", "Torso"), ("Spine2", "Chest"), ("Head", "Gaze")):
        constrain(rig, bone, "COPY_ROTATION", control)
    constrain(rig, "Hips", "COPY_LOCATION", "Torso")
    local = {"owner_space": "LOCAL", "target_space": "LOCAL"}
    constrain(rig, "Spine", "COPY_ROTATION", "Chest", influence=0.3, mix_mode="ADD", use_z=False, **local)
    constrain(rig, "Spine1", "COPY_ROTATION", "Chest", influence=0.5)
    constrain(rig, "Neck", "COPY_ROTATION", "Gaze", influence=0.4, mix_mode="AFTER", **local)
    return rig


def odd_chains():
    """IK on the hands without their tails, over the clavicles too; feet that hang from their targets; no poles."""
    bones = human()
    deforming = list(bones)
    _add_targets(bones, "Master")
    for *_, end in LIMBS[2:]:
        bones[end][0] = f"{end}Target"
    rig = _finish(bones, deforming)
    for _, middle, end in LIMBS:
        if "Foot" in end:
            constrain(rig, middle, "IK", f"{end}Target", chain_count=2)
        else:
            constrain(rig, end, "IK", f"{end}Target", chain_count=3, use_tail=False)
    return rig


def beginners_chains():
    """Arms whose chains run all the way to the root, feet that aim at toe targets, and an IK with no target."""
    bones = human()
    _add_targets(bones, "Master")
    bones["Hips"][0] = "Master"
    for *_, end in LIMBS[2:]:
        bones[f"{end}Aim"] = [f"{end}Target", bones[end][2], bones[end][2] + BACK]
    rig = _finish(bones, human())
    for _, middle, end in LIMBS:
        constrain(rig, middle, "IK", f"{end}Target", chain_count=2 * ("Foot" in end))
        if "Foot" in end:
            constrain(rig, end, "IK", f"{end}Aim", chain_count=1)
    rig.pose.bones["Head"].constraints.new("IK")
    return rig


def soles():
    """As on BlenRig, each foot is rolled from a control under its sole. The IK's target only copies a place."""
    bones = human() | {"Master": [None, Vector(), 3 * BACK]}
    for _, middle, end in LIMBS[2:]:
        ankle, ball = bones[end][1:]
        heel, pole = Vector((ankle.x, 0.06, 0)), bones[middle][1] - 5 * BACK
        bones[f"{end}Sole"] = ["Master", heel, heel - 3 * BACK]
        bones[f"{middle}Pole"] = [f"{end}Sole", pole, pole + BACK]
        bones[f"m {end}Roll"] = [f"{end}Sole", ball, ankle]
        bones[f"m {end}Target"] = ["Master", ankle, ankle + BACK]
    rig = _finish(bones, human(), [name for name in bones if name.startswith("m ")])
    for _, middle, end in LIMBS[2:]:
        constrain(rig, middle, "IK", f"m {end}Target", chain_count=2, pole_target=rig, pole_subtarget=f"{middle}Pole")
        constrain(rig, f"m {end}Target", "COPY_LOCATION", f"m {end}Roll", head_tail=1)
        constrain(rig, end, "DAMPED_TRACK", f"m {end}Roll")
    return rig


def ik_on_empties():
    """Each limb reaches for an empty and takes its turn from it, and a tail follows one more."""
    rig = make_rig(human() | {"Tail": ["Hips", Vector((0, 0.1, 0.9)), Vector((0, 0.4, 0.9))]})
    for _, middle, end in (*LIMBS, (None, "Tail", None)):
        ik = rig.pose.bones[middle].constraints.new("IK")
        ik.target, ik.chain_count = add_empty(f"IK {middle}", rig.data.bones[middle].tail_local), 2 if end else 1
        if end:
            rig.pose.bones[end].constraints.new("COPY_ROTATION").target = ik.target
    return rig


def hidden_chains_on_empties():
    rig = switchable()
    for _, middle, _ in LIMBS:
        rig.pose.bones[f"m {middle}"].constraints[0].target = add_empty(f"IK {middle}")
    return rig


def spline_spine():
    rig, curve = make_rig(), bpy.data.curves.new("Spine", "CURVE")
    curve.dimensions, line = "3D", curve.splines.new("POLY")
    line.points.add(1)
    line.points[0].co, line.points[1].co = (0, 0, 1.07, 1), (0, 0.01, 1.48, 1)
    spline = rig.pose.bones["Spine2"].constraints.new("SPLINE_IK")
    spline.target, spline.chain_count = bpy.data.objects.new("Spine", curve), 3
    bpy.context.scene.collection.objects.link(spline.target)
    return rig
