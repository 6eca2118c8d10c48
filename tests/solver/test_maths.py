"""Rotations, signals, kinematics and descriptors against independent oracles."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy.ndimage import gaussian_filter1d
from scipy.spatial.transform import Rotation
from shots import BODY, SKELETON, Take, example, length

from lmaik_core import descriptors
from lmaik_core.errors import LmaikError
from lmaik_core.learned.sketch import square_axes
from lmaik_core.maths import rotations, signals
from lmaik_core.rig import figure
from lmaik_core.rig.body import JOINTS, Body

RANDOM = Rotation.concatenate(
    [Rotation.random(200, random_state=0), Rotation.from_rotvec([(0, 0, 0), (0, 3.14159, 0)])]
)
T_POSE = figure.forward_kinematics(np.tile(np.eye(3), (1, figure.SEGMENTS, 1, 1)))


def test_rotations_agree_with_scipy():
    matrices, quaternions = RANDOM.as_matrix(), np.roll(RANDOM.as_quat(), 1, axis=1)
    assert rotations.from_rotvec(RANDOM.as_rotvec()) == pytest.approx(matrices, abs=1e-9)
    assert rotations.from_quaternion(3 * quaternions) == pytest.approx(matrices, abs=1e-9)
    assert abs((rotations.to_quaternion(matrices) * quaternions).sum(-1)) == pytest.approx(1)
    assert rotations.to_rotvec(matrices) == pytest.approx(RANDOM.as_rotvec(), abs=1e-8)
    assert rotations.from_axes(2 * matrices[..., 0], matrices[..., 1] + matrices[..., 0]) == pytest.approx(
        matrices, abs=1e-9
    )
    assert rotations.from_yaw(np.array(0.7)) == pytest.approx(Rotation.from_euler("y", 0.7).as_matrix())
    aims = matrices[:200, :, 0]
    assert rotations.between(rotations.X, aims)[..., 0] == pytest.approx(aims, abs=1e-8)


def test_continuous_quaternions_never_jump():
    spin = rotations.to_quaternion(rotations.from_yaw(np.linspace(0, 15, 100)))
    assert length(np.diff(rotations.continuous(spin), axis=0)).max() < 0.1


def test_an_arm_axis_that_passes_through_nothing_does_not_flip():
    x = np.linspace((1, 0, 1e-3), (-1, 0, 1e-3), 41)[:, None].repeat(figure.SEGMENTS, axis=1)
    squared = square_axes(x, np.broadcast_to(rotations.Y, x.shape))
    assert abs(np.diff(squared[:, figure.ELBOWS], axis=0)).max() < 0.07
    assert np.linalg.det(squared[:, figure.TRUNK]) == pytest.approx(1)


def test_products_of_many_rotations_agree_with_matmul():
    many = RANDOM.as_matrix()[:35].reshape(7, 5, 3, 3)
    assert rotations.compose(many, many[3]) == pytest.approx(many @ many[3])


SHORT_AND_LONG = pytest.mark.parametrize("samples", [3, 40, 300])


@SHORT_AND_LONG
def test_slope_and_sampling_agree_with_numpy(samples):
    values = np.random.default_rng(0).normal(size=samples)
    assert signals.slope(values) == pytest.approx(np.gradient(values))
    times = np.linspace(0, samples - 1, 77)
    assert signals.lerp(values, times) == pytest.approx(np.interp(times, np.arange(samples), values))
    assert signals.spline(values, signals.spread(samples, 2 * samples - 1))[::2] == pytest.approx(values)


@SHORT_AND_LONG
def test_steady_travel_is_its_own_trend(samples):
    travel = np.outer(np.arange(samples), (1.0, 0, -2)) + 5
    assert signals.trend(travel, 6.6) == pytest.approx(travel)


@SHORT_AND_LONG
def test_smooth_is_a_gaussian_blur(samples):
    values = np.random.default_rng(0).normal(size=(samples, 2, 3))
    assert signals.smooth(values, 2.5) == pytest.approx(gaussian_filter1d(values, 2.5, 0, mode="nearest", radius=8))


@pytest.mark.parametrize("frames", [2, 3, 16, 37])
def test_integrate_solves_its_least_squares_problem(frames):
    random = np.random.default_rng(frames)
    steps, anchors = random.normal(size=(frames - 1, 1, 3)), random.normal(size=(frames, 1, 3))
    stiffness, pull = random.uniform(0.1, 50, (frames - 1, 1, 1)), random.uniform(0.1, 2, (frames, 1, 1))
    weights = np.sqrt(np.concatenate([stiffness, pull]))[:, 0]
    system = weights * np.vstack([np.diff(np.eye(frames), axis=0), np.eye(frames)])
    wanted = np.linalg.lstsq(system, weights * np.concatenate([steps, anchors])[:, 0], rcond=None)[0]
    assert signals.integrate(steps, stiffness, anchors, pull)[:, 0] == pytest.approx(wanted)


def test_forward_kinematics_is_the_sum_along_each_chain():
    pose = RANDOM.as_matrix()[: figure.SEGMENTS]
    joints = np.zeros((len(JOINTS), 3))
    for joint, parent in enumerate(figure.JOINT_PARENTS[1:], start=1):
        joints[joint] = joints[parent] + pose[parent] @ figure.OFFSETS[joint]
    assert figure.forward_kinematics(pose[None])[0] == pytest.approx(joints)


def test_a_bake_keeps_every_bone_on_its_parent():
    _, shifts = Take(example("pick_up")).motion.local()
    assert abs(shifts[:, 1:]).max() < 1e-9


def test_a_t_pose_rig_and_an_a_pose_rig_move_alike():
    heads = SKELETON.heads.copy()
    for side, sign in (("left", 1), ("right", -1)):
        shoulder = SKELETON.names.index(BODY.bone_map[f"{side}_upper_arm"])
        arm = [shoulder]
        for bone, parent in enumerate(SKELETON.parents):
            arm += [bone] * (parent in arm)
        heads[arm] = heads[shoulder] + Rotation.from_euler("z", 50 * sign, degrees=True).apply(
            heads[arm] - heads[shoulder]
        )
    t_pose = Body(replace(SKELETON, heads=heads), BODY.bone_map)
    assert length(Take(example("wave"), t_pose).joints - Take(example("wave")).joints).max() < 1e-6


@pytest.mark.parametrize(
    "without",
    [("neck",), ("left_clavicle", "right_clavicle"), ("left_hand", "right_toe"), ("spine", "chest", "neck", "head")],
)
def test_a_rig_with_parts_missing_meets_its_keys(without):
    body = Body(SKELETON, {role: bone for role, bone in BODY.bone_map.items() if role not in without})
    assert Take(example("walk"), body).key_miss() < 1e-4


@pytest.mark.parametrize(
    ("change", "cause"),
    [({"left_shin": ""}, "left shin"), ({"head": "Nose"}, "no bone 'Nose'"), ({"left_hand": "RightHand"}, "both")],
)
def test_a_bad_bone_map_is_refused(change, cause):
    with pytest.raises(LmaikError, match=cause):
        Body(SKELETON, BODY.bone_map | change)


def test_v_and_h_follow_their_definitions():
    at = dict(zip(JOINTS, Take(example("punch")).joints[20], strict=True))

    def angle(first, middle, last):
        a, b = at[first] - at[middle], at[last] - at[middle]
        return np.arccos(a @ b / length(a) / length(b))

    angles = [angle("head", "neck", "spine"), angle("chest", "spine", "hips")]
    angles += [angle(f"left_{part}", "hips", f"right_{part}") for part in ("hand", "upper_arm", "foot")]
    pairs = [("hips", "head")]
    pairs += [(f"left_{part}", f"right_{part}") for part in ("hand", "forearm", "upper_arm", "foot", "shin", "thigh")]
    for side, other in (("left_", "right_"), ("right_", "left_")):
        for chain in ("hand forearm upper_arm", "foot shin thigh", "forearm upper_arm clavicle"):
            angles.append(angle(*(side + part for part in chain.split())))
        pairs += [("head", side + "hand"), ("hips", side + "hand"), (side + "forearm", other + "hand")]
    joints = torch.from_numpy(np.array(list(at.values())))
    assert (len(angles), len(pairs)) == (11, 13)
    assert descriptors.vertical(joints) == pytest.approx(np.mean(angles))
    assert descriptors.horizontal(joints) == pytest.approx(np.mean([length(at[a] - at[b]) for a, b in pairs]))


def test_p_is_the_mean_speed():
    gliding = torch.from_numpy(T_POSE + np.arange(5)[:, None, None] * np.array([0.03, 0, 0.04]))
    assert descriptors.pace(gliding, 20).numpy() == pytest.approx(1)


def test_r_is_the_mean_angle_plus_its_spread():
    turned, angles = torch.from_numpy(RANDOM.as_matrix()[:19]), RANDOM.magnitude()[:19]
    assert descriptors.regularity(turned, torch.eye(3)) == pytest.approx(angles.mean() + angles.std(), abs=1e-4)


def test_descriptors_have_finite_gradients_on_straight_limbs_and_equal_poses():
    joints = torch.from_numpy(T_POSE.repeat(2, axis=0)).requires_grad_()
    pose = torch.eye(3).repeat(19, 1, 1).requires_grad_()
    values = (descriptors.vertical(joints), descriptors.horizontal(joints), descriptors.pace(joints, 24))
    (sum(value.sum() for value in values) + descriptors.regularity(pose, pose.detach())).backward()
    assert joints.grad.isfinite().all()
    assert joints.grad.any()
    assert pose.grad.isfinite().all()
