"""What the sliders and a manner add to a clip, on the clip's own contacts."""

import numpy as np

from ..ik.load import counterpoise
from ..ik.time_scales import QUICK, SLOW
from ..learned.features import Viewpoint
from ..learned.manner import mannered
from ..learned.model import Model
from ..learned.sketch import read_pose
from ..learned.style import restyle
from ..learned.ticks import Ticks
from ..maths.layout import copy
from ..maths.rotations import LEVEL, Array, Y, compose, from_axes, from_rotvec, inverse, norm, rotate, to_rotvec, unit
from ..maths.signals import fade, mix, smooth, soft_limit
from ..motion import Motion
from ..plan.plan import stillness
from ..plan.terrain import standing_level
from ..plan.timeline import Timeline
from ..rig.body import Body
from ..rig.figure import (
    ARMS,
    CHEST,
    CLAVICLES,
    ENDS,
    FEET,
    HANDS,
    HIPS,
    LOWER,
    SEGMENTS,
    SHOULDERS,
    THIGHS,
    UPPER,
    forward_kinematics,
)
from ..rig.pose import Pose
from ..rig.volumes import Volumes, penetration, place_capsules
from .clips import headings, turned, unchanged
from .reach import bend_limbs, reach

# Each pair is where something is not the case at all, and where it wholly is.
_FOOT_DOWN, _HAND_DOWN = (0.5, 0.25), (0.2, 0.08)  # m over a standing ankle
_HANDS_JOINED = 0.32, 0.18  # m between the wrists, as in a clap or on one hilt
_UNFOLDED = 0.35, 0.7  # of a limb's length: the least move of a hand at its shoulder would whip the elbow round
_SEAT_HEIGHT, _SEAT_BEHIND = (0.68, 0.58), (0.2, 0.3)  # m of the hips, over the feet and from them
_DEEPEST_BOWS, _BOW_MARGIN = np.radians([30, 32, 35, 42, 45]), np.radians(14)  # from the hips to the head
_BACK = len(_DEEPEST_BOWS)


def in_mood(model: Model, body: Body, timeline: Timeline, clip: Motion) -> Motion:
    """`clip` has a pose for each frame of the timeline."""
    own, fps = body.joints(clip), clip.fps
    joints, rotations = own / body.scale, body.figure_pose(clip)
    level = standing_level(joints[:, FEET, 1], stillness(joints[:, FEET] * Y, fps) > 0, fps)
    turns, shift = _change(model, timeline, Pose(rotations, joints[:, THIGHS].mean(axis=1)), joints[:, FEET], level)
    if timeline.loads.any():
        leans, aside = counterpoise(timeline.loads, joints, rotations, joints[:, HANDS], fps)
        turns, shift = turns + leans, shift + aside

    heights = joints[..., 1] - level[:, None]
    behind = norm((joints[:, HIPS] - joints[:, FEET].mean(axis=1)) * LEVEL)
    seated = smooth(fade(heights[:, HIPS], *_SEAT_HEIGHT) * fade(behind, *_SEAT_BEHIND), SLOW * fps)
    changes = unchanged(len(own))
    changes[:, : FEET.start], shift = from_rotvec(turns[:, : FEET.start]), body.scale * shift * (1 - seated[:, None])
    styled = turned(body, clip, changes, shift)

    down = np.concatenate([fade(heights[:, HANDS], *_HAND_DOWN), fade(heights[:, FEET], *_FOOT_DOWN)], axis=1)
    down = np.maximum(down, smooth(down, QUICK * fps))
    ends = body.joints(styled)[:, ENDS]
    ends[:, ARMS] = _hands(body, clip, styled, timeline.volumes)
    # Each limb is turned whole and then bent, so that its elbow or knee stays a hinge.
    changes[:, LOWER], changes[:, HANDS] = changes[:, UPPER], changes[:, SHOULDERS]
    styled = turned(body, clip, changes, shift)
    unfolded = fade(norm(own[:, ENDS] - own[:, UPPER]) / body.limb_lengths, *_UNFOLDED)
    styled = bend_limbs(body, styled, mix(body.joints(styled)[:, ENDS], ends, unfolded))
    return reach(body, styled, own[:, ENDS], down, np.ones(len(own)))


def _change(model: Model, timeline: Timeline, pose: Pose, ankles: Array, level: Array) -> tuple[Array, Array]:
    """On each frame and in the world: a rotation vector for each segment, and a shift of the root."""
    ticks, left = Ticks.over(timeline), pose.rotations[:, HIPS, :, 0] + pose.rotations[:, CHEST, :, 0] / 2
    view = Viewpoint.follow(*map(ticks.sample, (ankles, level, headings(left, timeline.fps))))
    undo = inverse(view.axes)
    seen = compose(undo[:, None], ticks.sample(pose.rotations))
    plain = Pose(from_axes(seen[..., 0], seen[..., 1]), rotate(undo, ticks.sample(pose.root) - view.origins))
    own = mannered(model, timeline, ticks, view, ankles, plain)[0] if timeline.manner else plain
    sliders = ticks.sample(timeline.sliders)
    joints = forward_kinematics(plain.rotations) + plain.root[:, None]
    hidden = read_pose(model.synthesizer, view.to_world(joints), view)
    styled = restyle(model.synthesizer, hidden, own, view, ticks, sliders)
    turns, shift = to_rotvec(compose(styled.rotations, inverse(plain.rotations))), styled.root - plain.root
    change = ticks.curve(
        rotate(view.axes[:, None], np.concatenate([_not_doubled_up(turns, plain), shift[:, None]], axis=1))
    )
    return change[:, :SEGMENTS], change[:, SEGMENTS]


def _not_doubled_up(turns: Array, plain: Pose) -> Array:
    """Limit the bow that a mood adds, so that a clip that is bowed already, like a boxer's, does not double up."""
    bows, added = np.arcsin(-plain.rotations[:, :_BACK, 1, 2].clip(-1, 1)), turns[:, :_BACK, 0]
    excess = added - soft_limit(added, np.maximum(_DEEPEST_BOWS - bows, _BOW_MARGIN), _BOW_MARGIN)
    turns = copy(turns)
    turns[:, :_BACK, 0] -= excess
    turns[:, CLAVICLES, 0] -= excess[:, [CHEST]]
    return turns


def _hands(body: Body, clip: Motion, styled: Motion, volumes: Volumes) -> Array:
    """Where the styled hands go: together where the clip has them so, and no deeper into the body than there."""
    before, after = (body.joints(motion) / body.scale for motion in (clip, styled))
    moves = after[:, HANDS] - before[:, HANDS]
    joined = smooth(fade(norm(np.diff(before[:, HANDS], axis=1)), *_HANDS_JOINED), QUICK * clip.fps)
    hands = before[:, HANDS] + mix(moves, moves.mean(axis=1, keepdims=True), joined)

    _, allowed = penetration(volumes, place_capsules(volumes, before, body.figure_pose(clip)), before[:, HANDS])
    away, depths = penetration(volumes, place_capsules(volumes, after, body.figure_pose(styled)), hands)
    excess = np.maximum(depths - np.maximum(allowed, -volumes.hand_radius), 0)
    push = unit((unit(away) * excess[..., None]).sum(axis=2)) * excess.max(axis=2)[..., None]
    return body.scale * (hands + smooth(push, QUICK * clip.fps))
