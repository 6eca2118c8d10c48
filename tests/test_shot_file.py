"""Shot files: what each field means, how files are really saved, and what is refused."""

import json
import re
from dataclasses import astuple, replace
from pathlib import Path

import numpy as np
import pytest
from bvh_samples import sample

from lmaik_core.errors import LmaikError
from lmaik_core.formats.bvh import write_bvh
from lmaik_core.formats.shot_file import read_shot
from lmaik_core.manners.manner import Manner
from lmaik_core.maths.rotations import X, Z
from lmaik_core.presets import preset_style
from lmaik_core.solve import solve

FIRST_RELEASE = Path(__file__).parent / "fixtures" / "first_release"
KEYS = {"left_hand": [{"frame": 1, "position": [0.3, 1, 0]}, {"frame": 12, "position": [0.3, 1.4, 0.3]}]}


@pytest.fixture
def read(tmp_path):
    def write_and_read(shot, name="shot.json"):
        (tmp_path / name).write_bytes(shot if isinstance(shot, bytes) else json.dumps(shot).encode())
        return read_shot(tmp_path / name)

    return write_and_read


def summary(shot):
    tracks = {name: (track.frames.tolist(), track.positions.tolist()) for name, track in shot.tracks.items()}
    return tracks, shot.frame_start, shot.frame_end, shot.fps, astuple(shot.style), shot.floor, shot.seed, shot.loop


def test_only_keys_are_needed(read):
    file = read({"keys": KEYS})
    tracks = {"left_hand": ([1, 12], [[0.3, 1, 0], [0.3, 1.4, 0.3]])}
    assert summary(file.shot) == (tracks, 1, 12, 24, (0.5, 0.5, 0.5, 0), None, 0, False)
    assert file.body.leg_length == pytest.approx(0.83, abs=0.01)
    assert file.body.forward == pytest.approx(Z)


def test_a_shot_from_the_first_release_opens_whole_and_bakes():
    file = read_shot(FIRST_RELEASE / "shot.json")
    shot, tracks = file.shot, file.shot.tracks
    assert (shot.frame_start, shot.frame_end, shot.fps, shot.floor, shot.seed, shot.loop) == (5, 45, 30, 0, 3, False)
    assert (file.rig.bone_map["left_hand"], "neck" in file.rig.bone_map) == ("Left_hand", False)
    assert (shot.style.vertical, shot.style.horizontal) == (preset_style("sadness", 0.5).vertical, 0.7)
    assert shot.style.pace[[0, 20, 40]] == pytest.approx([0.2, 0.5, 0.8])
    assert [len(track.frames) for track in tracks.values()] == [2, 41, 1, 2, 1, 1, 1, 1]
    assert list(tracks)[4:] == ["hips", "look_at", "right_elbow", "left_knee"]
    assert (tracks["left_hand"].path, tracks["left_foot"].path) == ("loose", "generated")
    assert tracks["right_hand"].rotations[-1] @ Z == pytest.approx(X, abs=1e-6)
    assert np.isnan(tracks["right_hand"].rotations[:-1]).all()

    motion = solve(file.body, shot)
    wrist = motion.bones.index(file.rig.skeleton.names.index("Right_wrist"))
    assert motion.heads[:, wrist] == pytest.approx(tracks["right_hand"].positions, abs=0.01)


def test_an_own_curve_passes_through_its_keys_without_overshoot(read):
    heights = {-5: 1.0, 3: 1.5, 4: 1.52, 20: 1.52, 30: 0.9}
    keys = [{"frame": frame, "position": [0.3, height, 0]} for frame, height in heights.items()]
    shot = {"keys": {"left_hand": keys}, "paths": {"left_hand": "curve"}, "frame_start": 1, "frame_end": 33}
    track = read(shot).shot.tracks["left_hand"]
    curve = dict(zip(track.frames.tolist(), track.positions[:, 1].tolist(), strict=True))
    assert list(curve) == [-5, *range(1, 34)]
    assert {frame: curve[frame] for frame in heights} == pytest.approx(heights)
    assert [curve[12], curve[25], curve[33], max(curve.values())] == pytest.approx([1.52, 1.21, 0.9, 1.52])


def test_keys_and_style_come_from_a_clip(read, tmp_path):
    walk = {"left_foot": [{"frame": 1, "position": [0.1, 0.08, 0]}, {"frame": 60, "position": [0.1, 0.08, 1.5]}]}
    for name, vertical in (("low", 0.1), ("high", 0.9)):
        source = read({"keys": walk, "fps": 30, "style": {"vertical": vertical}})
        write_bvh(tmp_path / f"{name}.bvh", source.rig, original := solve(source.body, source.shot))

    file = read({"keys_from": "high.bvh", "frame_start": 11, "keys": {"left_hand": []}})
    assert (file.shot.frame_start, file.shot.frame_end, file.shot.fps) == (11, 60, 30)
    assert "left_hand" not in file.shot.tracks
    rebaked = file.body.joints(solve(file.body, file.shot))
    assert np.linalg.norm(rebaked - source.body.joints(original)[10:], axis=-1).mean() < 0.05

    low, high = (
        read({"keys": KEYS, "style_from": f"{name}.bvh", "style": {"pace": 1}}).shot for name in ("low", "high")
    )
    assert low.style.vertical + 0.3 < high.style.vertical
    assert low.style.pace == 1


def test_a_rig_that_changed_is_read_again(read, tmp_path):
    for scale in (1, 100):
        sample(scale=scale).save(tmp_path / "rig.bvh")
        assert read({"keys": KEYS, "rig": "rig.bvh"}).body.leg_length == pytest.approx(0.83 * scale, rel=0.01)


CLEAN = {"rig": "rigs/zoë.bvh", "seed": 2, "preset": "fear", "keys": KEYS}
CLEAN_TEXT = json.dumps(CLEAN, indent=2, ensure_ascii=False)
AS_SAVED = {
    "Notepad": CLEAN_TEXT.replace("\n", "\r\n").encode("utf-8-sig"),
    "PowerShell": CLEAN_TEXT.encode("utf-16"),
    "12.0": CLEAN_TEXT.replace("12", "12.0").replace('"seed": 2', '"seed": 2.0').encode(),
    "out of order": CLEAN | {"keys": {"left_hand": KEYS["left_hand"][::-1]}},
    "a key twice": CLEAN | {"keys": {"left_hand": KEYS["left_hand"] * 2}},
    "an empty list": CLEAN | {"keys": KEYS | {"right_hand": []}},
    "null": CLEAN | {"floor": None, "style": {"pace": None}},
    "backslashes": CLEAN | {"rig": "rigs\\zoë.bvh"},
    "capitals": CLEAN | {"preset": "Fear"},
}


@pytest.mark.parametrize("form", AS_SAVED)
def test_files_as_they_are_saved(read, tmp_path, form):
    (tmp_path / "rigs").mkdir()
    sample().save(tmp_path / "rigs" / "zoë.bvh")
    assert summary(read(AS_SAVED[form]).shot) == summary(read(CLEAN).shot)


def key(**fields):
    return {"keys": {"left_hand": [{"frame": 1, "position": [0, 1, 0]} | fields]}}


BROKEN = {
    "the file is empty": b"",
    "not valid JSON at line 2": b'{"keys":\n {"left_hand": [',
    "save it as UTF-8": '{"rig": "zoë"}'.encode("cp1252"),
    "nested too deeply": b"[" * 100_000,
    "'keys' is given twice": b'{"keys": {}, "keys": {}}',
    "the shot must be an object": b"[]",
    "the shot has no keys": {"keys": {}},
    "did you mean 'style'": {"stlye": {}},
    "did you mean 'vertical'": {"style": {"Verticle": 1}},
    "did you mean 'left_hand'": {"keys": {"lefthand": []}},
    "did you mean 'position'": key(pos=[0, 0, 0]),
    "did you mean 'sadness'": {"preset": "sad"},
    "did you mean 'loose'": {"paths": {"left_hand": "lose"}},
    "did you mean 'LeftHand'": {"bones": {"left_hand": "LeftHnad"}},
    "style.pace must be a number from 0 to 1, not 1.5": {"style": {"pace": 1.5}},
    "style.pace[0].value must be a number from 0 to 1": {"style": {"pace": [{"frame": 1, "value": -1}]}},
    "style.pace must be a number from 0 to 1, not '0,5'": {"style": {"pace": "0,5"}},
    "fps must be a number from 1 to 1,000, not 0": {"fps": 0},
    "seed must be a whole number": {"seed": True},
    "loop must be true or false": {"loop": "no"},
    "floor must be a number": {"floor": float("inf")},
    "left_hand[0].position must be a list of 3 finite numbers": key(position=[0, float("nan"), 0]),
    "left_hand[0].frame must be a whole number": key(frame=1.5),
    "left_hand[0] has no 'frame'": key(frame=None),
    "rotation must be a WXYZ quaternion": key(rotation=[0, 0, 0, 0]),
    "two different keys on frame 1": {"keys": {"left_hand": [*KEYS["left_hand"], *key()["keys"]["left_hand"]]}},
    "before it starts on frame 20": {"frame_start": 20},
    "more than the limit of 100,000": {"frame_end": 10**9, "style": {"pace": [{"frame": 1, "value": 0}]}},
    "nowhere.bvh: No such file": {"rig": "nowhere.bvh"},
    "write a backslash as /": {"rig": "rigs\new.bvh"},
    "cannot both be given": {"rig": "a.bvh", "keys_from": "b.bvh"},
    "needs a 'preset'": {"preset_strength": 0.5},
}


@pytest.mark.parametrize("cause", BROKEN)
def test_broken_shots_name_the_file_and_the_cause(read, cause):
    shot = BROKEN[cause]
    with pytest.raises(LmaikError, match=rf"shot\.json: .*{re.escape(cause)}"):
        read(shot if isinstance(shot, bytes) else {"keys": KEYS} | shot)


def test_a_shot_and_a_manner_from_the_third_release_open_whole_and_bake():
    folder = FIRST_RELEASE.with_name("third_release")
    file, stored = read_shot(folder / "shot.json"), (folder / "manner.json").read_text()
    shot, manner = file.shot, Manner.from_json(stored)
    assert (shot.frame_start, shot.frame_end, shot.seed, shot.manner, len(shot.route)) == (1, 72, 2, "elderly", 3)
    assert (shot.style.vertical, shot.style.regularity, *shot.manner_strength[[0, -1]]) == (0.4, 0.2, 0.2, 1)
    assert (shot.grip, shot.influence) == ({"left_hand": 1}, {"look_at": 0.5})
    assert json.loads(manner.to_json()).items() >= json.loads(stored).items()

    for motion in (solve(file.body, shot), solve(file.body, replace(shot, manner=manner))):
        assert not motion.misses
        assert file.body.joints(motion)[-1, 0] == pytest.approx([0.8, 1.2, 2.8], abs=0.25)  # over the route's end
