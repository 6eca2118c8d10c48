"""Damaged files either work or raise LmaikError. Any other exception, or a numpy warning, fails."""

import json
import re
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from bvh_samples import along_x, parse, sample
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from lmaik_core.errors import LmaikError
from lmaik_core.formats.bvh import read_bvh, write_bvh
from lmaik_core.formats.shot_file import read_shot
from lmaik_core.solve import solve

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
seeded = settings(
    derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck), max_examples=250
)

FIRST_RELEASE = Path(__file__).parent / "fixtures" / "first_release"
CLIPS = [re.findall(r"\S+|\s+", clip.text()) for clip in (sample(frames=2), along_x(sample(frames=2)))]
WORDS = [
    "",
    "\n",
    "{",
    "}",
    "JOINT",
    "ROOT",
    "End Site",
    "MOTION",
    "OFFSET 0 0 0",
    "CHANNELS 0",
    "Xposition",
    "Frames:",
]
NUMBERS = ["0", "-1", "3", "1e-30", "1e8", "-1e300", "nan", "1_0", "0x1", "\u0663"]
VALUES = st.recursive(
    st.sampled_from([None, True, 0, -1, 2, 0.5, 1e-300, 1e8, 10**400, float("nan"), "", ".", "\0", "\ud800", "curve"]),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(st.sampled_from(["frame", "position", "value"]), inner),
    max_leaves=5,
)


@seeded
@given(st.data())
def test_damaged_bvh(tmp_path, data):
    tokens = list(data.draw(st.sampled_from(CLIPS)))
    places = [place for place, token in enumerate(tokens) if token.strip()]
    for _ in range(data.draw(st.integers(1, 3))):
        place, length = data.draw(st.sampled_from(places)), data.draw(st.sampled_from([1, 1, 1, 5, 60, 10**6]))
        tokens[place : place + length] = [data.draw(st.sampled_from(WORDS + NUMBERS) | st.text(max_size=3))]
    (path := tmp_path / "clip.bvh").write_text("".join(tokens), encoding="utf-8")
    with suppress(LmaikError):
        clip = read_bvh(path)
        motion = clip.motion()
        assert np.isfinite(clip.body.joints(motion)).all()
        path.unlink()
        write_bvh(path, clip, motion)
        assert np.isfinite(parse(path.read_text(encoding="utf-8")).values).all()


def slots(node):
    for place, child in node.items() if isinstance(node, dict) else enumerate(node):
        yield node, place
        if isinstance(child, dict | list):
            yield from slots(child)


@seeded
@given(st.data())
def test_damaged_shot(tmp_path, data):
    shot = json.loads((FIRST_RELEASE / "shot.json").read_text()) | {"rig": str(FIRST_RELEASE / "rig.bvh")}
    for _ in range(data.draw(st.integers(1, 2))):
        node, place = data.draw(st.sampled_from(list(slots(shot))))
        node[place] = data.draw(VALUES)
    (path := tmp_path / "shot.json").write_text(json.dumps(shot))
    with suppress(LmaikError):
        file = read_shot(path)
        assert np.isfinite(solve(file.body, file.shot).heads).all()
