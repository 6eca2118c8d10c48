"""Which way the body faces, read from its keys. Level vectors are complex numbers, as `on_ground` gives them."""

import numpy as np

from ..maths.layout import zeros
from ..maths.rotations import Array, from_yaw, on_ground, to_yaw
from ..maths.signals import fade, integrate, mix, slope, smooth, unwrap, widen
from ..rig.body import Body
from ..rig.figure import ARMS, ON_FLOOR, PATH_NAMES
from .keys import PathKeys
from .timeline import FOOT_NAMES, Timeline

_WIDEST_SQUARE, _CLEAR_STRIDE = 0.235, 0.3  # m between the ankles: nearer they are side by side, further perhaps not
_SPLIT_MARGIN, _NARROWEST_SPLIT, _SPLIT_FADE = 1.2, np.radians(86), np.radians(15)
_STROLLING, _WALKING = 0.25, 0.7  # m/s
_CROSSED_FEET = 0.05  # m: feet in a stride may cross by this much and still be going forwards
_FOLDED_HANDS, _HANDS_APART = (0.55, 0.45), 0.3  # m
_CROSSED_HANDS = np.radians(107), np.radians(143)  # from the line of the feet
# How much each kind of evidence counts, against 1 for feet that stand side by side.
_HANDS, _STRIDE, _ROTATION = 0.8, 0.5, 2.0
_FAINT = 0.4, 0.1
_HAND_KEY_SECONDS, _FOOT_KEY_SECONDS = 0.3, 0.1  # for how long a key tells of the heading
_HALF_FLIGHT_SECONDS, _HALF_SWING_SECONDS = 0.4, 0.75  # of the longest gap in a walk's keys: for both feet, and for one
_SIDE_BY_SIDE = 0.6  # the sine between the way and the usual line of the feet
_SUSTAINED_SECONDS, _BLUR_SECONDS = 0.5, 0.22


def rotation_left(body: Body, timeline: Timeline) -> Array:
    """(frames, 3): towards the body's left, as far as the facing, or keyed rotations of feet and hips, say."""
    if timeline.facing is not None:
        return from_yaw(timeline.facing)[..., 0]
    left = zeros(timeline.frames, 3)
    for name in (*FOOT_NAMES, "hips"):
        track = timeline.tracks.get(name)
        if track and (keyed := track.rotation_keys()):
            frames, turns = keyed
            span = np.arange(frames[0], frames[-1] + 1)
            yaws = np.interp(span, frames, unwrap(to_yaw(turns @ body.facing[:, 0])))
            left[span] += from_yaw(yaws)[..., 0] * timeline.influence[name][span, None]
    return left


def keyed_heading(body: Body, timeline: Timeline, feet: list[PathKeys], turned_left: Array) -> Array:
    """The yaw on each frame: read where both feet, both hands or a rotation have keys, and even in between."""
    frames, fps = np.arange(timeline.frames), timeline.fps
    ankles = [foot.at(frames) for foot in feet]
    across, centre = on_ground(ankles[0] - ankles[1]), on_ground(ankles[0] + ankles[1]) / 2
    from_keys = [_seconds_from_a_key(foot, frames, fps) for foot in feet]
    surer_foot, feet_unsure = np.minimum(*from_keys), np.maximum(*from_keys)
    if timeline.facing is not None:
        # The legs keep to the facing, unless both feet have keys that stand some other way.
        known, left = feet_unsure * fps < 1, on_ground(turned_left)
        aside = np.interp(frames, frames[known], np.angle(_stance_left(across, left) / left)[known])
        return timeline.facing + smooth(aside, _BLUR_SECONDS * fps / 2)
    hands, hands_unsure = _across_hands(timeline, across)
    unsure = np.minimum(feet_unsure, hands_unsure) * ~turned_left.any(axis=1)
    trust = np.exp(unsure / -_FOOT_KEY_SECONDS)

    # A wide stance may be a stride, so its line says little until other evidence has given a first guess.
    wide = fade(abs(across), _WIDEST_SQUARE, _CLEAR_STRIDE)
    square = across / np.hypot(abs(across), _WIDEST_SQUARE / 2)
    told = _HANDS * hands + _ROTATION * on_ground(turned_left)
    velocity = smooth(slope(centre), _SUSTAINED_SECONDS * fps) * fps
    # In a walk that is keyed step by step, the two ankles may never rest at once.
    stepping = (surer_foot == 0) & _walks_along(across, velocity, fps)
    for seconds, most in ((surer_foot, _HALF_FLIGHT_SECONDS), (feet_unsure, _HALF_SWING_SECONDS)):
        stepping &= widen(seconds, (most + 2 * _SUSTAINED_SECONDS) * fps) < most  # a long gap nearby gives no way
    striding = np.maximum(wide, fade(abs(ankles[0][:, 1] - ankles[1][:, 1]), ON_FLOOR / 2, 2 * ON_FLOOR))
    travelling = fade(abs(velocity), _STROLLING, _WALKING) * np.maximum(striding, stepping)
    aside = 1j * velocity / (abs(velocity) + 1e-9)
    forwards = np.tanh(((across + told) * aside.conj()).real / _CROSSED_FEET + 1)
    # A walk that is keyed step by step is evidence too, or its guess would come from a stance that may be minutes away.
    clear = (told + (1 - wide) * square) * trust + _STRIDE * aside * forwards * travelling * stepping
    guess = told + _STRIDE * _recalled(clear, on_ground(body.facing[:, 0]), fps)
    feet_left = mix(_stance_left(across, guess), aside * forwards, travelling)

    left = smooth((told + feet_left * (1 - (1 - _STRIDE) * wide)) * trust, _BLUR_SECONDS * fps)
    known = (unsure * fps < 1) | stepping
    yaws = unwrap(np.angle(left[known] / 1j))
    return smooth(np.interp(frames, frames[known], yaws), _BLUR_SECONDS * fps / 2)


def _walks_along(across: Array, velocity: Array, fps: float) -> Array:
    """Whether the feet go forwards or backwards, one on each side of the way. In side steps, one follows the other."""
    aside = abs(np.sin(np.angle(smooth(across, _SUSTAINED_SECONDS * fps) * velocity.conj())))
    return (abs(velocity) > _STROLLING) & (aside > _SIDE_BY_SIDE)


def _seconds_from_a_key(keys: PathKeys, frames: Array, fps: float) -> Array:
    """Zero throughout a hold."""
    after = keys.times.searchsorted(frames, "right").clip(1, len(keys.times) - 1)
    away = np.minimum(abs(keys.times[after] - frames), abs(frames - keys.times[after - 1]))
    return away / fps * fade(abs(on_ground(keys.positions[1:] - keys.positions[:-1])), 0, _CROSSED_FEET)[after - 1]


def _across_hands(timeline: Timeline, feet: Array) -> tuple[Array, Array]:
    """From the right hand to the left, of a length up to 1 where both have keys; and the seconds from those keys."""
    frames, names = np.arange(timeline.frames), PATH_NAMES[ARMS]
    left, right = (timeline.keys(name) for name in names)
    if not (left and right):
        return np.zeros(len(frames), complex), np.full(len(frames), np.inf)
    # A hand that holds its place says nothing of a body that turns under it, so here only the keys themselves count.
    away = [
        abs(frames - keys.times[np.interp(frames, keys.times, range(len(keys.times))).round().astype(int)])
        for keys in (left, right)
    ]
    obeyed = timeline.influence[names[0]] * timeline.influence[names[1]]
    seconds = np.maximum(*away) / timeline.fps
    across = on_ground(left.at(frames) - right.at(frames))
    # Hands that are a little way past each other are folded, and do not mean that the body faces the other way.
    crossed = fade(abs(np.angle(across * feet.conj())), *_CROSSED_HANDS) * fade(abs(across), *_FOLDED_HANDS)
    crossed *= fade(abs(feet), _CROSSED_FEET, 3 * _CROSSED_FEET) * fade(abs(feet), _CLEAR_STRIDE, _WIDEST_SQUARE)
    trust = obeyed * np.exp(seconds / -_HAND_KEY_SECONDS) * (1 - crossed)
    return across / np.hypot(abs(across), _HANDS_APART) * trust, np.where(obeyed > 0, seconds, np.inf)


def _recalled(clear: Array, at_rest: Array, fps: float) -> Array:
    """The direction of the clear evidence that is nearest in time. If a shot has none, that of the rest pose."""
    stiffness, strengths = np.full(len(clear) - 1, (_BLUR_SECONDS * fps) ** 2), abs(clear) + 1e-4
    recalled = integrate(0 * clear[1:], stiffness, clear / strengths, strengths**2)
    return mix(recalled, at_rest, fade(strengths.max(keepdims=True), *_FAINT))


def _stance_left(across: Array, guess: Array) -> Array:
    """The guessed left wherever the feet can be read as a split stance that faces so, and otherwise their own line."""
    off_square = np.angle(guess * across.conj())
    split = np.arccos(np.minimum(_WIDEST_SQUARE / (abs(across) + 1e-9), 1))
    widest = np.minimum(_SPLIT_MARGIN * split, _NARROWEST_SPLIT) * fade(abs(across), _WIDEST_SQUARE, _CLEAR_STRIDE)
    kept = off_square.clip(-widest, widest) * fade(abs(off_square), widest + _SPLIT_FADE, widest)
    return across / np.hypot(abs(across), _CROSSED_FEET) * np.exp(1j * kept)
