"""Random walks, runs, turns and gestures, and the kinds of fault that any take must be free of."""

from dataclasses import replace

import numpy as np
from scipy.spatial.transform import Rotation
from shots import STAND, Take, length, track

from lmaik_core.shot import Shot, Style

KINDS = ("walk", "walk", "run", "turn", "gesture", "gesture")
FEET = ("left_foot", "right_foot")


def go(frames, way, yaw=0):
    """Both feet, from standing to standing somewhere else."""
    turn = Rotation.from_euler("y", yaw)
    return {foot: track({1: STAND[foot], frames: turn.apply(STAND[foot]) + way}) for foot in FEET}


def survey_shot(number):
    random, kind = np.random.default_rng([14, number]), KINDS[number % len(KINDS)]
    seconds, heading = random.uniform(2, 4) + (kind == "run"), random.uniform(-np.pi, np.pi)
    frames = round(24 * seconds)
    if kind == "walk":
        way = seconds * random.uniform(0.4, 1.2) * np.array([np.sin(heading), 0, np.cos(heading)])
        tracks = go(frames, way, random.choice([0, heading]))
    elif kind == "run":
        tracks = go(frames, (0, 0, seconds * random.uniform(2.2, 5.2)))
    else:
        tracks = go(frames, (0, 0, 0), heading * (kind == "turn"))
    if kind == "gesture":
        hand, sign = (("left_hand", 1), ("right_hand", -1))[random.integers(2)]
        places = random.uniform((0.15, 1.0, 0.22), (0.45, 1.6, 0.38), (3, 3)) * (sign, 1, 1)
        tracks[hand] = track(dict(zip((1, frames // 2, frames), places, strict=True)))
    style = Style(*random.random(4).tolist()) if random.integers(2) else Style()
    return Shot(tracks, 1, frames, style=style, seed=int(random.integers(2) * random.integers(1, 9)))


def nudged(shot):
    foot = shot.tracks["right_foot"]
    moved = replace(foot, positions=foot.positions + np.array([(0, 0, 0.001), (0, 0, 0)]))
    return replace(shot, tracks=shot.tracks | {"right_foot": moved})


def legs_apart(take):
    """The least distance between the legs' centre lines, from mid-thigh down."""
    share, legs = np.linspace(0, 1, 9)[:, None, None], []
    for side in ("left", "right"):
        hip, knee, ankle = (take[f"{side}_{part}"] for part in ("thigh", "shin", "foot"))
        legs.append(np.concatenate([knee + share / 2 * (hip - knee), knee + share * (ankle - knee)]))
    return length(legs[0][:, None] - legs[1]).min()


def faults(number, **options):
    """The names of the faults in one of the shots."""
    take = Take(replace(survey_shot(number), **options))
    local, trunk = take.motion.local()[0], take["neck"] - take["hips"]
    found = {
        "a key is missed": take.key_miss() > 1e-3,
        "a bone turns 60 degrees in a frame": (local[1:] * local[:-1]).sum(axis=(-1, -2)).min() < 2,
        "the legs are within 6 cm": legs_apart(take) < 0.06,
        "a joint is under the floor": take.joints[..., 1].min() < -0.005,
        "it leans over 50 degrees": (trunk[:, 1] / length(trunk)).min() < np.cos(np.radians(50)),
        "it skates": KINDS[number % len(KINDS)] != "run" and take.slide() > 0.08,
        "a millimetre moves a joint 5 cm": length(Take(nudged(take.shot)).joints - take.joints).max() > 0.05,
    }
    return [name for name, present in found.items() if present]
