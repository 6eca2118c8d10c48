"""The body is alive and has weight, and no ordinary shot breaks."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from shots import STAND, Take, apart, length, shot, track, travel

from lmaik_core.rig.figure import MASS_SHARES
from lmaik_core.shot import EFFECTORS, Shot, Style

HERE = (0, 0, 0)
HANDS, FEET = EFFECTORS[:2], EFFECTORS[2:]


def lean(take):
    spine = take["neck"] - take["hips"]
    return np.degrees(np.arccos(spine[:, 1] / length(spine)))


def knees(take):
    return np.minimum(*(take.bend(f"{side}_thigh", f"{side}_shin", f"{side}_foot") for side in ("left", "right")))


def flight_share(take):
    soles = np.stack([take[f"{side}_{part}"][40:-40, 1] for side in ("left", "right") for part in ("foot", "toe")])
    return ((soles - soles.min(axis=1, keepdims=True)).min(axis=0) > 0.03).mean()


@pytest.mark.parametrize("loop", [False, True])
def test_standing_is_tall_and_alive(loop):
    take = Take(shot(145, free=HANDS, loop=loop))
    assert knees(take).mean() < 12
    assert 0.01 < length(np.ptp(take["head"], axis=0)) < 0.07
    assert take.slide() < 1e-6


@pytest.mark.parametrize(
    "step", [(0, 0, 0.6), (0, 0, -0.6), (0.3, 0, 0), (0.3, 0, 0.3), (0, 0.2, 0.3), (0.3, 0.35, 0.3)]
)
def test_feet_alone_never_make_the_body_squat(step):
    take = Take(shot(70, free=HANDS, left_foot={10: HERE, 26: step}))
    assert take["hips"][:, 1].min() > 0.78
    assert lean(take).max() < 30


def test_a_run_flies_and_leans_forwards_and_a_walk_does_not_fly():
    walk, run = (Take(travel((0, 0, 6 * speed), 145, free=HANDS)) for speed in (1.2, 4.2))
    assert flight_share(walk) == 0
    assert flight_share(run) > 0.15
    assert (run["neck"] - run["hips"])[40:-40, 2].mean() > 0.02
    assert np.ptp(run["left_foot"][40:-40, 1]) > 1.5 * np.ptp(walk["left_foot"][:, 1])


def test_a_crouched_sprint_keeps_its_toes_above_the_floor():
    assert Take(travel((0, 0, 17), 82, free=HANDS, style=Style(0.1, 0.1, 1, 0.6))).joints[..., 1].min() > 0


def test_a_wrist_and_the_chest_move_in_a_walk():
    take = Take(travel((0, 0, 6), 121, free=HANDS))
    for part, parent in (("left_hand", "left_forearm"), ("chest", "hips")):
        turns = Rotation.from_matrix((take.turn(parent).swapaxes(1, 2) @ take.turn(part))[30:90])
        assert np.degrees((turns * turns.mean().inv()).magnitude().max()) > 2


@pytest.mark.parametrize(("frames", "height"), [(10, 0.25), (14, 0.5), (18, 0.75)])
def test_a_jump_falls_at_one_g(frames, height):
    jump = {1: HERE, 30: HERE, 30 + frames // 2: (0, height, 0.3), 30 + frames: (0, 0, 0.6)}
    take = Take(shot(80, free=HANDS, left_foot=jump, right_foot=jump))
    centre = (MASS_SHARES @ take.joints)[30 : 29 + frames]
    acceleration = 2 * np.polyfit(np.arange(len(centre)) / 24, centre, 2)[0]
    assert acceleration == pytest.approx([0, -9.81, 0], abs=1.8)


def test_a_pose_on_one_leg_is_held_over_that_foot():
    take = Take(shot(80, free=HANDS, right_foot={10: HERE, 35: (-0.2, 0.4, 0.3)}))
    assert abs((MASS_SHARES @ take.joints)[60:, 0] - STAND["left_foot"][0]).max() < 0.06


def ordinary_shot(seed):
    """A walk in any direction, a run, a turn or a gesture, with any sliders and seed."""
    random = np.random.default_rng([seed, 7])
    kind, end = seed % 4, int(random.integers(50, 100))
    heading = Rotation.from_euler("y", random.uniform(-np.pi, np.pi))
    speed = (random.uniform(0.4, 1.2), random.uniform(2.2, 4), 0, 0)[kind]
    way = (0, 0, speed * end / 24) if kind else heading.apply((0, 0, speed * end / 24))
    turned = heading if kind == 2 or (kind == 0 and random.random() < 0.5) else Rotation.identity()
    tracks = {foot: track({1: STAND[foot], end: turned.apply(STAND[foot]) + way}) for foot in FEET}
    if kind == 3:
        places = random.uniform((0.15, 1.05, 0.22), (0.45, 1.7, 0.38), (3, 3))
        tracks["left_hand"] = track(dict(zip((1, end // 2, end), places, strict=True)))
    return Shot(tracks, 1, end, style=Style(*random.random(4).tolist()), seed=int(random.integers(4)))


@pytest.mark.parametrize("seed", range(32))
def test_no_ordinary_shot_breaks(seed):
    asked = ordinary_shot(seed)
    take, foot = Take(asked), asked.tracks["right_foot"]
    assert take.key_miss() < 1e-3
    assert take.joints[..., 1].min() > -0.005
    assert lean(take).max() < 50
    assert seed % 4 == 1 or take.slide() < 0.05
    shares = np.linspace(0, 1, 7)[:, None, None]
    left, right = (take[f"{side}_shin"] * shares + take[f"{side}_foot"] * (1 - shares) for side in ("left", "right"))
    assert length(left[:, None] - right).min() > 0.06
    nudged = replace(foot, positions=foot.positions + np.array([(0, 0, 0.001), HERE]))
    assert apart(Take(replace(asked, tracks=asked.tracks | {"right_foot": nudged})), take).max() < 0.03
