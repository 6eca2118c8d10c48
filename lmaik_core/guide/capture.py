"""Making a clip from any motion: put on the ground, with feet and palms that are quite still while they rest."""

from dataclasses import replace

import numpy as np

from ..maths.rotations import LEVEL, Array, Y, cross, dot, from_rotvec, inverse, middle, norm, to_rotvec
from ..maths.signals import changes, fade, larger_step, locked, mix, slope, smooth, spread, widen
from ..motion import Motion
from ..plan.terrain import standing_level
from ..rig import hand_shapes
from ..rig.body import Body
from ..rig.figure import (
    ARMS,
    ELBOWS,
    ENDS,
    FEET,
    HANDS,
    HIPS,
    JOINTS,
    LEGS,
    LIMB_PATHS,
    ON_FLOOR,
    PATHS,
    SHOULDERS,
    TOES,
    TRUNK,
    forward_kinematics,
)
from ..rig.hands import DIGITS, INDEX, THUMB, find_hands
from ..shot import RELAXED_GRIP
from .clip import FPS, PALM, Clip

_RESTING_HEIGHTS = np.array([0.0 if "foot" in joint else -0.04 if "_" in joint else 0.03 for joint in JOINTS])
_MOVING, _STILL = 0.3, 0.15  # m/s
_LOST_HAND = np.radians([180, 100])
_EASING = 2  # frames
_PROPPING_ARM, _SHORTEST_LEVER = 0.46, 0.21  # m: from a shoulder down to its wrist, and from the hips along to it
_PALM_DOWN = 0.24, 0.16  # m over its resting height: capture that was fitted to another body may be far off
_PROPPED = 0.7, 0.6  # m: only under shoulders so low do hands bear weight


def captured(body: Body, motion: Motion) -> Clip:
    """Any motion at `FPS`, with whatever bears its weight put on the ground."""
    count = max(round((len(motion.heads) - 1) * FPS / motion.fps), 1) + 1
    rows = np.arange(max(len(motion.heads), 2)) % len(motion.heads)  # a single pose is held
    rotations, own = body.figure_pose(motion)[rows], body.joints(motion)[rows] / body.scale
    heights = own[..., 1] - _RESTING_HEIGHTS
    heights[:, TOES] -= body.toe_offsets[:, 1] / body.scale - _RESTING_HEIGHTS[TOES]
    bearing = (heights < heights.min(axis=1, keepdims=True) + ON_FLOOR) & (abs(slope(heights)) * motion.fps < _STILL)
    own -= standing_level(heights, bearing, motion.fps)[:, None, None] * Y
    joints = forward_kinematics(rotations)
    joints = joints + middle(own[:, FEET] - joints[:, FEET])[:, None]
    joints[:, ENDS] = own[:, ENDS]
    grips = _grips(body, motion)[rows]
    return Clip(rotations, joints[:, PATHS], grips, np.zeros((len(rows), 2))).at(spread(len(rows), count))


def _grips(body: Body, motion: Motion) -> Array:
    """Each digit's grip, from the bend of its middle bone. A hand without fingers is relaxed."""
    shapes = np.array([hand_shapes.FLAT, hand_shapes.RELAXED, hand_shapes.FIST])[:, :, 1, 0]
    grips = np.full((len(motion.heads), 2, DIGITS), RELAXED_GRIP)
    for side, hand in enumerate(find_hands(body)):
        fingers = [finger for finger in hand.fingers if finger.digit != THUMB and finger.bones[0] in motion.bones]
        straight = []
        for finger in fingers:
            bones = [body.skeleton.parents[finger.bones[0]], finger.bones[len(finger.bones) // 2]]
            palm, bone = motion.carry(bones, body.skeleton.heads[bones])[0].swapaxes(0, 1)
            straight.append(dot(palm @ hand.axes[:, 0], bone @ finger.directions[len(finger.bones) // 2]))
        if not fingers:
            continue
        for digit in range(INDEX, DIGITS):
            nearest = abs(np.array([finger.digit for finger in fingers]) - digit).argmin()
            grips[:, side, digit] = np.interp(-straight[nearest], -shapes[:, digit], (0, RELAXED_GRIP, 1))
        grips[:, side, THUMB] = grips[:, side, INDEX:].mean(axis=1)
    return grips


def finished(clip: Clip) -> Clip:
    """The clip starting at the origin and facing +Z, with its contacts locked."""
    clip = clip.moved(0.0, -middle(clip.points[:1, LEGS])[0] * LEVEL).moved(-clip.yaw(0), np.zeros(3))
    palms = fade(clip.points[:, ARMS, 1] - PALM, *_PALM_DOWN) * fade(clip.joints[:, SHOULDERS, 1], *_PROPPED)
    clip = _propped(replace(clip, palms=smooth(widen(palms, FPS / 4), FPS / 8)), palms)
    points, ends = clip.points.copy(), clip.points[:, LIMB_PATHS].copy()
    lifts, down = ends[..., 1] - (PALM, PALM, 0, 0), np.concatenate([palms, np.ones_like(palms)], axis=1)
    # On all fours, the slower hand and the slower foot rest, however much the capture slips.
    speeds, crawling = norm(changes(smooth(ends, 0.5))) * FPS, clip.palms[1:].min(axis=1, keepdims=True)
    on_floor = clip.palms[1:].max(axis=1, keepdims=True)
    slips = np.minimum(speeds.reshape(-1, 2, 2).min(axis=2), 2 * _MOVING).repeat(2, axis=1)
    resting = fade(speeds - crawling * slips, _MOVING, _STILL) * np.minimum(down[1:], down[:-1])
    edges = np.r_[:_EASING, -_EASING:0].clip(-len(resting), len(resting) - 1)
    resting[edges, ARMS] = palms[edges]  # its first and last pose may be held
    # An ankle that rests a little off the ground is on it, and one that is higher is on its toes.
    snapped = np.concatenate([palms, fade(lifts[:, LEGS], ON_FLOOR, ON_FLOOR / 2)], axis=1)
    drops = np.maximum(lifts, 0) * snapped * smooth(larger_step(resting), 1)
    drops[:, ARMS] = np.maximum(drops, smooth(widen(drops, _EASING), _EASING))[:, ARMS]  # a palm may have far to go
    ends[..., 1] -= np.minimum(drops, lifts)
    # Down there, a limb leaves its place and comes to the next gently, or the elbow of a straight arm would flick.
    free = (1 - resting) * mix(np.ones(1), fade(smooth(1 - resting, _EASING), 0.5, 1), on_floor)
    still = locked(ends, 1 - free, pull=1 + _EASING * FPS * larger_step(resting) * clip.palms.max(axis=1)[:, None])
    points[:, LIMB_PATHS] = mix(ends, still, np.concatenate([clip.palms, down[:, LEGS]], axis=1))
    # Under a body that rises, a heel comes down slowly enough to pass for resting.
    points[:, LEGS, 1] = mix(ends[:, LEGS, 1], points[:, LEGS, 1], clip.palms.max(axis=1))
    return replace(clip, rotations=_sound_wrists(clip.rotations), points=points)


def _sound_wrists(rotations: Array) -> Array:
    """Straighten a wrist that is bent right round, which means that the capture has lost the hand."""
    bends, rotations = to_rotvec(inverse(rotations[:, ELBOWS]) @ rotations[:, HANDS]), rotations.copy()
    bends = smooth(bends * fade(norm(bends), *_LOST_HAND)[..., None], 0.7)
    rotations[:, HANDS] = rotations[:, ELBOWS] @ from_rotvec(bends)
    return rotations


def _propped(clip: Clip, palms: Array) -> Clip:
    """Tip the trunk until the figure's arms, which may be shorter than the performer's, reach the floor."""
    shoulders = clip.joints[:, SHOULDERS]
    excess = ((shoulders[..., 1] - PALM - _PROPPING_ARM).clip(0) * palms).max(axis=1)
    spine = (middle(shoulders) - clip.joints[:, HIPS]) * LEVEL
    tips = smooth(cross(Y, spine) * (excess / (norm(spine) ** 2 + _SHORTEST_LEVER**2))[:, None], FPS / 6)
    rotations = clip.rotations.copy()
    rotations[:, TRUNK] = from_rotvec(tips)[:, None] @ rotations[:, TRUNK]
    points = replace(clip, rotations=rotations).joints[:, PATHS]
    points[:, ARMS] = clip.points[:, ARMS] + (points - clip.points)[:, ARMS] * LEVEL * clip.palms[..., None]
    points[:, LEGS] = clip.points[:, LEGS]
    return replace(clip, rotations=rotations, points=points)


def joined(first: Clip, second: Clip, seconds: float) -> Clip:
    """The second goes on from the first's last pose, and they overlap for some seconds."""
    overlap = min(round(seconds * FPS), len(first) // 2, len(second) // 2)
    second = second.moved(*second.fit(first, -overlap))
    shares = fade(np.arange(overlap), -1, overlap)
    seam = first.rows(slice(-overlap, None)).mixed(second.rows(slice(overlap)), shares)
    return first.rows(slice(-overlap)).followed_by(seam).followed_by(second.rows(slice(overlap, None)))
