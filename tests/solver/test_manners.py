"""Manners: taken from a clip, built in, and under every promise."""

import json
from collections import Counter
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from shots import BODY, STAND, Take, apart, length, random_shot, shot, track
from survey import faults, go

from lmaik_core.errors import LmaikError
from lmaik_core.formats.bvh import write_bvh
from lmaik_core.formats.shot_file import files_named_by, mannequin_rig, read_shot
from lmaik_core.manners.clip import manner_from_motion
from lmaik_core.manners.library import MANNERS, built_in_manner
from lmaik_core.manners.manner import Manner
from lmaik_core.presets import PRESETS, preset_manner, preset_style
from lmaik_core.shot import Shot, Style
from lmaik_core.solve import solve

STEADY = slice(36, -36)


@cache
def walk(manner=None, speed=0.8, seconds=8):
    return Take(Shot(go(24 * seconds, (0, 0, speed * seconds)), 1, 24 * seconds, manner=manner))


def carriage(take):
    """Where each joint is held and how far it swings, from under the hips of a walk along +Z."""
    seen = (take.joints - take["hips"][:, None] * (1, 0, 1))[STEADY]
    return np.concatenate([seen.mean(axis=0), 2 * seen.std(axis=0)], axis=1)


def share_left(manner, like):
    """Of the way from the plain walk to the one in a built-in manner."""
    ours, plain = (length(carriage(walk(one)) - carriage(walk(like))).mean() for one in (manner, None))
    return ours / plain


def hands_ahead(take, frames=STEADY):
    forward = take.turn("hips")[..., 2]
    return (((take["left_hand"] + take["right_hand"]) / 2 - take["hips"]) * forward).sum(axis=1)[frames]


@pytest.mark.parametrize("name", ["elderly", "marching", "zombie", "limping"])
def test_a_walk_takes_the_manner_of_a_clip_that_faces_any_way(name):
    motion, turn = walk(name).motion, Rotation.from_euler("y", 2).as_matrix()
    clip = replace(motion, turns=turn @ motion.turns, heads=motion.heads @ turn.T + (30, 2, -7))
    assert share_left(manner_from_motion(BODY, clip), name) < 0.4


@pytest.mark.parametrize("in_place", [False, True])
def test_one_cycle_is_enough(in_place):
    route = np.array([[0, 0, 0], [0, 0, 0.9]])
    cycle = solve(BODY, Shot({}, 1, 28, loop=True, route=route, manner="marching"))
    if in_place:
        cycle = replace(cycle, heads=cycle.heads - np.linspace(*route, 28)[:, None])
    manner = manner_from_motion(BODY, cycle)
    assert manner.speed == pytest.approx(0.8, abs=0.1) and share_left(manner, "marching") < 0.5


def test_a_clip_that_stands_gives_its_posture_and_leaves_the_steps():
    held = {"left_hand": {1: (0, 0.4, 0.35)}, "right_hand": {1: (0, 0.4, 0.35)}}
    for frames in (1, 30):
        manner = manner_from_motion(BODY, Take(shot(frames, **held)).motion)
        assert manner.speed == 0 and hands_ahead(walk(manner)).min() > 0.25
        assert len(walk(manner).steps()) == len(walk().steps())


def test_a_manner_has_its_own_steps():
    def lengths(take, foot):
        other = "right_foot" if foot == "left_foot" else "left_foot"
        return np.mean([(take[foot] - take[other])[frame, 2] for frame, own, _ in take.steps()[2:-2] if own == foot])

    assert len(walk("elderly").steps()) > 1.4 * len(walk().steps())
    assert lengths(walk("limping"), "left_foot") > 1.5 * lengths(walk("limping"), "right_foot")
    assert walk("marching")["left_foot"][:, 1].max() > walk()["left_foot"][:, 1].max() + 0.08
    widths = [(take["left_foot"] - take["right_foot"])[STEADY, 0].mean() for take in (walk(), walk("heavy"))]
    assert widths[1] > widths[0] + 0.15


def test_it_shows_at_any_speed_round_a_bend_in_a_loop_and_standing():
    bend = np.array([[2 - 2 * np.cos(turn), 0, 2 * np.sin(turn)] for turn in np.linspace(0, np.pi, 12)])
    for speed in (0, 0.3, 1.6):
        assert hands_ahead(walk("zombie", speed, 5)).min() > 0.3
    assert hands_ahead(Take(Shot({}, 1, 160, route=bend, manner="zombie"))).min() > 0.3
    loop = Take(Shot({}, 1, 31, loop=True, route=np.array([[0, 0, 0], [0, 0, 1.0]]), manner="drunk"))
    twice = np.concatenate([loop.joints[:-1], loop.joints + np.array([0, 0, 1])])
    assert length(np.diff(twice, n=2, axis=0))[28:31].max() <= 1.2 * loop.jolt()


def test_strength_fades_it_and_can_change_over_the_shot():
    asked = walk("zombie").shot
    assert apart(Take(replace(asked, manner_strength=0)), walk()).max() == 0
    ahead = hands_ahead(Take(replace(asked, manner_strength=np.linspace(-0.5, 1.5, 192).clip(0, 1))), slice(None))
    assert ahead[:40].max() < 0.15 < ahead[90] < 0.4 < ahead[-40:].min()


def test_the_sliders_act_on_top():
    low, high = (Take(replace(walk("zombie").shot, style=Style(vertical=level))) for level in (0, 1))
    assert (high["head"] - low["head"])[STEADY, 1].mean() > 0.05 and hands_ahead(low).min() > 0.3


def test_the_built_in_manners_all_differ():
    carriages = np.array([carriage(walk(name, seconds=5)) for name in (None, *MANNERS)])
    distances = length(carriages[:, None] - carriages).mean(axis=-1) + np.eye(len(carriages))
    assert len(MANNERS) >= 20 and distances.min() > 0.03


def test_keys_and_holds_are_kept_in_every_manner():
    for seed, name in enumerate(MANNERS):
        take = Take(replace(random_shot(seed), manner=name))
        assert take.key_miss() < 1e-4 and not take.motion.misses, name
        assert length(take["right_foot"] - STAND["right_foot"]).max() < 1e-4, name


def test_a_keyed_gesture_keeps_its_path():
    asked = shot(72, right_hand={1: (-0.1, 0.4, 0.25), 36: (0, 0.2, 0.2), 72: (0, 0.6, 0.25)}, free=("left_hand",))
    plain = Take(asked)["right_hand"]
    for name in ("zombie", "catwalk", "balancing"):
        assert length(Take(replace(asked, manner=name))["right_hand"] - plain).max() < 0.12


def test_faults_stay_as_rare_with_a_random_manner():
    shots = range(3 * len(MANNERS))
    names = np.random.default_rng(0).permutation(list(MANNERS)).repeat(3).tolist()
    plain = Counter(fault for number in shots for fault in faults(number))
    mannered = Counter(fault for number in shots for fault in faults(number, manner=names[number]))
    assert all(count <= plain[fault] + 1 for fault, count in mannered.items()), (plain, mannered)


def test_sadness_still_reads_while_the_character_looks_at_something():
    tracks = go(96, (0, 0, 2.5)) | {"look_at": track({1: (1, 1.6, 8), 96: (1, 1.6, 8)})}
    manner, strength = preset_manner("sadness")
    plain = Take(Shot(tracks, 1, 96))
    sad = Take(Shot(tracks, 1, 96, style=preset_style("sadness"), manner=manner, manner_strength=strength))
    assert abs(sad.turn("head")[:, 1, 2]).max() < 0.15
    assert (plain["head"] - sad["head"])[:, 1].mean() > 0.06
    stoops = [(take["head"] - take["hips"])[:, 2].mean() for take in (plain, sad)]
    assert stoops[1] > stoops[0] + 0.08


def test_a_clip_that_cannot_serve_says_why():
    motion, over = walk().motion, Rotation.from_euler("x", 90, degrees=True).as_matrix()
    with pytest.raises(LmaikError, match="not on its feet"):
        manner_from_motion(BODY, replace(motion, turns=over @ motion.turns, heads=motion.heads @ over.T))
    with pytest.raises(LmaikError, match="no place"):
        manner_from_motion(BODY, replace(motion, heads=motion.heads * np.nan))
    with pytest.raises(LmaikError, match="did you mean 'zombie'"):
        solve(BODY, shot(manner="zombi"))
    with pytest.raises(LmaikError, match="between 0 and 1"):
        solve(BODY, shot(manner="zombie", manner_strength=2))


def test_a_manner_survives_as_text():
    text = built_in_manner("drunk").to_json()
    assert apart(walk(Manner.from_json(text)), walk("drunk")).max() == 0
    for damaged in ("", text[:-40], text.replace('"swing"', '"swung"'), "[]"):
        with pytest.raises(LmaikError, match="damaged"):
            Manner.from_json(damaged)


def test_a_shot_file_names_a_manner_or_a_clip_or_takes_its_presets(tmp_path):
    def read(**fields):
        (tmp_path / "shot.json").write_text(json.dumps({"frame_start": 1, "frame_end": 9, **fields}))
        return read_shot(tmp_path / "shot.json").shot

    keyed = read(manner="Zombie", manner_strength=[{"frame": 1, "value": 0}, {"frame": 9, "value": 1}])
    assert (keyed.manner, keyed.manner_strength[0], keyed.manner_strength[-1]) == ("zombie", 0, 1)
    sad = read(preset="sadness", preset_strength=0.5)
    assert (sad.manner, sad.manner_strength) == preset_manner("sadness", 0.5)
    assert [read(preset="sadness", manner=name).manner for name in ("none", "elderly")] == [None, "elderly"]
    write_bvh(tmp_path / "old.bvh", mannequin_rig(), solve(mannequin_rig().body, walk("elderly").shot))
    assert share_left(read(manner="old.bvh").manner, "elderly") < 0.4
    assert files_named_by(tmp_path / "shot.json") == [tmp_path / "old.bvh"]
    for fields, message in (({"manner": "gone.bvh"}, r"gone\.bvh"), ({"manner_strength": 1}, "needs a 'manner'")):
        with pytest.raises(LmaikError, match=message):
            read(**fields)


@pytest.mark.parametrize(("speed", "most"), [(0.5, 2.3), (1.25, 2.6), (1.8, 2.9), (3.5, 3.6)])
def test_short_steps_lengthen_with_speed_and_do_not_become_a_blur(speed, most):
    assert len(walk("elderly", speed).steps()) / 8 < most + 0.15


@pytest.mark.parametrize("name", ["injured", "limping"])
@pytest.mark.parametrize("speed", [0.5, 1.25])
def test_a_limp_keeps_its_uneven_timing_at_any_walking_speed(name, speed):
    take = walk(name, speed)
    left, right = ((length(np.diff(take[foot], axis=0))[STEADY] * 24 > speed).mean() for foot in tuple(STAND)[2:])
    assert right - left > 0.07


@pytest.mark.parametrize("preset", PRESETS)
def test_no_preset_folds_the_head(preset):
    manner, strength = preset_manner(preset)
    take = Take(Shot({}, 1, 72, style=preset_style(preset), manner=manner, manner_strength=strength))
    assert take.turn("head")[:, 1, 1].min() > np.cos(np.radians(45))
