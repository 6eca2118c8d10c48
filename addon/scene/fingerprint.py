"""A checksum of everything that a bake reads, so that Live can tell a real change from a new frame or a selection."""

import zlib
from typing import Any

import numpy as np
from bpy.types import FCurve, Object, Scene

from ...lmaik_core.shot import EFFECTORS, SLIDERS
from .actions import driven_paths, playing_curves, playing_strips, read_interpolations, read_keys
from .character import stored_map
from .rigs import empties_of, settings_of
from .shots import STEERED, frame_rate
from .transforms import active_constraints, rotation_property

_SETTINGS = (
    *("frame_start", "frame_end", "seed", "loop", "use_floor", "floor", "model_path", "use_reduce", "tolerance"),
    *(f"{target}_{option}" for target in STEERED for option in ("path", "use_rotation")),
)


def fingerprint(rig: Object, scene: Scene) -> str:
    """The same for the same inputs, also after undo and in a reopened file."""
    settings, curves, driven = settings_of(rig), playing_curves(rig), driven_paths(rig)
    parts: list[Any] = [frame_rate(scene), stored_map(rig), [getattr(settings, name) for name in _SETTINGS]]
    for slider in SLIDERS:
        if fcurve := curves.get((f"lmaik.{slider}", 0)):
            parts.append(_curve(fcurve))
        elif f"lmaik.{slider}" not in driven:
            parts.append(getattr(settings, slider))
    for target, empty in empties_of(rig, scene).items():
        bare = empty.parent is None and empty.animation_data is None and not empty.constraints
        if not (bare and target in EFFECTORS and getattr(settings, f"{target}_path") != "CURVE"):
            parts.append([target, _placement(empty, {rig})])
    return f"{zlib.crc32(repr(parts).encode()):08x}"


def _placement(obj: Object, seen: set[Object]) -> list[Any]:
    """What places an object over the whole shot. Values that change with the current frame are left out."""
    if obj in seen:
        return []
    seen = seen | {obj}
    # Two baked characters may follow each other, and must not rebake each other for ever.
    curves = playing_curves(obj, bones=settings_of(obj).action is None)
    parts: list[Any] = [(channel, _curve(fcurve)) for channel, fcurve in curves.items()]
    if not (playing_strips(obj) or driven_paths(obj) or obj.rigid_body):
        for name in ("location", rotation_property(obj), "scale", "delta_location"):
            parts += [value for index, value in enumerate(getattr(obj, name)) if (name, index) not in curves]
    if obj.parent:
        parts += [np.array(obj.matrix_parent_inverse).tolist(), obj.parent_bone, _placement(obj.parent, seen)]
    for constraint in active_constraints(obj):
        targets = [getattr(user, "target", None) for user in getattr(constraint, "targets", [constraint])]
        parts += [constraint.type, [_placement(target, seen) for target in targets if target]]
    for fcurve in obj.animation_data.drivers if obj.animation_data and obj.type != "ARMATURE" else ():
        sources = [target.id for variable in fcurve.driver.variables for target in variable.targets]
        parts += [
            fcurve.driver.expression,
            [_placement(source, seen) for source in sources if isinstance(source, Object)],
        ]
    return parts


def _curve(fcurve: FCurve) -> int:
    points = b"".join(read_keys(fcurve, point).tobytes() for point in ("co", "handle_left", "handle_right"))
    return zlib.crc32(points + read_interpolations(fcurve).tobytes(), len(fcurve.modifiers))
