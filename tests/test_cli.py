"""The commands as users run them."""

import csv
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from bvh_samples import along_x, parse, sample
from PIL import Image

from lmaik_core import preview
from lmaik_core.cli import arguments, main
from lmaik_core.evaluate.experiment import case_from_shot, run_case, shifts
from lmaik_core.limits import MAX_FILE_BYTES
from lmaik_core.model import load_model, shipped_model_path
from lmaik_core.preview.puppet import LEFT, RIGHT
from lmaik_core.shot import SLIDERS

pytestmark = pytest.mark.usefixtures("in_scratch_folder")


@pytest.fixture
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def lmaik(capsys):
    """Run a command line, and return its status and the lines of its output and of its errors."""

    def run(line):
        status = main(line.split())
        return status, *(text.splitlines() for text in capsys.readouterr())

    return run


def in_own_process(*words, setup="pass"):
    code = f"import sys; {setup}; from lmaik_core.cli import main; sys.exit(main())"
    one_thread = os.environ | {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}
    return subprocess.run([sys.executable, "-c", code, *words], capture_output=True, text=True, env=one_thread)


def shot(name, height=1.3, scale=1, **fields):
    places = {"left_hand": [(0.25, 0.95, 0.05), (0.25, height, 0.3)], "left_foot": [(0.1, 0.08, 0)] * 2}
    places["right_foot"] = [(-0.1, 0.08, 0)] * 2
    keys = {
        effector: [
            {"frame": frame, "position": [scale * v for v in at]} for frame, at in zip((3, 26), ats, strict=True)
        ]
        for effector, ats in places.items()
    }
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text(json.dumps({"keys": keys} | fields))


def left_hand(path):
    return parse(Path(path).read_text()).world()["LeftHand"]


def files(folder="."):
    return sorted(path.relative_to(folder).as_posix() for path in Path(folder).rglob("*") if path.is_file())


def test_help_and_previews_of_clips_need_no_torch():
    sample().save(Path("clip.bvh"))
    for words in (["--help"], ["bake", "--help"], ["preview", "clip.bvh", "--count", "1"]):
        result = in_own_process(*words, setup="sys.modules['torch'] = None")
        assert (result.returncode, result.stderr) == (0, "")


@pytest.mark.parametrize("rig", [None, sample("mixamo", "YZX"), along_x(sample(swing=1))], ids=["own", "cm", "no pose"])
def test_a_baked_file_meets_its_keys(lmaik, rig):
    scale = 100 if rig else 1
    shot("reach.json", scale=scale, fps=30, rig=rig and rig.save(Path("hero.bvh")).name)
    assert lmaik("bake reach.json --out-dir new/out") == (0, [str(Path("new/out/reach.bvh"))], [])
    hand = left_hand("new/out/reach.bvh") / scale
    assert len(hand) == 24
    assert hand[[0, -1]] == pytest.approx(np.array([(0.25, 0.95, 0.05), (0.25, 1.3, 0.3)]), abs=2e-5)
    assert "Frame Time: 0.0333333" in Path("new/out/reach.bvh").read_text()


def test_a_key_out_of_reach_is_a_warning(lmaik):
    shot("far.json", height=3)
    status, written, [warning] = lmaik("bake far.json")
    assert (status, written) == (0, ["far.bvh"])
    distance = np.linalg.norm(left_hand("far.bvh")[-1] - (0.25, 3, 0.3))
    assert warning == f"lmaik: far.json: warning: left_hand is out of reach on frame 26 by {distance:.3g} units"


def test_bad_shots_lose_only_themselves(lmaik):
    shot("first.json"), shot("bad.json", fps=0), shot("last.json")
    status, _, errors = lmaik("bake first.json bad.json missing.json last.json --out-dir out")
    assert (status, files("out")) == (1, ["first.bvh", "last.bvh"])
    assert [line.split(": ")[1] for line in errors] == ["bad.json", "missing.json"]


@pytest.mark.parametrize("start_method", [None, "spawn"])
def test_several_processes_write_the_same_files(lmaik, start_method):
    names = [f"shot{number}.json" for number in range(20)]
    for number, name in enumerate(names):
        shot(name, height=1 + number / 50, fps=0 if number == 7 else 24)
    _, _, errors = lmaik("bake . --out-dir one --jobs 1")
    setup = f"import multiprocessing; multiprocessing.set_start_method({start_method!r}, force=True)"
    result = in_own_process("bake", *names, "--out-dir", "two", "--jobs", "2", setup=setup)
    assert (result.returncode, result.stderr.splitlines(), files("two")) == (1, errors, files("one"))
    assert len(files("one")) == 19
    for name in files("one"):
        assert left_hand(f"two/{name}") == pytest.approx(left_hand(f"one/{name}"), abs=1e-4)


def test_shots_of_one_name_do_not_overwrite_each_other(lmaik):
    heights = {"a/wave.json": 1.1, "b/Wave.json": 1.2, "c/wave_2.json": 1.3}
    for name, height in heights.items():
        shot(name, height)
    status, written, [warning] = lmaik(f"bake {' '.join(heights)} ./a/wave.json")
    assert (status, written) == (0, ["wave.bvh", "Wave_3.bvh", "wave_2.bvh"])
    assert [left_hand(name)[-1, 1] for name in written] == pytest.approx(list(heights.values()), abs=1e-4)
    assert warning.endswith("written as Wave_3.bvh")


@pytest.mark.parametrize("shots", ["hero.json", "other/hero.json walk.json", "other/hero.json broken.json"])
def test_no_bake_replaces_a_rig(lmaik, shots):
    rig = sample(scale=1).save(Path("hero.bvh")).read_bytes()
    shot("hero.json", rig="hero.bvh"), shot("walk.json", rig="other/../hero.bvh"), shot("other/hero.json")
    shot("broken.json", rig="hero.bvh", fps=0)
    status, _, errors = lmaik(f"bake {shots}")
    assert (status, Path("hero.bvh").read_bytes()) == (1, rig)
    assert "hero.bvh is an input" in errors[0]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("bake good.json --out-dir good.json/out", "cannot make this folder"),
        ("bake good.json --out-dir taken", "good.bvh: "),
        ("bake good.json --model good.json", "good.json: not an LMA-IK model"),
        ("bake taken", "taken: this is not a file"),
        ("preview clip.bvh -o clip.bvh", "must end in .png"),
        ("preview clip.bvh --frames 2:9", "clip.bvh: frames 2 to 9 are asked for, and the clip has 1 to 4"),
        ("preview clip.bvh " + "clip.bvh " * 200 + "--height 1000", "limit of 200 million pixels"),
        ("measure good.json", "good.json: line 1"),
        ("measure clip.bvh --reference long.bvh", "clip.bvh: The reference has 9 frames"),
        ("measure clip.bvh --reference other.bvh", "other.bvh: the reference must have the same joints"),
        ("evaluate taken", "taken: no usable BVH files"),
        ("train . -o clip.bvh", "ends in .safetensors"),
        ("train . --init mine.safetensors -o mine.safetensors", "is an input"),
    ],
    ids=lambda text: text[:40],
)
def test_bad_input_is_one_line_and_leaves_nothing(lmaik, line, cause):
    shot("good.json")
    for name, clip in {"clip": sample(), "long": sample(frames=9), "other": sample("smpl")}.items():
        clip.save(Path(f"{name}.bvh"))
    Path("taken/good.bvh").mkdir(parents=True)
    Path("mine.safetensors").write_bytes(b"weights")
    before = files()
    status, output, [error] = lmaik(line)
    assert (status, output, files()) == (1, [], before)
    assert cause in error


def test_names_from_files_cannot_break_the_line_or_the_terminal(capsys):
    assert main(["bake", "two\nlines\x1b[2J.json"]) == 1
    assert capsys.readouterr().err.startswith("lmaik: two\\nlines\\x1b[2J.json: ")


def oversized(kind):
    header = sample().text().split("MOTION")[0]
    return {
        "bytes": "",
        "joints": "HIERARCHY\nROOT a\n{\nOFFSET 0 0 0\n" + "JOINT b\n{\nOFFSET 0 1 0\n}\n" * 400_000 + "}",
        "frames": f"{header}MOTION\nFrames: 1\nFrame Time: 0.1\n" + "0\n" * 5_000_000,
        "row": f"{header}MOTION\nFrames: 1\nFrame Time: 0.1\n" + "0 " * 20_000_000,
    }[kind]


@pytest.mark.skipif(sys.platform != "linux", reason="the caps are Linux's")
@pytest.mark.parametrize(
    ("kind", "cause"),
    [("bytes", "256 MB"), ("joints", "4,096 joints"), ("frames", "100,000 frames"), ("row", "more values than")],
)
def test_input_past_a_limit_is_refused_in_little_memory_and_time(kind, cause):
    Path("huge.bvh").write_text(oversized(kind))
    if kind == "bytes":
        os.truncate("huge.bvh", 40 * MAX_FILE_BYTES)
    # The allowance counts from after the imports, as the buffers that numpy reserves differ by release and machine.
    caps = (
        "import lmaik_core.cli.preview; from resource import *; "
        "held = int(open('/proc/self/statm').read().split()[5]) * getpagesize(); "
        "setrlimit(RLIMIT_DATA, (held + (250 << 20),) * 2); setrlimit(RLIMIT_CPU, (10, 10))"
    )
    result = in_own_process("preview", "huge.bvh", setup=caps)
    Path("huge.bvh").unlink()
    assert (result.returncode, result.stderr.count("\n")) == (1, 1)
    assert cause in result.stderr


def test_measure_prints_known_values(lmaik):
    still = sample(swing=0, frames=31)
    still.save(Path("glide.bvh"))
    along_x(still).save(Path("turned_axes.bvh"))
    status, lines, _ = lmaik("measure glide.bvh")
    assert (status, [line[0] for line in lines]) == (0, ["V", "H", "P"])
    for name in ("glide", "turned_axes"):
        values = json.loads(lmaik(f"measure {name}.bvh --json --reference {name}.bvh")[1][0])
        assert values["pace"] == pytest.approx(np.hypot(30, 100), rel=0.01)
        assert values["regularity"] == pytest.approx(0, abs=1e-3)
        assert f"{values['vertical']:.2f}" in lines[0]


def columns_of(picture, colour):
    pixels = np.array(picture.convert("RGB")) / 255
    hue = pixels - pixels.mean(axis=-1, keepdims=True)
    return np.nonzero(hue @ (np.array(colour) - np.mean(colour)) / 255 > 0.08)[1]


def test_a_strip_has_a_row_for_each_clip_and_tells_left_from_right(lmaik):
    sample(swing=0).save(Path("clip.bvh"))
    shot("reach.json")
    assert lmaik("preview clip.bvh reach.json --count 3 --height 100")[:2] == (0, ["clip.png"])
    assert Image.open("clip.png").height == 200
    for view, sign in (("front", 1), ("back", -1)):
        lmaik(f"preview clip.bvh --count 1 --view {view} -o {view}.png")
        picture = Image.open(f"{view}.png")
        assert sign * (columns_of(picture, LEFT).mean() - columns_of(picture, RIGHT).mean()) > 20
    assert set(arguments.VIEWS) == set(preview.VIEWS)


def test_an_animation_plays_at_the_clips_speed(lmaik):
    sample(frames=15).save(Path("clip.bvh"))
    assert lmaik("preview clip.bvh --frames 4: --height 60 -o out/clip.gif")[0] == 0
    with Image.open("out/clip.gif") as animation:
        delays = [animation.seek(frame) or animation.info["duration"] for frame in range(animation.n_frames)]
    assert (len(delays), sum(delays)) == (12, 400)


def test_evaluate_repeats_the_papers_result(lmaik):
    status, lines, errors = lmaik("evaluate")
    assert (status, errors) == (0, [])
    assert files("evaluation") == ["descriptors.json", "descriptors.txt", "figure.png", "joints.csv", "poses.png"]
    results = json.loads(Path("evaluation/descriptors.json").read_text())
    assert len(results["shots"]) == 24
    for slider, line in zip(SLIDERS, lines[1:], strict=False):
        low, high = ([takes[slider][level][slider] for takes in results["shots"].values()] for level in ("low", "high"))
        assert np.greater(high, low).sum() == results["summary"][slider]["shots_rising"] >= 22
        assert line.split()[:3] == [slider, f"{np.mean(low):.1f}", f"{np.mean(high):.1f}"]
        assert results["ablation"][slider]["networks"] > results["summary"][slider]["shift_cm"] / 2
    with open("evaluation/joints.csv") as table:
        assert len({(row["slider"], row["value"], row["frame"]) for row in csv.DictReader(table)}) == 8 * 50


def test_evaluate_uses_a_folder_of_clips_and_skips_a_bad_one(lmaik):
    shot("reach.json")
    lmaik("bake reach.json --out-dir clips")
    Path("clips/cut.bvh").write_text("HIERARCHY\nROOT a\n{")
    status, _, [error] = lmaik("evaluate clips --out-dir out")
    assert (status, list(json.loads(Path("out/descriptors.json").read_text())["shots"])) == (0, ["reach"])
    assert "skipped" in error
    assert "cut.bvh" in error
    quality = json.loads(Path("out/descriptors.json").read_text())["quality"]
    assert quality["ends"]["key_miss_cm"] < 0.01 < quality["dense"]["pose_error_cm"] < quality["ends"]["pose_error_cm"]


def test_the_ablation_credits_only_the_part_that_answers_a_slider(lmaik):
    shot("reach.json")
    case, model = case_from_shot(Path("reach.json")), load_model().styled_only_by("interpolator")
    whole, networks, interpolator, synthesizer, steps = shifts(case, run_case(case, model)[0], model)[2]
    assert whole == networks == interpolator > 0.2 and synthesizer == steps == 0


def test_a_fine_tuned_model_can_be_chosen(lmaik):
    for seed in range(2):
        shot(f"take{seed}.json", seed=seed, frame_end=120)
    lmaik("bake take0.json take1.json --out-dir clips")
    assert lmaik("train clips --fine-tune --steps 2 --device cpu -o models/mine.safetensors")[0] == 0
    assert Path("models/mine.safetensors").read_bytes() != shipped_model_path().read_bytes()
    assert lmaik("bake take0.json --model models/mine.safetensors")[0] == 0
    assert Path("take0.bvh").read_bytes() != Path("clips/take0.bvh").read_bytes()
    assert left_hand("take0.bvh") == pytest.approx(left_hand("clips/take0.bvh"), abs=0.05)


def test_a_folder_stands_for_its_clips_in_any_case(lmaik):
    Path("clips").mkdir()
    sample().save(Path("clips/a.bvh")), sample().save(Path("clips/B.BVH"))
    assert lmaik("restyle clips --preset fear --out-dir out")[0] == 0
    assert files("out") == ["B_fear.bvh", "a_fear.bvh"]
