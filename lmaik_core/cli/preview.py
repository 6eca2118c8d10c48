"""`lmaik preview`. It imports torch only if it is given a shot to bake."""

from pathlib import Path

from ..errors import LmaikError
from ..formats.bvh import read_bvh
from ..formats.files import blame
from ..formats.shot_file import read_shot
from ..preview import Take, save_animation, save_strip
from .outputs import Inputs, distinct_stems, make_folder
from .report import say


def run(
    clips: list[Path],
    out: Path | None,
    view: str,
    count: int,
    height: int,
    frames: tuple[int | None, int | None],
    model: Path | None,
) -> None:
    out = out or Path(f"{clips[0].stem}.png")
    if out.suffix.lower() not in (".png", ".gif"):
        raise LmaikError(f"{out}: the picture's name must end in .png for a strip, or .gif for an animation")
    Inputs(clips).protect_from(out)
    takes = [_take(clip, label, frames, model) for clip, label in zip(clips, distinct_stems(clips), strict=True)]
    make_folder(out.parent)
    if out.suffix.lower() == ".gif":
        save_animation(out, takes, view=view, height=height)
    else:
        save_strip(out, takes, view=view, count=count, height=height)
    say(str(out))


def _take(path: Path, label: str, frames: tuple[int | None, int | None], model: Path | None) -> Take:
    if path.suffix.lower() != ".json":
        clip = read_bvh(path)
        return Take(clip.body, clip.motion(*frames), label)
    if frames != (None, None):
        raise LmaikError(f"{path}: --frames cuts BVH clips; a shot has 'frame_start' and 'frame_end'")
    from ..model import load_model
    from ..solve import solve

    weights = load_model(model)
    file = read_shot(path, weights)
    with blame(path):
        return Take(file.body, solve(file.body, file.shot, weights), label, file.shot.floor)
