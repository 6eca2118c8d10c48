"""Choosing where output goes, without losing an input or another output."""

import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from ..errors import LmaikError


def make_folder(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise LmaikError(f"{folder}: cannot make this folder: {error.strerror}") from error


def distinct_stems(paths: list[Path]) -> list[str]:
    """Each path's stem. A repeat gets a number, also if it would only collide on Windows or macOS."""

    def folded(stem: str) -> str:
        return unicodedata.normalize("NFC", stem).casefold()

    own, used, stems = {folded(path.stem) for path in paths}, set[str](), []
    numbers: dict[str, int] = {}
    for path in paths:
        stem = path.stem
        while folded(stem) in used or (stem != path.stem and folded(stem) in own):
            numbers[path.stem] = numbers.get(path.stem, 1) + 1
            stem = f"{path.stem}_{numbers[path.stem]}"
        used.add(folded(stem))
        stems.append(stem)
    return stems


class Inputs:
    """The files that a command reads, known by identity so that links and other spellings count."""

    def __init__(self, paths: Iterable[Path]) -> None:
        self._identities = {_identity(path) for path in paths} - {None}

    def protect_from(self, output: Path) -> None:
        if _identity(output) in self._identities:
            raise LmaikError(f"{output} is an input, and would be replaced; choose another place for the output")


def _identity(path: Path) -> tuple[int, int] | None:
    with suppress(OSError):
        status = path.stat()
        return status.st_dev, status.st_ino
    return None
