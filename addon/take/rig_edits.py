"""Following edits to the armature that Blender makes up for only in what is playing, and not in the other takes."""

import json
from itertools import product
from typing import Any

import bpy
import numpy as np
from bpy.types import Action, Object
from mathutils import Matrix, Vector

from ...lmaik_core.maths.rotations import Array, norm
from ...lmaik_core.rig.skeleton import ROLES
from ...lmaik_core.shot import TARGETS
from ..scene.actions import active_action, all_curves, playing_curves
from ..scene.character import bone_path, read_matrices
from ..scene.quiet import put
from ..scene.rigs import CLIPS, active_take, settings_of
from ..scene.transforms import still_world
from . import stored_keys
from .extras import rename_extras
from .record import rename_paths

_SAME_PLACE = 1e-4  # of the armature's size


def follow_rig_edits(rig: Object) -> None:
    """Renamed bones, and Object > Apply."""
    settings, bones, world = settings_of(rig), rig.data.bones, still_world(rig)
    heads = read_matrices(bones, "matrix_local")[:, :3, 3].astype(float)
    now: dict[str, Any] = {"names": bones.keys(), "heads": heads.tobytes().hex()}
    now["world"] = world and np.array(world).tolist()
    if (seen := json.dumps(now)) == settings.last_seen:
        return
    if settings.last_seen and len(heads):
        before = json.loads(settings.last_seen)
        old_heads = np.frombuffer(bytes.fromhex(before["heads"])).reshape(-1, 3)
        if renamed := _pair(before["names"], old_heads, now["names"], heads):
            _rename(rig, renamed)
        if world and before["world"] and before["heads"] != now["heads"] and len(old_heads) == len(heads):
            change = world.inverted_safe() @ Matrix(before["world"])
            if _are_same(np.array([change @ Vector(head) for head in old_heads.tolist()]), heads):
                _keep_keys_in_place(rig, change)
    settings.last_seen = seen


def _are_same(old_heads: Array, heads: Array) -> bool:
    return old_heads.shape == heads.shape and norm(old_heads - heads).max() <= _SAME_PLACE * np.ptp(heads)


def _keep_keys_in_place(rig: Object, change: Matrix) -> None:
    """The armature's own space has changed by `change`, while the character stayed where it was."""
    settings = settings_of(rig)
    for take in settings.takes:
        for target in TARGETS:
            if (keys := getattr(take.targets, target)).is_carried:
                inverse = stored_keys.move_parent(keys, change)
                empty = getattr(settings, target) if take == active_take(rig) else None
                # Blender has moved the empty itself back into place, which does nothing for its keys.
                if empty and empty.parent == rig and playing_curves(empty):
                    empty.matrix_parent_inverse = inverse


def _pair(old: list[str], old_heads: Array, new: list[str], heads: Array) -> dict[str, str]:
    """New names by old. Bones keep their order, unless some were also added, removed or given other parents."""
    if _are_same(old_heads, heads):
        return {before: after for before, after in zip(old, new, strict=True) if before != after}
    gone = [bone for bone, name in enumerate(old) if name not in new]
    come = [bone for bone, name in enumerate(new) if name not in old]
    if len(old) == len(new) and gone == come:
        return {old[bone]: new[bone] for bone in gone}
    pairs = {}
    for bone in gone:
        if come and (gaps := norm(heads[come] - old_heads[bone])).min() <= _SAME_PLACE * np.ptp(heads):
            pairs[old[bone]] = new[come.pop(gaps.argmin())]
    return pairs


def _rename(rig: Object, renamed: dict[str, str]) -> None:
    settings = settings_of(rig)
    for role in ROLES:
        if (name := getattr(settings.bones, role)) in renamed:
            put(settings.bones, role, renamed[name])

    prefixes = {bone_path(old): bone_path(new) for old, new in renamed.items()}

    def new_path(path: str) -> str:
        return next((new + path[len(old) :] for old, new in prefixes.items() if path.startswith(old)), path)

    tracks = rig.animation_data.nla_tracks if rig.animation_data else ()
    done_by_blender = {active_action(rig), *(strip.action for track in tracks for strip in track.strips)}
    holders = [settings, *(take.stored for take in settings.takes)]
    _own_clips(rig, holders, done_by_blender)
    for holder in (holder for holder in holders if holder.base_pose):
        put(holder, "base_pose", json.dumps([(new_path(path), *rest) for path, *rest in json.loads(holder.base_pose)]))
    actions = {take.action for take in settings.takes} | {getattr(one, name) for one in holders for name in CLIPS}
    for action in (action for action in actions if action and not action.library):
        rename_paths(action, new_path)
        rename_extras(action, new_path)
        for fcurve in () if action in done_by_blender else all_curves(action):
            if (path := new_path(fcurve.data_path)) != fcurve.data_path:
                fcurve.data_path = path
                if fcurve.group and fcurve.group.name in renamed:
                    fcurve.group.name = renamed[fcurve.group.name]


def _own_clips(rig: Object, holders: list[Any], spared: set[Action | None]) -> None:
    """A base or pose keys that another character has too, or that are linked, must keep the old names."""
    clips = {getattr(holder, name) for holder in holders for name in CLIPS} - {None} - spared
    for clip, users in bpy.data.user_map(subset=clips).items() if clips else ():
        if clip.library or users - {rig}:
            copy = clip.copy()
            for holder, name in product(holders, CLIPS):
                if getattr(holder, name) == clip:
                    put(holder, name, copy)
