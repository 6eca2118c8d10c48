"""Hands and legs stay out of a character's own mesh."""

from dataclasses import replace

import numpy as np
import pytest
import trimesh
from shots import BODY, SKELETON, Take, apart, length, shot, travel

from lmaik_core.presets import PRESETS, preset_manner, preset_style
from lmaik_core.rig.volume_fit import fit_volumes, surface_points
from lmaik_core.rig.volumes import usual_volumes
from lmaik_core.shot import Style

HANDS = ("left_hand", "right_hand")
# A bone's role, and the centre and radius of the ball that it carries.
BALLS = {"spine": ((0, 1.08, 0.08), 0.31), "head": ((0, 1.78, 0.02), 0.26)}
SHOTS = {
    "walk": travel((0, 0, 2.5), 60, free=HANDS),
    "stand": shot(30, free=HANDS),
    # Each key is clear, and the straight way between them is not.
    "round the belly": shot(40, free=HANDS[:1], right_hand={1: (-0.12, 0.1, -0.3), 40: (0, 0.4, 0.36)}),
    "past the head": shot(40, free=HANDS[:1], right_hand={1: (0.1, 0.65, 0.36), 40: (-0.05, 0.85, -0.35)}),
}


def bone(role):
    return SKELETON.names.index(BODY.bone_map[role])


@pytest.fixture(scope="module")
def volumes():
    parts = [(role, trimesh.creation.icosphere(2, size).apply_translation(at)) for role, (at, size) in BALLS.items()]
    for role, ends in (("hips", [(0, 0.85, 0), (0, 1.1, 0)]), ("chest", [(0, 1.1, 0), (0, 1.46, 0)])):
        parts.append((role, trimesh.creation.cylinder(0.14, segment=ends, sections=12)))
    mesh = trimesh.util.concatenate([part for _, part in parts])
    bones = np.concatenate([[bone(role)] * len(part.vertices) for role, part in parts])
    return fit_volumes(BODY, *surface_points(mesh.vertices, mesh.faces, bones))


def deepest(take):
    """How far any wrist or finger joint gets inside a ball."""
    wrists = {bone(hand) for hand in HANDS}
    hands = [index for index in range(len(SKELETON.names)) if wrists & set(SKELETON.lineage(index))]
    points = take.motion.carry(hands, SKELETON.heads[hands])[1]
    return max(
        (radius - length(points - take.motion.carry([bone(role)], np.array([centre]))[1])).max()
        for role, (centre, radius) in BALLS.items()
    )


@pytest.mark.parametrize("preset", PRESETS)
@pytest.mark.parametrize("name", ["walk", "stand"])
def test_no_preset_puts_a_hand_in_a_big_belly_or_head(volumes, name, preset):
    manner, strength = preset_manner(preset)
    take = Take(
        replace(SHOTS[name], style=preset_style(preset), manner=manner, manner_strength=strength, volumes=volumes)
    )
    assert deepest(take) < 0
    assert max(length(np.diff(take[hand], n=2, axis=0)).max() for hand in HANDS) < 0.15


@pytest.mark.parametrize("name", SHOTS)
def test_it_is_the_fitted_shape_that_keeps_them_out(volumes, name):
    take = Take(replace(SHOTS[name], volumes=volumes))
    assert deepest(Take(SHOTS[name])) > 0 > deepest(take)
    assert take.key_miss() < 1e-3


def test_a_millimetre_on_a_key_changes_little(volumes):
    ways = (0, 0, 2.5), (0.001, 0, 2.5)
    takes = [Take(travel(way, 60, free=HANDS, style=Style(0, 0, 0.5, 1), volumes=volumes)) for way in ways]
    assert apart(*takes).max() < 0.01


def test_knees_part_for_a_big_belly(volumes):
    squat = shot(40, free=HANDS, hips={1: (0, 0.95, 0), 30: (0, 0.5, -0.2)})
    thin, stout = Take(squat), Take(replace(squat, volumes=volumes))
    widths = [length(take["left_shin"] - take["right_shin"]) for take in (thin, stout)]
    assert widths[1][0] == pytest.approx(widths[0][0], abs=0.01)
    assert widths[1][-1] > widths[0][-1] + 0.15
    assert stout.key_miss() < 1e-3


def test_thick_legs_pass_each_other_wider():
    usual = usual_volumes(BODY)
    thick = replace(usual, radii=np.append(usual.radii[:-2], [0.13, 0.13]))
    takes = Take(SHOTS["walk"]), Take(replace(SHOTS["walk"], volumes=thick))
    thin, stout = (length(take["left_foot"] - take["right_foot"])[12:-12].min() for take in takes)
    assert stout > max(thin + 0.04, 0.2)


@pytest.mark.parametrize("name", ["sadness", "fear"])
def test_a_toed_in_foot_passes_the_other_wider(name):
    take = Take(travel((0, 0, 8.8), 193, free=HANDS, style=PRESETS[name].style, manner=PRESETS[name].manner))
    left, right = (np.linspace(take[f"{side}_foot"], take[f"{side}_toe"], 9) for side in ("left", "right"))
    assert length(left[:, None] - right).min() > 0.073
