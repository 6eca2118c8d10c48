import numpy as np
import pytest
import trimesh
from rig_families import Build, build_rig, placed

from lmaik_core.maths.rotations import from_rotvec, from_yaw
from lmaik_core.rig.body import Body
from lmaik_core.rig.figure import ELBOWS, HANDS, HEAD, SEGMENTS
from lmaik_core.rig.volume_fit import fit_volumes, surface_points
from lmaik_core.rig.volumes import penetration, place_capsules, usual_volumes

SKELETON, ROLES = build_rig("unity", Build(arm_drop=40))
BODY = Body(SKELETON, ROLES)
UPRIGHT = trimesh.transformations.rotation_matrix(-np.pi / 2, (1, 0, 0))


def ball(role, centre, radii):
    return role, trimesh.creation.icosphere(2).apply_scale(radii).apply_translation(centre)


def tube(role, start, end, radius):
    return role, trimesh.creation.cylinder(radius, segment=[start, end], sections=12)


def box(role, centre, sizes):
    return role, trimesh.creation.box(sizes).apply_translation(centre)


def skin(belly=0.13, head=0.1):
    """Coarse overlapping solids, each on one bone."""
    at = {role: SKELETON.heads[SKELETON.names.index(name)] for role, name in ROLES.items()}
    parts = [ball("spine", (0, 1.1, belly / 2 - 0.065), belly), ball("head", (0, 1.55 + head, 0), head)]
    parts += [tube("hips", (0, 0.85, 0), (0, 1.1, 0), 0.14), tube("chest", (0, 1.1, 0), (0, 1.46, 0), 0.14)]
    for side in ("left", "right"):
        for part, end, radius in (("thigh", "shin", 0.08), ("shin", "foot", 0.05), ("forearm", "hand", 0.045)):
            parts.append(tube(f"{side}_{part}", at[f"{side}_{part}"], at[f"{side}_{end}"], radius))
        parts.append(box(f"{side}_foot", at[f"{side}_foot"] + (0, -0.06, 0.05), (0.1, 0.12, 0.25)))
    return parts


def fitted(parts, degrees=0, scale=1):
    mesh = trimesh.util.concatenate([part for _, part in parts])
    bones = np.concatenate([[SKELETON.names.index(ROLES[role])] * len(part.vertices) for role, part in parts])
    vertices = scale * mesh.vertices @ from_yaw(np.radians(degrees)).T
    return fit_volumes(Body(placed(SKELETON, degrees, scale), ROLES), *surface_points(vertices, mesh.faces, bones))


def depth(volumes, points):
    """At rest, how far each point is inside."""
    rotations = np.array([[BODY.figure_rotation(segment, np.eye(3)) for segment in range(SEGMENTS)]])
    capsules = place_capsules(volumes, BODY.rest[None] / BODY.scale, rotations)
    return penetration(volumes, capsules, np.array([points]) / BODY.scale)[1][0].max(axis=-1)


@pytest.mark.parametrize("width", [1, 1.4])
def test_an_ordinary_body_is_solid_and_hanging_arms_are_just_clear_of_it(width):
    body = Body(*build_rig("unity", Build(width=width)))
    volumes, rotations = usual_volumes(body), np.tile(np.eye(3), (1, SEGMENTS, 1, 1))
    for arm, sign in ((0, -1), (1, 1)):
        rotations[0, [7 + arm, 11 + arm]] = from_rotvec(np.array([0, 0, sign * np.radians(85)]))
    joints = body.pose_joints(rotations)
    depths = penetration(volumes, place_capsules(volumes, joints, rotations), joints)[1][0].max(axis=-1)
    assert (depths[[0, 1, 2, HEAD]] > 0).all()
    for gaps in (-depths[HANDS] - volumes.hand_radius, -depths[ELBOWS] - volumes.forearm_radius):
        assert (gaps > 0).all() and (gaps < 0.09).all()


def test_capsules_turn_with_the_body():
    volumes, turn = usual_volumes(BODY), from_rotvec(np.array([0.4, 2, -1]))
    rotations = np.array([np.eye(3), turn])[:, None].repeat(SEGMENTS, axis=1)
    points = np.random.default_rng(0).normal(0, 0.2, (9, 3))
    capsules = place_capsules(volumes, BODY.pose_joints(rotations), rotations)
    away, depths = penetration(volumes, capsules, np.array([points, points @ turn.T]))
    np.testing.assert_allclose(away[0] @ turn.T, away[1], atol=1e-9)
    np.testing.assert_allclose(depths[0], depths[1], atol=1e-9)


@pytest.mark.parametrize(("degrees", "scale"), [(0, 1), (110, 100)])
def test_a_big_belly_and_head_are_covered_closely(degrees, scale):
    parts = skin(belly=0.3, head=0.28)
    volumes = fitted(parts, degrees, scale)
    for _, part in parts[:2]:
        assert depth(volumes, part.vertices).min() > -0.03
        assert depth(usual_volumes(BODY), part.vertices).min() < -0.15
    assert depth(volumes, [(0.34, 1.1, 0.08), (0, 1.1, 0.43), (0.32, 1.83, 0), (0.25, 0.7, 0.1)]).max() < 0
    assert (volumes.sole, volumes.forearm_radius) == pytest.approx((0.12, 0.045), abs=0.003)


def test_a_hat_a_cape_and_a_staff_do_not_widen_the_body():
    extras = [tube("head", (0, 1.72, 0), (0, 1.73, 0), 0.35), tube("head", (0, 1.73, 0), (0, 1.95, 0), 0.06)]
    extras += [
        box("chest", (0, 0.9, -0.25), (0.7, 1.1, 0.01)),
        tube("chest", (-0.6, 0.8, -0.2), (0.6, 1.6, -0.2), 0.02),
    ]
    volumes = fitted(skin() + extras)
    assert depth(volumes, [(0.15, 1.66, 0), (0.18, 1.3, 0), (0.18, 1.1, 0), (0.21, 0.85, 0), (0, 0.6, 0.12)]).max() < 0
    assert depth(volumes, [(0.08, 1.65, 0), (0.11, 1.3, 0), (0.11, 1.1, 0)]).min() > 0


def test_a_skirt_is_covered_and_bare_legs_get_none():
    cone = trimesh.creation.revolve([(0.35, 0.45), (0.15, 1.0)], sections=16, transform=UPRIGHT)
    inside = [(0.22, 0.72, 0), (0, 0.72, 0.22), (0.27, 0.58, 0), (0, 0.58, -0.27)]
    skirted = fitted([*skin(), ("hips", cone)])
    assert depth(skirted, inside).min() > 0 > depth(fitted(skin()), inside).max()
    assert depth(skirted, [(0.26, 0.95, 0)]) < 0


def test_parts_without_skin_keep_their_usual_size():
    volumes, usual = fit_volumes(BODY, np.zeros((0, 3)), np.zeros(0, int)), usual_volumes(BODY)
    np.testing.assert_allclose(volumes.ends, usual.ends)
    assert (volumes.sole, volumes.hand_radius) == pytest.approx((usual.sole, usual.hand_radius))
