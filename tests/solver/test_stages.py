"""Each stage alone."""

from collections.abc import Mapping
from dataclasses import fields, is_dataclass, replace

import numpy as np
import pytest
from shots import BODY, example, length, random_shot, shot, travel

from lmaik_core.ik.contacts import SITES, find_contacts
from lmaik_core.ik.draft import draft
from lmaik_core.ik.gather import gather_goals
from lmaik_core.ik.goals import Facing, Place, Priority
from lmaik_core.ik.meet import meet_goals, on_bones
from lmaik_core.ik.trunk import solve_trunk
from lmaik_core.learned.perform import perform
from lmaik_core.learned.ticks import Ticks
from lmaik_core.maths.rotations import from_yaw
from lmaik_core.model import load_model
from lmaik_core.plan.keys import Keys, PathKeys, pin, slack
from lmaik_core.plan.plan import make_plan
from lmaik_core.plan.timeline import lay_out
from lmaik_core.rig.figure import CHEST, HEAD, HIPS, LEGS, SEGMENTS
from lmaik_core.rig.pose import Pose
from lmaik_core.shot import Style

HANDS = ("left_hand", "right_hand")


def planned(asked):
    timeline = lay_out(BODY, asked)
    return make_plan(BODY, timeline, load_model().gaits(timeline.sliders))


def drafted(asked):
    plan = planned(asked)
    return plan, draft(BODY, plan, *perform(load_model(), BODY, plan))


def frozen(value):
    """The value, with every array in it made read-only."""
    if isinstance(value, np.ndarray):
        value.flags.writeable = False
    elif is_dataclass(value):
        frozen([getattr(value, field.name) for field in fields(value)])
    elif isinstance(value, Mapping | list | tuple):
        for part in value.values() if isinstance(value, Mapping) else value:
            frozen(part)
    return value


@pytest.mark.parametrize(
    "asked",
    [
        random_shot(1),
        example("bow"),
        example("jump"),
        replace(travel((0, 0, 2), 40), loop=True, style=Style(0, 1, 1, 1)),
    ],
)
def test_no_stage_writes_into_its_input(asked):
    timeline = frozen(lay_out(BODY, frozen(asked)))
    plan = frozen(make_plan(BODY, timeline, frozen(load_model().gaits(timeline.sliders))))
    paths, sketch = frozen(perform(load_model(), BODY, plan))
    with pytest.raises(ValueError, match="read-only"):
        sketch.plain.root[0] = 0
    rough = frozen(draft(BODY, plan, paths, sketch))
    goals = frozen(gather_goals(BODY, plan, rough, frozen(find_contacts(BODY, plan, rough))))
    assert np.isfinite(on_bones(BODY, asked, plan, frozen(meet_goals(BODY, plan, rough, goals)), goals).heads).all()


@pytest.mark.parametrize("changes", [{}, {"loop": True}, {"manner": "elderly", "style": Style(0, 1, 1, 1)}])
def test_time_stays_contiguous_through_the_stages(changes):
    plan, rough = drafted(replace(travel((0, 0, 2), 40), **changes))
    goals = gather_goals(BODY, plan, rough, find_contacts(BODY, plan, rough))
    pose = meet_goals(BODY, plan, rough, goals)
    for values in (plan.slack, rough.joints, rough.targets, goals.ends, goals.feet.rotations, pose.rotations):
        assert values.strides[0] == values.itemsize


def test_pinning_meets_keys_keeps_holds_and_leaves_slack_between():
    places = np.array([[0, 0, 0], [1, 0, 0], [1, 0, 0], [1, 1, 0.0]])
    keys, frames = Keys.join([PathKeys(np.array([0, 20, 30.5, 60]), places)]), np.arange(61)
    wavy = np.sin(frames / 4)[:, None, None] * np.array([0.1, 0.2, 0.3])
    pinned = pin(wavy, keys, keys.around(frames), 24)[:, 0]
    assert pinned[[0, 20, 25, 30, 60]] == pytest.approx(places[[0, 1, 1, 2, 3]])
    assert np.ptp(pinned[35:55, 2]) > 0.3
    assert slack(keys.around(frames), 24)[[0, 25, 45], 0] == pytest.approx([0, 0, 1])


@pytest.mark.parametrize(
    ("speed", "beats", "rests"),
    [(0.8, (1.3, 1.7), (0.4, 0.55)), (1.3, (1.65, 2.1), (0.35, 0.45)), (4, (2.7, 3.3), (0.05, 0.2))],
)
def test_the_planned_gait_follows_speed(speed, beats, rests):
    plan = planned(travel((0, 0, 10 * speed), 241, free=HANDS))
    own = plan.keys.paths == LEGS.start
    holds = (
        plan.keys.times[own][:-1][plan.keys.freedom[own][:-1] == 0],
        np.diff(plan.keys.times[own])[plan.keys.freedom[own][:-1] == 0],
    )
    middle = (holds[0] > 60) & (holds[0] < 180)
    stride = np.diff(holds[0][middle]).mean()
    assert beats[0] < 48 / stride < beats[1]
    assert rests[0] < holds[1][middle].mean() / stride < rests[1]


def test_footfalls_are_not_rounded_to_frames():
    before, after = (planned(travel((0, 0, way), 90, free=HANDS)).keys.times for way in (3, 3.001))
    assert 0 < abs(after - before).max() < 0.02


def test_a_loops_ticks_close_on_themselves():
    ticks = Ticks.over(lay_out(BODY, shot(30, loop=True)))
    for values in (
        ticks.closed(np.sqrt(np.arange(len(ticks.times)) + 1.0)),
        ticks.waves(np.array([0.4, 1.7]), np.ones(2)),
    ):
        assert values[ticks.turn][0] == pytest.approx(values[ticks.turn][-1])
    assert np.ptp(ticks.times[ticks.turn]) == pytest.approx(29)


def test_contacts_name_what_bears_the_weight():
    def bearing(asked):
        weights = find_contacts(BODY, *drafted(asked)).weights
        return {name for name, weight in zip(SITES, weights[len(weights) // 2], strict=True) if weight > 0.5}

    feet = {f"{side}_{part}" for side in ("left", "right") for part in ("heel", "toe")}
    assert bearing(shot()) == feet
    assert bearing(shot(free=HANDS, right_hand={1: (0, -0.9, 0.3)})) == feet | {"right_palm"}


def trunk_after(*goals):
    pose = Pose(np.tile(np.eye(3), (9, SEGMENTS, 1, 1)), np.zeros((9, 3)))
    return solve_trunk(BODY, pose, pose.joints(BODY), goals, goals, 24)[0]


def place(joint, offset, priority):
    start = BODY.pose_joints(np.tile(np.eye(3), (9, SEGMENTS, 1, 1)))[:, joint]
    return Place(joint, start + offset, np.ones((9, 3)), priority)


def test_the_trunk_meets_places_and_rotations_together():
    hips, head = place(HIPS, (0, -0.1, 0), Priority.HOLD), place(HEAD, (0.05, -0.14, 0.2), Priority.HEAD)
    pose = trunk_after(hips, head)
    assert max(length(pose.joints(BODY)[:, goal.joint] - goal.targets).max() for goal in (hips, head)) < 1e-4
    facing = Facing(CHEST, from_yaw(np.full(9, 0.5)), np.ones((9, 3)))
    assert trunk_after(hips, facing).rotations[:, CHEST] == pytest.approx(facing.targets, abs=1e-4)


def test_the_trunk_gives_up_the_lower_priority():
    hips, head = place(HIPS, (0, 0, 0), Priority.HOLD), place(HEAD, (0, 0.3, 0), Priority.HEAD)
    joints = trunk_after(hips, head).joints(BODY)
    assert length(joints[:, HIPS] - hips.targets).max() < 1e-4
    assert length(joints[:, HEAD] - head.targets).min() > 0.25
