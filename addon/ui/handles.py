"""Grabbing the drawn take in the viewport: a gizmo that finds what is under the pointer, and its operators."""

from typing import Any

import bpy
import numpy as np
from bpy.types import Context, Event, Gizmo, GizmoGroup
from bpy_extras.view3d_utils import region_2d_to_origin_3d, region_2d_to_vector_3d

from ...lmaik_core.errors import LmaikError
from ...lmaik_core.maths.rotations import Array, Z, norm
from ..bake.footsteps import FEET
from ..bake.pulls import PULLED, Grab, Pull, delete_keys, put_keys
from ..blender.meshes import transformed
from ..blender.objects import is_editable, select_only
from ..live.dragging import end_drag, follow_pull, is_dragged
from ..live.watch import suspended
from ..rigs.settings import settings_of
from ..takes.settings import active_rig, empties_of, require_rig
from ..takes.targets import label
from .operator_base import DragOperator, RigOperator, pointer
from .operators import bake_edit
from .overlay import FOOTPRINT, PULLED_JOINTS, draw_ring, marks
from .variations import pick_variation, shown_variations
from .view import draw_text, on_screen, pixels, shown_take

_REACH = 9  # pixels
_LATER = 0.05  # pixels for each frame from the playhead, so that where a path crosses itself the nearest time wins
_LEVEL = 0.1  # the hips or a foot that rise by less than this share of the way stay on their level
_GRAZING = 0.2  # a view along the floor tells little of depth
_AXES = dict(zip("XYZ", np.eye(3), strict=True))


def pick(context: Context, mouse: Any, *, marks_only: bool = False) -> Grab | None:
    """The frame on screen wins over keys, those over footprints, and those over the rest of a path."""
    if not (shown := shown_take(context)) or not settings_of(shown.rig).show_paths or shown_variations(context):
        return None
    trace, world, near = shown.trace, shown.world, shown.near
    marked = shown.cached(marks, lambda: marks(shown.record, trace, near), near)
    frame, paths = shown.frame, trace.joints[:, PULLED_JOINTS].astype(float)
    keys, footprints = ([mark for mark in marked if mark.kind == kind] for kind in ("key", "footprint"))
    now = [Grab("path", target, frame, point) for target, point in zip(PULLED, paths[shown.row], strict=True)]
    now = [key for key in keys if key.frame == frame] + now * (not marks_only)
    for grabs, radius in ((now, 0), (keys, 0), (footprints, FOOTPRINT * trace.leg_length)):
        points = np.reshape([grab.point for grab in grabs], (-1, 3))
        centres, tops = on_screen(context, world, points), on_screen(context, world, points + radius * Z)
        gaps = np.hypot(*(centres - mouse).T) - np.hypot(*(tops - centres).T)
        if (best := _nearest(gaps, np.array([grab.frame - frame for grab in grabs]))) is not None:
            return grabs[best]
    if marks_only or len(paths) < 2:
        return None
    away = mouse - (screen := on_screen(context, world, paths[near]))[:-1]
    steps = np.diff(screen, axis=0)
    shares = ((away * steps).sum(axis=-1) / ((steps**2).sum(axis=-1) + 1e-9)).clip(0, 1)
    rows = near.start + np.arange(len(steps))[:, None] + (shares > 0.5)
    best = _nearest(np.linalg.norm(away - shares[..., None] * steps, axis=-1).ravel(), rows.ravel() - shown.row)
    if best is None:
        return None
    row, column = int(rows.flat[best]), best % len(PULLED)
    return Grab("path", PULLED[column], trace.frame_start + row, paths[row, column])


def _nearest(gaps: Array, frames_away: Array) -> int | None:
    near = np.flatnonzero(gaps < pixels(_REACH))
    return int(near[(gaps[near].round() + _LATER * abs(frames_away[near])).argmin()]) if len(near) else None


class LMAIK_GT_take(Gizmo):
    """All of the drawn take is one gizmo. It marks what a click would get."""

    __slots__ = ("found",)

    def test_select(self, context: Context, location: Any) -> int:
        """Blender redraws when the number changes."""
        self.found = pick(context, np.array(location))
        if (variation := pick_variation(context, np.array(location), hover=True)) is not None:
            return variation
        return -1 if self.found is None else hash(self.found[:3]) % 2**30

    def draw(self, context: Context) -> None:
        if self.is_highlight and (grab := self.found) and (shown := shown_take(context)) and not is_dragged(shown.rig):
            x, y = on_screen(context, shown.world, grab.point)
            draw_ring(x, y, pixels(_REACH))
            draw_text(f"{label(grab.target)}: {grab.kind}, frame {grab.frame}", x + pixels(14), y + pixels(10))


class LMAIK_GGT_take(GizmoGroup):
    bl_label = "LMA-IK Paths"
    bl_space_type = "VIEW_3D"
    bl_region_type = "WINDOW"
    bl_options = {"PERSISTENT"}

    @classmethod
    def poll(cls, context: Any) -> bool:
        """In Pose Mode a click is for the bones."""
        rig = active_rig(context) if context.mode == "OBJECT" and context.space_data.overlay.show_overlays else None
        return rig is not None and is_editable(rig)

    @classmethod
    def setup_keymap(cls, keyconfig: Any) -> Any:
        """It only acts while the pointer is on the gizmo."""
        keymap = keyconfig.keymaps.new(cls.bl_label, space_type="VIEW_3D")
        if not keymap.keymap_items:  # Blender keeps it when the add-on is disabled
            for name, key in (("take_variation", "LEFTMOUSE"), ("drag_path", "LEFTMOUSE")):
                keymap.keymap_items.new(f"lmaik.{name}", key, "PRESS")
            for key in ("X", "DEL"):
                keymap.keymap_items.new("lmaik.delete_key", key, "PRESS")
        return keymap

    def setup(self, context: Context) -> None:
        self.gizmos.new(LMAIK_GT_take.__name__).found = None  # type: ignore[attr-defined]


class LMAIK_OT_drag_path(DragOperator):
    """Drag a point of a path to key it there, or move a key or a footprint. A click goes to its frame"""

    bl_idname = "lmaik.drag_path"
    bl_label = "Drag Path"
    hint = "X, Y, Z: along that axis. Esc: cancel"

    def grab(self, context: Context, event: Event) -> bool:
        if (grab := pick(context, pointer(event))) is None:
            return False
        if context.screen.is_animation_playing:
            bpy.ops.screen.animation_cancel(restore_frame=False)
        scene, shown = context.scene, shown_take(context)
        self._grab, self._frame = grab, scene.frame_current
        self._pull: Pull | None = None
        self._axis: Array | None = None
        self._keys: Any = {}
        end_drag(shown.rig)
        scene.frame_set(scene.frame_current + grab.frame - shown.frame)
        return True

    def follow(self, context: Context, event: Event) -> None:
        if event.type in _AXES and event.value == "PRESS":
            self._axis = None if self._axis is _AXES[event.type] else _AXES[event.type]
        rig = require_rig(context)
        self._pull = self._pull or Pull(context.scene, rig, self._grab)
        self._keys = self._pull.keys(self._shift(context, pointer(event)))
        with suspended():
            follow_pull(context.scene, rig, self._keys)

    def run(self, context: Context) -> None:
        rig = require_rig(context)
        if self._keys:
            end_drag(rig)
            put_keys(context.scene, rig, self._keys)
            bake_edit(self, context, rig)
        if (empty := empties_of(rig, context.scene).get(self._grab.target)) and empty.visible_get():
            select_only(context, empty)

    def put_back(self, context: Context) -> None:
        if rig := active_rig(context):
            end_drag(rig)
        context.scene.frame_set(self._frame)

    def _shift(self, context: Context, mouse: Array) -> Array:
        """In the plane of the view, along the ground for a planted foot, or along an axis."""
        world, pull = shown_take(context).world, self._pull
        point, normal = transformed(world, self._grab.point), np.array(context.region_data.view_matrix)[2, :3]
        if self._axis is not None:  # the plane through the axis that faces the view most
            normal = normal - (normal @ self._axis) * self._axis if abs(normal @ self._axis) < 0.99 else normal
        elif pull.is_planted and abs(_ray(context, self.start)[1][2]) > _GRAZING:
            normal = Z
        rays = (_ray(context, at) for at in (self.start, mouse))
        first, last = (eye + way * ((point - eye) @ normal) / (way @ normal or 1e-9) for eye, way in rays)
        shift = last - first if self._axis is None else (last - first) @ self._axis * self._axis
        shift = np.linalg.pinv(world[:3, :3]) @ shift
        is_level = self._grab.target in {*FEET, "hips"} and abs(shift[2]) < _LEVEL * norm(shift)
        return pull.along_ground(shift) if is_level or (pull.is_planted and self._axis is None) else shift


def _ray(context: Context, mouse: Any) -> tuple[Array, Array]:
    view = context.region, context.region_data, mouse
    return np.array(region_2d_to_origin_3d(*view)), np.array(region_2d_to_vector_3d(*view))


class LMAIK_OT_delete_key(RigOperator):
    """Delete the key, the hold or the footprint's keys under the pointer"""

    bl_idname = "lmaik.delete_key"
    bl_label = "Delete Key"
    bl_options = {"UNDO", "INTERNAL"}

    _grab: Grab | None = None

    def invoke(self, context: Context, event: Event) -> set[Any]:
        self._grab = pick(context, pointer(event), marks_only=True)
        return self.execute(context)

    def run(self, context: Context) -> None:
        if self._grab is None:  # passing the key on would delete the selected objects
            raise LmaikError("Point at a key or a footprint to delete it")
        delete_keys(context.scene, rig := require_rig(context), self._grab)
        bake_edit(self, context, rig)


CLASSES = (LMAIK_OT_drag_path, LMAIK_OT_delete_key, LMAIK_GT_take, LMAIK_GGT_take)
