"""`lmaik evaluate`."""

from pathlib import Path

from tqdm import tqdm

from ..errors import LmaikError
from ..evaluate import report
from ..evaluate.experiment import LEVELS, SHOTS, case_from_clip, case_from_shot, run_case, shifts
from ..evaluate.quality import judge
from ..formats.bvh import BVH_FILES
from ..formats.files import blame, write_bytes
from ..model import load_model
from ..preview import Take, draw_strip, save_png
from .outputs import distinct_stems, make_folder
from .report import complain, say


def run(folder: Path | None, out_dir: Path, model: Path | None) -> None:
    weights = load_model(model)
    paths = sorted(SHOTS.glob("*.json"))
    if folder:
        paths = sorted(path for path in folder.rglob(BVH_FILES) if path.is_file())
    results: report.Results = {}
    example = None
    for path, name in tqdm(list(zip(paths, distinct_stems(paths), strict=True)), unit="shot", disable=None):
        try:
            case = case_from_clip(path, name) if folder else case_from_shot(path)
            with blame(path):
                takes, scores = run_case(case, weights)
                quality = None if case.captured is None else judge(case, case.captured, weights)
                results[name] = report.Result(scores, shifts(case, takes, weights), quality)
            example = example or (case, takes)
        except LmaikError as error:
            complain(f"skipped {error}")
    if not example:
        raise LmaikError(f"{folder}: no usable BVH files here")

    case, takes = example
    rows = [Take(case.body, take, f"{case.name}: {slider} {LEVELS[level]}") for (slider, level), take in takes.items()]
    pictures = {"figure.png": report.as_figure(results), "poses.png": draw_strip(rows, count=6, height=220)}
    texts = {
        "descriptors.txt": report.as_text(results),
        "descriptors.json": report.as_json(results),
        "joints.csv": report.as_csv(case.body, takes),
    }
    make_folder(out_dir)
    for name, text in texts.items():
        write_bytes(out_dir / name, text.encode(errors="backslashreplace"))
    for name, picture in pictures.items():
        save_png(out_dir / name, picture)
    for line in [*report.summary(results), f"Wrote {', '.join([*texts, *pictures])} in {out_dir}"]:
        say(line)
