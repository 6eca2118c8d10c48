"""The places at which a body can touch the ground, and how firmly each does."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..maths.layout import copy, outer, zeros
from ..maths.rotations import LEVEL, Array, Y, norm, rotate
from ..maths.signals import fade, mix
from ..plan.plan import Plan
from ..plan.terrain import Terrain
from ..rig.body import Body
from ..rig.figure import ARMS, ENDS, HIPS_PATH, JOINTS, KNEES, LEGS, LIMB_PATHS, THIGHS, TOES
from ..rig.skeleton import SIDES
from ..rig.volumes import Volumes
from .draft import Draft
from .goals import Above


class Site(NamedTuple):
    joint: int
    clearance: float  # m from that joint to the ground that it rests on, unless the character is thicker


def _paired(name: str, joint: str, clearance: float) -> dict[str, Site]:
    return {f"{side}_{name}": Site(JOINTS.index(f"{side}_{joint}"), clearance) for side in SIDES}


SITES = {
    **_paired("heel", "foot", 0.0),
    **_paired("toe", "toe", 0.0),
    **_paired("palm", "hand", 0.0),
    **_paired("elbow", "forearm", 0.04),
    **_paired("knee", "shin", 0.05),
    "pelvis": Site(JOINTS.index("hips"), 0.09),
    "belly": Site(JOINTS.index("spine"), 0.09),
    "back": Site(JOINTS.index("chest"), 0.1),
    "head": Site(JOINTS.index("head"), 0.09),
}
HEELS, TOE_TIPS, PALMS, MIDDLES, TRUNK_SITES = slice(0, 2), slice(2, 4), slice(4, 6), slice(6, 10), slice(10, 14)
SITE_JOINTS = np.array([site.joint for site in SITES.values()])
_CLEARANCES = np.array([site.clearance for site in SITES.values()])

_TOUCHING = 0.1, 0.03  # m over its clearance: between these a site comes to bear weight
_PRESSING = 0.95  # the weight from which a palm lies flat
_GIVE = 0.025  # m by which flesh and clothes give way to the ground
_HELD_UP = 0.045  # m: the most that knees raise the hips
_HEADROOM = np.full(len(SITES), 0.12)  # m that a site may have sunk into a surface, and still be put on top of it
_HEADROOM[PALMS], _HEADROOM[TRUNK_SITES] = 0.18, 0.3
_HIGHEST_SURFACE = 1.15  # m over the soles: a site that is higher is not looked under


@dataclass(frozen=True, eq=False)
class Contacts:
    """For each frame and each of the `SITES`."""

    weights: Array  # 1 where it bears weight
    points: Array  # the ground under it
    lowest: Array  # the height that its joint must keep

    def bearing(self, plan: Plan) -> Array:
        """(frames, 2): 1 where a palm is held still on the ground. One that is near it may be round a cup."""
        return fade(self.weights[:, PALMS], _PRESSING, 1) * plan.held[:, ARMS]


def find_contacts(body: Body, plan: Plan, draft: Draft) -> Contacts:
    """The feet's are those of the plan and the networks. Any other site bears weight when it is near the ground."""
    terrain, feet, joints = plan.timeline.terrain, draft.feet, copy(draft.joints)
    joints[:, ENDS] = draft.targets[:, LIMB_PATHS]
    joints[:, TOES] = feet.ankles + rotate(feet.rotations, body.toe_offsets / body.scale)
    sites, soles = joints[:, SITE_JOINTS], plan.level[:, None] - terrain.ankle_height
    if terrain.is_level:  # feet that are keyed under the floor take it down with them
        heights = np.broadcast_to(np.minimum(-terrain.ankle_height, soles), sites.shape[:-1])
    else:
        heights = _surfaces(terrain, sites, soles)
    lowest = heights + _clearances(draft, plan.timeline.volumes)
    weights = fade(sites[..., 1] - lowest, *_TOUCHING)
    weights[:, HEELS], weights[:, TOE_TIPS] = feet.planted, feet.toes_planted
    return Contacts(weights, sites * LEVEL + outer(heights, Y), lowest)


def _clearances(draft: Draft, volumes: Volumes) -> Array:
    """(frames, SITES): how far the character's own shape hangs under each site."""
    depths = zeros(len(draft.joints), len(SITES))
    depths[:, PALMS] = volumes.palm_depth
    depths[:, MIDDLES] = np.repeat([volumes.forearm_radius, volumes.girth(KNEES)], 2) - _GIVE
    for site in range(TRUNK_SITES.start, TRUNK_SITES.stop):
        own = volumes.segments == SITE_JOINTS[site]
        ups = draft.pose.rotations[:, SITE_JOINTS[site], 1] @ volumes.ends[own].reshape(-1, 3).T
        depths[:, site] = (volumes.radii[own].repeat(2) - ups).max(axis=1, initial=0) - _GIVE
    return np.maximum(depths, _CLEARANCES)


def _surfaces(terrain: Terrain, sites: Array, soles: Array) -> Array:
    """The height of a mesh under each site but the feet's. What is well over a site, like a table, is passed over."""
    heights = copy(np.broadcast_to(soles, sites.shape[:-1]))
    asked = sites[..., 1] - soles < _HIGHEST_SURFACE
    asked[:, : PALMS.start] = False
    headroom = np.broadcast_to(_HEADROOM, heights.shape)[asked]
    found = terrain.height_under(sites[asked], heights[asked], headroom)
    heights[asked] = mix(np.minimum(heights[asked], found), found, fade((found - sites[asked, 1]) / headroom, 1, 0.6))
    return heights


def on_knees(body: Body, plan: Plan, draft: Draft, contacts: Contacts) -> Above | None:
    """A knee that is down holds its hip up. Otherwise it could only get out of the ground by splaying."""
    bearing = contacts.weights[:, MIDDLES][:, LEGS] * fade(draft.pose.rotations[:, KNEES, 1, 2], 0, -0.5)
    bearing *= 1 - contacts.weights[:, TRUNK_SITES.start, None]  # a body that lies rests on its pelvis
    if not bearing.any():
        return None
    hips = draft.joints[:, THIGHS]
    upper, lower = body.upper_lengths[LEGS] / body.scale, body.lower_lengths[LEGS] / body.scale
    lowest, ankles = contacts.lowest[:, MIDDLES][:, LEGS], draft.feet.ankles
    # The shin lies from the ankle towards the hip, and the thigh stands on the end of it.
    past_the_knee = norm((hips - ankles) * LEVEL) - np.sqrt(np.maximum(lower**2 - (ankles[..., 1] - lowest) ** 2, 0))
    heights = lowest + np.sqrt(np.maximum(upper**2 - past_the_knee**2, 0))
    leeway = _HELD_UP * plan.slack[:, HIPS_PATH, None]
    heights = heights.clip(hips[..., 1] - 2 * leeway * plan.played[:, None], hips[..., 1] + leeway)
    return Above(np.arange(THIGHS.start, THIGHS.stop), heights, bearing, bool(plan.played.any()))
