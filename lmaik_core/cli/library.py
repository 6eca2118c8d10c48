"""`lmaik library`."""

from pathlib import Path

from ..errors import LmaikError
from ..formats.files import write_bytes
from ..guide.moves import pack_moves
from ..learned.features import RATE
from ..training.library import build_library, listed
from ..training.moves import listed_moves
from .outputs import make_folder
from .report import complain, say


def run(clips: list[Path], capture: Path | None, out: Path) -> None:
    if out.suffix != ".npz" or out.is_dir():
        raise LmaikError(f"{out}: the library must be a file whose name ends in .npz")
    moves = [move for path in clips if path.suffix.lower() == ".toml" for move in listed_moves(path, capture)]
    library, complaints = build_library([row for path in clips for row in listed(path, capture)])
    for complaint in complaints:
        complain(f"skipped {complaint}")
    make_folder(out.parent)
    write_bytes(out, library.to_bytes())
    say(f"{out}: {len(library.middles):,} examples from {len(library.points) / RATE / 60:.1f} minutes")
    if moves:
        write_bytes(beside := out.with_suffix(".moves.npz"), pack_moves(moves))
        say(f"{beside}: {len({move.name for move in moves})} moves")
