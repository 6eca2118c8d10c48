"""The props that a take picks up: they add keys to its shot, and are then fixed in the baked hands."""

import json
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from bpy.types import Object, Scene

from ...lmaik_core.errors import LmaikError
from ...lmaik_core.maths.rotations import Array
from ...lmaik_core.shot import GRIPPING, Shot
from ..blender.groups import put
from ..blender.meshes import transformed
from ..blender.objects import movers_of
from ..blender.playback import keeping_stages, play
from ..blender.transforms import TO_CORE, Timeline, still_world
from ..rigs.character import Character
from ..takes.holding import carries_of, handed_shift, let_go
from ..takes.settings import empties_of
from . import engine
from .solves import solver_of

_LOOKS = 5  # at a prop during its carry
_SIDES = {"LEFT": [0], "RIGHT": [1], "BOTH": [1, 0]}


def own_box(prop: Object) -> Array:
    """(4, 4) from a cube that reaches from -1 to 1, to its bounds and its children's in the prop's own space."""
    to_prop, parts = np.linalg.pinv(np.array(prop.matrix_world)), (prop, *prop.children_recursive)
    corners = [transformed(to_prop @ np.array(one.matrix_world), np.array(one.bound_box)) for one in parts if one.data]
    points = np.concatenate(corners).round(4) if corners else np.zeros((1, 3))
    box = np.diag([*np.ptp(points, axis=0) / 2, 1])
    box[:3, 3] = (points.min(axis=0) + points.max(axis=0)) / 2
    return box


@dataclass
class Carrying:
    """The carries of one bake."""

    scene: Scene
    rig: Object
    _ends: list[tuple[Array, Array]] = field(default_factory=list)
    _notes: list[str] = field(default_factory=list)

    def added_to(self, character: Character, shot: Shot) -> Shot:
        if not (items := carries_of(self.rig)):
            return shot
        core, solve, carries, worlds = engine.core("edit.props"), solver_of(self.rig), [], dict[Object, Array]()
        for item in items:
            self._check_unfollowed(item.prop)
            world = worlds.setdefault(item.prop, TO_CORE @ self._own_place(item, shot))
            goal = TO_CORE[:3, :3] @ item.location if item.is_put_down else None
            placed = world @ own_box(item.prop), world[:3, 3], item.frame_start, item.frame_end, goal
            handed = None if (shift := handed_shift(self.rig, item)) is None else TO_CORE @ shift @ TO_CORE.T
            carries.append(core.Carry(item.prop.name, _SIDES[item.hands], item.kilograms, *placed, handed))
        shot, self._ends = core.with_carries(character.body, shot, carries, lambda one: solve(character.body, one))
        return shot

    def hold(self, character: Character, shot: Shot) -> list[str]:
        """With the rig playing its new curves: fix each prop in the hand as that is posed. Returns warnings."""
        items, shifts = carries_of(self.rig), dict[Object, Array]()
        with keeping_stages():
            for item, ideal in zip(items, self._ends, strict=True):
                hand, first, last = GRIPPING[_SIDES[item.hands][0]], item.frame_start, item.frame_end
                role = hand if character.body.bone_map.get(hand) else hand.replace("hand", "forearm")
                taken, left = (
                    self._bone(character, shot, role, *end) for end in zip((first, last), ideal, strict=True)
                )
                handed = handed_shift(self.rig, item)
                in_hand = np.linalg.inv(taken) @ (shifts.get(item.prop, np.eye(4)) if handed is None else handed)
                holds = [(role, first, in_hand.tolist())]
                if item.is_put_down:
                    shifts[item.prop] = left @ in_hand
                    from_rig = np.linalg.inv(np.array(self.rig.matrix_world)) @ shifts[item.prop]
                    holds.append(("", last, from_rig.tolist()))
                put(item, "holds", json.dumps(holds))
        drifts = bool(shifts) and still_world(self.rig) is None
        return self._notes + ["The armature object is animated, so a prop that is put down goes along with it"] * drifts

    def _own_place(self, item: Any, shot: Shot) -> Array:
        """The prop's world matrix as it is picked up, if nobody carried it."""
        last = item.frame_end if item.is_put_down else max(shot.frame_end, item.frame_start)
        frames = np.unique(np.linspace(item.frame_start, last, _LOOKS).round().astype(int))
        with let_go(item.prop):
            worlds = Timeline(self.scene, frames, [item.prop]).world(item.prop)
        if not np.allclose(worlds, worlds[0], atol=1e-3):
            self._notes.append(f"'{item.prop.name}' moves by itself while it is held, and so leaves the hand")
        return worlds[0]

    def _check_unfollowed(self, prop: Object) -> None:
        """Each bake would read where the last one had taken the prop."""
        for empty in empties_of(self.rig, self.scene).values():
            if prop in movers_of([empty], short_of=self.rig):
                raise LmaikError(
                    f"'{empty.name}' follows '{prop.name}', which the take picks up; free it, and carry in both hands"
                )

    def _bone(self, character: Character, shot: Shot, role: str, frame: int, ideal: Array) -> Array:
        """Its world matrix as Blender plays it. Outside the baked frames, that is as the shot asks for it."""
        name = character.body.bone_map[role]
        if not shot.frame_start <= frame <= shot.frame_end:
            return TO_CORE.T @ ideal @ character.rest_matrix(name)
        (played,) = play(
            self.scene, np.array([frame]), [self.rig], lambda rig: rig.matrix_world @ rig.pose.bones[name].matrix
        )
        return played[0]
