"""Reading and writing BVH, against an independent oracle."""

import re
from dataclasses import replace

import numpy as np
import pytest
from bvh_samples import along_x, parse, sample, under_dummy_root
from scipy.spatial.transform import Rotation

from lmaik_core.errors import LmaikError
from lmaik_core.formats.bvh import read_bvh, write_bvh
from lmaik_core.maths.euler import from_euler, to_euler
from lmaik_core.motion import Motion

ORDERS = ["XYZ", "XZY", "YXZ", "YZX", "ZXY", "ZYX"]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "clip.bvh"


def assert_joints(motion, expected, tolerance=1e-4):
    for column, bone in enumerate(motion.bones):
        assert motion.heads[:, column] == pytest.approx(expected[motion.skeleton.names[bone]], abs=tolerance)


def on_body(clip, motion=None):
    """A motion of the bones that a solve poses, with the limbs rigid, as a solve has them."""
    motion, bones = motion or clip.motion(), list(clip.body.bones)
    return Motion(clip.skeleton, clip.body.bones, motion.turns[:, bones], motion.heads[:, bones], motion.fps)


def rewritten(path, clip, motion):
    write_bvh(out := path.with_name("out.bvh"), clip, motion)
    return parse(out.read_text(encoding="utf-8"))


@pytest.mark.parametrize("order", ORDERS)
def test_euler_angles_are_exact_and_continuous_through_gimbal_lock(order):
    axes = tuple("XYZ".index(axis) for axis in order)
    middle = np.concatenate([np.arange(0, 90, 5), [90 - 1e-6, 90, 90, 90], np.arange(95, 721, 5)])
    angles = np.radians(np.column_stack([np.full(len(middle), 40), middle, np.arange(len(middle)) * -7]))
    rotations = Rotation.from_euler(order, angles).as_matrix()
    assert from_euler(angles, axes) == pytest.approx(rotations)
    assert to_euler(rotations, axes) == pytest.approx(angles, abs=1e-5)


@pytest.mark.parametrize("all_positions", [False, True])
@pytest.mark.parametrize("order", ORDERS)
def test_reading_and_writing_keep_joints_hierarchy_and_channel_order(path, order, all_positions):
    source = sample(order=order, all_positions=all_positions, swing=90)
    clip = read_bvh(source.save(path))
    assert clip.fps == 30
    assert_joints(clip.motion(), source.world())
    written = rewritten(path, clip, on_body(clip))
    assert (written.names, written.parents, written.channels) == (source.names, source.parents, source.channels)
    assert (written.offsets == source.offsets).all()
    assert_joints(clip.motion(), written.world(), 0.002)


@pytest.mark.filterwarnings("ignore:Importing PyGLM")
@pytest.mark.parametrize("order", ORDERS)
def test_bvhio_finds_the_same_joints_in_what_is_read_and_in_what_is_written(path, order):
    import bvhio

    clip = read_bvh(sample(order=order, swing=60).save(path))
    write_bvh(out := path.with_name("out.bvh"), clip, on_body(clip))
    for file in (path, out):
        root = bvhio.readAsHierarchy(str(file))
        for frame, heads in enumerate(clip.motion().heads):
            root.loadPose(frame)
            for joint, _, _ in root.layout():
                assert list(joint.PositionWorld) == pytest.approx(
                    heads[clip.skeleton.names.index(joint.Name)], abs=0.01
                )


@pytest.mark.parametrize("scale", [0.01, 1, 100, 1000])
def test_joints_land_within_two_hundredths_of_a_millimetre_in_any_unit(path, scale):
    source = sample("mixamo", scale=scale, frames=20, swing=60)
    source.values[:, source.columns("Spine", "Xrotation")] = 90
    source.values[:, :3] += scale * np.pi
    clip = read_bvh(source.save(path))
    assert_joints(clip.motion(), rewritten(path, clip, clip.motion()).world(), 2e-5 * scale)


def test_position_channels_that_are_zero_at_rest_are_added_to_the_offsets(path):
    source = sample(all_positions=True)
    expected = source.world()
    for name in source.names[1:]:
        source.values[:, source.columns(name, "position")] = 0
    assert_joints(read_bvh(source.save(path)).motion(), expected)


def test_two_full_turns_are_written_without_a_jump(path):
    source = sample(order="ZYX", frames=73, swing=0)
    source.values[:, source.columns("Hips", "Yrotation")[0]] = np.linspace(0, 720, 73)
    clip = read_bvh(source.save(path))
    assert rewritten(path, clip, on_body(clip)).values == pytest.approx(source.values, abs=1e-3)


def test_travel_goes_on_a_dummy_root_if_the_hips_have_no_position_channels(path):
    source = under_dummy_root(sample())
    source.values[:, :3] = source.values[:, 6:9]
    source.values, source.channels[1] = np.delete(source.values, [6, 7, 8], axis=1), source.channels[1][3:]
    clip = read_bvh(source.save(path))
    written = rewritten(path, clip, on_body(clip))
    assert written.channels == source.channels
    assert_joints(clip.motion(), written.world(), 0.002)


def test_channels_that_a_motion_needs_are_added(path):
    free = read_bvh(sample().save(path)).motion()
    hinged = sample(frames=0)
    hinged.channels[0], hinged.channels[hinged.names.index("LeftLowerLeg")] = ["Yrotation"], ["Xrotation"]
    rig = read_bvh(hinged.save(path))
    assert_joints(free, rewritten(path, rig, on_body(rig, free)).world(), 0.002)


def test_a_hierarchy_with_several_roots(path):
    source = sample("rigify_def_gltf")
    clip = read_bvh(source.save(path))
    assert clip.bone_map["left_thigh"] == "DEF-thigh.L"
    assert_joints(clip.motion(), rewritten(path, clip, clip.motion()).world(), 0.002)


def test_offsets_that_are_no_pose_give_way_to_the_most_upright_frame(path):
    plain = sample(swing=25)
    plain.values[2, 3:] = 0
    plain.values[2, plain.columns("Hips", "Yrotation")] = 120
    source = along_x(plain)
    clip = read_bvh(source.save(path))
    upright = read_bvh(plain.save(path.with_name("plain.bvh"))).skeleton.heads
    assert clip.skeleton.heads[1:] - clip.skeleton.heads[1] == pytest.approx(upright - upright[0], abs=1e-2)
    assert_joints(clip.motion(), source.world())
    written = rewritten(path, clip, on_body(clip))
    assert written.channels == source.channels
    assert_joints(clip.motion(), written.world(), 0.002)


def test_a_frame_in_mid_stride_is_straightened(path):
    running = sample(swing=0)
    running.values[:, running.columns("LeftUpperArm", "Yrotation")] = 80
    running.values[:, running.columns("RightUpperArm", "Yrotation")] = 80
    for name, angle in {"Hips": 15, "LeftUpperLeg": -50, "LeftLowerLeg": 60, "RightUpperLeg": 15}.items():
        running.values[:, running.columns(name, "Xrotation")] = angle
    clip = read_bvh(along_x(running).save(path))
    at = dict(zip(clip.skeleton.names, clip.skeleton.heads, strict=True))
    for side in ("Left", "Right"):
        assert at[f"{side}UpperLeg"] - at[f"{side}Foot"] == pytest.approx([0, 83, 0], abs=0.3)
    assert at["LeftUpperArm"][2] == pytest.approx(0, abs=0.01)


@pytest.mark.parametrize("stood_up_by_its_root", [False, True])
def test_a_rig_built_along_z_is_read_and_written_y_up(path, stood_up_by_its_root):
    plain, source = sample(swing=0), sample(swing=0)
    source.offsets = source.offsets[:, [0, 2, 1]] * (1, -1, 1)
    if stood_up_by_its_root:
        source.values[:, source.columns("Hips", "Xrotation")] = -90
    else:
        source.values[:, :3] = source.values[:, [0, 2, 1]] * (1, -1, 1)
    clip = read_bvh(source.save(path))
    assert_joints(clip.motion(), plain.world())
    assert_joints(clip.motion(), rewritten(path, clip, on_body(clip)).world(), 0.002)


AS_SAVED = {
    "byte order mark": lambda text: "\ufeff" + text,
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "CR": lambda text: text.replace("\n", "\r"),
    "blank lines": lambda text: "\n" + text.replace("\n", "\n \n"),
    "tabs": lambda text: text.replace(" ", "\t"),
    "no-break spaces": lambda text: text.replace(" ", "\xa0"),
    "trailing spaces": lambda text: text.replace("\n", "  \n"),
    "no last newline": str.rstrip,
    "braces on the same line": lambda text: re.sub(r"\s*\{", " {", text),
    "lower case": lambda text: re.sub(r"[A-Z]{4,}|End Site|[XYZ][rp]o|Frames?|Time", lambda m: m[0].lower(), text),
    "a count that is too low": lambda text: text.replace("Frames: 4", "Frames:3"),
    "a named End Site": lambda text: text.replace("End Site", "End site tip"),
}


@pytest.mark.parametrize("form", AS_SAVED)
def test_files_as_they_are_saved(path, form):
    clean = read_bvh(sample().save(path))
    write_bvh(expected := path.with_name("expected.bvh"), clean, clean.motion())
    path.write_bytes(AS_SAVED[form](sample().text()).encode())
    clip = read_bvh(path)
    write_bvh(path, clip, clip.motion())
    assert path.read_bytes() == expected.read_bytes()


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_names_with_spaces_and_accents_are_written_back_as_they_came(path, encoding):
    path.write_bytes(sample().text().replace("JOINT Left", "JOINT Zoë MOTION Left ").encode(encoding))
    clip = read_bvh(path)
    assert clip.bone_map["left_hand"].endswith(" MOTION Left Hand")
    write_bvh(path, clip, clip.motion())
    assert "JOINT Zoë MOTION Left Hand\n".encode(encoding) in path.read_bytes()


def test_repeated_names_are_told_apart(path):
    path.write_text(sample().text().replace("JOINT Chest", "JOINT Spine"))
    names = read_bvh(path).skeleton.names
    assert len(set(names)) == len(names) == len(sample().names)


@pytest.mark.parametrize(
    "frames", ["", "MOTION\nFrames: 0\nFrame Time: 0\n", "MOTION\nFrames: 9\nFrame Time: 1\nnan\n"]
)
def test_the_frames_of_a_rig_that_stands_are_ignored(path, frames):
    path.write_text(sample().text().split("MOTION")[0] + frames)
    rig = read_bvh(path)
    assert rig.body.leg_length == pytest.approx(83, abs=0.5)
    with pytest.raises(LmaikError, match=r"clip.bvh: .*frame"):
        rig.motion()


def last_value(word):
    return lambda text: text.rsplit(" ", 1)[0] + f" {word}"


BROKEN = {
    "the file is empty": lambda text: "",
    "no ROOT joint": lambda text: " \n",
    "does not belong in a BVH hierarchy": lambda text: '"keys": 1',
    "braces of the hierarchy do not match": lambda text: text[: text.index("JOINT LeftHand")],
    "frame 4 has 67 values for 69 channels": lambda text: text.rsplit(" ", 2)[0],
    "frame 4 has more values": last_value("1 2"),
    "frame 4 has 'nan'": last_value("nan"),
    "frame 4 has '1e999'": last_value("1e999"),
    "frame 4 has '1,5'": last_value("1,5"),
    "'Frames:' says 5, but there are 4": lambda text: text.replace("Frames: 4", "Frames: 5"),
    "'Frame Time:' is 0;": lambda text: text.replace("0.0333333", "0"),
    "must be followed by 'Frames:'": lambda text: text.replace("Frames: 4", ""),
    "OFFSET of 'Hips' is 'nan ": lambda text: text.replace("OFFSET 0", "OFFSET nan", 1),
    "must be three finite numbers": lambda text: text.replace("OFFSET 0", "OFFSET x", 1),
    "has the channel 'Wrotation'": lambda text: text.replace("Xrotation", "Wrotation", 1),
    "lists a channel twice": lambda text: text.replace("Xrotation", "Zrotation", 1),
    "said to be '5', but 6 are listed": lambda text: text.replace("CHANNELS 6", "CHANNELS 5"),
    "save it as UTF-8": lambda text: text.encode("utf-16-le").decode("latin-1"),
    "limit of 100,000 frames": lambda text: text.replace("Frames: 4", "Frames: 4000000000"),
    "line 4: 'OFFSET 0 0 0' does not belong": lambda text: "HIERARCHY\nROOT a {\nOFFSET 0 1 0\nOFFSET 0 0 0\n}",
    "No bone found for the": lambda text: "ROOT a { OFFSET 0 1 0\n" * 3000 + "}" * 3000,
    "No bone found for the hips": lambda text: "HIERARCHY\nROOT box\n{\nOFFSET 0 0 0\n}\n",
}


@pytest.mark.parametrize("cause", BROKEN)
def test_broken_files_name_the_cause(path, cause):
    path.write_text(BROKEN[cause](sample().text()))
    with pytest.raises(LmaikError, match=f"^{re.escape(str(path))}: .*{re.escape(cause)}"):
        read_bvh(path).motion()


@pytest.mark.parametrize(
    "angles",
    [{"Hips": -90}, {"Hips": 85, "UpperLeg": -80, "LowerLeg": 85, "Foot": 60, "Neck": -40}],
    ids=["lying", "crawling"],
)
def test_a_clip_that_never_stands_is_stood_up_for_its_rest_pose(path, angles):
    low = sample(swing=0)
    upright = read_bvh(low.save(path.with_name("plain.bvh")))
    low.values[:, 1] = 12 if len(angles) == 1 else 45
    for name in low.names:
        low.values[:, low.columns(name, "Xrotation")] = angles.get(re.sub("Left|Right", "", name), 0)
    source = along_x(low)
    clip = read_bvh(source.save(path))
    assert clip.bone_map == upright.bone_map
    # The clip does not show how the spine curves when standing, which is worth a few centimetres.
    assert clip.body.rest - clip.body.rest[0] == pytest.approx(upright.body.rest - upright.body.rest[0], abs=4)
    assert_joints(clip.motion(), source.world())


def test_a_failed_write_leaves_the_old_file_and_nothing_else(path, monkeypatch):
    clip = read_bvh(sample().save(path))
    motion = clip.motion()
    with pytest.raises(LmaikError, match="NaN"):
        write_bvh(path, clip, replace(motion, heads=motion.heads * np.nan))

    def fill_the_disk(file, data):
        file.write_text("HIERARCHY")
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(type(path), "write_bytes", fill_the_disk)
    with pytest.raises(LmaikError, match=r"clip\.bvh: No space left"):
        write_bvh(path, clip, motion)
    assert list(path.parent.iterdir()) == [path]
    assert path.read_text() == sample().text()


@pytest.mark.parametrize("has_frames", [True, False])
def test_offsets_with_the_collarbones_straight_up_do_not_collapse_the_shoulders(path, has_frames):
    plain, source = sample(swing=0), sample(swing=0)
    for side, sign in (("Left", 1), ("Right", -1)):
        below = [source.names.index(f"{side}Shoulder")]
        for joint, parent in enumerate(source.parents):
            if parent in below:
                below.append(joint)
        source.offsets[below[1:]] = Rotation.from_euler("Z", 100 * sign, degrees=True).apply(source.offsets[below[1:]])
        source.values[:, source.columns(f"{side}Shoulder", "Zrotation")] = -100 * sign
    text = source.save(path).read_text()
    path.write_text(text if has_frames else text.partition("MOTION")[0])
    width = read_bvh(plain.save(path.with_name("plain.bvh"))).body.half_width
    assert read_bvh(path).body.half_width == pytest.approx(width, rel=0.001 if has_frames else 0.05)


@pytest.mark.parametrize("up", ["Z", "X"])
def test_frames_on_other_axes_than_the_offsets_are_stood_up(path, up):
    plain, source = sample(swing=0), sample(swing=0)
    axis, angle = {"Z": ("X", 90), "X": ("Z", -90)}[up]
    source.values[:, :3] = Rotation.from_euler(axis, angle, degrees=True).apply(source.values[:, :3])
    source.values[:, source.columns("Hips", f"{axis}rotation")] = angle
    assert_joints(read_bvh(source.save(path)).motion(), plain.world())


@pytest.mark.parametrize("hips", [12, 34])
def test_a_body_that_lies_on_the_floor_is_left_lying(path, hips):
    source = sample(swing=0)
    source.values[:, :3] = 0, hips, -90
    source.values[:, source.columns("Hips", "Xrotation")] = -90
    assert_joints(read_bvh(source.save(path)).motion(), source.world())


def test_a_calibration_frame_gives_way_to_the_second(path):
    source = sample(swing=0, frames=30)
    source.values[1:, source.columns("Hips", "Yrotation")] = 170
    heads = read_bvh(source.save(path)).motion().heads
    assert (heads[0] == heads[1]).all() and (heads[1] != heads[2]).any() and len(heads) == 30
