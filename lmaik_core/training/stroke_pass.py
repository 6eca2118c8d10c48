"""The Interpolator's second pass: how the sliders shape a keyed hand's way from one key to the next.

Capture seldom holds the same two keys performed in opposite ways, so what each end of a slider asks for is our choice,
after Laban's efforts. How much of it an arm has room for, the network must read from the body.
"""

import numpy as np
import torch
from torch import Tensor
from tqdm import trange

from ..learned import arrays
from ..learned.features import key_features
from ..learned.networks import LATENT, STYLES, Interpolator
from ..learned.strokes import Strokes
from ..maths.rotations import MIRROR, Array, X, Y, norm, reject, unit
from ..maths.signals import fade, shortened, smoothstep
from ..plan.keys import Keys, PathKeys, pin
from ..rig.figure import ARMS, CHEST, HIPS, LEGS, PATHS, SHOULDERS
from ..rig.volumes import from_axis
from .capture import FPS
from .examples import TICKS, Examples, heading
from .weights import StyleHead

_STRIKE_SHARE, _QUICKEST_STRIKE = 0.38, 0.2  # of a stroke's time, and seconds
_WIND_UP, _OVERSHOOT, _ARC, _BOW = 0.13, 0.09, 0.14, 0.06  # of its length
_SHAPED_FROM = 0.15, 0.55  # seconds: a quicker stroke has no time for any of this
_ARM, _CLEAR_OF_SPINE = 0.52, 0.2  # m
_WINDOWS, _FRAMES, _BATCH = 2, 61, 32


def learn_strokes(network: Interpolator, examples: Examples, steps: int) -> dict[str, Tensor]:
    random, head = np.random.default_rng(0), StyleHead(network, steps, rate=1e-2)
    windows = [_window(network, examples, random) for _ in range(_WINDOWS * steps)]
    pool = [torch.from_numpy(np.array(part, np.float32)) for part in zip(*windows, strict=True)]
    ends = torch.eye(2 * STYLES)[:, None, None]
    for step in trange(steps, desc="Learning the paths' style", leave=False):
        chosen = torch.from_numpy(random.integers(len(windows), size=_BATCH))
        hidden, features, chords, weights, asked = (part[chosen] for part in pool)
        told = head.network().restyle(head.at_times_unseen(hidden), features, ends)
        offsets = told[..., :1] * chords + told[..., 1:]
        errors = (offsets - asked.movedim(1, 0)).square().sum(dim=-1)
        head.learn(step, ((errors + 1e-4).sqrt() * weights).sum() / (weights.sum() + 1e-9))
    return head.weights()


def _window(network: Interpolator, examples: Examples, random: np.random.Generator) -> tuple[Array, ...]:
    """Captured feet, with a few keys and holds on each hand where the performer had it."""
    window = examples.window(random, _FRAMES)
    joints, frames = window.joints, np.arange(len(window.joints))
    paths = [PathKeys(frames, joints[:, joint]) for joint in PATHS]
    for hand in range(ARMS.stop):
        times = np.union1d(random.choice(frames[::4], random.integers(1, 5)), frames[[0, -1]])
        places = paths[hand].positions[times]
        for key in np.flatnonzero(random.random(len(times) - 1) < 0.35):
            places[key + 1] = places[key]
        paths[hand] = PathKeys(times, places)
    keys, ticks = Keys.join(paths), frames[TICKS]
    weights = np.tile(np.arange(len(PATHS)) < LEGS.stop, (len(ticks), 1)).astype(float)
    yaws = heading(window.axes, joints[TICKS], FPS / TICKS.step)
    features, lines, view = key_features(keys, weights, ticks, window.ground[TICKS], yaws)
    with arrays.inference():
        hidden = network.read(arrays.from_numpy(features))
        offsets = network.decode(hidden, torch.zeros(len(ticks), STYLES), torch.zeros(len(ticks), LATENT))[0]
    drawn = PathKeys(ticks, view.to_world(lines + arrays.to_numpy(offsets)).reshape(len(ticks), -1)).at(frames)
    hands = pin(drawn.reshape(len(frames), -1, 3), keys, keys.around(frames), FPS)[TICKS, ARMS]
    strokes = Strokes.of(keys, ticks, view.to_local(hands), weights[:, ARMS])

    body = view.to_local(joints[TICKS])
    lengths = norm(strokes.chords)[..., None] + 1e-6
    asked = np.array([_with_room(body, strokes.hands, wish) for wish in _wishes(strokes)]) / lengths
    return hidden.numpy(), strokes.features(), strokes.chords / lengths, strokes.weights, asked


def _wishes(strokes: Strokes) -> list[Array]:
    """The offsets (ticks, 2, 3) for the low ends of V, H and P, and then for the high ones."""
    share, (before, after) = strokes.share, strokes.rests
    shaped = fade(strokes.seconds, *_SHAPED_FROM)
    bulge = (norm(strokes.chords) * np.sin(np.pi * share) ** 2 * shaped)[..., None]
    up, out = (bulge * reject(way, unit(strokes.chords)) for way in (_ARC * Y, _BOW * MIRROR[:, None] * X))

    # Sudden: from a rest it draws back, it crosses in a short strike, and into a rest it goes too far and settles.
    strike = np.maximum(_STRIKE_SHARE, np.minimum(_QUICKEST_STRIKE / (strokes.seconds + 1e-9), 0.9))
    start = (1 - strike) * (0.5 + 0.3 * (before - after))
    crossed = smoothstep((share - start) / strike)
    drawn_back = _WIND_UP * before * smoothstep(share / start) * (1 - crossed)
    too_far = _OVERSHOOT * after * smoothstep((1 - share) / (1 - start - strike)) * crossed
    resting = 0.4 + 0.6 * np.maximum(before, after)
    sudden = (resting * (crossed - strokes.progress) - drawn_back + too_far) * shaped
    even = (share - strokes.progress) * shaped
    return [-up, -out, even[..., None] * strokes.chords, up, out, sudden[..., None] * strokes.chords]


def _with_room(body: Array, hands: Array, wish: Array) -> Array:
    """As much of a wish as takes no hand out of reach, or into the trunk."""
    arms = hands - body[:, SHOULDERS]
    moved = body[:, SHOULDERS] + shortened(arms + wish, np.maximum(norm(arms), _ARM) + 0.1, 0.1)
    before, after = (from_axis(at, body[:, HIPS, None], body[:, CHEST, None]) for at in (hands, moved))
    return (
        moved + unit(after) * np.maximum(np.minimum(norm(before), _CLEAR_OF_SPINE) - norm(after), 0)[..., None] - hands
    )
