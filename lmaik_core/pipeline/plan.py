"""Everything that is decided before a network runs: the keys, the footsteps, the heading and the ground."""

from dataclasses import dataclass

import numpy as np

from ..rig.body import Body
from ..rig.figure import HIPS, HIPS_PATH, LEGS, PATHS
from ..rotations import Array
from .features import RATE, ground_level, keyed_heading
from .free_feet import key_free_feet
from .keys import Keys, Pin
from .signals import lerp, smoothstep
from .steps import plan_steps
from .timeline import ON_FLOOR, PATH_NAMES, Timeline


@dataclass(frozen=True, eq=False)
class Plan:
    timeline: Timeline
    keys: Keys  # the wrists, the ankles and the middle of the thighs; planted feet are keyed on every frame
    pin: Pin
    yaws: Array  # (ticks,)
    ground: Array  # (ticks,) the height of a standing ankle


def make_plan(body: Body, timeline: Timeline) -> Plan:
    positions, mask = np.zeros((timeline.frames, len(PATHS), 3)), np.zeros((timeline.frames, len(PATHS)), bool)
    loose = np.zeros(len(PATHS))
    for path, name in enumerate(PATH_NAMES):
        if track := timeline.tracks.get(name):
            positions[track.frames, path], mask[track.frames, path] = track.positions, True
            loose[path] = track.path == "loose"
    positions[:, HIPS_PATH, 1] -= (body.rest[HIPS, 1] - body.root[1]) / body.scale
    keys = Keys(positions, mask)
    if not keys.keyed[LEGS].all():
        keys = key_free_feet(body, keys, timeline.fps)

    keys, yaws = plan_steps(timeline, keys, keyed_heading(keys, timeline.ticks, _left_hint(body, timeline)))
    ground = ground_level(lerp(keys.lines[:, LEGS], timeline.ticks), RATE)
    ground *= smoothstep(abs(ground) / ON_FLOOR - 0.75)
    return Plan(timeline, keys, Pin(keys, timeline.fps, loose), yaws, ground)


def _left_hint(body: Body, timeline: Timeline) -> Array:
    """Keyed rotations of the feet and hips say which way the body faces; the rest pose only breaks a tie."""
    left = body.facing[:, 0]
    hint = np.tile(1e-7 * left, (len(timeline.ticks), 1))
    for name in PATH_NAMES[LEGS.start :]:
        if (track := timeline.tracks.get(name)) and track.rotations is not None:
            turned = np.nan_to_num(track.rotations @ left)
            for axis in (0, 2):
                hint[:, axis] += 0.5 * np.interp(timeline.ticks, track.frames, turned[:, axis])
    return hint
