"""A solved foot as a few keys."""

import numpy as np

from ..maths.rotations import Array, norm
from ..maths.signals import runs
from ..shot import Track

_RESTING = 1e-4  # of a leg's length, in a frame
_LANDED, _SETTLING = 0.08, 3  # of its top speed, and the frames that a plain landing takes from there
_RUNNING = 3  # a swing that is so many times as long as the rest beside it is a running one


def footstep_keys(ankles: Array, contacts: Array, leg_length: float) -> Track:
    """From an ankle's path and when its toes are planted: two equal keys for each rest, and one at each end.

    A running swing gets a key in its middle too, or it would be taken for a way to walk. Frames count from 0.
    """
    steps, places = norm(np.diff(ankles, axis=0)), ankles.copy()
    resting = steps < _RESTING * leg_length
    # A runner's ankle may come and go between two frames, and only the toes are seen to stay.
    for start, stop in runs(contacts[1:] | contacts[:-1]):
        if not resting[start:stop].any():
            step = start + steps[start:stop].argmin()
            resting[step], places[step : step + 2] = True, ankles[step + (step == len(steps) - 1)]
    rests, swings = runs(resting), runs(~resting)
    brief = np.median(np.diff(rests)) if len(rests) else np.inf
    middles = swings[np.diff(swings)[:, 0] > _RUNNING * brief].sum(axis=1) // 2
    frames = np.unique([0, len(steps), *rests.ravel(), *middles])
    # A foot that pivots as it lands is slow long before it rests.
    landings = runs(steps < _LANDED * steps.max(initial=0))[:, 0]
    frames = np.union1d(frames, landings[frames[frames.searchsorted(landings)] - landings > _SETTLING])
    return Track(frames, places[frames])
