"""Keys, holds, contacts, balance and clearance, all turned into goals."""

from dataclasses import dataclass, replace

import numpy as np

from ..maths.layout import outer, zeros
from ..maths.rotations import Array, norm
from ..maths.signals import fade, mix, saturate, smooth, soft_limit, widen
from ..plan.plan import Plan
from ..rig.body import Body
from ..rig.figure import ARMS, CHEST, HIPS, HIPS_PATH, LEG_LENGTH, LEGS, PATH_NAMES, PATHS, THIGHS, TRUNK_PATHS, UPPER
from .balance import balance, flight
from .clearance import clear_hands
from .collision import clear_feet
from .contacts import PALMS, SITE_JOINTS, TRUNK_SITES, Contacts, on_knees
from .draft import Draft
from .feet import Feet, raise_heels, swinging
from .goals import TIGHTEST_FOLD, Above, Facing, Goal, Place, Priority, Reach
from .slopes import clear_steps
from .time_scales import BRISK

# Shares of each limb's length. It stops just short of straight, where a knee would snap by centimetres for each
# millimetre, and the trunk starts to help a little before that.
LONGEST = np.array([0.998, 0.998, 0.9995, 0.9995])
_EASING = np.array([0.02, 0.02, 0.0025, 0.0025])
_KEPT_BEND = 0.6
_SNUG_FOLD = 0.36
_FARTHEST_LEAN, _FARTHEST_STOOP, _TIPTOE = 0.3, 0.6, 0.07  # m that the trunk goes after a target: aside, down and up
_HOPELESS = 2.1, 0.6  # m out of reach: the trunk does not try for a target that is much too far
_YIELDING_SLACK = 0.5  # from which the trunk does not go after a hand at all


@dataclass(frozen=True, eq=False)
class Goals:
    wishes: list[Goal]  # for the pass that is smooth in time
    musts: list[Goal]  # for the exact pass
    ends: Array  # (frames, 4, 3): where the wrists and ankles are to be
    carried: Array  # (frames, 4): how far each goes along with its shoulder or hip instead
    feet: Feet
    contacts: Contacts


def gather_goals(body: Body, plan: Plan, draft: Draft, contacts: Contacts) -> Goals:
    feet = clear_feet(body, plan, draft.feet)
    feet = clear_steps(body, plan, raise_heels(body, plan, feet, draft.joints[:, THIGHS]))
    hands = clear_hands(body, plan, draft, contacts.lowest[:, PALMS])
    ends, carried = np.concatenate([hands, feet.ankles], axis=1), zeros(len(hands), 4)
    carried[:, ARMS] = plan.slack[:, ARMS] * (1 - contacts.weights[:, PALMS])

    trunk = _trunk_goals(plan, draft)
    eased, exact = _reaches(body, plan, draft, feet, ends)
    knees = on_knees(body, plan, draft, contacts)
    weight = balance(plan, draft, contacts, ends, carried), flight(plan, draft, ends, carried), knees
    wishes: list[Goal] = [eased, *trunk, *(goal for goal in weight if goal)]
    musts = [exact, *(_insisted(plan, goal) for goal in trunk)]
    if knees and knees.or_below:  # a move's hips sway, and a knee that was only nearly down would bob and drag
        musts.append(knees)
    if contacts.weights[:, TRUNK_SITES].any():
        lowest = contacts.lowest[:, TRUNK_SITES]
        wishes.append(Above(SITE_JOINTS[TRUNK_SITES], lowest, np.ones_like(lowest)))
    return Goals(wishes, musts, ends, carried, feet, contacts)


def _trunk_goals(plan: Plan, draft: Draft) -> list[Goal]:
    """Between its keys, a joint of the trunk gives way to the limbs."""
    goals: list[Goal] = []
    firmness = outer(1 - saturate(2 * plan.slack), np.ones(3))
    for path in range(TRUNK_PATHS.start, TRUNK_PATHS.stop):
        joint, priority = PATHS[path], Priority.HOLD if path == HIPS_PATH else Priority.HEAD
        firm = np.maximum(firmness[:, path], (plan.weights[:, path] * (1 - plan.slack[:, path]))[:, None] / 4)
        if firm.any():
            goals.append(Place(joint, draft.targets[:, path], firm, priority))
        if joint in (HIPS, CHEST) and (turn := plan.turns.get(joint)):
            goals.append(Facing(joint, draft.pose.rotations[:, joint], firmness[:, path] * turn.weights[:, None]))
    return goals


def _insisted(plan: Plan, goal: Goal) -> Goal:
    """A joint that the body is leaving behind, outside its keys, must be free to sink with each step."""
    if not isinstance(goal, Place):
        return goal
    path = PATHS.index(goal.joint)
    shares = np.maximum(plan.timeline.keyed(PATH_NAMES[path]), plan.held[:, path])
    return replace(goal, weights=goal.weights * shares[:, None])


def _unbending(plan: Plan, feet: Feet) -> Array:
    """(frames, 2): how much of the bend that the sketch gives a knee it may lose."""
    stepping = widen(1 - feet.planted, BRISK * plan.timeline.fps) * plan.slack[:, HIPS_PATH, None]
    return 1 - _KEPT_BEND * smooth(stepping, BRISK * plan.timeline.fps)


def _reaches(body: Body, plan: Plan, draft: Draft, feet: Feet, ends: Array) -> tuple[Reach, Reach]:
    """The limbs' goal with some room left in each, and the same without."""
    lengths, limbs = LONGEST * body.limb_lengths / body.scale, ends - draft.joints[:, UPPER]
    hands = saturate(plan.slack[:, ARMS] / _YIELDING_SLACK)
    yielding = np.concatenate([hands, swinging(plan, feet, BRISK)], axis=1)
    planted = np.concatenate([np.zeros_like(feet.planted), feet.planted], axis=1)

    # What a limb lacks is made up by the trunk only as far as is worth it, and only near a key.
    distances = norm(limbs) + 1e-12
    excess, steepness = np.maximum(distances - lengths, 0), limbs[..., 1] / distances
    headroom = np.maximum(ends[:, LEGS, 1].min(axis=1) + LEG_LENGTH - draft.pose.root[:, 1], 0)[:, None] + _TIPTOE
    farthest = (
        _FARTHEST_LEAN
        + np.where(steepness > 0, headroom - _FARTHEST_LEAN, _FARTHEST_STOOP - _FARTHEST_LEAN) * steepness**2
    )
    forgone = excess - np.minimum(excess, farthest * fade(excess, *_HOPELESS) + planted) * (1 - yielding)

    priorities = np.concatenate(
        [Priority.HAND + (Priority.HOLD - Priority.HAND) * plan.held[:, ARMS], Priority.FOOT + feet.planted], axis=1
    )
    weights = saturate(4 * (1 - yielding))
    eased = soft_limit(np.maximum(distances - forgone, lengths * (1 - _EASING)), lengths, lengths * _EASING)
    eased = np.maximum(eased, lengths * (1 - _EASING / 2))
    # The hips come to a foot that lands ahead of them, rather than let its knee lock on the way.
    eased[:, LEGS] = np.minimum(eased[:, LEGS], mix(draft.legs, eased[:, LEGS], _unbending(plan, feet)))
    return (
        Reach(ends, eased + forgone, _SNUG_FOLD * lengths * (1, 1, 0.7, 0.7), weights, Priority.WISH),
        Reach(ends, lengths + forgone, TIGHTEST_FOLD * lengths, weights, priorities),
    )
