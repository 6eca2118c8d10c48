"""Following edits to the armature that Blender makes up for only in what is playing, and not in the other takes."""

import json
import zlib
from typing import Any

import bpy
import numpy as np
from bpy.types import Object
from mathutils import Matrix

from ...lmaik_core.maths.rotations import Array, norm
from ...lmaik_core.rig.skeleton import ROLES
from ...lmaik_core.shot import TARGETS
from ..blender.actions import all_curves, players, playing_curves
from ..blender.bones import bone_path, mode_numbers, read_matrices
from ..blender.groups import put
from ..blender.transforms import still_world
from ..blender.values import REST, pack_values, unpack_values
from ..rigs.conversion import BoneChanges
from ..rigs.settings import settings_of
from ..rigs.stance import move_stance
from .parts import state_of, update_state
from .record import Record
from .refit import own_clips, refit_takes
from .settings import active_take, clip_pointers, clips_of, holders_of

_SAME_PLACE = 1e-4  # of the armature's size
_MODE: Any = bpy.types.PoseBone.bl_rna.properties["rotation_mode"]
_MODE_NAMES = {item.value: item.identifier for item in _MODE.enum_items}


def follow_rig_edits(rig: Object) -> bool:
    """Renamed bones, new rotation modes, and Object > Apply. Returns whether the rig was edited or moved."""
    settings, bones, world = settings_of(rig), rig.data.bones, still_world(rig)
    rest = read_matrices(bones, "matrix_local").tobytes()
    now: dict[str, Any] = {"names": bones.keys(), "rest": zlib.crc32(rest), "world": world and np.array(world).tolist()}
    now["modes"] = rig.pose.bones.keys(), mode_numbers(rig)
    now["clips"] = [clip.name for clip in clips_of(rig)]  # a new one may have been keyed in other modes
    if json.dumps(now) == settings.last_seen:
        return False
    before = json.loads(settings.last_seen) if settings.last_rest else now | {"clips": []}
    if rest:
        _follow(rig, before, now, _matrices(bytes.fromhex(settings.last_rest) or rest), _matrices(rest))
    settings.last_seen = json.dumps(now | {"clips": [clip.name for clip in clips_of(rig)]})
    put(settings, "last_rest", rest.hex())
    return True


def _follow(rig: Object, before: dict[str, Any], now: dict[str, Any], old_rest: Array, rest: Array) -> None:
    old_heads, heads = old_rest[:, :3, 3], rest[:, :3, 3]
    if renamed := _pair(before["names"], old_heads, now["names"], heads):
        _rename(rig, renamed)
    changes = BoneChanges(_modes(now, {}), _modes(before, renamed))
    if (change := _applied(before["world"], now["world"], old_heads, heads)) is not None:
        _keep_keys_in_place(rig, Matrix(change.tolist()))
        move_stance(rig, change, old_heads)
        changes = changes.with_applied(rig, change, old_rest)
    if changes.locations or changes.modes != changes.old_modes or now["clips"] != before["clips"]:
        refit_takes(rig, changes)


def _matrices(packed: bytes) -> Array:
    return np.frombuffer(packed, np.float32).reshape(-1, 4, 4).astype(float)


def _modes(seen: dict[str, Any], renamed: dict[str, str]) -> dict[str, str]:
    return {bone_path(renamed.get(name, name)): _MODE_NAMES[mode] for name, mode in zip(*seen["modes"], strict=True)}


def _applied(old_world: Any, world: Any, old_heads: Array, heads: Array) -> Array | None:
    """How Object > Apply has changed the armature's own space (4, 4), if it has."""
    if old_heads.shape != heads.shape or np.array_equal(old_heads, heads):
        return None
    points = np.column_stack([old_heads, np.ones(len(heads))])
    guesses = [np.linalg.pinv(world) @ old_world] if old_world and world else []
    if np.linalg.matrix_rank(points) == 4:  # the bones can tell, if the object is animated or was moved unseen
        guesses.append(np.vstack([np.linalg.lstsq(points, heads, rcond=None)[0].T, (0, 0, 0, 1)]))
    return next((one for one in guesses if _are_same(points @ one[:3].T, heads) and np.linalg.det(one)), None)


def _are_same(old_heads: Array, heads: Array) -> bool:
    return old_heads.shape == heads.shape and norm(old_heads - heads).max() <= _SAME_PLACE * np.ptp(heads)


def _keep_keys_in_place(rig: Object, change: Matrix) -> None:
    """The armature's own space has changed by `change`, while the character stayed where it was."""
    settings = settings_of(rig)
    for take in settings.takes:
        values = unpack_values(take.armature.held).items()
        take.armature.held = pack_values({channel: value for channel, value in values if channel[0] not in REST})
        for target in TARGETS:
            if (part := getattr(take.targets, target)).is_carried:
                inverse = change @ Matrix(state_of(part)["inverse"])
                update_state(part, inverse=np.array(inverse).tolist())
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

    prefixes = {bone_path(old)[:-1]: bone_path(new)[:-1] for old, new in renamed.items()}

    def new_path(path: str) -> str:
        return next((new + path[len(old) :] for old, new in prefixes.items() if path.startswith(old)), path)

    done_by_blender = {player.action for player in players(rig)}
    holders, clips = holders_of(rig), clip_pointers(rig)
    own_clips(rig, [pointer for pointer in clips if getattr(*pointer) not in done_by_blender])
    for stored in (*((one, "base_pose") for one in holders), *((take.armature, "held") for take in settings.takes)):
        if values := unpack_values(getattr(*stored)):
            put(*stored, pack_values({(new_path(path), index): value for (path, index), value in values.items()}))
    actions = {action for take in settings.takes for action in (take.action, take.armature.action)}
    actions |= {getattr(*pointer) for pointer in clips}
    for action in (action for action in actions if action and not action.library):
        if record := Record(action):
            channels = [(new_path(path), index) for path, index in record.channels]
            record.update(channels=channels, posed=[*map(new_path, record.get("posed", ()))])
            layers = record.polish.items()
            record.write_polish({name: {new_path(kind): one for kind, one in each.items()} for name, each in layers})
        for fcurve in () if action in done_by_blender else all_curves(action):
            if (path := new_path(fcurve.data_path)) != fcurve.data_path:
                fcurve.data_path = path
                if fcurve.group and fcurve.group.name in renamed:
                    fcurve.group.name = renamed[fcurve.group.name]
