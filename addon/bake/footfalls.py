"""Footfalls, as markers on the take's action. Once the animator has edited them, no bake does."""

from bpy.types import Action

from ...lmaik_core.edit.footfalls import Footfall
from ..takes.record import Record

_MARKERS = {"left": "Footfall L", "right": "Footfall R"}


def marked_footfalls(action: Action) -> list[Footfall]:
    markers = action.pose_markers
    return sorted(Footfall(one.frame, side) for side, name in _MARKERS.items() for one in markers if one.name == name)


def mark_footfalls(action: Action, footfalls: list[Footfall]) -> None:
    """If all have been deleted, they are marked anew."""
    record, present = Record(action), marked_footfalls(action)
    if present and present != [Footfall(*one) for one in record.get("footfalls", ())]:
        return
    record.update(footfalls=footfalls)
    if present != footfalls:
        while marker := next((one for one in action.pose_markers if one.name in _MARKERS.values()), None):
            action.pose_markers.remove(marker)
        for frame, side in footfalls:
            action.pose_markers.new(_MARKERS[side]).frame = frame
