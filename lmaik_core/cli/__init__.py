"""The `lmaik` command. May import anything in the package, but only once a command runs: `--help` stays instant."""

import gc
from collections.abc import Sequence
from importlib import import_module

from ..errors import LmaikError
from .arguments import build_parser
from .report import complain


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command, which is the `run` of the module of its name, and return the exit status."""
    options = vars(build_parser().parse_args(arguments))
    try:
        # Importing torch makes a million objects and no garbage; looking for some costs a fifth of the import.
        gc.disable()
        try:
            command = import_module(f".{options.pop('command')}", __name__)
        finally:
            gc.freeze()
            gc.enable()
        return command.run(**options) or 0
    except LmaikError as error:
        complain(str(error))
    except OSError as error:
        complain(f"{error.filename}: {error.strerror}" if error.filename else str(error))
    except MemoryError:
        complain("out of memory; try a shorter clip or shot")
    except KeyboardInterrupt:
        return 130
    return 1
