"""The solid figure that previews show: tapered capsules on a body's joints, in the canonical figure's metres."""

from dataclasses import dataclass

import numpy as np

from ..maths.rotations import Array, norm, rotate
from ..motion import Motion
from ..rig.body import JOINTS, Body
from ..rig.figure import CHEST, FEET, HIPS, THIGHS, TOES

TRUNK, VISOR, LEFT, RIGHT = (214, 208, 198), (44, 50, 62), (66, 140, 214), (238, 132, 62)

_Point = tuple[float, float, float]
_End = tuple[str, _Point, float]  # a joint, an offset that turns with it, and the radius there
_AT = (0.0, 0.0, 0.0)

# Each is drawn twice, mirrored. "{}" is the side; a capsule that has it at its far end takes the side's colour.
_CAPSULES: tuple[tuple[_End, _End], ...] = (
    (("{}_thigh", (-0.03, 0.025, -0.005), 0.092), ("waist", (0.03, 0, 0.005), 0.08)),
    (("waist", (0.03, 0, 0.005), 0.08), ("chest", (0.045, 0.02, 0.01), 0.092)),
    (("chest", (0.045, 0.02, 0.01), 0.092), ("collar", (0.06, -0.055, 0.015), 0.092)),
    (("{}_upper_arm", _AT, 0.045), ("collar", (0, -0.005, 0), 0.062)),
    (("collar", _AT, 0.048), ("head", (0, 0.02, 0), 0.04)),
    (("head", (0, 0.035, 0.025), 0.066), ("head", (0, 0.095, 0.008), 0.088)),
    (("{}_upper_arm", _AT, 0.053), ("{}_forearm", _AT, 0.038)),
    (("{}_forearm", _AT, 0.04), ("{}_hand", _AT, 0.026)),
    (("{}_hand", (0.035, 0, -0.012), 0.025), ("{}_hand", (0.125, -0.01, -0.012), 0.017)),
    (("{}_hand", (0.035, 0, 0.01), 0.025), ("{}_hand", (0.135, -0.01, 0.014), 0.018)),
    (("{}_hand", (0.025, -0.005, 0.02), 0.018), ("{}_hand", (0.07, -0.02, 0.06), 0.012)),
    (("{}_thigh", (0, -0.03, 0), 0.078), ("{}_shin", _AT, 0.053)),
    (("{}_shin", _AT, 0.055), ("{}_foot", _AT, 0.034)),
    (("{}_foot", _AT, 0.038), ("{}_ball", _AT, 0.03)),
    (("{}_foot", _AT, 0.034), ("{}_heel", _AT, 0.033)),
    (("{}_heel", _AT, 0.033), ("{}_ball", _AT, 0.03)),
    (("{}_ball", _AT, 0.03), ("{}_tip", _AT, 0.026)),
)
_VISOR: tuple[_End, _End] = (("head", (0.036, 0.085, 0.064), 0.028), ("head", (0, 0.085, 0.076), 0.028))


@dataclass(frozen=True, eq=False)
class Puppet:
    ends: Array  # (frames, capsules, 2, 3)
    radii: Array  # (capsules, 2)
    colours: Array  # (capsules, 3)
    joints: Array  # (frames, JOINTS, 3)
    facing: Array  # (3,) on average


def build_puppet(body: Body, motion: Motion, floor: float | None) -> Puppet:
    """The figure in every frame, with the floor at y = 0. Without a `floor`, it is where the feet mostly come down."""
    joints, rotations = body.joints(motion), body.figure_pose(motion)
    points = dict(zip(JOINTS, joints.swapaxes(0, 1), strict=True)) | _sole_points(body, motion)
    points["collar"] = (points["left_upper_arm"] + points["right_upper_arm"]) / 2
    turns = dict(zip(JOINTS, rotations.swapaxes(0, 1), strict=False))
    # Rigs put their spine joint anywhere from the hips to the ribs.
    turns["waist"], half_trunk = turns["hips"], norm(body.rest[CHEST] - body.root) / 2
    points["waist"] = joints[:, THIGHS].mean(axis=1) + half_trunk * turns["hips"][..., 1]
    if floor is None:
        floor = float(np.percentile(joints[:, FEET, 1].min(axis=1), 10)) - body.ankle_height
    ground = np.array([0, floor, 0])

    def place(end: _End, side: str, mirror: int) -> Array:
        name, offset = end[0].format(side), np.multiply(end[1], (mirror, 1, 1))
        turn = turns["hips" if name.endswith("thigh") else name if name in turns else "chest"]
        return (points[name] - ground) / body.scale + rotate(turn, offset)

    ends, radii, colours = [], [], []
    for side, mirror, colour in (("left", 1, LEFT), ("right", -1, RIGHT)):
        for capsule in (*_CAPSULES, _VISOR):
            ends.append(np.stack([place(end, side, mirror) for end in capsule], axis=1))
            radii.append([radius for _, _, radius in capsule])
            colours.append(VISOR if capsule is _VISOR else colour if "{}" in capsule[1][0] else TRUNK)
    facing = rotations[:, HIPS, :, 2].mean(axis=0)
    return Puppet(np.stack(ends, axis=1), np.array(radii), np.array(colours), (joints - ground) / body.scale, facing)


def _sole_points(body: Body, motion: Motion) -> dict[str, Array]:
    """The middles of each foot's heel, ball and tip, which lie level at rest."""
    index = {role: body.skeleton.names.index(name) for role, name in body.bone_map.items()}
    points: dict[str, Array] = {}
    for side, ankle, toe in zip(("left", "right"), body.rest[FEET], body.rest[TOES], strict=True):
        foot = index.get(f"{side}_foot", index[f"{side}_shin"])
        height = min(ankle[1] - body.ankle_height + 0.03 * body.scale, ankle[1])
        places = np.array([ankle - 0.03 * body.scale * body.forward, toe, toe + 0.045 * body.scale * body.forward])
        places[:, 1] = height
        carried = motion.carry([foot, foot, index.get(f"{side}_toe", foot)], places)[1]
        points |= {f"{side}_{name}": carried[:, k] for k, name in enumerate(("heel", "ball", "tip"))}
    return points
