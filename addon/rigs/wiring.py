"""How a rig's bones move each other, as plain values that can key a cache."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import bpy
from bpy.types import Object

from ..blender.actions import bound_curves, driven_paths
from ..blender.objects import active_constraints

MILD = {"LIMIT_LOCATION", "LIMIT_ROTATION", "LIMIT_SCALE", "LIMIT_DISTANCE", "COPY_SCALE", "MAINTAIN_VOLUME", "FLOOR"}
COPYING = {"COPY_TRANSFORMS", "COPY_ROTATION"}
PARENTING = {"ARMATURE", "CHILD_OF"}
TRACKING = {"DAMPED_TRACK", "TRACK_TO", "LOCKED_TRACK", "STRETCH_TO"}
CHAINING = {"IK", "SPLINE_IK"}

_MECHANISM = ("MCH-", "ORG-", "DEF-", "VIS_")
_SWITCH = re.compile(r'(pose\.bones\[".*"\]\.constraints\[".*"\])\.(influence|mute|enabled|targets\[\d+\]\.weight)$')
_ROTATION = re.compile(r'(pose\.bones\[".*"\])\.rotation_(quaternion|euler|axis_angle)$')


class Link(NamedTuple):
    """A constraint that acts, or that a driver or a key can switch on."""

    name: str
    kind: str
    targets: tuple[str, ...]  # bones of this rig
    outside: str  # the name of another object that it follows
    on: bool  # on the current frame
    certain: bool  # at full strength on every frame
    is_share: bool  # at the same part of its strength on every frame
    space: str  # WORLD or LOCAL where it replaces what the bone has in that space, and MIXED where it adds to it
    along: float  # the place on the target, from its head at 0 to its tail at 1
    chain: tuple[str, ...] = ()  # the bones that an IK turns, from its root
    pole: str = ""
    stretches: bool = False  # an IK that may change its bones' lengths


class Wired(NamedTuple):
    parent: str
    is_connected: bool
    deforms: bool
    is_control: bool  # meant for the animator's hand
    is_driven: bool  # in its rotation
    links: tuple[Link, ...]


class Outside(NamedTuple):
    """A constraint by which a separate object poses bones. A take cannot key that object, so it keys this to 0."""

    holder: str
    name: str
    moved: tuple[str, ...]
    influence: str  # its data path


@dataclass(frozen=True)
class Wiring:
    items: tuple[tuple[str, Wired], ...]  # as if the `outside` constraints were not there
    outside: tuple[Outside, ...]

    @cached_property
    def bones(self) -> dict[str, Wired]:
        return dict(self.items)

    @cached_property
    def chains(self) -> dict[str, list[tuple[str, Link]]]:
        """For each bone that an IK turns, those constraints and the bones that hold them."""
        found: dict[str, list[tuple[str, Link]]] = {}
        for holder, bone in self.items:
            for link in bone.links:
                for name in link.chain:
                    found.setdefault(name, []).append((holder, link))
        return found

    def lineage(self, name: str) -> Iterator[str]:
        while name:
            yield name
            name = self.bones[name].parent

    def inputs(self, name: str) -> list[str]:
        """Every bone that moves this one directly."""
        links = [*self.bones[name].links, *(link for _, link in self.chains.get(name, ()))]
        names = [self.bones[name].parent, *(other for link in links for other in (*link.targets, link.pole))]
        return [other for other in names if other]

    def upstream(self, names: list[str]) -> set[str]:
        """These bones, and all that they depend on."""
        reached, pending = set(names), list(names)
        while pending:
            fresh = set(self.inputs(pending.pop())) - reached
            reached |= fresh
            pending += fresh
        return reached

    def carriers(self, name: str) -> Iterator[str]:
        """The bones above this one: each one's parent, or for want of one the bone that it follows."""
        seen = {"", name}
        while True:
            bone = self.bones[name]
            followed = (link.targets for link in bone.links[::-1] if link.kind in {*PARENTING, *COPYING} and link.on)
            if (name := bone.parent or next((targets[0] for targets in followed if targets), "")) in seen:
                return
            seen.add(name)
            yield name

    def is_rigged(self, name: str) -> bool:
        """Whether other bones of the rig move this one by more than parenting."""
        own = any(link.targets and link.kind not in MILD for link in self.bones[name].links)
        return own or any(link.targets for _, link in self.chains.get(name, ()))


def read_wiring(rig: Object) -> Wiring | None:
    """None for a rig without constraints."""
    bones = rig.pose.bones
    if not any(bone.constraints for bone in bones):
        return None
    driven = driven_paths(rig)
    paths = driven | {fcurve.data_path for fcurve in bound_curves(rig.animation_data) if not fcurve.mute}
    switched = {match[1] for path in paths if ".constraints[" in path and (match := _SWITCH.match(path))}
    turned = {match[1] for path in driven if (match := _ROTATION.match(path))}
    has_shapes = len({bone.custom_shape for bone in bones}) > 2  # an importer gives every bone one and the same
    found = {bone.name: tuple(_links(rig, bone, switched)) for bone in bones if bone.constraints}
    outside, items = _outside(rig, found, driven), []
    for bone in bones:
        links = tuple(link for link in found.get(bone.name, ()) if (bone.name, link.name) not in outside)
        is_control = not bone.name.startswith(_MECHANISM) and (bool(bone.custom_shape) if has_shapes else _shown(bone))
        is_driven = bool(turned) and bone.path_from_id() in turned
        parent = bone.parent.name if bone.parent else ""
        items.append(
            (bone.name, Wired(parent, bone.bone.use_connect, bone.bone.use_deform, is_control, is_driven, links))
        )
    return Wiring(tuple(items), tuple(outside.values()))


def _outside(rig: Object, found: dict[str, tuple[Link, ...]], driven: set[str]) -> dict[tuple[str, str], Outside]:
    """Each Spline IK and each IK that aims at an empty, and whatever else follows the same object."""
    paths = {
        (holder, link): rig.pose.bones[holder].constraints[link.name].path_from_id("influence")
        for holder, links in found.items()
        for link in links
        if link.outside and link.kind not in MILD and bpy.data.objects[link.outside].type != "ARMATURE"
    }
    paths = {key: path for key, path in paths.items() if path not in driven}  # a driver would override the key
    leaders = {link.outside for _, link in paths if link.chain}
    return {
        (holder, link.name): Outside(holder, link.name, link.chain or (holder,), path)
        for (holder, link), path in paths.items()
        if link.outside in leaders
    }


def turned_by(bone: Any, constraint: Any) -> list[str]:
    """The bones that an IK or a Spline IK turns, from its root."""
    chain = [bone, *bone.parent_recursive][0 if getattr(constraint, "use_tail", True) else 1 :]
    return [link.name for link in chain[: constraint.chain_count or None]][::-1]


def _shown(bone: Any) -> bool:
    collections = bone.bone.collections
    hidden = bone.bone.hide or getattr(bone, "hide", False)  # Blender 5 hides the pose bone
    return not hidden and (not collections or any(one.is_visible_effectively for one in collections))


def _links(rig: Object, bone: Any, switched: set[str]) -> Iterator[Link]:
    active = active_constraints(bone)
    for constraint in bone.constraints:
        on = constraint in active and constraint.influence > 0
        varies = bool(switched) and constraint.path_from_id() in switched
        if not (on or (varies and constraint.is_valid)):
            continue
        kind = constraint.type
        if kind == "IK" and not constraint.target:
            continue  # it acts only while a bone is being dragged
        users = sorted(constraint.targets, key=lambda user: -user.weight) if kind == "ARMATURE" else [constraint]
        aims = [(getattr(user, "target", None), getattr(user, "subtarget", "")) for user in users]
        pole = (constraint.pole_target, constraint.pole_subtarget) if kind == "IK" else (None, "")
        chain = tuple(turned_by(bone, constraint)) if kind in CHAINING else ()
        yield Link(
            constraint.name,
            kind,
            tuple(name for target, name in aims if target == rig and name in rig.pose.bones),
            next((target.name for target, _ in (*aims, pole) if target and target != rig), ""),
            on,
            constraint.influence == 1 and not varies,
            constraint.influence < 1 and not varies,
            _space(constraint),
            getattr(constraint, "head_tail", 0.0),
            chain,
            pole[1] if pole[0] == rig and pole[1] in rig.pose.bones else "",
            kind == "IK" and constraint.use_stretch and any(rig.pose.bones[name].ik_stretch for name in chain),
        )


def _space(constraint: Any) -> str:
    if getattr(constraint, "mix_mode", "REPLACE") != "REPLACE" or getattr(constraint, "use_offset", False):
        return "MIXED"
    is_partial = constraint.type in {"COPY_ROTATION", "COPY_LOCATION"} and not all(
        getattr(constraint, f"use_{axis}") and not getattr(constraint, f"invert_{axis}") for axis in "xyz"
    )
    return "MIXED" if is_partial else "WORLD" if constraint.owner_space in {"WORLD", "POSE"} else "LOCAL"
