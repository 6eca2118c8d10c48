"""The experiment's results as text, JSON, CSV and a figure."""

import csv
import io
import json
from dataclasses import asdict, astuple, dataclass

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from ..maths.rotations import Array
from ..motion import Motion
from ..preview import INK
from ..preview.puppet import LEFT, RIGHT
from ..preview.render import BACKGROUND
from ..rig.body import JOINTS, Body
from ..shot import SLIDERS
from .experiment import ABLATIONS, LEVELS, Scores, Setting
from .quality import KEY_COUNTS, Quality

UNITS = {"vertical": "deg", "horizontal": "cm", "pace": "cm/s", "regularity": "deg"}


@dataclass(frozen=True, eq=False)
class Result:
    scores: Scores
    shifts: Array  # as `experiment.shifts` gives them
    quality: dict[str, Quality] | None  # if the shot came from a clip


Results = dict[str, Result]  # by the shot's name


def _descriptor(results: Results, slider: str, descriptor: str) -> Array:
    """(shots, 2): with a slider low and high."""
    return np.array([[getattr(one.scores[slider, level], descriptor) for level in LEVELS] for one in results.values()])


def _own_descriptor(results: Results, slider: str) -> Array:
    return _descriptor(results, slider, slider)


def _shifts(results: Results) -> tuple[dict[str, float], dict[str, dict[str, float]]]:
    """Each slider's mean shift, and its mean shift through each of the `ABLATIONS`."""
    means = dict(zip(SLIDERS, np.mean([one.shifts for one in results.values()], axis=0).tolist(), strict=True))
    alone = {slider: dict(zip(ABLATIONS, shifts[1:], strict=True)) for slider, shifts in means.items()}
    return {slider: shifts[0] for slider, shifts in means.items()}, alone


def _quality(results: Results) -> dict[str, Quality]:
    """The mean for each way of keying."""
    judged = [one.quality for one in results.values() if one.quality]
    return {
        keys: Quality(*np.mean([astuple(one[keys]) for one in judged], axis=0).tolist())
        for keys in KEY_COUNTS
        if judged
    }


def summary(results: Results) -> list[str]:
    lines = [f"{'Slider':<12}{'at 0.1':>9}{'at 0.9':>9}  {'unit':<6}{'shift':>8}  rises on"]
    shifts, alone = _shifts(results)
    for slider in SLIDERS:
        low, high = _own_descriptor(results, slider).T
        moves = f"{shifts[slider]:5.1f} cm  {(high > low).sum()} of {len(results)} shots"
        lines.append(f"{slider:<12}{low.mean():9.1f}{high.mean():9.1f}  {UNITS[slider]:<6}{moves}")
    lines += ["", f"{'Shift through':<14}" + "".join(f"{part:>14}" for part in ABLATIONS)]
    lines += [f"{slider:<14}" + "".join(f"{shift:11.1f} cm" for shift in alone[slider].values()) for slider in SLIDERS]
    if quality := _quality(results):
        lines += ["", f"{'Keys':<7}{'key miss':>11}{'pose error':>12}{'slide (capture)':>21}{'jerk over capture':>19}"]
    for keys, one in quality.items():
        slide, jerk = (
            f"{one.slide_cm_s:.1f} ({one.captured_slide_cm_s:.1f}) cm/s",
            one.jerk_cm / (one.captured_jerk_cm + 1e-9),
        )
        lines.append(f"{keys:<7}{one.key_miss_cm:8.3f} cm{one.pose_error_cm:9.1f} cm{slide:>21}{jerk:19.2f}")
    return lines


def as_text(results: Results) -> str:
    width = max(map(len, [*results, "Shot"]))
    headings = "".join(f"{f'{slider[0].upper()} {value}':>8}" for slider in SLIDERS for value in LEVELS.values())
    table = np.hstack([_own_descriptor(results, slider) for slider in SLIDERS])
    rows = [name.ljust(width) + "".join(f"{v:8.1f}" for v in row) for name, row in zip(results, table, strict=True)]
    return "\n".join([*summary(results), "", "Shot".ljust(width) + headings, *rows, ""])


def as_json(results: Results) -> str:
    means, (shifts, alone) = {}, _shifts(results)
    for slider in SLIDERS:
        low, high = _own_descriptor(results, slider).T
        changes = {name: np.diff(_descriptor(results, slider, name)).mean() for name in SLIDERS[:3]}
        means[slider] = {"low": low.mean(), "high": high.mean(), "shots_rising": int((high > low).sum())}
        means[slider] |= {"shift_cm": shifts[slider], "changes": changes}
    shots = {
        name: {slider: {level: asdict(one.scores[slider, level]) for level in LEVELS} for slider in SLIDERS}
        for name, one in results.items()
    }
    quality = {keys: asdict(one) for keys, one in _quality(results).items()}
    report = {"levels": LEVELS, "units": UNITS, "summary": means, "ablation": alone, "quality": quality}
    return json.dumps(report | {"shots": shots}, indent=1) + "\n"


def as_csv(body: Body, takes: dict[Setting, Motion]) -> str:
    """World joint positions, in the rig's units."""
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(["slider", "value", "frame", "joint", "x", "y", "z"])
    for (slider, level), take in takes.items():
        for frame, pose in enumerate(body.joints(take).round(5).tolist(), start=take.frame_start):
            writer.writerows([slider, LEVELS[level], frame, joint, *at] for joint, at in zip(JOINTS, pose, strict=True))
    return text.getvalue()


def as_figure(results: Results) -> Image.Image:
    """A panel for each slider, with a line for each shot from its low take to its high one, and their mean."""
    width, height, top, bottom = 600, 720, 130, 630  # of a panel, drawn at twice its final size
    figure = Image.new("RGB", (width * len(SLIDERS), height), BACKGROUND)
    pen, font, title_font = ImageDraw.Draw(figure, "RGBA"), ImageFont.load_default(26), ImageFont.load_default(32)
    for panel, slider in enumerate(SLIDERS):
        values = _own_descriptor(results, slider)
        ticks = _ticks(values.min(), values.max())
        left, right = panel * width + 160, panel * width + 500
        title = f"{slider.capitalize()} ({UNITS[slider]})"
        rises = f"rises on {(values[:, 1] > values[:, 0]).sum()} of {len(values)} shots"
        pen.text(((left + right) / 2, 25), title, INK, title_font, "ma")
        pen.text(((left + right) / 2, 70), rises, INK, font, "ma")
        for tick, y in zip(ticks, np.linspace(bottom, top, len(ticks)), strict=True):
            pen.line((left - 40, y, right + 40, y), (*INK, 40), 2)
            pen.text((left - 52, y), f"{tick:g}", INK, font, "rm")
        for x, value in zip((left, right), LEVELS.values(), strict=True):
            pen.text((x, bottom + 25), f"slider {value}", INK, font, "ma")
        for low, high in np.interp(values, ticks[[0, -1]], (bottom, top)):
            pen.line((left, low, right, high), (*(RIGHT if high < low else LEFT), 150), 3)
        low, high = np.interp(values.mean(axis=0), ticks[[0, -1]], (bottom, top))
        pen.line((left, low, right, high), INK, 8)
        pen.text((right + 10, high), "mean", INK, font, "lm")
    return figure.reduce(2)


def _ticks(low: float, high: float) -> Array:
    """A few round numbers that span a range."""
    rough = max(high - low, 0.1) / 6
    step = next(size for factor in (1, 2, 5, 10) if (size := factor * 10 ** np.floor(np.log10(rough))) >= rough)
    return np.arange(np.floor(low / step), np.floor(high / step) + 2) * step
