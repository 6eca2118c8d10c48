"""Reading and setting property groups on the add-on's own account, which is no edit by the animator."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from typing import Any

import bpy
from bpy.types import Context

from .session import session

Callback = Callable[[Any, Context], None]


quietly = partial(session.during, "quiet")


def when_edited(callback: Callback) -> Callback:
    """An update callback that answers the animator and their scripts, and nothing that is set `quietly`."""

    def update(holder: Any, context: Context) -> None:
        if not session.is_during("quiet"):
            callback(holder, context)

    return update


def put(holder: Any, name: str, value: Any) -> None:
    """Set a property quietly. One that has the value already is left alone, as setting it starts another update."""
    if getattr(holder, name) != value:
        with quietly():
            setattr(holder, name, value)


def put_all(holder: Any, values: Mapping[str, Any]) -> None:
    for name, value in values.items():
        put(holder, name, value)


def fields(group: Any) -> list[Any]:
    """The RNA definition of each of a property group's own properties."""
    return [prop for prop in group.bl_rna.properties if prop.identifier not in {"rna_type", "name"}]


def copy_group(source: Any, target: Any, props: Iterable[Any]) -> None:
    """Copy some `fields` from one property group to another, with the groups and lists inside them."""
    for prop in props:
        value = getattr(source, name := prop.identifier)
        if prop.type == "COLLECTION":
            getattr(target, name).clear()
            for item in value:
                copy_group(item, getattr(target, name).add(), [item.bl_rna.properties["name"], *fields(item)])
        elif isinstance(value, bpy.types.PropertyGroup):
            copy_group(value, getattr(target, name), fields(value))
        else:
            put(target, name, value)


def pointers(group: Any) -> Iterator[tuple[Any, str]]:
    """Each holder and name under which a property group points at a data block, however deep."""
    for prop in (prop for prop in fields(group) if prop.type in {"POINTER", "COLLECTION"}):
        value = getattr(group, prop.identifier)
        if isinstance(value, bpy.types.ID):
            yield group, prop.identifier
        elif value is not None:
            for inner in value if prop.type == "COLLECTION" else [value]:
                yield from pointers(inner)
