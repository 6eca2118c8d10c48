"""Finding a rig's controls, by following its constraints and parents back from each bone of the body.

A bone that the body depends on has an owner: the bone of the body that it must move with. The highest control of each
owner is keyed, and the mechanism passes that move down. Where no control does so, the bone that can is keyed instead.
"""

from dataclasses import dataclass
from enum import IntEnum
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ...lmaik_core.maths.rotations import Array, cross, norm, unit
from .character import Character
from .owners import Owners, Stand
from .wiring import TRACKING, Link, Wiring

_STRAIGHT = 0.01  # the sine of a bend too slight to tell Blender's IK which way to fold


class Limb(NamedTuple):
    """An IK constraint that poses part of the body."""

    holder: str
    link: Link
    tip: Array  # at rest
    is_seeded: bool  # its chain is keyed in the solved pose, which leaves the IK nothing to do
    end: str  # the control that carries its target
    pole: str  # the control that carries its pole


@dataclass(frozen=True, eq=False)
class Controls:
    keyed: dict[str, Stand]
    carried: dict[str, Stand]  # what the keyed ones take along rigidly
    limbs: list[Limb]
    quiet: list[str]
    roots: list[str]
    traced: list[str]  # every bone on the way from the body to its controls
    stuck: list[str]  # bones of the body that nothing can move


class _Moved(IntEnum):
    NOT = 0
    BY_MECHANISM = 1
    BY_CONTROL = 2


@lru_cache(maxsize=16)
def find_controls(character: Character) -> Controls:
    wiring, owners = character.wiring, Owners(character)
    assert wiring is not None
    search = _Search(wiring, owners)
    for name in owners.stands:
        if wiring.bones[name].is_control and owners.is_free(name):
            search.secure(name)
    stuck = [bone for bone in owners.leaders if not search.secure(bone) and bone not in character.fingers]
    limbs = [limb for holder, link in owners.iks if (limb := _limb(character, search, holder, link))]
    for name in [*owners.leaders, *search.keyed]:
        for link in wiring.bones[name].links:
            if link.kind in TRACKING and link.targets and owners.adopt_aim(name, link.targets[0]):
                search.secure(link.targets[0])

    keyed = {name: search.keyed[name] for name in wiring.bones if name in search.keyed}
    quiet, roots = _surroundings(character, wiring, owners, keyed)
    carried = {name: stand for name, stand in search.carried.items() if name not in keyed}
    traced = [name for name, stand in owners.stands.items() if stand.bone not in character.fingers]
    return Controls(keyed, carried, limbs, quiet, roots, traced, stuck)


class _Search:
    def __init__(self, wiring: Wiring, owners: Owners) -> None:
        self.wiring, self.owners = wiring, owners
        self.keyed: dict[str, Stand] = {}
        self.carried: dict[str, Stand] = {}

    def secure(self, name: str) -> list[str]:
        """Key what it takes for this bone to move with its owner. Returns those bones, which is none if none will."""
        moved, picks, carried = self._best(name, ()) if name in self.owners.stands else (_Moved.NOT, [], [])
        if moved:
            self.keyed |= {pick: self.owners.stands[pick] for pick in picks if pick not in self.wiring.chains}
            self.carried |= {bone: self.owners.stands[bone] for bone in carried}
        return picks if moved else []

    def _best(self, name: str, path: tuple[str, ...]) -> tuple[_Moved, list[str], list[str]]:
        stands, owner = self.owners.stands, self.owners.stands[path[0] if path else name].bone
        if name in path or name not in stands or stands[name].bone != owner:
            return _Moved.NOT, [], []
        if name in self.wiring.chains:
            return _Moved.BY_CONTROL, [name], [name]
        routes = [self._best(source.name, (*path, name)) for source in self.owners.sources(name) if source.on]
        moved = min((route[0] for route in routes), default=_Moved.NOT)
        itself = _Moved.BY_CONTROL if self.wiring.bones[name].is_control else _Moved.BY_MECHANISM
        is_picked = self.owners.is_free(name) and itself > moved
        kept = [route for route in routes if not is_picked or route[0] == _Moved.BY_CONTROL]
        picks, carried = ([bone for route in kept for bone in route[part]] for part in (1, 2))
        return (
            (itself, [name, *picks], carried) if is_picked else (moved, picks, [name, *carried] if moved else carried)
        )


def _limb(character: Character, search: _Search, holder: str, link: Link) -> Limb | None:
    wiring, owners, chain = search.wiring, search.owners, link.chain
    if not (ends := search.secure(link.targets[0])):
        return None
    tip, joints = owners.tip(holder, link), character.heads[[character.index[name] for name in chain]]
    can_swivel = wiring.bones[chain[0]].is_control
    is_seeded = (
        len(chain) != 2
        or chain[-1] in character.posed
        or not (can_swivel or (link.pole and not link.stretches))
        or norm(cross(unit(joints[1] - joints[0]), unit(tip - joints[1]))) < _STRAIGHT
    )
    for name in chain if is_seeded else chain[:can_swivel]:
        if name in owners.stands:
            search.keyed[name] = owners.stands[name]
    search.carried |= {name: owners.stands[name] for name in chain if name in owners.stands}

    above = [name for name in wiring.lineage(link.pole) if name not in owners.reached]
    pole = next((name for name in above if wiring.bones[name].is_control), link.pole if above else "")
    if pole:
        search.keyed[pole] = Stand(owners.owner_of(chain[-1]), np.eye(4))
    return Limb(holder, link, tip, bool(is_seeded), ends[0], pole)


def _surroundings(
    character: Character, wiring: Wiring, owners: Owners, keyed: dict[str, Stand]
) -> tuple[list[str], list[str]]:
    """The controls that must be at rest, and those that stay the animator's as they carry the keyed ones."""
    body = {*keyed, *character.posed}
    needed = wiring.upstream([*character.posed, *character.deforming_twins]) - set(keyed)
    posable = [
        name
        for name, bone in wiring.items
        if name in needed and (bone.is_control or (name in body and not bone.links)) and owners.is_free(name)
    ]
    carriers = wiring.upstream([name for control in keyed for name in owners.carriers(control)])
    roots = [name for name in posable if name in carriers and body.isdisjoint(wiring.upstream([name]))]
    return [name for name in posable if name not in roots], roots
