"""Shifting and leaning the trunk, as little as will bring every target within its limb's reach."""

import numpy as np

from ..maths.rotations import IDENTITY, Array, chunks, cross, from_rotvec, inverse, norm, rotate, turn_all
from ..maths.signals import larger_step, smooth, smoothstep, soft_limit
from ..rig.body import Body
from ..rig.figure import ARMS, FEET, HIPS, HIPS_PATH, LEG_LENGTH, LEGS, SHOULDERS, UPPER
from .plan import Plan
from .pose import Pose

_TIGHTEST, _SNUG = 0.22, 0.38  # how far a limb can fold, and likes to, as shares of its length
_TOLERANCE = 2e-5
_FARTHEST_LEAN = 0.2  # how far the trunk goes after a target that the limb alone cannot reach
_LEAN_COST = 0.45  # metres of shift that weigh as much as a radian of lean
_FEET = np.array([0.0, 0, 1, 1])
_EASING = np.array([0.04, 0.04, 0.012, 0.012])  # the share of each limb over which the trunk starts to help
_EACH_LIMB = np.eye(4)


def longest_reach(body: Body, plan: Plan) -> Array:
    """A limb stops just short of straight, where a knee would snap by centimetres for each millimetre.

    Keyed hips cannot dip to spare the knees, so then the legs go all the way.
    """
    return np.where(_FEET * plan.keys.keyed[HIPS_PATH], 1, 0.997) * body.limb_lengths / body.scale


def reach(body: Body, plan: Plan, pose: Pose, joints: Array) -> None:
    """Move the trunk in `pose`, and its `joints` with it."""
    lengths, slack = longest_reach(body, plan), plan.pin.slack[..., 0]
    held = np.concatenate([_holding(plan), pose.planted], axis=1)
    # A hand yields away from its keys. So does a swinging foot, if the hips are keyed.
    yielding = np.concatenate([slack[:, ARMS], ~plan.keys.mask[:, LEGS] * (1 - slack[:, HIPS_PATH, None])], axis=1)
    goals, distances = _worth_reaching(pose, joints[:, UPPER], lengths, held, yielding)
    trunk = _Trunk(joints, goals, np.minimum(3 * slack[:, HIPS_PATH], 1.0))

    # A first pass, blurred in time, makes the body anticipate; the exact passes then have little left to do.
    eased = soft_limit(np.maximum(distances, 0.9 * lengths), lengths, lengths * _EASING)
    step = smooth(trunk.step(slice(None), eased, 1.0, _SNUG), 0.07 * plan.timeline.fps)
    trunk.move(slice(None), step * np.minimum(trunk.mobility, 1.0))

    # Feet come before hands, and a hold before a reach: each later round drops the limbs that matter less.
    if not trunk.settle(lengths, np.ones(held.shape), 14):
        trunk.mobility[:, :3] = 1
        for matters in (np.maximum(held, _FEET), _FEET * (0.1 + held) / 1.1, _FEET * held):
            trunk.settle(lengths, matters, 8)

    pose.root = trunk.pivot + rotate(trunk.turn, pose.root - joints[:, HIPS])
    for part in chunks(len(joints)):
        turn, segments, points = trunk.turn[part], pose.rotations[part, : FEET.start], joints[part]
        segments[:] = turn_all(turn, segments)
        points[:] = trunk.pivot[part, None] + (points - points[:, HIPS, None]) @ inverse(turn)
    _give_way(pose, joints, lengths[ARMS], slack[:, ARMS])


def _holding(plan: Plan) -> Array:
    """(frames, 2): 1 where a hand is held in place."""
    line = plan.keys.lines[:, ARMS]
    stiff = 1 - plan.pin.step_freedom[:, ARMS, 0]
    still = stiff * np.maximum(1 - norm(line[1:] - line[:-1]) * (plan.timeline.fps / 0.1), 0.0)
    return larger_step(still)


def _worth_reaching(pose: Pose, starts: Array, lengths: Array, held: Array, yielding: Array) -> tuple[Array, Array]:
    """The targets, drawn in where they are far out of reach or far from a key, so that they do not drag the body.

    Returns them, and their distances from `starts`.
    """
    limbs = pose.targets - starts
    distances = norm(limbs) + 1e-12
    if not np.count_nonzero(excess := np.maximum(distances - lengths, 0.0)):
        return pose.targets, distances
    # Upwards, all that there is to gain is in the knees.
    headroom = np.maximum(np.minimum(*pose.targets[:, LEGS, 1].T) + LEG_LENGTH - pose.root[:, 1], 0.0)[:, None] + 0.07
    steepness = limbs[..., 1] / distances
    upwards, downwards = np.maximum(steepness, 0.0) ** 2, np.minimum(steepness, 0.0) ** 2
    allowed = (_FARTHEST_LEAN + upwards * (headroom - _FARTHEST_LEAN)) * smoothstep((2.1 - excess) / 1.5)
    allowed += 0.3 * downwards + _FEET * held
    forgone = excess - np.minimum(excess, allowed) * (1 - yielding)
    return pose.targets - (forgone / distances)[..., None] * limbs, distances - forgone


def _give_way(pose: Pose, joints: Array, lengths: Array, slack: Array) -> None:
    """Away from its keys a hand eases into the limit of its reach, instead of meeting it with a jolt."""
    arms = pose.targets[:, ARMS] - joints[:, SHOULDERS]
    distances = norm(arms) + 1e-12
    eased = soft_limit(distances, lengths, 0.03 * lengths * np.minimum(3 * slack, 1.0) + 1e-9)
    pose.targets[:, ARMS] += (eased / distances - 1)[..., None] * arms


def _excess(distances: Array, lengths: Array, tightest: float = _TIGHTEST) -> Array:
    """How far each target is beyond its limb's reach, or inside its tightest fold; negative in between."""
    return np.maximum(distances - lengths, tightest * lengths - distances)


class _Trunk:
    """The hips, spine and shoulders as one rigid piece, moved by Levenberg-Marquardt steps."""

    def __init__(self, joints: Array, goals: Array, may_shift: Array) -> None:
        self.goals, self.pivot = goals, joints[:, HIPS].copy()
        self.sockets = joints[:, UPPER] - self.pivot[:, None]
        self.turn = IDENTITY[None].repeat(len(joints), axis=0)
        self.mobility = np.full((len(joints), 6), _LEAN_COST**-2)
        self.mobility[:, :3] = may_shift[:, None]

    def step(self, frames: Array | slice, lengths: Array, matters: Array | float, tightest: float = _TIGHTEST) -> Array:
        """The shift and rotation vector (frames, 6) that bring each limb that `matters` nearer to its length."""
        sockets, mobility = self.sockets[frames], self.mobility[frames]
        limbs = self.goals[frames] - self.pivot[frames, None] - sockets
        distances = norm(limbs)
        excess = _excess(distances, lengths, tightest)
        # Under keyed hips, a leg may rock the pelvis for a few millimetres, but not tip the trunk over for more.
        if np.count_nonzero(mobility[:, 0] < 1):
            matters = matters * np.maximum(mobility[:, :1], 1 - _FEET * smoothstep(excess / 0.008 - 0.5))
        directions = limbs * (matters * np.sign(distances - 0.6 * lengths) / (distances + 1e-9))[..., None]
        jacobian = np.concatenate([directions, cross(sockets, directions)], axis=-1)
        residual = np.maximum(excess, 0) * matters
        # Damping that grows with what is left converges fast where all is reachable, and stays calm where it is not.
        # A limb with room to spare drops out gradually, so that the step never jumps.
        worst = residual.max(axis=1, keepdims=True) + 0.006
        damping = 5 * worst + (np.minimum(excess, 0) / (0.5 * worst)) ** 2
        weighted = jacobian * mobility[:, None]
        system = weighted @ inverse(jacobian) + damping[..., None] * _EACH_LIMB
        return (inverse(np.linalg.solve(system, residual[..., None])) @ weighted)[:, 0]

    def move(self, frames: Array | slice, step: Array) -> None:
        turn = from_rotvec(step[:, 3:])
        self.pivot[frames] += step[:, :3]
        self.sockets[frames] = self.sockets[frames] @ inverse(turn)
        self.turn[frames] = turn @ self.turn[frames]

    def settle(self, lengths: Array, matters: Array, rounds: int) -> bool:
        """Work on the frames where a limb that `matters` falls short. True once there are none."""
        for _ in range(rounds):
            excess = _excess(norm(self.goals - self.pivot[:, None] - self.sockets), lengths)
            frames = np.flatnonzero((excess * matters > _TOLERANCE).any(axis=1))
            if not len(frames):
                return True
            self.move(frames, self.step(frames, lengths - 5 * _TOLERANCE, matters[frames]))
        return False
