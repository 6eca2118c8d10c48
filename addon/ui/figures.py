"""A plain figure drawn on a take's joints, for ghosts and variations."""

from typing import Any

import gpu
import numpy as np

from ...lmaik_core.maths.rotations import Array
from ...lmaik_core.rig.figure import JOINT_PARENTS, JOINTS
from ..blender.frames import frame_rate
from ..rigs.settings import settings_of
from .view import Shown, draw_triangles, triangles

GHOST_ITEMS = [
    ("NONE", "No Ghosts", "Only the character", 0),
    ("KEYS", "Keyed Frames", "A ghost of the body on each of the keyed frames that are nearest to the playhead", 1),
    ("AROUND", "Around Frame", "Ghosts of the body for half a second before and after the playhead", 2),
]

_BEFORE, _AFTER = (0.35, 0.85, 0.4, 0.3), (0.55, 0.5, 1.0, 0.3)  # green and blue, like Blender's onion skins
_MOST_GHOSTS = 8
_AROUND_SECONDS = np.array([-0.5, -0.25, 0.25, 0.5])
# Of a leg's length, by the last word of a joint's name.
_GIRTHS = {"hips": 0.13, "spine": 0.12, "chest": 0.14, "thigh": 0.09, "shin": 0.06, "head": 0.07, "top": 0.1}
_RADII = np.array([_GIRTHS.get(joint.rpartition("_")[2], 0.045) for joint in JOINTS])
_ENDS = np.column_stack([JOINT_PARENTS, range(len(JOINTS))])[1:]
_LIGHT = np.array([0.4, -0.5, 0.75])


def _ball(around: int = 8, down: int = 4) -> tuple[Array, Array]:
    """The points and triangles of a unit sphere."""
    tilt, turn = np.meshgrid(np.linspace(0, np.pi, down + 1), np.linspace(0, 2 * np.pi, around + 1), indexing="ij")
    points = np.stack([np.sin(tilt) * np.cos(turn), np.sin(tilt) * np.sin(turn), np.cos(tilt)], axis=-1)
    corners = np.arange(tilt.size).reshape(tilt.shape)[:-1, :-1].reshape(-1, 1, 1)
    return points.reshape(-1, 3), (corners + np.array([[0, around + 1, 1], [1, around + 1, around + 2]])).reshape(-1, 3)


_BALL, _FACES = _ball()


def figures(joints: Array, colours: Any, leg_length: float) -> Any:
    """A batch, from joints (figures, JOINTS, 3) and a colour for each. A bone is a ball with its halves apart."""
    ends = joints[:, _ENDS]
    ends[:, -1, 1] = ends[:, -1].mean(axis=1)  # the head's ball is under its top
    is_far = ((ends[:, :, 1] - ends[:, :, 0]) @ _BALL.T > 0)[..., None]
    balls = ends[:, :, :, None] + leg_length * _RADII[_ENDS, None, None] * _BALL
    points = np.where(is_far, balls[:, :, 1], balls[:, :, 0])
    shades = np.column_stack([*[0.65 + 0.35 * _BALL @ _LIGHT] * 3, np.ones(len(_BALL))])
    colours = np.broadcast_to(np.array(colours)[:, None, None] * shades, (*points.shape[:-1], 4))
    firsts = np.arange(len(joints) * len(_ENDS)) * len(_BALL)
    return triangles(points.reshape(-1, 3), colours.reshape(-1, 4), (firsts[:, None, None] + _FACES).reshape(-1, 3))


def draw_figures(batch: Any, *, is_solid: bool) -> None:
    gpu.state.depth_test_set("LESS_EQUAL")
    gpu.state.depth_mask_set(is_solid)
    gpu.state.face_culling_set("BACK")
    draw_triangles(batch)
    gpu.state.face_culling_set("NONE")
    gpu.state.depth_mask_set(False)
    gpu.state.depth_test_set("NONE")


def ghost_rows(shown: Shown, fps: float) -> list[int]:
    """Rows of the trace. A take from before 0.4.0 has no ghosts until it is baked."""
    trace, record = shown.trace, shown.record
    if settings_of(shown.rig).ghosts == "KEYS":
        keyed = shown.cached(
            ghost_rows, lambda: np.array([*{*record.get("posed_on", ())}.union(*record.get("keyed", {}).values())], int)
        )
        rows = keyed - trace.frame_start
    else:
        rows = shown.row + np.round(_AROUND_SECONDS * fps).astype(int)
    rows = rows[(rows >= 0) & (rows < len(trace.joints)) & (rows != shown.row) & np.isfinite(trace.joints[0]).all()]
    return sorted(rows[abs(rows - shown.row).argsort()[:_MOST_GHOSTS]].tolist())


def draw_ghosts(context: Any, shown: Shown) -> None:
    if rows := ghost_rows(shown, frame_rate(context.scene)):
        trace, colours = shown.trace, [_BEFORE if row < shown.row else _AFTER for row in rows]
        batch = shown.cached(draw_ghosts, lambda: figures(trace.joints[rows], colours, trace.leg_length), rows, colours)
        draw_figures(batch, is_solid=False)
