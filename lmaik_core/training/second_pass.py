"""The Synthesizer's second pass: captured poses are restyled by random sliders, and scored on their descriptors.

Many poses have the same V. On the descriptors alone, a network would buy them with contortions, so it must also change
a pose as performers change theirs, keep its balance, and stay out of itself and within reach of its feet.
"""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from tqdm import trange

from .. import descriptors
from ..learned import arrays
from ..learned.features import RATE, Viewpoint
from ..learned.networks import CHANGES, FLOURISHES, STYLES, Synthesizer
from ..learned.sketch import as_pose, read_pose
from ..learned.style import ROOT, room, slider_ends, style_features
from ..maths.rotations import Array, from_axes, inverse
from ..maths.signals import smooth
from ..rig.figure import (
    CHEST,
    CLAVICLES,
    ELBOWS,
    FEET,
    HANDS,
    HINGES,
    HIPS,
    KNEES,
    LEG_LENGTH,
    LEGS,
    MASS_SHARES,
    NECK,
    OFFSETS,
    THIGHS,
    TOES,
)
from ..rig.pose import Pose
from .examples import TICKS, Examples, heading
from .habits import CARRIAGE, Habits, own_pace
from .losses import length, pose_joints, turn_by
from .symmetry import symmetric
from .weights import StyleHead

# What the low and the high end of each slider ask for: radians of V, metres of H, and the logarithm of a factor on P.
ASKED = np.array([[-np.radians(14), -0.095, -0.6], [np.radians(7), 0.18, 1.6]])
# The descriptors could be had from the arms alone, but a slider is to be seen in the whole body. So each end also asks
# for a carriage, in metres: the head's height and nod, and then, with the square of the slider, the hips' height.
_HEAD_HEIGHTS = np.array([[-0.235, -0.06, 0], [0.05, 0.02, -0.085]])
_NODS = np.array([[0.14, 0.045, 0], [-0.02, -0.015, 0]])
_HIPS_HEIGHTS = np.array([[-0.09, 0, 0], [0.008, 0, -0.05]])
_CLOSING = 0.6  # of the distance between the wrists
PACE_AS_HABIT = 1.2  # on the change of posture and steps that goes with P in capture
_MOST_GAIT = np.array([0.2, 0.5])  # the sliders ask for more than performers do, and a step cannot grow without end
_TOLERANCES = np.radians(1.5), 0.012, 0.12
_NEAREST_TO_SPINE = 0.19  # m, for a wrist or an elbow
_FARTHEST_SHRUG, _MOST_BOUNCE = np.radians(13), 0.03  # and m
_WINDOWS, _FRAMES, _BATCH, _IRREGULAR, _LEARNING_RATE = 6, 49, 24, 4, 4e-3


def learn_poses(
    network: Synthesizer, examples: Examples, habits: Habits, flourishes: Tensor, steps: int
) -> dict[str, Tensor]:
    """The weights of the style head. `flourishes` are Regularity's on an average pose."""
    random, head = np.random.default_rng(0), StyleHead(network, steps, _LEARNING_RATE, _constrained)
    head.free["synthesizer.style.flourish.bias"].data[:] = flourishes.ravel()
    windows = [_window(network, examples, random) for _ in range(_WINDOWS * steps)]
    pool = [torch.from_numpy(np.array(part, np.float32)) for part in zip(*windows, strict=True)]
    for step in trange(steps, desc="Learning the poses' style", leave=False):
        chosen = torch.from_numpy(random.integers(len(windows), size=_BATCH + _IRREGULAR))
        hidden, postures, swings, rotations, root, ankles, rooms = (part[chosen] for part in pool)
        # Mostly one slider at a time, so that each learns its own effect; and some mixes, which must also be sound.
        sliders = random.choice([-1, -1, -0.7, -0.35, 0.35, 0.7, 1, 1], (len(chosen), 3)) * np.maximum(
            np.eye(3)[random.integers(3, size=len(chosen))], random.random((len(chosen), 1)) < 0.3
        )
        heights = np.sin(random.uniform(0, 2 * np.pi, (len(chosen), FLOURISHES)))
        sliders[_BATCH:], heights[:_BATCH] = 0, 0
        amounts, waves = (
            torch.from_numpy(told).float()[:, None] * rooms[..., None] for told in (slider_ends(sliders), heights)
        )
        change = head.network().restyle(head.at_times_unseen(hidden), postures, swings, amounts, waves)
        plain, styled = (_joints(rotations, root, ankles, by) for by in (0 * change.detach(), change))
        loss = _faults(plain, styled) + _strain(change)
        loss = loss + _irregularity_loss(rotations[_BATCH:], change[_BATCH:], waves[_BATCH:] @ flourishes.flatten(1))
        plain, styled, change = plain[:_BATCH], styled[:_BATCH], change[:_BATCH]
        asked, usual = _asked(amounts[:_BATCH].mean(dim=1).numpy(), habits)
        loss = loss + _descriptor_loss(plain, styled, asked) + _unclosed(plain, styled, asked[:, 1])
        head.learn(step, loss + _oddness(plain, styled, change, asked[:, 2], usual, habits))
    return head.weights()


def _constrained(name: str, weights: Tensor) -> Tensor:
    """A low Pace only evens out the swing. A walk's P is near its floor, and any change of posture would raise it."""
    if name.startswith("synthesizer.style.out"):
        kept = torch.ones(2, 2, STYLES, CHANGES, 4)
        kept[:, 0, 2, :, :3] = 0
        weights = weights * kept.reshape(-1, *[1] * (weights.ndim - 1))
    return weights if "flourish" in name else symmetric(name, weights)


def _irregularity_loss(rotations: Tensor, change: Tensor, usual: Tensor) -> Tensor:
    """A flourish may bend to suit the pose, but it stays like the `usual` one and raises the paper's R as far."""
    usual, plain = usual.reshape(change.shape), descriptors.local_rotations(rotations)
    own, asked = (
        descriptors.regularity(descriptors.local_rotations(turn_by(by[..., :ROOT, :], rotations)), plain)
        for by in (change, usual)
    )
    return 20 * (own - asked).abs().mean() + 1000 * (change - usual).square().mean()


def gait_of_sliders(habits: Habits) -> Array:
    """(3, 2): what performers do to the length and width of their steps, for as much as each slider asks."""
    return _MOST_GAIT * np.tanh(habits.gait * (abs(ASKED).mean(axis=0) * (1, 1, PACE_AS_HABIT))[:, None] / _MOST_GAIT)


def _asked(amounts: Array, habits: Habits) -> tuple[Tensor, Tensor]:
    """The change in V, H and P (batch, 3), and the change of posture (batch, JOINTS, 3) that usually goes with it."""
    ends, squares = amounts.reshape(-1, 2, 2, 3).swapaxes(0, 1)
    asked = (ends * ASKED).sum(axis=1)
    asked[:, 2] = np.log1p(ends[..., 2] @ np.expm1(ASKED[:, 2]))  # so that P itself follows the slider evenly
    carriage = np.sum([ends * _HEAD_HEIGHTS, ends * _NODS, squares * _HIPS_HEIGHTS], axis=(2, 3))
    usual = np.stack([*carriage, asked[:, 1], PACE_AS_HABIT * asked[:, 2].clip(0)], axis=1) @ habits.postures
    return torch.from_numpy(asked).float(), torch.from_numpy(usual).float().reshape(len(asked), -1, 3)


def _window(network: Synthesizer, examples: Examples, random: np.random.Generator) -> tuple[Array, ...]:
    """Half are capture, like a clip. The rest are the network's own pose on smoother paths, like a take from keys."""
    window, is_own = examples.window(random, _FRAMES), random.random() < 0.5
    joints = window.joints[TICKS].copy()
    if is_own:
        joints[:, HANDS] = joints[:, HIPS, None] + smooth(joints[:, HANDS] - joints[:, HIPS, None], 1.5)
    view = Viewpoint.follow(joints[:, FEET], window.ground[TICKS], heading(window.axes, joints, RATE))
    hidden = read_pose(network, joints, view, trunk=random.random() < 0.3)
    seen, rotations = view.to_local(joints), from_axes(window.axes[..., 0, :], window.axes[..., 1, :])
    pose = Pose(inverse(view.axes)[:, None] @ rotations, seen[:, HIPS])
    if is_own:
        with arrays.inference():
            pose = as_pose(*map(arrays.to_numpy, network.decode(hidden, torch.zeros(len(joints), STYLES))[:2]))
    return *style_features(hidden, pose, view), pose.rotations, pose.root, seen[:, FEET], room(pose)


def _joints(rotations: Tensor, root: Tensor, ankles: Tensor, change: Tensor) -> Tensor:
    """The figure after a change, with its feet where they were. A leg that cannot reach is drawn too long."""
    rotations = turn_by(change[..., :ROOT, :], rotations)
    joints = pose_joints(rotations) + (root + change[..., ROOT, :])[..., None, :]
    thighs, (upper, lower) = joints[..., THIGHS, :], -OFFSETS[[KNEES.start, FEET.start], 1]
    distance, aim = length(ankles - thighs)[..., None], functional.normalize(ankles - thighs, dim=-1)
    along = (upper**2 - lower**2 + distance**2) / (2 * distance)
    hinges = rotations[..., THIGHS, :, :] @ torch.from_numpy(HINGES[LEGS.start]).float()
    radius = (functional.softplus(upper**2 - along**2, beta=1500) + 1e-5).sqrt()
    knees = thighs + along * aim + radius * functional.normalize(torch.linalg.cross(aim, hinges), dim=-1)
    parts = joints[..., : KNEES.start, :], knees, joints[..., HANDS, :], ankles, ankles, joints[..., TOES.stop :, :]
    return torch.cat(parts, dim=-2)


def _descriptor_loss(plain: Tensor, styled: Tensor, asked: Tensor) -> Tensor:
    """Each slider moves its own descriptor by what it asks, and leaves the others alone."""
    moved = [
        (measure(styled) - measure(plain)).mean(dim=1) for measure in (descriptors.vertical, descriptors.horizontal)
    ]
    errors = (torch.stack([*moved, (own_pace(styled) / own_pace(plain)).log()], dim=1) - asked) / torch.tensor(
        _TOLERANCES
    )
    return (
        (functional.smooth_l1_loss(errors, 0 * errors, reduction="none") * torch.where(asked == 0, 0.4, 1))
        .sum(dim=1)
        .mean()
    )


def _unclosed(plain: Tensor, styled: Tensor, asked: Tensor) -> Tensor:
    """Of H's pairs, the two wrists count for more when enclosing. Or hanging arms would stop at the hips."""
    before, after = (length(joints[..., HANDS, :].diff(dim=-2)).mean(dim=(1, 2)) for joints in (plain, styled))
    enclosing = (asked / ASKED[0, 1]).relu()
    return 40 * ((after - before * (1 - _CLOSING * enclosing)).relu() * enclosing).mean()


def _oddness(plain: Tensor, styled: Tensor, change: Tensor, paced: Tensor, usual: Tensor, habits: Habits) -> Tensor:
    """How unlike a performer's own differences the new posture is, and how unlike the old swing the new one."""
    moved = styled - plain
    posture, swing = moved.mean(dim=1), plain - plain.mean(dim=1, keepdim=True)
    deviations = (posture - usual).flatten(1) @ torch.from_numpy(habits.whitening).float()
    carriage = ((posture - usual).flatten(1) @ torch.from_numpy(CARRIAGE).float()).abs().sum(dim=1).mean()
    expected = swing * paced[:, None, None, None].expm1()
    unlike = (moved - posture[:, None] - expected)[..., : KNEES.start, :].square().sum(dim=-1).mean(dim=1)
    unlike = unlike / (swing[..., : KNEES.start, :].square().sum(dim=-1).mean(dim=1) + 0.03**2)
    # A twist moves no joint, so nothing above would stop it. Hands go with forearms, and shins with thighs.
    wrists, shins = change[..., HANDS, :] - change[..., ELBOWS, :], change[..., KNEES, :] - change[..., THIGHS, :]
    twists = (
        change.square().mean() + wrists.square().mean() + shins.square().mean() + change[..., FEET, :].square().mean()
    )
    return (
        40 * carriage
        + 0.25 * (deviations.square().sum(dim=1) + 1).sqrt().mean()
        + 0.5 * (unlike + 0.01).sqrt().mean()
        + 4 * twists
    )


def _strain(change: Tensor) -> Tensor:
    """Folded collarbones narrow a body, and bouncing speeds it up, more cheaply than anything. Neither can go far."""
    shrug = length(change[..., CLAVICLES, :] - change[..., CHEST, None, :]) - _FARTHEST_SHRUG
    bounce = (change[..., ROOT, 1] - change[..., ROOT, 1].mean(dim=1, keepdim=True)).abs() - _MOST_BOUNCE
    return 25 * shrug.relu().mean() + 400 * bounce.relu().mean()


def _faults(plain: Tensor, styled: Tensor) -> Tensor:
    """Overstretched legs, arms in the trunk, a shifted weight and added jerk, each beyond what the capture had."""

    def stretch(joints: Tensor) -> Tensor:
        return (length(joints[..., FEET, :] - joints[..., THIGHS, :]) - LEG_LENGTH).relu()

    def depth(joints: Tensor) -> Tensor:
        hips, spine = joints[..., HIPS, None, :], (joints[..., NECK, :] - joints[..., HIPS, :])[..., None, :]
        arms = torch.cat([joints[..., ELBOWS, :], joints[..., HANDS, :]], dim=-2) - hips
        along = ((arms * spine).sum(dim=-1) / spine.square().sum(dim=-1)).clamp(-0.5, 1)
        return (_NEAREST_TO_SPINE - length(arms - along[..., None] * spine)).relu()

    weight = torch.from_numpy(MASS_SHARES).float() @ (styled - plain).mean(dim=1)
    jerk = length((styled - plain).diff(n=3, dim=1)).mean()
    worse = [(measure(styled) - measure(plain)).relu().mean() for measure in (stretch, depth)]
    return 150 * worse[0] + 300 * worse[1] + 15 * length(weight[:, ::2]).mean() + 10 * jerk
