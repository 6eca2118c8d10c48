"""A locomotion set as takes, and one style for many takes."""

from collections.abc import Callable, Iterable
from contextlib import closing
from dataclasses import replace
from typing import Any
from uuid import uuid4

import numpy as np
from bpy.types import Context, Object

from ...lmaik_core.locomotion import Member, plan_set
from ...lmaik_core.shot import SLIDERS, Shot
from ..blender.actions import playing_curves
from ..blender.frames import frame_rate
from ..blender.groups import put_all
from ..blender.work import Work, finish, progress_on_pointer
from ..rigs.settings import settings_of, stored_map
from ..takes.cycles import direct_as
from ..takes.empties import map_rig
from ..takes.settings import JOINS, active_take, style_of
from ..takes.takes import choose_take, new_take, put_away
from .shots import manner_of

Bake = Callable[[], Work[None]]
"""Bakes the active take."""


def add_set(context: Context, rig: Object, gait: str, speed: float, suffix: str, bake: Bake) -> Work[None]:
    """In the active take's style, and ending on the forward loop. An idle and turns that fit are not made again."""
    settings, character = settings_of(rig), map_rig(context, rig, stored_map(rig))
    like = Shot({}, 1, 1, frame_rate(context.scene), manner=manner_of(settings))
    members = plan_set(character.body, gait, speed, replace(like, manner_strength=settings.manner_strength))
    chosen = style_of(settings) | {"seed": settings.seed, "ground": None, "use_floor": False}
    put_away(rig)

    wanted = {member.name: f"{member.name} {suffix}".strip() for member in members}
    names = {one.name: wanted[one.name] for one in members if _is_made(rig, one, wanted[one.name], chosen)}
    chosen["set_id"] = next((settings.takes[name].stored.set_id for name in names.values()), uuid4().hex)

    def add(member: Member) -> Work[None]:
        new_take(context, rig, wanted[member.name])
        names[member.name] = active_take(rig).name
        joins = {join: names.get(getattr(member, join), "") for join in JOINS}
        put_all(settings, chosen | joins)
        direct_as(context.scene, rig, character, member.shot)
        context.view_layer.update()
        yield from bake()

    yield from _each([add(member) for member in members if member.name not in names])
    choose_take(context, rig, settings.takes.find(names[members[1].name]))


def _is_made(rig: Object, member: Member, name: str, chosen: dict[str, Any]) -> bool:
    """Whether another set has this take already. One that does not travel is the same at any speed."""
    take = settings_of(rig).takes.get(name)
    is_alike = take and take.stored.set_id and style_of(take.stored).items() <= chosen.items()
    return bool(is_alike and take.action and member.shot.route is None)


def set_of(rig: Object) -> list[str]:
    """The names of the takes in the active one's set; or, if it is in none, of all."""
    settings = settings_of(rig)
    return [take.name for take in settings.takes if settings.set_id in ("", take.stored.set_id)]


def style_takes(context: Context, rig: Object, names: Iterable[str], bake: Bake) -> Work[list[str]]:
    """Give them the active take's style, and bake them. Returns those where a keyed slider stays as it is."""
    settings, own, keyed = settings_of(rig), settings_of(rig).loaded_take, []
    style, styled = style_of(settings), dict[int, dict[str, Any]]()
    put_away(rig)

    def restyle(index: int, values: dict[str, Any]) -> Work[None]:
        choose_take(context, rig, index)
        styled.setdefault(index, style_of(settings))
        put_all(settings, values)
        if any((f"lmaik.{name}", 0) in playing_curves(rig) for name in (*SLIDERS, "manner_strength")):
            keyed.append(active_take(rig).name)
        context.view_layer.update()
        if settings.action:
            yield from bake()

    # A take that joins a cycle is baked after it.
    indices = np.unique([own, *map(settings.takes.find, names)]).tolist()
    indices.sort(key=lambda index: any(getattr(settings.takes[index].stored, join) for join in JOINS))
    try:
        yield from _each([restyle(index, style) for index in indices])
    except BaseException:
        finish(_each([restyle(*earlier) for earlier in styled.items()]))
        raise
    finally:
        choose_take(context, rig, own)
    return keyed


def _each(works: list[Work[None]]) -> Work[None]:
    with progress_on_pointer() as show:
        for done, work in enumerate(works, 1):
            yield (doing := f"take {done} of {len(works)}")
            with closing(work):
                for _ in work:
                    yield doing
            show(done / len(works))
