"""Which characters may have been edited since Live last read them, so that a crowd does not slow each one's edits."""

from typing import Any

from bpy.types import Object, Scene

from ..blender.actions import active_action
from ..blender.frames import frame_rate
from ..blender.meshes import carrying_rigs
from ..blender.session import session
from ..rigs.settings import settings_of
from ..takes.inputs import scenery
from ..takes.settings import take_settings


def stirred(scene: Scene, rigs: list[Object]) -> list[Object]:
    settled = _settled(scene)
    return [rig for rig in rigs if rig.session_uid not in settled]


def settle(scene: Scene, rig: Object) -> None:
    _settled(scene).add(rig.session_uid)


def stir_all(scene: Scene) -> None:
    session.forget((_settled, scene.session_uid))


def note_update(scene: Scene, rigs: list[Object], depsgraph: Any) -> None:
    """An update of what some characters use stirs just those. An update of anything else may concern them all."""
    uses = {rig.session_uid: _used_by(rig) for rig in rigs}
    for block in (update.id.original for update in depsgraph.updates):
        users = {uid for uid, used in uses.items() if block in used}
        is_worn = isinstance(block, Object) and block.type == "MESH" and not set(carrying_rigs(block)).isdisjoint(rigs)
        if not (users or is_worn or block == scene):
            stir_all(scene)
            return
        _settled(scene).difference_update(users)


def _settled(scene: Scene) -> set[int]:
    """The frame rate is all that a take reads of the scene itself."""
    return session.cached((_settled, scene.session_uid), frame_rate(scene), set)


def _used_by(rig: Object) -> set[Any]:
    settings = settings_of(rig)
    blocks = {rig, *(getattr(settings, prop.identifier) for prop in take_settings(rig) if prop.type == "POINTER")}
    blocks |= {active_action(block) for block in blocks if isinstance(block, Object)}
    return blocks | {rig.data, settings.action, *scenery(rig), *(move.clip for move in settings.moves)}
