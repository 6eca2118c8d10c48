"""What the sliders, the seed and mere standing add to a pose. That was trained on capture; the bounds are ours.

A change of pose is (ticks, CHANGES, 3) as the viewpoint sees it: a rotation vector for each segment, and last a shift
of the root. The legs only swivel, since the IK keeps the feet where they are.
"""

from functools import lru_cache

import numpy as np

from ..maths.layout import zeros
from ..maths.rotations import Array, Y, compose, cross, from_rotvec, inverse, norm, rotate, to_rotvec, unit
from ..maths.signals import fade, shortened, smooth, soft_limit, trend
from ..rig.figure import AT_EASE, CHEST, FEET, HIPS_PATH, KNEES, LEVERS, NECK, SEGMENTS, THIGHS, forward_kinematics
from ..rig.pose import Pose
from . import arrays
from .arrays import Tensor
from .features import RATE, Viewpoint
from .networks import CHANGES, FLOURISHES, STYLES, Synthesizer
from .ticks import Ticks

ROOT = SEGMENTS
FIDGETS = 5

_POSTURE_SECONDS = 0.6  # what changes faster than this is swing, and not posture
_WIDEST_SWING, _WIDEST_BOUNCE = 0.45, 0.06  # radians and m: more is the action itself, and not to be multiplied
_FLOURISH_HERTZ = np.array([0.31, 0.43, 0.53, 0.37, 0.61, 0.71])
_WIDEST_FLOURISH = 1.9, 0.6  # of all the waves together, and a margin: now and then they are all at their height
_SEED_FLOURISH, _SEED_SLOWNESS = 0.17, 0.6
_UPRIGHT = 0.1, 0.7  # the cosine of the chest's tilt: a body that is bent over or lying has no room for a style
_STANDING_SECONDS = 0.3
_STEEPEST_LEAN, _LEAST_SPARE_LEAN = np.radians(40), np.radians(3)


def style_features(hidden: Tensor, pose: Pose, view: Viewpoint) -> tuple[Array, Array, Array]:
    """The slow part of the Synthesizer's state, and a pose split into slow postures and swings, which are a change."""
    slow, root = smooth(pose.rotations, _POSTURE_SECONDS * RATE), rotate(view.axes, pose.root) + view.origins
    path = trend(root, _POSTURE_SECONDS * RATE)
    turns = shortened(to_rotvec(compose(pose.rotations, inverse(slow))), _WIDEST_SWING, _WIDEST_SWING / 2)
    bounce = shortened(rotate(inverse(view.axes), root - path), _WIDEST_BOUNCE, _WIDEST_BOUNCE / 2)
    speed = np.tanh(norm(smooth(view.movement()[0], _POSTURE_SECONDS * RATE)))[:, None]
    held = smooth(pose.root, _POSTURE_SECONDS * RATE) - AT_EASE[HIPS_PATH]
    postures = np.concatenate([(slow[..., :2] - np.eye(3, 2)).reshape(len(slow), -1), 3 * held, speed], axis=1)
    swings = np.concatenate([turns, bounce[:, None]], axis=1)
    return smooth(arrays.to_numpy(hidden), _POSTURE_SECONDS * RATE), postures, swings


def slider_ends(sliders: Array) -> Array:
    """V, H and P from -1 to 1, as how far each is towards its low end and its high one; and the squares of those."""
    ends = np.maximum(np.concatenate([-sliders[..., :STYLES], sliders[..., :STYLES]], axis=-1), 0)
    return np.concatenate([ends, ends**2], axis=-1)


def changed(pose: Pose, change: Array) -> Pose:
    return Pose(compose(from_rotvec(change[:, :ROOT]), pose.rotations), pose.root + change[:, ROOT])


def fidget(fidgets: Array, hertz: Array, ticks: Ticks, planted: Array) -> Array:
    """Breath and small shifts of weight, while both feet rest. A network that guesses one pose gives a statue."""
    standing = smooth(ticks.sample(planted.min(axis=1)), _STANDING_SECONDS * RATE) ** 2
    waves = ticks.seeded(lambda seed: ticks.waves(hertz, phases(seed, 2, len(hertz))))
    return (fidgets.T @ (waves * standing[:, None]).T).T


def restyle(network: Synthesizer, hidden: Tensor, pose: Pose, view: Viewpoint, ticks: Ticks, sliders: Array) -> Pose:
    """A pose with what the sliders and the seed change in it. `hidden` is what the network has read of its paths."""
    if not (ticks.seeds.any() or sliders.any()):
        return pose
    waves = ticks.seeded(lambda seed: _flourishes(ticks, sliders[:, STYLES:], seed))
    told = *style_features(hidden, pose, view), slider_ends(sliders), shortened(waves, *_WIDEST_FLOURISH)
    with arrays.inference():
        change = arrays.to_numpy(network.restyle(*map(arrays.from_numpy, told)))
    return changed(pose, ticks.closed(change * room(pose)[:, None, None]))


def _flourishes(ticks: Ticks, regularity: Array, seed: int) -> Array:
    own, of_seed = phases(seed, 1, 2 * FLOURISHES).reshape(2, -1)
    waves = regularity * ticks.waves(_FLOURISH_HERTZ, own)
    return waves + bool(seed) * _SEED_FLOURISH * ticks.waves(_SEED_SLOWNESS * _FLOURISH_HERTZ, of_seed)


def not_toppling(pose: Pose, plain: Pose, manner_lean: float) -> Pose:
    """A manner's stoop, a slider's and a runner's lean add up. Together they go no further than suits any one."""
    asked = lean(trunk_of(plain.rotations))
    added = lean(trunk_of(pose.rotations)) - asked
    spare = np.maximum(max(manner_lean + _LEAST_SPARE_LEAN, _STEEPEST_LEAN) - asked, _LEAST_SPARE_LEAN)
    return leant_back(pose, added - soft_limit(added, spare, spare / 3))


def leant_back(pose: Pose, angles: Array) -> Pose:
    """With everything but the legs turned so far towards upright."""
    if not angles.any():
        return pose
    back = zeros(len(pose.root), CHANGES, 3)
    back[:, :ROOT] = (angles[:, None] * unit(cross(trunk_of(pose.rotations), Y)))[:, None]
    back[:, THIGHS] = back[:, KNEES] = back[:, FEET] = 0
    return changed(pose, back)


def trunk_of(rotations: Array) -> Array:
    return unit(forward_kinematics(rotations[:, :NECK], LEVERS[:NECK, :, NECK, None])[:, 0])


def lean(trunk: Array) -> Array:
    return np.arccos(trunk[:, 1].clip(-1, 1))


def room(pose: Pose) -> Array:
    return smooth(fade(pose.rotations[:, CHEST, 1, 1], *_UPRIGHT), _STANDING_SECONDS * RATE)


@lru_cache(maxsize=16)
def phases(seed: int, stream: int, count: int) -> Array:
    return np.random.default_rng([seed, stream]).uniform(0, 2 * np.pi, count)
