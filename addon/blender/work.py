"""Long work, written as a generator so that the interface can pause it, or stop it by closing it."""

from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager
from time import perf_counter

import bpy

from .session import T, session

Work = Generator[str, None, T]
"""Yields what it is doing, wherever it may be paused. If it is closed there, it leaves everything as it was."""

_PROGRESS_SECONDS = 0.15


def finish(work: Work[T]) -> T:
    """Do all of it now."""
    try:
        while True:
            next(work)
    except StopIteration as stop:
        return stop.value


@contextmanager
def progress_on_pointer() -> Iterator[Callable[[float], None]]:
    """A function that shows the share done. The pointer is all that Blender redraws during an operator.

    Work that is soon over leaves it alone, and so does a part of some larger work.
    """
    if session.is_during("showing progress"):
        yield lambda _: None
        return
    manager, due, is_shown = bpy.context.window_manager, perf_counter() + _PROGRESS_SECONDS, False

    def show(share: float) -> None:
        nonlocal due, is_shown
        if perf_counter() > due:
            if not is_shown:
                manager.progress_begin(0, 1)
            due, is_shown = perf_counter() + _PROGRESS_SECONDS, True
            manager.progress_update(share)

    try:
        with session.during("showing progress"):
            yield show
    finally:
        if is_shown:
            manager.progress_end()
