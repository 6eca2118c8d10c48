"""The one IK stage: from a draft and its goals to a finished take on the rig."""

from dataclasses import replace

import numpy as np

from ..maths.layout import chunks, copy, empty
from ..maths.rotations import from_yaw
from ..maths.signals import fade
from ..motion import Motion
from ..plan.plan import Plan
from ..rig.body import Body
from ..rig.figure import HANDS
from ..rig.pose import Pose
from ..shot import Shot
from .aim import Aims, aim_ends
from .clearance import hand_pushes
from .contacts import TOE_TIPS
from .draft import Draft
from .fingers import hand_grips
from .gather import Goals
from .limbs import share_twist, solve_limbs
from .palms import lay_palms
from .slopes import groundless_frames, rest_toes
from .trunk import solve_trunk

_FIRM = 0.98  # a contact's weight, from which the take reports it
_PALM_DOWN = 0.5, 0.75  # the cosine of its tilt


def meet_goals(body: Body, plan: Plan, draft: Draft, goals: Goals) -> Pose:
    pose = lay_palms(plan, goals.contacts, _reached(body, plan, draft, goals))
    return share_twist(aim_ends(body, Aims.of(plan), pose))


def _reached(body: Body, plan: Plan, draft: Draft, goals: Goals) -> Pose:
    trunk, joints = solve_trunk(body, draft.pose, draft.joints, goals.wishes, goals.musts, plan.timeline.fps)
    pose, reached = solve_limbs(body, plan, draft, trunk, joints, goals)
    # The hands were cleared of the drafted body, which has moved since.
    if not (pushes := hand_pushes(body, plan, reached, pose.rotations)).any():
        return pose
    del pose, reached
    ends = goals.ends + np.concatenate([pushes, np.zeros_like(pushes)], axis=1)
    return solve_limbs(body, plan, draft, trunk, joints, replace(goals, ends=ends))[0]


def on_bones(body: Body, shot: Shot, plan: Plan, pose: Pose, goals: Goals) -> Motion:
    """The baked frames, on the rig's own bones and in its world."""
    timeline, baked, weights = plan.timeline, plan.timeline.baked, goals.contacts.weights[plan.timeline.baked]
    toes = rest_toes(body, plan, goals.feet)
    rotations, root = np.concatenate([pose.rotations[baked], toes[baked]], axis=1), copy(pose.root[baked])
    if loop := timeline.loop:
        rotations[-1], root[-1] = from_yaw(np.array(loop.yaw)) @ rotations[0], loop.carry(root[0], np.array(1))
        root -= np.arange(len(root))[:, None] * loop.belt
    root = timeline.terrain.to_world(root)
    turns = empty(len(root), len(body.bones), 3, 3)
    heads = empty(*turns.shape[:-1])
    for part in chunks(len(root)):
        turns[part], heads[part] = body.pose_bones(rotations[part], root[part])
    palms_down = fade(rotations[:, HANDS, 1, 1], *_PALM_DOWN)  # a keyed rotation may say otherwise
    return Motion(
        body.skeleton,
        body.bones,
        turns,
        heads,
        shot.fps,
        shot.frame_start,
        contacts=weights[:, TOE_TIPS] > _FIRM,
        groundless=tuple(shot.frame_start + frame for frame in groundless_frames(body, plan)),
        grips=hand_grips(shot.grip, goals.contacts.bearing(plan)[baked] * palms_down, plan.grips[baked]),
    )
