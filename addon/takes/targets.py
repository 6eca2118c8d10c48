"""What each empty asks of a bake: nothing, a place, keys or a whole path."""

from collections.abc import Sequence
from math import isclose
from typing import Any

import numpy as np
from bpy.types import Object

from ...lmaik_core.maths.rotations import Array
from ...lmaik_core.shot import EFFECTORS, ROTATED
from ..blender.actions import playing_curves
from ..blender.curves import read_keys
from ..blender.frames import by_frame
from ..blender.objects import ancestors
from ..blender.transforms import is_plain
from ..blender.values import rotation_property
from ..rigs.settings import settings_of

_ROUNDING = 1e-5  # of Blender's single precision


def label(target: str) -> str:
    return target.replace("_", " ").title()


def directing(rig: Object, empties: dict[str, Object]) -> dict[str, Object]:
    """Those of the empties that a bake reads."""
    return {target: empty for target, empty in empties.items() if not is_free(rig, target, empty)}


def is_free(rig: Object, target: str, empty: Object) -> bool:
    """A hand or foot is free until it is keyed, and any other target until it is keyed or moved."""
    if not is_plain(empty) or is_on_prop(rig, empty) or uses_own_curve(rig, target, empty):
        return False
    paths = {"location", *rotation_paths(rig, target, empty)}
    if any(path in paths for path, _ in playing_curves(empty)):
        return False
    return target in EFFECTORS or not is_moved(rig, target, empty)


def is_moved(rig: Object, target: str, empty: Object) -> bool:
    """Whether it has left the place where the add-on last put it."""
    compared = slice(None if rotation_paths(rig, target, empty) else 3)
    return not is_same_stance(stance(empty)[compared], settings_of(empty).put_at[compared])


def is_same_stance(one: Sequence[float], other: Sequence[float]) -> bool:
    return all(isclose(a, b, rel_tol=_ROUNDING, abs_tol=_ROUNDING) for a, b in zip(one, other, strict=True))


def stance(empty: Any) -> tuple[float, ...]:
    """Its own location, and its own rotation as a quaternion."""
    return (*empty.location, *empty.matrix_basis.to_quaternion())


def key_times(empty: Object, paths: set[str]) -> Array:
    """The times of the keys, at most one for each whole frame: scaling keys in the Dope Sheet leaves them between."""
    keyed = (read_keys(curve)[:, 0].tolist() for (path, _), curve in playing_curves(empty).items() if path in paths)
    return np.array([*by_frame(sorted(set().union(*keyed))).values()])


def key_frames(rig: Object, target: str, empty: Object) -> list[int]:
    return [*by_frame(key_times(empty, {"location", *rotation_paths(rig, target, empty)}))]


def path_mode(rig: Object, target: str) -> str:
    return getattr(settings_of(rig), f"{target}_path") if target in ROTATED else "GENERATED"


def rotation_paths(rig: Object, target: str, empty: Object) -> set[str]:
    turned = target in ROTATED and getattr(settings_of(rig), f"{target}_use_rotation")
    return {rotation_property(empty)} if turned else set()


def uses_own_curve(rig: Object, target: str, empty: Object) -> bool:
    """Noise, cycles and baked samples have no keys to read."""
    curves = playing_curves(empty)
    shaped = any(curve.modifiers or curve.sampled_points for (path, _), curve in curves.items() if path == "location")
    return shaped or path_mode(rig, target) == "CURVE"


def is_on_prop(rig: Object, empty: Object) -> bool:
    """Hanging the empties from the character, or from what carries it, only groups them."""
    return empty.parent not in [None, rig, *ancestors(rig)]


def carries_its_keys(rig: Object, empties: dict[str, Object]) -> bool:
    """Whether the character's feet go wherever its armature is taken."""
    return any(empty.parent == rig for target, empty in empties.items() if target in EFFECTORS[2:])
