"""Checked values from JSON. Each error starts with `where`, the path of the field."""

import json
import reprlib
from collections.abc import Collection
from typing import Any

from ..errors import LmaikError
from ..spelling import unknown
from .files import blame

_LARGEST = 1e9
_SPELLING = reprlib.Repr()  # short, however large or deep the value is
_SPELLING.maxlevel = 2


def load(data: bytes) -> Any:
    try:
        return json.loads(data, object_pairs_hook=_without_repeats)
    except json.JSONDecodeError as error:
        raise LmaikError(f"not valid JSON at line {error.lineno}, column {error.colno}: {error.msg}") from error
    except UnicodeError as error:
        raise LmaikError("this is not UTF-8 text; save it as UTF-8") from error
    except (ValueError, RecursionError) as error:
        raise LmaikError("not a shot file: it has an enormous number or is nested too deeply") from error


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(members := dict(pairs)) < len(pairs):
        repeated = next(name for name, value in pairs if members.pop(name, pairs) is pairs)
        raise LmaikError(f"the field {repeated[:80]!r} is given twice")
    return members


def wrong(where: str, wanted: str, value: Any) -> LmaikError:
    return LmaikError(f"{where} must be {wanted}, not {_SPELLING.repr(value)}")


def fields(where: str, value: Any, allowed: Collection[str], required: Collection[str] = ()) -> dict[str, Any]:
    """An object's members. One that is null counts as left out."""
    if not isinstance(value, dict):
        raise wrong(where, "an object in { }", value)
    for name in value:
        if name not in allowed:
            with blame(where):
                raise unknown("field", name, allowed)
    for name in required:
        if value.get(name) is None:
            raise LmaikError(f"{where} has no {name!r}")
    return {name: member for name, member in value.items() if member is not None}


def number(where: str, value: Any, low: float = -_LARGEST, high: float = _LARGEST) -> float:
    if type(value) not in (int, float) or not low <= value <= high:
        raise wrong(where, f"a number {_range(low, high)}", value)
    return float(value)


def whole(where: str, value: Any, low: float = -_LARGEST, high: float = _LARGEST) -> int:
    if type(value) not in (int, float) or not low <= value <= high or value % 1:
        raise wrong(where, f"a whole number {_range(low, high)}", value)
    return int(value)


def _range(low: float, high: float) -> str:
    return "under a billion" if high == _LARGEST else f"from {low:,.0f} to {high:,.0f}"


def numbers(where: str, value: Any, count: int) -> list[float]:
    if isinstance(value, list) and len(value) == count:
        for item in value:
            if type(item) not in (int, float) or not -_LARGEST <= item <= _LARGEST:
                break
        else:
            return value
    raise wrong(where, f"a list of {count} finite numbers", value)


def text(where: str, value: Any) -> str:
    if not isinstance(value, str):
        raise wrong(where, "text in quotes", value)
    return value


def choice(where: str, value: Any, choices: Collection[str]) -> str:
    if (name := text(where, value).strip().lower()) not in choices:
        raise unknown(where, value, choices)
    return name


def flag(where: str, value: Any) -> bool:
    if not isinstance(value, bool):
        raise wrong(where, "true or false", value)
    return value
