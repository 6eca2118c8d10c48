"""`lmaik restyle`: many clips in many moods, in which a bad clip loses only itself."""

from dataclasses import replace
from pathlib import Path

from ..errors import LmaikError
from ..formats.bvh import BVH_FILES, read_bvh, write_bvh
from ..formats.files import blame
from ..formats.shot_clips import on_rig
from ..model import load_model
from ..presets import preset_manner, preset_style
from ..shot import Shot
from ..solve import solve
from .outputs import Inputs, distinct_stems, make_folder
from .report import complain, say


def run(clips: list[Path], presets: list[str], rig: Path | None, out_dir: Path, model: Path | None) -> int:
    styles, weights = {name: preset_style(name) for name in presets}, load_model(model)
    clips = [clip for path in clips for clip in (sorted(path.glob(BVH_FILES)) if path.is_dir() else []) or [path]]
    inputs, target = Inputs([*clips, *filter(None, [rig])]), rig and read_bvh(rig)
    failed = 0
    for path, stem in zip(clips, distinct_stems(clips), strict=True):
        try:
            clip = read_bvh(path)
            own = target or clip
            base = on_rig(clip, own)
            shot = Shot({}, 1, len(base.heads), base.fps, base=base)
            for name, style in styles.items():
                with blame(path):
                    inputs.protect_from(output := out_dir / f"{stem}_{name}.bvh")
                    manner, strength = preset_manner(name)
                    motion = solve(
                        own.body, replace(shot, style=style, manner=manner, manner_strength=strength), weights
                    )
                    make_folder(out_dir)
                    write_bvh(output, own, motion)
                say(str(output))
        except LmaikError as error:
            complain(str(error))
            failed += 1
    return 1 if failed else 0
