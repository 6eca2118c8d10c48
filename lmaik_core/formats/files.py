"""Reading and writing whole files, with errors that name the file."""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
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
    partial = path.with_name(f".lmaik-{os.getpid()}.partial")
    with blame(path):
        try:
            partial.write_bytes(data)
            partial.replace(path)
        except BaseException:
            with suppress(OSError):
                partial.unlink()
            raise
