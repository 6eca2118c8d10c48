"""Long work, written as a generator so that the interface can pause it, or stop it by closing it."""

from collections.abc import Generator
from typing import TypeVar

T = TypeVar("T")

Work = Generator[str, None, T]
"""Yields what it is doing, wherever it may be paused. If it is closed there, it leaves everything as it was."""


def finish(work: Work[T]) -> T:
    """Do all of it now."""
    try:
        while True:
            next(work)
    except StopIteration as stop:
        return stop.value
