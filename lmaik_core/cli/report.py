"""What the commands print."""

import sys


def say(message: str) -> None:
    print(_one_line(message, sys.stdout.encoding))


def complain(message: str) -> None:
    print(f"lmaik: {_one_line(message, sys.stderr.encoding)}", file=sys.stderr)


def _one_line(message: str, encoding: str | None) -> str:
    """Names in users' files may hold line breaks, terminal codes, or letters that this terminal lacks."""
    printable = "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in message)
    return printable.encode(encoding or "utf-8", "backslashreplace").decode(encoding or "utf-8")
