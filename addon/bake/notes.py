"""Settings that cannot act as the take is now, each as a sentence. The panel shows them, and Bake reports them."""

import numpy as np
from bpy.types import Object

from ...lmaik_core.presets import PRESETS
from ...lmaik_core.shot import RELAXED_GRIP, SLIDERS
from ..blender.actions import driven_paths, playing_curves
from ..rigs.settings import settings_of
from ..takes.pose_keys import pose_times
from ..takes.targets import label
from .shots import GRIPS


def idle_settings(rig: Object) -> list[str]:
    settings = settings_of(rig)
    animated = {
        path.removeprefix("lmaik.") for path in (*(path for path, _ in playing_curves(rig)), *driven_paths(rig))
    }
    keyed = ", ".join(label(slider) for slider in SLIDERS if slider in animated)
    is_gripping = any(grip in animated or getattr(settings, grip) != RELAXED_GRIP for grip in GRIPS)
    notes = {
        f"The preset cannot set sliders that are keyed or driven: {keyed}": keyed and settings.preset in PRESETS,
        "The grips do nothing over a base, whose fingers are kept": settings.base and is_gripping,
        "The facing does nothing over a base, which keeps its own": settings.base and settings.use_facing,
        "The keys of Facing do nothing until it is ticked": "facing" in animated and not settings.use_facing,
        "The keys of Progress do nothing without a route": "route_progress" in animated and not settings.route,
        "Fill does nothing without a base": settings.use_fill and not settings.base,
    }
    return [note for note, applies in notes.items() if applies]


def pose_notes(rig: Object) -> list[str]:
    times = pose_times(rig, settings_of(rig).poses)
    frames = np.floor(times + 0.5).astype(int)
    doubled = ", ".join(map(str, np.unique(frames[1:][(np.diff(frames) == 0) & (np.diff(times) > 0.01)])))
    return [f"There are two poses on frame {doubled}, and only the later is met; move them a frame apart"] * bool(
        doubled
    )
