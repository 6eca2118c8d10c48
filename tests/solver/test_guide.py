"""The library of examples, and how the body follows it."""

import json
from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from shots import BODY, Take, apart, example, length, shot, track, travel

from lmaik_core.cli import main
from lmaik_core.errors import LmaikError
from lmaik_core.formats.bvh import write_bvh
from lmaik_core.formats.shot_file import mannequin_rig, read_shot
from lmaik_core.guide import examples
from lmaik_core.guide.library import load_library, shipped_library
from lmaik_core.guide.search import Asked, nearest
from lmaik_core.guide.windows import WAVES, mirrored
from lmaik_core.maths.rotations import from_yaw
from lmaik_core.shot import Shot
from lmaik_core.solve import solve

HERE, HANDS = (0, 0, 0), ("left_hand", "right_hand")
GUARD, STANCE = (0.07, 0.4, 0.1), {"left_foot": {1: (0.02, 0, 0.2)}, "right_foot": {1: (-0.04, 0, -0.22)}}


def punch(aim=0.0, **options):
    keys = {1: GUARD, 15: (0.05, 0.38, 0.02), 20: (0.22 + aim, 0.46, 0.66), 33: GUARD}
    return shot(45, free=HANDS[:1], right_hand=keys, **STANCE, **options)


def turn_degrees(take, part):
    across = take[f"left_{part}"] - take[f"right_{part}"]
    return np.degrees(np.ptp(np.unwrap(np.arctan2(across[:, 2], across[:, 0]))))


def swing(take, side="left"):
    return length(np.ptp(take[f"{side}_hand"] - take[f"{side}_upper_arm"], axis=0))


def test_a_keyed_punch_turns_the_hips_and_the_chest():
    take = Take(punch())
    assert turn_degrees(take, "thigh") > 25 and turn_degrees(take, "upper_arm") > 45
    assert take.key_miss() < 1e-4 and take.slide() < 1e-3


def test_the_arms_swing_in_a_jump_and_not_beside_a_wave():
    leap = {25: HERE, 32: (0, 0.45, 0), 39: HERE}
    assert swing(Take(shot(60, free=HANDS, left_foot=leap, right_foot=leap))) > 0.45
    assert swing(Take(example("wave"))) < 0.2


@pytest.mark.parametrize("seed", [2, 21, 36])
def test_a_wild_dance_does_not_wring_the_body(seed):
    """The examples that are most like such keys face several ways."""
    random = np.random.default_rng(seed)

    def hopping(start):
        lifts = np.roll([0, 0, 0.4, 0.35, 0, 0, 0.3, 0], start)[:, None] * (0, 1, 0)
        places = (0, 0.08, 0) + lifts + random.uniform(-0.3, 0.3, (8, 3)) * (1, 0, 1)
        return track(dict(zip(range(1, 51, 7), places, strict=True)))

    hand = track({frame: random.uniform((-0.7, 1.1, -0.4), (0.3, 1.3, 0.4)) for frame in (1, 14, 22, 32, 50)})
    take = Take(Shot({"left_foot": hopping(0), "right_foot": hopping(2), "left_hand": hand}, 1, 50))
    hips, shoulders = (take[f"left_{joint}"] - take[f"right_{joint}"] for joint in ("thigh", "upper_arm"))
    assert (hips * shoulders).sum(axis=1).min() > 0


def test_a_dragged_key_moves_the_body_smoothly():
    takes = [Take(punch(aim)).joints for aim in np.arange(-0.1, 0.1, 0.01)]
    assert length(np.diff(takes, axis=0)).max() < 0.05


def test_seeds_can_be_told_apart():
    plain = Take(punch())
    assert min(apart(Take(punch(seed=seed)), plain).mean() for seed in (1, 2, 3)) > 0.03


def test_a_plain_walk_does_not_open_the_library(monkeypatch):
    monkeypatch.setattr(examples, "shipped_library", pytest.fail)
    assert not solve(BODY, travel((0, 0, 3), free=HANDS)).misses


@pytest.mark.parametrize("flip", [False, True])
def test_the_search_finds_a_window_of_the_library_however_it_is_turned(flip):
    library = shipped_library()
    own = library.sums(np.random.default_rng(0).integers(len(library.middles), size=6), np.eye(6))[0]
    own = (mirrored(own) if flip else own) @ from_yaw(np.array(2.0)).T
    found = nearest(library, Asked(own[:, :, : len(WAVES)], np.ones((6, len(WAVES))), np.zeros(6)), np.zeros(6))
    best = found._replace(shares=1.0 * (found.shares == found.shares.max(axis=1, keepdims=True)))
    assert abs(best.blend(library)[0] - own).max() < 0.01


def test_a_clip_that_is_added_to_the_library_brings_its_body_to_keys_like_it(tmp_path):
    """One hand saws sideways at the brow, while the other goes up and down behind and the chest wags."""
    frames, sides = np.arange(1, 98, 8), np.resize([1, -1], 13)[:, None]
    saw = track(dict(zip(frames, (-0.25, 1.6, 0.3) + sides * (0.25, 0, 0), strict=True)))
    pump = track(dict(zip(frames, (0.3, 1.2, -0.25) + sides * (0, 0.2, 0), strict=True)))
    wag = Rotation.from_euler("z", 20 * sides, degrees=True).as_matrix()
    chest = track(dict(zip(frames, BODY.rest_position("chest") - sides * (0.07, 0, 0) - (0, 0.04, 0), strict=True)))
    keys = shot(97, free=HANDS).tracks | {"right_hand": saw}
    rig = mannequin_rig()
    performed = Take(Shot(keys | {"left_hand": pump, "chest": replace(chest, rotations=wag)}, 1, 97), rig.body)
    write_bvh(tmp_path / "saw.bvh", rig, performed.motion)
    assert main(["library", str(tmp_path / "saw.bvh"), "--out", str(tmp_path / "mine.npz")]) == 0

    alike = Shot(keys | {"right_hand": replace(saw, positions=saw.positions + 0.02)}, 1, 97)
    before, after = (Take(replace(alike, library=library)) for library in (None, tmp_path / "mine.npz"))
    for joint in ("left_hand", "head"):
        off = [length(take[joint] - performed[joint])[20:-20].mean() for take in (before, after)]
        assert off[1] < 0.5 * off[0], joint


def test_a_shot_file_names_a_library_beside_it(tmp_path):
    (tmp_path / "shot.json").write_text(json.dumps({"library": "mine.npz", "frame_start": 1, "frame_end": 9}))
    with pytest.raises(LmaikError, match=r"mine\.npz: cannot read the library"):
        solve(BODY, read_shot(tmp_path / "shot.json").shot)


def test_bad_libraries_and_lists_are_refused(tmp_path, capsys):
    whole = vars(replace(shipped_library(), points=shipped_library().points[:99]))
    small = {name: values[..., :3] if values.ndim > 1 else values for name, values in whole.items()}
    for name, (cause, arrays) in enumerate([("newer", {"format": 9}), ("damaged", {"format": 1} | small)]):
        np.savez(tmp_path / f"{name}.npz", **arrays)
        with pytest.raises(LmaikError, match=cause):
            load_library(tmp_path / f"{name}.npz")
    (tmp_path / "text.npz").write_text("hello")
    with pytest.raises(LmaikError, match="damaged"):
        load_library(tmp_path / "text.npz")
    for text, cause in [("[[examples]]\nclips = 'x/*.bvh'", "matches"), ("[[examples]]\nclip = 1", "needs 'clips'")]:
        (tmp_path / "list.toml").write_text(text)
        assert main(["library", str(tmp_path / "list.toml"), "-o", str(tmp_path / "out.npz")]) == 1
        assert cause in capsys.readouterr().err
    assert not (tmp_path / "out.npz").exists()
