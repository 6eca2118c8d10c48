"""Errors for a name that is not one of those on offer."""

from collections.abc import Collection, Sequence
from difflib import get_close_matches

from .errors import LmaikError


def unknown(kind: str, name: str, choices: Collection[str], akin: Sequence[str] = ()) -> LmaikError:
    """Suggest the nearest choice, after any that are `akin` in meaning, or list them all if they are few."""
    by_lower_case = {choice.lower(): choice for choice in choices}
    message = f"unknown {kind} {name[:80]!r}"
    near = get_close_matches(name[:80].lower(), by_lower_case, n=1 if len(choices) <= 24 else 3, cutoff=0.5)
    if near := list(dict.fromkeys([*akin, *map(by_lower_case.__getitem__, near)]))[:3]:
        return LmaikError(f"{message}; did you mean {' or '.join(map(repr, near))}?")
    return LmaikError(f"{message}; the choices are {', '.join(choices)}" if len(choices) <= 24 else message)
