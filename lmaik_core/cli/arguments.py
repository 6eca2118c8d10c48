"""The commands' options. Each option's name is a parameter of that command's `run`."""

import re
from argparse import ArgumentParser, ArgumentTypeError
from collections.abc import Callable
from pathlib import Path

VIEWS = ("three-quarter", "front", "side", "back")


def build_parser() -> ArgumentParser:
    parser = ArgumentParser(prog="lmaik", description="Full-body animation from a few keys and four Laban sliders.")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, summary: str) -> ArgumentParser:
        return commands.add_parser(name, help=summary, description=f"{summary[0].upper()}{summary[1:]}.")

    bake = command("bake", "solve shot files, and write each as BVH")
    bake.add_argument("shots", nargs="+", type=Path, metavar="SHOT.json", help="shot files, or folders of them")
    bake.add_argument("--out-dir", type=Path, default=Path(), metavar="DIR", help="default: the current folder")
    bake.add_argument("--jobs", type=_within(1, 60), metavar="N", help="processes; default: by the size of the batch")

    restyle = command("restyle", "write clips again in the mood of each preset")
    restyle.add_argument("clips", nargs="+", type=Path, metavar="CLIP.bvh", help="clips, or folders of them")
    restyle.add_argument("--preset", dest="presets", nargs="+", required=True, metavar="NAME", help="such as sadness")
    restyle.add_argument("--rig", type=Path, metavar="RIG.bvh", help="put them on this rig; default: their own")
    restyle.add_argument("--out-dir", type=Path, default=Path(), metavar="DIR", help="default: the current folder")

    preview = command("preview", "draw clips or shots as a frame strip or an animation")
    preview.add_argument("clips", nargs="+", type=Path, metavar="CLIP", help="BVH clips or shot files, one row each")
    preview.add_argument("-o", "--out", type=Path, metavar="FILE", help="a .png strip or a .gif; default: <CLIP>.png")
    preview.add_argument("--view", choices=VIEWS, default=VIEWS[0], help="default: %(default)s")
    preview.add_argument("--count", type=_within(1, 50), default=8, metavar="N", help="poses in a strip; default: 8")
    preview.add_argument(
        "--height", type=_within(60, 1000), default=300, metavar="PIXELS", help="of a row; default: 300"
    )

    measure = command("measure", "print a clip's Laban descriptors")
    measure.add_argument("clip", type=Path, metavar="CLIP.bvh")
    measure.add_argument("--reference", type=Path, metavar="CLIP.bvh", help="the take that R is measured from")
    measure.add_argument("--json", dest="as_json", action="store_true", help="print JSON")

    train = command("train", "train or fine-tune a model on folders of BVH")
    train.add_argument("folders", nargs="+", type=Path, metavar="BVH_DIR")
    train.add_argument(
        "--variety",
        nargs="+",
        type=Path,
        default=[],
        metavar="BVH_DIR",
        help="more capture, to learn movements from but not posture",
    )
    train.add_argument("-o", "--out", type=Path, default=Path("model.safetensors"), help="default: %(default)s")
    train.add_argument("--steps", type=_within(1, 10**9), metavar="N", help="default: 8000, or 500 to fine-tune")
    start = train.add_mutually_exclusive_group()
    start.add_argument("--fine-tune", action="store_true", help="start from the shipped model")
    start.add_argument("--init", type=Path, metavar="MODEL", help="start from this model")
    train.add_argument("--device", help="cpu, cuda or cuda:N; default: cuda if there is one")
    train.add_argument("--work-dir", type=Path, metavar="DIR", help="for the checkpoint; default: <OUT>-training")

    moves = command("moves", "list the built-in moves")
    moves.add_argument("words", nargs="*", metavar="WORD", help="list only those about these words")

    library = command("library", "build a library of examples for the body to follow")
    library.add_argument("clips", nargs="+", type=Path, metavar="CLIPS", help="BVH files, folders, or lists in TOML")
    library.add_argument("--capture", type=Path, metavar="DIR", help="where a list's clips are; default: beside it")
    library.add_argument("-o", "--out", type=Path, default=Path("library.npz"), help="default: %(default)s")

    evaluate = command("evaluate", "repeat the paper's experiment: each slider at 0.1 and at 0.9")
    evaluate.add_argument("folder", nargs="?", type=Path, metavar="BVH_DIR", help="default: 24 built-in shots")
    evaluate.add_argument(
        "--out-dir", type=Path, default=Path("evaluation"), metavar="DIR", help="default: %(default)s"
    )

    for reader in (preview, measure):
        reader.add_argument("--frames", type=_frames, default=(None, None), metavar="FIRST:LAST", help="counted from 1")
    for solver in (bake, restyle, preview, evaluate):
        solver.add_argument("--model", type=Path, metavar="FILE", help="weights from 'lmaik train'; default: shipped")
    return parser


def _within(low: int, high: int) -> Callable[[str], int]:
    def whole_number(text: str) -> int:
        if not text.isdecimal() or not low <= int(text) <= high:
            raise ArgumentTypeError(f"must be a whole number from {low} to {high}")
        return int(text)

    return whole_number


def _frames(text: str) -> tuple[int | None, int | None]:
    if not (match := re.fullmatch(r"(\d*):(\d*)", text)):
        raise ArgumentTypeError("must be like 10:60, 2: or :50")
    first, last = (int(part) if part else None for part in match.groups())
    return first, last
