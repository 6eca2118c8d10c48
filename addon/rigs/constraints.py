"""Finding the constraints and drivers that would override a bake, or bend it."""

from collections.abc import Container, Iterator, Sequence
from typing import Any, NamedTuple

import bpy
import numpy as np
from bpy.types import Object

from ...lmaik_core.errors import LmaikError
from ...lmaik_core.maths.rotations import Array, norm
from ..blender.actions import Channel, all_tracks, driven_paths
from ..blender.bones import bone_path
from ..blender.curves import Curve, as_curve
from ..blender.values import REST
from .character import Character
from .controls import find_controls
from .wiring import MILD, PARENTING, Link, Outside

_OFF_THE_JOINT = 0.002  # of a leg's length


class _Override(NamedTuple):
    what: str
    is_fatal: bool


def check_overrides(rig: Object, character: Character) -> list[str]:
    """Raises if a mapped bone would not follow its curves. Returns warnings of what may only bend the result."""
    warnings = ["The armature is in Rest Position; switch it to Pose Position to see the bake"]
    warnings *= rig.data.pose_position == "REST"
    for track in all_tracks(rig):
        if track.is_solo:
            raise LmaikError(f"The NLA track '{track.name}' is soloed and would hide the bake; clear its star")
    found = list(dict.fromkeys(_on_controls(rig, character) if character.wiring else _on_body(rig, character)))
    if fatal := [override.what for override in found if override.is_fatal]:
        raise LmaikError(_refusal(rig, character, fatal))
    if switched := switched_off(character):
        warnings.append(f"The take keys the influence of the {_listed(switched)} to 0, and poses those bones itself")
    return warnings + [f"The {override.what} may move the hands and feet off their keys" for override in found]


def switched_off(character: Character) -> list[Outside]:
    """The constraints by which separate objects would pose the body. Those of a tail or a cape go on acting."""
    if not ((wiring := character.source.wiring) and wiring.outside):
        return []
    needed = wiring.upstream([*character.posed, *character.deforming_twins])
    return [one for one in wiring.outside if not needed.isdisjoint(one.moved)]


def switching_curves(character: Character, frames: Array) -> dict[Channel, Curve]:
    return {(one.influence, 0): as_curve(one.holder, frames[:1], np.zeros(1)) for one in switched_off(character)}


def check_base(character: Character, channels: Container[Channel]) -> None:
    """A clip that leaves its limbs to separate objects does not hold their motion."""
    if acting := [one for one in switched_off(character) if (one.influence, 0) not in channels]:
        advice = "use Pose > Animation > Bake Action with Visual Keying and Clear Constraints first"
        raise LmaikError(f"The {_listed(acting)} would override the base; {advice}")


def _listed(constraints: list[Outside]) -> str:
    return ", the ".join(_named(one.holder, one) for one in constraints)


def _refusal(rig: Object, character: Character, causes: list[str]) -> str:
    wiring = character.source.wiring
    followed = {link.outside for name in character.posed for link in wiring.bones[name].links} if wiring else set()
    leader: Any = bpy.data.objects.get(followed.pop()) if len(followed) == 1 else None
    if leader and leader.type == "ARMATURE":
        return f"'{rig.name}' follows the armature '{leader.name}'; set up and bake that one"
    return f"The {', the '.join(causes)} would override the bake; disable {'it' if len(causes) == 1 else 'them'}"


def _on_body(rig: Object, character: Character) -> Iterator[_Override]:
    mapped, posed = set(character.body.bone_map.values()), set(character.posed)
    for holder, bone in character.source.wiring.items if character.source.wiring else ():
        for link in bone.links:
            if not posed.isdisjoint(moved := link.chain or [holder]):
                yield _Override(_named(holder, link), link.kind not in MILD and not mapped.isdisjoint(moved))
    for name, transform in _drivers(rig, character.posed):
        yield _Override(f"driver on bone '{name}'", name in mapped and transform != "scale")


def _on_controls(rig: Object, character: Character) -> Iterator[_Override]:
    """A rig's own mechanism is trusted. What reaches outside it, or pulls a keyed control elsewhere, is named."""
    controls, wiring = find_controls(character), character.wiring
    assert wiring is not None
    for name in dict.fromkeys([*controls.traced, *(limb.pole for limb in controls.limbs if limb.pole)]):
        is_control = name in controls.keyed and name not in character.posed
        for holder, link in wiring.chains.get(name, ()):
            if link.on and (link.outside or not any(limb.link == link for limb in controls.limbs)):
                yield _Override(_named(holder, link), bool(link.targets or link.outside))
        for link in wiring.bones[name].links:
            if link.chain or (link.kind in PARENTING and name not in character.posed):
                continue
            if name in controls.stuck or (link.outside and link.on and link.kind not in MILD):
                yield _Override(_named(name, link), not is_control and link.kind not in MILD)
            elif name in controls.keyed and link.on and _pulls(character, name, link):
                yield _Override(_named(name, link), False)
    for name, _ in _drivers(rig, [name for name in controls.traced if name in (*controls.stuck, *controls.keyed)]):
        yield _Override(f"driver on bone '{name}'", name in controls.stuck)


def _pulls(character: Character, name: str, link: Link) -> bool:
    """Whether a constraint on a keyed bone is a limit, or pins it anywhere but on its own joint."""
    if link.kind != "COPY_LOCATION" or not link.targets:
        return link.kind.startswith("LIMIT_") and link.kind != "LIMIT_SCALE"
    bone, target = character.index[name], character.index[link.targets[0]]
    pin = character.heads[target] + link.along * (character.tails[target] - character.heads[target])
    return bool(norm(pin - character.heads[bone]) > _OFF_THE_JOINT * character.body.leg_length)


def _drivers(rig: Object, names: Sequence[str]) -> list[tuple[str, str]]:
    driven = driven_paths(rig)
    return [(name, part) for name in names for part in REST if driven and bone_path(name) + part in driven]


def _named(holder: str, link: Link | Outside) -> str:
    return f"constraint '{link.name}' on bone '{holder}'"
