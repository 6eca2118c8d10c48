"""Everything that is decided before a network runs: the keys, the footsteps, the heading and the ground."""

from dataclasses import dataclass

import numpy as np

from ..maths.rotations import Array, from_yaw, on_ground, to_yaw
from ..maths.signals import smoothstep, unwrap
from ..rig.body import Body
from ..rig.figure import HIPS, HIPS_PATH, LEGS, ON_FLOOR, PATHS
from .features import RATE, ground_level, keyed_heading
from .free_feet import key_free_feet
from .keys import Keys, Pin
from .steps import plan_steps
from .timeline import PATH_NAMES, Timeline

_LEAST_STAIR = 0.75 * ON_FLOOR


@dataclass(frozen=True, eq=False)
class Plan:
    timeline: Timeline
    keys: Keys  # the wrists, the ankles and the middle of the thighs; planted feet are keyed on every frame
    hints: Array  # (frames, paths): further positions in `keys` that the Interpolator is shown, but not held to
    pin: Pin
    yaws: Array  # (ticks,)
    ground: Array  # (ticks,) the height of a standing ankle
    frame_ground: Array  # (frames,) the same
    heel_slack: Array | None  # (frames, 2): how free the animator's own keys leave each ankle, if the hips are keyed


def make_plan(body: Body, timeline: Timeline) -> Plan:
    positions, mask = np.zeros((timeline.frames, len(PATHS), 3)), np.zeros((timeline.frames, len(PATHS)), bool)
    loose = np.zeros(len(PATHS))
    for path, name in enumerate(PATH_NAMES):
        if track := timeline.tracks.get(name):
            positions[track.frames, path], mask[track.frames, path] = track.positions, True
            loose[path] = track.path == "loose"
    positions[:, HIPS_PATH, 1] -= (body.rest[HIPS, 1] - body.root[1]) / body.scale
    keys, keyed_left = Keys(positions, mask), _keyed_left(body, timeline)
    heel_slack = Pin(keys, timeline.fps, loose).slack[:, LEGS, 0] if keys.keyed[HIPS_PATH] else None
    if not all(keys.keyed[LEGS].tolist()):
        keys = key_free_feet(body, timeline, keys, keyed_left)

    # The rest pose's facing only breaks a tie.
    hint = 1e-7 * on_ground(body.facing[:, 0])
    if np.count_nonzero(keyed_left):
        hint = hint + 0.5 * on_ground(timeline.at_ticks(keyed_left))
    keys, hints, yaws = plan_steps(body, timeline, keys, keyed_heading(keys, timeline.ticks, hint))
    ground = _ground(timeline.at_ticks(keys.lines[:, LEGS]))
    pin = Pin(keys, timeline.fps, loose)
    return Plan(timeline, keys, hints, pin, yaws, ground, timeline.at_frames(ground), heel_slack)


def _ground(ankles: Array) -> Array:
    """The floor, but where the feet clearly stand on something else."""
    if abs(np.minimum(*ankles[..., 1].T)).max() < _LEAST_STAIR:
        return np.zeros(len(ankles))
    ground = ground_level(ankles, RATE)
    return ground * smoothstep((abs(ground) - _LEAST_STAIR) / ON_FLOOR)


def _keyed_left(body: Body, timeline: Timeline) -> Array:
    """(frames, 3): towards the body's left, as far as keyed rotations of the feet and hips say."""
    left = np.zeros((timeline.frames, 3))
    for name in PATH_NAMES[LEGS.start :]:
        track = timeline.tracks.get(name)
        if track and (keyed := track.rotation_keys()):
            frames, turns = keyed
            yaws = unwrap(to_yaw(turns @ body.facing[:, 0]))
            left += from_yaw(np.interp(np.arange(timeline.frames), frames, yaws))[..., 0]
    return left
