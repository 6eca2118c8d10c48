"""Finding what would override a bake on a rig's own bones."""

from collections.abc import Iterator
from typing import Any

from bpy.types import Object

from ...lmaik_core.errors import LmaikError
from .actions import driven_paths, playing_curves
from .character import Character, bone_path
from .snapshots import REST
from .transforms import active_constraints

_MILD = {"LIMIT_LOCATION", "LIMIT_ROTATION", "LIMIT_SCALE", "COPY_SCALE", "MAINTAIN_VOLUME"}


def check_overrides(rig: Object, character: Character) -> list[str]:
    """Raises if a mapped bone would not follow its curves. Returns warnings of what may only bend the result."""
    warnings = ["The armature is in Rest Position; switch it to Pose Position to see the bake"]
    warnings *= rig.data.pose_position == "REST"
    for track in rig.animation_data.nla_tracks if rig.animation_data else ():
        if track.is_solo:
            raise LmaikError(f"The NLA track '{track.name}' is soloed and would hide the bake; clear its star")
    if character.is_rigify:
        return warnings
    mapped = set(character.body.bone_map.values())
    for bones, cause, is_mild in _overrides(rig, character):
        if not is_mild and not mapped.isdisjoint(bones):
            raise LmaikError(f"{cause} would override the bake; disable it, or map the bones that control it")
        if not set(character.posed).isdisjoint(bones):
            warnings.append(f"{cause} may move the hands and feet off their keys")
    return warnings


def _overrides(rig: Object, character: Character) -> Iterator[tuple[list[str], str, bool]]:
    """The bones that each constraint or driver moves, its description, and whether it mostly leaves them alone."""
    for bone in rig.pose.bones:
        for constraint in active_constraints(bone) if bone.constraints else ():
            if constraint.influence > 0 or (constraint.path_from_id("influence"), 0) in playing_curves(rig, bones=True):
                cause = f"The constraint '{constraint.name}' on bone '{bone.name}'"
                yield _moved_by(bone, constraint), cause, constraint.type in _MILD
    if driven := driven_paths(rig):
        for name in character.posed:
            for transform in REST:
                if bone_path(name) + transform in driven:
                    yield [name], f"The driver on bone '{name}'", transform == "scale"


def _moved_by(bone: Any, constraint: Any) -> list[str]:
    if constraint.type not in {"IK", "SPLINE_IK"}:
        return [bone.name]
    chain = [bone, *bone.parent_recursive][0 if getattr(constraint, "use_tail", True) else 1 :]
    return [link.name for link in chain[: constraint.chain_count or None]]
