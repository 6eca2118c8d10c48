"""Which bone of the body each bone of a rig's mechanism must move with."""

from itertools import pairwise, takewhile
from typing import NamedTuple

import numpy as np

from ...lmaik_core.maths.rotations import Array, norm
from .character import Character
from .wiring import COPYING, PARENTING, TRACKING, Link

_SAME_PLACE = 0.002  # of a leg's length
_SAME = np.eye(4)


class Stand(NamedTuple):
    bone: str  # of the body
    fit: Array  # (4, 4): the move, at rest, to where the constraints need it for that bone to be at rest


class Source(NamedTuple):
    """One of the bones that can give a bone its rotation."""

    name: str
    on: bool = True
    kind: str = ""  # of the constraint, if it is no parent


class Owners:
    def __init__(self, character: Character) -> None:
        assert character.wiring is not None
        self._character, self._wiring = character, character.wiring
        skeleton = character.body.skeleton
        self._lineages = {
            name: [skeleton.names[bone] for bone in skeleton.lineage(skeleton.names.index(name))]
            for name in (*character.posed, *character.fingers)
        }
        bone_map = character.body.bone_map
        self._hips = bone_map["hips"]
        trunk = self._lineages[bone_map.get("chest", self._hips)]
        self._spine = trunk[: trunk.index(self._hips) + 1][::-1] if self._hips in trunk else [self._hips]
        # A bone between two roles, such as the lower half of a split arm, only goes along with the one above it.
        between = {name for role in bone_map.values() for name in self._lineages[role]}
        self.leaders = [name for name in self._lineages if name not in between - {*bone_map.values(), *trunk}]

        links = (link for _, bone in self._wiring.items for link in bone.links)
        self._ik_targets = {link.targets[0] for link in links if link.kind == "IK" and link.targets}
        self.reached: dict[str, dict[str, Array]] = {}
        for bone in self.leaders:
            self._trace(bone, bone, _SAME)
        for link in self._wiring.bones[self._hips].links:
            if link.kind == "COPY_LOCATION" and link.targets:
                self._trace(link.targets[0], self._hips, _SAME)
        self.stands = self._stands()
        turned = [pair for name in self.stands for pair in self._wiring.chains.get(name, ())]
        self.iks = [(holder, link) for holder, link in dict.fromkeys(turned) if link.kind == "IK" and link.targets]
        for holder, link in self.iks:
            self._trace_target(holder, link)
        self.stands = self._stands()

    def is_free(self, name: str) -> bool:
        """Whether keys on the bone would turn it."""
        return not self._wiring.bones[name].is_driven and not any(link.certain for link in self._copies(name))

    def sources(self, name: str) -> list[Source]:
        found = []
        for link in reversed(self._copies(name)):
            # A share of another bone's turn is something for this bone's own keys to make up for.
            found.append(
                Source("") if link.is_share and self.is_free(name) else Source(link.targets[0], link.on, link.kind)
            )
            if link.certain:
                return found
        links = self._wiring.bones[name].links
        pins = [link for link in links if link.kind == "COPY_LOCATION" and link.targets and link.certain]
        if pins and not pins[-1].along and any(link.kind in TRACKING for link in links):  # it spans between two bones
            return [*found, Source(pins[-1].targets[0])]
        if pins and name in self._ik_targets:  # its place is what matters, as on a foot that is rolled from its sole
            found.append(Source(pins[-1].targets[0]))
        return found + [Source(carrier) for carrier in self.carriers(name) or [""]]

    def carriers(self, name: str) -> list[str]:
        """Its parent, or the bones that a constraint makes its parents."""
        bone = self._wiring.bones[name]
        if targets := [target for link in bone.links if link.kind in PARENTING for target in link.targets]:
            return targets
        # In a chain of stretching bones, each one starts on the bone that the last one stretches to.
        for link in self._wiring.bones[bone.parent].links if bone.parent else ():
            if link.kind == "STRETCH_TO" and link.targets and self._meet(link.targets[0], self._head(name)):
                return [link.targets[0]]
        return [bone.parent] if bone.parent else []

    def owner_of(self, name: str) -> str:
        return next(self.stands[bone].bone for bone in self._wiring.lineage(name) if bone in self.stands)

    def tip(self, holder: str, link: Link) -> Array:
        """The point, at rest, that an IK takes to its target."""
        points = self._character.tails if holder in link.chain else self._character.heads
        return points[self._character.index[holder]]

    def adopt_aim(self, name: str, target: str) -> bool:
        """Make a control that is only looked at, such as a head's target, go along with the bone that looks."""
        is_joint = any(self._meet(bone, self._head(target)) for bone in self._lineages)
        if target in self.reached or is_joint or not self._wiring.bones[target].is_control:
            return False
        self.stands[target] = Stand(self.stands[name].bone, _SAME)
        return True

    def _copies(self, name: str) -> list[Link]:
        """Copies in local space count only between twin hierarchies, where a deforming bone has one."""
        bone = self._wiring.bones[name]
        spaces = {"WORLD", "LOCAL"} if bone.deforms and name in self._lineages else {"WORLD"}
        return [link for link in bone.links if link.kind in COPYING and link.targets and link.space in spaces]

    def _trace(self, name: str, bone: str, fit: Array, *, is_past_control: bool = False, again: bool = False) -> None:
        if not name or (name in self.leaders and name != bone) or (bone in self.reached.get(name, ()) and not again):
            return
        self.reached.setdefault(name, {})[bone] = fit
        if name in self._wiring.chains:
            return
        wired = self._wiring.bones[name]
        is_past_control |= wired.is_control and name != bone and self.is_free(name)
        # What a control can be switched to follow is no part of this bone's mechanism.
        for source in [Source(wired.parent)] if is_past_control and self.is_free(name) else self.sources(name):
            if source.name:
                further = fit @ self._fit(name, source)
                self._trace(
                    source.name, bone, further, is_past_control=is_past_control, again=again and not source.kind
                )

    def _trace_target(self, holder: str, link: Link) -> None:
        """An IK's target goes with the hand or foot that starts at its tip, or else with the chain's last bone."""
        tip, target, last = self.tip(holder, link), link.targets[0], self.owner_of(link.chain[-1])
        ends = [bone for bone in self.leaders if last in self._lineages[bone][1:] and self._meet(bone, tip)]
        bone = next(iter(ends), last)
        fit = self.reached.get(target, {}).get(bone, _SAME).copy()
        fit[:3, 3] = tip - fit[:3, :3] @ self._head(target)
        self._trace(target, bone, fit, again=not self._meet(target, tip))

    def _fit(self, name: str, source: Source) -> Array:
        """A copy makes the source's axes the bone's, and they need not be the same at rest."""
        links = self._wiring.bones[name].links
        if not source.kind or any(link.space == "LOCAL" and link.targets == (source.name,) for link in links):
            return _SAME
        index, axes = self._character.index, self._character.axes
        fit = np.eye(4)
        fit[:3, :3] = axes[index[name]] @ axes[index[source.name]].T
        place = name if source.kind == "COPY_TRANSFORMS" and not self._wiring.bones[name].is_connected else source.name
        fit[:3, 3] = self._head(place) - fit[:3, :3] @ self._head(source.name)
        return fit

    def _stands(self) -> dict[str, Stand]:
        body, stands = self._character.body, {}
        knee_height = body.stance[1] + 0.5 * body.leg_length
        for name, fits in self.reached.items():
            shared = [bone for bone in self._lineages[next(iter(fits))] if all(bone in self._lineages[b] for b in fits)]
            owner = next((bone for bone in shared if bone in self.leaders), self._hips)
            if owner == self._hips and name != owner:
                if self._head(name)[1] < knee_height:
                    continue  # a root, which stays the animator's
                # A spine may bend away from its middle both up and down, with the lower controls on their bones' tails.
                reverse = (bone for bone, top in pairwise(self._spine) if self._meet(top, self._head(name)))
                owner = next((bone for bone in reverse if bone in fits), owner)
            elif self._pivots_above(name, owner):
                continue
            stands[name] = Stand(owner, fits.get(owner, _SAME))
        return stands

    def _pivots_above(self, name: str, owner: str) -> bool:
        """Whether a bone belongs to one between its owner and the leader above that, as a palm's does."""
        between = takewhile(lambda bone: bone not in self.leaders, self._lineages[owner][1:])
        return not self._meet(owner, self._head(name)) and any(self._meet(bone, self._head(name)) for bone in between)

    def _head(self, name: str) -> Array:
        return self._character.heads[self._character.index[name]]

    def _meet(self, name: str, point: Array) -> bool:
        return bool(norm(self._head(name) - point) < _SAME_PLACE * self._character.body.leg_length)
