"""A new take that is the mirror image of the active one, about the plane that divides the character at rest."""

import re
from typing import Any

import numpy as np
from bpy.types import Context, Object
from mathutils import Matrix

from ...lmaik_core.edit.mirror import other_side
from ...lmaik_core.errors import LmaikError
from ...lmaik_core.maths.rotations import Array
from ...lmaik_core.shot import TARGETS
from ..blender.actions import action_bag, active_action, bound_curves, by_channel, copy_clip, playing_strips
from ..blender.curves import scale_curve
from ..blender.groups import put, put_all
from ..blender.objects import is_present
from ..blender.transforms import TO_CORE, Timeline, is_plain
from ..blender.values import REST, pack_values, posed_values, put_at_rest, unpack_values, write_value
from ..rigs.character import Character, character_of
from ..rigs.keying import layout_of
from ..rigs.mirror import BoneMirror, channel_signs, mirror_matrix, other_name
from ..rigs.settings import settings_of, stored_map
from ..takes.empties import add_empty, start_afresh
from ..takes.holding import carries_of
from ..takes.layers import lifted
from ..takes.ownership import make_base
from ..takes.parts import is_own_empty, load_empty, stop
from ..takes.settings import active_take, empties_of, take_settings
from ..takes.takes import duplicate_take, put_away
from ..takes.targets import directing, is_on_prop, stance
from .polish import Layers, read_edits
from .shots import take_timeline

_WAY = re.compile(r"\b([FB])([LR])\b")  # of a set's diagonals


def start_mirrored(context: Context, rig: Object) -> Layers:
    """Add the take and make it active. Returns the polish for its bake."""
    scene, settings = context.scene, settings_of(rig)
    keyed = directing(rig, empties_of(rig, scene))
    for empty in keyed.values():
        if not (is_own_empty(rig, empty) and is_plain(empty)) or is_on_prop(rig, empty):
            raise LmaikError(f"'{empty.name}' follows something other than its keys, so it cannot be mirrored")
    if carries := carries_of(rig):
        raise LmaikError(f"The take picks up '{carries[0].prop.name}', so it cannot be mirrored")
    duplicate_take(context, rig, _name_of_image(active_take(rig).name))
    context.view_layer.update()
    timeline = take_timeline(scene, rig, np.array([settings.frame_start]))
    character = character_of(rig).placed(rig, timeline.world(rig)[0], stored_map(rig))
    mirror = TO_CORE.T @ mirror_matrix(character) @ TO_CORE

    _exchange_empties(rig, character, timeline, [*keyed])
    for target in keyed:
        empty = getattr(settings, other_side(target))
        _mirror_empty(empty, timeline.carrier(empty)[0], mirror)
    if is_present(route := settings.route):
        world = Timeline(scene, timeline.frames, [route]).world(route)[0]
        route.data.transform(Matrix(np.linalg.pinv(world) @ mirror @ world), shape_keys=True)
    polish = _mirror_bones(rig, BoneMirror(rig, character), character)
    _mirror_settings(rig)
    context.view_layer.update()
    return polish


def _name_of_image(name: str) -> str:
    image = _WAY.sub(lambda way: way[1] + other_name(way[2]), " ".join(map(_other_word, name.split(" "))))
    return image if image != name else f"{name} Mirrored"


def _other_word(word: str) -> str:
    return other_name(word) if word.lower() in {"left", "right", "l", "r"} else word


def _exchange_empties(rig: Object, character: Character, timeline: Timeline, keyed: list[str]) -> None:
    """Each of those targets hands its keys to the one on the other side."""
    settings, parts = settings_of(rig), active_take(rig).targets
    put_away(rig)
    for target in TARGETS:
        empty = getattr(settings, target)
        if other_side(target) in keyed:
            is_usable = is_present(empty) and is_own_empty(rig, empty)
            empty = empty if is_usable else add_empty(timeline.scene, rig, character, target)
            load_empty(getattr(parts, other_side(target)), empty)
        elif target in keyed:
            stop(empty)
            start_afresh(rig, character, target, empty)
            getattr(parts, target).is_baked = False


def _mirror_empty(empty: Object, carrier: Array, mirror: Array) -> None:
    """Its keys are flipped along the nearest axis. On a character that is askew, the parent inverse does the rest."""
    seen, flip = np.linalg.inv(carrier) @ mirror @ carrier, np.eye(4)
    axis = seen.diagonal().argmin()
    flip[axis, axis], flip[axis, 3] = -1, seen[axis, 3]
    if empty.parent:
        empty.matrix_parent_inverse = Matrix(np.array(empty.matrix_parent_inverse) @ seen @ flip)
    elif not np.allclose(seen, flip, atol=1e-3):
        raise LmaikError(f"The character stands askew, so '{empty.name}' must be its child to be mirrored")
    was_put, fcurves = stance(empty) == settings_of(empty).put_at[:], by_channel(bound_curves(empty.animation_data))
    for name in REST:
        for index, sign in enumerate(channel_signs(name, flip.diagonal()[:3]).tolist()):
            shift = flip[index, 3] + (sign - 1) * empty.delta_location[index] if name == "location" else 0
            getattr(empty, name)[index] = sign * getattr(empty, name)[index] + shift
            if fcurve := fcurves.get((name, index)):
                scale_curve(fcurve, sign, shift)
    if was_put:
        settings_of(empty).put_at = stance(empty)


def _mirror_bones(rig: Object, bones: BoneMirror, character: Character) -> Layers:
    """Everything on the bones that no bake makes: the base, the poses, layers, the animator's own curves and pose."""
    settings, polish = settings_of(rig), Layers({"": {}})
    if settings.base:
        put(settings, "base", make_base(copy_clip(rig, settings.base), f"{active_take(rig).name} Base"))
        put(settings, "base_pose", pack_values(bones.values(unpack_values(settings.base_pose))))
    if settings.action:
        with lifted(rig):
            edits, bag = read_edits(rig, layout_of(rig, character)), action_bag(rig, settings.action)
        bones.curves(
            bag, [fcurve for channel, fcurve in by_channel(bag.fcurves).items() if channel not in edits.present]
        )
        polish = {
            name: {bones.path(kind): (start, bones.offsets(kind, values)) for kind, (start, values) in layer.items()}
            for name, layer in edits.polish.items()
        }
    for action in {settings.base, settings.poses, *_playing(rig)} - {None, settings.action}:
        bones.curves(bag := action_bag(rig, action), bag.fcurves)
    put_at_rest(rig, posed := posed_values(rig))
    for channel, value in bones.values(posed).items():
        write_value(rig, channel, value)
    return polish


def _mirror_settings(rig: Object) -> None:
    settings = settings_of(rig)
    sided = (prop.identifier for prop in take_settings(rig) if prop.type != "POINTER")
    changed = {other_side(name): getattr(settings, name) for name in sided}
    put_all(settings, changed | {"facing": -settings.facing, "reflected": not settings.reflected})
    for move in settings.moves:
        put(move, "side", other_name(move.side))
    for fcurve in (one for action in _playing(rig) for one in action_bag(rig, action).fcurves):
        if fcurve.data_path.startswith("lmaik."):
            fcurve.data_path = "lmaik." + other_side(fcurve.data_path.removeprefix("lmaik."))
        if fcurve.data_path == "lmaik.facing":
            scale_curve(fcurve, -1)


def _playing(rig: Object) -> set[Any]:
    return {active_action(rig), *(strip.action for strip in playing_strips(rig))} - {None}
