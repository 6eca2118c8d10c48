"""The IK's trunk and limb solvers on a finished clip. Only the turns that they add go back onto its bones.

So a clip keeps what the figure lacks, such as stretch and a finer spine, and with no goal it is unchanged. The rest of
the IK stage is left out: its clearance and smoothing would move a clip's limbs far from any key.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from ..ik.gather import LONGEST
from ..ik.goals import TIGHTEST_FOLD, Goal, Place, Priority, Reach
from ..ik.limbs import rebend_limbs
from ..ik.trunk import solve_trunk
from ..maths.rotations import IDENTITY, Array, blend, compose, inverse, middle, norm
from ..maths.signals import mix, soft_limit
from ..motion import Motion
from ..plan.plan import Aim
from ..rig.body import Body
from ..rig.figure import ELBOWS, ENDS, FEET, HANDS, HIPS, LOWER, SEGMENTS, THIGHS, TOES, UPPER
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
    own, pose = body.joints(clip) / body.scale, _as_pose(body, clip)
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


def bend_limbs(body: Body, clip: Motion, ends: Array, poles: dict[str, Aim] | None = None) -> Motion:
    """The clip with its limbs bent to reach `ends`. Hands turn with their forearms, and feet keep their direction."""
    changes, joints = unchanged(len(ends)), body.joints(clip) / body.scale
    changes[:, UPPER], changes[:, LOWER] = rebend_limbs(joints, body.figure_pose(clip), ends / body.scale, poles or {})
    changes[:, HANDS] = changes[:, ELBOWS]
    return turned(body, clip, changes)


def reposed(body: Body, clip: Motion, change: Callable[[Pose], Pose]) -> Motion:
    """The clip with whatever a step of the IK does to the rotations of its pose. Toes go with their feet."""
    pose, changes = _as_pose(body, clip), unchanged(len(clip.heads))
    changes[:, :SEGMENTS] = compose(change(pose).rotations, inverse(pose.rotations))
    changes[:, TOES] = changes[:, FEET]
    return turned(body, clip, changes)


def _as_pose(body: Body, clip: Motion) -> Pose:
    return Pose(body.figure_pose(clip), middle(body.joints(clip)[:, THIGHS]) / body.scale)
