"""Reading and writing whole files, with errors that name the file."""

import errno
import os
import shutil
import stat
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from ..errors import LmaikError
from ..limits import MAX_FILE_BYTES


@contextmanager
def blame(subject: object) -> Iterator[None]:
    """Put the name of a file or field in front of any error about it."""
    try:
        yield
    except LmaikError as error:
        raise LmaikError(f"{subject}: {error}") from error
    except OSError as error:
        raise LmaikError(f"{subject}: {error.strerror or error}") from error


def read_bytes(path: Path, limit: int = MAX_FILE_BYTES) -> bytes:
    status = path.stat()
    if not stat.S_ISREG(status.st_mode):
        raise LmaikError("this is not a file")
    if status.st_size > limit:
        raise LmaikError(f"the file is larger than the limit of {limit // 2**20} MB")
    if not status.st_size:
        raise LmaikError("the file is empty")
    return path.read_bytes()


def write_bytes(path: Path, data: bytes) -> None:
    """Write all of a file or none of it."""
    with blame(path), staging(path.parent) as stage:
        (stage / path.name).write_bytes(data)


@contextmanager
def staging(folder: Path) -> Iterator[Path]:
    """An empty folder to write files in. Afterwards all of them are moved to `folder`, or none is."""
    # Not from `tempfile`: on Windows, files that leave its folders can be read by their owner alone.
    stage = folder / f".lmaik-{os.urandom(4).hex()}"
    stage.mkdir()
    try:
        yield stage
        _move_all(sorted(stage.iterdir()), folder)
    finally:
        shutil.rmtree(stage, ignore_errors=True)


def _move_all(files: list[Path], folder: Path) -> None:
    earlier = []
    with ExitStack() as undo:
        for place, file in enumerate(files):
            target = folder / file.name
            if target.is_file() and not os.access(target, os.W_OK):
                raise PermissionError(errno.EACCES, "The file is read-only", str(target))
            if target.is_file() and file != files[-1]:  # nothing can fail after the last, so it needs no way back
                earlier.append(target.replace(folder / f"{file.parent.name}-{place}"))
                undo.callback(earlier[-1].replace, target)
            undo.callback(file.replace(target).unlink)
        undo.pop_all()
    for path in earlier:
        path.unlink()
