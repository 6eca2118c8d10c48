"""Taking a clip's hands and feet to new places, with as little change to its own bones as will do."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..ik.gather import LONGEST
from ..ik.goals import TIGHTEST_FOLD, Goal, Place, Priority, Reach
from ..ik.trunk import solve_trunk
from ..maths.rotations import IDENTITY, Array, between, blend, compose, cross, inverse, norm, reject, rotate, unit
from ..maths.signals import mix, soft_limit
from ..motion import Motion
from ..rig.body import Body
from ..rig.figure import ENDS, HANDS, HINGES, HIPS, LOWER, SEGMENTS, THIGHS, UPPER
from ..rig.pose import Pose
from .clips import turned, unchanged

_EASY_REACH = 0.985  # of a limb's length: the trunk starts to help before a knee would snap straight
_FARTHEST_HELP = 0.5, 0.1  # m that the trunk goes after a hand or a foot, and a margin
_PRIORITIES = np.array([Priority.HAND, Priority.HAND, Priority.PLANTED, Priority.PLANTED], float)


def reach(body: Body, clip: Motion, ends: Array, firmness: Array, free: Array, places: Sequence[Place] = ()) -> Motion:
    """The clip with its wrists and ankles at `ends` (frames, 4, 3), and joints of its trunk at `places`.

    Those are in the rig's world. A limb whose `firmness` (frames, 4) is 0 goes along with the trunk instead, and the
    trunk moves only as far as it is `free` (frames,).
    """
    clip = _help_with_trunk(body, clip, ends, firmness, free, places)
    joints = body.joints(clip)
    return bend_limbs(body, clip, mix(joints[:, ENDS], ends, firmness))


def _help_with_trunk(
    body: Body, clip: Motion, ends: Array, firmness: Array, free: Array, places: Sequence[Place]
) -> Motion:
    own = body.joints(clip) / body.scale
    pose = Pose(body.figure_pose(clip), own[:, THIGHS].mean(axis=1))
    joints = pose.joints(body)
    slip = joints - own  # the figure has no stretch, and bends its spine in its own way

    lengths = norm(own[:, LOWER] - own[:, UPPER]) + norm(own[:, ENDS] - own[:, LOWER])
    spans, targets = norm(own[:, ENDS] - own[:, UPPER]), ends / body.scale + slip[:, UPPER]
    excess = np.maximum(norm(targets - joints[:, UPPER]) - lengths, 0)
    forgone = excess - soft_limit(excess, *_FARTHEST_HELP)
    shortest = np.minimum(TIGHTEST_FOLD * lengths, spans).min(axis=0)
    eased, exact = (
        Reach(targets, np.maximum(share * lengths, spans) + forgone, shortest, firmness, _PRIORITIES)
        for share in (_EASY_REACH, LONGEST)
    )
    placed = [replace(place, targets=place.targets / body.scale + slip[:, place.joint]) for place in places]
    wishes: list[Goal] = [eased, *placed]
    trunk, moved = solve_trunk(body, pose, joints, wishes, [exact, *placed], clip.fps)

    changes = unchanged(len(own))
    changes[:, :SEGMENTS] = blend(IDENTITY, compose(trunk.rotations, inverse(pose.rotations)), free[:, None])
    return turned(body, clip, changes, free[:, None] * body.scale * (moved - joints)[:, HIPS])


def bend_limbs(body: Body, clip: Motion, ends: Array) -> Motion:
    """Two-bone IK that keeps each limb's own side and twist. Hands go along, and feet keep their direction."""
    joints = body.joints(clip)
    starts, upper, lower = joints[:, UPPER], joints[:, LOWER] - joints[:, UPPER], joints[:, ENDS] - joints[:, LOWER]
    above, below, old_aim, aim = norm(upper), norm(lower), unit(upper + lower), unit(ends - starts)
    spans = norm(upper + lower)
    distances = norm(ends - starts).clip(
        np.minimum(abs(above - below) + 0.1 * np.minimum(above, below), spans),
        np.maximum((1 + LONGEST) / 2 * (above + below), spans),
    )
    along = (above**2 - below**2 + distances**2) / (2 * distances)
    radii, swing = np.sqrt(np.maximum(above**2 - along**2, 0)), between(old_aim, aim)

    # A straight limb does not show its side, so the more it has to bend, the more its hinge decides.
    aside, by_hinge = reject(upper, old_aim), cross(old_aim, rotate(body.figure_pose(clip)[:, UPPER], HINGES))
    poles = rotate(swing, unit(aside + 3 * np.maximum(radii - norm(aside), 0)[..., None] * by_hinge))
    middles = along[..., None] * aim + radii[..., None] * poles

    changes = unchanged(len(joints))
    changes[:, UPPER] = compose(between(unit(rotate(swing, upper)), unit(middles)), swing)
    changes[:, LOWER] = compose(between(unit(rotate(swing, lower)), unit(distances[..., None] * aim - middles)), swing)
    changes[:, HANDS] = changes[:, LOWER][:, :2]
    return turned(body, clip, changes)
