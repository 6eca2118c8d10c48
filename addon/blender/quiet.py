"""Setting a rig's properties on the add-on's own account, which is no edit by the animator."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from bpy.types import Context

Callback = Callable[[Any, Context], None]

_is_quiet = False


@contextmanager
def quietly() -> Iterator[None]:
    global _is_quiet
    before, _is_quiet = _is_quiet, True
    try:
        yield
    finally:
        _is_quiet = before


def when_edited(callback: Callback) -> Callback:
    """An update callback that answers the animator and their scripts, and nothing that is set `quietly`."""

    def update(holder: Any, context: Context) -> None:
        if not _is_quiet:
            callback(holder, context)

    return update


def put(holder: Any, name: str, value: Any) -> None:
    """Set a property quietly. One that has the value already is left alone, as setting it starts another update."""
    if getattr(holder, name) != value:
        with quietly():
            setattr(holder, name, value)
