"""What an export is asked for, and what each engine expects."""

import re
from collections.abc import Container
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import NamedTuple

from ...lmaik_core.errors import LmaikError

SUFFIXES = (".fbx", ".glb", ".gltf", ".bvh")

_NOT_IN_NAMES = r'[<>:"/\\|?*,\[\]\x00-\x1f]'  # of files, or of an engine's clips
_LOOP_MARK = re.compile(r"(?<=.)[-_](loop|cycle)$", re.IGNORECASE)  # as Godot reads it


class Engine(NamedTuple):
    suffix: str  # of the format that it reads best
    fbx_unit: float = 1.0  # metres
    is_fbx_z_up: bool = False
    armature_name: str = ""  # for the armature's own node, in place of the rig's name
    take_separator: str = "_"  # in the name of a take's own file
    loop_suffix: str = ""  # of a cycle's name


ENGINES = {
    "NONE": Engine(".fbx"),
    "UNITY": Engine(".fbx", take_separator="@"),
    "UNREAL": Engine(".fbx", fbx_unit=0.01, is_fbx_z_up=True, armature_name="Armature"),
    "GODOT": Engine(".glb", loop_suffix="-loop"),
}


@dataclass(frozen=True)
class Options:
    path: Path
    takes: str = "ACTIVE"  # or ALL
    root_motion: str = "HIPS"  # or ROOT or IN_PLACE
    engine: str = "NONE"
    separate_files: bool = False
    replace_others: bool = True  # besides the file at `path`

    def __post_init__(self) -> None:
        if self.suffix not in SUFFIXES:
            raise LmaikError(f"'{self.path.name}' names no format; end it with {', '.join(SUFFIXES)}")
        if not self.path.parent.is_dir():
            raise LmaikError(f"There is no folder '{self.path.parent}'; choose another")

    @property
    def suffix(self) -> str:
        return self.path.suffix.lower()

    @property
    def target(self) -> Engine:
        return ENGINES[self.engine]

    @property
    def is_for_game(self) -> bool:
        """Such files share one skeleton, with a root bone, at the origin and facing the front."""
        return self.engine != "NONE" or self.root_motion != "HIPS"


def file_names(options: Options, takes: list[str]) -> dict[str, list[int]]:
    """Each file's name, and the takes in it."""
    apart = options.separate_files or options.suffix == ".bvh"
    if options.takes != "ALL" or not apart:
        return {options.path.name: list(range(len(takes)))}
    # Unity gathers the clips of such files on the one without a take's name, which has the character alone.
    files: dict[str, list[int]] = (
        {options.path.name: []} if options.engine == "UNITY" and options.suffix == ".fbx" else {}
    )
    for index, plain in enumerate(plain_names(takes)):
        files[f"{options.path.stem}{options.target.take_separator}{plain}{options.path.suffix}"] = [index]
    return files


def track_names(options: Options, clips: list[tuple[str, bool]]) -> list[str]:
    """From each clip's name and whether it loops. An engine drops its own mark of a loop, so they differ without it."""
    suffix = options.target.loop_suffix
    bare = [_LOOP_MARK.sub("", name) if suffix else name for name, _ in clips]
    loops = [is_loop or name != unmarked for (name, is_loop), unmarked in zip(clips, bare, strict=True)]
    return [name + suffix * is_loop for name, is_loop in zip(plain_names(bare), loops, strict=True)]


def plain_names(names: list[str], forbidden: str = _NOT_IN_NAMES) -> list[str]:
    """Distinct names, with an underscore for each match of `forbidden`."""
    plain: dict[str, str] = {}
    for name in names:
        new = unique_name(re.sub(forbidden, "_", name), plain)
        plain[new.casefold()] = new
    return list(plain.values())


def unique_name(name: str, taken: Container[str]) -> str:
    """`taken` is in folded case, as neither Unreal nor some file systems tell cases apart."""
    return next(new for n in count(1) if (new := name if n == 1 else f"{name}_{n}").casefold() not in taken)
