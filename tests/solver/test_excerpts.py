"""An edit of a long take is solved in an excerpt, and comes out as a whole solve would."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from shots import BODY, length, shot, styled, track

from benchmarks.stroll import stroll
from lmaik_core.edit.excerpts import ANKLES, Solved, over_frames
from lmaik_core.edit.footsteps import footstep_keys
from lmaik_core.edit.glimpse import Glimpse, Travelled
from lmaik_core.edit.splice import solve_edit
from lmaik_core.errors import LmaikError
from lmaik_core.rig.figure import HIPS
from lmaik_core.shot import Shot, Style, Track
from lmaik_core.solve import solve

END = 1000
WALK = Shot({name: track(keys) for name, keys in stroll(END).items()}, 1, END, style=Style(0.7, 0.4, 0.5, 0.3))
REACHES = np.random.default_rng(0).uniform((-0.1, 0, 0.1), (0.1, 0.6, 0.3), (END, 3))
SHOTS = {
    "walk": replace(WALK, style=replace(WALK.style, horizontal=np.linspace(0, 1, END))),
    # The other limbs are keyed once, and held. At 30 frames a second, an excerpt may start between two ticks.
    "talk": shot(END, right_hand={frame: REACHES[frame] for frame in range(1, END, 30)}, seed=2, fps=30),
    "hand let go": replace(WALK, tracks=WALK.tracks | {"left_hand": track({1: (0.27, 0.93, 0.05)})}, fps=25),
}


@cache
def solved(name):
    return Solved(BODY, SHOTS[name], solve(BODY, SHOTS[name]))


def test_far_from_its_cuts_an_excerpt_of_keyed_footsteps_is_the_take():
    routed = solve(BODY, Shot({}, 1, 2000, route=np.array([[0, 0, 0], [3, 0, 40], [-5, 0, 85.0]])))
    ankles = BODY.joints(routed)[:, ANKLES]
    feet = [footstep_keys(ankles[:, side], routed.contacts[:, side], BODY.leg_length) for side in (0, 1)]
    stepped = Shot(dict(zip(("left_foot", "right_foot"), feet, strict=True)), 0, 1999)
    whole, excerpt = solve(BODY, stepped), solve(BODY, replace(stepped, frame_start=620, frame_end=1300, cut_from=0))
    assert length(excerpt.heads[200:-200] - whole.heads[820:1101]).max() < 1e-4


def moved(base, target, key, offset):
    positions = base.tracks[target].positions.copy()
    positions[key] += offset
    return replace(base, tracks=base.tracks | {target: replace(base.tracks[target], positions=positions)})


def without_key(base, target, key):
    keys = base.tracks[target]
    return replace(
        base, tracks=base.tracks | {target: Track(*(np.delete(a, key, 0) for a in (keys.frames, keys.positions)))}
    )


def with_a_bump(base):
    return styled(base, vertical=base.style.vertical - 0.5 * np.interp(range(END), (500, 520, 540), (0, 1, 0)))


@pytest.mark.parametrize(
    ("name", "edit"),
    [
        ("walk", lambda base: moved(base, "right_hand", 20, (0, 0.2, 0))),
        ("walk", lambda base: without_key(base, "right_hand", 1)),
        ("walk", lambda base: moved(base, "right_hand", -1, (0, 3, 0))),
        ("walk", with_a_bump),
        ("talk", lambda base: moved(base, "right_hand", 16, (0, 0.1, 0.1))),
        ("hand let go", lambda base: moved(base, "left_foot", 21, (0.03, 0, 0.15))),
    ],
)
def test_an_edit_is_spliced_in_within_a_millimetre_of_a_whole_solve(name, edit):
    before, after = solved(name), edit(SHOTS[name])
    spliced, whole = solve_edit(before, after, solve), solve(BODY, after)
    assert length(spliced.heads - whole.heads).max() < 0.001 < length(before.motion.heads - whole.heads).max()
    assert abs(spliced.turns - whole.turns).max() < 0.005
    assert [(miss.effector, miss.frame) for miss in spliced.misses] == [(m.effector, m.frame) for m in whole.misses]
    assert (spliced.heads == before.motion.heads).all(axis=(1, 2)).mean() > 0.4


@pytest.mark.parametrize(
    "edit",
    [
        lambda base: styled(base, pace=0.9),
        lambda base: replace(moved(base, "right_hand", 20, (0, 0.1, 0)), seed=1),
        lambda base: replace(base, frame_end=END - 1, style=Style()),
        lambda base: replace(base, loop=True),
        lambda base: replace(base, tracks={name: keys for name, keys in base.tracks.items() if name != "left_hand"}),
        lambda base: moved(base, "left_foot", 20, (0, -0.05, 0)),  # the lowest key is the floor
    ],
)
def test_an_edit_of_the_whole_take_is_left_to_a_whole_solve(edit):
    assert solve_edit(solved("walk"), edit(SHOTS["walk"]), lambda *_: pytest.fail("an excerpt was solved")) is None


def test_an_edit_that_is_felt_past_the_excerpt_is_not_spliced():
    keys = {frame: REACHES[frame] for frame in range(1, 150, 30)}
    base = shot(END, right_hand=keys)
    assert solve_edit(Solved(BODY, base, solve(BODY, base)), moved(base, "right_hand", -1, (0, 0.1, 0)), solve) is None


def test_a_bad_edit_is_refused_as_by_a_whole_solve():
    with pytest.raises(LmaikError, match="must be numbers"):
        solve_edit(solved("walk"), moved(SHOTS["walk"], "right_hand", 20, np.nan), solve)


def test_a_glimpse_shows_most_of_what_a_slider_does():
    before, after = solved("walk"), styled(SHOTS["walk"], vertical=0.0)
    joints, window = BODY.joints(before.motion), over_frames(before.shot, 476, 534)
    glimpse = Glimpse(BODY, window, Travelled(1, joints[:, ANKLES], joints[:, HIPS], before.motion.contacts), solve)
    seen = before.motion.heads[499] + (glimpse.of(over_frames(after, 476, 534)).heads - glimpse.of(window).heads)[24]
    whole = solve(BODY, after).heads[499]
    assert length(seen - whole).mean() < length(before.motion.heads[499] - whole).mean() / 2
