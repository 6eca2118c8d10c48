"""Which characters may have been edited since Live last read them, so that a crowd does not slow each one's edits."""

from typing import Any

from bpy.types import Object, Scene

from ..blender.actions import active_action
from ..blender.frames import frame_rate
from ..blender.meshes import carrying_rigs
from ..blender.session import session
from ..rigs.settings import settings_of
from ..takes.settings import clips_of, take_settings


def stirred(scene: Scene, rigs: list[Object]) -> list[Object]:
    settled = _settled(scene)
    return [rig for rig in rigs if rig.session_uid not in settled]


def settle(scene: Scene, rig: Object) -> None:
    _settled(scene)[rig.session_uid] = _used_by(rig)


def stir_all(scene: Scene) -> None:
    session.forget((_settled, scene.session_uid))


def note_update(scene: Scene, rigs: list[Object], depsgraph: Any) -> None:
    """An update of what some characters use stirs just those. An update of anything else may concern them all."""
    if not (settled := _settled(scene)):
        return
    uses = {rig.session_uid: _used_by(rig) for rig in stirred(scene, rigs)} | settled
    for block in (update.id.original for update in depsgraph.updates):
        users = [rig for rig, used in uses.items() if block.session_uid in used]
        is_worn = isinstance(block, Object) and block.type == "MESH" and not set(carrying_rigs(block)).isdisjoint(rigs)
        if not (users or is_worn or block == scene):
            stir_all(scene)
            return
        for rig in users:
            settled.pop(rig, None)


def _settled(scene: Scene) -> dict[int, set[int]]:
    """What each character that is not stirred uses, by `session_uid`. Of the scene, it reads the frame rate."""
    return session.cached((_settled, scene.session_uid), frame_rate(scene), dict)


def _used_by(rig: Object) -> set[int]:
    settings = settings_of(rig)
    blocks = [rig, *(getattr(settings, prop.identifier) for prop in take_settings(rig) if prop.type == "POINTER")]
    blocks += [active_action(block) for block in blocks if isinstance(block, Object)]
    blocks += [*clips_of(rig), *(carry.prop for carry in settings.carries)]
    return {block.session_uid for block in (rig.data, settings.action, *blocks) if block}
