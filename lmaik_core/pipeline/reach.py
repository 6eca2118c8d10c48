"""Shifting and leaning the trunk, as little as will bring every target within its limb's reach."""

import numpy as np

from ..rig.body import Body
from ..rig.figure import ARMS, FEET, HIPS, HIPS_PATH, LEG_LENGTH, LEGS, NECK, UPPER
from ..rotations import IDENTITY, Array, cross, dot, from_rotvec, inverse, norm, unit
from .plan import Plan
from .pose import Pose
from .signals import saturate, smooth, smoothstep

# A limb stops just short of straight, where a knee would snap by centimetres for each millimetre.
STRAIGHTEST = 0.997

_TIGHTEST = 0.22  # of a limb's length
_TOLERANCE = 2e-5
_FARTHEST_LEAN = 0.3  # how far the trunk goes after a target that the limb alone cannot reach
_LEAN_COST = 0.45  # metres of shift that weigh as much as a radian of lean


def soft_limit(values: Array, limit: Array | float, margin: Array | float) -> Array:
    """`values`, easing into `limit` from `margin` below it."""
    return np.minimum(values, limit - margin) + margin * np.tanh(np.maximum(values - limit + margin, 0) / margin)


def torso_radius(body: Body) -> float:
    """How near the spine an elbow or a wrist may come, judged from the width of the shoulders."""
    return max(0.85 * body.half_width / body.scale, 0.13)


def away_from_spine(points: Array, joints: Array) -> Array:
    """The vector to each point (frames, n, 3) from the nearest place on the line from hips to neck."""
    points, spine = points - joints[:, HIPS, None], (joints[:, NECK] - joints[:, HIPS])[:, None]
    return points - saturate(dot(points, spine) / dot(spine, spine))[..., None] * spine


def reach(body: Body, plan: Plan, pose: Pose) -> None:
    joints = pose.joints(body)
    lengths = STRAIGHTEST * body.limb_lengths / body.scale
    slack = plan.pin.slack[..., 0]
    _ease_hands(pose, joints, lengths[ARMS], slack[:, ARMS], torso_radius(body))
    trunk = _Trunk(joints, np.maximum(saturate(3 * slack[:, HIPS_PATH]), 1e-6))

    held = np.concatenate([_holding(plan), pose.planted], axis=1)
    goals = _worth_reaching(pose, joints[:, UPPER], lengths, held)
    # A first pass, blurred in time, makes the body anticipate; the exact passes then have little left to do.
    distances = norm(goals - joints[:, UPPER])
    margins = lengths * (0.04, 0.04, 0.012, 0.012)
    step = trunk.step(slice(None), goals, soft_limit(distances, lengths, margins), 0.01 + 0 * distances)
    trunk.move(slice(None), smooth(step, 0.07 * plan.timeline.fps) * trunk.mobility**0.1)

    # Feet come before hands, and a hold before a reach: each later round drops the limbs that matter less.
    firm = np.maximum(held, (0, 0, 1, 1))
    for rounds, priority in ((8, 0.03 + firm), (4, firm), (4, firm * (0, 0, 1, 1) * (0.02 + held))):
        if trunk.settle(goals, lengths, priority, rounds):
            break
    if plan.keys.keyed[HIPS_PATH]:
        trunk.mobility[:, :3] = 1
        trunk.settle(goals, lengths / STRAIGHTEST, firm * (0, 0, 1, 1), 4)
    pose.root = trunk.pivot + (trunk.turn @ (pose.root - joints[:, HIPS])[..., None])[..., 0]
    pose.rotations[:, : FEET.start] = trunk.turn[:, None] @ pose.rotations[:, : FEET.start]


def _holding(plan: Plan) -> Array:
    """(frames, 2): 1 where a hand is held in place."""
    keys = plan.keys
    line = keys.line(np.arange(len(keys.mask), dtype=float))[:, ARMS]
    stiff = 1 - np.maximum(plan.pin.freedom[1:, ARMS, 0], plan.pin.freedom[:-1, ARMS, 0])
    still = stiff * (1 - saturate(norm(line[1:] - line[:-1]) * plan.timeline.fps / 0.1))
    return np.maximum(np.concatenate([still[:1], still]), np.concatenate([still, still[-1:]]))


def _ease_hands(pose: Pose, joints: Array, lengths: Array, slack: Array, radius: float) -> None:
    """Away from its keys a hand gives way instead of the body: it keeps out of the torso, and within reach."""
    hands, shoulders = pose.targets[:, ARMS], joints[:, UPPER][:, ARMS]
    outwards = away_from_spine(hands, joints)
    depth = soft_limit(-norm(outwards), -radius, 0.04) + norm(outwards)
    hands -= (saturate(4 * slack) * depth)[..., None] * unit(outwards + 0.04 * pose.rotations[:, None, HIPS + 1, :, 2])
    arms = hands - shoulders
    excess = norm(arms) - np.maximum(soft_limit(norm(arms), 0.995 * lengths, 0.03 * lengths), 0.3 * lengths)
    hands -= (saturate(2 * slack) * excess)[..., None] * unit(arms)


def _worth_reaching(pose: Pose, starts: Array, lengths: Array, held: Array) -> Array:
    """The targets, with those far out of reach drawn in, so that they do not drag the body off its feet."""
    limbs = pose.targets - starts
    directions, excess = unit(limbs), np.maximum(norm(limbs) - lengths, 0)
    # Upwards, all that there is to gain is in the knees.
    headroom = np.maximum(pose.targets[:, LEGS, 1].min(axis=1) + LEG_LENGTH - pose.root[:, 1], 0)[:, None] + 0.1
    upwards = np.maximum(directions[..., 1], 0) ** 2
    allowed = (_FARTHEST_LEAN + upwards * (headroom - _FARTHEST_LEAN)) * (1 - smoothstep((excess - 0.5) / 0.8))
    allowed[:, LEGS] += held[:, LEGS]
    return pose.targets - np.maximum(excess - allowed, 0)[..., None] * directions


def _excess(distances: Array, lengths: Array) -> Array:
    """How far each target is beyond its limb's reach, or inside its tightest fold; negative in between."""
    return np.maximum(distances - lengths, _TIGHTEST * lengths - distances)


class _Trunk:
    """The hips, spine and shoulders as one rigid piece, moved by damped Gauss-Newton steps."""

    def __init__(self, joints: Array, may_shift: Array) -> None:
        self.pivot = joints[:, HIPS].copy()
        self.arms = joints[:, UPPER] - self.pivot[:, None]
        self.turn = np.tile(IDENTITY, (len(joints), 1, 1))
        self.mobility = np.full((len(joints), 6), _LEAN_COST**-2)
        self.mobility[:, :3] = may_shift[:, None]

    def step(self, frames: Array | slice, goals: Array, lengths: Array, damping: Array) -> Array:
        """The shift and rotation vector (frames, 6) that best shorten each limb to its length."""
        limbs = goals[frames] - self.pivot[frames, None] - self.arms[frames]
        distances = norm(limbs)
        excess = _excess(distances, lengths)
        directions = limbs * (np.sign(distances - 0.6 * lengths) / (distances + 1e-9))[..., None]
        jacobian = np.concatenate([directions, cross(self.arms[frames], directions)], axis=-1)
        # Under keyed hips, the legs could only gain by tipping the whole trunk over.
        jacobian[:, LEGS, 3:] *= self.mobility[frames, None, :1]
        # A limb with room to spare drops out gradually, so that the step never jumps.
        damping = damping + (np.minimum(excess, 0) / 0.004) ** 2
        weighted = jacobian * self.mobility[frames, None]
        system = weighted @ inverse(jacobian) + damping[..., None] * np.eye(4)
        step = (inverse(np.linalg.solve(system, np.maximum(excess, 0)[..., None])) @ weighted)[:, 0]
        return step / np.maximum(np.sqrt(dot(step, step / self.mobility[frames].clip(1))) / 0.3, 1)[:, None]

    def move(self, frames: Array | slice, step: Array) -> None:
        turn = from_rotvec(step[:, 3:])
        self.pivot[frames] += step[:, :3]
        self.arms[frames] = self.arms[frames] @ inverse(turn)
        self.turn[frames] = turn @ self.turn[frames]

    def settle(self, goals: Array, lengths: Array, priority: Array, rounds: int) -> bool:
        """Work on the frames where a limb with some `priority` falls short. True if none at all does any more."""
        for _ in range(rounds):
            excess = _excess(norm(goals - self.pivot[:, None] - self.arms), lengths)
            frames = (excess * (priority > 0) > _TOLERANCE).any(axis=1).nonzero()[0]
            if not len(frames):
                return bool(excess.max() <= _TOLERANCE)
            # The further a limb falls short, the less a straight-line step can be trusted.
            damping = (2e-4 + 0.03 * np.maximum(excess[frames], 0)) / (priority[frames] + 1e-9)
            self.move(frames, self.step(frames, goals, lengths - 10 * _TOLERANCE, damping))
        return False
