"""All that the add-on remembers and Blender does not save. Loading a file, an undo or a redo discards it."""

from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

T = TypeVar("T")


class Session:
    def __init__(self) -> None:
        self._known: dict[Hashable, Any] = {}
        self._scopes: dict[str, dict[Any, Any]] = {}

    def state(self, kind: Callable[[], T], block: Any = None) -> T:
        """The one object of a class, for a data block or for the whole file. It is made on first use."""
        return self.cached((kind, block and block.session_uid), None, kind)

    def cached(self, key: Hashable, source: Any, make: Callable[[], T]) -> T:
        """What `make` gave when it was last asked under this key, if that was for an equal `source`."""
        if key not in self._known or self._known[key][0] != source:
            self._known[key] = source, make()
        return self._known[key][1]

    def forget(self, key: Hashable) -> None:
        self._known.pop(key, None)

    def discard(self) -> None:
        self._known.clear()

    @contextmanager
    def during(self, activity: str) -> Iterator[None]:
        """Tell callbacks and handlers what the add-on is in the middle of."""
        if activity in self._scopes:
            yield
            return
        self._scopes[activity] = {}
        try:
            yield
        finally:
            del self._scopes[activity]

    def is_during(self, activity: str) -> bool:
        return activity in self._scopes

    def scratch(self, activity: str) -> dict[Any, Any]:
        """A dictionary that lasts as long as the activity does."""
        return self._scopes.get(activity, {})


session = Session()
