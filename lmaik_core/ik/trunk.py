"""Shifting and bending the trunk, as little as will meet its goals.

Each step is a damped least-squares one on every frame at once. Large changes are made in steps that are blurred in
time, and the exact steps that follow may bend the trunk only a little. So it never jumps between solutions.
"""

from collections.abc import Sequence

import numpy as np

from ..maths.layout import Frames, chunks, combine, copy, pick, pick_columns, zeros
from ..maths.rotations import Array, compose, cross, dot, from_rotvec, inverse, norm, unit
from ..maths.signals import fade, saturate, smooth, widen
from ..rig.body import Body
from ..rig.figure import CHEST, CLAVICLES, FEET, HIPS, JOINT_PARENTS, JOINTS, KNEES, NECK, SEGMENTS, SPINE, THIGHS
from ..rig.pose import Pose
from .goals import Goal, Priority
from .time_scales import QUICK

# The joints that bend: how readily, in square radians against 1 for a square metre of shift, and how far at most.
_PIVOTS, _MOBILITIES, _LIMITS = (
    np.array(column)
    for column in zip(
        (HIPS, 3.0, np.radians(70)),
        (SPINE, 2.0, np.radians(30)),
        (CHEST, 1.5, np.radians(25)),
        (NECK, 5.0, np.radians(35)),
        (CLAVICLES.start, 10.0, np.radians(20)),
        (CLAVICLES.start + 1, 10.0, np.radians(20)),
        strict=True,
    )
)
_EXACT_LIMITS = np.radians([7, 7, 7, 12, 15, 15])
_BLURS = 0.2, 0.2, 0.15, 0.12, 0.09  # seconds, for the bends of each smooth step: a body anticipates a large move
_LARGE_BEND = np.radians([0.5, 2])
_EXACT_STEPS, _EASINGS = 8, 2
_NEAR_ENOUGH, _EXACT = 2e-4, 2e-5  # m: the first stops all frames at once, so it must be too small to matter to any
_INSISTENCE = 8  # a power of the weight: only a goal that has nearly all of it must be met exactly
_CAUTION, _LEAST_DAMPING = 3.0, 0.003  # damping for each metre that is left to go, and what is added to that distance


def _carriers() -> Array:
    """(pivots, JOINTS): 1 where a joint's segment turns with a pivot. The legs only go along, as the feet stay."""
    above = np.eye(len(JOINTS))
    for joint, parent in enumerate(JOINT_PARENTS[1:], start=1):
        above[:, joint] += above[:, parent]
    return above[_PIVOTS]


_CARRIES = _carriers()
_TURNS = _CARRIES[:, :SEGMENTS].T.copy()
_TURNS[THIGHS] = _TURNS[KNEES] = _TURNS[FEET] = 0
# Each pivot turns by its own step and those below it. Past the last pivot stands no turn at all, for the legs.
_SUMS = np.vstack([_CARRIES[:, _PIVOTS].T, np.zeros(len(_PIVOTS))])
_LAST_PIVOT = np.array([np.flatnonzero(pivots)[-1] if pivots.any() else len(_PIVOTS) for pivots in _TURNS])


def solve_trunk(
    body: Body, pose: Pose, joints: Array, wishes: Sequence[Goal], musts: Sequence[Goal], fps: float
) -> tuple[Pose, Array]:
    """From a pose and its joints to those that meet the goals."""
    trunk = _Trunk(body, pose, joints)
    goals = _Conditions(wishes)
    for blur in _BLURS:
        errors, directions = goals.pull(trunk, slice(None))
        if (worst := (errors * goals.weights).max(axis=1)).max() < _NEAR_ENOUGH:
            break
        frames = np.flatnonzero(worst > 0)
        step = zeros(len(joints), 1 + len(_PIVOTS), 3)
        for part in (frames[chunk] for chunk in chunks(len(frames))):
            step[part] = trunk.step(goals, part, errors[part], directions[part], goals.weights[part], _LIMITS)
        step[:, 0], step[:, 1:] = smooth(step[:, 0], QUICK * fps), smooth(step[:, 1:], blur * fps)
        for chunk in chunks(len(step)):
            trunk.move(chunk, step[chunk])

    goals = _Conditions(musts)
    _insist(trunk, goals)
    for _ in range(_EASINGS):
        if not (sudden := _sudden(trunk.bent, fps)).any():
            break
        for chunk in chunks(len(sudden)):
            trunk.move(chunk, sudden[chunk])
        _insist(trunk, goals)
    return Pose(trunk.rotations, trunk.root), trunk.joints


def _insist(trunk: "_Trunk", goals: "_Conditions") -> None:
    """Meet the goals exactly. Where that fails, give up those of the lowest priority."""
    trunk.bent[:], frames = 0, np.arange(len(trunk.bent))  # the exact steps have limits of their own
    for least in list(Priority)[1:]:
        weights = [goal.weights * saturate(np.subtract(goal.priorities, least - 1)) for goal in goals.goals]
        if not len(frames := _settle(trunk, goals, np.concatenate(weights, axis=1), frames)):
            break


def _sudden(bent: Array, fps: float) -> Array:
    """The step that eases into and out of any large bend of the exact steps, which would otherwise be a jerk."""
    step, sizes = zeros(len(bent), 1 + len(_PIVOTS), 3), norm(bent)
    if (excess := sizes * fade(sizes, *_LARGE_BEND)).any():
        large, blur = unit(bent) * excess[..., None], _BLURS[-2] * fps
        ways = smooth(large, 2 * blur) / (smooth(excess, 2 * blur)[..., None] + 1e-6)
        step[:, 1:] = ways * smooth(widen(excess, blur), blur)[..., None] - large
    return step


def _settle(trunk: "_Trunk", goals: "_Conditions", weights: Array, frames: Array) -> Array:
    """Work on those of some frames that miss a goal, and return the ones that still do."""
    for _ in range(_EXACT_STEPS):
        errors, directions = goals.pull(trunk, frames)
        missing = (errors * pick(weights, frames) ** _INSISTENCE > _EXACT).any(axis=1)
        if not len(frames := frames[missing]):
            break
        step = trunk.step(goals, frames, errors[missing], directions[missing], weights[frames], _EXACT_LIMITS)
        trunk.move(frames, step)
    return frames


class _Conditions:
    """Several goals, side by side."""

    def __init__(self, goals: Sequence[Goal]) -> None:
        self.goals = goals
        self.weights = np.concatenate([goal.weights for goal in goals], axis=1)
        points = np.concatenate([goal.points for goal in goals])
        self.shifts = points.sum(axis=1)[:, None]
        # Applied to the joints, this gives the lever (conditions, pivots, 3) from each pivot to each point.
        levers = points[:, None] * _CARRIES
        levers[:, np.arange(len(_PIVOTS)), _PIVOTS] -= levers.sum(axis=-1)
        self.levers = levers.reshape(-1, len(JOINTS))
        none = np.zeros(len(_PIVOTS))
        self.spins = np.array(
            [none if goal.turned is None else _TURNS[goal.turned] for goal in goals for _ in goal.points]
        )

    def pull(self, trunk: "_Trunk", frames: Frames) -> tuple[Array, Array]:
        joints, rotations = pick(trunk.joints, frames), pick(trunk.rotations, frames)
        errors, directions = zip(*(goal.pull(joints, rotations, frames) for goal in self.goals), strict=True)
        return np.concatenate(errors, axis=1), np.concatenate(directions, axis=1)


class _Trunk:
    """A copy of a pose, being moved."""

    def __init__(self, body: Body, pose: Pose, joints: Array) -> None:
        self.body, self.rotations, self.root, self.joints = body, copy(pose.rotations), copy(pose.root), copy(joints)
        self.bent = zeros(len(joints), len(_PIVOTS), 3)
        self.mobilities = _MOBILITIES * [JOINTS[pivot] in body.bone_map for pivot in _PIVOTS]

    def step(
        self, goals: _Conditions, frames: Frames, errors: Array, directions: Array, weights: Array, limits: Array
    ) -> Array:
        """The shift and each pivot's rotation vector (frames, 1 + pivots, 3) that bring the errors down."""
        count, directions = len(errors), directions * weights[..., None]
        levers = (goals.levers @ self.joints[frames]).reshape(*errors.shape, -1, 3)
        turning = cross(levers, directions[:, :, None]) + goals.spins[..., None] * directions[:, :, None]
        jacobian = np.concatenate([goals.shifts * directions, turning.reshape(*errors.shape, -1)], axis=-1)
        # A joint stiffens as it nears its limit.
        bent, mobility = self.bent[frames], np.ones((count, 1 + len(_PIVOTS)))
        mobility[:, 1:] = self.mobilities * np.maximum(1 - dot(bent, bent) / limits**2, 0) ** 2
        # Damping that grows with what is left converges fast where all can be met, and stays calm where it cannot.
        # A goal with room to spare drops out gradually, so that the step never jumps.
        residual = np.maximum(errors, 0) * weights
        worst = residual.max(axis=1, keepdims=True) + _LEAST_DAMPING
        damping = _CAUTION * worst + (2 * np.minimum(errors, 0) / worst) ** 2
        weighted = jacobian * mobility.repeat(3, axis=1)[:, None]
        system = weighted @ inverse(jacobian) + damping[..., None] * np.eye(errors.shape[1])
        return (inverse(np.linalg.solve(system, residual[..., None])) @ weighted).reshape(count, -1, 3)

    def move(self, frames: Frames, step: Array) -> None:
        self.bent[frames] += step[:, 1:]
        turns = from_rotvec(combine(_SUMS, step[:, 1:]))
        self.rotations[frames] = rotations = compose(pick_columns(turns, _LAST_PIVOT), pick(self.rotations, frames))
        joints = self.body.pose_joints(rotations)
        self.root[frames] = root = self.joints[frames, HIPS] + step[:, 0] - joints[:, HIPS]
        self.joints[frames] = joints + root[:, None]
