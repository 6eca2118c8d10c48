"""Imported BVH clips whose rest pose is no standing pose, or whose frames are not what they seem."""

import addon_utils
import bpy
import numpy as np
import pytest
from humanoid import human
from mathutils import Matrix, Quaternion, Vector
from scenes import BODY, MM, gap, heads, key_miss, reopen, set_keys

Y_UP = Matrix(((1, 0, 0), (0, 0, 1), (0, -1, 0)))
LENGTH = 12


def along_x(name, direction):
    return Vector((1, 0, 0)).rotation_difference(direction)


def arms_straight_up(name, direction):
    is_arm = any(part in name for part in ("Shoulder", "Arm", "Hand"))
    return Vector((0, 1, 0)).rotation_difference(direction) if is_arm else Quaternion()


def as_built(name, direction):
    return Quaternion()


def import_clip(folder, own_axes, *, world=None, drop=lambda frame: 0, **options):
    """The plain humanoid, with each joint's offsets in axes of its own. `drop` lowers its arms, in radians."""
    bones, lines, rows = human(), [], [[] for _ in range(LENGTH)]
    axes = {name: own_axes(name, Y_UP @ (tail - head)).to_matrix() for name, (_, head, tail) in bones.items()}
    world = world or Matrix.Identity(3)

    def add(name):
        parent, head, tail = bones[name]
        offset = axes[parent].transposed() @ Y_UP @ (head - bones[parent][1]) if parent else Vector()
        channels = "3" if parent else "6 Xposition Yposition Zposition"
        lines.extend([f"{'JOINT' if parent else 'ROOT'} {name}", "{", "OFFSET {} {} {}".format(*offset)])
        lines.append(f"CHANNELS {channels} Zrotation Yrotation Xrotation")
        for frame, row in enumerate(rows):
            lowered = Matrix.Rotation({"LeftArm": -1, "RightArm": 1}.get(name, 0) * drop(frame), 3, "Z")
            turn = (axes[parent].transposed() if parent else world) @ lowered @ axes[name]
            row += [*(() if parent else world @ Y_UP @ head), *np.degrees(turn.to_euler("XYZ"))[::-1]]
        children = [child for child in bones if bones[child][0] == name]
        for child in children:
            add(child)
        if not children:
            end = axes[name].transposed() @ Y_UP @ (tail - head)
            lines.extend(["End Site", "{", "OFFSET {} {} {}".format(*end), "}"])
        lines.append("}")

    add("Hips")
    frames = [f"Frames: {LENGTH}", "Frame Time: 0.0416667", *(" ".join(map(str, row)) for row in rows)]
    (folder / "clip.bvh").write_text("\n".join(["HIERARCHY", *lines, "MOTION", *frames, ""]))
    addon_utils.enable("io_anim_bvh", default_set=True)
    bpy.ops.import_anim.bvh(filepath=str(folder / "clip.bvh"), **options)
    return bpy.context.object


@pytest.mark.parametrize(
    ("own_axes", "options"),
    [(along_x, {}), (arms_straight_up, {}), (as_built, {"axis_up": "Z", "axis_forward": "Y"})],
    ids=["along X", "arms straight up", "imported on the wrong axes"],
)
def test_it_bakes_as_a_standing_rig_does_and_keeps_its_rest(plain, tmp_path, own_axes, options):
    rig = import_clip(tmp_path, own_axes, **options)
    rest = [bone.matrix_local.copy() for bone in rig.data.bones]
    bpy.ops.lmaik.setup()
    set_keys(rig, plain[0])
    bpy.ops.lmaik.bake()
    rig = reopen(tmp_path)
    bpy.ops.lmaik.bake()
    assert key_miss(rig) < MM
    assert gap(heads(rig, BODY), plain[1]) < 30 * MM
    assert [bone.matrix_local for bone in rig.data.bones] == rest


def test_frames_on_other_axes_than_the_offsets_are_stood_up(tmp_path):
    rig = import_clip(tmp_path, as_built, world=Y_UP.transposed())
    bpy.ops.lmaik.keys_from_action()
    assert heads(rig, ["head"], [6])[0, 0, 2] == pytest.approx(1.57, abs=0.05)


def test_a_calibration_frame_is_passed_over(tmp_path):
    rig = import_clip(tmp_path, as_built, drop=lambda frame: 1.3 * (frame > 0))
    bpy.ops.lmaik.keys_from_action()
    first, second = heads(rig, BODY, [1, 2])
    assert gap(first, second) < 0.02


def test_another_fault_is_not_taken_for_a_wrong_rest_pose(tmp_path):
    rig = import_clip(tmp_path, as_built, drop=lambda frame: 1)
    rig.scale.x = 2
    with pytest.raises(RuntimeError, match="not scaled equally"):
        bpy.ops.lmaik.setup()
    rig.scale.x, rig.lmaik.bones.left_forearm, rig.lmaik.bones.left_hand = 1, "LeftHand", "LeftHand"
    with pytest.raises(RuntimeError, match="map"):
        bpy.ops.lmaik.setup()
    assert not rig.data.keys()


def test_its_stance_outlives_an_applied_transform(tmp_path):
    rig = import_clip(tmp_path, along_x, drop=lambda frame: frame / 10)
    bpy.ops.lmaik.restyle()
    rig.lmaik.vertical, rig.rotation_euler.z, rig.scale = 0.2, 1, (2, 2, 2)
    before = heads(rig, BODY, [6])
    bpy.ops.object.transform_apply()
    bpy.ops.lmaik.bake()
    assert gap(heads(rig, BODY, [6]), before) < MM
