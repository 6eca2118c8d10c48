"""Errors for a name that is not one of those on offer."""

from collections.abc import Collection
from difflib import get_close_matches

from .errors import LmaikError


def unknown(kind: str, name: str, choices: Collection[str]) -> LmaikError:
    """Suggest the nearest choice, or list them all if they are few."""
    by_lower_case = {choice.lower(): choice for choice in choices}
    message = f"unknown {kind} {name[:80]!r}"
    if near := get_close_matches(name[:80].lower(), by_lower_case, n=1, cutoff=0.5):
        return LmaikError(f"{message}; did you mean {by_lower_case[near[0]]!r}?")
    return LmaikError(f"{message}; the choices are {', '.join(choices)}" if len(choices) <= 24 else message)
