"""Fitting volumes to a character's skin.

Only the outermost point in each direction counts, so what lies under clothes does not. A point far from the fitted
shape costs no more than one a little way off, so a brim, a cape or a staff does not pull the shape towards it.
"""

import re

import numpy as np

from ..maths.rotations import LEVEL, Array, cross, dot, norm, reject, unit
from .body import Body
from .figure import CHEST, ELBOWS, FEET, HANDS, HEAD, HIPS, JOINTS, KNEES, NECK, SEGMENTS, SPINE, THIGHS, TRUNK
from .hands import is_held
from .volumes import (
    Block,
    Capsule,
    Volumes,
    gather,
    rest_axes,
    rest_joints,
    rounding,
    to_figure,
    usual_blocks,
    usual_legs,
    usual_volumes,
)

_LOOSE = re.compile(r"hair|tail|braid|cape|cloak|scarf|wing(?<!swing)|feather|antenna|髪|尻尾|羽|翼", re.IGNORECASE)
_SAMPLES, _FEWEST = 40_000, 24  # a part with fewer points keeps its usual size
_SECTORS, _SLICES = 20, 12  # round the body, and from its thighs to its neck
# Where the pelvis, belly and chest are, as shares of the height from thighs to neck; and a skirt, of that to the knees.
_BANDS = {HIPS: (-0.12, 0.22), SPINE: (0.22, 0.55), CHEST: (0.55, 0.88)}
_SKIRT_BANDS = ((0.55, 0.15), (0.95, 0.55))
_ASTRAY = 0.3  # of a part's radius: how far off a point is when it stops mattering
_STICKING_OUT = 3.0  # how much worse it is to leave skin outside than to take in air
_CLOSE_FITTING = 1.3  # hair and helmets count as the head up to this many times its radius
_OUTWARDS = np.array([1, -1, 1, -1, 1])  # for a block's left, bottom, top, back and front
_MOST_SKIN = 85  # the percentile of a limb's girth that is taken as its size


def surface_points(vertices: Array, triangles: Array, bones: Array) -> tuple[Array, Array]:
    """Points spread evenly over a mesh, and the bone of each. A coarse mesh has too few vertices to fit by."""
    corners = vertices[triangles]
    areas = norm(cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])).cumsum()
    if not len(areas) or not areas[-1] > 0:
        return vertices, bones
    chosen = areas.searchsorted((np.arange(_SAMPLES) + 0.5) * areas[-1] / _SAMPLES)
    weights = np.random.default_rng(0).dirichlet(np.ones(3), _SAMPLES)
    return (weights[..., None] * corners[chosen]).sum(axis=1), bones[triangles[chosen, weights.argmax(axis=1)]]


def fit_volumes(body: Body, vertices: Array, bones: Array) -> Volumes:
    """From points (n, 3) all over the rest pose's skin, and the bone that moves each most, or -1."""
    usual, joints, axes = usual_volumes(body), rest_joints(body), rest_axes(body)
    points, segments = to_figure(body, vertices), _segments(body)[bones]
    segments[~np.isfinite(points).all(axis=1)] = -1
    is_trunk = np.isin(segments, range(TRUNK.stop))
    is_head = (points[:, 1] > joints[NECK, 1]) & (segments == _topmost_segment(body))
    is_leg = np.isin(segments, (*range(THIGHS.start, THIGHS.stop), *range(KNEES.start, KNEES.stop)))
    *trunk, head = usual_blocks(body)
    blocks = [*_fit_trunk(trunk, points[(is_trunk & ~is_head) | is_leg], joints), _fit_head(head, points[is_head])]
    legs = [_fit_leg(leg, points[segments == leg.segment]) for leg in usual_legs(body)]

    def local(pair: slice) -> Array:
        """Both sides' points, each from its own joint and in its own axes."""
        return np.vstack([(points[segments == one] - joints[one]) @ axes[one] for one in range(pair.start, pair.stop)])

    forearm = _size(norm(local(ELBOWS)[:, 1:]), _MOST_SKIN, usual.forearm_radius)
    return gather(
        body,
        [*(capsule for block in blocks for capsule in block.capsules()), *legs],
        _size(abs(local(HANDS)[:, 1]), _MOST_SKIN, forearm * usual.hand_radius / usual.forearm_radius),
        forearm,
        _size(-local(FEET)[:, 1], 98, usual.sole),
    )


def _topmost_segment(body: Body) -> int:
    """The one that carries the head's skin, as a rig may have no head bone."""
    return max(joint for joint in range(HEAD + 1) if body.bone_map.get(JOINTS[joint]))


def _segments(body: Body) -> Array:
    """The segment that each bone's skin belongs to, or -1 for what is no part of the body; the last is for no bone."""
    skeleton = body.skeleton
    roles = {body.bone_map[role]: joint for joint, role in enumerate(JOINTS[:SEGMENTS]) if body.bone_map.get(role)}
    segments = np.full(len(skeleton.names) + 1, -1)
    for bone, (name, parent) in enumerate(zip(skeleton.names, skeleton.parents, strict=True)):
        if name in roles:
            segments[bone] = roles[name]
        elif bone in body.bones or not (_LOOSE.search(name) or is_held(name)):
            segments[bone] = segments[parent]
    return segments


def _size(values: Array, percentile: float, usual: float) -> float:
    return float(np.percentile(values, percentile)) if len(values) >= _FEWEST else usual


def _fit_trunk(usual: list[Block], points: Array, joints: Array) -> list[Block]:
    """The pelvis, belly and chest, then a skirt if there is one. The points include the legs'."""
    neck, knees = joints[NECK, 1], joints[KNEES, 1].mean()
    points = points[(points[:, 1] > 1.3 * knees) & (points[:, 1] < 1.1 * neck)]
    outline = _outermost(points, points * LEVEL, np.floor(points[:, 1] / neck * _SLICES))
    blocks = [_fit_band(block.segment, outline, neck * np.array(_BANDS[block.segment])) or block for block in usual]
    for low, high in knees * np.array(_SKIRT_BANDS):
        middle = points[abs(points[:, 1] - (low + high) / 2) < (high - low) / 4]
        if _is_skirted(middle, joints) and (skirt := _fit_band(HIPS, outline, np.array([low, high]))):
            blocks.append(skirt)
    return blocks


def _is_skirted(points: Array, joints: Array) -> bool:
    """Trousers leave a gap or a groove between the legs, and a cape closes it only at the back."""
    leg = abs(joints[THIGHS, 0] + joints[KNEES, 0]).mean() / 2
    between, over = (points[abs(abs(points[:, 0]) - x) < 0.1 * leg, 2] for x in (0, leg))
    if not len(between) or not len(over):
        return False
    return bool(max(over.max() - between.max(), between.min() - over.min()) < 0.05 * np.ptp(over))


def _fit_band(segment: int, outline: Array, heights: Array) -> Block | None:
    own = (outline[:, 1] >= heights[0]) & (outline[:, 1] < heights[1])
    if own.sum() < _FEWEST:
        return None
    x, _, z = outline[own].T
    sideways = np.percentile(abs(x), 75)
    # The back starts level with the front, which is less often draped.
    front = max(np.percentile(z, 85), 0.02)
    start = np.array([sideways, heights[0] - sideways / 2, heights[1] + sideways / 2, -min(front, sideways), front])
    return _fit_block(segment, outline, own, start)


def _fit_head(usual: Block, points: Array) -> Block:
    if len(points) < _FEWEST:
        return usual
    centre = np.median(points, axis=0) * (0, 1, 1)
    for _ in range(2):  # a big hat draws the first centre towards itself
        away = points - centre
        outline = _outermost(points, away, np.floor(unit(away)[:, 1] * _SLICES / 2), _CLOSE_FITTING)
        radius = np.percentile(norm(outline - centre), 35)
        start = np.array([0, centre[1], centre[1], centre[2], centre[2]]) + radius * _OUTWARDS
        start[0] = min(radius, abs(outline[:, 0]).max())
        centre = (head := _fit_block(HEAD, outline, np.ones(len(outline), bool), start)).centre
    return head


def _outermost(points: Array, away: Array, slices: Array, within: float = np.inf) -> Array:
    """The point that is farthest `away` in each sector of each slice, but `within` so many times the nearest."""
    sectors = np.round(np.arctan2(away[:, 0], away[:, 2]) / (2 * np.pi) * _SECTORS) % _SECTORS
    order = np.argsort(distances := norm(away) + 1e-9)
    _, nearest, cells = np.unique((slices * _SECTORS + sectors)[order], return_index=True, return_inverse=True)
    close = distances[order] <= within * distances[order[nearest[cells]]]
    return points[order[close][::-1][np.unique(cells[close][::-1], return_index=True)[1]]]


def _fit_block(segment: int, outline: Array, own: Array, sides: Array) -> Block:
    """Cover its `own` part of an outline, and stick out of none. `sides` are the left, bottom, top, back and front."""
    # One side at a time, or all of them together.
    moves = np.array([*np.eye(5), (1, 0, 0, -1, 1), _OUTWARDS, (0, 1, 1, 0, 0)])
    steps = (np.linspace(-1, 1, 9)[:, None, None] * moves).reshape(-1, 5)
    size = sides[0]
    for reach in size * np.repeat([0.5, 0.2, 0.05], 8):
        tried = sides + reach * steps
        centres, half_sizes = _box(tried)
        radii, inner = rounding(half_sizes)
        outside = norm(np.maximum(abs(outline - centres[:, None]) - inner[:, None], 0)) - radii[:, None]
        errors = np.minimum(abs(outside) / (_ASTRAY * size), 1) * np.where(outside > 0, _STICKING_OUT * own, 1)
        # Of equally good blocks the tallest wins, which leaves no groove between it and the next.
        sides = tried[(errors.sum(axis=1) - inner[:, 1] / size + 1e6 * (radii < 0.01)).argmin()]
    return Block(segment, *_box(sides))


def _box(sides: Array) -> tuple[Array, Array]:
    left, bottom, top, back, front = sides.T
    low, high = np.array([-left, bottom, back]).T, np.array([left, top, front]).T
    return (low + high) / 2, (high - low) / 2


def _fit_leg(usual: Capsule, points: Array) -> Capsule:
    """Moved to the middle of the flesh, which the bone is seldom in."""
    start, span = usual.ends[0], usual.ends[1] - usual.ends[0]
    along = dot(points - start, span) / (span @ span)
    away = reject(points[(along > 0.15) & (along < 0.85)] - start, unit(span))
    if len(away) < _FEWEST:
        return usual
    middle = np.percentile(away, (10, 90), axis=0).mean(axis=0)
    girths = norm(away - middle)
    return Capsule(usual.segment, usual.ends + middle, min(np.percentile(girths, _MOST_SKIN), 1.5 * np.median(girths)))
