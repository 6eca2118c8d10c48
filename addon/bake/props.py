"""The props that a take picks up: they add keys to its shot, and are then fixed in the baked hands."""

import json
from dataclasses import dataclass, field

import numpy as np
from bpy.types import Object, Scene

from ...lmaik_core.maths.rotations import Array
from ...lmaik_core.shot import GRIPPING, Shot
from ..blender.groups import put
from ..blender.meshes import transformed
from ..blender.playback import play
from ..blender.transforms import TO_CORE, Timeline, still_world
from ..rigs.character import Character
from ..takes.holding import carries_of, let_go
from . import engine
from .solves import solver_of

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

    def added_to(self, character: Character, shot: Shot) -> Shot:
        if not (items := carries_of(self.rig)):
            return shot
        core, solve, carries, worlds = engine.core("edit.props"), solver_of(self.rig), [], dict[Object, Array]()
        for item in items:
            if item.prop not in worlds:
                with let_go(self.rig, item.prop):
                    timeline = Timeline(self.scene, np.array([item.frame_start]), [item.prop])
                    worlds[item.prop] = TO_CORE @ timeline.world(item.prop)[0]
            world, goal = worlds[item.prop], TO_CORE[:3, :3] @ item.location if item.is_put_down else None
            placed = world @ own_box(item.prop), world[:3, 3], item.frame_start, item.frame_end, goal
            carries.append(core.Carry(item.prop.name, _SIDES[item.hands], item.kilograms, *placed))
        shot, self._ends = core.with_carries(character.body, shot, carries, lambda one: solve(character.body, one))
        return shot

    def hold(self, character: Character, shot: Shot) -> list[str]:
        """With the rig playing its new curves: fix each prop in the hand as that is posed. Returns warnings."""
        rig, items, shifts, holds = self.rig, carries_of(self.rig), dict[Object, Array](), []
        if not items:
            return []
        hands = (GRIPPING[_SIDES[item.hands][0]] for item in items)
        roles = [hand if character.body.bone_map.get(hand) else hand.replace("hand", "forearm") for hand in hands]
        bones = [character.body.bone_map[role] for role in roles]
        frames = np.unique([(item.frame_start, item.frame_end) for item in items]).clip(
            shot.frame_start, shot.frame_end
        )
        (played,) = play(
            self.scene, frames, [rig], lambda one: [one.matrix_world @ one.pose.bones[b].matrix for b in bones]
        )
        for column, (item, ends) in enumerate(zip(items, self._ends, strict=True)):
            at_rest = character.rest_matrix(bones[column])
            taken, left = (
                played[frames.searchsorted(frame), column]
                if shot.frame_start <= frame <= shot.frame_end
                else TO_CORE.T @ pose @ at_rest
                for frame, pose in zip((item.frame_start, item.frame_end), ends, strict=True)
            )
            in_hand = np.linalg.inv(taken) @ shifts.get(item.prop, np.eye(4))
            holds.append(
                [(roles[column], item.frame_start, item.frame_end if item.is_put_down else None, in_hand.tolist())]
            )
            if item.is_put_down:
                shifts[item.prop] = left @ in_hand
                again = next((one.frame_start for one in items[column + 1 :] if one.prop == item.prop), None)
                holds[-1].append(
                    ("", item.frame_end, again, (np.linalg.inv(rig.matrix_world) @ shifts[item.prop]).tolist())
                )
        for item, own in zip(items, holds, strict=True):
            put(item, "holds", json.dumps(own))
        drifts = bool(shifts) and still_world(rig) is None
        return ["The armature object is animated, so a prop that is put down goes along with it"] * drifts
