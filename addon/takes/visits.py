"""Another action that plays on the rig for a while. It leaves values behind, which are no edit to the take."""

from dataclasses import dataclass, field

from bpy.types import Action, Object

from ..blender.actions import Channel, active_action, bound_curves, by_channel
from ..blender.groups import copy_group
from ..blender.session import session
from ..rigs.settings import settings_of
from .layers import is_playing_take
from .ownership import switch_action
from .parts import restore_values
from .record import Record
from .settings import active_take, take_settings


@dataclass
class _Visits:
    actions: set[int] = field(default_factory=set)
    channels: set[Channel] = field(default_factory=set)


def visitor(rig: Object) -> Action | None:
    """Before the first bake, what plays is the take's own draft, unless it is another take's action."""
    action = active_action(rig)
    return action if action and (settings_of(rig).action or Record(action)) and not is_playing_take(rig) else None


def note_visitor(rig: Object) -> None:
    if (action := visitor(rig)) and action.session_uid not in (visits := session.state(_Visits, rig)).actions:
        visits.actions.add(action.session_uid)
        visits.channels |= by_channel(bound_curves(rig.animation_data)).keys()


def store_settings(rig: Object) -> None:
    """Bring the active take's own copy of the settings up to date, but for those that a visitor has set."""
    note_visitor(rig)
    visited = session.state(_Visits, rig).channels
    props = (prop for prop in take_settings(rig) if (f"lmaik.{prop.identifier}", 0) not in visited)
    copy_group(settings_of(rig), active_take(rig).stored, props)


def clear_visits(rig: Object) -> None:
    """Once no visitor plays, put back the take's own values wherever one has been."""
    if (visits := session.state(_Visits, rig)).actions and not visitor(rig):
        take, props = active_take(rig), take_settings(rig)
        copy_group(take.stored, settings_of(rig), [p for p in props if (f"lmaik.{p.identifier}", 0) in visits.channels])
        restore_values(take.armature, rig, visits.channels)
        visits.actions, visits.channels = set(), set()


def end_visit(rig: Object) -> None:
    """Play the take again."""
    if visitor(rig):
        note_visitor(rig)
        session.state(_Visits, rig).channels |= by_channel(bound_curves(rig.animation_data)).keys()  # as keyed by now
        switch_action(rig, settings_of(rig).action)
    clear_visits(rig)
