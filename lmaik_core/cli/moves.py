"""`lmaik moves`."""

from ..errors import LmaikError
from ..guide.clip import FPS
from ..guide.moves import search_moves
from .report import say


def run(words: list[str]) -> None:
    if not (moves := search_moves(" ".join(words))):
        raise LmaikError(f"no move is about {' '.join(words)[:80]!r}; 'lmaik moves' lists them all")
    for move in moves:
        say(f"{move.name:<18}{(len(move.clip) - 1) / FPS:4.1f} s  {move.source:<12}{move.words}")
