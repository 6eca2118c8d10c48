"""The bones of the file: one plain tree, from every armature of the cast, with a bone for each prop that needs one."""

import re
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from bpy.types import Object

from ..rigs.skeletons import joined_tree, parents_first
from .cast import Cast, followed, mount_of
from .options import Options, unique_name

Source = tuple[Object, str]
"""An armature and one of its bones, or an object and ""."""

_UNREAL_IK = re.compile(r"ik_(foot_[lr]|hand_[lr]|hand_gun|foot_root|hand_root)", re.IGNORECASE)
_NAME_BYTES = 58  # Blender's limit for a bone's name, less room for a number
_LOW = 0.25  # of the skeleton's height: a root bone starts below this


class Joint(NamedTuple):
    name: str
    parent: int
    source: Source | None  # None for an added root


@dataclass(frozen=True, eq=False)
class Joints:
    """Parents come before their children."""

    items: list[Joint]
    index: dict[Source, int]
    root: int  # the bone on the floor that carries all the others, or -1
    carriers: dict[Object, int]  # of each prop and socket

    @property
    def parents(self) -> list[int]:
        return [joint.parent for joint in self.items]


def find_joints(cast: Cast, options: Options) -> Joints:
    parents: dict[Source, Source | None] = {}
    for armature in cast.armatures:
        tree = _control_tree(cast) if armature == cast.rig and cast.character and cast.character.wiring else None
        tree = tree or {bone.name: bone.parent.name if bone.parent else "" for bone in armature.data.bones}
        for name in parents_first(tree):
            parents[armature, name] = (armature, tree[name]) if tree[name] else _holder(cast, parents, armature, name)
    root = _root(cast, parents)
    mounts: dict[Object, Source] = {}
    for obj, mount in cast.props.items():
        holder = _stand_in(cast, parents, (mount.armature, mount.bone))
        mounts[obj] = holder if holder and mount.is_rigid and holder[0] == mount.armature else (obj, "")
        parents.setdefault(mounts[obj], holder)

    tops = [source for source, parent in parents.items() if parent is None]
    taken = {source[1].casefold() for source in parents}
    items, index = [], dict[Source, int]()
    if root is None and (options.is_for_game or (len(tops) > 1 and options.suffix == ".bvh")):
        items.append(Joint(unique_name("root", taken), -1, None))
    names = set[str]()
    for source in sorted(parents, key=lambda source: source != root):
        parent = parents[source]
        is_loose = parent is None and source != root and (root is not None or (items and not items[0].source))
        name = source[1] or f"{source[0].name}_bone"
        if source[0] != cast.armatures[0]:
            name = unique_name(name.encode()[:_NAME_BYTES].decode(errors="ignore"), names)
        names.add(name.casefold())
        index[source] = len(items)
        items.append(Joint(name, index[parent] if parent else 0 if is_loose else -1, source))
    has_root = root is not None or items[0].source is None
    return Joints(items, index, 0 if has_root else -1, {obj: index[source] for obj, source in mounts.items()})


def unreal_followers(cast: Cast, joints: Joints) -> dict[int, int]:
    """Unreal's IK bones, and the hand or foot that each must follow."""
    names = {joint.name.lower(): index for index, joint in enumerate(joints.items)}
    bone_map = cast.character.body.bone_map if cast.character else {}
    ends = {f"ik_{part}_{side[0]}": f"{side}_{part}" for side in ("left", "right") for part in ("hand", "foot")}
    limbs = {ik: bone_map.get(role, "").lower() for ik, role in (ends | {"ik_hand_gun": "right_hand"}).items()}
    return {names[ik]: names[limb] for ik, limb in limbs.items() if ik in names and limb in names}


def _control_tree(cast: Cast) -> dict[str, str]:
    """The deforming bones, the root control, Unreal's IK bones and those that carry a prop."""
    character = cast.character
    assert character is not None and character.wiring is not None
    wiring, body = character.wiring, character.body
    members = [name for name, bone in wiring.items if bone.deforms or _UNREAL_IK.fullmatch(name)]
    for top in list(wiring.carriers(body.bone_map["hips"]))[-1:]:
        if top not in members and character.heads[character.index[top], 1] < body.stance[1] + 0.5 * body.leg_length:
            members.insert(0, top)
    carrying = [mount.bone for mount in cast.props.values() if mount.armature == cast.rig and mount.bone]
    trees = [
        joined_tree(wiring, list(dict.fromkeys(names)), character.heads, character.tails, wiring.bones)
        for names in ([members + carrying] if set(carrying) - set(members) else []) + [members]
    ]
    return trees[0] | trees[-1]  # a prop does not change which bone another hangs from


def _holder(cast: Cast, parents: dict[Source, Source | None], armature: Object, bone: str) -> Source | None:
    """What the top bone of a further armature hangs from, such as a hat's or a weapon's."""
    if armature == cast.armatures[0]:
        return None
    mount = mount_of(armature, [cast.rig, *cast.armatures[: cast.armatures.index(armature)]])
    links = [*followed(armature.pose.bones[bone]), *([(mount.armature, mount.bone)] if mount else [])]
    return next((found for link in links if (found := _stand_in(cast, parents, link))), None)


def _stand_in(cast: Cast, parents: dict[Source, Source | None], source: Source) -> Source | None:
    """The bone itself if it is exported, or else the body's bone that follows it."""
    if source in parents or not source[1]:
        return source if source[1] else None
    body = cast.armatures[0]
    followers = ((body, bone.name) for bone in body.pose.bones if source in followed(bone))
    return next((follower for follower in followers if follower in parents), None)


def _root(cast: Cast, parents: dict[Source, Source | None]) -> Source | None:
    """The body's top bone that carries the most, if it lies on the floor and is not the hips."""
    body, counts = cast.armatures[0], dict.fromkeys(parents, 1)
    for source, parent in reversed(parents.items()):
        if parent:
            counts[parent] += counts[source]
    top = max(
        (source for source, parent in parents.items() if parent is None and source[0] == body), key=counts.__getitem__
    )
    if cast.character is None or top[1] == cast.character.body.bone_map["hips"] or cast.character.stance is not None:
        return None
    heights = {
        name: (body.matrix_world @ body.data.bones[name].head_local).z for owner, name in parents if owner == body
    }
    return top if heights[top[1]] - min(heights.values()) < _LOW * np.ptp(list(heights.values())) else None
