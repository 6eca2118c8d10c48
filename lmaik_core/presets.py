"""Sliders and manners for personalities and emotions. docs/sliders.md says which directions are the paper's."""

from dataclasses import dataclass

from .errors import LmaikError
from .shot import SLIDERS, Style


@dataclass(frozen=True)
class Preset:
    label: str
    description: str
    style: Style
    manner: str | None = None  # a built-in one, for what the sliders cannot say
    manner_strength: float = 1.0


PRESETS = {
    "neutral": Preset("Neutral", "What is natural for the keys", Style()),
    "openness": Preset("Open", "Wide, lively and a little unpredictable", Style(0.6, 0.8, 0.68, 0.35)),
    "conscientiousness": Preset("Conscientious", "Upright, contained and exact", Style(0.9, 0.2, 0.5, 0.0)),
    "extraversion": Preset("Extravert", "Grounded, wide and quick", Style(0.38, 0.9, 0.7, 0.1)),
    "agreeableness": Preset("Agreeable", "Soft, gentle and predictable", Style(0.42, 0.68, 0.28, 0.0)),
    "emotional_stability": Preset("Calm", "Tall, steady and unhurried", Style(0.95, 0.6, 0.25, 0.0)),
    "happiness": Preset("Happy", "Lifted, open and bouncy", Style(0.7, 0.65, 0.64, 0.0), "elated", 0.9),
    "sadness": Preset("Sad", "Sunken, closed and slow", Style(0.36, 0.38, 0.15, 0.0), "dejected", 0.7),
    "fear": Preset("Afraid", "Cowering, tightly closed and uneasy", Style(0.36, 0.3, 0.35, 0.1), "scared"),
    "disgust": Preset("Disgusted", "Drawn back and squirming", Style(0.6, 0.45, 0.5, 0.45), "repelled"),
}


def preset_style(name: str, strength: float = 1.0) -> Style:
    """A preset's sliders: the defaults at strength 0, and the preset itself at 1."""
    pairs = ((getattr(Style(), slider), getattr(_preset(name).style, slider)) for slider in SLIDERS)
    return Style(*(min(max(plain + strength * (full - plain), 0.0), 1.0) for plain, full in pairs))


def preset_manner(name: str, strength: float = 1.0) -> tuple[str | None, float]:
    """The manner that goes with a preset's sliders, if any does, and its strength."""
    preset = _preset(name)
    return preset.manner, min(max(strength * preset.manner_strength, 0.0), 1.0)


def _preset(name: str) -> Preset:
    if name not in PRESETS:
        raise LmaikError(f"There is no preset '{name}'; choose from {', '.join(PRESETS)}")
    return PRESETS[name]
