"""Weight: a held pose stands over its supports, and a body in the air flies on a parabola."""

from dataclasses import dataclass

import numpy as np

from ..maths.layout import Frames, combine, copy, outer, pick
from ..maths.rotations import LEVEL, Array, Y, dot, middle, norm, unit
from ..maths.signals import fade, mix, runs, saturate, slope, smooth
from ..plan.gaps import GRAVITY
from ..plan.plan import Plan
from ..rig.figure import ARMS, ENDS, FEET, HIPS_PATH, KNEES, LEGS, LOWER, MASS_SHARES, TOES, TRUNK_PATHS
from ..rig.volumes import from_axis
from .contacts import HEELS, PALMS, TOE_TIPS, Contacts
from .draft import Draft
from .goals import Priority, Pull, along_axes
from .load import off_centre

_SOLE_HALF_LENGTH, _SOLE_HALF_WIDTH = 0.045, 0.03  # m: the part of a sole that the weight may be over
_STAIR = 0.34, 0.22  # m over the other foot: a foot that is held higher is in the air
_STEP_SECONDS = 0.3  # a foot that is up for no longer than about this is caught before the body falls
_DYNAMIC, _STATIC = 0.45, 0.15  # m/s of the feet together, and of the centre of mass
_JUMP = 0.06, 0.12  # m: feet that are keyed this high together are in flight
_LONGEST_FLIGHT_SECONDS = 2.0
_CROUCH_SECONDS = 0.36  # in which a jump's speed is gathered, and shed again
_HIGHEST_TUCK, _LONGEST_DANGLE = 0.45, 0.1  # m by which the body may rise less than its feet, or more

# The feet stay where they are and the knees go half way, whatever the trunk does.
_MOVED_MASS = MASS_SHARES.copy()
_MOVED_MASS[FEET] = _MOVED_MASS[TOES] = 0
_MOVED_MASS[KNEES] /= 2
_MASS_OF_ENDS = MASS_SHARES[ENDS] + MASS_SHARES[LOWER] / 2
_MASS_OF_ENDS[LEGS] += MASS_SHARES[TOES]


def centre_of_mass(joints: Array, ends: Array, carried: Array) -> Array:
    """Of a pose whose limbs are yet to go to their `ends`, but for the share (frames, 4) that is `carried` along."""
    to_go = (ends - joints[:, ENDS]) * (1 - carried[..., None])
    return combine(MASS_SHARES, joints) + combine(_MASS_OF_ENDS, to_go)


@dataclass(frozen=True, eq=False)
class _Weighed:
    ends: Array  # (frames, 4, 3)
    carried: Array
    weights: Array
    priorities = float(Priority.WISH)
    turned = None

    def centre(self, joints: Array, frames: Frames) -> Array:
        return centre_of_mass(joints, pick(self.ends, frames), pick(self.carried, frames))


@dataclass(frozen=True, eq=False)
class Balance(_Weighed):
    """The centre of mass is over the line from one sole to the other, or no further from it than is `allowed`."""

    soles: Array  # (frames, 2, 3)
    forward: Array  # (frames, 3)
    allowed: Array  # (frames,)
    points = _MOVED_MASS[None]

    def pull(self, joints: Array, rotations: Array, frames: Frames) -> Pull:
        outside = _outside(self.centre(joints, frames), pick(self.soles, frames), pick(self.forward, frames))
        distances = norm(outside)[:, None]
        return Pull(distances - self.allowed[frames, None], (outside / (-1e-12 - distances))[:, None])


@dataclass(frozen=True, eq=False)
class Flight(_Weighed):
    """The centre of mass is on a path."""

    path: Array  # (frames, 3)
    points = _MOVED_MASS[None].repeat(3, axis=0)

    def pull(self, joints: Array, rotations: Array, frames: Frames) -> Pull:
        return along_axes(pick(self.path, frames) - self.centre(joints, frames))


def _outside(centre: Array, soles: Array, forward: Array) -> Array:
    away = from_axis(centre * LEVEL, soles[:, 0], soles[:, 1])
    return away - dot(away, forward).clip(-_SOLE_HALF_LENGTH, _SOLE_HALF_LENGTH)[:, None] * forward


def balance(plan: Plan, draft: Draft, contacts: Contacts, ends: Array, carried: Array) -> Balance | None:
    """A body needs it while it is slow, on its feet alone, and its trunk is not placed by keys."""
    fps, centre = plan.timeline.fps, centre_of_mass(draft.joints, ends, carried)
    heels, toes = contacts.points[:, HEELS] * LEVEL, contacts.points[:, TOE_TIPS] * LEVEL
    speeds = norm(slope(smooth(middle(heels) + centre * LEVEL, _STEP_SECONDS * fps))) * fps / 2
    propped = np.maximum(plan.weights[:, TRUNK_PATHS].max(axis=1), contacts.weights[:, PALMS.start :].max(axis=1))
    propped = np.maximum(propped, plan.played)
    heights = ends[:, LEGS, 1] - ends[:, LEGS, 1].min(axis=1, keepdims=True)
    bearing = saturate(3 * smooth(contacts.weights[:, HEELS] * fade(heights, *_STAIR), _STEP_SECONDS * fps))
    needed = smooth(fade(speeds, _DYNAMIC, _STATIC) * (1 - propped) * bearing.max(axis=1), _STEP_SECONDS * fps / 2)
    if not needed.any():
        return None
    soles = (heels + toes) / 2 - off_centre(plan.timeline.loads, draft.joints, ends[:, ARMS])[:, None]
    soles = mix(soles[:, ::-1], soles, bearing / (bearing.max(axis=1, keepdims=True) + 1e-9))
    forward = unit(((toes - heels) * bearing[..., None]).sum(axis=1))
    excess = np.maximum(norm(_outside(centre, soles, forward)) - _SOLE_HALF_WIDTH, 0)
    return Balance(
        ends, carried, saturate(4 * needed)[:, None], soles, forward, _SOLE_HALF_WIDTH + excess * (1 - needed)
    )


def flight(plan: Plan, draft: Draft, ends: Array, carried: Array) -> Flight | None:
    """Each time that the feet are keyed into the air together, with the crouch before it and the landing after."""
    fps, frames = plan.timeline.fps, np.arange(len(ends))
    lifts = plan.lines[:, LEGS, 1].min(axis=1)
    if np.ptp(lifts) < _JUMP[0]:
        return None
    centre = centre_of_mass(draft.joints, ends, carried)
    path, weights, grounded = copy(centre), np.zeros(len(ends)), draft.feet.planted.max(axis=1) > 0.5
    # A shot that stands before its first key and after its last is on the ground there too.
    grounded |= abs(lifts - plan.level) < 1e-3
    free = plan.slack[:, HIPS_PATH] * (1 - plan.played)
    for start, stop in runs(~grounded):
        first, last, seconds = start - 1, stop, (stop - start + 1) / fps
        if first < 0 or last == len(ends) or seconds > _LONGEST_FLIGHT_SECONDS:
            continue
        shares = np.linspace(0, 1, last - first + 1)
        height = (lifts[first : last + 1] - mix(lifts[[first]], lifts[[last]], shares)).max()
        if not (weight := fade(height, *_JUMP) * free[first : last + 1].min()):
            continue
        # Keys win: a jump that is too quick or too slow for its height gets the gravity that it needs.
        apex = np.clip(GRAVITY * seconds**2 / 8, height - _HIGHEST_TUCK, height + _LONGEST_DANGLE)
        arc = mix(centre[[first]], centre[[last]], shares) + (4 * apex * shares * (1 - shares))[:, None] * Y
        path[first : last + 1] += weight * (arc - centre[first : last + 1])
        for end, way in ((first, -1), (last, 1)):
            near = (way * (frames - end) / (_CROUCH_SECONDS * fps)).clip(0, 1)
            inwards = path[end - way] - path[end] - (centre[end] - centre[np.clip(end + way, 0, frames[-1])])
            path -= weight * (_CROUCH_SECONDS * fps * near * (1 - near) ** 2)[:, None] * inwards
        outside = np.maximum(first - frames, frames - last) / (_CROUCH_SECONDS * fps)
        weights = np.maximum(weights, weight * fade(outside, 1.5, 1))
    return Flight(ends, carried, outer(weights, np.ones(3)), path) if weights.any() else None
